//! Telling from a step's output what the sandbox kept from it, and which line would allow that.

use std::path::{Path, PathBuf};

use super::access::{Access, is_in};
use super::machine::{FileKind, Machine};
use crate::text::{one_line, strip_colours};

const DENIED: [&str; 5] =
    ["permission denied", "eacces", "operation not permitted", "eperm", "accessdenied"];
/// ssh names no path when it has no key, no agent or no list of hosts.
const SSH_FAILS: [&str; 2] = ["permission denied (publickey", "host key verification failed"];
/// Nor does SQLite, when it cannot write.
const SQLITE_FAILS: [&str; 2] =
    ["attempt to write a readonly database", "unable to open database file"];
/// Some tools name the path first, and the cause some lines later.
const LINES_ABOVE: usize = 4;
/// npm does it the other way round.
const LINES_BELOW: usize = 2;
/// In one closed folder.
const MOST_SOCKETS: usize = 50;

/// The absolute paths in `line`, the last first. Only a quoted one can have spaces.
fn paths_in(line: &str) -> Vec<&str> {
    let quotes = ['\'', '"', '`', '‘', '’'];
    let quoted = line.split(quotes).skip(1).step_by(2);
    let bare = line.split(|c: char| c.is_whitespace() || quotes.contains(&c) || "()=".contains(c));
    let bare = bare.map(|word| word.trim_end_matches([':', ',', '.', ';']));
    // A shell starts its complaint with its own path.
    let bare = bare.skip(usize::from(line.matches(": ").count() > 1));
    let all = bare.chain(quoted).map(|word| word.strip_prefix("unix://").unwrap_or(word));
    let all: Vec<_> = all.filter(|word| word.starts_with('/')).collect();
    all.into_iter().rev().collect()
}

/// What to tell of the first thing that `output` says was denied, if it is `access` that denies it.
pub fn advice(output: &str, access: &Access, machine: Machine) -> Option<String> {
    let output = strip_colours(output);
    let lines: Vec<_> = output.lines().collect();
    (0..lines.len()).find_map(|at| {
        let line = lines[at].to_ascii_lowercase();
        if SSH_FAILS.iter().any(|words| line.contains(words)) {
            return for_ssh(access, machine);
        }
        if SQLITE_FAILS.iter().any(|words| line.contains(words)) {
            return Some(for_a_database(&lines[..=at], access, machine));
        }
        if !DENIED.iter().any(|words| line.contains(words)) {
            return None;
        }
        let above = lines[at.saturating_sub(LINES_ABOVE)..=at].iter().rev();
        let near: Vec<_> = above.chain(lines[at + 1..].iter().take(LINES_BELOW)).copied().collect();
        let is_connecting = near.iter().any(|line| line.to_ascii_lowercase().contains("connect"));
        // Python names no socket, and the lines before are its traceback.
        let searched = if is_connecting { &near[..1] } else { &near[..] };
        match searched.iter().flat_map(|line| paths_in(line)).next() {
            Some(path) => for_a_path(&machine.disk.resolve(path.as_ref()), access, machine),
            None if is_connecting => for_some_socket(&output, access, machine),
            None => None,
        }
    })
}

fn for_a_path(path: &Path, access: &Access, machine: Machine) -> Option<String> {
    let kind = machine.kind(path);
    let name = shown(path);
    if kind == Some(FileKind::Other) && !access.may_connect(path) {
        return Some(format!(
            "the sandbox closes the socket {name}. {}",
            allow("write", path, machine)
        ));
    }
    if kind.is_some() && !access.may_read(path) {
        return Some(format!(
            "the sandbox lets no such step read {name}. {}",
            allow("read", path, machine)
        ));
    }
    let is_a_program = matches!(kind, Some(FileKind::File { is_executable: true, .. }));
    let has_another_cause =
        !machine.disk.is_writable(path) || is_a_program || path.starts_with("/proc");
    if access.may_write(path) || has_another_cause {
        return None;
    }
    let grant = grant_for(path, machine);
    let mut advice =
        format!("the sandbox lets no such step write {name}. {}", allow("write", &grant, machine));
    if machine.kind(&grant).is_none() && grant == path {
        advice += ". If it is to be a file, make it first";
    }
    Some(advice)
}

/// The folder that has `path`, since the next name that a tool makes there is often another. But the
/// whole home folder would open the user's shell profiles.
fn grant_for(path: &Path, machine: Machine) -> PathBuf {
    let mut grant = path;
    let is_a_folder = |path: &Path| machine.kind(path) == Some(FileKind::Folder);
    while !is_a_folder(grant) {
        match grant.parent() {
            Some(above)
                if above.parent().is_some() && Some(above) != machine.place("~").as_deref() =>
            {
                grant = above;
            }
            _ => break,
        }
    }
    grant.into()
}

/// The output may show the database's path in the test's source, or in a variable's value.
fn for_a_database(lines: &[&str], access: &Access, machine: Machine) -> String {
    let is_a_database =
        |path: &&str| [".db", ".sqlite", ".sqlite3"].iter().any(|it| path.ends_with(it));
    let values = machine.variables.values().map(|value| value.trim_start_matches("sqlite:///"));
    let named = lines
        .iter()
        .rev()
        .flat_map(|line| paths_in(line))
        .chain(values.filter(|it| it.starts_with('/')));
    let mut paths = named.filter(is_a_database).map(|path| machine.disk.resolve(path.as_ref()));
    paths.find_map(|path| for_a_path(&path, access, machine)).unwrap_or_else(|| {
        let config = users_config(machine);
        format!(
            "the sandbox lets no such step write a database outside its workspace. To allow that, \
             add the database's folder to `sandbox_write` in {config}"
        )
    })
}

fn for_some_socket(output: &str, access: &Access, machine: Machine) -> Option<String> {
    let inside = |path: &PathBuf| {
        let names = machine.disk.names(path, MOST_SOCKETS);
        Vec::from_iter(names.iter().map(|name| path.join(name)))
    };
    let mut closed = access.closed.clone();
    closed.extend(access.closed.iter().flat_map(inside));
    closed.retain(|path| machine.kind(path) == Some(FileKind::Other) && !access.may_connect(path));
    let is_named =
        |path: &PathBuf| path.file_name().is_some_and(|it| output.contains(&*it.to_string_lossy()));
    // It is Docker's that tests tend to need.
    let socket =
        closed.iter().min_by_key(|path| (!is_named(path), !path.ends_with("docker.sock")))?;
    let name = shown(socket);
    Some(format!("the sandbox closes sockets such as {name}. {}", allow("write", socket, machine)))
}

fn for_ssh(access: &Access, machine: Machine) -> Option<String> {
    let keys = machine.place("~/.ssh").filter(|keys| machine.kind(keys).is_some())?;
    (!is_in(&keys, &access.read)).then(|| {
        format!("the sandbox lets no step use your SSH keys. {}", allow("read", &keys, machine))
    })
}

fn shown(path: &Path) -> String {
    one_line(&path.to_string_lossy(), 500)
}

fn allow(verb: &str, path: &Path, machine: Machine) -> String {
    let (quoted, config) = (serde_json::Value::from(shown(path)), users_config(machine));
    format!(
        "To allow that, put `sandbox_{verb} = [{quoted}]` in {config}, or add to the list there"
    )
}

fn users_config(machine: Machine) -> String {
    let moved = machine.variable("XDG_CONFIG_HOME").filter(|folder| folder.starts_with('/'));
    format!("{}/loope/config.toml", moved.as_deref().unwrap_or("~/.config"))
}
