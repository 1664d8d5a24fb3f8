//! Which of a chain's commits have landed, as they are or in an earlier form.

use super::chain::Chain;
use super::commit::Commit;
use super::ports::{History, Runs};
use super::presence::{
    copies_of, has_the_change, is_undone, landed_as, make_the_same_change, noted_in, reverted_by,
};
use super::proofs::Proofs;
use crate::git::{Base, CommitId};
use crate::record::Record;

/// What a branch has of one commit.
#[derive(Clone, Default)]
pub(super) struct Mark {
    /// The commit there that has brought it as it is.
    pub landed: Option<CommitId>,
    /// The commits that had landed before they were amended or squashed into this one, each with the
    /// commit that brought it. What is left to land is the difference.
    pub earlier_forms: Vec<(Commit, CommitId)>,
}

/// A mark for each of the commits of `chain`.
pub(super) fn marks<H: History + Runs>(
    host: &H,
    chain: &Chain,
    proofs: &Proofs,
    onto: &str,
) -> Result<Vec<Mark>, H::Error> {
    let commits = &chain.commits;
    let marks = vec![Mark::default(); commits.len()];
    let is_settled = vec![false; commits.len()];
    let mut marker = Marker { host, chain, proofs, marks, is_settled, seen: Vec::new() };
    marker.mark_copies(onto)?;
    marker.mark_by_notes(onto)?;
    if !proofs.earlier_states.is_empty()
        && let Some(onto) = host.resolve(onto)?
    {
        for run in &proofs.earlier_states {
            marker.compare_with(run, &onto)?;
        }
    }
    Ok(marker.marks)
}

struct Marker<'a, H> {
    host: &'a H,
    chain: &'a Chain,
    proofs: &'a Proofs,
    marks: Vec<Mark>,
    /// For each commit: whether its latest earlier form has been found, so that older ones do not count.
    is_settled: Vec<bool>,
    /// The landed commits of the states that have been looked at, which are the later ones.
    seen: Vec<Commit>,
}

impl<H: History + Runs> Marker<'_, H> {
    /// A branch may make one change twice, so a copy stands for only one of its commits.
    fn mark_copies(&mut self, onto: &str) -> Result<(), H::Error> {
        for (index, commit) in self.chain.commits.iter().enumerate() {
            let is_free =
                |copy: &CommitId| self.marks.iter().all(|mark| mark.landed.as_ref() != Some(copy));
            self.marks[index].landed =
                copies_of(self.host, commit, onto)?.into_iter().rfind(is_free);
        }
        Ok(())
    }

    /// A copy in which a conflict was resolved makes another change, so only the runs' notes show it.
    fn mark_by_notes(&mut self, onto: &str) -> Result<(), H::Error> {
        for span in self.proofs.spans.iter().filter(|span| span.is_what_it_saw) {
            let Some(noted) = noted_in(self.host, &span.run, onto)? else { continue };
            // Work that began after that run, or its landing, has only come to the same tree again.
            let below = &self.chain.commits[span.range.end - 1].parent.commit;
            let mut is_later_work = false;
            for earlier in span.run.commit.as_deref().into_iter().chain([&*noted]) {
                is_later_work = is_later_work || self.host.is_ancestor(earlier, below)?;
            }
            if is_later_work {
                continue;
            }
            for mark in &mut self.marks[span.range.clone()] {
                mark.landed.get_or_insert_with(|| noted.clone());
            }
        }
        Ok(())
    }

    /// Looks for what has become of each commit that the branch had when `run` proved it.
    fn compare_with(&mut self, run: &Record, onto: &Base) -> Result<(), H::Error> {
        let host = self.host;
        let Some(old_tip) = tip_of(host, run)? else { return Ok(()) };
        let line = host.line(&old_tip, &[&run.base])?;
        let is_this_branch = self.proofs.related.iter().any(|other| other.id == run.id)
            || line.iter().any(|commit| commit.run() == Some(&self.proofs.owner));
        let later = self.seen.len();
        for old in line.into_iter().filter(|commit| is_this_branch && !commit.is_merge()) {
            if self.seen[..later].iter().any(|form| form.id == old.id || form.is_a_form_of(&old)) {
                continue;
            }
            let same = self.chain.commits.iter().position(|commit| commit.id == old.id);
            if same.is_some_and(|at| self.is_settled[at]) {
                continue;
            }
            let Some(landed) = self.find_copy(run, &old, onto)? else { continue };
            self.seen.push(old.clone());
            match same {
                Some(at) => {
                    self.is_settled[at] = true;
                    self.marks[at].landed.get_or_insert(landed);
                }
                None => self.follow(run, old, landed, onto)?,
            }
        }
        Ok(())
    }

    /// The commit that has brought `old` to `onto`, whatever people have made of it there.
    fn find_copy(
        &self,
        run: &Record,
        old: &Commit,
        onto: &Base,
    ) -> Result<Option<CommitId>, H::Error> {
        let host = self.host;
        if let Some(copy) = landed_as(host, old, &onto.commit)? {
            return Ok(Some(copy));
        }
        if run.landed.is_none() {
            return Ok(None);
        }
        let namesakes = host.find_by_subject(old.subject(), &old.parent.commit, &onto.commit)?;
        if let Some(copy) = namesakes.into_iter().find(|copy| copy.author == old.author) {
            return Ok(Some(copy.id));
        }
        if let Some(noted) = noted_in(host, run, &onto.commit)? {
            return Ok(Some(noted));
        }
        let is_there =
            old.tree != old.parent.tree && has_the_change(host, onto, &old.parent, &old.as_base())?;
        Ok(is_there.then(|| onto.commit.clone()))
    }

    /// Finds the commit that has taken the place of `old`. A wrong answer would take work off `onto`,
    /// so in doubt there is none.
    fn follow(
        &mut self,
        run: &Record,
        old: Commit,
        landed: CommitId,
        onto: &Base,
    ) -> Result<(), H::Error> {
        let host = self.host;
        let commits = &self.chain.commits;
        let is_its_new_form = |at: &usize| !self.is_settled[*at] && commits[*at].is_a_form_of(&old);
        let Some(at) = (0..commits.len()).find(is_its_new_form) else {
            return self.follow_into_a_squash(old, landed);
        };
        // After a rebase on the landed commit, the new form is the difference already.
        if host.is_ancestor(&landed, &commits[at].id)? || !self.is_newer(run, &commits[at], &old)? {
            return Ok(());
        }
        self.is_settled[at] = true;
        if make_the_same_change(host, &commits[at], &old)? {
            self.marks[at].landed = Some(landed);
        } else if reverted_by(host, &landed, onto)?.is_none()
            && !is_undone(host, onto, &old.parent, &old.as_base())?
        {
            self.marks[at].landed = None;
            self.marks[at].earlier_forms.push((old, landed));
        }
        Ok(())
    }

    /// Finds a commit that has all of the change of `old`, along with more.
    fn follow_into_a_squash(&mut self, old: Commit, landed: CommitId) -> Result<(), H::Error> {
        let host = self.host;
        let has_it = |tree: &Base| has_the_change(host, tree, &old.parent, &old.as_base());
        for (commit, mark) in self.chain.commits.iter().zip(&mut self.marks) {
            if mark.landed.is_none() && has_it(&commit.as_base())? && !has_it(&commit.parent)? {
                if !host.is_ancestor(&landed, &commit.id)? {
                    mark.earlier_forms.push((old, landed));
                }
                break;
            }
        }
        Ok(())
    }

    /// Whether `new` has replaced `old` on a branch. A follow-up keeps the commits that it began on,
    /// so among those `new` may well be the older form.
    fn is_newer(&self, run: &Record, new: &Commit, old: &Commit) -> Result<bool, H::Error> {
        if !self.host.is_ancestor(&new.id, &self.chain.began_at)? {
            return Ok(true);
        }
        let maker = run.serves().unwrap_or(&run.id);
        let Some(maker) = self.proofs.related.iter().find(|other| other.id == maker) else {
            return Ok(false);
        };
        let plan = maker.plan.as_ref().filter(|_| maker.is_whole_plan());
        let branch = plan.map(|plan| &plan.branch).or(maker.branch.as_ref());
        let Some(tip) = branch.map(|name| self.host.tip(name)).transpose()?.flatten() else {
            return Ok(false);
        };
        Ok(self.host.is_ancestor(&new.id, &tip.commit)?
            && !self.host.is_ancestor(&old.id, &tip.commit)?)
    }
}

/// The last commit of the work that `run` proved.
fn tip_of<H: Runs>(host: &H, run: &Record) -> Result<Option<String>, H::Error> {
    if run.commit.is_some() {
        return Ok(run.commit.clone());
    }
    Ok(host.state(&run.id)?.start.kind.reviewed().map(|work| work.commit.to_string()))
}
