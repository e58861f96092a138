//! What a design's clients do at set times, and the steady traffic that goes on after that.
//!
//! The script does not depend on `duration`: a run may end before it does, or long after.

use std::ops::Range;

use super::Workload;
use super::plan::Pace;
use crate::engine::SimTime;
use crate::scenario::{Design, Producer, Schedule, Source};

/// A rate that stops after the run, and only after so many messages, is taken to go on. Its end is
/// too far off to simulate, and whatever works without it works with it.
const ENDLESS_MESSAGES: f64 = 100_000.0;

pub(crate) struct Script {
    /// From here on no client starts, stops, fails or changes its rate.
    pub end: SimTime,
    pub producers: Vec<ProducerScript>,
}

#[derive(Clone, Default)]
pub(crate) struct ProducerScript {
    /// When it last changes its rate, or stops.
    changes_until: SimTime,
    /// What it has sent by then, on average, with its backlog.
    messages: f64,
    /// Whether it sends for good.
    pub goes_on: bool,
    /// The rate at which it then sends. A closed loop has none, nor has a producer with `after`.
    pub lasting_per_s: f64,
    pub recording: Option<Recording>,
}

/// The replay of a trace or of a metrics export.
#[derive(Clone)]
pub(crate) struct Recording {
    pub during: Range<SimTime>,
    pub mean_per_s: f64,
}

impl Script {
    pub fn new(design: &Design, workload: &Workload) -> Self {
        let mut script = Self { end: SimTime::START, producers: Vec::new() };
        for (index, producer) in design.producers.iter().enumerate() {
            let own = ProducerScript::new(producer, &workload.plans[index].pace, workload);
            script.end = script.end.max(own.changes_until + producer.delay);
            script.producers.push(own);
        }
        let goes_on = script.traffic_goes_on();
        for (own, producer) in script.producers.iter_mut().zip(&design.producers) {
            own.goes_on |= goes_on && producer.after().is_some();
        }
        script.end = script.end.max(last_change(design));
        script
    }

    pub fn traffic_goes_on(&self) -> bool {
        self.producers.iter().any(|producer| producer.goes_on)
    }

    /// The messages that are sent until its end, on average, without those of closed loops.
    pub fn messages(&self) -> f64 {
        let mut messages = 0.0;
        for producer in &self.producers {
            let steady_s = (self.end - producer.changes_until).as_secs_f64();
            messages += producer.messages + producer.lasting_per_s * steady_s;
        }
        messages
    }

    /// The messages a second after its end, without those of closed loops.
    pub fn lasting_per_s(&self) -> f64 {
        self.producers.iter().map(|producer| producer.lasting_per_s).sum()
    }
}

impl ProducerScript {
    fn new(producer: &Producer, pace: &Pace, workload: &Workload) -> Self {
        let limit = producer.messages.map_or(f64::INFINITY, |limit| limit as f64);
        let mut script = match (&producer.source, pace) {
            (Source::Schedule(schedule), _) => {
                Self::of_schedule(producer, schedule, limit, SimTime::START + workload.duration)
            }
            (_, Pace::Trace { trace, speed }) => {
                let last_row = producer.start + trace.last.scaled(speed.recip());
                let rows = trace.rows_before((producer.stop - producer.start).scaled(*speed));
                let changes_until = last_row.min(producer.stop);
                Self { changes_until, messages: rows.min(limit), ..Self::default() }
            }
            _ if producer.stop == SimTime::NEVER => {
                let goes_on = producer.messages.is_none() && producer.after().is_none();
                Self { changes_until: producer.start, goes_on, ..Self::default() }
            }
            _ => Self { changes_until: producer.stop, ..Self::default() },
        };
        let during = producer.start..script.changes_until;
        if producer.is_recorded && !during.is_empty() {
            let mean_per_s = script.messages / (during.end - during.start).as_secs_f64();
            script.recording = Some(Recording { during, mean_per_s });
        }
        script.messages += producer.backlog as f64;
        script
    }

    fn of_schedule(producer: &Producer, schedule: &Schedule, limit: f64, run_end: SimTime) -> Self {
        let mut script = Self::default();
        let periods = schedule.periods_to_send(limit, &(producer.start..producer.stop));
        let Some((last, earlier)) = periods.split_last() else { return script };
        for period in earlier {
            script.messages += period.messages();
        }
        let ends_far_off = last.during.end > run_end && last.messages() > ENDLESS_MESSAGES;
        if last.during.end == SimTime::NEVER || ends_far_off {
            script.changes_until = last.during.start;
            script.goes_on = true;
            script.lasting_per_s = last.per_second;
        } else {
            script.changes_until = last.during.end;
            script.messages += last.messages();
        }
        script
    }
}

/// Of the consumers, the resources and the broker.
fn last_change(design: &Design) -> SimTime {
    let mut spans = design.troubles();
    spans.extend(design.consumers.iter().map(|consumer| consumer.start..consumer.stop));
    let mut times = Vec::from_iter(spans.iter().flat_map(|span| [span.start, span.end]));
    times.retain(|&time| time != SimTime::NEVER);
    times.into_iter().max().unwrap_or(SimTime::START)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::TraceCache;
    use crate::testing::file;

    #[test]
    fn a_script_ends_with_its_last_change_wherever_the_run_does() {
        let steps = "schedule = [{ at = '0s', rate = '5/s' }, { at = '90s', rate = '2/s' }]";
        let cases = [
            ("rate = '5/s'", "", 0.0, 0.0, 5.0),
            (steps, "", 90.0, 450.0, 2.0),
            ("rate = '5/s'\nmessages = 500\nbacklog = 7", "", 100.0, 507.0, 0.0),
            ("rate = '5/s'\nstop = '30d'", "", 0.0, 0.0, 5.0),
            ("rate = '5/s'\ndelay = '3s'", "", 3.0, 15.0, 5.0),
            ("rate = '5/s'", "hung = [['10s', '70s']]", 70.0, 350.0, 5.0),
        ];
        for (producer, consumer, end_s, messages, lasting_per_s) in cases {
            let text = format!(
                "duration = '60s'\n[[producer]]\nname = 'p'\n{producer}\n\
                 [[consumer]]\nname = 'c'\n{consumer}"
            );
            let scenario = file(&text).check().unwrap();
            let design = &scenario.designs[0];
            let workload = Workload::new(design, scenario.duration, &TraceCache::default());
            let script = Script::new(design, &workload.unwrap());
            let found =
                [script.end.since_start().as_secs_f64(), script.messages(), script.lasting_per_s()];
            assert_eq!(found, [end_s, messages, lasting_per_s], "{producer} {consumer}");
        }
    }
}
