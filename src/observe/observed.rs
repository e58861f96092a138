//! Dumps of a broker, and the two of them that are compared.

use std::time::Duration;

use super::sample::{Browsed, Destination, DestinationKey, Form, Sample};
use super::{console, jolokia};
use crate::format::millis;
use crate::order::Order;
use crate::scenario::Kind;
use crate::text::visible;
use crate::{Error, Result};

pub(crate) struct Observed {
    /// `None` where there is only one sample.
    pub before: Option<Sample>,
    pub after: Sample,
    /// The time between the two samples, if that is known.
    pub seconds: Option<f64>,
    pub browsed: Vec<Browsed>,
    /// The samples of another form, which cannot be compared with these.
    pub passed_over: Vec<String>,
}

impl Observed {
    /// The destination as the first sample has it, unless its counters have been reset since.
    pub fn earlier(&self, now: &Destination) -> Option<&Destination> {
        let then = self.before.as_ref()?.destinations.get(&now.key())?;
        (then.enqueued <= now.enqueued).then_some(then)
    }

    /// The time between the two readings of a destination, if that is known.
    pub fn seconds_between(&self, then: &Destination, now: &Destination) -> Option<f64> {
        Some(self.seconds? + now.later_s - then.later_s)
    }

    /// Takes the destinations with these `keys` from a `later` sample, in place of the second's.
    pub(super) fn extend(&mut self, mut later: Sample, keys: &[DestinationKey]) -> Result<()> {
        check_order(&self.after, &later)?;
        let later_s = seconds_between(&self.after, &later).unwrap_or(0.0);
        for key in keys {
            if let Some(mut destination) = later.destinations.swap_remove(key) {
                destination.follow_consumers(&self.after.destinations[key]);
                self.after.add(Destination { later_s, ..destination });
            }
        }
        Ok(())
    }

    /// Compares the `next` sample with the second. The destinations with the keys `kept` are still
    /// compared with the first. If the broker has restarted, `next` is left as the only sample.
    pub(super) fn advance(&mut self, next: Sample, kept: &[DestinationKey]) -> Result<()> {
        let mut before = std::mem::replace(&mut self.after, next);
        let mut first = self.before.take();
        let first_s = self.seconds.take().unwrap_or(0.0);
        self.browsed.clear();
        check_order(&before, &self.after)?;
        for (key, destination) in &mut self.after.destinations {
            if let Some(last) = before.destinations.get(key) {
                destination.follow_consumers(last);
            }
        }
        for key in kept {
            if let Some(first) = &mut first
                && let Some(destination) = first.destinations.swap_remove(key)
            {
                before.add(Destination { later_s: destination.later_s - first_s, ..destination });
            }
        }
        self.seconds = seconds_between(&before, &self.after);
        self.before = Some(before);
        Ok(())
    }

    pub fn browse_of(&self, destination: &Destination) -> Option<&Browsed> {
        if destination.kind != Kind::Queue {
            return None;
        }
        self.browsed.iter().rfind(|browsed| browsed.queue == destination.name)
    }
}

/// What has been read, in the order given.
#[derive(Default)]
pub(super) struct Dumps {
    pub samples: Vec<Sample>,
    pub browsed: Vec<Browsed>,
}

impl Dumps {
    pub fn read(&mut self, text: &str, origin: &str) -> Result<()> {
        let read = if jolokia::is_reply(text) { jolokia::read } else { console::read };
        read(text, origin, self).map_err(|error| error.context(origin))
    }

    /// Compares the first and the last sample of the most detailed form that has two. `interval`
    /// stands in where they have no clock.
    pub fn compare(self, interval: Option<Duration>) -> Result<Option<Observed>> {
        let Some(form) = self.best_form() else {
            if self.browsed.is_empty() {
                return Ok(None);
            }
            return Err(Error::bad_input("a browse has neither depths nor consumers")
                .help("give a dump of the broker with it"));
        };
        let mut series = Vec::new();
        let mut passed_over = Vec::new();
        for sample in self.samples {
            if sample.form == form {
                series.push(sample);
            } else {
                passed_over.push(sample.origin);
            }
        }
        if series.iter().all(|sample| sample.timestamp.is_some()) {
            series.order_by_key(|sample| sample.timestamp);
        }
        for pair in series.windows(2) {
            check_order(&pair[0], &pair[1])?;
        }
        let after = series.pop().expect("the form is that of a sample");
        let before = series.into_iter().next();
        let mut seconds = None;
        if let Some(before) = &before {
            seconds =
                seconds_between(before, &after).or(interval.as_ref().map(Duration::as_secs_f64));
        }
        Ok(Some(Observed { before, after, seconds, browsed: self.browsed, passed_over }))
    }

    /// The most detailed form that has two samples, or else the most detailed of all.
    fn best_form(&self) -> Option<Form> {
        let forms = self.samples.iter().map(|sample| sample.form);
        forms.max_by_key(|&form| (self.count(form) > 1, form))
    }

    fn count(&self, form: Form) -> usize {
        self.samples.iter().filter(|sample| sample.form == form).count()
    }
}

/// Uptime is the more exact clock, where both samples have it.
fn seconds_between(before: &Sample, after: &Sample) -> Option<f64> {
    if let Some((then_ms, now_ms)) = before.broker.uptime_ms.zip(after.broker.uptime_ms) {
        return Some((now_ms as f64 - then_ms as f64) / 1e3);
    }
    Some(after.timestamp? as f64 - before.timestamp? as f64)
}

/// Refuses two samples unless they show one run of one broker, at two moments in this order.
fn check_order(before: &Sample, after: &Sample) -> Result<()> {
    let both = if before.origin == after.origin {
        format!("the two samples of {}", after.origin)
    } else {
        format!("{} and {}", before.origin, after.origin)
    };
    if let (Some(one), Some(other)) = (&before.broker.name, &after.broker.name)
        && (one != other || before.make != after.make)
    {
        return Err(Error::bad_input(format!(
            "{both} are of different brokers, `{}` and `{}`",
            visible(one),
            visible(other)
        )));
    }
    if has_restarted(before, after) {
        let evidence = match after.broker.uptime_ms {
            Some(ms) => format!("at the second it had been up for {}", millis(ms as f64)),
            None => "its counters fell".to_owned(),
        };
        let has_timestamps = before.timestamp.is_some() && after.timestamp.is_some();
        let alternative = if has_timestamps { "" } else { ", or they are out of order" };
        return Err(Error::bad_input(format!(
            "the broker restarted between {both}{alternative}: {evidence}"
        ))
        .help("counters begin anew at a restart, so take two samples after it"));
    }
    let is_same_moment = match seconds_between(before, after) {
        Some(seconds) => seconds == 0.0,
        // Without a clock, only a file of tables can hold two moments.
        None => {
            before.origin == after.origin && !matches!(before.form, Form::Dstat | Form::QueueStat)
        }
    };
    if is_same_moment {
        return Err(Error::bad_input(format!("{both} are of the same moment"))
            .help("take the second about 10 s after the first"));
    }
    Ok(())
}

fn has_restarted(before: &Sample, after: &Sample) -> bool {
    if seconds_between(before, after).is_some_and(|seconds| seconds < 0.0) {
        return true;
    }
    let Some(uptime_ms) = after.broker.uptime_ms else { return counters_only_fell(before, after) };
    let Some((then, now)) = before.timestamp.zip(after.timestamp) else { return false };
    // Timestamps are rounded, by less than a second.
    uptime_ms / 1000 + 1 < now.saturating_sub(then)
}

/// One counter may have been reset by hand, so a restart shows only if none rose.
fn counters_only_fell(before: &Sample, after: &Sample) -> bool {
    let mut has_fallen = false;
    for (key, now) in &after.destinations {
        let Some(then) = before.destinations.get(key) else { continue };
        if now.enqueued > then.enqueued {
            return false;
        }
        has_fallen |= now.enqueued < then.enqueued;
    }
    has_fallen
}
