//! A flag for each key of `loop.json`, holding the text as it was typed.

use std::process::ExitCode;

use clap::Args;
use loope_invoke::standing::TEMPLATES;
use serde::Serialize;

use crate::app::App;
use crate::failure::Result;
use crate::feed::Feed;
use crate::flags::layer;
use crate::terminal::{Line, Page, Stream};
use crate::view::{next, standing};

#[derive(Args, Debug, Serialize)]
pub(crate) struct Create {
    /// A plain word; the work goes on the branch loope/loop-NAME
    #[serde(skip)]
    name: String,
    /// What the loop works toward
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    goal: Option<String>,
    #[arg(long, value_name = "NAME")]
    #[arg(help = format!("Start from a goal and its defaults: {}", TEMPLATES.join(", ")))]
    template: Option<String>,
    /// Start from this commit [default: your checkout as it is at the first tick]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    keeping: Keeping,
    #[command(flatten)]
    #[serde(flatten)]
    roles: Roles,
    #[command(flatten)]
    #[serde(flatten)]
    bounds: Bounds,
}

#[derive(Args, Debug, Serialize)]
#[command(next_help_heading = "What is kept")]
struct Keeping {
    /// A shell command that must pass, such as "cargo test"; repeat for more
    #[arg(long = "verify-cmd", value_name = "COMMAND")]
    checks: Vec<String>,
    /// A shell command whose last printed number is the score [default: ask the verifier]
    #[arg(long, value_name = "COMMAND")]
    score_cmd: Option<String>,
    /// A lower score is better
    #[arg(long)]
    minimize: bool,
    /// A score must beat the best by more than this [default: 0]
    #[arg(long, value_name = "NUMBER", allow_hyphen_values = true)]
    min_gain: Option<String>,
    /// Measure this many times, take the median, and treat the spread as noise [default: 1]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    score_runs: Option<String>,
    /// Put these paths back after each implementer turn
    #[arg(long, value_name = "GLOB")]
    protect: Vec<String>,
    /// Treat these files as tests too: the work must pass their originals
    #[arg(long, value_name = "GLOB")]
    test_files: Vec<String>,
    /// Keep a tick even if it changes or removes tests to pass
    #[arg(long)]
    allow_test_changes: bool,
}

#[derive(Args, Debug, Serialize)]
#[command(next_help_heading = "Agents (claude, codex, opencode, gemini or your own; NAME[:MODEL])")]
struct Roles {
    /// Takes each step [default: claude]
    #[arg(long, value_name = "AGENT")]
    implementer: Option<String>,
    /// Scores each step, unless --score-cmd does [default: codex]
    #[arg(long, value_name = "AGENT")]
    verifier: Option<String>,
    /// Chooses the next step, or ends the loop [default: the verifier]
    #[arg(long, value_name = "AGENT")]
    orchestrator: Option<String>,
    /// Switch to this agent at a usage limit instead of waiting
    #[arg(long, value_name = "AGENT")]
    fallback: Option<String>,
    /// Give each step an empty home instead of your login and configuration
    #[arg(long)]
    isolate_home: bool,
    /// Tokens of project memory in a prompt, or off [default: 0, automatic]
    #[arg(long, value_name = "TOKENS", allow_hyphen_values = true)]
    knowledge_budget: Option<String>,
}

#[derive(Args, Debug, Serialize)]
#[command(next_help_heading = "Limits (a TIME is seconds, or like 10m or 1h30m)")]
struct Bounds {
    /// The most ticks; 0 is unbounded [default: 20]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    max_iterations: Option<String>,
    /// Halt after this many ticks without a better score; 0 is off [default: 5]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    plateau: Option<String>,
    /// Rest this long between ticks [default: 0]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    interval: Option<String>,
    /// Keep the files of this many ticks in outputs/; 0 keeps all [default: 20]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    outputs_retention: Option<String>,
    /// Start no agent once the loop has spent this many US dollars
    #[arg(long, value_name = "USD", allow_hyphen_values = true)]
    max_cost: Option<String>,
    /// Start no agent once the loop has spent this many tokens
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    max_tokens: Option<String>,
    /// Start no agent once the loop's ticks have taken this long
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    max_time: Option<String>,
    /// The longest wait at a provider's usage limit [default: 6h]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    max_wait: Option<String>,
    /// The longest agent call; 0 is no limit [default: 10m]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    timeout: Option<String>,
    /// The longest check or score command [default: the same as --timeout]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    check_timeout: Option<String>,
    /// End a step that prints nothing for this long [default: 0, never]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    idle_timeout: Option<String>,
}

impl Create {
    pub(super) fn execute(self, app: &App) -> Result {
        let project = app.project()?;
        let feed = Feed::start(project, &Default::default(), true)?;
        let made = project.create_loop(&self.name, &layer(&self), &feed.controls())?;
        drop(feed);
        let mut page = Page::new(Stream::Out);
        page.line(Line::new().bold("Created ").plain(standing::definition_path(&made)));
        let suggest = |verb: &str, purpose: &str| {
            (app.command(&format!("loop {verb} {}", self.name)), purpose.to_owned())
        };
        next::print(
            &mut page,
            vec![suggest("tick", "try one tick"), suggest("run", "take ticks until it halts")],
        );
        page.print();
        Ok(ExitCode::SUCCESS)
    }
}
