//! `.loope/spend.json`: what the runs had spent that were cleaned up.

use std::collections::BTreeSet;

use loope_core::ledger::Ledger;
use serde::{Deserialize, Serialize};

use crate::error::{Result, StoreError};
use crate::lock::Lock;
use crate::store::Store;

const FILE: &str = "spend.json";
const FORMAT: u32 = 1;
const LARGEST: u64 = 64 << 20;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct PastSpend {
    format: u32,
    pub ledger: Ledger,
    /// The runs in `ledger` whose folders may still be there, and must not count twice.
    pub entered: BTreeSet<String>,
}

impl Store {
    pub fn past_spend(&self) -> Result<PastSpend> {
        let json = self.find("")?.map(|top| top.read(FILE, LARGEST)).transpose()?.flatten();
        let (Some(json), path) = (json, self.path().join(FILE)) else {
            return Ok(PastSpend::default());
        };
        StoreError::refuse_newer(&path, &json, FORMAT)?;
        serde_json::from_slice(&json).map_err(|error| StoreError::damaged(path, error))
    }

    /// Enters what each of these runs has spent, unless that has been done.
    pub fn add_past_spend<'a>(
        &self,
        runs: impl Iterator<Item = (&'a str, &'a Ledger)>,
    ) -> Result<()> {
        let top = self.make("")?;
        let _only_writer = Lock::wait(&top, "spend.lock")?;
        let mut past = PastSpend { format: FORMAT, ..self.past_spend()? };
        past.entered.retain(|id| !matches!(self.run(id), Ok(None)));
        for (id, spent) in runs {
            if past.entered.insert(id.into()) {
                past.ledger.absorb(spent);
            }
        }
        let json =
            serde_json::to_vec_pretty(&past).map_err(|error| top.failed(FILE, error.into()))?;
        top.replace_durably(FILE, json)
    }
}

#[test]
fn format_1_is_read_and_a_run_counts_once() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(folder.path());
    let total = r#"{"input_tokens": 9, "cost_usd": 0.25, "retried": {}, "calls": 1}"#;
    let sums = ["by_run", "by_day", "by_agent", "by_role"]
        .map(|key| format!(r#""{key}": {{"a": {total}}}"#));
    let ledger = format!(r#"{{"total": {total}, {}}}"#, sums.join(","));
    let stored = format!(r#"{{"format": 1, "ledger": {ledger}, "entered": ["0001-a"]}}"#);
    store.make("runs/0001-a").and(store.make("")).unwrap().write(FILE, stored).unwrap();
    let spent = store.past_spend().unwrap().ledger;
    store.add_past_spend([("0001-a", &spent), ("0002-b", &spent)].into_iter()).unwrap();
    assert_eq!(store.past_spend().unwrap().ledger.total.usage.cost_usd, Some(0.5));
}
