//! What an agent meant when a file has left its index and is still on disk.
//!
//! `git rm --cached` does that. So does unstaging a file that an earlier turn added, and so does
//! `git rm` of a file that is then generated anew.

/// What is known of the whole turn.
#[derive(Clone, Copy, Debug, Default)]
pub struct Turn {
    pub wrote_files: bool,
    /// Whether it may have run `git reset` with no path, which unstages everything.
    pub may_have_reset: bool,
    /// Whether its index is that of the base.
    pub left_nothing_staged: bool,
}

/// What is known of one such file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Departure {
    pub is_ignored: bool,
    pub is_in_the_base: bool,
    /// Whether the turn wrote it.
    pub is_written: bool,
    /// Whether it was created before the turn, so that no `git rm` can have removed it.
    pub is_the_same_file: bool,
    /// Whether the tracked file has moved, and something else has taken its path.
    pub is_renamed: bool,
    /// Whether its edits could be kept outside the work.
    pub can_be_kept: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// It is to leave the work.
    Untracked,
    /// It is to stay.
    Stays,
    /// It stays, and the implementer and the user are told.
    Unclear,
}

impl Departure {
    pub fn meaning(self, turn: Turn) -> Meaning {
        if self.is_ignored {
            Meaning::Untracked
        } else if self.is_in_the_base {
            self.of_a_committed_file()
        } else {
            Self::of_new_work(turn)
        }
    }

    /// Unstaging never takes such a file out of the index.
    fn of_a_committed_file(self) -> Meaning {
        if !self.is_written || (self.is_the_same_file && self.can_be_kept) {
            Meaning::Untracked
        } else if self.is_renamed {
            Meaning::Stays
        } else {
            Meaning::Unclear
        }
    }

    /// `git rm --cached new.txt` and `git restore --staged new.txt` leave the same index. But if a
    /// turn picked out some files and did nothing else, it did so to be rid of them.
    fn of_new_work(turn: Turn) -> Meaning {
        if turn.may_have_reset && turn.left_nothing_staged {
            Meaning::Stays
        } else if turn.wrote_files || turn.may_have_reset || turn.left_nothing_staged {
            Meaning::Unclear
        } else {
            Meaning::Untracked
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edited_file_leaves_only_if_it_was_never_removed_and_its_edits_can_be_kept() {
        let written = Departure { is_in_the_base: true, is_written: true, ..Departure::default() };
        for (is_the_same_file, can_be_kept, meaning) in [
            (true, true, Meaning::Untracked),
            (true, false, Meaning::Unclear),
            (false, true, Meaning::Unclear),
        ] {
            let departure = Departure { is_the_same_file, can_be_kept, ..written };
            assert_eq!(departure.meaning(Turn::default()), meaning);
        }
        let renamed = Departure { is_renamed: true, ..written };
        assert_eq!(renamed.meaning(Turn::default()), Meaning::Stays);
    }
}
