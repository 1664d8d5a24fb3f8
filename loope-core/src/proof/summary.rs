//! What the tests came to on one tree, over all of its checks and gates.

use super::gate::Gate;
use crate::record::Tests;
use crate::step::CheckResult;
use crate::suite::Names;

#[derive(Debug, Default)]
pub(crate) struct Summary {
    pub passed: u64,
    pub fixed: Names,
    pub new: Names,
    pub broken: Names,
    pub missing: Names,
    pub known: Names,
    pub flaky: Names,
    has_base: bool,
}

impl Summary {
    /// `None` if no check names its tests.
    pub(crate) fn of<'a>(
        checks: impl IntoIterator<Item = &'a CheckResult>,
        gate: Option<&Gate>,
    ) -> Option<Self> {
        let mut all = None::<Self>;
        for tests in checks.into_iter().filter_map(|check| check.tests.as_deref()) {
            let all = all.get_or_insert_default();
            all.passed += tests.passed;
            all.has_base |= tests.has_base;
            all.fixed.join(&tests.fixed);
            all.new.join(&tests.new);
            all.broken.join(&tests.broken);
            all.missing.join(&tests.missing());
            all.known.join(&tests.known);
            all.flaky.join(&tests.flaky);
        }
        let mut all = all?;
        if let Some(gate) = gate {
            all.missing = [&gate.dropped, &gate.vanished].into_iter().collect();
            all.broken.join(&gate.changed.less(&all.missing));
            all.fixed = all.fixed.less(&gate.changed);
            let originals = gate.original.iter().filter_map(|check| check.tests.as_ref());
            originals.for_each(|tests| all.flaky.join(&tests.flaky));
        }
        Some(all)
    }

    /// Such as "fixed `test_answer`, added 3, 412 still pass".
    pub(crate) fn sentence(&self) -> String {
        let still = self.passed.saturating_sub(self.fixed.count + self.new.count);
        let pass = if still == 1 { "passes" } else { "pass" };
        let named = |word: &str, tests: &Names| {
            (!tests.is_empty()).then(|| format!("{word} {}", tests.sentence()))
        };
        let good = [
            named("fixed", &self.fixed),
            (!self.new.is_empty()).then(|| format!("added {}", self.new.count)),
            Some(format!("{still} {}{pass}", if self.has_base { "still " } else { "" })),
        ];
        let bad = [
            named("broken:", &self.broken),
            named("missing:", &self.missing),
            named("failing on the base too:", &self.known),
            named("flaky:", &self.flaky),
        ];
        let good = good.into_iter().flatten().collect::<Vec<_>>().join(", ");
        [good].into_iter().chain(bad.into_iter().flatten()).collect::<Vec<_>>().join("; ")
    }

    /// The same for an outcome, which names what is broken, missing or known in its own words.
    pub(crate) fn outcome(self) -> String {
        let (broken, missing, known) = Default::default();
        Self { broken, missing, known, ..self }.sentence()
    }

    /// Whether the tests speak for the tree. `None` if they do but for old failures.
    pub(crate) fn holds(&self) -> Option<bool> {
        let is_sound = self.broken.is_empty() && self.missing.is_empty();
        (!is_sound || self.known.is_empty()).then_some(is_sound)
    }

    pub(crate) fn record(self) -> Tests {
        let lists = [self.fixed, self.new, self.broken, self.missing, self.known, self.flaky];
        let unlisted = lists.iter().map(|it| it.count.saturating_sub(it.listed.len() as u64)).sum();
        let [fixed, new, broken, missing, known, flaky] = lists.map(|names| names.listed);
        Tests { passed: self.passed, fixed, new, broken, missing, known, flaky, unlisted }
    }
}
