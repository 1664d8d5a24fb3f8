//! What a home shows of a user's files, and how it follows them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::select;

use super::{
    Change, Contents, Item, Sources, View, changes, git_settings, search_path, survey, variables,
};
use crate::sandbox::fake::FakeDisk;
use crate::sandbox::hidden_places;

fn view_with(disk: &FakeDisk, shared: &[PathBuf], project_has: &str) -> View {
    survey(Sources {
        machine: disk.machine(),
        hidden: &hidden_places(disk.machine(), "/h/.dotfiles".as_ref()),
        shared,
        checkout: "/h/.dotfiles".as_ref(),
        left_out: &["/h/.cache/loope".into()],
        project_has: &|file| file == project_has,
    })
}

fn view(disk: &FakeDisk) -> View {
    view_with(disk, &[], "")
}

/// More files than a small folder has.
fn fill(disk: &mut FakeDisk, folder: &str) {
    (0..1_001).for_each(|number| disk.file(&format!("{folder}/{number}"), 1));
}

/// Each of `paths` is there as `copy`, `folder`, `empty` or `link`, or is `absent`.
#[track_caller]
fn shows(view: &View, paths: &[(&str, &str)]) {
    for (path, wanted) in paths {
        let found = match view.items.get(Path::new(path)) {
            Some(Item::Copy { .. } | Item::GitSettings { .. }) => "copy",
            Some(Item::Folder) => "folder",
            Some(Item::EmptyFolder) => "empty",
            Some(Item::Link(_)) => "link",
            None => "absent",
        };
        assert_eq!(found, *wanted, "{path}");
    }
}

#[test]
fn settings_are_copied_and_programs_documents_and_keys_are_linked() {
    let mut disk = FakeDisk::with(&[]);
    let files = ".npmrc .newtool/a/b/c/index .config/git/ignore .ssh/id .dotfiles/vimrc src/shop/a \
                 .cache/loope/workspaces/a .rustup/toolchains/stable/lib/a";
    files.split_whitespace().for_each(|path| disk.file(&format!("/h/{path}"), 10));
    disk.file("/h/.cache/models/weights", 1 << 30);
    disk.program("/h/.rustup/toolchains/stable/bin/rustc", 10);
    disk.program("/h/.cache/browsers/chromium-1/chrome", 1 << 27);
    disk.program("/h/.local/bin/uv", 1 << 25);
    disk.link("/h/.vimrc", "/h/.dotfiles/vimrc");
    disk.link("/h/.deploy", "/h/.ssh/id");
    shows(
        &view(&disk),
        &[
            (".npmrc", "copy"),
            (".vimrc", "copy"),
            (".gitconfig", "copy"),
            (".newtool/a/b/c/index", "copy"),
            (".config/git/ignore", "copy"),
            (".cache/models/weights", "link"),
            (".cache/browsers/chromium-1", "link"),
            (".rustup/toolchains", "folder"),
            (".rustup/toolchains/stable", "link"),
            (".local/bin", "folder"),
            (".local/bin/uv", "link"),
            (".ssh", "link"),
            (".deploy", "link"),
            (".dotfiles", "link"),
            ("src", "link"),
            (".cache/loope", "absent"),
        ],
    );
}

#[test]
fn a_large_cache_starts_empty_and_any_other_large_folder_is_seen() {
    let mut disk = FakeDisk::with(&[]);
    let large = ".cache/newtool/objects .gradle/caches/jars go/pkg/mod/a .local/lib/python3/site-packages/numpy";
    large.split(' ').for_each(|folder| fill(&mut disk, &format!("/h/{folder}")));
    disk.file("/h/.gradle/gradle.properties", 10);
    disk.file("/h/go/src/shop/a", 10);
    shows(
        &view(&disk),
        &[
            (".cache/newtool", "empty"),
            (".cache/newtool/objects", "absent"),
            (".gradle/caches", "empty"),
            (".gradle/gradle.properties", "copy"),
            ("go/pkg/mod", "empty"),
            ("go/src", "link"),
            (".local/lib/python3/site-packages", "folder"),
            (".local/lib/python3/site-packages/numpy", "link"),
        ],
    );
    let shared = ["/h/.cache/newtool/objects".into()];
    shows(&view_with(&disk, &shared, ""), &[(".cache/newtool/objects", "link")]);
}

#[test]
fn a_package_store_is_plain_copies_or_empty_and_another_tools_links_stay_links() {
    let mut disk = FakeDisk::with(&[]);
    disk.file("/h/.npm/_cacache/index/a", 10);
    disk.program("/h/.local/share/pnpm/store/files/a5/esbuild", 1 << 23);
    for tool in ["uv", "newtool"] {
        disk.file(&format!("/h/.cache/{tool}/archive/a/six.py"), 10);
        disk.link(&format!("/h/.cache/{tool}/wheels/six"), &format!("/h/.cache/{tool}/archive/a"));
    }
    let view = view_with(&disk, &["/h/.cache/ccache".into()], "");
    shows(
        &view,
        &[
            (".npm/_cacache/index/a", "copy"),
            (".local/share/pnpm/store", "empty"),
            (".cache/uv", "empty"),
            (".cache/ccache", "link"),
        ],
    );
    assert_eq!(
        view.items[Path::new(".cache/newtool/wheels/six")],
        Item::Link("./../archive/a".into())
    );
}

#[test]
fn git_includes_the_homes_copies_and_signs_nothing() {
    let settings =
        git_settings("[include]\r\n\tPath = /h/.git-local\r\n[safe]\n\tdirectory = /h/a", "/h");
    assert!(
        settings
            .starts_with("[include]\n\tPath = ~/.git-local\n[safe]\n\tdirectory = /h/a\n[commit]")
    );
}

#[test]
fn the_users_downloads_are_seen_in_a_project_that_builds_with_them() {
    let mut disk = FakeDisk::with(&[]);
    fill(&mut disk, "/h/.cargo/registry/src/index");
    disk.file("/h/.cargo/registry/cache/index/private-1.0.crate", 1 << 14);
    let package = ".cargo/registry/cache/index/private-1.0.crate";
    shows(
        &view_with(&disk, &[], "Cargo.toml"),
        &[(package, "link"), (".cargo/registry/src", "absent")],
    );
    shows(&view_with(&disk, &[], "go.mod"), &[(package, "absent")]);
}

#[test]
fn variables_that_name_a_tools_folder_lead_to_the_home() {
    let mut disk = FakeDisk::with(&[
        ("NVM_DIR", "/h/.nvm"),
        ("CARGO_HOME", "/usr/local/cargo"),
        ("XDG_CACHE_HOME", "/scratch"),
        ("NEWTOOL_CACHE", "/not/there/yet"),
        ("JAVA_HOME", "/opt/jdk"),
        ("FIXTURES_DIR", "/data"),
        ("CODEX_HOME", "/codex"),
    ]);
    let files = "/h/.nvm/a /usr/local/cargo/bin/a /scratch/tool/a /opt/jdk/bin/java /data/a /codex/auth.json";
    files.split(' ').for_each(|path| disk.file(path, 10));
    let view = view(&disk);
    let set = variables(disk.machine(), &view, "/own".as_ref());
    let set = Vec::from_iter(set.iter().map(|(name, path)| format!("{name}={}", path.display())));
    assert_eq!(
        set,
        [
            "HOME=/own",
            "CARGO_HOME=/own/.elsewhere/CARGO_HOME",
            "NEWTOOL_CACHE=/own/.elsewhere/NEWTOOL_CACHE",
            "NVM_DIR=/own/.nvm",
            "XDG_CACHE_HOME=/own/.elsewhere/XDG_CACHE_HOME",
        ]
    );
    shows(&view, &[(".elsewhere/XDG_CACHE_HOME/tool/a", "copy")]);
    let path = search_path(disk.machine(), "/own".as_ref()).unwrap();
    assert_eq!(path, "/h/.cargo/bin:/h/go/bin:/usr/bin:/own/.cargo/bin:/own/go/bin");
}

#[test]
fn a_steps_own_version_stays_until_the_user_changes_the_file() {
    let mut disk = FakeDisk::with(&[]);
    ["/h/.npmrc", "/h/.vimrc", "/h/.yarnrc"].into_iter().for_each(|path| disk.file(path, 1));
    let old = view(&disk);
    assert_eq!(changes(&old, &old, &|_| true), []);
    disk.file("/h/.npmrc", 2);
    let new = view(&disk);
    let made = changes(&old, &new, &|path| !path.ends_with(".yarnrc"));
    let make =
        |path: &str| new.items.get_key_value(Path::new(path)).map(|(at, it)| Change::Make(at, it));
    assert_eq!(made, [".npmrc", ".yarnrc"].map(|path| make(path).unwrap()));
}

#[test]
fn a_home_wears_out_in_a_month() {
    let day_ms = 24 * 60 * 60 * 1000;
    let contents = Contents { made_at_ms: day_ms, view: View::default() };
    assert!(!contents.is_worn_out(30 * day_ms) && contents.is_worn_out(32 * day_ms));
}

/// A home folder with files, links and large folders at any of a few paths.
fn any_disk() -> impl Strategy<Value = FakeDisk> {
    let folder =
        select(vec![".ssh", ".aws", ".cache/a", ".tool", ".tool/cache", ".config/gh", "src"]);
    let name = select(vec!["id", "bin/x", "b/c"]);
    prop::collection::vec((folder.clone(), name, 0..8u64, folder), 0..6).prop_map(|all| {
        let mut disk = FakeDisk::with(&[]);
        for (folder, name, how, target) in all {
            let path = format!("/h/{folder}/{name}");
            match how {
                0 => fill(&mut disk, &format!("/h/{folder}/many")),
                1 | 2 => disk.link(&path, &format!("/h/{target}")),
                3 => disk.link(&path, &format!("/h/{target}/id")),
                size => disk.file(&path, size),
            }
        }
        disk
    })
}

fn apply(home: &mut BTreeMap<PathBuf, Item>, old: &View, new: &View) {
    let before = home.clone();
    for change in changes(old, new, &|path| before.contains_key(path)) {
        match change {
            Change::Remove(path) => home.retain(|it, _| !it.starts_with(path)),
            Change::Make(path, item) => drop(home.insert(path.clone(), item.clone())),
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded::config(48))]

    #[test]
    fn no_key_is_ever_copied_wherever_links_lead(disk in any_disk()) {
        let hidden = hidden_places(disk.machine(), "/h/.dotfiles".as_ref());
        for item in view(&disk).items.values() {
            if let Item::Copy { from, .. } = item {
                prop_assert!(!hidden.iter().any(|key| from.starts_with(key)), "{from:?}");
            }
        }
    }

    #[test]
    fn a_home_that_is_brought_up_to_date_is_like_a_new_one(earlier in any_disk(), later in any_disk()) {
        let (earlier, later) = (view(&earlier), view(&later));
        let mut home = earlier.items.clone();
        apply(&mut home, &earlier, &later);
        prop_assert_eq!(home, later.items);
    }
}
