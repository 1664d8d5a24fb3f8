//! Proving that the sandbox holds, before anything relies on it.

use std::path::Path;
use std::time::Duration;

use loope_core::sandbox::Access;
use loope_core::text::one_line;
use loope_store::StoreError;

use crate::error::{Result, SandboxError};
use crate::system::Environment;

/// Makes one write that must work and one that must fail, once for each process.
pub(crate) fn try_it(env: &Environment) -> Result<()> {
    if env.has_sandbox.get().is_some() {
        return Ok(());
    }
    let make = || -> std::io::Result<_> {
        let dir = tempfile::tempdir_in(env.temp_dir())?;
        let top = dir.path().canonicalize()?;
        std::fs::create_dir(top.join("granted")).map(|()| (dir, top))
    };
    let (_dir, top) = make().map_err(|error| StoreError::io(env.temp_dir(), error))?;
    let access = Access { write: vec![top.join("granted")], ..Access::default() };
    let job = env.job("/bin/sh", Path::new(&top)).args(["-c", "echo >granted/x; echo >denied"]);
    let job = job.timeout(Some(Duration::from_secs(60))).confine(access);
    let why = match env.supervisor.capture(job, 4096) {
        Ok(_) if top.join("denied").exists() => "a write that must fail did not".into(),
        Ok(_) if top.join("granted/x").exists() => {
            env.has_sandbox.get_or_init(|| ());
            return Ok(());
        }
        Ok(output) => one_line(&String::from_utf8_lossy(&output.stderr), 200),
        Err(error) => error.to_string(),
    };
    Err(SandboxError::Unavailable { why }.into())
}
