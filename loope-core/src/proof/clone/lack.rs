//! When a check fails in a clone because the clone lacks something that no turn could give it.

use serde::{Deserialize, Serialize};

use super::order::CloneOrder;
use super::rules::tests;
use crate::host::Host;
use crate::place::PlaceKind;
use crate::proof::trial::Trial;
use crate::step::CheckResult;
use crate::suite::Status;
use crate::text::paths::PathSet;
use crate::workspace::dependencies::{
    decides_the_install, installs_its_own, is_installed, is_pythons, is_scratch,
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lack {
    /// Whatever it is, the base needs it too: that also does worse in a clone.
    OfTheBase,
    /// Installed dependencies, in a project that has no `setup`.
    Install,
    /// In place: perhaps one of the user's own ignored files.
    UsersFile,
}

/// What is known of one check that keeps failing in clones of the work.
pub(super) struct Failure<'a> {
    pub order: &'a CloneOrder,
    pub on_the_work: &'a CheckResult,
    /// How it did on the base: in a clone, and where the work is done.
    pub base_in_a_clone: Option<Trial>,
    pub usual_base: Option<CheckResult>,
}

impl Failure<'_> {
    /// What the clone lacks, with the result that shows it. `None` if the work is at fault.
    pub(super) fn lack<H: Host>(
        &self,
        host: &mut H,
    ) -> Result<Option<(Lack, CheckResult)>, H::Error> {
        if let Some(base) = &self.base_in_a_clone
            && does_worse_in_a_clone(&base.result, self.usual_base.as_ref(), self.order.kind)
        {
            return Ok(Some((Lack::OfTheBase, base.result.clone())));
        }
        let lack = if self.needs_an_install(host)? {
            Lack::Install
        } else if !self.passes_on_the_base() && self.may_need_a_users_file(host) {
            Lack::UsersFile
        } else {
            return Ok(None);
        };
        Ok(Some((lack, self.on_the_work.clone())))
    }

    /// Whether a clone has been seen to pass what now fails. It has not if that is the very test that
    /// the work is to fix.
    fn passes_on_the_base(&self) -> bool {
        let Some(base) = &self.base_in_a_clone else { return false };
        let broken = tests(self.on_the_work).broken.listed;
        base.result.passed || broken.iter().any(|id| base.results.has(id, Status::Passed))
    }

    /// An agent has run `npm install`, and nothing does that in a clone. If it only uses a package
    /// that no manifest names, and the base needs none, it can do without.
    fn needs_an_install<H: Host>(&self, host: &mut H) -> Result<bool, H::Error> {
        let CloneOrder { settings, base, tree, .. } = self.order;
        if settings.workspace.setup.is_some()
            || settings.checks.iter().any(|it| installs_its_own(it))
        {
            return Ok(false);
        }
        let mut manifests = host.changed_paths(base, tree)?;
        manifests.retain(|path| decides_the_install(path));
        if self.not_copied().any(|path| is_installed(path)) {
            return Ok(!manifests.is_empty() || !self.passes_on_the_base());
        }
        Ok(self.order.has_the_users_python && manifests.iter().any(|path| is_pythons(path)))
    }

    /// Whether the checkout has an ignored file such as `.env` that no turn has touched, while the
    /// turns have written no ignored files, other than in caches such as `target`.
    fn may_need_a_users_file<H: Host>(&self, host: &H) -> bool {
        if self.order.kind != PlaceKind::Checkout {
            return false;
        }
        let caches = PathSet::new(&self.order.settings.workspace.cache).unwrap_or_default();
        let is_untouched = |path: &&String| {
            host.edited_below(std::slice::from_ref(path), &self.order.turns).is_empty()
        };
        let (untouched, touched): (Vec<_>, Vec<_>) = self.not_copied().partition(is_untouched);
        !untouched.is_empty() && touched.iter().all(|path| caches.contains(path))
    }

    /// The ignored paths where the work was done that no clone has, and that a check might need.
    fn not_copied(&self) -> impl Iterator<Item = &String> {
        let copies = &self.order.settings.workspace.copy;
        self.order.untracked.iter().filter(move |path| {
            let is_copied = copies.iter().any(|copy| copy == path.trim_end_matches('/'));
            !is_copied && !path.split('/').any(is_scratch)
        })
    }
}

/// Whether the base does worse `in_a_clone` than `as_usual`, which is in the place of this `kind` where
/// the work is done.
fn does_worse_in_a_clone(
    in_a_clone: &CheckResult,
    as_usual: Option<&CheckResult>,
    kind: PlaceKind,
) -> bool {
    if in_a_clone.has_setup_failed {
        return true;
    }
    let Some(as_usual) = as_usual.filter(|_| !in_a_clone.passed) else { return false };
    let clone_tests = tests(in_a_clone);
    let passes_fewer = clone_tests.passed < tests(as_usual).passed;
    // Such as 127 for a missing program, where a failing test gave 1.
    let exits_otherwise =
        in_a_clone.exit_code != Some(0) && in_a_clone.exit_code != as_usual.exit_code;
    if clone_tests.passed == 0 {
        // The tests cannot be imported, or the check names none.
        passes_fewer || exits_otherwise
    } else if kind == PlaceKind::Checkout && passes_fewer {
        // Some of them need the user's `.env`. Outside the checkout they are old failures.
        true
    } else {
        // In `pytest && mypy`, the tests pass and mypy is missing.
        exits_otherwise && clone_tests.failing().is_empty()
    }
}
