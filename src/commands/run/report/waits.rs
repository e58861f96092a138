//! Where each consumer's time went, as a chart, as a table and in words.

use super::cells::labelled;
use super::ranking::{self, Combined, FEW};
use crate::format;
use crate::metrics::{DesignResult, RunResult, Waits};
use crate::render::chart::{Chart, Stack, Stacks, palette};
use crate::render::document::{Cell, Label, Table};

/// A chart with more bars would not be taken in at a look.
const MAX_BARS: usize = 50;
/// A smaller share would read as 0%, and gets no column.
const NOTABLE_SHARE: f64 = 0.005;
/// A wait with a smaller share of the time does not explain a consumer's latency.
const TELLING_SHARE: f64 = 0.1;

/// A kind of wait, in words.
struct Wait {
    heading: &'static str,
    /// To follow "Its messages were mostly".
    state: &'static str,
}

/// In the order in which a message meets them.
const WAITS: [Wait; 9] = [
    Wait { heading: "at the producer", state: "held at the producer" },
    Wait { heading: "in the broker", state: "on their way through the broker" },
    Wait { heading: "behind the page", state: "stuck behind a full page" },
    Wait { heading: "offline", state: "waiting for an instance to connect" },
    Wait { heading: "consumer busy", state: "waiting for a free instance" },
    Wait {
        heading: "prefetch",
        state: "kept from an idle instance by a prefetch or a message group",
    },
    Wait { heading: "redelivery", state: "held up by redelivery delays" },
    Wait { heading: "resource", state: "held up by a resource with no free slot" },
    Wait { heading: "processing", state: "being processed" },
];

/// A share of the time for each of [`WAITS`].
type Shares = [f64; WAITS.len()];

fn shares(waits: &Waits) -> Shares {
    let Waits { producer, broker, window, offline, busy, prefetch, redelivery, resource, service } =
        *waits;
    [producer, broker, window, offline, busy, prefetch, redelivery, resource, service]
}

/// `mostly stuck behind a full page`.
pub(crate) fn mostly(waits: &Waits) -> String {
    format!("mostly {}", WAITS[largest(&shares(waits))].state)
}

/// The wait that another's trouble brings. Being busy with the backlog afterwards only follows from it.
pub(crate) fn held_up(waits: &Waits) -> Option<&'static str> {
    let shares = shares(&Waits { busy: 0.0, service: 0.0, ..waits.clone() });
    let largest = largest(&shares);
    if shares[largest] >= TELLING_SHARE { Some(WAITS[largest].state) } else { None }
}

/// The index of the largest share, or of the last one among equals.
fn largest(shares: &Shares) -> usize {
    (0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b])).expect("there are waits")
}

/// The shares of the consumers `names` together. `None` if their messages took no time.
fn combined_shares(design: &DesignResult, names: &[&str]) -> Option<Shares> {
    let mut sums = Shares::default();
    let mut total_weight = 0.0;
    for consumer in ranking::members(design, names) {
        let Some(waits) = &consumer.waits else { continue };
        // The time that a consumer's messages spend is in proportion to its mean depth.
        let weight = consumer.depth.mean.max(1e-12);
        total_weight += weight;
        for (sum, share) in sums.iter_mut().zip(shares(waits)) {
            *sum += share * weight;
        }
    }
    if total_weight == 0.0 {
        return None;
    }
    Some(sums.map(|sum| sum / total_weight))
}

/// `None` where no message took any time.
pub(super) fn chart(result: &RunResult) -> Option<Chart> {
    let limit = (MAX_BARS / result.designs.len()).max(FEW);
    let batches = ranking::consumers(result).batches(limit);
    let mut groups = Vec::new();
    if let [only] = &result.designs[..] {
        let bars = batches.iter().filter_map(|names| bar(ranking::title(names), only, names));
        groups.push((String::new(), Vec::from_iter(bars)));
    } else {
        for names in &batches {
            let bars =
                result.designs.iter().filter_map(|design| bar(design.name.clone(), design, names));
            groups.push((ranking::title(names), Vec::from_iter(bars)));
        }
    }
    groups.retain(|(_, bars)| !bars.is_empty());
    if groups.is_empty() {
        return None;
    }
    let mut parts = Vec::new();
    for (wait, colour) in WAITS.iter().zip(palette::WAITS) {
        parts.push((wait.heading.to_owned(), colour));
    }
    let caption = "Shares of all the time that a consumer's messages spent, from the send to the end \
                   of processing. After each bar stands the mean latency of those that finished.";
    Some(Chart::new("waits", "Where each consumer's time went", caption, Stacks { parts, groups }))
}

fn bar(name: String, design: &DesignResult, consumers: &[&str]) -> Option<Stack> {
    let shares = combined_shares(design, consumers)?.to_vec();
    let text = match Combined::of(design, consumers)?.mean_ms {
        None => "none finished".to_owned(),
        Some(ms) if consumers.len() == 1 => format::millis(ms),
        Some(ms) => format!("up to {}", format::millis(ms)),
    };
    Some(Stack { name, shares, text })
}

pub(super) fn table(result: &RunResult, limit: usize) -> Table {
    let batches = ranking::consumers(result).batches(limit);
    let columns = notable_waits(result, &batches);
    let mut table = Table::new("", columns.iter().map(|&wait| WAITS[wait].heading));
    let has_several_designs = result.designs.len() > 1;
    for names in &batches {
        let title = ranking::title(names);
        let mut needs_heading = has_several_designs;
        for (label, design) in labelled(result) {
            let Some(shares) = combined_shares(design, names) else { continue };
            if needs_heading {
                table.group(&title);
                needs_heading = false;
            }
            let label = if has_several_designs { label } else { Label::from(&title) };
            table.row(label, columns.iter().map(|&wait| share_cell(shares[wait])));
        }
    }
    table
}

/// The indices of the waits that have a notable share in some row of the table.
fn notable_waits(result: &RunResult, batches: &[Vec<&str>]) -> Vec<usize> {
    let mut rows = Vec::new();
    for names in batches {
        for design in &result.designs {
            rows.extend(combined_shares(design, names));
        }
    }
    let mut waits = Vec::from_iter(0..WAITS.len());
    waits.retain(|&wait| rows.iter().any(|shares| shares[wait] >= NOTABLE_SHARE));
    waits
}

fn share_cell(share: f64) -> Cell {
    if share >= NOTABLE_SHARE { format!("{:.0}%", share * 100.0).into() } else { Cell::default() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::run::report::samples;

    #[test]
    fn consumers_taken_together_count_by_their_depths() {
        let mut design = samples::result("x", 1, 2).designs.remove(0);
        design.consumers[0].waits = Some(Waits { window: 1.0, ..Waits::default() });
        design.consumers[1].waits = Some(Waits { service: 1.0, ..Waits::default() });
        design.consumers[0].depth.mean = 3.0;
        design.consumers[1].depth.mean = 1.0;
        let shares = combined_shares(&design, &["x-consumer-0", "x-consumer-1"]);
        assert_eq!(shares.unwrap(), [0.0, 0.0, 0.75, 0.0, 0.0, 0.0, 0.0, 0.0, 0.25]);
    }
}
