//! Reads enough of a Makefile or justfile to tell which commands a target leads to.

use std::collections::{BTreeMap, BTreeSet};

use super::shell::UNKNOWN;

const LONGEST_LINE: usize = 16 * 1024;

#[derive(Default)]
pub(super) struct Recipes {
    variables: BTreeMap<String, String>,
    rules: Vec<Rule>,
}

struct Rule {
    targets: Vec<String>,
    needs: Vec<String>,
    lines: Vec<String>,
}

impl Recipes {
    /// Takes in one file, and returns the files that it includes.
    pub(super) fn read(&mut self, text: &str) -> Vec<String> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace("\\\n", " ");
        let (mut included, mut in_rule) = (Vec::new(), false);
        for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
            let rule = self.rules.last_mut().filter(|_| in_rule);
            if let Some(rule) = rule.filter(|_| line.starts_with([' ', '\t'])) {
                rule.lines.push(line.into());
                continue;
            }
            let line = line.split('#').next().unwrap_or(line).trim();
            let assigned = line.split_once('=').and_then(|(name, value)| {
                let name = name.trim_end_matches([':', '?', '+', ' ', '\t']);
                (!name.contains(':')).then_some((name.rsplit(' ').next()?, value.trim()))
            });
            if let Some(("include" | "-include" | "sinclude", files)) = line.split_once(' ') {
                included.extend(self.words(files));
            } else if let Some((name, value)) = assigned {
                let earlier = self.variables.get(name).filter(|_| line.contains("+="));
                let value = earlier.map_or(value.into(), |earlier| format!("{earlier} {value}"));
                self.variables.insert(name.into(), value);
                in_rule = false;
            } else if let Some((targets, rest)) = line.split_once(':') {
                let (needs, command) = rest.split_once(';').unwrap_or((rest, ""));
                let (targets, needs) = (self.words(targets), self.words(needs));
                self.rules.push(Rule { targets, needs, lines: vec![command.into()] });
                in_rule = true;
            }
        }
        included
    }

    /// The shell lines of `targets`, or else of the default target, and of all that they need.
    pub(super) fn commands(&self, targets: &[&str]) -> Vec<String> {
        let mut pending = targets.to_vec();
        if pending.is_empty() {
            let mut all = self.rules.iter().flat_map(|rule| &rule.targets);
            let first = all.find(|target| !target.starts_with('.') && !target.contains('%'));
            pending.extend(self.variables.get(".DEFAULT_GOAL").or(first).map(String::as_str));
        }
        let (mut seen, mut commands) = (BTreeSet::new(), Vec::new());
        while let Some(target) = pending.pop() {
            if !seen.insert(target) {
                continue;
            }
            for rule in self.rules.iter().filter(|rule| rule.targets.iter().any(|t| t == target)) {
                pending.extend(rule.needs.iter().map(String::as_str));
                let lines = rule.lines.iter().map(|line| self.expand(line));
                commands.extend(
                    lines.map(|l| l.trim_start().trim_start_matches(['@', '-', '+']).into()),
                );
            }
        }
        commands
    }

    fn words(&self, text: &str) -> Vec<String> {
        self.expand(text)
            .split_whitespace()
            .map(|word| word.trim_start_matches('@').into())
            .collect()
    }

    fn expand(&self, text: &str) -> String {
        const ESCAPED_DOLLAR: &str = "\u{4}";
        let mut text = text.replace("$$", ESCAPED_DOLLAR);
        // Innermost first. The bounds stop variables that refer to themselves.
        for _ in 0..64 {
            let start =
                text.rfind("$(").max(text.rfind("${")).filter(|_| text.len() < LONGEST_LINE);
            let Some((start, length)) =
                start.and_then(|at| Some((at, text[at..].find([')', '}'])?)))
            else {
                break;
            };
            let value = match &text[start + 2..start + length] {
                "MAKE" => "make".into(),
                "CURDIR" | "PWD" => ".".into(),
                name => (self.variables.get(name))
                    .map_or(UNKNOWN.into(), |value| value.replace("$$", ESCAPED_DOLLAR)),
            };
            text.replace_range(start..=start + length, &value);
        }
        text.replace(ESCAPED_DOLLAR, "$")
    }
}
