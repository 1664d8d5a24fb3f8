//! What a run or tick wants of an attempt, and how that becomes an agent's call and its report.

use std::collections::BTreeMap;

use super::attempts::{Owed, Step};
use super::caps::Caps;
use super::ending;
use super::prompt::{Material, diff_limit};
use super::report::{Answered, CheckResult, Outcome, Report};
use super::shown::{Part, Shown};
use crate::agent::AgentRef;
use crate::git::TreeId;
use crate::host::{Call, Called, Files, Host, Recall};
use crate::settings::Settings;
use crate::{Role, Usage};

/// The run or loop that steps belong to, as it stands.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub settings: &'a Settings,
    /// The requirement or the goal.
    pub task: &'a str,
    /// The size of the messages that people have added to it.
    pub bytes_said: usize,
    /// Where steps work, relative to the project's top.
    pub folder: &'a str,
    /// The tree that the whole run or loop started from.
    pub base: &'a TreeId,
    /// Git-ignored rules files, such as `CLAUDE.local.md`: each path, and its text when the work began.
    pub local_rules: &'a BTreeMap<String, String>,
    pub started_at_ms: u64,
    /// The tree that the steps are to find.
    pub tree: &'a TreeId,
    /// In place: files that checks have left in the checkout.
    pub strays: &'a [String],
    pub spent: Usage,
    pub steps: &'a [Step],
    /// How each check did on the base, if that is known.
    pub baseline: Option<&'a [CheckResult]>,
}

/// What a run or tick wants of the latest attempt at a step.
pub(crate) struct Order<'a> {
    pub step: &'a Step,
    pub owed: Owed,
    pub files: Files,
    /// The name under which an implementer's tree is kept.
    pub pin: String,
    /// An implementer is given back what this turn and later ones have left on the shelf.
    pub oldest_given_back: u64,
    /// A reviewer or verifier is shown the change since this tree.
    pub changed_from: &'a TreeId,
    /// A verifier is also shown the change since this one, which was judged last.
    pub revised_from: Option<&'a TreeId>,
    /// A reviewer who is to pick one of several changes is shown each of these: its label and its tree.
    pub rivals: &'a [(String, TreeId)],
    /// Whether an implementer is shown the change too, because it did not write it.
    pub shows_existing_work: bool,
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

    /// The diffs that a reviewer or verifier is shown. Other roles get none.
    pub(super) fn diffs<H: Host>(&self, host: &mut H, scope: Scope) -> Result<Material, H::Error> {
        let mut material = Material::default();
        if !self.step.plan.role.judges() {
            return Ok(material);
        }
        if !self.rivals.is_empty() {
            return Ok(Material { rivals: self.rival_changes(host, scope)?, ..material });
        }
        let start = self.step.last_part().and_then(|part| part.next_part).unwrap_or(0);
        let mut whole = Part { start, ..self.whole_change(host, scope, "review.diff") };
        if let Some(from) = self.revised_from {
            let revision = Part { from, name: "revision.diff", ..whole };
            material.revision = Some(Shown::of(host, revision)?);
            // A verifier works through the revision's parts. The whole change is only background.
            whole.start = 0;
        }
        material.diff = Some(Shown::of(host, whole)?);
        Ok(material)
    }

    /// The first part of each, within the room that a verifier has for its two diffs.
    fn rival_changes<H: Host>(&self, host: &mut H, scope: Scope) -> Result<Vec<Shown>, H::Error> {
        let mut changes = Vec::new();
        for (label, tree) in self.rivals {
            let name = format!("{label}.diff");
            let whole = self.whole_change(host, scope, &name);
            let limit = 2 * whole.limit / self.rivals.len();
            let shown = Shown::of(host, Part { to: tree, limit, ..whole })?;
            changes.push(Shown { next_part: None, ..shown });
        }
        Ok(changes)
    }

    /// The work that an implementer is to mend, if it is shown any.
    pub(super) fn existing_work<H: Host>(
        &self,
        host: &mut H,
        scope: Scope,
    ) -> Result<Option<Shown>, H::Error> {
        if !self.shows_existing_work {
            return Ok(None);
        }
        let whole = self.whole_change(host, scope, "work.diff");
        Shown::of(host, whole).map(Some)
    }

    /// The first part of the change. If there are more, the file `name` gets all of it.
    fn whole_change<'p, H: Host>(
        &'p self,
        host: &mut H,
        scope: Scope<'p>,
        name: &'p str,
    ) -> Part<'p> {
        let agent = host.profile(&self.agent(scope.settings));
        let limit = diff_limit(scope.task.len() + scope.bytes_said, &agent);
        Part { from: self.changed_from, to: scope.tree, start: 0, limit, files: &self.files, name }
    }

    /// The call for an agent at `site`. It shares what is left of the cost cap with the others of
    /// the `side_by_side` calls that are made at once.
    pub(super) fn call<H: Host>(
        &self,
        host: &mut H,
        site: &H::Site,
        scope: Scope,
        mut material: Material,
        side_by_side: usize,
    ) -> Call {
        let role = self.step.plan.role;
        material.memory = self.memory(host, site, scope);
        let own_left = Caps::of(scope.settings).cost_left(&scope.spent);
        let left = own_left.into_iter().chain(host.now().shared_cost_left).reduce(f64::min);
        Call {
            step: self.step.plan.id,
            role,
            agent: self.agent(scope.settings),
            read_only: !role.writes(),
            wants_verdict: self.owed == Owed::Verdict,
            wants_tasks: self.owed == Owed::Tasks,
            prompt: (self.prompt)(&material),
            files: self.files.clone(),
            cost_cap: left.map(|left| left / side_by_side as f64),
        }
    }

    /// The prompt's blocks of project memory.
    fn memory<H: Host>(&self, host: &mut H, site: &H::Site, scope: Scope) -> Vec<String> {
        if !scope.settings.remembers() {
            return Vec::new();
        }
        let window = host.profile(&self.agent(scope.settings)).context_window;
        let Some(tokens) = scope.settings.memory_budget(window) else { return Vec::new() };
        let mut wanted = vec![Recall::Facts { topic: scope.task, tokens }];
        match self.step.plan.role {
            Role::Implementer => wanted.push(Recall::Fixes(&self.failing)),
            Role::Reviewer => wanted.push(Recall::Rules(self.changed_from, scope.tree)),
            _ => {}
        }
        wanted.into_iter().map(|wanted| host.recall(site, wanted)).collect()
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
        let dialect = host.profile(&agent).dialect;
        let (mut report, text) = ending::report(called, &agent, dialect, settings);
        host.write(&self.files, "result.md", &text)?;
        // A contract or a plan is needed whole; of any other answer, `result.md` has the rest.
        let is_needed_whole = matches!(self.owed, Owed::Contract | Owed::Tasks);
        if let Outcome::Answered(answered) = &mut report.outcome
            && !is_needed_whole
        {
            answered.answer.abridge();
            self.note_what_was_judged(answered, material);
        }
        Ok(report)
    }

    /// Enters how much of the diff an answer covers, and adds the answers to the earlier parts.
    fn note_what_was_judged(&self, answered: &mut Answered, material: &Material) {
        let Some(shown) = material.judged() else { return };
        if !self.owed.is_met(&answered.answer) {
            return;
        }
        answered.next_part = shown.next_part;
        answered.summarised = shown.summarised();
        answered.unseen = shown.unseen.clone();
        if let Some(earlier) = self.step.last_part() {
            answered.answer.add_part(&earlier.answer);
        }
    }
}
