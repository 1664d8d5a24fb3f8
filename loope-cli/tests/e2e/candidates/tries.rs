//! One try after another: `--tries` and `--implementers`.

use serde_json::json;

use super::{WHO, calls, each, follow_advice};
use crate::gates::has;
use crate::lab::{FIX, Lab, TASK};

const WRONG: &str = "put answer.txt 40; put dead-end.txt 'a wrong turn'; say 'I guessed forty.'";

#[test]
fn a_second_try_starts_from_the_base_and_hears_what_failed_but_sees_none_of_that_work() {
    let lab = Lab::new();
    let looks = format!("cat answer.txt dead-end.txt >\"$state/found\" 2>/dev/null; {FIX}");
    lab.agent("claude", &[WRONG, &looks]);
    let record = lab.run(&["--tries=3", "--max-iters=1", "--json"]).exits(0).json();
    assert_eq!(each(&record, "stop_reason"), json!(["max_iters", "converged"]));
    assert_eq!(each(&record, "chosen"), json!([false, true]));
    assert_eq!(record["id"], each(&record, "id")[1]);

    assert_eq!(lab.noted("found"), ["41"]);
    let prompts = lab.prompts("claude");
    assert_eq!(prompts.len(), 2);
    assert!(!prompts[0].contains("A check said"));
    has(&prompts[1], &["A check said: FAIL: expected 42 in answer.txt"]);
    for earlier in ["dead-end", "a wrong turn", "forty"] {
        assert!(!prompts[1].contains(earlier), "{}", prompts[1]);
    }
    let branch = record["branch"].as_str().unwrap();
    assert_eq!(lab.git(&["diff", "--name-only", "main", branch]), "answer.txt");
    lab.loope(&["show"]).says("Run 2 wins: it is the first that converged");
}

#[test]
fn the_next_implementer_is_called_only_if_need_be() {
    let lab = Lab::new();
    lab.agent("claude", &[&format!("{WHO}say 'I see nothing to do.'"), &format!("{WHO}{FIX}")]);
    let flags = ["--implementers=claude:small,claude:large", "--max-iters=1", "--json"];
    let record = lab.run(&flags).exits(0).json();
    assert_eq!(each(&record, "agent"), json!(["claude:small", "claude:large"]));
    lab.run(&flags).exits(0);
    assert_eq!(calls(&lab), ["small", "large", "small"]);
}

#[test]
fn one_cap_counts_over_all_tries_and_a_higher_one_goes_on() {
    let lab = Lab::new();
    lab.agent("claude", &[WRONG, WRONG, FIX]);
    let capped = lab.run(&["--tries=9", "--max-iters=1", "--max-cost=0.4"]).exits(1);
    let capped = capped.says("$0.50");
    lab.loope(&["resume"]).exits(1);
    assert_eq!(lab.prompts("claude").len(), 2);

    follow_advice(&lab, &capped, " --max-cost ").exits(0);
    assert_eq!(lab.prompts("claude").len(), 3);
    lab.loope(&["usage"]).says("$0.75");
}

#[test]
fn a_stuck_runs_advice_starts_afresh_as_often_as_it_is_followed() {
    let lab = Lab::new();
    lab.agent("claude", &[WRONG, WRONG, FIX]);
    let alone = lab.run(&["--max-iters=1"]).exits(1);
    let both = follow_advice(&lab, &alone, "--tries 2").exits(1).says("No winner");
    assert_eq!((lab.runs().len(), lab.prompts("claude").len()), (2, 2));
    follow_advice(&lab, &both, "--tries 3").exits(0).says("Run 3 wins");
    assert_eq!(lab.prompts("claude").len(), 3);
    lab.loope(&["land"]).exits(0);
    assert_eq!(lab.git(&["diff", "--name-only", "HEAD~"]), "answer.txt");
}

#[test]
fn a_question_or_a_login_error_buys_no_further_try() {
    let lab = Lab::new();
    lab.agent("claude", &[r#"say '{"question": "Decimal or hex?"}'"#, WRONG, FIX]);
    lab.run(&["--tries=2", "--max-iters=1"]).exits(3).says("Decimal or hex?");
    assert_eq!(lab.runs().len(), 1);
    // The answer holds for the tries after it too.
    lab.loope(&["approve", "--message", "In decimal"]).exits(0).says("Run 2 wins");
    has(&lab.prompts("claude")[2], &["In decimal"]);

    let lab = Lab::new();
    lab.agent("claude", &["fail 'Invalid API key · Please run /login' 401"]);
    lab.run(&["--tries=2"]).exits(1).says("/login");
    assert_eq!((lab.runs().len(), lab.prompts("claude").len()), (1, 1));
}

#[test]
fn a_suite_that_lacks_something_on_the_base_too_buys_no_further_try() {
    let lab = Lab::new();
    let suite = r#"
        lack="ModuleNotFoundError: No module named 'plugin'"
        test="<testcase classname='all' name='answer'><error message=\"$lack\"/></testcase>"
        echo "<testsuite>$test</testsuite>" >report.xml; echo "$lack"; exit 1"#;
    lab.commit(&[("suite.sh", suite), (".gitignore", "report.xml\n")]);
    let check = ["--verify-cmd=sh suite.sh", "--test-reports=report.xml"];
    let ended = lab.loope(&[&["run", "--tries=3", "--max-iters=1", TASK][..], &check].concat());
    ended.exits(1).says("a fresh start would not help");
    assert_eq!(lab.runs().len(), 1);
}

#[test]
fn resume_hands_a_stuck_run_to_the_implementers_that_it_names() {
    let lab = Lab::new();
    lab.agent("claude", &[WRONG, WRONG, FIX]);
    lab.run(&["--max-iters=1"]).exits(1);
    let resumed = lab.loope(&["resume", "--implementers=claude:medium,claude:large", "--json"]);
    let agents = each(&resumed.exits(0).json(), "agent");
    assert_eq!(agents, json!(["claude", "claude:medium", "claude:large"]));
}

#[test]
fn a_check_whose_tool_is_not_installed_buys_no_other_try() {
    let lab = Lab::new();
    lab.commit(&[("launch", "echo \"launch: No module named $2\"; exit 1\n")]);
    let check = "--verify-cmd=sh launch -m nonesuch";
    lab.loope(&["run", check, "--tries=3", "--max-iters=1", TASK]).exits(1).says("would not help");
    assert_eq!(lab.prompts("claude").len(), 1);
}
