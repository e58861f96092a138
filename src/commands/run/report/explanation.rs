//! What the figures mean: objectives and diagnoses.

use indexmap::IndexSet;

use super::cells::{labelled, moment};
use super::ranking::left_out;
use crate::format;
use crate::metrics::{Diagnosis, ObjectiveOutcome, ObjectiveResult, RunResult};
use crate::problems::words as problems;
use crate::render::document::{Block, Cell, Label, Notice, Table, Tone};
use crate::scenario::{Metric, Subject};

/// A group of rows for each objective, with a row for each design.
pub(super) fn objectives(result: &RunResult) -> Table {
    let mut goals = IndexSet::new();
    let mut shows_worst = false;
    for design in &result.designs {
        for objective in &design.objectives {
            goals.insert(goal(objective));
            shows_worst |= worst_case(objective).is_some();
        }
    }
    let mut table = Table::new("", ["value", "outcome"]);
    if shows_worst {
        table.columns.push("worst".into());
    }
    for wanted in goals {
        table.group(&wanted);
        for (label, design) in labelled(result) {
            let found = design.objectives.iter().find(|objective| goal(objective) == wanted);
            let Some(objective) = found else { continue };
            let mut outcome = outcome(objective);
            if let Some(note) = &objective.note {
                outcome.aside = format!("({})", table.footnotes.len() + 1);
                table.footnotes.push(format!("{} {note}", outcome.aside));
            }
            let mut cells = vec![value(objective), outcome];
            if shows_worst {
                cells.push(worst_case(objective).unwrap_or_default().into());
            }
            table.row(label, cells);
        }
    }
    table
}

fn value(objective: &ObjectiveResult) -> Cell {
    match objective.value {
        Some(value) => Metric::in_result(&objective.metric).show(value).into(),
        None => format::ABSENT.into(),
    }
}

/// The figure that the verdict rests on, which may be that of a further run.
pub(super) fn judged_value(objective: &ObjectiveResult) -> Cell {
    let figure = objective.judged_value.or(objective.value);
    let text = figure.map(|figure| Metric::in_result(&objective.metric).show(figure));
    Cell::toned(text.unwrap_or(format::ABSENT.into()), outcome(objective).tone)
}

fn outcome(objective: &ObjectiveResult) -> Cell {
    match objective.outcome {
        ObjectiveOutcome::Met => Cell::toned("met", Tone::Good),
        ObjectiveOutcome::Undecided => Cell::toned("undecided", Tone::Doubtful),
        ObjectiveOutcome::Missed => Cell::toned("missed", Tone::Bad),
    }
}

/// Whose figure the value is, and of which span, unless there is only one.
fn worst_case(objective: &ObjectiveResult) -> Option<String> {
    let worst = objective.worst.as_ref()?;
    match &objective.deadline {
        Some(deadline) if deadline.every_ms.is_some() => {
            Some(format!("{}, from {}", worst.consumer, moment(worst.from_ms)))
        }
        Some(deadline) if deadline.groups < 2 => None,
        _ => Some(worst.consumer.clone()),
    }
}

/// What an objective asks for: `p99 latency of refunds at most 500 ms`.
pub(super) fn goal(objective: &ObjectiveResult) -> String {
    let metric = Metric::in_result(&objective.metric);
    if let (Some(deadline), Some(share)) = (&objective.deadline, objective.min) {
        let mut consumer = match (&metric.subject, &deadline.per) {
            (Subject::Consumer(name), Some(property)) => format!("{name} of each {property}"),
            (Subject::Consumer(name), None) => name.clone(),
            (_, Some(property)) => format!("each {property}"),
            (_, None) => "each consumer".to_owned(),
        };
        if let Some(condition) = &deadline.condition {
            consumer += &format!(" where {condition}");
        }
        let share = format::share(share);
        let within = format::millis(deadline.within_ms);
        let mut goal = format!("{share} of the messages for {consumer} done within {within}");
        if let Some(from) = &deadline.from {
            goal += &format!(" of the send by {from}");
        }
        if let Some(every_ms) = deadline.every_ms {
            goal += &format!(", in every {}", format::millis(every_ms));
        }
        return goal;
    }
    let label = metric.label();
    match (objective.min, objective.max) {
        (Some(min), Some(max)) => {
            format!("{label} from {} to {}", metric.show(min), metric.show(max))
        }
        (Some(min), None) => format!("{label} at least {}", metric.show(min)),
        (None, Some(max)) => format!("{label} at most {}", metric.show(max)),
        (None, None) => label,
    }
}

/// At most `limit` diagnoses of one kind for each design, so that a flood of one kind hides no other.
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
            notice(&label, diagnosis).merge_into(&mut notices);
        }
    }
    let mut blocks = vec![Block::Notices(notices)];
    blocks.extend(left_out(hidden, "of the same kinds").map(Block::Paragraph));
    blocks
}

pub(super) fn notice(design: &Label, diagnosis: &Diagnosis) -> Notice {
    let (fixes, other_trials) = problems::trials(diagnosis);
    Notice {
        subject: Some(design.clone()),
        title: format!("{}, from {}", problems::title(diagnosis.kind), moment(diagnosis.since_ms)),
        text: diagnosis.summary.clone(),
        remedies: [fixes, diagnosis.remedies.clone(), other_trials].concat(),
    }
}

#[cfg(test)]
mod tests {
    use crate::ScenarioFile;
    use crate::render::terminal;

    #[test]
    fn the_text_leads_with_the_verdict_and_names_the_worst_tenant_without_a_path() {
        let scenario = "duration = '20s'\nreplications = 1\nbroker.profile = 'ideal'
            [[producer]]\nname = 'p'\nrate = '40/s'\narrivals = 'constant'\nproperties.t.cycle = [1, 2, 2, 2]
            [[consumer]]\nname = 'c'\nselector = 't = {t}'\neach.t = [1, 2]\nservice = '50ms'
            [[objective]]\nwithin = '500ms'
            [[objective]]\nmetric = 'consumers.*.latency_ms.p99'\nmax = '1s'";
        let scenario = ScenarioFile::from_toml(scenario, "a.toml").unwrap().check().unwrap();
        let result = crate::run(&scenario).unwrap();
        let text = terminal::render(&crate::commands::run::report::in_full(&result));
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        let worst = &result.designs[0].consumers[0].worst.as_ref().unwrap().name;
        assert!(text.find(&result.verdict.reasons[0]).unwrap() < text.find("Designs").unwrap());
        let deadline = "99% of the messages for each consumer done within 500 ms";
        for phrase in [deadline, "150%", &format!("c single {worst} ")] {
            assert!(text.contains(phrase), "{phrase}: {text}");
        }
        assert!(!text.contains("_ms") && !text.contains("consumers."), "{text}");
    }
}
