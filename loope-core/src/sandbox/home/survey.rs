//! Deciding how a home shows each of the user's files.
//!
//! A tool's folder, such as `~/.gradle` or `~/.config/git`, is copied if it is small, so that the tool can
//! write anywhere in it. Of a large one the upper folders are real, and the rest is linked. A large cache
//! starts empty. Installed programs and large files are linked, and count as one.

use std::path::{Path, PathBuf};

use super::view::{GIT_CONFIG, Item, View};
use crate::sandbox::access::is_in;
use crate::sandbox::machine::{FileKind, Machine};
use crate::workspace::caches::{downloads, names_a_cache, tool_caches};

/// Each thing in one of these is a tool's own.
const SHELVES: [&str; 5] = [".cache", ".config", ".local", ".local/share", ".local/state"];
/// Has the folders that variables name outside the user's home.
const ELSEWHERE: &str = ".elsewhere";
/// Deep enough for a new version in `.local/share/uv/python` or `.gradle/wrapper/dists`.
const REAL_LEVELS: usize = 3;
/// A file that is executable and this large is a program, and its folder an installation.
const SMALLEST_PROGRAM: u64 = 1 << 20;

/// What one tool's folder may cost.
#[derive(Clone, Copy)]
struct Budget {
    /// A folder with more than this in it, at any depth, is large.
    small: usize,
    /// How many files may be looked at.
    looks: usize,
    largest_copy: u64,
    bytes: u64,
}

const OF_A_TOOL: Budget =
    Budget { small: 1_000, looks: 5_000, largest_copy: 1 << 20, bytes: 8 << 20 };
/// Packages are linked. The notes on them are copied, since their tool rewrites those.
const OF_DOWNLOADS: Budget =
    Budget { small: 200_000, looks: 200_000, largest_copy: 2 << 10, bytes: 64 << 20 };

/// What a home is made from.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    /// With the user's own variables.
    pub machine: Machine<'a>,
    /// The user's keys. They are linked and never copied, so the sandbox decides who reads them.
    pub hidden: &'a [PathBuf],
    /// `sandbox_write`. These are linked too, so that a step writes the user's own.
    pub shared: &'a [PathBuf],
    /// It is linked too.
    pub checkout: &'a Path,
    /// Loope's own folders and the temporary one, of which a step has no use.
    pub left_out: &'a [PathBuf],
    /// Whether the project has a file of this name, such as `pom.xml`.
    pub project_has: &'a dyn Fn(&str) -> bool,
}

/// The view of the user's files as they are now.
pub fn survey(sources: Sources) -> View {
    let machine = sources.machine;
    let variable = |name: &str| machine.variable(name);
    let caches = tool_caches(&variable, machine.is_macos);
    let mut survey = Survey {
        sources,
        caches: caches.iter().map(|cache| machine.disk.resolve(cache.path.as_ref())).collect(),
        roots: Vec::new(),
        items: Vec::new(),
        tool: Spot::default(),
        budget: OF_A_TOOL,
    };
    let mut view = View::default();
    if let Some(real) = machine.place("~") {
        let top = Spot { path: PathBuf::new(), real, ..Spot::default() };
        survey.home(&top);
        survey.roots.push(top);
        view.items.extend(survey.items.drain(..));
    }
    survey.named_by_variables(&mut view);

    // A step has no key with which to download a private package. So it is shown the packages that the
    // user has downloaded already.
    let mut used = downloads(&variable);
    used.retain(|it| machine.kind(it.path.as_ref()).is_some() && (sources.project_has)(it.file));
    let used: Vec<_> = used.iter().map(|it| machine.disk.resolve(it.path.as_ref())).collect();
    used.iter().for_each(|real| survey.downloads(real, &mut view));
    sources.shared.iter().for_each(|real| survey.share(real, &mut view));
    view.items.extend(users_git_settings(machine).map(|item| (GIT_CONFIG.into(), item)));
    view
}

fn users_git_settings(machine: Machine) -> Option<Item> {
    let from = machine.place("$GIT_CONFIG_GLOBAL|~/.gitconfig")?;
    let stamp = match machine.kind(&from) {
        Some(FileKind::File { stamp, .. }) => stamp,
        _ => 0,
    };
    Some(Item::GitSettings { from, stamp })
}

/// One of the user's files or folders.
#[derive(Clone, Default)]
struct Spot {
    /// Where it goes in the home.
    path: PathBuf,
    /// Where it is, with its links followed.
    real: PathBuf,
    /// Whether it is a cache, or lies in one.
    is_a_cache: bool,
    /// The same for the caches that Loope knows. Their tools move, link and replace what is in them, so
    /// one is shown as plain copies or not at all.
    is_a_package_store: bool,
    is_link: bool,
}

struct Survey<'a> {
    sources: Sources<'a>,
    /// The caches of the tools that Loope knows. Some do not say so by their name, as `.m2/repository`.
    caches: Vec<PathBuf>,
    /// The user's home, and the folders that variables name outside it.
    roots: Vec<Spot>,
    items: Vec<(PathBuf, Item)>,
    /// The tool's folder that is being looked at, and what it may still cost.
    tool: Spot,
    budget: Budget,
}

impl Survey<'_> {
    fn add(&mut self, spot: &Spot, item: Item) {
        self.items.push((spot.path.clone(), item));
    }

    fn link(&mut self, spot: &Spot) {
        self.add(spot, Item::Link(spot.real.clone()));
    }

    /// What is in `folder`, files first, since they are its settings. `None` if that is more than `most`.
    fn children(&self, folder: &Spot, most: usize) -> Option<Vec<(Spot, FileKind)>> {
        let disk = self.sources.machine.disk;
        let mut names = disk.names(&folder.real, most.saturating_add(1));
        if names.len() > most {
            return None;
        }
        names.sort();
        let mut children = Vec::new();
        for name in names {
            let mut real = folder.real.join(&name);
            let Some(entry) = disk.entry(&real) else { continue };
            if entry.is_link {
                real = disk.resolve(&real);
            }
            if self.sources.left_out.contains(&real) {
                continue;
            }
            let is_a_package_store = folder.is_a_package_store || self.caches.contains(&real);
            let is_a_cache = folder.is_a_cache || says_cache(&name) || is_a_package_store;
            let path = folder.path.join(name);
            let spot = Spot { path, real, is_a_cache, is_a_package_store, is_link: entry.is_link };
            children.push((spot, entry.kind));
        }
        children.sort_by_key(|(_, kind)| *kind == FileKind::Folder);
        Some(children)
    }

    fn is_the_users_alone(&self, spot: &Spot) -> bool {
        let Sources { hidden, shared, checkout, .. } = self.sources;
        is_in(&spot.real, hidden) || is_in(&spot.real, shared) || spot.real == checkout
    }

    fn home(&mut self, top: &Spot) {
        for (child, kind) in self.children(top, usize::MAX).unwrap_or_default() {
            match child.path.to_string_lossy().starts_with('.') {
                true => self.on_a_shelf(&child, kind),
                false => self.among_documents(&child, kind),
            }
        }
    }

    /// What has no dot is linked, unless a tool keeps a cache in it, as in `go/pkg/mod`.
    fn among_documents(&mut self, spot: &Spot, kind: FileKind) {
        let is_a_tools = self.caches.contains(&spot.real);
        let leads_to_a_cache = self.caches.iter().any(|cache| cache.starts_with(&spot.real));
        if is_a_tools {
            self.on_a_shelf(spot, kind);
        } else if leads_to_a_cache && kind == FileKind::Folder && !self.is_the_users_alone(spot) {
            self.add(spot, Item::Folder);
            for (child, kind) in self.children(spot, usize::MAX).unwrap_or_default() {
                match child.path.ends_with("bin") {
                    true => self.on_a_shelf(&child, kind),
                    false => self.among_documents(&child, kind),
                }
            }
        } else {
            self.link(spot);
        }
    }

    /// A tool's own file or folder, or another shelf.
    fn on_a_shelf(&mut self, spot: &Spot, kind: FileKind) {
        let is_a_shelf = SHELVES.iter().any(|shelf| spot.path == Path::new(shelf))
            || spot.path.to_string_lossy().strip_prefix(ELSEWHERE).is_some_and(is_an_xdg_folder);
        if is_a_shelf && kind == FileKind::Folder && !self.is_the_users_alone(spot) {
            self.add(spot, Item::Folder);
            for (child, kind) in self.children(spot, usize::MAX).unwrap_or_default() {
                self.on_a_shelf(&child, kind);
            }
            return;
        }
        (self.tool, self.budget) = (spot.clone(), OF_A_TOOL);
        self.of_a_tool(spot, kind, 0);
    }

    /// `depth` is 0 for the tool's folder itself.
    fn of_a_tool(&mut self, spot: &Spot, kind: FileKind, depth: usize) {
        if self.add_whole(spot, kind, depth) {
            return;
        }
        if spot.is_a_cache {
            return self.add(spot, Item::EmptyFolder);
        }
        let children = (depth < REAL_LEVELS).then(|| self.children(spot, OF_A_TOOL.looks));
        let Some(children) = children.flatten() else { return self.link(spot) };
        self.add(spot, Item::Folder);
        for (child, kind) in children {
            self.of_a_tool(&child, kind, depth + 1);
        }
    }

    /// Adds `spot` with all that is in it. Returns false, and adds nothing, if it is a large folder.
    fn add_whole(&mut self, spot: &Spot, kind: FileKind, depth: usize) -> bool {
        let (count, bytes) = (self.items.len(), self.budget.bytes);
        let allowed = self.budget.small.min(self.budget.looks);
        let mut left = allowed;
        let fits = self.copy(spot, kind, depth, &mut left).is_some();
        self.budget.looks -= allowed - left;
        if !fits {
            self.items.truncate(count);
            self.budget.bytes = bytes;
        }
        fits
    }

    /// `None` as soon as there are more files than are `left`, or a package store has what cannot be copied.
    fn copy(&mut self, spot: &Spot, kind: FileKind, depth: usize, left: &mut usize) -> Option<()> {
        let largest = self.budget.largest_copy.min(self.budget.bytes);
        let may_be_installed = depth > 0 && !spot.is_a_package_store;
        match kind {
            _ if self.is_the_users_alone(spot) => self.link(spot),
            _ if spot.is_link && depth > 0 && spot.is_a_package_store => return None,
            _ if spot.is_link && depth > 0 && spot.real.starts_with(&self.tool.real) => {
                self.link_within_the_tool(spot);
            }
            FileKind::File { size, stamp, is_executable: false } if size <= largest => {
                self.budget.bytes -= size;
                self.add(spot, Item::Copy { from: spot.real.clone(), stamp });
            }
            FileKind::Folder if may_be_installed && self.has_a_bin(spot) => self.link(spot),
            FileKind::Folder => {
                let children = self.children(spot, *left)?;
                *left -= children.len();
                let has_a_program = children.iter().any(|(_, kind)| is_a_program(*kind));
                if may_be_installed && has_a_program && !spot.path.ends_with("bin") {
                    self.link(spot);
                    return Some(());
                }
                self.add(spot, Item::Folder);
                for (child, kind) in children {
                    self.copy(&child, kind, depth + 1, left)?;
                }
            }
            _ if spot.is_a_package_store => return None,
            _ => self.link(spot),
        }
        Some(())
    }

    /// A link such as `current` to `v2` stays one, and leads to the home's own `v2`.
    fn link_within_the_tool(&mut self, spot: &Spot) {
        let below = |path: &Path, top: &Path| path.strip_prefix(top).unwrap_or(path).to_owned();
        let levels = below(&spot.path, &self.tool.path).components().count() - 1;
        let up: PathBuf = std::iter::repeat_n("..", levels).collect();
        self.add(
            spot,
            Item::Link(Path::new(".").join(up).join(below(&spot.real, &self.tool.real))),
        );
    }

    fn has_a_bin(&self, spot: &Spot) -> bool {
        self.sources.machine.kind(&spot.real.join("bin")) == Some(FileKind::Folder)
    }

    /// Where the user's `real` path is in the home, if the home shows it.
    fn path_of(&self, real: &Path) -> Option<PathBuf> {
        let below = |root: &Spot| Some(root.path.join(real.strip_prefix(&root.real).ok()?));
        let path = self.roots.iter().rev().find_map(below)?;
        Some(path.components().collect())
    }

    /// Has variables such as `CARGO_HOME` and `CCACHE_DIR` lead to the home, wherever the user keeps those.
    fn named_by_variables(&mut self, view: &mut View) {
        let machine = self.sources.machine;
        let mut named: Vec<_> = (machine.variables.iter())
            .filter(|(name, value)| {
                value.starts_with('/') && !value.contains(':') && may_name_a_tools_folder(name)
            })
            .map(|(name, value)| (machine.disk.resolve(value.as_ref()), name))
            .collect();
        // A folder before those in it.
        named.sort();
        for (real, name) in named {
            let is_a_package_store = self.caches.contains(&real);
            let is_a_cache = says_cache(name) || is_a_package_store;
            let path = Path::new(ELSEWHERE).join(name);
            let spot = Spot { path, real, is_a_cache, is_a_package_store, is_link: false };
            let kind = machine.kind(&spot.real);
            let is_apart = !self.is_the_users_alone(&spot)
                && !is_in(&spot.real, self.sources.left_out)
                && !spot.real.starts_with(self.sources.checkout)
                && !machine.holds_the_home(&spot.real);
            if !is_apart || kind.is_some_and(|kind| kind != FileKind::Folder) {
                continue;
            }
            if let Some(path) = self.path_of(&spot.real).filter(|it| view.has_a_folder_at(it)) {
                view.moved.insert(name.clone(), path);
                continue;
            }
            // `JAVA_HOME` is an installation, and no tool writes there.
            let is_a_tools_home = name.ends_with("_HOME") && !self.has_a_bin(&spot);
            if is_a_cache || names_a_cache(name) || is_a_tools_home {
                match kind {
                    Some(kind) => self.on_a_shelf(&spot, kind),
                    None => self.add(&spot, Item::Folder),
                }
                view.items.extend(self.items.drain(..));
                view.moved.insert(name.clone(), spot.path.clone());
                self.roots.push(spot);
            }
        }
    }

    /// Shows the downloads at `real` after all, if they were left out as part of a cache.
    fn downloads(&mut self, real: &Path, view: &mut View) {
        let Some(path) = self.path_of(real) else { return };
        if view.nearest(&path) == Some(&Item::EmptyFolder) {
            let spot = Spot { path, real: real.into(), is_a_cache: true, ..Spot::default() };
            (self.tool, self.budget) = (spot.clone(), OF_DOWNLOADS);
            self.add_whole(&spot, FileKind::Folder, 0);
            view.items.extend(self.items.drain(..));
        }
    }

    /// Links a path of `sandbox_write` also if it lies in an empty folder, or is yet to be made.
    fn share(&self, real: &Path, view: &mut View) {
        let Some(path) = self.path_of(real).filter(|path| path.parent().is_some()) else { return };
        if !matches!(view.nearest(&path), Some(Item::Link(_))) {
            view.items.insert(path, Item::Link(real.into()));
        }
    }
}

fn says_cache(name: &str) -> bool {
    name.to_ascii_lowercase().contains("cache")
}

/// For a path such as `/XDG_CACHE_HOME`, and not for what is in that.
fn is_an_xdg_folder(path: &str) -> bool {
    path.strip_prefix("/XDG_").is_some_and(|name| !name.contains('/'))
}

fn may_name_a_tools_folder(variable: &str) -> bool {
    let has_the_ending = ["_HOME", "_DIR", "_ROOT"].iter().any(|end| variable.ends_with(end));
    !variable.starts_with("LOOPE_")
        && (has_the_ending || says_cache(variable) || names_a_cache(variable))
}

fn is_a_program(kind: FileKind) -> bool {
    matches!(kind, FileKind::File { size, is_executable: true, .. } if size >= SMALLEST_PROGRAM)
}
