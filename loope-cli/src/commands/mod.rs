//! The command line. Each command is one module, with its flags and an `execute`.

mod accept_secrets;
mod apply;
mod batch;
mod clean;
mod completions;
mod demo;
mod detach;
mod diff;
mod discard;
mod doctor;
mod drive;
mod init;
mod knowledge;
mod land;
mod loops;
mod plan;
mod pull_request;
mod reply;
mod resume;
mod review;
mod run;
mod runs;
#[cfg(feature = "board")]
mod serve;
mod show;
mod skill;
mod stop;
mod tell;
mod usage;
mod watch;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::Styles;
use clap::error::ErrorKind;
use clap::{ColorChoice, CommandFactory, Parser, Subcommand, ValueEnum};
use loope_invoke::Project;
use loope_invoke::text::printable;

use crate::app::App;
use crate::failure::Result;
use crate::terminal::{self, BOLD, COMMAND, Stream};

const EXAMPLES: &str = "\
Get started:
  loope demo                        watch the loop; needs no agent or key
  loope init                        write loope.toml with your test command
  loope run \"Add a --verbose flag\"  get a reviewed, tested branch
  loope land                        put it on your branch, still proven";

const PRECEDENCE: &str =
    "A flag beats its LOOPE_* variable, which beats loope.toml, then your own config.";

const KEPT_LIMITS: &str =
    "A limit that you leave out stays as the run has it, whatever its default.";

const EXIT_CODES: &str =
    "Exit codes: 0 converged, 1 did not, 2 wrong usage, 3 waits for you, 130 interrupted.";

/// Drives coding agents through implement, check and review until the work is proven
#[derive(Debug, Parser)]
#[command(name = "loope", bin_name = "loope", version, after_help = EXAMPLES)]
#[command(args_override_self = true, max_term_width = 100)]
#[command(styles = Styles::plain().header(BOLD).usage(BOLD).literal(COMMAND))]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// The project's folder [default: the current one]
    #[arg(long, short = 'C', global = true, value_name = "DIR", help_heading = "Everywhere")]
    pub(crate) workdir: Option<PathBuf>,
    /// When to use colour; auto respects NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", help_heading = "Everywhere")]
    #[arg(default_value_t, ignore_case = true)]
    pub(crate) color: ColorChoice,
    /// For Loope's own use: run as a background worker, whose stdin is a socket to its starter
    #[arg(long, hide = true)]
    pub(crate) worker: bool,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Implement, check and review a requirement, and put the result on a branch
    #[command(after_help = format!("{PRECEDENCE}\n\n{EXIT_CODES}"))]
    Run(run::Implement),
    /// Write a design contract for a requirement, and change nothing
    #[command(mut_args(crate::flags::without_candidates))]
    Design(run::Run),
    /// Divide a requirement into tasks, and print them as a plan for `batch`
    #[command(mut_args(crate::flags::without_candidates))]
    Split(run::Run),
    /// Show the steps and prompts that a run would start with, and run nothing
    Plan(plan::Plan),
    /// Run many requirements side by side, or a plan as one proven branch
    #[command(after_help = batch::HELP)]
    Batch(batch::Batch),
    /// Check and review a branch, or your checkout, with no implementer
    #[command(after_help = format!("{PRECEDENCE}\n\n{EXIT_CODES}"))]
    Review(review::Review),
    /// Follow a run, batch or loop that works elsewhere, and exit as it does
    Watch(watch::Watch),
    /// Give a working run a message, which it has to act on
    Tell(tell::Tell),
    /// List this project's runs
    Runs(runs::Runs),
    /// Show a run's outcome, evidence, findings, steps or changes, or a batch's tasks
    Show(show::Show),
    /// Print a run's net change, also while it works, or what a loop has not yet landed
    Diff(diff::Diff),
    /// Put a converged run on your branch, proven on the tree that the branch will have
    #[command(
        after_help = "Exit codes: 0 landed, 1 did not, 2 wrong usage, 3 waits for you, 130 interrupted."
    )]
    Land(land::Land),
    /// Push a run's branch, and open or update its pull request
    Pr(pull_request::PullRequest),
    /// Allow the secrets that these commits add to be pushed
    AcceptSecrets(accept_secrets::AcceptSecrets),
    /// Bring a run's changes into your checkout, all or nothing
    Apply(apply::Apply),
    /// Drop a result that you do not want, with its branch
    Discard(discard::Discard),
    /// Go on with a run that stopped, with a message or new limits if need be
    #[command(after_help = format!("{KEPT_LIMITS}\n\n{EXIT_CODES}"))]
    Resume(resume::Resume),
    /// Stop a run or batch that is working
    Stop(stop::Stop),
    /// Let a waiting run go on, or answer its question
    Approve(reply::Reply),
    /// End a waiting run, or send it back with a message
    Reject(reply::Reply),
    /// Work toward a goal for days: one small step a tick, kept only if it helps
    #[command(subcommand)]
    Loop(loops::Loops),
    /// See and edit what Loope remembers about this project: facts and lessons
    #[command(subcommand)]
    Knowledge(knowledge::Knowledge),
    /// Sum tokens and cost by run, day, agent and role
    Usage(usage::Usage),
    /// Remove old runs and idle workspaces
    Clean(clean::Clean),
    /// Show every run and loop on a board in the browser, and approve from there
    #[cfg(feature = "board")]
    Serve(serve::Serve),
    /// Write a commented loope.toml with the project's test command
    Init,
    /// Print or install the skill that teaches your coding agent to call Loope
    Skill(skill::Skill),
    /// Check that git, the agents and the settings are ready
    Doctor(doctor::Doctor),
    /// Watch the whole loop on a small project, with no agent and no key
    Demo(demo::Demo),
    /// Print the completion script for a shell
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn execute(self, app: &App) -> Result {
        match self {
            Self::Run(run) => run.execute(app),
            Self::Design(run) => run.execute(app, Project::design),
            Self::Split(run) => run.execute(app, Project::split),
            Self::Plan(plan) => plan.execute(app),
            Self::Batch(batch) => batch.execute(app),
            Self::Review(review) => review.execute(app),
            Self::Watch(watch) => watch.execute(app),
            Self::Tell(tell) => tell.execute(app),
            Self::Diff(diff) => diff.execute(app),
            Self::Land(land) => land.execute(app),
            Self::Pr(request) => request.execute(app),
            Self::AcceptSecrets(accept) => accept.execute(app),
            Self::Runs(runs) => runs.execute(app),
            Self::Show(show) => show.execute(app),
            Self::Apply(apply) => apply.execute(app),
            Self::Discard(discard) => discard.execute(app),
            Self::Resume(resume) => resume.execute(app),
            Self::Stop(stop) => stop.execute(app),
            Self::Approve(reply) => reply.approve(app),
            Self::Reject(reply) => reply.reject(app),
            Self::Loop(loops) => loops.execute(app),
            Self::Knowledge(knowledge) => knowledge.execute(app),
            Self::Usage(usage) => usage.execute(app),
            Self::Clean(clean) => clean.execute(app),
            #[cfg(feature = "board")]
            Self::Serve(serve) => serve.execute(app),
            Self::Init => init::execute(app),
            Self::Skill(skill) => skill.execute(app),
            Self::Doctor(doctor) => doctor.execute(app),
            Self::Demo(demo) => demo.execute(app),
            Self::Completions(completions) => completions.execute(Cli::command()),
        }
    }
}

impl Cli {
    /// The program's arguments, or the exit code once help or a usage error is printed.
    pub(crate) fn read() -> std::result::Result<Self, ExitCode> {
        Self::try_parse().map_err(|error| {
            terminal::set_colour(colour_asked_for());
            let stream = if error.use_stderr() { Stream::Err } else { Stream::Out };
            let is_help = matches!(
                error.kind(),
                ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
            );
            // An error quotes the arguments, so none of its escape sequences can be trusted.
            match is_help && stream.has_colour() {
                true => stream.write(&error.render().ansi().to_string()),
                false => stream.write(&printable(&error.render().to_string())),
            };
            ExitCode::from(if error.use_stderr() { 2 } else { 0 })
        })
    }
}

/// `--color` from a command line that did not parse.
fn colour_asked_for() -> ColorChoice {
    let args: Vec<_> = env::args_os().map(|arg| arg.to_string_lossy().into_owned()).collect();
    let words: Vec<_> = args.iter().flat_map(|arg| arg.splitn(2, '=')).collect();
    let asked = words.windows(2).rfind(|pair| pair[0] == "--color");
    asked.and_then(|pair| ColorChoice::from_str(pair[1], true).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_flags_are_consistent() {
        super::Cli::command().debug_assert();
    }
}
