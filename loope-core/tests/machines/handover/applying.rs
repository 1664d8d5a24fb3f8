//! Bringing results into the simulated checkout.

use loope_core::landing::{HandoverError, apply};
use loope_core::run::{RunError, Start};

use super::repository::*;
use crate::runs::sim::draft;

#[test]
fn apply_brings_the_chain_whatever_part_of_it_is_there() {
    let nothing: fn(&Repository) = |_| ();
    let applied: fn(&Repository) = |repository| _ = apply(repository, "0001").unwrap();
    let landed: fn(&Repository) = |repository| {
        repository.land("0001").unwrap();
        repository.files.replace(repository.top(MAIN).tree);
    };
    for (first, files) in [(nothing, vec!["a", "c"]), (applied, vec!["c"]), (landed, vec!["c"])] {
        let repository = Repository::with_three_runs();
        first(&repository);
        let applied = apply(&repository, "0002").unwrap();
        assert_eq!(applied.files, files);
        assert_eq!(applied.notes.len(), files.len() - 1, "{:?}", applied.notes);
        assert_eq!(apply(&repository, "0002").unwrap().files.len(), 0);
        assert_eq!(*repository.files.borrow(), tree(["0", "a", "c"]));
    }
}

#[test]
fn a_conflict_changes_nothing() {
    let repository = Repository::with_three_runs();
    repository.files.replace(tree(["0", "y"]));
    let conflicts = HandoverError::Conflicts { paths: vec!["file".into()] };
    assert_eq!(apply(&repository, "0003").unwrap_err(), conflicts.into());
    assert_eq!(*repository.files.borrow(), tree(["0", "y"]));
    assert!(repository.applied.borrow().is_empty());
}

#[test]
fn unproven_work_is_applied_with_a_warning_and_a_run_without_a_result_is_not() {
    let repository = Repository::new();
    repository.unproven_run("a");
    assert!(apply(&repository, "0001").unwrap().notes[0].contains("did not converge"));

    let mut dry_run = Start::run(draft(), repository.top(MAIN));
    dry_run.settings.dry_run = true;
    let id = repository.build(dry_run, "b").id;
    assert_eq!(apply(&repository, &id).unwrap_err(), RunError::IsADryRun { id }.into());
}

#[test]
fn a_run_counts_as_applied_only_once_its_files_are_there_whenever_the_kill_comes() {
    let whole = Repository::with_three_runs();
    apply(&whole, "0002").unwrap();
    for moment in 0..whole.moments.get() {
        let repository = Repository::with_three_runs();
        repository.strike_at(moment, Meanwhile::Kill);
        repository.command(|host| apply(host, "0002")).unwrap_err();
        assert!(repository.applied.borrow().is_empty() || repository.files == whole.files);
        apply(&repository, "0002").unwrap();
        assert_eq!(repository.files, whole.files);
    }
}
