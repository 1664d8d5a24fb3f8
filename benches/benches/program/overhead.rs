//! Loope's own cost, as ratios to floors that are measured in the same round.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::thread;
use std::time::Duration;

use loope_benches::{Result, Size, median, seconds};
use serde_json::json;

use crate::ROUNDS;
use crate::loope::{self, converge};
use crate::other::Other;

/// Three iterations: in a new workspace, in a used one, and in place.
pub(crate) fn repository(size: &Size) -> Result {
    let (mut lab, files) = (loope::lab(3)?, size.of(50_000));
    let other = Other::from_environment(&lab)?;
    for n in 0..files {
        lab.write(format!("src/d{}/f{n}.txt", n / 100), format!("file {n}\n").repeat(400))?;
    }
    lab.commit()?;
    // Until git trusts the files' timestamps.
    thread::sleep(Duration::from_millis(1_100));
    lab.git(&["status"])?;

    let (mut rounds, mut others) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        let floor = format!("../floor{round}");
        let checkout = seconds(|| lab.git(&["worktree", "add", "--quiet", "--detach", &floor]))?;
        let status = (0..3).map(|_| seconds(|| lab.git(&["status", "--porcelain"])));
        let status = median(status.collect::<Result<Vec<_>>>()?);
        lab.env.insert("LOOPE_WORKSPACES", lab.root.join(format!("workspaces{round}")).into());
        let run = |flags: &[&str]| converge(&lab, flags, 3).map(|run| run.seconds);
        let (first, later, in_place) = (run(&[])?, run(&[])?.min(run(&[])?), run(&["--in-place"])?);
        fs::remove_file(lab.dir.join("turns.txt"))?;
        rounds.push([checkout, status, first / checkout, later / checkout, in_place / status]);
        if let Some(other) = &other {
            others.push(other.three_turns(&lab)? / status);
        }
    }
    let figure = |column: usize| median(rounds.iter().map(|round| round[column]));
    size.report(&format!("git worktree add of {files} files"), 1e3 * figure(0), "ms", None);
    size.report("git status", 1e3 * figure(1), "ms", None);
    size.report("first run / git worktree add", figure(2), "×", Some(3.0));
    size.report("later run / git worktree add", figure(3), "×", Some(1.2));
    size.report("in place / git status", figure(4), "×", Some(20.0));
    if let Some(other) = other {
        size.report(&format!("{} in place / git status", other.name()), median(others), "×", None);
    }
    Ok(())
}

/// Ordinary events from one step, in bulk.
pub(crate) fn flood(size: &Size) -> Result {
    let (mut lab, bytes) = (loope::lab(1)?, size.of(500_000_000));
    let content = json!("a line of test output\n".repeat(90));
    // Written out, so that the keys are in the CLI's order.
    let block = format!(r#"{{"type":"tool_result","tool_use_id":"t1","content":{content}}}"#);
    let line = format!(r#"{{"type":"user","message":{{"role":"user","content":[{block}]}}}}"#);
    let source = lab.root.join("flood");
    let mut file = BufWriter::new(File::create(&source)?);
    (0..bytes / (line.len() + 1)).try_for_each(|_| writeln!(file, "{line}"))?;
    file.flush()?;
    lab.env.insert("FLOOD", source.into());

    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let floor = seconds(|| lab.run("sh", &["-c", r#"cat "$FLOOD" | cat >../copy"#]))?;
        fs::remove_file(lab.root.join("copy"))?;
        let run = converge(&lab, &[], 1)?;
        fs::remove_dir_all(lab.dir.join(format!(".loope/runs/{}/agents", run.id)))?;
        rounds.push([floor, run.seconds / floor, run.peak_mib]);
    }
    let figure = |column: usize| median(rounds.iter().map(|round| round[column]));
    size.report(&format!("cat of {} MB", bytes / 1_000_000), 1e3 * figure(0), "ms", None);
    size.report("a run with those events / cat", figure(1), "×", Some(4.0));
    size.report("its peak memory", figure(2), "MiB", Some(32.0));
    Ok(())
}
