//! Runs that the program wrote in each stored format. They must open for ever: never edit them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use loope_core::record::{Record, StopReason};
use loope_core::run::{Event, FORMAT};
use loope_store::store::Store;
use loope_store::{StoreError, journal};
use serde_json::{Value, json};

const CONVERGED: &str = "0001-correct-the-answer";
const UNTESTED: &str = "0001-add-an-export";
const LANDED: &str = "0001-set-the-answer";
const LANDING: &str = "0002-landing-set-the-answer";
const REJECTED: &str = "0002-drop-the-answer";

fn stored(id: &str, name: &str) -> String {
    let is_first = [CONVERGED, REJECTED].contains(&id);
    let runs = if is_first { "tests/formats/runs-1" } else { "tests/formats/runs-2" };
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(runs).join(id).join(name))
        .unwrap()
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
fn a_stored_run_reads_the_same_from_its_journal_and_from_its_record() {
    for (id, reason) in [
        (CONVERGED, StopReason::Converged),
        (REJECTED, StopReason::Rejected),
        (UNTESTED, StopReason::Converged),
        (LANDED, StopReason::Converged),
        (LANDING, StopReason::Converged),
    ] {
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

fn entries() -> Vec<Value> {
    let lines = stored(CONVERGED, journal::NAME) + &stored(REJECTED, journal::NAME);
    lines.lines().map(|line| line.parse().unwrap()).collect()
}

/// A new event needs a fixture in the format that it starts.
#[test]
fn the_journals_have_every_event() {
    let refusal = serde_json::from_value::<Event>(json!({"event": ""})).unwrap_err().to_string();
    let of_the_type: BTreeSet<_> = refusal.split('`').skip(3).step_by(2).collect();
    let entries = entries();
    let later: Vec<Value> = stored(LANDED, journal::NAME).lines().flat_map(str::parse).collect();
    let stored = entries.iter().chain(&later).map(|entry| entry["event"].as_str().unwrap());
    assert_eq!(of_the_type, stored.chain(["reviews_voided"]).collect());
}

#[test]
fn what_a_later_release_adds_is_refused_by_name() {
    let journal = stored(CONVERGED, journal::NAME);
    let with = |event: Value| format!("{journal}{event}\n");
    for (later, said) in [
        (journal.replacen(r#""in_place""#, r#""fenced":true,"in_place""#, 1), "setting `fenced`"),
        (journal.replacen(r#""cache""#, r#""mounts":[],"cache""#, 1), "setting `mounts`"),
        (
            with(
                json!({"at_ms": 1, "event": "resumed", "reopen": [], "settings": {"review": [{"name": "a", "mood": 1}]}}),
            ),
            "setting `mood`",
        ),
        (with(json!({"at_ms": 1, "event": "hummed"})), "`hummed`, which this Loope does not know"),
        (
            with(json!({"at_ms": 1, "event": "upgraded", "format": FORMAT + 1})),
            "from a newer Loope",
        ),
    ] {
        let refusal = open(CONVERGED, journal::NAME, &later).unwrap_err().to_string();
        assert!(refusal.contains(said), "{refusal}");
    }
}

#[test]
fn a_newer_format_is_refused_and_left_as_it_is() {
    for (name, key) in [(journal::NAME, r#""format":"#), ("run.json", r#""format": "#)] {
        let newer = stored(CONVERGED, name).replacen(&format!("{key}1"), &format!("{key}99"), 1);
        let refusal = open(CONVERGED, name, &newer).unwrap_err();
        assert!(matches!(refusal, StoreError::Newer { found: 99, .. }), "{name}: {refusal}");
    }
}
