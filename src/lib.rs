//! A discrete-event simulator of a JMS broker.

mod broker;
#[doc(hidden)]
pub mod cli;
mod engine;
mod error;
mod format;
#[doc(hidden)]
pub mod internals;
mod live;
mod metrics;
mod report;
mod scenario;
mod selector;
mod starter;
mod study;
mod topology;
mod workload;

pub use error::{Error, ErrorKind, Result};
pub use metrics::result;
pub use scenario::{Scenario, ScenarioFile};
pub use selector::{Dialect, Selector, Truth};
pub use study::run;
pub use study::sweep::{result as sweep_result, sweep};
