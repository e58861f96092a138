//! A discrete-event simulator of a JMS broker.

#[doc(hidden)]
pub mod cli;
mod engine;
mod error;
mod metrics;
mod report;
mod scenario;
mod selector;
mod topology;
mod workload;

pub use error::{Error, ErrorKind, Result};
pub use metrics::result;
pub use scenario::{Scenario, ScenarioFile};
pub use selector::{Dialect, Selector, Truth};
