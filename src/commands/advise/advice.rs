//! What `advise` found, as data. [`super::report`] puts it into words.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

use super::report::json;
use super::{Aim, Deployment};
use crate::analysis::Effort;
use crate::analysis::harm::StressResult;
use crate::analysis::search::Failure;
use crate::analysis::search::{Headroom, MaybeFailure, PartCounts};
use crate::assessment::service::Shortfall;
use crate::metrics::{DesignResult, FaultResult};
use crate::problems::Diagnosed;
use crate::scenario::{Change, Layout, Replies, Scenario};

pub(super) struct Advice {
    /// The scenario, with only the design that the search started from.
    pub scenario: Scenario,
    pub aim: Aim,
    pub outcome: Result<Recommendation, Obstacle>,
    /// The other layouts, the best first.
    pub runners_up: Vec<Choice>,
    /// The recommended layout with less headroom, and with more.
    pub resized: Vec<Choice>,
    /// With tenants: from one queue to one for each.
    pub trade_off: Vec<QueueCount>,
    /// The producer whose traffic one tenant adds, if floods are tried.
    pub flood_producer: Option<String>,
    pub as_written: AsWritten,
    pub abandoned_start: Option<AbandonedStart>,
    pub notes: Vec<Note>,
    pub layouts_searched: usize,
    pub spent: Effort,
    /// The recommendation is only the best so far.
    pub is_interrupted: bool,
}

impl Advice {
    pub fn recommendation(&self) -> Option<&Recommendation> {
        self.outcome.as_ref().ok()
    }

    pub fn recommended(&self) -> Option<&Choice> {
        Some(&self.recommendation()?.choice)
    }

    pub fn deployment(&self) -> Option<&Deployment> {
        Some(&self.recommendation()?.deployment)
    }

    /// Every layout, the best first.
    pub fn ranked(&self) -> Vec<&Choice> {
        self.recommended().into_iter().chain(&self.runners_up).collect()
    }
}

pub(super) struct Recommendation {
    pub choice: Choice,
    /// It passed again on fresh seeds, and under every trouble that the aim asks for.
    pub is_confirmed: bool,
    /// Empty where the broker costs nothing.
    pub cost_checks: Vec<CostCheck>,
    pub loss: Option<Loss>,
    /// A consumer that no objective covers, and whose messages wait long.
    pub neglected: Option<String>,
    pub deployment: Deployment,
}

/// The best layout for the tenants with so many queues. Its JSON is described in `docs/results.md`.
#[derive(Serialize)]
pub(super) struct QueueCount {
    pub name: String,
    pub queues: usize,
    /// The tenants that are set apart from the buckets.
    pub apart: usize,
    /// The tenants that miss a deadline, and the most others that one's flood or outage makes miss it.
    pub late_today: usize,
    pub late_in_flood: Option<usize>,
    pub late_in_outage: Option<usize>,
    pub instances: u64,
    pub changed_settings: Vec<Change>,
    pub threads: f64,
    #[serde(serialize_with = "json::headroom")]
    pub capacity: Option<Headroom>,
}

/// Why nothing is recommended.
#[derive(Clone)]
pub(super) enum Obstacle {
    /// The layout that came closest, and what held it back.
    Closest { name: String, failure: Arc<Failure>, diagnoses: Vec<Diagnosed> },
    /// The best layout works, but not when a consumer is in trouble.
    Breach { name: String, breach: Box<StressResult> },
}

/// The messages that a design never processes, although it works.
#[derive(Clone)]
pub(super) struct Loss {
    /// The share of all messages that no consumer wants, which no layout, count or setting changes.
    pub unwanted: Option<f64>,
    /// Wanted messages, and requests that time out.
    pub wanted: Vec<Shortfall>,
}

/// The design that the search started from, unchanged.
pub(super) struct AsWritten {
    pub name: String,
    pub instances: u64,
    pub failure: MaybeFailure,
}

/// The file's first design, if nothing worked from there and something did from another.
pub(super) struct AbandonedStart {
    pub name: String,
    pub obstacle: Obstacle,
}

/// The best that one layout can do. Its JSON is described in `docs/results.md`.
#[derive(Serialize)]
pub(super) struct Choice {
    pub name: String,
    pub layout: Outline,
    /// The judgement at today's traffic.
    pub works: bool,
    pub faults: Vec<FaultResult>,
    pub meets_requirements: bool,
    pub instances: u64,
    pub destinations: usize,
    /// Each consumer's `count`, and that of each part which has its own.
    pub counts: IndexMap<String, u32>,
    /// Each consumer's share of `instances`, in all its groups and containers.
    #[serde(skip)]
    pub instances_by_consumer: IndexMap<String, u64>,
    /// The consumers whose parts are each sized by their own load.
    #[serde(skip)]
    pub by_own_load: IndexMap<String, PartCounts>,
    pub changed_settings: Vec<Change>,
    #[serde(rename = "why_it_lost")]
    pub rejection: Option<Rejection>,
    /// Only finalists have a headroom and a result.
    #[serde(serialize_with = "json::headroom")]
    pub headroom: Option<Headroom>,
    /// The result of the recommendation is on the seeds that confirmed it.
    pub result: Option<DesignResult>,
    #[serde(skip)]
    pub isolation: Option<Isolation>,
    /// One consumer's trouble breaks the objective of another.
    #[serde(skip)]
    pub breaks_objective: bool,
}

/// Who suffers when another consumer is offline.
pub(super) struct Isolation {
    /// The consumers that some outage hurts.
    pub hurt: Vec<String>,
    /// The most consumers and groups that one outage hurts.
    pub hurt_groups: usize,
}

/// Enough of a layout to describe it.
#[derive(Clone)]
pub(super) struct Outline {
    pub layout: Layout,
    pub queues: usize,
    pub topics: usize,
    pub replies: Replies,
}

/// Why a layout is not the one recommended.
pub(super) enum Rejection {
    /// No configuration passes. This is the failure of the one that came closest.
    NothingWorks(MaybeFailure),
    /// Its cheapest configuration passes at the traffic asked for, but not at today's.
    FailsToday(Arc<Failure>),
    Breach(Box<StressResult>),
    MoreInstances {
        needed: u64,
        against: u64,
    },
    /// An outage hurts these consumers, though it breaks no objective.
    LessIsolated(Vec<String>),
    MoreDestinations {
        needed: usize,
        against: usize,
    },
    MoreSettings(Vec<Change>),
    SameCost,
}

/// What becomes of the choice with every cost of the broker multiplied by `factor`.
pub(super) struct CostCheck {
    pub factor: f64,
    pub outcome: CostOutcome,
    /// Where it does not survive: each cost that changes the choice by itself, or else all together.
    pub limits: Vec<CostLimit>,
}

/// How far a cost may be from its value before the choice changes.
#[derive(Serialize)]
pub(super) struct CostLimit {
    /// A key below `[broker]`. `None` stands for all costs together.
    pub cost: Option<String>,
    /// The multiple of its value, furthest from 1, at which the choice was seen to hold.
    pub holds_to: f64,
}

impl CostCheck {
    pub fn survives(&self) -> bool {
        matches!(self.outcome, CostOutcome::StillBest)
    }
}

pub(super) enum CostOutcome {
    StillBest,
    Fails(Arc<Failure>),
    CheaperWorks { name: String, instances: u64 },
}

pub(super) enum Note {
    /// This design of the file changes more than the layout.
    OnlyLayoutTried { design: String },
    /// This design's consumers would not get what they get under `start`.
    LeftOut { design: String, start: String },
    /// These consumers are sized by `concurrency`.
    Containers(Vec<String>),
    /// This consumer has `on`, which names destinations of the start.
    TiedToDestinations(String),
    /// The destinations of this design have these keys, which the other layouts lack.
    OwnSettings { design: String, keys: Vec<String> },
    /// A remark on the workload or the profile.
    OnInput(String),
}
