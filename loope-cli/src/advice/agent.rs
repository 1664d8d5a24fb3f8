use loope_invoke::AgentError;
use loope_invoke::agent::Dialect;

pub(super) fn remedy(error: &AgentError) -> Option<String> {
    Some(match error {
        AgentError::Unknown { nearest: Some(nearest), .. } => format!("did you mean `{nearest}`?"),
        AgentError::Unknown { name, .. } => format!(
            "use {}, or give [agents.{name}] an `acp` or a `command` in ~/.config/loope/config.toml",
            Dialect::BUILT_IN.join(", ")
        ),
        AgentError::NotInstalled { built_in, variable, .. } => {
            let how = built_in.map(|it| format!(" ({})", it.install_hint())).unwrap_or_default();
            format!("install it{how}, set {variable}, or choose another agent")
        }
        AgentError::NoSuchModel { name, .. } => {
            format!("name it as just `{name}`, and choose the model in its own settings")
        }
        AgentError::NoSandbox { .. } => loope_invoke::text::SANDBOX_REMEDY.into(),
        _ => return None,
    })
}
