//! The pure crates. `benches/src/lib.rs` says how to pick cases.

mod journal;
mod knowledge;
mod mutants;

use std::hint::black_box;

use loope_benches::{Result, Size, Suite, ensure, sample};
use loope_core::agent::{Decoder, Dialect};
use loope_core::batch::machine::{Course, Schedule, Scheduled};
use loope_core::host::Now;
use loope_core::retention::Retention;
use loope_core::tasks::{from_file, positions};

/// What the real CLIs printed for a turn that runs one command.
const RECORDED: [(&str, &str); 4] = [
    ("claude", include_str!("../../../loope-core/tests/streams/claude/shell-ok.jsonl")),
    ("codex", include_str!("../../../loope-core/tests/streams/codex/shell-ok.jsonl")),
    ("gemini", include_str!("../../../loope-core/tests/streams/gemini/shell-ok.jsonl")),
    ("opencode", include_str!("../../../loope-core/tests/streams/opencode/shell-ok.jsonl")),
];
const PIPE_CHUNK: usize = 64 << 10;

fn main() -> Result {
    let Some(suite) = Suite::from_arguments()? else { return Ok(()) };
    for (agent, recorded) in RECORDED {
        suite.case(&format!("decoder {agent}"), |size| decoder(size, agent, recorded))?;
    }
    suite.case("journal", journal::replay)?;
    suite.case("retention", retention)?;
    suite.case("schedule", schedule)?;
    suite.case("mutants", mutants::choice)?;
    suite.case("facts", knowledge::facts)?;
    suite.case("lessons", knowledge::lessons)
}

/// The recorded turn, with the events between its first line and its last over and over.
fn decoder(size: &Size, agent: &str, recorded: &str) -> Result {
    let dialect = Dialect::named(agent).ok_or("there is no such agent")?;
    let lines: Vec<_> = recorded.split_inclusive('\n').collect();
    let [first, middle @ .., last] = &lines[..] else { return Err("the turn is too short".into()) };
    let middle = middle.concat();
    let repeats = size.of(10_000_000).div_ceil(middle.len());
    let stream = [first, middle.repeat(repeats).as_str(), last].concat();
    let ms = sample(|| {
        let (mut decoder, mut events) = (Decoder::new(dialect, 0), 0);
        let mut count = |event| {
            black_box(event);
            events += 1;
        };
        stream.as_bytes().chunks(PIPE_CHUNK).for_each(|chunk| decoder.stdout(chunk, &mut count));
        let decoded = decoder.finish(Some(0), &mut count);
        ensure(decoded.result.is_ok() && events >= repeats, "the stream was not understood")
    })?;
    size.report(&format!("{:.1} MB of events", stream.len() as f64 / 1e6), ms, "ms", None);
    Ok(())
}

fn retention(size: &Size) -> Result {
    let ticks = size.of(10_000);
    let files =
        ["implementer-prompt.md", "implementer.json", "verifier-prompt.md", "verifier.json"];
    let names: Vec<_> =
        (1..=ticks).flat_map(|tick| files.map(|file| format!("tick{tick}-{file}"))).collect();
    let ms = sample(|| {
        let expired = Retention::new(20).expired(black_box(&names)).len();
        ensure(expired == ticks.saturating_sub(20) * files.len(), "the wrong files expired")
    })?;
    size.report(&format!("{} files of {ticks} ticks", names.len()), ms, "ms", None);
    Ok(())
}

/// Reads a plan in which each task comes after three others, and hands all of them out.
fn schedule(size: &Size) -> Result {
    let count = size.of(10_000);
    let task = |n: usize| {
        format!("## Task {n}: Do it\nAfter: {}, {}, {}\n- [ ] A step\n", n - 1, n / 2, n / 3)
    };
    let plan = format!("## Task 0: Start\n{}", (1..count).map(task).collect::<String>());
    let ms = sample(|| {
        let after = positions(from_file("plan.md", &plan, None)?.tasks.iter());
        let (mut schedule, mut taken) = (Schedule::new(vec![Course::Start; count], &after, 8), 0);
        while let Scheduled::Take(task, _) = schedule.next(&Now::default()) {
            schedule.finished(task, true);
            taken += 1;
        }
        ensure(taken == count, "tasks were left")
    })?;
    size.report(&format!("reading and scheduling {count} tasks"), ms, "ms", None);
    Ok(())
}
