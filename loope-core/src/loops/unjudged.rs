//! A tick's work that nobody has judged, as after a kill or a timeout. It goes on the loop's shelf,
//! where the next ticks find it.

use super::state::LoopState;
use super::ticked::Ticked;
use crate::git::TreeId;
use crate::host::{Host, TRIAL};
use crate::only_copy::{Fate, HeldBy, LetGo, Pins, Shelved, fate, shelf_in};
use crate::record::loops::TickOutcome;
use crate::retention::Retention;

const TURN: &str = "turn-";
/// How many later ticks are given what a tick left. Three failed ticks in a row halt a loop.
const GIVEN_BACK_FOR: u64 = 3;

/// The pin for the tree that an attempt at a tick's turn leaves.
pub(super) fn pin_of_turn(tick: u64, attempt: usize) -> String {
    format!("{}{attempt}", prefix_of_turns(tick))
}

fn prefix_of_turns(tick: u64) -> String {
    format!("{TURN}{tick}-")
}

/// The oldest tick whose entries on the shelf `tick` is given.
pub(super) fn oldest_given_back(tick: u64) -> u64 {
    tick.saturating_sub(GIVEN_BACK_FOR)
}

/// Before a tick: shelves the turn of an earlier try at it that was cut off. Returns warnings.
pub(super) fn shelve_a_cut_off_try<H: Host>(
    host: &mut H,
    state: &LoopState,
) -> Result<Vec<String>, H::Error> {
    let tick = state.next_tick();
    let prefix = prefix_of_turns(tick);
    host.salvage(&prefix, false)?;
    let pins = host.pins()?;
    let stashed = shelf_in(&pins).into_iter().filter(|entry| entry.turn == tick);
    let saved = stashed.chain(shelve_the_turn(host, state, &pins, None)?);
    let notes = saved.map(|entry| note(&entry, "was cut off")).collect();
    host.unpin(&starting_with(&pins, &prefix))?;
    Ok(notes)
}

/// After a tick, and before it is entered in `state`: shelves its turn, unless that was judged.
/// Returns the loop's pins, for [`tidy`].
pub(super) fn shelve_if_unjudged<H: Host>(
    host: &mut H,
    state: &LoopState,
    ticked: &mut Ticked,
) -> Result<Pins, H::Error> {
    let pins = host.pins()?;
    let turn = ticked.steps.first().and_then(|turn| turn.answer());
    let has_asked = turn.is_some_and(|answer| answer.question.is_some());
    let let_go = match ticked.record.outcome {
        TickOutcome::Kept => return Ok(pins),
        TickOutcome::Reverted if !has_asked => Some(LetGo::Rejected),
        _ => None,
    };
    let saved = shelve_the_turn(host, state, &pins, let_go)?;
    ticked.notes.extend(saved.map(|entry| note(&entry, "ended before its work was judged")));
    Ok(pins)
}

/// Once a tick is entered: unpins its trees, and what is over the shelf's bound. Returns warnings.
pub(super) fn tidy<H: Host>(
    host: &mut H,
    pins: &Pins,
    retention: Retention,
) -> Result<Vec<String>, H::Error> {
    let expired = retention.expired_on_the_shelf(shelf_in(pins));
    let mut names = [starting_with(pins, TURN), starting_with(pins, TRIAL)].concat();
    names.extend(expired.iter().map(Shelved::pin));
    host.unpin(&names)?;
    Ok(expired.iter().map(|entry| retention.farewell(entry)).collect())
}

fn starting_with(pins: &Pins, prefix: &str) -> Vec<String> {
    pins.keys().filter(|name| name.starts_with(prefix)).cloned().collect()
}

/// Shelves the latest attempt at the next tick's turn, as a commit on top of the last kept one.
fn shelve_the_turn<H: Host>(
    host: &mut H,
    state: &LoopState,
    pins: &Pins,
    let_go: Option<LetGo>,
) -> Result<Option<Shelved>, H::Error> {
    let tick = state.next_tick();
    let prefix = prefix_of_turns(tick);
    let attempt = |name: &str| name.strip_prefix(&prefix)?.parse::<usize>().ok();
    let attempts = pins.iter().filter_map(|(name, tree)| Some((attempt(name)?, tree)));
    let Some(tree) = attempts.max().map(|(_, tree)| TreeId::new(tree)) else { return Ok(None) };
    if fate(tree == state.tree, let_go) != Fate::Keep {
        return Ok(None);
    }
    let message = format!("The unfinished work of tick {tick}\n\nIt is not proven.\n");
    let commit = host.commit(&tree, &state.commit, &message)?;
    let held_by = HeldBy::branch(Some(&format!("tick-{tick}-{commit:.7}")), &commit);
    let entry = Shelved::after(&shelf_in(pins), tick, held_by, commit);
    host.pin(&entry.pin(), &entry.commit)?;
    Ok(Some(entry))
}

fn note(entry: &Shelved, what_happened: &str) -> String {
    format!(
        "tick {} {what_happened}. Loope has saved {entry} for the implementer, and `{}` brings it \
         to you",
        entry.turn,
        entry.command()
    )
}
