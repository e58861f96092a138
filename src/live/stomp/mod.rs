//! A STOMP 1.2 client. It knows nothing of scenarios.

mod client;
mod decoder;
mod endpoint;
mod frame;
mod link;

pub(super) use client::{Client, LinkId};
pub(crate) use endpoint::Endpoint;
pub(super) use frame::{Frame, sendable};

/// The receipt to ask for with DISCONNECT, after which the broker may hang up.
pub(super) const GOODBYE: &str = "goodbye";
