//! Reads enough of a shell script to tell which commands it holds and where their output goes.
//!
//! Control flow is not parsed: `if a; then b; fi` gives the commands `if a`, `then b` and `fi`.

use std::collections::BTreeMap;
use std::mem::take;

use super::paths::{OR, PROJECT_TOP, UNKNOWN};

/// The parser does not descend into brackets that are nested deeper than this.
const DEEPEST_NESTING: usize = 32;
/// Longer values are not remembered, since each `A=$A$A` would double the memory that they take.
const LONGEST_VALUE: usize = 1024;
/// An operator comes before any that is a prefix of it.
const REDIRECTIONS: [&str; 11] =
    ["<<<", "<<-", "<<", "<&", "<", "&>>", "&>", ">>", ">&", ">|", ">"];

#[derive(Debug, Default)]
pub(super) struct ShellCommand {
    /// The program and its arguments, with quotes removed and variables replaced.
    pub words: Vec<String>,
    /// The commands inside `(…)`.
    pub subshell: Vec<ShellCommand>,
    /// The commands whose output it takes in, through `$(…)`, backticks or `<(…)`.
    pub captured: Vec<ShellCommand>,
    /// Whether a `|` sends its output to the next command.
    pub is_piped: bool,
    /// The file to which a `>` sends its output.
    pub output_file: Option<String>,
}

impl ShellCommand {
    fn is_empty(&self) -> bool {
        self.words.is_empty() && self.subshell.is_empty() && self.captured.is_empty()
    }
}

/// The commands in `text`. `script_folder` holds the script, and is what `$(dirname "$0")` gives.
pub(super) fn parse(text: &str, script_folder: &str) -> Vec<ShellCommand> {
    let rest = text.trim_start_matches('\u{feff}');
    Parser { rest, script_folder, ..Parser::default() }.commands(None)
}

/// The name and value of `NAME=value`.
pub(super) fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| !name.is_empty() && name.chars().all(is_name_character))
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Where a method takes a `closer`, that is the `)` or backtick which ends the enclosing commands.
#[derive(Default)]
struct Parser<'a> {
    /// The text that is still to be read.
    rest: &'a str,
    script_folder: &'a str,
    /// The variables that the script has set so far.
    variables: BTreeMap<String, String>,
    /// The `EOF` of each `<<EOF` on the current line.
    heredoc_delimiters: Vec<String>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn next_char(&mut self) -> Option<char> {
        let c = self.peek()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    /// Skips `text` if it comes next, and says whether it did.
    fn skip(&mut self, text: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(text) else { return false };
        self.rest = rest;
        true
    }

    fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> &'a str {
        let length = self.rest.find(|c| !is_wanted(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    /// Reads up to `end`, and skips that too.
    fn take_until(&mut self, end: char) -> &'a str {
        let taken = self.take_while(|c| c != end);
        self.next_char();
        taken
    }

    /// Reads commands up to the `closer`, or to the end of the text.
    fn commands(&mut self, closer: Option<char>) -> Vec<ShellCommand> {
        if self.depth + 1 >= DEEPEST_NESTING {
            return Vec::new();
        }
        self.depth += 1;
        let mut commands = Vec::new();
        let mut command = ShellCommand::default();
        while let Some(c) = self.peek() {
            if Some(c) == closer {
                self.next_char();
                break;
            }
            if self.is_at_separator() {
                self.next_char();
                // `||` is not a pipe.
                command.is_piped = c == '|' && !self.skip("|");
                self.finish(take(&mut command), &mut commands);
                if c == '\n' {
                    self.skip_heredocs();
                }
            } else {
                self.read_part_of(&mut command, closer);
            }
        }
        self.finish(command, &mut commands);
        self.depth -= 1;
        commands
    }

    fn is_at_separator(&self) -> bool {
        self.rest.starts_with(['\n', ';', '&', '|', ')']) && !self.rest.starts_with("&>")
    }

    /// Reads one space, comment, subshell, redirection or word.
    fn read_part_of(&mut self, command: &mut ShellCommand, closer: Option<char>) {
        let spaces = [" ", "\t", "\r", "\\\n", "\\\r\n"];
        if spaces.into_iter().any(|space| self.skip(space)) {
            return;
        }
        if self.skip("#") {
            self.take_while(|c| c != '\n');
        } else if self.skip("(") {
            command.subshell = self.commands(Some(')'));
        } else if self.skip("<(") || self.skip(">(") {
            command.captured.extend(self.commands(Some(')')));
        } else if !self.try_redirection(command, closer) {
            let words = self.word(command, closer);
            command.words.extend(words);
        }
    }

    fn finish(&mut self, command: ShellCommand, commands: &mut Vec<ShellCommand>) {
        self.remember_variables(&command.words);
        if !command.is_empty() {
            commands.push(command);
        }
    }

    /// Remembers the variables that `for f in a b` or `export A=1 B=2` sets.
    fn remember_variables(&mut self, words: &[String]) {
        if let [keyword, name, _in, values @ ..] = words
            && keyword == "for"
        {
            self.remember(name, &values.join(OR));
            return;
        }
        let is_declaration = |word: &&str| matches!(*word, "export" | "local" | "readonly");
        let words = words.iter().map(String::as_str).skip_while(is_declaration);
        for (name, value) in words.map_while(assignment) {
            self.remember(name, value);
        }
    }

    fn remember(&mut self, name: &str, value: &str) {
        if value.len() <= LONGEST_VALUE {
            self.variables.insert(name.into(), value.into());
        }
    }

    /// Reads a redirection such as `2>log` if one comes next, and says whether it did.
    fn try_redirection(&mut self, command: &mut ShellCommand, closer: Option<char>) -> bool {
        let start = self.rest;
        let descriptor = self.take_while(|c| c.is_ascii_digit());
        let Some(operator) = REDIRECTIONS.into_iter().find(|operator| self.skip(operator)) else {
            self.rest = start;
            return false;
        };
        self.take_while(|c| c == ' ' || c == '\t');
        let target = self.word(command, closer).concat();
        let is_standard_output = matches!(descriptor, "" | "1");
        match operator {
            "<<" | "<<-" => self.heredoc_delimiters.push(target),
            ">" | ">>" | ">|" | "&>" | "&>>" if is_standard_output => {
                command.output_file = if target.starts_with("/dev/") { None } else { Some(target) };
            }
            _ => {}
        }
        true
    }

    /// Skips the here-documents that the last line opened: they are input, and not commands.
    fn skip_heredocs(&mut self) {
        for delimiter in take(&mut self.heredoc_delimiters) {
            loop {
                let line = self.take_while(|c| c != '\n');
                if line.trim() == delimiter || !self.skip("\n") {
                    break;
                }
            }
        }
    }

    /// Reads one word. It gives several if it has an unquoted variable whose value holds spaces.
    /// Commands that are substituted into it are added to `command`.
    fn word(&mut self, command: &mut ShellCommand, closer: Option<char>) -> Vec<String> {
        let mut words = Vec::new();
        let mut word = String::new();
        let mut is_quoted = false;
        while let Some(c) = self.peek() {
            let ends_a_word = " \t\r\n;&|()<>".contains(c) || Some(c) == closer;
            if ends_a_word && !is_quoted {
                break;
            }
            self.next_char();
            match c {
                '"' => is_quoted = !is_quoted,
                '\'' if !is_quoted => word += self.take_until('\''),
                '\\' => word.extend(self.next_char().filter(|&escaped| escaped != '\n')),
                '`' => word += &self.substitution(command, '`'),
                '$' if self.skip("(") => word += &self.substitution(command, ')'),
                '$' if is_quoted || assignment(&word).is_some() => word += &self.variable(),
                '$' => {
                    for c in self.variable().chars() {
                        if c == ' ' {
                            words.push(take(&mut word));
                        } else {
                            word.push(c);
                        }
                    }
                }
                _ => word.push(c),
            }
        }
        words.push(word);
        words
    }

    /// Reads the rest of a `$(…)` or of backticks, and returns what that would print.
    fn substitution(&mut self, command: &mut ShellCommand, closer: char) -> String {
        let start = self.rest;
        command.captured.extend(self.commands(Some(closer)));
        let text = &start[..start.len() - self.rest.len()];
        self.output_of(text.trim_end_matches(closer))
    }

    /// The output is unknown, except for the idioms with which a script finds its own folder, the
    /// project's top or the working folder.
    fn output_of(&self, commands: &str) -> String {
        let dirnames = commands.matches("dirname").count();
        if dirnames > 0 {
            // The first `dirname` is taken to be `dirname "$0"`. Each further one goes up a folder.
            let folders_up = dirnames - 1 + commands.matches("/..").count();
            self.script_folder_as_word() + &"/..".repeat(folders_up)
        } else if commands.contains("--show-toplevel") {
            PROJECT_TOP.into()
        } else if commands == "pwd" {
            ".".into()
        } else {
            UNKNOWN.into()
        }
    }

    /// Reads the rest of `$NAME`, `${NAME}` or `${NAME:-default}`, and returns its value.
    fn variable(&mut self) -> String {
        let text =
            if self.skip("{") { self.take_until('}') } else { self.take_while(is_name_character) };
        let with_default = text.split_once(":-").or(text.split_once(":="));
        let name = with_default.map_or(text, |(name, _)| name);
        if let Some(value) = self.variables.get(name) {
            value.clone()
        } else if text == "PWD" {
            ".".into()
        } else if text.ends_with("%/*") {
            // `${0%/*}` is another way to write `$(dirname "$0")`.
            self.script_folder_as_word()
        } else if let Some((_, default)) = with_default {
            default.into()
        } else {
            UNKNOWN.into()
        }
    }

    fn script_folder_as_word(&self) -> String {
        format!("{PROJECT_TOP}/{}", self.script_folder)
    }
}
