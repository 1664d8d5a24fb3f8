//! Running a candidate's tests on another's source, and telling what that shows.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::author::Author;
use super::missing::{did_not_build, missing_names};
use crate::git::TreeId;
use crate::host::{Exit, Files, Host};
use crate::place::Places;
use crate::proof::checker::{Abort, Abortable, unless_interrupted};
use crate::proof::subject::CheckOnWork;
use crate::step::Ran;
use crate::suite::{Difference, Names, Pace, Status, Watch};
use crate::text::files::only_inspects;
use crate::text::paths::listed;
use crate::text::start_of;

/// A compiler reports missing imports, then missing functions, then what their removal leaves unused.
const MOST_PRUNINGS: usize = 3;
/// How often failing tests are run again, to confirm them and to tell whose error an output has.
const MOST_SECOND_LOOKS: usize = 24;
const LONGEST_OUTPUT: usize = 3 * 1024;

/// What one candidate's tests did on another's source. A test that does not apply there is in neither
/// list. Journals store this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Crossing {
    pub passed: Names,
    /// Each of these has failed twice.
    pub failed: Names,
    /// Says how they failed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub output: String,
}

/// Runs the tests of `author` on the source of `other`. `purpose` names that in the feed. `None` if it
/// was interrupted.
pub(crate) fn cross<H: Host>(
    host: &mut H,
    places: &mut Places<H>,
    author: &Author,
    other: &Author,
    logs: &Files,
    purpose: &str,
) -> Result<Option<Crossing>, H::Error> {
    if !author.has_tests() {
        return Ok(Some(Crossing::default()));
    }
    let mut missing = BTreeSet::new();
    let tree = author.on_the_source_of(host, other, &missing)?;
    if tree == *other.subject.tree {
        return Ok(Some(as_on_its_own_source(author)));
    }
    let mut trial = Trial { host, places, author, tree, logs, purpose, runs: 0, looks: 0 };
    let mut prunings = 0;
    loop {
        let Some(found) = unless_interrupted(trial.run_the_checks())? else { return Ok(None) };
        let known = missing.len();
        missing.extend(found.missed_by_the_build);
        if missing.len() == known || prunings == MOST_PRUNINGS {
            return Ok(Some(found.crossing));
        }
        let pruned = author.on_the_source_of(trial.host, other, &missing)?;
        if pruned == trial.tree {
            return Ok(Some(found.crossing));
        }
        trial.tree = pruned;
        prunings += 1;
    }
}

/// The other candidate has the very same tests, and has passed them.
fn as_on_its_own_source(author: &Author) -> Crossing {
    let mut passed: Names = author.subject.each_check().map(|check| author.ids_in(check)).collect();
    passed.add(|| id_of_all(author));
    Crossing { passed, ..Crossing::default() }
}

/// Stands for the author's tests together, where there is no name for the one that fails.
fn id_of_all(author: &Author) -> String {
    let files = &author.test_files;
    format!("::{}", if files.is_empty() { "its new tests".into() } else { listed(files) })
}

struct Trial<'a, H: Host> {
    host: &'a mut H,
    places: &'a mut Places<H>,
    author: &'a Author<'a>,
    tree: TreeId,
    logs: &'a Files,
    purpose: &'a str,
    runs: usize,
    looks: usize,
}

#[derive(Default)]
struct Found {
    crossing: Crossing,
    /// The names for want of which some tests did not run at all.
    missed_by_the_build: BTreeSet<String>,
}

impl Found {
    fn fail(&mut self, tests: &Names, output: &str) {
        self.crossing.failed.join(tests);
        if self.crossing.output.is_empty() {
            self.crossing.output = start_of(output, LONGEST_OUTPUT).into();
        }
    }
}

fn names_of(ids: impl IntoIterator<Item = String>) -> Names {
    let mut names = Names::default();
    ids.into_iter().for_each(|id| names.add(|| id));
    names
}

impl<H: Host> Trial<'_, H> {
    fn run_the_checks(&mut self) -> Abortable<Found, H> {
        let author = self.author;
        let checks: Vec<_> = author.subject.each_check().collect();
        let mut found = Found::default();
        for (at, &check) in checks.iter().enumerate() {
            let may_be_a_build = checks[at..].iter().any(|later| later.result.tests.is_some());
            match &check.result.tests {
                Some(own) => self.by_name(check, own, &mut found)?,
                None if only_inspects(check.line) => {}
                None if may_be_a_build => {
                    let ran = self.run(check, &Watch::default())?;
                    if !has_passed(&ran) {
                        found.missed_by_the_build = missing_names(&ran.excerpt);
                        break;
                    }
                }
                None => self.by_exit_code(check, &mut found)?,
            }
        }
        found.crossing.passed = found.crossing.passed.less(&found.crossing.failed);
        Ok(found)
    }

    /// `own` is how the check did on the author's own source.
    fn by_name(
        &mut self,
        check: CheckOnWork,
        own: &Difference,
        found: &mut Found,
    ) -> Abortable<(), H> {
        let author = self.author;
        let ids = author.ids_in(check);
        if ids.is_empty() && author.knows_its_ids() {
            return Ok(());
        }
        let picked = Watch::only(ids);
        let is_picked = picked.is_some();
        let watch = picked.unwrap_or(Watch::all(Pace::GoOn));
        let ran = self.run(check, &watch)?;
        let mut suspects = Vec::new();
        let mut reported = 0;
        for (status, id) in ran.results.iter().filter(|(_, id)| id.contains("::")) {
            let is_the_authors = ids.has(&id) || (!is_picked && author.has_written(&id));
            reported += u64::from(is_the_authors);
            match status {
                Status::Passed if is_the_authors => found.crossing.passed.add(|| id),
                // The source has passed the base's tests, so whatever else fails is the author's too.
                Status::Failed if (is_the_authors || !is_picked) && !own.known.has(&id) => {
                    suspects.push(id);
                }
                _ => {}
            }
        }
        let all = names_of([id_of_all(author)]);
        if never_ended(&ran, own) && suspects.is_empty() {
            if never_ended(&self.run(check, &watch)?, own) {
                found.fail(&all, &format!("The tests did not get to their end.\n{}", ran.excerpt));
            }
        } else if reported < ids.count || ran.results.is_empty() {
            found.missed_by_the_build.extend(missing_names(&ran.excerpt));
        } else if suspects.is_empty() {
            found.crossing.passed.join(&all);
        }
        self.look_again(check, own, suspects, found)
    }

    /// Runs the `suspects` once more, since a flaky test is no vote. An output does not say which test
    /// missed a name, so if it shows that one did, they run in ever smaller groups.
    fn look_again(
        &mut self,
        check: CheckOnWork,
        own: &Difference,
        mut suspects: Vec<String>,
        found: &mut Found,
    ) -> Abortable<(), H> {
        if suspects.is_empty() || self.looks == MOST_SECOND_LOOKS {
            return Ok(());
        }
        self.looks += 1;
        let picked = Watch::only(&names_of(suspects.clone())).filter(|_| own.endings.can_pick());
        let can_divide = picked.is_some();
        let ran = self.run(check, &picked.unwrap_or(Watch::all(Pace::GoOn)))?;
        suspects.retain(|id| ran.results.has(id, Status::Failed));
        let missed = self.author.own_names_missed_in(&ran.excerpt);
        if missed.is_empty() {
            if !suspects.is_empty() {
                found.fail(&names_of(suspects), &ran.excerpt);
            }
            return Ok(());
        }
        let before = suspects.len();
        suspects.retain(|id| !self.author.plainly_uses(id, &missed));
        if !can_divide || before == 1 {
            return Ok(());
        }
        let second_half = if suspects.len() == before { before / 2 } else { suspects.len() };
        let rest = suspects.split_off(second_half);
        self.look_again(check, own, suspects, found)?;
        self.look_again(check, own, rest, found)
    }

    fn by_exit_code(&mut self, check: CheckOnWork, found: &mut Found) -> Abortable<(), H> {
        let all = names_of([id_of_all(self.author)]);
        let ran = self.run(check, &Watch::default())?;
        if has_passed(&ran) {
            found.crossing.passed.join(&all);
        } else if did_not_build(&ran.excerpt) {
            found.missed_by_the_build.extend(missing_names(&ran.excerpt));
        } else if ran.exit.is_some()
            && self.author.own_names_missed_in(&ran.excerpt).is_empty()
            && !has_passed(&self.run(check, &Watch::default())?)
        {
            found.fail(&all, &ran.excerpt);
        }
        Ok(())
    }

    fn run(&mut self, check: CheckOnWork, watch: &Watch) -> Abortable<Ran, H> {
        self.runs += 1;
        let files = &self.logs.of(&format!("run-{}", self.runs));
        let command = self.author.subject.command(check, &self.tree, files, self.purpose);
        let ran = command.try_out(self.host, self.places, watch, &|_| false, &ending)?;
        if ran.result.is_none() { Err(Abort::Interrupted) } else { Ok(ran) }
    }
}

fn has_passed(ran: &Ran) -> bool {
    ran.exit == Some(Exit::Code(0))
}

/// The source made a test hang or crash. `own` is how the runners ended on the author's source.
fn never_ended(ran: &Ran, own: &Difference) -> bool {
    let has_crashed = ran.results.endings.unfinished > own.endings.unfinished
        && !did_not_build(&ran.excerpt)
        && missing_names(&ran.excerpt).is_empty();
    has_crashed || matches!(ran.exit, Some(Exit::TimedOut | Exit::Idle | Exit::OutputLimit))
}

/// For the feed. The runners were told to go on past failures, so their exit code says little.
fn ending(ran: &Ran) -> String {
    let tests = |wanted| {
        ran.results.iter().filter(|(status, id)| *status == wanted && id.contains("::")).count()
    };
    match (tests(Status::Passed), tests(Status::Failed)) {
        (0, 0) if ran.results.has_a_failed_group() => "they do not load".into(),
        (0, 0) => ran.result.as_ref().map(|result| result.ending.clone()).unwrap_or_default(),
        (passed, 0) => format!("{passed} passing"),
        (passed, failed) => format!("{passed} passing, {failed} failing"),
    }
}
