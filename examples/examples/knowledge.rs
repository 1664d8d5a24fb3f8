//! Uses `loope-knowledge` alone. It touches no file and no clock, so the caller hands it both.

use loope_knowledge::{
    Check, Content, Day, ErrorLesson, Facts, Lessons, Proposal, Spread, Stored, automatic_budget,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let today: Day = "2025-01-31".parse()?;

    // A fact is admitted only with a check that holds: here, in one of the project's 40 files.
    let makefile = "run:\n\tgo run main.go\n";
    let check = Check::file("Makefile", "go run main.go");
    let proposal = Proposal::new("`make run` calls go run main.go", check);
    let mut facts = Facts::default();
    facts.add(proposal.found_in(Content::Text(makefile), Spread::new(1, 40))?, today);

    // Keep the JSON where you like. Before each use, check the facts against the files again.
    let facts = Facts::parse(&facts.to_json())?;
    let block_for = |makefile: &str| {
        let mut survey = facts.survey();
        survey.give("Makefile", Content::Text(makefile));
        survey.block("Add a --port flag", automatic_budget(200_000))
    };
    println!("{}", block_for(makefile));
    assert!(block_for(makefile).contains("make run"));
    assert!(!block_for("run:\n\tcargo run\n").contains("make run"));

    // A lesson fires when its error is back, whatever the paths, lines and times are then.
    let seen = "/app/db.rs:41:9: pool exhausted after 30s";
    let mut lessons = Lessons::default();
    lessons.learn_error(&ErrorLesson::new(seen, "Start the database first"), seen, today)?;
    let fired = lessons.matching("/ci/db.rs:7:2: pool exhausted after 2.5s", None, None);
    assert_eq!(fired.len(), 1);
    println!("{:?}", fired[0].advice);
    Ok(())
}
