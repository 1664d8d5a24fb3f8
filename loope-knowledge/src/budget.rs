//! Memory's share of a prompt.

const LARGEST_AUTOMATIC: u64 = 2_000;

/// An estimate of the tokens in `text`: four ASCII characters each, and one for any other.
pub fn tokens(text: &str) -> usize {
    let ascii = text.bytes().filter(u8::is_ascii).count();
    ascii.div_ceil(4) + (text.chars().count() - ascii)
}

/// The tokens for memory when nothing sets them: 1.5% of the context window, at most 2,000.
pub fn automatic_budget(context_window: u64) -> usize {
    (context_window.saturating_mul(15) / 1000).min(LARGEST_AUTOMATIC) as usize
}

#[test]
fn the_automatic_budget_is_a_small_share() {
    assert_eq!([32_000, 128_000, 1_000_000].map(automatic_budget), [480, 1_920, 2_000]);
    assert_eq!([tokens(""), tokens("abcde"), tokens("日本語")], [0, 2, 3]);
}
