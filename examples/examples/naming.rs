//! Names runs and steps as Loope does, and finds a run by what a person would type.

use loope_invoke::naming::{RunNameError, find_run, run_id, step_folder, step_number};

fn main() -> Result<(), RunNameError> {
    let ids = [run_id(1, "# Add login\nWith a form."), run_id(2, "Don't lose the cart")];
    println!("runs: {}", ids.join(", "));
    assert_eq!(find_run("2", &ids)?, "0002-dont-lose-the-cart");
    assert!(matches!(find_run("000", &ids), Err(RunNameError::Ambiguous { .. })));

    // Whatever an agent is called, its folder stays one harmless name.
    let folder = step_folder(3, "reviewer", "../Codex:gpt/5");
    println!("step: {folder}");
    assert_eq!((folder.as_str(), step_number(&folder)), ("03-reviewer-codex-gpt-5", Some(3)));
    Ok(())
}
