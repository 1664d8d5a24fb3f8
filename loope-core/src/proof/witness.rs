//! Whether the checks say anything about the tree that is delivered: that they pass without what an
//! agent installed, and that they read the changed source.

use super::gate::{Gate, Subject, Witness};
use crate::git::{Change, ChangeKind, TreeId};
use crate::host::{Files, Host};
use crate::step::Command;
use crate::text::files::{configures_runner, extension, is_code, is_in, is_prose, is_test, words};
use crate::text::paths::PathSet;
use crate::workspace::dependencies::{
    asks_for_others, decides_the_install, installs_its_own, is_manifest, is_pythons,
};

/// A shell stops at the first line, and no other language parses the second.
const BROKEN: &str = "exit 97\n)]} Loope broke this file, to see whether the checks read it. \"\n";

fn broken(path: &str) -> &'static str {
    match &*extension(path) {
        "php" => "<?php )]}\n",
        "vue" | "svelte" => "<script>\n)]}\n</script>\n",
        _ => BROKEN,
    }
}

fn only_inspects(check: &str) -> bool {
    const TOOLS: &str = "lint eslint pylint shellcheck ruff flake black isort mypy pyright prettier \
                         biome fmt gofmt format clippy vet rubocop typecheck tsc commit";
    let words = words(check);
    let runs_tests = |word: &String| word.ends_with("test") || is_in(word, "jest mocha rspec tox");
    words.iter().any(|word| is_in(word, TOOLS)) && !words.iter().any(runs_tests)
}

/// Fills in that part of `gate`. `None` if it was interrupted.
pub(super) fn establish<H: Host>(
    host: &mut H,
    subject: &Subject,
    gate: &mut Gate,
    logs: &Files,
) -> Result<Option<()>, H::Error> {
    let Subject { base, tree, settings, .. } = *subject;
    if settings.checks.is_empty() {
        return Ok(Some(()));
    }
    let changes = host.changes(base, tree)?;
    let caches = PathSet::new(&settings.workspace.cache).unwrap_or_default();
    let is_source = |Change { path, kind }: &&Change| {
        let local = subject.local(path);
        *kind != ChangeKind::Deleted
            && is_code(path)
            && !caches.contains(path)
            && !(is_test(local) || configures_runner(local) || is_manifest(path))
            && !gate.test_files.contains(path)
    };
    let (source, others): (Vec<_>, Vec<_>) = changes.iter().partition(is_source);
    gate.source = source.into_iter().map(|change| change.path.clone()).collect();
    gate.in_place = settings.in_place;
    gate.dependencies = host.dependencies().filter(|_| !settings.in_place);
    gate.has_setup = settings.workspace.setup.is_some();
    gate.manifests = others.iter().map(|it| it.path.clone()).collect();
    gate.manifests.retain(|path| decides_the_install(path));

    if let Some(found) = gate.dependencies.as_ref().filter(|_| !gate.has_setup)
        && !settings.checks.iter().any(|check| installs_its_own(check))
    {
        let is_held =
            |path: &&String| !found.copied.is_empty() || found.python.is_some() && is_pythons(path);
        for path in gate.manifests.iter().filter(is_held) {
            let (old, new) = (host.read(base, path)?, host.read(tree, path)?);
            if old.zip(new).is_none_or(|(old, new)| asks_for_others(path, &old, &new)) {
                gate.not_installed.push(path.clone());
            }
        }
    }
    if !gate.has_setup && gate.dependencies.as_ref().is_some_and(|it| it.touched) {
        host.reset_dependencies()?;
        let logs = logs.of("own-dependencies");
        let Some(fails) = a_check_fails(host, subject, tree, &logs, &|_| true)? else {
            return Ok(None);
        };
        gate.needs_agents_install = fails;
    }
    if gate.source.is_empty() || gate.untested().is_some() {
        return Ok(Some(()));
    }

    // Either comparison shows it, if nothing but the source can have made the difference.
    let differs_only_by = |also: &dyn Fn(&String) -> bool| {
        others.iter().all(|it| is_prose(&it.path) || also(&it.path))
    };
    let passes_without_new_tests = !gate.original.is_empty() && gate.doubted().is_empty();
    let turned_green = gate.base_passes == Some(false)
        && differs_only_by(&|path| passes_without_new_tests && gate.test_files.contains(path));
    let new_tests_need_it = gate.new_tests_fail_on_base == Some(true)
        && differs_only_by(&|path| is_test(subject.local(path)));
    gate.witness = Some(if turned_green || new_tests_need_it && !settings.in_place {
        Witness::TurnedGreen
    } else if settings.in_place {
        // In a workspace they might fail only for want of what the checkout has installed.
        Witness::NotTried
    } else {
        let texts: Vec<_> = gate.source.iter().map(|path| (path.as_str(), broken(path))).collect();
        // A linter reads the workspace's files even where the tests run another copy.
        let has_tests = !settings.checks.iter().all(|check| only_inspects(check));
        let runs_it = |check: &str| !has_tests || !only_inspects(check);
        let scratch = host.replace(tree, &texts)?;
        match a_check_fails(host, subject, &scratch, &logs.of("witness"), &runs_it)? {
            None => return Ok(None),
            Some(true) => Witness::Failed,
            Some(false) => Witness::Passed,
        }
    });
    Ok(Some(()))
}

/// `None` if it was interrupted.
fn a_check_fails<H: Host>(
    host: &mut H,
    Subject { settings, .. }: &Subject,
    tree: &TreeId,
    logs: &Files,
    among: &dyn Fn(&str) -> bool,
) -> Result<Option<bool>, H::Error> {
    for (number, line) in (1..).zip(&settings.checks).filter(|(_, line)| among(line)) {
        let files = &logs.of(&format!("check-{number}"));
        match (Command { settings, line, tree, files }).run(host, &mut |_| {})?.0 {
            Some(result) if result.passed => {}
            result => return Ok(result.map(|_| true)),
        }
    }
    Ok(Some(false))
}

#[test]
fn linters_are_told_from_tests() {
    assert!(
        ["ruff check src tests", "npm run lint", "cargo fmt --check"]
            .into_iter()
            .all(only_inspects)
    );
    assert!(
        !["ruff check && pytest", "npm test", "make", "sh ci.sh"].into_iter().any(only_inspects)
    );
}
