//! The items of a Rust file that are there only for tests.

use std::ops::Range;
use std::str::FromStr;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

use crate::naming::stable_hash;

const DEEPEST_MODULE: usize = 16;

pub(super) struct TestCode<'a> {
    text: &'a str,
    /// Those that are inside no other.
    items: Vec<Item>,
    /// Each module that is no test code, and where its last item ends.
    module_ends: Vec<(String, usize)>,
    /// The hash of each test function's tokens, and those of all other test code.
    pub tests: Vec<u64>,
    pub helpers: Vec<u64>,
}

struct Item {
    module: String,
    /// Its first words, such as `mod tests`.
    head: String,
    /// With the space and the comments ahead of it.
    place: Range<usize>,
}

impl<'a> TestCode<'a> {
    /// `None` if `text` is not made of Rust's tokens.
    pub(super) fn of(text: &'a str) -> Option<Self> {
        let read = || {
            let (items, module_ends, tests, helpers) = Default::default();
            let mut code = Self { text, items, module_ends, tests, helpers };
            code.read(TokenStream::from_str(text).ok()?, ("", 0), false);
            Some(code)
        };
        // The lexer keeps a copy of each text for as long as its thread lives.
        std::thread::scope(|scope| {
            std::thread::Builder::new().spawn_scoped(scope, read).ok()?.join().ok()?
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        (&self.tests, &self.helpers) == (&other.tests, &other.helpers)
    }

    /// Reads the items of `module`, whose body starts at `start`.
    fn read(&mut self, body: TokenStream, (module, mut start): (&str, usize), is_for_tests: bool) {
        let tokens: Vec<_> = body.into_iter().collect();
        let mut rest = &tokens[..];
        while !rest.is_empty() {
            let (attributes, item) = next_item(&mut rest);
            let Some(last) = item.last() else { continue };
            let place = std::mem::replace(&mut start, last.span().byte_range().end)..start;
            let is_test = attributes.iter().any(marks_a_test);
            let is_test_code = is_for_tests || is_test || attributes.iter().any(needs_cfg_test);
            let words = item.iter().filter(|token| !matches!(token, TokenTree::Group(_)));
            let head = words.take(3).map(ToString::to_string).collect::<Vec<_>>().join(" ");
            match item {
                [.., TokenTree::Ident(keyword), name, TokenTree::Group(body)]
                    if keyword == "mod" && module.matches(':').count() < DEEPEST_MODULE =>
                {
                    let inside = (&*format!("{module}:{name}"), body.span_open().byte_range().end);
                    self.helpers.extend(is_test_code.then(|| hash(&attributes, &[])));
                    self.read(body.stream(), inside, is_test_code);
                }
                _ if is_test => self.tests.push(hash(&attributes, item)),
                _ if is_test_code => self.helpers.push(hash(&attributes, item)),
                _ => {}
            }
            if is_test_code && !is_for_tests {
                self.items.push(Item { module: module.into(), head, place });
            }
        }
        self.module_ends.extend((!is_for_tests).then(|| (module.into(), start)));
    }

    /// This file, with the test code of `other` in the place of its own.
    pub(super) fn with_tests_of(&self, other: &Self) -> String {
        let text_of = |item: &Item| other.text.get(item.place.clone()).unwrap_or_default();
        let (mut left, mut edits) = (Vec::from_iter(&other.items), Vec::new());
        for item in &self.items {
            let same =
                left.iter().position(|it| (&it.module, &it.head) == (&item.module, &item.head));
            edits.push((item.place.clone(), same.map_or("", |at| text_of(left.remove(at)))));
        }
        for item in left {
            let end = self.module_ends.iter().find(|(module, _)| *module == item.module);
            edits.extend(end.map(|&(_, end)| (end..end, text_of(item))));
        }
        edits.sort_by_key(|(place, _)| (place.start, place.end));
        let (mut text, mut done) = (String::new(), 0);
        for (place, new) in edits {
            text.extend([self.text.get(done..place.start).unwrap_or_default(), new]);
            done = place.end;
        }
        text + self.text.get(done..).unwrap_or_default()
    }
}

/// Takes the next item off `rest`: its attributes, and the tokens up to a `;` or a block. An inner
/// attribute counts as an item.
fn next_item<'a>(rest: &mut &'a [TokenTree]) -> (Vec<Group>, &'a [TokenTree]) {
    let is =
        |token: &TokenTree, sign| matches!(token, TokenTree::Punct(it) if it.as_char() == sign);
    let mut attributes = Vec::new();
    while let [sign, TokenTree::Group(attribute), after @ ..] = rest
        && is(sign, '#')
    {
        attributes.push(attribute.clone());
        *rest = after;
    }
    let is_block = |token: &TokenTree| matches!(token, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace);
    let ends = |at: usize| {
        let goes_on =
            rest.get(at + 1).is_some_and(|next| ";.,>".chars().any(|sign| is(next, sign)));
        is(&rest[at], ';') || is_block(&rest[at]) && !goes_on || at == 2 && is(&rest[0], '#')
    };
    let length = (0..rest.len()).find(|&at| ends(at)).map_or(rest.len(), |last| last + 1);
    let (item, after) = rest.split_at(length);
    *rest = after;
    (attributes, item)
}

/// `#[test]`, `#[tokio::test(…)]`, `#[rstest]` and their like.
fn marks_a_test(attribute: &Group) -> bool {
    let is_path = |token: &TokenTree| match token {
        TokenTree::Punct(sign) => sign.as_char() == ':',
        token => matches!(token, TokenTree::Ident(_)),
    };
    let last = attribute.stream().into_iter().take_while(is_path).last();
    last.map(|name| name.to_string())
        .is_some_and(|name| name.ends_with("test") || matches!(&*name, "test_case" | "quickcheck"))
}

/// `#[cfg(test)]`, or `#[cfg(all(test, …))]`.
fn needs_cfg_test(attribute: &Group) -> bool {
    let inside = |word: &str, stream: TokenStream| match &Vec::from_iter(stream)[..] {
        [TokenTree::Ident(name), TokenTree::Group(inner)] if name == word => Some(inner.stream()),
        _ => None,
    };
    let Some(condition) = inside("cfg", attribute.stream()) else { return false };
    let conditions = inside("all", condition.clone()).unwrap_or(condition);
    conditions.into_iter().any(|token| matches!(token, TokenTree::Ident(name) if name == "test"))
}

/// The same for code that differs only in its layout and its comments.
fn hash(attributes: &[Group], item: &[TokenTree]) -> u64 {
    let attributes = attributes.iter().cloned().map(TokenTree::Group);
    let mut open =
        vec![attributes.chain(item.iter().cloned()).collect::<TokenStream>().into_iter()];
    let mut words = String::new();
    while let Some(tokens) = open.last_mut() {
        match tokens.next() {
            Some(TokenTree::Group(group)) => {
                open.push(group.stream().into_iter());
                words.push('(');
            }
            Some(token) => words.extend([&*token.to_string(), " "]),
            None => words.extend(open.pop().map(|_| ')')),
        }
    }
    stable_hash(words.as_bytes())
}
