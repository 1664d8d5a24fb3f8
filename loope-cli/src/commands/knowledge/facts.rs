use clap::{ArgGroup, Args};
use loope_invoke::knowledge::{Check, FactState};
use loope_invoke::settings::{Layer, resolve};

use super::{controls, count, open, print_block};
use crate::app::App;
use crate::failure::Result;
use crate::signals;
use crate::terminal::{Line, Page, Stream};

#[derive(Args, Debug)]
#[command(group(ArgGroup::new("check").required(true).args(["file", "command"])))]
pub(crate) struct Add {
    /// What is true, in one line
    claim: String,
    /// The file that shows it, checked again before every use
    #[arg(long, value_name = "FILE", requires = "contains")]
    file: Option<String>,
    /// The text in that file
    #[arg(long, value_name = "TEXT", conflicts_with = "command", allow_hyphen_values = true)]
    contains: Option<String>,
    /// A command that shows it by succeeding; it is run now, and never again
    #[arg(long, value_name = "COMMAND")]
    command: Option<String>,
}

impl Add {
    pub(super) fn execute(self, app: &App) -> Result<()> {
        let check = match self.file.zip(self.contains) {
            Some((file, contains)) => Check::file(file, contains),
            None => Check::command(self.command.unwrap_or_default()),
        };
        let fact =
            open(app)?.add_fact(&self.claim, check, &controls().cancel(&signals::watch()?))?;
        Stream::Out
            .line(&Line::new().plain("Stored ").bold(&fact.id).plain(": ").plain(fact.claim));
        Ok(())
    }
}

#[derive(Args, Debug)]
pub(crate) struct Prompt {
    /// The most tokens to use; 0 is automatic, off is none [default: the knowledge_budget setting]
    #[arg(long, value_name = "TOKENS", value_parser = budget, allow_hyphen_values = true)]
    budget: Option<Budget>,
}

/// `None` is `off`.
#[derive(Clone, Copy, Debug)]
struct Budget(Option<u32>);

fn budget(text: &str) -> std::result::Result<Budget, String> {
    let resolved = resolve(&[&Layer::default().with("knowledge_budget", text)]);
    resolved.map(|it| Budget(it.settings.knowledge_budget)).map_err(|error| error.problem)
}

impl Prompt {
    pub(super) fn execute(self, app: &App) -> Result<()> {
        let tokens = match self.budget {
            Some(Budget(None)) => return Ok(()),
            budget => budget.and_then(|Budget(tokens)| tokens),
        };
        print_block(&open(app)?.prompt(tokens, &controls())?);
        Ok(())
    }
}

pub(super) fn check(app: &App) -> Result<()> {
    let (knowledge, mut page) = (open(app)?, Page::new(Stream::Out));
    knowledge.check()?.iter().for_each(|told| page.item(Line::new(), &app.mask(told)));
    let facts = knowledge.facts()?;
    let is_withheld = |state| matches!(state, FactState::Refuted | FactState::Unknown);
    for listed in facts.iter().filter(|listed| is_withheld(listed.state)) {
        let label = Line::new().dim(format!("withheld, {} here: ", listed.state));
        page.item(label, &app.mask(&listed.fact.claim));
    }
    let holding = facts.iter().filter(|listed| listed.state == FactState::Holds).count();
    let withheld = facts.iter().filter(|listed| is_withheld(listed.state)).count();
    let (all, rest) = (count(facts.len(), "fact"), facts.len() - holding - withheld);
    let total = format!("{all}: {holding} holding, {withheld} withheld, {rest} not re-checked.");
    page.line(Line::new().bold(total));
    page.print();
    Ok(())
}
