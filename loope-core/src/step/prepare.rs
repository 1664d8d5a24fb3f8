//! Getting a place ready before the first step that a process takes.

use super::ending::check_result;
use crate::git::TreeId;
use crate::host::{Host, Output};
use crate::place::{Places, Prepared};
use crate::settings::Settings;
use crate::text::{one_line, tail};

const LONGEST_QUOTE: usize = 400;

/// Gets ready for steps on `tree`. `None` if that was interrupted.
pub(crate) fn prepare<H: Host>(
    host: &mut H,
    places: &mut Places<H>,
    settings: &Settings,
    tree: &TreeId,
) -> Result<Option<Prepared>, H::Error> {
    let failure = match places.prepare(host, tree) {
        Ok(Ok(mut prepared)) => {
            places.note_drift(host, tree, &mut prepared)?;
            return Ok(Some(prepared));
        }
        Ok(Err(output)) => setup_failure(output, settings),
        Err(error) if H::is_the_projects_fault(&error) => error.to_string(),
        Err(error) => return Err(error),
    };
    if host.now().cancelled {
        return Ok(None);
    }
    Ok(Some(Prepared { failure: Some(host.mask(&failure)), ..Prepared::default() }))
}

fn setup_failure(output: Output, settings: &Settings) -> String {
    let command = settings.workspace.setup.as_deref().unwrap_or_default();
    let Some(result) = check_result(command, output, settings) else {
        return "the setup command was interrupted".into();
    };
    let said = one_line(tail(&result.excerpt, LONGEST_QUOTE), LONGEST_QUOTE);
    format!("the setup command `{command}` failed ({}): {said}", result.ending)
}
