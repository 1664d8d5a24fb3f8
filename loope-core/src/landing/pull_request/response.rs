//! Reading GitHub's HTTP responses, as `gh api --include` prints them.

/// Empty for output that is no HTTP response.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Response {
    pub status: Option<u16>,
    /// The names are in lower case.
    headers: Vec<(String, String)>,
    pub body: String,
}

impl Response {
    pub fn parse(output: &str) -> Self {
        let Some(after_the_protocol) = output.strip_prefix("HTTP/") else { return Self::default() };
        let mut lines = after_the_protocol.split_inclusive('\n');
        let status_line = lines.next().unwrap_or_default();
        let status = status_line.split_whitespace().nth(1).and_then(|code| code.parse().ok());
        let mut headers = Vec::new();
        for line in lines.by_ref().take_while(|line| !line.trim().is_empty()) {
            if let Some((name, value)) = line.split_once(':') {
                headers.push((name.to_lowercase(), value.trim().to_owned()));
            }
        }
        Self { status, headers, body: lines.collect() }
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    /// The address of the list's next page.
    pub fn next_page(&self) -> Option<&str> {
        let mut links = self.header("link")?.split('<').filter_map(|link| link.split_once('>'));
        links.find(|(_, kind)| kind.contains(r#"rel="next""#)).map(|(address, _)| address)
    }
}

#[test]
fn the_status_comes_from_the_status_line_alone() {
    let output = "HTTP/2.0 502 Bad Gateway\nServer: x\r\n\r\n{\"message\": \"HTTP/1.1 404\"}";
    let response = Response::parse(output);
    assert_eq!(response.status, Some(502));
    assert_eq!(response.body, r#"{"message": "HTTP/1.1 404"}"#);
    assert_eq!(Response::parse("gh: Not Found (HTTP 404)").status, None);
}

#[test]
fn the_next_page_is_one_link_among_several() {
    let next_of = |links: &str| {
        let response = Response::parse(&format!("HTTP/2.0 200 OK\nLink: {links}\r\n\r\n[]"));
        response.next_page().map(String::from)
    };
    let first = r#"<https://x/?labels=a,b&page=1>; rel="prev""#;
    let third = r#"<https://x/?labels=a,b&page=3>; rel="next""#;
    assert_eq!(next_of(&format!("{first}, {third}")).unwrap(), "https://x/?labels=a,b&page=3");
    assert_eq!(next_of(first), None);
}
