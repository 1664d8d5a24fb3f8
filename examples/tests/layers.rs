//! Within each crate, the files and folders of a folder never import each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};

/// A module or an item, from its crate's root.
type Name = Vec<String>;

#[derive(Default)]
struct Crate {
    module: Name,
    modules: BTreeSet<Name>,
    /// What each name that a `use` brings in stands for.
    aliases: BTreeMap<Name, Name>,
    uses: Vec<(Name, Name)>,
}

impl Crate {
    fn read(&mut self, file: PathBuf, folder: &Path) {
        let syntax = syn::parse_file(&fs::read_to_string(&file).unwrap()).unwrap();
        self.modules.insert(self.module.clone());
        self.visit_file(&syntax);
        for item in syntax.items {
            let syn::Item::Mod(syn::ItemMod { ident, content: None, .. }) = item else { continue };
            let inner = folder.join(ident.to_string());
            let files = [inner.with_extension("rs"), inner.join("mod.rs")];
            self.module.push(ident.to_string());
            self.read(files.into_iter().find(|file| file.exists()).unwrap(), &inner);
            self.module.pop();
        }
    }

    fn note(&mut self, path: &[String]) -> Name {
        let mut name = self.module.clone();
        for part in path {
            match part.as_str() {
                "crate" => name.clear(),
                "super" => drop(name.pop()),
                "self" => {}
                _ => name.push(part.clone()),
            }
        }
        self.uses.push((self.module.clone(), name.clone()));
        name
    }

    fn note_use(&mut self, tree: &syn::UseTree, above: &[String]) {
        let with = |ident: &syn::Ident| [above, &[ident.to_string()]].concat();
        match tree {
            syn::UseTree::Path(path) => self.note_use(&path.tree, &with(&path.ident)),
            syn::UseTree::Group(group) => {
                group.items.iter().for_each(|it| self.note_use(it, above))
            }
            syn::UseTree::Name(syn::UseName { ident })
            | syn::UseTree::Rename(syn::UseRename { ident, .. }) => {
                let name = self.note(&with(ident));
                self.aliases.insert([&self.module[..], &[ident.to_string()]].concat(), name);
            }
            syn::UseTree::Glob(_) => drop(self.note(above)),
        }
    }

    /// The module that defines `name`, behind any re-exports.
    fn home(&self, name: &[String]) -> Name {
        let depth = (0..=name.len()).rfind(|&depth| self.modules.contains(&name[..depth])).unwrap();
        match name.get(..=depth).and_then(|item| Some((item, self.aliases.get(item)?))) {
            Some((item, target)) if item != target => self.home(target),
            _ => name[..depth].to_vec(),
        }
    }

    /// The imports that are left once every sibling that is in no circle is taken away.
    fn circles(&self) -> BTreeSet<(String, String)> {
        let between_siblings = |(from, name): &(Name, Name)| {
            let to = self.home(name);
            // A folder's own file counts as one of the files in it.
            let [from, to] = [from, &to].map(|module| [&module[..], &["mod".into()]].concat());
            let at = from.iter().zip(&to).position(|(from, to)| from != to)?;
            Some((from[..=at].join("/"), to[..=at].join("/")))
        };
        let mut imports: BTreeSet<_> = self.uses.iter().filter_map(between_siblings).collect();
        loop {
            let (importers, imported): (BTreeSet<_>, BTreeSet<_>) = imports.iter().cloned().unzip();
            if importers == imported {
                return imports;
            }
            imports.retain(|(from, to)| imported.contains(from) && importers.contains(to));
        }
    }
}

impl Visit<'_> for Crate {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.note_use(&item.tree, &[]);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.note(&Vec::from_iter(path.segments.iter().map(|part| part.ident.to_string())));
        visit::visit_path(self, path);
    }

    // What is written inside a file is its tests, which may use anything.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn circles(src: &Path) -> BTreeSet<(String, String)> {
    let mut read = Crate::default();
    read.read(
        ["lib.rs", "main.rs"].map(|it| src.join(it)).into_iter().find(|it| it.exists()).unwrap(),
        src,
    );
    read.circles()
}

#[test]
fn imports_point_one_way() {
    let of_crate = |name| {
        (name, circles(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../loope-{name}/src"))))
    };
    let found = ["knowledge", "core", "store", "invoke", "cli"].map(of_crate);
    assert!(found.iter().all(|(_, circles)| circles.is_empty()), "{found:?}");
}

#[test]
fn a_circle_is_found_behind_a_re_export() {
    let src = tempfile::tempdir().unwrap();
    for (file, text) in [
        ("lib.rs", "mod a; mod b; mod c; pub use a::A;"),
        ("a.rs", "use super::{b::B, c};"),
        ("b.rs", "fn f(_: crate::A) {}"),
        ("c.rs", ""),
    ] {
        fs::write(src.path().join(file), text).unwrap();
    }
    let found = circles(src.path());
    assert_eq!(
        Vec::from_iter(found.iter().map(|(from, to)| format!("{from}>{to}"))),
        ["a>b", "b>a"]
    );
}
