//! Measuring the kept tree, and a tick's work against it.

use super::steps::{Cut, Done, Tick};
use crate::Role;
use crate::git::TreeId;
use crate::host::{Host, Listen};
use crate::loops::config::LoopConfig;
use crate::loops::reading::{LastNumber, Reading, Unreadable};
use crate::loops::score::Score;
use crate::loops::shape::Shape;
use crate::loops::state::LoopStore;
use crate::place::StrayWrites;
use crate::proof;
use crate::record::Cause;
use crate::step::{CheckResult, Command};
use crate::text::one_line;

/// The base is measured this often to find its noise, and more often if it has some.
const RUNS_OF_THE_BASE: [usize; 2] = [3, 7];
/// A gain on a noisy score is measured this often before it is believed.
const RUNS_OF_A_GAIN: usize = 3;

#[derive(Debug, thiserror::Error)]
pub(super) enum NoScore {
    #[error("the score command failed ({}) {}", .0.ending, one_line(&.0.excerpt, 200))]
    Failed(Box<CheckResult>),
    #[error("the score command printed {0}")]
    Unreadable(#[from] Unreadable),
}

/// All in the unit of the first, and in its shape.
#[derive(Default)]
struct Samples {
    values: Vec<f64>,
    unit: Option<String>,
    shape: Option<Shape>,
}

impl Samples {
    fn add(&mut self, reading: Reading) -> Result<(), Unreadable> {
        let shape = self.shape.get_or_insert_with(|| reading.shape.clone());
        let unit = self.unit.get_or_insert_with(|| reading.unit.clone());
        self.values.push(reading.shaped_like(shape)?.in_unit(unit)?);
        Ok(())
    }
}

fn more_of_the_base(score: Score, runs: usize) -> bool {
    runs < RUNS_OF_THE_BASE[usize::from(score.noise > 0.0)]
}

impl<H: Host, S: LoopStore<Error = H::Error>> Tick<'_, H, S> {
    /// Checks and scores the kept tree, unless that is known for today's commands.
    pub(super) fn measure_the_kept_tree(&mut self) -> Done<(), H> {
        let LoopConfig { definition, settings, .. } = self.config;
        let kept = &self.state.tree;
        let cannot_start =
            |it: &CheckResult| Cut::Stopped(Cause::CheckCannotStart.because(it.complaint()));
        let mut measured = self.ticked.measured.clone().unwrap_or_default();
        if measured.checks != settings.checks {
            let logs = self.files(Role::Check).of("base");
            let all = proof::baseline(self.host, &mut self.places, settings, kept, &logs)?;
            let all = all.ok_or(Cut::Interrupted)?;
            self.ticked.notes.extend(all.notes);
            measured.failing = all.checks.into_iter().filter(|check| !check.passed).collect();
            if let Some(check) = measured.failing.iter().find(|check| check.cannot_start) {
                return Err(cannot_start(check));
            }
        }
        // Without a score to beat any work would be kept, so a missing one is tried for again.
        // An agent's score has no shape, but a command's needs one for later scores to be held to.
        let lacks_a_shape = definition.score_cmd.is_some() && measured.shape.is_none();
        let is_known = measured.best.is_some() && !lacks_a_shape;
        if measured.score_cmd != definition.score_cmd || !is_known {
            measured.best = None;
            measured.unit = None;
            measured.shape = None;
            if let Some(command) = &definition.score_cmd {
                let mut samples = Samples::default();
                match self.sample(command, kept, "base-score", &mut samples, &more_of_the_base)? {
                    Ok(score) => {
                        measured.best = Some(score);
                        measured.unit = samples.unit;
                        measured.shape = samples.shape;
                    }
                    Err(NoScore::Failed(run)) if run.cannot_start => {
                        return Err(cannot_start(&run));
                    }
                    Err(why) => self.ticked.notes.push(format!("the base has no score: {why}")),
                }
                self.ticked.base_score = measured.best.map(|best| best.value);
            }
        }
        measured.checks.clone_from(&settings.checks);
        measured.score_cmd.clone_from(&definition.score_cmd);
        self.ticked.measured = Some(measured);
        Ok(())
    }

    /// The score of the work.
    pub(super) fn measure(&mut self, command: &str) -> Done<Result<Score, NoScore>, H> {
        let definition = &self.config.definition;
        let best = self.ticked.best();
        let more = |score: Score, runs: usize| match best {
            None => more_of_the_base(score, runs),
            Some(best) => {
                let beats = score.beats(best, definition.minimize, definition.min_gain);
                beats && best.noise > 0.0 && runs < RUNS_OF_A_GAIN
            }
        };
        let unit = self.ticked.measured.as_ref().and_then(|measured| measured.unit.clone());
        let shape = self.ticked.measured.as_ref().and_then(|measured| measured.shape.clone());
        let mut samples = Samples { unit, shape, values: Vec::new() };
        let tree = self.ticked.tree.clone();
        let score = self.sample(command, &tree, "score", &mut samples, &more)?;
        if best.is_none()
            && let Some(measured) = &mut self.ticked.measured
        {
            measured.unit = samples.unit;
            measured.shape = samples.shape;
        }
        Ok(score)
    }

    /// The score of the work once more, without the caches and dependencies that agents could write.
    /// An agent could improve the score with a binary that it built by hand, which no commit would have.
    /// `None` if the workspace has nothing of the kind, or the user does without cold builds.
    pub(super) fn measure_afresh(&mut self, line: &str) -> Done<Option<Result<Score, NoScore>>, H> {
        let settings = &self.config.settings;
        if !settings.fresh_clone || self.places.untracked().is_empty() {
            return Ok(None);
        }
        self.places.start_afresh()?;
        // The score command may count on what the checks build, and its own first run may be slow.
        self.warm_up(&[&settings.checks[..], &[line.to_owned()]].concat())?;
        self.measure(line).map(Some)
    }

    /// Runs these commands on the work, only for what they build.
    pub(super) fn warm_up(&mut self, lines: &[String]) -> Done<(), H> {
        let settings = &self.config.settings;
        let tree = &self.ticked.tree.clone();
        for (number, line) in lines.iter().enumerate() {
            let files = &self.files(Role::Check).of(&format!("warm-up-{}", number + 1));
            let command = Command { settings, line, tree, files, purpose: Some("warm-up") };
            let listen = Listen::Stdout(&mut |_| {});
            let ran =
                command.run(self.host, &mut self.places, listen, &mut StrayWrites::default())?;
            ran.result.ok_or(Cut::Interrupted)?;
        }
        Ok(())
    }

    /// Runs `command` on `tree` as often as `score_runs` says, and then while there is call for `more`.
    fn sample(
        &mut self,
        line: &str,
        tree: &TreeId,
        name: &str,
        samples: &mut Samples,
        more: &dyn Fn(Score, usize) -> bool,
    ) -> Done<Result<Score, NoScore>, H> {
        let files = &self.files(Role::Check).of(name);
        let command =
            Command { settings: &self.config.settings, line, tree, files, purpose: Some("score") };
        loop {
            let runs = samples.values.len();
            if let Some(score) = Score::median(samples.values.clone())
                && runs >= self.config.definition.score_runs as usize
                && !more(score, runs)
            {
                return Ok(Ok(score));
            }
            let mut number = LastNumber::default();
            let mut written = StrayWrites::default();
            let listen = Listen::Stdout(&mut |bytes| number.push(bytes));
            let ran = command.run(self.host, &mut self.places, listen, &mut written)?;
            let run = ran.result.ok_or(Cut::Interrupted)?;
            self.ticked.notes.extend(written.notes);
            let reading = number.finish();
            if !run.passed && !is_a_count_of_none(&run, &reading) {
                return Ok(Err(NoScore::Failed(Box::new(run))));
            }
            if let Err(why) = reading.and_then(|reading| samples.add(reading)) {
                return Ok(Err(why.into()));
            }
        }
    }
}

/// `grep -c` exits with 1 when its count is 0.
fn is_a_count_of_none(run: &CheckResult, reading: &Result<Reading, Unreadable>) -> bool {
    let counts =
        run.excerpt.trim() == "0" || ["grep ", "rg "].iter().any(|it| run.command.contains(it));
    run.exit_code == Some(1) && counts && reading.as_ref().is_ok_and(|it| it.value == 0.0)
}
