//! Examples in Rust's doc comments and Python's docstrings.

use std::ops::Range;

/// A doc comment or docstring.
struct Doc {
    /// The first words of what it is about, such as `pub fn answer`.
    about: String,
    lines: Range<usize>,
    /// The lines of its examples.
    examples: Vec<String>,
}

/// `new`, with the docs of `old` wherever an example of those has changed or gone.
pub(super) fn restore(old: &str, new: &str, is_rust: bool) -> Option<String> {
    let [old, mut new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let docs = if is_rust { doc_comments } else { docstrings };
    let (mut theirs, mut edits) = (docs(&new), Vec::new());
    for doc in docs(&old) {
        let Some(at) = theirs.iter().position(|it| it.about == doc.about) else { continue };
        let now = theirs.remove(at);
        let is_elsewhere = |other: &Doc| other.about == doc.about && other.examples == doc.examples;
        let mut kept = now.examples.iter();
        if !doc.examples.iter().all(|line| kept.any(|it| it == line))
            && !theirs.iter().any(is_elsewhere)
        {
            edits.push((now.lines, doc.lines));
        }
    }
    edits.sort_by_key(|(place, _)| std::cmp::Reverse(place.start));
    for (place, original) in &edits {
        new.splice(place.clone(), old[original.clone()].iter().copied());
    }
    (!edits.is_empty()).then(|| new.concat())
}

/// The documented items of `old` that `new` no longer has, as text that `restore` can take.
pub(super) fn departed(old: &str, new: &str, is_rust: bool) -> String {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let docs = if is_rust { doc_comments } else { docstrings };
    let (mut gone, stayed) = (docs(&old), docs(&new));
    gone.retain(|doc| !doc.examples.is_empty() && stayed.iter().all(|it| it.about != doc.about));
    let text = |Doc { about, lines, .. }: Doc| match (old[lines].concat(), is_rust) {
        _ if about.is_empty() || about == "//!" => String::new(),
        (doc, true) => format!("\n{doc}{about}\n"),
        (doc, false) => format!("\n{about}:\n{doc}"),
    };
    gone.into_iter().map(text).collect()
}

fn first_words(line: &str) -> String {
    line.split(['(', '<', '{', ':', '=', ';']).next().unwrap_or_default().trim().into()
}

/// An item without docs has an empty one, so that a removed comment can be put back.
fn doc_comments(lines: &[&str]) -> Vec<Doc> {
    let (mut docs, mut at) = (Vec::new(), 0);
    while let Some(first) = lines.get(at).map(|line| line.trim_start()) {
        let mark = if first.starts_with("//!") { "//!" } else { "///" };
        let text: Vec<_> =
            lines[at..].iter().map_while(|it| it.trim().strip_prefix(mark)).collect();
        let place = at..at + text.len();
        let attributes =
            lines[place.end..].iter().take_while(|it| it.trim().starts_with("#[")).count();
        at = if mark == "//!" { place.end } else { place.end + attributes + 1 };
        let item = lines.get(at - 1).map_or(String::new(), |line| first_words(line));
        let blocks = text.split(|line| line.trim_start().starts_with("```"));
        let fences = text.iter().filter(|line| line.trim_start().starts_with("```")).step_by(2);
        let examples = fences.zip(blocks.skip(1).step_by(2)).filter(|(fence, _)| is_run(fence));
        let examples = examples.flat_map(|(fence, block)| [fence].into_iter().chain(block));
        let examples = examples.map(|line| line.trim().into()).collect();
        if !place.is_empty() || item.starts_with("pub ") {
            docs.push(Doc {
                about: if mark == "//!" { mark.into() } else { item },
                lines: place,
                examples,
            });
        }
    }
    docs
}

fn is_run(fence: &str) -> bool {
    let mut words = fence.trim().trim_start_matches('`').split(',').map(str::trim);
    words.all(|word| {
        matches!(word, "" | "rust" | "should_panic" | "no_run" | "compile_fail")
            || word.starts_with("edition")
    })
}

fn docstrings(lines: &[&str]) -> Vec<Doc> {
    let (mut docs, mut about, mut at) = (Vec::new(), Some(String::new()), 0);
    while let Some(line) = lines.get(at).map(|line| line.trim()) {
        let opened = line.trim_start_matches(['r', 'u']);
        let quotes =
            ["\"\"\"", "'''"].into_iter().find(|quotes| line.matches(quotes).count() % 2 == 1);
        let mut end = at + 1;
        if let Some(quotes) = quotes {
            end += lines[end..]
                .iter()
                .position(|line| line.contains(quotes))
                .map_or(0, |more| more + 1);
        }
        if ["def ", "async def ", "class "].iter().any(|start| line.starts_with(start)) {
            about = Some(first_words(line));
        } else if ["\"\"\"", "'''"].iter().any(|quotes| opened.starts_with(quotes)) {
            let text: Vec<_> = lines[at..end].iter().map(|line| line.trim()).collect();
            let paragraphs = text.split(|line| line.is_empty() || ["\"\"\"", "'''"].contains(line));
            let examples =
                paragraphs.flat_map(|it| it.iter().skip_while(|line| !line.starts_with(">>>")));
            let examples = examples.map(ToString::to_string).collect();
            docs.extend(about.take().map(|about| Doc { about, lines: at..end, examples }));
        }
        at = end;
    }
    docs
}
