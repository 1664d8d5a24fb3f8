//! What `--best-of` costs in time, compared with one run.

use loope_benches::{Result, Size, ensure, median, seconds};
use loope_core::record::Record;

use crate::ROUNDS;
use crate::loope;

const CHECK: &str = r#"for t in tests/*.sh; do . "./$t" || exit 1; done"#;
/// No two candidates make the same change or write the same test, so none of the comparison is saved.
const EDIT: &str = "echo 'test -s turns.txt' >tests/test_$$.sh";

/// Each agent takes a second, and so does the reviewer who picks the winner.
pub(crate) fn side_by_side(size: &Size) -> Result {
    // `--best-of` allows no more than 16.
    let count = size.of(4).clamp(2, 16);
    let (mut alone, mut together) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        alone.push(best_of(1)?);
        together.push(best_of(count)?);
    }
    let (alone, together) = (median(alone), median(together));
    size.report("one run", alone, "s", None);
    size.report(&format!("{count} candidates side by side"), together, "s", None);
    size.report("the same / one run", together / alone, "×", Some(2.0));
    Ok(())
}

/// The seconds that `count` candidates take in a new project, which has no workspace yet.
fn best_of(count: usize) -> Result<f64> {
    let (mut lab, binary) = (loope::lab(1)?, loope::binary()?);
    lab.write("tests/test_old.sh", "true\n")?;
    lab.commit()?;
    lab.env.insert("PAUSE", "1".into());
    lab.env.insert("EDIT", EDIT.into());
    let args =
        ["run", "--json", "--best-of", &count.to_string(), "--verify-cmd", CHECK, loope::TASK];
    let mut printed = Vec::new();
    let time = seconds(|| lab.run(binary, &args).map(|out| printed = out))?;

    let record: Record = serde_json::from_slice(&printed)?;
    let converged = record.candidates.iter().filter(|it| it.stop_reason == record.stop_reason);
    ensure(count == 1 || converged.count() == count, "not all candidates have converged")?;
    Ok(time)
}
