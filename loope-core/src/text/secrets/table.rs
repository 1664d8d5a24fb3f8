//! The secrets, in each way that they can be written.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, PoisonError, RwLock};

use aho_corasick::{AhoCorasick, MatchKind};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{choose, files};

pub(super) const MARKER_START: &str = "[secret:";

/// What is escaped in a part of a URL.
const IN_A_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// The secrets of one project. Its clones share them, and so know of those that are added later.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<Option<Arc<Table>>>>);

pub(super) struct Table {
    /// Sorted by text, and numbered as `finder` numbers them.
    pub(super) spellings: Vec<Spelling>,
    pub(super) longest: usize,
    pub(super) finder: AhoCorasick,
    pub(super) marker_finder: AhoCorasick,
}

/// One way in which a secret can be written.
#[derive(Clone)]
pub(super) struct Spelling {
    pub(super) text: String,
    pub(super) name: String,
    pub(super) marker: String,
}

impl Secrets {
    /// Picks the secrets out of environment variables, by their names and by passwords in URLs.
    /// Values that would mask ordinary text, such as short ones, numbers and paths, are left out.
    pub fn from_env(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let secrets = Self::default();
        let variables = BTreeSet::from_iter(variables).into_iter();
        secrets.add(variables.flat_map(|(name, value)| {
            let found = choose::in_variable(&name, &value).into_iter();
            found.map(move |secret| (name.clone(), secret))
        }));
        secrets
    }

    /// Adds the secrets in files, each given as its path and its content.
    pub fn add_files(&self, files: &[(String, Vec<u8>)]) {
        self.add(files.iter().flat_map(|(path, bytes)| files::secrets_in(path, bytes)));
    }

    /// Adds values that are known to be secrets, each after its name. No marker changes its meaning.
    pub fn add(&self, secrets: impl IntoIterator<Item = (String, String)>) {
        let mut secrets = Vec::from_iter(secrets);
        let mut table = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let known = table.as_ref().map_or(&[][..], |table| &table.spellings);
        secrets.retain(|(_, secret)| known.binary_search_by(|it| it.text.cmp(secret)).is_err());
        if secrets.is_empty() {
            return;
        }
        let mut by_text: BTreeMap<_, _> =
            known.iter().map(|it| (it.text.clone(), it.clone())).collect();
        let mut counts = BTreeMap::<String, usize>::new();
        for spelling in known {
            *counts.entry(label(&spelling.name)).or_default() += 1;
        }
        for (name, secret) in secrets {
            for text in spellings(&secret) {
                by_text.entry(text.clone()).or_insert_with(|| {
                    // Each spelling has a marker of its own, so that unmasking is exact.
                    let label = label(&name);
                    let count = counts.entry(label.clone()).or_default();
                    *count += 1;
                    let number = if *count == 1 { String::new() } else { format!(":{count}") };
                    let marker = format!("{MARKER_START}{label}{number}]");
                    Spelling { text, name: name.clone(), marker }
                });
            }
        }
        if let Some(larger) = Table::new(by_text.into_values().collect()) {
            *table = Some(Arc::new(larger));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.table().is_none()
    }

    /// Whether the value of the secret with this name is known.
    pub fn has(&self, name: &str) -> bool {
        self.table().is_some_and(|table| table.spellings.iter().any(|it| it.name == name))
    }

    /// The secrets as they are now.
    pub(super) fn table(&self) -> Option<Arc<Table>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Writes `[secret:NAME]` for each secret; its JSON-escaped spellings get `[secret:NAME:2]` and
    /// so on. Markers are valid inside a JSON string.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(table) = self.table() else { return Cow::Borrowed(text) };
        replace(text, &table.finder, |index| &table.spellings[index].marker)
    }

    /// Puts back exactly what [`mask`](Self::mask) took out. Unknown markers stay as they are.
    pub fn unmask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(table) = self.table() else { return Cow::Borrowed(text) };
        replace(text, &table.marker_finder, |index| &table.spellings[index].text)
    }
}

fn label(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let table = self.table();
        let spellings = table.iter().flat_map(|table| &table.spellings);
        let names: BTreeSet<_> = spellings.map(|spelling| &spelling.name).collect();
        f.debug_tuple("Secrets").field(&names).finish()
    }
}

impl Table {
    pub(super) fn new(spellings: Vec<Spelling>) -> Option<Self> {
        let longest = spellings.iter().map(|spelling| spelling.text.len()).max()?;
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostLongest);
        // Building fails only on gigabytes of patterns, which is far more than is ever read.
        let finder = builder.build(spellings.iter().map(|spelling| &spelling.text)).ok()?;
        let marker_finder =
            builder.build(spellings.iter().map(|spelling| &spelling.marker)).ok()?;
        Some(Self { spellings, longest, finder, marker_finder })
    }
}

/// A secret as it is, in a JSON string, in JSON within a JSON string, as the encoders of Go,
/// Python and PHP escape it, and in a URL.
pub(super) fn spellings(secret: &str) -> [String; 7] {
    let escape = |text: &str| {
        let quoted = serde_json::Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let once = escape(secret);
    let with_codes = |coded: fn(char) -> bool| -> String {
        let spell = |c: char| match coded(c) {
            true => {
                c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
            }
            false => c.to_string(),
        };
        once.chars().map(spell).collect()
    };
    [
        secret.to_owned(),
        once.clone(),
        escape(&once),
        with_codes(|c| matches!(c, '<' | '>' | '&')),
        with_codes(|c| !c.is_ascii()),
        once.replace('/', "\\/"),
        utf8_percent_encode(secret, IN_A_URL).to_string(),
    ]
}

pub(super) fn replace<'a, 'b>(
    text: &'a str,
    finder: &AhoCorasick,
    replacement: impl Fn(usize) -> &'b String,
) -> Cow<'a, str> {
    if !finder.is_match(text) {
        return Cow::Borrowed(text);
    }
    let mut replaced = String::with_capacity(text.len());
    finder.replace_all_with(text, &mut replaced, |found, _, replaced| {
        replaced.push_str(replacement(found.pattern().as_usize()));
        true
    });
    Cow::Owned(replaced)
}
