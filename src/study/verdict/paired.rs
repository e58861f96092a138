//! Whether one figure is really larger than another. The n-th replications of two designs saw the
//! same messages, so their difference is far steadier than either figure.

use crate::metrics::Estimate;

/// With one random replication there is no interval, and only this ratio is trusted.
const TRUSTED_WITHOUT_INTERVAL: f64 = 1.5;
/// A tail can vary too wildly for an interval, and yet be this many times worse in every replication.
const BEYOND_DOUBT: f64 = 2.0;
/// It also counts if it is that much worse overall, and worse in each of at least this many
/// replications. Chance does that once in 32 times.
const UNANIMOUS: usize = 5;

/// A reported figure, and its value in each replication.
#[derive(Clone, Debug)]
pub(super) struct Figure {
    pub value: f64,
    pub samples: Vec<f64>,
}

/// The least difference that anyone would act on.
#[derive(Clone, Copy)]
pub(super) struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
}

/// A difference that matters, and that chance does not explain.
pub(crate) enum Gap {
    /// One replication, or the same difference in all.
    Plain,
    /// The 95% interval of the difference.
    Between(f64, f64),
    InEveryReplication(usize),
}

impl Figure {
    pub fn mean_of(samples: Vec<f64>) -> Self {
        Self { value: samples.iter().sum::<f64>() / samples.len() as f64, samples }
    }

    /// How surely this is above `other`, if it is.
    pub fn above(&self, other: &Self, tolerance: Tolerance, is_random: bool) -> Option<Gap> {
        let gap = self.value - other.value;
        if gap <= tolerance.absolute.max(tolerance.relative * other.value) {
            return None;
        }
        let pairs = || self.samples.iter().zip(&other.samples);
        let differences: Vec<f64> = pairs().map(|(mine, theirs)| mine - theirs).collect();
        match Estimate::of(&differences) {
            None => (!is_random || self.value >= TRUSTED_WITHOUT_INTERVAL * other.value)
                .then_some(Gap::Plain),
            Some(Estimate { margin, .. }) if margin <= gap * 1e-3 => Some(Gap::Plain),
            Some(Estimate { margin, .. }) if margin < gap => {
                Some(Gap::Between(gap - margin, gap + margin))
            }
            Some(_) => {
                let always = |ratio: f64| pairs().all(|(mine, theirs)| *mine > ratio * theirs);
                let is_unanimous = differences.len() >= UNANIMOUS
                    && always(1.0)
                    && self.value > BEYOND_DOUBT * other.value;
                (is_unanimous || always(BEYOND_DOUBT))
                    .then_some(Gap::InEveryReplication(differences.len()))
            }
        }
    }
}
