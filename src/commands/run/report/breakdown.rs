//! Tables by consumer, producer, destination and resource. Each shows at most `limit` of them singly.

use indexmap::IndexMap;

use super::cells::{
    age, bad_count, count, explain_marks, falls_behind, labelled, latency, latency_with_margin,
    moment,
};
use super::ranking::{self, Combined, Ranking, Selection, left_out};
use crate::format;
use crate::metrics::{DesignResult, DestinationResult, Drain, ReplyResult, RunResult};
use crate::render::document::{Cell, Label, Table, Tone};
use crate::scenario::Metric;

pub(super) fn consumers(result: &RunResult, limit: usize) -> Table {
    let headings = ["consumed", "load", "busy", "depth", "p50", "p99", "unfinished", "oldest"];
    let mut table = Table::new("", headings);
    let shows_instances = instances_vary(result);
    if shows_instances {
        table.columns.push("instances".into());
    }
    let has_several_designs = result.designs.len() > 1;
    let slowest = ranking::consumers(result);
    for names in slowest.batches(limit) {
        let title = ranking::title(&names);
        if has_several_designs {
            table.group(&title);
        }
        for (label, design) in labelled(result) {
            let Some(combined) = Combined::of(design, &names) else { continue };
            let mut cells = consumer_cells(design, &names, &combined);
            if shows_instances {
                cells.push(instances(&combined));
            }
            table.row(if has_several_designs { label } else { Label::from(&title) }, cells);
        }
    }
    explain_marks(&mut table, result);
    if slowest.items().len() > limit {
        let footnote = "The slowest come first. For the others, rates and counts are totals, \
                        and load and times are the worst among them.";
        table.footnotes.push(footnote.to_owned());
    }
    table
}

fn consumer_cells(design: &DesignResult, names: &[&str], combined: &Combined) -> Vec<Cell> {
    let p99 = if let [name] = names {
        let metric = Metric::of_consumer(name, &["latency_ms", "p99"]);
        latency_with_margin(design, &metric, combined.p99_ms, combined.falls_behind)
    } else {
        latency(design, combined.p99_ms, combined.falls_behind)
    };

    vec![
        format::rate(combined.throughput_per_s).into(),
        load(combined.load),
        format::percent(combined.busy_instances / combined.instances.max(1.0)).into(),
        count(combined.mean_depth),
        latency(design, combined.p50_ms, combined.falls_behind),
        p99,
        count(combined.remaining),
        age(combined.oldest_ms),
    ]
}

/// Whether some consumer ran fewer sessions at times, as a container does, or fewer in another design.
fn instances_vary(result: &RunResult) -> bool {
    let mut first_seen = IndexMap::new();
    for design in &result.designs {
        for (name, consumer) in &design.consumers {
            let first = *first_seen.entry(name.as_str()).or_insert(consumer.instances);
            let ran_fewer = consumer.concurrency.mean < consumer.instances - 1e-9;
            if ran_fewer || consumer.instances != first {
                return true;
            }
        }
    }
    false
}

/// The mean number of running instances, and their peak if that is more.
fn instances(combined: &Combined) -> Cell {
    let mean = count(combined.mean_concurrency);
    let peak = format::count(combined.max_concurrency);
    if peak == mean.text { mean } else { mean.aside(&format!("(peak {peak})")) }
}

/// For each consumer with an `each`, the group that waits longest, such as a tenant.
pub(super) fn worst_groups(result: &RunResult, limit: usize) -> Table {
    let mut slowest = Ranking::new();
    for name in ranking::consumers(result).items() {
        for design in &result.designs {
            if let Some(consumer) = design.consumers.get(name)
                && let Some(worst) = &consumer.worst
            {
                slowest.add(name, worst.latency_ms.p99.unwrap_or(0.0));
            }
        }
    }
    let Selection { shown, rest } = slowest.select(limit);
    let mut table = Table::new("", ["group", "p50", "p99", "max"]);
    for name in shown {
        table.group(name);
        for (label, design) in labelled(result) {
            let Some(consumer) = design.consumers.get(name) else { continue };
            let Some(worst) = &consumer.worst else { continue };
            let mut cells = vec![Cell::from(&worst.name)];
            for ms in [worst.latency_ms.p50, worst.latency_ms.p99, worst.latency_ms.max] {
                cells.push(latency(design, ms, falls_behind(design, consumer)));
            }
            table.row(label, cells);
        }
    }
    explain_marks(&mut table, result);
    table.footnotes.push("Unfinished messages count at their age.".to_owned());
    table.footnotes.extend(left_out(rest.len(), "with lower latencies"));
    table
}

pub(super) fn producers(result: &RunResult, limit: usize) -> Table {
    let Selection { shown, rest } = ranking::producers(result).select(limit);
    let mut table = Table::new("", ["produced", "still unsent", "blocked for", "p50", "p99"]);
    for name in shown {
        table.group(name);
        for (label, design) in labelled(result) {
            let Some(producer) = design.producers.get(name) else { continue };
            let cells = vec![
                count(producer.produced),
                bad_count(producer.unsent),
                age(producer.blocked_ms),
                latency(design, producer.latency_ms.p50, design.unstable),
                latency(design, producer.latency_ms.p99, design.unstable),
            ];
            table.row(label, cells);
        }
    }
    explain_marks(&mut table, result);
    table.footnotes.extend(left_out(rest.len(), "with lower latencies"));
    table
}

pub(super) fn destinations(result: &RunResult, limit: usize) -> Table {
    let headings =
        ["enqueued", "consumed", "mean depth", "peak", "at the end", "zombies", "oldest"];
    let mut table = Table::new("", headings);
    let mut all = result.designs.iter().flat_map(|design| design.destinations.values());
    let shows_spooled = all.any(|destination| destination.spooled > 0.0);
    if shows_spooled {
        table.columns.push("spooled to disk".into());
    }
    for (label, design) in labelled(result) {
        table.group(label);
        for names in ranking::destinations(design).batches(limit) {
            let combined = combine_destinations(design, &names);
            let mut cells = vec![
                count(combined.enqueued),
                count(combined.consumed),
                count(combined.depth.mean),
                count(combined.depth.max),
                count(combined.depth.end),
                bad_count(combined.zombies),
                age(combined.oldest_ms),
            ];
            if shows_spooled {
                cells.push(count(combined.spooled));
            }
            table.row(ranking::title(&names), cells);
        }
    }
    if result.designs.iter().any(|design| design.destinations.len() > limit) {
        let footnote = "The deepest come first. For the others, peak and oldest are the worst \
                        among them, and the rest are totals.";
        table.footnotes.push(footnote.to_owned());
    }
    table
}

fn combine_destinations(design: &DesignResult, names: &[&str]) -> DestinationResult {
    let mut all = DestinationResult::default();
    for &name in names {
        let destination = &design.destinations[name];
        all.enqueued += destination.enqueued;
        all.consumed += destination.consumed;
        all.zombies += destination.zombies;
        all.spooled += destination.spooled;
        all.depth.mean += destination.depth.mean;
        all.depth.end += destination.depth.end;
        all.depth.max = all.depth.max.max(destination.depth.max);
        all.oldest_ms = all.oldest_ms.max(destination.oldest_ms);
    }
    all
}

/// The round trips of the producers that await replies.
pub(super) fn requests(result: &RunResult, limit: usize) -> Table {
    let mut most_timeouts = Ranking::new();
    for name in ranking::producers(result).items() {
        let mut timed_out = 0.0;
        for design in &result.designs {
            if let Some(replies) = replies_to(design, name) {
                timed_out += replies.timed_out;
                most_timeouts.add(name, timed_out);
            }
        }
    }
    let Selection { shown, rest } = most_timeouts.select(limit);
    let mut table = Table::new("round trip", ["replied", "timed out", "mean", "p50", "p99", "max"]);
    for name in shown {
        table.group(name);
        for (label, design) in labelled(result) {
            let Some(replies) = replies_to(design, name) else { continue };
            let trip = &replies.round_trip_ms;
            let mut cells = vec![count(replies.replied), bad_count(replies.timed_out)];
            for ms in [trip.mean, trip.p50, trip.p99, trip.max] {
                cells.push(latency(design, ms, design.unstable));
            }
            table.row(label, cells);
        }
    }
    explain_marks(&mut table, result);
    table.footnotes.extend(left_out(rest.len(), "with fewer timeouts"));
    table
}

fn replies_to<'a>(design: &'a DesignResult, producer: &str) -> Option<&'a ReplyResult> {
    design.producers.get(producer)?.replies.as_ref()
}

pub(super) fn resources(result: &RunResult, limit: usize) -> Table {
    let mut busiest = Ranking::new();
    for (name, resource) in result.designs.iter().flat_map(|design| &design.resources) {
        busiest.add(name.as_str(), resource.load);
    }
    let Selection { shown, rest } = busiest.select(limit);
    let mut table = Table::new("", ["slots", "load", "busy", "mean wait"]);
    for name in shown {
        table.group(name);
        for (label, design) in labelled(result) {
            let Some(resource) = design.resources.get(name) else { continue };
            let busy = format::percent(resource.utilization).into();
            let wait = format::millis(resource.wait_ms).into();
            table.row(label, [count(resource.slots), load(resource.load), busy, wait]);
        }
    }
    table.footnotes.extend(left_out(rest.len(), "with lower loads"));
    table
}

fn load(load: f64) -> Cell {
    Cell::toned(format::percent(load), if load > 1.0 { Tone::Bad } else { Tone::Plain })
}

/// How long each design took to clear the backlog of each outage or burst.
pub(super) fn drains(result: &RunResult, limit: usize) -> Table {
    let mut by_event: IndexMap<String, Vec<(Label, &Drain)>> = IndexMap::new();
    for (label, design) in labelled(result) {
        for drain in &design.drains {
            let event = format!("After {}, from {}", drain.after, moment(drain.from_ms));
            by_event.entry(event).or_default().push((label.clone(), drain));
        }
    }
    let mut slowest = Ranking::new();
    for (event, drains) in &by_event {
        for (_, drain) in drains {
            slowest.add(event.as_str(), drain.time_to_drain_ms.unwrap_or(f64::INFINITY));
        }
    }
    let Selection { shown, rest } = slowest.select(limit);
    let mut table = Table::new("", ["backlog", "cleared in"]);
    for event in shown {
        table.group(event);
        for (label, drain) in &by_event[event] {
            let cleared = match drain.time_to_drain_ms {
                Some(ms) => format::millis(ms).into(),
                None => Cell::toned("not by the end", Tone::Bad),
            };
            table.row(label.clone(), vec![count(drain.backlog), cleared]);
        }
    }
    table.footnotes.extend(left_out(rest.len(), "that cleared sooner"));
    table
}
