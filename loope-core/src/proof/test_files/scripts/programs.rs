//! The programs that a command line needs to have installed.

use super::shell::{self, assignment};

/// The programs that a command line starts by a plain name, for which a shell searches `PATH`.
///
/// For `ruff check && ./test.sh` that is `ruff`. A program is left out if the line may have changed
/// `PATH` before it.
pub fn programs_of(line: &str) -> Vec<String> {
    if line.contains("PATH=") {
        return Vec::new();
    }
    shell::parse(line, "")
        .into_iter()
        .filter_map(|command| command.words.into_iter().find(|word| assignment(word).is_none()))
        .take_while(|program| !makes_the_rest_uncertain(program))
        .filter(|program| is_plain_name(program))
        .collect()
}

/// After `. venv/bin/activate` or an `export`, the shell may search other folders. After `case`,
/// the parser takes patterns for programs.
fn makes_the_rest_uncertain(program: &str) -> bool {
    matches!(program, "." | "source" | "export" | "case")
}

fn is_plain_name(program: &str) -> bool {
    program.chars().all(|c| c.is_alphanumeric() || "_-+.".contains(c))
}
