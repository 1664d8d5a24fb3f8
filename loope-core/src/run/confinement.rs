//! Whether work that takes its settings from an earlier run is confined.

use crate::settings::Settings;

/// Work that goes on from a run, with that run's settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Later {
    FollowUp,
    Landing,
    /// The landing of a plan's task, or of what its last review mended.
    LandingInAPlan,
    Resume,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confinement {
    /// The run was confined, and so is the later work.
    Kept,
    /// The run was not confined, but the later work is, because the user's settings now ask for it.
    Added,
    /// Neither is confined, although the user's settings now ask for it. The user should be told.
    Lacking,
    Unconfined,
}

impl Confinement {
    /// `run` has the run's settings. `is_asked_for` says whether the user's settings, as they are
    /// now, would confine a new run.
    pub fn of(later: Later, run: &Settings, is_asked_for: bool) -> Self {
        if run.sandbox {
            return Self::Kept;
        }
        if !is_asked_for {
            return Self::Unconfined;
        }
        match later {
            Later::FollowUp | Later::Landing => Self::Added,
            // A plan lands its tasks as it ran them, and the user may have turned the sandbox off
            // for that one command.
            Later::LandingInAPlan => Self::Unconfined,
            // A dry run starts no program, and one in place has said that it goes without.
            Later::Resume if run.dry_run || run.in_place => Self::Unconfined,
            // A run keeps the settings that it began with.
            Later::Resume => Self::Lacking,
        }
    }

    pub fn is_confined(self) -> bool {
        matches!(self, Self::Kept | Self::Added)
    }
}

#[cfg(test)]
mod tests {
    use super::Confinement::{Added, Kept, Lacking, Unconfined};
    use super::*;

    const ALL: [Later; 4] = [Later::FollowUp, Later::Landing, Later::LandingInAPlan, Later::Resume];

    #[test]
    fn what_follows_a_confined_run_is_confined_whatever_the_settings_say_now() {
        let run = Settings::default();
        for is_asked_for in [true, false] {
            assert_eq!(ALL.map(|later| Confinement::of(later, &run, is_asked_for)), [Kept; 4]);
        }
    }

    #[test]
    fn new_work_after_an_unconfined_run_is_confined_once_the_settings_ask_for_it() {
        let run = Settings { sandbox: false, ..Settings::default() };
        assert_eq!(ALL.map(|later| Confinement::of(later, &run, false)), [Unconfined; 4]);
        let asked = ALL.map(|later| Confinement::of(later, &run, true));
        assert_eq!(asked, [Added, Added, Unconfined, Lacking]);
        let dry_run = Settings { dry_run: true, ..run };
        assert_eq!(Confinement::of(Later::Resume, &dry_run, true), Unconfined);
    }
}
