//! When a running job is due to be ended. Times are counted from the job's start.

use std::time::{Duration, Instant};

use super::{Ending, Flow};

const LINGER: Duration = Duration::from_secs(5);
const AFTER_AN_INTERRUPT: Duration = Duration::from_secs(4);

/// The supervisor reads its [`Clock`] at least this often.
pub(super) const TICK: Duration = Duration::from_millis(500);

/// A job's clock. `Instant` stands still while the machine sleeps, on Linux and on macOS; this also
/// leaves out the time for which the host was suspended, which shows as a gap between readings.
pub(super) struct Clock {
    last_read: Instant,
    counted: Duration,
}

impl Clock {
    pub(super) fn new(now: Instant) -> Self {
        Self { last_read: now, counted: Duration::ZERO }
    }

    pub(super) fn read(&mut self, now: Instant) -> Duration {
        self.counted += now.duration_since(self.last_read).min(2 * TICK);
        self.last_read = now;
        self.counted
    }
}

pub(super) struct Deadlines {
    timeout: Option<Duration>,
    idle_timeout: Option<Duration>,
    last_output: Duration,
    answered: Option<Duration>,
    interrupted: Option<Duration>,
}

impl Deadlines {
    pub(super) fn new(timeout: Option<Duration>, idle_timeout: Option<Duration>) -> Self {
        Self {
            timeout,
            idle_timeout,
            last_output: Duration::ZERO,
            answered: None,
            interrupted: None,
        }
    }

    pub(super) fn heard(&mut self, flow: Flow, now: Duration) {
        self.last_output = now;
        self.answered = (flow == Flow::Answered).then(|| self.answered.unwrap_or(now));
    }

    pub(super) fn interrupted(&mut self, now: Duration) {
        self.interrupted = Some(now);
    }

    /// The earliest deadline, and the ending that it gives.
    pub(super) fn next(&self) -> Option<(Duration, Ending)> {
        let idle = self.idle_timeout.map(|idle| self.last_output.saturating_add(idle));
        let linger = self.answered.map(|since| since + LINGER);
        let last_moment = self.interrupted.map(|since| since + AFTER_AN_INTERRUPT);
        let (due, ending) = [
            (self.timeout, Ending::TimedOut),
            (idle, Ending::Idle),
            (linger, Ending::Lingered),
            (last_moment, Ending::Cancelled),
        ]
        .into_iter()
        .filter_map(|(due, ending)| Some((due?, ending)))
        .min_by_key(|(due, _)| *due)?;
        // An answer that came in time stands, whichever deadline then ends the process.
        Some((due, if self.answered.is_some() { Ending::Lingered } else { ending }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn secs(seconds: u64) -> Duration {
        Duration::from_secs(seconds)
    }

    #[test]
    fn a_suspension_costs_at_most_a_second() {
        let start = Instant::now();
        let mut clock = Clock::new(start);
        assert_eq!(clock.read(start + TICK), TICK);
        assert_eq!(clock.read(start + secs(3600)), TICK + secs(1));
    }

    #[test]
    fn output_moves_the_idle_deadline_but_not_the_timeout() {
        let mut deadlines = Deadlines::new(Some(secs(10)), Some(secs(3)));
        assert_eq!(deadlines.next(), Some((secs(3), Ending::Idle)));
        deadlines.heard(Flow::Continue, secs(2));
        assert_eq!(deadlines.next(), Some((secs(5), Ending::Idle)));
        deadlines.heard(Flow::Continue, secs(9));
        assert_eq!(deadlines.next(), Some((secs(10), Ending::TimedOut)));
    }

    #[test]
    fn lingering_counts_from_the_first_answer_and_ends_with_more_work() {
        let mut deadlines = Deadlines::new(None, None);
        deadlines.heard(Flow::Answered, secs(1));
        deadlines.heard(Flow::Answered, secs(4));
        assert_eq!(deadlines.next(), Some((secs(6), Ending::Lingered)));
        deadlines.heard(Flow::Continue, secs(5));
        assert_eq!(deadlines.next(), None);
        deadlines.heard(Flow::Answered, secs(7));
        assert_eq!(deadlines.next(), Some((secs(12), Ending::Lingered)));
    }

    #[test]
    fn an_answer_just_before_the_timeout_stands() {
        let mut deadlines = Deadlines::new(Some(secs(10)), Some(Duration::MAX));
        deadlines.heard(Flow::Answered, secs(9));
        assert_eq!(deadlines.next(), Some((secs(10), Ending::Lingered)));
    }
}
