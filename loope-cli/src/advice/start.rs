use loope_invoke::StartError;

/// Most often it is an agent that reads this.
const OUTSIDE: &str = "run this command outside the sandbox, with the user's approval or in their \
                       own terminal, since Loope confines its steps itself";

pub(super) fn remedy(error: &StartError) -> Option<String> {
    let remedy = match error {
        StartError::NoSuchFolder { .. } => "name a folder that exists",
        StartError::NoHome => "set it, or LOOPE_WORKSPACES",
        StartError::ForeignFolder { .. } => {
            "run `git init` in it, or start from a folder that the repository has"
        }
        StartError::InsideAStep => {
            "do the work yourself and give your answer; that run checks and reviews it afterwards"
        }
        StartError::Unwritable { .. } => {
            return Some(format!("{OUTSIDE}; with no sandbox, make that folder writable"));
        }
        StartError::NoNetwork => OUTSIDE,
        StartError::EndsWithTheCommand => {
            return Some(format!("{OUTSIDE}; in a container, leave out --detach"));
        }
        StartError::EmptyRequirement => "say what to build",
        StartError::RequirementTooLarge { .. } => "keep the details in a file and refer to that",
        StartError::NoEnvironment { manager } => {
            return Some(format!(
                "put setup = \"{manager} install\" under [workspace] in loope.toml"
            ));
        }
        StartError::FarDependency { .. } => {
            "name it by an absolute path, move it beside the project, or pass --in-place"
        }
        StartError::BranchWithoutGit => "leave out --branch",
        StartError::BranchNotAllowed { .. }
        | StartError::BranchTooLong { .. }
        | StartError::BranchExists { .. } => "give --branch another name",
        StartError::NoSuchCommit { .. } => "name a branch, tag or commit",
        StartError::NoSuchBase { .. } => "give --base a branch, tag or commit",
        StartError::BaseOfAFollowUp => "leave out --base",
        StartError::NoDefaultBranch | StartError::NoSharedHistory | StartError::NothingToReview => {
            "name what to compare it with, by --base"
        }
        _ => return None,
    };
    Some(remedy.into())
}
