//! Runs that the program wrote in each stored format. They must open for ever: never edit them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use loope_core::record::Record;
use loope_core::run::{Entry, Event, FORMAT, Kind, State};
use loope_store::store::Store;
use loope_store::{StoreError, journal};
use serde_json::{Value, json};

const CONVERGED: &str = "0001-correct-the-answer";

/// The folder of every stored run, whatever its format.
fn folders() -> Vec<PathBuf> {
    let inside = |dir: PathBuf| fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    inside(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats")).flat_map(inside).collect()
}

fn stored(id: &str, name: &str) -> String {
    let folder = folders().into_iter().find(|folder| folder.ends_with(id)).unwrap();
    fs::read_to_string(folder.join(name)).unwrap()
}

fn replayed(id: &str) -> State {
    let lines = stored(id, journal::NAME);
    let entries: Vec<Entry> = lines.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    State::replay(&entries)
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
    for folder in folders() {
        let id = folder.file_name().unwrap().to_str().unwrap();
        for name in [journal::NAME, "run.json"] {
            let record = open(id, name, &stored(id, name)).unwrap();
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

/// Formats 1 and 2 kept all gates in one entry. Only the words and the order may differ now.
#[test]
fn the_gates_of_a_stored_run_find_what_they_found() {
    let findings = |record: Record| {
        let items = record.evidence.items.into_iter();
        BTreeSet::from_iter(items.map(|proof| (proof.name, proof.holds)))
    };
    for folder in folders() {
        let id = folder.file_name().unwrap().to_str().unwrap();
        let then = findings(serde_json::from_str(&stored(id, "run.json")).unwrap());
        let now = findings(replayed(id).record());
        assert!(
            now.is_superset(&then),
            "{id} has lost {:?}",
            Vec::from_iter(then.difference(&now))
        );
    }
}

#[test]
fn a_start_of_format_2_reads_as_its_kind() {
    let kind = |id| replayed(id).start.kind;
    assert_eq!(kind("0001-design-the-answer"), Kind::Design);
    assert_eq!(kind("0002-split-the-answer"), Kind::Split);
    assert_eq!(kind("0003-try-the-answer"), Kind::Run);

    let Kind::FollowUp(follow_up) = kind("0004-finish-the-answer") else { panic!("no follow-up") };
    assert_eq!(follow_up.earlier[0].run, "0003-try-the-answer");
    assert_eq!(follow_up.unproven.unwrap().tree, replayed("0003-try-the-answer").tree);

    let Kind::Review(review) = kind("0005-review-correct-the-answer") else { panic!("no review") };
    assert_eq!(review.branch.as_deref(), Some("feature"));
    assert!(!review.mends);

    let Kind::Task(task) = kind("0006-a-a") else { panic!("no task") };
    assert_eq!(task.plan.unwrap().branch, "shop");
    assert!(task.context.contains("Sell things."));

    let Kind::PlanReview(review) = kind("0007-whole-plan-a-shop") else { panic!("no plan") };
    assert_eq!(review.plan_base, replayed("0006-a-a").start.base.commit);
    assert_eq!(review.tip.tree, replayed("0006-a-a").tree);

    let Kind::Landing(landing) = kind("0002-landing-set-the-answer") else { panic!("no landing") };
    assert_eq!(landing.merge.lands.run, "0001-set-the-answer");
}

#[test]
fn a_split_of_format_2_still_has_its_plan() {
    let plan = replayed("0002-split-the-answer").contract().unwrap().into_owned();
    assert!(plan.contains("Task b: Second") && plan.contains("After: a"), "{plan}");
}

#[test]
fn a_start_that_lacks_what_its_kind_needs_is_damaged() {
    let journal = stored(CONVERGED, journal::NAME);
    let landing = journal.replacen(r#""kind":"run""#, r#""kind":"landing""#, 1);
    assert!(matches!(open(CONVERGED, journal::NAME, &landing), Err(StoreError::Damaged { .. })));
}

/// A new event needs a fixture, in the format that it starts.
#[test]
fn the_journals_have_every_event() {
    let refusal = serde_json::from_value::<Event>(json!({"event": ""})).unwrap_err().to_string();
    let of_the_type: BTreeSet<_> = refusal.split('`').skip(3).step_by(2).map(Into::into).collect();
    let mut stored = BTreeSet::new();
    for folder in folders() {
        for line in fs::read_to_string(folder.join(journal::NAME)).unwrap().lines() {
            stored.insert(line.parse::<Value>().unwrap()["event"].as_str().unwrap().to_owned());
        }
    }
    assert_eq!(of_the_type, stored);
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
            with(
                json!({"at_ms": 1, "event": "gate_ended", "tree": "", "result": {"gate": "smell"}}),
            ),
            "`smell`, which this Loope does not know",
        ),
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
