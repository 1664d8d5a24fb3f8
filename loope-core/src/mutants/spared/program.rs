//! Whether two versions of a file are the same program.

use std::collections::HashSet;

use super::hints::{idle_parts, is_only_for_types};
use super::inert::is_inert;
use crate::mutants::language::Family;
use crate::mutants::outline::Statement;
use crate::mutants::source::{Key, Source};
use crate::mutants::token::Kind;
use crate::mutants::words::names_in;

pub(in crate::mutants) fn differs_in_code(path: &str, old: Option<&Source>, new: &Source) -> bool {
    let old = old.map(Program::of).unwrap_or_default();
    let new = Program::of(new);
    if old.steps != new.steps {
        return true;
    }
    let keys = new.steps.iter().flat_map(|step| &step.keys);
    let used: HashSet<_> = keys.flat_map(|(_, text)| names_in(text)).collect();
    // A package imports names for its users. Any other new import may be there for what it runs.
    let is_package = path.ends_with("__init__.py");
    let is_for_hints = |name| name == "annotations" || new.in_hints.contains(name);
    old.imports.difference(&new.imports).any(|it| used.contains(it.name) || is_package)
        || new
            .imports
            .difference(&old.imports)
            .any(|it| used.contains(it.name) || !is_for_hints(it.name))
}

#[derive(Default)]
struct Program<'a> {
    /// The `#!` line and each statement that does something, in their order.
    steps: Vec<Step<'a>>,
    imports: HashSet<Import<'a>>,
    /// The names that types are written with.
    in_hints: HashSet<&'a str>,
}

/// What counts of a statement.
#[derive(Default, PartialEq)]
struct Step<'a> {
    depth: usize,
    /// Which block of the statement around it holds it.
    block: usize,
    /// In Rust it decides whether a block has a value.
    has_semicolon: bool,
    keys: Vec<Key<'a>>,
}

/// One name that the top of a file brings in.
#[derive(PartialEq, Eq, Hash)]
struct Import<'a> {
    name: &'a str,
    /// The rest of its statement, without the other such names.
    origin: Vec<Key<'a>>,
    /// JavaScript's `import {a}` is not `import a`.
    is_in_braces: bool,
}

impl<'a> Program<'a> {
    fn of(source: &Source<'a>) -> Self {
        let code = &source.code;
        let mut program = Program::default();
        if code.lines.text(0).starts_with("#!/") {
            let keys = vec![(Kind::Directive, code.lines.text(0))];
            program.steps.push(Step { keys, ..Step::default() });
        }
        let mut skipped_until = 0;
        for (at, statement) in source.outline.statements.iter().enumerate() {
            if statement.tokens.start < skipped_until {
                continue;
            }
            if is_inert(code, statement) {
                skipped_until = statement.tokens.end;
            } else if is_only_for_types(code, statement) {
                skipped_until = statement.tokens.end;
                program.in_hints.extend(names_in(code.source(statement.tokens.clone())));
            } else if let Some(imports) = imports(source, statement) {
                program.imports.extend(imports);
            } else {
                program.add_step(source, at);
            }
        }
        program
    }

    fn add_step(&mut self, source: &Source<'a>, index: usize) {
        let code = &source.code;
        let statements = &source.outline.statements;
        let statement = &statements[index];
        let idle = idle_parts(source, index);
        self.in_hints.extend(idle.iter().flat_map(|it| names_in(code.source(it.clone()))));
        let tokens =
            source.telling_tokens(index).filter(|at| !idle.iter().any(|it| it.contains(at)));
        let outer = statement.parent.map_or(&[][..], |parent| &statements[parent].blocks);
        self.steps.push(Step {
            depth: source.outline.around(index).count(),
            block: outer.partition_point(|&open| open < statement.tokens.start),
            has_semicolon: code.is(Family::Rust) && code.token(statement.tokens.end).text == ";",
            keys: tokens.map(|at| source.key(at)).collect(),
        });
    }
}

/// `None` for any other statement, and for an import that lists no names, such as `import "a.css"`.
fn imports<'a>(source: &Source<'a>, statement: &Statement) -> Option<Vec<Import<'a>>> {
    /// In tokens.
    const LONGEST: usize = 500;
    let code = &source.code;
    let head = statement.head.clone();
    let keyword = statement.keyword(code);
    let is_import = match code.language.family {
        Family::Python => matches!(keyword, "import" | "from"),
        Family::Script => {
            keyword == "import" && !matches!(code.token(head.start + 1).text, "(" | ".")
        }
        Family::Java => keyword == "import",
        Family::Rust => keyword == "use",
        _ => false,
    };
    let is_plain = statement.parent.is_none() && statement.tokens == head && head.len() <= LONGEST;
    if !is_import || !is_plain || code.source(head.clone()).contains('*') {
        return None;
    }
    let ends_item =
        |at: usize| at == head.end || matches!(code.token(at).text, "," | "}" | ")" | "from");
    let words = head.clone().filter(|&at| {
        code.token(at).is_name()
            || code.token(at).kind == Kind::Text
            || code.token(at).text.starts_with('.')
    });
    let (names, origin): (Vec<_>, Vec<_>) =
        words.partition(|&at| code.token(at).is_name() && ends_item(at + 1));
    let origin = Vec::from_iter(origin.into_iter().map(|at| source.key(at)));
    let import = |&at: &usize| Import {
        name: code.token(at).text,
        origin: origin.clone(),
        is_in_braces: code.is(Family::Script) && code.parent(at).is_some(),
    };
    (!names.is_empty()).then(|| names.iter().map(import).collect())
}
