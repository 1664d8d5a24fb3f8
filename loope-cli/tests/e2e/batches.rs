//! Many tasks at once, on one machine and on several.

use std::fs;

use serde_json::{Value, json};

use crate::lab::{CHECK, Ended, FIX, Lab, TASK, wait_for};

impl Lab {
    /// Writes tasks `t0`, `t1`, … beside the project, each with its own keys.
    fn tasks(&self, own: &[Value]) -> String {
        let line = |(n, own): (usize, &Value)| {
            let mut task =
                json!({"id": format!("t{n}"), "requirement": format!("{TASK}, job {n}")});
            own.as_object().into_iter().flatten().for_each(|(key, v)| task[key] = v.clone());
            format!("{task}\n")
        };
        let path = self.root.join("tasks.jsonl");
        fs::write(&path, own.iter().enumerate().map(line).collect::<String>()).unwrap();
        path.display().to_string()
    }

    fn plain_tasks(&self, count: usize) -> String {
        self.tasks(&vec![Value::Null; count])
    }

    #[track_caller]
    fn batch(&self, file: &str, flags: &[&str]) -> Ended {
        self.loope(&[&["batch", file, "--verify-cmd", CHECK], flags].concat())
    }

    /// A bare repository that has the project's `main`, as the remote `origin`.
    fn remote(&self) -> String {
        let remote = self.root.join("remote.git").display().to_string();
        self.git(&["clone", "-q", "--bare", ".", &remote]);
        self.git(&["remote", "add", "origin", &remote]);
        remote
    }

    fn results_on(&self, remote: &str) -> Vec<String> {
        let list = ["-C", remote, "for-each-ref", "--format=%(refname:short)", "refs/heads/loope"];
        self.git(&list).lines().map(Into::into).collect()
    }
}

fn each(batch: &Value, pointer: &str) -> Value {
    let tasks = batch["tasks"].as_array().unwrap().iter();
    tasks.map(|task| task.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[test]
fn tasks_work_side_by_side_and_end_with_a_table_and_a_report() {
    let lab = Lab::new();
    lab.agent("claude", &[&format!("mark in$call; await in1; await in2; await in3; {FIX}")]);
    let ended = lab.batch(&lab.plain_tasks(3), &["--jobs", "3"]).exits(0);
    assert_eq!(ended.err.matches("check: for t in").count(), 1, "{}", ended.err);
    assert_eq!(ended.out.matches("Converged").count(), 3, "{}", ended.out);
    ended.says(".loope/batches/tasks.md").says("loope land");
    assert!(lab.read(".loope/batches/tasks.md").contains("3 of 3 tasks converged"));
    assert_eq!(lab.git(&["branch", "--list", "loope/*"]).lines().count(), 3);
    assert_eq!(lab.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_bad_line_is_named_before_anything_starts_in_every_shard() {
    let lab = Lab::new();
    for (own, cause) in [
        (json!({"requirement": 1}), "`requirement`"),
        (json!({"max_itres": 1}), "`max_iters`"),
        (json!({"approve": "reslut"}), "`result`"),
        (json!({"implementer": "nobody"}), "nobody"),
        (json!({"notify": "true"}), "may not set"),
        (json!({"in_place": true}), "in place"),
        (json!({"branch": "same"}), "has the branch"),
    ] {
        let file = lab.tasks(&[json!({"branch": "same"}), own]);
        lab.batch(&file, &["--shard", "1/2"]).exits(2).says("tasks.jsonl, line 2").says(cause);
    }
    for own in [json!({"base": "nowhere"}), json!({"branch": "main"})] {
        lab.batch(&lab.tasks(&[Value::Null, own]), &[]).exits(2).says("tasks.jsonl, line 2");
    }
    let ended = lab.batch(&lab.plain_tasks(1), &["--implementer", "nobody"]).exits(2);
    assert!(!ended.err.contains("line 1"), "a flag's fault is not a line's: {}", ended.err);
    assert!(!lab.dir.join(".loope").exists(), "a refused batch stored something");
}

#[test]
fn running_it_again_skips_what_converged_and_resumes_what_was_cut_off() {
    for is_killed in [false, true] {
        let lab = Lab::new();
        let file = lab.plain_tasks(3);
        lab.agent("claude", &[FIX, "hang", FIX]);
        let running = lab.hanging(&["batch", &file, "--verify-cmd", CHECK]);
        lab.batch(&file, &[]).exits(1).says("already running");
        if is_killed {
            drop(running);
        } else {
            running.signal("INT");
            running.finish().exits(130).says("Not started").says("go on from where it stopped");
        }
        let batch = lab.batch(&file, &["--json"]).exits(0).json();
        assert_eq!(each(&batch, "/skipped"), json!([true, false, false]));
        assert_eq!((lab.runs().len(), lab.prompts("claude").len()), (3, 4));
    }
}

#[test]
fn the_cap_is_shared_by_all_tasks_and_by_a_second_invocation() {
    let lab = Lab::new();
    let file = lab.plain_tasks(3);
    let batch = lab.batch(&file, &["--max-cost", "0.5", "--json"]).exits(1).json();
    assert_eq!(each(&batch, "/run/stop_reason"), json!(["converged", "budget", null]));
    assert!(lab.read(lab.state.join("claude.2/args")).contains("--max-budget-usd\n0.25"));
    lab.batch(&file, &["--max-cost", "0.5"]).exits(1).says("0.5 --max-cost 1");
    assert_eq!((lab.prompts("claude").len(), lab.prompts("codex").len()), (2, 1));
    let batch = lab.batch(&file, &["--max-cost", "1", "--json"]).exits(0).json();
    assert_eq!((lab.runs().len(), &batch["usage"]["cost_usd"]), (3, &json!(0.75)));
}

#[test]
fn one_task_at_a_usage_limit_makes_the_others_wait() {
    let lab = Lab::new();
    let info = r#"{"status":"rejected","resetsAt":'$(($(date +%s) + 3600))'}"#;
    let event = format!(r#"emit '{{"type":"rate_limit_event","rate_limit_info":{info}}}'"#);
    lab.agent("claude", &[&format!("{event}; fail Limit 429")]);
    let held_back = format!("until [ -e '{}/go' ]; do sleep 0.02; done", lab.state.display());
    let file = lab.tasks(&[Value::Null, json!({"workspace": {"setup": held_back}})]);
    let running = lab.start(&["batch", &file, "--jobs", "2"]);
    let journalled = |word: &str| {
        let journals = lab.runs().into_iter().map(|run| fs::read(run.join("journal.jsonl")));
        journals.flatten().filter(|text| String::from_utf8_lossy(text).contains(word)).count()
    };
    wait_for("the first task waits", || journalled("wake_at_ms") == 1);
    fs::write(lab.state.join("go"), "").unwrap();
    wait_for("the second has a step to take", || journalled("\"planned\"") == 2);
    running.signal("INT");
    let ended = running.finish().exits(130);
    assert_eq!((lab.prompts("claude").len(), journalled("attempt_started")), (1, 1));
    assert_eq!(ended.err.matches("waiting until").count(), 1, "{}", ended.err);
}

#[test]
fn a_tasks_own_settings_beat_the_flags_and_one_failure_stops_no_other() {
    let lab = Lab::new();
    let failing = json!({"checks": ["false"], "max_iters": 1, "branch": "tried"});
    let file = lab.tasks(&[failing, json!({"settings": {"branch": "mine"}})]);
    let ended = lab.batch(&file, &["--max-iters", "5", "--json", "--quiet"]).exits(1);
    assert!(!ended.err.contains("implementer"), "{}", ended.err);
    assert_eq!(each(&ended.json(), "/run/stop_reason"), json!(["max_iters", "converged"]));
    assert_eq!(each(&ended.json(), "/run/branch"), json!(["tried", "mine"]));
    lab.batch(&file, &[]).exits(1).says("tried holds an earlier try");
    assert_eq!(lab.runs().len(), 3);
}

#[test]
fn a_task_list_and_a_folder_are_read_as_editors_save_them() {
    let lab = Lab::new();
    lab.write("../list.md", "\u{feff}- [ ] First\r\n  in detail\r\n- [x] Done\r\n");
    lab.write("../folder/README.md", "No task");
    lab.write("../folder/Login.MD", "\u{feff}Second\r\n");
    for (file, wanted) in [("../list.md", "First\nin detail"), ("../folder", "Second")] {
        let batch = lab.batch(file, &["--dry-run", "--json"]).exits(0).json();
        assert_eq!(each(&batch, "/requirement"), json!([wanted]));
    }
}

#[test]
fn shards_in_separate_clones_push_every_result_to_one_remote() {
    let mut lab = Lab::new();
    let (file, remote) = (lab.plain_tasks(3), lab.remote());
    let mut shards = Vec::new();
    for (clone, shard) in [("one", "1/2"), ("two", "2/2")] {
        let clone = lab.root.join(clone);
        lab.git(&["clone", "-q", &remote, clone.to_str().unwrap()]);
        lab.dir = clone;
        shards.push(lab.start(&["batch", &file, "--shard", shard, "--push", "origin"]));
    }
    shards.into_iter().for_each(|shard| drop(shard.finish().exits(0)));
    let results = lab.results_on(&remote);
    let mut tasks: Vec<_> = results.iter().filter_map(|name| name.split('-').nth(1)).collect();
    tasks.sort_unstable();
    assert_eq!(tasks, ["t0", "t1", "t2"]);
    for branch in &results {
        assert_eq!(lab.git(&["-C", &remote, "show", &format!("{branch}:answer.txt")]), "42");
    }
    lab.loope(&["batch", &file, "--shard", "2/2", "--push", "origin"]).exits(0);
    assert_eq!(lab.results_on(&remote), results, "pushing again adds nothing");
}

#[test]
fn a_branch_on_the_remote_is_never_moved() {
    let lab = Lab::new();
    let remote = lab.remote();
    lab.git(&["-C", &remote, "branch", "loope/taken", "main"]);
    let file = lab.tasks(&[json!({"branch": "loope/taken"})]);
    let batch = lab.batch(&file, &["--push", "origin", "--json"]).exits(0).json();
    assert_eq!(lab.git(&["-C", &remote, "show", "loope/taken:answer.txt"]), "41");
    assert_eq!(each(&batch, "/pushed"), json!([lab.results_on(&remote)[1]]));
}

#[test]
fn uncommitted_work_is_never_pushed() {
    let lab = Lab::new();
    let (file, remote) = (lab.plain_tasks(1), lab.remote());
    lab.batch(&file, &["--push", "nowhere"]).exits(2).says("the remote nowhere").says("--push");
    lab.write("private.txt", "mine\n");
    lab.batch(&file, &["--push", "origin"]).exits(2).says("--base HEAD");
    assert_eq!(lab.runs().len(), 0);

    lab.batch(&file, &[]).exits(0);
    lab.batch(&file, &["--push", "origin"]).exits(1).says("never pushed");
    lab.agent("claude", &["put more.txt more; say Added."]);
    let on_top = lab.tasks(&[json!({"id": "more", "base": lab.record()["branch"]})]);
    lab.batch(&on_top, &["--push", "origin"]).exits(1).says("never pushed");
    assert_eq!(lab.results_on(&remote), [""; 0]);
}

#[test]
fn a_batch_keeps_a_workspace_for_each_job_only_while_it_runs() {
    let lab = Lab::new();
    lab.agent("claude", &[&format!("mark in$call; await in6; {FIX}")]);
    lab.batch(&lab.plain_tasks(6), &["--jobs", "6", "--no-baseline"]).exits(0);
    assert_eq!(lab.workspaces(), 4);
}

#[test]
fn a_task_whose_run_cannot_be_read_is_not_paid_for_again() {
    let lab = Lab::new();
    let file = lab.plain_tasks(2);
    lab.batch(&file, &[]).exits(0);
    for (run, journal) in lab.runs().iter().zip(["damaged\ndamaged\n", ""]) {
        lab.write(run.join("run.json"), "{");
        lab.write(run.join("journal.jsonl"), journal);
    }
    lab.batch(&file, &[]).exits(1).says("cannot be read");
    assert_eq!(lab.prompts("claude").len(), 2);
}

#[test]
fn a_push_that_the_remote_declines_is_not_tried_under_another_name() {
    let lab = Lab::new();
    let (file, remote) = (lab.plain_tasks(1), lab.remote());
    lab.git(&["-C", &remote, "config", "receive.hideRefs", "refs/heads/loope"]);
    lab.before_git(r#"case "$*" in *" push "*) echo >>~/pushes ;; esac"#);
    lab.batch(&file, &["--push", &remote]).exits(1).says("not pushed");
    assert_eq!(lab.read("../home/pushes"), "\n");
}

#[test]
fn fewer_tasks_work_at_once_where_few_files_may_be_open() {
    let lab = Lab::new();
    let args = ["batch", &lab.plain_tasks(8), "--jobs", "8", "--verify-cmd", CHECK];
    lab.as_a_user("ulimit -n 150", &args).exits(0).says("2 tasks work at once");
}

#[test]
fn a_dry_run_stores_nothing_also_in_a_folder_without_git() {
    let lab = Lab::new();
    let file = lab.plain_tasks(2);
    lab.write("uncommitted.txt", "mine\n");
    let objects = lab.git(&["count-objects"]);
    lab.batch(&file, &["--dry-run"]).exits(0).says("job 1").says("2 tasks would run");
    assert_eq!(lab.git(&["count-objects"]), objects);
    fs::remove_dir_all(lab.dir.join(".git")).unwrap();
    assert_eq!(lab.batch(&file, &["--dry-run", "--json"]).exits(0).json()["dry_run"], true);
    assert!(!lab.dir.join(".loope").exists());
}

#[test]
fn a_refusal_or_a_dry_run_leaves_the_page_and_the_report_of_an_earlier_batch() {
    let lab = Lab::new();
    let file = lab.plain_tasks(1);
    lab.batch(&file, &[]).exits(0);
    let stored = || [".tasks.jsonl", "tasks.md"].map(|it| lab.read(format!(".loope/batches/{it}")));
    let before = stored();
    lab.batch(&file, &["--push", "nowhere"]).exits(2);
    lab.batch(&file, &["--into", "main/x"]).exits(2);
    lab.batch(&file, &["--dry-run"]).exits(0).says("Converged").says("0 tasks would run");
    assert_eq!((stored(), lab.runs().len()), (before, 1));
}

#[test]
fn finished_tasks_are_known_by_their_branches_after_git_clean() {
    let lab = Lab::new();
    let remote = lab.remote();
    lab.batch(&lab.plain_tasks(2), &[]).exits(0);
    lab.git(&["clean", "-fdxq"]);
    let file = lab.tasks(&[Value::Null, json!({"requirement": format!("{TASK}, edited")})]);
    let batch = lab.batch(&file, &["--json", "--push", "origin"]).exits(0).json();
    assert_eq!(each(&batch, "/skipped"), json!([true, false]));
    assert_eq!(lab.prompts("claude").len(), 3);
    let branch = batch["tasks"][0]["finished"]["branch"].as_str().unwrap();
    assert!(lab.results_on(&remote).contains(&branch.into()));
}
