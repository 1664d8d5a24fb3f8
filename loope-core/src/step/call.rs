//! Preparing an agent's call, and making those of agents that only read.

use super::attempts::{Owed, Step};
use super::caps::Caps;
use super::ending;
use super::prompt::{Material, diff_limit};
use super::report::{CheckResult, Outcome, Report};
use super::shown::Shown;
use super::workspace::{Written, place_for};
use crate::agent::{AgentRef, Dialect, Failure, FailureKind};
use crate::git::TreeId;
use crate::host::{Call, Called, Files, Host, Place, Recall, Visitor};
use crate::settings::Settings;
use crate::text::head;
use crate::text::paths::listed;
use crate::{Role, Usage};

const LONGEST_WITHHELD: usize = 32 * 1024;

/// The run or loop that steps belong to, as it stands.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub settings: &'a Settings,
    /// The requirement or the goal.
    pub task: &'a str,
    /// Where steps work, relative to the project's top.
    pub folder: &'a str,
    /// The tree that the whole run or loop started from, and when it did.
    pub base: &'a TreeId,
    pub started_at_ms: u64,
    /// The tree that the steps are to find.
    pub tree: &'a TreeId,
    /// In place: files that checks have left in the checkout.
    pub strays: &'a [String],
    pub spent: Usage,
    /// The steps so far, and how each check did on the base, if that is known.
    pub steps: &'a [Step],
    pub baseline: Option<&'a [CheckResult]>,
}

/// What a run or tick wants of the latest attempt at a step.
pub(crate) struct Order<'a> {
    pub step: &'a Step,
    pub owed: Owed,
    pub files: Files,
    /// The name under which an implementer's tree is kept.
    pub pin: String,
    /// A reviewer or verifier is shown the change since this tree.
    pub changed_from: &'a TreeId,
    /// And, apart from that, the change since this one.
    pub revised_from: Option<&'a TreeId>,
    /// The failures that an implementer is shown, to find lessons for.
    pub failing: String,
    /// Whether a check's failure would end the work, with no further turn.
    pub is_last_word: bool,
    /// Whether a check's tree may become the base of what comes next.
    pub may_become_base: bool,
    pub prompt: Box<dyn Fn(&Material) -> String + 'a>,
}

impl Order<'_> {
    pub(super) fn agent(&self, settings: &Settings) -> AgentRef {
        self.step.agent().cloned().unwrap_or_else(|| settings.implementer())
    }

    pub(super) fn diffs<H: Host>(&self, host: &mut H, scope: Scope) -> Result<Material, H::Error> {
        if !self.step.plan.role.judges() {
            return Ok(Material::default());
        }
        let limit = diff_limit(scope.task.len(), &host.profile(&self.agent(scope.settings)));
        let start = self.step.last_part().and_then(|part| part.next_part).unwrap_or(0);
        let mut show = |from, start, name| {
            Shown::of(host, (from, scope.tree), (start, limit), (&self.files, name))
        };
        let revision =
            self.revised_from.map(|from| show(from, start, "revision.diff")).transpose()?;
        // Beside a revision, the whole change is only background.
        let diff =
            show(self.changed_from, if revision.is_some() { 0 } else { start }, "review.diff")?;
        Ok(Material { diff: Some(diff), revision, ..Material::default() })
    }

    /// The call, as one of `sharing` that are made side by side. Its place must be entered first,
    /// since facts are checked there.
    pub(super) fn call(
        &self,
        host: &mut impl Host,
        scope: Scope,
        mut material: Material,
        sharing: usize,
    ) -> Call {
        let (role, agent) = (self.step.plan.role, self.agent(scope.settings));
        let budget = scope.settings.memory_budget(host.profile(&agent).context_window);
        if let Some(tokens) = budget.filter(|_| scope.settings.remembers()) {
            material.memory.push(host.recall(Recall::Facts { topic: scope.task, tokens }));
            material.memory.extend(match role {
                Role::Implementer => Some(host.recall(Recall::Fixes(&self.failing))),
                Role::Reviewer => Some(host.recall(Recall::Rules(self.changed_from, scope.tree))),
                _ => None,
            });
        }
        let own = Caps::of(scope.settings).cost_left(&scope.spent);
        let left = own.into_iter().chain(host.now().shared_cost_left).reduce(f64::min);
        Call {
            step: self.step.plan.id,
            role,
            agent,
            read_only: !role.writes(),
            wants_verdict: self.owed == Owed::Verdict,
            prompt: (self.prompt)(&material),
            files: self.files.clone(),
            cost_cap: left.map(|left| left / sharing as f64),
        }
    }

    /// Says what the call came to, and keeps that as `result.md`.
    pub(super) fn report<H: Host>(
        &self,
        host: &mut H,
        settings: &Settings,
        called: Called,
        material: &Material,
    ) -> Result<Report, H::Error> {
        let agent = self.agent(settings);
        let (mut report, text) =
            ending::report(called, &agent, host.profile(&agent).dialect, settings);
        host.write(&self.files, "result.md", &text)?;
        // A contract or a plan is needed whole; of any other answer, `result.md` has the rest.
        if let Outcome::Answered(answered) = &mut report.outcome
            && !matches!(self.owed, Owed::Contract | Owed::Tasks)
        {
            answered.answer.abridge();
            if let Some(shown) = material.judged().filter(|_| self.owed.is_met(&answered.answer)) {
                answered.next_part = shown.next_part;
                (answered.summarised, answered.unseen) = (shown.summarised(), shown.unseen.clone());
                self.step.last_part().inspect(|earlier| answered.answer.add_part(&earlier.answer));
            }
        }
        Ok(report)
    }
}

/// What agents that only read are given.
pub(crate) struct View<'a> {
    pub tree: &'a TreeId,
    pub must_be_in: Option<Place>,
    /// The project's instructions for agents.
    pub rules: &'a str,
}

/// Has agents read side by side, and calls `ended` with each step's id as it finishes.
pub(crate) fn read<H: Host>(
    host: &mut H,
    scope: Scope,
    orders: &[Order],
    View { tree: view, must_be_in, rules }: View,
    ended: &mut dyn FnMut(u32, Report) -> Result<(), H::Error>,
) -> Result<(), H::Error> {
    let mut place = must_be_in.unwrap_or(place_for(host, view));
    let withheld = if view == scope.tree { String::new() } else { host.patch(view, scope.tree)? };
    let mut materials = Vec::new();
    for order in orders {
        let withheld = head(&withheld, LONGEST_WITHHELD).into();
        let material = Material { withheld, rules: rules.into(), ..order.diffs(host, scope)? };
        let is_in_file = |diff: &Option<Shown>| diff.as_ref().is_some_and(|it| it.file.is_some());
        // Gemini does not read files that the checkout ignores, such as a large diff.
        if host.profile(&order.agent(scope.settings)).dialect == Dialect::Gemini
            && (is_in_file(&material.diff) || is_in_file(&material.revision))
        {
            place = Place::Workspace;
        }
        materials.push(material);
    }
    host.clear_ignored()?;
    host.enter(place, view, Visitor::Agent)?;
    let call = |(order, material): (&Order, _)| order.call(host, scope, material, orders.len());
    let calls: Vec<_> = orders.iter().zip(materials.iter().cloned()).map(call).collect();

    let (mut reading, mut edited) = (calls.len(), Vec::new());
    host.call(&calls, &mut |host, index, called| {
        let (mut report, role) = (
            orders[index].report(host, scope.settings, called, &materials[index])?,
            calls[index].role,
        );
        reading -= 1;
        // In a workspace nothing is undone under the feet of a reviewer who still reads.
        if place == Place::Checkout || reading == 0 {
            let who = if calls.len() == 1 { format!("the {role}") } else { "a reviewer".into() };
            let written = Written::by(&who, place, host.undo(view, &|_| false)?.paths);
            report.notes.extend(written.notes);
            edited.extend_from_slice(&written.strays);
            report.strays.extend(written.strays.into_iter().filter(|_| !role.judges()));
            if place == Place::Workspace {
                let ignored = host.clear_ignored()?;
                let paths = [ignored.made, ignored.restored].concat();
                let note =
                    format!("{who} wrote ignored files ({}); that was undone", listed(&paths));
                report.notes.extend(paths.first().map(|_| note));
            }
        }
        if role.judges() && !edited.is_empty() {
            let message =
                format!("{} changed during the review, which voids its verdict", listed(&edited));
            report.notes.clear();
            report.outcome = Outcome::Failed(Failure::new(FailureKind::EditedCheckout, message));
        }
        ended(calls[index].step, report)
    })
}
