//! The handle of the user's checkout.

use loope_core::git::{CommitId, TreeId};
use loope_core::host::{CheckoutHandle, Files, Listen, Output, PlaceHandle, Port, Sited, Unstored};
use loope_core::suite::Results;
use loope_core::workspace::push_guard;

use super::commands::CommandRunner;
use super::owner::Owner;
use crate::error::{Error, Result};
use crate::session::Session;
use crate::system::Site;
use crate::workspace::{Checkout, Copies};

/// `LOOPE_SLOT` for steps in the checkout. Workspaces count from 1.
const SLOT: usize = 0;

pub(crate) struct RealCheckout<'a> {
    session: &'a Session<'a>,
    owner: Owner,
    commands: CommandRunner,
    push_guard: Vec<(String, String)>,
    /// Declared before the checkout, so that the clones are removed while its lock is still held.
    clones: Copies,
    checkout: Checkout,
}

impl<'a> RealCheckout<'a> {
    pub(super) fn new(session: &'a Session, owner: Owner, checkout: Checkout) -> Result<Self> {
        let clones = Copies::new(&session.repo.root)?;
        let repo = session.repo;
        let push_guard =
            push_guard::settings(repo.git_config()?, &repo.root.to_string_lossy(), true);
        Ok(Self {
            session,
            owner,
            commands: CommandRunner::default(),
            push_guard,
            clones,
            checkout,
        })
    }
}

impl Port for RealCheckout<'_> {
    type Error = Error;
}

impl Sited for RealCheckout<'_> {
    type Site = Site;
}

impl PlaceHandle for RealCheckout<'_> {
    fn tree(&self) -> &TreeId {
        self.checkout.files.tree()
    }

    fn slot(&self) -> usize {
        SLOT
    }

    fn site(&mut self) -> Result<Site> {
        let site = Site::new(&self.session.repo.root, &self.owner.folder, SLOT, Vec::new())?;
        Ok(Site { push_guard: self.push_guard.clone(), ..site })
    }

    fn run(
        &mut self,
        command: &str,
        files: &Files,
        listen: &mut Listen,
    ) -> Result<(Output, Results)> {
        let site = self.site()?;
        self.commands.run(self.session, &self.owner, site, command, files, listen)
    }

    fn clone_references(&mut self) -> Result<()> {
        let Session { repo, settings, cancel, .. } = self.session;
        for reference in &settings.clone {
            self.clones.clone_reference(repo, reference, &self.checkout.scratch.dir, cancel)?;
        }
        self.checkout.files.left_out.extend(self.clones.placed().iter().cloned());
        Ok(())
    }
}

impl CheckoutHandle for RealCheckout<'_> {
    fn snapshot(&mut self) -> Result<TreeId> {
        self.checkout.look_again()
    }

    fn is_as_last_seen(&self) -> bool {
        self.checkout.is_as_last_seen()
    }

    fn unstored(&self) -> Unstored {
        let files = &self.checkout.files;
        Unstored {
            ignored: files.ignored.clone(),
            build_folders: files.build_folders.clone(),
            refused: files.refused.iter().map(ToString::to_string).collect(),
            edited_submodules: files.edited_submodules.clone(),
            still_tracked: self.checkout.still_tracked.clone(),
        }
    }

    fn pin(&mut self, name: &str) -> Result<()> {
        let base = TreeId::new(format!("{}^{{tree}}", self.owner.head));
        self.checkout.files.git.pin_snapshot(&self.owner.key, name, self.tree(), Some(&base))
    }

    fn restore(&mut self, tree: &TreeId) -> Result<()> {
        self.checkout.files.restore(tree)
    }

    fn stashes(&mut self) -> Result<Vec<CommitId>> {
        self.session.repo.git().stashes()
    }

    fn ignored_changed(&self, since_ms: u64, among: &dyn Fn(&str) -> bool) -> bool {
        self.checkout.ignored_changed(since_ms, among)
    }
}
