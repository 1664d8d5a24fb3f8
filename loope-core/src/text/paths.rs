//! Paths inside a project, written with `/` and relative to its top.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

#[derive(Debug, thiserror::Error)]
pub enum PathError {
    #[error("`{0}` must be a relative path inside the project, outside .git and .loope")]
    Outside(String),
    #[error("{0}")]
    Glob(#[from] globset::Error),
}

/// `path` without `./`, doubled or trailing slashes. One that could leave the project is refused.
pub fn relative(path: &str) -> Result<String, PathError> {
    let parts: Vec<_> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let forbidden = |part: &&str| matches!(&*part.to_lowercase(), ".." | ".git" | ".loope");
    if path.starts_with('/') || parts.is_empty() || parts.iter().any(forbidden) {
        return Err(PathError::Outside(path.into()));
    }
    Ok(parts.join("/"))
}

/// Whether `path` is `folder` or lies below it.
pub(crate) fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Globs as `.gitignore` reads them: one without a slash matches at any depth, and a folder
/// brings its contents.
#[derive(Clone, Debug, Default)]
pub struct PathSet(GlobSet);

impl PathSet {
    pub fn new(globs: &[impl AsRef<str>]) -> Result<Self, PathError> {
        let mut set = GlobSetBuilder::new();
        for glob in globs {
            let glob = glob.as_ref().trim_end_matches('/');
            let glob = if glob.contains('/') {
                glob.trim_start_matches("./").trim_start_matches('/').to_owned()
            } else {
                format!("**/{glob}")
            };
            for glob in [format!("{glob}/**"), glob] {
                set.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
            }
        }
        Ok(Self(set.build()?))
    }

    pub fn contains(&self, path: &str) -> bool {
        self.0.is_match(path.trim_end_matches('/'))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// A list for a sentence: the first few names, and how many more there are.
pub fn listed(paths: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 20;
    let names = paths.iter().take(SHOWN).map(|path| crate::text::one_line(path.as_ref(), 200));
    let names = names.collect::<Vec<_>>().join(", ");
    match paths.len().saturating_sub(SHOWN) {
        0 => names,
        more => format!("{names} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_read_as_in_gitignore() {
        let set = PathSet::new(&["*.lock", "docs/", "/Makefile", "src/*.rs"]).unwrap();
        for path in ["a.lock", "x/a.lock", "docs/a/b", "x/docs/", "Makefile", "src/a.rs"] {
            assert!(set.contains(path), "{path}");
        }
        for path in ["a.locks", "x/Makefile", "src/a/b.rs", "docs.md"] {
            assert!(!set.contains(path), "{path}");
        }
    }

    #[test]
    fn only_paths_inside_are_relative() {
        assert_eq!(relative("./a//b/").unwrap(), "a/b");
        for path in ["", ".", "/a", "a/../b", ".GIT/hooks", "a/.loope"] {
            assert!(relative(path).is_err(), "{path}");
        }
    }
}
