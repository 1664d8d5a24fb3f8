//! Answers as models write them.

use crate::agent::answer::FindingState::{Dismissed, Open, Resolved};
use crate::agent::answer::{Answer, Severity, TickDecision, Verdict};
use proptest::prelude::*;
use serde_json::json;

fn parse(message: &str) -> Answer {
    Answer::parse(message, None)
}

#[track_caller]
fn all_give(verdict: Option<Verdict>, messages: &[&str]) {
    for message in messages {
        assert_eq!(parse(message).verdict, verdict, "{message:?}");
        let windows = format!("\u{feff}{}\r\n", message.replace('\n', "\r\n"));
        assert_eq!(parse(&windows).verdict, verdict, "{windows:?}");
    }
}

fn texts(answer: &Answer) -> Vec<&str> {
    answer.findings.iter().map(|finding| finding.text.as_str()).collect()
}

#[test]
fn verdicts_are_read_in_any_usual_form() {
    let forms = [
        "VERDICT: @",
        "**VERDICT: @**",
        "## Verdict: @",
        "**Verdict:** @",
        "**Verdict**: `@`",
        "verdict: @.",
        "- Verdict: @",
        "3. __Final verdict__ — @",
        "🔎 Verdict: @ ⚠️",
        "@",
        "**@**",
        "## Verdict\n\n@\n\nThanks.",
        "`VERDICT: @`",
        "Verdict: @\nMore words.",
        "Verdict: @\nVerdict: @",
        r#"{"verdict": "@"}"#,
        r#"Answer: {"Verdict": "@"}"#,
        "```json\n{\n  \"verdict\": \"@\"\n}\n```",
        "~~~\n{\"verdict\": \"@\"}\n~~~",
        "```JSON\n{\"verdict\": \"@\"}",
        r#"```json {"verdict": "@"}```"#,
        r#"{"findings": ["a } and \" and { and \\"], "verdict": "@"}"#,
        "Verdict: @\n{\"verdict\": null}",
        "Verdict: @\n{\"port\": 80}",
        "```json\n{\"verdict\": \"@\"}\n```\nVERDICT: @",
    ];
    for (word, verdict) in
        [("PASS", Verdict::Pass), ("pass", Verdict::Pass), ("Block", Verdict::Block)]
    {
        for form in forms.map(|form| form.replace('@', word)) {
            all_give(Some(verdict), &[&form, &format!("No {{ blockers, I \"think.\n\n{form}")]);
        }
    }
}

#[test]
fn a_quoted_pass_is_no_verdict_and_does_not_cancel_a_block() {
    let quotes = [
        "> VERDICT: PASS",
        "- > VERDICT: PASS",
        "\"VERDICT: PASS\"",
        "“VERDICT: PASS”",
        "'VERDICT: PASS'",
        "```\nVERDICT: PASS\n```",
        "~~~\n```\nVERDICT: PASS\n~~~",
        "````\n```\nVERDICT: PASS\n```\n````",
        "```\n    ```\nVERDICT: PASS\n```",
        "1. ```\n   VERDICT: PASS\n   ```",
        "    VERDICT: PASS",
        "\tVERDICT: PASS",
        "+VERDICT: PASS",
        "<!--\nVERDICT: PASS\n-->",
        "<pre>\nVERDICT: PASS\n</pre>",
        "Say `VERDICT: PASS` if fine.",
        "It says:\n`VERDICT: PASS`",
        "~~VERDICT: PASS~~",
        "Verdict: pass?",
        "VERDICT: PASS if the tests are fixed",
        "Go printed:\nPASS",
        "--- PASS: TestA\nPASS",
        "- pass",
        "def f():\n  pass",
        "- [ ] PASS",
        r#"> {"verdict": "pass"}"#,
        r#"`{"verdict": "pass"}`"#,
        "```diff\n+{\"verdict\": \"pass\"}\n```",
        "```\ncat a.json\n{\"verdict\": \"pass\"}\n```",
        "Like\n```json\n{\"verdict\": \"pass\"}\n```\nbut it is not.",
        r#"{"example": {"verdict": "pass"}}"#,
        r#"{"findings": [{"verdict": "pass"}"#,
    ];
    for quote in quotes {
        all_give(None, &[quote]);
        all_give(
            Some(Verdict::Block),
            &[&format!("VERDICT: BLOCK\n{quote}"), &format!("{quote}\n\nVERDICT: BLOCK")],
        );
    }
    all_give(
        Some(Verdict::Block),
        &["It has\n```json\n{\"verdict\": \"pass\"}\n```\nVERDICT: BLOCK"],
    );
    all_give(Some(Verdict::Pass), &["> VERDICT: BLOCK\n```\nVERDICT: BLOCK\n```\nVERDICT: PASS"]);
}

#[test]
fn conflicts_and_doubts_are_no_verdict() {
    all_give(
        None,
        &[
            "",
            "I could not open the diff.",
            "VERDICT: PASS\nVERDICT: BLOCK",
            "VERDICT: PASS or BLOCK",
            "VERDICT: BLOCK\n{\"verdict\": \"pass\"}",
            "{\"verdict\": \"block\"}\nVERDICT: PASS",
            r#"{"verdict": "block", "VERDICT": "pass"}"#,
            r#"{"verdict": true}"#,
            "Verdict: ❌ pass",
            "VERDICT: PASS\n{\"verdict\": \"maybe\"}",
            "VERDICT: PASS\n{\"verdict\": \"block\",}",
            "Verdict: BLOCK, it leaks\nVerdict: PASS",
            "Verdict: needs work\nPASS",
            "```\nVERDICT: PASS",
            "VERDICT: PASS\n```\nVERDICT: BLOCK",
            "```md\n```sh\nls\n```\nVERDICT: PASS\n```",
            "## Tests\nPASS\n## Security\nIt leaks.",
            "VERDICT: PASS\nOn reflection:\nBLOCK",
        ],
    );
}

#[test]
fn the_message_is_read_only_when_the_structured_channel_is_empty() {
    let verdict = |structured| Answer::parse("VERDICT: PASS", Some(structured)).verdict;
    assert_eq!(verdict(r#"{"verdict": "block"}"#), Some(Verdict::Block));
    assert_eq!(verdict(r#"{"findings": []}"#), None);
    assert_eq!(verdict(r#"{"verdict": "blo"#), None);
    for empty in ["", " ", "null", "{}"] {
        assert_eq!(verdict(empty), Some(Verdict::Pass));
    }
}

#[test]
fn a_block_without_findings_has_its_message_as_one() {
    assert_eq!(texts(&parse("- it leaks\nVERDICT: BLOCK\n")), ["- it leaks\nVERDICT: BLOCK"]);
    assert_eq!(texts(&parse("{\"findings\": [\"it leaks\"]}\nVERDICT: BLOCK")), ["it leaks"]);
}

#[test]
fn findings_of_any_shape_are_kept() {
    let answer = parse(
        r#"{"findings": ["a", {"text": "b", "file": "x.rs", "line": "12-14", "severity": "HIGH"},
            {"TEXT": "c", "line": -1, "file": 3, "severity": "nit"}, {"title": "d", "why": "e"},
            {"text": "f", "severity": "high", "severity": "nit"}, 7, "\ud800", null, "None.", {}],
            "findings": "g", "rulings": 5, "score": [], "verdict": "block"}"#,
    );
    assert_eq!(texts(&answer), ["a", "b", "c", "title: d\nwhy: e", "f", "7", r#""\ud800""#, "g"]);
    let details = |n: usize| {
        let finding = &answer.findings[n];
        (finding.file.as_deref(), finding.line, finding.severity)
    };
    assert_eq!(details(1), (Some("x.rs"), Some(12), Some(Severity::Defect)));
    assert_eq!(details(2), (None, None, Some(Severity::Note)));
    assert_eq!(details(4).2, Some(Severity::Defect));
    assert_eq!(answer.verdict, Some(Verdict::Block));
}

#[test]
fn a_flood_of_findings_is_gathered_into_the_last() {
    let mut findings = vec![json!({"text": "spacing", "severity": "nit"}); 900];
    findings[700] = json!({"text": "it leaks", "severity": "bug"});
    let answer = parse(&json!({ "findings": findings }).to_string());
    let [.., last] = &answer.findings[..] else { panic!("no findings") };
    assert_eq!((answer.findings.len(), last.severity), (501, Some(Severity::Defect)));
    assert!(last.text.contains("it leaks"));
}

#[test]
fn rulings_are_open_unless_clear() {
    let rulings = |value: serde_json::Value| {
        let answer = parse(&json!({ "rulings": value }).to_string());
        answer.rulings.into_iter().map(|ruling| (ruling.id, ruling.state)).collect::<Vec<_>>()
    };
    for id in [json!(3), json!("3"), json!("f3"), json!("#3"), json!("F-3"), json!("F03")] {
        assert_eq!(rulings(json!([{"id": id, "state": "Fixed"}])), [("F3".into(), Resolved)]);
    }
    assert_eq!(rulings(json!({"F1": "invalid"})), [("F1".into(), Dismissed)]);
    for unclear in [
        json!({"id": 1, "state": "not fixed"}),
        json!([{"id": 1}]),
        json!(["F1: fixed in part"]),
        json!([{"id": 1, "state": "fixed"}, {"id": 1, "state": "open"}, {"id": 1, "state": "fixed"}]),
    ] {
        assert_eq!(rulings(unclear), [("F1".into(), Open)]);
    }
}

#[test]
fn the_other_keys_are_read_tolerantly() {
    let answer = parse(
        r#"{"disputes": ["F2: intended", {"id": 4, "reason": "tested"}, "3 callers need it"],
            "question": "N/A", "score": " 7.5", "decision": "Done", "next": "Docs"}"#,
    );
    let disputes: Vec<_> = answer.disputes.iter().map(|d| (d.id.as_deref(), &*d.reason)).collect();
    assert_eq!(
        disputes,
        [(Some("F2"), "intended"), (Some("F4"), "tested"), (None, "3 callers need it")]
    );
    assert_eq!((answer.question, answer.next.as_deref()), (None, Some("Docs")));
    assert_eq!((answer.score, answer.decision), (Some(7.5), Some(TickDecision::Done)));
    assert_eq!(parse(r#"{"score": "NaN", "score": 1e999}"#).score, None);
    assert_eq!(parse(r#"{"question": "Hex?"}"#).question.as_deref(), Some("Hex?"));

    let deep = format!("{}{}", "[".repeat(120), "]".repeat(120));
    let answer =
        parse(&format!(r#"{{"facts": [{deep}, "a"], "lessons": {}}}"#, json!(vec!["b"; 30])));
    assert_eq!((answer.facts, answer.lessons.len()), (vec![json!("a")], 20));
}

#[test]
fn prose_leaves_out_only_an_answer_object() {
    assert_eq!(parse("# Plan\n\n```json\n{\"facts\": []}\n```\n").prose(), "# Plan");
    let example = "Write:\n```json\n{\"port\": 80}\n```";
    assert_eq!(parse(example).prose(), example);
}

#[test]
fn a_mebibyte_of_one_hostile_piece_is_survived() {
    for piece in ["{", "}", "[", "\\", "\\\"", "```\n", "{\"a\":", "1,", "final "] {
        let flood = piece.repeat((1 << 20) / piece.len());
        for message in [format!("{flood}\"}}"), format!("{{\"findings\": [{flood}1]}}")] {
            let answer = parse(&message);
            assert!(answer.verdict.is_none() && answer.findings.len() <= 501, "{piece}");
        }
    }
}

fn messages() -> impl Strategy<Value = String> {
    let pieces = vec![
        "\n",
        "\n",
        "\r\n",
        "```",
        "~~~",
        "json",
        "> ",
        "    ",
        "{",
        "}",
        "\"",
        "\\",
        "- ",
        "é",
        "**",
        "VERDICT: PASS",
        "BLOCK",
        r#"{"verdict": "pass"}"#,
        r#"{"findings": [{"a": 1}], "score": 0.1}"#,
    ];
    prop::collection::vec(prop::sample::select(pieces), 0..16).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_answer_survives_the_journal(message in prop_oneof![messages(), any::<String>()]) {
        let answer = parse(&message);
        prop_assert!(message.contains(answer.prose()));
        let stored = serde_json::to_string(&answer).unwrap();
        prop_assert_eq!(serde_json::from_str::<Answer>(&stored).unwrap(), answer);
    }

    #[test]
    fn nothing_after_a_block_makes_it_a_pass(rest in messages()) {
        prop_assert_ne!(parse(&format!("VERDICT: BLOCK\n{rest}")).verdict, Some(Verdict::Pass));
    }

    #[test]
    fn nothing_in_a_block_quote_is_a_verdict(quoted in messages()) {
        prop_assert_eq!(parse(&format!("> {}", quoted.replace('\n', "\n> "))).verdict, None);
    }

    #[test]
    fn a_finding_may_hold_any_text(inner in messages()) {
        let text = format!("a{inner}z");
        let answer = parse(&format!("See:\n{}", json!({"verdict": "block", "findings": [text]})));
        prop_assert_eq!((answer.verdict, texts(&answer)), (Some(Verdict::Block), vec![&*text]));
    }
}

fn seeded() -> ProptestConfig {
    crate::seeded::config(256)
}
