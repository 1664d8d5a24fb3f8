use crate::text::one_line;

/// Why an issue cannot be taken as a requirement. Nothing was spent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum IssueError {
    /// The text is neither the number nor the address of an issue.
    #[error("`{}` is neither the number nor the address of an issue", one_line(.given, 200))]
    NotAnIssue {
        /// The text.
        given: String,
    },
    /// `gh` is not installed.
    #[error("Loope reaches GitHub through gh, which is not installed")]
    NoGh,
    /// No remote of the project is on GitHub, or `gh` cannot read it.
    #[error("gh finds no repository for this project: {reason}")]
    NoRepository {
        /// What `gh` said.
        reason: String,
    },
    /// The issue does not exist, was deleted, or is hidden from the user.
    #[error("there is no issue {issue}, or you may not see it")]
    NotFound {
        /// Such as `acme/shop#12`.
        issue: String,
    },
    /// The number is that of a pull request.
    #[error("{issue} is a pull request, not an issue")]
    IsAPullRequest {
        /// Such as `acme/shop#12`.
        issue: String,
    },
    /// The issue is closed.
    #[error("the issue {issue} is closed")]
    Closed {
        /// Such as `acme/shop#12`.
        issue: String,
    },
    /// The repository has no issues, or the user's token may not read them.
    #[error("the issues of {repository} are turned off, or you may not see them")]
    ListHidden {
        /// Such as `acme/shop`.
        repository: String,
    },
    /// The label is empty. GitHub would answer with every issue.
    #[error("the label is empty")]
    EmptyLabel,
}
