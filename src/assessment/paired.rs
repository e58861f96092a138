//! Whether one figure is really larger than another. The n-th replications of two designs saw the
//! same messages, so their difference is far steadier than either figure.

use serde::{Deserialize, Serialize};

use super::service::Shortfall;
use crate::metrics::{DesignResult, Estimate, chance_of_exceeding};

/// A figure can vary too wildly for an interval, or have one replication and so none. It is still
/// surely larger if it is this many times as large, or with n replications the √n-th root of that in each.
pub(crate) const CONCLUSIVE_RATIO: f64 = 4.0;
/// Losses come in clusters. With one replication to go by, a count is taken to vary as if of clusters this large.
const CLUSTER: f64 = 4.0;

/// A figure of a result, with what tells how much of it is chance.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PairedFigure {
    pub value: f64,
    /// Its value in each replication, or NaN where one has none.
    pub replications: Vec<f64>,
    /// Its value in each stretch of each replication, where those can stand in for more replications.
    pub stretches: Vec<f64>,
    /// The standard error of a figure that has neither replications nor stretches.
    estimate: Option<Estimate>,
}

/// The least difference that anyone would act on.
#[derive(Clone, Copy)]
pub(crate) enum Tolerance {
    /// So many `times` as large, and larger by at least `least`.
    Ratio { times: f64, least: f64 },
    /// As `Ratio`, but for a share, whose excess is measured as a difference.
    Share { times: f64, least: f64 },
}

/// A difference that is large enough to matter.
#[derive(Clone, Copy)]
pub(crate) struct Excess {
    /// How often chance alone would give one as large.
    pub chance: f64,
    /// A ratio, or the difference of two shares.
    pub size: f64,
}

/// The values of two figures over the same messages.
#[derive(Clone, Copy)]
struct Pair {
    own: f64,
    other: f64,
}

/// How the distance between the values of a pair is measured.
#[derive(Clone, Copy)]
enum Scale {
    Linear,
    /// The logarithm of a latency is nearly normal where the latency itself is far from it.
    Logarithmic {
        offset: f64,
    },
}

impl Pair {
    /// `offset` is added to both values, so that those near zero give no huge ratios.
    fn ratio(self, offset: f64) -> f64 {
        (self.own + offset) / (self.other + offset)
    }

    fn difference(self, scale: Scale) -> f64 {
        match scale {
            Scale::Linear => self.own - self.other,
            Scale::Logarithmic { offset } => self.ratio(offset).ln(),
        }
    }
}

impl From<Estimate> for PairedFigure {
    fn from(estimate: Estimate) -> Self {
        let has_error = estimate.error > 0.0;
        Self { value: estimate.value, estimate: has_error.then_some(estimate), ..Self::default() }
    }
}

impl PairedFigure {
    /// `pick` gives the figure of a result, and of each of its replications.
    pub fn of(result: &DesignResult, pick: impl Fn(&DesignResult) -> Option<f64>) -> Option<Self> {
        let mut figure = Self { value: pick(result)?, ..Self::default() };
        for run in &result.detail.replications {
            figure.replications.push(pick(run).unwrap_or(f64::NAN));
        }
        Some(figure)
    }

    /// The share that `shortfall_in` a result is of.
    pub fn of_shortfall(
        result: &DesignResult,
        shortfall_in: impl Fn(&DesignResult) -> Shortfall,
    ) -> Self {
        let shortfall = shortfall_in(result);
        if result.detail.replications.len() == 1 && shortfall.count() > 0.0 {
            let error = (CLUSTER * shortfall.count()).sqrt() / shortfall.wanted;
            return Estimate::with_error(shortfall.share(), error, 1).into();
        }
        Self::of(result, |run| Some(shortfall_in(run).share())).unwrap_or_default()
    }

    /// Half the width of the 95% interval of a share of `shortfall`. Replications that lose a few
    /// messages each can agree by chance, so it is no less than the count alone would give.
    pub fn margin_of(&self, shortfall: &Shortfall, replications: usize) -> f64 {
        let error = (CLUSTER * shortfall.count() / replications as f64).sqrt() / shortfall.wanted;
        self.margin().max(Estimate::with_error(self.value, error, 1).margin())
    }

    /// Half the width of its own 95% interval.
    fn margin(&self) -> f64 {
        self.estimate
            .or(Estimate::about(self.value, &self.replications))
            .map_or(0.0, Estimate::margin)
    }

    /// How far it is above `other`, if that is beyond `tolerance`.
    pub fn above(&self, other: &Self, tolerance: Tolerance, is_random: bool) -> Option<Excess> {
        let (Tolerance::Ratio { times, least } | Tolerance::Share { times, least }) = tolerance;
        if self.value <= (other.value * times).max(other.value + least) {
            return None;
        }
        let values = self.paired_with(other);
        let (size, scale) = match tolerance {
            Tolerance::Ratio { .. } => (values.ratio(least), Scale::Logarithmic { offset: least }),
            Tolerance::Share { .. } => (values.difference(Scale::Linear), Scale::Linear),
        };
        if !is_random || self.is_far_above(other, least) {
            return Some(Excess { chance: 0.0, size });
        }
        let chance = self.difference(other, scale).map_or(0.5, chance_of_exceeding);
        Some(Excess { chance, size })
    }

    /// The 95% interval of how much larger it is than `other`, where that is above zero.
    pub fn interval_above(&self, other: &Self) -> Option<[f64; 2]> {
        let estimate = self.difference(other, Scale::Linear)?;
        let margin = estimate.margin();
        (margin < estimate.value).then_some([estimate.value - margin, estimate.value + margin])
    }

    fn paired_with(&self, other: &Self) -> Pair {
        Pair { own: self.value, other: other.value }
    }

    /// Whether it is larger by the [`CONCLUSIVE_RATIO`], as a whole and in every replication.
    fn is_far_above(&self, other: &Self, offset: f64) -> bool {
        if self.estimate.is_some() || other.estimate.is_some() {
            return false;
        }
        let mut pairs = pairs(&self.replications, &other.replications);
        let least_ratio = CONCLUSIVE_RATIO.powf((pairs.len().max(1) as f64).sqrt().recip());
        pairs.push(self.paired_with(other));
        pairs.iter().all(|pair| pair.ratio(offset) > least_ratio)
    }

    /// The difference with its error: from the stretches if there are enough, else from the
    /// replications, else from the errors of the two figures.
    fn difference(&self, other: &Self, scale: Scale) -> Option<Estimate> {
        let overall = self.paired_with(other).difference(scale);
        let of_stretches = pairs(&self.stretches, &other.stretches);
        let of_replications = pairs(&self.replications, &other.replications);
        for pairs in [of_stretches, of_replications] {
            let differences: Vec<f64> = pairs.iter().map(|pair| pair.difference(scale)).collect();
            if let Some(estimate) = Estimate::about(overall, &differences) {
                return Some(estimate);
            }
        }
        let freedom = self.estimate.or(other.estimate)?.freedom;
        let error = self.standard_error().hypot(other.standard_error());
        Some(Estimate { value: self.value - other.value, error, freedom })
    }

    fn standard_error(&self) -> f64 {
        self.estimate.map_or(0.0, |estimate| estimate.error)
    }
}

/// The values at the same positions, where both are numbers.
fn pairs(own: &[f64], other: &[f64]) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for (&own, &other) in own.iter().zip(other) {
        if !own.is_nan() && !other.is_nan() {
            pairs.push(Pair { own, other });
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assessment::service::{Party, ShortfallCause};

    #[test]
    fn replications_that_each_lose_one_message_do_not_make_its_share_sure() {
        let lost = Shortfall {
            party: Party::All,
            wanted: 70.0,
            causes: vec![(ShortfallCause::TimedOut, 1.0)],
        };
        let figure = PairedFigure {
            value: lost.share(),
            replications: vec![lost.share(); 2],
            ..Default::default()
        };
        assert!(figure.margin_of(&lost, 2) > lost.share());
    }
}
