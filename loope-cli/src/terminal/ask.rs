//! Questions to the person at the terminal.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use loope_invoke::process::Cancel;
use rustix::termios::{QueueSelector, tcflush};

use super::{Line, Stream, in_background};

/// A job in the background cannot ask: reading the terminal would suspend it.
pub(crate) fn can_ask() -> bool {
    io::stderr().is_terminal() && io::stdin().is_terminal() && !in_background(io::stdin())
}

/// One line of answer, or `None` after Ctrl-C, Ctrl-D or the loss of the terminal.
pub(crate) fn ask(prompt: &Line, cancel: &Cancel) -> Option<String> {
    // Keys pressed while the run worked are no answer to this question.
    let _ = tcflush(io::stdin(), QueueSelector::IFlush);
    Stream::Err.write(&prompt.render(Stream::Err.has_colour()));
    // A signal does not end a read, so the read gets a thread that can be left behind.
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(io::stdin().lines().next())).ok()?;
    let answer = loop {
        match receiver.recv_timeout(Duration::from_millis(50)) {
            Err(RecvTimeoutError::Timeout) if !cancel.is_cancelled() => {}
            received => break received.ok().flatten().and_then(Result::ok),
        }
    };
    if answer.is_none() {
        Stream::Err.write("\n");
    }
    answer.map(|line| line.trim().into())
}
