//! Project memory, for prompts and from finished work.

use loope_core::host::{Learning, Memory, Recall};

use super::real::RealHost;
use crate::error::Result;
use crate::knowledge::Knowledge;
use crate::system::Site;

impl RealHost<'_> {
    /// Trouble with the memory is a warning, and the work goes on without.
    fn with_memory<T: Default>(&self, work: impl FnOnce(&Knowledge) -> Result<T>) -> T {
        let memory = Knowledge::open(self.session.repo, self.session.config);
        memory.and_then(|memory| work(&memory)).unwrap_or_else(|error| {
            self.session.warn_once(format!("going on without project memory: {error}"));
            T::default()
        })
    }
}

impl Memory for RealHost<'_> {
    fn recall(&mut self, site: &Site, wanted: Recall) -> String {
        self.with_memory(|memory| match wanted {
            Recall::Facts { topic, tokens } => {
                for news in memory.check()? {
                    self.session.notice(news);
                }
                memory.block(&site.top, topic, tokens)
            }
            Recall::Fixes(output) => memory.hint(output, None, None),
            Recall::Rules(from, to) => memory.rules_set_off(from, to),
        })
    }

    fn learn(&mut self, learning: &Learning) -> Vec<String> {
        let facts = self.with_memory(|memory| memory.learn_facts(learning, &self.owner.folder));
        let lessons = self.with_memory(|memory| memory.learn_lessons(learning));
        [facts, lessons].concat()
    }
}
