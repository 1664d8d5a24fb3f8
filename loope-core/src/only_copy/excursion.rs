//! A turn that ends while the agent has another of the user's commits checked out.
//!
//! The user is on `feature`, and the agent runs `git checkout main` to see whether a failure is old.
//! Taken as they are, its files would undo `feature`. Only what it changed on top of `main` is work.

/// Where a turn has left `HEAD`, when that builds on another of the user's commits than the base.
#[derive(Clone, Copy, Debug, Default)]
pub struct Excursion {
    /// Whether `git checkout`, `git switch` or `git bisect` led there.
    pub is_by_checkout: bool,
    /// Whether a rebase onto that commit has stopped halfway.
    pub is_rebasing: bool,
    /// Whether some file is as that commit has it, and not as the base has it. After
    /// `git reset --soft`, none is.
    pub has_changed_the_files: bool,
    /// Whether `HEAD` still has the base among its ancestors.
    pub has_the_base: bool,
}

impl Excursion {
    /// Whether the turn's edits have to be moved from that commit back onto the base.
    pub fn is_to_be_undone(self, has_answered: bool) -> bool {
        if has_answered {
            // A reset, a merge or a rebase may be what the task asks for.
            return self.is_by_checkout && !self.has_the_base;
        }
        self.is_by_checkout || self.is_rebasing || self.has_changed_the_files
    }
}

#[test]
fn a_checkout_is_no_edit_and_a_reset_is_one_only_in_a_finished_turn() {
    let undone = |it: Excursion| [true, false].map(|answered| it.is_to_be_undone(answered));
    let soft_reset = Excursion::default();
    let hard_reset = Excursion { has_changed_the_files: true, ..soft_reset };
    let checkout = Excursion { is_by_checkout: true, ..hard_reset };
    assert_eq!(undone(soft_reset), [false, false]);
    assert_eq!(undone(hard_reset), [false, true]);
    assert_eq!(undone(checkout), [true, true]);
    assert_eq!(undone(Excursion { has_the_base: true, ..checkout }), [false, true]);
}
