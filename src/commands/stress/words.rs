//! A trouble and its harm in words, for `stress` and `advise`.

use crate::analysis::harm::{Effect, Harm, StressResult};
use crate::analysis::troubles::{StressCase, StressKind};
use crate::commands::run::report::held_up;
use crate::format::{count, counted, joined, listed, millis, number, optional_millis, percent};
use crate::scenario::TroubleSizes;

/// The most consumers that the sentence on a restart names.
const MAX_NAMED: usize = 3;

pub(crate) fn kind(kind: StressKind) -> &'static str {
    match kind {
        StressKind::Offline => "offline",
        StressKind::Slow => "slow",
        StressKind::Hung => "hung",
        StressKind::Poison => "poisoned",
        StressKind::Deploy => "deployed",
        StressKind::Burst => "burst",
        StressKind::Flood => "flood",
        StressKind::Restart => "restart",
    }
}

/// `offline, 10 times as slow, hung or poisoned for 30 s`.
pub(crate) fn consumer_troubles(sizes: &TroubleSizes) -> String {
    format!(
        "offline, {} times as slow, hung or poisoned for {}",
        number(sizes.slow),
        millis(sizes.length.as_millis_f64())
    )
}

/// What a flood is, to follow "a tenant". It adds the traffic of `producer`.
pub(crate) fn flooding(sizes: &TroubleSizes, producer: &str) -> String {
    let amount = match sizes.flood {
        1.0 => "as much again as".to_owned(),
        times => format!("a further {} times what", number(times)),
    };
    let length = millis(sizes.length.as_millis_f64());
    format!("sends {amount} the whole producer `{producer}` does, for {length}")
}

fn trouble(StressCase { kind: what, subject, joins_written, .. }: &StressCase) -> String {
    match what {
        StressKind::Burst => format!("a burst from `{subject}`"),
        StressKind::Flood => format!("a flood from `{subject}`"),
        StressKind::Deploy => format!("a deployment of `{subject}`"),
        StressKind::Restart => "a restart of the broker".to_owned(),
        _ if *joins_written => {
            format!("`{subject}` {} (counting the scenario's own spans)", kind(*what))
        }
        _ => format!("`{subject}` {}", kind(*what)),
    }
}

/// `with `a` offline, the p99 latency of `b` goes from 11 ms to 29 s, and its objective is broken`.
pub(crate) fn harm(tried: &StressResult) -> String {
    if let Some(queue) = &tried.stalls {
        return format!(
            "with {}, messages that nobody takes, such as late replies, stop `{queue}` for good",
            trouble(&tried.trouble)
        );
    }
    if tried.trouble.kind == StressKind::Flood && tried.late_tenants > 0 {
        let others = counted(tried.late_tenants, "other tenant");
        let all = count(tried.tenants as f64);
        return format!("{} makes {others} late, of {all} with messages", trouble(&tried.trouble));
    }
    let Some(effect) = tried.worst() else {
        return format!("{} hurts no other consumer", trouble(&tried.trouble));
    };
    if !effect.is_slower && effect.lost == 0.0 {
        // Its own latency is no evidence: the objective counts from an earlier stage, or limits something else.
        return format!(
            "with {}, an objective of `{}` is broken",
            trouble(&tried.trouble),
            effect.consumer
        );
    }
    let mut text = format!("with {}, {}", trouble(&tried.trouble), what_it_suffers(effect, tried));
    match effect.harm {
        Harm::BreaksObjective => text += ", and its objective is broken",
        Harm::MissesByMore => text += ", and it misses its objective by more",
        _ => {}
    }
    if tried.trouble.is_of_consumer
        && let Some(state) = effect.waits.as_ref().and_then(held_up)
    {
        text += &format!(". Its messages are {state}");
    }
    text
}

/// What a restart breaks, loses and repeats, and how long its backlog lasts.
pub(super) fn restart(tried: &StressResult) -> String {
    let recovery = match tried.recovery_ms {
        Some(0.0) => "It adds no backlog".to_owned(),
        Some(ms) => format!("Its backlog is gone {} after the broker is back", millis(ms)),
        None => "Its backlog is not gone when the run ends".to_owned(),
    };
    let mut effects = Vec::new();
    let broken = tried.hurt().filter(|effect| effect.harm == Harm::BreaksObjective);
    let names = Vec::from_iter(broken.map(|effect| format!("`{}`", effect.consumer)));
    if !names.is_empty() {
        effects.push(format!("breaks an objective of {}", listed(names, MAX_NAMED)));
    }
    effects.push(match count(tried.lost_in_restart).as_str() {
        "0" => "loses no message".to_owned(),
        lost => format!("loses {lost} of the messages that are not stored"),
    });
    effects.push(match count(tried.duplicates).as_str() {
        "0" => "repeats none".to_owned(),
        repeated => format!("repeats {repeated}"),
    });
    let time = millis(tried.trouble.during.start.since_start().as_millis_f64());
    format!("A restart of the broker at {time} {}. {recovery}.", joined(&effects, "and"))
}

fn what_it_suffers(effect: &Effect, tried: &StressResult) -> String {
    let consumer = &effect.consumer;
    let change = format!(
        "goes from {} to {}",
        optional_millis(effect.before_ms),
        optional_millis(effect.after_ms)
    );
    if effect.lost > 0.0 {
        format!(
            "`{consumer}` loses {} of its messages, and its p99 latency {change}",
            percent(effect.lost)
        )
    } else if effect.groups == 1 {
        format!("the p99 latency of `{consumer}` {change}")
    } else {
        // A group that fails is reported apart from the rest.
        let other = if tried.trouble.is_of_consumer { "other " } else { "" };
        format!(
            "{} of the {} {other}groups of `{consumer}` suffer, and the p99 latency of the worst {change}",
            count(effect.groups_hurt as f64),
            count(effect.groups as f64)
        )
    }
}
