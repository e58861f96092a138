//! The driver's client for STOMP 1.2. `connections` and the files below it know nothing of scenarios.

mod cleanup;
mod client;
mod connections;
mod decoder;
mod endpoint;
mod frame;
mod headers;
mod link;
mod session;
mod subscriptions;

pub(super) use client::Client;
pub(crate) use endpoint::Endpoint;
pub(super) use headers::Headers;

/// The receipt to ask for with DISCONNECT, after which the broker may hang up.
const GOODBYE: &str = "goodbye";
