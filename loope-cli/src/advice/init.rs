use loope_invoke::InitError;

pub(super) fn remedy(error: &InitError) -> Option<String> {
    match error {
        InitError::Exists { .. } => Some("edit it, or remove it first".into()),
        _ => None,
    }
}
