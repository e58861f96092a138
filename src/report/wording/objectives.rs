//! Objectives, and how a design misses them.

use super::metric;
use crate::format;
use crate::scenario::{Objective, key_path};
use crate::study::{Miss, MissCause};

/// `at most 100 ms`.
pub(in crate::report) fn bounds(objective: &Objective) -> String {
    let show = |figure| format::metric(&objective.metric, figure);
    match (objective.min, objective.max) {
        (Some(min), Some(max)) => format!("{} to {}", show(min), show(max)),
        (Some(min), None) => format!("at least {}", show(min)),
        (None, max) => format!("at most {}", show(max.unwrap_or(f64::INFINITY))),
    }
}

/// `misses an objective: the p99 latency is 2.1 s, and should be at most 100 ms`.
pub(in crate::report) fn misses(misses: &[Miss]) -> String {
    const MOST_NAMED: usize = 3;
    let named = Vec::from_iter(misses.iter().take(MOST_NAMED).map(miss)).join("; ");
    match misses.len() {
        1 => format!("misses an objective: {named}"),
        count @ ..=MOST_NAMED => format!("misses {count} objectives: {named}"),
        count => format!("misses {count} objectives, among them: {named}"),
    }
}

fn miss(miss: &Miss) -> String {
    let path = &miss.objective.metric;
    let (name, bounds) = (metric::name(path), bounds(&miss.objective));
    match miss.cause {
        MissCause::OutOfBounds(value) => {
            format!("the {name} is {}, and should be {bounds}", format::metric(path, value))
        }
        _ => format!("the {name} should be {bounds}, but {}", note(miss).unwrap_or_default()),
    }
}

/// Why it is missed, where the value alone does not show it.
pub(super) fn note(miss: &Miss) -> Option<String> {
    let only_because =
        |share, what| format!("it holds only because {} of the {what}", format::percent(share));
    Some(match miss.cause {
        MissCause::OutOfBounds(_) => return None,
        MissCause::NoSuchPart => {
            format!("the design has no `{}`", key_path::join(miss.objective.path.iter().take(2)))
        }
        MissCause::NothingFinished => "no such message finished".to_owned(),
        MissCause::Unfinished { at_least_ms } => {
            format!("unfinished messages already make it {} or more", format::millis(at_least_ms))
        }
        MissCause::Lost(share) => {
            only_because(share, "messages expire, or are dropped or rejected")
        }
        MissCause::TimedOut(share) => only_because(share, "requests time out"),
    })
}
