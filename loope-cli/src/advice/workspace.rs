use loope_invoke::WorkspaceError;

pub(super) fn remedy(error: &WorkspaceError) -> Option<String> {
    Some(match error {
        WorkspaceError::CheckoutBusy => "wait for it, or `loope stop` it".into(),
        WorkspaceError::CloneInTheWay { .. } => "choose another destination".into(),
        WorkspaceError::SetupFailed { .. } => "correct `setup` in loope.toml".into(),
        WorkspaceError::TurnHeld => "wait for that".into(),
        WorkspaceError::TurnNotSaved { slot, .. } => {
            format!("mend that, or copy what you need and delete {}", slot.display())
        }
        _ => return None,
    })
}
