//! A first `loope.toml`.

use std::path::PathBuf;

use loope_core::project::Commands;
use loope_core::settings::Settings;
use loope_store::dir::Dir;
use serde::Serialize;

use super::open::Project;
use crate::config::SETTINGS_FILE;
use crate::error::{Error, Result};
use crate::sandbox;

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
    /// Whether it turned the sandbox on, which it does where the machine has it.
    pub sandbox: bool,
}

impl Project {
    /// Writes a commented `loope.toml` with the project's test and setup commands. It never
    /// overwrites one.
    pub fn init(&self) -> Result<Initialised> {
        let folder = self.working_folder(&Settings::default())?;
        let dir = Dir::open(self.root())?.make(&folder)?;
        let path = dir.path().join(SETTINGS_FILE);
        if dir.has(SETTINGS_FILE) {
            return Err(Error::refused(
                format!("{} exists", path.display()),
                "edit it, or remove it first",
            ));
        }
        let Commands { check, setup } = self.first_commands(&folder);
        // A JSON string is a TOML string too.
        let quoted = |command: &String| serde_json::Value::from(command.as_str()).to_string();
        let checks = check
            .as_ref()
            .map_or("# checks = [\"make test\"]".into(), |c| format!("checks = [{}]", quoted(c)));
        let setup_line = setup
            .as_ref()
            .map_or("# setup = \"npm ci\"".into(), |s| format!("setup = {}", quoted(s)));
        let sandbox = sandbox::try_it(&self.repo.env).is_ok();
        let template =
            include_str!("template.toml").replace("{sandbox}", if sandbox { "" } else { "# " });
        dir.write(
            SETTINGS_FILE,
            template.replace("{checks}", &checks).replace("{setup}", &setup_line),
        )?;
        Ok(Initialised { path, check, setup, sandbox })
    }
}
