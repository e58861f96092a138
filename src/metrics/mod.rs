//! Histograms, time series and intervals, and the result types that they fill.

mod average;
mod cast;
mod detail;
pub(crate) mod diagnoses;
mod gauge;
mod latencies;
mod recorder;
pub mod result;
mod statistics;
mod summary;
mod tally;
#[cfg(test)]
mod tests;
mod waits;

pub(crate) use cast::Cast;
pub(crate) use detail::{Detail, Series};
pub(crate) use latencies::Latencies;
pub(crate) use recorder::{BUCKETS, Fate, Leftover, Recorder};
pub(crate) use result::*;
pub(crate) use statistics::{Estimate, slope};
pub(crate) use summary::{Summary, summarize};
pub(crate) use waits::{Cause, Spent};
