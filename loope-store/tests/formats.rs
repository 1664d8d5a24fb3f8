//! Runs that the program wrote in each stored format. They must open for ever: never edit them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use loope_core::record::{Record, StopReason};
use loope_store::store::Store;
use loope_store::{StoreError, journal};
use serde_json::Value;

const CONVERGED: &str = "0001-correct-the-answer";
const REJECTED: &str = "0002-drop-the-answer";

fn stored(id: &str, name: &str) -> String {
    let runs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/runs-1");
    fs::read_to_string(runs.join(id).join(name)).unwrap()
}

/// Opens a run that has only this file.
fn open(id: &str, name: &str, text: &str) -> Result<Record, StoreError> {
    let project = tempfile::tempdir().unwrap();
    let file: PathBuf = project.path().join(".loope/runs").join(id).join(name);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, text).unwrap();
    let record = Store::new(project.path()).run(id).unwrap().unwrap().record();
    assert_eq!(fs::read_to_string(file).unwrap(), text);
    record.map(Option::unwrap)
}

/// Whether `now` has all that `then` had. Keys may have been added since.
fn keeps(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, then)| now.get(key).is_some_and(|now| keeps(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| keeps(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn a_format_1_run_reads_the_same_from_its_journal_and_from_its_record() {
    for (id, reason) in [(CONVERGED, StopReason::Converged), (REJECTED, StopReason::Rejected)] {
        for name in [journal::NAME, "run.json"] {
            let record = open(id, name, &stored(id, name)).unwrap();
            assert_eq!(record.stop_reason, Some(reason));
            let now = serde_json::to_value(record).unwrap();
            let mut then: Value = stored(id, "run.json").parse().unwrap();
            if name == journal::NAME {
                // Its wording is made anew from the journal, and may improve.
                then.as_object_mut().unwrap().remove("evidence");
            }
            assert!(keeps(&now, &then), "{id}/{name} reads as {now:#}");
        }
    }
}

#[test]
fn the_journals_have_every_event_of_format_1() {
    let lines = stored(CONVERGED, journal::NAME) + &stored(REJECTED, journal::NAME);
    let entries: Vec<Value> = lines.lines().map(|line| line.parse().unwrap()).collect();
    let kinds: BTreeSet<_> = entries.iter().map(|entry| entry["event"].as_str().unwrap()).collect();
    let all = "approved asked attempt_ended attempt_started baseline_taken delivered gated halting \
               learned planned prepared redesign rejected resumed retrying sent_back stage_passed \
               started step_ended stopped";
    assert_eq!(kinds, all.split(' ').collect());
}

#[test]
fn a_newer_format_is_refused_and_left_as_it_is() {
    for (name, key) in [(journal::NAME, r#""format":"#), ("run.json", r#""format": "#)] {
        let newer = stored(CONVERGED, name).replacen(&format!("{key}1"), &format!("{key}2"), 1);
        let refusal = open(CONVERGED, name, &newer).unwrap_err();
        assert!(matches!(refusal, StoreError::Newer { found: 2, .. }), "{name}: {refusal}");
    }
}
