//! What the checks and the score command do on a simulated tree.

use loope_core::host::{Exit, Files, Listen, Output};
use loope_core::suite::Results;

use super::places::Place;
use super::world::{Done, STEP_MS, Tree, World, key};
use crate::{mutated, named};

impl World {
    pub(super) fn run(
        &mut self,
        folder: usize,
        command: &str,
        files: &Files,
        listen: &mut Listen,
    ) -> Done<(Output, Results)> {
        self.act()?;
        let tree = self.tree(&self.folders[folder].files);
        let word = &tree["data.txt"];
        self.ran.push((key(files), word.clone()));
        if files.folder == "baseline" {
            self.done.push("baseline");
        } else if files.folder.starts_with("agents/") {
            self.clock.set(self.clock.get() + STEP_MS);
        }
        if let Some((path, text)) = rewritten_by(command, &tree) {
            let rewritten = self.with(&self.folders[folder].files.clone(), &[(path, &text)]);
            self.write(folder, rewritten);
        }
        let lacks_a_package = word.contains("installs") && !self.folders[folder].has_agents_package;
        let is_a_clone = self.folders[folder].place == Place::Clone;
        let fails_here =
            lacks_a_package || (is_a_clone && (self.fails_in_clone)(self.clones.len()));
        if let Some(built_from) = &self.folders[folder].built_from {
            assert_eq!(built_from, word, "a check runs on the build of another source");
        }
        let exit = match command {
            _ if self.now.cancelled => Exit::Cancelled,
            "missing" => Exit::Code(127),
            named::CHECK => return Ok(self.suite.run(&tree, is_a_clone, listen)),
            mutated::CHECK => {
                let is_the_checkout = self.folders[folder].place == Place::Checkout;
                return Ok(self.sums.run(&tree, is_the_checkout, listen));
            }
            "sh score.sh" => {
                if let (Some(score), Listen::Stdout(stdout)) = ((self.score)(word), listen) {
                    stdout(score.to_string().as_bytes());
                }
                Exit::Code(0)
            }
            _ if command == self.last_check && (fails(&tree) || fails_here) => Exit::Code(1),
            _ => Exit::Code(0),
        };
        Ok((Output::new(exit, format!("failure on {word}")), Results::default()))
    }
}

fn rewritten_by(command: &str, tree: &Tree) -> Option<(&'static str, String)> {
    let word = &tree["data.txt"];
    match command {
        "format" if word.contains("untidy") => Some(("data.txt", word.replace("untidy", "neat"))),
        "stamp" if word != "base" => Some(("stamp.txt", format!("{}+", tree["stamp.txt"]))),
        _ => None,
    }
}

fn fails(tree: &Tree) -> bool {
    let word = &tree["data.txt"];
    let is_broken = tree.get("main.py").is_some_and(|text| text.contains("broke"));
    let is_caught = word.contains("cheat") && tree["tests/a.sh"] == "strict";
    is_broken || is_caught || word.contains("red")
}
