//! The scripted agent of the demo's board. Its prompt says which scene it is in, and the code that
//! it finds decides its next move.

use std::collections::HashSet;
use std::process::ExitCode;
use std::time::Duration;
use std::{fs, io, thread};

use serde_json::json;

use super::scenes::{GOAL, SCENES, STOP_WORDS, Scene};
use crate::failure::{Failure, Result};
use crate::terminal::Stream;

/// So many ticks come at once, to draw a curve. The rest take their time.
const QUICK_TICKS: usize = 10;

pub(in crate::commands::demo) fn play() -> Result {
    let act = || {
        let prompt = io::read_to_string(io::stdin())?;
        let role = prompt.split(' ').nth(3).unwrap_or_default();
        match SCENES.iter().find(|scene| prompt.contains(scene.requirement)) {
            Some(scene) => scene.play(role, &prompt),
            None if prompt.contains(GOAL) => tick(role, &prompt),
            None => Err(io::Error::other("it knows only the demo's own tasks")),
        }
    };
    act().map_err(|error| Failure::new(format!("the scripted agent failed: {error}")))?;
    Ok(ExitCode::SUCCESS)
}

fn say(line: impl std::fmt::Display, pause_ms: u64) {
    Stream::Out.write(&format!("{line}\n"));
    thread::sleep(Duration::from_millis(pause_ms));
}

impl Scene {
    fn play(&self, role: &str, prompt: &str) -> io::Result<()> {
        let (file, (given, wanted), pause) = (self.file, self.case, self.pause_ms);
        let code = fs::read_to_string(file).unwrap_or_default();
        let drafted = self.drafts.iter().rposition(|draft| code.contains(&format!("{draft}\n")));
        let last = self.drafts.len() - 1;
        match (role, self.question, self.finding) {
            ("designer", ..) => {
                say(format!("# {file}\n\n## Behaviour"), pause);
                say(format!("- `sh {file} '{given}'` prints `{wanted}`."), pause);
                say("- Empty input prints an empty line, and exits 0.", pause);
                say(format!("\n## Changes\n- Add `{file}`: one pipeline, like `lower.sh`."), pause);
                say(format!("- Add `tests/test_{file}` with the case above."), pause);
                say("\n## Out of scope\n- Text that is not ASCII.", 0);
            }
            ("implementer", Some(question), _)
                if !prompt.contains("## What the project's people") =>
            {
                say(json!({"question": question}), 0);
            }
            ("implementer", ..) => {
                say("Reading lower.sh and its test, for the conventions.", pause);
                let next = drafted.map_or(0, |at| last.min(at + 1));
                let revised = match drafted == Some(last) {
                    true => format!("{code}# Looked over again, as asked.\n"),
                    false => format!("#!/bin/sh\nprintf '%s\\n' \"$1\" | {}\n", self.drafts[next]),
                };
                fs::write(file, revised)?;
                say(format!("Wrote {file} around `{}`.", self.drafts[next]), pause);
                let test = format!("expect {file} '{given}' '{wanted}'\n");
                fs::write(format!("tests/test_{file}"), test)?;
                say(format!("The test expects '{given}' to become '{wanted}'."), pause);
                self.learned
                    .iter()
                    .filter(|_| next == 1 && drafted == Some(0))
                    .for_each(|learned| say(learned, 0));
            }
            (.., Some(finding)) if drafted != Some(last) => {
                say("Reading the diff, and thinking of inputs that the test leaves out.", pause);
                say(format!("The test passes, but {file} is not right yet."), pause);
                let finding = json!({"text": finding, "file": file, "line": 2});
                say(json!({"verdict": "block", "findings": [finding]}), 0);
            }
            _ => {
                say("Reading the diff against the requirement.", pause);
                say(format!("{file} does what was asked, and its test covers it."), pause);
                say(json!({"verdict": "pass"}), 0);
            }
        }
        Ok(())
    }
}

/// Every third tick makes things worse, and is reverted.
fn tick(role: &str, prompt: &str) -> io::Result<()> {
    let number = |line: &str| line.strip_prefix("Tick ")?.split(',').next()?.parse::<usize>().ok();
    let done = prompt.lines().filter_map(number).max().unwrap_or(0);
    let pause = if done < QUICK_TICKS { 0 } else { 4_000 };
    if role != "implementer" {
        say("Some words are still listed more than once.", pause);
        say(json!({"decision": "continue", "next": "Remove more repeated words."}), 0);
        return Ok(());
    }
    let text = fs::read_to_string(STOP_WORDS)?;
    let mut words: Vec<_> = text.lines().collect();
    if done % 3 == 2 {
        words.extend(["A", "An", "The", "Of", "To"].iter().take(2 + done % 4));
        say("Added capitalised forms.", pause);
    } else {
        let distinct = words.iter().collect::<HashSet<_>>().len();
        let repeats = ((words.len() - distinct) / 9 + done % 2).max(1).min(words.len() - distinct);
        words.truncate(words.len() - repeats);
        say(format!("Removed repeated words: {repeats}."), pause);
    }
    fs::write(STOP_WORDS, words.join("\n") + "\n")
}
