//! Showing the lessons that fire, and admitting new ones against their evidence.

use loope_core::git::{CommitId, TreeId};
use loope_core::host::{Learning, Proposed, fixes_block, rules_block, summary};
use loope_knowledge::{Advice, ErrorLesson, Lesson, LessonRefusal, Lessons, Patch};

use super::Knowledge;
use crate::error::{KnowledgeError, Result};

pub(super) const LESSONS: &str = "lessons.json";
const RECENT_COMMITS: &str = "--max-count=50";
const LARGEST_PATCH: usize = 16 << 20;

impl Knowledge {
    /// Every lesson, oldest first.
    pub fn lessons(&self) -> Result<Vec<Lesson>> {
        Ok(self.files.read::<Lessons>(LESSONS)?.all().to_vec())
    }

    /// Stores a lesson if its pattern is distinctive and occurs in `evidence`, the failure's output.
    pub fn add_lesson(&self, lesson: &ErrorLesson, evidence: &str) -> Result<Lesson> {
        self.repo.refuse_inside_a_step()?;
        let (stored, _) = self.change_lessons(|lessons| {
            self.refuse_secrets(lesson)?;
            lessons.learn_error(lesson, evidence, self.today)
        })?;
        Ok(stored.map_err(KnowledgeError::LessonRefused)?)
    }

    /// The lessons whose error is in `output`, as a block for a prompt; empty if there are none.
    /// A `tool` or an `action` rules out the lessons that name another.
    pub fn hint(&self, output: &str, tool: Option<&str>, action: Option<&str>) -> Result<String> {
        let lessons: Lessons = self.files.read(LESSONS)?;
        let fired = lessons.matching(output, tool, action);
        self.count_hits(&fired);
        Ok(self.repo.mask(&fixes_block(&fired)))
    }

    /// The rules that a change sets off, as a block for a reviewer; empty if there are none.
    pub(crate) fn rules_set_off(&self, from: &TreeId, to: &TreeId) -> Result<String> {
        let lessons: Lessons = self.files.read(LESSONS)?;
        if !has_rules(&lessons) {
            return Ok(String::new());
        }
        let patch = self.patch(&[from, to], LARGEST_PATCH)?;
        let fired = lessons.set_off_by(&patch);
        self.count_hits(&fired.iter().map(|(lesson, _)| *lesson).collect::<Vec<_>>());
        Ok(self.repo.mask(&rules_block(&fired)))
    }

    /// Admits what agents proposed on the way to `work`, and retires the rules that keep firing on
    /// such work. Returns a sentence for each proposal and each removal.
    pub(crate) fn learn_lessons(&self, work: &Learning) -> Result<Vec<String>> {
        let stored: Lessons = self.files.read(LESSONS)?;
        if work.turns.is_empty() && stored.all().is_empty() {
            return Ok(Vec::new());
        }
        // Git is asked before the store is locked, and only if there is a rule to judge.
        let change = |tree: &TreeId| self.patch(&[work.base, tree], LARGEST_PATCH);
        let (mut accepted, mut rejected, mut recent) = (Patch::default(), Vec::new(), None);
        let mut proposals = Vec::new();
        for turn in &work.turns {
            for advice in turn.lessons.iter().filter_map(|value| Advice::from_json(value).ok()) {
                let mistake = turn.rejected.filter(|_| matches!(advice, Advice::Rule(_)));
                if mistake.is_some() && recent.is_none() {
                    recent = Some(self.recent_commits(work.base)?);
                }
                proposals.push((advice, turn, mistake.map(change).transpose()?));
            }
        }
        if has_rules(&stored) || recent.is_some() {
            accepted = change(work.tree)?;
            rejected = work.rejected.iter().copied().map(change).collect::<Result<_>>()?;
        }
        let recent = recent.unwrap_or_default();

        let admit = |lessons: &mut Lessons, advice: &Advice, turn: &Proposed, mistake| {
            self.refuse_secrets(advice)?;
            turn.admit(lessons, advice, mistake, &accepted, &recent, self.today)
        };
        let (told, aged) = self.change_lessons(|lessons| {
            let retired = lessons.retire_rules(&rejected, &accepted);
            let mut told = sentences("retired a rule that keeps firing on accepted work", &retired);
            for (advice, turn, mistake) in &proposals {
                told.push(match admit(lessons, advice, turn, mistake.as_ref()) {
                    Ok(lesson) => format!("learned a lesson: {}", summary(&lesson.advice)),
                    Err(why @ LessonRefusal::Secret) => format!("did not learn a lesson: {why}"),
                    Err(why) => format!("did not learn \"{}\": {why}", summary(advice)),
                });
            }
            told
        })?;
        Ok([told, sentences("forgot a lesson that went unused", &aged)].concat())
    }

    /// Every write also ages lessons out; those are returned.
    pub(super) fn change_lessons<R>(
        &self,
        change: impl FnOnce(&mut Lessons) -> R,
    ) -> Result<(R, Vec<Lesson>)> {
        let change = |lessons: &mut Lessons| (change(lessons), lessons.age_out(self.today));
        Ok(self.files.update(LESSONS, change)?)
    }

    pub(super) fn refuse_secrets(
        &self,
        lesson: &impl serde::Serialize,
    ) -> std::result::Result<(), LessonRefusal> {
        let text = serde_json::to_string(lesson).unwrap_or_default();
        if self.repo.mask(&text) == text { Ok(()) } else { Err(LessonRefusal::Secret) }
    }

    /// A store that cannot be written, as in a sandbox, still gives its hints.
    fn count_hits(&self, fired: &[&Lesson]) {
        if !fired.is_empty() {
            let _ = self.change_lessons(|lessons| {
                fired.iter().for_each(|lesson| lessons.mark_used(&lesson.id, self.today));
            });
        }
    }

    /// The change between two trees, or the one that a commit made.
    fn patch(&self, revisions: &[&str], limit: usize) -> Result<Patch> {
        let git = self.repo.git();
        let diff = git.run(&["diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv"]);
        let diff = diff.args(["--no-commit-id", "--raw", "--patch", "-U1000000"]).args(revisions);
        Ok(Patch::parse(&String::from_utf8_lossy(&diff.arg("--").head(limit)?.0)))
    }

    /// Merges repeat other commits, and a first commit adds everything, so both are left out.
    fn recent_commits(&self, tip: &CommitId) -> Result<Vec<Patch>> {
        let git = self.repo.git();
        let list = ["rev-list", RECENT_COMMITS, "--min-parents=1", "--max-parents=1", tip, "--"];
        let commits = git.run(&list).text()?;
        commits.lines().map(|commit| self.patch(&[commit], LARGEST_PATCH / 8)).collect()
    }
}

fn has_rules(lessons: &Lessons) -> bool {
    lessons.all().iter().any(|lesson| matches!(lesson.advice, Advice::Rule(_)))
}

fn sentences(what_happened: &str, lessons: &[Lesson]) -> Vec<String> {
    lessons.iter().map(|it| format!("{what_happened}: {}", summary(&it.advice))).collect()
}
