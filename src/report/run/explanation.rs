//! What the figures mean: objectives, diagnoses and the verdict.

use indexmap::IndexSet;

use super::breakdown::{left_out, moment};
use super::labelled;
use crate::format;
use crate::metrics::{ObjectiveOutcome, ObjectiveResult, RunResult, Verdict};
use crate::report::document::{Block, Cell, Notice, Table, Tone};
use crate::report::wording::{diagnoses, metric};

pub(crate) fn verdict(verdict: &Verdict) -> Option<Block> {
    let (headline, reasons) = verdict.reasons.split_first()?;
    Some(Block::Conclusion { headline: headline.clone(), reasons: reasons.to_vec() })
}

pub(super) fn objectives(result: &RunResult) -> Table {
    let mut table = Table::new("", ["value", "outcome"]);
    let all = result.designs.iter().flat_map(|design| &design.objectives);
    for goal in all.map(wording).collect::<IndexSet<_>>() {
        table.group(goal.as_str());
        for (label, design) in labelled(result) {
            let Some(objective) = design.objectives.iter().find(|o| wording(o) == goal) else {
                continue;
            };
            let value = objective.value.map(|value| format::metric(&objective.metric, value));
            let mut outcome = match objective.outcome {
                ObjectiveOutcome::Met => Cell::toned("met", Tone::Good),
                ObjectiveOutcome::Undecided => Cell::toned("undecided", Tone::Doubtful),
                ObjectiveOutcome::Missed => Cell::toned("missed", Tone::Bad),
            };
            if let Some(note) = &objective.note {
                outcome.aside = format!("({})", table.footnotes.len() + 1);
                table.footnotes.push(format!("{} {note}", outcome.aside));
            }
            table.row(label, [value.as_deref().unwrap_or(format::ABSENT).into(), outcome]);
        }
    }
    table
}

fn wording(objective: &ObjectiveResult) -> String {
    let show = |bound| format::metric(&objective.metric, bound);
    let bounds = match (objective.min.map(show), objective.max.map(show)) {
        (Some(min), Some(max)) => format!(" from {min} to {max}"),
        (Some(min), None) => format!(" at least {min}"),
        (None, Some(max)) => format!(" at most {max}"),
        (None, None) => String::new(),
    };
    format!("{}{bounds}", metric::label(&objective.metric))
}

/// At most `limit` of one kind for each design, so that a flood of one kind hides no other.
pub(super) fn diagnoses(result: &RunResult, limit: usize) -> Vec<Block> {
    let mut notices = Vec::new();
    let mut hidden = 0;
    for (label, design) in labelled(result) {
        let mut kinds_shown = Vec::new();
        for diagnosis in &design.diagnoses {
            if kinds_shown.iter().filter(|&&kind| kind == diagnosis.kind).count() == limit {
                hidden += 1;
                continue;
            }
            kinds_shown.push(diagnosis.kind);
            let notice = Notice {
                subject: Some(label.clone()),
                title: format!(
                    "{}, from {}",
                    diagnoses::title(diagnosis.kind),
                    moment(diagnosis.since_ms)
                ),
                text: diagnosis.summary.clone(),
                remedies: diagnosis.remedies.clone(),
            };
            notice.merge_into(&mut notices);
        }
    }
    let more = left_out(hidden, "of the same kinds").map(Block::Paragraph);
    [Block::Notices(notices)].into_iter().chain(more).collect()
}
