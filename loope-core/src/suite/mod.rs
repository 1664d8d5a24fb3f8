//! The results of a check's tests, by name: how they are got, read and compared.

mod compare;
mod names;
mod probes;
mod read;
mod results;
#[cfg(test)]
mod tests;

pub use compare::Difference;
pub(crate) use compare::compare;
pub use names::Names;
pub(crate) use names::{is_doctest, leaf};
pub use probes::{
    PROBES, Pace, SHIM, SHIMMED, Watch, probe_variables, report_globs, sets_defaults, stands_for,
};
pub use read::Reader;
pub use results::{Endings, Results, Status};
