//! Loope's side of the Agent Client Protocol, against agents that behave well, badly and at random.

use loope_core::agent::{
    AgentEvent, Decoded, Decoder, Dialect, Errand, Failure, FailureKind, Transcript,
};
use loope_core::text::secrets::Secrets;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const MOST_ANSWERED: usize = 16 << 20;
const NOW: u64 = 1_800_000_000;
const ANSWER: &str = "Done.\n{\"summary\": \"Fix it\"}";

/// The agent's side of a conversation.
struct Agent {
    decoder: Decoder,
    events: Vec<AgentEvent>,
    /// What it has been sent.
    heard: Vec<Value>,
    transcript: Vec<u8>,
}

impl Agent {
    fn start(errand: Errand) -> Self {
        let secrets = Secrets::default();
        secrets.add([("KEY".into(), "sk-0a1b2c3d4e5f6g7h".into())]);
        let decoder = Decoder::conversing(errand, NOW).masking(&secrets);
        let mut agent = Self { decoder, events: vec![], heard: vec![], transcript: vec![] };
        agent.write(b"");
        agent
    }

    /// One that has answered `session/new` with these further `keys`.
    fn opened(errand: Errand, mut keys: Value) -> Self {
        let mut agent = Self::start(errand);
        agent.answer(json!({"protocolVersion": 1}));
        keys["sessionId"] = "s".into();
        agent.answer(keys);
        agent
    }

    fn prompted(read_only: bool) -> Self {
        Self::opened(Errand::work("/work", "Fix it", read_only), json!({}))
    }

    fn write(&mut self, bytes: &[u8]) {
        self.transcript.extend_from_slice(bytes);
        self.decoder.stdout(bytes, |event| self.events.push(event));
        let input = String::from_utf8(self.decoder.take_input()).unwrap();
        self.heard.extend(input.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    }

    fn send(&mut self, message: Value) {
        self.write(format!("{message}\n").as_bytes());
    }

    fn request(&self) -> &Value {
        self.heard.iter().rfind(|message| message["method"].is_string()).unwrap()
    }

    fn prompts(&self) -> usize {
        self.heard.iter().filter(|message| message["method"] == "session/prompt").count()
    }

    fn answer(&mut self, result: Value) {
        self.send(json!({"id": self.request()["id"], "result": result}));
    }

    fn update(&mut self, update: Value) {
        self.send(updating("s", update));
    }

    fn say(&mut self, pieces: &[&str]) {
        pieces.iter().for_each(|piece| self.update(chunk(piece)));
    }

    fn end(&mut self, pieces: &[&str]) {
        self.say(pieces);
        self.answer(json!({"stopReason": "end_turn"}));
    }

    /// The id of the option that is chosen among those of these kinds.
    fn asks(&mut self, tool: Value, kinds: &[&str]) -> String {
        self.send(asking(json!("q"), tool, kinds));
        let outcome = &self.heard.last().unwrap()["result"]["outcome"];
        outcome["optionId"].as_str().or(outcome["outcome"].as_str()).unwrap().into()
    }

    fn finish(self) -> Decoded {
        assert!(self.decoder.has_ended());
        self.decoder.finish(None, drop)
    }

    fn failure(self) -> Failure {
        self.finish().result.unwrap_err()
    }
}

fn chunk(text: &str) -> Value {
    json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}})
}

fn updating(session: &str, update: Value) -> Value {
    json!({"method": "session/update", "params": {"sessionId": session, "update": update}})
}

fn asking(id: Value, tool: Value, kinds: &[&str]) -> Value {
    let options = Vec::from_iter(kinds.iter().map(|kind| json!({"optionId": kind, "kind": kind})));
    let params = json!({"sessionId": "s", "toolCall": tool, "options": options});
    json!({"id": id, "method": "session/request_permission", "params": params})
}

const USUAL: &[&str] = &["allow_always", "allow_once", "reject_always", "reject_once"];

#[test]
fn the_answer_is_what_follows_the_last_tool_call() {
    let mut agent = Agent::prompted(false);
    assert_eq!(agent.heard[1]["params"]["cwd"], "/work");
    assert!(agent.request()["params"]["prompt"][0]["text"].as_str().unwrap().starts_with("Fix it"));
    agent.say(&["{\"verdict\": \"pass\"}"]);
    agent.update(json!({"sessionUpdate": "tool_call", "toolCallId": "t", "kind": "read"}));
    agent.send(updating("of-a-sub-agent", chunk("Theirs.")));
    agent.end(&["Done.\n{\"sum", "mary\": \"Fix it\"}"]);
    assert_eq!(agent.prompts(), 1);
    assert_eq!(agent.finish().result.unwrap().text, ANSWER);
}

#[test]
fn remarks_around_an_answer_are_no_part_of_it() {
    for pieces in [
        &["Info: Disabled tools: bash", ANSWER][..],
        &[ANSWER, "Info: 2 files changed"],
        &[ANSWER, "\nWarn", "ing: an update is due\n", "Info: bye"],
    ] {
        let mut agent = Agent::prompted(false);
        agent.end(pieces);
        assert_eq!(agent.finish().result.unwrap().text.trim(), ANSWER, "{pieces:?}");
    }
    let mut agent = Agent::prompted(false);
    let own = ["Warning: this drops a table", " at each start. {\"summary\": \"Info: and why\"}"];
    agent.end(&own);
    assert_eq!(agent.finish().result.unwrap().text, own.concat());
}

#[test]
fn an_answer_without_its_object_is_asked_for_once_more() {
    for (first, reason) in [("Done.", "end_turn"), ("", "cancelled"), (ANSWER, "max_tokens")] {
        let mut agent = Agent::prompted(true);
        agent.say(&[first]);
        agent.answer(json!({"stopReason": reason}));
        assert_eq!(agent.prompts(), 2);
        agent.end(&[ANSWER]);
        assert_eq!(agent.finish().result.unwrap().text, ANSWER);
    }
}

#[test]
fn words_in_the_place_of_an_answer_fail_the_step() {
    use FailureKind::{Login, Other, Overloaded, UsageLimit};
    for (pieces, kind, prompts) in [
        (&["Error: 400 the request was refused"][..], Other, 2),
        (&["Error: 400 {\"error\": {\"message\": \"too long\"}}"], Other, 2),
        (&["Error: 400 {}"], Other, 2),
        (&[ANSWER, "Error: 400 the request was refused"], Other, 2),
        (&["Info: Retrying...", "Error: Authentication failed (HTTP 401)."], Login, 1),
        (&["Let me see.", "Error: 401 Unauthorized"], Login, 1),
        (&["Error", ": 401", " no"], Login, 1),
        (&["Error: retried 5 times. Last error: 503 busy"], Overloaded, 2),
        (&["Error: Last error: 429 You exceeded your current quota"], UsageLimit, 2),
        (&["Error: You are not logged in. Run agent login."], Login, 1),
        (&["Error: Could not start. Invalid API key"], Login, 1),
        (&["exceeded retry limit, last status: 429 Too Many Requests"], Overloaded, 2),
        // The model's own words.
        (&["Error: users who are not logged in can reach /admin."], Other, 2),
        (&["I fixed the 401: the test was not logged in."], Other, 2),
        (&["Error: the connection test timed out"], Other, 2),
        (&["VERDICT: PASS"], Other, 2),
    ] {
        let mut agent = Agent::prompted(false);
        while !agent.decoder.has_ended() {
            agent.end(pieces);
        }
        assert_eq!(agent.prompts(), prompts, "{pieces:?}");
        let failure = agent.failure();
        assert_eq!(failure.kind, kind, "{pieces:?}");
        assert!(failure.message.ends_with(pieces[pieces.len() - 1]), "{failure}");
    }
}

#[test]
fn an_error_ends_the_turn_with_its_cause() {
    use FailureKind::{Login, Other, Overloaded};
    let internal = |data| json!({"code": -32603, "message": "Internal error", "data": data});
    for (error, kind, message) in [
        (json!({"code": -32000, "message": "Sign in"}), Login, "Sign in"),
        (json!({"code": -32000, "message": "Overloaded"}), Overloaded, "Overloaded"),
        (internal(json!({"details": "401 no"})), Login, "Internal error: 401 no"),
        (internal(json!({"details": "400 no"})), Other, "Internal error: 400 no"),
        (internal(json!("529 busy")), Overloaded, "Internal error: 529 busy"),
        (json!({}), Other, "the agent answered with an error"),
    ] {
        let mut agent = Agent::prompted(false);
        agent.send(json!({"id": agent.request()["id"], "error": error}));
        assert_eq!(agent.failure(), Failure::new(kind, message));
    }
}

#[test]
fn what_a_program_says_that_does_not_understand_loope_is_quoted() {
    let mut agent = Agent::start(Errand::handshake("/work"));
    agent.send(json!({"id": null, "error": {"code": -32700, "message": "Parse error"}}));
    assert_eq!(agent.failure().message, "Parse error");
    let mut agent = Agent::start(Errand::handshake("/work"));
    agent.write(b"usage: pilot FILE\n");
    assert!(
        agent.decoder.finish(Some(1), drop).result.unwrap_err().message.ends_with("pilot FILE")
    );
}

#[test]
fn another_version_of_the_protocol_is_refused() {
    let mut agent = Agent::start(Errand::handshake("/work"));
    agent.answer(json!({"protocolVersion": 2}));
    assert!(agent.failure().message.contains("speaks version 2"));
}

#[test]
fn a_reader_is_allowed_only_to_read() {
    let tool = |kind| json!({"toolCallId": kind, "kind": kind, "rawInput": {"path": "a"}});
    let mut reader = Agent::prompted(true);
    let mut implementer = Agent::prompted(false);
    for kind in ["read", "search", "edit", "execute", "fetch", "switch_mode", "new"] {
        let reads = matches!(kind, "read" | "search");
        assert_eq!(
            reader.asks(tool(kind), USUAL),
            if reads { "allow_once" } else { "reject_once" }
        );
        assert_eq!(implementer.asks(tool(kind), USUAL), "allow_once");
    }
    assert_eq!(reader.asks(tool("edit"), &["allow_once"]), "cancelled");
    assert_eq!(implementer.asks(tool("edit"), &["reject_once", "allow_always"]), "allow_always");
    // A request need not repeat what the call has said.
    assert_eq!(reader.asks(json!({"toolCallId": "read"}), USUAL), "allow_once");
    assert_eq!(reader.asks(json!({"toolCallId": "unknown"}), USUAL), "reject_once");
    reader.end(&[ANSWER]);
    assert_eq!(reader.finish().denials[..2], ["edit: a", "execute: a"]);
}

#[test]
fn a_private_request_is_refused_even_with_the_id_of_the_prompt() {
    let mut agent = Agent::prompted(false);
    let id = agent.request()["id"].clone();
    agent.send(json!({"id": id, "method": "craft/drain", "params": {}}));
    agent.send(json!({"method": "_notice"}));
    agent.say(&["At work."]);
    agent.send(json!({"id": null, "error": {"message": "A stray one"}}));
    assert_eq!(agent.heard.len(), 4);
    assert_eq!([&agent.heard[3]["id"], &agent.heard[3]["error"]["code"]], [&id, &json!(-32601)]);
    assert!(!agent.decoder.has_ended());
}

#[test]
fn endless_requests_end_the_turn() {
    let mut decoder = Agent::prompted(false).decoder;
    let request = format!("{}\n", json!({"id": "x".repeat(190), "method": "again"}));
    decoder.stdout(request.repeat(MOST_ANSWERED / 200).as_bytes(), drop);
    assert!(decoder.has_ended() && decoder.take_input().len() < MOST_ANSWERED + 1000);
}

#[test]
fn a_model_is_chosen_among_those_on_offer() {
    let group = json!({"group": "g", "options": [
        {"value": "a/big", "name": "Big"}, {"value": "a/small", "name": "Small"},
        {"value": "b/small", "name": "Small"},
    ]});
    let options = json!({"configOptions": [
        {"id": "mode", "category": "mode", "options": [{"value": "big"}]},
        {"id": "engine", "category": "model", "options": [group]},
    ]});
    let older = json!({"models": {"availableModels": [{"modelId": "m1", "name": "One"}]}});
    let open = |model, keys: &Value| {
        Agent::opened(Errand::work("/work", "Fix it", false).on_model(Some(model)), keys.clone())
    };
    for (model, keys, params) in [
        ("big", &options, json!({"sessionId": "s", "configId": "engine", "value": "a/big"})),
        ("b/small", &options, json!({"sessionId": "s", "configId": "engine", "value": "b/small"})),
        ("m1", &older, json!({"sessionId": "s", "modelId": "m1"})),
    ] {
        let mut agent = open(model, keys);
        assert_eq!((&agent.request()["params"], agent.prompts()), (&params, 0));
        agent.answer(json!({}));
        assert_eq!(agent.prompts(), 1);
    }
    let mut refusing = open("big", &options);
    refusing.send(json!({"id": refusing.request()["id"], "error": {"message": "not for you"}}));
    for (agent, words) in [
        (open("huge", &options), "it offers a/big, a/small, b/small"),
        (open("small", &options), "could be any of a/small, b/small"),
        (open("big", &json!({})), "offers no choice of model"),
        (refusing, "not for you"),
    ] {
        assert_eq!(agent.prompts(), 0);
        let decoded = agent.finish();
        assert!(decoded.failed_for_its_model);
        assert!(decoded.result.unwrap_err().message.contains(words), "{words}");
    }
}

#[test]
fn tokens_count_once_whether_or_not_the_input_includes_the_cache() {
    for (input, thoughts, total, expected) in
        [(1200, 0, 1230, [1200, 30]), (1000, 0, 1230, [1200, 30]), (1200, 500, 1730, [1200, 530])]
    {
        let usage = json!({"inputTokens": input, "outputTokens": 30, "cachedReadTokens": 200,
            "thoughtTokens": thoughts, "totalTokens": total});
        let mut agent = Agent::prompted(false);
        // The second is the session's total again.
        for _ in 0..2 {
            agent.answer(json!({"stopReason": "end_turn", "usage": usage}));
        }
        let usage = agent.finish().usage;
        assert_eq!([usage.input_tokens, usage.output_tokens], expected);
    }
}

#[test]
fn only_dollars_are_a_cost_and_a_full_context_is_no_spend() {
    for (currency, cost) in [("USD", Some(0.5)), ("credits", None)] {
        let mut agent = Agent::prompted(false);
        for amount in [0.25, 0.5] {
            let cost = json!({"amount": amount, "currency": currency});
            agent.update(json!({"sessionUpdate": "usage_update", "used": 9000, "cost": cost}));
        }
        agent.end(&[ANSWER]);
        let usage = agent.finish().usage;
        assert_eq!((usage.total_tokens(), usage.cost_usd), (0, cost));
    }
}

#[test]
fn work_that_ends_in_an_error_was_not_free() {
    let mut agent = Agent::prompted(false);
    agent.say(&["Let me think."]);
    agent.send(json!({"id": agent.request()["id"], "error": {"message": "no"}}));
    assert_eq!(agent.finish().usage.to_string(), "tokens unknown, cost unknown");
}

#[test]
fn a_secret_that_comes_in_pieces_is_masked() {
    for last in [ANSWER, "No object."] {
        let mut agent = Agent::prompted(false);
        while !agent.decoder.has_ended() {
            agent.end(&["It is sk-0a1b", "2c3d4e5f6g7h.\n", last]);
        }
        let all = format!("{:?} {:?}", agent.events.clone(), agent.finish());
        assert!(all.contains("[secret:KEY]") && !all.contains("2c3d4e"), "{all}");
    }
}

fn recorded(dialect: Dialect, stdout: &[u8], chunk_size: usize) -> Vec<u8> {
    let secrets = Secrets::default();
    secrets.add([("KEY".into(), "sk-0a1b2c3d4e5f6g7h".into())]);
    let mut transcript = Transcript::new(dialect, &secrets).unwrap();
    let written: Vec<_> = stdout.chunks(chunk_size).flat_map(|it| transcript.push(it)).collect();
    [written, transcript.finish()].concat()
}

#[test]
fn a_transcript_has_no_piece_of_a_secret_and_gives_the_same_answer() {
    let pieces = ["It is \"sk-0a", "1b2c3", "d4e5f", "6g7h\".\n", ANSWER];
    let mut agent = Agent::prompted(false);
    agent.update(json!({"sessionUpdate": "agent_thought_chunk", "content": {"text": "Hm."}}));
    agent.end(&pieces);
    let piece = |text| json!({"type": "message", "role": "assistant", "content": text}).to_string();
    let gemini = pieces.map(piece).join("\n") + "\n{\"type\":\"result\",\"status\":\"success\"}";
    for (dialect, stdout) in [(Dialect::Acp, agent.transcript), (Dialect::Gemini, gemini.into())] {
        let written = String::from_utf8(recorded(dialect, &stdout, 7)).unwrap();
        assert!(!written.contains("1b2c3") && !written.contains("sk-0a"), "{written}");
        let mut later = Decoder::new(dialect, NOW);
        later.stdout(written.as_bytes(), drop);
        let answer = later.finish(None, drop).result.unwrap().text;
        assert_eq!(answer, format!("It is \"[secret:KEY]\".\n{ANSWER}"));
    }
}

#[test]
fn a_long_line_is_recorded_whole_and_in_its_place() {
    let mut agent = Agent::prompted(false);
    agent.end(&["Before.", &"x".repeat(200_000), ANSWER]);
    assert_eq!(recorded(Dialect::Acp, &agent.transcript, 4096), agent.transcript);
}

/// Lines that an agent might write, in any order, whole or damaged.
fn any_line() -> impl Strategy<Value = Vec<u8>> {
    let id = prop_oneof![
        8 => (0..7).prop_map(Value::from),
        1 => Just(json!({"a": [1]})),
        1 => ".{0,300}".prop_map(Value::from),
    ];
    let kind = prop::sample::select(vec!["read", "edit", "execute", ""]);
    let text = prop_oneof![Just(ANSWER.to_owned()), "(Error: 401|Info: |.|\\{|\\}|\n){0,8}"];
    let message = (0..7, id, kind, text, any::<u64>()).prop_map(|(which, id, kind, text, n)| {
        let tool = json!({"sessionUpdate": "tool_call", "toolCallId": (n % 3).to_string(), "kind": kind});
        let usage = json!({"inputTokens": n, "cachedReadTokens": n / 2, "outputTokens": n});
        let result = json!({"protocolVersion": 1, "sessionId": "s", "stopReason": "end_turn", "usage": usage});
        match which {
            0 | 1 => json!({"id": id, "result": result}),
            2 if n % 4 == 0 => json!({"id": id, "error": {"code": n, "message": text}}),
            2 => json!({"id": id, "method": text}),
            3 => asking(id, tool, USUAL),
            4 => updating("s", tool),
            _ => updating("s", chunk(&text)),
        }
    });
    let line = message.prop_map(|message| message.to_string().into_bytes());
    let damaged = (line.clone(), any::<prop::sample::Index>(), any::<u8>()).prop_map(
        |(mut line, at, byte)| {
            *at.get_mut(&mut line) = byte;
            line
        },
    );
    prop_oneof![8 => line, 2 => damaged, 1 => prop::collection::vec(any::<u8>(), 0..40)]
}

fn play(lines: &[Vec<u8>], read_only: bool, chunk_size: usize) -> Agent {
    let mut agent = Agent::prompted(read_only);
    let bytes = [lines.join(&b'\n'), b"\n".into()].concat();
    bytes.chunks(chunk_size).for_each(|chunk| agent.write(chunk));
    agent
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whatever_an_agent_writes(
        lines in prop::collection::vec(any_line(), 0..40),
        read_only: bool,
        chunk_size in 1..200_usize,
    ) {
        let whole = play(&lines, read_only, usize::MAX);
        let cut = play(&lines, read_only, chunk_size);
        prop_assert_eq!((&whole.heard, &whole.events), (&cut.heard, &cut.events));
        prop_assert!(whole.prompts() <= 2);
        prop_assert_eq!(&recorded(Dialect::Acp, &whole.transcript, chunk_size), &whole.transcript);
        for message in &whole.heard {
            prop_assert!(message["id"].is_string() || message["id"].is_i64());
        }

        // A run that was killed reads the same from the transcript.
        let mut later = Decoder::new(Dialect::Acp, NOW);
        later.stdout(&whole.transcript, drop);
        let later = later.finish(None, drop);
        let decoded = whole.decoder.finish(None, drop);
        prop_assert_eq!((&later.result, later.usage), (&decoded.result, decoded.usage));
        if let Ok(reply) = decoded.result {
            prop_assert_eq!(reply.text.trim_end().chars().last(), Some('}'));
        }
    }

    #[test]
    fn a_reader_is_refused_an_edit_whatever_came_before(
        lines in prop::collection::vec(any_line(), 0..12),
        id in 0..3,
    ) {
        let mut agent = play(&lines, true, usize::MAX);
        if !agent.decoder.has_ended() {
            let edit = json!({"toolCallId": format!("{id}"), "kind": "edit"});
            prop_assert_eq!(agent.asks(edit, USUAL), "reject_once");
        }
    }

    #[test]
    fn nothing_is_prompted_before_a_session_is_open(lines in prop::collection::vec(any_line(), 0..20)) {
        let mut agent = Agent::start(Errand::work("/work", "Fix it", false));
        agent.write(&lines.join(&b'\n'));
        let methods = agent.heard.iter().filter_map(|message| message["method"].as_str());
        let order = ["initialize", "session/new", "session/prompt", "session/prompt"];
        prop_assert!(order.starts_with(&Vec::from_iter(methods)));
    }
}
