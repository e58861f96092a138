//! What to use where, in sentences: "From 4,000/s to 16,000/s, use 8 to 32 queues."

use indexmap::IndexMap;

use super::dimension::{Dimension, Step, ValueKind};
use super::series::{Health, Series, bottleneck, is_doubtful};
use super::view::{View, joined_titles};
use crate::assessment::growth::backlog_is_unsent;
use crate::commands::run::report::mostly;
use crate::commands::sweep::result::{Choice, WithoutEffect};
use crate::commands::sweep::warnings::{WHY_WITHOUT_EFFECT, without_effect};
use crate::format::{self, sentence};
use crate::metrics::{DesignResult, DiagnosisKind, FaultKind};
use crate::order::Order;
use crate::render::document::Block;
use crate::scenario::{Kind, Quantity};

/// More sentences about one series would not be read.
const MAX_SENTENCES: usize = 8;

/// The verdict on the whole sweep. It is empty if no point finished.
pub(super) fn conclusion(view: &View) -> Vec<Block> {
    let unchanged = &view.result.without_effect;
    let mut warnings: Vec<_> = unchanged.iter().map(without_effect).collect();
    if !unchanged.is_empty() {
        warnings.push(WHY_WITHOUT_EFFECT.to_owned());
    }
    // Advice would name values that were never in force.
    if let Some(index) = unchanged.iter().position(|axis| axis.everywhere && is_x_or_y(view, axis))
    {
        return vec![Block::Conclusion { headline: warnings.remove(index), reasons: warnings }];
    }
    let mut advice = Vec::new();
    for series in view.series() {
        advice.push(Advice { sentences: sentences(view, &series), title: series.title });
    }
    if advice.is_empty() {
        return Vec::new();
    }
    let (mut headline, mut reasons) = summed_up(view, &advice);
    if let Some(index) = unchanged.iter().position(|axis| is_x_or_y(view, axis)) {
        headline = format!("{} {headline}", warnings.remove(index));
    }
    reasons.extend(warnings);
    reasons.extend(doubts(view));
    reasons.extend(losses(view));
    vec![Block::Conclusion { headline, reasons }]
}

fn is_x_or_y(view: &View, axis: &WithoutEffect) -> bool {
    view.y.iter().chain([&view.x]).any(|shown| shown.key == axis.key)
}

/// What is said of one series.
struct Advice {
    title: String,
    sentences: Vec<String>,
}

/// A headline for the `advice` on all series, and the details that it leaves out.
fn summed_up(view: &View, advice: &[Advice]) -> (String, Vec<String>) {
    let first = &advice[0].sentences;
    let is_uniform = advice.iter().all(|other| other.sentences == *first);
    if is_uniform && first.len() <= 2 {
        return (first.join(" "), Vec::new());
    }
    let subject = if view.has_chosen_key() {
        format!("The best value of `{}`", view.x.key)
    } else if view.has_several_designs() {
        "What to use".to_owned()
    } else {
        "Whether the design works".to_owned()
    };
    if is_uniform && let Some(axis) = view.advice_axis() {
        return (format!("{subject} depends on `{}`.", axis.key), first.clone());
    }
    let mut paragraphs = Vec::new();
    for Advice { title, sentences } in advice {
        paragraphs.push(format!("With {title}: {}", sentences.join(" ")));
    }
    (format!("{subject} depends on the other settings."), paragraphs)
}

fn doubts(view: &View) -> Option<String> {
    let choices = view.result.best.iter();
    let count = choices.filter(|choice| is_doubtful(view.result_of(&choice.winners[0]))).count();
    if count == 0 {
        return None;
    }
    Some(format!(
        "{}, the best has not settled or is undecided. A longer `duration` or more \
         `replications` would tell.",
        in_so_many_comparisons(view, count)
    ))
}

/// A design can be the best there is, and still lose messages.
fn losses(view: &View) -> Option<String> {
    let mut losses = Vec::new();
    for choice in &view.result.best {
        let mut diagnoses = view.result_of(&choice.winners[0]).diagnoses.iter();
        losses.extend(diagnoses.find(|diagnosis| diagnosis.kind == DiagnosisKind::MessageLoss));
    }
    let first = &losses.first()?.summary;
    let comparisons = in_so_many_comparisons(view, losses.len());
    Some(format!("{comparisons}, even the best loses messages. In the first: {first}"))
}

fn in_so_many_comparisons(view: &View, count: usize) -> String {
    let all = format::counted(view.result.best.len(), "comparison");
    format!("In {} of {all}", format::count(count as f64))
}

/// Why each row's best is the best.
pub(super) fn reasons(view: &View) -> Vec<String> {
    let mut items = Vec::new();
    for series in view.series() {
        for entry in series.sample(MAX_SENTENCES) {
            let place = match view.advice_axis().zip(entry.step) {
                Some((axis, step)) => joined_titles(&axis.setting(step), &series.title),
                None => series.title.clone(),
            };
            let reasons = &entry.choice.reasons;
            let reasons = reasons[..reasons.len().min(2)].join(" ");
            items.push(if place.is_empty() { reasons } else { format!("At {place}: {reasons}") });
        }
    }
    items
}

/// A sentence for each stretch of the axis over which the advice stays the same.
fn sentences(view: &View, series: &Series) -> Vec<String> {
    let advice: Vec<_> = series.entries.iter().map(|entry| advice(view, entry.choice)).collect();
    let Some(axis) = view.advice_axis() else { return vec![sentence(&advice[0])] };
    let steps: Vec<_> = series.entries.iter().filter_map(|entry| entry.step).collect();
    let mut sentences = Vec::new();
    let mut start = 0;
    for same in advice.chunk_by(String::eq) {
        let end = start + same.len();
        sentences.push(sentence(&format!("{}, {}", stretch(axis, &steps[start..end]), same[0])));
        start = end;
    }
    if sentences.len() > MAX_SENTENCES {
        let hidden = MAX_SENTENCES - 1..sentences.len() - 1;
        let note =
            format!("The advice changes {} more times; best.csv has them all.", hidden.len());
        sentences.splice(hidden, [note]);
    }
    sentences
}

/// To follow "At 16,000/s, ".
fn advice(view: &View, choice: &Choice) -> String {
    let winners = winners(view, choice);
    let first = view.result_of(&choice.winners[0]);
    let health = view.health(choice);
    if !view.has_chosen_key() && !view.has_several_designs() {
        return match health {
            Health::Fine => format!("{winners} works"),
            Health::Undecided => format!("it is undecided whether {winners} works"),
            Health::Fails => format!("{winners} {}", how_it_fails(first)),
            Health::Unstable => format!("{winners} is unstable: {}", why_unstable(first)),
        };
    }
    let all_tie = !view.has_chosen_key() && choice.winners.len() == view.designs.len();
    match health {
        Health::Fine if all_tie => "the designs cannot be told apart".to_owned(),
        Health::Fine => format!("use {winners}"),
        Health::Undecided => format!("nothing is shown to work; the likeliest is {winners}"),
        Health::Fails if all_tie => "no design works".to_owned(),
        Health::Fails => format!("nothing works; the least bad is {winners}"),
        Health::Unstable => format!("nothing that was tried keeps up: {}", why_unstable(first)),
    }
}

fn how_it_fails(design: &DesignResult) -> &'static str {
    match design.faults[0].kind {
        FaultKind::Growth => "leaves messages waiting for good, or fills the broker",
        FaultKind::Loss => "loses messages",
        FaultKind::Objective | FaultKind::Undecided => "misses an objective",
    }
}

fn why_unstable(design: &DesignResult) -> String {
    match bottleneck(design) {
        Some((name, consumer)) if consumer.load >= 1.0 => format!("`{name}` is overloaded"),
        Some((name, consumer)) => match &consumer.waits {
            Some(waits) => format!("the messages for `{name}` pile up, {}", mostly(waits)),
            None => format!("the messages for `{name}` pile up"),
        },
        None if backlog_is_unsent(design) => "the producers fall behind".to_owned(),
        None if design.messages.zombies > 0.0 => "zombies pile up".to_owned(),
        None => "messages pile up".to_owned(),
    }
}

/// `` `hashed` with 8 to 32 queues, or `topic` ``.
pub(super) fn winners(view: &View, choice: &Choice) -> String {
    let mut designs_by_values = IndexMap::<Option<String>, Vec<String>>::new();
    for &design in &view.designs {
        if choice.winners.iter().any(|winner| winner.design == design) {
            let values = winning_values(view, choice, design);
            designs_by_values.entry(values).or_default().push(format!("`{design}`"));
        }
    }
    let mut alternatives = Vec::new();
    for (values, designs) in designs_by_values {
        alternatives.push(match values {
            Some(values) if !view.has_several_designs() => values,
            Some(values) if designs.len() == view.designs.len() => {
                format!("any design with {values}")
            }
            Some(values) => format!("{} with {values}", format::joined(&designs, "or")),
            None => format::joined(&designs, "or"),
        });
    }
    alternatives.join(", or ")
}

/// The values of the chosen key with which `design` wins: `8 to 32 queues`, `count = 2 or 4`.
fn winning_values(view: &View, choice: &Choice, design: &str) -> Option<String> {
    let axis = &view.x;
    let mut steps = Vec::new();
    for winner in &choice.winners {
        if winner.design == design {
            steps.push(view.winning_step(winner)?);
        }
    }
    steps.order();
    let mut ranges = Vec::new();
    for neighbours in steps.chunk_by(|a, b| axis.is_numeric() && a + 1 == *b) {
        let first = &axis.steps[neighbours[0]].label;
        ranges.push(match *neighbours {
            [_, .., last] => format!("{first} to {}", axis.steps[last].label),
            _ => first.clone(),
        });
    }
    let values = format::joined(&ranges, "or");
    if axis.key.rsplit('.').next() != Some("buckets") {
        return Some(format!("{} = {values}", axis.name));
    }
    let own = view.scenario.designs.iter().find(|own| own.name == design);
    let noun = own.map_or(Kind::Queue, |own| own.kind).noun();
    let plural = if values == "1" { "" } else { "s" };
    Some(format!("{values} {noun}{plural}"))
}

/// Where on `axis` these neighbouring `steps` lie. It claims nothing of the values beyond them, as
/// the advice may change anywhere before the next one that was tried.
fn stretch(axis: &Dimension, steps: &[&Step]) -> String {
    let place = match steps {
        [first, .., last] if axis.is_numeric() => format!("from {} to {}", first.label, last.label),
        _ => {
            let labels: Vec<_> = steps.iter().map(|step| step.label.clone()).collect();
            format!("at {}", format::joined(&labels, "or"))
        }
    };
    // The unit of a rate says what it is.
    if axis.kind == ValueKind::Figure(Quantity::Rate) && axis.name == "rate" {
        return place;
    }
    format!("with `{}` {place}", axis.name)
}
