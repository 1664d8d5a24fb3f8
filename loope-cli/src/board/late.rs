use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

/// By run or loop: why its last action failed, where that was too late for the button to say.
#[derive(Clone, Default)]
pub(super) struct LateFailures(Arc<Mutex<HashMap<String, String>>>);

impl LateFailures {
    pub(super) fn set(&self, subject: &str, said: Option<String>) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.remove(subject);
        all.extend(said.map(|said| (subject.into(), said)));
    }

    pub(super) fn of(&self, subject: &str) -> Option<String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(subject).cloned()
    }
}
