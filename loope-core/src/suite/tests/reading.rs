use proptest::prelude::*;

use crate::suite::probes::Reader;
use crate::suite::{self, Format, ReadError, Results, Status};

const CARGO: &str = "     Running unittests src/lib.rs (target/debug/deps/calc-1f2e)

running 3 tests
test tests::a ... ok
test tests::b - should panic ... FAILED
test tests::c ... ignored, slow

failures:

---- tests::b stdout ----
test printed ... ok

failures:
    tests::b

test result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.00s

error: test failed, to rerun pass `--lib`
   Doc-tests calc

running 1 test
test src/lib.rs - f (line 3) ... ok

test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s
";
const NEXTEST: &str = "    Starting 2 tests across 1 binary
        PASS [   0.004s] (1/2) calc tests::a
        FAIL [   0.004s] (2/2) calc tests::b
            PASS [   0.004s] printed tests::c
     Summary [   0.005s] 2 tests run: 1 passed, 1 failed, 0 skipped
        FAIL [   0.004s] (2/2) calc tests::b
";
const GO: &str = "=== RUN   TestA
=== RUN   TestA/small
    a_test.go:5: another run said:
        --- PASS: TestA (0.00s)
--- FAIL: TestA (0.00s)
    --- FAIL: TestA/small (0.00s)
=== RUN   TestB
--- SKIP: TestB (0.00s)
FAIL
FAIL\tcalc\t0.002s
?   \tcalc/cmd\t[no test files]
";
const LINES: &str = r#"["begin", "pytest"]
["passed", "t.py", "test_a"]
["failed", "t.py", "test_\ud800"]
["end", "as_is"]
"#;
const JUNIT: &str = r#"<?xml version="1.0"?>
<testsuites><testsuite name="all">
<testcase classname="Calc" name="a &lt; b"/>
<testcase classname="Calc" name="b"><error/><system-out><![CDATA[<testcase name="printed"/>]]></system-out></testcase>
<testcase name="c"><skipped/></testcase>
<testcase classname="Calc" name="d"><flakyFailure/></testcase>
</testsuite></testsuites>
"#;
const SAMPLES: [(&str, &str); 5] =
    [("cargo.x", CARGO), ("nextest.x", NEXTEST), ("go.x", GO), ("1.lines", LINES), ("", JUNIT)];

/// With no `name`, as a report.
fn read(name: &str, bytes: impl AsRef<[u8]>) -> Results {
    let mut reader = Reader::new(&|name| name.into());
    match name {
        "" => reader.report(&mut bytes.as_ref()),
        _ => reader.left_by_a_probe(name, &mut bytes.as_ref(), Some("1 as_is")),
    }
    reader.finish()
}

fn shown(results: &Results) -> String {
    let marked = |(status, id): (Status, _)| format!("{}{id}", ["", "!", "~"][status as usize]);
    results.iter().map(marked).collect::<Vec<_>>().join(", ")
}

#[test]
fn each_format_gives_its_tests_and_not_what_they_print() {
    let expected = [
        "calc::src/lib.rs - f (line 3) (doctest), calc::tests::a, !calc::tests::b, ~calc::tests::c",
        "calc::tests::a, !calc::tests::b",
        "!calc::TestA, !calc::TestA/small, ~calc::TestB",
        "t.py::test_a, !t.py::test_ud800",
        "Calc::a < b, !Calc::b, Calc::d, ~all::c",
    ];
    for ((name, text), expected) in SAMPLES.into_iter().zip(expected) {
        for text in [text.to_owned(), text.replace('\n', "\r\n")] {
            let results = read(name, text);
            assert_eq!(shown(&results), expected);
            assert!(results.endings.unfinished == 0 && !results.endings.failed_otherwise, "{name}");
        }
    }
}

#[test]
fn a_run_without_its_summary_is_unfinished() {
    let ends = ["test result: ok", "     Summary", "FAIL\n", "[\"end\"", "</testsuites>"];
    for ((name, text), end) in SAMPLES.into_iter().zip(ends) {
        assert_eq!(read(name, text.split(end).next().unwrap()).endings.unfinished, 1, "{name}");
    }
}

#[test]
fn output_that_no_shim_saw_reads_as_finished() {
    let formats = [Format::CargoTest, Format::Nextest, Format::GoTest];
    for (format, (name, text)) in formats.into_iter().zip(SAMPLES) {
        let results = suite::read(format, text.as_bytes()).unwrap();
        assert_eq!(shown(&results), shown(&read(name, text)), "{name}");
        assert_eq!(results.endings.unfinished, 0, "{name}");
    }
    assert_eq!(suite::read_all(Format::Junit, [JUNIT.as_bytes(); 2]).unwrap().len(), 2 * 4);
}

#[test]
fn input_that_cannot_be_read_is_an_error_for_a_caller_and_unfinished_for_a_check() {
    struct Broken;
    impl std::io::Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            Err(std::io::Error::other("gone"))
        }
    }
    let broken = suite::read(Format::GoTest, std::io::BufReader::new(Broken));
    assert!(matches!(broken, Err(ReadError::Io(_))));

    let malformed = "<testsuite/></testcase>";
    let error = suite::read(Format::Junit, malformed.as_bytes()).unwrap_err();
    assert!(matches!(error, ReadError::Malformed { .. }));
    assert_eq!(read("", malformed).endings.unfinished, 1);
}

#[test]
fn a_report_reads_the_same_with_a_bom_or_in_utf_16() {
    let marked = format!("\u{feff}{JUNIT}");
    let wide: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [marked.as_bytes(), &wide] {
        assert_eq!(shown(&read("", bytes)), shown(&read("", JUNIT)));
    }
}

#[test]
fn a_report_adds_each_test_that_no_probe_has_told_of() {
    for (cases, added) in [
        (r#"<testcase classname="t" name="test_a"/>"#, ""),
        (r#"<testcase classname="e2e" name="test_a"/>"#, "e2e::test_a, "),
        (r#"<testcase classname="t" name="test_a"/><testcase classname="t" name="b"/>"#, "t::b, "),
        (r#"<testcase classname="t" name="test_a"><failure/></testcase>"#, "!t::test_a, "),
    ] {
        let mut reader = Reader::new(&|name| name.into());
        reader.left_by_a_probe("1.lines", &mut LINES.as_bytes(), None);
        reader.report(&mut format!("<testsuite>{cases}</testsuite>").as_bytes());
        let results = reader.finish();
        assert_eq!(shown(&results), format!("{added}t.py::test_a, !t.py::test_ud800"));
        assert_eq!(results.endings.can_pick(), added.is_empty());
    }
}

#[test]
fn a_report_fails_no_test_that_its_runner_lets_pass() {
    let report = r#"<testsuite name="s">
        <testcase name="a"><error type="PHPUnit\Framework\RiskyTestError"/></testcase>
        <testcase name="b"><skipped type="todo"/><failure/></testcase>
        <testcase name="c"><error type="PHPUnit\Framework\Error\Warning"/></testcase>
    </testsuite>"#;
    assert_eq!(shown(&read("", report)), "s::a, ~s::b, !s::c");
}

#[test]
fn a_go_test_whose_subtests_are_all_skipped_is_skipped() {
    let tests = ["PASS: A", "PASS: A/x", "SKIP: A/x/1", "PASS: B", "SKIP: B/x", "PASS: B/y"];
    let lines = tests.map(|test| format!("=== RUN   {}\n--- {test} (0.00s)\n", &test[6..]));
    let output = lines.concat() + "PASS\nok  \tp\t0.1s\n";
    assert_eq!(shown(&read("go.x", output)), "~p::A, ~p::A/x, ~p::A/x/1, p::B, ~p::B/x, p::B/y");
}

#[test]
fn a_go_package_may_run_no_test_unless_it_did_not_build_before() {
    let go = |text: &str| suite::read(Format::GoTest, text.as_bytes()).unwrap();
    let silent = go("ok  \tdb\t0.1s\n");
    for (base, unfinished) in [
        ("", 0),
        ("FAIL\tcalc [build failed]\nok  \tdb\t0.1s\n", 0),
        ("FAIL\tdb [build failed]\n", 1),
    ] {
        assert_eq!(suite::compare(Some(&go(base)), &silent).endings.unfinished, unfinished);
    }
}

#[test]
fn only_a_harness_of_ones_own_owes_no_summary() {
    let own = "     Running tests/own.rs (target/debug/deps/own-1f)\n\nrunning 1 test\nfine\n";
    for (end, unfinished) in [("own_harness own-1f\n0 as_is", 0), ("0 as_is", 1)] {
        for output in [format!("{own}{CARGO}"), format!("{CARGO}{own}")] {
            let mut reader = Reader::new(&|name| name.into());
            reader.left_by_a_probe("cargo.1", &mut output.as_bytes(), Some(end));
            let results = reader.finish();
            assert_eq!(results.endings.unfinished, unfinished);
            assert!(unfinished > 0 || results.len() == 4);
        }
    }
}

#[test]
fn a_build_that_fails_beside_failing_tests_is_more_than_those() {
    let cargo = format!("{CARGO}error: could not compile `other`\n");
    let go = format!("{GO}FAIL\tother [build failed]\n");
    assert!(read("cargo.x", cargo).endings.failed_otherwise);
    assert!(read("go.x", go).endings.failed_otherwise);
}

/// Lines of every format, cut anywhere, among any bytes.
fn noise() -> impl Strategy<Value = Vec<u8>> {
    let lines = SAMPLES.iter().flat_map(|(_, text)| text.split_inclusive('\n'));
    let line = || prop::sample::select(lines.clone().map(Vec::from).collect::<Vec<_>>());
    let part = prop_oneof![
        4 => line(),
        1 => (line(), 0..40usize).prop_map(|(line, length)| line.into_iter().take(length).collect()),
        1 => prop::collection::vec(any::<u8>(), 0..30),
    ];
    prop::collection::vec(part, 0..40).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(crate::seeded::config(256))]

    #[test]
    fn any_bytes_give_ids_of_one_short_line(bytes in noise(), long in 0..2_000usize) {
        let long = JUNIT.replace("Calc", &"é\u{1b}\n".repeat(long));
        let all = SAMPLES.iter().map(|(name, _)| read(name, &bytes)).chain([read("", long)]);
        for (_, id) in all.flat_map(|results| results.iter().collect::<Vec<_>>()) {
            prop_assert!(id.len() < 1_000 && !id.contains(char::is_control), "{id:?}");
        }
    }
}
