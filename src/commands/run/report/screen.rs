//! A run in one screen.

use super::{Report, baseline, explanation, overview, titled};
use crate::metrics::{DesignResult, RunResult};
use crate::render::document::Label;
use crate::render::screen::{CommandLine, Problem, Screen};
use crate::text::set_arguments;

impl Report {
    pub fn screen(&self, again: &CommandLine) -> Screen {
        let result = &self.result;
        let mut conclusion = result.verdict.reasons.clone();
        let table = match &self.baseline {
            Some(gate) => {
                conclusion.splice(0..0, baseline::conclusion(&gate.comparison));
                baseline::table(&gate.comparison)
            }
            None => overview::at_a_glance(result),
        };
        let next = match best_that_works(result) {
            Some(best) => {
                ("To learn how much traffic it takes", again.on_design("capacity", &best.name))
            }
            None => ("To search for a design that works", again.of("advise")),
        };
        Screen {
            heading: titled(result),
            conclusion,
            table,
            problem: worst_problem(result, again),
            notes: result.notes.clone(),
            next,
        }
    }
}

fn best_that_works(result: &RunResult) -> Option<&DesignResult> {
    let mut working = result.designs.iter().filter(|design| design.works);
    let best = working.clone().find(|design| Some(&design.name) == result.verdict.best.as_ref());
    best.or(working.next())
}

/// The first diagnosis of the first design that fails, or else of any, with its best fix.
fn worst_problem(result: &RunResult, again: &CommandLine) -> Option<Problem> {
    let diagnosed = result.designs.iter().filter(|design| !design.diagnoses.is_empty());
    let design = diagnosed.min_by_key(|design| design.works)?;
    let diagnosis = &design.diagnoses[0];
    let mut notice = explanation::notice(&Label::from(&design.name), diagnosis);
    notice.remedies.truncate(1);
    let on_design = again.on_design("run", &design.name);
    let command =
        diagnosis.fixes.first().map(|fix| format!("{on_design} {}", set_arguments(&fix.set)));
    Some(Problem { notice, command })
}
