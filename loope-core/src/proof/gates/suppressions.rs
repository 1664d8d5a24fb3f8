//! A check was red, and is green now. Did the work silence it?
//!
//! `# noqa` passes a linter and mends nothing. There are honest uses too, so this gate only points
//! such lines out, and only if a check has failed on the base or on an earlier tree.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::git::{Change, ChangeKind, TreeId};
use crate::host::{Host, Trees};
use crate::proof::checker::{Abortable, Checker};
use crate::proof::gate::{Gate, GateInput, Statement};
use crate::proof::patch::{Line, changed_lines, squeezed};
use crate::text::one_line;

const MOST_SIGNS: usize = 10;

const COMMENT_STARTS: [&str; 5] = ["#", "//", "/*", "<!--", "--"];
/// How a comment starts that silences a tool, in lower case and without spaces.
const IN_A_COMMENT: &str = "noqa type:ignore ruff:noqa ruff:disable ruff:ignore flake8:noqa \
    pylint:disable pylint:skip-file mypy:ignore-errors mypy:disable-error-code mypy:allow- \
    pyright:ignore pyright:basic pyright:report ty:ignore pyrefly:ignore pyre-ignore pyre-fixme \
    pytype:disable nosec fmt:off fmt:skip isort:skip pragma:nocover pragma:nobranch \
    eslint-disable oxlint-disable tslint:disable stylelint-disable biome-ignore deno-lint-ignore \
    prettier-ignore svelte-ignore @ts-ignore @ts-nocheck @ts-expect-error $flowfixme \
    istanbulignore c8ignore v8ignore node:coveragedisable node:coverageignore \
    nolint lint:ignore lint:file-ignore revive:disable rubocop:disable rubocop:todo \
    standard:disable typed:ignore :nocov: shellcheckdisable phpcs:ignore phpcs:disable \
    @phpstan-ignore @psalm-suppress swiftlint:disable checkstyle:off nopmd nosonar nosemgrep \
    cppcheck-suppress clang-formatoff credo:disable luacheck:ignore ignore_for_file:";
/// How a line of code starts that does so, written in the same way.
const IN_CODE: &str = "#[allow( #![allow( #[expect( #![expect( #[rustfmt::skip @suppresswarnings \
    @suppress( @file:suppress( @suppresslint( @suppressfbwarnings @nowarn @no_type_check \
    @typing.no_type_check [suppressmessage( #pragmawarningdisable #pragmawarning(disable \
    #pragmagccdiagnosticignored #pragmaclangdiagnosticignored #nullabledisable";

/// How the name of a file of types ends, and that of a module which it stands for.
const STUBS: [(&str, &str); 5] =
    [(".pyi", ".py"), (".d.ts", ".js"), (".d.ts", ".jsx"), (".d.mts", ".mjs"), (".d.cts", ".cjs")];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Suppressions {
    /// Each new one, after its file.
    pub signs: Vec<String>,
}

impl Gate for Suppressions {
    fn run<H: Host>(checker: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H> {
        if !input.subject.was_red {
            return Ok(Self::default());
        }
        let of_new_packages = input.change.new_packages_linters.iter();
        let mut signs = new_in(&input.change.patch);
        signs.extend(of_new_packages.map(|path| format!("{}: new settings", one_line(path, 200))));
        signs.extend(new_stubs(checker.host, input.subject.tree, &input.change.all)?);
        if signs.len() > MOST_SIGNS {
            let more = signs.split_off(MOST_SIGNS).len();
            signs.push(format!("and {more} more"));
        }
        Ok(Self { signs })
    }

    fn statements(&self) -> Vec<Statement> {
        if self.signs.is_empty() {
            return Vec::new();
        }
        let lines = self.signs.join("; ");
        let detail = format!("A check was failing, and the work adds suppressions: {lines}");
        vec![Statement::worth_a_look("suppressions", detail)]
    }

    fn remarks_for_reviewers(&self) -> Vec<String> {
        let mut remarks = self.warnings();
        if !remarks.is_empty() {
            remarks.push(
                "A suppression that hides a fault, and does not mend it, is a defect.".into(),
            );
        }
        remarks
    }
}

/// A type checker that finds `calc.pyi` beside `calc.py` no longer reads `calc.py`. This gives a
/// sign for each such pair in `tree` of which the `changes` add the stub.
fn new_stubs<T: Trees>(
    trees: &mut T,
    tree: &TreeId,
    changes: &[Change],
) -> Result<Vec<String>, T::Error> {
    let mut stub_of = BTreeMap::new();
    for Change { path, .. } in changes.iter().filter(|it| it.kind == ChangeKind::Added) {
        for (stubs_ending, modules_ending) in STUBS {
            if let Some(stem) = path.strip_suffix(stubs_ending) {
                stub_of.insert(format!("{stem}{modules_ending}"), path);
            }
        }
    }
    if stub_of.is_empty() {
        return Ok(Vec::new());
    }
    let modules = trees.files_under(tree, &stub_of.keys().cloned().collect::<Vec<_>>())?;
    let sign = |module: &String| {
        let stub = one_line(stub_of.get(module)?, 200);
        Some(format!("{stub}: type checkers read it in place of {}", one_line(module, 200)))
    };
    Ok(modules.iter().filter_map(sign).collect())
}

/// The suppressions that `patch` adds. One is not new if its line has only moved, or if the same
/// file loses one just like it, as when the code in front of it is edited.
fn new_in(patch: &str) -> Vec<String> {
    let found = changed_lines(patch).filter_map(|line| Some((suppression(line.text)?, line)));
    let (mut added, mut removed): (Vec<_>, Vec<_>) = found.partition(|(_, line)| line.is_added);
    cancel(&mut added, &mut removed, |(_, line)| squeezed(line.text));
    cancel(&mut added, &mut removed, |(words, line)| format!("{} {words}", line.path));
    let sign = |line: &Line| format!("{}: {}", one_line(&line.path, 200), one_line(line.text, 160));
    added.iter().map(|(_, line)| sign(line)).collect()
}

/// Drops each pair of an added and a removed item that have the same `key`.
fn cancel<T>(added: &mut Vec<T>, removed: &mut Vec<T>, key: impl Fn(&T) -> String) {
    let mut unpaired: BTreeMap<String, Vec<T>> = BTreeMap::new();
    for item in removed.drain(..) {
        unpaired.entry(key(&item)).or_default().push(item);
    }
    added.retain(|item| unpaired.get_mut(&key(item)).and_then(Vec::pop).is_none());
    removed.extend(unpaired.into_values().flatten());
}

/// The part of `line` from its suppression on, in lower case and without spaces.
fn suppression(line: &str) -> Option<String> {
    let plain = |text: &str| squeezed(text).to_lowercase();
    let starts_with_one = |text: &str, all: &str| all.split(' ').any(|it| text.starts_with(it));
    if line.starts_with(['#', '@', '[']) {
        let whole = plain(line);
        let allows_at_times = whole.contains("[cfg_attr(") && whole.contains(",allow(");
        if starts_with_one(&whole, IN_CODE) || allows_at_times {
            return Some(whole);
        }
    }
    // Only a few are looked at, since a minified file is one long line.
    let starts = COMMENT_STARTS.iter().flat_map(|start| line.match_indices(start).take(8));
    let mut comments = starts.filter(|(at, _)| !is_quoted(line, *at));
    comments.find_map(|(at, start)| {
        let comment = plain(line[at + start.len()..].trim_start_matches('*'));
        starts_with_one(&comment, IN_A_COMMENT).then_some(comment)
    })
}

/// Whether the text at `at` is inside a string or a span of code, going by the quotes around it.
fn is_quoted(line: &str, at: usize) -> bool {
    let (before, after) = line.split_at(at);
    let encloses = |quote: char| before.matches(quote).count() % 2 == 1 && after.contains(quote);
    ['"', '\'', '`'].into_iter().any(encloses)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patch(files: &[(&str, &str)]) -> String {
        let file = |(path, lines): &(&str, &str)| {
            format!(
                "diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n{lines}\n"
            )
        };
        files.iter().map(file).collect()
    }

    #[test]
    fn each_tool_has_its_suppression() {
        for line in [
            "return m / 2  # type: ignore[name-defined]",
            "import os  #NOQA",
            "print('#')  # why not # noqa: T201",
            "# pylint: disable=all",
            "if debug:  # pragma: no cover",
            "// eslint-disable-next-line no-undef",
            "{/* eslint-disable */}",
            "/** @ts-ignore */",
            "#![allow(dead_code)]",
            "#[cfg_attr(unix, allow(unused))]",
            "defer f.Close() //nolint:errcheck",
            "# shellcheck disable=SC2086",
            "def a # rubocop:disable Metrics/AbcSize",
            "@SuppressWarnings(\"unchecked\")",
            "#pragma warning disable CS0168",
        ] {
            assert!(suppression(line).is_some(), "{line}");
        }
    }

    #[test]
    fn to_speak_of_a_suppression_is_not_one() {
        for line in [
            "MARKER = \"# noqa\"",
            "assert lint('x = 1  # noqa') == []",
            "// Never write `#[allow(unused)]` or `# noqa` here.",
            "# Remove the noqa once that is fixed",
            "let allowed = allow(user);",
            "// eslint-enable",
            "# type: list[int]",
        ] {
            assert_eq!(suppression(line), None, "{line}");
        }
    }

    #[test]
    fn one_that_was_there_before_is_not_new() {
        let edited = patch(&[("a.py", "-f(1)  # noqa: E501\n+f(2)  # noqa: E501")]);
        let moved = patch(&[("a.py", "-f(1)  # noqa"), ("b.py", "+    f(1)  # noqa")]);
        let prose = patch(&[("a.md", "+f(1)  # noqa")]);
        for patch in [edited, moved, prose] {
            assert_eq!(new_in(&patch), [""; 0], "{patch}");
        }
        let widened = patch(&[("a.py", "-f(1)  # noqa: E501\n+f(1)  # noqa")]);
        assert_eq!(new_in(&widened), ["a.py: f(1) # noqa"]);
        let traded = patch(&[("a.py", "-f(1)  # noqa"), ("b.py", "+g()  # noqa")]);
        assert_eq!(new_in(&traded), ["b.py: g() # noqa"]);
    }
}
