use std::collections::BTreeSet;

use proptest::prelude::*;

use super::{Occurrence, Secrets};

fn secrets(variables: &[(&str, &str)]) -> Secrets {
    Secrets::from_env(variables.iter().map(|&(name, value)| (name.into(), value.into())))
}

#[test]
fn secret_values_are_masked() {
    for name in ["API_KEY", "gh_token", "PGPASSWORD", "DB_PASS", "APP_CREDENTIALS", "KEY2"] {
        let secrets = secrets(&[(name, "/aB3dE+g/h1\n")]);
        assert_eq!(secrets.mask("is /aB3dE+g/h1."), format!("is [secret:{name}]."));
        assert_eq!(format!("{secrets:?}"), format!("Secrets({{{name:?}}})"));
    }
    let url = "postgres://app:hunter2@x@db/shop";
    assert_eq!(secrets(&[("DB", url)]).mask(url), "postgres://app:[secret:DB]@db/shop");
}

#[test]
fn ordinary_values_are_not() {
    for (name, value) in [
        ("API_KEY", "short"),
        ("MAX_TOKENS", "100000000"),
        ("DB_PASSWORD", "postgres"),
        ("SSH_KEY", "/home/a/id"),
        ("SSH_AUTH_SOCK", "agent.sock"),
        ("PWD", "/a/project"),
        ("GIT_CONFIG_KEY_0", "core.editor"),
        ("GIT_AUTHOR_NAME", "Some Name"),
        ("KEYBOARD", "us-dvorak"),
        ("TOKEN_URL", "https://example.com/token"),
        ("DB", "postgres://postgres:postgres@db"),
    ] {
        assert_eq!(secrets(&[(name, value)]).mask(value), value);
    }
}

#[test]
fn json_stays_valid_and_unmasks_exactly() {
    let value = "pa\"ss\\wo\nrd";
    let secrets = secrets(&[("A_KEY", value)]);
    let inner = serde_json::to_string(value).unwrap();
    let line = serde_json::to_string(&[value, &inner]).unwrap();
    let masked = secrets.mask(&line);
    let read: Vec<String> = serde_json::from_str(&masked).unwrap();
    assert_eq!(read, ["[secret:A_KEY:2]", "\"[secret:A_KEY:3]\""]);
    assert_eq!(secrets.unmask(&masked), line);
}

#[test]
fn a_stream_holds_back_only_what_could_begin_a_secret() {
    let mut stream = secrets(&[("A_KEY", "sk-12345678")]).stream();
    let line = b"a line with sk-1\n";
    assert!(std::ptr::eq(stream.push(line), line));
    assert_eq!(stream.push(b"key sk-123"), b"key ");
    assert_eq!(stream.push(b"45678"), b"[secret:A_KEY]");
    assert_eq!(stream.push(b" sk"), b" ");
    assert_eq!(stream.finish(), b"sk");
}

const TOKEN: &str = "Zq81xkP0wJalrXUtnFEMI9zAAbb3c4d5";

#[test]
fn a_long_start_or_end_is_masked_and_stops_no_work() {
    let phrase = "correct horse battery staple again";
    let key = format!("sk-ant-api03-{}", TOKEN.to_lowercase());
    let secrets = secrets(&[("A_KEY", TOKEN), ("B_KEY", phrase), ("C_KEY", &key)]);
    for (text, masked) in [
        ("'Zq81xkP0wJal...MI9zAAbb3c4d5'", "'[secret:A_KEY:first12]...[secret:A_KEY:last13]'"),
        ("'correct hors... staple again'", "'[secret:B_KEY:first12]...[secret:B_KEY:last13]'"),
        (&format!("{}…", &TOKEN[..31]), "[secret:A_KEY:first31]…"),
        (&format!("…{}", &TOKEN[1..]), "…[secret:A_KEY:last31]"),
        (&key[..25], "[secret:C_KEY:first25]"),
        (r#""a\nFEMI9zAAbb3c4d5""#, r#""a\n[secret:A_KEY:last15]""#),
        (
            "Zq81…c4d5, sk-ant-api03-… or correct horse",
            "Zq81…c4d5, sk-ant-api03-… or correct horse",
        ),
    ] {
        assert_eq!(secrets.mask(text), masked);
        assert_eq!(secrets.unmask(masked), text);
        let mut scanner = secrets.scanner();
        scanner.push(text.as_bytes());
        assert!(scanner.finish().is_empty());
    }
    let unknown = "[secret:A_KEY:last99] [secret:A_KEY:first] [secret:D] [secret:";
    assert_eq!(secrets.unmask(unknown), unknown);
}

#[test]
fn a_stream_holds_back_no_finished_line() {
    let mut stream = secrets(&[("A_KEY", TOKEN)]).stream();
    for line in ["Zq81\n", "XUtn\n", "{\"a\":\"\\n\"}\n", "\\u0\n", "a \\\n"] {
        assert_eq!(stream.push(line.as_bytes()), line.as_bytes());
    }
}

#[test]
fn a_plain_word_that_the_project_has_is_not_masked_but_still_found() {
    let secrets = secrets(&[("A_KEY", "shopfront"), ("B_KEY", "marmalade"), ("C_KEY", TOKEN)]);
    secrets.spare_words(|word| word != "marmalade");
    secrets.add([("D_KEY".into(), "hunter2-Yp70".into())]);
    secrets.spare_words(|word| panic!("{word} is asked about again"));
    let text = format!("shopfront marmalade {TOKEN}");
    assert_eq!(secrets.mask(&text), "shopfront [secret:B_KEY] [secret:C_KEY]");
    assert_eq!(secrets.unmask("[secret:A_KEY]"), "shopfront");
    let mut scanner = secrets.scanner();
    scanner.push(text.as_bytes());
    assert_eq!(scanner.finish().len(), 3);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn fragments_are_masked_alike_however_they_are_chunked_and_json_stays_valid(
        values in prop::collection::vec("Q7w1(n1b2|1bQ7|u0c1|t9|é|\"1){4,11}", 1..4),
        cuts in prop::collection::vec((0..3_usize, 0..12_usize, 0..3_u8, "[\n\t\u{1b}\\\\ ]?"), 0..8),
        chunk in 1..30_usize,
    ) {
        let named = values.iter().enumerate().map(|(n, value)| (format!("API_KEY_{n}"), value.clone()));
        let secrets = Secrets::from_env(named);
        let mut text = String::new();
        for (which, cut, side, gap) in cuts {
            let chars = Vec::from_iter(values[which % values.len()].chars());
            let cut = cut.min(chars.len());
            text.extend([&chars[cut..], &chars[..chars.len() - cut], &chars][usize::from(side)]);
            text += &gap;
        }
        let json = serde_json::to_string(&text).unwrap();
        for text in [&text, &json] {
            let mut stream = secrets.stream();
            let mut streamed = Vec::new();
            for chunk in text.as_bytes().chunks(chunk) {
                streamed.extend(stream.push(chunk));
            }
            streamed.extend(stream.finish());
            let masked = secrets.mask(text);
            prop_assert_eq!(String::from_utf8_lossy(&streamed), &*masked);
            prop_assert_eq!(secrets.unmask(&masked), &**text);
        }
        prop_assert!(serde_json::from_str::<String>(&secrets.mask(&json)).is_ok());
    }

    #[test]
    fn overlapping_secrets_are_found_however_they_are_chunked(
        values in prop::collection::vec("(aaaa|abab|ab\"a){2,4}", 1..4),
        text in "(aaaa|abab|ab\"a|a|\n){0,40}",
        chunk in 1..30_usize,
    ) {
        let named = values.iter().enumerate().map(|(n, value)| (format!("API_KEY_{n}"), value.clone()));
        let secrets = Secrets::from_env(named);
        let (mut stream, mut scanner, mut streamed) = (secrets.stream(), secrets.scanner(), vec![]);
        for chunk in text.as_bytes().chunks(chunk) {
            streamed.extend(stream.push(chunk));
            scanner.push(chunk);
        }
        streamed.extend(stream.finish());
        let masked = secrets.mask(&text);
        prop_assert_eq!(streamed, masked.as_bytes());
        prop_assert!(values.iter().all(|value| !masked.contains(value)));
        prop_assert_eq!(secrets.unmask(&masked), &*text);
        let names = (0..4).map(|n| format!("API_KEY_{n}")).filter(|name| masked.contains(name));
        let found = scanner.finish();
        let found_names = BTreeSet::from_iter(found.iter().map(|it| it.name.clone()));
        prop_assert_eq!(found_names, names.collect::<BTreeSet<_>>());
        for Occurrence { value, span, .. } in found {
            prop_assert_eq!(&text[span.start as usize..][..span.length as usize], value);
        }
    }
}

pub(super) fn seeded() -> ProptestConfig {
    crate::seeded::config(256)
}
