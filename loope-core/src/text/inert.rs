//! Keeps GitHub from acting on a text: from closing an issue for `fixes #2`, and from calling
//! someone for `@name`.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};

const CLOSING_KEYWORDS: [&str; 9] =
    ["close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved"];
const ZERO_WIDTH_SPACE: &str = "\u{200b}";

/// For a title or a page, which then looks the same. A keyword is broken up inside code too, since a
/// squash can make a commit's message of the page, and there no Markdown counts.
pub(crate) fn inert_markdown(text: &str) -> String {
    let keywords = closings(text).into_iter().map(|closing| closing.keyword);
    let mentions = mentions(text).into_iter().map(|mention| mention.start);
    with_insertions(text, keywords.chain(mentions).map(|start| start + 1), ZERO_WIDTH_SPACE)
}

/// For a commit's message, where an invisible character would hinder a search: references and
/// mentions go into backticks.
pub(crate) fn inert_message(text: &str) -> String {
    let references = closings(text).into_iter().map(|closing| closing.reference);
    // Inside HTML, backticks make no code span, so a name that is already quoted still counts as a
    // mention. It is skipped, or it would gain another pair each time the message is made inert.
    let is_quoted =
        |it: &Range<usize>| text[..it.start].ends_with('`') && text[it.end..].starts_with('`');
    let mentions = mentions(text).into_iter().filter(|it| !is_a_scope(text, it) && !is_quoted(it));
    let ends = references.chain(mentions).flat_map(|range| [range.start, range.end]);
    with_insertions(text, ends, "`")
}

/// Each `Fixes #2` that begins a sentence or a part of one in `text`, and is not in code. In "do not
/// close #2" or "the commit that fixed #2", the writer asks for nothing to be closed.
pub(crate) fn stated_closings(text: &str) -> Vec<String> {
    let code = code_in(text);
    let is_stated = |closing: &Closing| {
        let before = text[..closing.keyword].trim_end_matches([' ', '\t']);
        let before = before.strip_suffix("This").unwrap_or(before).trim_end_matches(' ');
        let before =
            before.strip_suffix(" -").or(before.strip_suffix("\n-")).map_or(before, |_| "");
        (before.is_empty() || before.ends_with(['\n', '.', ',', ';', '!', '(', '*']))
            && !code.iter().any(|range| range.contains(&closing.keyword))
    };
    let words = |closing: Closing| {
        let keyword = text[closing.keyword..].split(|c: char| !c.is_ascii_alphabetic()).next();
        format!("{} {}", keyword.unwrap_or_default(), &text[closing.reference])
    };
    closings(text).into_iter().filter(is_stated).map(words).collect()
}

/// As in `fix(@shop/api): …`, which a linter of commit messages compares with the packages' names.
fn is_a_scope(text: &str, mention: &Range<usize>) -> bool {
    let kind = text[..mention.start].strip_suffix('(');
    kind.is_some_and(|kind| kind.chars().all(|c| c.is_ascii_alphabetic()))
        && text[mention.clone()].contains('/')
}

fn with_insertions(text: &str, places: impl Iterator<Item = usize>, insertion: &str) -> String {
    let mut places: Vec<_> = places.collect();
    places.sort_unstable();
    let mut changed = String::with_capacity(text.len());
    let mut copied = 0;
    for place in places {
        changed.extend([&text[copied..place], insertion]);
        copied = place;
    }
    changed + &text[copied..]
}

/// A keyword, and the issue that it would close.
struct Closing {
    keyword: usize,
    reference: Range<usize>,
}

fn closings(text: &str) -> Vec<Closing> {
    let mut found = Vec::new();
    let mut keyword = 0;
    for piece in text.split_inclusive(|c: char| !c.is_ascii_alphabetic()) {
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
        if CLOSING_KEYWORDS.iter().any(|it| it.eq_ignore_ascii_case(word)) {
            // The next line may begin with the mark of a quotation.
            let is_a_gap = |c: char| c.is_whitespace() || c == ':' || c == '>';
            let rest = text[keyword + word.len()..].trim_start_matches(is_a_gap);
            let start = text.len() - rest.len();
            if let Some(length) = length_of_reference(rest) {
                found.push(Closing { keyword, reference: start..start + length });
            }
        }
        keyword += piece.len();
    }
    found
}

/// If `text` begins with `#2`, `GH-2`, `owner/name#2`, or the address of an issue or a pull request.
fn length_of_reference(text: &str) -> Option<usize> {
    const LONGEST_ADDRESS: usize = 400;
    let is_a_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"#-_./:".contains(byte);
    let length = text.bytes().take(LONGEST_ADDRESS).take_while(is_a_part).count();
    let word = text[..length].trim_end_matches(['.', ':']).to_ascii_lowercase();
    let is_a_number = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
    let has_a_number_after = |sign: &&str| word.split(sign).skip(1).any(is_a_number);
    let is_a_reference = word.strip_prefix("gh-").is_some_and(is_a_number)
        || ["#", "/issues/", "/pull/"].iter().any(has_a_number_after);
    is_a_reference.then_some(word.len())
}

/// Each `@name` or `@organisation/team` that is neither in code nor part of an email address.
fn mentions(text: &str) -> Vec<Range<usize>> {
    let code = code_in(text);
    let mut found = Vec::new();
    for (start, _) in text.match_indices('@') {
        let rest = &text[start + 1..];
        let is_live = rest.starts_with(|c: char| c.is_ascii_alphanumeric())
            && !text[..start].ends_with(|c: char| c.is_ascii_alphanumeric())
            && !code.iter().any(|range| range.contains(&start));
        if is_live {
            let is_a_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_/".contains(byte);
            found.push(start..start + 1 + rest.bytes().take_while(is_a_part).count());
        }
    }
    found
}

/// Where `markdown` has inline code and blocks of code.
pub(crate) fn code_in(markdown: &str) -> Vec<Range<usize>> {
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter();
    let is_code = |event: &Event| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    events.filter(|(event, _)| is_code(event)).map(|(_, range)| range).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_form_of_closing_and_of_mention_is_disarmed() {
        for (live, message) in [
            ("This fixes #2 of them.", "This fixes `#2` of them."),
            ("fix: #2", "fix: `#2`"),
            ("CLOSES:#10, resolved o/r.js#3.", "CLOSES:`#10`, resolved `o/r.js#3`."),
            ("Does not auto-close\nGH-26", "Does not auto-close\n`GH-26`"),
            ("Fixed https://github.com/o/r/issues/4.", "Fixed `https://github.com/o/r/issues/4`."),
            ("Drop @override (ask @acme/core)", "Drop `@override` (ask `@acme/core`)"),
            ("fix(@ann): é@bob", "fix(`@ann`): é`@bob`"),
        ] {
            assert_eq!(inert_message(live), message);
            let page = inert_markdown(live);
            assert!(closings(&page).is_empty() && mentions(&page).is_empty(), "{page}");
            assert_eq!(page.replace(ZERO_WIDTH_SPACE, ""), live);
        }
    }

    #[test]
    fn other_text_stays_as_it_is() {
        for text in [
            "Mail ann@example.com about #2, the prefix #3, and the fix for #4 @ noon",
            "Run `npm i @types/node`",
            "```\n@override\n```\n",
            "fix: the colour #fff",
        ] {
            assert_eq!([inert_message(text), inert_markdown(text)], [text, text]);
        }
        assert_eq!(inert_message("fix(@shop/api): a"), "fix(@shop/api): a");
    }

    #[test]
    fn a_message_is_disarmed_once() {
        let once = inert_message("<div>\n@ann fixes #2\n</div>");
        assert_eq!(inert_message(&once), once);
    }

    #[test]
    fn only_a_statement_asks_for_an_issue_to_be_closed() {
        let text = "Fix #1: add it (closes o/r#2). This resolves: #3\n- fixes #4\n\
                    Do not close #5, auto-close #6 or undo what fixed #7.\n```\nFixes #8\n```";
        assert_eq!(stated_closings(text), ["Fix #1", "closes o/r#2", "resolves #3", "fixes #4"]);
    }

    proptest! {
        #![proptest_config(crate::seeded::config(256))]

        #[test]
        fn nothing_live_is_left_on_a_page_and_no_message_closes_anything(
            text in "(fixes|Close|#1|gh-2|@a|`|```|é|[ :>\n/|]){0,20}"
        ) {
            let page = inert_markdown(&text);
            prop_assert!(closings(&page).is_empty() && mentions(&page).is_empty(), "{page:?}");
            prop_assert!(closings(&inert_message(&text)).is_empty());
        }
    }
}
