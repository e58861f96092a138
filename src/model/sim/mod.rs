//! One replication of one design: a `World` that wires the clients to the broker.
//!
//! Its parts stand in layers, and each calls only those below it:
//!
//! 1. `timetable`, which opens and closes consumers, sweeps destinations and has the broker `restart`
//! 2. `producers`, `requesters` and `consumers`, the clients
//! 3. `server`, the broker's threads and its end of each link
//! 4. `shared`, the clock, the broker's state and the records
//!
//! Whatever must go the other way is an event or a follow-up on the `timeline`, so no handler is ever
//! entered from another that it called.

#[cfg(test)]
mod checkers;
mod classifier;
mod consumers;
mod deadlock;
mod end_to_end;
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
mod resources;
mod restart;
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
