//! The board, and what it answers to each request.

use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use hyper::StatusCode;
use loope_invoke::knowledge::Entry;
use loope_invoke::{Project, RunWatch};

use super::late::LateFailures;
use crate::failure::Failure;

pub(crate) struct Board {
    pub(super) project: Project,
    pub(super) token: String,
    pub(super) runs: Mutex<RunWatch>,
    /// Added to the environment of work that is continued from the board.
    pub(super) variables: Vec<(String, OsString)>,
    /// Where `loope` was at the start. The running program no longer knows once it is replaced.
    pub(super) program: PathBuf,
    pub(super) late: LateFailures,
    /// The facts and lessons that were removed here, the latest first.
    pub(super) removed: Mutex<VecDeque<Entry>>,
}

/// What came of an action, and the page to go to, if it is another.
pub(super) struct Said {
    pub(super) words: String,
    pub(super) page: Option<String>,
}

impl<T: Into<String>> From<T> for Said {
    fn from(words: T) -> Self {
        Self { words: words.into(), page: None }
    }
}

/// The fields of a query or a form.
pub(super) struct Fields(pub(super) HashMap<String, String>);

impl Fields {
    pub(super) fn parse(encoded: &[u8]) -> Self {
        Self(form_urlencoded::parse(encoded).into_owned().collect())
    }

    /// A field that is there and not blank.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub(super) fn number(&self, name: &str) -> Option<u64> {
        self.get(name)?.parse().ok()
    }
}

pub(super) struct Reply {
    pub(super) status: StatusCode,
    pub(super) content_type: &'static str,
    pub(super) body: String,
    /// The page that shows what an action has made.
    pub(super) location: Option<String>,
}

impl Reply {
    pub(super) fn text(status: StatusCode, body: impl Into<String>) -> Self {
        Self {
            status,
            content_type: "text/plain; charset=utf-8",
            body: body.into(),
            location: None,
        }
    }

    pub(super) fn asset(content_type: &'static str, body: &str) -> Self {
        Self { status: StatusCode::OK, content_type, body: body.into(), location: None }
    }

    pub(super) fn page(status: StatusCode, page: maud::Markup) -> Self {
        Self {
            status,
            content_type: "text/html; charset=utf-8",
            body: page.into_string(),
            location: None,
        }
    }
}

/// Why a request could not be met, for the person who made it.
pub(super) struct Problem(pub(super) String);

pub(super) type Result<T> = std::result::Result<T, Problem>;

impl From<loope_invoke::Error> for Problem {
    fn from(error: loope_invoke::Error) -> Self {
        Self(Failure::from(error).in_one_sentence())
    }
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}

impl Board {
    /// Changes nothing.
    pub(super) fn get(&self, path: &[&str], query: &Fields) -> Reply {
        let page = match path {
            ["board.css"] => {
                return Reply::asset("text/css; charset=utf-8", include_str!("assets/board.css"));
            }
            ["board.js"] => {
                return Reply::asset(
                    "text/javascript; charset=utf-8",
                    include_str!("assets/board.js"),
                );
            }
            ["icon.svg"] => return Reply::asset("image/svg+xml", include_str!("assets/icon.svg")),
            [] => self.overview(query),
            ["runs", id] => self.run_page(id, query),
            ["loops", name] => self.loop_page(name, query),
            ["plans", name] => self.plan_page(name),
            ["new"] => self.new_run_page(),
            ["knowledge"] => self.knowledge_page(),
            _ => Err(Problem("there is no such page".into())),
        };
        match page {
            Ok(page) => Reply::page(StatusCode::OK, page),
            Err(Problem(why)) => {
                Reply::page(StatusCode::NOT_FOUND, self.problem_page(&self.project.mask(&why)))
            }
        }
    }

    pub(super) fn post(&self, path: &[&str], form: &Fields) -> Reply {
        let done = match path {
            ["runs"] => self.start(&[], form),
            ["runs", id, action] => self.act_on_run(id, action, form),
            ["loops", name, action] => self.act_on_loop(name, action, form),
            ["knowledge", id, "remove"] => self.forget(id),
            ["knowledge", id, "restore"] => self.restore(id),
            _ => return Reply::text(StatusCode::NOT_FOUND, "there is no such action"),
        };
        match done {
            Ok(Said { words, page }) => {
                Reply { location: page, ..Reply::text(StatusCode::OK, self.project.mask(&words)) }
            }
            Err(Problem(why)) => Reply::text(StatusCode::CONFLICT, self.project.mask(&why)),
        }
    }

    pub(super) fn removed(&self) -> MutexGuard<'_, VecDeque<Entry>> {
        self.removed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An address on the board. Each carries the token, since there is no cookie.
    pub(super) fn url(&self, path: &[&str], query: &[(&str, &str)]) -> String {
        let encode =
            |part: &&str| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>();
        let mut fields = form_urlencoded::Serializer::new(String::new());
        let query = fields.append_pair("token", &self.token).extend_pairs(query).finish();
        format!("/{}?{query}", path.iter().map(encode).collect::<Vec<_>>().join("/"))
    }
}
