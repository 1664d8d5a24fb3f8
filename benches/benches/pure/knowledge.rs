//! Re-checking facts, and matching lessons.

use std::collections::BTreeMap;

use loope_benches::{Lab, Result, Size, ensure, sample};
use loope_invoke::Project;
use loope_knowledge::{Content, FactState, Facts, Lessons, Stored};
use serde_json::json;

/// The most that a store keeps.
const MOST_LESSONS: usize = 2_000;

/// A word of its own for each number. Digits would count as incidental.
fn word(n: usize) -> String {
    format!("{n:05}").bytes().map(|digit| char::from(digit - b'0' + b'k')).collect()
}

/// Each fact has a 4 KB file of its own, with its text at the end.
pub(crate) fn facts(size: &Size) -> Result {
    let count = size.of(1_000);
    let (mut files, mut entries) = (BTreeMap::new(), Vec::new());
    for n in 0..count {
        let (file, text) = (format!("src/d{}/f{n}.rs", n / 100), format!("fn load_{}()", word(n)));
        entries.push(json!({
            "id": format!("f{n}"),
            "claim": format!("load_{} reads the settings", word(n)),
            "check": {"file": file, "contains": text},
            "derived": "2025-01-01",
        }));
        files.insert(file, "    let line = of_ordinary_code(in_file);\n".repeat(100) + &text);
    }
    let stored = json!({"format": 1, "facts": entries}).to_string();
    let all_hold = |states: &mut dyn Iterator<Item = FactState>| {
        ensure(states.filter(|&state| state == FactState::Holds).count() == count, "a fact fails")
    };

    let facts = Facts::parse(&stored)?;
    let ms = sample(|| {
        let mut survey = facts.survey();
        survey.files().into_iter().for_each(|file| survey.give(file, Content::Text(&files[file])));
        all_hold(&mut survey.results().map(|(_, state)| state))
    })?;
    size.report(&format!("{count} re-checked in memory"), ms, "ms", None);

    let lab = Lab::new()?;
    files.iter().try_for_each(|(file, text)| lab.write(file, text))?;
    lab.commit()?;
    lab.write(".loope/knowledge/facts.json", stored)?;
    let knowledge = Project::builder(&lab.dir).environment(lab.env.clone()).open()?.knowledge()?;
    let ms = sample(|| all_hold(&mut knowledge.facts()?.into_iter().map(|fact| fact.state)))?;
    size.report(&format!("{count} loaded, and re-checked from their files"), ms, "ms", None);
    Ok(())
}

/// Build output full of paths and times, with one known error at its end.
pub(crate) fn lessons(size: &Size) -> Result {
    let (count, today) = (size.of(1_000).min(MOST_LESSONS), "2025-01-01".parse()?);
    let error = |n| format!("cannot open the database {}: pool exhausted", word(n));
    let mut lessons = Lessons::default();
    for seen in (0..count).map(error) {
        lessons.import(&json!({"pattern": seen, "fix": "Start the database"}), today)?;
    }
    ensure(lessons.all().len() == count, "lessons were merged")?;
    let (mut output, bytes) = (String::new(), size.of(1_000_000));
    while output.len() < bytes {
        let n = output.len();
        output += &format!("/app/src/m{n}.rs:{}:9: cannot open the cache after 0.{n}s\n", n % 500);
    }
    output += &error(0);
    let ms = sample(|| ensure(lessons.matching(&output, None, None).len() == 1, "a wrong match"))?;
    size.report(&format!("{count} against {:.1} MB", bytes as f64 / 1e6), ms, "ms", None);
    Ok(())
}
