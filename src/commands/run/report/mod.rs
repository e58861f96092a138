//! The report of one run: what the terminal, the page and the summary say, and in which order.

pub(crate) mod assumptions;
mod baseline;
mod breakdown;
mod cells;
mod data;
pub(crate) mod diagram;
pub(crate) mod drawing;
mod explanation;
mod incidents;
mod labels;
mod overview;
mod ranking;
#[cfg(test)]
pub(crate) mod samples;
mod screen;
mod stages;
#[cfg(test)]
mod tests;
mod timelines;
mod totals;
mod waits;
pub(crate) mod workbench;

pub(crate) use self::cells::{falls_behind, margin};
use self::ranking::FEW;
pub(crate) use self::timelines::over_buckets;
pub(crate) use self::totals::tail;
pub(crate) use self::waits::{held_up, mostly};
use crate::analysis::compare::baseline::Comparison;
use crate::format;
use crate::metrics::{DesignResult, RunResult};
use crate::model::sim::Plan;
use crate::render::answer::{Answer, Saveable};
use crate::render::document::{Block, Document, Notice, Table};
use crate::render::terminal;
use crate::scenario::Scenario;
use crate::traffic::topology::Destination;

/// How many consumers, producers or destinations the page's tables show: about a screenful.
const MANY: usize = 20;

/// The answer of `run`.
pub(crate) struct Report {
    /// With the length that it ran for, and only the designs that finished.
    pub scenario: Scenario,
    pub result: RunResult,
    /// The destinations of each design.
    pub destinations: Vec<Vec<Destination>>,
    /// What the checks found without simulating.
    pub findings: Vec<Notice>,
    pub baseline: Option<Gate>,
}

/// The run against a stored one.
pub(crate) struct Gate {
    pub comparison: Comparison,
    /// Whether the answer is no if a design is worse.
    pub is_enforced: bool,
}

#[derive(serde::Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    result: &'a RunResult,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<&'a Comparison>,
}

impl Answer for Report {
    fn json(&self) -> impl serde::Serialize {
        Json { result: &self.result, baseline: self.baseline.as_ref().map(|gate| &gate.comparison) }
    }

    fn text(&self) -> String {
        let mut document = in_full(&self.result);
        self.add_baseline(&mut document);
        terminal::render(&document)
    }

    fn is_unmet(&self) -> bool {
        let is_worse = |gate: &Gate| gate.is_enforced && gate.comparison.is_worse();
        let meets_no_objectives = !self.scenario.objectives.is_empty() && !self.result.any_works();
        meets_no_objectives || self.baseline.as_ref().is_some_and(is_worse)
    }
}

impl Saveable for Report {
    const JSON: &'static str = "result.json";
    const DATA_FILES: &'static [&'static str] = &[
        "summary.csv",
        "timeseries.csv",
        "depths.csv",
        "latencies.csv",
        "incidents.csv",
        "latency.hlog",
    ];

    fn data_files(&self) -> Vec<(&'static str, Vec<u8>)> {
        vec![
            ("summary.csv", data::summary(&self.result)),
            ("timeseries.csv", data::time_series(&self.result)),
            ("depths.csv", data::depth_series(&self.result)),
            ("latencies.csv", data::latency_series(&self.result)),
            ("incidents.csv", data::incidents(&self.result)),
            ("latency.hlog", data::histogram_log(&self.result)),
        ]
    }

    fn page(&self) -> Document {
        let result = &self.result;
        let mut page = self.opening(FEW);
        page.lead_with(Some(timelines::depth(result)));
        let close_ups = incidents::close_ups(result);
        page.folded_section("Incidents up close", close_ups.into_iter().map(Block::Chart));
        page.folded_section("Charts", charts(result));
        page.folded_section("Designs", self.diagrams());
        self.add_tables(&mut page);
        page
    }

    fn summary(&self) -> Document {
        let mut summary = self.opening(FEW / 2);
        let mut blocks = Vec::new();
        for (title, table) in main_tables(&self.result, FEW) {
            blocks.push(Block::Folded(title.to_owned(), vec![Block::Table(table)]));
        }
        summary.section("Tables", blocks);
        summary
    }
}

impl Report {
    pub fn new(
        scenario: &Scenario,
        plans: &[Plan],
        result: RunResult,
        findings: Vec<Notice>,
    ) -> Self {
        let mut scenario = scenario.clone();
        scenario.designs.truncate(result.designs.len());
        let destinations = plans.iter().map(|plan| plan.topology.destinations.clone()).collect();
        Self { scenario, result, destinations, findings, baseline: None }
    }

    /// The verdict, and then the findings, with at most `limit` diagnoses of one kind.
    fn opening(&self, limit: usize) -> Document {
        let result = &self.result;
        let mut document = titled(result);
        self.add_baseline(&mut document);
        let mut verdict = Vec::from_iter(Block::conclusion(&result.verdict.reasons));
        verdict.push(Block::Table(overview::at_a_glance(result)));
        verdict.push(Block::titled("Objectives", explanation::objectives(result)));
        document.section("Verdict", verdict);

        let mut diagnoses = explanation::diagnoses(result, limit);
        if result.designs.iter().all(went_well) {
            let reassurance = "The simulation saw nothing go wrong in any design.";
            diagnoses.push(Block::Paragraph(reassurance.into()));
        }
        let checks = Block::Notices(self.findings.clone());
        let findings = vec![
            Block::titled("Incidents", incidents::table(result, incidents::MAX_CLOSE_UPS)),
            Block::Titled("Seen in the simulation".into(), diagnoses),
            Block::Titled("Found without simulating".into(), vec![checks]),
            Block::Titled("Notes".into(), vec![Block::List(result.notes.clone())]),
        ];
        document.section("Findings", findings);
        document
    }

    fn add_tables(&self, page: &mut Document) {
        let result = &self.result;
        let mut blocks = Vec::new();
        for (title, table) in main_tables(result, MANY) {
            blocks.push(Block::titled(title, table));
        }
        blocks.push(Block::titled("Producers", breakdown::producers(result, MANY)));
        blocks.push(Block::titled("Destinations", breakdown::destinations(result, MANY)));
        page.folded_section("Tables", blocks);
        page.folded_section("Assumptions", assumptions::blocks(&self.scenario));
    }

    fn add_baseline(&self, document: &mut Document) {
        let Some(Gate { comparison, .. }) = &self.baseline else { return };
        let conclusion = Block::conclusion(&baseline::conclusion(comparison));
        let table = Block::Table(baseline::table(comparison));
        document.section("Against the baseline", conclusion.into_iter().chain([table]));
    }

    pub fn diagrams(&self) -> Vec<Block> {
        let mut blocks = Vec::new();
        for (index, result) in self.result.designs.iter().enumerate() {
            let design = &self.scenario.designs[index];
            blocks.extend(stages::chart(index, design, result).map(Block::Chart));
            let chart = diagram::chart(index, design, &self.destinations[index], result);
            blocks.push(Block::Chart(chart));
        }
        blocks
    }
}

/// What the terminal shows with `--full`: the news, the figures, and then what they mean.
pub(crate) fn in_full(result: &RunResult) -> Document {
    let mut document = titled(result);
    document.section("In short", result.verdict.reasons.first().cloned().map(Block::Paragraph));
    document.section("Designs", [Block::Table(overview::side_by_side(result))]);
    document.section("Consumers", [Block::Table(breakdown::consumers(result, FEW))]);
    document.section("From end to end", [Block::Table(stages::table(result, FEW))]);
    document.section("Resources", [Block::Table(breakdown::resources(result, FEW))]);
    document.section("Slowest groups", [Block::Table(breakdown::worst_groups(result, FEW))]);
    if !result.designs.iter().all(went_well) {
        document.section("Where the time went", [Block::Table(waits::table(result, FEW))]);
    }
    document.section("Incidents", [Block::Table(incidents::table(result, FEW))]);
    document.section("Requests and replies", [Block::Table(breakdown::requests(result, FEW))]);
    document.section("Time to drain", [Block::Table(breakdown::drains(result, FEW))]);
    document.section("Objectives", [Block::Table(explanation::objectives(result))]);
    document.section("Diagnoses", explanation::diagnoses(result, FEW));
    document.section("Notes", [Block::List(result.notes.clone())]);
    document.section("Verdict", Block::conclusion(&result.verdict.reasons));
    document
}

fn titled(result: &RunResult) -> Document {
    let mut length = format!("{} simulated", format::millis(result.duration_ms));
    if result.warmup_ms > 0.0 {
        length += &format!(" ({} of it warm-up)", format::millis(result.warmup_ms));
    }
    let replications = format::counted(result.replications as usize, "replication");
    let subtitle = format!("{length}, {replications}, seed {}", result.seed);
    Document::new(result.scenario.as_str(), subtitle)
}

fn went_well(design: &DesignResult) -> bool {
    design.works && design.diagnoses.is_empty() && design.incidents.is_empty()
}

/// The tables that both the page and the summary have, by their titles.
fn main_tables(result: &RunResult, limit: usize) -> [(&'static str, Table); 8] {
    [
        ("Side by side", overview::side_by_side(result)),
        ("Consumers", breakdown::consumers(result, limit)),
        ("From end to end", stages::table(result, limit)),
        ("Resources", breakdown::resources(result, limit)),
        ("Slowest groups", breakdown::worst_groups(result, limit)),
        ("Where the time went", waits::table(result, limit)),
        ("Requests and replies", breakdown::requests(result, limit)),
        ("Time to drain", breakdown::drains(result, limit)),
    ]
}

fn charts(result: &RunResult) -> Vec<Block> {
    let charts = [
        timelines::latency(result),
        waits::chart(result),
        timelines::consumer_depth(result),
        totals::destination_depth(result),
        Some(timelines::rates(result)),
        totals::percentiles(result),
        totals::consumer_latency(result),
        totals::outcomes(result),
        totals::processor_by_cause(result),
        timelines::processor(result),
        Some(timelines::threads(result)),
    ];
    charts.into_iter().flatten().map(Block::Chart).collect()
}
