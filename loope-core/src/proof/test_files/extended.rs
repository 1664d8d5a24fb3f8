//! The files that the settings of linters and type checkers take in.
//!
//! With `extend = "config/lint.toml"` in `ruff.toml`, a rule can be turned off in that other file,
//! whose name gives nothing away. The settings come in TOML, JSON, YAML and JavaScript, so they are
//! read as words, and a word counts only if the base has a file of that name.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::linters::configures_a_linter;
use super::manifests::Manifest;
use super::scripts::resolve;
use crate::git::TreeId;
use crate::host::Trees;
use crate::text::files::{extension, is_code, is_in, is_test, split, words};

const MOST_FILES_READ: usize = 200;
const DATA_EXTENSIONS: &str = "toml json jsonc json5 yaml yml neon";
const MODULE_EXTENSIONS: &str = "js cjs mjs ts cts mts";
const KEYS: &str = "extend extends inherit_from parent_config";
/// For PHPStan and Dart. To other tools these list the code to check.
const INCLUDING_KEYS: &str = "include includes";

/// How an edit to an extended file is judged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::proof) enum Extended {
    /// As one to a `tsconfig.json`, where a new alias is ordinary work.
    TsConfig,
    /// Any edit counts.
    Linter,
}

/// The files that settings in `base` extend, directly or through others. Settings that could lead
/// to none of the `changed` files are not read. `is_named_by_a_check` knows the file after `--config`.
pub(in crate::proof) fn find<T: Trees>(
    trees: &mut T,
    base: &TreeId,
    changed: &[&str],
    is_named_by_a_check: &impl Fn(&str) -> bool,
) -> Result<BTreeMap<String, Extended>, T::Error> {
    let mut found = BTreeMap::new();
    let kinds: BTreeSet<_> =
        changed.iter().filter(|path| may_hold_settings(path)).map(|path| extension(path)).collect();
    if kinds.is_empty() {
        return Ok(found);
    }
    let files: BTreeSet<_> = trees.files_under(base, &[String::new()])?.into_iter().collect();
    let kind_of = |path: &str| match Manifest::of(path) {
        Some(Manifest::TsConfig) => kinds.contains("json").then_some(Extended::TsConfig),
        Some(Manifest::Pyproject) => kinds.contains("toml").then_some(Extended::Linter),
        Some(Manifest::Json) => split(path).0.is_empty().then_some(Extended::Linter),
        _ if configures_a_linter(path) => Some(Extended::Linter),
        _ => (is_data(path) && is_named_by_a_check(path)).then_some(Extended::Linter),
    };
    let mut settings: Vec<_> = files.iter().filter_map(|it| Some((it, kind_of(it)?))).collect();
    // If there are too many to read, fixtures and the deepest are left out.
    settings.sort_by_key(|(path, _)| (is_test(path), path.matches('/').count()));
    let mut known: BTreeSet<_> = settings.iter().map(|(path, _)| *path).collect();
    let mut unread = VecDeque::from(settings);
    for _ in 0..MOST_FILES_READ {
        let Some((path, kind)) = unread.pop_front() else { break };
        let text = trees.read(base, path)?.unwrap_or_default();
        for name in names_in(path, &text) {
            for file in files_named(name, split(path).0, &files) {
                found.entry(file.clone()).or_insert(kind);
                if known.insert(file) {
                    unread.push_front((file, kind));
                }
            }
        }
    }
    Ok(found)
}

fn is_data(path: &str) -> bool {
    is_in(&extension(path), DATA_EXTENSIONS)
}

fn is_module(path: &str) -> bool {
    is_in(&extension(path), MODULE_EXTENSIONS)
}

fn may_hold_settings(path: &str) -> bool {
    is_module(path) || !(is_code(path) || is_in(&extension(path), "md txt rst lock"))
}

/// What the settings at `path` say that they extend.
fn names_in<'a>(path: &str, text: &'a str) -> Vec<&'a str> {
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['#', '/']));
    let is_a_gap = |c: char| c.is_whitespace() || "\"'`,;()[]{}".contains(c);
    let tokens: Vec<_> =
        lines.flat_map(|line| line.split(is_a_gap)).filter(|it| !it.is_empty()).collect();
    let includes_settings = extension(path) == "neon" || path.ends_with("analysis_options.yaml");
    let is_a_module = is_module(path);

    let mut names = Vec::new();
    let mut is_in_the_list = false;
    for (at, token) in tokens.iter().enumerate() {
        let next = tokens.get(at + 1).copied().unwrap_or_default();
        let key = token.trim_end_matches([':', '=']);
        if key.is_empty() {
            continue;
        }
        if key != *token || next.starts_with([':', '=']) {
            is_in_the_list = is_in(key, KEYS) || (includes_settings && is_in(key, INCLUDING_KEYS));
        } else if is_a_module && is_in(token, "from import require") {
            // A plugin's own `eslint.config.js` imports the plugin, which is the code under test.
            if words(next).iter().any(|word| is_in(word, "config configs eslint lint")) {
                names.push(next);
            }
        } else if is_in_the_list {
            names.push(token);
        }
    }
    names
}

/// The `files` that `name` may mean to settings in `folder`.
fn files_named<'a>(name: &str, folder: &str, files: &'a BTreeSet<String>) -> Vec<&'a String> {
    // Node.js and TypeScript let the extension be left out.
    let endings: &[&str] =
        if name.starts_with(['.', '@']) { &["", ".json", ".js", ".cjs", ".mjs"] } else { &[""] };
    let completed = |path: &str| endings.iter().map(|it| format!("{path}{it}")).collect::<Vec<_>>();
    // `@acme/config/base.json` may be in a package of this repository.
    if let Some((_scope, rest)) = name.strip_prefix('@').and_then(|name| name.split_once('/')) {
        let tails = completed(&format!("/{rest}"));
        let is_meant = |file: &&String| tails.iter().any(|tail| file.ends_with(tail));
        return if rest.contains('/') { files.iter().filter(is_meant).collect() } else { vec![] };
    }
    let paths = resolve(folder, name);
    paths.iter().flat_map(|path| completed(path)).filter_map(|path| files.get(&path)).collect()
}
