//! Reads enough of a shell script to tell which commands it holds and where their output goes.

use std::collections::BTreeMap;

/// Stands for the project's top at the start of a path.
pub(super) const TOP: char = '\u{1}';
/// Stands for text that only running the script would give.
pub(super) const UNKNOWN: char = '\u{2}';
/// Separates the values that a loop's variable takes.
pub(super) const OR: char = '\u{3}';
const DEEPEST: usize = 32;
const LONGEST_VALUE: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct Command {
    pub words: Vec<String>,
    /// The commands of a subshell.
    pub group: Vec<Command>,
    /// The commands in `$(…)`, backticks and `<(…)`.
    pub captured: Vec<Command>,
    /// Whether its output goes to the next command.
    pub piped: bool,
    pub output_file: Option<String>,
}

/// `home` is the folder that holds the script.
pub(super) fn parse(text: &str, home: &str) -> Vec<Command> {
    let (rest, variables) = (text.trim_start_matches('\u{feff}'), BTreeMap::new());
    Parser { rest, home, variables, heredocs: Vec::new(), depth: 0 }.list(None)
}

/// The name and value of `NAME=value`.
pub(super) fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| !name.is_empty() && name.chars().all(is_name))
}

fn is_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

struct Parser<'a> {
    rest: &'a str,
    home: &'a str,
    variables: BTreeMap<String, String>,
    /// The closing lines of here-documents that start at the next line.
    heredocs: Vec<String>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn bump(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.rest = &self.rest[c.len_utf8()..])
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) =
            self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn list(&mut self, closer: Option<char>) -> Vec<Command> {
        let (mut commands, mut command) = (Vec::new(), Command::default());
        self.depth += 1;
        while let Some(c) = self.peek().filter(|_| self.depth < DEEPEST) {
            if Some(c) == closer {
                self.bump();
                break;
            }
            match c {
                ' ' | '\t' | '\r' => drop(self.bump()),
                '\\' if self.eat("\\\n") || self.eat("\\\r\n") => {}
                '#' => drop(self.take_while(|c| c != '\n')),
                '(' if self.eat("(") => command.group = self.list(Some(')')),
                '<' | '>' if self.eat("<(") || self.eat(">(") => {
                    command.captured.extend(self.list(Some(')')));
                }
                '<' | '>' | '&' | '0'..='9' if self.redirect(&mut command, closer) => {}
                '\n' | ';' | '&' | '|' | ')' => {
                    self.bump();
                    command.piped = c == '|' && !self.eat("|");
                    self.end(std::mem::take(&mut command), &mut commands);
                    if c == '\n' {
                        self.skip_heredocs();
                    }
                }
                _ => {
                    let words = self.word(&mut command, closer);
                    command.words.extend(words);
                }
            }
        }
        self.depth -= 1;
        self.end(command, &mut commands);
        commands
    }

    fn end(&mut self, command: Command, commands: &mut Vec<Command>) {
        let values = match &command.words[..] {
            [keyword, name, _, values @ ..] if keyword == "for" => {
                vec![(name.as_str(), values.join(&OR.to_string()))]
            }
            words => (words.iter())
                .skip_while(|word| matches!(word.as_str(), "export" | "local" | "readonly"))
                .map_while(|word| assignment(word).map(|(name, value)| (name, value.to_owned())))
                .collect(),
        };
        for (name, value) in values.into_iter().filter(|(_, value)| value.len() <= LONGEST_VALUE) {
            self.variables.insert(name.into(), value);
        }
        if !(command.words.is_empty() && command.group.is_empty() && command.captured.is_empty()) {
            commands.push(command);
        }
    }

    fn redirect(&mut self, command: &mut Command, closer: Option<char>) -> bool {
        let start = self.rest;
        let descriptor = self.take_while(|c| c.is_ascii_digit());
        let operators = ["<<<", "<<-", "<<", "<&", "<", "&>>", "&>", ">>", ">&", ">|", ">"];
        let Some(operator) = operators.into_iter().find(|operator| self.eat(operator)) else {
            self.rest = start;
            return false;
        };
        self.take_while(|c| c == ' ' || c == '\t');
        let target = self.word(command, closer).concat();
        match operator {
            "<<" | "<<-" => self.heredocs.push(target),
            ">" | ">>" | ">|" | "&>" | "&>>" if matches!(descriptor, "" | "1") => {
                command.output_file = Some(target).filter(|file| !file.starts_with("/dev/"));
            }
            _ => {}
        }
        true
    }

    fn skip_heredocs(&mut self) {
        for last in std::mem::take(&mut self.heredocs) {
            while self.take_while(|c| c != '\n').trim() != last && self.bump().is_some() {}
        }
    }

    /// One word, or several if an unquoted variable holds spaces.
    fn word(&mut self, command: &mut Command, closer: Option<char>) -> Vec<String> {
        let (mut words, mut word, mut quoted) = (Vec::new(), String::new(), false);
        while let Some(c) = self.peek() {
            if !quoted && (" \t\r\n;&|()<>".contains(c) || Some(c) == closer) {
                break;
            }
            self.bump();
            match c {
                '"' => quoted = !quoted,
                '\'' if !quoted => {
                    word += self.take_while(|c| c != '\'');
                    self.bump();
                }
                '\\' => word.extend(self.bump().filter(|&c| c != '\n')),
                '`' => word += &self.substitution(command, '`'),
                '$' if self.eat("(") => word += &self.substitution(command, ')'),
                '$' if quoted || assignment(&word).is_some() => word += &self.variable(),
                '$' => {
                    for c in self.variable().chars() {
                        match c {
                            ' ' => words.push(std::mem::take(&mut word)),
                            _ => word.push(c),
                        }
                    }
                }
                _ => word.push(c),
            }
        }
        words.push(word);
        words
    }

    /// Knows the idioms with which scripts find their own folder and the project's top.
    fn substitution(&mut self, command: &mut Command, closer: char) -> String {
        let start = self.rest;
        command.captured.extend(self.list(Some(closer)));
        let text = &start[..start.len() - self.rest.len()];
        match text.matches("dirname").count() {
            0 if text.contains("--show-toplevel") => TOP.into(),
            0 if text.trim_end_matches(closer) == "pwd" => ".".into(),
            0 => UNKNOWN.into(),
            count => {
                let up = "/..".repeat(count - 1 + text.matches("/..").count());
                format!("{TOP}/{}{up}", self.home)
            }
        }
    }

    fn variable(&mut self) -> String {
        let text = match self.eat("{") {
            true => (self.take_while(|c| c != '}'), self.bump()).0,
            false => self.take_while(is_name),
        };
        let (name, default) = text.split_once(":-").or(text.split_once(":=")).unzip();
        match self.variables.get(name.unwrap_or(text)) {
            Some(value) => value.clone(),
            None if text == "PWD" => ".".into(),
            None if text.ends_with("%/*") => format!("{TOP}/{}", self.home),
            None => default.map_or(UNKNOWN.into(), Into::into),
        }
    }
}

/// The programs that a command line starts by a plain name, for which a shell searches `PATH`.
pub fn programs_of(line: &str) -> Vec<String> {
    let is_plain = |word: &String| word.chars().all(|c| c.is_alphanumeric() || "_-+.".contains(c));
    let commands = parse(line, "").into_iter();
    let programs =
        commands.filter_map(|it| it.words.into_iter().find(|word| assignment(word).is_none()));
    // What comes after these may find other programs.
    let keeps_the_path = |word: &String| !matches!(&**word, "." | "source" | "export" | "case");
    programs
        .take_while(keeps_the_path)
        .filter(|word| is_plain(word) && !line.contains("PATH="))
        .collect()
}
