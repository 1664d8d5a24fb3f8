//! Telling from a step's output what the sandbox kept from it, and which line would allow that.

use std::path::{Path, PathBuf};

use super::access::{Access, is_in};
use super::machine::{FileKind, Machine};
use crate::text::{one_line, strip_colours};

const DENIED: [&str; 5] =
    ["permission denied", "eacces", "operation not permitted", "eperm", "accessdenied"];
/// ssh names no path when it has no key, no agent or no list of hosts.
const SSH_FAILS: [&str; 2] = ["permission denied (publickey", "host key verification failed"];
/// Some tools name the path first, and the cause some lines later.
const LINES_ABOVE: usize = 4;
/// npm does it the other way round.
const LINES_BELOW: usize = 2;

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
            None if is_connecting => for_some_socket(access, machine),
            None => None,
        }
    })
}

fn for_a_path(path: &Path, access: &Access, machine: Machine) -> Option<String> {
    let kind = machine.kind(path);
    let name = shown(path);
    if kind == Some(FileKind::Other) && !access.may_connect(path) {
        return Some(format!("the sandbox closes the socket {name}. {}", allow("write", path)));
    }
    if kind.is_some() && !access.may_read(path) {
        return Some(format!("the sandbox lets no such step read {name}. {}", allow("read", path)));
    }
    let is_a_program = matches!(kind, Some(FileKind::File { is_executable: true, .. }));
    let has_another_cause =
        !machine.disk.is_writable(path) || is_a_program || path.starts_with("/proc");
    if access.may_write(path) || has_another_cause {
        return None;
    }
    let grant = grant_for(path, machine);
    let mut advice =
        format!("the sandbox lets no such step write {name}. {}", allow("write", &grant));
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

fn for_some_socket(access: &Access, machine: Machine) -> Option<String> {
    let is_a_socket = |path: &&PathBuf| machine.kind(path) == Some(FileKind::Other);
    let mut closed = access.closed.iter().filter(is_a_socket).filter(|it| !access.may_connect(it));
    // It is Docker's that tests tend to need.
    let dockers = closed.clone().find(|socket| socket.ends_with("docker.sock"));
    let socket = dockers.or_else(|| closed.next())?;
    let name = shown(socket);
    Some(format!("the sandbox closes sockets such as {name}. {}", allow("write", socket)))
}

fn for_ssh(access: &Access, machine: Machine) -> Option<String> {
    let keys = machine.place("~/.ssh").filter(|keys| machine.kind(keys).is_some())?;
    (!is_in(&keys, &access.read))
        .then(|| format!("the sandbox lets no step use your SSH keys. {}", allow("read", &keys)))
}

fn shown(path: &Path) -> String {
    one_line(&path.to_string_lossy(), 500)
}

fn allow(verb: &str, path: &Path) -> String {
    let quoted = serde_json::Value::from(shown(path));
    format!("To allow that, add `sandbox_{verb} = [{quoted}]` to ~/.config/loope/config.toml")
}
