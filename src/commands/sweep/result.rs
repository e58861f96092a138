//! What a sweep found. These types are the JSON of `sweep --json`, described in `docs/results.md`.
#![allow(missing_docs, reason = "a field's name says what it is; the odd ones have a comment")]

use indexmap::IndexMap;
use serde::{Serialize, Serializer};

use super::grid::Coordinates;
use crate::Error;
use crate::metrics::{DesignResult, Verdict};

/// Values by key path.
pub type Settings = IndexMap<String, serde_json::Value>;

/// The value of a setting as JSON writes it, but a string without its quotes.
pub(super) fn plain_text(value: &serde_json::Value) -> String {
    match value {
        serde_json::Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Every point of a grid, and what is best where.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SweepResult {
    pub format: u32,
    pub scenario: String,
    /// Some point is not in `points`: it failed, or the sweep was interrupted before it.
    pub partial: bool,
    pub interrupted: bool,
    pub grid_points: usize,
    /// The finished points, in the order of the grid.
    pub points: Vec<Point>,
    pub failed: Vec<Failure>,
    /// The key whose best value `best` names, if there is one.
    pub chosen_key: Option<String>,
    pub best: Vec<Choice>,
    pub without_effect: Vec<WithoutEffect>,
    pub notes: Vec<String>,
}

/// An axis along which the figures of some designs never change.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct WithoutEffect {
    pub key: String,
    pub designs: Vec<String>,
    /// Whether those are all the designs that the key is for.
    pub everywhere: bool,
}

/// The run at one combination of the axes' values.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Point {
    pub set: Settings,
    pub duration_ms: f64,
    pub designs: Vec<DesignResult>,
    pub verdict: Verdict,
    #[serde(skip)]
    pub(crate) coordinates: Coordinates,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Failure {
    pub set: Settings,
    #[serde(serialize_with = "cause")]
    pub error: Error,
}

fn cause<S: Serializer>(error: &Error, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(error.message())
}

/// The best design, and the best value of the chosen key, at one combination of the other keys.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Choice {
    /// The other keys.
    pub set: Settings,
    /// More than one where they cannot be told apart.
    pub winners: Vec<Winner>,
    /// Whether every value of the chosen key was there to be compared.
    pub complete: bool,
    /// The first few reasons of the verdict.
    pub reasons: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Winner {
    pub design: String,
    /// `None` without a chosen key, or where it belongs to another design.
    pub value: Option<serde_json::Value>,
    /// An index into the result's `points`.
    pub point: usize,
}
