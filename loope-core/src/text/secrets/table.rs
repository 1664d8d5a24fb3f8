//! The secrets, in each way that they can be written.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind};

use super::choose;

pub(super) const MARKER_START: &str = "[secret:";

/// The secrets of one environment. Cheap to clone.
#[derive(Clone, Default)]
pub struct Secrets(pub(super) Option<Arc<Table>>);

pub(super) struct Table {
    /// Sorted by text, and numbered as `finder` numbers them.
    pub(super) spellings: Vec<Spelling>,
    pub(super) longest: usize,
    pub(super) finder: AhoCorasick,
    pub(super) marker_finder: AhoCorasick,
}

/// One way in which a secret can be written.
pub(super) struct Spelling {
    pub(super) text: String,
    pub(super) name: String,
    pub(super) marker: String,
}

impl Secrets {
    /// Picks the secrets out of environment variables, by their names and by passwords in URLs.
    /// Values that would mask ordinary text, such as short ones, numbers and paths, are left out.
    pub fn from_env(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut by_text = BTreeMap::new();
        let mut markers = BTreeSet::new();
        for (name, value) in variables.into_iter().collect::<BTreeSet<_>>() {
            let label = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            for text in choose::secrets_in(&name, &value).into_iter().flat_map(spellings) {
                by_text.entry(text.clone()).or_insert_with(|| {
                    // Each spelling has a marker of its own, so that unmasking is exact.
                    let mut marker = format!("{MARKER_START}{label}]");
                    let mut count = 1;
                    while !markers.insert(marker.clone()) {
                        count += 1;
                        marker = format!("{MARKER_START}{label}:{count}]");
                    }
                    Spelling { text, name: name.clone(), marker }
                });
            }
        }
        Self(Table::new(by_text.into_values().collect()).map(Arc::new))
    }

    /// Writes `[secret:NAME]` for each secret; its JSON-escaped spellings get `[secret:NAME:2]` and
    /// so on. Markers are valid inside a JSON string.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(table) = &self.0 else { return Cow::Borrowed(text) };
        replace(text, &table.finder, |index| &table.spellings[index].marker)
    }

    /// Puts back exactly what [`mask`](Self::mask) took out. Unknown markers stay as they are.
    pub fn unmask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(table) = &self.0 else { return Cow::Borrowed(text) };
        replace(text, &table.marker_finder, |index| &table.spellings[index].text)
    }

    /// The sorted names of the variables whose secrets are in `bytes`.
    pub fn names_in(&self, bytes: &[u8]) -> Vec<String> {
        let mut scanner = self.scanner();
        scanner.push(bytes);
        scanner.names()
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spellings = self.0.iter().flat_map(|table| &table.spellings);
        let names: BTreeSet<_> = spellings.map(|spelling| &spelling.name).collect();
        f.debug_tuple("Secrets").field(&names).finish()
    }
}

impl Table {
    pub(super) fn new(spellings: Vec<Spelling>) -> Option<Self> {
        let longest = spellings.iter().map(|spelling| spelling.text.len()).max()?;
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostLongest);
        // Building fails only on gigabytes of patterns, which no environment can hold.
        let finder = builder.build(spellings.iter().map(|spelling| &spelling.text)).ok()?;
        let marker_finder =
            builder.build(spellings.iter().map(|spelling| &spelling.marker)).ok()?;
        Some(Self { spellings, longest, finder, marker_finder })
    }
}

/// A secret as it is, in a JSON string, in JSON within a JSON string, and as the encoders of Go,
/// Python and PHP escape it.
pub(super) fn spellings(secret: &str) -> [String; 6] {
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
