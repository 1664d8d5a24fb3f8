//! Does the work reach into the folder in which it was made?
//!
//! A link to `/home/me/.cache/loope/workspaces/…/data.txt` works in a fresh clone too, but only on this
//! machine, and only until that workspace is used again. So the clone cannot show this.

use std::collections::BTreeSet;

use loope_knowledge::{DiffLine, DiffReader};
use serde::{Deserialize, Serialize};

use crate::git::patch_budget::LARGEST_PATCH;
use crate::host::{Host, OwnPaths};
use crate::proof::checker::{Abortable, Checker};
use crate::proof::doubt::{Doubt, DoubtKind};
use crate::proof::gate::{Gate, GateInput, Statement};
use crate::settings::Settings;
use crate::step::prompt::Page;
use crate::text::files::is_prose;
use crate::text::paths::listed;

/// Git's mode for a link, at the end of a line in a file's header.
const MODE_OF_A_LINK: &str = " 120000";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LocalPaths {
    /// Changed files that have a workspace's path in them, and links into the checkout by its path.
    pub files: Vec<String>,
    /// Whether the diff is too large for this gate, and the others that match lines, to read it all.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_partial: bool,
}

impl Gate for LocalPaths {
    fn run<H: Host>(checker: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H> {
        let patch = &input.change.patch;
        // Masking its secrets may have made it a little shorter.
        let is_partial = patch.len() > LARGEST_PATCH - LARGEST_PATCH / 64;
        Ok(Self { files: files_with(&checker.host.own_paths(), patch), is_partial })
    }

    fn statements(&self) -> Vec<Statement> {
        let mut statements = Vec::new();
        if !self.files.is_empty() {
            let files = listed(&self.files);
            let detail =
                format!("A path in {files} leads to where the work was made, on this machine.");
            statements.push(Statement::new("local paths", Some(false), detail));
        }
        if self.is_partial {
            let detail = "Only 4 MiB of the diff, small files first, were searched for local \
                          paths, weakened tests and suppressions.";
            statements.push(Statement::worth_a_look("large diff", detail));
        }
        statements
    }

    fn doubts(&self, _: &Settings) -> Vec<Doubt> {
        if self.files.is_empty() {
            return Vec::new();
        }
        let objection = format!("a path in {} works only on this machine", listed(&self.files));
        vec![Doubt::new(DoubtKind::Defect, objection)]
    }

    fn show_implementer(&self, page: &mut Page) {
        if !self.files.is_empty() {
            page.quote("Files and links with this folder's absolute path", &self.files.join("\n"));
            page.say("No other clone of the project has that path. Use a relative one.");
        }
    }
}

fn files_with(own: &OwnPaths, patch: &str) -> Vec<String> {
    let mut reader = DiffReader::default();
    let mut is_a_link = false;
    let mut files = BTreeSet::new();
    for line in patch.lines() {
        let kind = reader.read(line);
        if line.starts_with("diff --git ") {
            is_a_link = false;
        } else if line.starts_with("new file mode") || line.starts_with("index ") {
            is_a_link |= line.ends_with(MODE_OF_A_LINK);
        }
        let Some(path) = reader.path().filter(|_| kind == DiffLine::Added) else { continue };
        let names_a_workspace = line.contains(&own.workspaces) && (is_a_link || !is_prose(path));
        // A file may well name the checkout, which is there to stay. A link there stands in for a
        // file of the work.
        let links_to_the_checkout =
            is_a_link && line[1..].starts_with(&format!("{}/", own.checkout));
        if names_a_workspace || links_to_the_checkout {
            files.insert(path.to_owned());
        }
    }
    files.into_iter().collect()
}

#[test]
fn only_paths_that_no_other_clone_has_are_named() {
    let own = OwnPaths { workspaces: "/cache/shop-1".into(), checkout: "/src/shop".into() };
    let new = |path: &str, mode: &str, line: &str| {
        format!(
            "diff --git a/{path} b/{path}\nnew file mode {mode}\nindex 0000000..1234567\n\
             --- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+{line}\n"
        )
    };
    let patch = [
        new("to-workspace", "120000", "/cache/shop-1/0/tree/shop/data.txt"),
        new("to-checkout", "120000", "/src/shop/data.txt"),
        new("paths.txt", "100644", "/src/shop/data.txt"),
        new("relative", "120000", "../data.txt"),
        new("to-another", "120000", "/src/shop2/data.txt"),
        new("settings.py", "100644", "DATA = '/cache/shop-1/0/tree/shop/data.txt'"),
        new("NOTES.md", "100644", "It ran in /cache/shop-1/0/tree/shop."),
    ];
    assert_eq!(files_with(&own, &patch.concat()), ["settings.py", "to-checkout", "to-workspace"]);
}
