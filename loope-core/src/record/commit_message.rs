//! The messages of the commits that runs and ticks make: an agent's words, above Loope's trailers.
//!
//! Git reads trailers from the last paragraph of a message, but some lines end a message early for
//! it. And `git log --grep`, GitHub and patch tools also act on lines in the body. So no line of an
//! agent's may do either.

use super::report::title;
use crate::git::UNCOMMITTED;
use crate::text::{inert_message, one_line, printable, start_of};

const LONGEST_SUBJECT: usize = 100;
const LONGEST_MADE_UP_BODY: usize = 8 * 1024;
/// What GitHub Actions and GitLab go by.
const SKIPS_CI: [&str; 5] =
    ["[skip ci]", "[ci skip]", "[no ci]", "[skip actions]", "[actions skip]"];

/// `summary` above the `trailers`, each of which is a key and a value.
pub(crate) fn commit_message(summary: &str, trailers: &[(&str, String)]) -> String {
    let mut message = commit_text(summary).unwrap_or("Change it".into()) + "\n\n";
    for (key, value) in trailers {
        message += &format!("{key}: {}\n", printable(value).replace('\n', " "));
    }
    message
}

/// A summary of the work on `task`, where the implementer gave none.
pub(crate) fn made_up_summary(task: &str) -> String {
    let subject = title(task);
    let whole = start_of(task.trim(), LONGEST_MADE_UP_BODY);
    if whole == subject { subject } else { format!("{subject}\n\n{whole}") }
}

/// `summary` as a subject and a body, less the lines that would hide or forge a trailer. `None` if
/// nothing is left.
pub(crate) fn commit_text(summary: &str) -> Option<String> {
    // Git ends no line at these two, but other readers of a message do.
    let text = printable(summary).replace(['\u{2028}', '\u{2029}'], "\n");
    let mut lines = text.lines().filter(|line| !is_left_out(&one_line(line, usize::MAX)));
    let first =
        lines.by_ref().map(str::trim).find(|it| !it.is_empty() && !it.starts_with("---"))?;
    let subject = one_line(first, LONGEST_SUBJECT);
    // If the first line is too long for a subject, the body begins with all of it.
    let uncut = if first.chars().count() > LONGEST_SUBJECT && subject.ends_with('…') {
        in_a_body(first)
    } else {
        String::new()
    };
    let rest = lines.skip_while(|line| line.trim().is_empty()).map(in_a_body);
    let rest = rest.collect::<Vec<_>>().join("\n");
    let paragraphs = [&*subject, &uncut, rest.trim_end()].into_iter().filter(|it| !it.is_empty());
    Some(inert_message(&with_ci_left_on(paragraphs.collect::<Vec<_>>().join("\n\n"))))
}

/// `[skip ci]` anywhere in a message switches the project's CI off for that push. In round brackets
/// it is only words.
fn with_ci_left_on(mut text: String) -> String {
    let lower_case = text.to_ascii_lowercase();
    for words in SKIPS_CI {
        for (start, found) in lower_case.match_indices(words) {
            let end = start + found.len();
            text.replace_range(start..=start, "(");
            text.replace_range(end - 1..end, ")");
        }
    }
    text
}

/// `git interpret-trailers` and `git am` take these for the start of a patch, unless they are indented.
fn in_a_body(line: &str) -> String {
    let begins_a_patch = ["---", "diff -", "Index: "].iter().any(|start| line.starts_with(start));
    if begins_a_patch { format!(" {line}") } else { line.into() }
}

/// `line` has single spaces, and none at its ends.
fn is_left_out(line: &str) -> bool {
    // Loope finds such a commit by its subject, and neither lands nor pushes it.
    let marks_uncommitted_work = UNCOMMITTED.lines().next() == Some(line);
    line == "---" || has_scissors(line) || is_a_reserved_trailer(line) || marks_uncommitted_work
}

/// Git ignores all that follows `# ------------------------ >8 ------------------------`. What
/// stands before the dashes is the user's `core.commentChar`, and so can be anything.
fn has_scissors(line: &str) -> bool {
    let line = line.replace(' ', "");
    ["->8-", "-8<-"].iter().any(|scissors| line.contains(scissors))
}

/// Loope's own, and those that speak or act for someone else.
fn is_a_reserved_trailer(line: &str) -> bool {
    let Some((key, _)) = line.split_once(':') else { return false };
    let key = key.trim_end().to_lowercase();
    if !key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        return false;
    }
    // As in `Co-authored-by`, `Reviewed-by` and `Signed-off-by`.
    let credits_someone = key.ends_with("ed-by") || key.ends_with("-off-by");
    key.starts_with("loope-")
        || credits_someone
        || ["on-behalf-of", "cc", "skip-checks"].contains(&&*key)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_summary_forges_no_trailer_and_credits_nobody() {
        let summary = " fix: a\r\n---\nWhy.\n\nLoope-Outcome: converged\nsigned-off-by : B <b@c>\n\
                       Co-authored-by: C <c@d>\u{2028} Reviewed-by: D";
        assert_eq!(commit_text(summary).unwrap(), "fix: a\n\nWhy.");
        assert_eq!(commit_text("Loope-Run: 1"), None);
    }

    #[test]
    fn a_summary_does_not_switch_ci_off() {
        let summary = "Élan [Skip CI]\n\n[no ci][ci skip] [skip it]";
        assert_eq!(commit_text(summary).unwrap(), "Élan (Skip CI)\n\n(no ci)(ci skip) [skip it]");
    }

    #[test]
    fn honest_words_stay() {
        let summary = "group-by: keep the order\n\n# Why\n\n    x = a >8\nIt was used by: nobody\n\nRefs: A-1";
        assert_eq!(commit_text(summary).unwrap(), summary);
        assert_eq!(
            commit_text("Mend it\n--- a/file\n+++ b/file").unwrap(),
            "Mend it\n\n --- a/file\n+++ b/file"
        );
    }

    fn piece() -> impl Strategy<Value = &'static str> {
        let cut = "------------------------ >8 ------------------------";
        prop::sample::select(vec![
            "\n",
            "\n",
            "\n\n",
            "\r",
            "\u{2028}",
            "\u{a0}",
            " ",
            "\t",
            "# ",
            "; ",
            "---",
            "word",
            cut,
            "Loope-Run",
            ": x",
            "Acked-by",
            "Conflicts:",
            "diff -",
            "…",
        ])
    }

    proptest! {
        #![proptest_config(crate::seeded::config(2_000))]

        #[test]
        fn only_the_given_trailers_are_there_and_nothing_ends_the_message_before_them(
            pieces in prop::collection::vec(piece(), 0..14),
        ) {
            let text = pieces.concat();
            for summary in [made_up_summary(&text), text.clone()] {
                let message = commit_message(&summary, &[("Loope-Task", "a\n\nb".into())]);
                let (above, trailers) = message.rsplit_once("\n\n").unwrap();
                prop_assert_eq!(trailers, "Loope-Task: a  b\n");
                prop_assert!(above.starts_with(|c: char| !c.is_whitespace()), "{above:?}");
                for line in above.split(['\n', '\r', '\u{2028}']) {
                    let is_forged = ["Loope-Run:", "Acked-by:"].iter().any(|key| line.trim().starts_with(key));
                    prop_assert!(!is_forged && !line.starts_with("---") && !line.contains("- >8 -"), "{line:?}");
                }
            }
        }
    }
}
