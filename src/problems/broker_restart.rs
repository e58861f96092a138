//! The broker stops: what that loses and repeats, and how long the system takes to recover.

use super::shared::phrases::time;
use super::shared::{DesignRun, NotableWait, Remedy, SettingKey};
use super::{Description, Problem};
use crate::engine::{SimTime, Span};
use crate::format::{count, counted, millis};
use crate::metrics::{Cause, RESTART};
use crate::scenario::{Metric, Outage};

/// The wait between tries that is proposed to clients that come back much later than the broker.
const QUICK_RECONNECT: Span = Span::from_millis(1000);

pub(super) struct BrokerRestart<'a> {
    /// The longest of so many.
    outage: Outage,
    restarts: usize,
    /// That of the consumer which it holds up most.
    wait: Option<&'a NotableWait>,
}

impl<'a> Problem<'a> for BrokerRestart<'a> {
    fn title() -> &'static str {
        "Broker restart"
    }

    fn detect(run: &'a DesignRun<'a>) -> Vec<Self> {
        let mut outages = run.design.broker.outages();
        outages.retain(|outage| outage.stopped.since_start() < run.plan.duration);
        let longest = outages.iter().max_by_key(|outage| outage.reconnected - outage.stopped);
        let waits = run.waits(Cause::Restart).into_iter();
        let wait = waits.max_by(|one, other| one.mean_ms.total_cmp(&other.mean_ms));
        longest.map(|&outage| Self { outage, restarts: outages.len(), wait }).into_iter().collect()
    }

    fn wait(&self) -> Option<&NotableWait> {
        self.wait
    }

    fn since(&self) -> SimTime {
        self.outage.stopped
    }

    fn describe(&self, run: &DesignRun<'_>) -> Description {
        let Outage { stopped, restarted, reconnected } = self.outage;
        let counts = &run.result.messages;
        let lead = match self.restarts {
            1 => "The broker".to_owned(),
            several => format!("In the longest of {} the broker", counted(several, "restart")),
        };
        let mut summary = format!(
            "{lead} was down for {}, and its clients were back {} after it stopped.",
            time(restarted - stopped),
            time(reconnected - stopped)
        );
        let mut figures = vec![
            ("away_ms", (reconnected - stopped).as_millis_f64()),
            ("lost_in_restart", counts.lost_in_restart),
            ("duplicates", counts.duplicates),
        ];
        summary += &match self.recovery_ms(run) {
            Some(recovery_ms) => {
                figures.push(("recovery_ms", recovery_ms));
                format!(" The backlog was gone {} after the stop.", millis(recovery_ms))
            }
            None => " The backlog was not gone when the run ended.".to_owned(),
        };
        summary += &format!(
            " Messages lost with the broker: {}. Done twice in the run: {}.",
            count(counts.lost_in_restart),
            count(counts.duplicates)
        );
        Description { summary, figures, ..Description::default() }
    }

    fn remedies(&self, run: &DesignRun<'_>) -> Vec<Remedy> {
        let mut remedies = Vec::new();
        if run.result.messages.lost_in_restart > 0.0 {
            remedies.push(keep_messages(run));
        }
        if self.outage.reconnected - self.outage.restarted > QUICK_RECONNECT {
            let key = SettingKey::broker("reconnect");
            let text = format!("Have the clients try more often: {}.", key.with_text("1s"));
            remedies.push(Remedy::about(&key, text).trying(vec![key.to("1s")]));
        }
        if self.wait.is_some() {
            remedies.push(Remedy::advice(
                "In every design, messages wait while the broker is down. A shorter deadline takes a \
                 shorter outage, as a standby gives, or an objective whose `share` allows for it.",
            ));
        }
        if run.result.messages.duplicates > 0.0 {
            remedies.push(Remedy::advice(
                "No setting keeps a message that was in service from coming again: make the \
                 listeners idempotent.",
            ));
        }
        remedies
    }

    fn metric(&self, run: &DesignRun<'_>) -> Option<Metric> {
        if run.result.messages.lost_in_restart > 0.0 {
            return Some(Metric::of_design(&["messages", "lost_in_restart"]));
        }
        Some(self.wait?.metric(run))
    }
}

impl BrokerRestart<'_> {
    /// From the stop until the backlog is back at its usual level.
    fn recovery_ms(&self, run: &DesignRun<'_>) -> Option<f64> {
        let Outage { stopped, reconnected, .. } = self.outage;
        let back_ms = reconnected.since_start().as_millis_f64();
        let mut drains = run.result.drains.iter();
        let drain = drains.find(|drain| drain.after == RESTART && drain.from_ms == back_ms)?;
        Some((reconnected - stopped).as_millis_f64() + drain.time_to_drain_ms?)
    }
}

fn keep_messages(run: &DesignRun<'_>) -> Remedy {
    let mut changes = Vec::new();
    for producer in run.design.producers.iter().filter(|producer| !producer.persistent) {
        changes.push(SettingKey::producer(producer, "persistent").to(true));
    }
    let mut text = "Only persistent messages outlast a restart: set `persistent = true`".to_owned();
    let transient = changes.len();
    for (index, consumer) in run.design.consumers.iter().enumerate() {
        if !consumer.durable && run.reads_topic(index) {
            changes.push(SettingKey::consumer(consumer, "durable").to(true));
        }
    }
    if changes.len() > transient {
        text += ", and `durable = true` for the subscribers of a topic";
    }
    Remedy::advice(text + ".").trying(changes)
}
