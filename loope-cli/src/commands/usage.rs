use std::process::ExitCode;

use clap::Args;
use loope_invoke::ledger::{Ledger, Total};
use loope_invoke::text::one_line;

use crate::app::App;
use crate::failure::Result;
use crate::terminal::{Line, Page, Stream, print_json};

const LATEST: usize = 20;

#[derive(Args, Debug)]
pub(crate) struct Usage {
    /// List every run and day, not only the latest 20
    #[arg(long, short)]
    all: bool,
    /// Print every sum as JSON
    #[arg(long)]
    json: bool,
}

impl Usage {
    pub(super) fn execute(self, app: &App) -> Result {
        let ledger = app.project()?.ledger()?;
        ledger.problems.iter().for_each(|problem| crate::terminal::warn(&app.mask(problem)));
        if self.json {
            print_json(&ledger)?;
        } else if ledger.total.calls == 0 {
            Stream::Out.line(&Line::new().plain("No agent has been called in this project yet."));
        } else {
            let mut page = Page::new(Stream::Out);
            page.table(0, rows(&ledger, if self.all { usize::MAX } else { LATEST }));
            page.print();
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn rows(ledger: &Ledger, latest: usize) -> Vec<Vec<Line>> {
    let retried = if ledger.total.retried == Default::default() { "" } else { "OF THAT, RETRIED" };
    let header = ["", "CALLS", "       INPUT", "    OUTPUT", "COST", retried];
    let mut rows = vec![header.map(|name| Line::new().dim(name)).into()];
    rows.push(row(Line::new().bold("Total"), &ledger.total));
    for (heading, sums, most) in [
        ("By run", &ledger.by_run, latest),
        ("By day", &ledger.by_day, latest),
        ("By agent", &ledger.by_agent, usize::MAX),
        ("By role", &ledger.by_role, usize::MAX),
    ] {
        rows.extend([Vec::new(), vec![Line::new().bold(heading)]]);
        let earlier = sums.len().saturating_sub(most);
        if earlier > 0 {
            rows.push(vec![Line::new().dim(format!("  {earlier} earlier (--all)"))]);
        }
        let name = |name: &str| Line::new().plain("  ").plain(one_line(name, 28));
        rows.extend(sums.iter().skip(earlier).map(|(key, total)| row(name(key), total)));
    }
    rows
}

fn row(name: Line, total: &Total) -> Vec<Line> {
    let retried = (total.retried != Default::default()).then(|| total.retried.to_string());
    let at_least = if total.usage.undercounted_calls > 0 { "≥ " } else { "" };
    let tokens = |count: u64| {
        if total.usage.lacks_its_tokens() {
            "unknown".into()
        } else {
            format!("{at_least}{}", grouped(count))
        }
    };
    let cells = [
        format!("{:>5}", total.calls),
        format!("{:>12}", tokens(total.usage.input_tokens)),
        format!("{:>10}", tokens(total.usage.output_tokens)),
        total.usage.cost_cell(),
        retried.unwrap_or_default(),
    ];
    [name].into_iter().chain(cells.map(|cell| Line::new().plain(cell))).collect()
}

fn grouped(n: u64) -> String {
    if n < 1_000 { n.to_string() } else { format!("{},{:03}", grouped(n / 1_000), n % 1_000) }
}
