//! What a release re-exported from another crate. `cargo-semver-checks` sees one crate at a time,
//! so it would not miss these.

#![allow(unused_imports)]

use loope_invoke::agent::{AgentEvent, AgentRef, Failure};
use loope_invoke::batch::{BatchRecord, Shard, ShardError, TaskRecord};
use loope_invoke::knowledge::{
    Advice, Check, Day, DayError, ErrorLesson, Fact, FactState, Lesson, Rule, Trigger,
};
use loope_invoke::ledger::Ledger;
use loope_invoke::record::Record;
use loope_invoke::retention::Retention;
use loope_invoke::settings::Settings;
use loope_invoke::standing::{HaltReason, LoopRecord, LoopStatus, TEMPLATES};
use loope_invoke::text::{
    DurationError, TextError, bytes_text, decode, duration_text, head, headline, listed, one_line,
    parse_duration, printable, shell_quote, strip_colours, title,
};
use loope_invoke::{
    Collected, Listing, PlannedStep, Progress, Role, RunWatch, StoreError, Usage, serde_json,
};

#[test]
fn the_text_functions_and_a_plan_keep_their_shapes() {
    let _ = |PlannedStep { folder, role, agent, command, prompt, .. }| {
        (folder, role, agent, command, prompt)
    };
    let said: [String; 8] = [
        bytes_text(1),
        duration_text(parse_duration("1m").unwrap()),
        decode(b"a").unwrap(),
        listed(&[head("bc", 1)]),
        one_line(&printable("c"), 9),
        shell_quote(&strip_colours("d")),
        title("# e"),
        headline(&Record::default()).into(),
    ];
    assert_eq!(said.join(" "), "1 B 1m 00s a b c d e Running");
}
