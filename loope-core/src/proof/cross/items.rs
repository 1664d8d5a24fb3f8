//! A file of code as a row of items: its tests, functions, variables and imports.
//!
//! This goes by indentation and a few keywords, which serves any language in which tests are usually
//! written. What it does not know stays as it is, line by line.

use std::collections::BTreeSet;

use crate::proof::definitions::indent;
use crate::proof::roll_call::mentions;
use crate::text::files::is_in;

const FUNCTIONS: &str = "def fn func function void fun";
const TYPES: &str = "class struct enum type trait interface";
const BEFORE_A_VARIABLE: &str = "pub export var const static let mut";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// A function that is called `test…`, or a call such as `it("adds", …)`.
    Test,
    Function,
    Variable,
    Import,
    /// One line. A class or a module is not one item, since its tests are items of their own.
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Item {
    pub kind: Kind,
    /// What it defines, or a test's title. Empty if it has none.
    pub name: String,
    /// With its attributes or decorators.
    pub text: String,
    /// How many bytes of `text` those are.
    attributes: usize,
}

impl Item {
    /// Whether its code has one of `names`. Comments do not count.
    pub(super) fn uses(&self, names: &BTreeSet<String>) -> bool {
        has_any(&self.text, names)
    }

    /// Whether its decorators have one of `names`. Python runs those as it loads the file.
    pub(super) fn is_decorated_with(&self, names: &BTreeSet<String>) -> bool {
        has_any(&self.text[..self.attributes], names)
    }
}

fn has_any(text: &str, names: &BTreeSet<String>) -> bool {
    let mut code = text.lines().map(without_its_comment);
    code.any(|line| names.iter().any(|name| mentions(line, name)))
}

fn without_its_comment(line: &str) -> &str {
    let line = line.trim_start();
    if line.starts_with("//") || line.starts_with("# ") {
        return "";
    }
    // In Python, ` // ` is a division.
    let signs = ["; // ", "{ // ", ") // ", ", // ", "  # "];
    let start = signs.iter().filter_map(|sign| line.find(sign)).min();
    &line[..start.unwrap_or(line.len())]
}

/// Their texts together are `text`.
pub(super) fn items(text: &str) -> Vec<Item> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let mut items = Vec::new();
    let mut rest = &lines[..];
    while !rest.is_empty() {
        let (length, item) = first_item(rest);
        items.push(item);
        rest = &rest[length..];
    }
    items
}

/// The item that `lines` start with, and how many of them it has.
fn first_item(lines: &[&str]) -> (usize, Item) {
    let is_an_attribute = |line: &&str| ["@", "#["].iter().any(|it| line.trim().starts_with(it));
    let mut start = 0;
    while lines.get(start).is_some_and(is_an_attribute) {
        start += block(&lines[start..]);
    }
    let (kind, name) = lines.get(start).map_or((Kind::Other, ""), |line| opened_by(line.trim()));
    let end = match kind {
        Kind::Other => lines.len().min(start + 1),
        _ => start + block(&lines[start..]),
    };
    let text = lines[..end].concat();
    (end, Item { kind, name: name.into(), text, attributes: lines[..start].concat().len() })
}

fn opened_by(line: &str) -> (Kind, &str) {
    if without_its_comment(line).is_empty() {
        return (Kind::Other, "");
    }
    if is_an_import(line) {
        return (Kind::Import, "");
    }
    if let Some(title) = title_in(line) {
        return (Kind::Test, title);
    }
    // A loop that makes a test of each row goes with its table.
    if line.starts_with("for (") || line.contains(".forEach(") {
        return (Kind::Test, "");
    }
    if let Some(name) = variable_in(line) {
        return (Kind::Variable, name);
    }
    match name_after(FUNCTIONS, line).filter(|_| line.contains('(')) {
        Some(name) if name.starts_with("test") => (Kind::Test, name),
        Some(name) => (Kind::Function, name),
        None => (Kind::Other, name_after(TYPES, line).unwrap_or_default()),
    }
}

/// Go lists its imports as bare strings between `import (` and `)`, and each of those is one.
fn is_an_import(line: &str) -> bool {
    let is_a_bare_string = line.starts_with('"') && line.ends_with('"') && !line.contains(' ');
    let has_a_keyword = ["use ", "import ", "from "].iter().any(|it| line.starts_with(it));
    let is_required = line.starts_with("const {") && line.contains("require(");
    is_a_bare_string || is_required || (has_a_keyword && line != "import (")
}

/// `adds` for `it("adds", …`, and nothing for `it.each(…`.
fn title_in(line: &str) -> Option<&str> {
    let (callee, arguments) = line.split_once('(')?;
    let title = arguments.strip_prefix(['"', '\'', '`']).and_then(|rest| {
        let quote = &arguments[..1];
        Some(rest.split_once(quote)?.0)
    });
    is_in(callee.split('.').next()?, "it test").then(|| title.unwrap_or_default())
}

fn variable_in(line: &str) -> Option<&str> {
    let (left, _) = line.split_once(" = ").filter(|(left, _)| !left.contains('('))?;
    let name = left.split_whitespace().find(|word| !is_in(word, BEFORE_A_VARIABLE))?;
    let name = name.trim_start_matches("exports.").trim_end_matches(':');
    (identifier(name) == name && !name.is_empty() && !is_in(name, TYPES)).then_some(name)
}

/// The name behind one of `keywords`, if that is among the first words of `line`.
fn name_after<'a>(keywords: &str, line: &'a str) -> Option<&'a str> {
    let keyword = line.split_whitespace().take(4).find(|word| is_in(word, keywords))?;
    let rest = line.split_once(&format!("{keyword} "))?.1;
    // A Go method has its receiver first.
    let rest = if rest.starts_with('(') { rest.split_once(") ")?.1 } else { rest };
    Some(identifier(rest)).filter(|name| !name.is_empty())
}

fn identifier(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

/// How many of `lines` belong to the first: those indented below it, and the brackets that close it.
fn block(lines: &[&str]) -> usize {
    let own = indent(lines[0]);
    // A string of several lines may have any indentation, so a closing brace is the surer end.
    let closes = |line: &&str| indent(line) == own && line.trim_start().starts_with('}');
    if lines[0].trim_end().ends_with('{')
        && let Some(end) = lines.iter().position(closes)
        && !lines[end].trim_end().ends_with(['{', '(', '['])
    {
        return end + 1;
    }
    let is_inside = |line: &str| {
        indent(line) > own || (indent(line) == own && line.trim().starts_with([')', ']', '}']))
    };
    let filled = lines.iter().enumerate().skip(1).filter(|(_, line)| !line.trim().is_empty());
    filled.take_while(|(_, line)| is_inside(line)).last().map_or(1, |(at, _)| at + 1)
}

/// `names`, with the names of those `items` that use one, directly or through each other. A name is left
/// out if another item has it too and uses none, as when two classes have a `test_boundary`.
pub(super) fn with_their_users<'a>(
    items: impl Iterator<Item = &'a Item>,
    names: &BTreeSet<String>,
) -> BTreeSet<String> {
    let mut left: Vec<_> = items.collect();
    let mut all = names.clone();
    let mut latest = names.clone();
    while !latest.is_empty() {
        let users: Vec<_> = left.extract_if(.., |item| item.uses(&latest)).collect();
        let defined = users.into_iter().flat_map(|item| match item.kind {
            Kind::Import => imported_through(&item.text, &latest),
            _ => vec![item.name.clone()],
        });
        let is_new = |name: &String| !name.is_empty() && !all.contains(name);
        let has_a_namesake = |name: &String| left.iter().any(|item| item.name == *name);
        latest = defined.filter(|name| is_new(name) && !has_a_namesake(name)).collect();
        all.extend(latest.iter().cloned());
    }
    all
}

/// An import's text before its list of names, that list, and the text after it.
pub(super) fn parts_of_an_import(text: &str) -> Option<[&str; 3]> {
    let between = |open: char, close: char| Some((text.find(open)? + 1, text.rfind(close)?));
    let python = || Some((text.find(" import ")? + " import ".len(), text.trim_end().len()));
    let (start, end) = between('{', '}').or_else(|| between('(', ')')).or_else(python)?;
    Some([&text[..start], text.get(start..end)?, &text[end..]])
}

/// The names that an import binds to one of `names`, or takes from a module of such a name.
fn imported_through(text: &str, names: &BTreeSet<String>) -> Vec<String> {
    let bound = |entry: &str| {
        let mut words = entry.rsplit(|c: char| !c.is_alphanumeric() && c != '_');
        words.find(|word| !word.is_empty()).unwrap_or_default().to_owned()
    };
    let Some([before, list, after]) = parts_of_an_import(text) else { return vec![bound(text)] };
    let is_all = has_any(before, names) || has_any(after, names);
    list.split(',').filter(|entry| is_all || has_any(entry, names)).map(bound).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn users(text: &str, name: &str) -> String {
        let users = with_their_users(items(text).iter(), &BTreeSet::from([name.to_owned()]));
        Vec::from_iter(users).join(" ")
    }

    #[test]
    fn a_name_reaches_tests_through_aliases_helpers_variables_and_decorators() {
        let text = "from calc import (\n    fee,\n    _rate as r,\n)\nTWICE = r() * 2\n\n\
                    def helper():\n    return TWICE\n\nclass TestFee:\n    def test_a(self):\n        helper()\n\n    \
                    @cases(\n        [TWICE],\n    )\n    def test_b(self, n):\n        fee(n)\n\n    \
                    def test_c(self):\n        # not about _rate\n        fee(1)  # nor r\n";
        assert_eq!(users(text, "_rate"), "TWICE _rate helper r test_a test_b");
    }

    #[test]
    fn a_test_is_not_taken_for_its_namesake() {
        let class = |body: &str| format!("class T:\n    def test_edge(self):\n        {body}\n");
        assert_eq!(users(&(class("_rate()") + &class("fee()")), "_rate"), "_rate");
        assert_eq!(users(&(class("_rate()") + &class("_rate()")), "_rate"), "_rate test_edge");
    }

    #[test]
    fn a_go_method_and_a_javascript_test_have_their_names() {
        let go = "func (f fake) run() {\n\trate(`\nraw\n`)\n}\nvar first = New(rate)\nfunc TestA(t *T) {}\n";
        assert_eq!(users(go, "rate"), "first rate run");
        let javascript = "describe('fee', () => {\n  it('is twice', () => {\n    rate();\n  });\n  it('is free', () => fee());\n});\n";
        assert_eq!(users(javascript, "rate"), "is twice rate");
    }

    proptest! {
        #![proptest_config(crate::seeded::config(256))]
        #[test]
        fn the_items_of_any_text_add_up_to_it(
            text in r#"( {0,2}(@|#\[|def |func |it\(|from |import |é = |//)?[é"'(){}, ]{0,6}\n?){0,12}"#
        ) {
            let items = items(&text);
            prop_assert_eq!(items.iter().map(|it| &*it.text).collect::<String>(), text);
            with_their_users(items.iter(), &BTreeSet::from(["é".to_owned()]));
        }
    }
}
