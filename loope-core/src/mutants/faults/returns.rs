//! Returns nothing in place of a value. Where types are checked, it returns the type's zero just
//! before, which leaves every name in use.

use std::ops::Range;

use super::branches::negated;
use super::fault::{Fault, Manner};
use super::site::Site;
use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::outline::Function;
use crate::mutants::token::Kind;
use crate::mutants::words::Words;

const NUMBERS: Words = Words(
    "int long short char byte rune float double unsigned size_t ssize_t int8 int16 int32 int64 uint \
     uint8 uint16 uint32 uint64 float32 float64 int32_t int64_t uint8_t uint32_t uint64_t u8 u16 \
     u32 u64 u128 usize i8 i16 i32 i64 i128 isize",
);
const BOOLEANS: Words = Words("bool boolean");
const RUST_DEFAULTS: Words =
    Words("String Vec VecDeque HashMap HashSet BTreeMap BTreeSet PathBuf Duration f32 f64 Cow");
/// What is nothing already, or a constant that another fault swaps.
const EMPTY: Words = Words(
    "None nil null NULL nullptr undefined true false True False err self this NotImplemented \"\" '' \
     Ok(()) [] {}",
);

pub(super) fn faults(site: &Site) -> Vec<Fault> {
    Vec::from_iter(returned(site).and_then(|value| emptied(site, value)))
}

fn returned(site: &Site) -> Option<Range<usize>> {
    let code = site.code;
    let statement = site.statement;
    let function = site.function()?;
    let end = statement.tokens.end;
    if site.keyword() == "return" {
        let modifier = code.find(statement.head.clone(), |it| {
            code.is(Family::Ruby) && matches!(it.word(), "if" | "unless")
        });
        return Some(statement.head.start + 1..modifier.unwrap_or(end));
    }
    let is_tail =
        code.is(Family::Rust) && end == code.partner(function.block) && site.keyword() != "else";
    is_tail.then_some(statement.head.start..end)
}

fn emptied(site: &Site, value: Range<usize>) -> Option<Fault> {
    let code = site.code;
    let source = code.source(value.clone());
    let is_number = value.len() == 1 && code.token(value.start).kind == Kind::Number;
    if value.is_empty() || is_number || EMPTY.has(source) {
        return None;
    }
    let start = site.statement.head.start;
    if let Some(nothing) = code.language.nothing {
        let has_heredoc = code.is(Family::Ruby) && source.contains("<<");
        let whole = site.fault(Manner::Return, value, nothing).filter(|_| !has_heredoc);
        let early = format!("return {nothing}; return");
        return whole.or_else(|| {
            site.fault(Manner::Return, start..start + 1, early).filter(|_| !code.is(Family::Ruby))
        });
    }
    let result = result_type(code, site.function()?)?;
    if BOOLEANS.has(code.source(result.clone())) && site.statement.block.is_none() {
        return site.fault(Manner::Return, value.clone(), negated(code, value));
    }
    let zero = zero(code, result)?;
    if zero == source || site.statement.is_bare_body {
        return None;
    }
    let early = match code.language.family {
        Family::Go => format!("if true {{ return {zero} }}; "),
        Family::Rust => format!("if true {{ return {zero}; }} "),
        _ => format!("if ({}) {{ return {zero}; }} ", code.language.yes),
    };
    site.fault(Manner::Return, start..start + 1, early + code.token(start).text)
}

fn result_type(code: &Code, function: &Function) -> Option<Range<usize>> {
    let Range { start, end } = function.signature;
    let mut brackets = code.outermost(start..end).filter(|&at| code.token(at).text == "(");
    let result = match code.language.family {
        Family::Rust => {
            let arrow =
                code.outermost(brackets.next()?..end).find(|&at| code.token(at).text == "->")?;
            arrow + 1..code.find(arrow..end, |it| it.word() == "where").unwrap_or(end)
        }
        Family::Go => {
            let first = brackets.next()?;
            let is_method = first == start + 1
                && code.token(code.after(first) + 1).text == "("
                && code.token(code.after(first)).is_name();
            code.after(if is_method { brackets.next()? } else { first })..end
        }
        _ => {
            let mut name = brackets.next()?.checked_sub(1)?;
            while name >= start + 2 && code.before(name).text == "::" {
                name -= 2;
            }
            let modifiers = Words(
                "public private protected static final synchronized default inline extern virtual constexpr",
            );
            (start..name).find(|&at| !modifiers.has(code.token(at).word()))?..name
        }
    };
    (!result.is_empty()).then_some(result)
}

fn zero(code: &Code, result: Range<usize>) -> Option<String> {
    let first = code.token(result.start).text;
    let last = code.before(result.end).text;
    let zero = match code.language.family {
        Family::Go if first == "(" => {
            let inside = code.inside(result.start);
            let commas = code.outermost(inside.clone()).filter(|&at| code.token(at).text == ",");
            let mut start = inside.start;
            let mut zeros = Vec::new();
            let is_named = |at: usize| {
                code.token(at).is_name() && code.token(at).end() < code.token(at + 1).start
            };
            let mut any_named = false;
            for end in commas.chain([inside.end]) {
                any_named |= is_named(start);
                zeros.push(zero(code, start..end)?);
                start = end + 1;
            }
            return Some(if any_named { String::new() } else { zeros.join(", ") });
        }
        _ if result.len() == 1 && BOOLEANS.has(first) => "false",
        _ if result.len() == 1 && NUMBERS.has(first) => "0",
        Family::Go if matches!(first, "*" | "[" | "map" | "func" | "error" | "any") => "nil",
        Family::Go if first == "string" => "\"\"",
        Family::Go => return Some(format!("*new({})", code.source(result))),
        Family::Rust if first == "Option" => "None",
        Family::Rust if first == "&" && last == "str" => "\"\"",
        Family::Rust if RUST_DEFAULTS.has(first) => "Default::default()",
        Family::Rust if last == "Result" && result.len() > 1 => "Ok(())",
        Family::Rust => {
            let open = code
                .find(result.clone(), |it| it.text == "<")
                .filter(|&at| code.before(at).text == "Result")?;
            let end = code.find(open..result.end, |it| matches!(it.text, "," | ">" | ">>"))?;
            let inner = if code.source(open + 1..end) == "()" {
                "()".to_owned()
            } else {
                zero(code, open + 1..end)?
            };
            return Some(format!("Ok({inner})"));
        }
        Family::Java if last != "void" => "null",
        Family::C if last == "*" || NUMBERS.has(last) => "0",
        Family::C if last == "string" || last == ">" => "{}",
        _ => return None,
    };
    Some(zero.to_owned())
}
