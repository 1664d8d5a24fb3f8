//! From a step's role, agent and paths to its grants.

use std::path::{Path, PathBuf};

use super::access::{Access, is_in};
use super::home::Tenants;
use super::logins::{CLAUDE_LOGIN_FOLDER, CLAUDE_STATE, COPILOT_TOKEN, CliFolder, cli_folder};
use super::machine::Machine;
use super::{secrets, sockets};
use crate::agent::Dialect;
use crate::naming::stable_hash;

const DEVICES: &str = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/ptmx";
const ON_LINUX: &str = "/dev/pts /dev/shm";
const ON_MACOS: &str = "/dev/fd /dev/stdout /dev/stderr /dev/dtracehelper";
/// In a step's temporary folder.
const CLI_FOLDER: &str = "home";
const TEMP_VARIABLES: [&str; 5] = ["TMPDIR", "TMP", "TEMP", "CLAUDE_CODE_TMPDIR", "TMUX_TMPDIR"];

/// Who is confined.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Occupant {
    /// A check, `setup` or a score command.
    Command,
    /// An agent, by the CLI whose login it has.
    Implementer(Dialect),
    Reader(Dialect),
}

impl Occupant {
    /// With whom it shares a home.
    pub fn tenants(self) -> Tenants {
        match self {
            Self::Command | Self::Implementer(_) => Tenants::Writers,
            Self::Reader(_) => Tenants::Readers,
        }
    }
}

/// What the policy needs to know of the machine and the step.
#[derive(Clone)]
pub struct Paths<'a> {
    /// With the variables that the step would have if it were not confined.
    pub machine: Machine<'a>,
    pub checkout: PathBuf,
    /// What `copy` brings from there.
    pub copied: Vec<String>,
    /// The checkout, its git folder, and the folder of all workspaces.
    pub guarded: Vec<PathBuf>,
    /// Loope's config, and its folder for logins that are being renewed.
    pub config: Option<PathBuf>,
    pub renewals: Option<PathBuf>,
    /// Every project's workspaces and homes, and the one folder in them that has the step's workspace.
    pub pools: Vec<PathBuf>,
    pub slot: PathBuf,
    /// The workspace, its Python and its builds.
    pub workspace: Vec<PathBuf>,
    /// The [home](super::home) that it works in.
    pub home: PathBuf,
    /// Holds the step's `TMPDIR` and its CLI's folder side by side, since codex minds one in the other.
    pub temp: PathBuf,
    /// With `isolate_home`, the folder that stands in for the CLI's.
    pub isolated_home: Option<PathBuf>,
    /// `sandbox_write` and `sandbox_read`.
    pub also_write: Vec<PathBuf>,
    pub also_read: Vec<PathBuf>,
}

/// An [`Access`], and what has to be set up for it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grants {
    pub access: Access,
    /// Only what exists can be granted.
    pub folders: Vec<PathBuf>,
    /// Each is a new path, and the user's own file or folder that it stands for.
    pub links: Vec<(PathBuf, PathBuf)>,
    pub copies: Vec<(PathBuf, PathBuf)>,
    /// Links too. If the CLI puts a file in the place of one, that goes back to the user's.
    pub logins: Vec<(PathBuf, PathBuf)>,
    pub set: Vec<(&'static str, PathBuf)>,
    pub unset: Vec<&'static str>,
}

pub fn grants(occupant: Occupant, paths: &Paths) -> Grants {
    let mut policy = Policy { paths, machine: paths.machine, grants: Grants::default() };
    let (dialect, writes) = match occupant {
        Occupant::Command => (None, true),
        Occupant::Implementer(dialect) => (Some(dialect), true),
        Occupant::Reader(dialect) => (Some(dialect), false),
    };
    policy.basics();
    policy.java();
    if writes {
        paths.workspace.iter().for_each(|folder| policy.folder(folder));
    }
    policy.hide(dialect);
    if let Some(dialect) = dialect {
        policy.login(dialect);
    }
    policy.add_the_users_own();
    policy.withhold_closed_sockets();
    policy.stand_in_for_closed_folders();
    policy.grants
}

struct Policy<'a> {
    paths: &'a Paths<'a>,
    machine: Machine<'a>,
    grants: Grants,
}

impl Policy<'_> {
    fn resolve(&self, path: &Path) -> PathBuf {
        self.machine.disk.resolve(path)
    }

    /// One that lies in a granted folder is not followed, since a step may have made it a link.
    fn folder(&mut self, folder: &Path) {
        let mut above = folder.ancestors().skip(1).map(|it| self.resolve(it));
        if above.any(|it| self.grants.access.may_write(&it)) {
            return;
        }
        self.grants.folders.push(folder.into());
        self.grants.access.write.push(self.resolve(folder));
    }

    /// Whether `path` is apart from the project, Loope's config, the home folder and `PATH`. A variable or
    /// a link could make a usual place lead anywhere.
    fn is_safe_to_write(&self, path: &Path) -> bool {
        let Paths { guarded, config, .. } = self.paths;
        let guarded: Vec<_> = guarded.iter().chain(config).map(|it| self.resolve(it)).collect();
        let search_path = self.machine.variable("PATH").unwrap_or_default();
        let programs = search_path.split(':').filter(|folder| folder.starts_with('/'));
        let mut kept = programs.map(|it| self.resolve(it.as_ref())).chain(guarded.iter().cloned());
        !is_in(path, &guarded)
            && !self.machine.holds_the_home(path)
            && !kept.any(|it| it.starts_with(path))
    }

    fn basics(&mut self) {
        let is_macos = self.machine.is_macos;
        let more = if is_macos { ON_MACOS } else { ON_LINUX };
        let devices = DEVICES.split(' ').chain(more.split(' ')).map(PathBuf::from);
        // A checkout may lie in shared memory.
        let is_apart =
            |device: &PathBuf| !self.paths.guarded.iter().any(|it| it.starts_with(device));
        self.grants.access.write.extend(devices.filter(is_apart));
        self.grants.access.write_prefixes.extend(is_macos.then(|| "/dev/ttys".into()));
        self.folder(&self.paths.home);
        self.folder(&self.paths.temp);
        let temp = self.paths.temp.join("tmp");
        self.grants.set.extend(TEMP_VARIABLES.map(|name| (name, temp.clone())));
        self.grants.folders.push(temp);
    }

    /// Java goes by neither `TMPDIR` nor `HOME`. And Gradle would hand the build to a daemon that runs
    /// already: the user's own, which is not confined, or that of another step.
    fn java(&mut self) {
        let temp = self.paths.temp.join("tmp");
        let (temp, home) = (temp.display(), self.paths.home.display());
        let own = |name| self.machine.variable(name).unwrap_or_default();
        let java = format!(
            "-Djava.io.tmpdir=\"{temp}\" -Duser.home=\"{home}\" {}",
            own("JAVA_TOOL_OPTIONS")
        );
        let gradle = format!("{} -Dorg.gradle.daemon=false", own("GRADLE_OPTS"));
        self.grants.set.push(("JAVA_TOOL_OPTIONS", java.trim().into()));
        self.grants.set.push(("GRADLE_OPTS", gradle.trim().into()));
    }

    /// `agent` is `None` for a command.
    fn hide(&mut self, agent: Option<Dialect>) {
        let Paths { checkout, copied, config, renewals, pools, slot, home, .. } = self.paths;
        let mut hidden = secrets::hidden_places(self.machine, checkout);
        hidden.extend(secrets::env_files(self.machine, checkout, copied));
        // A variable may name a test's key among the project's own files.
        hidden.retain(|path| !path.starts_with(slot));
        for folder in config.iter().map(|path| self.resolve(path)) {
            hidden.extend(secrets::with_its_links(self.machine, &folder));
        }
        // Other workspaces have what `copy` brought, and other homes what was not hidden when they were made.
        hidden.extend(renewals.iter().chain(pools).map(|path| self.resolve(path)));
        self.grants.access.hidden = hidden;
        self.grants.access.read.extend([self.resolve(slot), self.resolve(home)]);
        self.grants.access.closed = sockets::closed(self.machine);
        self.grants.access.closes_abstract_sockets = sockets::has_an_abstract_bus(self.machine);
        self.grants.unset.extend(secrets::VARIABLES.split(' '));
        self.grants.unset.extend((agent != Some(Dialect::Copilot)).then_some(COPILOT_TOKEN));
        if agent.is_none() {
            let dialects = Dialect::BUILT_IN.into_iter().filter_map(Dialect::named);
            let keys = dialects.flat_map(|dialect| dialect.billed_key_variables());
            self.grants.unset.extend(keys.chain(&["CLAUDE_CODE_OAUTH_TOKEN"]));
        }
    }

    fn login(&mut self, dialect: Dialect) {
        let cli = cli_folder(dialect);
        for (variable, places) in cli.iter().flat_map(|cli| cli.cloud_logins) {
            let value = self.machine.variable(variable);
            if value.is_some_and(|value| !matches!(&*value, "0" | "false")) {
                self.machine.places(places).iter().for_each(|keys| self.uncover(keys));
            }
        }
        if let Some(isolated) = &self.paths.isolated_home {
            return self.folder(isolated);
        }
        let Some(cli) = cli else { return };
        let Some(real) = self.machine.place(cli.place) else { return };

        let where_it_is = |name| self.resolve(&real.join(name));
        let keys: Vec<_> = cli.keys().map(where_it_is).collect();
        let mut writable: Vec<_> = cli.logins.split_whitespace().map(where_it_is).collect();
        self.grants.access.hidden.retain(|hidden| *hidden != real && !keys.contains(hidden));
        match cli.moved_by {
            Some(moved_by) => self.stand_in_for(&real, &cli, moved_by),
            None => writable.push(real.clone()),
        }
        writable.retain(|path| self.is_safe_to_write(path));
        self.grants.access.write.extend(writable);
        if dialect == Dialect::Claude {
            let copy = self.paths.temp.join(CLI_FOLDER).join(".claude.json");
            self.grants.copies.extend(self.machine.place(CLAUDE_STATE).map(|it| (copy, it)));
            self.claude_renews(&real, cli.logins);
        }
    }

    /// Gives the CLI a folder for this step alone, with links to the settings and the login in the `real` one.
    fn stand_in_for(&mut self, real: &Path, cli: &CliFolder, moved_by: (&'static str, &str)) {
        let (variable, below) = moved_by;
        let top = self.paths.temp.join(CLI_FOLDER);
        let own = top.join(below);
        let pair = |name: &str| (own.join(name), real.join(name));
        let names = self.machine.disk.names(real, usize::MAX);
        let settings = names.iter().filter(|name| cli.is_a_setting(name));
        self.grants.links.extend(settings.map(|name| pair(name)));
        self.grants.logins.extend(cli.logins.split_whitespace().map(pair));
        self.grants.copies.extend(cli.state.map(pair));
        self.grants.set.push((variable, top));
        self.grants.folders.push(own);
    }

    /// A token can be renewed only once, so all confined steps must take the same lock for that.
    fn claude_renews(&mut self, real: &Path, login: &str) {
        let moved = self.machine.place(&format!("${CLAUDE_LOGIN_FOLDER}"));
        let real = moved.as_deref().unwrap_or(real);
        if self.machine.is_macos {
            // There the login is in the keychain, under a name that is made from its folder.
            let named = moved.clone().or(self.machine.place("$CLAUDE_CONFIG_DIR"));
            self.grants.set.push((CLAUDE_LOGIN_FOLDER, named.unwrap_or_default()));
            let locks =
                [".oauth_refresh.lock", ".storage-write.lock", login].map(|it| real.join(it));
            let beside = format!("{}.lock", real.display()).into();
            self.grants.access.write_prefixes.extend(locks.into_iter().chain([beside]));
            self.grants.access.read.extend(self.machine.place("~/Library/Keychains"));
            self.grants.access.write.extend(self.machine.place("~/Library/Keychains"));
        } else if let Some(renewals) = &self.paths.renewals {
            let shared =
                renewals.join(format!("{:016x}", stable_hash(real.as_os_str().as_encoded_bytes())));
            self.folder(&shared);
            self.grants.access.read.extend([self.resolve(&shared), real.join(login)]);
            self.grants.folders.push(shared.join("claude"));
            self.grants.logins.push((shared.join("claude").join(login), real.join(login)));
            self.grants.set.push((CLAUDE_LOGIN_FOLDER, shared.join("claude")));
        }
    }

    /// To write a folder does not uncover what is hidden deeper in it.
    fn add_the_users_own(&mut self) {
        let Paths { guarded, also_read, also_write, .. } = self.paths;
        let mut outermost_first = Vec::from_iter(also_write);
        outermost_first.sort();
        let before = self.grants.access.write.len();
        for path in outermost_first {
            let resolved = self.resolve(path);
            // A socket counts also within another grant. And a folder in the place of one that is missing
            // would keep its program from making it.
            match is_in(&resolved, &self.grants.access.closed) {
                true => self.grants.access.write.push(resolved),
                false => self.folder(path),
            }
        }
        let resolved = |paths: &[PathBuf]| Vec::from_iter(paths.iter().map(|it| self.resolve(it)));
        let mut needed = [&resolved(guarded), &self.grants.access.write[before..]].concat();
        needed.retain(|path| is_in(path, &self.grants.access.hidden));
        let allowed = resolved(also_read);
        self.grants.access.read.extend(needed);
        allowed.iter().for_each(|path| self.uncover(path));
    }

    /// Lets the step read `path`. If that is a folder of keys, they may be links to hidden files elsewhere.
    fn uncover(&mut self, path: &Path) {
        let Access { hidden, read, .. } = &mut self.grants.access;
        match is_in(path, hidden) {
            true => read.extend(secrets::with_its_links(self.machine, path)),
            false => read.push(path.into()),
        }
    }

    /// A tool then does without its agent, and does not fail on it. It also holds where the kernel closes none.
    fn withhold_closed_sockets(&mut self) {
        for variable in sockets::VARIABLES {
            let is_closed = match sockets::named_by(self.machine, variable) {
                Some(socket) => !self.grants.access.may_connect(&socket),
                None => variable.starts_with("DBUS_") || variable.starts_with("SSH_"),
            };
            self.grants.unset.extend(is_closed.then_some(variable));
        }
    }

    /// `just` writes its scripts in the runtime folder, and GPG its sockets in its own folder. So the step gets
    /// a new one of each. The first has links to the user's sockets, which tools look for there.
    fn stand_in_for_closed_folders(&mut self) {
        if let Some(real) = self.machine.place("$XDG_RUNTIME_DIR") {
            let own = self.paths.temp.join("run");
            let mut names = self.machine.disk.names(&real, usize::MAX);
            names.retain(|name| self.grants.access.may_connect_below(&real.join(name)));
            self.grants.links.extend(names.iter().map(|name| (own.join(name), real.join(name))));
            self.grants.folders.push(own.clone());
            self.grants.set.push(("XDG_RUNTIME_DIR", own));
        }
        let keys = self.machine.place("$GNUPGHOME|~/.gnupg");
        if keys.is_some_and(|keys| {
            self.machine.kind(&keys).is_some() && !self.grants.access.may_read(&keys)
        }) {
            let own = self.paths.temp.join("gnupg");
            self.grants.folders.push(own.clone());
            self.grants.set.push(("GNUPGHOME", own));
        }
    }
}
