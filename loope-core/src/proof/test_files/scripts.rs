//! Follows commands to the scripts and build files that they run, as the base has them.

use std::collections::{BTreeMap, BTreeSet};

use globset::GlobBuilder;
use serde_json::Value;

use super::invocation::{Run, runs, unwrapped};
use super::recipes::Recipes;
use super::shell::{self, Command, OR, TOP, UNKNOWN};
use crate::git::TreeId;
use crate::host::Trees;
use crate::text::files::{extension, is_in, is_test, split, words};

const DEEPEST: usize = 16;
const MOST_READS: usize = 200;
/// Programs that show output without judging it.
const DISPLAYS: &str = "tee cat tail head ts less more rm";
const JUDGING_WORDS: &str = "test tests check checks ci verify lint score bench";

/// The files of `base` that `command` runs when started in `folder`, in order of their paths.
///
/// An entry may be a glob, or a file such as `GNUmakefile` that would be run if it were added.
/// Files that the command only reads, and programs whose output it examines, are left out.
pub fn scripts_run_by<T: Trees>(
    trees: &mut T,
    base: &TreeId,
    folder: &str,
    command: &str,
) -> Result<Vec<String>, T::Error> {
    let Scripts { files, mut hooks, .. } = find(trees, base, folder, &[command.into()], true)?;
    for file in files {
        if is_glob(&file) || trees.read(base, &file)?.is_some() {
            hooks.insert(file);
        }
    }
    Ok(hooks.into_iter().collect())
}

#[derive(Default)]
pub(crate) struct Scripts {
    /// Paths and globs that are run.
    files: BTreeSet<String>,
    /// Paths that take effect merely by being there.
    hooks: BTreeSet<String>,
    /// The names of the `package.json` scripts that are run.
    pub package_scripts: BTreeSet<String>,
}

impl Scripts {
    /// A test for whether a path of the base is run.
    pub(crate) fn matcher(&self) -> impl Fn(&str) -> bool {
        let globs = self.files.iter().chain(&self.hooks).filter(|file| is_glob(file));
        let globs = globs.filter_map(|g| GlobBuilder::new(g).literal_separator(true).build().ok());
        let globs: Vec<_> = globs.map(|glob| glob.compile_matcher()).collect();
        move |path| {
            self.files.contains(path)
                || self.is_hook(path)
                || globs.iter().any(|g| g.is_match(path))
        }
    }

    pub(crate) fn is_hook(&self, path: &str) -> bool {
        self.hooks.contains(path)
    }
}

/// Without `follow`, nothing is read: only what `commands` name themselves is found.
pub(crate) fn find<T: Trees>(
    trees: &mut T,
    base: &TreeId,
    folder: &str,
    commands: &[String],
    follow: bool,
) -> Result<Scripts, T::Error> {
    let (found, texts, visited) = Default::default();
    let mut walk = Walk { trees, base, follow, found, texts, visited, depth: 0, in_file: false };
    for command in commands {
        walk.text(command, folder, &mut folder.to_owned())?;
    }
    Ok(walk.found)
}

struct Walk<'a, T> {
    trees: &'a mut T,
    base: &'a TreeId,
    follow: bool,
    found: Scripts,
    texts: BTreeMap<String, Option<String>>,
    /// Shell text, and the folder in which it ran.
    visited: BTreeSet<(u64, String)>,
    depth: usize,
    in_file: bool,
}

impl<T: Trees> Walk<'_, T> {
    fn read(&mut self, path: &str) -> Result<Option<String>, T::Error> {
        let is_new = !self.texts.contains_key(path) && !is_glob(path);
        if self.follow && is_new && self.texts.len() < MOST_READS {
            self.texts.insert(path.into(), self.trees.read(self.base, path)?);
        }
        Ok(self.texts.get(path).cloned().flatten())
    }

    /// `home` holds the script, and `cwd` is where it runs.
    fn text(&mut self, text: &str, home: &str, cwd: &mut String) -> Result<(), T::Error> {
        let key = (crate::naming::stable_hash(text.as_bytes()), format!("{home}\0{cwd}"));
        if self.depth < DEEPEST && self.visited.insert(key) {
            self.depth += 1;
            self.commands(&shell::parse(text, home), false, home, cwd)?;
            self.depth -= 1;
        }
        Ok(())
    }

    fn file_text(&mut self, text: &str, home: &str, cwd: &mut String) -> Result<(), T::Error> {
        let outer = std::mem::replace(&mut self.in_file, true);
        self.text(text, home, cwd)?;
        self.in_file = outer;
        Ok(())
    }

    fn commands(
        &mut self,
        commands: &[Command],
        captured: bool,
        home: &str,
        cwd: &mut String,
    ) -> Result<(), T::Error> {
        for (at, command) in commands.iter().enumerate() {
            let examined = captured || is_examined(command, &commands[at + 1..]);
            self.commands(&command.captured, true, home, &mut cwd.clone())?;
            self.commands(&command.group, examined, home, &mut cwd.clone())?;
            for run in runs(&command.words) {
                if !examined || self.judges_though_examined(&run) {
                    self.run(run, home, cwd)?;
                }
            }
        }
        Ok(())
    }

    /// A program whose output is examined is the code under test, but `sh ci.sh | grep ok` as a
    /// check is still about `ci.sh`.
    fn judges_though_examined(&self, run: &Run) -> bool {
        let is_a_test = |name: &str| {
            !self.in_file && words(split(name).1).iter().any(|word| is_in(word, JUDGING_WORDS))
        };
        match run {
            Run::Enter(_) => true,
            Run::Shell(name) | Run::Sourced(name) | Run::Program(name) => is_a_test(name),
            Run::Other(name) | Run::Inline(name) => is_a_test(name),
            Run::Recipes { targets, .. } => targets.iter().any(|target| is_a_test(target)),
            Run::Package { script, .. } => is_a_test(script),
        }
    }

    fn run(&mut self, run: Run, home: &str, cwd: &mut String) -> Result<(), T::Error> {
        match run {
            Run::Enter(folder) => *cwd = resolve(cwd, folder).next().unwrap_or(cwd.clone()),
            Run::Inline(text) => self.text(&text, home, &mut cwd.clone())?,
            Run::Other(file) => self.found.files.extend(resolve(cwd, &file)),
            Run::Shell(file) | Run::Program(file) => {
                for path in resolve(cwd, file) {
                    self.script(&path, matches!(run, Run::Shell(_)), &mut cwd.clone())?;
                    self.found.files.insert(path);
                }
            }
            Run::Sourced(file) => {
                for path in resolve(cwd, file) {
                    self.script(&path, true, cwd)?;
                    self.found.hooks.insert(path);
                }
            }
            Run::Recipes { folder, files, targets } => {
                resolve(cwd, folder).try_for_each(|at| self.recipes(&at, &files, &targets))?;
            }
            Run::Package { folder, script } => {
                resolve(cwd, folder).try_for_each(|at| self.package(&at, script))?;
            }
        }
        Ok(())
    }

    fn script(&mut self, path: &str, is_shell: bool, cwd: &mut String) -> Result<(), T::Error> {
        // What a test runs is the code under test.
        if is_test(path) || !(is_shell || matches!(&*extension(path), "" | "sh" | "bash" | "zsh")) {
            return Ok(());
        }
        let Some(text) = self.read(path)? else { return Ok(()) };
        let shebang = text.lines().next().and_then(|line| line.strip_prefix("#!"));
        if is_shell || shebang.is_none_or(|line| line.split_whitespace().any(|w| w.ends_with("sh")))
        {
            self.file_text(&text, split(path).0, cwd)?;
        }
        Ok(())
    }

    fn recipes(&mut self, cwd: &str, files: &[&str], targets: &[&str]) -> Result<(), T::Error> {
        let (mut recipes, mut included) = (Recipes::default(), Vec::new());
        for path in files.iter().flat_map(|file| resolve(cwd, file)) {
            self.found.hooks.insert(path.clone());
            if let Some(text) = self.read(&path)? {
                included = recipes.read(&text);
                break;
            }
        }
        let mut seen = BTreeSet::new();
        while let Some(file) = included.pop() {
            for path in resolve(cwd, &file).filter(|path| seen.insert(path.clone())) {
                included.extend(recipes.read(&self.read(&path)?.unwrap_or_default()));
                self.found.hooks.insert(path);
            }
        }
        // Each line starts in the same folder, but a later one may examine an earlier one's output.
        let lines = recipes.commands(targets).into_iter().filter(|line| !line.is_empty());
        let lines = lines.map(|line| format!("cd '{TOP}/{cwd}'\n{line}\n"));
        self.file_text(&lines.collect::<String>(), cwd, &mut cwd.to_owned())
    }

    fn package(&mut self, mut folder: &str, script: &str) -> Result<(), T::Error> {
        let names = ["pre", "", "post"].map(|when| format!("{when}{script}"));
        self.found.package_scripts.extend(names.clone());
        let (path, text) = loop {
            let path = format!("{folder}/package.json").trim_start_matches('/').to_owned();
            match self.read(&path)? {
                Some(text) => break (path, text),
                None if folder.is_empty() => return Ok(()),
                None => folder = split(folder).0,
            }
        };
        self.found.files.insert(path);
        let package: Value =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
        let prefix = script.strip_suffix('*').map(|prefix| prefix.trim_end_matches('*'));
        for (name, text) in package["scripts"].as_object().into_iter().flatten() {
            if names.contains(name) || prefix.is_some_and(|prefix| name.starts_with(prefix)) {
                self.found.package_scripts.insert(name.clone());
                self.file_text(text.as_str().unwrap_or_default(), folder, &mut folder.to_owned())?;
            }
        }
        Ok(())
    }
}

/// Whether one of the `later` commands takes the output of `command` and does more than show it.
fn is_examined(command: &Command, later: &[Command]) -> bool {
    const FURTHEST: usize = 50;
    let examines = |reader: &Command| {
        reader.piped || unwrapped(&reader.words).first().is_none_or(|name| !is_in(name, DISPLAYS))
    };
    let mut later = later.iter().take(FURTHEST);
    if command.piped {
        let pipeline =
            later.scan(true, |fed, next| std::mem::replace(fed, next.piped).then_some(next));
        let mut programs = pipeline.map(|reader| unwrapped(&reader.words).first());
        return programs.any(|name| name.is_none_or(|name| !is_in(name, DISPLAYS)));
    }
    let Some(file) = &command.output_file else { return false };
    let reads = |reader: &Command| reader.words.contains(file);
    later.any(|next| (reads(next) && examines(next)) || next.captured.iter().any(reads))
}

fn is_glob(path: &str) -> bool {
    path.contains(['*', '?'])
}

/// The paths in the project that `word` stands for in `cwd`.
fn resolve(cwd: &str, word: &str) -> impl Iterator<Item = String> + use<> {
    let one = |word: &str| {
        // A path that starts with an unknown variable most often starts at the top.
        let (start, rest) = match word.strip_prefix([TOP, UNKNOWN]) {
            Some(rest) if word.starts_with(TOP) || rest.starts_with('/') => ("", rest),
            None if !word.starts_with(['/', '~']) => (cwd, word),
            _ => return None,
        };
        let mut parts = Vec::new();
        for part in start.split('/').chain(rest.split('/')) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()?),
                _ => parts.push(part),
            }
        }
        // A name of which nothing is known would match every file in its folder.
        let is_nameless = parts.last().is_some_and(|name| name.chars().all(|c| c == UNKNOWN));
        (!is_nameless).then(|| parts.join("/").replace(UNKNOWN, "*"))
    };
    word.split(OR).filter_map(one).collect::<Vec<_>>().into_iter()
}
