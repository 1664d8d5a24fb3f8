//! Facts, from admission to prompt.

use loope_knowledge::{
    Check, Content, Day, FactRefusal, FactState, Facts, FormatError, Proposal, Spread, Stored,
    Survey, tokens,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const CLAIM: &str = "The run target calls go run main.go";
const MAKEFILE: &str = "run:\r\n\tgo run main.go\r\n";

fn day(text: &str) -> Day {
    text.parse().unwrap()
}

fn add(facts: &mut Facts, claim: &str, file: &str, contains: &str, on: &str) {
    let proposal = Proposal::new(claim, Check::file(file, contains));
    facts.add(proposal.found_in(Content::Text(contains), Spread::new(1, 9)).unwrap(), day(on));
}

fn survey<'a>(facts: &'a Facts, content: Content) -> Survey<'a> {
    let mut survey = facts.survey();
    survey.files().into_iter().for_each(|file| survey.give(file, content));
    survey
}

fn settle(
    facts: &mut Facts,
    tip: Content,
    here: Content,
    on: &str,
    elsewhere: &[&str],
) -> Vec<String> {
    let seen = facts.clone();
    let elsewhere = |_: &Check| Some(elsewhere.iter().map(|file| file.to_string()).collect());
    facts.settle(&survey(&seen, tip), &survey(&seen, here), day(on), elsewhere)
}

fn settled() -> Facts {
    let mut facts = Facts::default();
    add(&mut facts, CLAIM, "Makefile", "go run main.go", "2026-01-01");
    settle(&mut facts, Content::Text(MAKEFILE), Content::Text(MAKEFILE), "2026-01-01", &[]);
    facts
}

#[test]
fn each_refusal_has_its_reason() {
    let judge = |claim: &str, file: &str, contains: &str, matching| {
        let proposal = Proposal::new(claim, Check::file(file, contains));
        proposal.found_in(Content::Text(MAKEFILE), Spread::new(matching, 40)).err()
    };
    let text = "go run main.go";
    assert_eq!(judge(CLAIM, "./Makefile", "run:\n    go run", 1), None);
    assert_eq!(judge("Switched to type.fit", "Makefile", text, 1), Some(FactRefusal::Unrelated));
    assert_eq!(judge("go\nrun", "Makefile", text, 1), Some(FactRefusal::NotOneLine));
    assert_eq!(judge("go run \x1b[2J", "Makefile", text, 1), Some(FactRefusal::NotOneLine));
    assert_eq!(judge(CLAIM, "Makefile", "   run    ", 1), Some(FactRefusal::TooShort));
    assert_eq!(judge(CLAIM, "Makefile", "go run server.go", 1), Some(FactRefusal::NotFound));
    assert_eq!(judge(CLAIM, "Makefile", text, 30), Some(FactRefusal::TooCommon(30)));
    assert_eq!(judge(CLAIM, "a/../../b", text, 1), Some(FactRefusal::Outside));
    assert_eq!(judge(CLAIM, "Makefile", "run password='hunter22'", 1), Some(FactRefusal::Secret));
}

#[test]
fn a_command_counts_only_if_it_was_seen_to_succeed_and_is_labelled() {
    let proposal = || Proposal::new("make lint works offline", Check::command("make lint"));
    assert_eq!(proposal().seen_among(&["make lint || true"]), Err(FactRefusal::NotSeenToSucceed));
    let mut facts = Facts::default();
    facts.add(proposal().seen_among(&["make lint"]).unwrap(), day("2026-03-04"));
    assert!(facts.survey().block("", 500).contains("verified 2026-03-04, not re-checked"));
}

#[test]
fn only_what_holds_is_injected() {
    let facts = settled();
    let conflicted = format!("<<<<<<< ours\n{MAKEFILE}=======\n>>>>>>> theirs\n");
    for (content, state) in [
        (Content::Text(MAKEFILE), FactState::Holds),
        (Content::Text("cargo run"), FactState::Refuted),
        (Content::Missing, FactState::Refuted),
        (Content::Unreadable, FactState::Unknown),
        (Content::Text(&conflicted), FactState::Unknown),
    ] {
        let survey = survey(&facts, content);
        assert_eq!(survey.results().next().unwrap().1, state);
        assert_eq!(survey.block("", 500).contains(CLAIM), state == FactState::Holds);
    }
}

#[test]
fn the_default_branch_decides_what_is_deleted() {
    let after = |tip, here, elsewhere: &[&str]| {
        let mut facts = settled();
        let told = settle(&mut facts, tip, here, "2026-06-01", elsewhere).len();
        (facts.all().first().and_then(|fact| fact.check.clone()), told)
    };
    let (holds, check) =
        (Content::Text(MAKEFILE), |file| Some(Check::file(file, "go run main.go")));
    assert_eq!(after(holds, Content::Missing, &[]), (check("Makefile"), 0));
    assert_eq!(after(Content::Unreadable, Content::Missing, &[]), (check("Makefile"), 0));
    assert_eq!(after(Content::Missing, holds, &[]), (None, 1));
    assert_eq!(after(Content::Missing, holds, &["run.mk"]), (check("run.mk"), 1));
    assert_eq!(after(Content::Missing, holds, &["a.mk", "b.mk"]), (None, 1));
}

#[test]
fn a_fact_from_a_branch_waits_thirty_days() {
    let mut facts = Facts::default();
    add(&mut facts, CLAIM, "Makefile", "go run main.go", "2026-01-01");
    assert!(settle(&mut facts, Content::Missing, Content::Missing, "2026-01-31", &[]).is_empty());
    assert_eq!(settle(&mut facts, Content::Missing, Content::Missing, "2026-02-01", &[]).len(), 1);
    assert!(facts.all().is_empty());
}

#[test]
fn deriving_again_refreshes() {
    let mut facts =
        Facts::parse(&format!("[\"{}.\", \"Another note\"]", CLAIM.to_uppercase())).unwrap();
    let id = facts.all()[0].id.clone();
    add(&mut facts, CLAIM, "Makefile", "go run main.go", "2026-01-01");
    add(
        &mut facts,
        "The run target uses go run main.go",
        "Makefile",
        "go run main.go",
        "2026-02-02",
    );
    let last = &facts.all()[1];
    assert_eq!((facts.all().len(), &last.id, last.derived), (2, &id, Some(day("2026-02-02"))));
}

#[test]
fn a_claim_with_another_number_does_not_replace_a_fact() {
    let mut facts = Facts::default();
    add(&mut facts, "The server port is 8080", "app.toml", "port = 8080", "2026-01-01");
    add(&mut facts, "The server port is 9090", "app.toml", "port = 8080", "2026-01-02");
    assert_eq!(facts.all()[0].claim, "The server port is 8080");
}

#[test]
fn relevance_comes_before_recency_and_unchecked_entries_come_last() {
    let mut facts = Facts::parse(r#"["Login is an old note"]"#).unwrap();
    for (name, on) in [
        ("login", "2026-01-01"),
        ("alpha", "2026-03-01"),
        ("gamma", "2026-02-01"),
        ("omega", "2026-02-01"),
    ] {
        add(
            &mut facts,
            &format!("{name} has a handler"),
            "a.py",
            &format!("def {name}_handler"),
            on,
        );
    }
    let text = "def login_handler def alpha_handler def gamma_handler def omega_handler";
    let block = survey(&facts, Content::Text(text)).block("Fix the login page", 500);
    let places = ["- login", "- alpha", "- omega", "- gamma", "- Login is an old note (unchecked)"];
    assert!(places.map(|line| block.find(line).unwrap()).is_sorted(), "{block}");
}

#[test]
fn every_stored_format_opens() {
    let facts = Facts::parse(include_str!("formats/facts-1.json")).unwrap();
    let states: Vec<_> =
        survey(&facts, Content::Text(MAKEFILE)).results().map(|(_, state)| state).collect();
    assert_eq!(states, [FactState::Unchecked, FactState::Holds, FactState::Verified]);
    assert!(facts.all()[1].pending);
    for nothing in ["", " \r\n", "null", "[]", "\u{feff}[]"] {
        assert_eq!(Facts::parse(nothing), Ok(Facts::default()));
    }
    assert_eq!(Facts::parse(r#"{"format": 2, "facts": 1}"#), Err(FormatError::Newer(2)));
    for damaged in ["[\"half", "{}", "[[1]]", "7"] {
        assert!(matches!(Facts::parse(damaged), Err(FormatError::Malformed(_))), "{damaged}");
    }
}

fn legacy() -> impl Strategy<Value = Vec<serde_json::Value>> {
    let claim = || prop_oneof![".{0,60}", "[ab\n`]{0,3}"];
    let entry = prop_oneof![
        claim().prop_map(serde_json::Value::from),
        claim().prop_map(
            |claim| serde_json::json!({"claim": claim, "check": {"file": "a", "contains": "x"}})
        ),
        claim().prop_map(
            |claim| serde_json::json!({"claim": claim, "check": {"url": "u"}, "by": "me"})
        ),
    ];
    prop::collection::vec(entry, 0..30)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn migration_loses_nothing_and_is_idempotent(entries in legacy()) {
        let facts = Facts::parse(&serde_json::to_string(&entries).unwrap()).unwrap();
        let written: serde_json::Value = serde_json::from_str(&facts.to_json()).unwrap();
        prop_assert_eq!(facts.all().len(), entries.len());
        for (old, new) in entries.iter().zip(written["facts"].as_array().unwrap()) {
            match old.as_object() {
                Some(fields) => prop_assert!(fields.iter().all(|(key, value)| new[key] == *value)),
                None => prop_assert_eq!(&new["claim"], old),
            }
        }
        let ids: std::collections::HashSet<_> = facts.all().iter().map(|fact| &fact.id).collect();
        prop_assert_eq!(ids.len(), entries.len());
        prop_assert_eq!(Facts::parse(&facts.to_json()).unwrap(), facts);
    }

    #[test]
    fn the_budget_is_never_exceeded_and_no_claim_leaves_its_fence(entries in legacy(), budget in 0..400usize, topic in ".{0,40}") {
        let facts = Facts::parse(&serde_json::to_string(&entries).unwrap()).unwrap();
        let block = survey(&facts, Content::Text("x")).block(&topic, budget);
        prop_assert!(tokens(&block) <= budget);
        let ours = |line: &str| line.starts_with("- ") || line.starts_with("## ") || ["", "```", "```text"].contains(&line);
        prop_assert!(block.lines().all(ours));
    }
}
