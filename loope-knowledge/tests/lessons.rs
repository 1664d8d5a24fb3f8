//! `lessons.json` as a release stored it. It must open for ever: never edit it.

use loope_knowledge::{Lessons, Patch, Stored};

const FORMAT_1: &str = include_str!("formats/lessons-1.json");

#[test]
fn format_1_opens_whole_and_its_lessons_fire() {
    let lessons = Lessons::parse(FORMAT_1).unwrap();
    let stored: serde_json::Value = FORMAT_1.parse().unwrap();
    assert_eq!(serde_json::json!(lessons.all()), stored["lessons"]);

    let fired = lessons.matching("Makefile:9: *** missing separator.  Stop.", Some("make"), None);
    assert_eq!(Vec::from_iter(fired.iter().map(|lesson| &*lesson.id)), ["l04b8256"]);
    let patch = Patch::parse(":100644 100644 1 2 M\tschema.sql\n");
    assert_eq!(lessons.set_off_by(&patch)[0].0.id, "ld549c54");
}
