//! What the branch that a change lands on asks of it, beside what the change's own run did.

use crate::settings::Settings;

/// The `loope.toml` that a commit has, with the user's `LOOPE_*` over it and no secret in it.
#[derive(Clone, Debug, Default)]
pub struct BranchSettings {
    /// Where the file is, relative to the project's top.
    pub folder: String,
    pub settings: Settings,
    /// The checks that the file itself has, whatever `LOOPE_CHECKS` says.
    pub committed_checks: Vec<String>,
}

impl BranchSettings {
    /// Those of its checks that a run with these `settings`, in `folder`, has not run.
    pub(super) fn checks_beyond(&self, settings: &Settings, folder: &str) -> Vec<String> {
        if settings.dry_run {
            return Vec::new();
        }
        let checks = self.settings.checks.iter().map(|check| self.seen_from(folder, check));
        checks.filter(|check| !settings.checks.contains(check)).collect()
    }

    /// Adds what can only make a proof stricter to the `settings` of a landing in `folder`.
    pub(super) fn tighten(&self, settings: &mut Settings, folder: &str) {
        if settings.dry_run {
            return;
        }
        settings.checks.extend(self.checks_beyond(settings, folder));
        add_new(&mut settings.test_files, &self.settings.test_files);
        add_new(&mut settings.protect, &self.settings.protect);
    }

    /// Adds what its checks need. `copy` reaches the user's ignored files, so this is only for a
    /// file that the user stands behind. The branch had the settings `before` when the change was
    /// begun.
    pub(super) fn supply(&self, settings: &mut Settings, folder: &str, before: Option<&Self>) {
        if settings.dry_run {
            return;
        }
        let own = &self.settings;
        add_new(&mut settings.test_reports, &own.test_reports);
        add_new(&mut settings.workspace.copy, &own.workspace.copy);
        // If the branch's `setup` is as it was, the user chose the run's over it.
        let is_new = before.is_none_or(|it| it.settings.workspace.setup != own.workspace.setup);
        if let Some(setup) = &own.workspace.setup
            && (is_new || settings.workspace.setup.is_none())
        {
            settings.workspace.setup = Some(self.seen_from(folder, setup));
        }
    }

    /// The checks and `setup` in `settings` that the file had `before`, and has no longer. There are
    /// none if it has no check left, since the change would then land untested.
    pub(super) fn removed_since(
        &self,
        before: &Self,
        settings: &Settings,
        folder: &str,
    ) -> Vec<String> {
        if self.settings.checks.is_empty() {
            return Vec::new();
        }
        let mut kept = self.committed_commands(folder);
        kept.extend(self.settings.checks.iter().map(|check| self.seen_from(folder, check)));
        let had = before.committed_commands(folder);
        let in_use = settings.checks.iter().chain(&settings.workspace.setup);
        in_use.filter(|it| had.contains(it) && !kept.contains(it)).cloned().collect()
    }

    fn committed_commands(&self, folder: &str) -> Vec<String> {
        let commands = self.committed_checks.iter().chain(&self.settings.workspace.setup);
        commands.map(|command| self.seen_from(folder, command)).collect()
    }

    /// `command` was written for the file's folder, and is started in `folder`, which may be below.
    fn seen_from(&self, folder: &str, command: &str) -> String {
        let depth = |folder: &str| folder.split('/').filter(|part| !part.is_empty()).count();
        match depth(folder).saturating_sub(depth(&self.folder)) {
            0 => command.into(),
            levels => format!("cd {} || exit; {command}", "../".repeat(levels)),
        }
    }
}

fn add_new(list: &mut Vec<String>, more: &[String]) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(checks: &[&str], setup: &str) -> BranchSettings {
        let checks = checks.iter().map(|check| check.to_string()).collect();
        let mut settings = Settings { checks, ..Settings::default() };
        settings.workspace.setup = Some(setup.into());
        BranchSettings {
            folder: String::new(),
            committed_checks: settings.checks.clone(),
            settings,
        }
    }

    #[test]
    fn the_branchs_checks_come_after_the_runs_and_start_in_their_own_folder() {
        let branch = with(&["lint", "test"], "");
        let mut run = with(&["test", "mine"], "").settings;
        branch.tighten(&mut run, "");
        assert_eq!(run.checks, ["test", "mine", "lint"]);
        assert_eq!(branch.checks_beyond(&run, ""), [""; 0]);
        assert_eq!(branch.checks_beyond(&run, "a/b")[1], "cd ../../ || exit; test");
    }

    #[test]
    fn only_what_the_file_itself_had_and_has_lost_is_removed() {
        let before = with(&["old", "kept"], "make");
        let run = with(&["old", "kept", "mine"], "make").settings;
        let mut now = with(&["new", "kept"], "make");
        assert_eq!(now.removed_since(&before, &run, ""), ["old"]);
        now.settings.checks = vec!["from the variable".into()];
        now.settings.workspace.setup = None;
        assert_eq!(now.removed_since(&before, &run, ""), ["old", "make"]);
        assert_eq!(with(&[], "make").removed_since(&before, &run, ""), [""; 0]);
    }

    #[test]
    fn the_branchs_setup_wins_only_if_it_has_changed() {
        let before = with(&[], "npm ci");
        for (now, expected) in [("npm ci", "mine"), ("pnpm install", "pnpm install")] {
            let mut run = with(&[], "mine").settings;
            with(&[], now).supply(&mut run, "", Some(&before));
            assert_eq!(run.workspace.setup.as_deref(), Some(expected));
        }
    }
}
