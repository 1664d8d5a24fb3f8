//! What the end of a process means.

use super::report::{Answered, CheckResult, Outcome, Report};
use crate::Usage;
use crate::agent::answer::Answer;
use crate::agent::launch::SANDBOX_REMEDY;
use crate::agent::{AgentRef, Decoded, Dialect, Failure, FailureKind, Reply};
use crate::host::{Called, Exit, Output, exit_text};
use crate::ledger::{price_for, priced};
use crate::settings::Settings;
use crate::text::end_of;

const LONGEST_ANSWER: usize = 1 << 20;

/// What a shell command came to. `None` if it was interrupted.
pub fn check_result(command: &str, output: Output, settings: &Settings) -> Option<CheckResult> {
    let passed = output.succeeded();
    let Output { exit, excerpt, denial, elapsed } = output;
    if exit == Exit::Cancelled {
        return None;
    }
    Some(CheckResult {
        command: command.into(),
        passed,
        // The shell's own codes for a program that cannot be run, or found.
        cannot_start: matches!(exit, Exit::Code(126 | 127)),
        ending: exit_text(exit, settings.command_timeout(), settings.silence_timeout()),
        excerpt: if passed { String::new() } else { excerpt },
        exit_code: if let Exit::Code(code) = exit { Some(code) } else { None },
        denial,
        elapsed_ms: elapsed.as_millis().try_into().unwrap_or(u64::MAX),
        ..CheckResult::default()
    })
}

/// What an agent in this process `returned`, which is `None` if it panicked.
pub fn in_process_reply(returned: Option<Result<String, Failure>>) -> Result<Reply, Failure> {
    let other = |message| Failure::new(FailureKind::Other, message);
    match returned.ok_or(other("the agent panicked"))? {
        // An interrupt is tried again without end, so only Loope may declare one.
        Err(failure) if failure.kind == FailureKind::Interrupted => Err(other("the agent gave up")),
        Err(failure) => Err(failure),
        Ok(text) if text.trim().is_empty() => Err(other("the agent's answer is empty")),
        Ok(text) => Ok(Reply { text: end_of(&text, LONGEST_ANSWER).into(), structured: None }),
    }
}

pub(crate) fn interrupted() -> Failure {
    Failure::new(FailureKind::Interrupted, "interrupted")
}

/// What a call had come to when its process was killed. Only a whole answer counts.
pub fn killed(decoded: Decoded, agent: &AgentRef, settings: &Settings) -> Report {
    report(cut_off(decoded), agent, Dialect::Plain, settings).0
}

pub(super) fn cut_off(decoded: Decoded) -> Called {
    Called { decoded, exit: Exit::Cancelled, answered_in_time: true, named_the_checkout: false }
}

/// A call's report, priced, and the text of its `result.md`.
pub(super) fn report(
    called: Called,
    agent: &AgentRef,
    dialect: Dialect,
    settings: &Settings,
) -> (Report, String) {
    let Called { decoded, exit, answered_in_time, .. } = called;
    let cut_short = match exit {
        Exit::TimedOut => Some(FailureKind::TimedOut),
        Exit::Idle => Some(FailureKind::Idle),
        Exit::OutputLimit => Some(FailureKind::OutputLimit),
        Exit::Cancelled => Some(FailureKind::Interrupted),
        _ => None,
    };
    // An answer that is complete stands, however its process ended afterwards.
    let stands = answered_in_time && decoded.result.is_ok();
    let how = exit_text(exit, settings.agent_timeout(), settings.silence_timeout());
    let result = match cut_short {
        Some(kind) if !stands => Err(Failure::new(kind, how)),
        _ => decoded.result,
    };
    let usage = priced(decoded.usage, result.is_ok(), price_for(agent, &settings.prices));
    let (outcome, text) = match result {
        Ok(reply) => {
            let answer = Answer::parse(&reply.text, reply.structured.as_deref());
            let text = match reply.structured.filter(|json| json.trim() != reply.text.trim()) {
                Some(json) => format!("{}\n\n{json}", reply.text),
                None => reply.text,
            };
            let commands = decoded.succeeded_commands;
            (
                Outcome::Answered(Box::new(Answered { answer, commands, ..Answered::default() })),
                text,
            )
        }
        Err(mut failure) => {
            if failure.kind == FailureKind::Login {
                failure.message = format!("{} ({})", failure.message, dialect.login_remedy());
            } else if decoded.failed_for_its_sandbox {
                failure.message = format!("{}; {SANDBOX_REMEDY}", failure.message);
            }
            let text = format!("Failed: {}", failure.message);
            (Outcome::Failed(failure), text)
        }
    };
    let notes = decoded.denials.iter().map(|denial| format!("{agent} was denied {denial}"));
    let notes = notes.chain((usage.undercounted_calls > 0).then(|| {
        format!("{agent} does not report what its sub-agents spend: its figures are a lower bound, and no cap sees the rest")
    }));
    let notes = notes.chain(unseen_by_a_cap(agent, dialect, &usage, settings));
    (Report { usage, notes: notes.collect(), ..Report::new(outcome) }, format!("{}\n", text.trim()))
}

/// A warning if a cap is set that cannot count this call. Whether an ACP agent of the user's own
/// reports tokens or a cost is known only after a call, so the preflight cannot warn of it.
fn unseen_by_a_cap(
    agent: &AgentRef,
    dialect: Dialect,
    usage: &Usage,
    settings: &Settings,
) -> Option<String> {
    if dialect != Dialect::Acp {
        return None;
    }
    if settings.max_tokens.is_some() && usage.lacks_its_tokens() {
        return Some(format!("{agent} reports no tokens, so the cap on tokens cannot see them"));
    }
    (settings.max_cost.is_some() && usage.unpriced_calls > 0)
        .then(|| format!("{agent} reports no cost, so the cost cap cannot see what it costs"))
}
