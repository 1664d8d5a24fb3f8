//! Whether to drop what an edit added could show anything.

use std::ops::Range;

use crate::mutants::faults::site::Site;
use crate::mutants::language::Family;
use crate::mutants::spared::{Standing, is_prose};
use crate::mutants::token::Kind;
use crate::mutants::words::Words;

/// What is added to please a compiler or a linter.
const NEUTRAL: Words = Words(
    "as cast satisfies const final static mut clone cloned copied to_owned to_string into as_ref \
     as_str borrow static_cast reinterpret_cast move await async from strict encoding freeze",
);
/// In tokens. More would not fit the lines of a fault.
const MOST: usize = 200;

pub(super) fn is_droppable(site: &Site, tokens: &[usize]) -> bool {
    let tells = |&at: &usize| {
        let token = site.code.token(at);
        site.standings[at] != Standing::Spared && !is_prose(token) && !NEUTRAL.has(token.text)
    };
    tokens.len() <= MOST
        && tokens.iter().all(tells)
        && !(site.code.is(Family::Go) && tokens.iter().any(|&at| is_last_use(site, at, tokens)))
}

/// Go refuses a variable or an import that nothing uses.
fn is_last_use(site: &Site, at: usize, dropped: &[usize]) -> bool {
    let code = site.code;
    if code.token(at).kind != Kind::Word {
        return false;
    }
    let name = code.token(at).text;
    let others = |range: Range<usize>| {
        range.filter(move |&it| code.token(it).word() == name && !dropped.contains(&it))
    };
    let declares = |it: usize| {
        code.before(it).word() == "var" || code.slice(it..it + 4).iter().any(|it| it.text == ":=")
    };
    let body = site.function().map_or(0..0, |it| code.inside(it.block));
    if others(body.clone()).any(declares) {
        others(body).nth(1).is_none()
    } else {
        code.token(at + 1).text == "." && others(0..code.tokens.len()).next().is_none()
    }
}
