//! Writes the findings of a run into its result, as sentences.

use super::judge::words as judge;
use super::run::RunFindings;
use super::verdict::words as verdict;
use super::{DesignFindings, Run};
use crate::assessment::objectives::{Assessment, words as objectives};
use crate::metrics::{DesignResult, RunResult};
use crate::problems::words as diagnoses;
use crate::scenario::Metric;

pub(crate) fn run(Run { result, findings }: Run) -> RunResult {
    with_findings(result, &findings)
}

pub(crate) fn with_findings(mut result: RunResult, findings: &RunFindings) -> RunResult {
    for (result, findings) in result.designs.iter_mut().zip(&findings.designs) {
        design(result, findings);
    }
    result.verdict.reasons = findings.verdict.iter().map(verdict::reason).collect();
    result
}

pub(crate) fn design(result: &mut DesignResult, findings: &DesignFindings) {
    result.faults = judge::faults(&findings.judgement);
    for (objective, judged) in result.objectives.iter_mut().zip(&findings.judgement.objectives) {
        objective.note = note(&Metric::in_result(&objective.metric), judged);
    }
    result.diagnoses = findings.diagnoses.iter().map(diagnoses::diagnosis).collect();
}

/// What the figure of the scenario's own run does not show of an objective's outcome.
fn note(metric: &Metric, judged: &Assessment) -> Option<String> {
    let mut clauses = Vec::new();
    if let (Some(run), Some(value)) = (judged.further_run, judged.figures.value) {
        clauses.push(format!("{}, it is {}", objectives::further_run(run), metric.show(value)));
    }
    clauses.extend(judged.miss.as_ref().and_then(objectives::note));
    clauses
        .extend(judged.uncertainty.map(|uncertainty| objectives::uncertainty(metric, uncertainty)));
    if clauses.is_empty() { None } else { Some(clauses.join("; ")) }
}
