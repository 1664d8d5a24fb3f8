//! Several tries at one requirement, and the project and agents that the tests of those share.

mod batches;
mod best_of;
mod kills;
mod results;
mod steering;
mod tries;

use serde_json::Value;

use crate::lab::{CHECK, Ended, Lab, PASS, Running, wait_for};

const FEE_TASK: &str = "Make the fee free from 100 on";

/// Sets `me` to the model that the agent was called with, and notes the call.
const WHO: &str = r#"
me=$(grep -A1 -x -e --model "$state/$name.$call/args" | tail -1)
echo $me >>"$state/order"
"#;

/// Defines `solve`, which writes the solution that goes with the model. `sloppy` charges for exactly
/// 100, and only the test of `careful` notices. `terse` makes the smallest change that is right, and
/// `lost` breaks the project's old test.
const SOLUTIONS: &str = r#"
free_if() { put fee.sh "if [ \$1 $1 100 ]; then echo 0; else echo \$((\$1 * 2)); fi"; }
expect_free() { put tests/test_$1.sh "[ \$(sh fee.sh $2) = 0 ] || { echo 'FAIL: $2 costs'; exit 1; }"; }
solve() {
    case $me in
    sloppy) free_if -gt; expect_free free 500 ;;
    careful) free_if -ge; echo '# From 100 on.' >>fee.sh; expect_free boundary 100 ;;
    terse) free_if -ge; expect_free free 500 ;;
    lost) put fee.sh 'echo 0' ;;
    esac
    say Done.
}
"#;

/// A project that charges a fee, whose implementers play `turn`. The reviewer passes each candidate,
/// and gives no clear answer when it is asked to pick one.
fn shop(turn: &str) -> Lab {
    let mut lab = Lab::new();
    // A mutant of one solution could be taken for another by a test that watches the checks.
    lab.env.insert("LOOPE_MUTANTS".into(), "0".into());
    lab.commit(&[
        ("answer.txt", "42\n"),
        ("fee.sh", "echo $(($1 * 2))\n"),
        (
            "tests/test_small.sh",
            "[ $(sh fee.sh 7) = 14 ] || { echo 'FAIL: expected 14'; exit 1; }\n",
        ),
    ]);
    implementers_play(&lab, turn);
    chooser_plays(&lab, PASS);
    lab
}

fn implementers_play(lab: &Lab, turn: &str) {
    lab.agent("claude", &[&format!("{WHO}{SOLUTIONS}{turn}")]);
}

/// Has the reviewer play `turn` when it is asked to pick. `pick TEXT` picks the diff with that text.
fn chooser_plays(lab: &Lab, turn: &str) {
    let pick = r#"pick() {
        letter=$(sed "/^+.*$1/q" "$prompt" | sed -n 's/^#* Candidate \(.\).*/\1/p' | tail -1)
        say "It is the clearest. {\"pick\": \"$letter\"}"
    }"#;
    let is_a_choice = format!("grep -q '{CHOICE}' \"$prompt\"");
    lab.agent("codex", &[&format!("{pick}\nif {is_a_choice}; then {turn}; else {PASS}; fi")]);
}

/// Words that only the prompt of a comparison has.
const CHOICE: &str = "a choice among several solutions";

/// The prompts in which the reviewer was asked to pick.
fn choices(lab: &Lab) -> Vec<String> {
    lab.prompts("codex").into_iter().filter(|prompt| prompt.contains(CHOICE)).collect()
}

/// The flags that run a candidate for each of the `models` side by side.
fn side_by_side(models: &[&str]) -> [String; 2] {
    let agents: Vec<_> = models.iter().map(|model| format!("claude:{model}")).collect();
    [format!("--best-of={}", models.len()), format!("--implementers={}", agents.join(","))]
}

/// `loope run` on the fee, with a candidate for each of the `models` side by side.
fn best_of(lab: &Lab, models: &[&str], flags: &[&str]) -> Running {
    let [count, agents] = side_by_side(models);
    lab.start(&[&["run", "--verify-cmd", CHECK, &count, &agents], flags, &[FEE_TASK]].concat())
}

/// The models that have implemented, a word for each call.
fn calls(lab: &Lab) -> Vec<String> {
    lab.noted("order")
}

fn sorted_calls(lab: &Lab) -> Vec<String> {
    let mut calls = calls(lab);
    calls.sort();
    calls
}

/// One field of each of the record's candidates.
fn each(record: &Value, key: &str) -> Value {
    record["candidates"].as_array().unwrap().iter().map(|it| it[key].clone()).collect()
}

#[track_caller]
fn show(lab: &Lab, run: &str) -> Value {
    lab.loope(&["show", run, "--json"]).json()
}

fn branches(lab: &Lab) -> Vec<String> {
    let names = lab.git(&["for-each-ref", "--format=%(refname:short)", "refs/heads"]);
    names.lines().filter(|name| *name != "main").map(Into::into).collect()
}

/// Waits until the agents have left all of these marks.
#[track_caller]
fn wait_for_marks(lab: &Lab, marks: &[&str]) {
    wait_for("the agents are at work", || marks.iter().all(|it| lab.state.join(it).exists()));
}

/// Lets the agents go on that `await go`.
fn let_go(lab: &Lab) {
    lab.write(lab.state.join("go"), "");
}

/// Types the command in the outcome's advice that has these `words`.
#[track_caller]
fn follow_advice(lab: &Lab, ended: &Ended, words: &str) -> Ended {
    let line = ended.out.lines().map(str::trim).find(|line| line.contains(words));
    let line = line.unwrap_or_else(|| panic!("no {words:?} in {}", ended.out));
    let (_, command) = line.split_once("loope ").unwrap();
    // Two spaces part a command from what it is for.
    let command = command.split("  ").next().unwrap();
    lab.loope(&Vec::from_iter(command.split(' ')))
}
