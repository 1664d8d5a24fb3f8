//! What Loope itself runs inside, such as an agent's sandbox or one of its own steps, and whether
//! work can be done there.

use super::start_error::StartError;

/// Steps of other projects may enclose a run, as when a project's tests drive Loope. This many of
/// them mean that agents keep calling it on copies of their work.
const DEEPEST: usize = 3;

/// The programs that give one command a PID namespace, and kill all in it when that command ends.
const ONE_COMMAND_SANDBOXES: [&str; 2] = ["codex-linux-sandbox", "bwrap"];

/// What has been found out by trying.
#[derive(Clone, Debug, Default)]
pub struct Enclosure {
    /// Whether this process runs inside a step of this same project.
    pub is_in_own_step: bool,
    /// How many steps it runs inside, of any projects.
    pub steps: usize,
    /// A folder that the work needs and that may not be written, with what the system said.
    pub unwritable: Option<(String, String)>,
    /// Whether the system forbids it to open a network socket.
    pub is_cut_off: bool,
}

impl Enclosure {
    /// Refuses work that would fail here, or that would spend outside any run's caps.
    pub fn check(self, needs_the_network: bool) -> Result<(), StartError> {
        if self.is_in_own_step || self.steps >= DEEPEST {
            return Err(StartError::InsideAStep);
        }
        if let Some((folder, problem)) = self.unwritable {
            return Err(StartError::Unwritable { folder, problem });
        }
        if self.is_cut_off && needs_the_network {
            return Err(StartError::NoNetwork);
        }
        Ok(())
    }
}

/// Process 1 of the PID namespace. When it ends, Linux kills every other.
#[derive(Clone, Debug, Default)]
pub struct FirstProcess {
    /// Its program's name, without a folder.
    pub name: String,
    /// Whether it is this very process, as under `docker run IMAGE loope …`.
    pub is_this_one: bool,
    /// Whether this process is in its session. An agent that is itself inside the sandbox starts a
    /// new session for each command.
    pub shares_the_session: bool,
}

impl FirstProcess {
    /// Refuses to leave work behind that would be killed as soon as this command has returned.
    pub fn check_that_work_can_outlive_the_command(self) -> Result<(), StartError> {
        let wraps_this_command =
            self.shares_the_session && ONE_COMMAND_SANDBOXES.contains(&self.name.as_str());
        if self.is_this_one || wraps_this_command {
            return Err(StartError::EndsWithTheCommand);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_may_run_loope_only_on_another_project_and_not_ever_deeper() {
        let inside = |steps, is_in_own_step| {
            Enclosure { steps, is_in_own_step, ..Enclosure::default() }.check(true)
        };
        assert_eq!(inside(2, false), Ok(()));
        assert_eq!(inside(1, true), Err(StartError::InsideAStep));
        assert_eq!(inside(3, false), Err(StartError::InsideAStep));
    }

    #[test]
    fn a_confined_step_is_told_that_it_is_one_and_not_to_leave_its_sandbox() {
        let unwritable = Some(("/p/.git".into(), "Permission denied".into()));
        let step = Enclosure { is_in_own_step: true, unwritable, ..Enclosure::default() };
        assert_eq!(step.check(true), Err(StartError::InsideAStep));
    }

    #[test]
    fn only_agents_that_call_a_model_need_the_network() {
        let cut_off = Enclosure { is_cut_off: true, ..Enclosure::default() };
        assert_eq!(cut_off.clone().check(true), Err(StartError::NoNetwork));
        assert_eq!(cut_off.check(false), Ok(()));
    }

    #[test]
    fn work_is_left_behind_unless_the_namespace_is_this_commands_alone() {
        let is_refused = |name: &str, is_this_one, shares_the_session| {
            let first = FirstProcess { name: name.into(), is_this_one, shares_the_session };
            first.check_that_work_can_outlive_the_command().is_err()
        };
        assert!(is_refused("codex-linux-sandbox", false, true));
        assert!(is_refused("loope", true, true));
        assert!(!is_refused("bwrap", false, false));
        assert!(!is_refused("bash", false, true));
        assert!(!is_refused("systemd", false, false));
    }
}
