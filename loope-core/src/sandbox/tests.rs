//! The sandbox's policy, with no process.

use std::path::{Path, PathBuf};

use crate::agent::Dialect;
use crate::sandbox::{Access, Grants, Occupant, Paths, advice, grants, profile};
use crate::settings::{Layer, resolve};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const DIALECTS: [Dialect; 5] =
    [Dialect::Claude, Dialect::Codex, Dialect::Gemini, Dialect::OpenCode, Dialect::Plain];

fn granted(occupant: Occupant, variables: &[(&str, &str)], change: impl Fn(&mut Paths)) -> Grants {
    let usual = [("HOME", "/h"), ("PATH", "/h/.cargo/bin:/h/go/bin:/usr/bin")];
    let variable =
        |name: &str| variables.iter().chain(&usual).find(|it| it.0 == name).map(|it| it.1.into());
    // A step has made this link.
    let resolve = |path: &Path| if path.ends_with("link") { "/h".into() } else { path.into() };
    let mut paths = Paths {
        variable: &variable,
        resolve: &resolve,
        is_installed: &|_| true,
        is_in_the_workspace: &|_| false,
        names_in: &|_| {
            "work.config.toml notes.md skills auth.json sessions state_5.sqlite"
                .split(' ')
                .map(Into::into)
                .collect()
        },
        is_macos: false,
        guarded: vec!["/tmp/shop".into(), "/h/.cache/loope/workspaces".into()],
        config: Some("/h/.config/loope".into()),
        renewals: Some("/h/.cache/loope/logins".into()),
        workspace: vec!["/h/.cache/loope/workspaces/shop/0/shop".into()],
        temp: "/tmp/own".into(),
        isolated_home: None,
        also_write: Vec::new(),
        also_read: Vec::new(),
    };
    change(&mut paths);
    grants(occupant, &paths)
}

fn occupants() -> Vec<Occupant> {
    let agents =
        DIALECTS.into_iter().flat_map(|it| [Occupant::Implementer(it), Occupant::Reader(it)]);
    agents.chain([Occupant::Command]).collect()
}

#[test]
fn only_a_writing_step_gets_its_workspace_and_the_caches() {
    for occupant in occupants() {
        let access = granted(occupant, &[], |_| ()).access;
        for path in
            ["/h/.cache/loope/workspaces/shop/0/shop/a", "/h/.cargo/registry/a", "/h/go/pkg/mod/a"]
        {
            assert_eq!(access.may_write(path.as_ref()), !matches!(occupant, Occupant::Reader(_)));
        }
        assert!(
            access.may_write("/tmp/own/a".as_ref()) && access.may_read("/h/.gitconfig".as_ref())
        );
    }
}

#[test]
fn a_login_is_its_own_agents_alone() {
    let logins = [
        ".claude/.credentials.json",
        ".codex/auth.json",
        ".gemini/oauth_creds.json",
        ".local/share/opencode/auth.json",
    ];
    for occupant in occupants() {
        let Grants { access, unset, .. } = granted(occupant, &[], |_| ());
        for (dialect, login) in DIALECTS.into_iter().zip(logins.map(|it| Path::new("/h").join(it)))
        {
            let is_own =
                [Occupant::Implementer(dialect), Occupant::Reader(dialect)].contains(&occupant);
            assert_eq!(
                [access.may_read(&login), access.may_write(&login)],
                [is_own; 2],
                "{occupant:?}"
            );
        }
        assert_eq!(unset.contains(&"ANTHROPIC_API_KEY"), occupant == Occupant::Command);
    }
    let isolated =
        granted(Occupant::Reader(Dialect::Codex), &[], |it| it.isolated_home = Some("/i".into()));
    assert!(
        isolated.access.may_write("/i".as_ref()) && !isolated.access.may_read("/h/.codex".as_ref())
    );
}

#[test]
fn a_cli_gets_the_users_own_files_but_not_its_state_and_every_tool_a_temporary_folder() {
    let Grants { links, set, .. } =
        granted(Occupant::Reader(Dialect::Codex), &[("JAVA_TOOL_OPTIONS", "-Xmx1g")], |_| ());
    let linked = Vec::from_iter(links.iter().map(|(_, real)| real.to_str().unwrap()));
    assert_eq!(linked, ["/h/.codex/work.config.toml", "/h/.codex/notes.md", "/h/.codex/skills"]);
    let value = |name| set.iter().find(|it| it.0 == name).unwrap().1.to_str().unwrap();
    assert_eq!(
        ["CODEX_HOME", "TMPDIR", "SPAWN_WRAP_SHIM_ROOT", "JAVA_TOOL_OPTIONS"].map(value),
        [
            "/tmp/own/home",
            "/tmp/own/tmp",
            "/tmp/own/tmp",
            r#"-Djava.io.tmpdir="/tmp/own/tmp" -Xmx1g"#
        ]
    );
}

#[test]
fn the_users_paths_are_added_but_no_link_that_a_step_could_have_made_is_followed() {
    let access = granted(Occupant::Command, &[], |paths| {
        paths.workspace.push(paths.workspace[0].join("link"));
        paths.also_write =
            ["/data/link", "/data", "/h/.config", "/h/.kube/cache"].map(Into::into).into();
        paths.also_read = vec!["/h/.aws".into()];
    })
    .access;
    let may = |path: &str| [access.may_read(path.as_ref()), access.may_write(path.as_ref())];
    let paths =
        ["/data/a", "/h/a", "/h/.aws/a", "/h/.config/gh", "/h/.kube/cache", "/h/.kube/config"];
    assert_eq!(
        paths.map(may),
        [[true, true], [true, false], [true, false], [false, true], [true, true], [false, false]]
    );
}

#[test]
fn a_project_may_turn_it_on_but_not_loosen_it() {
    let project = |toml| Layer::from_project_file("loope.toml", toml).unwrap();
    let user = |toml| Layer::from_user_file("config.toml", toml).unwrap();
    let is_on = |layers: &[&Layer]| resolve(layers).unwrap().settings.sandbox;
    assert!(is_on(&[&user("sandbox = true"), &project("sandbox = false")]));
    assert!(is_on(&[&user("sandbox = false"), &project("sandbox = true")]));
    assert!(!is_on(&[&project("sandbox = true"), &Layer::default().with("sandbox", false)]));
    for toml in ["sandbox_write = ['/a']", "Sandbox-Read = '~/.ssh'"] {
        assert!(resolve(&[&project(toml)]).unwrap_err().to_string().contains("may not set"));
        assert!(resolve(&[&user(toml)]).is_ok());
    }
    assert!(resolve(&[&user("sandbox_write = ['data']")]).is_err());
}

#[test]
fn a_denied_path_is_named_with_the_line_that_allows_it() {
    let access = granted(Occupant::Command, &[], |_| ()).access;
    let said = |output: &str| advice(output, &access, &|path| path.into()).unwrap_or_default();
    for (output, line) in [
        ("/bin/sh: 1: cannot create /h/log: Permission denied", r#"sandbox_write = ["/h/log"]"#),
        ("npm error code EACCES\nnpm error syscall mkdir\nnpm error path /h/.x", r#"["/h/.x"]"#),
        ("java.nio.file.AccessDeniedException: /tmp/junit1", r#"["/tmp/junit1"]"#),
        ("mkdir: cannot create directory ‘/h/my tool’: Permission denied", r#"["/h/my tool"]"#),
        (
            "Error: EACCES: permission denied, open '/h/.aws/config'",
            r#"sandbox_read = ["/h/.aws/config"]"#,
        ),
        (
            "error: failed to create `/h/.cargo/bin`\n\nCaused by:\n  Permission denied (os error 13)",
            r#"["/h/.cargo/bin"]"#,
        ),
    ] {
        assert!(said(output).contains(line), "{}", said(output));
    }
    for output in
        ["sh: /tmp/own/script: Permission denied", "/bin/sh: ./run: Permission denied", "no /h/log"]
    {
        assert_eq!(said(output), "");
    }
}

#[test]
fn the_profile_for_macos_denies_first_and_keeps_a_path_in_its_quotes() {
    let [write, hidden, read] =
        [r#"/w") (allow "\"#, "/h/.ssh", "/h/.ssh/config"].map(|it| vec![PathBuf::from(it)]);
    let wanted = r#"(version 1)
(allow default)
(deny signal)
(allow signal (target same-sandbox))
(deny file-write*)
(allow file-write* (subpath "/w\") (allow \"\\"))
(deny file-read-data (subpath "/h/.ssh"))
(allow file-read-data (subpath "/h/.ssh/config"))
"#;
    assert_eq!(profile(&Access { write, hidden, read, ..Access::default() }), wanted);
    let on_macos = |occupant| profile(&granted(occupant, &[], |it| it.is_macos = true).access);
    let keychain = r#"(allow file-read-data (subpath "/h/Library/Keychains"))"#;
    assert!(on_macos(Occupant::Reader(Dialect::Claude)).contains(keychain));
    assert!(
        !on_macos(Occupant::Command).contains(keychain)
            && on_macos(Occupant::Command).contains("/h/Library/Caches/go-build")
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn wherever_the_variables_lead_nothing_of_the_users_is_written_or_uncovered(
        occupant in select(occupants()),
        is_macos: bool,
        variables in prop::collection::vec((
            select(vec!["CARGO_HOME", "GOCACHE", "GOPATH", "UV_CACHE_DIR", "XDG_CACHE_HOME", "XDG_DATA_HOME", "CODEX_HOME"]),
            select(vec!["/", "/h", "/tmp", "/tmp/shop", "/tmp/shop/.git", "/h/.cargo", "/h/.cache", "/h/.config", "/h/link", "relative"]),
        ), 0..4),
    ) {
        let access = granted(occupant, &variables, |paths| paths.is_macos = is_macos).access;
        let kept = "/tmp/shop/a /tmp/shop/.git/config /tmp/shop/.loope/a /tmp/a /h/a /h/.profile /h/.cargo/bin/a /h/go/bin/a \
                    /h/.cargo/config.toml /h/.config/loope/config.toml /h/.cache/loope/workspaces/shop/1/shop/a \
                    /h/.claude/settings.json /h/.codex/config.toml /h/.gemini/settings.json";
        for path in kept.split(' ') {
            prop_assert!(!access.may_write(path.as_ref()), "{path}");
        }
        for path in ["/h/.ssh/id", "/h/.aws/credentials", "/h/.gnupg/key", "/h/.config/gh/hosts.yml", "/h/.mozilla/a"] {
            prop_assert!(!access.may_read(path.as_ref()), "{path}");
        }
    }
}
