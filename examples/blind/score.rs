//! Which figures are compared, and what counts as right.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Broker;

/// Values by design and path in the result.
pub type Figures = BTreeMap<(String, String), f64>;

/// The figures on which one design can beat the other.
const DECIDING: [&str; 2] = ["messages.consumed", "latency_ms.mean"];

/// It is kept to show how well the machine kept time, and is not scored.
pub const LATENESS: &str = "driver.late_p99_ms";

/// One figure as the broker gave it in two plays.
#[derive(Serialize, Deserialize)]
pub struct Measured {
    pub broker: Broker,
    pub design: String,
    pub figure: String,
    pub first: f64,
    pub second: f64,
}

/// Of each design its mean depth, and the count and mean latency of it and of each consumer.
pub fn figures(result: &Value) -> Figures {
    let mut figures = Figures::new();
    for design in result["designs"].as_array().into_iter().flatten() {
        let consumers = design["consumers"].as_object().into_iter().flatten();
        let paths = consumers.flat_map(|(name, _)| {
            ["consumed", "latency_ms.mean"].map(|key| format!("consumers.{name}.{key}"))
        });
        for path in paths
            .chain(DECIDING.map(String::from))
            .chain(["depth.mean", LATENESS].map(String::from))
        {
            let value = path.split('.').fold(design, |value, key| &value[key]);
            if let (Some(name), Some(value)) = (design["name"].as_str(), value.as_f64()) {
                figures.insert((name.into(), path), (value * 1e3).round() / 1e3);
            }
        }
    }
    figures
}

impl Measured {
    /// Whether `value` is within 2% of `truth` for a count, and within 10% for a mean.
    fn is_close(&self, value: f64, truth: f64) -> bool {
        let tolerance = if self.figure.ends_with(".mean") { 0.1 } else { 0.02 };
        (value - truth).abs() <= tolerance * truth
    }

    fn mean(&self) -> f64 {
        self.first.midpoint(self.second)
    }

    fn is_repeated(&self) -> bool {
        self.is_close(self.first.max(self.second), self.first.min(self.second))
    }

    /// Whether both plays are above both of `other`, by more than the tolerance.
    fn is_clearly_above(&self, other: &Self) -> bool {
        let (low, high) = (self.first.min(self.second), other.first.max(other.second));
        low > high && !self.is_close(low, high)
    }
}

/// How one broker's measurements compare with the prediction.
pub struct Score {
    pub figures: usize,
    pub repeated: usize,
    pub misses: Vec<String>,
    pub winners: usize,
    pub wrong_winners: Vec<String>,
}

pub fn score(measured: &[&Measured], predicted: &Figures) -> Score {
    // A figure that is not predicted is close to nothing.
    let predict = |row: &Measured| {
        predicted.get(&(row.design.clone(), row.figure.clone())).copied().unwrap_or(f64::NAN)
    };
    let describe = |row: &Measured| {
        let Measured { design, figure, first, second, .. } = row;
        format!("{design} {figure}: predicted {}, measured {first} and {second}", predict(row))
    };
    let repeated: Vec<_> = measured.iter().filter(|row| row.is_repeated()).collect();
    let misses = repeated.iter().filter(|row| !row.is_close(predict(row), row.mean()));

    let system = |row: &Measured| row.design.split('-').next().map(String::from);
    let deciding = || measured.iter().filter(|row| DECIDING.contains(&row.figure.as_str()));
    let winners: Vec<_> = deciding()
        .flat_map(|high| deciding().map(move |low| (high, low)))
        .filter(|(high, low)| system(high) == system(low) && high.figure == low.figure)
        .filter(|(high, low)| high.is_clearly_above(low))
        .collect();
    let is_right = |high, low| predict(high) > predict(low);
    let wrong = winners.iter().filter(|(high, low)| !is_right(high, low));
    Score {
        figures: measured.len(),
        repeated: repeated.len(),
        misses: misses.map(|row| describe(row)).collect(),
        winners: winners.len(),
        wrong_winners: wrong
            .map(|(high, low)| format!("{}; {}", describe(high), describe(low)))
            .collect(),
    }
}
