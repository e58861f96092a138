//! A design played in real time on a real broker, over STOMP.
//!
//! A [`Script`] works out what will be sent. The `player` sends it, and enters all that it sees in
//! a `ledger`, from which `reckoning` makes the figures.

mod ledger;
mod names;
mod player;
mod reckoning;
mod script;
mod stomp;
mod wire;

pub(crate) use player::{Audience, Performance, play};
pub(crate) use script::{Bounds, Script};
pub(crate) use stomp::Endpoint;
