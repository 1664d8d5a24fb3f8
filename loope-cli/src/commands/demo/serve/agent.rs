//! The scripted agent of the demo's board. Its prompt says which scene it is in, and the code that
//! it finds decides its next move.

use std::collections::HashSet;
use std::process::ExitCode;
use std::time::Duration;
use std::{fs, io, thread};

use serde_json::json;

use super::scenes::{GOAL, PLAN, SCENES, STOP_WORDS, Scene};
use crate::commands::demo::script::role;
use crate::failure::{Failure, Result};
use crate::terminal::Stream;

/// So many ticks come at once, to draw a curve. The rest take their time.
const QUICK_TICKS: usize = 10;

/// `args` are those that Loope has for claude.
pub(in crate::commands::demo) fn play(args: &[String]) -> Result {
    if !args.iter().any(|arg| arg == "-p" || arg == "--print") {
        return Ok(ExitCode::SUCCESS);
    }
    let act = || {
        let (prompt, mut voice) = (io::read_to_string(io::stdin())?, Voice::default());
        let role = &role();
        // A task's prompt also names the tasks before it, but quotes only its own.
        let scenes = || SCENES.iter().chain(PLAN.iter().map(|(scene, _)| scene));
        let quoted = scenes().find(|it| prompt.contains(&format!("text\n{}\n", it.requirement)));
        match quoted.or_else(|| scenes().find(|it| prompt.contains(it.requirement))) {
            Some(scene) if prompt.contains("## Candidate A\n") => scene.pick(&prompt, &mut voice),
            Some(scene) => scene.as_read_by(args).play(role, &prompt, &mut voice)?,
            None if prompt.contains(GOAL) => tick(role, &prompt, &mut voice)?,
            None => return Err(io::Error::other("it knows only the demo's own tasks")),
        }
        voice.finish(&prompt);
        Ok(())
    };
    act().map_err(|error| Failure::new(format!("the scripted agent failed: {error}")))?;
    Ok(ExitCode::SUCCESS)
}

/// Speaks as claude does, since a plain agent reports no spend.
#[derive(Default)]
struct Voice(String);

impl Voice {
    fn say(&mut self, line: impl std::fmt::Display, pause_ms: u64) {
        let line = line.to_string();
        // The closing object is only a part of the answer.
        if !line.starts_with('{') {
            let message = json!({"content": [{"type": "text", "text": line}]});
            Stream::Out.write(&format!("{}\n", json!({"type": "assistant", "message": message})));
        }
        self.0 += &format!("{line}\n");
        thread::sleep(Duration::from_millis(pause_ms));
    }

    /// The tokens and their price are made up.
    fn finish(self, prompt: &str) {
        let (read, written) = (prompt.len() * 9, self.0.len() * 7);
        let cost = (read * 3 + written * 15) as f64 / 1e6;
        let usage = json!({"inputTokens": read, "outputTokens": written, "costUSD": cost});
        let result = json!({
            "type": "result", "subtype": "success", "is_error": false, "result": self.0,
            "total_cost_usd": cost, "model_usage_since_last_result": {"scripted": usage},
        });
        Stream::Out.write(&format!("{result}\n"));
    }
}

impl Scene {
    /// `args` name the model.
    fn as_read_by(&self, args: &[String]) -> Self {
        match self.rival.filter(|_| args.iter().any(|arg| arg.ends_with("small"))) {
            Some((case, drafts)) => Self { case, drafts, ..*self },
            None => *self,
        }
    }

    /// Chooses among candidates: the one whose diff has the scene's own filter.
    fn pick(&self, prompt: &str, voice: &mut Voice) {
        let mut diffs = prompt.split("## Candidate ").skip(1);
        let right = diffs.find(|diff| self.drafts.iter().any(|draft| diff.contains(draft)));
        let (given, wanted) = self.case;
        voice.say(
            format!("It gives '{wanted}' for '{given}', as the requirement says."),
            self.pause_ms,
        );
        voice.say(json!({"pick": right.and_then(|diff| diff.get(..1))}), 0);
    }

    fn play(&self, role: &str, prompt: &str, voice: &mut Voice) -> io::Result<()> {
        let (file, (given, wanted), pause) = (self.file, self.case, self.pause_ms);
        let code = fs::read_to_string(file).unwrap_or_default();
        let drafted = self.drafts.iter().rposition(|draft| code.contains(&format!("{draft}\n")));
        let last = self.drafts.len() - 1;
        match (role, self.question, self.finding) {
            ("designer", ..) => {
                voice.say(format!("# {file}\n\n## Behaviour"), pause);
                voice.say(format!("- `sh {file} '{given}'` prints `{wanted}`."), pause);
                voice.say("- Empty input prints an empty line, and exits 0.", pause);
                voice.say(
                    format!("\n## Changes\n- Add `{file}`: one pipeline, like `lower.sh`."),
                    pause,
                );
                voice.say(format!("- Add `tests/test_{file}` with the case above."), pause);
                voice.say("\n## Out of scope\n- Text that is not ASCII.", 0);
            }
            ("implementer", Some(question), _)
                if !prompt.contains("## What the project's people said\n") =>
            {
                voice.say(json!({"question": question}), 0);
            }
            ("implementer", ..) => {
                voice.say("Reading lower.sh and its test, for the conventions.", pause);
                let next = drafted.map_or(0, |at| last.min(at + 1));
                let revised = match drafted == Some(last) {
                    true => format!("{code}# Looked over again, as asked.\n"),
                    false => format!("#!/bin/sh\nprintf '%s\\n' \"$1\" | {}\n", self.drafts[next]),
                };
                fs::write(file, revised)?;
                voice.say(format!("Wrote {file} around `{}`.", self.drafts[next]), pause);
                let test = format!("expect {file} '{given}' '{wanted}'\n");
                fs::write(format!("tests/test_{file}"), test)?;
                voice.say(format!("The test expects '{given}' to become '{wanted}'."), pause);
                let learned = self.learned.filter(|_| next == 1 && drafted == Some(0));
                let summary =
                    format!("{file} is one pipeline around `{}`, with a test.", self.drafts[next]);
                voice.say(learned.map_or(json!({"summary": summary}).to_string(), Into::into), 0);
            }
            (.., Some(finding)) if drafted != Some(last) => {
                voice.say(
                    "Reading the diff, and thinking of inputs that the test leaves out.",
                    pause,
                );
                voice.say(format!("The test passes, but {file} is not right yet."), pause);
                let finding = json!({"text": finding, "file": file, "line": 2});
                voice.say(json!({"verdict": "block", "findings": [finding]}), 0);
            }
            _ => {
                voice.say("Reading the diff against the requirement.", pause);
                voice.say(format!("{file} does what was asked, and its test covers it."), pause);
                voice.say(json!({"verdict": "pass"}), 0);
            }
        }
        Ok(())
    }
}

/// Every third tick makes things worse, and is reverted.
fn tick(role: &str, prompt: &str, voice: &mut Voice) -> io::Result<()> {
    let number = |line: &str| line.strip_prefix("Tick ")?.split(',').next()?.parse::<usize>().ok();
    let done = prompt.lines().filter_map(number).max().unwrap_or(0);
    let pause = if done < QUICK_TICKS { 0 } else { 4_000 };
    if role != "implementer" {
        voice.say("Some words are still listed more than once.", pause);
        voice.say(json!({"verdict": "pass", "decision": "continue", "next": "Remove more repeated words."}), 0);
        return Ok(());
    }
    let text = fs::read_to_string(STOP_WORDS)?;
    let mut words: Vec<_> = text.lines().collect();
    if done % 3 == 2 {
        words.extend(["A", "An", "The", "Of", "To"].iter().take(2 + done % 4));
        voice.say("Added capitalised forms.", pause);
    } else {
        let distinct = words.iter().collect::<HashSet<_>>().len();
        let repeats = ((words.len() - distinct) / 9 + done % 2).max(1).min(words.len() - distinct);
        words.truncate(words.len() - repeats);
        voice.say(format!("Removed repeated words: {repeats}."), pause);
    }
    fs::write(STOP_WORDS, words.join("\n") + "\n")
}
