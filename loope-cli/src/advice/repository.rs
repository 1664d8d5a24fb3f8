use loope_invoke::RepositoryError;

pub(super) fn remedy(error: &RepositoryError) -> Option<String> {
    Some(match error {
        RepositoryError::GitMissing => "install git".into(),
        RepositoryError::GitTooOld => "merge the run's branch instead".into(),
        RepositoryError::NoIdentity => "set user.name and user.email with `git config`".into(),
        RepositoryError::NotGit { .. } => "`loope apply` works without one".into(),
        RepositoryError::NotAProject { .. } => {
            "go to the project's folder, or pass --workdir".into()
        }
        RepositoryError::LinkedRecords { .. } => "remove the link".into(),
        RepositoryError::TrackedRecords { .. } => {
            "if they are your own, `git rm -r --cached .loope`; if not, `git rm -r .loope`".into()
        }
        RepositoryError::InsideAStep => "a person has to do it, from their own terminal".into(),
        RepositoryError::Pipe { .. } => "remove it".into(),
        RepositoryError::Unremovable { folder, .. } => {
            format!("remove that from {}", folder.display())
        }
        _ => return None,
    })
}
