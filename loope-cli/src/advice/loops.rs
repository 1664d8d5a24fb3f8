use loope_invoke::loops::LoopError;

pub(super) fn remedy(error: &LoopError) -> Option<String> {
    let remedy = match error {
        LoopError::BadName { .. } => "use letters, digits, - and _",
        LoopError::NoGit => "run `git init`",
        LoopError::Exists { .. } => "choose another name",
        LoopError::NoSuchLoop { .. } => "`loope loop list` lists them",
        LoopError::AlreadyRunning { name } => &format!("`loope loop pause {name}` stops it"),
        _ => return None,
    };
    Some(remedy.into())
}
