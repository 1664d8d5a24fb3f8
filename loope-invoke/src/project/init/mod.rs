//! A first `loope.toml`.

use std::path::PathBuf;

use loope_core::project::Commands;
use loope_core::settings::Settings;
use loope_store::dir::Dir;
use serde::Serialize;

use super::open::Project;
use crate::config::SETTINGS_FILE;
use crate::error::{InitError, Result};

/// What [`Project::init`] wrote.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Initialised {
    /// The new file.
    pub path: PathBuf,
    /// The test command that it detected.
    pub check: Option<String>,
    /// The setup command that it detected.
    pub setup: Option<String>,
}

impl Project {
    /// Writes a commented `loope.toml` with the project's test and setup commands. It never
    /// overwrites one.
    pub fn init(&self) -> Result<Initialised> {
        let folder = self.working_folder(&Settings::default())?;
        let dir = Dir::open(self.root())?.make(&folder)?;
        let path = dir.path().join(SETTINGS_FILE);
        if dir.has(SETTINGS_FILE) {
            return Err(InitError::Exists { path }.into());
        }
        let commands = self.first_commands(&folder);
        dir.write(SETTINGS_FILE, settings_file(&commands))?;
        Ok(Initialised { path, check: commands.check, setup: commands.setup })
    }
}

/// The template, with a commented example in place of each command that was not detected.
fn settings_file(commands: &Commands) -> String {
    let checks = match &commands.check {
        Some(check) => format!("checks = [{}]", quoted(check)),
        None => "# checks = [\"make test\"]".into(),
    };
    let setup = match &commands.setup {
        Some(setup) => format!("setup = {}", quoted(setup)),
        None => "# setup = \"npm ci\"".into(),
    };
    include_str!("template.toml").replace("{checks}", &checks).replace("{setup}", &setup)
}

/// A JSON string is a TOML string too.
fn quoted(command: &str) -> String {
    serde_json::Value::from(command).to_string()
}
