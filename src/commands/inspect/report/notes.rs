//! What the samples cannot show, and which of the input went unused.

use crate::commands::inspect::{Gap, Inspected};
use crate::format::{counted, listed};
use crate::observe::{Extent, Form, Observed, Sample};
use crate::vendor::Vendor;

/// A list of names has at most this many parts, of which the last may be a count of the rest.
const MAX_LISTED: usize = 4;

pub(super) fn limits_of_reading(observed: &Observed, destinations: &[Inspected]) -> Vec<String> {
    let mut notes = Vec::from_iter(extent(&observed.after));
    if observed.before.is_none() {
        let note = "One sample has no rates. It cannot tell a draining backlog from overload, nor a \
                    hung consumer from one that is slow with a large prefetch. Give a second, taken \
                    10 s or more after it.";
        notes.push(note.to_owned());
    } else if observed.seconds.is_none() {
        let note = "These dumps have no clock, so there are no rates. --interval says how far apart \
                    they were taken.";
        notes.push(note.to_owned());
    }
    if let Some(totals) = totals_only(observed.after.form) {
        notes.push(totals.to_owned());
    } else if let Some(names) =
        names_where(destinations, |it| !it.flow.knows_consumers() && it.flow.now.depth > 0)
    {
        notes.push(unlisted_consumers(observed, &names));
    }
    if observed.before.is_some()
        && let Some(names) = names_where(destinations, |inspected| inspected.flow.then.is_none())
    {
        notes.push(format!(
            "Only the second sample counts for {names}: the first has no such destination, or its \
             counters were reset."
        ));
    }
    if let Some(names) = names_where(destinations, |inspected| inspected.flow.now.scheduled > 0) {
        notes.push(format!(
            "The depth of {names} leaves out scheduled messages that are not due yet."
        ));
    }
    if let Some(names) =
        names_where(destinations, |inspected| inspected.coverage.gap == Gap::Unknown)
    {
        notes.push(format!("Whether the selectors of {names} leave a gap could not be decided."));
    }
    let mut unknown_queues = Vec::new();
    for browse in &observed.browsed {
        if observed.after.queue(&browse.queue).is_none() {
            unknown_queues.push(format!("`{}`", browse.queue));
        }
    }
    if let Some(names) = list(unknown_queues) {
        notes.push(format!("The browse of {names} is not used: the dump has no such queue."));
    }
    if let Some(files) = list(observed.passed_over.clone()) {
        notes.push(format!("Not used, as only dumps of one form are compared: {files}."));
    }
    notes
}

fn extent(sample: &Sample) -> Option<String> {
    match (sample.extent, sample.form) {
        (Extent::Lacks(queues), form) => {
            let limit = if form == Form::QueueStat {
                "--maxRows"
            } else {
                "Jolokia's `maxCollectionSize` or `maxObjects`"
            };
            let queues = counted(queues, "more queue");
            Some(format!(
                "The dump is partial: the broker has {queues}. Raise {limit}, or read all MBeans."
            ))
        }
        (Extent::Unknown, Form::Jolokia) => Some(
            "The dump lacks the broker's own list of its queues, so it may be partial or cut off, \
             and other destinations may have a problem."
                .to_owned(),
        ),
        _ => None,
    }
}

/// What a form without consumers cannot tell.
fn totals_only(form: Form) -> Option<&'static str> {
    match form {
        Form::Dstat => Some(
            "`dstat` has no selectors, no single consumers and no backlogs of topics, and it does \
             not always tell a topic from a queue. `activemq query` and Jolokia do.",
        ),
        Form::QueueStat => Some(
            "`queue stat` has no selectors, no single consumers and no limits, and it does not count \
             expired, dead-lettered or dropped messages. Jolokia does.",
        ),
        Form::Prometheus => Some(
            "These metrics have no selectors, no single consumers and no limits of the broker, and \
             Artemis's do not tell a subscription from a queue. Jolokia does.",
        ),
        Form::Query | Form::Jolokia => None,
    }
}

fn unlisted_consumers(observed: &Observed, names: &str) -> String {
    if observed.after.make == Vendor::Artemis {
        return format!(
            "Some consumers of {names} are not listed, so their selectors are unknown: they came or \
             went, or `listConsumers` failed or was not called. The `curl` line calls it."
        );
    }
    format!(
        "Some consumers of {names} are not in the dump: they use a wildcard, came or went while it \
         was taken, or it is partial."
    )
}

/// The names of the destinations that pass `test`, if any do.
fn names_where(destinations: &[Inspected], test: fn(&Inspected) -> bool) -> Option<String> {
    let mut names = Vec::new();
    for inspected in destinations {
        if test(inspected) {
            names.push(format!("`{}`", inspected.flow.now.name));
        }
    }
    list(names)
}

fn list(items: Vec<String>) -> Option<String> {
    if items.is_empty() { None } else { Some(listed(items, MAX_LISTED)) }
}
