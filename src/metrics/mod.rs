//! Histograms, time series and intervals, and the result types that they fill.

mod detail;
mod latencies;
pub mod result;

pub(crate) use detail::{Detail, Series};
pub(crate) use latencies::Latencies;
pub(crate) use result::*;
