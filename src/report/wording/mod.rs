//! Writes the findings of a run or a sweep into its result, as sentences.

pub(super) mod diagnoses;
pub(super) mod metric;
pub(super) mod objectives;
pub(super) mod search;
pub(super) mod service;
pub(crate) mod sweep;
pub(super) mod verdict;

use crate::metrics::{DesignResult, RunResult};
use crate::study::sweep::Swept;
use crate::study::sweep::result::SweepResult;
use crate::study::{DesignFindings, Run};

pub(crate) fn run(Run { mut result, findings }: Run) -> RunResult {
    for (result, findings) in result.designs.iter_mut().zip(&findings.designs) {
        design(result, findings);
    }
    result.verdict.reasons = findings.verdict.iter().map(verdict::reason).collect();
    result
}

pub(crate) fn sweep(Swept { mut result, reasons, made_steady, .. }: Swept) -> SweepResult {
    result.notes.extend(sweep::made_steady(&made_steady));
    for (choice, reasons) in result.best.iter_mut().zip(reasons) {
        choice.reasons = reasons.iter().map(verdict::reason).collect();
    }
    result
}

pub(super) fn design(result: &mut DesignResult, findings: &DesignFindings) {
    for (objective, found) in result.objectives.iter_mut().zip(&findings.assessments) {
        let doubt = || found.doubt.map(|doubt| objectives::doubt(&objective.metric, doubt));
        objective.note = found.miss.as_ref().and_then(objectives::note).or_else(doubt);
    }
    result.diagnoses =
        findings.diagnoses.iter().map(|it| diagnoses::diagnosis(it, findings.broker)).collect();
}
