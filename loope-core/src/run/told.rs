//! What people have said to a run, and how it reaches a later run that takes the work over.

use super::person::limit_on_messages;
use super::start::Start;
use super::state::{Said, State};
use crate::text::start_of;

const LONGEST_CONTRACT: usize = 32 * 1024;
const OLDER_ARE_CUT: &str = "[older words are left out, for their length]";

impl State {
    /// All that people have said to it and to the runs whose work it took over, oldest first: their
    /// messages and answers, why they sent work back, and a contract that they edited.
    pub fn all_it_was_told(&self) -> Vec<String> {
        let contract = self.edited_contract.iter().map(|contract| {
            format!(
                "The design contract, as they left it:\n{}",
                start_of(contract, LONGEST_CONTRACT)
            )
        });
        let inherited = self.start.told.iter().cloned();
        inherited.chain(contract).chain(self.said.iter().map(Said::words)).collect()
    }

    /// The same, less the contract.
    pub(crate) fn words_of_people(&self) -> impl Iterator<Item = String> {
        self.start.told.iter().cloned().chain(self.said.iter().map(Said::words))
    }

    /// What people have said to this very run, less what it has as their findings.
    pub(super) fn guidance(&self) -> Vec<String> {
        let is_no_finding = |said: &&Said| !matches!(said, Said::AgainstTheWork(_));
        self.said.iter().filter(is_no_finding).map(Said::words).collect()
    }
}

impl Said {
    /// As prompts and the evidence word it.
    fn words(&self) -> String {
        match self {
            Self::Message(message) => message.clone(),
            Self::Answer { question, reply } => {
                let reply = reply.as_deref().unwrap_or("Go on, using your best judgement.");
                format!("Asked: {question}\nThey answered: {reply}")
            }
            Self::AgainstADesign(why) => {
                format!("On an earlier design, which they rejected: {why}")
            }
            Self::AgainstTheWork(why) => {
                format!("On an earlier version of the work, which they sent back: {why}")
            }
        }
    }
}

impl Start {
    /// The same start, whose agents are also given `words`, as from [`State::all_it_was_told`].
    /// If not all of them fit, the newest stay, since those correct the older ones.
    pub fn also_told(mut self, words: Vec<String>) -> Self {
        // A second landing hears of its run's words twice: from the run, and from the first landing.
        let common = self.told.iter().zip(&words).take_while(|(known, new)| known == new).count();
        self.told.extend(words.into_iter().skip(common));
        // The rest of the room is for what people will say to the new run.
        let room = limit_on_messages(&self) / 4 * 3;
        self.told = newest_within(self.told, room);
        self
    }
}

/// The last of `words` that fit in `room` bytes, after a line that says so if any are missing.
pub(super) fn newest_within(words: Vec<String>, mut room: usize) -> Vec<String> {
    let mut kept = Vec::new();
    for text in words.into_iter().rev() {
        if text.len() <= room {
            room -= text.len();
            kept.push(text);
            continue;
        }
        if kept.is_empty() {
            kept.push(start_of(&text, room).into_owned());
        } else {
            kept.push(OLDER_ARE_CUT.into());
        }
        break;
    }
    kept.reverse();
    kept
}

#[test]
fn the_newest_words_stay_and_a_cut_is_shown() {
    let words = || ["first", "second", "third"].map(String::from).to_vec();
    assert_eq!(newest_within(words(), 16), words());
    assert_eq!(newest_within(words(), 15), [OLDER_ARE_CUT, "second", "third"]);
    let cut = newest_within(vec!["a".repeat(200)], 100);
    assert!(cut[0].starts_with("aaa") && cut[0].len() <= 100, "{cut:?}");
}
