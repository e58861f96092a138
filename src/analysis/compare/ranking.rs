//! Whether one design beats another: first on working at all, then on service, then on cost.

use crate::analysis::verdict::reason::{Cost, Difference, Lead, Measure};
use crate::analysis::verdict::scorecard::Scorecard;
use crate::assessment::paired::Tolerance;
use crate::assessment::service::Party;
use crate::metrics::CHANCE;

/// A latency has to change by this much to count, whatever the ratio.
pub(super) const MIN_LATENCY_CHANGE_MS: f64 = 0.2;
/// How often chance may name a winner among equal designs, over all the comparisons made. The rest of
/// [`CHANCE`] is kept for differences that are not quite normal.
const FALSE_WINNER: f64 = 0.6 * CHANCE;
/// A lead that chance gives this many times as often wins nothing, but keeps the other design from winning.
const PLAUSIBLE: f64 = 10.0;
/// Where each design leads somewhere, one's largest lead must be this many times the other's.
const DECISIVE_TRADE: f64 = 1.5;

/// How the first of two designs ranks against the second.
pub(crate) enum Ranking {
    Beats(Lead),
    /// It cannot win, as the second may be better in this.
    Trails(Option<Difference>),
    Level,
}

/// What is compared, in order. The first step that tells two designs apart decides.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Works,
    FailedGroups,
    Stability,
    Undone,
    Objectives,
    Losses,
    Throughput,
    Latency,
    Cost(Cost),
}

const STEPS: [Step; 12] = [
    Step::Works,
    Step::FailedGroups,
    Step::Stability,
    Step::Undone,
    Step::Objectives,
    Step::Losses,
    Step::Throughput,
    Step::Latency,
    Step::Cost(Cost::Instances),
    Step::Cost(Cost::Processor),
    Step::Cost(Cost::Threads),
    Step::Cost(Cost::Destinations),
];

impl Measure {
    /// The step in which it counts.
    fn step(&self) -> Step {
        match *self {
            Self::Abandoned(_) => Step::Stability,
            Self::Undone(_) | Self::LeftOut => Step::Undone,
            Self::Objective(_) => Step::Objectives,
            Self::Lost(_) | Self::Unwanted => Step::Losses,
            Self::TimePerMessage => Step::Throughput,
            Self::P99(_) | Self::Mean(_) | Self::WorstGroup(_) => Step::Latency,
            Self::Cost(cost) => Step::Cost(cost),
        }
    }

    /// Whether it is of one consumer among many. Such measures share half of the allowed error, so that
    /// many consumers do not blunt the comparison of the whole.
    fn is_of_one_consumer(&self) -> bool {
        match self {
            Self::Abandoned(party)
            | Self::Undone(party)
            | Self::Lost(party)
            | Self::P99(party)
            | Self::Mean(party) => {
                matches!(party, Party::Consumer(_))
            }
            other => matches!(other, Self::WorstGroup(_)),
        }
    }
}

impl Step {
    /// The least difference that counts. `src/analysis/README.md` lists these.
    fn tolerance(self) -> Tolerance {
        match self {
            Self::Works | Self::FailedGroups | Self::Stability | Self::Undone => {
                Tolerance::Share { times: 1.0, least: 0.01 }
            }
            Self::Objectives => Tolerance::Ratio { times: 1.05, least: 1e-9 },
            Self::Losses => Tolerance::Share { times: 1.1, least: 1e-4 },
            Self::Throughput => Tolerance::Ratio { times: 1.05, least: 0.0 },
            Self::Latency => Tolerance::Ratio { times: 1.05, least: MIN_LATENCY_CHANGE_MS },
            Self::Cost(Cost::Instances) => Tolerance::Ratio { times: 1.0, least: 0.5 },
            Self::Cost(Cost::Processor) => Tolerance::Ratio { times: 1.1, least: 0.01 },
            Self::Cost(Cost::Threads) => Tolerance::Ratio { times: 1.25, least: 10.0 },
            Self::Cost(Cost::Destinations) => Tolerance::Ratio { times: 2.0, least: 20.0 },
        }
    }
}

/// `designs` is how many are compared in all.
pub(crate) fn rank(first: &Scorecard, second: &Scorecard, designs: usize) -> Ranking {
    let pair = Pair::new(first, second, designs);
    for step in STEPS {
        match pair.rank(step) {
            Ranking::Level => {}
            decided => return decided,
        }
    }
    Ranking::Level
}

struct Pair<'a> {
    first: &'a Scorecard,
    second: &'a Scorecard,
    /// The chance of error allowed to each comparison of the whole design (Bonferroni).
    error_for_whole: f64,
    /// The chance of error allowed to each comparison of one consumer.
    error_for_consumer: f64,
}

/// A figure in which one design is clearly worse than another.
struct Gap {
    size: f64,
    difference: Difference,
}

impl<'a> Pair<'a> {
    fn new(first: &'a Scorecard, second: &'a Scorecard, designs: usize) -> Self {
        let mut of_whole = 0.0_f64;
        let mut of_consumers = 0.0_f64;
        for (measure, figure) in &first.figures {
            if second.value(measure).is_none_or(|value| value == figure.value) {
                continue;
            }
            if measure.is_of_one_consumer() {
                of_consumers += 1.0;
            } else {
                of_whole += 1.0;
            }
        }
        // Each of the other designs can lead or trail.
        let each_way = FALSE_WINNER / 2.0 / (designs - 1) as f64;
        Self {
            first,
            second,
            error_for_whole: each_way / 2.0 / of_whole.max(1.0),
            error_for_consumer: each_way / 2.0 / of_consumers.max(1.0),
        }
    }

    fn rank(&self, step: Step) -> Ranking {
        let Self { first, second, .. } = *self;
        let behind = self.largest_gap(step, first, second, PLAUSIBLE);
        match step {
            Step::Works => return self.rank_by_judgement(),
            Step::FailedGroups => return self.rank_by_failed_groups(),
            Step::Stability => {
                return match (first.is_stable(), second.is_stable()) {
                    (false, true) => Ranking::Trails(None),
                    // Throwing a backlog away is no better than keeping it.
                    (true, false) if behind.is_none() => Ranking::Beats(Lead::Stability),
                    _ => Ranking::Level,
                };
            }
            Step::Objectives if first.surely_misses_fewer_than(second) => {
                return Ranking::Beats(Lead::Objectives);
            }
            Step::Objectives if second.surely_misses_fewer_than(first) => {
                return Ranking::Trails(None);
            }
            Step::Objectives if second.meets_objectives() && !first.meets_objectives() => {
                return Ranking::Trails(None);
            }
            Step::Throughput
                if first.delivers_fewer_copies_than(second) || first.is_sent_less_than(second) =>
            {
                return Ranking::Trails(None);
            }
            // A saving does not make up for service that may be worse, however unsure that is.
            Step::Cost(_) if self.seems_to_serve_worse() => return Ranking::Trails(None),
            _ => {}
        }
        match (self.largest_gap(step, second, first, 1.0), behind) {
            (Some(ahead), None) => {
                Ranking::Beats(Lead::Figure { ahead: ahead.difference.into(), behind: None })
            }
            (Some(ahead), Some(behind)) if ahead.size >= DECISIVE_TRADE * behind.size => {
                let behind = Some(behind.difference.into());
                Ranking::Beats(Lead::Figure { ahead: ahead.difference.into(), behind })
            }
            (_, Some(behind)) => Ranking::Trails(Some(behind.difference)),
            (None, None) => Ranking::Level,
        }
    }

    fn rank_by_judgement(&self) -> Ranking {
        let (first, second) = (&self.first.judgement, &self.second.judgement);
        if first.works() && !second.works() {
            Ranking::Beats(Lead::Works)
        } else if (second.works() && !first.works()) || (first.fails() && !second.fails()) {
            Ranking::Trails(None)
        } else {
            Ranking::Level
        }
    }

    fn rank_by_failed_groups(&self) -> Ranking {
        let own = self.first.judgement.failed_groups();
        let other = self.second.judgement.failed_groups();
        if own.are_surely_fewer_than(other) {
            Ranking::Beats(Lead::FailedGroups { own: own.all, other: other.all })
        } else if other.are_surely_fewer_than(own) {
            Ranking::Trails(None)
        } else {
            Ranking::Level
        }
    }

    /// Whether some figure of the first design's service is worse by enough to matter.
    fn seems_to_serve_worse(&self) -> bool {
        for (measure, figure) in &self.first.figures {
            if !matches!(measure, Measure::Cost(_))
                && self.first.is_held_to(measure)
                && let Some(other) = self.second.figures.get(measure)
                && figure.above(other, measure.step().tolerance(), true).is_some()
            {
                return true;
            }
        }
        false
    }

    /// Where `worse` is furthest above `better`, with `leeway` times the allowed chance of error.
    fn largest_gap(
        &self,
        step: Step,
        worse: &Scorecard,
        better: &Scorecard,
        leeway: f64,
    ) -> Option<Gap> {
        let is_random = worse.is_random || better.is_random;
        let mut largest: Option<(f64, &Measure)> = None;
        for (measure, figure) in &worse.figures {
            if measure.step() == step
                && worse.is_held_to(measure)
                && let Some(other) = better.figures.get(measure)
                && let Some(excess) = figure.above(other, step.tolerance(), is_random)
                && excess.chance < (leeway * self.allowed_error(measure)).min(FALSE_WINNER)
                && largest.is_none_or(|(size, _)| excess.size > size)
            {
                largest = Some((excess.size, measure));
            }
        }
        let (size, measure) = largest?;
        let figure = &worse.figures[measure];
        let other = &better.figures[measure];
        let difference = Difference {
            measure: measure.clone(),
            worse: figure.value,
            better: other.value,
            interval: figure.interval_above(other),
            shortfall: worse.shortfalls.get(measure).cloned(),
        };
        Some(Gap { size, difference })
    }

    fn allowed_error(&self, measure: &Measure) -> f64 {
        if measure.is_of_one_consumer() { self.error_for_consumer } else { self.error_for_whole }
    }
}
