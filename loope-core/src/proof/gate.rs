//! What a gate is: one question about a tree whose checks have passed, and the answer to it.

use std::any::Any;

use super::change::SortedChange;
use super::checker::{Abortable, Checker};
use super::doubt::Doubt;
use super::subject::Subject;
use super::summary::Summary;
use crate::host::{Files, Host};
use crate::settings::Settings;
use crate::step::prompt::Page;

/// A gate is the type of its result. The journal stores that type, so it also has to be `Default`,
/// `Serialize` and `Deserialize`, and a field's meaning must never change.
///
/// Only [`run`](Self::run) and [`go_on`](Self::go_on) may ask the host. The other methods put the result into words.
pub(super) trait Gate: Any {
    /// Finds the answer. A gate that does not apply returns its default, which says nothing.
    fn run<H: Host>(checker: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H>
    where
        Self: Sized;

    /// For a gate that takes many tries: goes on from this result, and hands each step of its progress
    /// to `save`, so that a kill loses only one try.
    fn go_on<H: Host>(
        &self,
        checker: &mut Checker<H>,
        input: &GateInput,
        _save: &mut dyn FnMut(Self) -> Result<(), H::Error>,
    ) -> Abortable<Self, H>
    where
        Self: Sized,
    {
        Self::run(checker, input)
    }

    /// False for what [`go_on`](Self::go_on) saves along the way.
    fn has_ended(&self) -> bool {
        true
    }

    /// Its lines in the evidence.
    fn statements(&self) -> Vec<Statement>;

    /// What the user is told while the work runs, and in its notes.
    fn warnings(&self) -> Vec<String> {
        let notable = self.statements().into_iter().filter(|statement| statement.is_notable);
        notable.map(|statement| statement.detail).collect()
    }

    /// What keeps the tree from being accepted as it is. `DoubtKind::waiver` says who can accept it
    /// all the same.
    fn doubts(&self, _settings: &Settings) -> Vec<Doubt> {
        Vec::new()
    }

    /// Why the checks say nothing about the tree, although they passed. It makes `checked` false.
    fn untested(&self) -> Option<String> {
        None
    }

    /// The changed source files in which the checks notice nothing.
    fn untested_files(&self) -> Vec<String> {
        Vec::new()
    }

    /// A sentence, without its full stop, for the outcome of work that is accepted.
    fn outcome(&self) -> Option<String> {
        None
    }

    /// Sentences for a reviewer or verifier to weigh.
    fn remarks_for_reviewers(&self) -> Vec<String> {
        Vec::new()
    }

    /// Adds longer material to a reviewer's or verifier's prompt.
    fn show_reviewers(&self, _page: &mut Page) {}

    /// Adds to the implementer's prompt, if it gets another turn on this tree. A gate that raises a
    /// `Defect` has to say here what is wrong.
    fn show_implementer(&self, _page: &mut Page) {}

    /// Corrects the count of the tests, where it knows more than the checks did.
    fn correct(&self, _tests: &mut Summary) {}
}

/// What a gate is given.
pub(super) struct GateInput<'a> {
    pub subject: &'a Subject<'a>,
    pub change: &'a SortedChange,
    /// Where its checks log. Each gate adds a word of its own, with [`Files::of`].
    pub logs: &'a Files,
    /// The results of the gates before it in the list.
    pub earlier: Vec<&'a dyn Gate>,
}

/// The result of the gate `G`, if it is among `gates`.
pub(super) fn result_of<'a, G: Gate>(gates: &[&'a dyn Gate]) -> Option<&'a G> {
    gates.iter().find_map(|gate| (*gate as &dyn Any).downcast_ref())
}

/// One line of the evidence.
pub(super) struct Statement {
    pub name: &'static str,
    /// `None` if it speaks neither for the tree nor against it.
    pub holds: Option<bool>,
    pub detail: String,
    /// What a failing check said.
    pub output: String,
    /// Whether a person should see it without opening the report.
    pub is_notable: bool,
}

impl Statement {
    /// It is notable if it speaks against the tree.
    pub(super) fn new(name: &'static str, holds: Option<bool>, detail: impl Into<String>) -> Self {
        let is_notable = holds == Some(false);
        Self { name, holds, detail: detail.into(), output: String::new(), is_notable }
    }

    /// Something that a person should look at, although it may be fine.
    pub(super) fn worth_a_look(name: &'static str, detail: impl Into<String>) -> Self {
        Self { is_notable: true, ..Self::new(name, None, detail) }
    }
}

/// Turns a list of gates into `GateResult`, an enum with a variant for each.
macro_rules! gates {
    ($($module:ident::$gate:ident,)*) => {
        /// What one gate found on one tree. Journals store this.
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(tag = "gate", rename_all = "snake_case")]
        pub enum GateResult {
            $($gate(Box<$module::$gate>),)*
        }

        $(impl From<$module::$gate> for GateResult {
            fn from(result: $module::$gate) -> Self {
                Self::$gate(Box::new(result))
            }
        })*

        impl GateResult {
            /// One result for each gate, in order, as if it had found nothing.
            pub(crate) fn all_blank() -> Vec<Self> {
                vec![$(Self::$gate(Box::default()),)*]
            }

            pub(super) fn as_gate(&self) -> &dyn super::gate::Gate {
                match self {
                    $(Self::$gate(result) => &**result,)*
                }
            }

            /// Runs the gate of which this is a blank or an unfinished result.
            pub(super) fn run_its_gate<H: crate::host::Host>(
                &self,
                checker: &mut super::checker::Checker<H>,
                input: &super::gate::GateInput,
                save: &mut dyn FnMut(Self) -> Result<(), H::Error>,
            ) -> super::checker::Abortable<Self, H> {
                use super::gate::Gate as _;
                match self {
                    $(Self::$gate(so_far) => {
                        Ok(so_far.go_on(checker, input, &mut |part| save(part.into()))?.into())
                    })*
                }
            }
        }
    };
}
pub(super) use gates;
