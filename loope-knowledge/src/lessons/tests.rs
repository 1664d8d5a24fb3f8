use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::*;
use crate::{FormatError, Stored};

fn day(text: &str) -> Day {
    text.parse().unwrap()
}

fn today() -> Day {
    day("2025-03-01")
}

fn taught(patterns: &[&str]) -> Lessons {
    let mut lessons = Lessons::default();
    for pattern in patterns {
        lessons.learn_error(&ErrorLesson::new(*pattern, "Fix it"), pattern, today()).unwrap();
    }
    lessons
}

fn fires(pattern: &str, output: &str) -> bool {
    !taught(&[pattern]).matching(output, None, None).is_empty()
}

#[test]
fn incidentals_do_not_matter() {
    for (seen, again) in [
        ("/a/src/db.rs:41:9: pool dry", "\x1b[1;31msrc/db.rs\x1b(B\x1b[m:158: Pool  dry\r\n"),
        ("see db.rs for pools", "see \x1b]8;;file:///x\x1b\\db.rs\x1b]8;;\x07 for\n  pools"),
        ("app.ts(4,12): error TS2345", "lib/app.ts(90,1): error TS2345"),
        ("File \"/a/b.py\", line 7, in load", "File \"/c/d/b.py\", line 1203, in load"),
        ("segfault at 0x7f3a10 in libz", "segfault at 0x55E9C8FF in libz"),
        ("dial 127.0.0.1:5432: refused", "dial 10.2.30.4:80: refused"),
        (
            "lease 123e4567-e89b-12d3-a456-426614174000 lost",
            "lease abcdefab-0000-1111-2222-abcdefabcdef lost",
        ),
        ("bad object 3f2a9b1 in pack", "bad object 90817263aabbccdd in pack"),
        ("denied for req_011CX9aB7kq2 today", "denied for req_7Hq2Lm9x0PzA today"),
        ("at 2024-01-02T10:11:12.123Z lock held", "at 2025/11/30 09:00:01 lock held"),
        ("at Fri Dec 25 13:45:02 lock held", "at Mon Jan  3 01:02:03 lock held"),
        ("gave up after 30.02s on redis", "gave up after 1m30s on redis"),
        ("gave up after 250µs on redis", "gave up after 5 seconds on redis"),
        ("held by pid 77, stale", "held by pid 40213, stale"),
        ("cannot unlink /tmp/.tmpAbCdEf/", "cannot unlink /var/t/.tmpZx81Qw/"),
    ] {
        assert!(fires(seen, again) && fires(again, seen), "{seen} | {again}");
    }
}

#[test]
fn codes_and_identifiers_do() {
    for (seen, other) in [
        ("error[E0308]: mismatch", "error[E0309]: mismatch"),
        ("linker exit code 137", "linker exit code 1"),
        ("linker exit code 13", "linker exit code 137"),
        ("registry said 404", "registry said 500"),
        ("mysql ERROR 1045", "mysql ERROR 1064"),
        ("ORA-00942 raised", "ORA-00904 raised"),
        ("crashed with code 0xC0000005", "crashed with code 0xC0000135"),
        ("cannot find module left-pad", "cannot find module left-padding"),
        ("cannot find module react", "cannot find module react-dom"),
        ("cannot find module @babel/core", "cannot find module @angular/core"),
        ("undefined: handler_1", "undefined: handler_2"),
        ("/a/db.rs:1: pool dry", "/a/web.rs:1: pool dry"),
    ] {
        assert!(!fires(seen, other), "{seen} | {other}");
    }
}

#[test]
fn a_lesson_that_would_never_or_always_fire_is_refused() {
    let learn = |pattern: &str, fix: &str, evidence: &str| {
        Lessons::default().learn_error(&ErrorLesson::new(pattern, fix), evidence, today())
    };
    for generic in ["error", "Error: exit code 1", "test failed", "12:30:01 0xff", "***", "cargo"] {
        assert_eq!(learn(generic, "Fix", generic), Err(LessonRefusal::Generic), "{generic}");
    }
    for distinctive in ["E0308", "ENOSPC", "exit code 137", "FAIL\tapp/db", "找不到模块"] {
        assert!(learn(distinctive, "Fix", distinctive).is_ok(), "{distinctive}");
    }
    assert_eq!(learn("pool dry", "Fix", "pool wet"), Err(LessonRefusal::NotInEvidence));
    assert_eq!(learn(" ", "Fix", " ").unwrap_err().to_string(), "the pattern is empty");
    assert_eq!(learn("pool dry", "", "pool dry").unwrap_err().to_string(), "the fix is empty");
    let token = format!("Log in with ghp_{}", "a1B2".repeat(9));
    assert_eq!(learn("pool dry", &token, "pool dry"), Err(LessonRefusal::Secret));
}

#[test]
fn at_most_three_fire_and_the_most_specific_first() {
    let lessons = taught(&["pool dry", "the pool dry again", "pool dry again", "dry again"]);
    let fired = lessons.matching("the pool dry again", None, None);
    assert_eq!(fired, [1, 2, 3].map(|at| &lessons.all()[at]));
}

#[test]
fn learning_again_replaces_the_fix() {
    let mut lessons = taught(&["a.rs:1: pool dry"]);
    let again = ErrorLesson::new("a.rs:2: pool dry", "Fill it");
    lessons.learn_error(&again, &again.pattern, today()).unwrap();
    assert_eq!(
        lessons.all().iter().map(|it| &it.advice).collect::<Vec<_>>(),
        [&Advice::Error(again)]
    );
}

fn legacy(domain: &str, pattern: &str, context: &str) -> Value {
    json!({"domain": domain, "error_pattern": pattern, "context": context, "proven_fix": "Fix it",
           "hits": 2, "last_seen": "2019-01-01"})
}

#[test]
fn a_legacy_action_is_the_first_token_after_the_tool() {
    let file = json!([legacy("git", "nothing is sta", "Git: commit, after add")]);
    let lessons = Lessons::parse(&format!("\u{feff}{file:#}").replace('\n', "\r\n")).unwrap();
    let fires = |tool, action| !lessons.matching("nothing is staged", tool, action).is_empty();
    assert!(fires(Some("git"), Some("COMMIT")) && fires(Some("git"), None) && fires(None, None));
    assert!(!fires(Some("git"), Some("add")) && !fires(Some("git"), Some("commit-tree")));
    assert!(!fires(Some("hg"), None));

    let prose = json!([legacy("git", "nothing is staged", "note: seen after add")]);
    let lessons = Lessons::parse(&prose.to_string()).unwrap();
    assert_eq!(lessons.matching("nothing is staged", Some("git"), Some("commit")).len(), 1);
}

#[test]
fn a_generic_legacy_lesson_is_kept_quiet_in_a_store_and_refused_in_an_import() {
    let entries = [legacy("git", "error", ""), legacy("git", "", "")];
    let mut lessons = Lessons::parse(&json!(entries).to_string()).unwrap();
    assert_eq!((lessons.all().len(), lessons.matching("error", None, None).len()), (2, 0));
    assert_eq!(lessons.import(&entries[0], today()), Err(LessonRefusal::Generic));
}

#[test]
fn only_an_empty_file_reads_as_no_lessons() {
    for empty in ["", " \r\n", "null", "[]"] {
        assert_eq!(Lessons::parse(empty).unwrap(), Lessons::default());
    }
    for broken in ["[{", "{}", "3", "[3]", r#"{"format": 1}"#, r#"[{"pattern": "x"}]"#] {
        assert!(matches!(Lessons::parse(broken), Err(FormatError::Malformed(_))), "{broken}");
    }
    assert!(matches!(Lessons::parse(r#"{"format": 2}"#), Err(FormatError::Newer(2))));
}

#[test]
fn unused_lessons_age_out_counting_from_their_migration() {
    let file = json!([legacy("a", "pool dry", ""), legacy("a", "disk wet", "")]);
    let mut lessons = Lessons::parse(&file.to_string()).unwrap();
    assert_eq!(lessons.age_out(today()), []);
    let [used, unused] = [0, 1].map(|at| lessons.all()[at].clone());
    lessons.mark_used(&used.id, day("2025-08-01"));
    assert_eq!(lessons.age_out(day("2025-08-28")), []);
    assert_eq!(lessons.age_out(day("2025-08-29")), [unused]);
}

#[test]
fn a_full_store_drops_the_least_used_lesson_but_not_for_an_import() {
    let file: Vec<_> = (0..MOST_LESSONS).map(|n| legacy("a", &format!("no pool{n}"), "")).collect();
    let mut lessons = Lessons::parse(&json!(file).to_string()).unwrap();
    lessons.mark_used(&lessons.all()[0].id.clone(), today());
    assert_eq!(lessons.import(&legacy("a", "disk wet", ""), today()), Err(LessonRefusal::Full));
    lessons.learn_error(&ErrorLesson::new("disk wet", "Dry it"), "disk wet", today()).unwrap();
    assert_eq!(lessons.all().len(), MOST_LESSONS);
    assert_eq!(lessons.matching("no pool0, disk wet", None, None).len(), 2);
}

fn patch(files: &[(&str, &str)]) -> Patch {
    let file = |(path, lines): &(&str, &str)| {
        format!("diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n{lines}\n")
    };
    Patch::parse(&files.iter().map(file).collect::<String>())
}

fn rule(trigger: Value) -> Rule {
    serde_json::from_value(json!({"rule": "Mind this", "trigger": trigger})).unwrap()
}

#[test]
fn each_trigger_fires_on_its_mistake_alone() {
    let without = rule(json!({"changed": "*.proto", "without": "gen/"}));
    assert_eq!(without.fires_on(&patch(&[("api/a.proto", "+x")])), Some("api/a.proto"));
    assert_eq!(without.fires_on(&patch(&[("a.proto", "+x"), ("gen/a.go", "+x")])), None);
    let renamed = Patch::parse(":100644 100644 1 1 R100\ta.proto\tb c.txt\n");
    assert_eq!(without.fires_on(&renamed), Some("a.proto"));

    let added = rule(json!({"added": "unwrap()", "in": "src/**"}));
    assert_eq!(added.fires_on(&patch(&[("src/a.rs", "+++ x.unwrap()")])), Some("src/a.rs"));
    assert_eq!(added.fires_on(&patch(&[("src/a.rs", "-x.unwrap()\n+y.unwrap()")])), None);
    assert_eq!(added.fires_on(&patch(&[("src/a.rs", " x.unwrap()"), ("b.rs", "+unwrap()")])), None);

    let removed = rule(json!({"removed": "assert", "in": "*"}));
    let deleted = "diff --git a/t b/t\n--- a/t\n+++ /dev/null\n@@ -1 +0,0 @@\n-assert\n";
    assert_eq!(removed.fires_on(&Patch::parse(deleted)), Some("t"));
    assert_eq!(removed.fires_on(&patch(&[("t", "+assert")])), None);

    let overwritten = rule(json!({"overwritten": "NEWS"}));
    assert_eq!(overwritten.fires_on(&patch(&[("NEWS", "-a\n-b\n-c\n+x\n d")])), Some("NEWS"));
    assert_eq!(overwritten.fires_on(&patch(&[("NEWS", "-a\n-b\n-c\n+x\n d\n e\n f")])), None);
}

#[test]
fn a_rule_must_tell_the_mistake_from_good_work_and_go_on_doing_so() {
    let rule = rule(json!({"changed": "schema", "without": "migrations"}));
    let (bad, good) =
        (patch(&[("schema", "+x")]), patch(&[("schema", "+x"), ("migrations/1", "+x")]));
    let history =
        |bad_ones| [vec![bad.clone(); bad_ones], vec![good.clone(); 20 - bad_ones]].concat();
    let mut lessons = Lessons::default();
    let mut learn = |rejected, accepted, bad_ones| {
        lessons.learn_rule(&rule, rejected, accepted, &history(bad_ones), today())
    };
    assert_eq!(learn(&good, &good, 0), Err(LessonRefusal::QuietOnRejected));
    assert_eq!(learn(&bad, &bad, 0), Err(LessonRefusal::FiresOnAccepted));
    assert_eq!(learn(&bad, &good, 3), Err(LessonRefusal::Noisy { fired: 3, commits: 20 }));
    let learned = learn(&bad, &good, 2).unwrap();
    assert_eq!(lessons.set_off_by(&bad), [(&learned, "schema")]);
    assert_eq!(lessons.set_off_by(&good), []);

    let retired = [&bad, &bad, &good, &bad, &bad, &bad].map(|accepted| {
        lessons = Lessons::parse(&lessons.to_json()).unwrap();
        lessons.retire_rules(std::slice::from_ref(&bad), accepted).len()
    });
    assert_eq!(retired, [0, 0, 0, 0, 0, 1]);
}

const OUTPUT: &str =
    "([a-zA-Z]{1,9}|[0-9]{1,5}|0x[0-9a-f]{4}|\x1b\\[3[0-9]m|[ \n\t]|[ /:.(),#µé\x1b-]){0,24}";

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn an_admitted_lesson_fires_on_its_own_evidence(
        before in OUTPUT, pattern in OUTPUT, after in OUTPUT, tool in "[a-z ]{0,6}",
    ) {
        let evidence = format!("{before}\n{pattern}\n{after}");
        let (mut lessons, lesson) = (Lessons::default(), ErrorLesson::new(pattern, "Fix it"));
        let admitted = lessons.learn_error(&lesson.tool(&tool), &evidence, today());
        prop_assume!(admitted.is_ok());
        let stored = Lessons::parse(&lessons.to_json()).unwrap();
        prop_assert_eq!(stored.matching(&evidence, Some(&tool), None).len(), 1);
    }

    #[test]
    fn the_search_finds_what_a_plain_one_does(
        patterns in prop::collection::vec("(aaaa|abab|b){1,5}", 1..12), text in "(aaaa|abab|b){0,30}",
    ) {
        let bytes: Vec<_> = patterns.iter().map(|pattern| pattern.clone().into_bytes()).collect();
        let mut found = vec![false; patterns.len()];
        search::each_occurrence(&bytes, text.as_bytes(), |at, _| found[at] = true);
        prop_assert_eq!(found, patterns.iter().map(|it| text.contains(it)).collect::<Vec<_>>());
    }

    #[test]
    fn migration_loses_nothing_and_is_idempotent(
        entries in prop::collection::vec(("[a-z]{1,4}", OUTPUT, ".{0,20}", "(?s).{0,20}", any::<u64>()), 0..6),
    ) {
        let file = entries.iter().map(|(domain, pattern, context, fix, hits)| {
            json!({"domain": domain, "error_pattern": pattern, "context": context,
                   "proven_fix": fix, "hits": hits, "added": 17, "kind": "old"})
        });
        let mut lessons = Lessons::parse(&Value::from_iter(file).to_string()).unwrap();
        lessons.age_out(today());
        let json = lessons.to_json();
        prop_assert_eq!(Lessons::parse(&json).unwrap().to_json(), &*json);
        let migrated: Value = serde_json::from_str(&json).unwrap();
        prop_assert_eq!(lessons.all().len(), entries.len());
        for (at, (domain, pattern, context, fix, hits)) in entries.iter().enumerate() {
            let kept = ["tool", "pattern", "fix", "hits", "legacy"].map(|key| &migrated["lessons"][at][key]);
            let rest = json!({"context": context, "added": 17, "kind": "old"});
            prop_assert_eq!(json!(kept), json!([domain, pattern, fix, hits, rest]));
        }
    }
}

#[test]
fn a_legacy_count_may_be_text() {
    use crate::Stored;
    for hits in ["3", "\"3\"", "3.0"] {
        let json = format!(
            r#"[{{"error_pattern": "pool timed out", "proven_fix": "Wait", "hits": {hits}}}]"#
        );
        assert!(Lessons::parse(&json).unwrap().to_json().contains("\"hits\": 3,"), "{hits}");
    }
}
