use loope_invoke::SandboxError;

/// The one line with which to go without the sandbox, and where it goes.
pub(crate) fn going_without() -> String {
    let moved = std::env::var("XDG_CONFIG_HOME").ok().filter(|folder| folder.starts_with('/'));
    let config = moved.as_deref().unwrap_or("~/.config");
    format!(
        "to go without it, pass --no-sandbox, or put `sandbox = false` in {config}/loope/config.toml"
    )
}

pub(super) fn remedy(error: &SandboxError) -> Option<String> {
    match error {
        SandboxError::Unavailable { .. } => Some(going_without()),
        _ => None,
    }
}
