//! Confidence intervals for a mean, and the slope of a series.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// A sample's mean, and half the width of its 95% interval by Student's t.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Estimate {
    pub mean: f64,
    pub margin: f64,
}

impl Estimate {
    /// `None` for fewer than two samples, which say nothing of the spread.
    pub fn of(samples: &[f64]) -> Option<Self> {
        let count = samples.len() as f64;
        let student = StudentsT::new(0.0, 1.0, count - 1.0).ok()?;
        let mean = samples.iter().sum::<f64>() / count;
        if samples.iter().all(|&sample| sample == samples[0]) {
            return Some(Self { mean: samples[0], margin: 0.0 });
        }
        let variance =
            samples.iter().map(|sample| (sample - mean).powi(2)).sum::<f64>() / (count - 1.0);
        Some(Self { mean, margin: student.inverse_cdf(0.975) * (variance / count).sqrt() })
    }
}

/// The least-squares slope of evenly spaced values, per step. Exactly 0 where they are level.
pub(crate) fn slope<T: Copy + Into<f64>>(values: &[T]) -> f64 {
    let middle = (values.len() as f64 - 1.0) / 2.0;
    let offsets = (0..values.len()).map(|step| step as f64 - middle);
    let spread: f64 = offsets.clone().map(|offset| offset * offset).sum();
    let gains = values.iter().map(|&value| value.into() - values[0].into());
    let moment: f64 = offsets.zip(gains).map(|(offset, gain)| offset * gain).sum();
    if spread > 0.0 { moment / spread } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_margin_follows_the_t_table() {
        let estimate = Estimate::of(&[1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
        assert_eq!(estimate.mean, 3.0);
        assert!((estimate.margin - 2.776_445 * 0.5_f64.sqrt()).abs() < 1e-5, "{estimate:?}");
        assert_eq!(Estimate::of(&[1.0]), None);
        assert_eq!(Estimate::of(&[]), None);
    }
}
