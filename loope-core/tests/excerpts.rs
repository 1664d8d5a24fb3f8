//! Excerpts of what real test runners and compilers printed.

use loope_core::text::excerpt::Excerpter;
use proptest::prelude::*;

fn excerpt(output: impl AsRef<[u8]>, budget: usize, chunk: usize) -> String {
    let mut excerpter = Excerpter::new(budget);
    output.as_ref().chunks(chunk).for_each(|chunk| excerpter.push(chunk));
    excerpter.finish()
}

/// Buries the output in a log, so that neither a head nor a tail could find its failures.
#[track_caller]
fn picks(output: &str, wanted: &[&str], unwanted: &str) {
    assert!(output.contains(unwanted));
    let log: String =
        (0..500).map(|n| format!("ERROR mock server: request {n} refused\n")).collect();
    for output in [output.to_owned(), format!("{log}{output}{log}").replace('\n', "\r\n")] {
        let excerpt = excerpt(&output, 3_000, 4_096);
        for words in wanted.iter().chain(&output.trim_end().lines().last()) {
            assert!(excerpt.contains(words), "no {words:?} in:\n{excerpt}");
        }
        assert!(!excerpt.contains(unwanted), "{unwanted:?} in:\n{excerpt}");
    }
}

#[test]
fn cargo_test() {
    let wanted =
        ["ok_120_total ... FAILED", "cart has 3 items", "left: 41", "InvalidDigit", "2 failed"];
    picks(include_str!("output/cargo-test.txt"), &wanted, "error_100 ... ok");
}

#[test]
fn cargo_build() {
    let wanted = ["error[E0308]", "src/lib.rs:12", "found `&str`", "value used here after move"];
    picks(include_str!("output/cargo-build.txt"), &wanted, "unused15");
}

#[test]
fn pytest() {
    let wanted = [
        "test_total",
        "{'total': 41} != {'total': 42}",
        "KeyError: 'pear'",
        "cart has 3",
        "2 failed",
    ];
    picks(include_str!("output/pytest.txt"), &wanted, "test_error_100");
}

#[test]
fn jest() {
    let wanted =
        ["a.test.js", "● total", "\"total\": 41", "● price", "Cannot read properties", "2 failed"];
    picks(include_str!("output/jest.txt"), &wanted, "✓ error_100");
}

#[test]
fn go() {
    let wanted =
        ["FAIL: TestTotal", "got 41, want 42", "nil map", "b_test.go:3", "undefined: taxRate"];
    picks(include_str!("output/go.txt"), &wanted, "Test_error_30");
}

#[test]
fn output_that_fits_is_whole_and_without_colours() {
    assert_eq!(excerpt("\x1b[31ma\x1b[0m\r\n\nb", 4, 1), "a\n\nb");
}

#[test]
fn unknown_output_keeps_its_start_its_suspects_and_its_end() {
    let line = |n| if n == 500 { "expected 42\n".into() } else { format!("step {n}\n") };
    let excerpt = excerpt((0..1_000).map(line).collect::<String>(), 500, 64);
    assert!(excerpt.starts_with("step 0\n") && excerpt.ends_with("step 999\n"), "{excerpt}");
    assert!(excerpt.contains("omitted]\nexpected 42\n["), "{excerpt}");
}

#[test]
fn many_failures_leave_room_for_details_and_the_summary() {
    let names: String = (0..2_000).map(|n| format!("test t{n} ... FAILED\n")).collect();
    let details: String =
        (0..2_000).map(|n| format!("---- t{n} stdout ----\nleft: {n}\n\n")).collect();
    let excerpt = excerpt(format!("{names}{details}2000 failed\n"), 3_000, 4_096);
    for words in ["test t0 ", "t0 stdout ----\nleft: 0\n", "2000 failed"] {
        assert!(excerpt.contains(words), "no {words:?} in:\n{excerpt}");
    }
}

#[test]
fn an_endless_line_keeps_both_ends() {
    let excerpt = excerpt(format!("start{}end", "€".repeat(1 << 20)), 1_000, 8_192);
    assert!(excerpt.starts_with("start€") && excerpt.ends_with("€end\n"), "{excerpt}");
    assert!(excerpt.contains("€ [3145539 bytes omitted] €"), "{excerpt}");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn fits_the_budget_however_it_is_chunked(
        pieces in prop::collection::vec(prop::sample::select(vec![
            &b"\n"[..], b"\n", b"\r", b"\x1b[31m", b"\x1b]0;", b"\x1b", b"\xff", "é".as_bytes(),
            b"error: ", b"a ... ok", b"failed", b"some longer words of no interest",
        ]), 0..300),
        budget in 0..900_usize,
        chunk in 1..40_usize,
    ) {
        let whole = excerpt(pieces.concat(), budget, usize::MAX);
        prop_assert!(whole.len() <= budget && !whole.contains('\x1b'));
        prop_assert!(budget < 30 || whole != "…");
        prop_assert_eq!(excerpt(pieces.concat(), budget, chunk), whole);
    }
}

fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}
