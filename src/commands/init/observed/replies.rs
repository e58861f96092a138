//! A queue of replies as the requests that they answer.

use super::Period;
use crate::commands::init::draft::{Consumer, Design, Draft, Producer, enough_instances};
use crate::commands::init::sheet::Basis::{Guessed, Inferred};
use crate::commands::init::sheet::{Line, toml_seconds};
use crate::commands::inspect::Movement;

/// Stands in for the requesters' timeout, which no broker knows.
const GUESSED_TIMEOUT_S: f64 = 1.0;
/// A responder's pace can be worked out only if some replies are late and some are not.
const LATE_SHARES: (f64, f64) = (0.001, 0.9);

pub(super) fn fill(draft: &mut Draft, flow: &Movement, period: &Period, rate: f64) {
    let timeout = toml_seconds(GUESSED_TIMEOUT_S);
    let why = "the broker does not know the timeout";
    draft.producers = vec![Producer {
        name: "requests".to_owned(),
        about: format!("The requests whose replies go to `{}`.", flow.now.name),
        facts: Vec::new(),
        lines: vec![
            Line::rate(rate.max(1.0)).marked(period.basis, period.why),
            Line::toml("reply", format!("{{ timeout = {timeout} }}")).marked(Guessed, why),
        ],
        properties: Vec::new(),
    }];

    // An exponential time is longer than t with the probability exp(-t / mean).
    let mean_s = -GUESSED_TIMEOUT_S / late_share(flow, period).ln();
    let service = Line::toml("service", format!("{{ exponential = {} }}", toml_seconds(mean_s)));
    let lines = vec![
        service.marked(Inferred, "so that as many replies are late as on the broker"),
        Line::toml("prefetch", 0).marked(Guessed, "so that no request waits behind a slow one"),
    ];
    let responders = Consumer::new("responders", enough_instances(2.0 * rate, mean_s * 1e3), lines);
    draft.clear_consumers();
    draft.add_consumer(Consumer { count_basis: Some(Guessed), ..responders });

    draft.add_design(Design::new("today", "One queue for all replies.", Vec::new()));
    let mut expiring = Design::new("replies-expire", "A late reply expires.", Vec::new());
    expiring
        .producers
        .push(Line::toml("reply", format!("{{ timeout = {timeout}, ttl = {timeout} }}")));
    draft.add_design(expiring);
    let temporary = vec![Line::text("replies", "temporary")];
    draft.add_design(Design::new(
        "temporary-queues",
        "A late reply has no queue to go to.",
        temporary,
    ));
    draft.left_open.push(
        "the replies that it holds now, and the responders as they really are, could not be carried over"
            .to_owned(),
    );
}

/// Behind a full window every reply is missed, so only those that filled it count as late.
fn late_share(flow: &Movement, period: &Period) -> f64 {
    let now = flow.now;
    let share = match now.page_size {
        Some(size) if flow.is_window_full() => size as f64 / (size + now.consumed) as f64,
        _ => {
            let arrived = period.count(flow.arrived(), now.enqueued).max(1);
            1.0 - period.count(flow.finished(), now.consumed) as f64 / arrived as f64
        }
    };
    share.clamp(LATE_SHARES.0, LATE_SHARES.1)
}
