//! The messages that a design's producers send, and the destinations and consumers that they reach.

pub(crate) mod census;
pub(crate) mod follower;
pub(crate) mod later_stages;
pub(crate) mod topology;
pub(crate) mod workload;
