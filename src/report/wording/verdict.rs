//! The reasons for a verdict, in sentences.

use super::{metric, objectives};
use crate::format::{self, count, counted, listed, millis, number, percent, rate};
use crate::study::Instability;
use crate::study::verdict::{
    AllFail, Among, Cost, Criterion, Defeat, Difference, Fault, Gap, Margin, Reason, Shortfall,
    Slowdown, TieCause, Timing, Unprocessed, Whose,
};

/// A list of tied designs stops here.
const MOST_NAMED: usize = 6;

pub(super) fn reason(reason: &Reason) -> String {
    match reason {
        Reason::OnlyDesign {
            design,
            is_unstable,
            leaves_unprocessed,
            meets_objectives,
            p99_ms,
        } => {
            let state = match (is_unstable, leaves_unprocessed) {
                (true, _) => "is unstable",
                (false, true) => "is stable but leaves messages unprocessed",
                (false, false) => "keeps up and loses nothing",
            };
            let objectives = match meets_objectives {
                None => "",
                Some(true) => "; it meets the objectives",
                Some(false) => "; it does not meet the objectives",
            };
            let p99 =
                p99_ms.map(|(of, ms)| format!(", with a p99 {} of {}", timing(of), millis(ms)));
            format!("`{design}` {state}{}{objectives}.", p99.unwrap_or_default())
        }
        Reason::Win { design, criterion, among } => win(design, merit(*criterion), among),
        Reason::Tie { designs, all_fail, cause } => format!(
            "{}It is too close to call between {}: {}.",
            all_fail.map(|it| format!("{} ", failure_of_all(it))).unwrap_or_default(),
            listed(designs.iter().map(|name| format!("`{name}`")), MOST_NAMED),
            tie_cause(cause)
        ),
        Reason::TiedLatencies { timing: of, p99_ms } => {
            let figures = p99_ms.iter().map(|(name, ms)| format!("{} for `{name}`", millis(*ms)));
            format!("The p99 {} is {}.", timing(*of), listed(figures, MOST_NAMED))
        }
        Reason::Trails { design, other, slowdown: it } => {
            format!("`{design}` trails `{other}` in that {}.", slowdown("p99", it))
        }
        Reason::Lost(it) => defeat(it),
        Reason::Fault { design, fault: it } => format!("`{design}` {}.", fault(it)),
        Reason::CostsMore { design, rival, instances, subscriptions } => format!(
            "`{design}` costs more: it takes {} and {}, against {} and {} for `{rival}`.",
            counted(instances[0].round() as usize, "consumer instance"),
            counted(subscriptions[0].round() as usize, "subscription"),
            count(instances[1].round()),
            count(subscriptions[1].round())
        ),
        Reason::NarrowlyMet { design, metric: path, interval } => {
            let [low, high] = interval.map(|value| format::metric(path, value));
            format!(
                "`{design}` meets the objective on the {} narrowly: its 95% interval, {low} to \
                 {high}, crosses the limit.",
                metric::name(path)
            )
        }
        Reason::DifferentCopies([(design, most), (other, fewest)]) => format!(
            "`{design}` delivers {} copies of a message, and `{other}` {}. Delivering fewer wins \
             nothing on latency or cost.",
            number(*most),
            number(*fewest)
        ),
        Reason::DifferentWorkloads([(design, most), (other, fewest)]) => format!(
            "The workloads differ: `{design}` is sent {} messages, and `{other}` {}.",
            count(*most),
            count(*fewest)
        ),
        Reason::OneReplication => {
            "One replication gives no intervals, so only large differences count. Raise \
             `replications` to see smaller ones."
                .into()
        }
    }
}

fn win(name: &str, merit: &str, among: &Among) -> String {
    let least_bad = |news| format!("{news} `{name}` is the least bad: it {merit}.");
    match *among {
        Among::Failures(failure) => least_bad(failure_of_all(failure)),
        Among::ThoseThatKeepMessages => {
            least_bad("No design meets the objectives without giving up on messages.")
        }
        Among::All => format!("`{name}` is best: it {merit}."),
        Among::Meeting(1) => format!("`{name}` is best: it alone meets the objectives."),
        Among::Meeting(count) => format!(
            "`{name}` is best: of the {count} designs that meet the objectives, it {merit}."
        ),
    }
}

/// What the winner on a criterion does, to follow "it".
fn merit(criterion: Criterion) -> &'static str {
    match criterion {
        Criterion::Objectives => "meets the most objectives",
        Criterion::Loss => "gets the most messages processed",
        Criterion::Stability => "keeps its backlog from growing",
        Criterion::Diversion => "leaves each consumer its own messages",
        Criterion::Nearness => "comes closest to the objectives",
        Criterion::Throughput => "has the highest throughput",
        Criterion::TailLatency => "has the lowest latency",
        Criterion::MeanLatency => "has the lowest mean latency",
        Criterion::Cost(Cost::Instances) => "does as well with fewer consumer instances",
        Criterion::Cost(Cost::Processor) => "does as well with less processor time",
        Criterion::Cost(Cost::Threads) => "does as well with fewer threads",
        Criterion::Cost(Cost::Destinations) => "does as well with fewer destinations",
    }
}

fn failure_of_all(failure: AllFail) -> &'static str {
    match failure {
        AllFail::Both => "Every design is unstable, and none meets the objectives.",
        AllFail::Stability => "Every design is unstable.",
        AllFail::Objectives => "No design meets the objectives.",
    }
}

fn tie_cause(cause: &TieCause) -> &'static str {
    match cause {
        TieCause::DifferentCopies => {
            "they do different jobs, so choose by who needs a copy of each message"
        }
        TieCause::DifferentShedding => {
            "they process as much, and differ in whether the rest waits or is thrown away"
        }
        TieCause::EachIsFasterSomewhere => {
            "each is faster for some messages, so add an objective for those that matter most"
        }
        TieCause::TooNoisy => {
            "their latencies differ, but vary too much to be sure, so raise `replications` or \
             `duration`"
        }
        TieCause::NoDifference => "what differs is within chance, or too small to matter",
    }
}

fn timing(timing: Timing) -> &'static str {
    match timing {
        Timing::Latency => "latency",
        Timing::RoundTrip => "round trip",
    }
}

fn defeat(defeat: &Defeat) -> String {
    let (loser, why) = (&defeat.loser, margin(&defeat.margin, &defeat.winner));
    match (defeat.instability.map(instability), &defeat.margin) {
        (None, _) | (_, Margin::Fault(Fault::Unstable(_))) => format!("`{loser}` {why}."),
        (Some(unstable), Margin::Loss { .. }) => format!("`{loser}` {unstable}. It {why}."),
        (Some(unstable), _) => format!("`{loser}` {why}. It {unstable}."),
    }
}

/// To follow the name of the loser.
fn margin(margin: &Margin, winner: &str) -> String {
    match margin {
        Margin::Fault(it) => fault(it),
        Margin::Loss { shortfall, winners_share, gap } => format!(
            "{}, against {} for `{winner}`{}",
            unprocessed(shortfall),
            if *winners_share == 0.0 { "none".to_owned() } else { percent(*winners_share) },
            certainty(gap, percent)
        ),
        Margin::Diversion { catch_all, consumer, per_s, winners_per_s } => format!(
            "lets `{catch_all}`, which has no selector, take the work of others: `{consumer}` gets \
             {}, against {} in `{winner}`",
            rate(*per_s),
            rate(*winners_per_s)
        ),
        Margin::Throughput(it) => {
            let [more, less, certainty] = figures(it, rate);
            format!("gets through fewer messages: {less}, against {more} for `{winner}`{certainty}")
        }
        Margin::Latency { is_mean, slowdown: it, lead } => {
            let statistic = if *is_mean { "mean latency" } else { "p99" };
            let mut text = format!("is slower than `{winner}`: {}", slowdown(statistic, it));
            if let Some(Slowdown { whose, ms }) = lead {
                let [slow, fast, _] = figures(ms, millis);
                text +=
                    &format!(". That outweighs its lead {}, {fast} against {slow}", whom(whose));
            }
            text
        }
        Margin::Cost(cost, it) => {
            let (what, [more, less, certainty]) = match cost {
                Cost::Instances => ("consumer instances", figures(it, count)),
                Cost::Processor => ("of the broker's processor time", figures(it, percent)),
                Cost::Threads => ("threads", figures(it, count)),
                Cost::Destinations => ("destinations", figures(it, count)),
            };
            format!(
                "costs more and is no faster overall: it takes {more} {what}, against {less} for \
                 `{winner}`{certainty}"
            )
        }
    }
}

/// To follow the name of a design, or "it".
pub(in crate::report) fn fault(fault: &Fault) -> String {
    match fault {
        Fault::Misses(misses) => objectives::misses(misses),
        Fault::Unstable(it) => instability(*it),
        Fault::WillStall { queue } => format!("gathers zombies on `{queue}`, which will stall it"),
        Fault::Unprocessed(shortfall) => unprocessed(shortfall),
    }
}

fn instability(instability: Instability) -> String {
    let backlog = match instability {
        Instability::Unsent(unsent) => {
            format!("its producers fall behind, with {} messages unsent at the end", count(unsent))
        }
        Instability::Growing { per_s, final_depth } => {
            format!("its backlog grows by {}, to {} at the end", rate(per_s), count(final_depth))
        }
        Instability::GrowingLate => "its backlog is growing at the end".to_owned(),
    };
    format!("is unstable: {backlog}, so its latency depends on the length of the run")
}

/// `leaves 12% of the messages unprocessed (1,200 expired, 40 zombies)`.
fn unprocessed(shortfall: &Shortfall) -> String {
    let causes = shortfall.causes.iter().map(|&(cause, messages)| {
        let cause = match cause {
            Unprocessed::Unrouted => "unrouted",
            Unprocessed::Unmatched => "unmatched",
            Unprocessed::Rejected => "rejected",
            Unprocessed::Unsent => "unsent",
            Unprocessed::Expired => "expired",
            Unprocessed::DeadLettered => "dead-lettered",
            Unprocessed::Dropped => "dropped",
            Unprocessed::Zombies => "zombies",
            Unprocessed::StillWaiting => "still waiting",
            Unprocessed::Missed => "missed while not subscribed",
            Unprocessed::TimedOut => "timed out",
        };
        format!("{} {cause}", count(messages))
    });
    let causes = Vec::from_iter(causes).join(", ");
    format!("leaves {} of the messages unprocessed ({causes})", percent(shortfall.share))
}

fn slowdown(statistic: &str, Slowdown { whose, ms }: &Slowdown) -> String {
    let [slow, fast, certainty] = figures(ms, millis);
    format!("its {statistic} {} is {slow}, against {fast}{certainty}", whom(whose))
}

fn whom(whose: &Whose) -> String {
    match whose {
        Whose::All => "over all messages".to_owned(),
        Whose::Consumer(name) => format!("for `{name}`"),
        Whose::RoundTrip(name) => format!("for the round trips of `{name}`"),
    }
}

/// The larger figure, the smaller, and the [`certainty`] of their difference.
fn figures(difference: &Difference, show: fn(f64) -> String) -> [String; 3] {
    [show(difference.larger), show(difference.smaller), certainty(&difference.gap, show)]
}

/// A remark in brackets to follow two figures, or nothing.
fn certainty(gap: &Gap, show: fn(f64) -> String) -> String {
    match *gap {
        Gap::Between(low, high) if show(low) != show(high) => {
            format!(" (95% interval of the difference: {} to {})", show(low), show(high))
        }
        Gap::InEveryReplication(count) => format!(" (larger in all {count} replications)"),
        Gap::Plain | Gap::Between(..) => String::new(),
    }
}
