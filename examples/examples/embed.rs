//! Runs a loop from another program: settings in, typed events, outcomes and errors out.

use std::time::Duration;

use loope_invoke::process::Cancel;
use loope_invoke::record::StopReason;
use loope_invoke::settings::Layer;
use loope_invoke::{Controls, Error, Progress, Project, RunError};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dir = loope_examples::project()?;
    let project = Project::open(&dir)?;

    // The user's config, `loope.toml` and `LOOPE_*`.
    let mut settings = project.settings(&Layer::default())?;
    settings.checks = vec!["grep -qx 42 answer.txt".into()];
    settings.dry_run = true; // Without this line, your installed agents do the work.
    settings.fresh = true;

    let cancel = Cancel::new();
    let controls = Controls::default().cancel(&cancel).observe(|progress| {
        if let Progress::StepFinished(step) = progress {
            println!("{} {}: {}", step.id, step.role, step.status);
        }
    });
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_secs(3600));
        cancel.cancel();
    });

    let record = project.run("Make the answer 42", settings, &controls)?;
    assert_eq!(record.stop_reason, Some(StopReason::Converged));
    println!("{}: {}", record.id, record.detail);

    // An error is a variant with its data, so your program can word it as it likes.
    match project.record("0002-never-ran") {
        Err(Error::Run(RunError::NoSuchRun { id, .. })) => println!("{id} is not among the runs"),
        other => return Err(format!("expected no such run, and got {other:?}").into()),
    }
    Ok(())
}
