//! The moves that a rule can make.

use crate::Role;
use crate::agent::AgentRef;
use crate::git::TreeId;
use crate::host::Now;
use crate::naming::step_folder;
use crate::record::{Cause, Request, Stop, StopReason};
use crate::run::event::{Event, Halt};
use crate::run::state::State;
use crate::step::{Budget, Step, StepPlan};

#[derive(Clone, Debug, PartialEq)]
pub(in crate::run) enum Move {
    /// Write this decision to the journal.
    Decide(Event),
    /// Have the host do this.
    Perform(Action),
    Finished,
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::run) enum Action {
    Prepare,
    Baseline,
    /// Make an attempt at each of these steps, side by side.
    Attempt(Vec<u32>),
    /// Find out how an attempt went whose process died.
    Recover(u32),
    Wait {
        until_ms: u64,
        reason: String,
    },
    /// Run the gates that have no result on the latest tree.
    Gates,
    /// Prove the latest tree in a fresh clone, and meanwhile make an attempt at these reviews.
    Prove(Vec<u32>),
    Deliver,
    Learn,
}

/// A run at one instant: all that a rule may go by.
#[derive(Clone, Copy)]
pub(super) struct Situation<'a> {
    pub(super) state: &'a State,
    pub(super) now: &'a Now,
}

impl Situation<'_> {
    /// Asks a person, if the settings name `point` and nobody has said yes to `request` yet.
    pub(super) fn approval(self, point: &str, request: Request) -> Option<Move> {
        let must_ask = self.state.settings().asks_at(point) && !self.state.is_granted(&request);
        must_ask.then_some(Move::Decide(Event::Asked(request)))
    }

    /// Gives the implementer a turn to mend `what`, or ends the run if it has no turn left.
    pub(super) fn revise(self, what: &str) -> Move {
        if self.state.has_turns_left() {
            return self.plan_turn();
        }
        if self.state.start.kind.only_judges() {
            return self.halt(StopReason::Blocked, what);
        }
        let cap = self.state.most_turns();
        let plural = if cap == 1 { "" } else { "s" };
        self.stop(Cause::MaxIters.because(format!("after {cap} iteration{plural}, {what}")))
    }

    pub(super) fn plan_turn(self) -> Move {
        self.plan_agents(Role::Implementer, vec![self.state.settings().implementer()], None)
    }

    /// Plans a step for each of `agents`, to run side by side, unless a cap has been reached.
    pub(super) fn plan_agents(
        self,
        role: Role,
        agents: Vec<AgentRef>,
        stage: Option<usize>,
    ) -> Move {
        if let Some(stop) = self.budget().reached(self.now) {
            return self.stop(stop);
        }
        // A plan names its tree. In place, preparing may show that the checkout holds another one.
        if let Some(prepare) = self.unprepared() {
            return prepare;
        }
        let ids = self.state.last_id() + 1..;
        let plan = |(id, agent)| StepPlan { stage, ..self.step(id, role, Some(agent)) };
        Move::Decide(Event::Planned { steps: ids.zip(agents).map(plan).collect() })
    }

    pub(super) fn plan_check(self, index: usize) -> Move {
        let step = self.step(self.state.last_id() + 1, Role::Check, None);
        Move::Decide(Event::Planned { steps: vec![StepPlan { check: Some(index), ..step }] })
    }

    fn step(self, id: u32, role: Role, agent: Option<AgentRef>) -> StepPlan {
        let folder = step_folder(id, role.as_str(), agent.as_ref().map_or("shell", AgentRef::name));
        let iteration = self.state.iterations() + u32::from(role == Role::Implementer);
        let tree = self.state.tree.clone();
        StepPlan { id, role, agent, folder, iteration, tree, stage: None, check: None }
    }

    pub(super) fn budget(&self) -> Budget<'_> {
        let elapsed = self.state.elapsed(self.now.ms);
        Budget { settings: self.state.settings(), spent: self.state.usage, elapsed }
    }

    /// What has to happen first if this process has no workspace that is fit for use.
    pub(super) fn unprepared(self) -> Option<Move> {
        if let Some(failure) = &self.state.setup_failure {
            return Some(self.stop(Cause::Setup.because(failure)));
        }
        (!self.state.prepared).then_some(Move::Perform(Action::Prepare))
    }

    pub(super) fn in_workspace(self, action: Action) -> Move {
        self.unprepared().unwrap_or(Move::Perform(action))
    }

    /// Ends the run because of a limit or a fault.
    pub(super) fn stop(self, stop: Stop) -> Move {
        self.halting(stop.cause.reason(), Some(stop.cause), stop.detail)
    }

    /// Ends the run because of how the work went.
    pub(super) fn halt(self, reason: StopReason, detail: &str) -> Move {
        self.halting(reason, None, detail.into())
    }

    fn halting(self, reason: StopReason, cause: Option<Cause>, detail: String) -> Move {
        let tree = tree_to_hand_over(self.state).clone();
        Move::Decide(Event::Halting(Halt { reason, cause, detail, tree }))
    }
}

/// The latest tree that passed the checks, or else the latest tree.
fn tree_to_hand_over(state: &State) -> &TreeId {
    let mut trees = [&state.tree].into_iter().chain(state.steps.iter().rev().map(Step::tree));
    trees.find(|tree| state.passes_checks(tree)).unwrap_or(&state.tree)
}
