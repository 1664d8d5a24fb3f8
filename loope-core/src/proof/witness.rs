//! Whether the checks say anything about the tree that is delivered: that they pass without what an
//! agent installed, and that they read the changed source.

use super::gate::{Gate, Subject, Witness};
use crate::git::{Change, ChangeKind, TreeId};
use crate::host::{Files, Host};
use crate::step::Command;
use crate::text::files::{configures_runner, extension, is_code, is_prose, is_test};
use crate::workspace::dependencies::{decides_the_install, is_manifest};

/// A shell stops at the first line, and no other language parses the second.
const BROKEN: &str = "exit 97\n)]} Loope broke this file, to see whether the checks read it. \"\n";

fn broken(path: &str) -> &'static str {
    match &*extension(path) {
        "php" => "<?php )]}\n",
        "vue" | "svelte" => "<script>\n)]}\n</script>\n",
        _ => BROKEN,
    }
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
    let is_source = |Change { path, kind }: &&Change| {
        let local = subject.local(path);
        *kind != ChangeKind::Deleted
            && is_code(path)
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

    if !gate.has_setup && gate.dependencies.as_ref().is_some_and(|it| it.touched) {
        host.reset_dependencies()?;
        let logs = logs.of("own-dependencies");
        let Some(fails) = a_check_fails(host, subject, tree, &logs)? else { return Ok(None) };
        gate.needs_agents_install = fails;
    }
    if gate.source.is_empty() || gate.needs_agents_install {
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
        let scratch = host.replace(tree, &texts)?;
        match a_check_fails(host, subject, &scratch, &logs.of("witness"))? {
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
) -> Result<Option<bool>, H::Error> {
    for (number, line) in (1..).zip(&settings.checks) {
        let files = &logs.of(&format!("check-{number}"));
        match (Command { settings, line, tree, files }).run(host, &mut |_| {})?.0 {
            Some(result) if result.passed => {}
            result => return Ok(result.map(|_| true)),
        }
    }
    Ok(Some(false))
}
