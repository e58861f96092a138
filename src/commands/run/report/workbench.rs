//! The parts of a run's report, for the workbench to arrange.

use super::cells::{count, labelled};
use super::ranking::{FEW, left_out};
use super::{Report, baseline, explanation, incidents, overview, timelines, titled};
use crate::analysis::compare::baseline::{Baseline, DesignChange, NOTABLE_CHANGE, Outcome};
use crate::metrics::{DesignResult, RunResult};
use crate::order::Order;
use crate::problems::words as problems;
use crate::render::answer::Offer;
use crate::render::chart::Chart;
use crate::render::document::{Block, Cell, Document, Label, Notice, Row, Table};
use crate::scenario::{Metric, Subject};

/// A diagnosis, and the fixes that were simulated and help. The notice has its other remedies.
pub(crate) struct Problem {
    pub notice: Notice,
    pub fixes: Vec<Offer>,
}

impl Report {
    /// What the terminal's screen begins with.
    pub fn verdict(&self) -> Vec<Block> {
        let mut blocks = Vec::from_iter(Block::conclusion(&self.result.verdict.reasons));
        blocks.push(Block::Table(overview::at_a_glance(&self.result)));
        blocks.push(Block::List(self.result.notes.clone()));
        blocks
    }

    /// The consumer whose figure decides the first objective that some design misses.
    pub fn deciding_consumer(&self) -> Option<String> {
        let objective = overview::deciding_objectives(&self.result)?
            .into_iter()
            .max_by_key(|objective| !objective.met)?;
        match (&objective.worst, Metric::in_result(&objective.metric).subject) {
            (Some(worst), _) => Some(worst.consumer.clone()),
            (None, Subject::Consumer(name)) => Some(name),
            _ => None,
        }
    }

    pub fn timelines(&self) -> Vec<Chart> {
        let charts = [Some(timelines::depth(&self.result)), timelines::latency(&self.result)];
        charts.into_iter().flatten().collect()
    }

    /// The first few of each design, beginning with the designs that fail, and what is said of the rest.
    pub fn problems(&self) -> (Vec<Problem>, Option<String>) {
        let mut designs = labelled(&self.result);
        designs.order_by_key(|(_, design)| design.works);
        let mut found = Vec::new();
        let mut hidden = 0;
        for (label, design) in designs {
            hidden += design.diagnoses.len().saturating_sub(FEW);
            for diagnosis in design.diagnoses.iter().take(FEW) {
                let mut notice = explanation::notice(&label, diagnosis);
                let (sentences, _) = problems::trials(diagnosis);
                notice.remedies.drain(..sentences.len());
                let mut fixes = Vec::new();
                for (text, fix) in sentences.into_iter().zip(&diagnosis.fixes) {
                    fixes.push(Offer { text, action: "Apply", set: fix.set.clone() });
                }
                found.push(Problem { notice, fixes });
            }
        }
        (found, left_out(hidden, "problems"))
    }

    /// What comes after the problems.
    pub fn details(&self) -> Document {
        let result = &self.result;
        let mut document = titled(result);
        document.section("Found without simulating", [Block::Notices(self.findings.clone())]);
        document.folded_section("Objectives", [Block::Table(explanation::objectives(result))]);
        document.folded_section("Incidents", [Block::Table(incidents::table(result, FEW))]);
        self.add_tables(&mut document);
        document
    }
}

/// A group of rows for each design that has changed, which begins with whether it works.
pub(crate) fn before_and_after(
    before: &RunResult,
    after: &RunResult,
    is_random: bool,
) -> Vec<Block> {
    let comparison = Baseline::of(before).compare(after, is_random, NOTABLE_CHANGE);
    let mut table = Table::new("", ["before", "after", "change", ""]);
    let mut unchanged = Vec::new();
    for change in &comparison.designs {
        let old_name = change.renamed_from.as_ref().unwrap_or(&change.name);
        let Some(old) = before.designs.iter().find(|old| old.name == *old_name) else { continue };
        let Some(index) = after.designs.iter().position(|new| new.name == change.name) else {
            continue;
        };
        let new = &after.designs[index];
        let rows = changed_rows(change, old, new);
        let [worked, works] = [old, new].map(overview::works);
        if rows.is_empty() && worked.text == works.text {
            unchanged.push(change.name.clone());
            continue;
        }
        table.group(Label::design(index, &new.name));
        table.rows.push(unjudged_row("works", worked, works));
        table.rows.extend(rows);
    }
    let mut remarks = Vec::new();
    for (what, names) in
        [("No clear change", &unchanged), ("New", &comparison.added), ("Gone", &comparison.removed)]
    {
        remarks.extend(baseline::quoted(names.iter()).map(|names| format!("{what}: {names}.")));
    }
    vec![Block::Table(table), Block::Paragraph(remarks.join(" "))]
}

/// The figures that the comparison marks, and the costs that differ.
fn changed_rows(change: &DesignChange, old: &DesignResult, new: &DesignResult) -> Vec<Row> {
    let marked = change.figures.iter().filter(|figure| figure.outcome != Outcome::Same);
    let mut rows = Vec::from_iter(marked.map(baseline::row));
    let costs = [
        ("instances", [old.broker.instances, new.broker.instances]),
        ("destinations", [old.broker.destinations, new.broker.destinations]),
        ("threads", [old.broker.threads, new.broker.threads]),
    ];
    for (name, figures) in costs {
        let [was, is] = figures.map(count);
        if was.text != is.text {
            rows.push(unjudged_row(name, was, is));
        }
    }
    rows
}

fn unjudged_row(name: &str, before: Cell, after: Cell) -> Row {
    Row::Cells(name.into(), vec![before, after, Cell::default(), Cell::default()])
}
