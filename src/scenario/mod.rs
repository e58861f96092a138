//! From TOML to a checked [`Scenario`].
//!
//! A file becomes a [`tree`] whose values remember where they were written. `--set` can [`edit`]
//! that tree, a design's overrides [`merge`] with it, and [`read`] turns it into the types of
//! [`tables`], where every key is declared.
//!
//! Files here import from one another directly, never through the exports below, and without cycles.

mod axis;
mod change;
mod declare;
mod difference;
mod edit;
mod field;
mod file;
mod folder;
mod json_schema;
mod lacks;
mod layers;
mod merge;
mod metric;
mod metric_name;
mod profiles;
mod read;
mod relocate;
mod rewrite;
mod shape;
mod tables;
#[cfg(test)]
mod tests;
mod tree;
mod units;

pub(crate) use self::change::Change;
pub(crate) use crate::data::{RateStep, Schedule};
pub(crate) use axis::Axis;
pub(crate) use difference::difference;
pub(crate) use field::MAX_NUMBER;
pub use file::ScenarioFile;
pub(crate) use folder::Confinement;
pub(crate) use json_schema::json_schema;
pub(crate) use layers::{Assumption, Basis};
pub(crate) use metric::{Metric, MetricUnit, Subject};
pub(crate) use rewrite::rewrite;
pub use tables::top_level::Scenario;
pub(crate) use tables::trouble::{Trouble, TroubleKind, Troubles};
pub(crate) use tables::{after::*, resource::*, restart::*};
pub(crate) use tables::{broker::*, consumer::*, counts::*, design::*, distribution::*, each::*};
pub(crate) use tables::{generator::*, limits::*, objective::*, producer::*, trace::*};
pub(crate) use tables::{parts::Part, redelivery::*, session::*, stress::*};
pub(crate) use units::{Quantity, format_duration};
