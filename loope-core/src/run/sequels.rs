//! Starting a run from another's result: a follow-up, or a landing.

use super::doubts::Doubts;
use super::event::Start;
use super::origins::{Earlier, Merge};
use super::state::State;
use crate::Usage;
use crate::git::Base;
use crate::project::Refusal;
use crate::record::RunKind;
use crate::settings::Settings;
use crate::text::{head, one_line};

const MOST_EARLIER: usize = 4;
const LONGEST_REQUIREMENT: usize = 6 * 1024;
const MOST_NOTES: usize = 12;

impl State {
    /// Its settings, less those that held for it alone.
    pub fn lasting_settings(&self) -> Settings {
        Settings { base: None, branch: None, ..self.settings().clone() }
    }

    /// The tests and files about which it had doubts, which were waived if it converged.
    pub fn accepted(&self) -> Vec<String> {
        Doubts::of(self).subjects()
    }

    /// Has `start` go on from this run's result.
    pub fn hand_on(&self, start: &mut Start) -> Result<(), Refusal> {
        let (record, id) = (self.record(), &self.start.id);
        let refuse =
            |why: &str, remedy: String| Err(Refusal::new(format!("run {id} {why}"), remedy));
        if !self.stopped {
            return refuse(
                "has not ended",
                format!("`loope tell {id} \"…\"` steers it, and `loope resume {id}` finishes it"),
            );
        }
        let own = self.delivery.as_ref().and_then(|delivery| delivery.commit.as_ref());
        let reviewed = self.start.given.as_ref().filter(|_| self.start.kind == RunKind::Review);
        let commit =
            own.or(reviewed.map(|given| &given.commit)).filter(|_| self.start.merge.is_none());
        let (Some(commit), Some(halt)) = (commit, &self.halt) else {
            return refuse(
                "has no result to build on",
                self.start
                    .merge
                    .iter()
                    .map(|it| format!("name the run that it lands, {}", it.lands.run))
                    .collect(),
            );
        };
        let uncommitted = self.start.base.uncommitted || reviewed.is_some_and(|it| it.uncommitted);
        let result = Base { commit: commit.clone(), tree: halt.tree.clone(), uncommitted };
        match record.converged {
            _ if start.settings.in_place => {}
            true => start.base = result,
            // Its work is not proven, so the new run answers for that too.
            false => {
                let parent = self.start.given.as_ref().unwrap_or(&self.start.base).commit.clone();
                (start.base, start.given) =
                    (self.start.base.clone(), Some(Base { commit: parent, ..result }));
            }
        }
        let ending = (!record.converged).then(|| record.detail.clone());
        let notes = ending.iter().chain(self.open_findings().map(|finding| &finding.text));
        let earlier = self.start.earlier.iter().rev().take(MOST_EARLIER - 1).rev();
        start.earlier = earlier.cloned().collect();
        start.earlier.push(Earlier {
            run: id.clone(),
            requirement: head(&record.requirement, LONGEST_REQUIREMENT).into(),
            summary: record.summary,
            notes: notes.take(MOST_NOTES).map(|note| one_line(note, 400)).collect(),
        });
        start.folder.clone_from(&self.start.folder);
        start.plan_base.clone_from(&self.start.plan_base);
        start.pull_request.clone_from(&self.pull_request);
        Ok(())
    }

    /// The start of a run that proves `merged`, on `tip`, as this one proved its own tree. Earlier
    /// landings of it have `spent` some of its caps.
    pub fn landing(&self, tip: &Base, merged: Base, merge: Merge, spent: Usage) -> Start {
        let (mut settings, spent) = (self.lasting_settings(), spent + self.usage);
        (settings.in_place, settings.design) = (false, false);
        settings.approve.retain(|point| point == "result");
        settings.max_cost =
            settings.max_cost.map(|cap| (cap - spent.cost_usd.unwrap_or(0.0)).max(0.0));
        settings.max_tokens =
            settings.max_tokens.map(|cap| cap.saturating_sub(spent.total_tokens()));
        settings.max_time =
            settings.max_time.map(|cap| cap.saturating_sub(self.elapsed(self.updated_at_ms)));
        let Start { requirement, folder, prompts, context, .. } = self.start.clone();
        Start {
            kind: RunKind::Landing,
            base: tip.clone(),
            given: Some(merged),
            merge: Some(merge),
            accepted: self.accepted(),
            requirement,
            settings,
            folder,
            prompts,
            context,
            ..Start::default()
        }
    }
}
