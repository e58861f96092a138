//! What `stress` found, in sentences.

use indexmap::{IndexMap, IndexSet};

use super::MAX_LISTED;
use crate::analysis::search::words::shortcoming;
use crate::analysis::troubles::StressKind;
use crate::commands::stress::{Findings, StressedDesign, words};
use crate::format::{count, counted, listed, sentence};

/// The headline, and then for each design how it fails, and what the worst troubles do to it.
pub(super) fn reasons(findings: &Findings) -> Vec<String> {
    let opening = match findings.untried() {
        _ if findings.is_interrupted => partial(findings),
        0 => headline(&findings.designs) + &floods(&findings.designs),
        untried => format!(
            "This is undecided: {untried} of {} cannot be simulated, and the notes say why.",
            counted(findings.troubles, "failure")
        ),
    };
    let mut reasons = vec![opening];
    reasons.extend(findings.designs.iter().filter_map(summary));
    reasons
}

fn partial(findings: &Findings) -> String {
    let tried: usize = findings.designs.iter().map(|design| design.trials.len()).sum();
    format!(
        "This is partial: {tried} of {} and {} to the assumptions were tried, and others may do more harm.",
        counted(findings.troubles, "failure"),
        counted(findings.sensitivity.varied.len(), "change"),
    )
}

fn headline(designs: &[StressedDesign]) -> String {
    if !designs.iter().any(has_second_consumer) {
        return "There is no second consumer for a failure to hurt.".to_owned();
    }
    let mut isolating = Vec::new();
    // A design that fails anyway may have nothing left for a trouble to break.
    let mut failing_anyway = 0;
    for design in designs {
        match (design.worst(), &design.failure) {
            (None, None) => isolating.push(format!("`{}`", design.name)),
            (None, Some(_)) => failing_anyway += 1,
            (Some(_), _) => {}
        }
    }
    let count = isolating.len();
    let names = listed(isolating, MAX_LISTED);
    match (count, failing_anyway) {
        _ if failing_anyway == designs.len() => {
            "No consumer's failure hurts another further, but no design works as written."
                .into()
        }
        (0, _) if designs.len() == 1 => "One consumer's failure hurts others.".into(),
        (0, 0) => "In every design, one consumer's failure hurts others.".into(),
        (0, _) => {
            "In every design, one consumer's failure hurts others, or the design does not work as written."
                .into()
        }
        _ if count == designs.len() => format!("No consumer's failure hurts another in {names}."),
        (1, 0) => format!("Only {names} keeps each consumer's failure to itself."),
        (1, _) => format!("Only {names} works and keeps each consumer's failure to itself."),
        (_, 0) => format!("Only {names} keep each consumer's failure to itself."),
        _ => format!("Only {names} work and keep each consumer's failure to itself."),
    }
}

/// A sentence to follow the headline. It is empty where no flood was tried.
fn floods(designs: &[StressedDesign]) -> String {
    let mut reaches = Vec::new();
    for design in designs {
        if let Some(worst) = design.worst_shared(StressKind::Flood) {
            reaches.push(format!("{} in `{}`", count(worst.late_tenants as f64), design.name));
        }
    }
    if reaches.is_empty() {
        return String::new();
    }
    format!(
        " The other tenants that one tenant's flood makes late are {}.",
        listed(reaches, MAX_LISTED)
    )
}

fn has_second_consumer(design: &StressedDesign) -> bool {
    design.worst().is_some() || design.consumer_trials().any(|tried| tried.effects.len() > 1)
}

fn summary(design: &StressedDesign) -> Option<String> {
    let mut sentences = Vec::new();
    if let Some(failure) = &design.failure {
        sentences.push(format!("Even as written it {}.", shortcoming(failure)));
    }
    let shared = [StressKind::Flood, StressKind::Slow, StressKind::Burst]
        .map(|kind| design.worst_shared(kind));
    let harms = [design.worst()].into_iter().chain(shared).flatten();
    for tried in harms.filter(|tried| tried.severity().is_some()) {
        sentences.push(sentence(&words::harm(tried)));
    }
    sentences.extend(design.worst_shared(StressKind::Restart).map(words::restart));
    if sentences.is_empty() {
        return None;
    }
    Some(format!("`{}`: {}", design.name, sentences.join(" ")))
}

/// What was not tried. Each note stands once, after the designs that it is true of.
pub(super) fn notes(designs: &[StressedDesign]) -> Vec<String> {
    let mut designs_by_note = IndexMap::<String, Vec<String>>::new();
    for design in designs {
        for note in notes_on_design(design) {
            designs_by_note.entry(note).or_default().push(format!("`{}`", design.name));
        }
    }
    let mut notes = Vec::new();
    for (note, names) in designs_by_note {
        notes.push(format!("In {}, {note}", listed(names, MAX_LISTED)));
    }
    notes
}

fn notes_on_design(design: &StressedDesign) -> Vec<String> {
    let mut notes = Vec::new();
    if design.left_out > 0 {
        let troubles = design.trials.iter().map(|tried| &tried.trouble);
        let chosen = troubles.filter(|it| it.is_of_consumer || it.kind == StressKind::Burst);
        let subjects: IndexSet<_> =
            chosen.map(|trouble| format!("`{}`", trouble.subject)).collect();
        notes.push(format!(
            "only {} were tried: the busiest, and first those that share a destination. That leaves out {}.",
            listed(subjects, usize::MAX),
            counted(design.left_out, "other")
        ));
    }
    for (trouble, error) in &design.impossible {
        let kind = words::kind(trouble.kind);
        notes.push(format!(
            "`{}` {kind} cannot be simulated: {}.",
            trouble.subject,
            error.message()
        ));
    }
    notes
}
