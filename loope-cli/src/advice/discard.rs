use loope_invoke::DiscardError;

pub(super) fn remedy(error: &DiscardError) -> Option<String> {
    Some(match error {
        DiscardError::Waiting { id } => format!("`loope reject {id}` ends it; then discard it"),
        DiscardError::CutOff { id } => {
            format!("`loope clean --discard {id}` deletes it for good, with that work")
        }
        DiscardError::HasLanded { .. } => "`git revert` takes its commits back there".into(),
        DiscardError::BuiltOn { later, .. } => format!("first `loope discard {later}`"),
        DiscardError::CheckedOut { .. } => "switch to another branch first".into(),
        DiscardError::NameTaken { .. } => "rename that one first".into(),
        _ => return None,
    })
}
