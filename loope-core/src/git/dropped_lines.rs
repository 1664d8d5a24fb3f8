//! The lines that one change added, and that the next took out again with nothing in their place.
//!
//! To resolve a conflict often means to rewrite a line, or to make one of two. So a line counts as
//! kept as long as the words that it brought are still there.

use std::collections::{BTreeMap, HashMap, HashSet};

use loope_knowledge::{DiffLine, DiffReader};

use crate::text::files::{is_generated, is_lockfile};
use crate::text::{first_of, one_line};

/// How many lines away from a removed line its new form is looked for, if that is not one whole line.
const NEARBY: usize = 10;
/// A search for the new form of a removed line gives up after this many added lines, so that a huge
/// diff does not take quadratic time.
const MOST_COMPARED: usize = 2_000;
const MOST_LISTED: usize = 50;

/// A line that is gone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DroppedLine {
    pub path: String,
    /// Without its indentation.
    pub text: String,
}

impl DroppedLine {
    /// `PATH: TEXT` for each of the first `lines`, and then a count of the others.
    pub fn listed(lines: &[Self]) -> Vec<String> {
        let describe = |line: &Self| one_line(&format!("{}: {}", line.path, line.text), 200);
        first_of(lines.iter().map(describe), MOST_LISTED)
    }
}

/// What the diff `earlier` adds and the diff `later` drops. `later` starts from the very tree at
/// which `earlier` ends. Lockfiles and generated files do not count.
pub fn dropped_lines(earlier: &str, later: &str) -> Vec<DroppedLine> {
    dropped_in_a_merge(earlier, later, "")
}

/// The same for one `side` of a merge, where `later` leads from that side to the merge's result.
/// A line that the `other_side` wrote is no new form of this side's line, however alike they are.
pub fn dropped_in_a_merge(side: &str, later: &str, other_side: &str) -> Vec<DroppedLine> {
    let side = hunks(side);
    let later = hunks(later);
    let gains = Gains::of(&side);
    let theirs = hunks(other_side).into_iter().flat_map(|hunk| hunk.added);
    let mut known: HashSet<_> = theirs.map(|line| squeezed(line.text)).collect();
    known.extend(gains.removed.iter().cloned());
    let newcomers = Newcomers::of(&later, &known);
    let mut dropped = Vec::new();
    for hunk in &later {
        if is_lockfile(&hunk.old_path) || is_generated(&hunk.old_path) {
            continue;
        }
        for line in &hunk.removed {
            if let Some(gain) = gains.at(&hunk.old_path, line)
                && !newcomers.keep(&gain, hunk)
            {
                dropped.push(DroppedLine { path: hunk.old_path.clone(), text: line.text.into() });
            }
        }
    }
    dropped
}

type Words<'a> = HashSet<&'a str>;

fn words(text: &str) -> Words<'_> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

/// So that a line which was only reformatted compares as the same.
fn squeezed(text: &str) -> String {
    text.chars().filter(|&c| !c.is_whitespace() && !",;'\"".contains(c)).collect()
}

struct Line<'a> {
    /// In the old file for a removed line, and in the new one for an added line.
    number: usize,
    text: &'a str,
}

#[derive(Default)]
struct Hunk<'a> {
    old_path: String,
    new_path: String,
    /// Where it begins and ends in the old file.
    start: usize,
    end: usize,
    removed: Vec<Line<'a>>,
    added: Vec<Line<'a>>,
}

fn hunks(diff: &str) -> Vec<Hunk<'_>> {
    let mut reader = DiffReader::default();
    let mut hunks: Vec<Hunk> = Vec::new();
    let mut old_path = String::new();
    let mut new_number = 0;
    for line in diff.lines() {
        let kind = reader.read(line);
        let path = reader.path().unwrap_or_default();
        let text = line.get(1..).unwrap_or_default().trim();
        match (kind, hunks.last_mut()) {
            (DiffLine::Header, _) if line.starts_with("--- ") => old_path = path.into(),
            (DiffLine::Hunk, _) => {
                let start = number_after('-', line);
                new_number = number_after('+', line);
                let old_path = old_path.clone();
                hunks.push(Hunk {
                    old_path,
                    new_path: path.into(),
                    start,
                    end: start,
                    ..Hunk::default()
                });
            }
            (DiffLine::Removed, Some(hunk)) => {
                hunk.removed.push(Line { number: hunk.end, text });
                hunk.end += 1;
            }
            (DiffLine::Added, Some(hunk)) => {
                hunk.added.push(Line { number: new_number, text });
                new_number += 1;
            }
            (DiffLine::Kept, Some(hunk)) => {
                hunk.end += 1;
                new_number += 1;
            }
            _ => {}
        }
    }
    hunks
}

/// From a line such as `@@ -12,3 +14 @@`.
fn number_after(sign: char, header: &str) -> usize {
    let rest = header.split_once(sign).unwrap_or_default().1;
    rest.split([',', ' ']).next().and_then(|digits| digits.parse::<u32>().ok()).unwrap_or(0)
        as usize
}

/// The lines that the earlier change adds.
struct Gains<'a> {
    /// By path and number: each line's text, and the index of what its hunk replaced.
    lines: HashMap<(&'a str, usize), (&'a str, usize)>,
    replaced: Vec<Replaced<'a>>,
    /// The lines that it removes anywhere. To add one of those again is only to move it.
    removed: HashSet<String>,
}

/// What a hunk removes.
struct Replaced<'a> {
    words: Words<'a>,
    lines: HashSet<String>,
}

/// One of those lines.
struct Gain<'a> {
    text: &'a str,
    words: Words<'a>,
    /// Those, less the words of the lines that it replaced.
    new_words: Words<'a>,
    replaced: &'a Replaced<'a>,
}

impl Gain<'_> {
    /// Whether `line` has two thirds of its words.
    fn is_like(&self, line: &Words) -> bool {
        3 * self.words.intersection(line).count() >= 2 * self.words.len()
    }

    /// Whether `line` has half of its new words.
    fn brought_words_to(&self, line: &Words) -> bool {
        2 * self.new_words.intersection(line).count() >= self.new_words.len()
    }
}

impl<'a> Gains<'a> {
    fn of(hunks: &'a [Hunk]) -> Self {
        let mut gains =
            Self { lines: HashMap::new(), replaced: Vec::new(), removed: HashSet::new() };
        for (index, hunk) in hunks.iter().enumerate() {
            for line in &hunk.added {
                gains.lines.insert((&hunk.new_path, line.number), (line.text, index));
            }
            let removed = hunk.removed.iter().filter(|line| !words(line.text).is_empty());
            let lines: HashSet<_> = removed.clone().map(|line| squeezed(line.text)).collect();
            gains.removed.extend(lines.iter().cloned());
            let words = removed.flat_map(|line| words(line.text)).collect();
            gains.replaced.push(Replaced { words, lines });
        }
        gains
    }

    /// `None` if `line` was there before, or has no words, as a closing brace has none.
    fn at(&'a self, path: &'a str, line: &Line) -> Option<Gain<'a>> {
        let &(text, index) = self.lines.get(&(path, line.number))?;
        let own = words(text);
        if text != line.text || own.is_empty() || self.removed.contains(&squeezed(text)) {
            return None;
        }
        let replaced = self.replaced.get(index)?;
        Some(Gain { text, new_words: &own - &replaced.words, words: own, replaced })
    }
}

/// The lines that the later change adds.
struct Newcomers<'a> {
    all: HashSet<String>,
    /// By the old path, in order.
    by_file: BTreeMap<&'a str, Vec<Addition<'a>>>,
}

/// What one hunk adds.
struct Addition<'a> {
    hunk: &'a Hunk<'a>,
    lines: HashSet<String>,
    words: Words<'a>,
    /// The words of each line that was written anew, and not taken from an older version.
    written: Vec<Words<'a>>,
}

impl<'a> Newcomers<'a> {
    /// `known` are the lines of the older versions.
    fn of(hunks: &'a [Hunk], known: &HashSet<String>) -> Self {
        let mut newcomers = Self { all: HashSet::new(), by_file: BTreeMap::new() };
        for hunk in hunks {
            let written = hunk.added.iter().filter(|line| !known.contains(&squeezed(line.text)));
            let addition = Addition {
                hunk,
                lines: hunk.added.iter().map(|line| squeezed(line.text)).collect(),
                words: hunk.added.iter().flat_map(|line| words(line.text)).collect(),
                written: written.map(|line| words(line.text)).collect(),
            };
            newcomers.all.extend(addition.lines.iter().cloned());
            newcomers.by_file.entry(&hunk.old_path).or_default().push(addition);
        }
        newcomers
    }

    /// Whether `gain`, which `hunk` removes, lives on in them.
    fn keep(&self, gain: &Gain, hunk: &Hunk) -> bool {
        if self.all.contains(&squeezed(gain.text)) {
            return true;
        }
        let nearby = self.near(hunk);
        // It changed only signs, or left words out. That is lost only if the old line is back.
        if gain.new_words.is_empty() {
            return nearby.iter().all(|it| it.lines.is_disjoint(&gain.replaced.lines));
        }
        let is_there = |word: &&str| nearby.iter().any(|it| it.words.contains(word));
        if gain.new_words.iter().all(is_there) {
            return true;
        }
        let is_rewritten_as = |line: &Words| gain.is_like(line) || gain.brought_words_to(line);
        let was_moved_to = |line: &Words| gain.is_like(line) && gain.brought_words_to(line);
        written_in(nearby.iter()).any(is_rewritten_as)
            || written_in(self.by_file.values().flatten()).any(was_moved_to)
    }

    fn near(&self, hunk: &Hunk) -> &[Addition<'a>] {
        let Some(in_file) = self.by_file.get(&*hunk.old_path) else { return &[] };
        let first = in_file.partition_point(|it| it.hunk.end + NEARBY < hunk.start);
        let end = in_file.partition_point(|it| it.hunk.start <= hunk.end + NEARBY);
        in_file.get(first..end).unwrap_or_default()
    }
}

fn written_in<'a>(
    additions: impl Iterator<Item = &'a Addition<'a>>,
) -> impl Iterator<Item = &'a Words<'a>> {
    additions.take(MOST_COMPARED).flat_map(|it| &it.written).take(MOST_COMPARED)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A diff that puts `new` in the place of `old`, from line 5 of the file `a` on.
    fn diff(old: &[&str], new: &[&str]) -> String {
        let mut text = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -5 +5 @@\n".to_owned();
        text.extend(old.iter().map(|line| format!("-{line}\n")));
        text.extend(new.iter().map(|line| format!("+{line}\n")));
        text
    }

    /// Both sides change `base`, and the result has `resolved` there.
    fn dropped(base: &[&str], ours: &[&str], theirs: &[&str], resolved: &[&str]) -> Vec<String> {
        let lines =
            dropped_in_a_merge(&diff(base, ours), &diff(ours, resolved), &diff(base, theirs));
        lines.into_iter().map(|line| line.text).collect()
    }

    #[test]
    fn to_take_the_other_side_drops_this_sides_line_however_alike_they_are() {
        for [base, ours, theirs] in [
            ["", "- Fix a crash in the parser", "- Fix a crash in the lexer"],
            ["run(a)", "run(a, timeout)", "run(a, retries)"],
            ["if a < b {", "if a <= b {", "if a < b {"],
        ] {
            assert_eq!(dropped(&[base], &[ours], &[theirs], &[theirs]), [ours]);
        }
    }

    #[test]
    fn a_line_that_is_combined_rewritten_or_reformatted_is_kept() {
        for (base, ours, theirs, resolved) in [
            ("run(a)", "run(a, timeout)", "run(a, retries)", &["run(a, retries, timeout)"][..]),
            ("run(a)", "run(a, timeout)", "start(a)", &["start(", "a,", "timeout,", ")"]),
            ("", "old_name(items, limit)", "", &["fresh(items, limit, name)"]),
            ("", "use a::Thing;", "use a::{Other, Thing};", &["use a::{Other, Thing};"]),
            ("wait(9)", "wait(9);", "wait(9)", &["wait(9)"]),
            ("", "}", "", &[]),
        ] {
            assert_eq!(dropped(&[base], &[ours], &[theirs], resolved), [""; 0], "{ours}");
        }
    }

    #[test]
    fn only_the_very_lines_that_were_added_count_also_in_a_file_that_is_renamed() {
        let earlier = diff(&[], &["return None"]);
        let later = diff(&["return None"], &[]);
        assert_eq!(dropped_lines(&earlier, &later.replace("@@ -5", "@@ -9")), []);
        let named = dropped_lines(&earlier, &later.replace("b/a", "b/moved"));
        assert_eq!(DroppedLine::listed(&named), ["a: return None"]);
        let of_a_lockfile = |diff: &str| diff.replace("/a", "/Cargo.lock");
        assert_eq!(dropped_lines(&of_a_lockfile(&earlier), &of_a_lockfile(&later)), []);
    }

    #[test]
    fn to_put_the_old_line_back_drops_the_new_one() {
        let [old, new] = ["let limit = seconds(10)", "let limit = seconds(30)"];
        assert_eq!(dropped_lines(&diff(&[old], &[new]), &diff(&[new], &[old])).len(), 1);
    }
}
