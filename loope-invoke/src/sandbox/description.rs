//! The policy in words, for `loope doctor`.

use std::path::{Path, PathBuf};

use loope_core::agent::Dialect;
use loope_core::sandbox::{Grants, Occupant};
use loope_core::workspace::pools::is_a_pools_name;

use super::setting_up::{Quarters, Sandbox};
use crate::process::can_close_sockets;

impl Sandbox<'_> {
    /// Names and sentences: what every step may do, and then what each of `agents` may do too.
    pub(crate) fn describe(self, agents: &[(&str, Dialect)]) -> Vec<(String, String)> {
        let Grants { mut access, .. } = self.example(Occupant::Command, None);
        access.hidden.retain(|path| {
            !path.file_name().is_some_and(|it| is_a_pools_name(&it.to_string_lossy()))
        });
        let own = "a private temporary folder, a home of Loope's own that shows yours";
        let mut lines = vec![
            ("every step".into(), format!("writes {own}, and {}", self.listed(&access.write))),
            ("writing steps".into(), "also their workspace".into()),
            (
                "hidden".into(),
                format!(
                    "other workspaces, GitHub's tokens, API keys from checks, and of the usual keys and logins that \
                     are here: {}",
                    self.listed(&access.hidden)
                ),
            ),
        ];
        for (name, dialect) in agents.iter().filter(|(_, dialect)| *dialect != Dialect::Plain) {
            let Grants { access: own, logins, .. } =
                self.example(Occupant::Reader(*dialect), Some(name));
            let mut writes = own.write;
            writes.extend(logins.into_iter().map(|(_, real)| real));
            writes.retain(|path| !access.write.contains(path));
            writes.sort();
            writes.dedup();
            let sentence = format!("reads its own folder, and writes {}", self.listed(&writes));
            lines.push((format!("confined {name}"), sentence));
        }
        let sockets = self.listed(&access.closed);
        if can_close_sockets() {
            lines.push(("closed sockets".into(), sockets));
            lines.push(("not confined".into(), "the network".into()));
        } else {
            let open = format!("the network, and on this kernel the sockets in {sockets}");
            lines.push(("not confined".into(), open));
        }
        lines
    }

    /// The grants of a step whose own folders do not exist, so that they are not listed.
    fn example(self, occupant: Occupant, agent: Option<&str>) -> Grants {
        let nowhere = Path::new("/dev/null/nowhere");
        let quarters = Quarters {
            slot: nowhere,
            workspace: &[],
            home: nowhere,
            temp: nowhere,
            isolated_home: None,
        };
        let own = agent.and_then(|name| self.user.settings.agents.get(name));
        let own = own.into_iter().flat_map(|agent| agent.env.clone());
        self.grants(occupant, quarters, &self.repo.env.vars().chain(own).collect())
    }

    /// Those of `paths` that exist.
    fn listed(self, paths: &[PathBuf]) -> String {
        let home = self.repo.env.var("HOME");
        let short = |path: &PathBuf| match home.iter().find_map(|it| path.strip_prefix(it).ok()) {
            Some(below) => format!("~/{}", below.display()),
            None => path.display().to_string(),
        };
        let names: Vec<_> = paths.iter().filter(|path| path.exists()).map(short).collect();
        if names.is_empty() { "nothing else".into() } else { names.join(", ") }
    }
}
