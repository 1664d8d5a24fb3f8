//! Names of runs and step folders: short, readable, and safe as a file name and in a git ref,
//! whatever text they are made from. Stored names depend on these rules, so they do not change.
//!
//! ```
//! use loope_core::naming::{find_run, run_id, step_folder};
//!
//! let ids = [run_id(1, "Add login"), run_id(2, "Fix ../the cart")];
//! assert_eq!(find_run("2", &ids), Ok("0002-fix-the-cart"));
//! assert_eq!(step_folder(3, "reviewer", "Codex"), "03-reviewer-codex");
//! ```

use crate::text::{head, one_line};

const MAX_PART_BYTES: usize = 40;
const MAX_SLUG_WORDS: usize = 5;
const MAX_CANDIDATES_SHOWN: usize = 8;

/// Why a name does not pick out one run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RunNameError {
    /// No run has this name.
    #[error("no run is named `{}`; {}", one_line(.name, 80), known(.candidates))]
    #[non_exhaustive]
    Unknown {
        /// The name as given.
        name: String,
        /// All runs, newest first.
        candidates: Vec<String>,
    },
    /// Several runs do.
    #[error("`{}` could be any of {}; give more of the name", one_line(.name, 80), list(.candidates))]
    #[non_exhaustive]
    Ambiguous {
        /// The name as given.
        name: String,
        /// The runs that it fits, newest first.
        candidates: Vec<String>,
    },
    /// It is the name of a loop, and also fits a run.
    #[error("`{name}` could be a loop or a run; say `loop:{name}` or `run:{name}`")]
    #[non_exhaustive]
    RunOrLoop {
        /// The name as given.
        name: String,
    },
}

fn known(ids: &[String]) -> String {
    if ids.is_empty() { "there are no runs yet".into() } else { format!("there are {}", list(ids)) }
}

fn list(ids: &[String]) -> String {
    let shown: Vec<_> = ids.iter().take(MAX_CANDIDATES_SHOWN).map(|id| one_line(id, 80)).collect();
    match ids.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The folder of a step, such as `01-implementer-claude`.
pub fn step_folder(id: u32, role: &str, agent: &str) -> String {
    let part = |name| slug(name, usize::MAX, |c| c.is_ascii_alphanumeric() || c == '_', "unnamed");
    format!("{id:02}-{}-{}", part(role), part(agent))
}

/// The id in a step folder's name.
pub fn step_number(folder: &str) -> Option<u32> {
    number(folder.split_once('-')?.0)
}

/// The id of a run, such as `0001-add-login`: valid as a folder and within a git ref.
pub fn run_id(number: u32, requirement: &str) -> String {
    let title = requirement.lines().find(|line| line.contains(char::is_alphanumeric));
    let title = head(title.unwrap_or_default().trim_start(), 1024).replace(['\'', '’'], "");
    format!("{number:04}-{}", slug(&title, MAX_SLUG_WORDS, is_part_of_a_word, "run"))
}

/// The number in a run's id.
pub fn run_number(id: &str) -> Option<u32> {
    number(id.split('-').next()?)
}

/// The words of a run's id, after its number.
pub(crate) fn words_of_run(id: &str) -> &str {
    id.split_once('-').map_or("", |(_, words)| words)
}

/// Whether the run `id` may be a candidate of the set that goes by the run `set`. They all have that
/// run's words in their ids, so they are found without reading any other run.
#[doc(hidden)]
pub fn may_be_in_set(id: &str, set: &str) -> bool {
    run_number(id) >= run_number(set) && words_of_run(id) == words_of_run(set)
}

/// The number of the run that made a branch: 12 for `loope/0012-add-login`. A plan's branch such as
/// `loope/2026-01-25-login` has none.
pub fn run_number_of_branch(branch: &str) -> Option<u32> {
    let name = branch.get("loope/".len()..)?;
    let is_a_date = name.get(..10).is_some_and(|it| it.parse::<jiff::civil::Date>().is_ok());
    run_number(name).filter(|&number| number < 1_000_000 && !is_a_date)
}

fn number(digits: &str) -> Option<u32> {
    if digits.starts_with('+') { None } else { digits.parse().ok() }
}

/// Letters and digits, and the accents, Indic viramas and Thai tone marks that join them.
fn is_part_of_a_word(c: char) -> bool {
    let is_virama = matches!(c, '\u{900}'..='\u{d7f}') && u32::from(c) % 0x80 == 0x4d;
    c.is_alphanumeric()
        || is_virama
        || matches!(c, '\u{300}'..='\u{36f}' | '\u{e47}'..='\u{e4e}' | '\u{3099}' | '\u{309a}')
}

fn slug(text: &str, max_words: usize, keep: fn(char) -> bool, fallback: &str) -> String {
    let text = text.to_lowercase();
    let mut words = text.split(|c| !keep(c)).filter(|word| !word.is_empty()).take(max_words);
    let mut slug = head(words.next().unwrap_or(fallback), MAX_PART_BYTES).to_owned();
    for word in words {
        if slug.len() + 1 + word.len() > MAX_PART_BYTES {
            break;
        }
        slug.extend(["-", word]);
    }
    slug
}

/// The run that `prefix` names: by its exact id, else by its number, else by a unique prefix.
pub fn find_run<'a>(prefix: &str, ids: &'a [String]) -> Result<&'a str, RunNameError> {
    let lower = prefix.to_lowercase();
    let wanted = number(prefix);
    let rules: [&dyn Fn(&str) -> bool; 3] =
        [&|id| id == prefix, &|id| wanted.is_some() && run_number(id) == wanted, &|id| {
            !lower.is_empty() && id.starts_with(&lower)
        }];
    let newest_first = |mut ids: Vec<String>| {
        ids.sort_by_key(|id| std::cmp::Reverse(run_number(id)));
        ids
    };
    for fits in rules {
        let found: Vec<&String> = ids.iter().filter(|id| fits(id)).collect();
        match found[..] {
            [] => {}
            [id] => return Ok(id),
            _ => {
                let candidates = newest_first(found.into_iter().cloned().collect());
                return Err(RunNameError::Ambiguous { name: prefix.into(), candidates });
            }
        }
    }
    Err(RunNameError::Unknown { name: prefix.into(), candidates: newest_first(ids.to_vec()) })
}

/// Whether a run that came after the run `id` is missing from `ids`. `last` is the number that was
/// given out last.
pub fn lacks_a_later_run(id: &str, ids: &[String], last: u32) -> bool {
    let own = run_number(id).unwrap_or(last);
    let later = ids.iter().filter(|other| run_number(other) > Some(own)).count();
    later < last.saturating_sub(own) as usize
}

/// What a name stands for, in a command that takes both runs and loops.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RunOrLoop {
    /// The run with this id.
    Run(String),
    /// The loop of this name. After `loop:`, there may be no such loop.
    Loop(String),
}

/// The run or the loop that `name` stands for. A name that fits both is refused: `run:` or `loop:`
/// in front of it says which is meant.
pub fn find_run_or_loop(
    name: &str,
    ids: &[String],
    loops: &[String],
) -> Result<RunOrLoop, RunNameError> {
    let as_a_run = |name| find_run(name, ids).map(|id| RunOrLoop::Run(id.into()));
    if let Some(name) = name.strip_prefix("run:") {
        return as_a_run(name);
    }
    if let Some(name) = name.strip_prefix("loop:") {
        return Ok(RunOrLoop::Loop(name.into()));
    }
    match as_a_run(name) {
        found if !loops.iter().any(|known| known == name) => found,
        Err(RunNameError::Unknown { .. }) => Ok(RunOrLoop::Loop(name.into())),
        _ => Err(RunNameError::RunOrLoop { name: name.into() }),
    }
}

/// The id of the batch called `name`. No run or loop can go by it, whatever the batch's file is called.
pub fn batch_id(name: &str) -> String {
    format!("batch:{name}")
}

/// The batch's name in `id`, if that is a [`batch_id`].
pub fn batch_in(id: &str) -> Option<&str> {
    id.strip_prefix("batch:").filter(|name| !name.contains('/'))
}

/// Whether `name` is 1 to 64 ASCII letters, digits, `-` and `_`, starting with a letter or digit.
pub fn is_plain_word(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}

/// The hash in the names of workspaces and in tasks' ids: 64-bit FNV-1a. Stored names depend on it,
/// so it never changes. It is not collision-resistant.
pub fn stable_hash(bytes: &[u8]) -> u64 {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, step)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn names_are_short_and_readable() {
        assert_eq!(step_folder(1, "implementer", "claude"), "01-implementer-claude");
        assert_eq!(step_folder(100, "..", "Codex:a/b"), "100-unnamed-codex-a-b");
        assert_eq!(run_id(1, "\n# Add login\nWith a form."), "0001-add-login");
        assert_eq!(
            run_id(2, "Don't lose the user's cart on logout"),
            "0002-dont-lose-the-users-cart"
        );
        assert_eq!(run_id(3, "添加登录 Вход परीक्षण"), "0003-添加登录-вход");
        assert_eq!(run_id(4, "परीक्षण"), "0004-परीक्षण");
        assert_eq!(run_id(12345, "🎉 ../"), "12345-run");
    }

    #[test]
    fn a_run_is_found_by_id_number_or_prefix() {
        let ids = ["0001-a", "0010-b", "0011-c", "1000-d"].map(String::from);
        for (name, id) in [("1", 0), ("0001", 0), ("001", 0), ("10", 1), ("0011-C", 2), ("100", 3)]
        {
            assert_eq!(find_run(name, &ids), Ok(&*ids[id]));
        }
        let error = |name| find_run(name, &ids).unwrap_err().to_string();
        assert!(error("00").contains("any of 0011-c, 0010-b, 0001-a;"));
        assert!(error("7").starts_with("no run is named `7`; there are 1000-d"));
        assert!(find_run("", &ids[..1]).is_err());
    }

    #[test]
    fn a_name_that_fits_a_run_and_a_loop_has_to_say_which() {
        let ids = ["0001-a".to_owned()];
        let loops = ["1", "tidy"].map(String::from);
        let find = |name| find_run_or_loop(name, &ids, &loops);
        assert_eq!(find("tidy"), Ok(RunOrLoop::Loop("tidy".into())));
        assert_eq!(find("1"), Err(RunNameError::RunOrLoop { name: "1".into() }));
        assert_eq!(find("loop:1"), Ok(RunOrLoop::Loop("1".into())));
        for name in ["run:1", "0001"] {
            assert_eq!(find(name), Ok(RunOrLoop::Run("0001-a".into())));
        }
        assert!(matches!(find("run:tidy"), Err(RunNameError::Unknown { .. })));
    }

    #[test]
    fn plain_words_cannot_be_paths_or_flags() {
        assert!(is_plain_word("bug_find-2"));
        assert!(!["", "-a", "a/b", "a.b", "é", &"a".repeat(65)].into_iter().any(is_plain_word));
    }

    #[test]
    fn the_hash_matches_the_published_vectors() {
        assert_eq!(stable_hash(b"a"), 0xaf63_dc4c_8601_ec8c);
        assert_eq!(stable_hash(b"foobar"), 0x8594_4171_f739_67e8);
    }

    proptest! {
        #![proptest_config(crate::seeded::config(256))]

        // A name that gives its id back in any letter case cannot be shared by two ids.
        #[test]
        fn step_folders_are_distinct_and_never_escape(id: u32, role in "(?s).*", agent in ".{0,200}") {
            let folder = step_folder(id, &role, &agent);
            prop_assert_eq!(step_number(&folder.to_uppercase()), Some(id));
            prop_assert!(folder.len() <= 92);
            prop_assert!(folder.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)));
        }

        #[test]
        fn run_ids_suit_folders_and_refs(number: u32, requirement in "(?s).{0,200}") {
            let id = run_id(number, &requirement);
            prop_assert_eq!(run_number(&id), Some(number));
            prop_assert!(id.len() <= 51 && !id.ends_with('-'));
            prop_assert!(!id.contains(|c: char| c.is_control() || " ./\\~^:?*[@".contains(c)));
        }
    }
}
