//! The sockets through which a step could have another program act for it, outside the sandbox.

use std::path::{Path, PathBuf};

use super::machine::Machine;

/// The variables that lead to those sockets. A step does not get one that leads to a closed socket.
pub(super) const VARIABLES: [&str; 7] = [
    "SSH_AUTH_SOCK",
    "GPG_AGENT_INFO",
    "DOCKER_HOST",
    "CONTAINER_HOST",
    "TMUX",
    SESSION_BUS,
    "DBUS_SYSTEM_BUS_ADDRESS",
];
const SESSION_BUS: &str = "DBUS_SESSION_BUS_ADDRESS";

const IN_THE_USERS_FOLDERS: &str =
    "~/.ssh $GNUPGHOME|~/.gnupg ~/.1password ~/.docker ~/.colima ~/.lima ~/.orbstack ~/.rd";

const OF_THE_SYSTEM: &str = "\
    /var/run/docker.sock /run/docker.sock /run/docker /run/containerd /run/podman /run/screen \
    /run/dbus /run/systemd/private";

/// A user's runtime folder has the session's bus, agents, keyrings and editors, under names without end. So
/// all in it is closed, but for what has one of these words in its name, or what such a variable names.
const DATABASES: &str = "db database pg pgsql postgres postgresql mysql mysqld mariadb redis valkey mongo \
                         mongodb memcached devenv pghost";

/// How the names start that ssh-agent, tmux, GPG and D-Bus make in a temporary folder.
const IN_TEMPORARY_FOLDERS: [&str; 4] = ["ssh-", "tmux-", "gpg-", "dbus-"];

/// The socket that one of [`VARIABLES`] names, as in `unix:path=/run/bus,guid=1` or `/tmp/tmux-0/default,12,0`.
pub(super) fn named_by(machine: Machine, variable: &str) -> Option<PathBuf> {
    let value = machine.variable(variable)?;
    let path = ["unix://", "unix:path="].iter().find_map(|scheme| value.strip_prefix(scheme));
    let path = path.unwrap_or(&value).split([',', ':', ';']).next()?;
    path.starts_with('/').then(|| machine.disk.resolve(path.as_ref()))
}

pub(super) fn closed(machine: Machine) -> Vec<PathBuf> {
    let mut closed: Vec<_> = VARIABLES.iter().filter_map(|it| named_by(machine, it)).collect();
    closed.extend(IN_THE_USERS_FOLDERS.split_whitespace().flat_map(|it| machine.places(it)));
    closed.extend(OF_THE_SYSTEM.split_whitespace().map(|it| machine.disk.resolve(it.as_ref())));
    closed.extend(in_runtime_folders(machine));

    let mut temporary = machine.places("$TMPDIR|$TMUX_TMPDIR");
    temporary.push(machine.disk.resolve(Path::new("/tmp")));
    temporary.dedup();
    for folder in temporary {
        let mut names = machine.disk.names(&folder, usize::MAX);
        names.retain(|name| IN_TEMPORARY_FOLDERS.iter().any(|start| name.starts_with(start)));
        closed.extend(names.iter().map(|name| folder.join(name)));
    }
    closed.retain(|path| !machine.holds_the_home(path));
    closed.sort();
    closed.dedup();
    closed
}

fn in_runtime_folders(machine: Machine) -> Vec<PathBuf> {
    let inside = |folder: &Path| {
        let names = machine.disk.names(folder, usize::MAX);
        Vec::from_iter(names.iter().map(|name| folder.join(name)))
    };
    let is_a_databases = |path: &Path| {
        let whole = path.to_string_lossy();
        let naming = machine.variables.iter().filter(|(_, value)| value.contains(&*whole));
        let own = path.file_name().unwrap_or_default().to_string_lossy();
        naming.map(|(name, _)| &**name).chain([&*own]).any(says_database)
    };
    let mut folders = inside(&machine.disk.resolve("/run/user".as_ref()));
    folders.extend(machine.place("$XDG_RUNTIME_DIR"));
    folders.iter().flat_map(|folder| inside(folder)).filter(|path| !is_a_databases(path)).collect()
}

fn says_database(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.split(|c: char| !c.is_ascii_alphabetic())
        .any(|word| DATABASES.split_whitespace().any(|it| it == word))
}

/// Older desktops give their session's bus no path.
pub(super) fn has_an_abstract_bus(machine: Machine) -> bool {
    machine.variable(SESSION_BUS).is_some_and(|address| address.contains("unix:abstract="))
}
