use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

use crate::settings::SettingsError;
use crate::tasks::{Task, chains};

/// One of several even shares of a batch, written `K/N` with K from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

/// Text that is not a shard.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not K/N with K from 1 to N, such as 2/5")]
pub struct ShardError(String);

impl FromStr for Shard {
    type Err = ShardError;

    fn from_str(text: &str) -> Result<Self, ShardError> {
        let number = |part: &str| part.trim().parse::<usize>().ok();
        match text.split_once('/').and_then(|(index, count)| number(index).zip(number(count))) {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err(ShardError(crate::text::one_line(text, 40))),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl Shard {
    /// Such as `2-of-5`, for the name of a file.
    pub(super) fn in_words(self) -> String {
        format!("{}-of-{}", self.index, self.count)
    }

    /// Issues go by their numbers. Were they dealt out, one that is opened or closed between the
    /// starts of two shards would give both shards the same issues.
    pub(super) fn has_issue(self, number: u64) -> bool {
        number % self.count as u64 == self.index as u64 - 1
    }

    /// Removes the other shards' tasks. Tasks that come after each other stay together, and such
    /// chains are dealt out in the order of their ids, so that the file's order does not matter.
    pub fn keep_own(self, tasks: &mut Vec<Task>) -> Result<(), SettingsError> {
        let mut chains = chains(tasks);
        chains.sort_by_cached_key(|chain| chain.iter().map(|&at| &tasks[at].id).min());
        let bound = tasks.iter().find(|task| !task.after.is_empty());
        if let Some(Task { id, after, place, .. }) = bound
            && chains.len() < self.count
        {
            let problem = format!(
                "{} shards would cut a chain, as `{id}` comes after `{}`; there is work for {}",
                self.count,
                after[0],
                chains.len()
            );
            return Err(SettingsError::new(place, problem));
        }
        let own = chains.into_iter().skip(self.index - 1).step_by(self.count).flatten();
        let own: HashSet<_> = own.map(|at| tasks[at].id.clone()).collect();
        tasks.retain(|task| own.contains(&task.id));
        Ok(())
    }
}
