//! The reasons for a verdict, as data. A `String` here is a name.

use super::paired::Gap;
use super::shortfall::Shortfall;
use crate::study::objectives::Miss;
use crate::study::stability::Instability;

/// One statement of a verdict. The first is `OnlyDesign`, `Win` or `Tie`.
pub(crate) enum Reason {
    OnlyDesign {
        design: String,
        is_unstable: bool,
        leaves_unprocessed: bool,
        /// `None` without objectives.
        meets_objectives: Option<bool>,
        p99_ms: Option<(Timing, f64)>,
    },
    /// `criterion` is the one at which the runner-up dropped out.
    Win {
        design: String,
        criterion: Criterion,
        among: Among,
    },
    Tie {
        designs: Vec<String>,
        all_fail: Option<AllFail>,
        cause: TieCause,
    },
    /// The p99 of each tied design.
    TiedLatencies {
        timing: Timing,
        p99_ms: Vec<(String, f64)>,
    },
    /// One tied design has a longer p99 than another for some messages.
    Trails {
        design: String,
        other: String,
        slowdown: Slowdown,
    },
    Lost(Defeat),
    /// What is wrong with a design that was not beaten.
    Fault {
        design: String,
        fault: Fault,
    },
    /// The winner takes far more than `rival`. Each pair is the winner's figure, then the rival's.
    CostsMore {
        design: String,
        rival: String,
        instances: [f64; 2],
        subscriptions: [f64; 2],
    },
    /// An objective that another seed might miss.
    NarrowlyMet {
        design: String,
        metric: String,
        interval: [f64; 2],
    },
    /// The designs with the most and the fewest copies of a message.
    DifferentCopies([(String, f64); 2]),
    /// The designs that are sent the most and the fewest messages.
    DifferentWorkloads([(String, f64); 2]),
    OneReplication,
}

#[derive(Clone, Copy)]
pub(crate) enum Timing {
    Latency,
    RoundTrip,
}

#[derive(Clone, Copy)]
pub(crate) enum Criterion {
    Objectives,
    Loss,
    Stability,
    Diversion,
    Nearness,
    Throughput,
    TailLatency,
    MeanLatency,
    Cost(Cost),
}

#[derive(Clone, Copy)]
pub(crate) enum Cost {
    Instances,
    Processor,
    Threads,
    Destinations,
}

/// The designs of which a winner is the best.
pub(crate) enum Among {
    Failures(AllFail),
    /// There are no objectives.
    All,
    /// It misses an objective, and those that meet them give up on messages.
    ThoseThatKeepMessages,
    /// So many meet the objectives.
    Meeting(usize),
}

/// What is wrong with every design.
#[derive(Clone, Copy)]
pub(crate) enum AllFail {
    Stability,
    Objectives,
    Both,
}

pub(crate) enum TieCause {
    DifferentCopies,
    DifferentShedding,
    EachIsFasterSomewhere,
    TooNoisy,
    NoDifference,
}

#[derive(Clone)]
pub(crate) enum Fault {
    Misses(Vec<Miss>),
    Unstable(Instability),
    WillStall { queue: String },
    Unprocessed(Shortfall),
}

/// Why a design dropped out.
pub(crate) struct Defeat {
    pub loser: String,
    pub winner: String,
    pub criterion: Criterion,
    pub margin: Margin,
    /// The loser's, whether or not it lost by that.
    pub instability: Option<Instability>,
}

/// How the loser compares with the winner.
pub(crate) enum Margin {
    /// The winner is free of it, or has less of it.
    Fault(Fault),
    Loss {
        shortfall: Shortfall,
        winners_share: f64,
        gap: Gap,
    },
    /// `catch_all` has no selector, and takes messages that `consumer` gets under the winner.
    Diversion {
        catch_all: String,
        consumer: String,
        per_s: f64,
        winners_per_s: f64,
    },
    Throughput(Difference),
    /// `lead` is where the loser is the faster, by too little to make up for it.
    Latency {
        is_mean: bool,
        slowdown: Slowdown,
        lead: Option<Slowdown>,
    },
    Cost(Cost, Difference),
}

/// Two figures, of which one is clearly the larger.
pub(crate) struct Difference {
    pub larger: f64,
    pub smaller: f64,
    pub gap: Gap,
}

/// A latency that is longer under one design than under another.
pub(crate) struct Slowdown {
    pub whose: Whose,
    pub ms: Difference,
}

/// Whose latency a figure is.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Whose {
    All,
    Consumer(String),
    /// A producer's, from request to reply.
    RoundTrip(String),
}
