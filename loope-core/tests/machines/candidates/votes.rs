//! What the choice among candidates may depend on, and what it may not.

use std::collections::BTreeSet;

use loope_core::candidates::votes::{Contender, Crossed, Opinion, choose};
use loope_core::proof::Crossing;
use loope_core::suite::Names;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, subsequence};

use super::sim::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verdict {
    Passes,
    Fails,
    DoesNotApply,
}

#[derive(Clone, Debug)]
struct Entrant {
    contender: Contender,
    /// For each of its tests, what that does on each candidate's source.
    tests: Vec<Vec<Verdict>>,
}

/// The ranges are small, so that there are ties at every level.
fn entrants() -> impl Strategy<Value = Vec<Entrant>> {
    (2..6usize).prop_flat_map(|count| {
        let verdict = prop_oneof![
            4 => Just(Verdict::Passes),
            1 => Just(Verdict::Fails),
            1 => Just(Verdict::DoesNotApply),
        ];
        let entrant = (0..2usize, 0..3u64, vec(vec(verdict, count), 0..4));
        vec(entrant, count).prop_map(|all| {
            let entrant = |(at, (missed_mutants, size, tests))| Entrant {
                contender: Contender { id: format!("000{at}-run"), missed_mutants, size },
                tests,
            };
            all.into_iter().enumerate().map(entrant).collect()
        })
    })
}

fn contenders(entrants: &[Entrant]) -> Vec<Contender> {
    entrants.iter().map(|it| it.contender.clone()).collect()
}

fn crossed(entrants: &[Entrant]) -> Vec<Crossed> {
    let mut all = Vec::new();
    for author in entrants {
        for (at, source) in entrants.iter().enumerate() {
            let those_that = |verdict| {
                let tests = author.tests.iter().enumerate().filter(|(_, on)| on[at] == verdict);
                let mut names = Names::default();
                names.listed = tests.map(|(nth, _)| format!("tests.py::test_{nth}")).collect();
                names.count = names.listed.len() as u64;
                names
            };
            all.push(Crossed {
                tests_of: author.contender.id.clone(),
                source_of: source.contender.id.clone(),
                found: Crossing {
                    passed: those_that(Verdict::Passes),
                    failed: those_that(Verdict::Fails),
                    output: String::new(),
                },
            });
        }
    }
    all.retain(|it| it.tests_of != it.source_of);
    all
}

fn opinion(entrants: &[Entrant], pick: Option<Index>) -> Opinion {
    match pick {
        Some(pick) => {
            Opinion::Picks { id: pick.get(entrants).contender.id.clone(), reason: String::new() }
        }
        None => Opinion::None("no answer".into()),
    }
}

/// The candidates that share the first place in votes, then mutants, then size.
fn best(entrants: &[Entrant]) -> BTreeSet<&String> {
    let rank = |at: usize| {
        let others = entrants.iter().enumerate().filter(|(other, _)| *other != at);
        let against = others.filter(|(_, it)| it.tests.iter().any(|on| on[at] == Verdict::Fails));
        (against.count(), entrants[at].contender.missed_mutants, entrants[at].contender.size)
    };
    let first = (0..entrants.len()).map(rank).min();
    let best = (0..entrants.len()).filter(|&at| Some(rank(at)) == first);
    best.map(|at| &entrants[at].contender.id).collect()
}

fn shuffled<T>(items: Vec<T>, seed: u64) -> Vec<T> {
    let mut items = Vec::from_iter(items.into_iter().enumerate());
    items.sort_by_key(|(at, _)| mix(&[*at as u64, seed]));
    items.into_iter().map(|(_, item)| item).collect()
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn the_order_of_the_candidates_decides_only_exact_ties(
        entrants in entrants(),
        pick in proptest::option::weighted(0.2, any::<Index>()),
        seed: u64,
    ) {
        let opinion = opinion(&entrants, pick);
        let one = choose(&contenders(&entrants), &crossed(&entrants), &opinion);
        let contenders = shuffled(contenders(&entrants), seed);
        let mut other = choose(&contenders, &shuffled(crossed(&entrants), seed), &opinion);
        if pick.is_none() {
            let best = best(&entrants);
            prop_assert!(best.contains(&one.winner) && best.contains(&other.winner));
            other.winner.clone_from(&one.winner);
        }
        prop_assert_eq!(one, other);
    }

    #[test]
    fn copying_a_test_changes_no_vote(
        mut entrants in entrants(),
        pick in proptest::option::weighted(0.2, any::<Index>()),
        author: Index,
        test: Index,
        copies in 1..60usize,
    ) {
        let opinion = opinion(&entrants, pick);
        let before = choose(&contenders(&entrants), &crossed(&entrants), &opinion);
        let tests = &mut author.get_mut(&mut entrants).tests;
        if !tests.is_empty() {
            tests.extend(vec![test.get(tests).clone(); copies]);
        }
        let after = choose(&contenders(&entrants), &crossed(&entrants), &opinion);
        prop_assert_eq!(before.failed_by, after.failed_by);
        prop_assert_eq!(before.winner, after.winner);
        prop_assert_eq!(before.why, after.why);
    }
}

const WORDS: [&str; 6] =
    ["a !five", "b +five", "c", "d +five !six", "e +six !five", "f +five +six +seven"];

proptest! {
    #![proptest_config(config(20))]

    /// A real reviewer favours a position, so the order must not show in its prompt either.
    #[test]
    fn a_reviewer_that_always_picks_the_first_picks_the_same_in_any_order(
        words in subsequence(&WORDS, 2..5), seed: u64,
    ) {
        let play = |words: Vec<&str>| {
            let set = SimSet::new(|s| s.best_of = Some(words.len() as u32))
                .with_named_tests("base")
                .turns(Vec::from_iter(words.into_iter().map(edit)))
                .picking(|_| say(r#"{"pick": "A"}"#));
            set.begin();
            (set.lead(), set.paid_picks().remove(0).prompt)
        };
        prop_assert_eq!(play(words.clone()), play(shuffled(words, seed)));
    }
}
