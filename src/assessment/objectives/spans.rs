//! The messages of one group or tenant in one span of a deadline, and how sure their count is.

use std::borrow::Cow;

use super::early_upper_bound;
use crate::metrics::{Estimate, SpanCount};
use crate::scenario::Deadline;

#[derive(Clone)]
pub(super) struct GroupSpan<'a> {
    /// An index into the result's consumers.
    pub consumer: usize,
    /// The name of a group, or a tenant as `tenant=37`.
    pub group: Cow<'a, str>,
    /// The span's position in the run.
    pub index: usize,
    pub count: SpanCount,
    /// The late messages beyond those allowed, as the mean of the replications.
    pub excess: Estimate,
    /// The tenants that it stands for, if it is a pool of several.
    pub pooled: Vec<Self>,
}

impl GroupSpan<'_> {
    pub fn is_missed(&self) -> bool {
        self.excess.value > 0.0
    }

    pub fn late_share(&self) -> f64 {
        self.count.late / self.count.wanted
    }

    /// Whether the 95% interval of its excess has both signs.
    pub fn is_unclear(&self) -> bool {
        self.excess.value.abs() < self.excess.margin()
    }

    /// Whether it is too near the limit for a pass that more evidence could follow.
    pub fn is_narrow(&self) -> bool {
        let allowed = self.count.late - self.excess.value;
        early_upper_bound(self.count.late, self.excess.margin()) > allowed
    }

    /// Whether it would miss by more than chance, even if all that is pending were in time.
    pub fn is_surely_missed(&self, deadline: Deadline) -> bool {
        let SpanCount { late, wanted, pending, .. } = self.count;
        let excess = deadline.excess(late, wanted + pending);
        excess > 0.0 && excess >= self.excess.margin()
    }

    /// The groups or tenants that it stands for.
    pub fn members(&self) -> &[Self] {
        if self.pooled.is_empty() { std::slice::from_ref(self) } else { &self.pooled }
    }
}

/// The replications from which the counts of one deadline come.
#[derive(Clone, Copy)]
pub(super) struct Sampling {
    pub deadline: Deadline,
    pub replications: usize,
    pub is_random: bool,
}

impl Sampling {
    pub fn span<'a>(
        self,
        consumer: usize,
        group: Cow<'a, str>,
        index: usize,
        count: SpanCount,
    ) -> GroupSpan<'a> {
        let excess = self.excess(count, self.spread(count));
        GroupSpan { consumer, group, index, count, excess, pooled: Vec::new() }
    }

    /// The error is at least that of independent messages, as one replication has no `spread` to go
    /// by, and a few can agree by chance.
    pub fn excess(self, SpanCount { late, wanted, .. }: SpanCount, spread: f64) -> Estimate {
        let least = (late * (1.0 - late / wanted) / self.replications as f64).sqrt();
        let error = if self.is_random { least.max(spread) } else { 0.0 };
        Estimate::with_error(self.deadline.excess(late, wanted), error, self.replications)
    }

    /// The standard error of the mean excess, from how the replications differ.
    pub fn spread(self, SpanCount { late, wanted, excess_squared, .. }: SpanCount) -> f64 {
        if self.replications == 1 || late == 0.0 || late == wanted {
            return 0.0;
        }
        let variance = excess_squared - self.deadline.excess(late, wanted).powi(2);
        (variance.max(0.0) / (self.replications - 1) as f64).sqrt()
    }
}
