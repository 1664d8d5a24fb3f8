use loope_invoke::SandboxError;

pub(super) fn remedy(error: &SandboxError) -> Option<String> {
    match error {
        SandboxError::Unavailable { .. } => {
            Some("new work can go without it, with --no-sandbox or LOOPE_SANDBOX=false".into())
        }
        _ => None,
    }
}
