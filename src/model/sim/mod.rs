//! One replication of one design: a `World` that wires the clients to the broker.
//!
//! Its parts stand in layers, and each calls only those below it:
//!
//! 1. `timetable`, which opens and closes consumers and sweeps destinations
//! 2. `producers`, `requesters` and `consumers`, the clients
//! 3. `server`, the broker's threads and its end of each link
//! 4. `shared`, the clock, the broker's state and the records
//!
//! Whatever must go the other way is an event or a follow-up on the `timeline`, so no handler is ever
//! entered from another that it called.

mod application;
#[cfg(test)]
mod checkers;
mod classifier;
mod consumers;
mod evidence;
mod group_order;
mod inspection;
mod late_routing;
mod limits;
mod pace;
mod packing;
mod plan;
mod producers;
mod requesters;
mod server;
mod setup;
mod shared;
#[cfg(test)]
mod tests;
mod timeline;
mod timetable;
mod totals;
mod waits;
mod world;

pub(crate) use evidence::*;
pub(crate) use plan::Plan;
pub(crate) use waits::{Account, OverloadPeriod, Owner, Starvation};
pub(crate) use world::{Replication, simulate};

pub(crate) use super::broker::Shortage;
