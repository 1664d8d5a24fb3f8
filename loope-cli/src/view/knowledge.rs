use loope_invoke::knowledge::{FactState, ListedFact};

/// What its state leaves unsaid, to follow that after a comma.
pub(crate) fn remark(ListedFact { fact, state, .. }: &ListedFact) -> String {
    match fact.derived {
        _ if fact.pending => ", not yet on the default branch".into(),
        Some(day) if *state == FactState::Verified => format!(", as of {day}"),
        _ => String::new(),
    }
}
