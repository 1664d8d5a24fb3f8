//! Runs of formats 1 and 2 stored all gates in one entry, as one flat object. This reads it.

use serde::{Deserialize, Serialize};

use super::gate_results::GateEnded;
use super::gates::GateResult;
use super::gates::conflict_markers::ConflictMarkers;
use super::gates::dependencies::InstalledDependencies;
use super::gates::new_tests::NewTests;
use super::gates::original_tests::OriginalTests;
use super::gates::rules_files::RulesFiles;
use super::gates::test_machinery::TestMachinery;
use super::gates::unrun_tests::UnrunTests;
use super::gates::weakened_tests::WeakenedTests;
use super::gates::witness::{Testimony, Witness};
use crate::git::TreeId;
use crate::host::Dependencies;
use crate::step::CheckResult;
use crate::suite::Names;

/// [`FlatGates::entries`] shows which gate each key belongs to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FlatGates {
    tree: TreeId,
    notes: Vec<String>,
    judges: Vec<String>,
    restored: Vec<String>,
    added: Vec<String>,
    original: Vec<CheckResult>,
    changed: Names,
    dropped: Names,
    vanished: Names,
    test_diff: String,
    machinery: Vec<String>,
    weakened: Vec<String>,
    new_tests: Vec<String>,
    inline_tests: Vec<String>,
    new_tests_fail_on_base: Option<bool>,
    pass_without_the_change: Names,
    has_names: bool,
    base_passes: Option<bool>,
    in_place: bool,
    dependencies: Option<Dependencies>,
    has_setup: bool,
    manifests: Vec<String>,
    not_installed: Vec<String>,
    needs_agents_install: bool,
    source: Vec<String>,
    witness: Option<Testimony>,
    instructions: Vec<String>,
    markers: Vec<String>,
}

impl FlatGates {
    /// The entries that today's format would have for the same results.
    pub(crate) fn entries(self) -> Vec<GateEnded> {
        let results: [GateResult; 9] = [
            OriginalTests {
                test_files: self.judges,
                restored: self.restored,
                added: self.added,
                source: self.source.clone(),
                checks: self.original,
                changed: self.changed,
                dropped: self.dropped,
                vanished: self.vanished,
                diff: self.test_diff,
            }
            .into(),
            TestMachinery { signs: self.machinery }.into(),
            WeakenedTests { signs: self.weakened, ..WeakenedTests::default() }.into(),
            UnrunTests::default().into(),
            NewTests {
                files: self.new_tests,
                inline: self.inline_tests,
                fail_on_base: self.new_tests_fail_on_base,
                pass_on_base: self.pass_without_the_change,
                have_names: self.has_names,
                base_passes: self.base_passes,
                ..NewTests::default()
            }
            .into(),
            InstalledDependencies {
                in_place: self.in_place,
                found: self.dependencies,
                has_setup: self.has_setup,
                manifests: self.manifests,
                not_installed: self.not_installed,
                fresh_clone: None,
                needs_agents_install: self.needs_agents_install,
            }
            .into(),
            Witness { source: self.source, testimony: self.witness, ..Witness::default() }.into(),
            RulesFiles { edited: self.instructions }.into(),
            ConflictMarkers { files: self.markers, dropped: Vec::new() }.into(),
        ];
        let mut notes = self.notes;
        let entry = |result| GateEnded {
            tree: self.tree.clone(),
            result,
            notes: std::mem::take(&mut notes),
        };
        results.into_iter().map(entry).collect()
    }
}
