//! From TOML to a checked [`Scenario`].
//!
//! A file becomes a [`tree`] whose values remember where they were written. `--set` and a
//! design's overrides [`edit`] that tree, and [`read`] turns it into the types of [`model`].

mod axis;
mod broker;
mod edit;
mod field;
mod file;
mod json_schema;
pub(crate) mod key_path;
#[rustfmt::skip]
mod keys;
mod model;
mod profile;
mod read;
mod relocate;
mod shape;
mod suggest;
#[cfg(test)]
mod tests;
mod text;
mod trace_format;
mod tree;
mod units;

pub(crate) use axis::Axis;
pub(crate) use broker::*;
pub use file::ScenarioFile;
pub(crate) use json_schema::json_schema;
pub use model::Scenario;
pub(crate) use model::*;
pub(crate) use suggest::{nearest, suggestion};
pub(crate) use text::{read_declared_text, read_text};
pub(crate) use trace_format::*;
pub(crate) use units::{Quantity, format_duration};
