//! Does the work add the value of one of the user's secrets, from a variable or a copied file?

use serde::{Deserialize, Serialize};

use crate::host::Host;
use crate::proof::checker::{Abortable, Checker};
use crate::proof::doubt::{Doubt, DoubtKind};
use crate::proof::gate::{Gate, GateInput, Statement};
use crate::record::AddedSecret;
use crate::settings::Settings;
use crate::step::prompt::Page;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AddedSecrets {
    pub found: Vec<AddedSecret>,
}

impl Gate for AddedSecrets {
    fn run<H: Host>(checker: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H> {
        Ok(Self { found: checker.host.secrets_added(input.subject.base, input.subject.tree)? })
    }

    fn statements(&self) -> Vec<Statement> {
        if self.found.is_empty() {
            return Vec::new();
        }
        let added = format!("The work adds {}", AddedSecret::listed(&self.found));
        if self.found.iter().all(|secret| secret.is_accepted) {
            let detail = format!("{added}, which a person accepted before.");
            return vec![Statement::worth_a_look("secrets", detail)];
        }
        vec![Statement::new("secrets", Some(false), format!("{added}."))]
    }

    fn doubts(&self, _: &Settings) -> Vec<Doubt> {
        let secrets = AddedSecret::not_accepted(&self.found);
        if secrets.is_empty() {
            return Vec::new();
        }
        let listed = AddedSecret::listed(&secrets);
        let question = format!(
            "The work adds {listed}. Accept it all the same? A push may then publish that."
        );
        let objection = format!("it adds {listed}");
        vec![Doubt { question, secrets, ..Doubt::new(DoubtKind::Secret, objection) }]
    }

    fn show_implementer(&self, page: &mut Page) {
        let secrets = AddedSecret::not_accepted(&self.found);
        if !secrets.is_empty() {
            page.quote("The work holds the value of a secret", &AddedSecret::listed(&secrets));
            page.say(
                "Take the value out of the work, and do not encode or split it. Have the code read \
                 it from the environment, and use a placeholder in examples and tests. If the task \
                 needs the value itself there, leave it and say why: a person will decide.",
            );
        }
    }
}
