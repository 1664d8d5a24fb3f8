use loope_invoke::SandboxError;

pub(super) fn remedy(error: &SandboxError) -> Option<String> {
    match error {
        SandboxError::Unavailable { .. } => {
            Some("to go without it, pass --no-sandbox, or put `sandbox = false` in ~/.config/loope/config.toml".into())
        }
        _ => None,
    }
}
