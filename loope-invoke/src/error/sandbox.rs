const NEEDS: &str = if cfg!(target_os = "linux") {
    "it needs Linux 6.2 or later with Landlock switched on"
} else {
    "it needs sandbox-exec"
};

/// Why steps cannot be confined.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SandboxError {
    /// A trial on this machine showed that the sandbox does not start, or does not hold.
    #[error("the sandbox cannot be had here, since {NEEDS} ({why})")]
    #[non_exhaustive]
    Unavailable {
        /// How the trial failed.
        why: String,
    },
}

impl SandboxError {
    /// Always true: the settings ask for what this machine lacks.
    pub fn is_usage(&self) -> bool {
        true
    }
}
