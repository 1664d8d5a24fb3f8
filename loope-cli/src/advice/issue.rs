use loope_invoke::IssueError;

pub(super) fn remedy(error: &IssueError) -> Option<String> {
    let remedy = match error {
        IssueError::NotAnIssue { .. } => "give it as 12, OWNER/NAME#12 or its URL",
        IssueError::NoGh => "install it from https://cli.github.com, and run `gh auth login`",
        IssueError::NoRepository { .. } => "`gh repo view` has to work in this folder",
        IssueError::NotFound { .. } | IssueError::ListHidden { .. } => {
            "`gh issue list` shows what you can read; a token needs the permission `issues: read`"
        }
        IssueError::IsAPullRequest { .. } => "check its branch out, and `loope review` judges it",
        IssueError::Closed { .. } => "reopen it, or give the requirement in your own words",
        IssueError::EmptyLabel => "give --issues one of those that `gh label list` shows",
        _ => return None,
    };
    Some(remedy.into())
}
