//! Comparing scores.

use serde::{Deserialize, Serialize};

/// A score, and how far repeated measurements of it lay apart.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub value: f64,
    pub noise: f64,
}

impl Score {
    pub(super) fn median(mut samples: Vec<f64>) -> Option<Self> {
        samples.sort_by(f64::total_cmp);
        let noise = (samples.last()? - samples.first()?).min(f64::MAX);
        let (low, high) = (samples[(samples.len() - 1) / 2], samples[samples.len() / 2]);
        Some(Self { value: low.midpoint(high), noise })
    }

    /// This score as the new best. A few runs can lie close by chance, so noise shrinks only with
    /// the score.
    pub(super) fn after(self, best: Self) -> Self {
        let share = (self.value / best.value).abs();
        Self { noise: self.noise.max(best.noise * share.min(1.0)), ..self }
    }

    /// How much better this is than `best`; negative if it is worse.
    pub(super) fn gain(self, best: Self, minimize: bool) -> f64 {
        if minimize { best.value - self.value } else { self.value - best.value }
    }

    /// Whether this beats `best` by more than `min_gain`, and by more than the noise in either.
    pub(super) fn beats(self, best: Self, minimize: bool, min_gain: f64) -> bool {
        // Decimal fractions are not exact, and a gain of exactly `min_gain` is not more.
        let rounding = self.value.abs().max(best.value.abs()) * 4.0 * f64::EPSILON;
        self.gain(best, minimize) > min_gain.max(self.noise).max(best.noise) + rounding
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gain_within_the_noise_or_the_minimum_is_none() {
        let score = |samples: &[f64]| Score::median(samples.into()).unwrap();
        assert_eq!(score(&[9.0, 1.0, 2.0]), Score { value: 2.0, noise: 8.0 });
        assert!(!score(&[11.0, 12.0, 14.0]).beats(score(&[10.0]), false, 0.0));
        assert!(score(&[12.0, 12.5]).beats(score(&[10.0]), false, 0.0));
        assert!(!score(&[0.8]).beats(score(&[0.7]), false, 0.1));
        assert!(score(&[5.0]).beats(score(&[7.0]), true, 1.0));
    }
}
