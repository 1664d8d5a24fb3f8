//! What an agent's shell has added to the environment, when it is an agent that calls Loope.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

type Variables = BTreeMap<OsString, OsString>;

/// What claude gives its shell to reach its session. With the first two, a step could send that
/// session, which is not confined, a message in the user's name.
const CLAUDES_SESSION: [&str; 3] =
    ["CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_CHILD_NOTES_DIR"];

/// The settings of git that gemini's shell overrides, after any that the user has put in the
/// environment. With them a push would skip the user's `pre-push` hook, and could not log in.
const GEMINIS_OVERRIDES: [(&str, &str); 7] = [
    ("credential.helper", ""),
    ("core.fsmonitor", ""),
    ("core.hooksPath", ""),
    ("core.sshCommand", ""),
    ("core.pager", "cat"),
    ("core.editor", ""),
    ("sequence.editor", ""),
];

/// Takes out of `variables` what would make Loope work otherwise than in the user's own terminal.
pub fn forget_the_caller(variables: &mut Variables) {
    for name in CLAUDES_SESSION {
        variables.remove(OsStr::new(name));
    }
    if value(variables, "GEMINI_CLI").is_some() {
        give_git_its_settings_back(variables);
    }
}

fn value<'a>(variables: &'a Variables, name: &str) -> Option<&'a str> {
    variables.get(OsStr::new(name))?.to_str()
}

fn give_git_its_settings_back(variables: &mut Variables) {
    let count = value(variables, "GIT_CONFIG_COUNT").and_then(|it| it.parse::<usize>().ok());
    for index in (0..count.unwrap_or(0)).rev() {
        let key = format!("GIT_CONFIG_KEY_{index}");
        let setting = format!("GIT_CONFIG_VALUE_{index}");
        let pair = value(variables, &key).zip(value(variables, &setting));
        if !pair.is_some_and(|pair| GEMINIS_OVERRIDES.contains(&pair)) {
            break;
        }
        variables.remove(OsStr::new(&key));
        variables.remove(OsStr::new(&setting));
        variables.insert("GIT_CONFIG_COUNT".into(), index.to_string().into());
    }
    // The system's settings are where git-lfs and the keychain of macOS are set up.
    if value(variables, "GIT_CONFIG_SYSTEM") == Some("/dev/null") {
        variables.remove(OsStr::new("GIT_CONFIG_SYSTEM"));
        variables.remove(OsStr::new("GIT_CONFIG_NOSYSTEM"));
    }
}

#[test]
fn only_under_gemini_are_its_overrides_dropped_and_the_users_own_stay() {
    let of = |text: &str| -> Variables {
        let pairs = text.split_whitespace().filter_map(|it| it.split_once('='));
        pairs.map(|(name, value)| (name.into(), value.into())).collect()
    };
    let forgetting = |text: &str| {
        let mut variables = of(text);
        forget_the_caller(&mut variables);
        variables
    };
    let own = "GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=mine";
    let all = format!(
        "{own} GIT_CONFIG_KEY_1=core.hooksPath GIT_CONFIG_VALUE_1= GIT_CONFIG_COUNT=2 \
         GIT_CONFIG_SYSTEM=/dev/null GIT_CONFIG_NOSYSTEM=1"
    );
    assert_eq!(forgetting(&all), of(&all));
    assert_eq!(
        forgetting(&format!("GEMINI_CLI=1 {all}")),
        of(&format!("GEMINI_CLI=1 {own} GIT_CONFIG_COUNT=1"))
    );
}
