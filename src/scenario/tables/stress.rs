//! `[stress]`: the sizes of the troubles that are tried on a design.

use crate::Result;
use crate::engine::{SimTime, Span};
use crate::scenario::declare::table;
use crate::scenario::field::{Field, Fields, defaults};
use crate::scenario::shape::Shape::Number;
use crate::scenario::shape::{DURATION, Section};

pub(in crate::scenario) static STRESS: Section = Section::new("[stress]", &[STRESS_KEYS]);

table! {
    /// The sizes of the failures that `stress` and `advise` try.
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct TroubleSizes {}

    pub(in crate::scenario) fn read(fields: Fields);

    static STRESS_KEYS = {
        /// When a failure begins. Default: when traffic is heaviest.
        start: DURATION => Option<SimTime> = optional(Field::instant);
        /// How long a failure lasts. Default: 30s.
        length: DURATION => Span = or(Span::from_millis(30_000), Field::positive_span);
        /// How long the run goes on after it. Default: three times `length`.
        recovery: DURATION => Span = or(length.scaled(3.0), Field::positive_span);
        /// A slow consumer's service takes this many times as long. Default: 10.
        slow: Number => f64 = or(10.0, factor);
        /// A burst is this many times a producer's traffic. Default: 3.
        burst: Number => f64 = or(3.0, factor);
        /// In a flood, one tenant adds this many times a producer's whole traffic. Default: 1.
        flood: Number => f64 = or(1.0, |field| field.number_in(1e-3..=1e3));
        /// The share of the tenants that `advise` lets another's flood make late. Default: 0.05.
        flood_reach: Number => f64 = or(0.05, Field::share);
    }
}

impl Default for TroubleSizes {
    fn default() -> Self {
        defaults(&STRESS, Self::read)
    }
}

fn factor(field: Field) -> Result<f64> {
    field.number_in(1.0..=1e3)
}
