//! What the board shows of a run, a loop or a batch.

use loope_invoke::Usage;
use loope_invoke::batch::BatchStatus;
use loope_invoke::loops::LoopRecord;
use loope_invoke::record::{Phase, Record, RunKind, SetOutcome, StepStatus};
use loope_invoke::text::{headline, one_line, title};
use maud::{Markup, html};

use super::{Badge, badge, candidates, cost, file, loops, plan, tone};
use crate::board::Board;
use crate::view::{number, time};

#[derive(Default)]
pub(super) struct Card {
    /// The path of its page.
    path: [String; 2],
    label: String,
    title: String,
    badges: Vec<Badge>,
    activity: String,
    agent: String,
    elapsed_ms: Option<u64>,
    usage: Usage,
    ended_at_ms: Option<u64>,
}

/// What a run is doing or how it ended, and then what needs a second look.
pub(super) fn badges(run: &Record) -> Vec<Badge> {
    let state = match &run.waiting {
        _ if run.stop_reason.is_none() => {
            (run.iterations > 1).then(|| ("busy", format!("turn {}", run.iterations)))
        }
        Some(request) => Some(("attention", request.point.to_string())),
        None if run.dry_run => Some(("plain", "dry run".into())),
        None => Some((tone(run.phase), headline(run).to_lowercase())),
    };
    let caveats = run.caveats().into_iter().map(|it| ("attention", it.as_str().replace('_', " ")));
    let pushed = run
        .pull_request
        .iter()
        .filter(|it| it.url.is_some())
        .map(|_| ("plain", "pull request".into()));
    state.into_iter().chain(candidates::standing(run)).chain(caveats).chain(pushed).collect()
}

impl Board {
    pub(super) fn card(&self, card: &Card) -> Markup {
        let [kind, id] = &card.path;
        html! {
            a.card id={ (kind) "-" (id) } href=(self.url(&[kind, id], &[])) {
                div.head { span.label { (card.label) } @for (tone, words) in &card.badges { (badge(tone, words)) } }
                div.title { (card.title) }
                div.activity { (one_line(&card.activity, 160)) }
                div.foot {
                    span { (card.agent) }
                    @if let Some(ms) = card.elapsed_ms { span { (time::span(ms.div_ceil(1000).saturating_mul(1000))) } }
                    span { (cost(&card.usage)) }
                    @if let Some(at_ms) = card.ended_at_ms { span { "ended " (time::date(at_ms)) } }
                }
            }
        }
    }

    pub(super) fn run_card(&self, run: &Record) -> Card {
        let is_over = matches!(run.phase, Phase::Done | Phase::Stopped);
        let activity = match &run.landed {
            _ if run.stop_reason.is_none() => self.activity(run),
            Some(landed) => format!("On {}: {}", landed.branch, run.stat),
            None if run.converged
                && !run.has_lost()
                && run.discarded.is_none()
                && !run.dry_run
                && run.caveats().is_empty() =>
            {
                format!("Checked and reviewed: {}", run.stat)
            }
            None if run.converged && run.has_lost() => {
                run.set_outcome().map(SetOutcome::sentence).unwrap_or_default()
            }
            None => run.detail.clone(),
        };
        let working_for =
            run.stop_reason.map_or(time::now_ms().saturating_sub(run.updated_at_ms), |_| 0);
        Card {
            path: ["runs".into(), run.id.clone()],
            label: match run.kind {
                RunKind::Run => number(run).into(),
                kind => format!("{} {kind}", number(run)),
            },
            title: title(&run.requirement),
            badges: badges(run),
            activity,
            agent: run.agent.clone(),
            elapsed_ms: Some(run.elapsed_ms.saturating_add(working_for)),
            usage: run.usage,
            ended_at_ms: is_over.then(|| run.ended_at_ms.unwrap_or(run.updated_at_ms)),
        }
    }

    /// What a working run did last.
    pub(super) fn activity(&self, run: &Record) -> String {
        let Some(step) = run.steps.iter().rfind(|step| step.status == StepStatus::Running) else {
            return run.wake_at_ms.map_or("Preparing, or running gates".into(), |at| {
                format!("Waiting until {}", time::clock(at))
            });
        };
        let events = self.project.open_run_file(&run.id, &format!("{}/events.jsonl", step.dir));
        let latest = events.ok().flatten().and_then(file::latest_event);
        latest.or(step.command.clone()).unwrap_or(format!("The {} is starting", step.role))
    }

    pub(super) fn loop_card(&self, record: &LoopRecord) -> Card {
        let latest = record
            .history
            .last()
            .map(|tick| format!("Tick {} {}: {}", tick.tick, tick.outcome, tick.reason));
        let failure = (loops::state(record).0 == "bad").then(|| record.detail.clone());
        let activity = record.question.clone().or_else(|| self.tick_activity(record));
        Card {
            path: ["loops".into(), record.name.clone()],
            label: format!("↻ {}", record.name),
            title: title(&record.goal),
            badges: vec![loops::state(record)],
            activity: activity.or(latest).or(failure).unwrap_or("No tick yet".into()),
            agent: record.agent.clone(),
            elapsed_ms: Some(record.elapsed_ms),
            usage: record.usage,
            ended_at_ms: record.halt_reason.map(|_| record.updated_at_ms),
        }
    }

    /// What the agent of the tick in flight did last.
    fn tick_activity(&self, record: &LoopRecord) -> Option<String> {
        let roles: &[&str] = match record.phase {
            Phase::Implement => &["implement"],
            Phase::Review => &["orchestrate", "verify"],
            _ => return None,
        };
        let (found, tick) =
            (self.project.find_loop(&record.name).ok()?, record.iteration_count + 1);
        let events = |role| found.open_output(&format!("tick{tick}-{role}-events.jsonl")).ok()?;
        roles.iter().find_map(events).and_then(file::latest_event)
    }
}

pub(super) fn unreadable_loop_card(name: &str, why: String) -> Card {
    Card {
        path: ["loops".into(), name.into()],
        label: format!("↻ {name}"),
        title: "Its files cannot be read".into(),
        badges: vec![("bad", "unreadable".into())],
        activity: why,
        ..Card::default()
    }
}

pub(super) fn batch_card(batch: &BatchStatus) -> (Phase, Card) {
    let ((phase, progress), record) = (plan::progress(batch), &batch.record);
    let card = Card {
        path: ["plans".into(), batch.name.clone()],
        label: if record.branch.is_some() { "plan" } else { "batch" }.into(),
        title: batch.name.clone(),
        badges: vec![(tone(phase), progress)],
        activity: record.branch.iter().map(|branch| format!("On {branch}")).collect(),
        usage: record.usage,
        ended_at_ms: (!batch.is_live).then_some(batch.updated_at_ms),
        ..Card::default()
    };
    (phase, card)
}

impl Card {
    /// What a search may find it by.
    pub(super) fn words(&self) -> Vec<&str> {
        let badges = self.badges.iter().map(|(_, words)| words);
        [&self.label, &self.title, &self.agent, &self.activity]
            .into_iter()
            .chain(badges)
            .map(|it| &**it)
            .collect()
    }
}
