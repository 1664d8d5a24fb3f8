//! How long the mutants of one tree may take, and when a try counts as hanging.

use serde::{Deserialize, Serialize};

use crate::settings::Settings;
use crate::step::CheckResult;

const SUITES: u64 = 3;
/// A suite of half a second is nearly all start-up, and three of those would allow three mutants.
pub(in crate::proof) const LEAST_BUDGET_MS: u64 = 10_000;
/// A busy machine can hold up even a very quick suite for this long.
const SLACK_MS: u64 = 5_000;
/// The time allowed for a build that has not been seen yet.
const UNKNOWN_BUILD_MS: u64 = 60_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Budget {
    /// One run of the checks, with its build. The checks on the work may have found their build
    /// done, so a try that takes longer raises this.
    suite_ms: u64,
    spent_ms: u64,
    /// `check_timeout`.
    most_ms: Option<u64>,
}

impl Budget {
    /// For work on which the checks came to `checks`.
    pub(in crate::proof) fn new<'a>(
        checks: impl Iterator<Item = &'a CheckResult>,
        settings: &Settings,
    ) -> Self {
        let timeout = settings.command_timeout();
        Self {
            suite_ms: checks.map(|check| check.elapsed_ms).sum(),
            spent_ms: 0,
            most_ms: timeout.map(|limit| limit.as_millis().try_into().unwrap_or(u64::MAX)),
        }
    }

    pub(in crate::proof) fn suite_ms(&self) -> u64 {
        self.suite_ms
    }

    /// Whether there is time for something that takes `expected_ms`. The first try always has time.
    pub(super) fn has_room_for(&self, expected_ms: u64) -> bool {
        self.spent_ms == 0 || expected_ms.max(1) <= self.left_ms()
    }

    fn left_ms(&self) -> u64 {
        let whole_ms = self.suite_ms.saturating_mul(SUITES).max(LEAST_BUDGET_MS);
        whole_ms.saturating_sub(self.spent_ms).min(self.until_the_timeout_ms().unwrap_or(u64::MAX))
    }

    /// What is left of `check_timeout`, if there is one.
    pub(super) fn until_the_timeout_ms(&self) -> Option<u64> {
        self.most_ms.map(|most_ms| most_ms.saturating_sub(self.spent_ms))
    }

    /// Counts a try. One that Loope had to end says nothing of how long the checks take.
    pub(super) fn spend(&mut self, elapsed_ms: u64, ended_by_itself: bool) {
        self.spent_ms = self.spent_ms.saturating_add(elapsed_ms);
        if ended_by_itself {
            self.suite_ms = self.suite_ms.max(elapsed_ms);
        }
    }

    /// When to end a try of tests that usually take `usual_ms`. The last one may run a little over the
    /// budget, or a slightly slow suite would be wasted.
    pub(super) fn limit_ms(&self, usual_ms: u64, has_an_unknown_build: bool) -> u64 {
        let tests_ms = usual_ms.saturating_mul(2).min(self.left_ms().saturating_add(usual_ms / 4));
        let more_ms = if has_an_unknown_build { UNKNOWN_BUILD_MS } else { SLACK_MS };
        tests_ms.saturating_add(more_ms).min(self.until_the_timeout_ms().unwrap_or(u64::MAX))
    }
}

/// Whether a try that was ended after `elapsed_ms` had gone far past the `usual_ms` of its tests.
pub(super) fn is_a_hang(elapsed_ms: u64, usual_ms: u64) -> bool {
    elapsed_ms >= usual_ms.saturating_add(usual_ms / 2).saturating_add(SLACK_MS / 2)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn budget(suite_ms: u64, timeout_s: u64) -> Budget {
        let check_timeout = Some(Duration::from_secs(timeout_s));
        let check = CheckResult { elapsed_ms: suite_ms, ..CheckResult::default() };
        Budget::new([&check].into_iter(), &Settings { check_timeout, ..Settings::default() })
    }

    /// How many tries of `each_ms` fit.
    fn tries(mut budget: Budget, each_ms: u64) -> usize {
        let mut count = 0;
        while budget.has_room_for(budget.suite_ms()) {
            budget.spend(each_ms, true);
            count += 1;
        }
        count
    }

    #[test]
    fn there_is_time_for_three_suites_with_their_builds() {
        assert_eq!(tries(budget(60_000, 600), 60_000), 3);
        assert_eq!(tries(budget(1_000, 600), 40_000), 3);
        assert_eq!(tries(budget(500, 600), 500), 20);
    }

    #[test]
    fn the_timeout_of_a_check_bounds_all_tries_together() {
        assert_eq!(tries(budget(60_000, 130), 60_000), 2);
        assert_eq!(tries(budget(60_000, 61), 60_000), 1);
        assert_eq!(tries(budget(60_000, 0), 60_000), 3);
        let mut half_spent = budget(60_000, 130);
        half_spent.spend(60_000, true);
        assert_eq!(half_spent.limit_ms(60_000, false), 70_000);
    }

    #[test]
    fn a_build_that_has_not_been_seen_gets_a_minute() {
        assert_eq!([false, true].map(|it| budget(500, 600).limit_ms(500, it)), [6_000, 61_000]);
    }

    #[test]
    fn a_hang_buys_no_more_time() {
        let mut budget = budget(60_000, 600);
        budget.spend(125_000, false);
        assert!(!budget.has_room_for(60_000));
    }

    #[test]
    fn a_try_that_the_timeout_cuts_short_is_no_hang() {
        assert!(is_a_hang(budget(60_000, 600).limit_ms(60_000, false), 66_000));
        assert!(!is_a_hang(budget(60_000, 70).limit_ms(60_000, false), 60_000));
        assert!(!is_a_hang(budget(1_000, 600).limit_ms(1_000, false), 40_000));
    }
}
