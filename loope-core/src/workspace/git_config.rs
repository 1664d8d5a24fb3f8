//! The config of a workspace's own repository.

/// These lead back to the user's repository, or describe how that one is stored.
const LEFT_OUT: &str = "core.bare core.worktree core.hookspath core.fsmonitor core.splitindex \
    core.repositoryformatversion extensions.refstorage extensions.worktreeconfig \
    extensions.relativeworktrees include. includeif. maintenance. lfs.storage";

const OWN: &str = "[core]\n\trepositoryformatversion = 1\n\tbare = false\n\
                   [gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n";

/// A config file from the fields of the checkout's `git config --list --show-scope -z`.
pub fn for_workspace(mut fields: impl Iterator<Item = String>) -> String {
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    };
    let mut file = String::new();
    while let Some((scope, entry)) = fields.next().zip(fields.next()) {
        let (key, value) = entry.split_once('\n').unwrap_or((&entry, "true"));
        // An identity often comes from an include that applies only in the checkout's folder.
        let is_wanted = matches!(&*scope, "local" | "worktree") || key.starts_with("user.");
        if !is_wanted || LEFT_OUT.split_whitespace().any(|start| key.starts_with(start)) {
            continue;
        }
        let Some((section, name)) = key.rsplit_once('.') else { continue };
        let section = match section.split_once('.') {
            Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
            None => section.into(),
        };
        file += &format!("[{section}]\n\t{name} = {}\n", quoted(value));
    }
    file + OWN
}

#[test]
fn the_checkouts_own_settings_carry_over_but_not_its_places() {
    let listed = "global|alias.st\nstatus|global|user.name\nA \"B\"|local|core.hookspath\n/hooks|\
                  local|branch.v1.2.remote\norigin|worktree|core.sparsecheckout";
    let wanted = "[user]\n\tname = \"A \\\"B\\\"\"\n[branch \"v1.2\"]\n\tremote = \"origin\"\n\
                  [core]\n\tsparsecheckout = \"true\"\n";
    assert_eq!(for_workspace(listed.split('|').map(Into::into)), format!("{wanted}{OWN}"));
}
