//! Who wins, given what each candidate's tests did on the others' source.
//!
//! A candidate's tests are one vote, however many they are, and it counts against each source on which
//! one of them fails. Votes are not counted in favour: a candidate whose tests apply only to itself
//! would gain by that, and one with no tests would lose although it may be right.

use std::collections::{BTreeMap, BTreeSet};

use crate::record::candidate::{in_words, short_name};
use crate::record::{Disagreement, Record};
pub use crate::run::comparison::{Choice, Crossed};
use crate::suite::name;

const MOST_DISAGREEMENTS: usize = 50;
/// Work that no test reaches gets no mutants, since it would miss them all.
const ALL_MUTANTS: usize = usize::MAX;

/// A candidate that may win.
#[derive(Clone, Debug, PartialEq)]
pub struct Contender {
    pub id: String,
    pub missed_mutants: usize,
    /// The lines that its change adds and removes.
    pub size: u64,
}

impl Contender {
    pub(super) fn of(run: &Record) -> Self {
        let missed = run.mutants.as_ref().map_or(0, |mutants| mutants.missed.len());
        Self {
            id: run.id.clone(),
            missed_mutants: if run.checked { missed } else { ALL_MUTANTS },
            size: run.stat.added.saturating_add(run.stat.removed),
        }
    }

    /// Whether any test speaks for it, its own or another's. A source that does not even load gets no
    /// vote against it, and must not win for that.
    fn is_tested(&self, crossed: &[Crossed]) -> bool {
        let passes = |it: &Crossed| it.source_of == self.id && !it.found.passed.is_empty();
        self.missed_mutants != ALL_MUTANTS || crossed.iter().any(passes)
    }
}

/// What came of asking the reviewer.
#[derive(Clone, Debug, PartialEq)]
pub enum Opinion {
    /// With the reviewer's reason, which may be empty.
    Picks { id: String, reason: String },
    /// With why there is no pick, such as "the reviewer gave no clear answer".
    None(String),
}

/// The reviewer's pick wins, since the tests of a majority can be wrong. Without one, and among those
/// that some test speaks for, the fewest votes against win, then the fewest missed mutants, then the
/// smallest change, and then the first.
pub fn choose(contenders: &[Contender], crossed: &[Crossed], opinion: &Opinion) -> Choice {
    let failed_by = votes_against(crossed);
    let against = |id: &str| failed_by.get(id).map_or(0, Vec::len);
    let rank = |it: &Contender| (against(&it.id), it.missed_mutants, it.size);
    let (tested, untested): (Vec<_>, Vec<_>) =
        contenders.iter().partition(|it| it.is_tested(crossed));
    let (contenders, untested) =
        if tested.is_empty() { (untested, tested) } else { (tested, untested) };
    let Some(best) = contenders.iter().min_by_key(|it| rank(it)) else { return Choice::default() };

    let (winner, why) = match opinion {
        Opinion::Picks { id, reason } => {
            let mut why = String::from("the reviewer picked it");
            if let Some(voters) = failed_by.get(id).filter(|_| against(id) > against(&best.id)) {
                let voters = in_words(voters.iter().map(|id| short_name(id)).collect());
                why += &format!(", although tests of {voters} fail on it");
            }
            (id, if reason.is_empty() { why } else { format!("{why}: {reason}") })
        }
        Opinion::None(why_not) => {
            let (votes, missed, size) = rank(best);
            let others = || contenders.iter().filter(|it| it.id != best.id).map(|it| rank(it));
            let why = if contenders.len() == 1 {
                "it is the only one that is left"
            } else if others().all(|other| other.0 > votes) {
                "it has the fewest votes against it from the others' tests"
            } else if others().all(|other| (other.0, other.1) > (votes, missed)) {
                "the votes leave a tie, and its tests miss the fewest mutants"
            } else if others().all(|other| other > (votes, missed, size)) {
                "the votes and the mutants leave a tie, and it is the smallest change"
            } else {
                "it is the first of those that tie in votes, mutants and size"
            };
            let untested = in_words(untested.iter().map(|it| short_name(&it.id)).collect());
            let left_out = match untested.is_empty() {
                true => String::new(),
                false => format!("no test speaks for {untested}, and "),
            };
            (&best.id, format!("{left_out}{why}; {why_not}"))
        }
    };
    Choice { winner: winner.clone(), why, disagreements: disagreements(crossed), failed_by }
}

fn votes_against(crossed: &[Crossed]) -> BTreeMap<String, Vec<String>> {
    let mut votes = BTreeMap::<_, BTreeSet<_>>::new();
    for it in crossed.iter().filter(|it| !it.found.failed.is_empty()) {
        votes.entry(it.source_of.clone()).or_default().insert(it.tests_of.clone());
    }
    votes.into_iter().map(|(id, voters)| (id, Vec::from_iter(voters))).collect()
}

/// Each test that fails on some source. Tests that divide the candidates in different ways come first,
/// so that a hundred cases of one test do not hide another.
pub(super) fn disagreements(crossed: &[Crossed]) -> Vec<Disagreement> {
    let failing =
        crossed.iter().flat_map(|it| it.found.failed.listed.iter().map(|id| (id, &it.tests_of)));
    let mut all: Vec<Disagreement> = Vec::new();
    let mut by_outcome = BTreeMap::new();
    for (id, author) in BTreeSet::from_iter(failing) {
        let own = || crossed.iter().filter(|it| it.tests_of == *author);
        let passing = own().filter(|it| it.found.passed.has(id)).map(|it| &it.source_of);
        let passes_on = BTreeSet::from_iter(passing.chain([author]).cloned());
        let failing = own().filter(|it| it.found.failed.has(id));
        let fails_on = BTreeSet::from_iter(failing.map(|it| it.source_of.clone()));
        // Several candidates often write the same test.
        let at =
            *by_outcome.entry((name(id), passes_on.clone(), fails_on.clone())).or_insert(all.len());
        if at == all.len() {
            all.push(Disagreement {
                test: name(id).into(),
                written_by: Vec::new(),
                passes_on: Vec::from_iter(passes_on),
                fails_on: Vec::from_iter(fails_on),
            });
        }
        if let Err(place) = all[at].written_by.binary_search(author) {
            all[at].written_by.insert(place, author.clone());
        }
    }
    let mut seen = BTreeMap::<_, usize>::new();
    let mut ranked = Vec::new();
    for it in all {
        let alike = seen.entry((it.passes_on.clone(), it.fails_on.clone())).or_default();
        *alike += 1;
        ranked.push((*alike, it));
    }
    ranked.sort_by_key(|(nth, _)| *nth);
    ranked.into_iter().map(|(_, it)| it).take(MOST_DISAGREEMENTS).collect()
}

#[test]
fn work_that_no_test_reaches_loses_to_work_with_a_missed_mutant_or_a_vote_against_it() {
    use crate::record::{MissedMutant, Mutants};

    let untested = Record { id: "untested".into(), ..Record::default() };
    let mutants =
        Some(Mutants { caught: 3, missed: vec![MissedMutant::default()], ..Mutants::default() });
    let tested = Record { id: "tested".into(), checked: true, mutants, ..Record::default() };
    let contenders = [&untested, &tested].map(Contender::of);
    let no_pick = Opinion::None("no pick".into());
    let crossed = |source: &str, has_passed: bool| {
        let mut it =
            Crossed { tests_of: "third".into(), source_of: source.into(), ..Crossed::default() };
        let names = if has_passed { &mut it.found.passed } else { &mut it.found.failed };
        names.add(|| "test_fee.py::test_free".into());
        it
    };
    assert_eq!(choose(&contenders, &[crossed("untested", true)], &no_pick).winner, "tested");

    let choice = choose(&contenders, &[crossed("tested", false)], &no_pick);
    assert_eq!(
        choice.why,
        "no test speaks for untested, and it is the only one that is left; no pick"
    );
    let both = [crossed("tested", false), crossed("untested", true)];
    assert_eq!(choose(&contenders, &both, &no_pick).winner, "untested");
}
