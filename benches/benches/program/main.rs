//! The `loope` program with agents that are shell scripts, so that all that is measured is its own
//! cost. `docs/performance.md` says how to pick cases.

mod candidates;
mod loope;
mod other;
mod overhead;
mod suites;

use std::fs;
use std::path::Path;

use loope_benches::{Lab, Result, Size, Suite, ensure, median, sample, seconds};
use serde_json::{Value, json};

const ROUNDS: usize = 3;
const JOBS: usize = 16;

fn main() -> Result {
    let Some(suite) = Suite::from_arguments()? else { return Ok(()) };
    suite.heavy_case("overhead", overhead::repository)?;
    suite.heavy_case("flood", overhead::flood)?;
    suite.case("suites", suites::per_iteration)?;
    suite.heavy_case("results", suites::many_results)?;
    suite.case("sandbox", sandbox)?;
    suite.case("runs", runs)?;
    suite.case("clean", clean)?;
    suite.case("import", import)?;
    suite.case("candidates", candidates::side_by_side)?;
    suite.case("batch", batch)?;
    suite.case("plan", plan)
}

/// A run of many checks that do nothing, in the open and confined, with keys to hide in a busy home.
fn sandbox(size: &Size) -> Result {
    let (lab, count, binary) = (loope::lab(1)?, size.of(100), loope::binary()?);
    let secrets = [".ssh/id", ".aws/config", ".config/gh/hosts.yml", ".local/share/keyrings/login"];
    let others = (0..100).flat_map(|n| [format!("{n}"), format!(".config/{n}")]);
    let home = Path::new(lab.env.get("HOME").ok_or("the lab has no home")?);
    secrets
        .map(String::from)
        .into_iter()
        .chain(others)
        .try_for_each(|it| lab.write(home.join(it), ""))?;
    let checks = Vec::from_iter((0..count).map(|n| format!("--verify-cmd=true {n}")));
    let time = |flag: &str| {
        let args = ["run", "--no-baseline", flag, loope::TASK].into_iter();
        seconds(|| lab.run(binary, &Vec::from_iter(args.chain(checks.iter().map(String::as_str)))))
    };
    let added = (0..5).map(|_| Ok(time("--sandbox")? - time("--no-sandbox")?));
    let ms = median(added.collect::<Result<Vec<_>>>()?) * 1e3 / (count + 2) as f64;
    size.report(&format!("what it adds to each of {} steps", count + 2), ms, "ms", Some(10.0));
    Ok(())
}

/// Lists copies of a real run of three iterations.
fn runs(size: &Size) -> Result {
    let (lab, count) = (loope::lab(3)?, size.of(5_000));
    let id = loope::converge(&lab, &[], 3)?.id;
    let record = fs::read(lab.dir.join(format!(".loope/runs/{id}/run.json")))?;
    (2..=count)
        .try_for_each(|n| lab.write(format!(".loope/runs/{n:04}-copy/run.json"), &record))?;
    let binary = loope::binary()?;
    let listed: Vec<Value> = serde_json::from_slice(&lab.run(binary, &["runs", "--json"])?)?;
    ensure(listed.len() == count, "runs are missing from the list")?;
    for args in [&["runs"][..], &["runs", "--all"], &["runs", "--json"]] {
        let ms = sample(|| lab.run(binary, args))?;
        size.report(&format!("loope {} over {count} runs", args.join(" ")), ms, "ms", Some(50.0));
    }
    Ok(())
}

/// Looks through copies of a real run's whole folder.
fn clean(size: &Size) -> Result {
    let (lab, count) = (loope::lab(1)?, size.of(5_000));
    let id = loope::converge(&lab, &[], 1)?.id;
    lab.run(loope::binary()?, &["land"])?;
    let copy = format!(
        "cd .loope/runs; for n in $(seq 2 {count}); do cp -Rl {id} $(printf %04d $n)-copy; rm $(printf %04d $n)-copy/.lock; done"
    );
    lab.run("sh", &["-c", &copy])?;
    let look = || lab.run(loope::binary()?, &["clean", "--dry-run", "--older-than", "0"]);
    ensure(String::from_utf8(look()?)?.matches("remove run").count() == count, "runs are missing")?;
    size.report(
        &format!("loope clean --dry-run over {count} runs"),
        sample(look)?,
        "ms",
        Some(2e3),
    );
    Ok(())
}

/// Into an empty store. The facts' files have 50 lines each. All are judged, and 2,000 stay.
fn import(size: &Size) -> Result {
    let (lab, count) = (Lab::new()?, size.of(10_000));
    let line = |n: usize| format!("setting_{n:06} = value\n");
    for file in 0..count.div_ceil(50) {
        lab.write(format!("s/{file}"), (50 * file..50 * (file + 1)).map(line).collect::<String>())?;
    }
    lab.commit()?;
    let fact = |n: usize| {
        let check = json!({"file": format!("s/{}", n / 50), "contains": line(n)});
        json!({"claim": format!("setting_{n:06} is set"), "check": check})
    };
    lab.write("../facts.json", json!({"facts": Vec::from_iter((0..count).map(fact))}).to_string())?;
    let time = seconds(|| lab.run(loope::binary()?, &["knowledge", "import", "../facts.json"]))?;
    let stored: Value =
        serde_json::from_slice(&lab.run(loope::binary()?, &["knowledge", "export"])?)?;
    ensure(
        stored["facts"].as_array().is_some_and(|all| all.len() == count.min(2_000)),
        "facts are missing",
    )?;
    size.report(&format!("loope knowledge import of {count} facts"), time, "s", Some(5.0));
    Ok(())
}

/// Each task has an implementer and a reviewer, which take a second each.
fn batch(size: &Size) -> Result {
    let (count, binary) = (size.of(64), loope::binary()?);
    let ideal = 2.0 * count.div_ceil(JOBS) as f64;
    let round = |_| {
        let mut lab: Lab = loope::lab(1)?;
        lab.env.insert("PAUSE", "1".into());
        let task = |n| format!("{}\n", json!({"id": n, "requirement": format!("Task {n}")}));
        lab.write("../tasks.jsonl", (0..count).map(task).collect::<String>())?;
        let args = ["batch", "../tasks.jsonl", "--jobs", &JOBS.to_string(), "--verify-cmd", "true"];
        seconds(|| lab.run(binary, &args))
    };
    let wall = median((0..ROUNDS).map(round).collect::<Result<Vec<_>>>()?);
    size.report(&format!("{count} tasks at --jobs {JOBS}"), wall, "s", None);
    size.report(&format!("the same / the ideal of {ideal} s"), wall / ideal, "×", Some(1.3));
    Ok(())
}

/// The same tasks in chains of eight. Nearly each lands on a tip that has moved, and is proven again.
fn plan(size: &Size) -> Result {
    const CHAINS: usize = 8;
    let (count, binary) = (size.of(64), loope::binary()?);
    // One chain, and then the review of the whole plan.
    let critical_path = 2.0 * count.div_ceil(CHAINS) as f64 + 1.0;
    let round = |_| {
        let mut lab: Lab = loope::lab(1)?;
        lab.env.insert("PAUSE", "1".into());
        lab.env.insert("EDIT", "echo >turns.txt; echo $$ >task-$$.txt".into());
        let task = |n: usize| {
            let after = Vec::from_iter(n.checked_sub(CHAINS));
            format!("{}\n", json!({"id": n, "requirement": format!("Task {n}"), "after": after}))
        };
        lab.write("../tasks.jsonl", (0..count).map(task).collect::<String>())?;
        let args =
            ["batch", "../tasks.jsonl", "--into", "all", "--jobs", "8", "--verify-cmd", "true"];
        seconds(|| lab.run(binary, &args))
    };
    let wall = median((0..ROUNDS).map(round).collect::<Result<Vec<_>>>()?);
    size.report(&format!("{count} tasks in {CHAINS} chains"), wall, "s", None);
    size.report(
        &format!("the same / the critical path of {critical_path} s"),
        wall / critical_path,
        "×",
        Some(1.5),
    );
    Ok(())
}
