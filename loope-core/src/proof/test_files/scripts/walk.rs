//! Follows commands into the scripts and build files that they run, as the base has them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::found::Scripts;
use super::invocation::{Invocation, invocations};
use super::output::is_examined;
use super::paths::{PROJECT_TOP, is_glob, resolve};
use super::recipes::Recipes;
use super::shell::{self, ShellCommand};
use crate::git::TreeId;
use crate::host::Trees;
use crate::naming::stable_hash;
use crate::text::files::{extension, is_in, is_test, split, words};

/// The longest chain of scripts that is followed, each running the next.
const DEEPEST_CHAIN: usize = 16;
const MOST_FILES_READ: usize = 200;
/// A script or target with one of these words in its name is taken to judge the work.
const JUDGING_WORDS: &str = "test tests check checks ci verify lint score bench";

/// What `commands` run, when each is started in `folder`.
///
/// With `follow`, the scripts that they run are read from `base`, to find what those run in turn.
/// Without it, no file is read, and only what the commands name themselves is found.
pub(crate) fn find<T: Trees>(
    trees: &mut T,
    base: &TreeId,
    folder: &str,
    commands: &[String],
    follow: bool,
) -> Result<Scripts, T::Error> {
    let mut walk = Walk {
        trees,
        base,
        may_read: follow,
        texts: BTreeMap::new(),
        visited: BTreeSet::new(),
        found: Scripts::default(),
    };
    let origin = Origin { folder, is_file: false, depth: 0 };
    for command in commands {
        walk.follow_text(command, origin, &mut folder.to_owned())?;
    }
    Ok(walk.found)
}

/// Where some shell text comes from.
#[derive(Clone, Copy)]
struct Origin<'a> {
    /// The folder that holds the script.
    folder: &'a str,
    /// Whether it is in a file of the project, and not in one of the commands given to [`find`].
    is_file: bool,
    /// How many texts were followed to get to it.
    depth: usize,
}

impl Origin<'_> {
    /// The origin of a file in `folder` that is run from here.
    fn file_in(self, folder: &str) -> Origin<'_> {
        Origin { folder, is_file: true, depth: self.depth }
    }
}

/// Following the same text from the same folders again would find nothing new.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Visit {
    text_hash: u64,
    script_folder: String,
    cwd: String,
}

/// Where a method takes `cwd: &mut String`, a `cd` changes it for the caller too. A subshell or
/// another process is given a copy.
struct Walk<'a, T> {
    trees: &'a mut T,
    base: &'a TreeId,
    may_read: bool,
    /// The files that have been read, by path. `None` if the base has no text there.
    texts: BTreeMap<String, Option<String>>,
    visited: BTreeSet<Visit>,
    found: Scripts,
}

impl<T: Trees> Walk<'_, T> {
    /// The base's text at `path`. `None` if there is none, or if no more files may be read.
    fn read(&mut self, path: &str) -> Result<Option<String>, T::Error> {
        if let Some(text) = self.texts.get(path) {
            return Ok(text.clone());
        }
        if !self.may_read || is_glob(path) || self.texts.len() >= MOST_FILES_READ {
            return Ok(None);
        }
        let text = self.trees.read(self.base, path)?;
        self.texts.insert(path.into(), text.clone());
        Ok(text)
    }

    fn follow_text(
        &mut self,
        text: &str,
        origin: Origin,
        cwd: &mut String,
    ) -> Result<(), T::Error> {
        let visit = Visit {
            text_hash: stable_hash(text.as_bytes()),
            script_folder: origin.folder.into(),
            cwd: cwd.clone(),
        };
        if origin.depth >= DEEPEST_CHAIN || !self.visited.insert(visit) {
            return Ok(());
        }
        let commands = shell::parse(text, origin.folder);
        self.follow_commands(&commands, false, Origin { depth: origin.depth + 1, ..origin }, cwd)
    }

    /// `are_all_examined` says that an enclosing command examines their output, as with `$(…)`.
    fn follow_commands(
        &mut self,
        commands: &[ShellCommand],
        are_all_examined: bool,
        origin: Origin,
        cwd: &mut String,
    ) -> Result<(), T::Error> {
        for (index, command) in commands.iter().enumerate() {
            let is_examined = are_all_examined || is_examined(command, &commands[index + 1..]);
            self.follow_commands(&command.captured, true, origin, &mut cwd.clone())?;
            self.follow_commands(&command.subshell, is_examined, origin, &mut cwd.clone())?;
            for invocation in invocations(&command.words) {
                if !is_examined || counts_though_examined(&invocation, origin) {
                    self.follow(invocation, origin, cwd)?;
                }
            }
        }
        Ok(())
    }

    fn follow(
        &mut self,
        invocation: Invocation,
        origin: Origin,
        cwd: &mut String,
    ) -> Result<(), T::Error> {
        match invocation {
            Invocation::ChangeFolder(folder) => {
                if let Some(folder) = resolve(cwd, folder).into_iter().next() {
                    *cwd = folder;
                }
            }
            Invocation::ShellText(text) => self.follow_text(&text, origin, &mut cwd.clone())?,
            Invocation::OtherScript(file) => self.found.files.extend(resolve(cwd, &file)),
            Invocation::ShellScript(file) => {
                for path in resolve(cwd, file) {
                    self.follow_shell_script(&path, origin, &mut cwd.clone())?;
                    self.found.files.insert(path);
                }
            }
            Invocation::Program(file) => {
                for path in resolve(cwd, file) {
                    if self.is_shell_script(&path)? {
                        self.follow_shell_script(&path, origin, &mut cwd.clone())?;
                    }
                    self.found.files.insert(path);
                }
            }
            Invocation::Sourced(file) => {
                for path in resolve(cwd, file) {
                    self.follow_shell_script(&path, origin, cwd)?;
                    self.found.hooks.insert(path);
                }
            }
            Invocation::Recipes { folder, files, targets } => {
                for folder in resolve(cwd, folder) {
                    self.follow_recipes(&folder, &files, &targets, origin)?;
                }
            }
            Invocation::PackageScript { folder, name } => {
                for folder in resolve(cwd, folder) {
                    self.follow_package_script(&folder, name, origin)?;
                }
            }
        }
        Ok(())
    }

    /// The text of a script that is worth following. A test is not: if `tests/a.sh` runs `app.sh`,
    /// then `app.sh` is the code under test.
    fn read_script(&mut self, path: &str) -> Result<Option<String>, T::Error> {
        if is_test(path) { Ok(None) } else { self.read(path) }
    }

    /// Whether a shell runs the program at `path`, going by its extension and its `#!` line.
    fn is_shell_script(&mut self, path: &str) -> Result<bool, T::Error> {
        if !matches!(extension(path).as_str(), "" | "sh" | "bash" | "zsh") {
            return Ok(false);
        }
        Ok(self.read_script(path)?.is_some_and(|text| !names_another_interpreter(&text)))
    }

    fn follow_shell_script(
        &mut self,
        path: &str,
        caller: Origin,
        cwd: &mut String,
    ) -> Result<(), T::Error> {
        let Some(text) = self.read_script(path)? else { return Ok(()) };
        let (folder, _) = split(path);
        self.follow_text(&text, caller.file_in(folder), cwd)
    }

    fn follow_recipes(
        &mut self,
        folder: &str,
        files: &[&str],
        targets: &[&str],
        caller: Origin,
    ) -> Result<(), T::Error> {
        let recipes = self.read_recipes(folder, files)?;
        // The lines are joined into one script, since one may examine the file that another wrote.
        // But `make` starts each line afresh in its own folder, so each gets a `cd` to there.
        let mut script = String::new();
        for line in recipes.commands(targets) {
            if !line.is_empty() {
                script += &format!("cd '{PROJECT_TOP}/{folder}'\n{line}\n");
            }
        }
        self.follow_text(&script, caller.file_in(folder), &mut folder.to_owned())
    }

    /// Reads the first of `files` that exists, and all that it includes. Every path that is tried
    /// is a hook, since a new file there would be read.
    fn read_recipes(&mut self, folder: &str, files: &[&str]) -> Result<Recipes, T::Error> {
        let mut recipes = Recipes::default();
        let mut included = Vec::new();
        for path in files.iter().flat_map(|file| resolve(folder, file)) {
            self.found.hooks.insert(path.clone());
            if let Some(text) = self.read(&path)? {
                included = recipes.read(&text);
                break;
            }
        }
        let mut seen = BTreeSet::new();
        while let Some(file) = included.pop() {
            for path in resolve(folder, &file) {
                if !seen.insert(path.clone()) {
                    continue;
                }
                if let Some(text) = self.read(&path)? {
                    included.extend(recipes.read(&text));
                }
                self.found.hooks.insert(path);
            }
        }
        Ok(recipes)
    }

    fn follow_package_script(
        &mut self,
        cwd: &str,
        wanted: &str,
        caller: Origin,
    ) -> Result<(), T::Error> {
        // `npm test` also runs `pretest` and `posttest`, so adding one of those changes the check.
        let names = [format!("pre{wanted}"), wanted.to_owned(), format!("post{wanted}")];
        self.found.package_scripts.extend(names.clone());
        let Some((path, package)) = self.nearest_package(cwd)? else { return Ok(()) };
        let (folder, _) = split(&path);
        for (name, script) in package["scripts"].as_object().into_iter().flatten() {
            if names.contains(name) || matches_wildcard(name, wanted) {
                self.found.package_scripts.insert(name.clone());
                let text = script.as_str().unwrap_or_default();
                self.follow_text(text, caller.file_in(folder), &mut folder.to_owned())?;
            }
        }
        self.found.files.insert(path);
        Ok(())
    }

    /// The path and the content of the `package.json` in `folder`, or in the nearest folder above.
    fn nearest_package(&mut self, mut folder: &str) -> Result<Option<(String, Value)>, T::Error> {
        loop {
            let path = format!("{folder}/package.json").trim_start_matches('/').to_owned();
            if let Some(text) = self.read(&path)? {
                let package = serde_json::from_str(text.trim_start_matches('\u{feff}'));
                return Ok(Some((path, package.unwrap_or_default())));
            }
            if folder.is_empty() {
                return Ok(None);
            }
            let (parent, _) = split(folder);
            folder = parent;
        }
    }
}

/// Whether to follow an invocation although its output is examined.
///
/// As a rule, such a program is the code under test. But if the check itself is
/// `sh ci.sh | grep ok`, then `ci.sh` judges the work, and only its name shows that.
fn counts_though_examined(invocation: &Invocation, origin: Origin) -> bool {
    let judges = |name: &str| !origin.is_file && has_a_judging_name(name);
    match invocation {
        // In `$(cd x && ./run)`, the paths after the `cd` depend on it.
        Invocation::ChangeFolder(_) => true,
        Invocation::ShellScript(file) | Invocation::Sourced(file) | Invocation::Program(file) => {
            judges(file)
        }
        Invocation::OtherScript(text) | Invocation::ShellText(text) => judges(text),
        Invocation::Recipes { targets, .. } => targets.iter().any(|target| judges(target)),
        Invocation::PackageScript { name, .. } => judges(name),
    }
}

fn has_a_judging_name(path: &str) -> bool {
    let (_, name) = split(path);
    words(name).iter().any(|word| is_in(word, JUDGING_WORDS))
}

/// Whether a script starts with a `#!` line that names no shell.
fn names_another_interpreter(script: &str) -> bool {
    let first_line = script.lines().next().unwrap_or_default();
    let Some(interpreter) = first_line.strip_prefix("#!") else { return false };
    !interpreter.split_whitespace().any(|word| word.ends_with("sh"))
}

/// `run-s 'test:*'` runs every script whose name starts with `test:`.
fn matches_wildcard(name: &str, pattern: &str) -> bool {
    pattern.ends_with('*') && name.starts_with(pattern.trim_end_matches('*'))
}
