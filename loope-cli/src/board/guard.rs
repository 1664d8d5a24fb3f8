//! Keeps everyone but the board's own user out: other local users, and other sites in their browser.

use std::fs::File;
use std::io::{self, Read};

use hyper::Method;
use hyper::header::{HOST, HeaderMap, ORIGIN};

pub(super) const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(super) fn new_token() -> io::Result<String> {
    let mut bytes = [0; 16];
    File::open("/dev/urandom")?.read_exact(&mut bytes)?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// Why a request is refused, if it is.
pub(super) fn refusal(
    method: &Method,
    headers: &HeaderMap,
    given: Option<&str>,
    token: &str,
) -> Option<&'static str> {
    // Any port, so that the board works through an SSH tunnel. A foreign name is DNS rebinding.
    let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let name = host
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(host, |(name, _)| name);
    if !["127.0.0.1", "localhost"].iter().any(|ours| name.eq_ignore_ascii_case(ours)) {
        return Some("the board answers only at 127.0.0.1 and localhost");
    }
    let foreign = match headers.get(ORIGIN) {
        Some(origin) => origin != &format!("http://{host}"),
        None => method != Method::GET && method != Method::HEAD,
    };
    if foreign {
        return Some("the request does not come from the board's own pages");
    }
    (!same_secret(given.unwrap_or_default(), token))
        .then_some("open the address that `loope serve` printed, with its token")
}

/// Takes as long wherever the two differ.
fn same_secret(a: &str, b: &str) -> bool {
    let difference =
        a.bytes().zip(b.bytes()).fold(0, |sum, (a, b)| std::hint::black_box(sum | (a ^ b)));
    a.len() == b.len() && difference == 0
}

#[test]
fn only_the_boards_own_requests_get_in() {
    let refused = |method: Method, host: &str, origin: Option<&str>, token| {
        let mut headers = HeaderMap::from_iter([(HOST, host.parse().unwrap())]);
        headers.extend(origin.map(|origin| (ORIGIN, origin.parse().unwrap())));
        refusal(&method, &headers, token, "abc").is_some()
    };
    assert!(!refused(Method::GET, "127.0.0.1:80", None, Some("abc")));
    assert!(!refused(Method::POST, "localhost:9", Some("http://localhost:9"), Some("abc")));
    for token in [None, Some("ab"), Some("abd"), Some("abcd")] {
        assert!(refused(Method::GET, "127.0.0.1:80", None, token));
    }
    for host in ["example.com:80", "127.0.0.1.example.com", "localhost:80@example.com"] {
        assert!(refused(Method::GET, host, None, Some("abc")));
    }
    for origin in [None, Some("null"), Some("http://localhost:10"), Some("http://example.com")] {
        assert!(refused(Method::POST, "localhost:9", origin, Some("abc")));
    }
}
