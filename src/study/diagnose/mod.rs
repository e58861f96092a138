//! Finds the problems of a design in what its simulation recorded.
//!
//! A problem is reported if at least half of the replications had it. Its figures are the result's
//! where the result has them, and else those of the replication in which it began at the median time.

mod broker;
mod consumers;
mod incidents;
mod losses;
mod observed;
mod overload;
mod queues;

pub(crate) use self::broker::*;
pub(crate) use self::consumers::*;
pub(super) use self::incidents::add_waits;
pub(crate) use self::losses::*;
use self::observed::{Detect, Observed};
pub(crate) use self::overload::*;
pub(crate) use self::queues::*;
use crate::engine::SimTime;
use crate::metrics::DesignResult;
use crate::metrics::diagnoses::with_diagnoses;
use crate::order::Order;
use crate::sim::{Evidence, Plan};

/// A thousand tenants with the same problem would bury the other problems.
const MOST_OF_A_KIND: usize = 8;

/// A problem, and when it began.
pub(crate) struct Diagnosed {
    pub problem: Problem,
    pub since: SimTime,
    /// On the first of a kind of which some are left out: how many there are in all.
    pub total_alike: Option<usize>,
}

macro_rules! problems {
    ($($kind:ident = $number:literal,)*) => {
        pub(crate) enum Problem {
            $($kind($kind),)*
        }

        /// Causes come before their effects. A healthy design has none.
        pub(super) fn diagnose(
            plan: &Plan<'_>,
            result: &DesignResult,
            evidence: &[Evidence],
        ) -> Vec<Diagnosed> {
            let observed = Observed { plan, result, evidence };
            let kinds = [$(earliest_few($kind::detect(&observed), Problem::$kind),)*];
            kinds.into_iter().flatten().collect()
        }
    };
}
with_diagnoses!(problems);

fn earliest_few<T>(mut found: Vec<(SimTime, T)>, problem: fn(T) -> Problem) -> Vec<Diagnosed> {
    found.order_by_key(|&(since, _)| since);
    let mut total = Some(found.len()).filter(|&total| total > MOST_OF_A_KIND);
    let diagnosed =
        |(since, it)| Diagnosed { problem: problem(it), since, total_alike: total.take() };
    found.into_iter().take(MOST_OF_A_KIND).map(diagnosed).collect()
}
