//! The user's secrets in a change.

use super::port::Port;
use crate::git::TreeId;
use crate::record::AddedSecret;

pub trait SecretFinder: Port {
    /// The secrets that `tree` has and `base` has nowhere. From now on the project knows their
    /// values, also in a process that lacks their variables.
    fn secrets_added(
        &mut self,
        base: &TreeId,
        tree: &TreeId,
    ) -> Result<Vec<AddedSecret>, Self::Error>;

    /// Notes that a person has accepted `secrets`, as `tree` adds them to `base`. That holds for the
    /// same values in the same files in any later run or push.
    fn accept_secrets(
        &mut self,
        base: &TreeId,
        tree: &TreeId,
        secrets: &[AddedSecret],
    ) -> Result<(), Self::Error>;
}
