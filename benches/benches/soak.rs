//! Takes thousands of ticks with in-process agents, and fails if anything grows with them.
//!
//! It runs only on request: `cargo bench -p loope-benches --bench soak -- --ticks 10000`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;
use std::{env, fs};

use loope_invoke::agent::{Failure, FailureKind};
use loope_invoke::settings::Layer;
use loope_invoke::{Agent, Controls, Progress, Project, Role, Turn, Usage};

const ROWS: u64 = 10;
/// Kept commits are the loop's product, so `.git` grows. It may not grow faster than this.
const GIT_BYTES_PER_TICK: f64 = 2_048.0;

/// Of every four ticks two are kept, one scores worse and one fails the check.
#[derive(Default)]
struct Stub {
    tick: AtomicU64,
}

impl Agent for Stub {
    fn answer(&self, turn: &mut Turn<'_>) -> Result<String, Failure> {
        turn.spend(Usage::tokens(1_000, 100).costing(0.01));
        let writes = turn.role().writes();
        let tick = self.tick.fetch_add(writes.into(), Ordering::Relaxed) + u64::from(writes);
        Ok(match turn.role() {
            Role::Implementer => {
                let state = if tick % 4 == 3 { "broken" } else { "sound" };
                fs::write(turn.dir().join("work.txt"), format!("{state} {tick}\n"))
                    .map_err(|error| Failure::new(FailureKind::Other, error.to_string()))?;
                format!("Took step {tick}.")
            }
            Role::Verifier => format!(r#"{{"score": {}}}"#, if tick % 4 == 2 { 0 } else { tick }),
            _ => format!(r#"{{"decision": "continue", "next": "The step after {tick}"}}"#),
        })
    }
}

/// The process and the loop's files after a tick. Sizes are in bytes.
struct Sample {
    tick: u64,
    rss: f64,
    open_files: f64,
    outputs: f64,
    state: f64,
    logs: f64,
    git: f64,
    wall_ms: f64,
    cpu_ms: f64,
}

struct Meter {
    project: PathBuf,
    began: Instant,
    /// The tick, wall time and processor time of the last sample.
    last: (u64, f64, f64),
    samples: Vec<Sample>,
}

impl Meter {
    fn sample(&mut self, tick: u64) {
        let wall_ms = self.began.elapsed().as_secs_f64() * 1e3;
        let cpu_ms = processor_ms().unwrap_or(wall_ms);
        let (since, wall_before, cpu_before) =
            std::mem::replace(&mut self.last, (tick, wall_ms, cpu_ms));
        let own = |name: &str| size(&self.project.join(".loope/loops/soak").join(name));
        let sample = Sample {
            tick,
            rss: resident_bytes().expect("the resident size"),
            open_files: fs::read_dir("/dev/fd").expect("the open files").count() as f64,
            outputs: own("outputs"),
            state: own(".state.loop"),
            logs: own(".state.log") + own(".state.log.1"),
            git: size(&self.project.join(".git")),
            wall_ms: (wall_ms - wall_before) / (tick - since) as f64,
            cpu_ms: (cpu_ms - cpu_before) / (tick - since) as f64,
        };
        let Sample { rss, open_files, outputs, state, logs, git, wall_ms, cpu_ms, .. } = sample;
        let [rss, outputs, state, logs, git] = [rss, outputs, state, logs, git].map(|n| n / 1024.0);
        println!(
            "| {tick} | {rss:.0} | {open_files} | {outputs:.0} | {state:.0} | {logs:.0} | {git:.0} \
             | {wall_ms:.0} | {cpu_ms:.0} |"
        );
        self.samples.push(sample);
    }
}

fn size(path: &Path) -> f64 {
    let all = walkdir::WalkDir::new(path).into_iter().flatten();
    let files = all.filter_map(|entry| entry.metadata().ok()).filter(fs::Metadata::is_file);
    files.map(|file| file.len()).sum::<u64>() as f64
}

fn resident_bytes() -> Option<f64> {
    let kib = match fs::read_to_string("/proc/self/status") {
        Ok(status) => status.split_once("VmRSS:")?.1.to_owned(),
        Err(_) => {
            let pid = std::process::id().to_string();
            let ps = Command::new("ps").args(["-o", "rss=", "-p", &pid]).output().ok()?;
            String::from_utf8(ps.stdout).ok()?
        }
    };
    Some(kib.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0)
}

/// This process's and its children's, which other work on the machine disturbs less than the clock.
fn processor_ms() -> Option<f64> {
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    let hundredths = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(4);
    hundredths.map(|field| field.parse::<f64>().ok().map(|time| time * 10.0)).sum()
}

/// What has grown from the first half of the soak to the second.
fn growth(samples: &[Sample]) -> Vec<&'static str> {
    let (early, late) = samples.split_at(samples.len() / 2);
    let most = |half: &[Sample], of: fn(&Sample) -> f64| half.iter().map(of).fold(0.0, f64::max);
    let grew = |of, factor: f64| most(late, of) > most(early, of) * factor;
    let mean_time =
        |half: &[Sample]| half.iter().map(|s| s.cpu_ms).sum::<f64>() / half.len() as f64;
    let faults = [
        ("memory", grew(|s| s.rss, 1.1)),
        ("open files", grew(|s| s.open_files, 1.0)),
        ("outputs/", grew(|s| s.outputs, 1.1)),
        // The score series swings between three quarters of its bound and all of it.
        (".state.loop", grew(|s| s.state, 1.4)),
        (".state.log", most(late, |s| s.logs) > 2.1 * 1_048_576.0),
        (".git", most(late, |s| s.git / s.tick as f64) > GIT_BYTES_PER_TICK),
        ("time per tick", mean_time(late) > mean_time(early) * 1.25),
    ];
    faults.into_iter().filter_map(|(what, grew)| grew.then_some(what)).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let Some(ticks) = env::args().skip_while(|arg| arg != "--ticks").nth(1) else {
        println!("The soak runs on request: cargo bench --bench soak -- --ticks 10000");
        return Ok(());
    };
    let ticks: u64 = ticks.parse()?;
    if ticks < 2_000 {
        return Err("the bounded parts are still filling up; ask for 2000 ticks or more".into());
    }
    let temp = tempfile::tempdir()?;
    let dir = temp.path().join("project");
    fs::create_dir(&dir)?;
    fs::write(dir.join("work.txt"), "sound 0\n")?;
    Command::new("git").args(["init", "--quiet"]).current_dir(&dir).status()?;

    println!(
        "| Tick | RSS KiB | Open files | `outputs/` KiB | State KiB | Logs KiB | `.git` KiB \
         | ms/tick | CPU ms/tick |\n{}|",
        "|--:".repeat(9)
    );
    let (began, samples) = (Instant::now(), Vec::new());
    let meter = Meter { project: dir.clone(), began, last: (0, 0.0, 0.0), samples };
    let meter = Arc::new(Mutex::new(meter));
    let shared = Arc::clone(&meter);
    let controls =
        Controls::default().agent("stub", Stub::default()).observe(
            move |progress| match progress {
                Progress::Ticked(record) if record.tick % (ticks / ROWS) == 0 => {
                    shared.lock().expect("the meter").sample(record.tick);
                }
                Progress::Warning(warning) => eprintln!("warning: {warning}"),
                _ => {}
            },
        );
    let environment = [("PATH", env::var("PATH")?), ("HOME", temp.path().display().to_string())];
    let project = Project::builder(&dir).environment(environment).open()?;
    let flags = Layer::default()
        .with("goal", "Take one more step")
        .with("implementer", "stub")
        .with("verifier", "stub")
        .with("checks", "grep -q sound work.txt")
        .with("max_iterations", ticks);
    let record = project.create_loop("soak", &flags, &controls)?.run(&controls)?;

    println!(
        "\n{} ticks, {} kept, in {:.0?}",
        record.iteration_count,
        record.kept_count,
        began.elapsed()
    );
    assert_eq!(record.iteration_count, ticks, "it halted early: {:?}", record.history.last());
    assert!(record.kept_count.abs_diff(ticks / 2) <= 1, "half of the ticks should be kept");
    match growth(&meter.lock().expect("the meter").samples)[..] {
        [] => Ok(()),
        ref grown => Err(format!("not flat: {}", grown.join(", ")).into()),
    }
}
