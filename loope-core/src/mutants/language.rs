//! The languages that get mutants, and how each spells what a fault needs.

use super::words::Words;

/// Languages that are lexed alike. TypeScript is `Script`, and C++ is `C`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Family {
    Python,
    Script,
    Rust,
    Go,
    Java,
    C,
    Ruby,
    Shell,
}

#[derive(Debug)]
pub(super) struct Language {
    pub family: Family,
    pub extensions: Words,
    /// What a `#!` line may name, in a file without an extension.
    pub interpreters: Words,
    pub jsx: bool,
    /// A compiler checks the types, and may refuse a name that is no longer used.
    pub typed: bool,
    pub and: &'static str,
    pub or: &'static str,
    pub not: &'static str,
    pub yes: &'static str,
    pub no: &'static str,
    /// The value that can stand in for any other, if there is one.
    pub nothing: Option<&'static str>,
    /// What a statement becomes so that it does nothing. `@` is the statement.
    pub skipped: &'static str,
    pub function_words: Words,
    /// What starts a statement that only brings in names.
    pub imports: Words,
    /// What starts a statement that only declares a type.
    pub types: Words,
}

const C: Language = Language {
    family: Family::C,
    extensions: Words("c h"),
    interpreters: Words(""),
    jsx: false,
    typed: true,
    and: "&&",
    or: "||",
    not: "!",
    yes: "1",
    no: "0",
    nothing: None,
    skipped: "if (0) { @ }",
    function_words: Words(""),
    imports: Words("using import"),
    types: Words("typedef concept friend"),
};

const CPP: Language = Language {
    extensions: Words("cc cpp cxx c++ hh hpp hxx h++ ipp inl"),
    yes: "true",
    no: "false",
    skipped: "if (false) { @ }",
    ..C
};

const JAVA: Language = Language {
    family: Family::Java,
    extensions: Words("java"),
    imports: Words("import package module"),
    types: Words(""),
    ..CPP
};

const JAVASCRIPT: Language = Language {
    family: Family::Script,
    extensions: Words("js mjs cjs jsx"),
    interpreters: Words("node"),
    jsx: true,
    typed: false,
    nothing: Some("undefined"),
    function_words: Words("function"),
    imports: Words("import"),
    types: Words("type interface declare enum"),
    ..CPP
};

// Most runners strip TypeScript's types without checking them.
const TYPESCRIPT: Language = Language {
    extensions: Words("ts mts cts"),
    interpreters: Words(""),
    jsx: false,
    nothing: Some("undefined as never"),
    ..JAVASCRIPT
};

const TSX: Language = Language { extensions: Words("tsx"), jsx: true, ..TYPESCRIPT };

const RUST: Language = Language {
    family: Family::Rust,
    extensions: Words("rs"),
    skipped: "if false { @ }",
    function_words: Words("fn"),
    imports: Words("use"),
    types: Words("type struct enum macro_rules"),
    ..CPP
};

const GO: Language = Language {
    family: Family::Go,
    extensions: Words("go"),
    function_words: Words("func"),
    imports: Words("import package"),
    types: Words("type"),
    ..RUST
};

const PYTHON: Language = Language {
    family: Family::Python,
    extensions: Words("py pyw pyi"),
    interpreters: Words("python"),
    jsx: false,
    typed: false,
    and: "and",
    or: "or",
    not: "not ",
    yes: "True",
    no: "False",
    nothing: Some("None"),
    skipped: "pass",
    function_words: Words("def"),
    imports: Words("import from global nonlocal"),
    types: Words("type"),
};

const RUBY: Language = Language {
    family: Family::Ruby,
    extensions: Words("rb rake"),
    interpreters: Words("ruby"),
    typed: false,
    nothing: Some("nil"),
    skipped: "nil",
    function_words: Words("def"),
    imports: Words("require require_relative autoload load private public protected sig"),
    types: Words(""),
    ..CPP
};

const SHELL: Language = Language {
    family: Family::Shell,
    extensions: Words("sh bash"),
    interpreters: Words("sh bash dash ksh"),
    not: "! ",
    nothing: None,
    skipped: ":",
    function_words: Words("function"),
    imports: Words("source . set shopt trap"),
    ..RUBY
};

static LANGUAGES: [Language; 11] =
    [PYTHON, JAVASCRIPT, TYPESCRIPT, TSX, RUST, GO, JAVA, C, CPP, RUBY, SHELL];

impl Language {
    pub(super) fn of(path: &str, text: &str) -> Option<&'static Language> {
        let name = path.rsplit('/').next()?;
        if let Some((_, extension)) = name.rsplit_once('.') {
            return LANGUAGES.iter().find(|it| it.extensions.has(extension));
        }
        let mut words = text.strip_prefix("#!")?.lines().next()?.split(['/', ' ']);
        words.find_map(|word| {
            let program = word.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
            LANGUAGES.iter().find(|it| it.interpreters.has(program))
        })
    }

    /// Whether `if` is followed by its condition in parentheses.
    pub(super) fn brackets_conditions(&self) -> bool {
        matches!(self.family, Family::Script | Family::Java | Family::C)
    }

    /// Whether the end of a line can end a statement.
    pub(super) fn ends_at_lines(&self) -> bool {
        !matches!(self.family, Family::Rust | Family::Java | Family::C)
    }

    pub(super) fn has_hash_comments(&self) -> bool {
        matches!(self.family, Family::Python | Family::Ruby | Family::Shell)
    }
}
