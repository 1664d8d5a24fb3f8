//! Which branch: the one for a result, and the one that a project's work ends up on.

use super::objects::{CommitId, git_name};

git_name! {
    /// A branch's name, without `refs/heads/`.
    Branch
}

impl Branch {
    /// The branch that the loop `name` begins on.
    pub(crate) fn of_a_loop(name: &str) -> Self {
        Self::new(format!("loope/loop-{name}"))
    }

    /// This name, then the variants to try where git refuses it or it is someone else's.
    pub fn variants(&self) -> impl Iterator<Item = Self> {
        // With a branch called `loope`, git allows no `loope/…`.
        let names = [self.to_string(), self.replace('/', "-")];
        let numbered = (2..20).flat_map(|n| names.each_ref().map(|name| format!("{name}-{n}")));
        let numbered: Vec<_> = numbered.collect();
        names.into_iter().chain(numbered).map(Self::new)
    }

    /// What to say if work that was meant for this branch went to another.
    pub(crate) fn instead(&self, other: &Self) -> Option<String> {
        (self != other)
            .then(|| format!("the branch {self} is in use or was moved, so the work is on {other}"))
    }
}

/// Whether `branch` has a name such as Loope gives to the branch of a run, a plan or a loop.
pub(crate) fn is_loopes(branch: &str) -> bool {
    branch.starts_with("loope/") || branch.starts_with("loope-")
}

/// What a repository says about its branches.
#[derive(Clone, Debug, Default)]
pub struct Refs {
    pub local: Vec<(Branch, CommitId)>,
    /// The branch that `origin/HEAD` names, and its tip there.
    pub origin: Option<(Branch, CommitId)>,
    /// `init.defaultBranch`.
    pub configured: Option<Branch>,
}

impl Refs {
    /// The tip of the default branch, if one stands out.
    pub fn default_tip(&self) -> Option<&CommitId> {
        self.default_branch().map(|(_, tip)| tip)
    }

    /// Where all work ends up: the default branch, both here and on `origin`. Loope's own branches
    /// are only on the way there.
    pub fn mainlines(&self) -> Vec<(Branch, CommitId)> {
        let mut all: Vec<_> =
            self.default_branch().into_iter().chain(&self.origin).cloned().collect();
        all.retain(|(branch, _)| !is_loopes(branch));
        all.dedup();
        all
    }

    pub(crate) fn default_branch(&self) -> Option<&(Branch, CommitId)> {
        let local = |name: &str| self.local.iter().find(|(branch, _)| **branch == *name);
        match &self.origin {
            Some(origin) => local(&origin.0).or(Some(origin)),
            None => {
                let usual = ["main", "master", "trunk"].into_iter();
                let mut own = self.local.iter().filter(|(branch, _)| !branch.starts_with("loope"));
                let only = own.next().filter(|_| own.next().is_none());
                usual.chain(self.configured.as_deref()).find_map(local).or(only)
            }
        }
    }
}
