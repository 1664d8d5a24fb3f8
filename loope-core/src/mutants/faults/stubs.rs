//! A function that is still to be written, and has nothing in it that another fault could break.

use super::entry;
use super::fault::Fault;
use super::site::Site;
use crate::mutants::token::Kind;
use crate::mutants::words::Words;

const UNFINISHED: [&str; 3] = ["TODO", "FIXME", "XXX"];
const NEVER_RUN: Words = Words("Protocol abstractmethod abstractproperty overload");
/// In tokens: `return None`, or `return []`.
const LONGEST: usize = 3;

/// Makes a body such as `pass`, or `...` with a TODO, fail.
pub(in crate::mutants) fn in_stub(site: &Site) -> Option<Fault> {
    let code = site.code;
    let statements = &site.outline.statements;
    let definition = &statements[site.statement.parent?];
    site.outline.defined_by(definition)?;
    let is_docstring = |at: usize| code.token(statements[at].head.start).kind == Kind::Text;
    let body = definition.children.iter().copied().filter(|&at| !is_docstring(at));
    if !body.eq([site.index]) || site.statement.tokens.len() > LONGEST {
        return None;
    }
    let lines = code.lines.around(&code.bytes(definition.tokens.clone()));
    let text = &code.text[code.lines.bytes(lines)];
    let is_unfinished = UNFINISHED.iter().any(|it| text.contains(it));
    let decorators = std::iter::successors(definition.previous, |&at| statements[at].previous)
        .take_while(|&at| code.token(statements[at].head.start).text == "@");
    let mut around = decorators.chain(definition.parent);
    let is_never_run = around.any(|at| code.mentions(statements[at].head.clone(), NEVER_RUN));
    if is_never_run || !(is_unfinished || site.keyword() == "pass") {
        return None;
    }
    // A method that does nothing is often a hook for subclasses.
    Some(entry::failure_at(site)?.doubtful_if(!is_unfinished && definition.parent.is_some()))
}
