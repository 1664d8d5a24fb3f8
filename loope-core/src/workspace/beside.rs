//! Dependencies that lie outside the project, and are named by a relative path.

use std::collections::BTreeSet;

const MOST: usize = 64;

/// The entry `name` of the folder that is `up` levels above the project's top.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Outside {
    pub up: usize,
    pub name: String,
}

impl Outside {
    /// From a [`path`](Self::path) such as `../common`.
    pub fn beside(path: &str) -> Option<Self> {
        Some(Self { up: 1, name: path.strip_prefix("../")?.into() })
    }

    /// As seen from the top.
    pub fn path(&self) -> String {
        "../".repeat(self.up) + &self.name
    }
}

/// What the relative paths in `text` name outside the project, when they start from `folder`.
pub fn named_in(text: &str, folder: &str) -> BTreeSet<Outside> {
    let depth = folder.split('/').filter(|part| !part.is_empty()).count();
    let outside = |word: &str| {
        let (mut up, mut parts) = (0usize, Vec::new());
        for part in word.split('/').filter(|part| !matches!(*part, "" | ".")) {
            match part {
                ".." => up += usize::from(parts.pop().is_none()),
                _ => parts.push(part),
            }
        }
        let name = parts.first().filter(|_| !word.starts_with('/'))?.to_string();
        Some(Outside { up: up.checked_sub(depth).filter(|&up| up > 0)?, name })
    };
    words(text).filter_map(outside).take(MOST).collect()
}

/// What a failed command's `output` names right beside the workspace, which lies in `parent`. A path
/// that `is_there` as it stands, such as that of a report, was not missed.
pub fn missed_in(output: &str, parent: &str, is_there: &dyn Fn(&str) -> bool) -> BTreeSet<Outside> {
    // The path may start from any file, so its last step up is all that says anything.
    let prefix = format!("{parent}/");
    let name = |word: &str| {
        let rest = word.rsplit_once("../").or(word.split_once(&prefix))?.1;
        let name = rest.split('/').next().filter(|name| !matches!(*name, "" | "." | ".."))?;
        (!is_there(word)).then(|| Outside { up: 1, name: name.into() })
    };
    words(output).filter_map(name).take(MOST).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"'`=:;,()[]{}<>".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(found: BTreeSet<Outside>) -> Vec<String> {
        found.iter().map(Outside::path).collect()
    }

    #[test]
    fn a_path_is_outside_only_if_it_leaves_the_top() {
        let manifest = "a = { path = \"../common/a\" }\n\"b\": \"file:../../b\" /opt/../c";
        assert_eq!(paths(named_in(manifest, "")), ["../common", "../../b"]);
        assert_eq!(paths(named_in(manifest, "web")), ["../b"]);
        assert!(named_in("cd .. && ls a/../b", "").is_empty());
    }

    #[test]
    fn a_failure_names_what_it_missed() {
        let output = "cannot open ../../common/lib.sh\nfailed to read `/w/tree/util/Cargo.toml`";
        let output = format!("{output}\nresults written to: ../../../logs/report");
        let missed = missed_in(&output, "/w/tree", &|path| path.ends_with("report"));
        assert_eq!(paths(missed), ["../common", "../util"]);
    }
}
