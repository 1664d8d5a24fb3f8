//! Checking, admitting and injecting facts.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use loope_core::Progress;
use loope_core::host::{Files, Learning};
use loope_core::project::Surroundings;
use loope_core::step::check_result;
use loope_core::text::one_line;
use loope_knowledge::{Admissible, Check, Fact, FactRefusal, FactState, Facts, Proposal, Stored};
use loope_store::steps::StepFiles;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Knowledge;
use super::source::Source;
use crate::error::{KnowledgeError, Result};
use crate::session::{Controls, Session};
use crate::system::Site;

pub(super) const FACTS: &str = "facts.json";

type Formed = std::result::Result<Proposal, FactRefusal>;
type Judged = std::result::Result<Admissible, FactRefusal>;

/// A fact, and where it stands in the checkout.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ListedFact {
    /// The fact.
    #[serde(flatten)]
    pub fact: Fact,
    /// Its state.
    pub state: FactState,
}

impl Knowledge {
    /// Every fact, oldest first, checked against the checkout. Nothing is changed.
    pub fn facts(&self) -> Result<Vec<ListedFact>> {
        let facts: Facts = self.files.read(FACTS)?;
        let survey = self.checkout().survey(&self.repo.git(), &facts)?;
        Ok(survey.results().map(|(fact, state)| ListedFact { fact: fact.clone(), state }).collect())
    }

    /// Stores a fact if its check passes in the checkout. A command is run, this once.
    pub fn add_fact(&self, claim: &str, check: Check, controls: &Controls) -> Result<Fact> {
        self.repo.refuse_inside_a_step()?;
        self.files.read::<Facts>(FACTS)?;
        let proposal =
            self.formed(Proposal::new(claim, check), &self.repo.relative(&self.config.start));
        let proposal = proposal.map_err(KnowledgeError::FactRefused)?;
        let judged = match proposal.check.clone() {
            Check::Command { command, .. } => {
                // It is the user's own command, in their checkout, and no step.
                let mut settings = self.config.settings(&[])?;
                settings.sandbox = false;
                let session = Session::new(&self.repo, &self.config, controls, settings);
                let scratch = self.repo.store.scratch()?;
                let log = StepFiles::make(&scratch.dir, &Files::default())?;
                let ran = session.shell(
                    &command,
                    &Site::new(&self.config.start, "", 0, Vec::new())?,
                    &log,
                    &mut |_| {},
                )?;
                let result = check_result(&command, ran, &session.settings);
                if let Some(failed) = result.as_ref().filter(|result| !result.passed) {
                    let said = one_line(&failed.excerpt, 300);
                    let ending = failed.ending.to_string();
                    return Err(KnowledgeError::CheckFailed { ending, said }.into());
                }
                proposal.seen_among(result.map(|_| command).as_slice())
            }
            _ => self.judge(vec![Ok(proposal)], self.checkout(), &[])?.remove(0),
        };
        let admissible = judged.map_err(KnowledgeError::FactRefused)?;
        let fact =
            self.files.update(FACTS, |facts: &mut Facts| facts.add(admissible, self.today))?;
        self.check()?.into_iter().for_each(|told| controls.tell(&Progress::Notice(told)));
        let facts: Facts = self.files.read(FACTS)?;
        Ok(facts.all().iter().find(|stored| stored.id == fact.id).cloned().unwrap_or(fact))
    }

    /// Checks every fact against the default branch. One that is refuted there follows its text
    /// or is deleted; a sentence for each is returned.
    pub fn check(&self) -> Result<Vec<String>> {
        let facts: Facts = self.files.read(FACTS)?;
        let git = self.repo.git();
        if facts.all().iter().all(|fact| fact.check.is_none()) {
            return Ok(Vec::new());
        }
        self.repo.ensure_exists()?;
        let tip = if self.repo.is_git { git.refs()?.default_tip().cloned() } else { None };
        let source = tip.as_deref().map_or(self.checkout(), Source::Tree);
        let here = self.checkout().survey(&git, &facts)?;
        // Without a default branch nothing is known about it, so nothing is deleted.
        let there = if tip.is_none() && self.repo.is_git {
            facts.survey()
        } else {
            source.survey(&git, &facts)?
        };
        let settle = |facts: &mut Facts| {
            facts.settle(&there, &here, self.today, |check| source.find(&git, check).ok())
        };
        Ok(self.files.update(FACTS, settle)?)
    }

    /// The block of facts as an agent in the checkout would get it. `budget` beats the setting.
    pub fn prompt(&self, budget: Option<u32>, controls: &Controls) -> Result<String> {
        let mut settings = self.config.settings(&[])?;
        settings.knowledge_budget = budget.or(settings.knowledge_budget);
        let session = Session::new(&self.repo, &self.config, controls, settings);
        let window = session.profile(&session.settings.implementer()).context_window;
        let Some(tokens) = session.settings.memory_budget(window) else { return Ok(String::new()) };
        self.check()?.into_iter().for_each(|told| session.notice(told));
        self.block(&self.repo.root, "", tokens)
    }

    /// The facts that hold in the folder `root`.
    pub(crate) fn block(&self, root: &Path, topic: &str, tokens: usize) -> Result<String> {
        let facts: Facts = self.files.read(FACTS)?;
        let survey = Source::Folder(root).survey(&self.repo.git(), &facts)?;
        Ok(self.repo.mask(&survey.block(topic, tokens)))
    }

    /// Admits what agents proposed who worked in `folder`. Returns a sentence for each proposal.
    pub(crate) fn learn_facts(&self, work: &Learning, folder: &str) -> Result<Vec<String>> {
        let Learning { facts: proposed, tree, succeeded, .. } = work;
        let mut told = Vec::new();
        let mut admitted = Vec::new();
        let proposals = proposed.iter().filter_map(|value| Proposal::deserialize(*value).ok());
        let (claims, formed): (Vec<_>, _) =
            proposals.map(|it| (one_line(&it.claim, 120), self.formed(it, folder))).unzip();
        for (claim, judged) in
            claims.into_iter().zip(self.judge(formed, Source::Tree(tree), succeeded)?)
        {
            told.push(match &judged {
                Ok(_) => format!("remembered: {claim}"),
                Err(FactRefusal::Secret) => {
                    "did not remember a fact that seems to hold a secret".into()
                }
                Err(refusal) => format!("did not remember \"{claim}\": {refusal}"),
            });
            admitted.extend(judged);
        }
        if !admitted.is_empty() {
            self.files.update(FACTS, |facts: &mut Facts| {
                admitted.into_iter().for_each(|fact| drop(facts.add(fact, self.today)));
            })?;
            told.extend(self.check()?);
        }
        Ok(told)
    }

    pub(crate) fn export_facts(&self) -> Result<Value> {
        let facts: Facts = self.files.read(FACTS)?;
        Ok(serde_json::to_value(facts.all()).unwrap_or_default())
    }

    /// Takes an export's facts or a legacy array. File checks must pass here. Commands from a
    /// file are never run, so those claims arrive unchecked.
    pub(crate) fn import_facts(&self, entries: &Value) -> Result<(usize, Vec<String>)> {
        let incoming =
            Facts::parse(&entries.to_string()).map_err(KnowledgeError::UnreadableFacts)?;
        let file_check =
            |fact: &Fact| fact.check.clone().filter(|it| matches!(it, Check::File { .. }));
        let form =
            |fact: &Fact| Some(self.formed(Proposal::new(&fact.claim, file_check(fact)?), ""));
        let formed = incoming.all().iter().filter_map(form).collect();
        let mut judged = self.judge(formed, self.checkout(), &[])?.into_iter();
        let outcome = self.files.update(FACTS, |facts: &mut Facts| {
            let before = facts.all().len();
            let mut refusals = Vec::new();
            facts.add_many(|facts| {
                for fact in incoming.all() {
                    let stored = match file_check(fact).and_then(|_| judged.next()) {
                        Some(judged) => judged.map(|it| drop(facts.add(it, self.today))),
                        None => facts.add_unchecked(&self.repo.mask(&fact.claim)).map(drop),
                    };
                    refusals.extend(stored.err().map(|refusal| match refusal {
                        FactRefusal::Secret => format!("the fact {}: {refusal}", fact.id),
                        _ => format!("\"{}\": {refusal}", one_line(&fact.claim, 120)),
                    }));
                }
            });
            (facts.all().len().saturating_sub(before), refusals)
        })?;
        let deleted = self.check()?;
        let stored = self.files.read::<Facts>(FACTS)?.all().len();
        Ok((outcome.0.min(stored), [outcome.1, deleted].concat()))
    }

    fn checkout(&self) -> Source<'_> {
        Source::Folder(&self.repo.root)
    }

    /// A well-formed proposal whose path, if it was given from `folder`, starts at the top.
    fn formed(&self, mut proposal: Proposal, folder: &str) -> Formed {
        if let Check::File { file, .. } = &mut proposal.check {
            let root = &self.repo.root;
            let given = Path::new(file.as_str());
            let mut in_folder = root.join(folder);
            let mut parts = given.components().peekable();
            // `folder` holds no link, so its parent is what its name says.
            while parts.next_if_eq(&Component::ParentDir).is_some() {
                in_folder.pop();
            }
            in_folder.extend(parts);
            if given.is_absolute() || in_folder.exists() || !root.join(given).exists() {
                *file = self.repo.relative(&in_folder);
            }
        }
        let text = format!("{} {}", proposal.claim, proposal.check);
        if self.repo.mask(&text) == text {
            proposal.well_formed()
        } else {
            Err(FactRefusal::Secret)
        }
    }

    /// Judges each well-formed proposal: a file check by `source`, a command by what `succeeded`.
    fn judge(
        &self,
        proposals: Vec<Formed>,
        source: Source,
        succeeded: &[&str],
    ) -> Result<Vec<Judged>> {
        let mut judged = Vec::new();
        let mut checks = Vec::new();
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for proposal in &proposals {
            if let Ok(proposal @ Proposal { check: Check::File { file, .. }, .. }) = proposal {
                by_file.entry(file.as_str()).or_default().push((
                    judged.len(),
                    checks.len(),
                    proposal,
                ));
                checks.push(&proposal.check);
            }
            judged.push(proposal.clone().and_then(|proposal| proposal.seen_among(succeeded)));
        }
        if checks.is_empty() {
            return Ok(judged);
        }
        self.repo.ensure_exists()?;
        let git = self.repo.git();
        let files = Vec::from_iter(by_file.keys().copied());
        let refused = source.not_shared(&git, &files)?;
        let spreads = source.spreads(&git, &checks)?;
        source.read(&git, &files, &mut |file, content| {
            for &(at, nth, proposal) in &by_file[file] {
                judged[at] = match refused.get(file) {
                    Some(refusal) => Err(refusal.clone()),
                    None => proposal.clone().found_in(content, spreads[nth]),
                };
            }
        })?;
        Ok(judged)
    }
}
