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

use serde_json::Value;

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
        let names = names.iter().map(AsRef::as_ref);
        names.filter(|name| tick_index(name).is_some_and(|index| index < floor)).collect()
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

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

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
