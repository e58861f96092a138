//! How a design falls short: messages that are not done, a backlog that grows, a run that is too short.

use super::growth::{Full, Growth, GrowthCause, HORIZON_MS, Limit};
use super::service::{Party, Shortfall, ShortfallCause};
use super::settling::{SuggestedLength, Unsettled, UnsettledCause};
use crate::format::{after_about, bytes, count, counted, millis, percent, rate};
use crate::metrics::Loss;
use crate::scenario::format_duration;

/// `` leaves 12% of the messages for `audit` unprocessed (1,200 expired, 40 dropped) ``.
pub(crate) fn shortfall(shortfall: &Shortfall) -> String {
    let share = percent(shortfall.share());
    let causes = causes(shortfall);
    match &shortfall.party {
        Party::All => format!("leaves {share} of the messages unprocessed ({causes})"),
        Party::Consumer(name) if shortfall.main_cause() == Some(ShortfallCause::Taken) => {
            format!("does not give `{name}` {share} of its messages ({causes})")
        }
        Party::Consumer(name) | Party::EndToEnd(name) => {
            format!("leaves {share} of the messages for `{name}` unprocessed ({causes})")
        }
        Party::Producer(name) => {
            format!("leaves {share} of the messages from `{name}` unprocessed ({causes})")
        }
        Party::RoundTrip(name) => {
            format!("leaves {share} of the requests of `{name}` unanswered ({causes})")
        }
    }
}

/// `1,200 expired, 40 dropped`.
pub(crate) fn causes(shortfall: &Shortfall) -> String {
    let mut causes = Vec::new();
    for &(cause, messages) in &shortfall.causes {
        let cause = match cause {
            ShortfallCause::Lost(Loss::NotRouted) => "not routed to their consumer",
            ShortfallCause::Lost(Loss::Rejected) => "rejected",
            ShortfallCause::Lost(Loss::Missed) => "missed while not subscribed",
            ShortfallCause::Lost(Loss::Expired) => "expired",
            ShortfallCause::Lost(Loss::DeadLettered) => "dead-lettered",
            ShortfallCause::Lost(Loss::Dropped) => "dropped",
            ShortfallCause::Lost(Loss::Restart) => "lost in a restart of the broker",
            ShortfallCause::Lost(Loss::Poison) => "given up as poison",
            ShortfallCause::TimedOut => "timed out",
            ShortfallCause::Unfinished => "still waiting",
            ShortfallCause::Taken => "taken by a consumer without a selector",
        };
        causes.push(format!("{} {cause}", count(messages)));
    }
    causes.join(", ")
}

/// To follow the name of a design, or "it".
pub(crate) fn growth(growth: &Growth) -> String {
    let cause = match &growth.cause {
        GrowthCause::Overload { group, load, others, is_recorded } => {
            overload(group, *load, *others, *is_recorded)
        }
        GrowthCause::Backlog { consumer, per_s } => {
            format!("the backlog of `{consumer}` grows by {}", rate(*per_s))
        }
        GrowthCause::Zombies { destination, are_replies, per_s } => {
            let what = if *are_replies { "late replies" } else { "messages" };
            format!("{what} that nobody takes gather on `{destination}` at {}", rate(*per_s))
        }
        GrowthCause::ExpiringZombies { destination } => {
            format!("zombies gather on `{destination}` before they expire")
        }
        GrowthCause::Unsent { per_s } => format!("its producers fall behind by {}", rate(*per_s)),
        GrowthCause::DeadLetters { bytes_per_s } => {
            format!("the dead-letter queue grows by {}/s", bytes(*bytes_per_s))
        }
        GrowthCause::Stuck { consumer, messages, oldest_ms } => {
            return format!(
                "never finishes {} of the messages for `{consumer}`: the oldest still waits after {}",
                count(*messages),
                millis(*oldest_ms)
            );
        }
        GrowthCause::Deadlock { since_ms } => {
            let names = Vec::from_iter(growth.affected.iter().map(|it| format!("`{}`", it.name)));
            return format!(
                "deadlocks after {}: the sends of {} wait for room that nobody else can free",
                millis(*since_ms),
                crate::format::joined(&names, "and")
            );
        }
        GrowthCause::SharedLimit => {
            let full = growth.full.map(full).unwrap_or_default();
            return format!("blocks the producers of every destination: {full}");
        }
    };
    match growth.full {
        // A consumer that falls behind is in trouble long before that.
        Some(limit) if growth.threatens_all() || limit.after_ms <= HORIZON_MS => {
            format!("is unstable: {cause}, and {}", full(limit))
        }
        _ => format!("is unstable: {cause}"),
    }
}

fn overload(group: &str, load: f64, others: usize, is_recorded: bool) -> String {
    let mut text = format!("`{group}` is offered {} of the work that it can do", percent(load));
    if is_recorded {
        text += " while the recorded traffic lasts";
    }
    if others > 0 {
        let verb = if others == 1 { "is" } else { "are" };
        text +=
            &format!(", and {} {verb} offered too much as well", counted(others, "other consumer"));
    }
    text
}

fn full(Full { limit, after_ms }: Full) -> String {
    let state = match limit {
        Limit::Queue => "the queue stalls",
        Limit::Memory => "the memory is full",
        Limit::Store => "the store is full",
    };
    format!("{state} {}", after_about(after_ms))
}

/// A clause to follow "has not settled:", and a sentence of advice.
pub(crate) fn unsettled(unsettled: &Unsettled) -> String {
    let name = &unsettled.name;
    let cause = match unsettled.cause {
        UnsettledCause::SlowToFill { load } => format!(
            "at a load of {}, the queue of `{name}` takes longer than this to reach its usual depth",
            percent(load)
        ),
        UnsettledCause::Drift { early_ms, later_ms } => format!(
            "the mean latency of `{name}` is {} early in the run, and {} later",
            millis(early_ms),
            millis(later_ms)
        ),
    };
    let bias = if unsettled.is_rising { "short" } else { "long" };
    format!("{cause}, so latencies here are too {bias}. {}", advice_on_length(unsettled.length))
}

fn advice_on_length(length: Option<SuggestedLength>) -> String {
    let Some(length) = length else { return "No run is long enough at that load".to_owned() };
    let duration = format_duration(length.duration);
    if length.warmup.is_zero() {
        return format!("Try `duration = \"{duration}\"`, or `\"auto\"`");
    }
    let warmup = format_duration(length.warmup);
    format!(
        "Try `duration = \"{duration}\"` with `warmup = \"{warmup}\"`, or `duration = \"auto\"`"
    )
}
