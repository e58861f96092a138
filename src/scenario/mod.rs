//! From TOML to a checked [`Scenario`].

mod broker;
mod model;

pub(crate) use broker::*;
pub use model::Scenario;
pub(crate) use model::*;
