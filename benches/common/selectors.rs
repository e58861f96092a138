//! The four selectors that the table and the criterion benchmarks both time.

use std::hint::black_box;
use std::time::{Duration, Instant};

use brokersim::internals::Evaluation;
use brokersim::{Dialect, Selector};
use serde_json::json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Case {
    Equality,
    ThreeTerms,
    Prefix,
    Infix,
}

impl Case {
    pub const ALL: [Self; 4] = [Self::Equality, Self::ThreeTerms, Self::Prefix, Self::Infix];

    pub fn name(self) -> &'static str {
        match self {
            Self::Equality => "equality",
            Self::ThreeTerms => "three ANDed terms",
            Self::Prefix => "prefix LIKE",
            Self::Infix => "infix LIKE",
        }
    }

    fn source(self) -> &'static str {
        match self {
            Self::Equality => "status = 'paid'",
            Self::ThreeTerms => "region = 'EU' AND amount > 100 AND status = 'paid'",
            Self::Prefix => "sku LIKE 'BOOK-%'",
            Self::Infix => "note LIKE '%urgent%'",
        }
    }

    /// The time of `count` evaluations, in turn on a message that matches and on one that does not.
    pub fn time(self, count: u64) -> Duration {
        let selector = Selector::parse(self.source(), Dialect::ActiveMq).expect("valid syntax");
        // The second fails only at the last of the three terms, so that no term is skipped.
        let messages = [
            json!({ "region": "EU", "amount": 250, "status": "paid", "sku": "BOOK-20417",
                    "note": "the customer rang about an urgent delivery" }),
            json!({ "region": "EU", "amount": 250, "status": "open", "sku": "TOOL-20417",
                    "note": "the customer rang about a regular delivery" }),
        ];
        let pair = messages.map(|message| Evaluation::new(&selector, &message).expect("JMS types"));
        assert_eq!(pair.each_ref().map(Evaluation::matches), [true, false], "{selector}");

        let start = Instant::now();
        for turn in 0..count {
            black_box(black_box(&pair[turn as usize % 2]).matches());
        }
        start.elapsed()
    }
}
