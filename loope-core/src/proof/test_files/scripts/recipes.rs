//! Reads enough of a Makefile or justfile to tell which commands a target leads to.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::paths::UNKNOWN;

// A variable may refer to itself, as in `A = $(A) $(A)`. Expansion stops at either of these limits.
const MOST_EXPANSIONS: usize = 64;
const LONGEST_LINE: usize = 16 * 1024;

/// Takes the place of `$$` during expansion, so that the shell's `$$(date)` is left alone.
const ESCAPED_DOLLAR: &str = "\u{4}";

/// The variables and rules of a Makefile or justfile, and of the files that it includes.
#[derive(Default)]
pub(super) struct Recipes {
    variables: BTreeMap<String, String>,
    rules: Vec<Rule>,
}

/// `targets: prerequisites`, and the shell lines below that.
struct Rule {
    targets: Vec<String>,
    prerequisites: Vec<String>,
    lines: Vec<String>,
}

impl Recipes {
    /// Adds the variables and rules in `text`, and returns the files that it includes.
    pub(super) fn read(&mut self, text: &str) -> Vec<String> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace("\\\n", " ");
        let mut included = Vec::new();
        let mut is_in_rule = false;
        for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
            if is_in_rule
                && line.starts_with([' ', '\t'])
                && let Some(rule) = self.rules.last_mut()
            {
                rule.lines.push(line.into());
                continue;
            }
            let line = line.split_once('#').map_or(line, |(code, _comment)| code).trim();
            if let Some(("include" | "-include" | "sinclude", files)) = line.split_once(' ') {
                included.extend(self.expanded_words(files));
            } else if let Some((name, value)) = variable_definition(line) {
                if line.contains("+=") {
                    self.append_to_variable(name, value);
                } else {
                    self.variables.insert(name.into(), value.into());
                }
                is_in_rule = false;
            } else if let Some((targets, after_colon)) = line.split_once(':') {
                self.start_rule(targets, after_colon);
                is_in_rule = true;
            }
        }
        included
    }

    fn append_to_variable(&mut self, name: &str, value: &str) {
        let value = match self.variables.get(name) {
            Some(earlier) => format!("{earlier} {value}"),
            None => value.into(),
        };
        self.variables.insert(name.into(), value);
    }

    fn start_rule(&mut self, targets: &str, after_colon: &str) {
        // The first command may be on the rule's own line: `lint: ; sh lint.sh`.
        let (prerequisites, command) = after_colon.split_once(';').unwrap_or((after_colon, ""));
        self.rules.push(Rule {
            targets: self.expanded_words(targets),
            prerequisites: self.expanded_words(prerequisites),
            lines: vec![command.into()],
        });
    }

    /// The shell lines of `targets` and of all their prerequisites. With no `targets`, those of the
    /// default target.
    pub(super) fn commands(&self, targets: &[&str]) -> Vec<String> {
        let mut pending = targets.to_vec();
        if pending.is_empty() {
            pending.extend(self.default_target());
        }
        let mut seen = BTreeSet::new();
        let mut commands = Vec::new();
        while let Some(target) = pending.pop() {
            if !seen.insert(target) {
                continue;
            }
            for rule in self.rules.iter().filter(|rule| rule.makes(target)) {
                pending.extend(rule.prerequisites.iter().map(String::as_str));
                commands.extend(rule.lines.iter().map(|line| self.shell_line(line)));
            }
        }
        commands
    }

    /// `.DEFAULT_GOAL`, or else the first target that is neither special (`.PHONY`) nor a pattern.
    fn default_target(&self) -> Option<&str> {
        let mut targets = self.rules.iter().flat_map(|rule| &rule.targets);
        let first = targets.find(|target| !target.starts_with('.') && !target.contains('%'));
        self.variables.get(".DEFAULT_GOAL").or(first).map(String::as_str)
    }

    /// A rule's line as the shell gets it, without make's own prefixes.
    fn shell_line(&self, line: &str) -> String {
        self.expand(line).trim_start().trim_start_matches(['@', '-', '+']).into()
    }

    /// In a justfile, `@test:` is a quiet rule for the target `test`, so a leading `@` is dropped.
    fn expanded_words(&self, text: &str) -> Vec<String> {
        self.expand(text)
            .split_whitespace()
            .map(|word| word.trim_start_matches('@').into())
            .collect()
    }

    /// Replaces each `$(NAME)` and `${NAME}` with its value.
    fn expand(&self, text: &str) -> String {
        let mut text = text.replace("$$", ESCAPED_DOLLAR);
        for _ in 0..MOST_EXPANSIONS {
            if text.len() >= LONGEST_LINE {
                break;
            }
            let Some(reference) = last_reference(&text) else { break };
            let name = &text[reference.start + "$(".len()..reference.end - ")".len()];
            let value = self.value_of(name);
            text.replace_range(reference, &value);
        }
        text.replace(ESCAPED_DOLLAR, "$")
    }

    fn value_of(&self, name: &str) -> String {
        match name {
            "MAKE" => "make".into(),
            "CURDIR" | "PWD" => ".".into(),
            _ => match self.variables.get(name) {
                Some(value) => value.replace("$$", ESCAPED_DOLLAR),
                None => UNKNOWN.into(),
            },
        }
    }
}

impl Rule {
    fn makes(&self, target: &str) -> bool {
        self.targets.iter().any(|own| own == target)
    }
}

/// The name and the value in a line such as `export PY ?= python3`.
fn variable_definition(line: &str) -> Option<(&str, &str)> {
    let (before, value) = line.split_once('=')?;
    let before = before.trim_end_matches([':', '?', '+', ' ', '\t']);
    // `test: ; A=1 sh t.sh` has an `=` too, but is a rule.
    if before.contains(':') {
        return None;
    }
    let name = before.rsplit(' ').next()?;
    Some((name, value.trim()))
}

/// Where the last `$(…)` or `${…}` is in `text`. The last has no other inside it, so in
/// `$(FLAGS_$(OS))` it is `$(OS)`.
fn last_reference(text: &str) -> Option<Range<usize>> {
    let start = text.rfind("$(").max(text.rfind("${"))?;
    let closing = start + text[start..].find([')', '}'])?;
    Some(start..closing + 1)
}
