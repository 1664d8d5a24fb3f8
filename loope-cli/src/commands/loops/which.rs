//! The argument that names a loop.

use clap::Args;
use loope_invoke::Loop;

use crate::app::App;
use crate::failure::Result;

#[derive(Args, Debug)]
pub(crate) struct WhichLoop {
    /// The loop's name
    pub(super) name: String,
}

impl WhichLoop {
    pub(super) fn find(&self, app: &App) -> Result<Loop> {
        Ok(app.project()?.find_loop(&self.name)?)
    }
}
