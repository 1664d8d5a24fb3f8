//! Loope's commands in any order with a person's commits, amends, rebases and pushes.

use std::collections::BTreeSet;

use loope_core::git::Base;
use loope_core::landing::pull_request::{address, open};
use loope_core::landing::{History, apply};
use loope_core::record::RunKind;
use proptest::prelude::*;

use super::repository::*;
use crate::runs::sim::{Sim, config};

#[derive(Clone, Copy, Debug)]
enum Move {
    Commit,
    /// A commit with which the checks fail.
    Break,
    Amend,
    /// The same, with a message that has no trailer.
    Squash,
    /// Onto the tip of `main`.
    Rebase,
    CommitOnMain,
    /// A colleague's, to the branch of the pull request.
    Push,
    FollowUp,
    Land,
    Apply,
    PullRequest,
    Address,
}

/// Each move is about one of the runs that have a branch, and a command may be killed at a moment.
fn moves() -> impl Strategy<Value = Vec<(Move, usize, Option<usize>)>> {
    let kind = prop_oneof![
        4 => Just(Move::Commit),
        1 => Just(Move::Break),
        2 => Just(Move::Amend),
        1 => Just(Move::Squash),
        2 => Just(Move::Rebase),
        2 => Just(Move::CommitOnMain),
        2 => Just(Move::Push),
        3 => Just(Move::FollowUp),
        4 => Just(Move::Land),
        1 => Just(Move::Apply),
        4 => Just(Move::PullRequest),
        2 => Just(Move::Address),
    ];
    prop::collection::vec((kind, 0..4usize, prop::option::weighted(0.15, 0..150usize)), 1..14)
}

fn is_a_persons(word: &str) -> bool {
    word.starts_with("mine") || word.starts_with("colleague")
}

struct Day {
    repository: Repository,
    /// The words of agents' commits that a person has amended.
    amendments: BTreeSet<String>,
}

impl Day {
    fn tree_of(&self, commit: &str) -> String {
        self.repository.resolve(commit).unwrap().unwrap().tree.to_string()
    }

    /// The runs that have a branch, each with that branch.
    fn results(&self) -> Vec<(String, String)> {
        let runs = self.repository.runs.borrow();
        let records = runs.values().map(Sim::record).filter(|run| run.kind == RunKind::Run);
        records.filter(|run| run.converged).filter_map(|run| Some((run.id, run.branch?))).collect()
    }

    /// The branch of the run `id`, and those of the runs that it builds on.
    fn branches_below(&self, id: &str) -> Vec<Base> {
        let first = self.repository.record_of(id);
        let runs = std::iter::successors(Some(first), |run| {
            run.after.as_ref().map(|id| self.repository.record_of(id))
        });
        runs.filter_map(|run| run.branch).map(|name| self.repository.top(&name)).collect()
    }

    fn assert_proven(&self, tree: &str) {
        let runs = self.repository.runs.borrow();
        let converged = || runs.values().filter(|sim| sim.record().converged);
        let has_passed = |sim: &Sim| {
            let steps = sim.state.steps.iter().filter(|step| *step.plan.tree == *tree);
            steps.filter_map(|step| step.check()).any(|check| check.passed)
        };
        assert!(converged().any(has_passed), "no run has proven {tree}");
        for word in self.amendments.iter().filter(|word| words(tree).contains(&***word)) {
            let has_seen_it = |sim: &Sim| {
                let is_in_its_change = words(&sim.state.tree).contains(&**word)
                    && !words(&sim.state.start.base.tree).contains(&**word);
                is_in_its_change && sim.steps().ends_with('r')
            };
            assert!(converged().any(has_seen_it), "no reviewer has seen {word} in {tree}");
        }
    }

    /// All that people wrote on the branch of the run `id` is in `tree`. What they wrote for an earlier
    /// run may also have landed, or a warning has named it.
    fn assert_brought_or_named(&self, id: &str, tree: &str) {
        let main = self.repository.top(MAIN).tree;
        for (depth, tip) in self.branches_below(id).into_iter().enumerate() {
            let mut theirs = words(&tip.tree).into_iter().filter(|word| is_a_persons(word));
            let is_named = self.is_named(&tip.commit);
            let has_landed = |word| depth > 0 && words(&main).contains(word);
            let is_brought = theirs.all(|word| words(tree).contains(word) || has_landed(word));
            assert!(is_brought || (depth > 0 && is_named), "{tree} lacks some of {}", tip.tree);
        }
    }

    fn assert_pushes_are_landed_or_named(&self, id: &str) {
        let Some(request) = self.repository.record_of(id).pull_request else { return };
        let tip = self.repository.remote.borrow().branches[&request.branch].clone();
        let pushed = self.tree_of(&tip);
        let main = self.repository.top(MAIN).tree;
        let mut theirs = words(&pushed).into_iter().filter(|word| word.starts_with("colleague"));
        assert!(theirs.all(|word| words(&main).contains(word)) || self.is_named(&tip), "{pushed}");
    }

    fn is_named(&self, commit: &str) -> bool {
        self.repository.warnings.borrow().iter().any(|text| text.contains(&format!("{commit:.12}")))
    }

    fn a_person(&mut self, what: Move, branch: &str, word: &str) {
        let repository = &self.repository;
        match what {
            Move::Commit => _ = repository.commit_word(branch, word),
            Move::Break => _ = repository.commit_word(branch, "red"),
            Move::CommitOnMain => _ = repository.commit_word(MAIN, &format!("main-{word}")),
            Move::Rebase => repository.rebase(branch),
            Move::Amend | Move::Squash => {
                let old = repository.history(branch).pop().unwrap();
                let message = if matches!(what, Move::Amend) { &old.message } else { "Theirs" };
                repository.rewrite(branch, &with_word(&old.tree, word), message);
                // Once the agent's part has landed, a rebase leaves only the person's of a squash.
                let is_on_main = words(&repository.top(MAIN).tree).is_superset(&words(&old.tree));
                if old.message.contains("Loope-Run") && !is_on_main {
                    self.amendments.insert(word.into());
                }
            }
            _ => {
                let pushed = repository.remote.borrow().branches.clone().pop_first();
                if let Some((branch, tip)) = pushed {
                    repository.they_push(&branch, &tip, &[&format!("colleague-{word}")]);
                }
            }
        }
    }

    fn loope(&self, what: Move, id: &str, word: &str, kill: Option<usize>) {
        let repository = &self.repository;
        let local = repository.branches.borrow().clone();
        let remote = repository.remote.borrow().branches.clone();
        repository.warnings.take();
        if let Some(moment) = kill.filter(|_| !matches!(what, Move::FollowUp)) {
            repository.strike_at(moment, Meanwhile::Kill);
        }
        let handed_over = repository.command(|host| match what {
            Move::FollowUp => host.follow(id, &format!("agent-{word}")).ok().and(None),
            Move::Land => {
                let landing = host.land(id).ok().filter(|it| it.unproven.is_none());
                landing.map(|_| host.top(MAIN).commit.to_string())
            }
            Move::Apply => apply(host, id).ok().and(None),
            Move::PullRequest => open(host, id).ok().map(|run| run.pull_request.unwrap().commit),
            _ => {
                host.comment(Some("write"), word);
                address(host, id).ok().and(None)
            }
        });
        repository.script.take();

        if let Some(commit) = handed_over {
            self.assert_brought_or_named(id, &self.tree_of(&commit));
            if repository.top(MAIN) != local[MAIN] {
                self.assert_pushes_are_landed_or_named(id);
            }
        }
        for (name, before) in local {
            let now = repository.top(&name);
            assert!(now == before || name == MAIN, "{name} was moved");
            assert!(words(&now.tree).is_superset(&words(&before.tree)), "{name} has lost work");
            if now != before {
                self.assert_proven(&now.tree);
            }
        }
        let requests = repository.remote.borrow().requests.clone();
        for (name, now) in repository.remote.borrow().branches.clone() {
            let before = remote.get(&name);
            let tree = self.tree_of(&now);
            let old = before.map(|commit| self.tree_of(commit)).unwrap_or_default();
            let mut theirs = words(&old).into_iter().filter(|word| is_a_persons(word));
            let has_kept_it = theirs.all(|word| words(&tree).contains(word));
            assert!(has_kept_it, "{name} on the remote went from {old} to {tree}");
            let is_ready =
                requests.iter().any(|it| it.request.head == name && !it.request.is_draft);
            if before != Some(&now) && is_ready && kill.is_none() {
                self.assert_proven(&tree);
            }
        }
    }
}

proptest! {
    #![proptest_config(config(250))]

    #[test]
    fn no_commit_of_a_persons_is_lost_or_left_behind_unnamed_and_every_tip_is_proven(moves in moves()) {
        let mut day = Day { repository: Repository::new(), amendments: BTreeSet::new() };
        day.repository.run("a");
        for (number, (what, which, kill)) in moves.into_iter().enumerate() {
            let results = day.results();
            let (id, branch) = &results[results.len() - 1 - which % results.len()];
            let word = &format!("mine{number}");
            match what {
                Move::FollowUp | Move::Land | Move::Apply | Move::PullRequest | Move::Address => {
                    day.loope(what, id, word, kill);
                }
                _ => day.a_person(what, branch, word),
            }
        }
    }
}
