//! The HTTP server: the page's files, the state, and what the page can ask for.

use std::io;
use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use serde::Deserialize;

use super::disk::MAX_TEXT_BYTES;
use super::guard::{self, Guard};
use super::state::{self, Reply};
use super::workbench::{Action, Command, Workbench};
use crate::render::html;

/// An edit carries the text twice, and JSON can double it.
const MAX_REQUEST_BYTES: usize = 4 * MAX_TEXT_BYTES;

const PAGE: &str = include_str!("page/index.html");
const MODULES: [(&str, &str); 7] = [
    ("main.js", include_str!("page/main.js")),
    ("controls.js", include_str!("page/controls.js")),
    ("dom.js", include_str!("page/dom.js")),
    ("editor.js", include_str!("page/editor.js")),
    ("panes.js", include_str!("page/panes.js")),
    ("server.js", include_str!("page/server.js")),
    ("timelines.js", include_str!("page/timelines.js")),
];
const OTHER_FILES: [(&str, &str); 4] = [
    ("report.css", html::STYLE),
    ("workbench.css", include_str!("page/workbench.css")),
    ("uplot.css", include_str!("page/uplot/uPlot.min.css")),
    ("uplot.js", include_str!("page/uplot/uPlot.iife.min.js")),
];

type Shared = Arc<Mutex<Workbench>>;

#[derive(Deserialize)]
struct Request {
    /// The version of the state that the page has, if it needs no new one of the same.
    known: Option<u64>,
    /// The design whose controls the page shows, or none for all designs.
    design: Option<String>,
    action: Option<Action>,
}

/// Answers requests until the process ends. There is one user, so one thread answers them in turn.
pub(super) fn serve(listener: TcpListener, guard: Guard, workbench: Shared) -> io::Result<()> {
    let router = Router::new()
        .route("/", get(Html(page(&guard))))
        .route("/state", post(exchange))
        .route("/report/{command}", get(report))
        .route("/{file}", get(file))
        .with_state(workbench)
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .layer(middleware::from_fn_with_state(Arc::new(guard), guard::admit));
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime
        .block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await })
}

/// A request that has panicked leaves the text whole, and the user can still save it.
pub(super) fn lock(workbench: &Shared) -> MutexGuard<'_, Workbench> {
    workbench.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The page has an import map, by which each module is fetched with the token.
fn page(guard: &Guard) -> String {
    let mut imports = serde_json::Map::new();
    for (name, _) in MODULES {
        imports.insert(format!("/{name}"), format!("/{name}?token={}", guard.token).into());
    }
    PAGE.replace("{{imports}}", &serde_json::Value::from(imports).to_string())
        .replace("{{token}}", &guard.token)
        .replace("{{nonce}}", &guard.nonce)
}

async fn file(Path(wanted): Path<String>) -> Response {
    let Some((name, contents)) = MODULES.iter().chain(&OTHER_FILES).find(|file| file.0 == wanted)
    else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let language = if name.ends_with(".css") { "css" } else { "javascript" };
    ([(header::CONTENT_TYPE, format!("text/{language}; charset=utf-8"))], *contents).into_response()
}

async fn exchange(State(workbench): State<Shared>, Json(request): Json<Request>) -> Json<Reply> {
    let mut workbench = lock(&workbench);
    workbench.refresh();
    let refusal = request.action.and_then(|action| workbench.act(action).err());
    Json(state::reply(&workbench, request.known, request.design.as_deref(), refusal))
}

async fn report(State(workbench): State<Shared>, Path(command): Path<Command>) -> Response {
    let disposition = format!("attachment; filename=\"{}.html\"", command.name());
    match lock(&workbench).report(command) {
        Some(page) => {
            ([(header::CONTENT_DISPOSITION, disposition)], Html(page.to_owned())).into_response()
        }
        None => (StatusCode::NOT_FOUND, "There is no such report yet.").into_response(),
    }
}
