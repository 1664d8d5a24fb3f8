//! New build folders, such as `target/`, which stay out of a snapshot although git does not ignore them.

use std::collections::BTreeSet;

use loope_core::workspace::build_folders::{Listing, build_folders, may_have_a_build_folder};

use super::command::Git;
use super::path::{path_list, path_text};
use crate::error::Result;

impl Git {
    /// Those that hold some of the `new` files, each with a `/` at its end, and the single files
    /// that a tool wrote among source.
    pub(super) fn build_folders(
        &self,
        new: &[String],
        removed: &[String],
    ) -> Result<BTreeSet<String>> {
        if !may_have_a_build_folder(new) {
            return Ok(BTreeSet::new());
        }
        let tracked = self.files(["--cached"])?;
        let folders = build_folders(Listing { new, tracked: &tracked, removed });
        let wanted = self.unignored(&folders)?;
        Ok(&folders - &wanted)
    }

    /// Those of `folders` that a rule such as `!target/` in `.gitignore` asks for.
    fn unignored(&self, folders: &BTreeSet<String>) -> Result<BTreeSet<String>> {
        if folders.is_empty() {
            return Ok(BTreeSet::new());
        }
        let paths = folders.iter().map(|folder| format!("./{}", folder.trim_end_matches('/')));
        let ask = self.run(&["check-ignore", "--no-index", "--verbose", "-z", "--stdin"]);
        let output = ask.input(path_list(paths)).capture()?.stdout;
        let fields: Vec<_> = output.split(|&byte| byte == 0).collect();
        let asked_for = |rule: &[&[u8]]| {
            let [_file, _line, pattern, path] = rule else { return None };
            // `!*/` opens every folder, and says nothing of this one.
            let names_it = pattern.starts_with(b"!") && pattern.iter().any(u8::is_ascii_alphabetic);
            let path = path_text(path.strip_prefix(b"./")?);
            names_it.then(|| [format!("{path}/"), path])
        };
        Ok(fields.chunks(4).filter_map(asked_for).flatten().collect())
    }
}
