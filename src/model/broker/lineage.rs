//! What a message of a chain carries, so that the next stage can be made and timed from it.

use smallvec::SmallVec;

use crate::engine::{SimTime, Span};
use crate::metrics::Sent;
use crate::selector::Value;
use crate::traffic::workload::{MessageKey, Retries};

/// The copies of one message share it.
#[derive(Debug, PartialEq)]
pub(crate) struct Lineage {
    /// Its headers and properties.
    pub row: Box<[Value]>,
    pub key: MessageKey,
    pub retries: Retries,
    /// When the first message of the chain was meant to be sent.
    pub began: SimTime,
    /// For each deadline from end to end, the message with which it began to run, if it has.
    pub deadline_starts: SmallVec<[Option<Sent>; 1]>,
    /// The time that the chain has spent with each consumer so far.
    pub stages: SmallVec<[(u32, Span); 4]>,
}
