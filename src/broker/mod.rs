//! The simulated broker and its clients.
//!
//! The rules (`queue`, `topic`, `roster`, `memory`, `scheduler`) are state machines with no clock of
//! their own. `simulation` drives them.

mod audience;
mod backlog;
mod dispatch;
mod evidence;
mod ids;
mod memory;
mod message;
mod moves;
mod plan;
mod pool;
mod queue;
mod rank_set;
mod roster;
mod scheduler;
mod simulation;
mod topic;

pub(crate) use dispatch::{QueueModel, queue_model};
pub(crate) use evidence::*;
pub(crate) use memory::Shortage;
pub(crate) use plan::Plan;
pub(crate) use simulation::{Replication, simulate};
