//! The policy in words, for `loope doctor`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use loope_core::agent::Dialect;
use loope_core::sandbox::{Grants, Occupant};

use super::cell::Sandbox;

impl Sandbox<'_> {
    /// Names and sentences: what every step may do, and then what each of `agents` may do too.
    pub(crate) fn describe(self, agents: &[(&str, Dialect)]) -> Vec<(String, String)> {
        // Neither exists, so neither is listed.
        let (temp, none) = (Path::new("/dev/null/temp"), BTreeMap::new());
        let of = |occupant, own| self.grants(occupant, (&[], temp), own, None);
        let home = self.repo.env.var("HOME").map(|home| home + "/");
        let listed = |paths: &[PathBuf], known: &[PathBuf], Grants { folders, .. }: &Grants| {
            let is_there =
                |path: &&PathBuf| path.exists() || folders.contains(path) && *path != temp;
            let paths = paths.iter().filter(is_there).filter(|path| !known.contains(path));
            let text = Vec::from_iter(paths.map(|path| path.to_string_lossy())).join(", ");
            let text = home.iter().fold(text, |text, home| text.replace(home, "~/"));
            if text.is_empty() { "nothing else".into() } else { text }
        };
        let (command, reader) =
            (of(Occupant::Command, &none), of(Occupant::Reader(Dialect::Plain), &none));
        let mut lines = vec![
            (
                "every step".into(),
                format!(
                    "writes a private temporary folder, and {}",
                    listed(&reader.access.write, &[], &reader)
                ),
            ),
            (
                "writing steps".into(),
                format!(
                    "also their workspace, and {}",
                    listed(&command.access.write, &reader.access.write, &command)
                ),
            ),
            (
                "hidden".into(),
                format!(
                    "GitHub's tokens, API keys from checks, and of the usual keys and logins that are here: {}",
                    listed(&command.access.hidden, &[], &reader)
                ),
            ),
        ];
        for (name, dialect) in agents.iter().filter(|(_, dialect)| *dialect != Dialect::Plain) {
            let own = of(
                Occupant::Reader(*dialect),
                self.user.settings.agents.get(*name).map_or(&none, |it| &it.env),
            );
            let logins = own.logins.iter().map(|(_, real)| real.clone());
            let mut writes = Vec::from_iter(own.access.write.iter().cloned().chain(logins));
            writes.sort();
            writes.dedup();
            let own = Grants {
                folders: own.folders.iter().filter(|it| !it.starts_with(temp)).cloned().collect(),
                ..own
            };
            lines.push((
                format!("confined {name}"),
                format!(
                    "reads its own folder, and writes {}",
                    listed(&writes, &reader.access.write, &own)
                ),
            ));
        }
        lines.push((
            "not confined".into(),
            "the network, and sockets such as Docker's or an SSH agent's".into(),
        ));
        lines
    }
}
