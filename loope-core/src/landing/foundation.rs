//! Where a follow-up starts, given what has become of the earlier run's branch.

use super::branch::Delivered;
use super::ports::{History, Runs};
use super::presence::landed_form;
use super::survey::Survey;
use crate::git::Base;
use crate::run::{Foundation, State, result_to_apply};

/// The foundation of a follow-up of `run` that does not work in place.
pub fn foundation<H: History + Runs>(host: &H, run: &State) -> Result<Foundation, H::Error> {
    if result_to_apply(run).is_err() {
        return Ok(Foundation::Result);
    }
    let delivered = Delivered::of(host, run)?;
    let landed = landed_form(host, run)?;
    if let Some(landed) = &landed
        && (!delivered.is_edited() || has_all_landed(host, run, &delivered, landed)?)
    {
        return Ok(Foundation::Landed(landed.clone()));
    }
    if delivered.top == delivered.own {
        return Ok(Foundation::Result);
    }
    let top = &delivered.top;
    let mut has_the_result = !delivered.is_edited();
    for result in [&delivered.own].into_iter().chain(&landed) {
        has_the_result = has_the_result || host.is_ancestor(&result.commit, &top.commit)?;
    }
    let tip = Base { uncommitted: run.start.base.uncommitted, ..top.clone() };
    if has_the_result && run.record().converged {
        return Ok(Foundation::Branch(tip));
    }
    Ok(Foundation::Unproven { base: delivered.base(host, run)?, tip })
}

/// Whether the commit `landed` has what people did on the run's branch too.
fn has_all_landed<H: History + Runs>(
    host: &H,
    run: &State,
    delivered: &Delivered,
    landed: &Base,
) -> Result<bool, H::Error> {
    // A plan's last fix lands on the very branch that people go on with.
    if run.landed.as_ref().map(|landed| &landed.branch) == delivered.branch.as_ref() {
        return Ok(false);
    }
    Ok(Survey::of(host, run, Some(&landed.commit))?.rest().is_empty())
}
