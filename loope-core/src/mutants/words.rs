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
        let mut part = String::new();
        let mut after_small = false;
        for letter in name.chars() {
            if !letter.is_alphabetic() || (letter.is_uppercase() && after_small) {
                if self.has(&part) {
                    return true;
                }
                part.clear();
            }
            if letter.is_alphabetic() {
                part.push(letter.to_ascii_lowercase());
            }
            after_small = letter.is_lowercase();
        }
        self.has(&part)
    }
}
