//! A resource that consumers share has too few slots, or turns slow. No instance helps against that.

use super::shared::changes::instances;
use super::shared::phrases::listed;
use super::shared::{DesignRun, NotableWait, Remedy, SettingKey};
use super::{Description, Problem};
use crate::format::{count, millis, number, percent};
use crate::metrics::{Cause, ResourceResult};
use crate::scenario::{Metric, Resource};

/// The share of its time that a resource with more slots is proposed to be busy.
const COMFORTABLE_LOAD: f64 = 0.8;

pub(super) struct ResourceLimit<'a> {
    resource: &'a Resource,
    figures: &'a ResourceResult,
    /// The consumers that use it.
    users: Vec<usize>,
    /// The longest wait for it, or else of any user.
    wait: Option<&'a NotableWait>,
}

impl<'a> Problem<'a> for ResourceLimit<'a> {
    fn title() -> &'static str {
        "Resource is the limit"
    }

    fn detect(run: &'a DesignRun<'a>) -> Vec<Self> {
        let mut found = Vec::new();
        for (index, resource) in run.design.resources.iter().enumerate() {
            let uses_it = |&consumer: &usize| run.resource_of(consumer) == Some(index);
            let users = Vec::from_iter((0..run.design.consumers.len()).filter(uses_it));
            if !users.iter().any(|&user| run.is_limited_by_resource(user)) {
                continue;
            }
            let longest = |cause| {
                let of_users = run.waits(cause).into_iter().filter(|wait| uses_it(&wait.consumer));
                of_users.max_by(|one, other| one.mean_ms.total_cmp(&other.mean_ms))
            };
            let wait = longest(Cause::Resource).or_else(|| longest(Cause::Busy));
            found.push(Self { resource, figures: &run.result.resources[index], users, wait });
        }
        found
    }

    fn wait(&self) -> Option<&NotableWait> {
        self.wait.filter(|wait| wait.cause == Cause::Resource)
    }

    fn describe(&self, run: &DesignRun<'_>) -> Description {
        let ResourceResult { slots, utilization, wait_ms, load } = *self.figures;
        let mut summary = format!("`{}` has {} slots", self.resource.name, count(slots));
        if load > 1.0 {
            summary += &format!(", and is offered {} of the work that they can do", percent(load));
        }
        summary += &format!(
            ". They were {} busy, and a service waited {} for one on average.",
            percent(utilization),
            millis(wait_ms)
        );
        if let times @ 1.001.. = self.slowest() {
            summary += &format!(" For a time it was {} times as slow.", number(times));
        }
        let users = self.users.iter().map(|&user| format!("`{}`", run.consumer(user).name));
        summary += &format!(
            " While it has no free slot, more instances of {} only wait for one.",
            listed(users.collect())
        );
        Description {
            summary,
            destination: None,
            consumer: self.wait.map(|wait| wait.name.clone()),
            figures: vec![("slots", slots), ("utilization", utilization), ("wait_ms", wait_ms), ("load", load)],
        }
    }

    fn remedies(&self, run: &DesignRun<'_>) -> Vec<Remedy> {
        let key = SettingKey::resource(self.resource, "slots");
        let ResourceResult { slots, load, .. } = *self.figures;
        let enough = (slots * (load / COMFORTABLE_LOAD).max(1.5)).ceil();
        let for_slowdown = (slots * load * self.slowest() / COMFORTABLE_LOAD).ceil();
        let text = format!(
            "Raise {key}, if the real one can do that many at once. Otherwise shorten the services \
             that use it."
        );
        let more_slots = Remedy::about(&key, text)
            .trying(vec![key.to(enough)])
            .trying_if(for_slowdown > enough, vec![key.to(for_slowdown)]);
        [more_slots].into_iter().chain(self.leave_room(run)).collect()
    }

    fn metric(&self, run: &DesignRun<'_>) -> Option<Metric> {
        Some(self.wait?.metric(run))
    }
}

impl ResourceLimit<'_> {
    /// How many times as long a service takes at the worst.
    fn slowest(&self) -> f64 {
        self.resource.troubles.all().iter().map(|slow| slow.times).fold(1.0, f64::max)
    }

    /// For a consumer that can take every slot by itself, and so keeps another user waiting.
    fn leave_room(&self, run: &DesignRun<'_>) -> Option<Remedy> {
        let busy = |&user: &usize| {
            let figures = &run.result.consumers[user];
            figures.utilization * figures.instances
        };
        let hog = *self.users.iter().max_by(|one, other| busy(one).total_cmp(&busy(other)))?;
        let consumer = run.consumer(hog);
        let others_wait = self.users.iter().any(|&it| it != hog && run.has_wait(it, Cause::Resource));
        let takes_all = run.result.consumers[hog].instances >= self.figures.slots;
        let pools = run.result.consumers[hog].instances / consumer.max_subscriptions() as f64;
        let fewer = (self.figures.slots * COMFORTABLE_LOAD / pools).floor();
        let key = SettingKey::instances(consumer);
        let text = format!("Leave the others a free slot: lower {key}.");
        (others_wait && takes_all && fewer >= 1.0)
            .then(|| Remedy::about(&key, text).trying(vec![instances(consumer, fewer)]))
    }
}
