//! The gates, one to a file. Runs, landings and ticks all take this list.
//!
//! To add one, copy the smallest (`rules_files.rs`), and name it here.

pub(super) mod accepted_tests;
pub(super) mod added_secrets;
pub(super) mod ci_settings;
pub(super) mod conflict_markers;
pub(super) mod contrast;
pub(super) mod dependencies;
pub(super) mod dropped_lines;
pub(super) mod local_paths;
pub(super) mod mutants;
pub(super) mod new_tests;
pub(super) mod original_tests;
pub(super) mod rules_files;
pub(super) mod suppressions;
pub(super) mod test_machinery;
pub(super) mod undone_work;
pub(super) mod unrun_tests;
pub(super) mod weakened_tests;
pub(super) mod witness;

use super::gate::gates;

// They run in this order, and the evidence lists them in it. A gate may use the results of those
// above it. The journal knows each by its type's name, so that name must not change.
gates! {
    original_tests::OriginalTests,
    test_machinery::TestMachinery,
    weakened_tests::WeakenedTests,
    unrun_tests::UnrunTests,
    new_tests::NewTests,
    dependencies::InstalledDependencies,
    mutants::Mutants,
    witness::Witness,
    contrast::Contrast,
    rules_files::RulesFiles,
    conflict_markers::ConflictMarkers,
    dropped_lines::DroppedLines,
    undone_work::UndoneWork,
    local_paths::LocalPaths,
    added_secrets::AddedSecrets,
    suppressions::Suppressions,
    ci_settings::CiSettings,
    accepted_tests::AcceptedTests,
}
