//! The reasons for a verdict, in sentences.

use super::reason::*;
use crate::analysis::judge::Fault;
use crate::analysis::judge::words::fault;
use crate::assessment::service::{Party, ShortfallCause};
use crate::assessment::words as service;
use crate::format::{count, listed, millis, number, percent, rate};

/// A list of designs stops here.
const MAX_NAMED: usize = 6;

pub(crate) fn reason(reason: &Reason) -> String {
    match reason {
        Reason::OnlyDesign(only) => only_design(only),
        Reason::Headline { failures, best } => headline(failures, best),
        Reason::TiedLatencies { timing: of, p99_ms } => {
            let figures =
                p99_ms.iter().map(|p99| format!("{} for `{}`", millis(p99.value), p99.design));
            format!("The p99 {} is {}.", timing(*of), listed(figures, MAX_NAMED))
        }
        Reason::Trails { design, other, difference } => {
            format!("`{design}` {}.", worse(difference, other))
        }
        Reason::Lost { design, winner, lead, faults, incident } => {
            defeat(design, winner, lead, faults, incident.as_ref())
        }
        Reason::Fault { design, fault: found } => format!("`{design}` {}.", fault(found)),
        Reason::Remark { design, remark: found } => format!("`{design}` {}.", remark(found)),
        Reason::Unsettled { design, unsettled } => {
            format!("The run of `{design}` has not settled: {}.", service::unsettled(unsettled))
        }
        Reason::CostsMore { winner, rival } => costs_more(winner, rival),
        Reason::DifferentCopies(Extremes { most, fewest }) => format!(
            "`{}` delivers {} copies of a message, and `{}` {}. Delivering fewer wins nothing on \
             latency or cost.",
            most.design,
            number(most.value),
            fewest.design,
            number(fewest.value)
        ),
        Reason::DifferentWorkloads(Extremes { most, fewest }) => format!(
            "The workloads differ: `{}` is sent {} messages, and `{}` {}. Being sent fewer wins \
             nothing on latency or cost.",
            most.design,
            count(most.value),
            fewest.design,
            count(fewest.value)
        ),
        Reason::OneReplication => {
            "One replication gives no intervals, so only large or steady differences count. Raise \
             `replications` to see smaller ones."
                .into()
        }
    }
}

/// Says of the instances and of the subscriptions whether the winner has more or fewer.
fn costs_more(winner: &Footprint, rival: &Footprint) -> String {
    let against = |own: f64, other: f64, noun: &str| {
        format!("{} {noun} against {}", count(own.round()), count(other.round()))
    };
    let instances = against(winner.instances, rival.instances, "consumer instances");
    let subscriptions = against(winner.subscriptions, rival.subscriptions, "subscriptions");
    let (design, other) = (&winner.design, &rival.design);
    if winner.instances < rival.instances {
        format!(
            "`{design}` takes fewer instances than `{other}`, but more subscriptions: {instances}, and {subscriptions}."
        )
    } else if winner.subscriptions < rival.subscriptions {
        format!(
            "`{design}` takes more instances than `{other}`, but fewer subscriptions: {instances}, and {subscriptions}."
        )
    } else {
        format!("`{design}` costs more than `{other}`: it takes {instances}, and {subscriptions}.")
    }
}

fn only_design(only: &OnlyDesign) -> String {
    let design = &only.design;
    let state = match &only.fault {
        Some(open @ Fault::Undecided(_)) => return format!("`{design}` {}.", fault(open)),
        Some(found) => return format!("`{design}` does not work. It {}.", fault(found)),
        None if only.ends_behind => "works, though it is still behind when the run ends",
        None if only.leaves_unprocessed => "works, though it leaves some messages unprocessed",
        None => "works: it keeps up and loses nothing",
    };
    let mut text = format!("`{design}` {state}");
    if let Some(p99) = only.p99
        && !only.ends_behind
    {
        text += &format!(", with a p99 {} of {}", timing(p99.timing), millis(p99.ms));
    }
    if !only.is_settled {
        text += " in a run that has not settled";
    }
    if only.has_objectives {
        text += "; it meets the objectives";
        if only.has_incident {
            text += " over the run, but not at all times";
        }
    }
    text + "."
}

fn names(designs: &[String]) -> String {
    listed(designs.iter().map(|name| format!("`{name}`")), MAX_NAMED)
}

/// `` `a` and `b` fail; ``, or nothing without any `designs`.
fn news_of(designs: &[String], [singular, plural]: [&str; 2]) -> String {
    match designs {
        [] => String::new(),
        [_] => format!("{} {singular}; ", names(designs)),
        _ => format!("{} {plural}; ", names(designs)),
    }
}

/// What fails, then what is best.
fn headline(failures: &Failures, best: &Best) -> String {
    let news = match failures {
        Failures::Some { failing, undecided } => {
            news_of(failing, ["fails", "fail"])
                + &news_of(undecided, ["is undecided", "are undecided"])
        }
        Failures::All { is_sure: true } => "No design works. ".to_owned(),
        Failures::All { is_sure: false } => "No design is shown to work. ".to_owned(),
    };
    let choice = match best {
        Best::One { design, merit: lead @ Lead::Works, .. } => {
            format!("`{design}` is best: it {}", merit(lead))
        }
        Best::One { design, merit: lead, standing } => match standing {
            Standing::Works => format!("`{design}` is best: it works, and {}", merit(lead)),
            Standing::Undecided => {
                format!("`{design}` is undecided, and the likeliest: it {}", merit(lead))
            }
            Standing::Fails => format!("`{design}` is the least bad: it {}", merit(lead)),
        },
        Best::Tie { designs, cause, standing } => {
            let state = if *standing == Standing::Works { "work, and tie" } else { "tie" };
            format!("{} {state}: {}", names(designs), tie_cause(cause))
        }
    };
    format!("{news}{choice}.")
}

/// What the winner does, to follow "it".
fn merit(lead: &Lead) -> &'static str {
    let difference = match lead {
        Lead::Works => return "alone works",
        Lead::FailedGroups { .. } => return "fails the fewest consumers",
        Lead::Stability => return "keeps its backlog from growing",
        Lead::Objectives => return "meets the most objectives",
        Lead::Figure { ahead, .. } => ahead,
    };
    match difference.measure {
        _ if is_taken(difference) => "leaves each consumer its own messages",
        Measure::Abandoned(_)
        | Measure::Undone(_)
        | Measure::Lost(_)
        | Measure::LeftOut
        | Measure::Unwanted => "gets the most messages processed",
        Measure::Objective(_) => "does best on the objectives",
        Measure::TimePerMessage => "has the highest throughput",
        Measure::P99(_) | Measure::Mean(_) | Measure::WorstGroup(_) => "has the lowest latency",
        Measure::Cost(Cost::Instances) => "does as well with fewer consumer instances",
        Measure::Cost(Cost::Processor) => "does as well with less processor time",
        Measure::Cost(Cost::Threads) => "does as well with fewer threads",
        Measure::Cost(Cost::Destinations) => "does as well with fewer destinations",
    }
}

fn is_taken(difference: &Difference) -> bool {
    difference
        .shortfall
        .as_ref()
        .is_some_and(|shortfall| shortfall.causes[0].0 == ShortfallCause::Taken)
}

fn tie_cause(cause: &TieCause) -> &'static str {
    match cause {
        TieCause::DifferentCopies => {
            "they do different jobs, so choose by who needs a copy of each message"
        }
        TieCause::DifferentWorkloads => {
            "they are sent different traffic, so neither does the other's job"
        }
        TieCause::DifferentShedding => "what one throws away, another leaves waiting",
        TieCause::EachIsBetterSomewhere => {
            "each is better for some messages, so add an objective for those that matter most"
        }
        TieCause::TooNoisy => {
            "they differ, but vary too much to be sure, so raise `replications` or `duration`"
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

/// Its faults, and how the winner leads where those do not say it.
fn defeat(
    design: &str,
    winner: &str,
    lead: &Lead,
    faults: &[Fault],
    incident: Option<&Remark>,
) -> String {
    let mut clauses = Vec::new();
    for found in faults.iter().take(MAX_NAMED) {
        if !is_told_by(lead, found) {
            clauses.push(fault(found));
        }
    }
    clauses.extend(incident.map(remark));
    if let Lead::FailedGroups { own, other } = *lead {
        let (own, other) = (count(own as f64), count(other as f64));
        clauses.push(format!("fails {other} consumers, against {own} for `{winner}`"));
    }
    if let Lead::Figure { ahead, behind } = lead
        && !matches!(ahead.measure, Measure::Objective(_))
    {
        let mut clause = worse(ahead, winner);
        if let Some(behind) = behind {
            let show = unit(&behind.measure);
            clause += &format!(
                ". That outweighs its lead in {}, {} against {}",
                what(&behind.measure),
                show(behind.better),
                show(behind.worse)
            );
        }
        clauses.push(clause);
    }
    format!("`{design}` {}.", clauses.join(". It "))
}

/// Whether `lead` is in the very loss that is the loser's fault.
fn is_told_by(lead: &Lead, fault: &Fault) -> bool {
    let (Lead::Figure { ahead, .. }, Fault::Loses { lost, .. }) = (lead, fault) else {
        return false;
    };
    ahead.shortfall.as_ref().is_some_and(|shortfall| shortfall.party == lost.party)
}

/// To follow the name of the design that is worse than `other`.
fn worse(difference: &Difference, other: &str) -> String {
    let Difference { measure, worse, better, interval, shortfall } = difference;
    let show = unit(measure);
    let is_unwanted = matches!(measure, Measure::LeftOut | Measure::Unwanted);
    let is_none = *better == 0.0 && (shortfall.is_some() || is_unwanted);
    let better = if is_none { "none".to_owned() } else { show(*better) };
    let mut against = format!("against {better} for `{other}`");
    if let Some([low, high]) = *interval
        && show(low) != show(high)
        && *measure != Measure::TimePerMessage
    {
        against += &format!(" (95% interval of the difference: {} to {})", show(low), show(high));
    }
    match (measure, shortfall) {
        (_, Some(shortfall)) => format!("{}, {against}", service::shortfall(shortfall)),
        _ if is_unwanted => format!("{}, {against}", remark(&Remark::Unwanted(*worse))),
        (Measure::Objective(_), _) => format!("is further from an objective than `{other}`"),
        (Measure::TimePerMessage, _) => {
            format!("gets through fewer messages: {}, {against}", show(*worse))
        }
        (Measure::Cost(_), _) => {
            format!(
                "costs more and is no faster: it takes {} {}, {against}",
                show(*worse),
                what(measure)
            )
        }
        _ => format!(
            "is slower: its {} is {}, {against}",
            what(measure).trim_start_matches("the "),
            show(*worse)
        ),
    }
}

fn unit(measure: &Measure) -> fn(f64) -> String {
    match measure {
        Measure::P99(_) | Measure::Mean(_) | Measure::WorstGroup(_) => millis,
        Measure::TimePerMessage => |seconds| rate(seconds.recip()),
        Measure::Cost(Cost::Instances | Cost::Threads | Cost::Destinations) => count,
        _ => percent,
    }
}

fn what(measure: &Measure) -> String {
    match measure {
        Measure::Abandoned(party) | Measure::Undone(party) | Measure::Lost(party) => {
            format!("the share unprocessed {}", whom(party))
        }
        Measure::LeftOut | Measure::Unwanted => "the share that no consumer wants".into(),
        Measure::Objective(_) | Measure::TimePerMessage => "another figure".into(),
        Measure::P99(party) => format!("the p99 {}", whom(party)),
        Measure::Mean(party) => format!("the mean latency {}", whom(party)),
        Measure::WorstGroup(name) => format!("the p99 for the worst group of `{name}`"),
        Measure::Cost(Cost::Instances) => "consumer instances".into(),
        Measure::Cost(Cost::Processor) => "of the broker's processor time".into(),
        Measure::Cost(Cost::Threads) => "threads".into(),
        Measure::Cost(Cost::Destinations) => "destinations".into(),
    }
}

fn whom(party: &Party) -> String {
    match party {
        Party::All => "over all messages".to_owned(),
        Party::Consumer(name) | Party::Producer(name) => format!("for `{name}`"),
        Party::EndToEnd(name) => format!("from end to end for `{name}`"),
        Party::RoundTrip(name) => format!("for the round trips of `{name}`"),
    }
}

/// To follow the name of a design, or "it".
fn remark(remark: &Remark) -> String {
    match remark {
        Remark::Loses(shortfall) => service::shortfall(shortfall),
        Remark::Unfinished { consumer, messages, oldest_ms } => format!(
            "ends with {} of the messages for `{consumer}` unfinished, the oldest after {}",
            count(*messages),
            millis(*oldest_ms)
        ),
        Remark::Incident { consumer, during_ms, worst_ms, is_overlooked } => {
            let [worst, from, to] = [*worst_ms, during_ms.start, during_ms.end].map(millis);
            let mut text =
                format!("keeps `{consumer}` waiting for up to {worst} from {from} to {to}");
            if *is_overlooked {
                text += ", which an objective over the whole run does not notice; a deadline with `every` would";
            }
            text
        }
        Remark::Unwanted(share) => {
            format!("has no consumer for {} of the messages", percent(*share))
        }
    }
}
