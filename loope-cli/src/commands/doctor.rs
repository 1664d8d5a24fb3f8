use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;
use loope_invoke::{Diagnosis, Error, Symptom};

use crate::advice;
use crate::app::App;
use crate::failure::Result;
use crate::terminal::{Page, Stream, print_json};
use crate::view::mark;

#[derive(Args, Debug)]
pub(crate) struct Doctor {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub(super) fn execute(self, app: &App) -> Result {
        let mut diagnoses = app.project()?.doctor();
        for diagnosis in &mut diagnoses {
            if let Some(remedy) = diagnosis.symptom.as_ref().and_then(remedy) {
                diagnosis.detail = app.mask(&format!("{}; {remedy}", diagnosis.detail));
            }
        }
        if self.json {
            print_json(&diagnoses)?;
        } else {
            print(&diagnoses);
        }
        let is_ready = diagnoses.iter().all(|diagnosis| diagnosis.ok != Some(false));
        Ok(if is_ready { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn remedy(symptom: &Symptom<Arc<Error>>) -> Option<String> {
    Some(match symptom {
        Symptom::Failed(error) => advice::remedy(error)?,
        Symptom::NoRepository => "results land by `loope apply`".into(),
        Symptom::WorkspacesNotWritable => "LOOPE_WORKSPACES names another place".into(),
        Symptom::NotLoggedIn(dialect) => dialect.login_remedy().into(),
        Symptom::NoChecks => "try `loope init`".into(),
        Symptom::NoSetup { suggested } => format!("try `{suggested}`"),
        Symptom::SandboxOff => "your settings turn it off. With it:".into(),
        Symptom::NoSandbox => advice::sandbox::going_without(),
        _ => return None,
    })
}

fn print(diagnoses: &[Diagnosis]) {
    let labels = diagnoses.iter().map(|it| mark(it.ok).plain(" ").bold(&it.name));
    let column = labels.clone().map(|label| label.width()).max().unwrap_or(0) + 2;
    let mut page = Page::new(Stream::Out);
    for (label, diagnosis) in labels.zip(diagnoses) {
        page.item(label.padded(column), &diagnosis.detail);
    }
    page.print();
}
