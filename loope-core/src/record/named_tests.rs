//! A run's tests, by name.

use serde::{Deserialize, Serialize};

/// How the tests did on a run's `tree`, against the base. An id is a file, module or package, then
/// `::` and the test's name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Tests {
    /// How many pass, the fixed and the new ones among them.
    pub passed: u64,
    /// They failed on the base, and pass.
    pub fixed: Vec<String>,
    /// They did not run on the base, and pass.
    pub new: Vec<String>,
    /// They fail, as they are or in their original form, and are not `known`.
    pub broken: Vec<String>,
    /// They ran on the base, and are skipped, ignored, expected to fail or gone.
    pub missing: Vec<String>,
    /// They fail on the base too.
    pub known: Vec<String>,
    /// They fail here and on the base, in a check that the sandbox has denied something.
    pub stopped_by_sandbox: Vec<String>,
    /// They failed, and then passed on the same tree.
    pub flaky: Vec<String>,
    /// How many more belong in the lists, each of which holds at most 1,000.
    pub unlisted: u64,
}
