use std::process::ExitCode;

use clap::Args;

use crate::app::App;
use crate::failure::Result;
use crate::feed::Feed;
use crate::flags::{Flags, OfLoop};
use crate::terminal::{Line, Page, Stream};
use crate::view::{loops, next};

#[derive(Args, Debug)]
pub(crate) struct Create {
    /// A plain word; the work goes on the branch loope/loop-NAME
    name: String,
    #[command(flatten)]
    settings: Flags<OfLoop>,
}

impl Create {
    pub(super) fn execute(self, app: &App) -> Result {
        let project = app.project()?;
        let feed = Feed::start(project, &Default::default(), true)?;
        let made = project.create_loop(&self.name, &self.settings.layer, &feed.controls())?;
        drop(feed);
        let mut page = Page::new(Stream::Out);
        page.line(Line::new().bold("Created ").plain(loops::definition_path(&made)));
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
