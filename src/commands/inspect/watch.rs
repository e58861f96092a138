//! `--watch`: samples on, and says what changes.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::doubts::dead_letter_queues_to_browse;
use super::report::progress;
use super::{Cause, Inspected, State, inspect};
use crate::Result;
use crate::observe::{DestinationKey, Observed, System};

/// A few failures in each interval are none in some, so losses have ended only after so many.
const INTERVALS_WITHOUT_LOSS: f64 = 2.5;

/// What the user was last told of each destination that is not healthy.
#[derive(Default)]
pub(super) struct Watch {
    told: FxHashMap<DestinationKey, Told>,
    /// The destinations whose new state is in doubt, and so has not been told.
    in_doubt: Vec<DestinationKey>,
}

#[derive(Clone, Copy, PartialEq)]
struct Told {
    state: State,
    depth: u64,
}

impl Watch {
    pub fn after(report: &[Inspected<'_>]) -> Self {
        let mut watch = Self::default();
        report.iter().filter(|it| it.state() != State::Healthy).for_each(|it| watch.remember(it));
        watch
    }

    /// Takes a sample each `interval` until the process is ended. `show` gets each reading with its
    /// lines on what changed, and `tell` each failure.
    pub fn go_on(
        mut self,
        system: &mut System,
        only: Option<&str>,
        interval: Duration,
        show: impl Fn(&Observed, Vec<String>) -> Result<()>,
        tell: impl Fn(String),
    ) -> Result<std::convert::Infallible> {
        let start = Instant::now();
        loop {
            std::thread::sleep(interval);
            let read = read(system, &self.in_doubt);
            let clock = progress::clock(start.elapsed());
            let observed = system.observed()?;
            match read.and_then(|()| inspect(observed, only)) {
                Ok(all) => {
                    let changes = self.changes(&all, interval);
                    show(observed, changes.iter().map(|line| format!("{clock} {line}")).collect())?;
                }
                Err(error) => tell(format!("{clock} no reading: {}", error.message())),
            }
        }
    }

    /// A line for each destination with a new problem, and for each known one that has moved.
    fn changes(&mut self, all: &[Inspected<'_>], interval: Duration) -> Vec<String> {
        self.in_doubt.clear();
        let mut lines = Vec::new();
        for inspected in all {
            let key = inspected.flow.now.key();
            let told = self.told.get(&key).copied();
            let earlier = told.map_or(State::Healthy, |told| told.state);
            let state = inspected.state();
            let intervals = inspected.flow.seconds.unwrap_or(0.0) / interval.as_secs_f64();
            let was_losing =
                matches!(earlier.cause(), Some(Cause::DeadLettering | Cause::MessagesDropped));
            let may_go_on = was_losing && intervals < INTERVALS_WITHOUT_LOSS;
            if state != earlier && (may_go_on || inspected.is_in_doubt(interval.as_secs_f64())) {
                self.in_doubt.push(key);
                continue;
            }
            let has_moved =
                told.is_some_and(|told| told != Told { state, depth: inspected.flow.now.depth });
            if has_moved || (told.is_none() && inspected.raises_alarm()) {
                lines.push(progress::line(inspected, earlier));
                self.remember(inspected);
            }
        }
        lines
    }

    fn remember(&mut self, inspected: &Inspected<'_>) {
        let now = inspected.flow.now;
        match inspected.state() {
            State::Healthy => self.told.remove(&now.key()),
            state => self.told.insert(now.key(), Told { state, depth: now.depth }),
        };
    }
}

fn read(system: &mut System, in_doubt: &[DestinationKey]) -> Result<()> {
    system.read_next(in_doubt)?;
    // Without the browse, the dead letters are told as of unknown origin.
    _ = system.browse(&dead_letter_queues_to_browse(system.observed()?)?);
    Ok(())
}
