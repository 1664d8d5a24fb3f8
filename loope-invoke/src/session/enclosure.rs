//! Trying what a sandbox around this process may forbid.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, UdpSocket};
use std::path::Path;

use loope_core::project::Enclosure;

use crate::config::Config;
use crate::git::Repository;
use crate::process::enclosing_labels;
use crate::system::try_to_write;

pub(crate) fn enclosure(repo: &Repository, config: &Config, needs_workspaces: bool) -> Enclosure {
    let steps = enclosing_labels();
    let mut needed = vec![repo.common_dir.join("objects"), repo.store.path()];
    if needs_workspaces {
        needed.extend(config.user.workspaces(&repo.env).ok());
    }
    Enclosure {
        is_in_own_step: steps.contains(&repo.step_label()),
        steps: steps.len(),
        unwritable: needed.iter().find_map(|folder| refusal_to_write(folder)),
        // Nothing is sent. A seccomp filter refuses the socket itself.
        is_cut_off: UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).is_err_and(|it| is_forbidden(&it)),
    }
}

/// Tries `folder`, or the one in which it would be made. Any other fault, such as a full disk, is
/// left to whatever runs into it.
fn refusal_to_write(folder: &Path) -> Option<(String, String)> {
    let (tried, error) = try_to_write(folder).err()?;
    is_forbidden(&error).then(|| (tried.display().to_string(), error.kind().to_string()))
}

fn is_forbidden(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
}
