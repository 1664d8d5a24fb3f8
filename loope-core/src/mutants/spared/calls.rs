//! Calls whose effect no test looks at: tuning and tidying up.

use super::marks::Standing;
use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::outline::Statement;
use crate::mutants::words::Words;

/// The name that is called, in small letters.
const TUNING: Words = Words("trace sleep reserve shrink_to_fit grow free gc defer unref freeze");
/// The same, where tests look now and then.
const TIDYING: Words = Words(
    "print println printf puts cout info close flush dispose release drop destroy cleanup cancel \
     lock unlock rlock runlock warn warning",
);
const FREEING: Words = Words("free delete destroy release deallocate");

pub(super) fn standing(code: &Code, statement: &Statement) -> Standing {
    if statement.assignment(code).is_some() || statement.block.is_some() {
        return Standing::Fair;
    }
    let names = statement.callee(code);
    let called = names.last().map(|it| it.to_ascii_lowercase()).unwrap_or_default();
    let frees = code.is(Family::C) && names.iter().any(|name| FREEING.has_part_of(name));
    if TUNING.has(&called) || called.ends_with("assert") {
        Standing::Spared
    } else if code.is(Family::Shell) {
        // What a script prints is its result.
        Standing::Fair
    } else if frees || TIDYING.has(&called) || statement.keyword(code) == "super" {
        Standing::Doubtful
    } else {
        Standing::Fair
    }
}
