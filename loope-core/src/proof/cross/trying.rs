//! Running a candidate's tests on another's source, and telling what that shows.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::author::Author;
use super::missing::{did_not_build, missing_names};
use crate::git::TreeId;
use crate::host::{Exit, Files, Host};
use crate::place::Places;
use crate::proof::checker::{Abort, Abortable, unless_interrupted};
use crate::proof::subject::CheckOnWork;
use crate::settings::Settings;
use crate::step::{Command, Ran};
use crate::suite::{Difference, Names, Pace, Status, Watch, leaf};
use crate::text::files::only_inspects;
use crate::text::paths::listed;
use crate::text::start_of;

/// Python reports one missing import at a time, and a compiler imports before functions.
const MOST_PRUNINGS: usize = 4;
/// A source that makes a test hang must not cost the whole `check_timeout` for each rival. Its tests get
/// this long, and [`SLOWER`] times what the whole check took on their own source.
const LEAST_TIME: Duration = Duration::from_secs(60);
const SLOWER: u32 = 5;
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
    let tree = author.on_the_source_of(host, other, &BTreeSet::new())?;
    if tree == *other.subject.tree {
        return Ok(Some(as_on_its_own_source(author)));
    }
    let unwanted = author.with_their_users(&author.names_lacking_in(host, other)?);
    let mut trial =
        Trial { host, places, author, tree, unwanted, logs, purpose, runs: 0, looks: 0 };
    if author.has_tests_in_javascript() {
        trial.prune(other, BTreeSet::new())?;
    }
    let mut crossing = Crossing::default();
    for prunings in 0..=MOST_PRUNINGS {
        let mut found = Found { crossing, missed_by_the_build: None };
        if unless_interrupted(trial.run_the_checks(&mut found))?.is_none() {
            return Ok(None);
        }
        crossing = found.crossing;
        let Some(missed) = found.missed_by_the_build.filter(|_| prunings < MOST_PRUNINGS) else {
            break;
        };
        // If taking out the missing names changes nothing, both candidates may have a helper of one
        // name with different parameters. Then every name that the author made up goes.
        if !trial.prune(other, missed)? && !trial.prune(other, author.made_up_names())? {
            break;
        }
    }
    crossing.passed = crossing.passed.less(&crossing.failed);
    Ok(Some(crossing))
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
    /// The names that the other source lacks, with those of the tests and helpers that use them.
    unwanted: BTreeSet<String>,
    logs: &'a Files,
    purpose: &'a str,
    runs: usize,
    looks: usize,
}

struct Found {
    crossing: Crossing,
    /// Set if some tests did not load or build, to the names that were reported missing.
    missed_by_the_build: Option<BTreeSet<String>>,
}

impl Found {
    fn did_not_build(&mut self, output: &str) {
        self.missed_by_the_build.get_or_insert_default().extend(missing_names(output));
    }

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
    /// Takes out whatever uses `names`, or one that is unwanted already. False if there is nothing.
    fn prune(&mut self, other: &Author, mut names: BTreeSet<String>) -> Result<bool, H::Error> {
        names.append(&mut self.unwanted);
        self.unwanted = self.author.with_their_users(&names);
        let pruned = self.author.on_the_source_of(self.host, other, &self.unwanted)?;
        Ok(std::mem::replace(&mut self.tree, pruned) != self.tree)
    }

    fn run_the_checks(&mut self, found: &mut Found) -> Abortable<(), H> {
        let checks: Vec<_> = self.author.subject.each_check().collect();
        for (at, &check) in checks.iter().enumerate() {
            let may_be_a_build = checks[at..].iter().any(|later| later.result.tests.is_some());
            match &check.result.tests {
                Some(own) => self.by_name(check, own, found)?,
                None if is_a_linter(check.line) => {}
                None if may_be_a_build => {
                    let ran = self.run(check, &Watch::default())?;
                    if !has_passed(&ran) {
                        found.did_not_build(&ran.excerpt);
                        break;
                    }
                }
                None => self.by_exit_code(check, found)?,
            }
        }
        Ok(())
    }

    /// Runs the author's tests under a check that names its tests. `own` has their results on the
    /// author's source.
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
                // It uses a name that this source lacks, so it does not apply.
                Status::Failed if self.unwanted.contains(leaf(&id)) => {}
                // The source has passed the base's tests, so whatever else fails is the author's too.
                Status::Failed if (is_the_authors || !is_picked) && !own.known.has(&id) => {
                    suspects.push(id);
                }
                _ => {}
            }
        }
        if never_ended(&ran, own) && suspects.is_empty() {
            let again = self.run(check, &watch)?;
            if never_ended(&again, own) {
                let all = names_of([format!("{} (which hang or crash)", id_of_all(author))]);
                found.fail(&all, &format!("The tests did not get to their end.\n{}", ran.excerpt));
            }
        } else if ran.results.is_empty()
            || (reported < ids.count && (reported == 0 || ran.results.has_a_failed_group()))
        {
            found.did_not_build(&ran.excerpt);
        } else if suspects.is_empty() && reported >= ids.count {
            found.crossing.passed.join(&names_of([id_of_all(author)]));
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
        let missed = self.author.own_names_missed_in(&ran.excerpt, &self.unwanted);
        if missed.is_empty() {
            if !suspects.is_empty() {
                found.fail(&names_of(suspects), &ran.excerpt);
            }
            return Ok(());
        }
        let before = suspects.len();
        // A function that the requirement asks for is in every test, and tells none from another.
        let missed = missed.into_iter().filter(|name| self.author.has_made_up(name));
        let users = self.author.with_their_users(&missed.collect());
        suspects.retain(|id| !users.contains(leaf(id)));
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
            found.did_not_build(&ran.excerpt);
        } else if ran.exit.is_some()
            && self.author.own_names_missed_in(&ran.excerpt, &self.unwanted).is_empty()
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
        let enough = LEAST_TIME + Duration::from_millis(check.result.elapsed_ms) * SLOWER;
        let allowed = command.settings.command_timeout().map_or(enough, |limit| limit.min(enough));
        let settings = &Settings { check_timeout: Some(allowed), ..command.settings.clone() };
        let command = Command { settings, ..command };
        let ran = command.try_out(self.host, self.places, watch, &|_| false, &ending)?;
        if ran.result.is_none() { Err(Abort::Interrupted) } else { Ok(ran) }
    }
}

/// Whether `check` only reads the source. `mypy tests/test_fee.py` does, although its path says "test".
fn is_a_linter(check: &str) -> bool {
    let words = check.split_whitespace().filter(|word| !word.contains(['/', '.']));
    only_inspects(check)
        || (!check.contains(['&', ';']) && only_inspects(&Vec::from_iter(words).join(" ")))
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
        _ if matches!(ran.exit, Some(Exit::TimedOut | Exit::Idle)) => "they do not end".into(),
        (0, 0) if ran.results.has_a_failed_group() => "they do not load".into(),
        (0, 0) => ran.result.as_ref().map(|result| result.ending.clone()).unwrap_or_default(),
        (passed, 0) => format!("{passed} passing"),
        (passed, failed) => format!("{passed} passing, {failed} failing"),
    }
}
