//! The ledger, caps, and trouble at the provider.

use crate::faults::RUN;
use crate::lab::{BLOCK, EDIT, FIX, Lab, PASS, wait_for};

const OVERLOADED: &str = "think Working.; fail 'API Error: Repeated 529 Overloaded errors.' 529";

fn limited_for(seconds: u32) -> String {
    let info = format!(r#"{{"status":"rejected","resetsAt":'$(($(date +%s) + {seconds}))'}}"#);
    format!(r#"emit '{{"type":"rate_limit_event","rate_limit_info":{info}}}'; fail Limit 429"#)
}

#[test]
fn a_cost_cap_is_passed_down_holds_across_resume_and_can_be_raised() {
    let lab = Lab::new();
    lab.agent("claude", &[EDIT]);
    lab.agent("codex", &[BLOCK, PASS]);
    lab.run(&["--max-cost", "0.45"]).exits(1).says("cannot see what codex costs");
    assert_eq!(lab.record()["stop_reason"], "budget");
    assert_eq!(lab.result("turn.txt"), "2", "the step that reached the cap is kept");
    assert!(lab.read(lab.state.join("claude.2/args")).contains("--max-budget-usd\n0.2"));
    lab.loope(&["resume"]).exits(1);
    assert_eq!(lab.prompts("codex").len(), 1);
    lab.loope(&["resume", "--max-cost", "1"]).exits(0);
    assert_eq!(lab.prompts("claude").len(), 2);
}

#[test]
fn token_and_time_caps_prevent_the_next_agent_step() {
    for (cap, low, high) in [("--max-tokens", "1100", "5000"), ("--max-time", "1", "1h")] {
        let lab = Lab::new();
        lab.agent("claude", &[&format!("sleep 1; {FIX}")]);
        lab.run(&[cap, low]).exits(1);
        lab.loope(&["resume"]).exits(1);
        assert_eq!(lab.record()["stop_reason"], "budget");
        assert_eq!(lab.prompts("codex").len(), 0);
        lab.loope(&["resume", cap, high]).exits(0);
    }
}

#[test]
fn a_retried_attempt_stays_in_the_ledger_and_uses_no_iteration() {
    let lab = Lab::new();
    lab.agent("claude", &[OVERLOADED, FIX]);
    lab.run(&["--max-iters", "1"]).exits(0);
    let first = lab.runs()[0].join("agents/01-implementer-claude/attempt-1/result.md");
    assert!(lab.read(first).contains("Overloaded"));

    let ledger = lab.loope(&["usage", "--json"]).exits(0).json();
    assert_eq!(ledger["total"]["input_tokens"], 3000);
    assert_eq!(ledger["total"]["retried"]["input_tokens"], 1000);
    assert_eq!(ledger["by_role"]["implementer"]["calls"], 2);
    assert!(ledger["by_agent"]["codex"]["cost_usd"].is_null());
    lab.loope(&["usage"]).exits(0).says("unknown").says("$0.25");
}

#[test]
fn a_killed_attempt_is_counted_once_before_and_after_resume() {
    let lab = Lab::new();
    lab.agent("claude", &["think Working.; hang", FIX]);
    let run = lab.hanging(RUN);
    let transcript = lab.runs()[0].join("agents/01-implementer-claude/transcript.jsonl");
    wait_for("the tokens are on disk", || lab.read(&transcript).ends_with('\n'));
    drop(run);
    let spent = || lab.loope(&["usage", "--json"]).exits(0).json()["total"]["input_tokens"].clone();
    assert_eq!(spent(), 1000);
    lab.loope(&["resume"]).exits(0);
    assert_eq!(spent(), 3000);
}

#[test]
fn a_price_gives_a_cost_to_an_agent_that_reports_only_tokens() {
    let lab = Lab::new();
    lab.commit(&[("loope.toml", "[prices.codex]\ninput = 200\noutput = 500\n")]);
    let ended = lab.run(&["--max-cost", "5"]).exits(0);
    assert!(!ended.err.contains("cannot see"));
    assert_eq!(lab.record()["usage"]["cost_usd"], 0.5);
}

#[test]
fn a_key_that_will_be_billed_is_named() {
    let mut lab = Lab::new();
    lab.env.insert("ANTHROPIC_API_KEY".into(), "not-a-real-key-0123456789".into());
    lab.run(&[]).exits(0).says("ANTHROPIC_API_KEY is set");
}

#[test]
fn a_usage_limit_is_waited_out() {
    let lab = Lab::new();
    let after_the_reset = format!(r#"[ "$(date +%s)" -gt "$(cat "$state/reset")" ] && {FIX}"#);
    let limit = format!(r#"echo $(($(date +%s) + 1)) >"$state/reset"; {}"#, limited_for(1));
    lab.agent("claude", &[&limit, &after_the_reset]);
    lab.run(&["--max-iters", "1"]).exits(0).says("usage limit");
}

#[test]
fn a_long_wait_can_be_stopped_and_a_longer_one_is_refused() {
    let lab = Lab::new();
    lab.agent("claude", &[&limited_for(3600)]);
    lab.run(&["--max-wait", "10m"]).exits(1).says("--max-wait");

    let run = lab.start(RUN);
    wait_for("the run waits", || {
        let journal = lab.runs().get(1).map(|run| run.join("journal.jsonl"));
        journal.is_some_and(|path| path.exists() && lab.read(path).contains("wake_at_ms"))
    });
    run.signal("INT");
    run.finish().exits(130);
    assert_eq!(lab.prompts("claude").len(), 2);
}

#[test]
fn a_fallback_takes_over_at_a_limit() {
    let lab = Lab::new();
    lab.agent("claude", &[&limited_for(9999)]);
    lab.agent("codex", &[FIX, PASS]);
    lab.run(&["--fallback", "codex", "--max-iters", "1"]).exits(0).says("takes over");
}

#[test]
fn talk_of_limits_is_not_a_limit() {
    let lab = Lab::new();
    lab.agent("claude", &["put answer.txt 42; say 'API Error: 429 You have hit your usage limit'"]);
    lab.run(&[]).exits(0);
    assert_eq!(lab.prompts("claude").len(), 1);
}

#[test]
fn a_login_error_stops_the_cli_and_the_run_with_the_remedy() {
    let lab = Lab::new();
    let retry = r#"for n in 1 2; do emit '{"type":"system","subtype":"api_retry","attempt":'$n',"error_status":401,"error":"authentication_failed"}'; done"#;
    lab.agent("claude", &[&format!("{retry}; hang")]);
    lab.run(&[]).exits(1).says("login");
    assert_eq!((lab.prompts("claude").len(), lab.survivors().len()), (1, 0));
}
