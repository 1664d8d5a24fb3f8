//! Supplies an agent that runs inside the program, as one that calls a model's API would.

use loope_invoke::agent::{AgentRef, Failure, FailureKind};
use loope_invoke::settings::Layer;
use loope_invoke::{Agent, Controls, Project, Turn};

/// Adds one to the answer, and passes a review once the answer is 42.
struct Counter;

impl Agent for Counter {
    fn answer(&self, turn: &mut Turn<'_>) -> Result<String, Failure> {
        let failed = |problem: String| Failure::new(FailureKind::Other, problem);
        let path = turn.dir().join("answer.txt");
        let text = std::fs::read_to_string(&path).map_err(|error| failed(error.to_string()))?;
        let answer: u32 = text.trim().parse().map_err(|_| failed("not a number".into()))?;
        if !turn.role().writes() {
            return Ok(format!("VERDICT: {}", if answer == 42 { "PASS" } else { "BLOCK" }));
        }
        turn.say(&format!("The answer is {answer}."));
        std::fs::write(path, format!("{}\n", answer + 1)).map_err(|e| failed(e.to_string()))?;
        Ok("Added one.".into())
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dir = loope_examples::project()?;
    let project = Project::open(&dir)?;

    // The user's config, `loope.toml` and `LOOPE_*`.
    let mut settings = project.settings(&Layer::default())?;
    settings.checks = vec!["grep -qx 42 answer.txt".into()];
    settings.implementer = Some(AgentRef::new("counter"));
    settings.reviewers = vec![AgentRef::new("counter")];
    settings.fresh = true;

    let controls = Controls::default().agent("counter", Counter);
    let record = project.run("Make the answer 42", settings, &controls)?;
    assert!(record.converged, "{}", record.detail);
    println!("{}: {}; applied {:?}", record.id, record.detail, project.apply(&record.id)?.files);
    assert_eq!(std::fs::read_to_string(dir.path().join("answer.txt"))?, "42\n");
    Ok(())
}
