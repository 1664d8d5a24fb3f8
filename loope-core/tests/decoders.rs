//! The decoders, on streams recorded from the real CLIs (see `streams/index.tsv`) and on bad ones.
#![allow(clippy::disallowed_methods, reason = "the recordings are files")]

use loope_core::agent::{AgentEvent, Decoded, Decoder, Dialect, FailureKind};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::json;

const NOW: u64 = 1_798_204_004;
/// The CLIs that have a stream of their own.
const NATIVE: [&str; 4] = ["claude", "codex", "opencode", "gemini"];
const MIB: usize = 1 << 20;
const DONE: &str = r#"{"type":"result","is_error":false,"result":"Done."}"#;

#[derive(Clone, Debug)]
struct Stream {
    dialect: Dialect,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    exit: Option<i32>,
}

impl Stream {
    fn new(dialect: Dialect, lines: &[&str], exit: Option<i32>) -> Self {
        Self { dialect, stdout: lines.join("\n").into(), stderr: Vec::new(), exit }
    }

    fn decode_in_chunks(&self, size: usize) -> (Decoded, Vec<AgentEvent>) {
        let (mut decoder, mut events) = (Decoder::new(self.dialect, NOW), Vec::new());
        let mut emit = |event| events.push(event);
        self.stderr.chunks(size).for_each(|chunk| decoder.stderr(chunk, &mut emit));
        self.stdout.chunks(size).for_each(|chunk| decoder.stdout(chunk, &mut emit));
        (decoder.finish(self.exit, &mut emit), events)
    }

    fn decode(&self) -> Decoded {
        self.decode_in_chunks(64 << 10).0
    }
}

fn file(name: &str) -> std::io::Result<String> {
    std::fs::read_to_string(format!("{}/tests/streams/{name}", env!("CARGO_MANIFEST_DIR")))
}

fn recordings() -> Vec<(String, Stream)> {
    let load = |row: &str| {
        let columns: Vec<_> = row.split('\t').collect();
        let name = format!("{}/{}", columns[0], columns[1]);
        let stream = Stream {
            dialect: Dialect::named(columns[0]).unwrap(),
            stdout: file(&format!("{name}.jsonl")).unwrap().into(),
            stderr: file(&format!("{name}.stderr")).unwrap_or_default().into(),
            exit: columns[2].parse().ok(),
        };
        (name, stream)
    };
    file("index.tsv").unwrap().lines().skip(1).map(load).collect()
}

fn recording(name: &str) -> Stream {
    recordings().into_iter().find(|(known, _)| known == name).unwrap().1
}

fn fed(dialect: Dialect, lines: &[&str]) -> Decoder {
    let mut decoder = Decoder::new(dialect, NOW);
    decoder.stdout(format!("{}\n", lines.join("\n")).as_bytes(), &mut drop);
    decoder
}

fn summary(name: &str, decoded: &Decoded) -> String {
    let outcome = match &decoded.result {
        Ok(reply) if reply.structured.is_some() => {
            format!("structured {}", reply.structured.as_ref().unwrap())
        }
        Ok(reply) => reply.text.clone(),
        Err(failure) => {
            let cause: String = failure.message.lines().next().unwrap().chars().take(64).collect();
            format!("{:?}: {}", failure.kind, cause.trim_end())
        }
    };
    let usage = decoded.usage;
    let tokens = [usage.input_tokens, usage.cached_input_tokens, usage.output_tokens];
    let cost = usage.cost_usd.map_or("unknown".into(), |usd| format!("${usd:.5}"));
    format!(
        "{name} | {outcome} | {tokens:?} {cost} | {:?} | {:?}",
        decoded.denials, decoded.succeeded_commands
    )
}

#[test]
fn each_recording_has_its_outcome_usage_denials_and_commands() {
    let expected = file("expected.txt").unwrap();
    let mut expected = expected.lines().skip(1);
    for (name, stream) in recordings() {
        assert_eq!(Some(&*summary(&name, &stream.decode())), expected.next());
    }
    assert_eq!(expected.next(), None);
}

#[test]
fn every_cli_tells_the_same_story_in_events() {
    for cli in NATIVE {
        let (decoded, events) = recording(&format!("{cli}/shell-ok")).decode_in_chunks(MIB);
        let (spend, story): (Vec<_>, Vec<_>) =
            events.into_iter().partition(|e| matches!(e, AgentEvent::Usage { .. }));
        let [
            AgentEvent::ToolCall { detail, .. },
            AgentEvent::ToolResult { ok: true, preview, .. },
            AgentEvent::Message { text, .. },
        ] = &story[..]
        else {
            panic!("{cli}: {story:?}")
        };
        assert_eq!(
            [detail, preview.trim(), text],
            ["echo tests passed", "tests passed", "The tests pass."]
        );
        assert_eq!(spend.last(), Some(&AgentEvent::usage(decoded.usage)));
    }
}

#[test]
fn success_survives_being_stopped_but_not_an_exit_code_or_a_lost_ending() {
    for cli in NATIVE {
        let stream = recording(&format!("{cli}/plain"));
        assert!(Stream { exit: None, ..stream.clone() }.decode().result.is_ok());
        assert!(Stream { exit: Some(1), ..stream.clone() }.decode().result.is_err());
        let stdout = stream.stdout[..stream.stdout.len() - 3].to_vec();
        let stderr = [&[b'e'; 9000][..], b"\nout of memory\n"].concat();
        let failure = Stream { stdout, stderr, ..stream }.decode().result.unwrap_err();
        assert!(failure.message.ends_with("out of memory") && failure.message.len() < 2000);
    }
}

#[test]
fn an_empty_answer_fails() {
    for cli in NATIVE {
        let text = file(&format!("{cli}/write-file.jsonl")).unwrap();
        let text = text.replace("Created hello.txt.", " ");
        let stream = Stream::new(Dialect::named(cli).unwrap(), &[&text], Some(0));
        assert!(stream.decode().result.unwrap_err().message.contains("empty answer"), "{cli}");
    }
}

#[test]
fn talk_of_trouble_is_not_trouble() {
    let talk = "API Error: 429 You have hit your usage limit, status 401";
    for cli in NATIVE {
        let text = file(&format!("{cli}/plain.jsonl")).unwrap().replace("The answer is 4.", talk);
        let (dialect, lines) = (Dialect::named(cli).unwrap(), text.lines().collect::<Vec<_>>());
        assert_eq!(Stream::new(dialect, &lines, Some(0)).decode().result.unwrap().text, talk);
        let died = Stream::new(dialect, &lines[..lines.len() - 1], Some(1));
        let failure = Stream { stderr: talk.into(), ..died }.decode().result.unwrap_err();
        assert_eq!(failure.kind, FailureKind::Other, "{cli}");
    }
}

#[test]
fn a_new_turn_takes_the_answer_back() {
    assert!(fed(Dialect::Claude, &[DONE]).has_ended());
    let decoder = fed(Dialect::Claude, &[DONE, r#"{"type":"system","subtype":"init"}"#]);
    assert!(!decoder.has_ended());
    assert!(decoder.finish(None, &mut drop).result.is_err());
}

#[test]
fn a_login_error_is_fatal_at_its_second_notice_and_overload_never() {
    for cli in ["claude", "codex"] {
        let dialect = Dialect::named(cli).unwrap();
        let text = file(&format!("{cli}/auth-401.jsonl")).unwrap();
        let notices: Vec<_> = text
            .lines()
            .filter(|line| line.contains("api_retry") || line.contains("Reconnecting"))
            .collect();
        assert!(!fed(dialect, &notices[..1]).is_stuck());
        let decoder = fed(dialect, &notices[..2]);
        assert!(decoder.is_stuck());
        assert_eq!(decoder.finish(None, &mut drop).result.unwrap_err().kind, FailureKind::Login);
        assert!(!fed(dialect, &[&notices.join("\n").replace("401", "529")]).is_stuck());
    }
}

#[test]
fn a_long_wait_is_fatal_and_gives_the_reset() {
    let notice =
        r#"{"type":"system","subtype":"api_retry","error_status":429,"retry_delay_ms":3600000}"#;
    let mut gemini = Decoder::new(Dialect::Gemini, NOW);
    gemini.stderr(b"Attempt 1 failed: Quota exceeded. Retrying after 3600000ms...\n", &mut drop);
    for decoder in [fed(Dialect::Claude, &[notice]), gemini] {
        assert!(decoder.is_stuck());
        let failure = decoder.finish(None, &mut drop).result.unwrap_err();
        assert_eq!((failure.kind, failure.resets_at), (FailureKind::UsageLimit, Some(NOW + 3600)));
    }
}

#[test]
fn claudes_limit_event_is_read_in_any_unit_and_only_a_refusal_counts() {
    let real = recording("claude/subscription-limit").decode().result.unwrap_err();
    assert_eq!(real.resets_at, Some(1_798_211_205));
    let failed = r#"{"type":"result","is_error":true,"api_error_status":429,"result":"No."}"#;
    let limit = (FailureKind::UsageLimit, Some(NOW));
    let no_limit = (FailureKind::Overloaded, None);
    for (info, expected) in [
        (json!({"status": "rejected", "resetsAt": NOW}), limit),
        (json!({"status": "REJECTED", "resetsAt": NOW * 1000}), limit),
        (json!({"status": "rejected", "resets_at": "2026-12-25T13:06:44Z"}), limit),
        (json!({"status": "rejected", "resetsAt": []}), (FailureKind::UsageLimit, None)),
        (json!({"status": "rejected", "resetsAt": NOW, "isUsingOverage": true}), no_limit),
        (json!({"status": "allowed", "resetsAt": NOW, "overageStatus": "rejected"}), no_limit),
        (json!({"status": "allowed_warning", "resetsAt": NOW}), no_limit),
    ] {
        let event = json!({"type": "rate_limit_event", "rate_limit_info": info}).to_string();
        let failure =
            Stream::new(Dialect::Claude, &[&event, failed], Some(1)).decode().result.unwrap_err();
        assert_eq!((failure.kind, failure.resets_at), expected, "{info}");
        assert!(Stream::new(Dialect::Claude, &[&event, DONE], Some(0)).decode().result.is_ok());
    }
}

#[test]
fn opencode_gives_the_reset_in_a_header() {
    let data =
        json!({"message": "No.", "statusCode": 429, "responseHeaders": {"retry-after": "3600"}});
    let event = json!({"type": "error", "timestamp": (NOW + 50) * 1000, "error": {"data": data}});
    let failure =
        Stream::new(Dialect::OpenCode, &[&event.to_string()], Some(1)).decode().result.unwrap_err();
    assert_eq!((failure.kind, failure.resets_at), (FailureKind::UsageLimit, Some(NOW + 3650)));
}

#[test]
fn streamed_tokens_count_once_and_give_way_to_the_result() {
    let message = |id| {
        json!({"type": "assistant", "message": {"id": id, "usage": {"input_tokens": 10, "output_tokens": 1}}}).to_string()
    };
    let result = |tokens| {
        json!({"type": "result", "total_cost_usd": 0, "usage": {"input_tokens": tokens}})
            .to_string()
    };
    let spent = |ending: &str| {
        let lines = [&*message("a"), &message("a"), &message("b"), ending];
        let usage = Stream::new(Dialect::Claude, &lines, None).decode().usage;
        (usage.total_tokens(), usage.cost_usd)
    };
    assert_eq!(spent(""), (22, None));
    assert_eq!(spent(&result(50)), (50, None));
    assert_eq!(spent(&result(0)), (22, None));
}

#[test]
fn noise_is_survived() {
    let nested =
        format!(r#"{{"type":"user","message":{}{}}}"#, "[".repeat(99_999), "]".repeat(99_999));
    for cli in NATIVE {
        let clean = recording(&format!("{cli}/shell-ok"));
        let noise = [b"\r\n\xff\xfe no\n{\"type\":\"novel\"}\r\n[1]\n\n", nested.as_bytes(), b"\n"]
            .concat();
        let lines: Vec<_> = clean.stdout.split(|&byte| byte == b'\n').collect();
        let stdout = [b"\xEF\xBB\xBF", &lines.join(&noise[..])[..]].concat();
        assert_eq!(Stream { stdout, ..clean.clone() }.decode(), clean.decode());
    }
}

#[test]
fn an_answer_keeps_its_end_and_an_oversized_one_is_not_replaced_by_an_earlier_one() {
    let message = |text: &str| {
        format!(r#"{{"type":"item.completed","item":{{"type":"agent_message","text":"{text}"}}}}"#)
    };
    let room = 8 * MIB - message("").len();
    for size in [64 << 10, usize::MAX] {
        let decode = |length: usize| {
            let long = message(&format!("{}é end", "x".repeat(length - 6)));
            let lines = [&*message("VERDICT: PASS"), &long, r#"{"type":"turn.completed"}"#];
            Stream::new(Dialect::Codex, &lines, Some(0)).decode_in_chunks(size)
        };
        let (decoded, events) = decode(room);
        let text = decoded.result.unwrap().text;
        assert!(text.len() == MIB && text.ends_with("xé end"));
        assert!(serde_json::to_string(&events).unwrap().len() < 5000);
        assert!(decode(room + 1).0.result.unwrap_err().message.contains("over 8 MiB"));
    }
}

#[test]
fn lists_stay_bounded_and_a_cut_command_is_not_proven() {
    let call = |command: String, status| {
        let item = json!({"type": "command_execution", "command": command, "status": status, "exit_code": 0});
        json!({"type": "item.completed", "item": item}).to_string()
    };
    let mut lines: Vec<_> = (0..500)
        .flat_map(|n| ["declined", "completed"].map(|s| call(format!("c{n}"), s)))
        .collect();
    lines.push(call("long ".repeat(999), "completed"));
    let decoded = Stream::new(Dialect::Codex, &[&lines.join("\n")], None).decode();
    assert_eq!((decoded.denials.len(), decoded.succeeded_commands.len()), (128, 128));
    assert_eq!(decoded.succeeded_commands.last().unwrap(), "c499");
}

#[test]
fn a_plain_command_answers_on_stdout_and_must_exit_zero() {
    let result = |text: &str, exit| Stream::new(Dialect::Plain, &[text], exit).decode().result;
    assert_eq!(result("a\n\nb\n", Some(0)).unwrap().text, "a\n\nb\n");
    assert!(result("a", Some(2)).is_err() && result("a", None).is_err());
    assert!(result(" \n", Some(0)).is_err());
    let long = result(&format!("{}end", "é".repeat(MIB)), Some(0)).unwrap().text;
    assert!(
        long.len() <= MIB && long.starts_with("[the start is left out") && long.ends_with("éend")
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 600, ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_streams_never_panic_and_chunking_changes_nothing(
        (_, mut stream) in prop::sample::select(recordings()),
        damage in prop::collection::vec((any::<Index>(), 0..9_usize, prop_oneof![
            prop::collection::vec(any::<u8>(), 0..9),
            r#"([\\"{}\[\],:\n]|\\ud83d|\\u|9{20}|e999|é){1,4}"#.prop_map(String::into_bytes),
        ]), 0..12),
        as_plain in prop::bool::weighted(0.1),
        size in prop_oneof![1..4_usize, 4..900_usize],
    ) {
        for (place, cut, bytes) in damage {
            for output in [&mut stream.stdout, &mut stream.stderr] {
                let at = place.index(output.len() + 1);
                output.splice(at..(at + cut).min(output.len()), bytes.clone());
            }
        }
        if as_plain {
            stream.dialect = Dialect::Plain;
        }
        prop_assert_eq!(stream.decode_in_chunks(size), stream.decode_in_chunks(usize::MAX));
    }
}

const STEP: &str = r#"{"type":"step_start"}"#;
const STOP: &str = r#"{"type":"step_finish","part":{"reason":"stop"}}"#;
const SAID: &str = r#"{"type":"text","part":{"text":"Done."}}"#;

#[test]
fn opencode_goes_on_after_it_compacts_and_may_then_exit_with_1() {
    let overflow = r#"{"type":"error","error":{"name":"ContextOverflowError"}}"#;
    let compacted =
        r#"{"type":"text","part":{"text":"Go on.","metadata":{"compaction_continue":true}}}"#;
    let so_far = [STEP, overflow, STEP, SAID, STOP, compacted];
    assert!(Stream::new(Dialect::OpenCode, &so_far, None).decode().result.is_err());
    let whole =
        Stream::new(Dialect::OpenCode, &[&so_far[..], &[STEP, SAID, STOP]].concat(), Some(1));
    assert_eq!(whole.decode().result.unwrap().text, "Done.");
    assert!(Stream::new(Dialect::OpenCode, &[STEP, SAID, STOP], Some(1)).decode().result.is_err());
}

#[test]
fn codex_has_not_answered_if_its_sandbox_let_no_command_run() {
    let command = |code: u8, output: &str| {
        let item = json!({"type": "command_execution", "command": "ls", "exit_code": code, "aggregated_output": output});
        json!({"type": "item.completed", "item": item}).to_string()
    };
    let (refused, ran) = (command(1, "bwrap: Creating new namespace failed"), command(0, ""));
    let end = [
        r#"{"type":"item.completed","item":{"type":"agent_message","text":"VERDICT: PASS"}}"#,
        r#"{"type":"turn.completed"}"#,
    ];
    let after = |commands: &[&str]| {
        Stream::new(Dialect::Codex, &[commands, &end].concat(), Some(0)).decode()
    };
    let failed = after(&[&refused]);
    assert!(failed.failed_for_its_sandbox);
    assert!(failed.result.unwrap_err().message.contains("Creating new namespace failed"));
    assert!(after(&[&ran, &refused]).result.is_ok());
}
