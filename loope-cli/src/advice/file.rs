use loope_invoke::FileError;

pub(super) fn remedy(error: &FileError) -> Option<String> {
    match error {
        FileError::TooLarge { .. } => Some("keep the details in a file and refer to that".into()),
        _ => None,
    }
}
