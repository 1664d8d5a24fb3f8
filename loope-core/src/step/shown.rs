//! What a reviewer is shown of a change. One that does not fit a prompt is budgeted by file, source
//! first, and reviewed in parts.

use crate::git::TreeId;
use crate::host::{Extent, Files, Host};
use crate::text::files::{is_code, is_generated, is_lockfile, is_test};
use crate::text::head;

const MOST_PARTS: usize = 16;
/// A change of more lines than this to a file that is not code is taken for data.
const MOST_LINES_OF_PROSE: u64 = 2_000;
const HEADER: &str = "\ndiff --git ";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Shown {
    /// The diff, or a part of it.
    pub text: String,
    /// If it does not fit one prompt: the file that has all of it, and the files that it touches.
    pub file: Option<String>,
    pub extents: Vec<Extent>,
    /// Whether earlier prompts had earlier parts.
    pub is_continued: bool,
    pub next_part: Option<usize>,
    /// Files that no part has room for.
    pub unseen: Vec<String>,
}

/// The part of a diff that one prompt shows.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub from: &'a TreeId,
    pub to: &'a TreeId,
    /// Where it starts in the diff, and the most that it may hold, in bytes.
    pub start: usize,
    pub limit: usize,
    /// Where the whole diff is written, if it is longer than `limit`.
    pub files: &'a Files,
    pub name: &'a str,
}

/// Why a file gets only a line, if it does.
pub(super) fn bulk(Extent { path, lines, .. }: &Extent) -> Option<&'static str> {
    match lines {
        None => Some("binary"),
        _ if is_lockfile(path) => Some("lockfile"),
        _ if is_generated(path) => Some("generated"),
        Some((added, removed)) if added + removed > MOST_LINES_OF_PROSE && !is_code(path) => {
            Some("data")
        }
        _ => None,
    }
}

/// The order in which files are shown.
fn rank(extent: &Extent) -> Option<u8> {
    let path = &extent.path;
    bulk(extent).is_none().then(|| if is_test(path) { 2 } else { u8::from(!is_code(path)) })
}

impl Shown {
    pub(crate) fn whole(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub(super) fn of<H: Host>(host: &mut H, wanted: Part) -> Result<Self, H::Error> {
        let Part { from, to, start, limit, files, name } = wanted;
        if start == 0
            && let (text, true) = host.diff(from, to, limit)?
        {
            return Ok(Self::whole(text));
        }
        let extents = host.extents(from, to)?;
        let mut all = String::new();
        let mut unseen = Vec::new();
        for shown_now in 0..3 {
            let group: Vec<_> = extents.iter().filter(|it| rank(it) == Some(shown_now)).collect();
            let paths = group.iter().flat_map(|it| it.from.iter().chain([&it.path]));
            let tree = host.overlay(from, to, &paths.cloned().collect::<Vec<_>>())?;
            let room = (MOST_PARTS * limit).saturating_sub(all.len());
            let (text, is_whole) = host.diff(from, &tree, room)?;
            if !is_whole {
                // The file that the text ends in was cut short.
                let seen = text.matches(HEADER).count();
                unseen.extend(group.iter().skip(seen).map(|it| it.path.clone()));
            }
            all += &text;
        }
        let rest = all.get(start..).unwrap_or_default();
        let text = first_part(rest, limit);
        Ok(Self {
            text: heading_at(&all, start).to_owned() + text,
            file: Some(host.write_diff(from, to, files, name)?),
            extents,
            is_continued: start > 0,
            next_part: (!text.is_empty() && text.len() < rest.len()).then_some(start + text.len()),
            unseen,
        })
    }

    pub(super) fn summarised(&self) -> Vec<String> {
        self.extents.iter().filter(|it| bulk(it).is_some()).map(|it| it.path.clone()).collect()
    }
}

/// At most `limit` bytes. It ends between files if that wastes less than half, or else between lines.
fn first_part(diff: &str, limit: usize) -> &str {
    let most = head(diff, limit);
    let late = |end: &usize| most.len() < diff.len() && *end > limit / 2;
    let end = most.rfind(HEADER).filter(late).or(most.rfind('\n').filter(late));
    end.map_or(most, |end| &most[..=end])
}

/// The line that names the file which `start` lies inside of.
fn heading_at(diff: &str, start: usize) -> &str {
    let Some((before, rest)) = diff.split_at_checked(start) else { return "" };
    let file = &before[before.rfind(HEADER).map_or(0, |at| at + 1)..];
    let is_inside = !rest.starts_with(&HEADER[1..]);
    file.split_inclusive('\n').next().filter(|_| is_inside).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn source_comes_first_and_bulk_gets_a_line() {
        let rank_of = |path: &str, lines| rank(&Extent { path: path.into(), from: None, lines });
        let (small, large) = (Some((3, 1)), Some((9_000, 0)));
        assert_eq!(rank_of("src/a.rs", large), Some(0));
        assert_eq!(rank_of("README.md", small), Some(1));
        assert_eq!(rank_of("tests/a.rs", small), Some(2));
        for (path, lines) in
            [("a/Cargo.lock", small), ("a.min.js", small), ("a.csv", large), ("a.png", None)]
        {
            assert_eq!(rank_of(path, lines), None, "{path}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded::config(256))]

        #[test]
        fn the_parts_are_the_whole_diff(
            diff in "(diff --git a b\n(\\+[aé]{0,40}\n){0,9}){0,9}",
            limit in 8..200usize,
        ) {
            let mut start = 0;
            while start < diff.len() {
                let part = first_part(&diff[start..], limit);
                prop_assert!(!part.is_empty() && part.len() <= limit && diff[start..].starts_with(part));
                start += part.len();
            }
        }
    }
}
