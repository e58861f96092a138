//! The troubles to try on a design, each as the changes that bring it about.

use std::cmp::Reverse;
use std::ops::Range;

use serde::Serialize;

use super::floods::floods;
use super::length::Length;
use super::search::{TrafficSample, rounded};
use crate::engine::{SimTime, Span};
use crate::model::sim::Plan;
use crate::order::Order;
use crate::scenario::{
    Change, Consumer, Design, Part, Producer, Quantity, Resource, Scenario, ScenarioFile, Schedule,
    Source, TroubleKind, Troubles, format_duration,
};

/// The most consumers and groups, and the most producers, that are given troubles.
const MAX_SUBJECTS: usize = 24;
/// The key `each` makes a group of a consumer for each value. Every group is tried, up to so many.
const MAX_GROUPS_ALL_TRIED: usize = 6;
/// The groups of a larger `each` are much alike, so only so many are tried.
const GROUPS_TRIED_OF_MANY: usize = 2;
/// A trial has as many of the scenario's replications as it takes to reach this many messages.
const ENOUGH_MESSAGES: f64 = 50_000.0;
/// Time enough for every consumer to subscribe.
const TIME_TO_SUBSCRIBE: Span = Span::from_millis(1000);
const DOWN: [&str; 2] = ["broker", "down"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StressKind {
    Offline,
    Slow,
    Hung,
    Poison,
    Deploy,
    Burst,
    Flood,
    Restart,
}

/// Each stress on a consumer, with the kind of trouble in a scenario that brings it about.
const CONSUMER_KINDS: [(StressKind, TroubleKind); 4] = [
    (StressKind::Offline, TroubleKind::Offline),
    (StressKind::Slow, TroubleKind::Slow),
    (StressKind::Hung, TroubleKind::Hung),
    (StressKind::Poison, TroubleKind::Failing),
];

/// One trouble to add to a design.
#[derive(Clone)]
pub(crate) struct StressCase {
    pub kind: StressKind,
    /// A consumer, a group of an `each`, a resource, for a burst a producer, for a flood a tenant, and
    /// for a restart `broker`.
    pub subject: String,
    /// For a flood: the groups that serve only its tenant.
    pub(super) own_groups: Vec<String>,
    /// For a flood: the producer whose traffic its tenant adds.
    pub copied_producer: Option<String>,
    /// Whether it is one consumer's, which the others might be spared.
    pub is_of_consumer: bool,
    /// Whether it adds to troubles of its kind in the scenario, all of which the baseline lacks.
    pub joins_written: bool,
    pub during: Range<SimTime>,
    /// Its end, or that of a trouble of its kind in the scenario which ends during the recovery.
    pub(super) recovery_starts: SimTime,
    /// The changes for the baseline run, which has neither this trouble nor the scenario's own of its kind.
    pub(super) baseline: Vec<Change>,
    /// What adds the trouble to the baseline.
    pub change: Change,
}

impl StressCase {
    /// Whether it comes from the tenant or the group of this name.
    pub(super) fn is_of_tenant(&self, name: &str) -> bool {
        self.subject == name || self.own_groups.iter().any(|group| group == name)
    }
}

/// What is tried on one design.
pub(crate) struct StressPlan {
    /// The cases of each subject stand together, and the subjects that matter most come first.
    pub all: Vec<StressCase>,
    /// How many groups and producers are given no trouble.
    pub left_out: usize,
}

impl StressPlan {
    /// `sample` may be that of another layout of the same workload.
    pub fn new(
        file: &ScenarioFile,
        scenario: &Scenario,
        plan: &Plan<'_>,
        sample: &TrafficSample,
    ) -> Self {
        let planner = Planner { scenario, plan, sample };
        let during = planner.span_of_troubles();
        let mut all = Vec::new();

        let groups = planner.groups_by_importance();
        let chosen_groups = planner.choose(&groups);
        for group in &chosen_groups {
            all.extend(planner.cases_of_group(group, &during));
        }
        all.extend(
            plan.design.resources.iter().map(|resource| planner.slow_resource(resource, &during)),
        );
        all.push(planner.restart(&during));
        let producers = planner.producers_by_volume();
        for &producer in producers.iter().take(MAX_SUBJECTS) {
            all.push(planner.burst(producer, &during));
        }
        if let Some(tenants) = &sample.tenants {
            for flood in floods(file, scenario, plan, tenants, &during) {
                let case =
                    planner.case(StressKind::Flood, &flood.tenant, &during, None, flood.change);
                all.push(StressCase {
                    own_groups: flood.own_groups,
                    copied_producer: Some(flood.producer),
                    ..case
                });
            }
        }
        let left_out =
            groups.len() - chosen_groups.len() + producers.len().saturating_sub(MAX_SUBJECTS);
        Self { all, left_out }
    }
}

#[derive(Clone, Copy)]
struct Group {
    consumer: usize,
    index: usize,
    shares_destination: bool,
}

struct Planner<'a> {
    scenario: &'a Scenario,
    plan: &'a Plan<'a>,
    sample: &'a TrafficSample,
}

impl Planner<'_> {
    /// Where the scenario names no start, the troubles come when the work is heaviest.
    fn span_of_troubles(&self) -> Range<SimTime> {
        let stress = self.scenario.stress;
        // A durable subscription keeps nothing until it has been opened once.
        let has_durable = self.plan.design.consumers.iter().any(|consumer| consumer.durable);
        let opening = if has_durable { TIME_TO_SUBSCRIBE } else { Span::ZERO };
        let earliest = SimTime::START + self.scenario.warmup.max(opening);
        let start = match stress.start {
            Some(start) => start,
            None => self.sample.heaviest(earliest, stress.length),
        };
        start..start + stress.length
    }

    /// A backlog reaches others soonest through a shared destination, so the groups on one come first,
    /// and the busiest of them.
    fn groups_by_importance(&self) -> Vec<Group> {
        let mut by_consumer = Vec::new();
        for (consumer, settings) in self.plan.design.consumers.iter().enumerate() {
            let indices = 0..settings.groups.len();
            let groups = indices.map(|index| Group { consumer, index, shares_destination: false });
            by_consumer.push(Vec::from_iter(groups));
        }
        for destination in &self.plan.topology.destinations {
            for reader in &destination.readers {
                by_consumer[reader.consumer][reader.group].shares_destination |=
                    destination.readers.len() > 1;
            }
        }
        let mut groups = by_consumer.concat();
        groups.order_by_key(|group| {
            let wanted = self.sample.wanted[group.consumer][group.index];
            Reverse((group.shares_destination, wanted as u64))
        });
        groups
    }

    fn choose(&self, groups: &[Group]) -> Vec<Group> {
        let consumers = &self.plan.design.consumers;
        let mut seen = vec![0; consumers.len()];
        let mut chosen = Vec::new();
        for &group in groups {
            seen[group.consumer] += 1;
            let has_few = consumers[group.consumer].groups.len() <= MAX_GROUPS_ALL_TRIED;
            if has_few || seen[group.consumer] <= GROUPS_TRIED_OF_MANY {
                chosen.push(group);
            }
        }
        chosen.truncate(MAX_SUBJECTS);
        chosen
    }

    /// The producers that can send more, which a closed loop and one with `after` cannot, the largest first.
    fn producers_by_volume(&self) -> Vec<usize> {
        let mut volumes = Vec::new();
        for producer in 0..self.plan.design.producers.len() {
            if let Some(messages) = self.plan.workload.expected_messages(producer)
                && self.plan.design.producers[producer].after().is_none()
            {
                volumes.push((producer, messages));
            }
        }
        volumes.order_by(|(_, one), (_, other)| other.total_cmp(one));
        volumes.into_iter().map(|(producer, _)| producer).collect()
    }

    fn cases_of_group(&self, group: &Group, during: &Range<SimTime>) -> Vec<StressCase> {
        let stress = self.scenario.stress;
        let consumer = &self.plan.design.consumers[group.consumer];
        let has_other_groups = consumer.groups.len() > 1;
        let subject =
            if has_other_groups { &consumer.groups[group.index].name } else { &consumer.name };
        let path_of = |kind: TroubleKind| match has_other_groups {
            true => Part::Group(subject.clone()).key_path(&consumer.table, kind.key()),
            false => consumer.key_path(kind.key()),
        };
        let mut common = self.length_around(during).changes();
        if has_other_groups {
            // Any key of its own has the group reported as a consumer, in the baseline too.
            let written = consumer.troubles.of(TroubleKind::Offline);
            let same = spans(written.iter().map(|trouble| &trouble.during));
            common.push(Change::new(path_of(TroubleKind::Offline), same));
        }

        let mut cases = Vec::new();
        for (kind, trouble_kind) in CONSUMER_KINDS {
            let key = path_of(trouble_kind);
            let written = consumer.troubles.of(trouble_kind);
            let mut baseline = common.clone();
            // A like trouble in the baseline would hide who suffers.
            if !written.is_empty() {
                baseline.push(Change::new(key.clone(), "[]"));
            }
            let mut recovery_starts = during.end;
            for trouble in written {
                if trouble.during.end < during.end + stress.recovery {
                    recovery_starts = recovery_starts.max(trouble.during.end);
                }
            }
            let value = match trouble_kind {
                TroubleKind::Slow => slowed(&consumer.troubles, during, stress.slow),
                _ => spans(written.iter().map(|trouble| &trouble.during).chain([during])),
            };
            let change = Change::new(key, value);
            cases.push(StressCase {
                kind,
                subject: subject.clone(),
                own_groups: Vec::new(),
                copied_producer: None,
                is_of_consumer: true,
                joins_written: !written.is_empty(),
                during: during.clone(),
                recovery_starts,
                baseline,
                change,
            });
        }
        // A deployment is of all groups together, and with one instance it is an outage.
        if consumer.name == *subject && consumer.name == consumer.table && consumer.count > 1 {
            cases.push(self.deploy(consumer, during));
        }
        cases
    }

    /// A deployment cannot be taken out of a scenario, so one of its own moves to the end of the baseline.
    fn deploy(&self, consumer: &Consumer, during: &Range<SimTime>) -> StressCase {
        let key = ["consumer", &consumer.name, "rolling"];
        let each =
            format_duration((during.end - during.start).scaled(f64::from(consumer.count).recip()));
        let rolling = |at| format!("{{at={},each=\"{each}\"}}", toml_time(at));
        let after_run = rolling(during.end + self.scenario.stress.recovery);
        let without_own = consumer.rolling.map(|_| Change::new(key, after_run));
        let change = Change::new(key, rolling(during.start));
        StressCase {
            is_of_consumer: true,
            ..self.case(StressKind::Deploy, &consumer.name, during, without_own, change)
        }
    }

    fn slow_resource(&self, resource: &Resource, during: &Range<SimTime>) -> StressCase {
        let key = ["resource", &resource.name, "slow"];
        let without_own = (!resource.troubles.all().is_empty()).then(|| Change::new(key, "[]"));
        let change =
            Change::new(key, slowed(&Troubles::default(), during, self.scenario.stress.slow));
        self.case(StressKind::Slow, &resource.name, during, without_own, change)
    }

    /// A restart loses what the broker holds, so it comes once the heaviest traffic has left its backlog.
    fn restart(&self, usual_span: &Range<SimTime>) -> StressCase {
        let stress = self.scenario.stress;
        let start = stress.start.unwrap_or_else(|| self.sample.end_of_peak(usual_span));
        let during = start..start + stress.length;
        let change = Change::new(DOWN, spans([&during]));
        self.case(
            StressKind::Restart,
            "broker",
            &during,
            without_restarts(self.plan.design),
            change,
        )
    }

    /// A trouble that takes the place of the scenario's own of its kind, which `without_own` removes.
    fn case(
        &self,
        kind: StressKind,
        subject: &str,
        during: &Range<SimTime>,
        without_own: Option<Change>,
        change: Change,
    ) -> StressCase {
        let mut baseline = self.length_around(during).changes();
        baseline.extend(without_own);
        StressCase {
            kind,
            subject: subject.to_owned(),
            own_groups: Vec::new(),
            copied_producer: None,
            is_of_consumer: false,
            joins_written: false,
            during: during.clone(),
            recovery_starts: during.end,
            baseline,
            change,
        }
    }

    /// An endless producer sends faster for a while. A batch or a trace is scaled throughout.
    fn burst(&self, index: usize, usual_span: &Range<SimTime>) -> StressCase {
        let producer = &self.plan.design.producers[index];
        let stress = self.scenario.stress;
        let goes_on = producer.stop == SimTime::NEVER && producer.messages.is_none();
        let (during, key, value) = match &producer.source {
            Source::Schedule(schedule) if goes_on && schedule.rate_at(SimTime::NEVER) > 0.0 => {
                let start = usual_span.start.max(producer.start);
                let during = start..start + stress.length;
                let steps = self.schedule_with_burst(producer, schedule, &during);
                (during, "schedule", steps)
            }
            _ => {
                let traffic = rounded(producer.traffic * stress.burst, 6);
                (self.span_of_multiplied_batch(index), "traffic", traffic.to_string())
            }
        };
        let change = Change::new(["producer", &producer.name, key], value);
        self.case(StressKind::Burst, &producer.name, &during, None, change)
    }

    /// The value of the key `schedule`, whose rates are those before `traffic` multiplies them.
    fn schedule_with_burst(
        &self,
        producer: &Producer,
        schedule: &Schedule,
        during: &Range<SimTime>,
    ) -> String {
        let mut starts = vec![during.start, during.end];
        starts.extend(schedule.steps().iter().map(|step| step.at));
        starts.order();
        starts.dedup();
        let mut steps = Vec::new();
        for at in starts {
            let times = if during.contains(&at) { self.scenario.stress.burst } else { 1.0 };
            let rate = schedule.rate_at(at) * times / (self.scenario.traffic * producer.traffic);
            steps.push(format!(
                "{{at={},rate=\"{}\"}}",
                toml_time(at),
                Quantity::Rate.format(rate)
            ));
        }
        toml_list(&steps)
    }

    fn span_of_multiplied_batch(&self, index: usize) -> Range<SimTime> {
        let producer = &self.plan.design.producers[index];
        let sending = match &producer.source {
            Source::Schedule(schedule) => span_of_sending(producer, schedule),
            _ => {
                // A trace is multiplied by playing it faster.
                let replay = self.plan.workload.replay_time(index).unwrap_or(Span::ZERO);
                producer.start..producer.start + replay.scaled(self.scenario.stress.burst.recip())
            }
        };
        let end = sending.end.min(producer.stop).min(SimTime::START + self.scenario.duration);
        sending.start.min(end)..end
    }

    /// A run whose figures cover the trouble and the recovery, so that they do not depend on how long
    /// the scenario happens to be.
    fn length_around(&self, during: &Range<SimTime>) -> Length {
        let scenario = self.scenario;
        let duration = during.end.since_start() + scenario.stress.recovery;
        let messages =
            self.sample.messages() * duration.as_secs_f64() / scenario.duration.as_secs_f64();
        let replications =
            ((ENOUGH_MESSAGES / messages).ceil() as u32).clamp(1, scenario.replications);
        Length::Fixed { duration, warmup: during.start.since_start(), replications }
    }
}

/// What removes the design's own restarts, if it has any.
pub(crate) fn without_restarts(design: &Design) -> Option<Change> {
    (!design.broker.down.is_empty()).then(|| Change::new(DOWN, "[]"))
}

/// From a producer's first message to its last, on average.
fn span_of_sending(producer: &Producer, schedule: &Schedule) -> Range<SimTime> {
    let messages = producer.messages.map_or(f64::INFINITY, |limit| limit as f64);
    let periods = schedule.periods_to_send(messages, &(producer.start..SimTime::NEVER));
    let has_backlog = producer.backlog > 0;
    match (periods.first(), periods.last()) {
        (Some(_), Some(last)) if has_backlog => SimTime::START..last.during.end,
        (Some(first), Some(last)) => first.during.start..last.during.end,
        _ if has_backlog => SimTime::START..SimTime::START,
        _ => producer.start..producer.start,
    }
}

/// The value of a key such as `offline`.
fn spans<'a>(all: impl IntoIterator<Item = &'a Range<SimTime>>) -> String {
    let mut spans = Vec::new();
    for span in all {
        spans.push(toml_list(&[toml_time(span.start), toml_time(span.end)]));
    }
    toml_list(&spans)
}

/// The value of the key `slow`: the slowdowns among `troubles`, multiplied by `times` within `during`.
pub(crate) fn slowed(troubles: &Troubles, during: &Range<SimTime>, times: f64) -> String {
    let mut edges = vec![during.start, during.end];
    for slowdown in troubles.of(TroubleKind::Slow) {
        edges.extend([slowdown.during.start, slowdown.during.end]);
    }
    edges.order();
    edges.dedup();
    let mut spans = Vec::new();
    for &[from, to] in edges.array_windows() {
        let written = troubles.at(TroubleKind::Slow, from).map_or(1.0, |slow| slow.times);
        let added = if during.contains(&from) { times } else { 1.0 };
        let times = rounded(written * added, 6);
        if times != 1.0 {
            spans.push(format!("{{from={},to={},times={times}}}", toml_time(from), toml_time(to)));
        }
    }
    toml_list(&spans)
}

fn toml_time(time: SimTime) -> String {
    match time {
        SimTime::NEVER => "\"unlimited\"".to_owned(),
        _ => format!("\"{}\"", format_duration(time.since_start())),
    }
}

fn toml_list(items: &[String]) -> String {
    format!("[{}]", items.join(","))
}
