//! Keeps the workbench to its user: other users of the machine lack the token, and other web pages
//! come with a foreign `Host` or `Origin`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use subtle::ConstantTimeEq;

use crate::{Error, Result};

pub(super) struct Guard {
    port: u16,
    pub token: String,
    /// Marks the page's own inline script for the browser.
    pub nonce: String,
    /// Stands for the token once. Any user of the machine can read a browser's command line, so
    /// the token itself is never put there.
    ticket: String,
    is_ticket_used: AtomicBool,
}

impl Guard {
    pub fn new(port: u16) -> Result<Self> {
        Ok(Self {
            port,
            token: secret()?,
            nonce: secret()?,
            ticket: secret()?,
            is_ticket_used: false.into(),
        })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.port, self.token)
    }

    pub fn address_for_one_use(&self) -> String {
        format!("http://127.0.0.1:{}/?ticket={}", self.port, self.ticket)
    }

    /// Whether the request is addressed to this server, by its own page or by none.
    fn is_own(&self, headers: &HeaderMap) -> bool {
        let Some(Ok(host)) = headers.get(header::HOST).map(HeaderValue::to_str) else {
            return false;
        };
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        let own_origin = format!("http://{host}");
        matches!(name, "127.0.0.1" | "localhost")
            && port == self.port.to_string()
            && headers.get_all(header::ORIGIN).iter().all(|origin| *origin == own_origin)
    }

    fn content_policy(&self) -> String {
        format!(
            "default-src 'none'; script-src 'self' 'nonce-{}'; style-src 'self' 'unsafe-inline'; \
             connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; \
             frame-ancestors 'none'",
            self.nonce
        )
    }
}

/// Stands before every route.
pub(super) async fn admit(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let query = request.uri().query().unwrap_or("");
    let response = if !guard.is_own(request.headers()) {
        (StatusCode::FORBIDDEN, "The workbench answers only its own page.").into_response()
    } else if states(query, "token", &guard.token) {
        next.run(request).await
    } else if states(query, "ticket", &guard.ticket) && !guard.is_ticket_used.swap(true, Relaxed) {
        Redirect::to(&guard.address()).into_response()
    } else {
        (StatusCode::FORBIDDEN, "Open the whole address that `brokersim serve` printed.")
            .into_response()
    };
    let policy = guard.content_policy();
    let headers = [
        (header::CONTENT_SECURITY_POLICY, policy.as_str()),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, response).into_response()
}

/// Whether `query` gives `secret` for `key`. The time that it takes tells nothing of the secret.
fn states(query: &str, key: &str, secret: &str) -> bool {
    let mut pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    pairs.any(|(name, value)| name == key && value.as_bytes().ct_eq(secret.as_bytes()).into())
}

fn secret() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::failure(format!("cannot make a token: {cause}")))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_for_a_browser_does_not_hold_the_token() {
        let guard = Guard::new(1).unwrap();
        assert!(!guard.address_for_one_use().contains(&guard.token));
        assert_ne!(guard.token, Guard::new(1).unwrap().token);
    }
}
