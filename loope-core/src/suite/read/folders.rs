//! Where a check ran. An id says where in the project its test is, and never where the project is.

use std::borrow::Cow;

/// The project's top, and the folder in which the check ran.
#[derive(Clone, Debug, Default)]
pub struct Folders {
    /// The whole path of the top, in each of its spellings.
    tops: Vec<String>,
    /// The way from the top to the check's folder.
    below: Vec<String>,
}

impl Folders {
    /// For a check that ran in `folder`, which is relative to the top that each of `tops` names.
    pub fn new(mut tops: Vec<String>, folder: &str) -> Self {
        // `/private/tmp/a` has `/tmp/a` in it.
        tops.sort_by_key(|top| std::cmp::Reverse(top.len()));
        tops.dedup();
        Self { tops, below: parts(folder).into_iter().map(Into::into).collect() }
    }

    /// The `group` that a runner found in `folder`, as seen from the check's own folder. So
    /// `cd api && pytest` and `cd web && pytest` give `api/test_app.py` and `web/test_app.py`.
    pub(super) fn group<'a>(&self, folder: &str, group: &'a str) -> Cow<'a, str> {
        if folder.is_empty() || group.is_empty() {
            return self.without_paths(group);
        }
        let whole = format!("{folder}/{group}");
        let whole = parts(&whole);
        let Some(inside) = self.tops.iter().find_map(|top| whole.strip_prefix(&*parts(top))) else {
            return self.without_paths(group);
        };
        let shared = inside.iter().zip(&self.below).take_while(|(a, b)| *a == b).count();
        let mut way = vec![".."; self.below.len() - shared];
        way.extend(&inside[shared..]);
        way.join("/").into()
    }

    /// `text` with a dot in the place of the project's path, as in `test_reads[./data/a.txt]`.
    pub(super) fn without_paths<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for top in &self.tops {
            if text.contains(top) {
                text = text.replace(top, ".").into();
            }
        }
        text
    }
}

/// The names in `path`, with each `.` and `..` resolved.
fn parts(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts
}

#[test]
fn a_group_is_relative_to_the_checks_folder() {
    let folders = Folders::new(vec!["/tmp/a".into(), "/private/tmp/a".into()], "api");
    for (folder, group, expected) in [
        ("/tmp/a/api", "tests/t.py", "tests/t.py"),
        ("/private/tmp/a/api/v2", "t.py", "v2/t.py"),
        ("/tmp/a/api", "../web/t.js", "../web/t.js"),
        ("/tmp", "a/api/t.py", "t.py"),
        ("/tmp/ab", "t.py", "t.py"),
        ("", "_/private/tmp/a/api", "_./api"),
    ] {
        assert_eq!(folders.group(folder, group), expected);
    }
}
