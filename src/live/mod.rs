//! A design played in real time on a real broker.
//!
//! A [`Plan`] works out what will be sent. The `driver` sends it through a `client`, and all that
//! happens is entered in a `log`, from which `aggregation` makes the figures.

mod aggregation;
mod client;
mod driver;
mod log;
mod names;
mod plan;
mod run;
mod stomp;

pub(crate) use driver::{Measurement, play};
pub(crate) use plan::{Bounds, Plan};
pub(crate) use stomp::Endpoint;
