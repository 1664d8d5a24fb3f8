use loope_invoke::tasks::{Problem, TaskFileError};

pub(super) fn remedy(error: &TaskFileError) -> Option<String> {
    match error.problem {
        Problem::NoTags => Some("leave out --tag".into()),
        Problem::TagNeeded { .. } => Some("name it with --tag".into()),
        _ => None,
    }
}
