//! A destination of a running broker as a scenario, which begins where the last sample ended.

mod broker;
mod consumers;
mod designs;
mod invent;
mod mix;
mod producers;
mod replies;
mod shares;

use super::Traffic;
use super::draft::Draft;
use super::sheet::{Basis, Line};
use crate::commands::inspect::{Inspected, Movement, Reader, State};
use crate::format::counted;
use crate::observe::Observed;
use crate::{Error, Result};

/// Messages a second that stand in where the dumps have no clock.
const GUESSED_RATE: f64 = 10.0;
/// How many times more than gets through a blocked producer is taken to offer.
const GUESSED_EXCESS: f64 = 2.0;
/// The made-up property of the messages that fail.
const POISON: &str = "poison";
/// The most instances that a consumer of a scenario may have.
const MAX_INSTANCES: u32 = 100_000;

pub(super) fn fill(
    draft: &mut Draft,
    inspected: &Inspected,
    observed: &Observed,
    traffic: &Traffic,
) -> Result<()> {
    let flow = &inspected.flow;
    if inspected.state().cause() == State::Unwanted.cause() && !flow.knows_consumers() {
        let dump = &observed.after.origin;
        let cause = format!("messages wait that no selector takes, and {dump} has no selectors");
        return Err(Error::bad_input(cause)
            .help("`brokersim inspect` prints the `curl` line for a dump that has them"));
    }
    let period = Period::of(inspected, observed);
    let rate = match traffic {
        Traffic::Counted(counted) => counted.peak_rate(),
        _ => {
            (period.count(flow.arrived(), flow.now.enqueued) + flow.refused()) as f64
                / period.seconds
        }
    };
    if let Traffic::NoFile = traffic {
        draft.seconds = duration_seconds(rate);
        let why = "simulated time, from the last sample on";
        draft.run = vec![Line::seconds("duration", draft.seconds).remark(why)];
        draft.sweep = Line::toml("traffic", "[0.5, 1, 2, 4]");
    }
    broker::fill(draft, inspected, observed);
    if flow.holds_replies() {
        replies::fill(draft, flow, &period, rate);
        return Ok(());
    }
    producers::fill(draft, inspected, &period, rate, traffic);
    draft.clear_consumers();
    note_what_is_unseen(draft, inspected);
    let groups = consumers::add(draft, inspected, &period, rate);
    designs::add(draft, inspected, &groups);
    Ok(())
}

/// Long enough for a few hundred messages, and short enough to run at once.
fn duration_seconds(rate: f64) -> f64 {
    const USUAL_SECONDS: f64 = 120.0;
    if rate > 0.0 {
        USUAL_SECONDS.clamp(200.0 / rate, 200_000.0 / rate).clamp(10.0, 86_400.0).round()
    } else {
        USUAL_SECONDS
    }
}

fn note_what_is_unseen(draft: &mut Draft, inspected: &Inspected) {
    let now = inspected.flow.now;
    let mut unseen = Vec::new();
    if now.has_groups() && inspected.browsed.is_empty() {
        unseen.push(
            "the shares of its message groups come from their owners' counts: only a browse shows \
             each `JMSXGroupID`",
        );
    }
    if inspected.state() == State::Redelivering {
        unseen.push(
            "the message that fails again and again could not be carried over: give its selector as \
             the consumer's `fails`, or no fix is tried on it",
        );
    }
    if inspected.flow.hides_dead_letters() && inspected.flow.unexplained_dead_letters > 0 {
        unseen.push(
            "the broker gets dead letters of unknown origin, which could not be carried over: if \
             they are this queue's, give the consumer `fails`",
        );
    }
    draft.left_open.extend(unseen.into_iter().map(str::to_owned));
    if now.scheduled > 0 {
        let scheduled = counted(now.scheduled as usize, "scheduled message");
        draft.left_open.push(format!("it also holds {scheduled}: give the producer their `delay`"));
    }
}

/// The share of its messages that fail for good, if any are known to.
fn poison_share(flow: &Movement) -> Option<f64> {
    let failed = flow.dead_lettered.filter(|&failed| failed > 0)?;
    Some(failed as f64 / (failed + flow.done()?) as f64)
}

/// Whether messages wait that no connected consumer wants.
fn has_unwanted(inspected: &Inspected) -> bool {
    matches!(inspected.state(), State::Unwanted | State::SelectorAbandoned | State::FewUnwanted)
}

/// The time over which counts become rates.
struct Period {
    seconds: f64,
    /// The period began with the broker, and not with the first sample.
    is_lifetime: bool,
    basis: Basis,
    why: &'static str,
}

impl Period {
    fn of(inspected: &Inspected, observed: &Observed) -> Self {
        let flow = &inspected.flow;
        if let Some(seconds) = flow.seconds {
            let why = "between the samples";
            Self { seconds, is_lifetime: false, basis: Basis::Read, why }
        } else if let Some(uptime_ms @ 1..) = observed.after.broker.uptime_ms {
            let why = "the mean since the broker started";
            Self { seconds: uptime_ms as f64 / 1e3, is_lifetime: true, basis: Basis::Inferred, why }
        } else if let Some(arrived) = flow.arrived() {
            let messages = arrived.max(flow.finished().unwrap_or(0));
            Self::guessed(messages, "the dumps have no clock; give --interval, or your own rate")
        } else {
            let why = "one dump has no clock; give your own rate";
            Self { is_lifetime: true, ..Self::guessed(flow.now.enqueued, why) }
        }
    }

    fn guessed(messages: u64, why: &'static str) -> Self {
        let seconds = messages.max(1) as f64 / GUESSED_RATE;
        Self { seconds, is_lifetime: false, basis: Basis::Guessed, why }
    }

    /// Whichever of the two counts belongs to this period.
    fn count(&self, between_samples: Option<u64>, in_lifetime: u64) -> u64 {
        if self.is_lifetime { in_lifetime } else { between_samples.unwrap_or(in_lifetime) }
    }

    fn finished(&self, reader: &Reader) -> u64 {
        self.count(reader.finished, reader.now.consumed)
    }

    fn finished_by(&self, readers: &[&Reader]) -> u64 {
        readers.iter().map(|reader| self.finished(reader)).sum()
    }

    /// The basis of a figure that is worked out from this period.
    fn derived_basis(&self) -> Basis {
        self.basis.max(Basis::Inferred)
    }
}
