use loope_invoke::HandoverError;
use loope_invoke::record::AddedSecret;
use loope_invoke::text::shell_quote;

pub(super) fn remedy(error: &HandoverError) -> Option<String> {
    use HandoverError::*;
    Some(match error {
        NotEnded { id } | NotConverged { id, .. } => format!("`loope show {id}` says how to go on"),
        AnotherHasWon { winner, .. } => format!("`loope land {winner}` lands that one"),
        PlanUnfinished { .. } => "run its batch again, or name a run".into(),
        NoBranchCheckedOut => "name one with --into".into(),
        NoSuchBranch { .. } => "name a local branch that has a commit".into(),
        LacksReviewedWork { .. } => "name a branch that has it, with --into".into(),
        BuildsOnUnproven { commit, .. } => format!("`loope review {commit}` proves both together"),
        LoopHasNoWork { name } => format!("`loope loop tick {name}` takes a tick"),
        LandsOnItself { .. } => "name the branch to land on, with --into".into(),
        MergeBringsMore { .. } => "rebase that branch in place of the merge, and land again".into(),
        Reverted { revert: Some(revert), .. } => {
            format!("`git revert {revert:.12}` brings it back")
        }
        Reverted { id, .. } => format!("`loope apply {id}` puts it in your files again"),
        NothingLeft { landing, .. } => {
            format!("`loope show {landing}` has that resolution; to land again tries anew")
        }
        BranchKeepsMoving { .. } => "land again when it is quieter".into(),
        BranchBeingRebased { .. } | UnfinishedOperation { .. } => {
            "finish or abort that, and land again".into()
        }
        EditsInTheWay { .. } => "commit or stash them, and land again".into(),
        Conflicts { .. } => {
            "move your own changes to those files aside, or merge the run's branch".into()
        }
        UnreadableFiles { .. } => "mend that, or move it aside".into(),
        SavedMeanwhile { .. } => "try again".into(),
        NotPutBack { originals, .. } => {
            format!("the files that were taken out of the checkout are in {}", originals.display())
        }
        RestsOnUncommittedWork { id } => {
            format!("`loope land {id}` puts its own change on your branch, which you can then push")
        }
        HoldsSecrets { secrets } => format!(
            "only if that may be public: `loope accept-secrets {}`, and then this command again; \
             otherwise redo the work without it, since a later commit leaves it in the history",
            AddedSecret::commits(secrets).join(" ")
        ),
        HookRefused { .. } => "mend that, and give the same command again".into(),
        HookFromARun { .. } => "read that change; once you have pushed it, the hook runs".into(),
        NoRemote => "add one called origin, or set remote.pushDefault".into(),
        RemoteHasMoved { remote, branch } => format!(
            "`loope pr --address` builds on them, and so does `loope run --after` with the run that \
             pushed last; or fetch, and go on with `loope run --base {} \"…\"`",
            shell_quote(&format!("{remote}/{branch}"))
        ),
        RemoteWasCutBack { remote, branch, commit } => format!(
            "`loope pr --address` and `loope run --after` go on without them; to have them back, \
             `git push {} {}`",
            shell_quote(remote),
            shell_quote(&format!("{commit}:refs/heads/{branch}"))
        ),
        NamesTaken { .. } => "delete one that is not needed any more".into(),
        NotProvenThere { landing, .. } => {
            format!("`loope show {}` says how to go on", shell_quote(landing))
        }
        DraftConflicts { id, .. } => format!(
            "once it has converged, `loope pr {0}` has the conflicts resolved; `loope show {0}` says \
             how to go on",
            shell_quote(id)
        ),
        RequestClosed { url } => format!(
            "to go on with it, `gh pr reopen {}`; for a new request, start a run with `--base` and \
             its run's branch",
            shell_quote(url)
        ),
        RequestMerged { .. } => {
            "`loope pr` opens a new one for a follow-up, which `loope run --after` starts".into()
        }
        NoPullRequest { id } => format!("`loope pr {}` opens one, with gh", shell_quote(id)),
        NoGh => "install it".into(),
        GhFailed { .. } => "mend that, and give the same command again".into(),
        RateLimited { .. } => "give the same command again after that".into(),
        _ => return None,
    })
}
