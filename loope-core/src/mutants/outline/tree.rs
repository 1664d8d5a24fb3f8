//! All the statements of a file, and which one each token belongs to.

use std::ops::Range;

use super::function::{self, Function};
use super::statement::Statement;
use crate::mutants::code::Code;
use crate::mutants::token::Kind;

pub(in crate::mutants) struct Outline<'a> {
    /// In the order of the text, so a statement comes before those inside it.
    pub statements: Vec<Statement>,
    pub functions: Vec<Function<'a>>,
    /// For each statement, its tokens that are in none of its blocks.
    pub own_tokens: Vec<Vec<usize>>,
}

impl<'a> Outline<'a> {
    pub(in crate::mutants) fn of(code: &Code<'a>) -> Self {
        let mut outline =
            Outline { statements: Vec::new(), functions: Vec::new(), own_tokens: Vec::new() };
        outline.read_block(code, 0..code.tokens.len(), None, None);
        outline
    }

    pub(in crate::mutants) fn function_of(&self, statement: &Statement) -> Option<&Function<'a>> {
        statement.function.map(|at| &self.functions[at])
    }

    pub(in crate::mutants) fn function_name(&self, statement: &Statement) -> Option<&'a str> {
        self.function_of(statement)?.name
    }

    /// The function whose body this statement's block is.
    pub(in crate::mutants) fn defined_by(&self, statement: &Statement) -> Option<&Function<'a>> {
        let found = self.functions.binary_search_by_key(&statement.block?, |it| it.block);
        found.ok().map(|at| &self.functions[at])
    }

    /// The statements around this one, innermost first.
    pub(in crate::mutants) fn around(&self, statement: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.statements[statement].parent, |&at| self.statements[at].parent)
    }

    fn read_block(
        &mut self,
        code: &Code<'a>,
        mut rest: Range<usize>,
        parent: Option<usize>,
        function: Option<usize>,
    ) {
        let mut previous = None;
        while !rest.is_empty() {
            if code.token(rest.start).kind == Kind::End {
                rest.start += 1;
                continue;
            }
            let mut statement =
                Statement { parent, previous, function, ..Statement::read(code, rest.clone()) };
            rest.start = statement.tokens.end.max(rest.start + 1);
            let index = self.statements.len();
            previous = Some(index);
            let Some(start) = statement.bare_body(code) else {
                self.add(code, statement);
                continue;
            };
            let body = Statement::read(code, start..statement.tokens.end);
            statement.head.end = start;
            statement.block = None;
            self.add(code, statement);
            self.add(code, Statement { parent: Some(index), function, is_bare_body: true, ..body });
        }
    }

    fn add(&mut self, code: &Code<'a>, statement: Statement) {
        let index = self.statements.len();
        let end = if statement.block.is_some() { statement.tokens.end } else { statement.head.end };
        let mut at = statement.tokens.start;
        if let Some(parent) = statement.parent {
            self.statements[parent].children.push(index);
        }
        self.statements.push(statement);
        self.own_tokens.push(Vec::new());
        while at < end {
            if code.token(at).kind == Kind::BlockOpen {
                self.statements[index].blocks.push(at);
                let function = self.function_inside(code, at, index);
                self.read_block(code, code.inside(at), Some(index), function);
                at = code.after(at);
            } else {
                self.own_tokens[index].push(at);
                at += 1;
            }
        }
    }

    /// The function that the statements of `block` are in.
    fn function_inside(
        &mut self,
        code: &Code<'a>,
        block: usize,
        statement: usize,
    ) -> Option<usize> {
        let statement = &self.statements[statement];
        let Some((signature, name)) = function::before(code, block, statement.head.start) else {
            return statement.function;
        };
        let index = self.functions.len();
        let outer = self.function_of(statement);
        let name = name.or(outer.and_then(|it| it.name));
        // A module that is wrapped in a closure is not one function.
        let outermost = outer.filter(|it| it.name.is_some()).map_or(index, |it| it.outermost);
        self.functions.push(Function { name, signature, block, outermost });
        Some(index)
    }
}
