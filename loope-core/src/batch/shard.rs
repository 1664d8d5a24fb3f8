use std::fmt;
use std::str::FromStr;

use super::Task;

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
    /// Deals the tasks out in the order of their ids, so that the file's order does not matter.
    #[doc(hidden)]
    pub fn keep_own(self, tasks: &mut Vec<Task>) {
        let mut ids: Vec<_> = tasks.iter().map(|task| task.id.clone()).collect();
        ids.sort();
        tasks.retain(|task| {
            ids.binary_search(&task.id).is_ok_and(|at| at % self.count == self.index - 1)
        });
    }
}
