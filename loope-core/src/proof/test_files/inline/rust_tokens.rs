//! Cuts Rust tokens into items, without a full parser.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

use crate::naming::stable_hash;

/// A function, a module, a `use` or the like. An inner attribute, `#![…]`, is an item too.
pub(super) struct Item<'a> {
    /// The `[…]` of each `#[…]` before it.
    attributes: Vec<Group>,
    /// The tokens after its attributes.
    tokens: &'a [TokenTree],
    /// The byte of the file at which it ends.
    pub end: usize,
}

/// The items of a file, or of a module's body.
pub(super) fn items(mut rest: &[TokenTree]) -> Vec<Item<'_>> {
    let mut items = Vec::new();
    loop {
        let mut attributes = Vec::new();
        while let [sign, TokenTree::Group(attribute), after @ ..] = rest
            && is_punctuation(sign, "#")
        {
            attributes.push(attribute.clone());
            rest = after;
        }
        let (tokens, after) = rest.split_at(length_of_first_item(rest));
        let Some(last) = tokens.last() else { return items };
        items.push(Item { attributes, tokens, end: last.span().byte_range().end });
        rest = after;
    }
}

fn length_of_first_item(tokens: &[TokenTree]) -> usize {
    let last = (0..tokens.len()).find(|&index| ends_an_item(tokens, index));
    last.map_or(tokens.len(), |last| last + 1)
}

/// Whether the item that starts `tokens` ends with the token at `index`.
fn ends_an_item(tokens: &[TokenTree], index: usize) -> bool {
    // An inner attribute is three tokens: `#`, `!` and `[…]`.
    let ends_an_inner_attribute = index == 2 && is_punctuation(&tokens[0], "#");
    // A block ends `fn a() {…}`, but not `use a::{…};` or `const A: B = B {…}.c();`.
    let is_continued = tokens.get(index + 1).is_some_and(|next| is_punctuation(next, ";.,>"));
    let is_final_block = is_block(&tokens[index]) && !is_continued;
    is_punctuation(&tokens[index], ";") || is_final_block || ends_an_inner_attribute
}

/// Whether `token` is one of the characters in `signs`.
fn is_punctuation(token: &TokenTree, signs: &str) -> bool {
    matches!(token, TokenTree::Punct(sign) if signs.contains(sign.as_char()))
}

fn is_block(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}

impl Item<'_> {
    /// Its first three tokens outside brackets, such as `mod tests` or `async fn doubles`.
    pub(super) fn name(&self) -> String {
        let words = self.tokens.iter().filter(|token| !matches!(token, TokenTree::Group(_)));
        words.take(3).map(ToString::to_string).collect::<Vec<_>>().join(" ")
    }

    /// The name and the body, if it is a `mod name {…}`.
    pub(super) fn as_module(&self) -> Option<(String, &Group)> {
        match self.tokens {
            [.., TokenTree::Ident(keyword), name, TokenTree::Group(body)] if keyword == "mod" => {
                Some((name.to_string(), body))
            }
            _ => None,
        }
    }

    /// Whether it has `#[test]`, `#[tokio::test(…)]`, `#[rstest]` or the like.
    pub(super) fn is_test(&self) -> bool {
        self.attributes
            .iter()
            .filter_map(attribute_name)
            .any(|name| name.ends_with("test") || name == "test_case" || name == "quickcheck")
    }

    /// Whether it has `#[cfg(test)]` or `#[cfg(all(test, …))]`.
    pub(super) fn is_only_for_tests(&self) -> bool {
        self.attributes.iter().any(requires_cfg_test)
    }

    /// A hash that stays the same when only layout and ordinary comments change.
    pub(super) fn hash(&self) -> u64 {
        hash(&self.attributes, self.tokens)
    }

    pub(super) fn hash_of_attributes(&self) -> u64 {
        hash(&self.attributes, &[])
    }
}

/// The last word of an attribute's path: `test` for `[tokio::test(…)]`.
fn attribute_name(attribute: &Group) -> Option<String> {
    let is_in_path =
        |token: &TokenTree| matches!(token, TokenTree::Ident(_)) || is_punctuation(token, ":");
    let last = attribute.stream().into_iter().take_while(is_in_path).last()?;
    Some(last.to_string())
}

fn requires_cfg_test(attribute: &Group) -> bool {
    let Some(condition) = arguments_of("cfg", attribute.stream()) else { return false };
    let required = arguments_of("all", condition.clone()).unwrap_or(condition);
    required.into_iter().any(|token| matches!(token, TokenTree::Ident(name) if name == "test"))
}

/// What is between the brackets, if `tokens` are `function(…)`.
fn arguments_of(function: &str, tokens: TokenStream) -> Option<TokenStream> {
    match Vec::from_iter(tokens).as_slice() {
        [TokenTree::Ident(name), TokenTree::Group(arguments)] if name == function => {
            Some(arguments.stream())
        }
        _ => None,
    }
}

fn hash(attributes: &[Group], tokens: &[TokenTree]) -> u64 {
    let attributes = attributes.iter().cloned().map(TokenTree::Group);
    let all: TokenStream = attributes.chain(tokens.iter().cloned()).collect();
    // Recursion could overflow the stack on a file of deeply nested brackets.
    let mut open_groups = vec![all.into_iter()];
    let mut text = String::new();
    while let Some(innermost) = open_groups.last_mut() {
        match innermost.next() {
            Some(TokenTree::Group(group)) => {
                open_groups.push(group.stream().into_iter());
                text.push('(');
            }
            Some(token) => {
                text += &token.to_string();
                text.push(' ');
            }
            None => {
                open_groups.pop();
                text.push(')');
            }
        }
    }
    stable_hash(text.as_bytes())
}
