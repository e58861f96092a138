//! Which of a consumer's waits are worth a diagnosis.
//!
//! Its time is looked at over the run and in each incident. Where it misses an objective or is unstable,
//! whatever takes most of that time is named. Otherwise a cause is named only if it is a fault, and not
//! the queueing that chance brings or a wait that the scenario asks for.

use std::ops::Range;

use super::DesignRun;
use super::demand::is_overloaded;
use crate::assessment::SATURATED;
use crate::engine::{SimTime, Span};
use crate::metrics::{Cause, IncidentResult, Loss, Spent};
use crate::model::sim::Account;
use crate::scenario::Metric;

/// The share of the time from which a cause is named.
pub(crate) const NOTABLE_SHARE: f64 = 0.2;
/// A shorter mean wait is no alarm by itself.
pub(crate) const NOTICEABLE_MS: f64 = 100.0;
/// Chance alone leaves a few messages with one instance, for a moment, while another idles.
const MIN_HELD_MESSAGES: f64 = 10.0;
/// One slow job explains why the messages behind it wait for less than this many service times.
const MIN_HELD_SERVICE_TIMES: f64 = 3.0;
/// The listener's work is no wait, and a blocked producer has a diagnosis of its own.
const NEVER_FAULTS: &[Cause] = &[Cause::Service, Cause::Blocked];

/// One cause took much of one consumer's time.
#[derive(Clone)]
pub(crate) struct NotableWait {
    pub consumer: usize,
    /// The consumer's name.
    pub name: String,
    pub cause: Cause,
    /// Its share of all the time of the consumer's messages, over the run or in the incident.
    pub share: f64,
    /// The mean for a message.
    pub mean_ms: f64,
    pub incident: Option<IncidentSpan>,
    pub is_of_worst_replication: bool,
    /// The metric of an objective that the consumer misses.
    pub missed: Option<Metric>,
    /// When a message first waited for the cause.
    pub first: Option<SimTime>,
    /// Whether most of the run's time for the cause lies outside the incident.
    pub recurs: bool,
}

#[derive(Clone)]
pub(crate) struct IncidentSpan {
    pub during: Range<SimTime>,
    /// When its backlog began.
    onset: SimTime,
    pub ended: bool,
    pub worst_ms: f64,
}

impl NotableWait {
    pub fn since(&self) -> SimTime {
        let first = self.first.unwrap_or_default();
        match &self.incident {
            Some(incident) if !self.recurs => first.max(incident.onset),
            _ => first,
        }
    }

    /// The share of the run after the warm-up in which some message waited for the cause.
    pub fn share_of_run(&self, run: &DesignRun<'_>) -> f64 {
        let lasted = run.account(self.consumer).details.mark(self.cause).lasted;
        lasted.as_secs_f64() / run.measured().as_secs_f64()
    }

    /// The figure of a result that shows this wait best.
    pub fn metric(&self, run: &DesignRun<'_>) -> Metric {
        self.metric_where_stuck_is("oldest_ms", run)
    }

    /// [`Self::metric`], which is the consumer's figure `stuck` where its messages do not finish.
    pub fn metric_where_stuck_is(&self, stuck: &str, run: &DesignRun<'_>) -> Metric {
        let consumer = &run.result.consumers[self.consumer];
        let outcomes = &consumer.served.outcomes;
        // A time to live keeps the latency down, whatever the trouble.
        if outcomes.lost(Loss::Expired) > outcomes.wanted() / 10.0 {
            return Metric::of_design(&["messages", "expired"]);
        }
        // Finished messages say nothing of those that are stuck.
        let latency_ms = &consumer.latency_ms;
        if latency_ms.p99.is_none() || consumer.oldest_ms > 2.0 * latency_ms.max.unwrap_or(0.0) {
            return Metric::of_consumer(&self.name, &[stuck]);
        }
        if let Some(missed) = &self.missed {
            return missed.clone();
        }
        let is_hidden_by_p99 = latency_ms.p99 < Some(self.worst_ms() / 10.0);
        Metric::of_consumer(
            &self.name,
            &["latency_ms", if is_hidden_by_p99 { "max" } else { "p99" }],
        )
    }

    /// The worst latency in its incident, and zero without one.
    fn worst_ms(&self) -> f64 {
        self.incident.as_ref().map_or(0.0, |incident| incident.worst_ms)
    }
}

/// One consumer's time, over the run or in one incident.
struct WaitScope {
    spent: Spent,
    messages: f64,
    incident: Option<IncidentSpan>,
}

impl WaitScope {
    /// `spent` is of so many `messages` of the consumer that has this `account`.
    fn new(
        account: &Account,
        spent: &Spent,
        messages: u64,
        incident: Option<IncidentSpan>,
    ) -> Self {
        let messages = messages.max(1) as f64;
        let mut spent = spent.clone();
        // A blocked window delays no message by more than it lasted. The rest of the wait that
        // follows it would have come anyway.
        let lasted = account.details.mark(Cause::Window).lasted;
        let excess = (spent[Cause::AfterWindow] - messages * lasted.as_nanos() as f64).max(0.0);
        spent[Cause::AfterWindow] -= excess;
        spent[Cause::Busy] += excess;
        Self { spent: spent.by_root(), messages, incident }
    }

    fn mean_ms(&self, cause: Cause) -> f64 {
        self.spent[cause] / self.messages / 1e6
    }

    fn mean_waiting_ms(&self) -> f64 {
        (self.spent.total() - self.spent[Cause::Service]) / self.messages / 1e6
    }

    /// The causes with a notable share of the time that is not `left_out`, or else the largest.
    fn leading(&self, left_out: &[Cause]) -> Vec<Cause> {
        let mut causes = Cause::ALL.to_vec();
        causes.retain(|cause| !left_out.contains(cause));
        let mut total = 0.0;
        let mut largest = 0.0_f64;
        for &cause in &causes {
            total += self.spent[cause];
            largest = largest.max(self.spent[cause]);
        }
        let least = largest.min(NOTABLE_SHARE * total);
        causes.retain(|&cause| self.spent[cause] >= least && least > 0.0);
        causes
    }
}

/// The search for one consumer's notable waits.
pub(super) struct WaitReview<'a> {
    run: &'a DesignRun<'a>,
    consumer: usize,
    /// At most one for each cause.
    pub waits: Vec<NotableWait>,
    /// The incidents that have a cause worth naming.
    pub incidents: Vec<IncidentResult>,
    /// Whether one of those incidents is why the consumer is in trouble.
    is_trouble_explained: bool,
}

pub(super) fn review<'a>(run: &'a DesignRun<'a>, consumer: usize) -> WaitReview<'a> {
    let mut review = WaitReview {
        run,
        consumer,
        waits: Vec::new(),
        incidents: Vec::new(),
        is_trouble_explained: false,
    };
    let account = run.account(consumer);
    let whole_run = WaitScope::new(account, &account.spent, account.wanted, None);
    review.find_lasting_faults(&whole_run);
    review.explain_incidents();
    if run.statuses[consumer].is_in_trouble {
        review.explain_trouble(&whole_run);
    }
    review
}

impl WaitReview<'_> {
    fn find_lasting_faults(&mut self, whole_run: &WaitScope) {
        let account = self.run.account(self.consumer);
        let tolerated_ms = self.run.statuses[self.consumer].tolerated_ms;
        let least_ms = NOTICEABLE_MS.max(account.service.as_millis_f64()).max(tolerated_ms);
        let is_long = whole_run.mean_waiting_ms() >= least_ms;
        // An overload whose excess is lost keeps its waits short.
        let loses = account.lost > 0 || self.run.result.messages.rejected > 0.0;
        for cause in whole_run.leading(NEVER_FAULTS) {
            let is_notable = is_long || (loses && cause == Cause::Busy);
            if is_notable && self.is_fault(cause, whole_run) {
                self.add(cause, whole_run);
            }
        }
    }

    fn explain_incidents(&mut self) {
        let run = self.run;
        let status = &run.statuses[self.consumer];
        for episode in &run.account(self.consumer).incidents {
            let worst_ms = episode.result.worst_latency_ms;
            let is_over_limit = status.is_in_trouble && worst_ms > status.limit_ms;
            if !is_over_limit && worst_ms <= status.tolerated_ms {
                continue;
            }
            let span = IncidentSpan {
                during: episode.during.clone(),
                onset: episode.onset,
                ended: episode.result.ended,
                worst_ms,
            };
            let scope = WaitScope::new(
                run.account(self.consumer),
                &episode.spent,
                episode.messages,
                Some(span),
            );
            if self.explain_incident(&scope, is_over_limit) {
                let consumer = run.consumer(self.consumer).name.clone();
                self.incidents.push(IncidentResult { consumer, ..episode.result.clone() });
                self.is_trouble_explained |= is_over_limit;
            }
        }
    }

    /// Adds the causes of one incident, and says whether it has any. A blocked producer counts as one.
    fn explain_incident(&mut self, scope: &WaitScope, is_over_limit: bool) -> bool {
        let leading = scope.leading(&[]);
        let is_blocked = leading.contains(&Cause::Blocked);
        let mut has_cause = is_blocked;
        for cause in scope.leading(NEVER_FAULTS) {
            let explains_miss = is_over_limit && !is_blocked && leading.contains(&cause);
            // Busy instances are chance, unless they are overloaded, which is a fault.
            if (explains_miss && cause != Cause::Busy) || self.is_fault(cause, scope) {
                self.add(cause, scope);
                has_cause = true;
            }
        }
        has_cause
    }

    /// Names whatever takes the time of a consumer that is in trouble, fault or not.
    fn explain_trouble(&mut self, whole_run: &WaitScope) {
        // A cause of the mean has to be large enough to matter to the limit.
        let least_ms = self.run.statuses[self.consumer].limit_ms / 4.0;
        let mut causes = whole_run.leading(&[]);
        causes.retain(|&cause| whole_run.mean_ms(cause) >= least_ms);
        if causes.is_empty() && !self.is_trouble_explained {
            let account = self.run.account(self.consumer);
            causes = WaitScope::new(account, &account.spent_at_worst, 1, None).leading(&[]);
        }
        for cause in causes {
            self.add(cause, whole_run);
        }
    }

    /// Whether a long wait for `cause` is an alarm even where no objective is missed.
    fn is_fault(&self, cause: Cause, scope: &WaitScope) -> bool {
        let account = self.run.account(self.consumer);
        let mark = account.details.mark(cause);
        // Once a producer is let go its messages come all at once, and wait for all sorts of things.
        let is_aftermath = scope.spent[cause] < NOTABLE_SHARE * scope.spent[Cause::Blocked];
        match cause {
            Cause::Window | Cause::Offline | Cause::Slowed | Cause::Redelivery | Cause::Batch => {
                !is_aftermath || mark.lasted >= Span::from_millis(100)
            }
            Cause::Busy => is_overloaded(self.run, self.consumer),
            Cause::Restart => true,
            // The wait for a slot that chance brings is no more of a fault than that for an instance.
            Cause::Resource => self.run.resource_of(self.consumer).is_some_and(|resource| {
                let figures = &self.run.result.resources[resource];
                let turns_slow = !self.run.design.resources[resource].troubles.all().is_empty();
                turns_slow || figures.load.max(figures.utilization) >= SATURATED
            }),
            Cause::Credit => !is_aftermath || is_overloaded(self.run, self.consumer),
            Cause::Hogged | Cause::Pinned => {
                let (wait_ms, service) = match &scope.incident {
                    Some(incident) => (incident.worst_ms, account.longest_service),
                    None => (scope.mean_ms(cause), account.service),
                };
                let is_long = wait_ms >= MIN_HELD_SERVICE_TIMES * service.as_millis_f64();
                is_long && !is_aftermath && mark.most >= MIN_HELD_MESSAGES
            }
            Cause::Sending | Cause::Dispatch => {
                let is_long = scope.spent[cause] >= scope.spent[Cause::Service];
                is_long && !is_aftermath && !self.run.is_only_transit(scope.mean_ms(cause))
            }
            _ => false,
        }
    }

    /// Of several waits for one cause, the one with the worst incident is kept.
    fn add(&mut self, cause: Cause, scope: &WaitScope) {
        let account = self.run.account(self.consumer);
        let status = &self.run.statuses[self.consumer];
        let wait = NotableWait {
            consumer: self.consumer,
            name: self.run.consumer(self.consumer).name.clone(),
            cause,
            share: scope.spent[cause] / scope.spent.total(),
            mean_ms: scope.mean_ms(cause),
            incident: scope.incident.clone(),
            is_of_worst_replication: status.is_in_trouble && self.run.evidence.len() > 1,
            missed: status.missed.clone(),
            first: account.details.mark(cause).first,
            recurs: scope.spent[cause] < account.spent.by_root()[cause] / 2.0,
        };
        match self.waits.iter_mut().find(|known| known.cause == cause) {
            Some(known) if wait.worst_ms() > known.worst_ms() => *known = wait,
            Some(_) => {}
            None => self.waits.push(wait),
        }
    }
}
