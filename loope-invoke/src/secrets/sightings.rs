//! Keeps what has been found in the project's list of sightings, and says what was accepted.

use loope_core::record::AddedSecret;
use loope_core::text::secrets::{Seen, Sighting, Sightings, Span, Spot};

use super::additions::{self, Additions, Outgoing};
use crate::error::Result;
use crate::git::Repository;

/// Says whether a person accepts a secret now.
type Accepts<'a> = &'a dyn Fn(&AddedSecret) -> bool;

/// A secret that an older release saw in a commit's diff, and whose value is not known any more.
pub(crate) struct Warned {
    pub(crate) commit: String,
    pub(crate) name: String,
}

/// The secrets that `tree` has, and `base` has nowhere.
pub(crate) fn in_tree(
    repo: &Repository,
    base: &str,
    tree: &str,
    accepts: Accepts,
) -> Result<Vec<AddedSecret>> {
    recall(repo)?;
    if repo.secrets.is_empty() || base == tree {
        return Ok(Vec::new());
    }
    enter(repo, additions::in_tree(repo, base, tree)?, accepts)
}

/// The secrets that each of `commits` adds. Call [`recall`] first.
pub(crate) fn in_commits(
    repo: &Repository,
    commits: &[Outgoing],
    warned: Vec<Warned>,
    accepts: Accepts,
) -> Result<Vec<AddedSecret>> {
    let mut found = Vec::new();
    if !repo.secrets.is_empty() && !commits.is_empty() {
        found = additions::in_commits(repo, commits)?;
    }
    for Warned { commit, name } in warned {
        let object = commit.clone();
        let sighting = Sighting { name, spot: Spot::Diff, object, span: None, is_accepted: false };
        found.push((Some(commit), Seen { sighting, value: None }));
    }
    enter(repo, found, accepts)
}

fn enter(repo: &Repository, found: Additions, accepts: Accepts) -> Result<Vec<AddedSecret>> {
    if found.is_empty() {
        return Ok(Vec::new());
    }
    let _alone = repo.store.lock_sightings()?;
    let mut sightings = recall(repo)?;
    let mut secrets = Vec::new();
    let mut new = Vec::new();
    for (commit, mut seen) in found {
        let Sighting { name, spot, .. } = &seen.sighting;
        let mut secret = AddedSecret::new(name, spot.clone(), commit.as_deref(), false);
        secret.is_accepted = accepts(&secret) || sightings.is_accepted(&seen);
        seen.sighting.is_accepted = secret.is_accepted;
        secrets.push(secret);
        new.push(seen);
    }
    sightings.enter(&new);
    repo.store.write_sightings(sightings.0.into_iter().map(|seen| seen.sighting).collect())?;
    // A key has many lines, and is named once.
    secrets.sort();
    secrets.dedup();
    Ok(secrets)
}

/// Reads the sightings, and adds their values to the secrets of `repo`. Those whose objects git no
/// longer has are left out.
pub(crate) fn recall(repo: &Repository) -> Result<Sightings> {
    let stored = repo.store.sightings()?;
    let objects: Vec<_> = stored.iter().map(|sighting| sighting.object.as_str()).collect();
    let mut sightings = Sightings::default();
    let mut value = Vec::new();
    let mut passed = 0;
    repo.stream_objects(&objects, &mut |position, chunk| {
        let sighting = &stored[position];
        let Some(chunk) = chunk else {
            let text = String::from_utf8(std::mem::take(&mut value)).ok();
            let whole = text.filter(|text| is_all_of(text, sighting.span));
            sightings.0.push(Seen { sighting: sighting.clone(), value: whole });
            passed = 0;
            return;
        };
        if let Some(Span { start, length }) = sighting.span {
            let inside = |at: u64| at.saturating_sub(passed).min(chunk.len() as u64) as usize;
            value.extend_from_slice(&chunk[inside(start)..inside(start.saturating_add(length))]);
        }
        passed += chunk.len() as u64;
    })?;
    repo.secrets.add(sightings.values());
    Ok(sightings)
}

/// It is not if the value was in a file of Git LFS that has been pruned.
fn is_all_of(text: &str, span: Option<Span>) -> bool {
    !text.is_empty() && span.is_some_and(|span| span.length == text.len() as u64)
}
