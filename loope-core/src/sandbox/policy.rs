//! From a step's role, agent and paths to its grants.

use std::path::{Path, PathBuf};

use super::homes::{CLAUDE_LOGIN_FOLDER, CLAUDE_STATE, home};
use super::secrets;
use crate::agent::Dialect;
use crate::naming::stable_hash;
use crate::workspace::caches::{place, tool_caches};

const DEVICES: &str = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/ptmx";
const ON_LINUX: &str = "/dev/pts /dev/shm";
const ON_MACOS: &str = "/dev/fd /dev/stdout /dev/stderr /dev/dtracehelper";
/// The last is nyc's, which would use the home folder.
const TEMP_VARIABLES: [&str; 5] =
    ["TMPDIR", "TMP", "TEMP", "CLAUDE_CODE_TMPDIR", "SPAWN_WRAP_SHIM_ROOT"];
const JAVA_OPTIONS: &str = "JAVA_TOOL_OPTIONS";
/// Without these, a confined cargo and yours would not take turns at the registry.
const CARGO_LOCKS: [&str; 2] = [
    "$CARGO_HOME/.package-cache|~/.cargo/.package-cache",
    "$CARGO_HOME/.package-cache-mutate|~/.cargo/.package-cache-mutate",
];

/// Who is confined.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Occupant {
    /// A check, `setup` or a score command.
    Command,
    Implementer(Dialect),
    Reader(Dialect),
}

/// What the policy needs to know of the machine and the step.
#[derive(Clone)]
pub struct Paths<'a> {
    pub variable: &'a dyn Fn(&str) -> Option<String>,
    /// A path with its links followed, as far as it exists.
    pub resolve: &'a dyn Fn(&Path) -> PathBuf,
    pub is_installed: &'a dyn Fn(&str) -> bool,
    pub is_in_the_workspace: &'a dyn Fn(&str) -> bool,
    pub names_in: &'a dyn Fn(&Path) -> Vec<String>,
    pub is_macos: bool,
    /// The checkout, its git folder, and the folder of all workspaces.
    pub guarded: Vec<PathBuf>,
    /// Loope's config, and its folder for logins that are being renewed.
    pub config: Option<PathBuf>,
    pub renewals: Option<PathBuf>,
    /// The workspace, its Python and its builds.
    pub workspace: Vec<PathBuf>,
    /// Holds the step's `TMPDIR` and its CLI's folder side by side, since codex minds one in the other.
    pub temp: PathBuf,
    /// With `isolate_home`, the folder that stands in for the CLI's.
    pub isolated_home: Option<PathBuf>,
    /// `sandbox_write` and `sandbox_read`.
    pub also_write: Vec<PathBuf>,
    pub also_read: Vec<PathBuf>,
}

/// What the system enforces. All may be read that is not hidden.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Access {
    pub write: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// Exceptions within what is hidden.
    pub read: Vec<PathBuf>,
    /// Paths that start so may be written too. Only macOS can grant that.
    pub write_prefixes: Vec<PathBuf>,
}

impl Access {
    pub(crate) fn may_write(&self, path: &Path) -> bool {
        self.write.iter().any(|granted| path.starts_with(granted))
    }

    pub(crate) fn may_read(&self, path: &Path) -> bool {
        let is_in = |places: &[PathBuf]| places.iter().any(|place| path.starts_with(place));
        !is_in(&self.hidden) || is_in(&self.read)
    }
}

/// An [`Access`], and what has to be set up for it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grants {
    pub access: Access,
    /// Only what exists can be granted.
    pub folders: Vec<PathBuf>,
    pub files: Vec<PathBuf>,
    /// Each is a new path, and the user's own file or folder that it stands for.
    pub links: Vec<(PathBuf, PathBuf)>,
    pub copies: Vec<(PathBuf, PathBuf)>,
    /// Links too. If the CLI puts a file in the place of one, that goes back to the user's.
    pub logins: Vec<(PathBuf, PathBuf)>,
    pub set: Vec<(&'static str, PathBuf)>,
    pub unset: Vec<&'static str>,
}

pub fn grants(occupant: Occupant, paths: &Paths) -> Grants {
    let mut policy = Policy { paths, grants: Grants::default() };
    let (dialect, writes) = match occupant {
        Occupant::Command => (None, true),
        Occupant::Implementer(dialect) => (Some(dialect), true),
        Occupant::Reader(dialect) => (Some(dialect), false),
    };
    policy.basics();
    if writes {
        paths.workspace.iter().for_each(|folder| policy.folder(folder));
        policy.caches();
    }
    policy.hide(dialect.is_none());
    match (dialect, &paths.isolated_home) {
        (Some(_), Some(home)) => policy.folder(home),
        (Some(dialect), None) => policy.login(dialect),
        (None, _) => {}
    }
    policy.with_the_users_own()
}

struct Policy<'a> {
    paths: &'a Paths<'a>,
    grants: Grants,
}

impl Policy<'_> {
    fn place(&self, choices: &str) -> Option<PathBuf> {
        place(choices, self.paths.variable).map(|path| (self.paths.resolve)(path.as_ref()))
    }

    /// One that lies in a granted folder is not followed, since a step may have made it a link.
    fn folder(&mut self, folder: &Path) {
        let mut above = folder.ancestors().skip(1).map(self.paths.resolve);
        if above.any(|it| self.grants.access.may_write(&it)) {
            return;
        }
        self.grants.folders.push(folder.into());
        self.grants.access.write.push((self.paths.resolve)(folder));
    }

    /// A variable or a link could make a usual place lead anywhere.
    fn guard(&self) -> impl Fn(&PathBuf) -> bool + use<> {
        let Paths { variable, resolve, guarded, config, .. } = self.paths;
        let guarded: Vec<_> = guarded.iter().chain(config).map(|path| resolve(path)).collect();
        let path = variable("PATH").unwrap_or_default();
        let outer = path.split(':').map(String::from).chain(variable("HOME"));
        let outer =
            Vec::from_iter(outer.filter(|it| it.starts_with('/')).map(|it| resolve(it.as_ref())));
        move |path| {
            !guarded.iter().any(|it| path.starts_with(it))
                && !guarded.iter().chain(&outer).any(|it| it.starts_with(path))
        }
    }

    fn basics(&mut self) {
        let more = if self.paths.is_macos { ON_MACOS } else { ON_LINUX };
        let devices = DEVICES.split(' ').chain(more.split(' ')).map(PathBuf::from);
        // A checkout may lie in shared memory.
        let is_apart =
            |device: &PathBuf| !self.paths.guarded.iter().any(|it| it.starts_with(device));
        self.grants.access.write.extend(devices.filter(is_apart));
        self.grants.access.write_prefixes.extend(self.paths.is_macos.then(|| "/dev/ttys".into()));
        self.folder(&self.paths.temp);
        let temp = self.paths.temp.join("tmp");
        self.grants.set.extend(TEMP_VARIABLES.map(|name| (name, temp.clone())));
        // Java goes by none of those.
        let own = (self.paths.variable)(JAVA_OPTIONS).unwrap_or_default();
        let options = format!("-Djava.io.tmpdir=\"{}\" {own}", temp.display());
        self.grants.set.push((JAVA_OPTIONS, options.trim_end().into()));
        self.grants.folders.push(temp);
    }

    fn caches(&mut self) {
        let (Paths { variable, resolve, is_installed, is_macos, .. }, is_safe) =
            (self.paths, self.guard());
        for cache in tool_caches(variable, *is_macos) {
            let path = resolve(cache.path.as_ref());
            if is_safe(&path) {
                self.grants.folders.extend(is_installed(cache.program).then(|| path.clone()));
                // pnpm tries a link in its home folder, and if that fails keeps a store in the project.
                // Only npm minds being told otherwise.
                if cache.is_pnpms_store()
                    && is_installed("pnpm")
                    && !(self.paths.is_in_the_workspace)("package-lock.json")
                {
                    let names = ["npm_config_store_dir", "pnpm_config_store_dir"];
                    self.grants.set.extend(names.map(|name| (name, path.clone())));
                }
                self.grants.access.write.push(path);
            }
        }
        let locks =
            CARGO_LOCKS.iter().filter(|_| is_installed("cargo")).filter_map(|it| self.place(it));
        let locks: Vec<_> = locks.filter(is_safe).collect();
        self.grants.files.extend_from_slice(&locks);
        self.grants.access.write.extend(locks);
    }

    fn hide(&mut self, is_a_command: bool) {
        let Paths { resolve, config, renewals, is_macos, .. } = self.paths;
        let dialects = || Dialect::BUILT_IN.into_iter().filter_map(Dialect::named);
        let logins = dialects().filter_map(home).map(|home| home.place).chain([CLAUDE_STATE]);
        let more = secrets::ON_MACOS.iter().filter(|_| *is_macos).map(|path| format!("~/{path}"));
        let places = secrets::PLACES.split_whitespace().chain(logins).map(String::from).chain(more);
        // A variable may have moved it only for now, so every place that it could be in is hidden.
        let choices = places.flat_map(|it| Vec::from_iter(it.split('|').map(String::from)));
        let mut hidden: Vec<_> = choices.filter_map(|choice| self.place(&choice)).collect();
        hidden.extend(config.iter().chain(renewals).map(|path| resolve(path)));
        // A CLI may have been told to keep its files right in the home folder.
        let home = self.place("~");
        hidden.retain(|path| home.as_ref().is_none_or(|home| !home.starts_with(path)));
        hidden.sort();
        hidden.dedup();
        self.grants.access.hidden = hidden;
        self.grants.unset.extend(secrets::VARIABLES.split(' '));
        if is_a_command {
            let keys = dialects().flat_map(|dialect| dialect.billed_key_variables());
            self.grants.unset.extend(keys.chain(&["CLAUDE_CODE_OAUTH_TOKEN"]));
        }
    }

    fn login(&mut self, dialect: Dialect) {
        let Some(home) = home(dialect) else { return };
        let (Some(real), is_safe) = (self.place(home.place), self.guard()) else { return };
        self.grants.access.hidden.retain(|hidden| *hidden != real);
        self.grants
            .folders
            .extend(Vec::from_iter(home.needs.iter().filter_map(|it| self.place(it))));
        let Some((variable, below)) = home.moved_by else {
            let state = home.state.iter().filter_map(|it| self.place(it)).chain([real]);
            return Vec::from_iter(state.filter(is_safe)).iter().for_each(|it| self.folder(it));
        };
        let top = self.paths.temp.join("home");
        let own = top.join(below);
        let pair = |name: &str| (own.join(name), real.join(name));
        let names = (self.paths.names_in)(&real);
        self.grants
            .links
            .extend(names.iter().filter(|it| home.is_a_setting(it)).map(|it| pair(it)));
        self.grants.logins.extend(home.logins.split_whitespace().map(pair));
        let logins = home.logins.split_whitespace().map(|it| (self.paths.resolve)(&real.join(it)));
        self.grants.access.write.extend(logins.filter(is_safe));
        self.grants.set.push((variable, top));
        self.grants.folders.push(own.clone());
        if dialect == Dialect::Claude {
            self.grants
                .copies
                .extend(self.place(CLAUDE_STATE).map(|it| (own.join(".claude.json"), it)));
            self.claude_renews(&real, home.logins);
        }
    }

    /// A token can be renewed only once, so all confined steps must take the same lock for that.
    fn claude_renews(&mut self, real: &Path, login: &str) {
        let moved = self.place(&format!("${CLAUDE_LOGIN_FOLDER}"));
        let real = moved.as_deref().unwrap_or(real);
        if self.paths.is_macos {
            // There the login is in the keychain, under a name that is made from its folder.
            let named = moved.clone().or(self.place("$CLAUDE_CONFIG_DIR"));
            self.grants.set.push((CLAUDE_LOGIN_FOLDER, named.unwrap_or_default()));
            let locks =
                [".oauth_refresh.lock", ".storage-write.lock", login].map(|it| real.join(it));
            let beside = format!("{}.lock", real.display()).into();
            self.grants.access.write_prefixes.extend(locks.into_iter().chain([beside]));
            self.grants.access.read.extend(self.place("~/Library/Keychains"));
            self.grants.access.write.extend(self.place("~/Library/Keychains"));
        } else if let Some(renewals) = &self.paths.renewals {
            let shared =
                renewals.join(format!("{:016x}", stable_hash(real.as_os_str().as_encoded_bytes())));
            self.folder(&shared);
            self.grants.access.read.extend([(self.paths.resolve)(&shared), real.join(login)]);
            self.grants.folders.push(shared.join("claude"));
            self.grants.logins.push((shared.join("claude").join(login), real.join(login)));
            self.grants.set.push((CLAUDE_LOGIN_FOLDER, shared.join("claude")));
        }
    }

    /// To write a folder does not uncover what is hidden deeper in it.
    fn with_the_users_own(mut self) -> Grants {
        let Paths { resolve, guarded, also_read, also_write, .. } = self.paths;
        let mut outermost_first = Vec::from_iter(also_write);
        outermost_first.sort();
        let before = self.grants.access.write.len();
        outermost_first.into_iter().for_each(|path| self.folder(path));
        let Access { hidden, read, write, .. } = &mut self.grants.access;
        read.extend(also_read.iter().map(|path| resolve(path)));
        let needed =
            guarded.iter().map(|path| resolve(path)).chain(write[before..].iter().cloned());
        read.extend(needed.filter(|path| hidden.iter().any(|it| path.starts_with(it))));
        self.grants
    }
}
