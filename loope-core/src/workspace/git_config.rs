//! The config of a workspace's own repository.

/// These lead back to the user's repository, or describe how that one is stored.
const LEFT_OUT: &str = "core.bare core.worktree core.hookspath core.fsmonitor core.splitindex \
    core.repositoryformatversion extensions.refstorage extensions.worktreeconfig \
    extensions.relativeworktrees include. includeif. maintenance. lfs.storage";

const OWN: &str = "[core]\n\trepositoryformatversion = 1\n\tbare = false\n\
                   [gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n\
                   [commit]\n\tgpgsign = false\n[tag]\n\tgpgsign = false\n";

/// One line of the checkout's git config.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Whether it is the repository's, and not the user's or the system's.
    pub is_local: bool,
    pub key: String,
    pub value: String,
}

/// From the fields of `git config --list --show-scope -z`.
pub fn entries(mut fields: impl Iterator<Item = String>) -> Vec<Entry> {
    let mut entries = Vec::new();
    while let Some((scope, line)) = fields.next().zip(fields.next()) {
        let (key, value) = line.split_once('\n').unwrap_or((&line, "true"));
        let is_local = matches!(&*scope, "local" | "worktree");
        entries.push(Entry { is_local, key: key.into(), value: value.into() });
    }
    entries
}

/// A config file from the checkout's `entries`, and `more` keys and values.
pub fn for_workspace(entries: &[Entry], more: &[(String, String)]) -> String {
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    };
    let mut file = String::new();
    // An identity often comes from an include that applies only in the checkout's folder.
    let wanted = entries.iter().filter(|it| it.is_local || it.key.starts_with("user."));
    let wanted =
        wanted.filter(|it| !LEFT_OUT.split_whitespace().any(|start| it.key.starts_with(start)));
    // No step pushes, and git would take no notice of the guard against that.
    let wanted = wanted.filter(|it| !it.key.ends_with(".pushurl"));
    for (key, value) in
        wanted.map(|it| (&it.key, &it.value)).chain(more.iter().map(|(k, v)| (k, v)))
    {
        let Some((section, name)) = key.rsplit_once('.') else { continue };
        let section = match section.split_once('.') {
            Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
            None => section.into(),
        };
        file += &format!("[{section}]\n\t{name} = {}\n", quoted(value));
    }
    file + OWN
}

/// What a submodule's config may keep: each section, and its keys. None of them runs a program.
const HARMLESS: [(&str, &str); 5] = [
    (
        "core",
        "repositoryformatversion filemode bare logallrefupdates symlinks ignorecase precomposeunicode worktree",
    ),
    ("extensions", "objectformat refstorage"),
    ("remote", "url fetch"),
    ("branch", "remote merge"),
    ("submodule", "url active"),
];

/// Those lines of `config` that are written as git writes them, and are known to be harmless.
pub fn harmless(config: &str) -> String {
    let (mut kept, mut keys) = (String::new(), None);
    for line in config.lines() {
        let is_plain = !line.contains(|c: char| c == '\\' || c.is_control() && c != '\t');
        let is_known = if line.trim_start().starts_with('[') {
            let inside = line.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
            let name = inside.filter(|it| !it.contains(']')).and_then(|it| it.split(' ').next());
            keys = HARMLESS
                .iter()
                .find(|(section, _)| is_plain && name == Some(section))
                .map(|(_, keys)| keys);
            keys.is_some()
        } else {
            let key = line.trim_start_matches('\t').split_once(" = ").map(|(key, _)| key);
            is_plain && keys.is_some_and(|keys| keys.split(' ').any(|known| key == Some(known)))
        };
        kept.extend([line, "\n"].into_iter().filter(|_| is_known));
    }
    kept
}

#[test]
fn a_submodules_config_keeps_nothing_that_runs_a_program() {
    let usual = "[core]\n\tbare = false\n[remote \"origin\"]\n\turl = /a b\n";
    let planted = "\tpromisor = true\n[filter \"x\"]\n\turl = x\n[core] fsmonitor = x #]\n[include]\n\tpath = x\n";
    assert_eq!(harmless(&format!("{usual}{planted}")), usual);
}

#[test]
fn the_checkouts_own_settings_carry_over_but_not_its_places() {
    let listed = "global|alias.st\nstatus|global|user.name\nA \"B\"|local|core.hookspath\n/hooks|\
                  local|branch.v1.2.remote\norigin|worktree|core.sparsecheckout";
    let wanted = "[user]\n\tname = \"A \\\"B\\\"\"\n[branch \"v1.2\"]\n\tremote = \"origin\"\n\
                  [core]\n\tsparsecheckout = \"true\"\n";
    assert_eq!(
        for_workspace(&entries(listed.split('|').map(Into::into)), &[]),
        format!("{wanted}{OWN}")
    );
}
