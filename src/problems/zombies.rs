//! Messages that no consumer wants are left on a queue.

use super::shared::changes::round_number;
use super::shared::phrases::time;
use super::shared::{DesignRun, Remedy, SettingKey, unwanted};
use super::{Description, Problem};
use crate::assessment::backlog::most_expiring_zombies;
use crate::engine::{SimTime, Span};
use crate::format::{count, percent};
use crate::metrics::Cause;
use crate::model::sim::Incident;
use crate::scenario::Metric;

pub(super) struct Zombies {
    destination: usize,
    since: SimTime,
    origin: ZombieOrigin,
    /// `None` where some never expire.
    expiry: Option<ZombieExpiry>,
}

#[derive(PartialEq)]
enum ZombieOrigin {
    LateReply,
    NoConsumer,
    NoSelector,
}

struct ZombieExpiry {
    /// The longest time to live.
    ttl: Span,
    /// About how many wait at a time, at most.
    most: f64,
}

impl ZombieExpiry {
    /// Their number varies as a Poisson count does, by its square root.
    fn with_bad_luck(&self) -> f64 {
        self.most + 3.0 * self.most.sqrt()
    }
}

impl Problem<'_> for Zombies {
    fn title() -> &'static str {
        "Zombie messages"
    }

    fn detect(run: &DesignRun<'_>) -> Vec<Self> {
        let destinations = 0..run.result.destinations.len();
        destinations.filter_map(|destination| Self::on(destination, run)).collect()
    }

    fn since(&self) -> SimTime {
        self.since
    }

    fn describe(&self, run: &DesignRun<'_>) -> Description {
        let destination = run.destination_name(self.destination);
        let figures = &run.result.destinations[self.destination];
        let share = figures.zombies / figures.enqueued;
        let what = match self.origin {
            ZombieOrigin::LateReply => "replies that came after their timeout",
            ZombieOrigin::NoConsumer => "messages that nobody reads",
            ZombieOrigin::NoSelector => "messages that no selector wants",
        };
        let mut summary = format!(
            "`{destination}` is left with {} {what}: {} of all that entered it.",
            count(figures.zombies),
            percent(share)
        );
        if let Some(expiry) = &self.expiry {
            summary += &self.steady_state(expiry, run);
        }
        Description {
            summary,
            destination: Some(destination.to_owned()),
            consumer: None,
            figures: vec![("zombies", figures.zombies), ("share", share)],
        }
    }

    fn remedies(&self, run: &DesignRun<'_>) -> Vec<Remedy> {
        let avoid = match self.origin {
            ZombieOrigin::LateReply => unwanted::private_replies(),
            ZombieOrigin::NoConsumer => {
                Remedy::advice("Add a consumer for this queue, or stop sending to it.")
            }
            ZombieOrigin::NoSelector => unwanted::consume_zombies(run),
        };
        let mut expire = if self.origin == ZombieOrigin::LateReply {
            unwanted::expire_replies(run)
        } else {
            unwanted::expire_zombies(run)
        };
        if self.expiry.is_some() {
            expire.text = Some(format!(
                "They do expire, so a shorter time to live or {} leaves fewer waiting.",
                SettingKey::broker("expiry_period").named(run.vendor)
            ));
        }
        let mut remedies = vec![avoid, expire];
        remedies.extend(self.larger_page(run));
        remedies
    }

    fn metric(&self, _: &DesignRun<'_>) -> Option<Metric> {
        Some(Metric::of_design(&["messages", "zombies"]))
    }
}

impl Zombies {
    fn on(destination: usize, run: &DesignRun<'_>) -> Option<Self> {
        let evidence = run.typical_replication(&|evidence| {
            let &(oldest_sent, _) = evidence.zombies.get(&destination)?;
            Some(oldest_sent)
        })?;
        let (mut since, ttl) = evidence.zombies[&destination];
        let origin = match run.destination(destination) {
            None => ZombieOrigin::LateReply,
            Some(queue) if queue.readers.is_empty() => ZombieOrigin::NoConsumer,
            Some(_) => ZombieOrigin::NoSelector,
        };
        let mut expiry = None;
        if let Some(most) = most_expiring_zombies(run.plan, run.result, evidence, destination) {
            expiry = Some(ZombieExpiry { ttl, most });
            // The zombies that are left at the end are only the youngest, where earlier ones expired.
            since = since.min(run.first(Incident::Expired).unwrap_or(since));
        }
        Some(Self { destination, since, origin, expiry })
    }

    /// For zombies that expire, but can fill the page before they do.
    fn larger_page(&self, run: &DesignRun<'_>) -> Option<Remedy> {
        let expiry = self.expiry.as_ref()?;
        if expiry.with_bad_luck() < run.page_size(self.destination)?.into() {
            return None;
        }
        let key = SettingKey::broker("page_size");
        let text = format!("Raise {} to hold them until they expire.", key.named(run.vendor));
        let size = round_number(2.0 * expiry.most);
        Some(Remedy::about(&key, text).trying(vec![key.to(size)]))
    }

    /// Says how many wait at a time, once they go as fast as they come.
    fn steady_state(&self, expiry: &ZombieExpiry, run: &DesignRun<'_>) -> String {
        let most = expiry.most;
        let mut sentence = format!(
            " They expire after {}, so up to about {} wait at a time",
            time(expiry.ttl),
            count(most.ceil())
        );
        if let Some(size) = run.page_size(self.destination) {
            let was_full = !run.waits(Cause::Window).is_empty();
            let enough = match f64::from(size) {
                size if most >= size => "enough",
                size if expiry.with_bad_luck() >= size || was_full => "at times enough",
                _ => "too few",
            };
            sentence += &format!(", {enough} to fill the window of {}", count(size.into()));
        }
        sentence + "."
    }
}
