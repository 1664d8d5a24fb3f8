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

proptest! {
    #![proptest_config(seeded())]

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
    ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}
