//! What to use where, in sentences: "Above about 12,000/s, use 8 to 32 queues."

use indexmap::IndexMap;

use super::dimension::{Dimension, Nature, Step};
use super::view::{Slice, View, spread};
use crate::format;
use crate::metrics::DesignResult;
use crate::report::document::Block;
use crate::scenario::{Kind, Quantity};
use crate::study::sweep::result::{Choice, Winner};

/// Sentences about more rows, or more stretches of one row, would not be read.
const MOST_ROWS: usize = 6;
const MOST_STRETCHES: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Health {
    Fine,
    /// An objective.
    Missing,
    Unstable,
}

impl Health {
    pub fn of(design: &DesignResult) -> Self {
        match (design.unstable, design.objectives.iter().all(|it| it.met)) {
            (true, _) => Self::Unstable,
            (false, false) => Self::Missing,
            (false, true) => Self::Fine,
        }
    }
}

/// The choices along the axis of circumstances, with the other axes held still.
pub(super) struct Series<'v> {
    /// What is held still; empty if nothing is.
    pub title: String,
    /// One without a step, if the knob is the only axis.
    pub choices: Vec<(Option<&'v Step>, &'v Choice)>,
}

impl View<'_> {
    /// The axis along which the advice changes.
    pub(super) fn circumstance(&self) -> Option<&Dimension> {
        if self.has_knob { self.y.as_ref() } else { Some(&self.x) }
    }

    pub(super) fn series<'v>(&'v self) -> Vec<Series<'v>> {
        let along_y = |slice: &'v Slice| {
            let choices = self
                .rows(usize::MAX)
                .into_iter()
                .filter_map(|y| Some((y, self.choice(slice, None, y)?)));
            Series { title: slice.title.clone(), choices: choices.collect() }
        };
        let along_x = |slice: &'v Slice, y: Option<&Step>| {
            let choices = self
                .x
                .steps
                .iter()
                .filter_map(|x| Some((Some(x), self.choice(slice, Some(x), y)?)));
            let row =
                self.y.as_ref().zip(y).map(|(axis, y)| format!("{} = {}", axis.name, y.label));
            let parts =
                row.into_iter().chain((!slice.title.is_empty()).then(|| slice.title.clone()));
            Series { title: Vec::from_iter(parts).join(", "), choices: choices.collect() }
        };
        let mut all: Vec<_> = match self.has_knob {
            true => self.slices.iter().map(along_y).collect(),
            false => self
                .slices
                .iter()
                .flat_map(|slice| self.rows(MOST_ROWS).into_iter().map(move |y| along_x(slice, y)))
                .collect(),
        };
        all.retain(|series| !series.choices.is_empty());
        let kept: Vec<_> = spread(all.len(), 2 * MOST_ROWS).collect();
        all.into_iter()
            .enumerate()
            .filter(|(index, _)| kept.contains(index))
            .map(|(_, it)| it)
            .collect()
    }

    pub(super) fn result_of(&self, winner: &Winner) -> &DesignResult {
        let designs = &self.result.points[winner.point].designs;
        designs.iter().find(|it| it.name == winner.design).expect("a winner ran at its point")
    }

    pub(super) fn health(&self, choice: &Choice) -> Health {
        choice
            .winners
            .iter()
            .map(|it| Health::of(self.result_of(it)))
            .min()
            .unwrap_or(Health::Unstable)
    }

    /// The places of the winning values of the knob among its steps, in order.
    pub(super) fn ranks<'w>(&self, winners: impl IntoIterator<Item = &'w Winner>) -> Vec<usize> {
        let place = |winner: &Winner| self.result.points[winner.point].coordinates[self.x.index];
        let places: Vec<_> =
            winners.into_iter().filter(|it| it.value.is_some()).map(place).collect();
        (0..self.x.steps.len()).filter(|&rank| places.contains(&self.x.steps[rank].place)).collect()
    }

    /// `` `hashed` with 8 to 32 queues, or `topic` ``.
    pub(super) fn winners(&self, choice: &Choice) -> String {
        let mut by_values = IndexMap::<Option<String>, Vec<String>>::new();
        for name in &self.designs {
            let own: Vec<_> = choice.winners.iter().filter(|it| it.design == *name).collect();
            if !own.is_empty() {
                let values = self.values(name, &self.ranks(own));
                by_values.entry(values).or_default().push(format!("`{name}`"));
            }
        }
        let describe = |(values, names): (Option<String>, Vec<String>)| match values {
            Some(values) if self.designs.len() == 1 => values,
            Some(values) if names.len() == self.designs.len() => {
                format!("any design with {values}")
            }
            Some(values) => format!("{} with {values}", format::joined(&names, "or")),
            None => format::joined(&names, "or"),
        };
        Vec::from_iter(by_values.into_iter().map(describe)).join(", or ")
    }

    fn values(&self, design: &str, ranks: &[usize]) -> Option<String> {
        let label = |rank: usize| self.x.steps[rank].label.clone();
        let run = |run: &[usize]| match *run {
            [first, .., last] => format!("{} to {}", label(first), label(last)),
            _ => label(run[0]),
        };
        let runs = ranks.chunk_by(|a, b| self.x.is_numeric() && a + 1 == *b).map(run);
        let values = format::joined(&runs.collect::<Vec<_>>(), "or");
        let is_topic =
            self.scenario.designs.iter().any(|it| it.name == design && it.kind == Kind::Topic);
        let plural = if values == "1" { "" } else { "s" };
        (!ranks.is_empty()).then(|| match self.x.key.rsplit('.').next() {
            Some("buckets") => {
                format!("{values} {}{plural}", if is_topic { "topic" } else { "queue" })
            }
            _ => format!("{} = {values}", self.x.name),
        })
    }

    /// To follow "Above about 12,000/s, ".
    fn advice(&self, choice: &Choice) -> String {
        let winners = self.winners(choice);
        let is_contest = self.has_knob || self.designs.len() > 1;
        let all_tie = !self.has_knob && choice.winners.len() == self.designs.len();
        match (self.health(choice), is_contest) {
            (Health::Unstable, true) => "nothing that was tried keeps up".to_owned(),
            (Health::Unstable, false) => format!("{winners} is unstable"),
            (Health::Missing, true) if all_tie => "no design meets the objectives".to_owned(),
            (Health::Missing, true) => {
                format!("nothing meets the objectives; the least bad is {winners}")
            }
            (Health::Missing, false) => format!("{winners} keeps up, but misses an objective"),
            (Health::Fine, true) if all_tie => "the designs cannot be told apart".to_owned(),
            (Health::Fine, true) => format!("use {winners}"),
            (Health::Fine, false) if self.scenario.objectives.is_empty() => {
                format!("{winners} keeps up")
            }
            (Health::Fine, false) => format!("{winners} meets the objectives"),
        }
    }

    /// One for each stretch of the axis over which the advice stays the same.
    fn sentences(&self, series: &Series) -> Vec<String> {
        let advised: Vec<_> =
            series.choices.iter().map(|&(step, choice)| (step, self.advice(choice))).collect();
        let Some(axis) = self.circumstance() else {
            return advised.iter().map(|(_, advice)| sentence(advice)).collect();
        };
        let steps: Vec<_> = advised.iter().filter_map(|(step, _)| *step).collect();
        let (mut start, mut sentences) = (0, Vec::new());
        for stretch in advised.chunk_by(|a, b| a.1 == b.1) {
            let range = start..start + stretch.len();
            start = range.end;
            sentences.push(sentence(&format!(
                "{}, {}",
                whereabouts(axis, &steps, range),
                stretch[0].1
            )));
        }
        if sentences.len() > MOST_STRETCHES {
            let more = sentences.drain(MOST_STRETCHES - 1..sentences.len() - 1).count();
            sentences.insert(
                MOST_STRETCHES - 1,
                format!("The advice changes {more} more times; best.csv has them all."),
            );
        }
        sentences
    }
}

pub(super) fn conclusion(view: &View) -> Vec<Block> {
    let all: Vec<_> =
        view.series().iter().map(|it| (it.title.clone(), view.sentences(it))).collect();
    let Some((_, first)) = all.first() else { return Vec::new() };
    let is_uniform = all.iter().all(|(_, sentences)| sentences == first);
    let subject = match (view.has_knob, view.designs.len()) {
        (true, _) => format!("The best value of `{}`", view.x.key),
        (false, 1) => "Whether the design holds".to_owned(),
        (false, _) => "The best design".to_owned(),
    };
    let (headline, reasons) = match view.circumstance() {
        _ if is_uniform && first.len() <= 2 => (first.join(" "), Vec::new()),
        Some(axis) if is_uniform => {
            (format!("{subject} depends on `{}`.", axis.key), first.clone())
        }
        _ => {
            let paragraph = |(title, sentences): &(String, Vec<String>)| {
                format!("With {title}: {}", sentences.join(" "))
            };
            (
                format!("{subject} depends on the other settings."),
                all.iter().map(paragraph).collect(),
            )
        }
    };
    let has_boundary =
        all.iter().flat_map(|(_, sentences)| sentences).any(|it| it.contains(" about "));
    let caveat = "\"About\" is halfway between two neighbouring values that were tried. Add values there to narrow it.";
    vec![
        Block::Conclusion { headline, reasons },
        Block::Paragraph(if has_boundary { caveat } else { "" }.to_owned()),
    ]
}

/// Where on `axis` the steps in `range` lie: `above about 12,000/s`.
fn whereabouts(axis: &Dimension, steps: &[&Step], range: std::ops::Range<usize>) -> String {
    let (name, own) = (&axis.name, &steps[range.clone()]);
    let is_rate = axis.nature == Nature::Figure(Quantity::Rate);
    let boundary = |after: usize| {
        axis.nature.show(between(
            steps[after - 1].position,
            steps[after].position,
            axis.is_logarithmic(),
        ))
    };
    let is_continuous = matches!(axis.nature, Nature::Number | Nature::Figure(_));
    let place = match (own, range.start > 0, range.end < steps.len()) {
        (_, false, true) if is_continuous => format!("below about {}", boundary(range.end)),
        (_, true, false) if is_continuous => format!("above about {}", boundary(range.start)),
        (_, true, true) if is_continuous => {
            format!("from about {} to {}", boundary(range.start), boundary(range.end))
        }
        ([first, .., last], ..) if axis.is_numeric() => {
            format!("from {} to {}", first.label, last.label)
        }
        _ => format!(
            "at {}",
            format::joined(&own.iter().map(|step| step.label.clone()).collect::<Vec<_>>(), "or")
        ),
    };
    if is_rate && name == "rate" { place } else { format!("with `{name}` {place}") }
}

/// The middle, with two digits or as many as it takes to lie between the two.
fn between(low: f64, high: f64, by_ratio: bool) -> f64 {
    let middle = if by_ratio { (low * high).sqrt() } else { low.midpoint(high) };
    let mut rounded = (1..16).filter_map(|decimals| format!("{middle:.decimals$e}").parse().ok());
    rounded.find(|&it| low < it && it < high).unwrap_or(middle)
}

fn sentence(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}
