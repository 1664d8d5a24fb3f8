//! What a repository tells of the user's secrets: the tokens in its config, and which passwords
//! are only words of the project.

use super::path::fields;
use super::repository::Repository;
use crate::error::Result;

impl Repository {
    /// Call this before work starts. Commands that only look do without its git calls.
    pub(crate) fn learn_secrets(&self) {
        if self.is_git && self.filters.get().is_none() {
            // Reading it adds its secrets. A fault in it is reported by whatever needs git next.
            let _ = self.git_config();
        }
        self.spare_words();
    }

    /// Stops masking each password that is a plain word in the checkout's last commit.
    pub(crate) fn spare_words(&self) {
        self.secrets.spare_words(|word| self.is_git && self.has_word(word).unwrap_or(false));
    }

    fn has_word(&self, word: &str) -> Result<bool> {
        let git = self.git();
        let paths = git.run(&["ls-tree", "-r", "-z", "--name-only", "HEAD"]).bytes()?;
        if fields(&paths).any(|path| path.contains(word)) {
            return Ok(true);
        }
        // The word is no argument, since other users could see that.
        let grep = git.run(&["grep", "--quiet", "-I", "-F", "-f", "-", "HEAD", "--"]);
        let grep = grep.env("GIT_NO_LAZY_FETCH", "1").input(word);
        Ok(grep.capture()?.finished.code() == Some(0))
    }
}
