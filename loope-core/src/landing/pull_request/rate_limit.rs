//! How long to wait when GitHub refuses a call for a rate limit, by the rules in GitHub's docs.

use super::response::Response;
use crate::landing::error::HandoverError;

const SECOND: u64 = 1_000;
const MINUTE: u64 = 60 * SECOND;
/// For one call, over all its tries.
const LONGEST_WAIT: u64 = 15 * MINUTE;
const MOST_WAITS: u32 = 5;

/// The waits of one call so far.
#[derive(Clone, Debug, Default)]
pub struct RateLimitWaits {
    count: u32,
    waited_ms: u64,
}

impl RateLimitWaits {
    /// For a call that has failed, with the `complaint` that `gh` printed: when to try it again.
    /// `None` if it failed for another reason, and an error if the limit lasts too long.
    pub fn next_try(
        &mut self,
        response: &Response,
        complaint: &str,
        now_ms: u64,
    ) -> Result<Option<u64>, HandoverError> {
        if !is_a_rate_limit(response, complaint) {
            return Ok(None);
        }
        let wait_ms = asked_for(response, now_ms).unwrap_or(MINUTE << self.count);
        // The clocks may differ, so a reset can seem to be past.
        let wait_ms = wait_ms.max(SECOND << self.count);
        self.count += 1;
        self.waited_ms = self.waited_ms.saturating_add(wait_ms);
        if self.count > MOST_WAITS || self.waited_ms > LONGEST_WAIT {
            return Err(HandoverError::RateLimited { minutes: wait_ms.div_ceil(MINUTE) });
        }
        Ok(Some(now_ms + wait_ms))
    }
}

/// A 403 may also mean that access is denied, and GraphQL reports a limit with the status 200.
fn is_a_rate_limit(response: &Response, complaint: &str) -> bool {
    let complaint = complaint.to_lowercase();
    let says_so = ["rate limit", "http 429", "was submitted too quickly"];
    let asks_for_a_wait = response.header("retry-after").is_some() || is_used_up(response);
    response.status == Some(429)
        || (response.status == Some(403) && asks_for_a_wait)
        || says_so.iter().any(|words| complaint.contains(words))
}

fn is_used_up(response: &Response) -> bool {
    response.header("x-ratelimit-remaining") == Some("0")
}

/// The wait that the headers ask for, in milliseconds.
fn asked_for(response: &Response, now_ms: u64) -> Option<u64> {
    let in_ms = |name| Some(response.header(name)?.parse::<u64>().ok()?.saturating_mul(SECOND));
    if let Some(wait_ms) = in_ms("retry-after") {
        return Some(wait_ms);
    }
    if !is_used_up(response) {
        return None;
    }
    Some(in_ms("x-ratelimit-reset")?.saturating_add(SECOND).saturating_sub(now_ms))
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: u64 = 1_000 * SECOND;
    const SECONDARY: &str = "You have exceeded a secondary rate limit.";

    fn response(status: u16, headers: &str) -> Response {
        Response::parse(&format!("HTTP/2.0 {status} X\n{headers}\r\n{{}}"))
    }

    #[test]
    fn the_headers_say_how_long_to_wait() {
        let used_up = "X-Ratelimit-Remaining: 0\r\nX-Ratelimit-Reset: 1090\r\n";
        let some_left = "X-Ratelimit-Remaining: 12\r\nX-Ratelimit-Reset: 1090\r\n";
        for (status, headers, complaint, seconds) in [
            (403, used_up, "", Some(91)),
            (429, "Retry-After: 30\r\n", "", Some(30)),
            (200, used_up, "API rate limit already exceeded for user ID 1.", Some(91)),
            (200, some_left, SECONDARY, Some(60)),
            (403, "Retry-After: 0\r\n", SECONDARY, Some(1)),
            (403, some_left, "Must have push access to view collaborator permission.", None),
            // The last call that the limit allows may fail for a reason of its own.
            (404, used_up, "Not Found", None),
        ] {
            let next =
                RateLimitWaits::default().next_try(&response(status, headers), complaint, NOW);
            assert_eq!(next, Ok(seconds.map(|it| NOW + it * SECOND)), "{status} {headers}");
        }
    }

    #[test]
    fn without_headers_the_waits_double_until_they_are_too_long() {
        let mut waits = RateLimitWaits::default();
        for minutes in [1, 2, 4, 8] {
            assert_eq!(
                waits.next_try(&Response::default(), SECONDARY, 0),
                Ok(Some(minutes * MINUTE))
            );
        }
        let given_up = waits.next_try(&Response::default(), SECONDARY, 0);
        assert_eq!(given_up, Err(HandoverError::RateLimited { minutes: 16 }));
    }

    #[test]
    fn neither_a_far_reset_nor_many_short_waits_hold_a_call_for_long() {
        let far = response(403, "X-Ratelimit-Remaining: 0\r\nX-Ratelimit-Reset: 3999\r\n");
        let given_up = RateLimitWaits::default().next_try(&far, "", NOW);
        assert_eq!(given_up, Err(HandoverError::RateLimited { minutes: 50 }));

        let short = response(429, "Retry-After: 1\r\n");
        let mut waits = RateLimitWaits::default();
        let granted = (0..100).take_while(|_| waits.next_try(&short, "", NOW).is_ok());
        assert_eq!(granted.count(), MOST_WAITS as usize);
    }
}
