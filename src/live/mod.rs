//! A design played in real time on a real broker.
//!
//! A [`Plan`] works out what will be sent. The `driver` sends it through a `client`, which is
//! `stomp` or `jms`. All that happens is entered in a `log`, from which `aggregation` makes the figures.

mod aggregation;
mod amounts;
mod client;
mod driver;
mod endpoint;
mod interruptions;
mod jms;
mod log;
mod names;
mod plan;
mod run;
mod stomp;

pub(crate) use driver::{Measurement, play};
pub(crate) use endpoint::{Endpoint, EndpointOptions, Protocol};
pub(crate) use names::PATTERNS;
pub(crate) use plan::{Bounds, Plan};
