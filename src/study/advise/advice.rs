//! What `advise` found. These types are the JSON of `advise --json`, described in `docs/advise.md`.

use indexmap::IndexMap;
use serde::Serialize;

use crate::metrics::DesignResult;
use crate::scenario::Scenario;
use crate::topology::Destination;

#[derive(Serialize)]
pub(crate) struct Advice {
    pub format: u32,
    pub scenario: String,
    pub seed: u64,
    /// The scenario has none, so "stable, nothing lost" stands in.
    pub objectives_assumed: bool,
    pub requirements: Vec<String>,
    /// The first is the headline.
    pub reasons: Vec<String>,
    pub recommended: Option<Choice>,
    /// What stands in the way, where nothing is recommended.
    pub bottleneck: Option<String>,
    /// Other layouts, the best first.
    pub runners_up: Vec<Choice>,
    pub cost_checks: Vec<CostCheck>,
    pub deployment: Option<Deployment>,
    pub notes: Vec<String>,
    pub layouts_searched: usize,
    pub runs: u32,
}

/// The best that one layout can do.
#[derive(Serialize)]
pub(crate) struct Choice {
    pub name: String,
    pub layout: String,
    pub meets_requirements: bool,
    pub instances: u64,
    pub destinations: usize,
    /// Each consumer's `count`.
    pub counts: IndexMap<String, u32>,
    pub changed_settings: Vec<String>,
    pub why_it_lost: Option<String>,
    pub headroom: Option<Headroom>,
    /// On the seeds that confirmed it. Only finalists have one.
    pub result: Option<DesignResult>,
}

#[derive(Serialize)]
pub(crate) struct Headroom {
    /// The most traffic that it was seen to hold, as a multiple of today's.
    pub times: f64,
    /// `None` if it held all that was tried.
    pub breaks_at: Option<f64>,
    pub breaks_first: Option<String>,
}

/// The choice, with every cost of the broker multiplied by `factor`.
#[derive(Serialize)]
pub(crate) struct CostCheck {
    pub factor: f64,
    pub survives: bool,
    pub outcome: String,
}

#[derive(Serialize)]
pub(crate) struct Deployment {
    /// How a message finds its destination.
    pub routing: String,
    pub destinations: Vec<Deployed>,
    /// The recommended scenario as a file, and as checked.
    #[serde(skip)]
    pub toml: String,
    #[serde(skip)]
    pub scenario: Scenario,
    #[serde(skip)]
    pub topology: Vec<Destination>,
}

/// One of [`Deployment::topology`].
#[derive(Serialize)]
pub(crate) struct Deployed {
    /// Free of the characters that mean something to a broker.
    pub name: String,
    pub kind: &'static str,
    /// `None` for every message that reaches it.
    pub accepts: Option<String>,
    pub subscriptions: Vec<Subscription>,
}

#[derive(Serialize)]
pub(crate) struct Subscription {
    pub consumer: String,
    pub instances: u32,
    /// `None` is unlimited.
    pub prefetch: Option<u32>,
    pub selector: Option<String>,
}
