//! The places and variables that no confined step may read.

/// Written as the tools' caches are.
pub(super) const PLACES: &str = "\
    ~/.ssh $GNUPGHOME|~/.gnupg ~/.aws ~/.azure ~/.kube ~/.oci ~/.docker/config.json \
    $CLOUDSDK_CONFIG|~/.config/gcloud $GH_CONFIG_DIR|$XDG_CONFIG_HOME/gh|~/.config/gh \
    $XDG_CONFIG_HOME/glab-cli|~/.config/glab-cli $XDG_CONFIG_HOME/hub|~/.config/hub \
    $XDG_CONFIG_HOME/github-copilot|~/.config/github-copilot \
    ~/.git-credentials $XDG_CONFIG_HOME/git/credentials|~/.config/git/credentials ~/.netrc \
    ~/.pypirc ~/.gem/credentials $CARGO_HOME/credentials.toml|~/.cargo/credentials.toml \
    $CARGO_HOME/credentials|~/.cargo/credentials ~/.terraform.d/credentials.tfrc.json \
    ~/.vault-token ~/.pgpass ~/.password-store ~/.config/op ~/.config/1Password ~/.config/rclone \
    ~/.config/sops $XDG_DATA_HOME/keyrings|~/.local/share/keyrings ~/.local/share/kwalletd ~/.pki \
    ~/.bash_history ~/.zsh_history ~/.local/share/fish/fish_history \
    ~/.mozilla ~/.config/mozilla ~/.thunderbird ~/.config/google-chrome ~/.config/chromium \
    ~/.config/BraveSoftware ~/.config/microsoft-edge ~/.config/vivaldi ~/.config/opera \
    ~/snap/firefox ~/snap/chromium ~/.var/app";

/// In the home folder.
pub(super) const ON_MACOS: [&str; 9] = [
    "Library/Keychains",
    "Library/Cookies",
    "Library/Safari",
    "Library/Mail",
    "Library/Application Support/Arc",
    "Library/Application Support/BraveSoftware",
    "Library/Application Support/Firefox",
    "Library/Application Support/Google/Chrome",
    "Library/Application Support/Microsoft Edge",
];

pub(super) const VARIABLES: &str =
    "GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN";
