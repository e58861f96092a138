//! What arrives at a destination and what waits there, as producers.

use super::mix::{Mix, Stream};
use super::{GUESSED_EXCESS, Period};
use crate::commands::init::Traffic;
use crate::commands::init::draft::{Draft, Producer};
use crate::commands::init::sheet::Basis::{Guessed, Inferred, Read};
use crate::commands::init::sheet::Line;
use crate::commands::inspect::Inspected;
use crate::data::header;
use crate::format;
use crate::scenario::Kind;
use crate::vendor::config::Figure;

/// A deeper backlog would make the starter slow to run, and behaves no differently.
const MAX_BACKLOG: f64 = 1e6;

pub(super) fn fill(
    draft: &mut Draft,
    inspected: &Inspected,
    period: &Period,
    rate: f64,
    traffic: &Traffic,
) {
    let now = inspected.flow.now;
    let mix = Mix::of(inspected, period);
    // On a topic a backlog would go to every subscriber.
    let backlog = if now.kind == Kind::Queue { (now.depth as f64).min(MAX_BACKLOG) } else { 0.0 };
    let mut producers = Vec::new();

    let about = format!("What is sent to `{}`, at random times.", now.name);
    for (index, stream) in mix.arriving().into_iter().enumerate() {
        let lines = match traffic {
            Traffic::Recorded(_) => break,
            Traffic::Counted(counted) => counted.lines(stream.share),
            Traffic::NoFile if rate == 0.0 && backlog > 0.0 => break,
            Traffic::NoFile => vec![rate_line(inspected, period, rate, stream.share)],
        };
        producers.push(producer("arriving", index, &about, lines, stream));
    }
    if backlog > 0.0 {
        let about = format!("What `{}` holds now.", now.name);
        for (index, stream) in mix.waiting().into_iter().enumerate() {
            let lines = vec![backlog_line(backlog, stream.share)];
            producers.push(producer("waiting", index, &about, lines, stream));
        }
    }
    for producer in &mut producers {
        producer.lines.extend([size_line(inspected), persistent_line(inspected)]);
        producer.lines.extend(ttl_line(inspected));
    }
    if let Traffic::Recorded(_) = traffic {
        producers.append(&mut draft.producers);
    }
    draft.producers = producers;
}

/// The first producer of a `name` has the comment, and the others have numbers.
fn producer(name: &str, index: usize, about: &str, lines: Vec<Line>, stream: Stream) -> Producer {
    Producer {
        name: if index == 0 { name.to_owned() } else { format!("{name}-{}", index + 1) },
        about: if index == 0 { about.to_owned() } else { String::new() },
        facts: Vec::new(),
        lines,
        properties: stream.properties,
    }
}

fn rate_line(inspected: &Inspected, period: &Period, total_rate: f64, share: f64) -> Line {
    if total_rate == 0.0 {
        return Line::rate(share).marked(Guessed, "no message arrived");
    }
    let rate = total_rate * share;
    if inspected.flow.blocks_producers() {
        let why =
            format!("it is held to {}, and may offer any rate above that", format::rate(rate));
        return Line::rate(rate * GUESSED_EXCESS).marked(Guessed, &why);
    }
    let basis = if share == 1.0 { period.basis } else { period.derived_basis() };
    Line::rate(rate).marked(basis, period.why)
}

fn backlog_line(backlog: f64, share: f64) -> Line {
    let line = Line::toml("backlog", (backlog * share).round().max(1.0));
    if share == 1.0 && backlog < MAX_BACKLOG {
        line.marked(Read, "the depth")
    } else {
        line.marked(Inferred, "its share of the depth, of which a million at most are kept")
    }
}

fn size_line(inspected: &Inspected) -> Line {
    let Some(bytes) = inspected.flow.now.mean_body_bytes else {
        return Line::text("size", "1KiB").marked(Guessed, "the dump does not tell");
    };
    let size = Figure::Bytes(bytes.clamp(1, 1 << 30) as f64);
    Line::figure("size", size).marked(Inferred, "from the broker's mean")
}

fn persistent_line(inspected: &Inspected) -> Line {
    let mut persistent = 0;
    let mut others = 0;
    for message in &inspected.browsed {
        match message.properties.get(header::DELIVERY_MODE) {
            Some(mode) if mode == "PERSISTENT" => persistent += 1,
            Some(_) => others += 1,
            None => {}
        }
    }
    if persistent + others > 0 {
        Line::toml("persistent", persistent > others).marked(Read, "most browsed messages")
    } else if let Some(is_persistent) = inspected.flow.now.is_persistent {
        Line::toml("persistent", is_persistent).marked(Inferred, "from what the store holds")
    } else {
        Line::toml("persistent", true).marked(Guessed, "JMS's default")
    }
}

/// `None` unless messages expire.
fn ttl_line(inspected: &Inspected) -> Option<Line> {
    let flow = &inspected.flow;
    let per_second = flow.per_second(flow.arrived()).filter(|&rate| rate > 0.0)?;
    if flow.expired()? <= flow.slack() {
        return None;
    }
    // Little's law: the depth over the rate at which messages pass through is how long they wait.
    let seconds = (flow.now.depth as f64 / per_second).max(1e-3);
    Some(Line::seconds("ttl", seconds).marked(Inferred, "how long they wait until they expire"))
}
