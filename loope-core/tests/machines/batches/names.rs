//! Task files that have the same name.

use loope_core::batch::BatchRecord;
use loope_core::batch::machine::Register;
use loope_core::run::Kind;

use super::sim::*;

const LOGIN: &str = "specs/login/tasks.md";
const EXPORT: &str = "specs/export/tasks.md";

fn both(login: &str, export: &str) -> Project {
    let project = Project::with(LOGIN, login);
    project.write(EXPORT, export);
    project
}

/// Its report's name, and its branch.
fn names(batch: Done<BatchRecord>) -> String {
    let batch = batch.unwrap();
    format!("{} {}", batch.report, batch.branch.unwrap_or_default()).trim().into()
}

/// Leaves what a release would have: it kept no register, and its runs named no batch.
fn as_released(project: &Project) {
    project.stored.borrow_mut().register = Register::default();
    for record in project.records() {
        if let Kind::Task(task) = &mut project.run(&record.id).borrow_mut().state.start.kind {
            task.batch = None;
        }
    }
}

#[test]
fn two_lists_keep_their_own_reports_locks_and_runs_even_with_the_same_task() {
    let project = both("- [ ] Add a", "- [ ] Add a");
    for _ in 0..2 {
        assert_eq!(names(project.batch(LOGIN)), "tasks");
        project.busy.replace(Some("tasks".into()));
        assert_eq!(names(project.batch(EXPORT)), "tasks-export");
        project.busy.take();
        assert_eq!(project.records().len(), 2);
    }
    let stored = project.stored.take();
    assert_eq!([stored.reports.len(), stored.locks.len(), stored.news.len()], [2; 3]);
}

#[test]
fn two_plans_keep_their_own_branches_even_with_the_same_title_and_tasks() {
    let text = plan("A shop", "a b:a");
    let project = both(&text, &text);
    for _ in 0..2 {
        assert_eq!(names(project.batch(LOGIN)), "tasks loope/tasks");
        assert_eq!(names(project.batch(EXPORT)), "tasks-export loope/tasks-export");
        assert_eq!(project.calls.get(), 2 * 5);
    }
}

#[test]
fn on_a_branch_that_the_user_names_one_plan_does_not_take_the_others_task_for_its_own() {
    let project = both(&plan("A shop", "a"), &plan("A shop", "a"));
    let landed = |file| {
        let batch = project.batch_with(file, |request| request.into = Some("shop".into()));
        batch.unwrap().tasks[0].landed.is_some()
    };
    // The second finds the work done, and so changes nothing.
    assert_eq!([LOGIN, EXPORT, LOGIN].map(landed), [true, false, true]);
}

#[test]
fn files_in_folders_of_one_name_or_in_one_folder_are_told_apart_too() {
    let paths = ["a/x/tasks.md", "b/x/tasks.md", "c/x/tasks.md", "c/x/tasks.txt", "tasks-x.md"];
    let project = Project::with(paths[0], "");
    for path in paths {
        project.write(path, "- [ ] Add a");
        project.batch(path).unwrap();
    }
    assert_eq!(project.stored.borrow().reports.len(), 5);
    // The last has another file name, so it may be one of the others, renamed.
    assert_eq!(project.records().len(), 4);
}

#[test]
fn shards_agree_on_the_names_of_tracked_files_whatever_their_machines_ran_before() {
    let machine = |has_run_login: bool, shard: &str| {
        let mut project = both(&plan("Login", "a"), &plan("Export", "b c"));
        project.tracks_files = true;
        if has_run_login {
            assert_eq!(names(project.batch(LOGIN)), "tasks-login loope/tasks-login");
        }
        let batch = project.batch_with(EXPORT, |request| request.shard = shard.parse().ok());
        (names(batch), project.work_on("loope/tasks-export").0)
    };
    assert_eq!(
        machine(true, "1/2"),
        ("tasks-export-1-of-2 loope/tasks-export".into(), "0+b".into())
    );
    assert_eq!(
        machine(false, "2/2"),
        ("tasks-export-2-of-2 loope/tasks-export".into(), "0+c".into())
    );
}

#[test]
fn a_plan_that_a_release_left_unfinished_keeps_its_branch_whichever_file_runs_first() {
    // With a task that has landed, and with only a run that has not.
    for unfinished in ["a nothing:a", "nothing"] {
        for tracks_files in [false, true] {
            let mut project = both(&plan("Login", unfinished), &plan("Export", "b"));
            project.batch(LOGIN).unwrap();
            as_released(&project);
            project.tracks_files = tracks_files;
            assert_eq!(project.batch(EXPORT).unwrap().branch.unwrap(), "loope/tasks-export");
            let login = project.batch(LOGIN).unwrap();
            assert_eq!(login.branch.unwrap(), "loope/tasks");
            assert_eq!(login.tasks[0].skipped, unfinished != "nothing");
        }
    }
}

#[test]
fn the_lists_that_a_release_ran_are_not_paid_for_again() {
    let project = both("- [ ] Add a", "- [ ] Add b");
    for _ in 0..2 {
        project.batch(LOGIN).unwrap();
        project.batch(EXPORT).unwrap();
        assert_eq!(project.records().len(), 2);
        as_released(&project);
    }
}

#[test]
fn a_new_clone_finds_each_plan_on_the_remote() {
    let project = both(&plan("Login", "a"), &plan("Export", "b"));
    for file in [LOGIN, EXPORT] {
        project.batch_with(file, |request| request.remote = Some("origin".into())).unwrap();
    }
    project.clean();
    as_released(&project);
    project.stored.borrow_mut().branches.retain(|branch, _| branch == "main");
    for (file, branch) in [(EXPORT, "loope/tasks-export"), (LOGIN, "loope/tasks")] {
        let batch = project.batch(file).unwrap();
        assert_eq!((batch.branch.as_deref(), batch.tasks[0].skipped), (Some(branch), true));
    }
}

#[test]
fn a_file_that_was_moved_keeps_its_name_and_one_that_is_only_out_of_sight_does_not_lose_it() {
    let project = Project::with(LOGIN, &plan("Login", "a"));
    project.batch(LOGIN).unwrap();
    project.files.borrow_mut().clear();
    project.write(EXPORT, &plan("Export", "b"));
    assert_eq!(names(project.batch(EXPORT)), "tasks-export loope/tasks-export");
    project.write("done/tasks.md", &plan("Login", "a"));
    let calls = project.calls.get();
    assert_eq!(names(project.batch("done/tasks.md")), "tasks loope/tasks");
    assert_eq!(project.calls.get(), calls);
}

#[test]
fn a_plan_that_has_its_folders_name_keeps_its_branch_when_that_folder_is_renamed() {
    let mut project = both(&plan("Login", "a"), &plan("Export", "b"));
    project.tracks_files = true;
    project.batch(EXPORT).unwrap();
    let calls = project.calls.get();
    project.files.borrow_mut().remove(EXPORT);
    project.write("specs/csv/tasks.md", &plan("Export", "b"));
    for _ in 0..2 {
        assert_eq!(names(project.batch("specs/csv/tasks.md")), "tasks-export loope/tasks-export");
    }
    assert_eq!(project.calls.get(), calls);
}

#[test]
fn one_title_and_one_task_in_common_do_not_give_a_plan_its_namesakes_branch() {
    for has_the_runs in [true, false] {
        let mut project = both(&plan("Tasks", "a b:a"), &plan("Tasks", "a c:a"));
        project.batch(LOGIN).unwrap();
        if !has_the_runs {
            project.clean();
        }
        as_released(&project);
        project.tracks_files = true;
        let export = project.batch(EXPORT).unwrap();
        assert_eq!(export.branch.unwrap(), "loope/tasks-export");
        assert!(!export.tasks[0].skipped);
        assert_eq!(project.batch(LOGIN).unwrap().branch.unwrap(), "loope/tasks");
    }
}

#[test]
fn of_two_that_start_at_once_the_slower_takes_another_name() {
    let project = both(&plan("Login", "a"), &plan("Export", "b"));
    project.before_the_claim.set(Some(|project| drop(project.batch(LOGIN))));
    assert_eq!(names(project.batch(EXPORT)), "tasks-export loope/tasks-export");
}
