//! The secrets, in each way that they can be written.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::finder::{Finder, Spelling};
use super::shapes::is_plain_words;
use super::{choose, files, fragments};

const MARKER_START: &str = "[secret:";

/// What is escaped in a part of a URL.
const IN_A_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// The secrets of one project. Its clones share them, and so know of those that are added later.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<Option<Arc<Table>>>>);

#[derive(Default)]
struct Table {
    /// Sorted by text.
    spellings: Vec<Spelling>,
    /// For each secret that is a plain word and has been looked up, whether the project has it.
    is_in_the_project: BTreeMap<String, bool>,
    for_masking: OnceLock<Option<Arc<Finder>>>,
    for_scanning: OnceLock<Option<Arc<Finder>>>,
}

impl Secrets {
    /// Picks the secrets out of environment variables, by their names and by passwords in URLs.
    /// Values that would mask ordinary text, such as short ones, defaults and paths, are left out.
    pub fn from_env(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let secrets = Self::default();
        let variables = BTreeSet::from_iter(variables);
        let names = choose::names_in(variables.iter().map(|(name, value)| (&**name, &**value)));
        secrets.add(variables.iter().flat_map(|(name, value)| {
            let found = choose::in_variable(name, value).into_iter();
            found.filter(|secret| !names.contains(secret)).map(|secret| (name.clone(), secret))
        }));
        secrets
    }

    /// Adds the secrets in git's config, given as its keys and values.
    pub fn add_git_config<'a>(&self, entries: impl IntoIterator<Item = (&'a str, &'a str)>) {
        self.add(entries.into_iter().flat_map(|(key, value)| {
            // The middle of a key may hold the secret itself.
            let section = key.split('.').next().unwrap_or_default();
            let name = format!("{section}.{}", key.rsplit('.').next().unwrap_or_default());
            choose::in_git_config(key, value).into_iter().map(move |secret| (name.clone(), secret))
        }));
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
        let spellings = by_text.into_values().collect();
        let is_in_the_project = table.iter().flat_map(|it| it.is_in_the_project.clone()).collect();
        *table = Some(Arc::new(Table { spellings, is_in_the_project, ..Table::default() }));
    }

    /// Stops masking each secret that is a plain word which the project has, such as the password
    /// `shopfront` beside a folder of that name. Each word is asked about once. A
    /// [`scanner`](Self::scanner) still finds it.
    pub fn spare_words(&self, mut is_in_the_project: impl FnMut(&str) -> bool) {
        let Some(known) = self.table() else { return };
        let texts = known.spellings.iter().map(|spelling| &spelling.text);
        let words = texts.filter(|it| !known.is_in_the_project.contains_key(*it) && is_a_name(it));
        let mut answers: BTreeMap<_, _> =
            words.map(|word| (word.clone(), is_in_the_project(word))).collect();
        if answers.is_empty() {
            return;
        }
        if let Some(table) = &mut *self.0.write().unwrap_or_else(PoisonError::into_inner) {
            answers.extend(table.is_in_the_project.clone());
            let spellings = table.spellings.clone();
            *table = Arc::new(Table { spellings, is_in_the_project: answers, ..Table::default() });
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
    fn table(&self) -> Option<Arc<Table>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn for_masking(&self) -> Option<Arc<Finder>> {
        let table = self.table()?;
        let is_masked = |it: &&Spelling| table.is_in_the_project.get(&it.text) != Some(&true);
        let masked = || table.spellings.iter().filter(is_masked).cloned().collect();
        table.for_masking.get_or_init(|| Finder::with_fragments(masked()).map(Arc::new)).clone()
    }

    pub(super) fn for_scanning(&self) -> Option<Arc<Finder>> {
        let table = self.table()?;
        let build = || Finder::of_whole_secrets(table.spellings.clone()).map(Arc::new);
        table.for_scanning.get_or_init(build).clone()
    }

    /// Writes `[secret:NAME]` for each secret; its JSON-escaped spellings get `[secret:NAME:2]` and
    /// so on, and a long start or end of one gets `[secret:NAME:first12]` or `[secret:NAME:last13]`.
    /// Markers are valid inside a JSON string.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.for_masking().and_then(|finder| finder.masked(text.as_bytes())) {
            Some(masked) => Cow::Owned(String::from_utf8_lossy(&masked).into_owned()),
            None => Cow::Borrowed(text),
        }
    }

    /// Puts back exactly what [`mask`](Self::mask) took out. Unknown markers stay as they are.
    pub fn unmask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(table) = self.table() else { return Cow::Borrowed(text) };
        let mut pieces = text.split(MARKER_START);
        let mut plain = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let marker = piece.split_once(']');
            match marker.and_then(|(inside, rest)| Some([table.value_of(inside)?, rest])) {
                Some(value_and_rest) => plain.extend(value_and_rest),
                None => plain.extend([MARKER_START, piece]),
            }
        }
        Cow::Owned(plain)
    }
}

/// `shopfront` or `shop_front`.
fn is_a_name(text: &str) -> bool {
    text.chars().all(|c| c.is_alphabetic() || c == '-' || c == '_') && is_plain_words(text)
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
    /// What the marker with this `inside`, such as `NAME:2:first12`, stands for.
    fn value_of(&self, inside: &str) -> Option<&str> {
        let whole = |inside: &str| {
            let marker = format!("{MARKER_START}{inside}]");
            self.spellings.iter().find(|it| it.marker == marker).map(|it| it.text.as_str())
        };
        whole(inside).or_else(|| {
            let (secret, part) = inside.rsplit_once(':')?;
            fragments::named(part, whole(secret)?)
        })
    }
}

/// A secret as it is, in a JSON string, in JSON within a JSON string, as the encoders of Go,
/// Python and PHP escape it, and in a URL.
fn spellings(secret: &str) -> [String; 7] {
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
