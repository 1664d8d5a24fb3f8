//! The requirement that an issue and its comments become.

use crate::record::Issue;
use crate::text::{fenced, one_line, printable, start_of};

/// In bytes. Every agent can take the two together.
const LONGEST_BODY: usize = 96 * 1024;
const LONGEST_COMMENTS: usize = 96 * 1024;
/// GitHub allows 256 characters.
const LONGEST_TITLE: usize = 1_000;

/// A comment by someone with write access.
pub(super) struct Remark<'a> {
    pub(super) author: &'a str,
    pub(super) body: &'a str,
}

pub(super) struct Worded {
    pub(super) requirement: String,
    /// Says what did not fit.
    pub(super) warnings: Vec<String>,
}

/// The title, and then each person's words in a fence of their own, so that nobody can write in
/// another's name.
pub(super) fn requirement(issue: &Issue, title: &str, body: &str, remarks: &[Remark]) -> Worded {
    let readable = |text: &str| if issue.is_by_a_writer { plain(text) } else { revealed(text) };
    let reference = &issue.reference;
    let mut warnings = Vec::new();

    let title = one_line(&readable(title), LONGEST_TITLE);
    let author = issue.author.as_deref().unwrap_or("a deleted account");
    let mut text = format!("{title}\n\nThis is the issue {reference}, by {author}.\n");
    let body = readable(body);
    if body.len() > LONGEST_BODY {
        warnings.push(format!("the issue {reference} is too long, so its end is left out"));
    }
    if !body.is_empty() {
        text += &fenced("text", &start_of(&body, LONGEST_BODY));
    }

    let remarks: Vec<_> = remarks.iter().map(|it| (it.author, plain(it.body))).collect();
    let quoted = latest_that_fit(&remarks);
    let older = remarks.len() - quoted.len();
    if older > 0 {
        text += &format!("\n[The first {older} of its comments are left out, for their length.]\n");
    }
    if older > 0 || remarks.iter().any(|(_, body)| body.len() > LONGEST_COMMENTS / 2) {
        warnings
            .push(format!("the comments on {reference} are too long, so some are cut or left out"));
    }
    text.extend(quoted);
    Worded { requirement: text.trim().into(), warnings }
}

/// Oldest first. Where not all fit, the later ones stay, since they overrule the earlier ones.
fn latest_that_fit(remarks: &[(&str, String)]) -> Vec<String> {
    let mut quoted = Vec::new();
    let mut size = 0;
    for (author, body) in remarks.iter().rev() {
        let body = fenced("text", &start_of(body, LONGEST_COMMENTS / 2));
        let comment = format!("\nA comment by {author}:\n{body}");
        size += comment.len();
        if size > LONGEST_COMMENTS {
            break;
        }
        quoted.push(comment);
    }
    quoted.reverse();
    quoted
}

fn plain(text: &str) -> String {
    printable(text).trim_start_matches('\n').trim_end().into()
}

/// A stranger's `text`, with nothing in it that an agent could read and a person could not see.
/// A character without a shape is spelled out, and empty lines cannot push words off the screen.
fn revealed(text: &str) -> String {
    let mut shown = String::new();
    for line in plain(text).lines().map(str::trim_end) {
        if line.is_empty() && shown.ends_with("\n\n") {
            continue;
        }
        for c in line.chars() {
            if has_no_shape(c) {
                shown += &format!("<U+{:04X}>", u32::from(c));
            } else {
                shown.push(c);
            }
        }
        shown.push('\n');
    }
    shown.trim_end().into()
}

/// Unicode's default ignorable code points, and its separators of lines and paragraphs. Those from
/// U+E0000 on can spell whole sentences.
fn has_no_shape(c: char) -> bool {
    matches!(
        u32::from(c),
        0xAD | 0x34F | 0x61C | 0x115F..=0x1160 | 0x17B4..=0x17B5 | 0x180B..=0x180F
            | 0x200B..=0x200F | 0x2028..=0x202E | 0x2060..=0x206F | 0x3164 | 0xFE00..=0xFE0F
            | 0xFEFF | 0xFFA0 | 0xFFF0..=0xFFFB | 0x1BCA0..=0x1BCA3 | 0x1D173..=0x1D17A
            | 0xE0000..=0xE0FFF
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Parser, Tag};

    use super::*;

    fn by(author: &str) -> Issue {
        let is_by_a_writer = author == "ann";
        Issue {
            reference: "#12".into(),
            author: Some(author.into()),
            is_by_a_writer,
            ..Issue::default()
        }
    }

    #[test]
    fn each_persons_words_have_a_fence_of_their_own() {
        let remarks = [Remark { author: "bob", body: "Keep the newline.\r\n" }];
        let worded = requirement(&by("ann"), "Off by one", "Run:\r\n```\r\nmake\r\n```", &remarks);
        assert_eq!(
            worded.requirement,
            "Off by one\n\nThis is the issue #12, by ann.\n````text\nRun:\n```\nmake\n```\n````\n\n\
             A comment by bob:\n```text\nKeep the newline.\n```"
        );
        assert!(worded.warnings.is_empty());
    }

    #[test]
    fn a_title_is_enough() {
        let worded = requirement(&Issue { author: None, ..by("") }, "Off by one", " \r\n", &[]);
        assert_eq!(
            worded.requirement,
            "Off by one\n\nThis is the issue #12, by a deleted account."
        );
    }

    #[test]
    fn what_a_stranger_hides_becomes_visible() {
        let body = "a<!-- b -->\x1b[8mc\rd\u{e0065}\u{200b}\n \n\n\n\t\nf";
        let text = requirement(&by("eve"), "T\u{e0041}\nU", body, &[]).requirement;
        assert!(text.starts_with("T<U+E0041> U\n"), "{text}");
        assert!(text.contains("a<!-- b -->␛[8mc␍d<U+E0065><U+200B>\n\nf\n"), "{text}");
        let emoji = "Mind ⚠\u{fe0f}";
        assert!(requirement(&by("ann"), "T", emoji, &[]).requirement.contains(emoji));
    }

    #[test]
    fn what_does_not_fit_is_named_and_the_latest_comments_stay() {
        let long = "word ".repeat(8_000);
        let bodies: Vec<_> = (1..=5).map(|nth| format!("comment {nth} {long}")).collect();
        let remarks: Vec<_> = bodies.iter().map(|body| Remark { author: "bob", body }).collect();
        let Worded { requirement: text, warnings } =
            requirement(&by("ann"), "T", &long.repeat(3), &remarks);
        assert!(text.len() < LONGEST_BODY + LONGEST_COMMENTS + 200);
        assert!(
            text.contains("the rest is left out") && text.contains("The first 3 of its comments")
        );
        assert!(text.find("comment 4").unwrap() < text.find("comment 5").unwrap());
        assert!(!text.contains("comment 3"));
        assert_eq!(warnings.len(), 2);
    }

    proptest! {
        #![proptest_config(crate::seeded::config(256))]

        #[test]
        fn a_stranger_cannot_write_in_anothers_name(
            body in "(`{1,5}|\n|\r|~~~|\u{2028}|\u{200b}| |A comment by bob:){0,30}x",
        ) {
            let text = requirement(&by("eve"), "T", &body, &[]).requirement;
            let events: Vec<_> = Parser::new(&text).collect();
            let blocks = events.iter().filter(|it| matches!(it, Event::Start(Tag::CodeBlock(_) | Tag::Paragraph)));
            // The title, the line that names the author, and the fence.
            prop_assert_eq!(blocks.count(), 3);
            prop_assert!(printable(&text) == text && !text.contains(has_no_shape));
        }
    }
}
