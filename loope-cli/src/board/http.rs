//! The board's HTTP server, on loopback.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_LOCATION, CONTENT_TYPE, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use loope_invoke::Project;
use percent_encoding::percent_decode_str;
use tokio::task::JoinHandle;

use super::{Board, Fields, Reply, guard};

const LARGEST_BODY: usize = 1 << 20;
const LARGEST_HEAD: usize = 64 << 10;
const MOST_CONNECTIONS: usize = 48;
const PATIENCE: Duration = Duration::from_secs(20);

pub(crate) struct Server {
    listener: TcpListener,
    board: Arc<Board>,
}

impl Server {
    /// Port 0 is any free one.
    pub(crate) fn bind(
        project: Project,
        port: u16,
        variables: Vec<(String, OsString)>,
    ) -> io::Result<Self> {
        let (token, runs) = (guard::new_token()?, Mutex::new(project.watch_runs()));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let (program, (late, removed)) = (std::env::current_exe()?, Default::default());
        Ok(Self {
            listener,
            board: Arc::new(Board { project, token, runs, variables, program, late, removed }),
        })
    }

    pub(crate) fn url(&self) -> io::Result<String> {
        Ok(format!("http://{}{}", self.listener.local_addr()?, self.board.url(&[], &[])))
    }

    /// Serves until the process ends.
    pub(crate) fn serve(self) -> io::Result<Infallible> {
        self.listener.set_nonblocking(true)?;
        // The runs are read while the address is on its way to a browser.
        let board = self.board.clone();
        std::thread::Builder::new()
            .spawn(move || board.runs.lock().map(|mut runs| runs.refresh()).is_ok())?;
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_io().enable_time().max_blocking_threads(8).build()?.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            let mut open = VecDeque::<JoinHandle<_>>::new();
            loop {
                let Ok((stream, _)) = listener.accept().await else {
                    // Most likely out of descriptors, until some connection closes.
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                };
                let board = self.board.clone();
                let service =
                    hyper::service::service_fn(move |request| respond(board.clone(), request));
                let connection = hyper::server::conn::http1::Builder::new()
                    .timer(TokioTimer::new())
                    .header_read_timeout(PATIENCE)
                    .keep_alive(false)
                    .max_buf_size(LARGEST_HEAD)
                    .serve_connection(TokioIo::new(stream), service);
                // A client that does not read, or does not ask, gives way to a newer one.
                open.retain(|connection| !connection.is_finished());
                open.drain(..open.len().saturating_sub(MOST_CONNECTIONS - 1))
                    .for_each(|oldest| oldest.abort());
                open.push_back(tokio::spawn(tokio::time::timeout(2 * PATIENCE, connection)));
            }
        })
    }
}

async fn respond(
    board: Arc<Board>,
    request: Request<Incoming>,
) -> Result<Response<Full<Bytes>>, Infallible> {
    let Reply { status, content_type, body, location } = reply(board, request).await;
    let mut response = Response::new(Full::from(body));
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    headers.extend(location.and_then(|it| Some((CONTENT_LOCATION, it.parse().ok()?))));
    for (name, value) in guard::HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    Ok(response)
}

async fn reply(board: Arc<Board>, request: Request<Incoming>) -> Reply {
    let (head, body) = request.into_parts();
    let query = Fields::parse(head.uri.query().unwrap_or_default().as_bytes());
    if let Some(why) = guard::refusal(&head.method, &head.headers, query.get("token"), &board.token)
    {
        return Reply::text(StatusCode::FORBIDDEN, why);
    }
    let form = match head.method {
        Method::GET | Method::HEAD => None,
        Method::POST => {
            match tokio::time::timeout(PATIENCE, Limited::new(body, LARGEST_BODY).collect()).await {
                Ok(Ok(body)) => Some(Fields::parse(&body.to_bytes())),
                Ok(Err(_)) => {
                    return Reply::text(StatusCode::PAYLOAD_TOO_LARGE, "a request may hold 1 MiB");
                }
                Err(_) => {
                    return Reply::text(
                        StatusCode::REQUEST_TIMEOUT,
                        "the request did not arrive in time",
                    );
                }
            }
        }
        _ => return Reply::text(StatusCode::METHOD_NOT_ALLOWED, "only GET and POST are used"),
    };
    let work = move || {
        let parts = head.uri.path().split('/').filter(|part| !part.is_empty());
        let parts: Vec<_> =
            parts.map(|part| percent_decode_str(part).decode_utf8_lossy()).collect();
        let path: Vec<_> = parts.iter().map(AsRef::as_ref).collect();
        form.map_or_else(|| board.get(&path, &query), |form| board.post(&path, &form))
    };
    let failed =
        |_| Reply::text(StatusCode::INTERNAL_SERVER_ERROR, "the board failed on this request");
    tokio::task::spawn_blocking(work).await.unwrap_or_else(failed)
}
