//! The secrets in a file that `copy` brings.

use std::collections::BTreeSet;

use super::choose::{in_setting, lines_of_private_keys, names_in};
use super::documents::{self, Setting};
use super::lines;
use super::names::Name;
use super::shapes::is_plain_words;
use crate::text::decode_lossy;
use crate::text::files::{
    extension, is_code, is_generated, is_in, is_lockfile, is_prose, is_test, split,
};

/// The extensions of media, data and build output.
const NO_SETTINGS: &str = "png jpg jpeg gif webp svg ico pdf zip gz tar woff woff2 ttf map css \
    html csv tsv log o a so rlib rmeta d pyc class jar wasm bin sqlite db";
/// Code is read only if its name has one of these.
const NAMES_OF_SETTINGS: [&str; 7] =
    ["secret", "credential", "config", "setting", "env", "local", "key"];

/// Whether a file in a copied folder is worth reading. A file that `copy` names is always read.
pub fn may_hold_secrets(path: &str) -> bool {
    if is_code(path) {
        let name = split(path).1.to_lowercase();
        let is_of_settings = NAMES_OF_SETTINGS.iter().any(|word| name.contains(word));
        return is_of_settings && !is_generated(path) && !is_test(path);
    }
    !is_lockfile(path) && !is_prose(path) && !is_in(&extension(path), NO_SETTINGS)
}

/// Each secret with its name: that of its setting, or else that of the file.
pub(super) fn secrets_in(path: &str, bytes: &[u8]) -> Vec<(String, String)> {
    let text = decode_lossy(bytes).replace('\r', "\n");
    if text.contains('\0') {
        return Vec::new();
    }
    let file_name = split(path).1;
    let mut secrets = Vec::new();
    let settings = settings_in(path, &text);
    let identifiers = settings.iter().filter(|it| !it.value.is_empty() && is_plain_words(&it.name));
    let mut names: BTreeSet<_> = identifiers.map(|setting| setting.name.clone()).collect();
    names.extend(names_in(settings.iter().map(|it| (&*it.name, &*it.value))));
    for Setting { section, name, value } in settings {
        // `stripe` in `secrets: {stripe: …}` says nothing by itself.
        let full_name = match Name::of(&name) {
            Name::Silent if !section.is_empty() => format!("{section}.{name}"),
            _ => name,
        };
        let label = if full_name.is_empty() { file_name } else { &full_name };
        let found = in_setting(&full_name, &value).into_iter();
        secrets.extend(found.map(|secret| (label.to_owned(), secret)));
    }
    // In `"password": "new_password"`, the value is the name of another setting.
    secrets.retain(|(_, secret)| !names.contains(secret));
    let keys = lines_of_private_keys(&text).into_iter();
    secrets.extend(keys.map(|line| (file_name.to_owned(), line.to_owned())));
    secrets
}

fn settings_in(path: &str, text: &str) -> Vec<Setting> {
    let extension = extension(path);
    let file_name = split(path).1;
    let document = match &*extension {
        "toml" => documents::toml(text),
        "yml" | "yaml" => documents::yaml(text),
        _ => documents::json(text),
    };
    if let Some(mut settings) = document {
        // Compose has `environment: [DB_PASSWORD=…]`.
        let assignments = settings.iter().filter_map(|setting| setting.value.split_once('='));
        let inner: Vec<_> = assignments
            .filter(|(name, _)| is_a_variable(name))
            .map(|(name, value)| Setting::new(name, value))
            .collect();
        // They come first, since a value gets the first name that it is found under.
        settings.splice(..0, inner);
        let comments = text.lines().filter(|line| line.trim_start().starts_with('#'));
        settings.extend(comments.flat_map(lines::settings));
        return settings;
    }
    if is_code(path) && !is_in(&extension, "sh bash zsh fish") {
        return lines::quoted_settings(text);
    }
    if file_name.contains("pgpass") {
        let passwords = text.lines().filter_map(|line| line.splitn(5, ':').nth(4));
        return passwords.map(|password| Setting::new("password", password)).collect();
    }
    let mut settings = lines::settings(text);
    // `.git-credentials` has an address on each line, and `master.key` nothing but the key.
    let is_an_address = |line: &str| line.split_once("://").is_some_and(|it| !it.0.contains('='));
    let addresses = text.lines().filter(|line| is_an_address(line) && is_one_word(line));
    settings.extend(addresses.map(|line| Setting::new("", line)));
    if is_one_word(text) && !text.trim().trim_end_matches('=').contains('=') {
        settings.push(Setting::new(file_name.trim_end_matches(".txt"), text));
    }
    settings
}

fn is_a_variable(name: &str) -> bool {
    name.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_')
}

fn is_one_word(text: &str) -> bool {
    !text.trim().contains(char::is_whitespace)
}
