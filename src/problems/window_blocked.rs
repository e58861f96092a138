//! A queue's page window is full of the wrong messages, so instances idle while theirs wait behind it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::shared::changes::{own_queues, round_number, spread_message_groups};
use super::shared::phrases::{listed, message_group};
use super::shared::{DesignRun, NotableWait, Remedy, SettingKey, unwanted};
use super::{Description, Problem};
use crate::assessment::backlog::most_expiring_zombies;
use crate::engine::SimTime;
use crate::format::{count, joined, percent};
use crate::metrics::Cause;
use crate::model::broker::queue_model;
use crate::model::sim::{Evidence, Owner, Starvation};
use crate::order::Order;
use crate::scenario::{Change, Metric};

pub(super) struct WindowBlocked<'a> {
    /// The waits of the consumers that were idle. Empty where it was requesters that waited for replies.
    starved: Vec<&'a NotableWait>,
    worst_hit: Option<&'a NotableWait>,
    /// The window at its worst, and the replication that saw it so.
    starvation: &'a Starvation,
    evidence: &'a Evidence,
    since: SimTime,
    share_of_run: f64,
    /// The messages of all the starved that could not enter the window.
    waiting: u64,
}

impl<'a> Problem<'a> for WindowBlocked<'a> {
    fn title() -> &'static str {
        "Page window blocked"
    }

    fn detect(run: &'a DesignRun<'a>) -> Vec<Self> {
        let mut by_destination = BTreeMap::<usize, Vec<_>>::new();
        for wait in run.waits(Cause::Window) {
            if let Some(starvation) = &run.account(wait.consumer).details.starvation {
                by_destination.entry(starvation.destination).or_default().push((wait, starvation));
            }
        }
        let mut found = Vec::new();
        for starved in by_destination.values() {
            found.extend(Self::of_consumers(starved, run));
        }
        found.extend(Self::of_requesters(run));
        found
    }

    fn wait(&self) -> Option<&NotableWait> {
        self.worst_hit
    }

    fn since(&self) -> SimTime {
        self.since
    }

    fn describe(&self, run: &DesignRun<'_>) -> Description {
        let destination = run.destination_name(self.destination(run));
        let idle = if self.starved.is_empty() {
            "requesters sat idle".to_owned()
        } else {
            let names = self.starved.iter().map(|wait| format!("`{}`", wait.name));
            format!("{} had instances idle", listed(names.collect()))
        };
        Description {
            summary: format!(
                "On `{destination}`, {idle} for {} of the run while up to {} messages for them {}.",
                percent(self.share_of_run),
                count(self.waiting as f64),
                self.obstacle(run)
            ),
            destination: Some(destination.to_owned()),
            consumer: self.worst_hit.map(|wait| wait.name.clone()),
            figures: vec![
                ("share_of_run", self.share_of_run),
                ("waiting", self.waiting as f64),
                ("window", self.starvation.window as f64),
            ],
        }
    }

    /// A larger window only puts off the stall where the backlog keeps growing, so it is not tried there.
    fn remedies(&self, run: &DesignRun<'_>) -> Vec<Remedy> {
        let expiring = self.expiring_zombies(run);
        let larger = self.larger_window(expiring, run);
        let Some(&largest) = self.occupants().first() else {
            let remedy = larger.worded("Raise", ", or limit the queues that hold the memory.");
            return vec![remedy.trying(larger.changes)];
        };
        let postpones =
            larger.worded("Raising", " only postpones the stall, and makes every scan cost more.");
        let for_zombies = match expiring {
            Some(_) => larger
                .worded("Raise", " to hold the zombies until they expire. Every scan then costs more.")
                .trying(larger.changes.clone()),
            None => postpones.clone(),
        };
        match largest {
            Owner::Nobody if self.is_reply_queue(run) => {
                vec![unwanted::private_replies(), unwanted::expire_replies(run), for_zombies]
            }
            Owner::Nobody => vec![
                unwanted::consume_zombies(run),
                Remedy::guess(own_queues(run)),
                unwanted::expire_zombies(run),
                for_zombies,
            ],
            Owner::MessageGroup(_) => vec![
                spread_message_groups(),
                postpones.trying_if(!run.result.unstable, larger.changes),
            ],
            Owner::ConsumerGroup(group) => {
                let group = &run.plan.roster.groups[group];
                let figures = &run.result.consumers[group.consumer];
                let own_queue = give_own_queue(&group.name, run);
                if figures.unstable {
                    return vec![own_queue, postpones];
                }
                let hold_backlog = format!(
                    " to hold the backlog of `{}`, which reached {} messages. Every scan then \
                     costs more.",
                    group.name,
                    count(figures.depth.max.min(self.peak_depth(run)))
                );
                vec![own_queue, larger.worded("Raise", &hold_backlog).trying(larger.changes)]
            }
        }
    }

    fn metric(&self, run: &DesignRun<'_>) -> Option<Metric> {
        if let Some(wait) = self.worst_hit {
            return Some(wait.metric(run));
        }
        let mut timeouts = Vec::new();
        for (name, producer) in &run.result.producers {
            if let Some(replies) = &producer.replies {
                timeouts.push((name, replies.timed_out));
            }
        }
        let (requester, _) = timeouts.into_iter().max_by(|(_, a), (_, b)| a.total_cmp(b))?;
        Some(Metric::of_producer(requester, &["timed_out"]))
    }
}

impl<'a> WindowBlocked<'a> {
    /// One problem for all the consumers that starved on one destination.
    fn of_consumers(
        starved: &[(&'a NotableWait, &'a Starvation)],
        run: &DesignRun<'a>,
    ) -> Option<Self> {
        // One that misses an objective matters most.
        let &(worst_hit, starvation) = starved.iter().max_by_key(|(wait, starvation)| {
            (run.statuses[wait.consumer].is_in_trouble, starvation.waiting)
        })?;
        Some(Self {
            starved: starved.iter().map(|&(wait, _)| wait).collect(),
            worst_hit: Some(worst_hit),
            starvation,
            evidence: run.judged_by[worst_hit.consumer],
            since: worst_hit.since(),
            share_of_run: worst_hit.share_of_run(run),
            waiting: starved.iter().map(|(_, starvation)| starvation.waiting).sum(),
        })
    }

    fn of_requesters(run: &DesignRun<'a>) -> Option<Self> {
        let evidence =
            run.typical_replication(&|evidence| Some(evidence.starved_replies.as_ref()?.since))?;
        let replies = evidence.starved_replies.as_ref()?;
        let lasted = replies.until - replies.since;
        Some(Self {
            starved: Vec::new(),
            worst_hit: None,
            starvation: &replies.starvation,
            evidence,
            since: replies.since,
            share_of_run: lasted.as_secs_f64() / run.plan.duration.as_secs_f64(),
            waiting: replies.starvation.waiting,
        })
    }

    /// A result has all the reply queues as its last destination.
    fn destination(&self, run: &DesignRun<'_>) -> usize {
        self.starvation.destination.min(run.plan.roster.destinations.len() - 1)
    }

    fn is_reply_queue(&self, run: &DesignRun<'_>) -> bool {
        run.destination(self.destination(run)).is_none()
    }

    fn peak_depth(&self, run: &DesignRun<'_>) -> f64 {
        run.result.destinations[self.destination(run)].depth.max
    }

    /// Whose messages filled the window, the largest first. Empty if there was no memory to page any in.
    fn occupants(&self) -> Vec<Owner> {
        let counts = &self.starvation.occupants;
        let mut occupants = Vec::from_iter(counts.keys().copied());
        occupants.order_by_key(|owner| Reverse(counts[owner]));
        occupants
    }

    /// What kept the messages from the idle instances, as the rest of a sentence about them.
    fn obstacle(&self, run: &DesignRun<'_>) -> String {
        let counts = &self.starvation.occupants;
        if counts.is_empty() {
            return "were on disk, with no memory to load them".into();
        }
        let total = counts.values().sum::<u64>() as f64;
        let mut occupants = Vec::new();
        for owner in self.occupants() {
            let whose = match owner {
                Owner::ConsumerGroup(group) => {
                    format!("messages for `{}`", run.plan.roster.groups[group].name)
                }
                Owner::MessageGroup(key) => format!(
                    "{}, which only the instance that owns it may take",
                    message_group(self.evidence.message_groups.value(key))
                ),
                Owner::Nobody if self.is_reply_queue(run) => {
                    "late replies that nobody waits for".into()
                }
                Owner::Nobody => "zombies that no selector wants".into(),
            };
            occupants.push(format!("{whose} ({})", percent(counts[&owner] as f64 / total)));
        }
        let window = count(self.starvation.window as f64);
        format!("waited behind a full window of {window}, taken up by {}", listed(occupants))
    }

    /// The page size if the window reached that, or else the limits on reading messages back.
    /// How many zombies its queue holds at most, if they expire.
    fn expiring_zombies(&self, run: &DesignRun<'_>) -> Option<f64> {
        most_expiring_zombies(run.plan, run.result, &run.evidence[0], self.destination(run))
    }

    /// It has room for twice the `zombies`, as their number varies.
    fn larger_window(&self, zombies: Option<f64>, run: &DesignRun<'_>) -> LargerWindow {
        let mut larger = LargerWindow::default();
        let page_size = run.page_size(self.destination(run));
        if page_size.is_some_and(|size| self.starvation.window >= size.into()) {
            let needed = self.peak_depth(run).max(2.0 * zombies.unwrap_or(0.0));
            larger.add("page_size", &round_number(needed).to_string(), run);
        } else {
            for key in queue_model(run.design.broker.matching).read_back_keys() {
                larger.add(key, "unlimited", run);
            }
        }
        larger
    }
}

/// The broker's keys that limited a window, and the changes that lift them.
#[derive(Default)]
struct LargerWindow {
    keys: Vec<SettingKey>,
    names: Vec<String>,
    changes: Vec<Change>,
}

impl LargerWindow {
    fn add(&mut self, key: &str, value: &str, run: &DesignRun<'_>) {
        let key = SettingKey::broker(key);
        self.names.push(key.named(run.vendor));
        self.changes.push(key.to(value));
        self.keys.push(key);
    }

    /// A remedy whose text has the keys between `verb` and `rest`.
    fn worded(&self, verb: &str, rest: &str) -> Remedy {
        let text = format!("{verb} {}{rest}", joined(&self.names, "or"));
        self.keys.iter().fold(Remedy::advice(text), Remedy::and_about)
    }
}

fn give_own_queue(group: &str, run: &DesignRun<'_>) -> Remedy {
    let layout = SettingKey::design("layout");
    let text = format!("Give `{group}` a queue of its own: {}.", layout.with_text("per-consumer"));
    Remedy::about(&layout, text).trying(own_queues(run))
}
