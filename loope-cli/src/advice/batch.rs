use loope_invoke::batch::BatchError;
use loope_invoke::text::shell_quote;

pub(super) fn remedy(error: &BatchError) -> Option<String> {
    let remedy = match error {
        BatchError::OneBranchForAll => {
            "leave out --branch; --into names one on which they all land"
        }
        BatchError::InPlace => "leave out --in-place, or the in_place setting",
        BatchError::IssuesOnOneBranch => "leave out --into",
        BatchError::NoRoomForIssues { .. } => "rename that branch",
        BatchError::PlanWithoutGit => "run `git init`, and commit your files",
        BatchError::BranchOnRemote { .. } => "name a local branch, and pass --push",
        BatchError::BadBranchName { .. } | BatchError::BranchNotMade { .. } => {
            "give another with --into"
        }
        BatchError::RemotesDiffer { .. } => "make the local branch first",
        BatchError::AnotherPlan { branch } => &format!(
            "name a new branch with --into, or build on that work with `--into {}`; if only the \
             title has changed, change it back",
            shell_quote(branch)
        ),
        BatchError::PushWithoutGit => "leave out --push and --pr",
        BatchError::UncommittedBase => "commit your changes, or pass --base HEAD",
        BatchError::RemoteUnreachable { .. } => "give --push a remote that can be reached",
        BatchError::AlreadyRunning { name } => {
            // The batch of `_tasks.md` is called `-tasks`, which would read as a flag.
            let end_of_flags = if name.starts_with('-') { "-- " } else { "" };
            &format!("`loope watch {end_of_flags}{}` follows it", shell_quote(name))
        }
        BatchError::Died { .. } => "run it again to go on",
        _ => return None,
    };
    Some(remedy.into())
}

#[test]
fn a_name_in_a_command_stays_one_argument() {
    let hint = |error| remedy(&error).unwrap();
    assert!(hint(BatchError::AnotherPlan { branch: "a;b".into() }).contains("`--into 'a;b'`"));
    assert!(hint(BatchError::AlreadyRunning { name: "-a".into() }).contains("`loope watch -- -a`"));
}
