//! What `advise` found, as data.

use indexmap::IndexMap;

use super::candidate::Cost;
use super::deployment::Deployment;
use crate::Error;
use crate::metrics::DesignResult;
use crate::scenario::{Layout, Objective, Replies};
use crate::study::DesignFindings;
use crate::study::diagnose::Unshared;
use crate::study::verdict::Fault;

pub(crate) struct Findings {
    pub scenario: String,
    pub seed: u64,
    /// Without any, a design has to be stable and lose nothing.
    pub objectives: Vec<Objective>,
    /// An objective says how many messages may be lost.
    pub may_lose: bool,
    pub outcome: Result<Recommendation, Obstacle>,
    /// Other layouts, the best first, each with why it lost.
    pub runners_up: Vec<(Choice, Defeat)>,
    /// The design that the search started from, unchanged.
    pub as_written: AsWritten,
    /// Set if nothing worked from the file's first design: its name, and why.
    pub abandoned_start: Option<(String, Obstacle)>,
    pub notes: Vec<Note>,
    pub layouts_searched: usize,
    pub runs: u32,
}

pub(crate) struct Recommendation {
    pub choice: Choice,
    /// It passed again on fresh seeds.
    pub is_confirmed: bool,
    /// Empty where the broker costs nothing.
    pub cost_checks: Vec<CostCheck>,
    pub loss: Option<UnavoidableLoss>,
    /// A consumer that no objective covers, and whose messages wait long.
    pub neglected: Option<String>,
    pub deployment: Deployment,
}

/// Why nothing is recommended.
pub(crate) enum Obstacle {
    Loss(UnavoidableLoss),
    /// The layout that came closest, and what held it back.
    Closest {
        name: String,
        shortcoming: Shortcoming,
        bottleneck: Option<Bottleneck>,
    },
}

pub(crate) enum Bottleneck {
    /// The first of these diagnoses.
    Diagnosed(DesignFindings),
    /// The time that a single message takes, as the busiest consumer has only this utilisation.
    NotCapacity(f64),
}

/// A share of the messages that no layout, count or setting saves.
#[derive(Clone, Copy)]
pub(crate) enum UnavoidableLoss {
    Unwanted(f64),
    DeadLettered(f64),
}

pub(crate) struct AsWritten {
    pub name: String,
    pub instances: u64,
    pub shortcoming: Option<Shortcoming>,
}

/// The best that one layout can do.
pub(crate) struct Choice {
    pub name: String,
    pub layout: Outline,
    pub meets_requirements: bool,
    pub cost: Cost,
    /// Each consumer's `count`.
    pub counts: IndexMap<String, u32>,
    /// As `--set` takes them.
    pub changed_settings: Vec<String>,
    pub headroom: Option<Headroom>,
    /// On the seeds that confirmed it. Only finalists have one.
    pub result: Option<(DesignResult, DesignFindings)>,
}

/// Enough of a layout to describe it.
#[derive(Clone)]
pub(crate) struct Outline {
    pub layout: Layout,
    pub queues: usize,
    pub topics: usize,
    pub replies: Replies,
}

/// Traffic is a multiple of today's.
pub(crate) struct Headroom {
    /// The most traffic that it was seen to hold.
    pub times: f64,
    /// The least at which it fails, and how. `None` if it held all that was tried.
    pub breaks: Option<(f64, Shortcoming)>,
}

/// Why a layout is not the one recommended.
pub(crate) enum Defeat {
    /// With the shortcoming of the candidate that came closest.
    NothingWorks(Option<Shortcoming>),
    LosesMessages,
    /// `with_fewer` is how it fails with the winner's instances.
    MoreInstances {
        needed: u64,
        winners: u64,
        with_fewer: Option<Shortcoming>,
    },
    MoreDestinations {
        needed: usize,
        winners: usize,
    },
    MoreSettings(usize),
    SameCost,
}

/// The choice, with every cost of the broker multiplied by `factor`.
pub(crate) struct CostCheck {
    pub factor: f64,
    pub outcome: CostOutcome,
}

pub(crate) enum CostOutcome {
    StillBest,
    Fails(Shortcoming),
    CheaperWorks { name: String, instances: u64 },
}

/// How a candidate fails the requirements.
#[derive(Clone)]
pub(crate) enum Shortcoming {
    /// `load` is the instances that the consumer's work would keep busy.
    Overload {
        consumer: String,
        load: f64,
        count: u32,
        unshared: Option<Unshared>,
        is_random: bool,
    },
    Fault(Fault),
    /// This share of the wanted messages.
    Loses(f64),
    /// This share of the requests.
    TimesOut(f64),
    NeverDelivers {
        consumer: String,
        messages: f64,
    },
    /// It runs into one of the scenario's limits.
    CannotBeSimulated(Error),
}

pub(crate) enum Note {
    /// This design of the file changes more than the layout.
    OnlyLayoutTried { design: String },
    /// This design's consumers would not get what they get under `start`.
    LeftOut { design: String, start: String },
    /// These consumers are sized by `concurrency`.
    Containers(Vec<String>),
    /// From the workload or the profile.
    OnInput(String),
    /// The search of some layout used up this many runs.
    CutShort(u32),
}
