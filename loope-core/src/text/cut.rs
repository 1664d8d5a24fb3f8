//! Cutting a person's or an agent's text to size, so that its reader sees that it was cut.

use std::borrow::Cow;

use super::plain::{head, tail};

const END_IS_CUT: &str = "\n[… the rest is left out, for its length]";
const START_IS_CUT: &str = "[the start is left out, for its length …]\n";

/// `text`, or its start and a line that says so. That fits in `max_bytes`, if the line itself does.
pub fn start_of(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return Cow::Borrowed(text);
    }
    let start = head(text, max_bytes.saturating_sub(END_IS_CUT.len()));
    Cow::Owned(format!("{start}{END_IS_CUT}"))
}

/// The same for its end.
pub fn end_of(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return Cow::Borrowed(text);
    }
    let end = tail(text, max_bytes.saturating_sub(START_IS_CUT.len()));
    Cow::Owned(format!("{START_IS_CUT}{end}"))
}

/// The first `most` of `items`, and then one that counts the others.
pub(crate) fn first_of(items: impl IntoIterator<Item = String>, most: usize) -> Vec<String> {
    let mut items = items.into_iter();
    let mut first: Vec<_> = items.by_ref().take(most).collect();
    let more = items.count();
    if more > 0 {
        first.push(format!("and {more} more"));
    }
    first
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_list_that_is_cut_counts_the_rest() {
        let items = || ["a", "b", "c"].map(String::from);
        assert_eq!(first_of(items(), 1), ["a", "and 2 more"]);
        assert_eq!(first_of(items(), 3), items());
    }

    proptest! {
        #![proptest_config(crate::seeded::config(256))]

        #[test]
        fn a_text_is_whole_or_says_that_it_is_not(text in "\\PC{0,100}", limit in 50..200usize) {
            let start = start_of(&text, limit);
            let end = end_of(&text, limit);
            prop_assert!(start.len() <= limit && end.len() <= limit);
            if text.len() <= limit {
                prop_assert!(start == text && end == text);
            } else {
                prop_assert!(text.starts_with(start.strip_suffix(END_IS_CUT).unwrap()));
                prop_assert!(text.ends_with(end.strip_prefix(START_IS_CUT).unwrap()));
            }
        }
    }
}
