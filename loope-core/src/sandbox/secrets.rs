//! The places and variables that no confined step may read.

use std::path::{Path, PathBuf};

use super::logins::{CLAUDE_STATE, cli_folder};
use super::machine::{Entry, FileKind, Machine};
use crate::agent::Dialect;

/// Keys and tokens. `$NAME|~/a` is the path in that variable, and also `a` in the home folder.
const KEYS: &str = "\
    ~/.ssh $GNUPGHOME|~/.gnupg ~/.aws $AZURE_CONFIG_DIR|~/.azure ~/.kube ~/.oci \
    $DOCKER_CONFIG/config.json|~/.docker/config.json \
    $CLOUDSDK_CONFIG|~/.config/gcloud $GH_CONFIG_DIR|$XDG_CONFIG_HOME/gh|~/.config/gh \
    $GLAB_CONFIG_DIR|$XDG_CONFIG_HOME/glab-cli|~/.config/glab-cli $XDG_CONFIG_HOME/hub|~/.config/hub \
    $XDG_CONFIG_HOME/github-copilot|~/.config/github-copilot \
    ~/.git-credentials $XDG_CONFIG_HOME/git/credentials|~/.config/git/credentials $NETRC|~/.netrc \
    ~/.pypirc ~/.gem/credentials $CARGO_HOME/credentials.toml|~/.cargo/credentials.toml \
    $CARGO_HOME/credentials|~/.cargo/credentials ~/.terraform.d/credentials.tfrc.json \
    ~/.vault-token $PGPASSFILE|~/.pgpass $PASSWORD_STORE_DIR|~/.password-store ~/.config/op \
    $RCLONE_CONFIG|~/.config/rclone ~/.config/sops $AWS_CONFIG_FILE $OCI_CLI_CONFIG_FILE \
    $REGISTRY_AUTH_FILE $DOCKER_CERT_PATH";

/// Keyrings, histories and profiles. They are large, and nobody links their parts elsewhere.
const PRIVATE: &str = "\
    ~/.config/1Password $XDG_DATA_HOME/keyrings|~/.local/share/keyrings ~/.local/share/kwalletd ~/.pki \
    $HISTFILE|~/.bash_history ~/.zsh_history ~/.local/share/fish/fish_history \
    ~/.mozilla ~/.config/mozilla ~/.thunderbird ~/.config/google-chrome ~/.config/chromium \
    ~/.config/BraveSoftware ~/.config/microsoft-edge ~/.config/vivaldi ~/.config/opera \
    ~/snap/firefox ~/snap/chromium ~/.var/app";

const PRIVATE_ON_MACOS: [&str; 9] = [
    "~/Library/Keychains",
    "~/Library/Cookies",
    "~/Library/Safari",
    "~/Library/Mail",
    "~/Library/Application Support/Arc",
    "~/Library/Application Support/BraveSoftware",
    "~/Library/Application Support/Firefox",
    "~/Library/Application Support/Google/Chrome",
    "~/Library/Application Support/Microsoft Edge",
];

/// A variable whose name ends so, such as `GOOGLE_APPLICATION_CREDENTIALS`, has the paths of keys.
const NAMES_A_KEY: &str = "\
    KUBECONFIG _CREDENTIALS _CREDENTIALS_FILE _CREDENTIAL_FILE _CREDENTIAL_FILE_OVERRIDE _KEY_FILE \
    _KEYFILE _KEY_PATH _PRIVATE_KEY _SSH_KEY _TOKEN_FILE _PASSWORD_FILE _SECRET_FILE";

/// A history that is off leads to `/dev/null`, and Nix links settings into its store. Anybody can read these.
const PUBLIC: [&str; 4] = ["/dev", "/usr", "/nix/store", "/gnu/store"];

/// How far a folder of keys is searched for links, such as `~/.ssh/keys/work/id`.
const DEEPEST_LINK: usize = 3;
const MOST_NAMES: usize = 500;

pub(super) const VARIABLES: &str =
    "GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN";

/// The user's keys and every agent's login, each where it really is.
pub fn hidden_places(machine: Machine, checkout: &Path) -> Vec<PathBuf> {
    let mut keys: Vec<_> = KEYS.split_whitespace().flat_map(|it| machine.places(it)).collect();
    keys.extend(named_by_variables(machine, checkout));
    keys.retain(|path| can_be_hidden(machine, path));

    let mut hidden: Vec<_> = keys.iter().flat_map(|it| with_its_links(machine, it)).collect();
    hidden.extend(PRIVATE.split_whitespace().flat_map(|it| machine.places(it)));
    if machine.is_macos {
        hidden.extend(PRIVATE_ON_MACOS.iter().filter_map(|it| machine.place(it)));
    }
    hidden.extend(logins(machine));
    hidden.retain(|path| can_be_hidden(machine, path));
    hidden.sort();
    hidden.dedup();
    hidden
}

/// `.env` and `.env.local` at the top of the `checkout`. A step has its own copy of one that is among
/// `copied`, but a copied link still leads to the user's file.
pub(super) fn env_files(machine: Machine, checkout: &Path, copied: &[String]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for name in machine.disk.names(checkout, usize::MAX) {
        if name != ".env" && !name.starts_with(".env.") {
            continue;
        }
        let path = checkout.join(&name);
        // A folder of that name is a Python environment.
        if let Some(Entry { kind: FileKind::File { .. }, is_link }) = machine.disk.entry(&path)
            && !(is_link && copied.contains(&name))
        {
            files.push(machine.disk.resolve(&path));
        }
    }
    files
}

/// `folder`, and where the links in it lead. `~/.ssh/id_ed25519` may be a link into `~/dotfiles`, and it
/// is the file there that a step would read.
pub(super) fn with_its_links(machine: Machine, folder: &Path) -> Vec<PathBuf> {
    let mut found = vec![folder.to_owned()];
    add_targets_of_links(machine, folder, DEEPEST_LINK, &mut found);
    found
}

/// A CLI may have been told to keep its files right in the home folder.
fn can_be_hidden(machine: Machine, path: &Path) -> bool {
    !machine.holds_the_home(path) && !PUBLIC.iter().any(|public| path.starts_with(public))
}

fn named_by_variables(machine: Machine, checkout: &Path) -> Vec<PathBuf> {
    let names_a_key = |name: &str| NAMES_A_KEY.split_whitespace().any(|end| name.ends_with(end));
    let values = machine.variables.iter().filter(|(name, _)| names_a_key(name));
    let paths = values.flat_map(|(_, value)| value.split(':'));
    let placed = |path: &str| {
        if path.starts_with("~/") {
            return machine.place(path);
        }
        let whole = machine.disk.resolve(&checkout.join(path));
        // Any other value is a key itself, or a word such as `true`.
        let is_a_file = matches!(machine.kind(&whole), Some(FileKind::File { .. }));
        (path.starts_with('/') || is_a_file).then_some(whole)
    };
    paths.filter_map(placed).collect()
}

fn add_targets_of_links(machine: Machine, folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    for name in machine.disk.names(folder, MOST_NAMES) {
        let mut path = folder.join(name);
        let Some(entry) = machine.disk.entry(&path) else { continue };
        if entry.is_link {
            path = machine.disk.resolve(&path);
            if !can_be_hidden(machine, &path) {
                continue;
            }
            found.push(path.clone());
        }
        if entry.kind == FileKind::Folder && depth > 1 {
            add_targets_of_links(machine, &path, depth - 1, found);
        }
    }
}

/// Each CLI's folder, and the logins in it, which may be links too.
fn logins(machine: Machine) -> Vec<PathBuf> {
    let mut found = machine.places(CLAUDE_STATE);
    for cli in Dialect::BUILT_IN.into_iter().filter_map(Dialect::named).filter_map(cli_folder) {
        for folder in machine.places(cli.place) {
            let logins = cli.keys().map(|name| folder.join(name));
            let links = logins.filter(|it| machine.disk.entry(it).is_some_and(|it| it.is_link));
            found.extend(links.map(|link| machine.disk.resolve(&link)));
            found.push(folder);
        }
    }
    found
}
