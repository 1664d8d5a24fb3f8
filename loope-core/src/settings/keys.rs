//! Every setting. A new one is an entry here, and a row in `docs/settings.md`.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::declare::{AGENTS, CANDIDATES, CHECKS, Key, LIMITS, WORKSPACE, declare};
use super::policies::{self, KnownFailures, TestChanges};
use super::seconds;
use super::tables::{self, AgentSettings, PromptFiles, Reference, Stage, WorkspaceSettings};
use super::value::{
    Read, agent, boolean, dollars, duration, string, whole, whole_path, whole_within,
};
use crate::agent::AgentRef;
use crate::ledger::Price;

const MOST_TRIES: u32 = 100;
/// Each candidate's tests run on every other's source, so the comparison grows with the square of this.
const MOST_SIDE_BY_SIDE: u32 = 16;
const AGENT: Key = Key::one("AGENT", AGENTS);
const SANDBOX_PATHS: Key = Key::many("PATH", WORKSPACE).limit();
const TIME_LIMIT: Key = Key::one("TIME", LIMITS).limit().loops();

declare! {
    /// The settings of one run.
    ///
    /// Start from `Project::settings` in `loope-invoke`, and set fields. [`Settings::default`] ignores
    /// `loope.toml` and the user's config, and so also the paths that they allow in the sandbox.
    ///
    /// Each field has the name of its key in `loope.toml`. A run keeps the settings that it started
    /// with, apart from the limits that `resume` may change.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    #[non_exhaustive]
    pub struct Settings {
        /// Shell commands that must pass, such as "cargo test"
        checks: Vec<String> = Vec::new(), list(string), Key::many("COMMAND", CHECKS).loops();
        /// Start with a design contract that the later steps are held to
        design: bool = false, plain(boolean), Key::switch(CHECKS);
        /// Wait for a person at start, design, result or after a named review stage
        approve: Vec<String> = Vec::new(), comma_list(|v| Ok(string(v)?.to_lowercase())),
            Key::many("POINT", CHECKS);
        /// Put these paths back after each implementer turn
        protect: Vec<String> = Vec::new(), list(string), Key::many("GLOB", CHECKS).loops();
        /// Treat these files as tests too: the work must pass their originals
        test_files: Vec<String> = Vec::new(), list(string), Key::many("GLOB", CHECKS).loops();
        /// JUnit XML files that the checks write, for runners that Loope does not know
        test_reports: Vec<String> = Vec::new(), list(string),
            Key::many("GLOB", CHECKS).loops();
        /// Do not run the checks on the base first
        no_baseline: bool = false, plain(boolean), Key::switch(CHECKS).limit();
        /// Prove the work by running setup and the checks in a fresh clone (the default)
        fresh_clone: bool = true, plain(boolean), Key::switch(CHECKS).limit()
            .off_as("Trust the checks in the warm workspace, for a project whose cold build is too slow");
        /// How many small faults to put into the change, to see whether the tests notice; 0 is off (default: 8)
        mutants: u32 = 8, plain(|v| whole_within(v, 0..=100)), Key::one("N", CHECKS).limit().loops();
        /// How many of the project's checks may run at once, in all runs and loops (default: 1)
        check_jobs: u32 = 1, plain(|v| whole(v, 1)), Key::one("N", CHECKS).limit().loops();
        /// If the only failing tests fail on the base too: ask or allow (default: ask)
        known_failures: KnownFailures = KnownFailures::Ask, plain(policies::known_failures),
            Key::one("POLICY", CHECKS).limit().loops_as(
                "With allow, keep a tick that leaves old failures and fixes none (default: ask)"
            );
        /// If the original tests no longer pass: ask, review or allow (default: ask)
        test_changes: TestChanges = TestChanges::Ask, plain(policies::test_changes),
            Key::one("POLICY", CHECKS).limit().loops_as(
                "Keep a tick that changes tests: never (ask), if the verifier accepts (review), or always (allow)"
            );
        /// Converge without approval even if the original tests no longer pass
        allow_test_changes: bool = false, plain(boolean),
            Key::switch(CHECKS).limit().loops_as("Keep a tick even if it changes or removes tests");

        /// Makes the change (default: claude, or an installed agent in its place)
        implementer: Option<AgentRef> = None, some(agent), AGENT.loops();
        /// Judge the change in parallel; any block blocks (default: codex, or an installed agent)
        reviewers: Vec<AgentRef> = Vec::new(), comma_list(agent),
            Key { alias: Some("reviewer"), ..Key::many("A,B", AGENTS) };
        /// Writes the design contract (default: the implementer)
        designer: Option<AgentRef> = None, some(agent), AGENT;
        /// Rules on findings after a revision (default: the first reviewer that blocked)
        verifier: Option<AgentRef> = None, some(agent),
            AGENT.loops_as("Scores each tick, or reviews one that --score-cmd finds better (default: codex)");
        /// Takes over from an agent that is at its usage limit, instead of waiting
        fallback: Option<AgentRef> = None, or_off(agent), AGENT.limit().loops();
        /// Use stub agents, and run no configured command
        dry_run: bool = false, plain(boolean), Key::switch(AGENTS);
        /// Give each step an empty home instead of your login and configuration
        isolate_home: bool = false, plain(boolean), Key::switch(AGENTS).loops();
        /// Tokens of project memory in a prompt, or off (default: 0, automatic)
        knowledge_budget: Option<u32> = Some(0), or_off(|v| whole(v, 0)),
            Key::one("TOKENS", AGENTS).loops();

        /// When a run is stuck, start afresh from the base, until this many tries are made (default: 1)
        #[serde(skip_serializing_if = "Option::is_none")]
        tries: Option<u32> = None, some(|v| whole_within(v, 1..=MOST_TRIES)),
            Key::one("N", CANDIDATES).limit();
        /// Run this many candidates at once, and let their tests choose among them (default: 1)
        #[serde(skip_serializing_if = "Option::is_none")]
        best_of: Option<u32> = None, some(|v| whole_within(v, 1..=MOST_SIDE_BY_SIDE)),
            Key::one("N", CANDIDATES);
        /// Each candidate's implementer in turn; implies as many tries
        #[serde(skip_serializing_if = "Vec::is_empty")]
        implementers: Vec<AgentRef> = Vec::new(), comma_list(agent),
            Key::many("A,B", CANDIDATES).limit();

        /// The most implementer turns (default: 3)
        max_iters: u32 = 3, plain(|v| whole(v, 1)), Key::one("N", LIMITS).limit();
        /// Start no agent once this many US dollars are spent
        max_cost: Option<f64> = None, or_off(dollars), Key::one("USD", LIMITS).limit().loops();
        /// Start no agent once this many tokens are spent
        max_tokens: Option<u64> = None, or_off(|v| whole(v, 0)),
            Key::one("N", LIMITS).limit().loops();
        /// Start no agent once the work has taken this long
        #[serde(with = "seconds::optional")]
        max_time: Option<Duration> = None, or_off(duration), TIME_LIMIT;
        /// The longest that a step waits at a provider's usage limit or outage (default: 6h)
        #[serde(with = "seconds")]
        max_wait: Duration = Duration::from_secs(6 * 3600), plain(duration), TIME_LIMIT;
        /// The longest agent call; 0 is no limit (default: 10m)
        #[serde(with = "seconds")]
        timeout: Duration = Duration::from_secs(600), plain(duration), TIME_LIMIT;
        /// The longest check or other command; 0 is no limit (default: the same as the timeout)
        #[serde(with = "seconds::optional")]
        check_timeout: Option<Duration> = None, some(duration), TIME_LIMIT;
        /// End a step that prints nothing for this long (default: 0, never)
        #[serde(with = "seconds")]
        idle_timeout: Duration = Duration::ZERO, plain(duration), TIME_LIMIT;

        /// Work in the checkout itself instead of a separate workspace
        in_place: bool = false, plain(boolean), Key::switch(WORKSPACE);
        /// Start from this commit (default: the checkout as it is)
        base: Option<String> = None, some(string), Key::one("REF", WORKSPACE)
            .loops_as("Start from this commit (default: the checkout as it is at the first tick)");
        /// The branch for the result (default: loope/RUN)
        branch: Option<String> = None, some(string), Key::one("NAME", WORKSPACE);
        /// Add your Signed-off-by to the result's commit
        signoff: bool = false, plain(boolean), Key::switch(WORKSPACE);
        /// Let agents, checks and setup write little but their workspace, and read none of your keys (the default)
        // A stored run that lacks this key is from before the sandbox, and goes on without it.
        #[serde(default)]
        sandbox: bool = true, plain(boolean),
            Key::switch(WORKSPACE).loops().off_as("Confine no step, whatever a file says");
        /// Let confined steps write here too
        sandbox_write: Vec<String> = Vec::new(), list(whole_path), SANDBOX_PATHS;
        /// Let confined steps read this, although it is hidden from them
        sandbox_read: Vec<String> = Vec::new(), list(whole_path), SANDBOX_PATHS;
        /// Use a new workspace instead of one with warm build caches
        fresh: bool = false, plain(boolean), Key::switch(WORKSPACE);
        /// Give the agents a repository to read at DEST, left out of the result
        clone: Vec<Reference> = Vec::new(), list(tables::reference),
            Key::many("SOURCE=DEST", WORKSPACE);

        /// Review stages, in order. With none there is one plain review.
        review: Vec<Stage> = Vec::new(), list(tables::stage), Key::table();
        /// Files that extend or replace a role's instructions, by role.
        prompts: BTreeMap<String, PromptFiles> = BTreeMap::new(), merge(tables::prompts),
            Key::table();
        /// How a workspace is prepared.
        workspace: WorkspaceSettings = WorkspaceSettings::default(), merge(tables::workspace),
            Key::table();
        /// Prices by `NAME` or `NAME:MODEL`, for agents that report only tokens.
        prices: BTreeMap<String, Price> = BTreeMap::new(), merge(tables::prices), Key::table();
        ..
        /// `in_place` does not stand for the user's choice to go without the sandbox: it comes from a
        /// project's file, or together with `sandbox`.
        #[doc(hidden)]
        keeps_the_sandbox_in_place: bool;
    }
}

declare! {
    /// The settings that choose which programs run and where. A repository may not set them. They
    /// are not stored with a run, and have no flags.
    #[derive(Clone, Debug, PartialEq)]
    #[non_exhaustive]
    pub struct UserSettings {
        /// `[agents.<name>]`.
        agents: BTreeMap<String, AgentSettings> = BTreeMap::new(), merge(tables::agents),
            Key::table();
        /// A command that gets a JSON event on stdin when a run or loop ends or waits.
        notify: Option<String> = None, some(string), Key::one("COMMAND", "");
        /// The folder that holds workspaces.
        workspaces: Option<String> = None, some(string), Key::one("DIR", "");
    }
}
