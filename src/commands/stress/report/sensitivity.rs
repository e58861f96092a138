//! Whether the verdict stands when the assumptions are varied, in words and as JSON.

use serde::Serialize;

use super::MAX_LISTED;
use crate::commands::stress::sensitivity::{Input, OnlyTogether, Sensitivity, Variation, Verdict};
use crate::format::{ABSENT, listed, number};
use crate::render::document::{Block, Cell, Table, Tone};
use crate::scenario::{Change, Scenario};

/// The most changes that one sentence names.
const MAX_CHANGES_LISTED: usize = 4;

#[derive(Serialize)]
pub(super) struct SensitivityReport<'a> {
    winner: Option<&'a str>,
    /// Whether no variation overturns the winner. `None` without a winner.
    holds: Option<bool>,
    /// The designs that work as written and under every variation.
    always_work: Vec<&'a str>,
    variations: Vec<VariationReport<'a>>,
    #[serde(skip)]
    pub reasons: Vec<String>,
    #[serde(skip)]
    varies_each_cost: bool,
}

#[derive(Serialize)]
struct VariationReport<'a> {
    change: String,
    set: &'a [Change],
    winner: Option<&'a str>,
    failing: Vec<&'a str>,
    /// Another design wins, or the winner no longer works.
    flips: bool,
    /// The winner or the failing designs are not those of the scenario as written.
    #[serde(skip)]
    differs: bool,
}

impl<'a> VariationReport<'a> {
    fn new(scenario: &'a Scenario, variation: &'a Variation, as_written: &Verdict) -> Self {
        let winner = variation.verdict.best.as_deref();
        let failing = failing_designs(scenario, &variation.verdict);
        let failing_anyway = failing_designs(scenario, as_written);
        let flips = match as_written.best.as_deref() {
            Some(usual_winner) => {
                let is_beaten = winner.is_some() && winner != Some(usual_winner);
                is_beaten
                    || (failing.contains(&usual_winner) && !failing_anyway.contains(&usual_winner))
            }
            None => false,
        };
        let differs = winner != as_written.best.as_deref() || failing != failing_anyway;
        Self {
            change: describe(variation),
            set: &variation.verdict.set,
            winner,
            failing,
            flips,
            differs,
        }
    }
}

impl<'a> SensitivityReport<'a> {
    /// Unless every variation was tried, which `is_complete` says, it draws no conclusion.
    pub fn new(scenario: &'a Scenario, found: &'a Sensitivity, is_complete: bool) -> Self {
        let mut report = Self {
            winner: found.as_written.best.as_deref(),
            holds: None,
            always_work: Vec::new(),
            variations: Vec::new(),
            reasons: Vec::new(),
            varies_each_cost: found.only_together.is_none(),
        };
        for variation in &found.varied {
            report.variations.push(VariationReport::new(scenario, variation, &found.as_written));
        }
        if is_complete {
            report.conclude(scenario, found);
        }
        report
    }

    fn conclude(&mut self, scenario: &'a Scenario, found: &Sensitivity) {
        if self.winner.is_some() {
            self.holds = Some(!self.variations.iter().any(|variation| variation.flips));
        }
        let mut working = Vec::new();
        for (design, failure) in scenario.designs.iter().zip(&found.as_written.failures) {
            if failure.is_none() {
                working.push(design.name.as_str());
                if self.failures(&design.name) == 0 {
                    self.always_work.push(&design.name);
                }
            }
        }
        if !self.variations.is_empty() {
            if scenario.designs.len() > 1 {
                self.reasons.push(self.on_winner());
            }
            self.reasons.push(self.on_requirements(&working));
        }
        if found.only_together == Some(OnlyTogether::TooLarge) {
            self.reasons.push(
                "The scenario is large, so the broker's costs were only varied together.".into(),
            );
        }
    }

    pub fn variations(&self) -> usize {
        self.variations.len()
    }

    /// Under how many variations the design fails.
    pub fn failures(&self, design: &str) -> usize {
        self.variations.iter().filter(|variation| variation.failing.contains(&design)).count()
    }

    fn on_winner(&self) -> String {
        let mut flips = Vec::new();
        let mut ties = Vec::new();
        let mut decided = Vec::new();
        for variation in &self.variations {
            let change = variation.change.clone();
            match variation.winner {
                _ if variation.flips => flips.push(change),
                None => ties.push(change),
                Some(_) => decided.push(change),
            }
        }
        let Some(winner) = self.winner else {
            if decided.is_empty() {
                return "`run` names no single winner, nor does it under any change to the assumptions."
                    .into();
            }
            return format!(
                "`run` names no single winner. It would with {}.",
                listed(decided, MAX_CHANGES_LISTED)
            );
        };
        let overturning = if flips.is_empty() {
            format!("none of {} changes to the assumptions", self.variations.len())
        } else {
            listed(flips, MAX_CHANGES_LISTED)
        };
        let mut text = format!("The winner of `run`, `{winner}`, is overturned by {overturning}.");
        if !ties.is_empty() {
            text += &format!(" It is too close to call with {}.", listed(ties, MAX_CHANGES_LISTED));
        }
        text
    }

    /// `working` work as written.
    fn on_requirements(&self, working: &[&str]) -> String {
        if working.is_empty() {
            return "No design works as written.".to_owned();
        }
        if self.always_work.is_empty() {
            let mut breaking = Vec::new();
            for variation in &self.variations {
                if variation.failing.iter().any(|name| working.contains(name)) {
                    breaking.push(variation.change.clone());
                }
            }
            let breaking = listed(breaking, MAX_CHANGES_LISTED);
            return format!(
                "Each design fails under at least one change to the assumptions: see {breaking}."
            );
        }
        let names = listed(self.always_work.iter().map(|name| format!("`{name}`")), MAX_LISTED);
        let work = if self.always_work.len() == 1 { "works" } else { "work" };
        format!("{names} {work} under every change to the assumptions.")
    }

    /// Unless `in_full`, the table has only the variations that change something.
    pub fn blocks(&self, in_full: bool) -> Vec<Block> {
        let mut table =
            Table { prose: true, ..Table::new("with", ["best design", "designs that fail"]) };
        for variation in &self.variations {
            if !in_full && !variation.differs {
                continue;
            }
            let tone = if variation.flips { Tone::Bad } else { Tone::Plain };
            let winner = Cell::toned(variation.winner.unwrap_or("too close to call"), tone);
            let failing = match &variation.failing[..] {
                [] => ABSENT.to_owned(),
                names => listed(names.iter().copied().map(str::to_owned), MAX_LISTED),
            };
            table.row(variation.change.replace('`', ""), [winner, failing.into()]);
        }
        let how =
            if self.varies_each_cost { "each alone and all together" } else { "all together" };
        let mut method = format!(
            "The broker's measured costs were varied by 35% and its assumed ones halved and doubled, \
             {how}. So were service times, by a quarter, and producers' connections, eightfold."
        );
        let all = self.variations.len();
        let same = all - table.rows.len();
        if same > 0 {
            method += &format!(" The outcome stays the same under {same} of the {all} changes.");
        }
        vec![Block::Paragraph(method), Block::Table(table)]
    }
}

fn failing_designs<'a>(scenario: &'a Scenario, verdict: &Verdict) -> Vec<&'a str> {
    let mut failing = Vec::new();
    for (design, failure) in scenario.designs.iter().zip(&verdict.failures) {
        if failure.is_some() {
            failing.push(design.name.as_str());
        }
    }
    failing
}

fn describe(variation: &Variation) -> String {
    let factor = number(variation.factor.unwrap_or(1.0));
    match &variation.input {
        Input::AllCosts if variation.is_higher => "all costs higher".to_owned(),
        Input::AllCosts => "all costs lower".to_owned(),
        Input::Broker(key) => format!("`{key}` × {factor}"),
        Input::Service => format!("service times × {factor}"),
        Input::Connections => format!("connections × {factor}"),
    }
}
