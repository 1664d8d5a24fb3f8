use loope_invoke::batch::BatchError;

pub(super) fn remedy(error: &BatchError) -> Option<String> {
    let remedy = match error {
        BatchError::OneBranchForAll => {
            "leave out --branch; --into names one on which they all land"
        }
        BatchError::InPlace => "leave out --in-place, or the in_place setting",
        BatchError::PlanWithoutGit => "run `git init`, and commit your files",
        BatchError::BranchOnRemote { .. } => "name a local branch, and pass --push",
        BatchError::BadBranchName { .. } | BatchError::BranchNotMade { .. } => {
            "give another with --into"
        }
        BatchError::RemotesDiffer { .. } => "make the local branch first",
        BatchError::AnotherPlan { branch } => &format!(
            "name a new branch with --into, or build on that work with `--into {branch}`; if only \
             the title has changed, change it back"
        ),
        BatchError::PushWithoutGit => "leave out --push",
        BatchError::UncommittedBase => "commit your changes, or pass --base HEAD",
        BatchError::RemoteUnreachable { .. } => "give --push a remote that can be reached",
        BatchError::AlreadyRunning { name } => &format!("`loope watch {name}` follows it"),
        BatchError::Died { .. } => "run it again to go on",
        _ => return None,
    };
    Some(remedy.into())
}
