//! A consumer's messages wait while none of its instances is connected.

use super::shared::changes::times_the_instances;
use super::shared::phrases::time;
use super::shared::{DesignRun, NotableWait, Remedy, SettingKey};
use super::{Description, Problem};
use crate::format::count;
use crate::metrics::Cause;
use crate::scenario::TroubleKind;

pub(super) struct ConsumerOffline<'a> {
    wait: &'a NotableWait,
    /// Why it was away when the most messages waited.
    absence: Absence,
}

#[derive(PartialEq)]
enum Absence {
    LateStart,
    Outage,
Crash,
Deployment,
    Stopped,
}

impl<'a> Problem<'a> for ConsumerOffline<'a> {
    fn title() -> &'static str {
        "Consumer offline"
    }

    fn detect(run: &'a DesignRun<'a>) -> Vec<Self> {
        let mut found = Vec::new();
        for wait in run.waits(Cause::Offline) {
            let consumer = run.consumer(wait.consumer);
            let worst_at = run.account(wait.consumer).details.mark(Cause::Offline).most_at;
            let absence = if worst_at <= consumer.start {
                Absence::LateStart
            } else if worst_at > consumer.stop {
                Absence::Stopped
} else if consumer.troubles.at(TroubleKind::Crashed, worst_at).is_some() {
    Absence::Crash
} else if consumer.deployment().is_some_and(|deployment| deployment.contains(&worst_at)) {
    Absence::Deployment
            } else {
                Absence::Outage
            };
            found.push(Self { wait, absence });
        }
        found
    }

    fn wait(&self) -> Option<&NotableWait> {
        Some(self.wait)
    }

    fn describe(&self, run: &DesignRun<'_>) -> Description {
        let name = &self.wait.name;
        let mark = run.account(self.wait.consumer).details.mark(Cause::Offline);
        let was_away = match self.absence {
            Absence::LateStart => "had not started yet",
            Absence::Outage => "was offline",
Absence::Crash => "had crashed",
Absence::Deployment => "was being deployed",
            Absence::Stopped => "had stopped",
        };
        Description {
            summary: format!(
                "`{name}` {was_away}, so up to {} messages waited for it, for {} in all.",
                count(mark.most),
                time(mark.lasted)
            ),
            destination: None,
            consumer: Some(name.clone()),
            figures: vec![("most_waiting", mark.most), ("offline_ms", mark.lasted.as_millis_f64())],
        }
    }

    fn remedies(&self, run: &DesignRun<'_>) -> Vec<Remedy> {
        let consumer = run.consumer(self.wait.consumer);
        let (action, key) = match self.absence {
            Absence::LateStart => ("Start it before its producers", "start"),
            Absence::Outage => ("Shorten the outage", "offline"),
Absence::Crash => ("Restart it sooner", "crashes"),
Absence::Deployment => ("Run two instances, so that one stays", "count"),
            Absence::Stopped => ("Keep it running", "stop"),
        };
        let mut remedies = vec![Remedy::advice(format!(
            "{action} ({}), or have a second consumer take its messages meanwhile.",
            SettingKey::consumer(consumer, key)
        ))];
        // More instances work off the backlog sooner, if it comes back.
        if self.absence != Absence::Stopped {
            remedies.push(Remedy::guess(vec![times_the_instances(consumer, 4.0)]));
        }
        remedies
    }
}
