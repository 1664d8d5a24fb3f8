//! Work that adds a secret. On the simulated host, that is an edit with the word `leak`.

use loope_core::Role::Implementer;
use loope_core::record::StopReason::*;
use loope_core::settings::KnownFailures;

use super::sim::*;

fn leaking() -> Sim {
    Sim::new(|_| ()).agent("claude", [edit("leak")])
}

#[test]
fn the_implementer_gets_one_turn_to_take_it_out() {
    let mut sim = Sim::new(|_| ()).agent("claude", [edit("leak"), edit("a")]);
    assert_eq!((sim.drive(), &*sim.steps()), (Converged, "icicr"));
    assert!(sim.prompt(Implementer, 1).contains("API_KEY in data.txt"));
    assert!(sim.record().notes.is_empty() && sim.world.accepted_secrets.is_empty());
}

#[test]
fn then_only_a_person_can_accept_it() {
    let mut sim = Sim::new(|settings| {
        settings.allow_test_changes = true;
        settings.known_failures = KnownFailures::Allow;
    })
    .agent("claude", [edit("leak"), edit("leak again")]);
    assert_eq!((sim.drive(), &*sim.steps()), (AwaitingApproval, "icicr"));
    assert_eq!(sim.record().waiting.unwrap().secrets[0].name, "API_KEY");
    assert!(sim.world.accepted_secrets.is_empty());

    assert_eq!(sim.approve(None), Converged);
    assert!(sim.record().detail.contains("API_KEY in data.txt, which a person accepted"));
    assert_eq!(sim.world.accepted_secrets.len(), 1);

    let mut later = leaking();
    later.world.accepted_secrets = sim.world.accepted_secrets.clone();
    assert_eq!((later.drive(), &*later.steps()), (Converged, "icr"));
}

#[test]
fn a_rejection_or_an_approval_of_something_else_accepts_nothing() {
    let mut sim = Sim::new(|settings| settings.approve = vec!["review".into()])
        .agent("claude", [edit("leak")]);
    assert_eq!(sim.drive(), AwaitingApproval);
    assert_eq!(sim.approve(None), AwaitingApproval);
    assert_eq!(sim.reject(None), Rejected);
    assert!(sim.world.accepted_secrets.is_empty());
}

#[test]
fn it_is_named_although_the_checks_fail() {
    let mut sim = Sim::new(|settings| settings.max_iters = 1).agent("claude", [edit("red leak")]);
    assert_eq!(sim.drive(), MaxIters);
    assert!(sim.record().notes.iter().any(|note| note.contains("API_KEY in data.txt")));
}

#[test]
fn no_fault_lets_it_converge_unasked() {
    let mut whole = leaking();
    assert_eq!(whole.drive(), AwaitingApproval);
    for at in 1..=whole.world.acts {
        let mut sim = leaking();
        sim.world.fault = Some((at, Fault::Error));
        let ending = sim.try_drive().unwrap_or_else(|_| sim.resume(|_| ()));
        assert_eq!(ending, AwaitingApproval, "{at}");
    }
}
