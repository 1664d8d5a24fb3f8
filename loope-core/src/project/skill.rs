//! The `SKILL.md` that teaches an agent to call Loope, and which copies of it may be replaced.

use std::path::Path;

use crate::naming::stable_hash;
use crate::text::decode;

/// The skill, in the Agent Skills format.
pub const SKILL: &str = include_str!("SKILL.md");

pub const FILE: &str = "SKILL.md";

/// Where agents look for it, from the project's top: claude in the first, the others in the second.
pub const FOLDERS: [&str; 2] = [".claude/skills/loope", ".agents/skills/loope"];

/// The hash of every text that [`SKILL`] has had, oldest first. By these a later release knows a
/// copy that nobody has edited, so none is ever taken out.
const EDITIONS: &[u64] = &[0xc94f_d4b8_2fe6_2710];

/// What installing the skill does with one of its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SkillChange {
    /// There was no such file, and it is written.
    Written,
    /// It had an earlier release's text, and gets this one's.
    Upgraded,
    /// It has this release's text already.
    UpToDate,
    /// It has some other text, so it is left as it is.
    Edited,
    /// A link leads out of the project, or to where no skill belongs, so nothing is written.
    LeadsElsewhere,
}

impl SkillChange {
    /// For a file that has these bytes now, or does not exist.
    #[doc(hidden)]
    pub fn of(found: Option<&[u8]>) -> Self {
        found.map_or(Self::Written, |bytes| Self::of_a_copy(bytes, EDITIONS))
    }

    /// Git or an editor may have changed a copy's line ends or its encoding. That is no edit.
    fn of_a_copy(bytes: &[u8], editions: &[u64]) -> Self {
        match decode(bytes) {
            Ok(text) if text == SKILL => Self::UpToDate,
            Ok(text) if editions.contains(&stable_hash(text.as_bytes())) => Self::Upgraded,
            _ => Self::Edited,
        }
    }

    /// Whether the file gets a new text.
    pub fn writes(self) -> bool {
        matches!(self, Self::Written | Self::Upgraded)
    }
}

/// Where the skill may be written, relative to the project's `top`. `target` is the skill's path once
/// its links are followed. A stranger's repository can have a link to anywhere, so this is `None`
/// unless `target` is a `SKILL.md` in the project, outside `.git` and `.loope`.
pub fn allowed_place<'a>(top: &Path, target: &'a Path) -> Option<&'a Path> {
    let inside = target.strip_prefix(top).ok()?;
    let is_a_programs_own = inside
        .iter()
        .any(|name| name.eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case(".loope"));
    (inside.ends_with(FILE) && !is_a_programs_own).then_some(inside)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const OLDER: &str = "---\nname: loope\n---\nAn older text.\n";

    fn change(text: &str) -> SkillChange {
        SkillChange::of_a_copy(text.as_bytes(), &[stable_hash(OLDER.as_bytes())])
    }

    #[test]
    fn a_later_release_will_know_this_text() {
        let hash = stable_hash(SKILL.as_bytes());
        assert_eq!(EDITIONS.last(), Some(&hash), "add {hash:#018x} to EDITIONS");
    }

    #[test]
    fn it_keeps_to_the_format_and_is_short() {
        let (head, body) = SKILL.strip_prefix("---\n").unwrap().split_once("\n---\n").unwrap();
        let description = head.strip_prefix("name: loope\ndescription: ").unwrap();
        assert!((1..=1024).contains(&description.len()));
        // Each of these would end a plain value in YAML.
        assert!(["\n", ": ", " #"].iter().all(|mark| !description.contains(mark)));
        assert!(FOLDERS.iter().all(|folder| folder.ends_with("/loope")));
        assert!(body.lines().count() < 70);
    }

    #[test]
    fn only_an_earlier_text_is_replaced_however_it_was_saved() {
        let from_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(change(OLDER), SkillChange::Upgraded);
        assert_eq!(change(&from_windows(OLDER)), SkillChange::Upgraded);
        assert_eq!(change(&from_windows(SKILL)), SkillChange::UpToDate);
        assert_eq!(change(""), SkillChange::Edited);
        assert_eq!(SkillChange::of(Some(b"\xff\x00")), SkillChange::Edited);
        assert_eq!(SkillChange::of(None), SkillChange::Written);
    }

    #[test]
    fn a_link_may_lead_only_to_a_skill_in_the_project() {
        let is_allowed = |path: &str| allowed_place("/p".as_ref(), path.as_ref()).is_some();
        assert!(is_allowed("/p/docs/skills/loope/SKILL.md"));
        for path in ["/pp/SKILL.md", "/p/.git/loope/SKILL.md", "/p/.Loope/SKILL.md", "/p/Makefile"]
        {
            assert!(!is_allowed(path), "{path}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded::config(64))]

        #[test]
        fn any_edit_keeps_a_copy(at in 0..OLDER.len(), typed in "[ -~]{1,9}") {
            for text in [OLDER, SKILL] {
                let edited = format!("{}{typed}{}", &text[..at], &text[at..]);
                prop_assert_eq!(change(&edited), SkillChange::Edited);
            }
        }
    }
}
