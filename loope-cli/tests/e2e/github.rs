//! A stand-in for GitHub on loopback, with the one repository `acme/shop`. A page has one item.
//!
//! It answers the calls about pull requests. For others, a test adds a [route](GitHub::route).

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::lab::Lab;

pub(crate) const SITE: &str = "http://github.localhost/acme/shop";
const FIRST_NUMBER: usize = 7;
const LOG: &str = "\x1b[31mexpected 43\x1b[0m\n##[error]exit 1\nCleaning up\n";

type Route = Box<dyn FnMut(&Call) -> Option<Reply> + Send>;

#[derive(Default)]
pub(crate) struct State {
    /// With the keys of the GraphQL API. They are numbered from 7.
    pub(crate) requests: Vec<Value>,
    pub(crate) threads: Vec<Value>,
    pub(crate) reviews: Vec<Value>,
    pub(crate) checks: Vec<Value>,
    /// The user cannot push to `acme/shop`, and so may not ask who can.
    pub(crate) is_outsider: bool,
    /// The user's token may not read check runs.
    pub(crate) hides_checks: bool,
    /// The next call that has this in its address or body fails.
    pub(crate) fails: Option<&'static str>,
    /// Each refuses the next call that has its text in the address or body.
    pub(crate) limits: Vec<(&'static str, Limit)>,
    routes: Vec<Route>,
}

/// The ways in which GitHub reports a rate limit.
#[derive(Clone, Copy)]
pub(crate) enum Limit {
    /// The hour's calls are used up, until this many seconds from now.
    Primary(u64),
    /// Too many at once, with the seconds for `Retry-After`.
    Secondary(u64),
}

pub(crate) struct Call {
    pub(crate) method: String,
    /// With the host, since `gh` takes the stand-in for a proxy.
    pub(crate) path: String,
    /// What follows the `?`.
    pub(crate) query: String,
    pub(crate) body: Value,
}

pub(crate) struct Reply {
    status: u16,
    headers: String,
    text: String,
}

impl Reply {
    pub(crate) fn json(status: u16, value: &Value) -> Self {
        Self { status, headers: String::new(), text: value.to_string() }
    }

    /// An error of the REST API.
    pub(crate) fn error(status: u16, message: &str) -> Self {
        Self::json(status, &json!({"message": message}))
    }

    /// The GraphQL API's answer about the repository.
    pub(crate) fn repository(fields: Value) -> Self {
        Self::json(200, &json!({"data": {"repository": fields}}))
    }

    /// An error of the GraphQL API.
    pub(crate) fn refusal(kind: &str, message: &str) -> Self {
        Self::json(200, &json!({"data": null, "errors": [{"type": kind, "message": message}]}))
    }
}

impl Call {
    fn has(&self, text: &str) -> bool {
        format!("{}?{} {}", self.path, self.query, self.body).contains(text)
    }

    /// Whether it is a GraphQL call with `words` in its query.
    pub(crate) fn asks(&self, words: &str) -> bool {
        self.body["query"].as_str().is_some_and(|query| query.contains(words))
    }

    /// The page of a REST list that it asks for. `wrap` makes the answer of that page's items.
    pub(crate) fn page(&self, all: &[Value], wrap: impl FnOnce(Value) -> Value) -> Reply {
        let (pages, others): (Vec<_>, Vec<_>) =
            self.query.split('&').partition(|part| part.starts_with("page="));
        let page = pages.first().map_or(1, |part| part["page=".len()..].parse().unwrap());
        let mut reply = Reply::json(200, &wrap(json!(Vec::from_iter(all.get(page - 1)))));
        if page < all.len() {
            let next = format!("{}?page={}&{}", self.path, page + 1, others.join("&"));
            reply.headers = format!("Link: <{next}>; rel=\"next\"\r\n");
        }
        reply
    }

    /// The page of a GraphQL connection that it asks for.
    pub(crate) fn connection(&self, all: &[Value]) -> Value {
        let at = self.body["variables"]["endCursor"].as_str().map_or(0, |at| at.parse().unwrap());
        let more = json!({"hasNextPage": at + 1 < all.len(), "endCursor": (at + 1).to_string()});
        json!({"totalCount": all.len(), "pageInfo": more, "nodes": Vec::from_iter(all.get(at))})
    }
}

impl Limit {
    fn refuse(self, call: &Call) -> Reply {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
        let (headers, message) = match self {
            Self::Primary(seconds) => (
                format!("X-RateLimit-Remaining: 0\r\nX-RateLimit-Reset: {}\r\n", now + seconds),
                "API rate limit exceeded for user ID 1.",
            ),
            Self::Secondary(seconds) => {
                (format!("Retry-After: {seconds}\r\n"), "You have exceeded a secondary rate limit.")
            }
        };
        let reply = match self {
            Self::Primary(_) if call.path.ends_with("/graphql") => {
                Reply::refusal("RATE_LIMITED", message)
            }
            _ => Reply::error(403, message),
        };
        Reply { headers, ..reply }
    }
}

pub(crate) struct GitHub(Arc<Mutex<State>>);

impl GitHub {
    /// Gives `lab` the real `gh`, with this as its host and as the proxy for all others.
    pub(crate) fn serving(lab: &mut Lab) -> Self {
        let path = std::env::var_os("PATH").unwrap();
        let gh = std::env::split_paths(&path).map(|dir| dir.join("gh")).find(|gh| gh.is_file());
        std::os::unix::fs::symlink(gh.expect("gh is not on PATH"), lab.root.join("bin/gh"))
            .unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = &*format!("http://{}", listener.local_addr().unwrap());
        let variables = [
            ("GH_HOST", "github.localhost"),
            ("GH_TOKEN", "stand-in"),
            ("DO_NOT_TRACK", "1"),
            ("HTTP_PROXY", proxy),
            ("HTTPS_PROXY", proxy),
        ];
        lab.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|call| drop(serve(&call, &shared)))
        });
        Self(state)
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// Lets `route` answer calls before the stand-in does. `fails` and `limits` still go first.
    pub(crate) fn route(&self, route: impl FnMut(&Call) -> Option<Reply> + Send + 'static) {
        self.state().routes.push(Box::new(route));
    }
}

fn serve(mut stream: &TcpStream, state: &Mutex<State>) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let mut body = Vec::new();
    reader.take(length.unwrap_or(0)).read_to_end(&mut body)?;
    let mut words = head.first().map_or("", String::as_str).split(' ');
    let method = words.next().unwrap_or_default().into();
    let address = words.next().unwrap_or_default();
    let (path, query) = address.split_once('?').unwrap_or((address, ""));
    let body = serde_json::from_slice(&body).unwrap_or_default();
    let call = Call { method, path: path.into(), query: query.into(), body };
    let Reply { status, headers, text } = state.lock().unwrap().answer(&call);
    let kind = if text == LOG { "text/plain" } else { "application/json" };
    write!(
        stream,
        "HTTP/1.1 {status} X\r\n{headers}Content-Type: {kind}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{text}",
        text.len()
    )
}

impl State {
    pub(crate) fn set_draft(&mut self, index: usize, is_draft: bool) {
        let kind = if is_draft { "ConvertToDraftEvent" } else { "ReadyForReviewEvent" };
        let request = &mut self.requests[index];
        request["isDraft"] = is_draft.into();
        request["timelineItems"]["nodes"].as_array_mut().unwrap().push(json!({"__typename": kind}));
    }

    fn answer(&mut self, call: &Call) -> Reply {
        if self.fails.take_if(|part| call.has(part)).is_some() {
            return Reply::error(502, "Bad gateway");
        }
        if let Some(at) = self.limits.iter().position(|(part, _)| call.has(part)) {
            return self.limits.remove(at).1.refuse(call);
        }
        if let Some(reply) = self.routes.iter_mut().find_map(|route| route(call)) {
            return reply;
        }
        match call.path.rsplit('/').collect::<Vec<_>>()[..] {
            ["graphql", ..] => self.graphql(call),
            ["permission", ..] if self.is_outsider => {
                Reply::error(403, "Must have push access to view collaborator permission.")
            }
            ["permission", "writer", ..] => Reply::json(200, &json!({"permission": "write"})),
            ["permission", "reader", ..] => Reply::json(200, &json!({"permission": "read"})),
            [number, "pulls", ..] if call.method == "PATCH" => {
                let request = &mut self.requests[number.parse::<usize>().unwrap() - FIRST_NUMBER];
                for (key, value) in call.body.as_object().unwrap() {
                    request[key] = value.clone();
                }
                Reply::json(200, &json!({}))
            }
            ["status", ..] => Reply::json(200, &json!({"statuses": []})),
            ["logs", "1", ..] => Reply { status: 200, headers: String::new(), text: LOG.into() },
            ["check-runs", ..] if self.hides_checks => {
                Reply::error(403, "Resource not accessible by personal access token")
            }
            ["check-runs", ..] => call.page(&self.checks, |runs| json!({"check_runs": runs})),
            _ => Reply::error(404, "Not Found"),
        }
    }

    fn graphql(&mut self, call: &Call) -> Reply {
        let variables = &call.body["variables"];
        let lists = [("reviewThreads", &self.threads), ("latestOpinionatedReviews", &self.reviews)];
        if let Some((list, all)) = lists.into_iter().find(|(list, _)| call.asks(list)) {
            Reply::repository(json!({"pullRequest": {list: call.connection(all)}}))
        } else if call.asks("createPullRequest") {
            self.create(&variables["input"])
        } else if let Some(id) = variables["input"].get("pullRequestId") {
            let index = self.requests.iter().position(|it| it["id"] == *id).unwrap();
            self.set_draft(index, call.asks("convertPullRequestToDraft"));
            Reply::json(200, &json!({"data": {}}))
        } else if call.asks("pullRequests(") {
            let states = variables["state"].as_array();
            let mut found: Vec<_> = self.requests.iter().rev().cloned().collect();
            found.retain(|it| states.is_none_or(|states| states.contains(&it["state"])));
            if let Some(head) = variables.get("headRefName").or(variables.get("headBranch")) {
                found.retain(|it| it["headRefName"] == *head);
            }
            Reply::repository(json!({"pullRequests": call.connection(&found)}))
        } else if call.asks("pullRequest(") {
            let number = variables.get("number").unwrap_or(&variables["pr_number"]);
            let mut found = self.requests.iter().find(|it| it["number"] == *number).cloned();
            if let Some(Value::Object(fields)) = &mut found {
                fields.retain(|key, _| call.asks(key));
            }
            Reply::repository(json!({"pullRequest": found}))
        } else if call.asks("repository(") {
            Reply::repository(json!({
                "id": "R", "name": "shop", "owner": {"login": "acme"}, "url": SITE,
                "defaultBranchRef": {"name": "main"},
                "viewerPermission": if self.is_outsider { "READ" } else { "WRITE" },
            }))
        } else {
            Reply::json(200, &json!({"data": {}}))
        }
    }

    fn create(&mut self, input: &Value) -> Reply {
        let head = input["headRefName"].as_str().unwrap();
        let (owner, branch) = head.split_once(':').unwrap_or(("acme", head));
        if self.is_outsider && owner == "acme" {
            return Reply::refusal("UNPROCESSABLE", "Head ref must be a branch");
        }
        if input["baseRefName"] != "main" {
            return Reply::refusal("UNPROCESSABLE", "Base ref must be a branch");
        }
        let number = FIRST_NUMBER + self.requests.len();
        let made = json!({"id": format!("P{number}"), "url": format!("{SITE}/pull/{number}")});
        self.requests.push(json!({
            "id": made["id"], "url": made["url"], "number": number, "state": "OPEN",
            "title": input["title"], "body": input["body"], "isDraft": input["draft"],
            "headRefName": branch, "headRepositoryOwner": {"login": owner},
            "baseRefName": input["baseRefName"], "timelineItems": {"nodes": []},
        }));
        Reply::json(200, &json!({"data": {"createPullRequest": {"pullRequest": made}}}))
    }
}
