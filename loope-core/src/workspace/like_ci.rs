//! The variables that make the tools in a fresh clone act as they do on a new CI machine.

/// For a clone whose commands would otherwise get the values that `now` gives. `nonce` must differ
/// from that of every earlier clone.
pub fn variables(
    now: impl Fn(&str) -> Option<String>,
    nonce: u64,
    sets_ci: bool,
) -> Vec<(String, String)> {
    let extended = |name: &'static str, between: &str, more: String| match now(name) {
        Some(own) if !own.is_empty() => (name, format!("{own}{between}{more}")),
        _ => (name, more),
    };
    let mut all = vec![
        // Go reuses a test's result only under the same GODEBUG, and ignores a key that it does not
        // know. `GOFLAGS=-count=1` would hide the user's `go env -w`, and Makefiles pass it to `go build`.
        extended("GODEBUG", ",", format!("loopeclone={nonce}")),
        ("TURBO_FORCE", "true".into()),
        ("NX_SKIP_NX_CACHE", "true".into()),
        extended("GRADLE_OPTS", " ", "-Dorg.gradle.caching=false".into()),
    ];
    if sets_ci {
        // Jest, Vitest and insta then fail a test whose snapshot is missing, and do not write one.
        all.push(("CI", "true".into()));
    }
    all.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

#[test]
fn the_users_own_options_stay() {
    let all = variables(|name| (name == "GODEBUG").then(|| "http2client=0".into()), 7, true);
    let value = |name: &str| &all.iter().find(|(known, _)| known == name).unwrap().1;
    assert_eq!(value("GODEBUG"), "http2client=0,loopeclone=7");
    assert_eq!(value("GRADLE_OPTS"), "-Dorg.gradle.caching=false");
}
