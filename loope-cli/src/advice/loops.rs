use loope_invoke::loops::LoopError;

pub(super) fn remedy(error: &LoopError) -> Option<String> {
    let remedy = match error {
        LoopError::BadName { .. } => "use letters, digits, - and _",
        LoopError::NoGit => "run `git init`",
        LoopError::Exists { .. } => "choose another name",
        LoopError::NoSuchLoop { .. } => "`loope loop list` lists them",
        LoopError::AlreadyRunning { name } => &format!("`loope loop pause {name}` stops it"),
        LoopError::NoRoomForMessage { .. } => {
            "add it to `goal` in the loop's loop.json, and approve without a message"
        }
        _ => return None,
    };
    Some(remedy.into())
}
