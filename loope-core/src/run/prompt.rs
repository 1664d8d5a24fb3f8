//! The prompt for each step of a run.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::draft::Custom;
use super::kind::{Earlier, Kind, Merge};
use super::stages;
use super::start::Start;
use super::state::State;
use crate::Role;
use crate::git::TreeId;
use crate::proof::Waiver;
use crate::record::Finding;
use crate::step::prompt::{
    ACCEPT_TEST_CHANGES, ERROR_LESSONS, FACTS, Material, Page, ROOM_FOR_THE_REST,
};
use crate::step::{Attempt, CheckResult, Step};
use crate::tasks::plan_text;
use crate::text::{duration_text, end_of, fenced, first_of, one_line, start_of};

const LONGEST_SUMMARY: usize = 8 * 1024;
const LONGEST_RECAP: usize = 800;
const MOST_RECAPPED: usize = 8;

/// Where the revision starts that `step` is to judge. For a verifier that is the tree judged last,
/// and for a landing's reviewer the merge as git left it.
pub(super) fn revised_from<'a>(state: &'a State, step: &Step) -> Option<&'a TreeId> {
    if step.plan.role == Role::Reviewer && state.start.kind.is_landing() {
        return Some(&state.start.parent().tree);
    }
    let mut earlier = state.steps.iter().take((step.plan.id as usize).saturating_sub(1));
    let judged = earlier.rfind(|other| other.plan.role.judges())?;
    (step.plan.role == Role::Verifier).then_some(&judged.plan.tree)
}

/// The output of the checks that the implementer is about to be shown as failing.
pub(super) fn failing_output(state: &State, step: &Step) -> String {
    let baseline = if step.plan.iteration == 1 { state.baseline.as_deref() } else { None };
    let shown = baseline.into_iter().flatten().chain(state.checks_on(&step.plan.tree));
    let failing = shown.filter(|check| !check.passed);
    failing.map(|check| check.excerpt.as_str()).collect::<Vec<_>>().join("\n")
}

pub(super) fn for_step(state: &State, step: &Step, material: &Material) -> String {
    let role = step.plan.role;
    let mut page = Page::new(role, "an automated implement, check and review loop");
    let custom = state.start.prompts.get(&role).cloned().unwrap_or_default();
    instructions(&mut page, &state.start.kind, role, &custom);
    page.say(custom.extend.as_deref().unwrap_or_default());
    page.quote("The task: the requirement", &state.start.requirement);
    if role != Role::Designer {
        page.quote("The design contract", &state.contract().unwrap_or_default());
    } else if let Some(design) = state.rejected_design.as_ref().filter(|it| it.is_edited) {
        page.quote(
            "What the project's people said by editing the earlier design. Keep their edits",
            &design.text,
        );
    }
    let said = [state.start.told.clone(), state.guidance()].concat();
    page.quote("What the project's people said", &said.join("\n\n"));
    origins(&mut page, &state.start);
    if !role.judges() {
        earlier_tries(&mut page, &state.start);
    }
    page.background(material);
    match role {
        Role::Designer => {}
        Role::Implementer => {
            implementer(&mut page, state, step);
            page.shelf(material);
            page.existing_work(material);
        }
        _ => review(&mut page, state, step, material),
    }
    page.section("Your answer", &answer_form(state, step));
    page.finish()
}

fn instructions(page: &mut Page, kind: &Kind, role: Role, custom: &Custom) {
    // A project's own instructions for its designer ask for a contract, and a split needs tasks.
    if *kind == Kind::Split {
        return page.say(include_str!("roles/splitter.md"));
    }
    let replaced = custom.replace.as_deref();
    match instructions_for_existing_work(kind, role) {
        // The project wrote its own for new work, so they cannot say what is different here.
        Some(special) => {
            page.say(replaced.unwrap_or_default());
            page.say(special);
        }
        None => page.say(replaced.unwrap_or(usual_instructions(role))),
    }
}

fn usual_instructions(role: Role) -> &'static str {
    match role {
        Role::Designer => include_str!("roles/designer.md"),
        Role::Implementer => include_str!("roles/implementer.md"),
        Role::Verifier => include_str!("roles/verifier.md"),
        _ => include_str!("roles/reviewer.md"),
    }
}

fn instructions_for_existing_work(kind: &Kind, role: Role) -> Option<&'static str> {
    match role {
        Role::Implementer if kind.is_landing() => Some(include_str!("roles/resolver.md")),
        Role::Reviewer if kind.is_landing() => Some(include_str!("roles/resolution_reviewer.md")),
        Role::Implementer if kind.reviewed().is_some() => Some(include_str!("roles/mender.md")),
        _ => None,
    }
}

/// What the run starts from, beside its requirement.
fn origins(page: &mut Page, start: &Start) {
    page.quote(
        "What the project's people said around this task. It holds, but only the task is to be done",
        start.kind.context(),
    );
    match &start.kind {
        Kind::PlanReview(_) => page.section(
            "This is a whole plan",
            "Each of its tasks has been built and reviewed alone. What matters now is what fell \
             between them: parts that do not fit or are never connected, the same thing built twice, \
             and what the plan asks for that no task did.",
        ),
        Kind::FollowUp(follow_up) => {
            follow_up.earlier.iter().for_each(|run| earlier_run(page, run));
            if let Some(feedback) = &follow_up.feedback {
                page.quote("What reviewers and CI said on the pull request", &feedback.said);
            }
        }
        Kind::Landing(landing) => merge(page, start, &landing.merge),
        Kind::Recheck(_) => page.section(
            "People have worked on this too",
            "An agent began this work, and people have changed it since. What they added is meant \
             to be there, even if the task does not ask for it. It has to be as sound as the rest.",
        ),
        Kind::Run | Kind::Design | Kind::Split | Kind::Task(_) | Kind::Review(_) => {}
    }
}

fn earlier_tries(page: &mut Page, start: &Start) {
    let Some(candidacy) = start.candidate.as_ref().filter(|it| !it.failures.is_empty()) else {
        return;
    };
    page.quote("How earlier tries at this task failed", &candidacy.failures.join("\n\n"));
    page.say("None of their work is in the folder. Start afresh, and do not look for it.");
}

fn earlier_run(page: &mut Page, earlier: &Earlier) {
    let mut text = format!("It was asked:\n{}\n", earlier.requirement);
    text.extend(earlier.told.iter().map(|words| format!("\nIt was then told:\n{words}\n")));
    if let Some(summary) = &earlier.summary {
        text += &format!("\nIts implementer said:\n{summary}\n");
    }
    text.extend(earlier.notes.iter().map(|note| format!("\nLeft open: {note}\n")));
    page.quote(&format!("The earlier run {}, whose work is in the folder", earlier.run), &text);
}

fn merge(page: &mut Page, start: &Start, merge: &Merge) {
    page.section(
        "This is a landing",
        "The task was done and proven on an older commit, and has now been merged with what the \
         branch gained meanwhile. The result has to keep the intent of both sides, and do no more.",
    );
    page.quote("What the change says of itself", &merge.own_message);
    page.quote("What the branch gained meanwhile", &merge.other_messages);
    page.quote(
        "Files that conflicted. No conflict marker may be left",
        &merge.conflicts.join("\n"),
    );
    page.quote("What git said of them", &merge.reasons);
    if !merge.conflicts.is_empty() {
        page.say(&format!(
            "Between markers, the branch's lines come first. A binary, deleted or moved file has no \
             markers, and still has to be resolved; so has one that git moved aside as `NAME~COMMIT`. \
             `git show {}:PATH` is the branch's version, and `git show {}:PATH` the change's.",
            start.base.commit, merge.lands.commit
        ));
    }
}

/// What each turn before the last one said, and what came of it.
fn earlier_turns(state: &State, step: &Step) -> String {
    let turns: Vec<_> = state.turns().filter(|turn| turn.plan.id < step.plan.id).collect();
    let tell = |turn: &&Step| {
        let said = end_of(turn.answer().map_or("", |answer| answer.prose()), LONGEST_RECAP);
        let failing = state.checks_on(turn.tree()).filter(|check| !check.passed);
        let own =
            |step: u32| state.step(step).is_some_and(|it| it.plan.iteration == turn.plan.iteration);
        let found = state.findings.iter().filter(|finding| finding.step.is_some_and(own));
        let found =
            found.map(|it| format!("{} ({}): {}", it.id, it.state, one_line(&it.text, 200)));
        let then = first_of(failing.map(CheckResult::complaint).chain(found), MOST_RECAPPED);
        let then: String = then.iter().map(|line| format!("\nThen: {line}")).collect();
        format!("Turn {}: {said}{then}", turn.plan.iteration)
    };
    let older = turns.iter().rev().skip(1).take(MOST_RECAPPED).rev();
    older.map(tell).collect::<Vec<_>>().join("\n\n")
}

fn implementer(page: &mut Page, state: &State, step: &Step) {
    let settings = state.settings();
    page.quote("Checks that must pass when you are done", &settings.checks.join("\n"));
    page.quote("Protected paths: edits to them are undone", &settings.protect.join("\n"));
    let references: Vec<_> = settings.clone.iter().map(|clone| clone.dest.as_str()).collect();
    page.quote("Reference repositories, to read but not to change", &references.join("\n"));
    let turn = step.plan.iteration;
    let time = settings
        .agent_timeout()
        .map(|limit| format!(" It is ended after {}.", duration_text(limit)));
    let limits = format!(
        "Turns left after this one: {}.{}",
        state.most_turns().saturating_sub(turn),
        time.unwrap_or_default()
    );
    if turn == 1 {
        page.section("Turn 1", &limits);
        let heading = if state.start.kind.builds() {
            "What fails already, before any change"
        } else {
            "What fails on the base, without the work"
        };
        page.failures(heading, state.baseline.iter().flatten());
        page.failing_tests(state.baseline.iter().flatten());
    } else {
        page.section(
            &format!("Turn {turn}"),
            &format!("The work of the earlier turns is in the folder. {limits}"),
        );
        page.quote("What earlier turns tried", &earlier_turns(state, step));
    }
    if let Some(summary) = previous_turn(state, step).and_then(Step::answer) {
        page.quote("How the last turn ended", &end_of(summary.prose(), LONGEST_SUMMARY));
    }
    page.quote("The summary so far", &state.summary(&step.plan.tree).unwrap_or_default());
    lost_files(page, state, step);
    page.failures("Checks that fail now", state.checks_on(&step.plan.tree));
    page.failing_tests(state.checks_on(&step.plan.tree));
    state.gates_on(&step.plan.tree).show_implementer(page);
    if state.turn_for_missed_mutants().is_some_and(|turn| turn.plan.id == step.plan.id) {
        page.missed_mutants(&state.gates_on(&step.plan.tree).missed_mutants());
    }
    page.quote("Open findings: fix every defect", &findings(state.open_findings()));
    if *step.tree() != step.plan.tree {
        page.say("An earlier attempt at this turn stopped part-way. Its edits are in the folder.");
    }
}

/// The files that this turn or the last one wrote, and that are not part of the work.
fn lost_files(page: &mut Page, state: &State, step: &Step) {
    let turns = previous_turn(state, step).into_iter().chain([step]);
    let refused: Vec<_> = turns.clone().flat_map(Step::refused).collect();
    if !refused.is_empty() {
        page.quote("Files that git cannot store, so that the work lacks them", &refused.join("\n"));
        page.say("If the work needs them, write them again in a form that git takes.");
    }
    let built = Vec::from_iter(BTreeSet::from_iter(turns.clone().flat_map(Step::build_folders)));
    if !built.is_empty() {
        page.quote("Folders that are left out of the work as build output", &built.join("\n"));
        page.say("If one holds source, ask for it in .gitignore, with a line such as `!/target/`.");
    }
    let tracked = Vec::from_iter(BTreeSet::from_iter(turns.clone().flat_map(Step::still_tracked)));
    if !tracked.is_empty() {
        page.quote("Files that left git's index but are still in the work", &tracked.join("\n"));
        page.say("To take one out of the work, delete it, or untrack it and have git ignore it.");
    }
    let dropped: Vec<_> = turns.flat_map(Step::dropped).collect();
    if !dropped.is_empty() {
        page.quote("Ignored files whose making or editing was undone", &dropped.join("\n"));
        page.say(
            "The result cannot hold them, so the checks run without them. What the work needs must \
             be in files that git does not ignore. If a folder of dependencies or build output is \
             needed, say so: a person can have `workspace.setup` in loope.toml make it.",
        );
    }
}

fn previous_turn<'a>(state: &'a State, step: &Step) -> Option<&'a Step> {
    state.turns().rfind(|turn| turn.plan.id < step.plan.id)
}

fn review(page: &mut Page, state: &State, step: &Step, material: &Material) {
    let settings = state.settings();
    if let Some(stage) = step.plan.stage.and_then(|stage| settings.review.get(stage)) {
        let heading = format!("This stage: {}", stage.name);
        let focus = stages::focus(&stage.name).into_iter().chain(stage.prompt.as_deref());
        let focus = focus.collect::<Vec<_>>().join("\n\n");
        match step.plan.role {
            // A verifier rules only on the open findings. Given as an instruction, the stage's focus
            // would make it review the whole change afresh, so it is only quoted.
            Role::Verifier => page.quote(&format!("{heading}, whose reviewer was told"), &focus),
            _ => page.section(&heading, &focus),
        }
        if stage.name == stages::REFEREE {
            let record = crate::record::report::markdown(&state.record());
            page.quote("The record of this run", &start_of(&record, ROOM_FOR_THE_REST / 2));
        }
    }
    let checks = settings.checks.join("\n");
    if settings.checks.is_empty() {
        page.section("Checks", "None is configured: nothing has tested this change.");
    } else if state.checks_on(&step.plan.tree).any(|check| !check.passed) {
        page.quote(
            "Checks that pass on this tree but for tests that fail without the work too",
            &checks,
        );
    } else {
        page.quote("Checks that pass on this tree", &checks);
    }
    state.gates_on(&step.plan.tree).show_reviewers(page, &state.results_on(&step.plan.tree));
    if !state.gates_on(&step.plan.tree).missed_mutants().is_empty()
        && let Some(answer) = state.turn_for_missed_mutants().and_then(Step::answer)
    {
        let heading = "What the implementer said when it was shown faults that its tests missed";
        page.quote(heading, &end_of(answer.prose(), LONGEST_SUMMARY));
    }
    if step.plan.role == Role::Verifier {
        page.quote("The open findings", &findings(state.open_defects()));
        if let Some(turn) = previous_turn(state, step) {
            let hidden = state.checks_on(&turn.plan.tree).filter(|it| it.fails_only_in_a_clone);
            let complaints: Vec<_> = hidden.map(CheckResult::complaint).collect();
            page.quote("What the revision also had to mend", &complaints.join("\n"));
        }
        if let Some(answer) = previous_turn(state, step).and_then(Step::answer) {
            let mut reply = end_of(answer.prose(), LONGEST_SUMMARY).into_owned();
            for dispute in &answer.disputes {
                let id = dispute.id.as_deref().unwrap_or("a finding");
                let _ = write!(reply, "\nDisputes {id}: {}", dispute.reason);
            }
            page.quote("What the implementer says", &reply);
        }
        page.diff("The revision", material.revision.as_ref());
    } else {
        let heading = "The resolution: what the agent did to the merge as git left it";
        page.diff(heading, material.revision.as_ref());
    }
    page.diff("The whole change", material.diff.as_ref());
}

fn findings<'a>(findings: impl Iterator<Item = &'a Finding>) -> String {
    let describe = |finding: &Finding| {
        let place = finding.place().map(|place| format!(" at {place}")).unwrap_or_default();
        let from = if finding.step.is_none() { ", from a person" } else { "" };
        let ruling = finding.reason.iter().map(|reason| format!("\nStill open because: {reason}"));
        let ruling: String = ruling.collect();
        format!("{} ({}{from}){place}:\n{}{ruling}", finding.id, finding.severity, finding.text)
    };
    findings.map(describe).collect::<Vec<_>>().join("\n\n")
}

const QUESTION: &str =
    "- `question`: only if you cannot go on without a person. The run then waits for their answer.";
const SUMMARY: &str = "- `summary`: a commit message for the whole change so far, in the style of this repository's `git log`: a subject, an empty line, and why.";
const SUMMARY_OF_FIXES: &str = "- `summary`: a commit message for all of your fixes so far, and not for the work that was there, in the style of this repository's `git log`: a subject, an empty line, and why.";
const TASKS: &str = r#"- `tasks`, required: `[{"id": "short-name", "requirement": "A title line, then what to build and how to test it", "after": ["ids of the tasks that it builds on"]}]`."#;
const VERDICT: &str = r#"- `verdict`, required: `"pass"` or `"block"`.
- `findings`: `[{"text": "…", "file": "…", "line": 1, "severity": "defect"}]`; the other severity is `"note"`."#;
const RULE_LESSONS: &str = r#"- `lessons`: if you fixed a finding whose kind could come back, a rule that spots it in a diff: `[{"rule": "one line", "trigger": T}]`, where T is `{"changed": GLOB, "without": GLOB}`, `{"added": TEXT, "in": GLOB}`, `{"removed": TEXT, "in": GLOB}` or `{"overwritten": GLOB}`."#;

const DISPUTES: &str =
    r#"- `disputes`: findings that are mistaken: `[{"id": "F1", "reason": "…"}]`."#;
const RULINGS: &str = r#"- `rulings`: `[{"id": "F1", "state": "resolved", "reason": "…"}]`, one for each open finding."#;
const ONE_OBJECT: &str = "End with one JSON object, and nothing after it:\n";

/// The keys that the step's answer may have.
fn answer_form(state: &State, step: &Step) -> String {
    let form = match step.plan.role {
        Role::Designer if state.start.kind == Kind::Split => splitter_form(step),
        Role::Designer => {
            "Your final message is the contract. Or end with a JSON object that has this key:\n"
                .into()
        }
        Role::Implementer => implementer_form(state, step),
        _ => verdict_form(state, step),
    };
    format!("{form}\n{QUESTION}")
}

fn splitter_form(step: &Step) -> String {
    let form = format!("{ONE_OBJECT}\n{TASKS}");
    let last = step.attempts.iter().rev().find_map(Attempt::answer);
    let last = last.filter(|answer| answer.question.is_none());
    let Some(fault) = last.and_then(|answer| plan_text("", &answer.tasks).err()) else {
        return form;
    };
    let fault = fenced("text", &fault.to_string());
    format!("An earlier answer to this prompt could not be used:\n{fault}\n{form}")
}

fn implementer_form(state: &State, step: &Step) -> String {
    let has_defects = state.open_defects().next().is_some();
    let mut lines =
        vec!["Say briefly what you changed, and why if it is a test. End with a JSON object:\n"];
    if state.start.kind.reviewed().is_some() {
        lines.push(SUMMARY_OF_FIXES);
    } else if !state.start.kind.is_landing() {
        lines.push(SUMMARY);
    }
    if has_defects {
        lines.push(DISPUTES);
    }
    if state.settings().knowledge_budget.is_some() {
        if has_defects {
            lines.push(RULE_LESSONS);
        }
        lines.push(FACTS);
        if !failing_output(state, step).is_empty() {
            lines.push(ERROR_LESSONS);
        }
    }
    lines.join("\n")
}

fn verdict_form(state: &State, step: &Step) -> String {
    let mut lines = Vec::new();
    let mut answers = step.attempts.iter().filter_map(Attempt::answer);
    if answers.any(|answer| answer.verdict.is_none() && answer.question.is_none()) {
        lines.push("An earlier answer to this prompt had no clear verdict. Give exactly one.");
    }
    lines.extend([ONE_OBJECT, VERDICT]);
    if state.doubt_for(Waiver::Reviewers, &step.plan.tree).is_some() {
        lines.push(ACCEPT_TEST_CHANGES);
    }
    if step.plan.role == Role::Verifier && state.open_findings().next().is_some() {
        lines.push(RULINGS);
    }
    lines.join("\n")
}
