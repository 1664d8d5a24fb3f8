//! A list of words, written as one string so that a table of them stays readable.

/// Words with spaces between them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Words(pub &'static str);

impl Words {
    pub(super) fn has(self, word: &str) -> bool {
        let list = self.0.as_bytes();
        let word = word.as_bytes();
        let Some(&first) = word.first() else { return false };
        memchr::memchr_iter(first, list).any(|at| {
            (at == 0 || list[at - 1] == b' ')
                && list[at..].starts_with(word)
                && matches!(list.get(at + word.len()), None | Some(b' '))
        })
    }

    /// Whether a part of `name` is listed: `timeout` is one of `READ_TIMEOUT` and of `timeoutMs`.
    pub(super) fn has_part_of(self, name: &str) -> bool {
        parts_of(name).iter().any(|part| self.has(part))
    }
}

/// In small letters: `read` and `timeout`, of `READ_TIMEOUT` or `readTimeout`.
pub(super) fn parts_of(name: &str) -> Vec<String> {
    let mut parts = Vec::new();
    let mut part = String::new();
    let mut after_small = false;
    for letter in name.chars() {
        let is_between = !letter.is_alphabetic() || (letter.is_uppercase() && after_small);
        if is_between && !part.is_empty() {
            parts.push(std::mem::take(&mut part));
        }
        if letter.is_alphabetic() {
            part.push(letter.to_ascii_lowercase());
        }
        after_small = letter.is_lowercase();
    }
    parts.extend((!part.is_empty()).then_some(part));
    parts
}

/// All that could be a name in a text, such as a string that has code in it.
pub(super) fn names_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|it| !it.is_empty())
}
