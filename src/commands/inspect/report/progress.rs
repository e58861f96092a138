//! The lines that `--watch` prints.

use std::time::Duration;

use super::words::{label, until_empty};
use crate::commands::inspect::{Inspected, State};
use crate::format::{count, rate};
use crate::text::visible;

/// The time since the report, as in `+1:05`.
pub(in crate::commands::inspect) fn clock(elapsed: Duration) -> String {
    format!("+{}:{:02}", elapsed.as_secs() / 60, elapsed.as_secs() % 60)
}

/// `orders: overloaded → draining, depth 1,200, 10/s in, 45/s out, empty in 34 s`.
pub(in crate::commands::inspect) fn line(inspected: &Inspected<'_>, earlier: State) -> String {
    let flow = &inspected.flow;
    let state = inspected.state();
    let mut parts =
        vec![label(state).to_owned(), format!("depth {}", count(flow.now.depth as f64))];
    if label(earlier) != label(state) {
        parts[0] = format!("{} → {}", label(earlier), label(state));
    }
    parts.extend(flow.per_second(flow.arrived()).map(|arrived| format!("{} in", rate(arrived))));
    parts.extend(flow.per_second(flow.done()).map(|done| format!("{} out", rate(done))));
    if matches!(state, State::Draining | State::Hogging) {
        parts.extend(until_empty(flow).map(|time| format!("empty in {time}")));
    }
    format!("{}: {}", visible(&flow.now.name), parts.join(", "))
}
