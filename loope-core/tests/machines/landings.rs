//! Landings on a simulated branch, each proof a whole run on the simulated host.
//!
//! A tree is a set of words, and a change adds its own. `a` fails beside `x`, and `b` conflicts with
//! `y`, until the implementer adds `mended`.

use std::collections::BTreeSet;

use loope_core::Usage;
use loope_core::git::{Base, CommitId, TreeId};
use loope_core::landing::{Commit, Ending, LANDED, Link, Merged, Target, land};
use loope_core::record::{Landed, Record};
use loope_core::run::{self, Merge};
use proptest::prelude::*;

use crate::runs::sim::*;

fn words(tree: &str) -> BTreeSet<&str> {
    tree.split('+').collect()
}

fn tree<'a>(words: impl IntoIterator<Item = &'a str>) -> TreeId {
    TreeId::new(Vec::from_iter(BTreeSet::from_iter(words)).join("+"))
}

fn as_base(commit: &Commit) -> Base {
    Base { commit: commit.id.clone(), tree: commit.tree.clone(), uncommitted: false }
}

fn on_top(parent: Base, id: &str, tree: TreeId, message: &str) -> Commit {
    Commit { id: CommitId::new(id), tree, message: message.into(), parent }
}

fn result(parent: Base, word: &str) -> Link {
    let tree = tree(words(&parent.tree).into_iter().chain([word]));
    let message = format!("Add {word}\n\nLoope-Run: {word}\nLoope-Outcome: converged\n");
    Link::of(on_top(parent, word, tree, &message)).unwrap()
}

/// Three runs to land. The second builds on the first.
fn chain(which: usize) -> Vec<Link> {
    let first = result(base("0"), "a");
    let second = result(as_base(&first.commit), "c");
    [vec![first.clone()], vec![first, second], vec![result(base("0"), "b")]][which].clone()
}

#[derive(Clone, Copy, Debug)]
enum Meanwhile {
    Nothing,
    Kill,
    Commit(&'static str),
    Land(usize),
    /// The next proof dies at this act of its host's.
    KillProof(usize),
    /// The next proof's implementer changes nothing.
    GiveUp,
}

#[derive(Default)]
struct Branch {
    commits: Vec<Commit>,
    /// Each with the result that it is for.
    proofs: Vec<(CommitId, Sim)>,
    noted: Vec<(Link, Landed)>,
    /// What happens before and after each of a landing's acts, last first.
    script: Vec<Meanwhile>,
    dies_at: Option<usize>,
    gives_up: bool,
}

impl Branch {
    fn top(&self) -> Base {
        self.commits.last().map_or(base("0"), as_base)
    }

    fn add(&mut self, tree: TreeId, message: &str) -> CommitId {
        let commit = on_top(self.top(), &format!("commit {}", self.commits.len()), tree, message);
        self.commits.push(commit);
        self.top().commit
    }

    fn pause(&mut self) -> Result<(), String> {
        match self.script.pop().unwrap_or(Meanwhile::Nothing) {
            Meanwhile::Nothing => {}
            Meanwhile::Kill => return Err("killed".into()),
            Meanwhile::Commit(word) => {
                drop(self.add(tree(words(&self.top().tree).into_iter().chain([word])), "Theirs"))
            }
            Meanwhile::Land(which) => drop(land(self, &chain(which))),
            Meanwhile::KillProof(act) => self.dies_at = Some(act),
            Meanwhile::GiveUp => self.gives_up = true,
        }
        Ok(())
    }

    fn act<T>(&mut self, act: impl FnOnce(&mut Self) -> T) -> Result<T, String> {
        self.pause()?;
        let done = act(self);
        self.pause().map(|()| done)
    }

    fn record(&self, at: usize) -> Record {
        let mut record = self.proofs[at].1.record();
        (record.id, record.commit) = (at.to_string(), Some(at.to_string()));
        record
    }

    fn drive(&mut self, at: usize) -> Result<Record, String> {
        let sim = &mut self.proofs[at].1;
        sim.world.fault = self.dies_at.take().map(|act| (sim.world.acts + act, Fault::Error));
        while sim.advance()? {}
        self.act(|branch| branch.record(at))
    }

    fn bringing(&self, link: &Link) -> Vec<&Commit> {
        let trailer = format!("{LANDED}: {}\n", link.commit.id);
        self.commits.iter().filter(|commit| commit.message.ends_with(&trailer)).collect()
    }

    fn is_proven(&self, commit: &Commit, link: &Link) -> bool {
        let trees = (&commit.parent.tree, &commit.tree);
        let proves = |(_, sim): &(_, Sim)| {
            let checked = sim.state.steps.iter().filter(|step| step.plan.tree == commit.tree);
            let is_reviewed = sim.record().iterations == 0 || sim.steps().ends_with('r');
            sim.record().converged
                && (&sim.state.start.base.tree, &sim.state.tree) == trees
                && checked.filter_map(|step| step.check()).any(|check| check.passed)
                && is_reviewed
        };
        (&link.commit.parent.tree, &link.commit.tree) == trees || self.proofs.iter().any(proves)
    }
}

impl Target for Branch {
    type Error = String;

    fn name(&self) -> &str {
        "main"
    }

    fn tip(&mut self) -> Result<Base, String> {
        self.act(|branch| branch.top())
    }

    fn landed_as(&mut self, link: &Link, tip: &Base) -> Result<Option<CommitId>, String> {
        self.act(|branch| {
            let height = |id: &CommitId| branch.commits.iter().position(|commit| commit.id == *id);
            let found = branch.bringing(link).pop().map(|commit| commit.id.clone());
            found.filter(|id| height(id) <= height(&tip.commit))
        })
    }

    fn landings(&mut self, link: &Link, tip: &Base) -> Result<Vec<Record>, String> {
        self.act(|branch| {
            let height = |id: &str| branch.commits.iter().position(|commit| *commit.id == *id);
            let own =
                (0..branch.proofs.len()).rev().filter(|&at| branch.proofs[at].0 == link.commit.id);
            own.map(|at| branch.record(at))
                .filter(|it| height(&it.base) <= height(&tip.commit))
                .collect()
        })
    }

    fn commit(&mut self, id: &str) -> Result<Commit, String> {
        let state = &self.proofs[id.parse::<usize>().unwrap()].1.state;
        Ok(on_top(state.start.base.clone(), id, state.tree.clone(), ""))
    }

    fn merge(&mut self, tip: &Base, change: &Commit) -> Result<Merged, String> {
        let added = &words(&change.tree) - &words(&change.parent.tree);
        let mut all = &words(&tip.tree) | &added;
        let meet = |one, other| all.contains(one) && all.contains(other) && !all.contains("mended");
        let (fails, conflicts) = (meet("a", "x"), meet("b", "y"));
        all.extend(fails.then_some("red").into_iter().chain(conflicts.then_some("<<<")));
        self.act(|_| Merged {
            tree: tree(all),
            conflicts: Vec::from_iter(conflicts.then(|| "file".into())),
            ..Merged::default()
        })
    }

    fn check_the_way(&mut self, _: &Base, _: &TreeId) -> Result<(), String> {
        self.pause()
    }

    fn prove(
        &mut self,
        (link, _): (&Link, &Commit),
        (tip, merged): (&Base, Merged),
        _: &[Record],
    ) -> Result<Record, String> {
        let sound = words(&merged.tree).into_iter().filter(|word| !["red", "<<<"].contains(word));
        let turn = if std::mem::take(&mut self.gives_up) {
            say("No.")
        } else {
            edit(&tree(sound.chain(["mended"])))
        };
        let merge = Merge {
            proven: link.commit.tree.clone(),
            conflicts: merged.conflicts,
            ..Merge::default()
        };
        let start = run::Start::landing(
            &Sim::new(|_| ()).state,
            tip,
            Base { tree: merged.tree.clone(), ..tip.clone() },
            merge,
            Usage::default(),
            run::Confinement::Unconfined,
        );
        self.proofs.push((
            link.commit.id.clone(),
            Sim::starting(|own| *own = start).agent("claude", [turn]),
        ));
        self.drive(self.proofs.len() - 1)
    }

    fn resume(&mut self, landing: &str) -> Result<Record, String> {
        let at: usize = landing.parse().unwrap();
        let sim = &mut self.proofs[at].1;
        if let Some(event) = run::resumption(&sim.state, sim.state.settings().clone()) {
            run::record(&mut sim.state, &mut sim.journal, event)?;
        }
        self.drive(at)
    }

    fn advance(
        &mut self,
        tip: &Base,
        tree: &TreeId,
        message: &str,
    ) -> Result<Option<CommitId>, String> {
        self.act(|branch| (branch.top() == *tip).then(|| branch.add(tree.clone(), message)))
    }

    fn note(&mut self, link: &Link, landed: &Landed) -> Result<(), String> {
        self.act(|branch| branch.noted.push((link.clone(), landed.clone())))
    }
}

fn meanwhile() -> impl Strategy<Value = Meanwhile> {
    prop_oneof![
        30 => Just(Meanwhile::Nothing),
        2 => Just(Meanwhile::Kill),
        3 => proptest::sample::select(&["x", "y", "z"][..]).prop_map(Meanwhile::Commit),
        1 => (0..3usize).prop_map(Meanwhile::Land),
        2 => (1..40usize).prop_map(Meanwhile::KillProof),
        2 => Just(Meanwhile::GiveUp),
    ]
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn whatever_happens_meanwhile_each_result_lands_once_and_proven(
        script in proptest::collection::vec(meanwhile(), 0..150),
        order in proptest::collection::vec(0..3usize, 1..4),
    ) {
        let outside = script.iter().filter(|it| matches!(it, Meanwhile::Commit(_))).count();
        let mut branch = Branch { script, ..Branch::default() };
        while !branch.script.is_empty() {
            order.iter().for_each(|&which| drop(land(&mut branch, &chain(which))));
        }
        (branch.dies_at, branch.gives_up) = (None, false);
        for which in [1, 2] {
            // A proof that was cut off keeps the implementer that gave up.
            let _ = land(&mut branch, &chain(which));
            prop_assert_eq!(land(&mut branch, &chain(which)), Ok(Ending::Landed));
        }

        prop_assert_eq!(branch.commits.len(), outside + 3);
        for link in [chain(1), chain(2)].concat() {
            let [commit] = branch.bringing(&link)[..] else { panic!("{} did not land once", link.run) };
            prop_assert!(branch.is_proven(commit, &link), "{commit:?}");
            prop_assert!(words(&commit.tree).is_disjoint(&["red", "<<<"].into()));
            prop_assert!(words(&commit.tree).contains(&*link.run));
            prop_assert!(words(&commit.tree).is_superset(&words(&commit.parent.tree)));
            let mut noted = branch.noted.iter().filter(|(whose, _)| *whose == link).peekable();
            prop_assert!(noted.peek().is_some() && noted.all(|(_, landed)| landed.commit == *commit.id));
        }
    }
}

#[test]
fn an_implementer_that_leaves_the_markers_stalls_and_nothing_lands() {
    let mut branch = Branch { gives_up: true, ..Branch::default() };
    branch.add(tree(["0", "y"]), "Theirs");
    let Ok(Ending::Unproven(landing)) = land(&mut branch, &chain(2)) else { panic!("it landed") };
    assert_eq!(
        (landing.stop_reason, branch.commits.len()),
        (Some(loope_core::record::StopReason::Stalled), 1)
    );
    assert!(landing.detail.contains("conflict markers"), "{}", landing.detail);
}

#[test]
fn only_a_conflict_or_a_failure_costs_an_agent() {
    for (outside, which, steps) in
        [("", 0, vec![]), ("z", 0, vec!["c"]), ("x", 0, vec!["cicr"]), ("y", 2, vec!["icr"])]
    {
        let mut branch = Branch::default();
        if !outside.is_empty() {
            branch.add(tree(["0", outside]), "Theirs");
        }
        assert_eq!(land(&mut branch, &chain(which)), Ok(Ending::Landed));
        assert_eq!(Vec::from_iter(branch.proofs.iter().map(|(_, sim)| sim.steps())), steps);
    }
}
