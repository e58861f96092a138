//! What a JMS client does with the messages that it is sent, as state machines: an input in, actions
//! out. They have no clock and do no I/O, so the simulator and `live` both drive them.

mod container;
mod host;
mod session;
#[cfg(test)]
mod tests;

pub(crate) use container::Invokers;
pub(crate) use host::{Action, Host, Outcome, Wait};
pub(crate) use session::{Opening, Session, SessionOptions};
