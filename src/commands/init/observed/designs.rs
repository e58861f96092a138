//! The destination as it is, and the changes that could mend it.

use indexmap::IndexSet;

use super::consumers::Group;
use super::{GUESSED_EXCESS, MAX_INSTANCES, has_unwanted};
use crate::commands::init::draft::{Consumer, Design, Draft, guessed_service, kind_line};
use crate::commands::init::example::queue_per_consumer;
use crate::commands::init::sheet::Line;
use crate::commands::inspect::{Gap, Inspected, State};
use crate::scenario::Kind;
use crate::vendor::Vendor;

/// More instances are proposed with a quarter to spare, so that the backlog drains.
const HEADROOM: f64 = 1.25;

pub(super) fn add(draft: &mut Draft, inspected: &Inspected, groups: &[Group]) {
    let now = inspected.flow.now;
    draft.add_design(design(inspected, "today", &format!("`{}` as it is.", now.name)));
    let mut catch_all = None;
    if has_unwanted(inspected) {
        catch_all = Some(draft.add_consumer(catch_all_consumer(&inspected.coverage.gap)));
        let about = "One more consumer takes what no selector wants.";
        let mut design = design(inspected, "catch-all", about);
        design.set_enabled(catch_all.as_slice(), true);
        draft.add_design(design);
    } else {
        draft.add_design(remedy(inspected, groups, draft.make));
    }

    // Of two consumers with one selector, only the first would get a queue with anything in it.
    let selectors: IndexSet<_> =
        groups.iter().filter_map(|group| group.selector.as_ref()).collect();
    let consumers = groups.len() + usize::from(catch_all.is_some());
    if now.kind == Kind::Queue && selectors.len() == groups.len() && consumers > 1 {
        let mut design = queue_per_consumer();
        design.set_enabled(catch_all.as_slice(), true);
        draft.add_design(design);
    }
}

/// A design with one destination of the kind that the broker has.
fn design(inspected: &Inspected, name: &str, about: &str) -> Design {
    Design::new(name, about, vec![kind_line(inspected.flow.now.kind)])
}

fn catch_all_consumer(gap: &Gap) -> Consumer {
    let mut lines = Vec::new();
    if let Gap::Proved { rest: Some(rest), .. } = gap {
        lines.push(Line::text("selector", rest).remark("just what the others leave"));
    }
    lines.push(guessed_service());
    Consumer { enabled: false, ..Consumer::new("rest", 1, lines) }
}

fn remedy(inspected: &Inspected, groups: &[Group], make: Vendor) -> Design {
    match inspected.state() {
        State::NoConsumers | State::Offline | State::Parked | State::DeadLettersGrow => {
            let connected = design(inspected, "connected", "The missing consumer is there.");
            without_failure(connected, "offline", groups)
        }
        State::Hung | State::Stalled | State::Paused => {
            let restarted = design(inspected, "restarted", "The stuck consumer works again.");
            without_failure(restarted, "hung", groups)
        }
        State::DeadLettering | State::Retrying => {
            let mut mended = design(inspected, "mended", "No message fails.");
            for group in groups {
                mended.change(&group.name, Line::text("fails", "FALSE"));
            }
            mended
        }
        State::Hogging => small_prefetch(inspected, groups, make),
        _ => more_instances(inspected, groups),
    }
}

/// The consumers that the finding is about, or all if it singles out none.
fn subjects(groups: &[Group]) -> Vec<&Group> {
    let subjects: Vec<_> = groups.iter().filter(|group| group.is_subject).collect();
    if subjects.is_empty() { groups.iter().collect() } else { subjects }
}

fn without_failure(mut design: Design, key: &str, groups: &[Group]) -> Design {
    for group in subjects(groups) {
        design.change(&group.name, Line::list(key, &[]));
    }
    design
}

fn small_prefetch(inspected: &Inspected, groups: &[Group], make: Vendor) -> Design {
    let mut design =
        design(inspected, "small-prefetch", "Each instance takes one message at a time.");
    if make == Vendor::Artemis {
        design.broker.push(Line::text("consumer_window", "0B"));
    } else {
        for group in groups {
            design.change(&group.name, Line::toml("prefetch", 1));
        }
    }
    design
}

fn more_instances(inspected: &Inspected, groups: &[Group]) -> Design {
    let now = inspected.flow.now;
    let times = instances_needed(inspected);
    let is_exclusive =
        now.is_exclusive || now.subscriptions.iter().any(|subscription| subscription.is_exclusive);
    let price = if is_exclusive { ", and so are not exclusive" } else { "" };
    let about = format!("{times} times the instances at work, which share it{price}.");
    let mut design = design(inspected, "more-instances", &about);
    for group in subjects(groups) {
        design.change(&group.name, Line::toml("count", (group.count * times).min(MAX_INSTANCES)));
        if now.kind == Kind::Topic && !is_exclusive {
            design.change(&group.name, Line::toml("shared", true));
        }
    }
    if is_exclusive {
        for group in groups {
            design.change(&group.name, Line::toml("exclusive", false));
        }
    }
    design
}

/// The instances that keep up, as a multiple of today's, and at least twice as many.
fn instances_needed(inspected: &Inspected) -> u32 {
    let flow = &inspected.flow;
    let finished = match flow.finished_by(inspected.subjects()) {
        // Behind a blocked window everyone's messages gather, and all move at the slow one's pace.
        Some(by_subjects @ 1..) if inspected.state() != State::WindowBlocked => by_subjects,
        _ => flow.finished().unwrap_or(0).max(1),
    };
    let discarded: u64 = inspected.subjects().filter_map(|reader| reader.discarded()).sum();
    let growth = flow.shortfall().unwrap_or(0).max(0) as f64 + discarded as f64;
    let excess = if flow.blocks_producers() { GUESSED_EXCESS } else { 1.0 };
    let offered = finished as f64 + growth;
    (HEADROOM * excess * offered / finished as f64).ceil().clamp(2.0, 100.0) as u32
}
