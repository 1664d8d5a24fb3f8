//! Which of a standing loop's output files to keep.
//!
//! A group is all files named `tick<N>-…` with one `N`. The newest groups stay:
//!
//! ```
//! use loope_core::retention::Retention;
//!
//! let names = ["tick1-a.json", "tick2-a.json", "tick3-a.json", "tick3-b.json", "README.txt"];
//! assert_eq!(Retention::new(2).expired(&names), ["tick1-a.json"]);
//! ```
//!
//! A file that is the only copy of some work, such as `tick1-implement-submodules.diff`, has a longer
//! bound of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use serde_json::Value;

use crate::only_copy::{Fate, KeptFile, LetGo, Shelved, fate};

/// How many ticks' only copies of each kind stay, unless retention keeps more ticks anyway.
const ONLY_COPIES: u64 = 100;

/// How many tick groups to keep. Zero keeps everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention(u64);

impl Default for Retention {
    fn default() -> Self {
        Self(20)
    }
}

impl Retention {
    /// Keeps the last `groups`.
    pub fn new(groups: u64) -> Self {
        Self(groups)
    }

    /// How many groups it keeps.
    pub fn groups(self) -> u64 {
        self.0
    }

    /// Reads a value that a person may have edited. It never fails, since a typo should not stop
    /// a loop; where it has to guess, it also returns a warning.
    pub(crate) fn read(value: &Value) -> (Self, Option<String>) {
        if let Some(groups) = value.as_u64() {
            return (Self(groups), None);
        }
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        let shown = crate::text::one_line(&value.to_string(), 40);
        match number.filter(|number| number.is_finite()) {
            Some(number) if number >= 0.0 => (Self(number as u64), None),
            Some(_) => {
                (Self(0), Some(format!("outputs.retention is {shown}; nothing is collected")))
            }
            None => {
                let warning =
                    format!("outputs.retention is {shown}, which is not a number; using 20");
                (Self::default(), Some(warning))
            }
        }
    }

    /// The number of the oldest tick among `names` whose files stay. `None` if all stay.
    pub fn floor(self, names: &[impl AsRef<str>]) -> Option<u64> {
        let highest = names.iter().filter_map(|name| tick_index(name.as_ref())).max()?;
        highest.checked_sub(self.0.checked_sub(1)?)
    }

    /// The names to delete.
    pub fn expired(self, names: &[impl AsRef<str>]) -> Vec<&str> {
        let floor = self.floor(names).unwrap_or(0);
        let ticks = names.iter().filter_map(|it| Some((it.as_ref(), tick_index(it.as_ref())?)));
        // Each kind is counted apart, so that a `.coverage` in every tick pushes nothing else out.
        let mut by_kind: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (name, tick) in ticks.clone() {
            if let Some(kind) = KeptFile::of(name) {
                by_kind.entry(kind).or_default().insert(tick);
            }
        }
        let has_expired = |&(name, tick): &(&str, u64)| match KeptFile::of(name) {
            Some(kind) => self.lets_go_of(tick, &by_kind[&kind]),
            None => tick < floor,
        };
        ticks.filter(has_expired).map(|(name, _)| name).collect()
    }

    /// The entries of a loop's `shelf` to unpin.
    #[doc(hidden)]
    pub fn expired_on_the_shelf(self, mut shelf: Vec<Shelved>) -> Vec<Shelved> {
        let ticks = shelf.iter().map(|entry| entry.turn).collect();
        shelf.retain(|entry| self.lets_go_of(entry.turn, &ticks));
        shelf
    }

    /// What to say of an only copy that has expired.
    #[doc(hidden)]
    pub fn farewell(self, only_copy: &impl Display) -> String {
        let most = self.only_copies();
        format!("{only_copy} is an only copy, and has expired: {most} later ticks have left one")
    }

    fn only_copies(self) -> u64 {
        self.0.max(ONLY_COPIES)
    }

    /// Whether the only copy that `tick` left goes, where `ticks` have each left one of its kind.
    fn lets_go_of(self, tick: u64, ticks: &BTreeSet<u64>) -> bool {
        let later = ticks.range(tick..).skip(1).count() as u64;
        let is_over_the_bound = self.0 > 0 && later >= self.only_copies();
        fate(false, is_over_the_bound.then_some(LetGo::OverTheBound)) != Fate::Keep
    }
}

/// The `N` of `tick<N>-…`. A number too large to be a tick's makes it an ordinary name.
pub fn tick_index(name: &str) -> Option<u64> {
    let (digits, _) = name.strip_prefix("tick")?.split_once('-')?;
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().ok())?
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_read_leniently() {
        let read = |value| {
            let (retention, warning) = Retention::read(&value);
            (retention.groups(), warning.is_some())
        };
        assert_eq!(
            [json!(7), json!("5"), json!(5.9), json!(0)].map(read),
            [(7, false), (5, false), (5, false), (0, false)]
        );
        assert_eq!([json!(-5), json!("-1"), json!(-0.5)].map(read), [(0, true); 3]);
        assert_eq!(
            [json!("twenty"), json!(null), json!(true), json!([5]), json!("NaN")].map(read),
            [(20, true); 5]
        );
    }

    #[test]
    fn only_copies_outlast_their_ticks_and_each_kind_has_its_own_bound() {
        let mut names = vec!["tick1-implement-submodules.diff".to_owned(), "tick1-a.json".into()];
        names.extend((1..=101).map(|tick| format!("tick{tick}-implement-ignored-.coverage.kept")));
        assert_eq!(
            Retention::new(2).expired(&names),
            ["tick1-a.json", "tick1-implement-ignored-.coverage.kept"]
        );
        assert!(Retention::new(101).expired(&names).is_empty());
        assert!(Retention::new(0).expired(&names).is_empty());
    }

    proptest! {
        #![proptest_config(crate::seeded::config(256))]

        #[test]
        fn exactly_the_window_stays_in_whole_groups(
            indices in prop::collection::vec(prop_oneof![8 => 0..60u64, 1 => u64::MAX - 3..=u64::MAX], 0..40),
            keep in prop_oneof![0..30u64, Just(u64::MAX)],
            others in prop::collection::vec("tick-[a-z]|tick[0-9]{1,3}|tick[1-9][0-9]{20}-x|tick\\+1-x|tick١-x|xtick1-a|README", 0..8),
        ) {
            let group = |index: &u64| [format!("tick{index}-a.json"), format!("tick0{index}-b-prompt.md")];
            let mut names: Vec<_> = indices.iter().flat_map(group).chain(others).collect();
            let expired: Vec<String> = Retention::new(keep).expired(&names).into_iter().map(Into::into).collect();

            let highest = i128::from(indices.iter().copied().max().unwrap_or(0));
            let outside = |index: &&u64| keep > 0 && i128::from(**index) <= highest - i128::from(keep);
            prop_assert_eq!(&expired, &indices.iter().filter(outside).flat_map(group).collect::<Vec<_>>());
            names.retain(|name| !expired.contains(name));
            prop_assert!(Retention::new(keep).expired(&names).is_empty());
        }
    }
}
