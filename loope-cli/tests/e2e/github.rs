//! A stand-in for GitHub on loopback, with one repository and one pull request. A page has one item.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::lab::Lab;

const URL: &str = "http://github.localhost/acme/shop/pull/7";
const LOG: &str = "\x1b[31mexpected 43\x1b[0m\n##[error]exit 1\nCleaning up\n";

#[derive(Default)]
pub(crate) struct State {
    pub(crate) request: Value,
    pub(crate) opened: usize,
    pub(crate) threads: Vec<Value>,
    pub(crate) reviews: Vec<Value>,
    pub(crate) checks: Vec<Value>,
    /// The next call that has this in its address or body fails.
    pub(crate) fails: Option<&'static str>,
}

pub(crate) struct GitHub(Arc<Mutex<State>>);

impl GitHub {
    /// Gives `lab` the real `gh`, with this as its host and as the proxy for all others.
    pub(crate) fn serving(lab: &mut Lab) -> Self {
        let path = std::env::var_os("PATH").unwrap();
        let gh = std::env::split_paths(&path).map(|dir| dir.join("gh")).find(|gh| gh.is_file());
        std::os::unix::fs::symlink(gh.expect("gh is not on PATH"), lab.root.join("bin/gh"))
            .unwrap();
        let (listener, state) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<State>>::default());
        let proxy = &*format!("http://{}", listener.local_addr().unwrap());
        let variables = [
            ("GH_HOST", "github.localhost"),
            ("GH_TOKEN", "stand-in"),
            ("DO_NOT_TRACK", "1"),
            ("HTTP_PROXY", proxy),
            ("HTTPS_PROXY", proxy),
        ];
        lab.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
        let shared = state.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|call| drop(serve(&call, &shared)))
        });
        Self(state)
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }
}

fn serve(mut call: &TcpStream, state: &Mutex<State>) -> std::io::Result<()> {
    let mut reader = BufReader::new(call);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let mut body = String::new();
    reader.take(length.unwrap_or(0)).read_to_string(&mut body)?;
    let address = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    let (status, headers, text) = state.lock().unwrap().answer(address, &body);
    let kind = if text == LOG { "text/plain" } else { "application/json" };
    write!(
        call,
        "HTTP/1.1 {status} X\r\n{headers}Content-Type: {kind}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{text}",
        text.len()
    )
}

impl State {
    fn answer(&mut self, address: &str, body: &str) -> (u16, String, String) {
        let plain = |status, value: Value| (status, String::new(), value.to_string());
        let (path, query) = address.split_once('?').unwrap_or((address, ""));
        if self.fails.take_if(|part| address.contains(*part) || body.contains(*part)).is_some() {
            return plain(502, json!({"message": "Bad gateway"}));
        }
        match path.rsplit('/').collect::<Vec<_>>()[..] {
            ["graphql", ..] => {
                plain(200, json!({"data": self.graphql(&serde_json::from_str(body).unwrap())}))
            }
            ["permission", "writer", ..] => plain(200, json!({"permission": "write"})),
            ["permission", "reader", ..] => plain(200, json!({"permission": "read"})),
            ["7", "pulls", ..] => {
                self.request["body"] = body.parse::<Value>().unwrap()["body"].take();
                plain(200, json!({}))
            }
            ["status", ..] => plain(200, json!({"statuses": []})),
            ["logs", "1", ..] => (200, String::new(), LOG.into()),
            ["check-runs", ..] => {
                let page = query
                    .split('&')
                    .find_map(|it| it.strip_prefix("page=")?.parse().ok())
                    .unwrap_or(0);
                let next = (page + 1 < self.checks.len())
                    .then(|| format!("Link: <{path}?page={}>; rel=\"next\"\r\n", page + 1));
                (
                    200,
                    next.unwrap_or_default(),
                    json!({"check_runs": Vec::from_iter(self.checks.get(page))}).to_string(),
                )
            }
            _ => plain(404, json!({"message": "Not Found"})),
        }
    }

    fn graphql(&mut self, call: &Value) -> Value {
        let (asks, input) = (
            |word: &str| call["query"].as_str().unwrap().contains(word),
            &call["variables"]["input"],
        );
        let own = json!({
            "id": "P", "number": 7, "url": URL, "state": "OPEN", "isDraft": self.request["draft"],
            "headRepositoryOwner": {"login": "acme"},
            "headRefName": self.request["headRefName"], "baseRefName": self.request["baseRefName"],
        });
        let lists = [("reviewThreads", &self.threads), ("latestOpinionatedReviews", &self.reviews)];
        if let Some((field, all)) = lists.into_iter().find(|(field, _)| asks(field)) {
            let at = call["variables"]["endCursor"].as_str().map_or(0, |at| at.parse().unwrap());
            let more =
                json!({"hasNextPage": at + 1 < all.len(), "endCursor": (at + 1).to_string()});
            json!({"repository": {"pullRequest": {field: {"pageInfo": more, "nodes": Vec::from_iter(all.get(at))}}}})
        } else if asks("createPullRequest") {
            (self.request, self.opened) = (input.clone(), self.opened + 1);
            json!({"createPullRequest": {"pullRequest": {"id": "P", "url": URL}}})
        } else if asks("markPullRequestReadyForReview") {
            self.request["draft"] = false.into();
            json!({})
        } else if asks("pullRequests(") {
            json!({"repository": {"pullRequests": {"nodes": Vec::from_iter((self.opened > 0).then_some(own))}}})
        } else if asks("pullRequest(") {
            json!({"repository": {"pullRequest": own}})
        } else if asks("repository(") {
            json!({"repository": {"id": "R", "name": "shop", "owner": {"login": "acme"}, "viewerPermission": "WRITE", "defaultBranchRef": {"name": "main"}}})
        } else {
            json!({})
        }
    }
}
