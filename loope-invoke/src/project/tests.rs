//! The real host's places, which no command of the program opens two of at once, and its trees.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use loope_core::host::{Files, Listen, PlaceHandle, Trees, Visitor, WorkspaceHandle, Workspaces};
use loope_core::settings::Settings;

use super::Project;
use crate::host::{Owner, RealHost};
use crate::session::Controls;

/// Prints the workspace's answer and spoils it, but only once the other workspace's check has begun.
const MEET: &str = r#"touch "$MEETING/$LOOPE_SLOT"
until [ -e "$MEETING/1" ] && [ -e "$MEETING/2" ]; do sleep 0.01; done
cat answer.txt; echo spoilt >answer.txt"#;

/// What `MEET` prints in `workspace`, and what it wrote there.
fn meet(
    workspace: &mut impl WorkspaceHandle<Error = crate::Error>,
    log: &str,
) -> (String, Vec<String>) {
    workspace.receive(Visitor::Command).unwrap();
    let mut printed = Vec::new();
    let mut listen = Listen::Stdout(&mut |bytes| printed.extend_from_slice(bytes));
    let (output, _) = workspace.run(MEET, &Files::in_folder(log), &mut listen).unwrap();
    assert!(output.succeeded(), "{output:?}");
    (String::from_utf8(printed).unwrap(), workspace.undo(&|_| false).unwrap().paths)
}

#[test]
fn two_workspaces_hold_their_own_trees_and_run_commands_at_the_same_time() {
    let home = tempfile::tempdir().unwrap();
    let root = home.path().join("project");
    fs::create_dir(&root).unwrap();
    fs::write(root.join("answer.txt"), "41\n").unwrap();
    let variables = [
        ("PATH", std::env::var_os("PATH").unwrap()),
        ("HOME", home.path().into()),
        ("MEETING", home.path().into()),
    ];
    let project = Project::builder(&root).environment(variables).open().unwrap();
    let mut settings = Settings::default();
    // The two commands meet outside their workspaces.
    settings.sandbox = false;
    settings.check_jobs = 2;
    settings.timeout = Duration::from_secs(120);
    let (base, _) = project.base(&settings, &mut Vec::new()).unwrap();
    let owner = Owner {
        home: project.repo.store.make("logs").unwrap(),
        key: "test".into(),
        head: base.commit,
        folder: String::new(),
        pool: project.pool().unwrap(),
    };
    let controls = Controls::default();
    let session = project.session(&controls, settings);
    let mut host = RealHost::new(&session, owner);

    let work = host.replace(&base.tree, &[("answer.txt", "42\n")]).unwrap();
    let mut first = host.open_workspace(&base.tree).unwrap().handle;
    let mut second = host.open_workspace(&work).unwrap().handle;
    let (of_first, of_second) = std::thread::scope(|scope| {
        let beside = scope.spawn(|| meet(&mut second, "second"));
        (meet(&mut first, "first"), beside.join().unwrap())
    });

    let spoilt = vec!["answer.txt".to_owned()];
    assert_eq!(of_first, ("41\n".into(), spoilt.clone()));
    assert_eq!(of_second, ("42\n".into(), spoilt));
    assert_eq!([first.tree(), second.tree()], [&base.tree, &work]);
}

#[test]
fn replacing_texts_gives_the_tree_that_editing_the_files_gives() {
    let home = tempfile::tempdir().unwrap();
    let root = home.path().join("project");
    let write = |path: &str, text: &str| {
        fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        fs::write(root.join(path), text).unwrap();
    };
    let edited = ["top.txt", "a/b/c/deep.txt", "a/b.txt", "a-b/*", ":odd\t\"é\"/-\n", "bin/run"];
    for path in edited.iter().chain(&["a/b/c/beside.txt", "a/other/far.txt", "a-b/x"]) {
        write(path, "old\n");
    }
    fs::set_permissions(root.join("bin/run"), fs::Permissions::from_mode(0o755)).unwrap();
    std::os::unix::fs::symlink("top.txt", root.join("link")).unwrap();
    let variables = [("PATH", std::env::var_os("PATH").unwrap()), ("HOME", home.path().into())];
    let project = Project::builder(&root).environment(variables).open().unwrap();
    let snapshot = || project.base(&Settings::default(), &mut Vec::new()).unwrap().0.tree;
    let git = project.repo.git();

    let mut before = snapshot();
    let not_files = ["link", "a/other", "missing/x", "top.txt/x"].map(|path| (path, "new\n"));
    assert_eq!(git.replace(&before, &not_files).unwrap(), before);
    assert_eq!(git.replace(&before, &[]).unwrap(), before);
    for (paths, text) in [(&edited[1..2], "one\n"), (&edited[..], "all\n")] {
        let texts: Vec<_> = paths.iter().map(|path| (*path, text)).collect();
        let replaced = git.replace(&before, &texts).unwrap();
        paths.iter().for_each(|path| write(path, text));
        before = snapshot();
        assert_eq!(replaced, before);
    }
}
