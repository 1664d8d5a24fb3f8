use std::process::ExitCode;

use crate::app::{App, short_path};
use crate::failure::Result;
use crate::terminal::{GOOD, Line, Page, Stream};
use crate::view::next;

pub(super) fn execute(app: &App) -> Result {
    let made = app.project()?.init()?;
    let mut page = Page::new(Stream::Out);
    page.line(Line::new().styled(GOOD.bold(), "Wrote ").plain(short_path(&made.path)));
    let missing = "no test command was found; set `checks` there, or runs are not tested";
    page.item(Line::new().dim("  check: "), made.check.as_deref().unwrap_or(missing));
    if let Some(setup) = &made.setup {
        page.item(Line::new().dim("  setup: "), setup);
    }
    let suggestions = [
        ("doctor", "check that your agents are ready"),
        ("run \"what you want done\"", "start a run"),
    ];
    next::print(&mut page, suggestions.map(|(args, why)| (app.command(args), why.into())).into());
    page.print();
    Ok(ExitCode::SUCCESS)
}
