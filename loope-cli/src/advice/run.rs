use loope_invoke::RunError;
use loope_invoke::naming::RunNameError;
use loope_invoke::record::NoWinner;

pub(super) fn remedy(error: &RunError) -> Option<String> {
    Some(match error {
        RunError::NoRuns => "start one with `loope run \"…\"`".into(),
        RunError::Name(RunNameError::RunOrLoop { .. }) => return None,
        RunError::NoSuchRun { .. } | RunError::Name(_) => "`loope runs` lists them".into(),
        RunError::NeverBegan { .. } => "start it again with `loope run`".into(),
        RunError::StillRunning { id } => format!("wait for it, or `loope stop {id}`"),
        RunError::SlowToStop { .. } => "its process may be suspended".into(),
        RunError::RecordsDeleted { .. } => "start again with `loope run`".into(),
        RunError::EmptyMessage => "say what should be different".into(),
        RunError::MessageTooLong { .. } => "shorten it".into(),
        RunError::NoRoomForMessage { id, .. } => {
            format!("shorten it, or once the run has ended, give it to `loope run --after {id}`")
        }
        RunError::Ended { id } => format!("`loope run --after {id} \"…\"` goes on from its result"),
        RunError::Waiting { id } => {
            format!("give `loope approve {id}` or `loope reject {id}` a --message")
        }
        RunError::NotWorking { id } => format!("`loope resume {id} --message \"…\"` goes on"),
        RunError::BeingCompared { id } => {
            format!(
                "once one is chosen, `loope run --after` goes on from it; `loope watch {id}` waits for that"
            )
        }
        RunError::NoWinner(NoWinner::NotChosenYet { id, is_working, .. }) => match is_working {
            true => format!("`loope watch {id}` waits for the choice; or name a run"),
            false => format!("`loope resume {id}` goes on to the choice; or name a run"),
        },
        RunError::NoWinner(_) => "name the run that you mean; `loope show` compares them".into(),
        RunError::NotWaiting { id } => format!("`loope show {id}` says where it is"),
        RunError::ContractChanged => "copy your edits, and start again from the new version".into(),
        RunError::ContractEmpty => {
            "write what holds in its place, even if that is only \"No contract.\"".into()
        }
        RunError::ContractEditedTooLate => {
            "send the run back with a message, or undo the edit".into()
        }
        RunError::NotEnded { id } => {
            format!("`loope tell {id} \"…\"` steers it, and `loope resume {id}` finishes it")
        }
        RunError::NothingToBuildOn { lands: Some(run), .. } => {
            format!("name the run that it lands, {run}")
        }
        RunError::CutOff { id } => format!("`loope resume {id}` finishes it"),
        RunError::Discarded { id } => format!("`loope discard --undo {id}` brings it back"),
        RunError::IsALanding { .. } => "name the run that it lands".into(),
        RunError::NotTheLatest { .. } => "name it, if you mean it".into(),
        RunError::OnlyReviewed { .. } => "commit that work, and review it again".into(),
        _ => return None,
    })
}
