//! The sandbox's policy, with no process.

use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::select;

use super::fake::FakeDisk;
use super::{Access, Grants, Occupant, Paths, advice, grants, profile};
use crate::agent::Dialect;
use crate::settings::{Layer, resolve};

const DIALECTS: [Dialect; 7] = [
    Dialect::Claude,
    Dialect::Codex,
    Dialect::Gemini,
    Dialect::OpenCode,
    Dialect::Qwen,
    Dialect::Copilot,
    Dialect::Plain,
];
const WORKSPACE: &str = "/h/.cache/loope/workspaces/shop/0/shop";
const HOME: &str = "/h/.cache/loope/workspaces/shop/homes/writers";

fn disk(variables: &[(&str, &str)]) -> FakeDisk {
    let mut disk = FakeDisk::with(variables);
    for name in ["work.config.toml", "notes.md", "skills/a", "auth.json", "state_5.sqlite"] {
        disk.file(&format!("/h/.codex/{name}"), 10);
    }
    // A step has made these links.
    for folder in ["/h", "/data", WORKSPACE] {
        disk.link(&format!("{folder}/link"), "/h");
    }
    disk
}

fn granted_on(disk: &FakeDisk, occupant: Occupant, change: impl Fn(&mut Paths)) -> Grants {
    let mut paths = Paths {
        machine: disk.machine(),
        checkout: "/tmp/shop".into(),
        copied: vec![".env".into()],
        pools: vec!["/h/.cache/loope/workspaces/shop".into()],
        slot: "/h/.cache/loope/workspaces/shop/0".into(),
        guarded: vec!["/tmp/shop".into(), "/h/.cache/loope/workspaces".into()],
        config: Some("/h/.config/loope".into()),
        renewals: Some("/h/.cache/loope/logins".into()),
        workspace: vec![WORKSPACE.into()],
        home: HOME.into(),
        temp: "/tmp/own".into(),
        isolated_home: None,
        also_write: Vec::new(),
        also_read: Vec::new(),
    };
    change(&mut paths);
    grants(occupant, &paths)
}

fn granted(occupant: Occupant, variables: &[(&str, &str)], change: impl Fn(&mut Paths)) -> Grants {
    granted_on(&disk(variables), occupant, change)
}

fn occupants() -> Vec<Occupant> {
    let agents =
        DIALECTS.into_iter().flat_map(|it| [Occupant::Implementer(it), Occupant::Reader(it)]);
    agents.chain([Occupant::Command]).collect()
}

#[test]
fn every_step_writes_its_home_and_only_a_writing_one_its_workspace() {
    for occupant in occupants() {
        let access = granted(occupant, &[], |_| ()).access;
        let writes = !matches!(occupant, Occupant::Reader(_));
        assert_eq!(access.may_write(&Path::new(WORKSPACE).join("a")), writes);
        assert!(access.may_write("/tmp/own/a".as_ref()) && access.may_write(HOME.as_ref()));
        assert!(access.may_read("/h/.cargo/registry/a".as_ref()));
        assert!(!access.may_write("/h/.cargo/registry/a".as_ref()));
    }
}

#[test]
fn a_key_is_hidden_behind_a_link_and_where_a_variable_names_it() {
    let mut disk = disk(&[
        ("KUBECONFIG", "/etc/k3s.yaml:/h/work/cluster"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/h/google.json"),
        ("DEPLOY_KEY_FILE", "~/deploy"),
        ("SHOP_CREDENTIALS", "key.json"),
        ("TEST_KEY_FILE", &format!("{WORKSPACE}/fixture.pem")),
    ]);
    for (link, key) in [(".ssh/id", "id"), (".ssh/keys/work", "work"), (".codex/auth.json", "auth")]
    {
        disk.file(&format!("/h/dotfiles/{key}"), 10);
        disk.link(&format!("/h/{link}"), &format!("/h/dotfiles/{key}"));
    }
    disk.link("/h/.bash_history", "/dev/null");
    disk.link("/h/.ssh/up", "/h");
    ["/tmp/shop/.env.local", "/tmp/shop/key.json", "/h/test.env", "/h/copied.env", "/h/loope.toml"]
        .into_iter()
        .for_each(|it| disk.file(it, 10));
    disk.link("/tmp/shop/.env.test", "/h/test.env");
    disk.link("/tmp/shop/.env", "/h/copied.env");
    disk.link("/h/.config/loope/config.toml", "/h/loope.toml");

    let access = granted_on(&disk, Occupant::Command, |_| ()).access;
    let keys = "/h/.cache/loope/workspaces/shop/1/shop/.env /h/.cache/loope/workspaces/shop/homes/readers/a \
                /tmp/shop/key.json /h/test.env /h/loope.toml /tmp/shop/.env.local \
                /h/dotfiles/id /h/dotfiles/work /h/dotfiles/auth /etc/k3s.yaml /h/work/cluster /h/google.json /h/deploy";
    for key in keys.split_whitespace() {
        assert!(!access.may_read(key.as_ref()), "{key}");
    }
    for open in [
        HOME,
        "/h/copied.env",
        "/h/dotfiles/vimrc",
        "/dev/null",
        &format!("{WORKSPACE}/fixture.pem"),
    ] {
        assert!(access.may_read(open.as_ref()), "{open}");
    }
    let allowed =
        granted_on(&disk, Occupant::Command, |it| it.also_read = vec!["/h/.ssh".into()]).access;
    assert!(allowed.may_read("/h/dotfiles/work".as_ref()));
    let codex = granted_on(&disk, Occupant::Reader(Dialect::Codex), |_| ()).access;
    assert!(codex.may_read("/h/dotfiles/auth".as_ref()));
}

#[test]
fn a_clouds_keys_are_open_only_to_the_agent_that_logs_in_with_them() {
    let reads_them = |occupant, uses_bedrock| {
        let access = granted(occupant, &[("CLAUDE_CODE_USE_BEDROCK", uses_bedrock)], |_| ()).access;
        access.may_read("/h/.aws/credentials".as_ref())
    };
    let claude = Occupant::Implementer(Dialect::Claude);
    assert!(reads_them(claude, "1") && !reads_them(claude, "0"));
    assert!(
        !reads_them(Occupant::Command, "1") && !reads_them(Occupant::Reader(Dialect::Codex), "1")
    );
}

#[test]
fn sockets_that_act_for_a_step_are_closed_until_the_user_names_them() {
    let mut disk = disk(&[
        ("SSH_AUTH_SOCK", "/sockets/agent"),
        ("PGHOST", "/run/user/1000/shop"),
        ("DOCKER_HOST", "unix:///sockets/docker"),
        ("DBUS_SESSION_BUS_ADDRESS", "unix:path=/sockets/bus,guid=1"),
    ]);
    let sockets = "/tmp/tmux-1000/default /run/user/1000/gnupg/S.gpg-agent /run/user/1000/mysqld/a /run/user/1000/shop/a";
    sockets.split(' ').for_each(|socket| disk.socket(socket));
    let closed = "/sockets/agent /sockets/docker /sockets/bus /tmp/tmux-1000/default /run/docker.sock \
                  /run/user/1000/gnupg/S.gpg-agent /h/.gnupg/S.gpg-agent";
    let Grants { access, unset, .. } =
        granted_on(&disk, Occupant::Command, |it| it.also_write = vec!["/tmp".into()]);
    for socket in closed.split_whitespace() {
        assert!(!access.may_connect(socket.as_ref()), "{socket}");
    }
    for socket in [
        "/run/postgresql/.s.PGSQL.5432",
        "/tmp/mysql.sock",
        "/run/user/1000/mysqld/a",
        "/run/user/1000/shop/a",
    ] {
        assert!(access.may_connect(socket.as_ref()), "{socket}");
    }
    assert!(unset.contains(&"SSH_AUTH_SOCK") && unset.contains(&"DOCKER_HOST"));

    let allowed = ["/sockets", "/sockets/docker", "/run/docker.sock"].map(PathBuf::from);
    let Grants { access, unset, folders, .. } =
        granted_on(&disk, Occupant::Command, |it| it.also_write = allowed.to_vec());
    assert!(access.may_connect(&allowed[1]) && !access.may_connect("/sockets/agent".as_ref()));
    assert!(unset.contains(&"SSH_AUTH_SOCK") && !unset.contains(&"DOCKER_HOST"));
    assert!(!folders.contains(&allowed[2]));
}

#[test]
fn copilots_token_is_its_own_and_it_writes_only_a_copy_of_the_file() {
    let file = Path::new("/h/.copilot/config.json");
    for occupant in occupants() {
        let Grants { access, unset, copies, .. } = granted(occupant, &[], |_| ());
        let copilots =
            [Occupant::Implementer(Dialect::Copilot), Occupant::Reader(Dialect::Copilot)];
        let has_a_copy = copies.iter().any(|(_, real)| real == file);
        let has_the_variable = !unset.contains(&"COPILOT_GITHUB_TOKEN");
        assert_eq!(
            [access.may_read(file), has_a_copy, has_the_variable],
            [copilots.contains(&occupant); 3]
        );
        assert!(!access.may_write(file));
    }
}

#[test]
fn a_login_is_its_own_agents_alone() {
    let logins = [
        ".claude/.credentials.json",
        ".codex/auth.json",
        ".gemini/oauth_creds.json",
        ".local/share/opencode/auth.json",
        ".qwen/oauth_creds.json",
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
    let Grants { links, set, .. } = granted(
        Occupant::Reader(Dialect::Codex),
        &[("JAVA_TOOL_OPTIONS", "-Xmx1g"), ("XDG_RUNTIME_DIR", "/run/user/1")],
        |_| (),
    );
    let linked = Vec::from_iter(links.iter().map(|(_, real)| real.to_str().unwrap()));
    assert_eq!(linked, ["/h/.codex/notes.md", "/h/.codex/skills", "/h/.codex/work.config.toml"]);
    let value = |name| set.iter().find(|it| it.0 == name).unwrap().1.to_str().unwrap();
    assert_eq!(["CODEX_HOME", "TMPDIR"].map(value), ["/tmp/own/home", "/tmp/own/tmp"]);
    assert_eq!(value("XDG_RUNTIME_DIR"), "/tmp/own/run");
    let java = format!(r#"-Djava.io.tmpdir="/tmp/own/tmp" -Duser.home="{HOME}" -Xmx1g"#);
    assert_eq!(value("JAVA_TOOL_OPTIONS"), java);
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
    assert!(is_on(&[]) && !is_on(&[&user("sandbox = false")]));
    assert!(is_on(&[&project("sandbox = false")]));
    assert!(is_on(&[&user("sandbox = false"), &project("sandbox = true")]));
    assert!(!is_on(&[&project("sandbox = true"), &Layer::default().with("sandbox", false)]));
    for toml in ["sandbox_write = ['/a']", "Sandbox-Read = '~/.ssh'"] {
        assert!(resolve(&[&project(toml)]).unwrap_err().to_string().contains("may not set"));
        assert!(resolve(&[&user(toml)]).is_ok());
    }
    assert!(resolve(&[&user("sandbox_write = ['data']")]).is_err());
}

#[test]
fn only_the_user_can_choose_to_work_in_place_and_so_without_it() {
    let project = |toml| Layer::from_project_file("loope.toml", toml).unwrap();
    let in_place = Layer::default().with("in_place", true);
    let mut settings = resolve(&[&project("sandbox = true"), &in_place]).unwrap().settings;
    assert!(settings.validate().is_ok() && !settings.sandbox);

    let validated = |layers: &[&Layer]| resolve(layers).unwrap().settings.validate();
    let from_a_project = project("in_place = true");
    assert!(validated(&[&from_a_project]).unwrap_err().to_string().contains("only you can choose"));
    assert!(validated(&[&from_a_project, &in_place]).is_ok());
    assert!(validated(&[&from_a_project, &Layer::default().with("sandbox", false)]).is_ok());
    assert!(validated(&[&in_place.with("sandbox", true)]).is_err());
}

#[test]
fn a_stored_run_from_before_the_sandbox_is_not_confined() {
    assert!(!serde_json::from_str::<crate::settings::Settings>("{}").unwrap().sandbox);
}

#[test]
fn a_denial_is_named_with_a_line_that_allows_it() {
    let mut disk = disk(&[]);
    ["/h/.aws/config", "/h/.ssh/id", "/data/db/a", "/h/.cargo/env"]
        .into_iter()
        .for_each(|it| disk.file(it, 1));
    disk.socket("/run/docker.sock");
    disk.socket("/h/.gnupg/S.agent");
    let access = granted_on(&disk, Occupant::Command, |_| ()).access;
    let said = |output: &str| advice(output, &access, disk.machine()).unwrap_or_default();
    let traceback = "  File \"/usr/lib/docker.py\", line 2\n    sock.connect(path)\nPermissionError: [Errno 13] Permission denied";
    for (output, line) in [
        ("/bin/sh: 1: cannot create /h/log: Permission denied", r#"sandbox_write = ["/h/log"]"#),
        ("npm error code EACCES\nnpm error syscall mkdir\nnpm error path /h/.x/y", r#"["/h/.x"]"#),
        ("java.nio.file.AccessDeniedException: /tmp/junit1", r#"sandbox_write = ["/tmp"]"#),
        ("PermissionError: [Errno 13] Permission denied: '/data/db/new/b'", r#"["/data/db"]"#),
        ("mkdir: cannot create directory ‘/h/my tool’: Permission denied", r#"["/h/my tool"]"#),
        (
            "Error: EACCES: permission denied, open '/h/.aws/config'",
            r#"sandbox_read = ["/h/.aws/config"]"#,
        ),
        (
            "error: failed to create `/h/.cargo/bin`\n\nCaused by:\n  Permission denied",
            r#"["/h/.cargo"]"#,
        ),
        (
            "permission denied while trying to connect at unix:///run/docker.sock: Get",
            r#"["/run/docker.sock"]"#,
        ),
        (traceback, r#"sandbox_write = ["/run/docker.sock"]"#),
        ("  db = connect('/data/db/a.db')\nE  unable to open database file", r#"["/data/db"]"#),
        ("attempt to write a readonly database", "the database's folder to `sandbox_write`"),
        ("s.connect(where + '/S.agent')\nPermission denied", r#"["/h/.gnupg/S.agent"]"#),
        ("git@hub.test: Permission denied (publickey).", r#"sandbox_read = ["/h/.ssh"]"#),
    ] {
        assert!(said(output).contains(line), "{output}: {}", said(output));
    }
    for output in [
        "sh: /tmp/own/script: Permission denied",
        "/bin/sh: ./run: Permission denied",
        "cannot create /etc/shop: Permission denied",
        "no /h/log",
    ] {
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
    let on_macos =
        |occupant| profile(&granted(occupant, &[], |it| it.machine.is_macos = true).access);
    let keychain = r#"(allow file-read-data (subpath "/h/Library/Keychains"))"#;
    assert!(on_macos(Occupant::Reader(Dialect::Claude)).contains(keychain));
    assert!(!on_macos(Occupant::Command).contains(keychain));
    assert!(
        on_macos(Occupant::Command).contains(r#"(deny network-outbound (subpath "/h/.gnupg"))"#)
    );
}

proptest! {
    #![proptest_config(crate::seeded::config(256))]

    #[test]
    fn wherever_the_variables_lead_nothing_of_the_users_is_written_or_uncovered(
        occupant in select(occupants()),
        is_macos: bool,
        variables in prop::collection::vec((
            select(vec!["CARGO_HOME", "GOCACHE", "GOPATH", "UV_CACHE_DIR", "XDG_CACHE_HOME", "XDG_DATA_HOME", "CODEX_HOME"]),
            select(vec!["/", "/h", "/tmp", "/tmp/shop", "/tmp/shop/.git", "/h/.cargo", "/h/.cache", "/h/.config", "/h/link", "relative"]),
        ), 0..4),
    ) {
        let access = granted(occupant, &variables, |paths| paths.machine.is_macos = is_macos).access;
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
