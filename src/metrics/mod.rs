//! Histograms, time series and intervals, and the result types that they fill.

mod average;
mod chains;
mod coarse;
mod detail;
pub(crate) mod diagnoses;
mod drains;
mod gauge;
mod latencies;
mod recorder;
pub mod result;
mod roster;
mod served;
mod service;
mod statistics;
mod summary;
mod tally;
mod tenants;
#[cfg(test)]
mod tests;
mod waits;

pub(crate) use detail::{Detail, Series, Trends};
pub(crate) use latencies::Latencies;
pub(crate) use recorder::{BUCKETS, Fate, Leftover, Recorder};
pub(crate) use result::*;
pub(crate) use roster::Roster;
pub(crate) use served::{BucketLatency, STRETCHES, Served};
pub(crate) use service::{End, Groups, Loss, Outcomes, Sent, SpanCount};
pub(crate) use statistics::{CHANCE, Estimate, chance_of_exceeding, slope};
pub(crate) use summary::{Summary, summarize};
pub(crate) use tenants::{Backlog, Cohort, PERIODS, Place, TenantCounts, TenantService};
pub(crate) use waits::{Cause, Spent};
