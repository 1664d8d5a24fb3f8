//! How one rules file names another: by an import, or by being a link to it.

use crate::text::files::split;

/// The paths that the file at `path` imports with `@docs/style.md` in its `text`. A mention such as
/// `@alice` is among them, and names no file.
pub(super) fn imports(path: &str, text: &str) -> Vec<String> {
    // A space in a name is written `\ `. No text has a NUL, so that stands in for it.
    let text = text.replace("\\ ", "\0");
    let import = |word: &str| {
        let name = word.trim_start_matches(['(', '*', '_']).strip_prefix('@')?;
        let name = name.split('#').next()?;
        let name = name.trim_end_matches(['.', ',', ';', ':', ')', '*', '!', '?']);
        resolve(split(path).0, &name.replace('\0', " "))
    };
    text.split_whitespace().filter_map(import).collect()
}

/// Where the file at `path` may lead. Git gives a link's target as its `text`, with no line end.
pub(super) fn link_target(path: &str, text: &str) -> Option<String> {
    if text.contains('\n') || text.starts_with('@') {
        return None;
    }
    resolve(split(path).0, text)
}

/// `name` as seen from `folder`, without `.` and `..`. `None` unless that is below the project's top.
pub(super) fn resolve(folder: &str, name: &str) -> Option<String> {
    const LONGEST_PATH: usize = 1024;
    if name.is_empty() || name.len() > LONGEST_PATH || name.starts_with(['/', '~']) {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(name.split('/')) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop()?;
            }
            _ => parts.push(part),
        }
    }
    (!parts.is_empty() && !name.contains('\0')).then(|| parts.join("/"))
}

#[test]
fn imports_have_any_extension_and_stay_inside_the_project() {
    let text = "See @README, (@../style.txt) and **@my\\ notes.md#top**.\n\
                Not a@b.c, `@quoted.md`, @~/mine.md, @/etc/passwd or @../../out.md.";
    assert_eq!(imports("docs/a.md", text), ["docs/README", "style.txt", "docs/my notes.md"]);
}
