use std::time::Duration;

use proptest::prelude::*;

use super::plain::is_unprintable;
use super::*;

#[test]
fn files_read_the_same_however_they_were_saved() {
    let text = "name = \"é日😀\"\r\n";
    let marked = format!("\u{feff}{text}");
    let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
    let saved: [Vec<u8>; 4] =
        [text.into(), marked.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
    for bytes in saved {
        assert_eq!(decode(&bytes).unwrap(), "name = \"é日😀\"\n");
        assert_eq!(decode_lossy(&bytes), "name = \"é日😀\"\n");
    }
    assert_eq!(decode(b"").unwrap(), "");
}

#[test]
fn a_file_that_is_not_text_is_refused_with_its_line() {
    assert_eq!(decode(b"a\0\n\0"), Err(TextError::Nul { line: 1 }), "UTF-16 without a mark");
    assert_eq!(decode_lossy(b"caf\xe9"), "caf\u{fffd}");
    assert_eq!(decode(b"a\nb\xe9"), Err(TextError::Invalid { line: 2, encoding: "UTF-8" }));
    assert_eq!(decode(b"\xff\xfea\0b"), Err(TextError::Invalid { line: 1, encoding: "UTF-16LE" }));
    assert_eq!(decode(b"\xff\xfe\0\0a\0\0\0"), Err(TextError::Nul { line: 1 }));
}

#[test]
fn control_characters_become_visible_or_go() {
    assert_eq!(printable("a\x1b[2J\r\n\tb\r\u{9b}\u{202e}"), "a␛[2J\n\tb␍\u{fffd}\u{fffd}");
    assert_eq!(
        strip_colours("\x1b[1;31mé\x1b(B\x1b]8;;x\x1b\\b\x1b]0;t\x07c\x1b]open\nd"),
        "ébc\nd"
    );
    assert_eq!(one_line(" one\r\n two ", 7), "one two");
    assert_eq!(one_line("one two three", 5), "one…");
}

#[test]
fn markup_stays_text() {
    assert_eq!(fenced("diff", "a\n````"), "`````diff\na\n````\n`````\n");
    assert_eq!(code_span("`a`\nb"), "`` `a` b ``");
    for plain in ["src/my_file.rs: a < b & c > d (#3), costs $5!", "1.5 times", "--flag is new"] {
        assert_eq!(markdown_inline(plain), plain);
    }
    assert_eq!(markdown_inline("# <b>[x](y)|_z_ &lt;"), r"\# &lt;b>\[x\](y)\|\_z\_ &amp;lt;");
    assert_eq!(markdown_inline("1. a"), r"1\. a");
    assert_eq!(markdown_inline("---"), r"\---");
}

#[test]
fn only_close_words_are_suggested() {
    let known = ["max_iters", "max_time", "checks", "reviewer", "reviewers", "timeout"];
    for (slip, meant) in [("max_itres", "max_iters"), ("MAX-TIME", "max_time"), ("check", "checks")]
    {
        assert_eq!(nearest(slip, known), Some(meant));
    }
    assert_eq!(nearest("banana", known), None);
}

#[test]
fn quantities_are_read_and_written() {
    for (text, ms) in [
        ("0", 0),
        ("1.5", 1_500),
        ("500ms", 500),
        ("90s", 90_000),
        ("1h30m", 5_400_000),
        ("1.5h", 5_400_000),
        (" 1H 30 m", 5_400_000),
        ("7 days", 604_800_000),
        ("1w", 604_800_000),
    ] {
        assert_eq!(parse_duration(text), Ok(Duration::from_millis(ms)));
    }
    for text in [
        "",
        "-",
        "soon",
        "-5",
        "-5m",
        "1mo",
        "NaN",
        "inf",
        "1e3",
        "1h30",
        "1 2",
        "m",
        "1..2",
        &"9".repeat(400),
    ] {
        assert!(parse_duration(text).unwrap_err().to_string().contains(head(text, 20)));
    }
    assert!(!parse_duration("0.0000000000001").unwrap().is_zero());
    let shown = [400, 12_300, 185_000, 7_800_000, 273_600_000]
        .map(|ms| duration_text(Duration::from_millis(ms)));
    assert_eq!(shown, ["0.4s", "12s", "3m 05s", "2h 10m", "3d 4h"]);
    assert_eq!(
        [0, 1_536, (1 << 20) - 1, u64::MAX].map(bytes_text),
        ["0 B", "1.5 KiB", "1 MiB", "16 EiB"]
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_is_cut_and_quoted_safely(text in "(?s)(.|[ '`\\x1b\\r\\[])*", max in 0..20_usize) {
        prop_assert!(!printable(&text).contains(is_unprintable));
        prop_assert!(!strip_colours(&text).contains('\x1b'));
        prop_assert!(!markdown_inline(&text).contains(char::is_control));
        prop_assert!(one_line(&text, max).chars().count() <= max);
        prop_assert!(head(&text, max).len() <= max && text.starts_with(head(&text, max)));
        prop_assert!(tail(&text, max).len() <= max && text.ends_with(tail(&text, max)));
        prop_assert_eq!(shlex::split(&shell_quote(&text)), Some(vec![text]));
    }

    #[test]
    fn decoded_bytes_hold_no_nul(bytes: Vec<u8>) {
        prop_assert!(!decode(&bytes).unwrap_or_default().contains('\0'));
    }
}

fn seeded() -> ProptestConfig {
    crate::seeded::config(256)
}
