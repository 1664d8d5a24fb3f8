//! Pushing a result, and opening or updating its pull request.

use loope_core::landing::pull_request::{address_for_opening, body, parts_of, place_of};
use loope_core::record::report::title;
use loope_core::record::{PullRequest, Record, RunKind};
use loope_core::run::{Event, State};
use serde_json::Value;

use super::gh::Gh;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::session::{Controls, Session};
use crate::workspace::rests_on_uncommitted_work;

impl Project {
    /// Pushes a run's branch and opens a pull request with `gh`, as a draft unless it converged. One
    /// that is open for it, or for a run that it builds on, is updated. Without `gh` it only pushes.
    /// The record's `pull_request` says where it went.
    pub fn pull_request(&self, id: &str, controls: &Controls) -> Result<Record> {
        self.repo.refuse_inside_a_step()?;
        self.repo.needs_git("`pr`")?;
        let (project, mut claimed) = (self.heeding(controls), self.claim(id)?);
        let commit = project.result_of(&claimed.state)?;
        if rests_on_uncommitted_work(&self.repo, &commit)? {
            return Err(Error::refused(
                format!("run {id} rests on uncommitted work of yours, which a push would publish"),
                format!(
                    "`loope land {id}` puts its own change on your branch, which you can then push"
                ),
            ));
        }
        let session = project.session(controls, claimed.state.settings().clone());
        let runs = project.runs_in_request(&claimed.state)?;
        let own = claimed.state.pull_request.clone();
        let mut request =
            match own.or_else(|| runs.iter().rev().find_map(|run| run.pull_request.clone())) {
                Some(request) => request,
                None => project.new_request(&claimed.state.record())?,
            };
        project.push_request(&session, &mut request, &commit)?;
        let opened = match Gh::find(&session) {
            Some(gh) => project
                .open_request(&gh, &request, &runs)
                .map_err(|error| after_the_push(&request, error))
                .map(|url| (request.url, request.open_at) = (Some(url), None)),
            None => project
                .remote_url(&request.remote)
                .map(|url| request.open_at = address_for_opening(&url, &request.branch)),
        };
        if claimed.state.pull_request.as_ref() != Some(&request) {
            claimed.enter(&session, Event::Pushed(request))?;
        }
        opened.map(|()| claimed.state.record())
    }

    /// The run, after those that it builds on and that no other branch on a remote has.
    fn runs_in_request(&self, state: &State) -> Result<Vec<Record>> {
        let git = self.repo.git();
        let default = git.refs()?.origin.map(|(_, tip)| tip).or(git.refs()?.default_tip().cloned());
        let chain = self.chain_of(state, default.as_deref())?;
        let earlier = chain
            .iter()
            .filter(|link| link.run != state.start.id)
            .filter_map(|link| self.run_of(link));
        Ok(earlier.chain([state.record()]).collect())
    }

    fn new_request(&self, run: &Record) -> Result<PullRequest> {
        let git = self.repo.git();
        let remotes = git.run(&["remote"]).text()?;
        let usual =
            remotes.lines().find(|name| *name == "origin" || *name == remotes).map(Into::into);
        let unknown = || {
            Error::usage(
                "no remote stands out to push to",
                "add one called origin, or set remote.pushDefault",
            )
        };
        let mut request = PullRequest::default();
        request.remote = git.setting(&["remote.pushDefault"])?.or(usual).ok_or_else(unknown)?;
        let plan = run.plan.as_ref().filter(|_| run.is_whole_plan()).map(|it| it.branch.clone());
        // A plan may have landed on the default branch itself.
        let refs = git.refs()?;
        let plan = plan
            .filter(|name| refs.default_branch().is_none_or(|(default, _)| **default != **name));
        request.branch = plan.or(run.branch.clone()).unwrap_or_else(|| format!("loope/{}", run.id));
        Ok(request)
    }

    fn remote_url(&self, remote: &str) -> Result<String> {
        Ok(self.repo.git().setting(&[&format!("remote.{remote}.url")])?.unwrap_or_default())
    }

    /// Replaces nothing on the remote but what Loope itself pushed last for this run.
    fn push_request(
        &self,
        session: &Session,
        request: &mut PullRequest,
        commit: &str,
    ) -> Result<()> {
        let (git, PullRequest { remote, branch, .. }) = (self.repo.git(), &*request);
        let there = git.remote_tip(remote, branch, &session.cancel)?;
        let is_ours =
            there.is_empty() || there == request.commit || git.is_ancestor(&there, commit)?;
        let own = ["--grep=^Loope-Run: ", "--invert-grep", commit, "--not", "--remotes"];
        if let Some(unpushed) = git.find_commit(&own)?.filter(|_| is_ours && there.is_empty()) {
            session.warn(format!(
                "commits of yours that were on no remote go along, up to {:.12}",
                &*unpushed
            ));
        }
        if there != commit
            && !(is_ours && git.push((remote, branch), commit, &there, &session.cancel)?)
        {
            return Err(has_moved(request));
        }
        request.commit = commit.into();
        Ok(())
    }

    /// Returns its address.
    fn open_request(&self, gh: &Gh, request: &PullRequest, runs: &[Record]) -> Result<String> {
        let (Some(first), Some(last)) = (runs.first(), runs.last()) else {
            return Ok(String::new());
        };
        let plan = runs.iter().find(|run| run.is_whole_plan()).map(|run| &run.requirement);
        let opening = plan.or(first.summary.as_ref()).unwrap_or(&first.requirement);
        let (title, body) = (title(opening), self.mask(&body(runs)));
        let place = place_of(&self.remote_url(&request.remote)?);
        let owner = place.as_ref().and_then(|(_, path)| path.split('/').next());
        // A fork may have a branch of the same name.
        let is_ours = |open: &Value| {
            let theirs = open["headRepositoryOwner"]["login"].as_str();
            owner.zip(theirs).is_none_or(|(ours, theirs)| ours.eq_ignore_ascii_case(theirs))
        };
        let list = [
            "pr",
            "list",
            "--state",
            "open",
            "--json",
            "url,isDraft,headRepositoryOwner",
            "--head",
            &request.branch,
        ];
        let open =
            gh.read::<Vec<Value>>(&list)?.into_iter().flatten().find(is_ours).unwrap_or_default();
        if let Some(url) = open["url"].as_str() {
            // `gh pr edit` fails in older releases, which ask for a part of GitHub that is gone.
            let [host, owner, name, number] = parts(url)?;
            let path = format!("repos/{owner}/{name}/pulls/{number}");
            let edit = ["api", &path, "--hostname", host, "--method", "PATCH"];
            let fields = ["-f", &format!("title={title}"), "-F", "body=@-"];
            gh.run(&[&edit[..], &fields].concat(), &body)?;
            match (open["isDraft"] == true, last.converged) {
                (true, true) => drop(gh.run(&["pr", "ready", url], "")?),
                (false, false) => drop(gh.run(&["pr", "ready", url, "--undo"], "")?),
                _ => {}
            }
            return Ok(url.into());
        }
        // There `gh` opens it, for a branch on a fork.
        let is_a_fork = request.remote != "upstream" && !self.remote_url("upstream")?.is_empty();
        let head = owner
            .filter(|_| is_a_fork)
            .map_or(request.branch.clone(), |owner| format!("{owner}:{}", request.branch));
        let base = self.base_of_request(first, &request.remote)?;
        let mut create =
            vec!["pr", "create", "--head", &head, "--title", &title, "--body-file", "-"];
        create.extend(base.iter().flat_map(|base| ["--base", base]));
        create.extend((!last.converged).then_some("--draft"));
        Ok(gh.run(&create, &body)?.lines().last().unwrap_or_default().into())
    }

    /// The branch on the remote that `run` started from, where that is clear.
    fn base_of_request(&self, run: &Record, remote: &str) -> Result<Option<String>> {
        let git = self.repo.git();
        let named = self.state(&run.id)?.start.settings.base;
        let Some(name) = named.or(git.current_branch()?).filter(|_| run.kind != RunKind::Review)
        else {
            return Ok(None);
        };
        let name = name.strip_prefix(&format!("{remote}/")).unwrap_or(&name);
        let there = format!("refs/remotes/{remote}/{name}");
        let is_a_branch =
            name != "HEAD" && git.run(&["show-ref", "--verify", &there]).optional()?.is_some();
        let has_the_base =
            git.is_ancestor(&run.base, &there)? || git.is_ancestor(&there, &run.base)?;
        Ok((is_a_branch && has_the_base && !name.starts_with("loope/")).then(|| name.into()))
    }
}

/// The work is public by now, whatever became of its pull request.
fn after_the_push(PullRequest { remote, branch, .. }: &PullRequest, error: Error) -> Error {
    let Error::Refused { problem, remedy } = error else { return error };
    Error::refused(format!("the work is pushed to {remote} as {branch}, but {problem}"), remedy)
}

/// The host, owner, repository and number.
pub(super) fn parts(url: &str) -> Result<[&str; 4]> {
    parts_of(url).ok_or_else(|| Error::refused(format!("{url} is no pull request's address"), ""))
}

pub(super) fn has_moved(PullRequest { remote, branch, .. }: &PullRequest) -> Error {
    Error::refused(
        format!(
            "{branch} on {remote} has commits that this run does not build on, so nothing was pushed"
        ),
        format!(
            "name the run that pushed last; or fetch, and go on with `loope run --base {remote}/{branch} \"…\"`"
        ),
    )
}
