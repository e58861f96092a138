//! The broker's cores, one of its threads, or a producer that waits for each send has no time to spare.

use std::collections::BTreeMap;

use super::shared::changes::{own_queues, times_the_instances};
use super::shared::phrases::{listed, time};
use super::shared::processor::{self, ProcessorUse};
use super::shared::saturation::{SaturatedPart, saturated_part};
use crate::assessment::SATURATED;
use super::shared::{DesignRun, Downside, NotableWait, Remedy, SettingKey, is_uncached};
use super::{Description, Problem};
use crate::engine::Span;
use crate::format::{counted, percent};
use crate::metrics::{BUCKETS, Cause};
use crate::model::sim::{Bottleneck, Evidence};
use crate::scenario::{Consumer,FanOutWrites, Metric, Producer, Routing, Threads};

pub(super) struct BrokerSaturated<'a> {
    part: SaturatedPart,
    /// The longest wait for it. `None` where it slowed producers down instead.
    wait: Option<&'a NotableWait>,
    evidence: &'a Evidence,
}

impl<'a> Problem<'a> for BrokerSaturated<'a> {
    fn title() -> &'static str {
        "Broker saturated"
    }

    fn detect(run: &'a DesignRun<'a>) -> Vec<Self> {
        let mut longest_waits = BTreeMap::new();
        for cause in [Cause::Sending, Cause::Dispatch, Cause::Credit, Cause::Commit] {
            for wait in run.waits(cause) {
                let Some(part) = saturated_part(run, wait) else { continue };
                let longest = longest_waits.entry(part).or_insert(wait);
                if wait.mean_ms > longest.mean_ms {
                    *longest = wait;
                }
            }
        }
        let mut found = Vec::new();
        for (part, wait) in longest_waits {
            found.push(Self { part, wait: Some(wait), evidence: run.judged_by[wait.consumer] });
        }
        // Closed loops wait little however busy the broker is: they send less instead.
        let evidence = &run.evidence[0];
        if found.is_empty()
            && let Some(last) = evidence.busiest.last()
            && saturated_share(last.part, evidence) > 0.5
        {
            found.push(Self { part: SaturatedPart::Broker(last.part), wait: None, evidence });
        }
        found
    }

    fn wait(&self) -> Option<&NotableWait> {
        self.wait
    }

    fn describe(&self, run: &DesignRun<'_>) -> Description {
        let mut description = Description::default();
        let share_of_run = match self.part {
            SaturatedPart::Broker(part) => {
                description.summary = self.describe_part(part, run);
                if let Bottleneck::Worker(destination) = part {
                    description.destination = Some(run.destination_name(destination).to_owned());
                }
                saturated_share(part, self.evidence)
            }
            SaturatedPart::Sends(producer) => {
                description.summary = WaitingSends::of(producer, run).describe(run);
                self.evidence.sends[producer].behind.as_secs_f64() / run.plan.duration.as_secs_f64()
            }
        };
        let cpu_utilization = run.result.broker.cpu_utilization;
        description.figures =
            vec![("share_of_run", share_of_run), ("cpu_utilization", cpu_utilization)];
        description
    }

    fn remedies(&self, run: &DesignRun<'_>) -> Vec<Remedy> {
        match self.part {
            SaturatedPart::Broker(part) => {
                let mut remedies = vec![relieve(part, run)];
                let saving = processor_uses(run).first().and_then(|largest| largest.saving);
                remedies.extend(processor::remedies(saving, run));
                remedies
            }
            SaturatedPart::Sends(producer) => WaitingSends::of(producer, run).remedies(run),
        }
    }

    fn metric(&self, run: &DesignRun<'_>) -> Option<Metric> {
        Some(match self.wait {
            Some(wait) => wait.metric(run),
            None => Metric::of_design(&["latency_ms", "p99"]),
        })
    }
}

impl BrokerSaturated<'_> {
    fn describe_part(&self, part: Bottleneck, run: &DesignRun<'_>) -> String {
        let mut summary = match part {
            Bottleneck::Cores => {
                format!("The broker's {}", counted(run.design.broker.cores as usize, "core"))
            }
            Bottleneck::Worker(index) => {
                format!("The one worker of `{}`", run.destination_name(index))
            }
            Bottleneck::Producer(index) => {
                format!("The thread that receives from `{}`", run.design.producers[index].name)
            }
            Bottleneck::Consumer(index) => {
                format!(
                    "The thread that reads acknowledgements from `{}`",
                    run.consumer(index).name
                )
            }
        };
        let share = saturated_share(part, self.evidence);
        summary += &if share > 0.0 {
            format!(" had no time to spare for {} of the run.", percent(share))
        } else {
            format!(
                " had the most to do, with a peak use of {} over one two-hundredth of the run.",
                percent(utilizations(part, self.evidence).fold(0.0, f64::max))
            )
        };
        let uses = processor_uses(run);
        if !uses.is_empty() {
            summary += &format!(" Processor time went on {}.", processor::largest_shares(&uses));
        }
        summary
    }
}

/// The utilisation of `part` in each bucket in which it was the busiest.
fn utilizations(part: Bottleneck, evidence: &Evidence) -> impl Iterator<Item = f64> {
    let buckets = evidence.busiest.iter().filter(move |bucket| bucket.part == part);
    buckets.map(|bucket| bucket.utilization)
}

/// The share of the run in which `part` had no time to spare.
fn saturated_share(part: Bottleneck, evidence: &Evidence) -> f64 {
    let saturated = utilizations(part, evidence).filter(|&utilization| utilization >= SATURATED);
    saturated.count() as f64 / f64::from(BUCKETS)
}

fn processor_uses(run: &DesignRun<'_>) -> Vec<ProcessorUse> {
    processor::uses(&run.result.broker.cpu_ms, run.design.consumers.iter().any(is_uncached))
}

fn relieve(part: Bottleneck, run: &DesignRun<'_>) -> Remedy {
    let broker = &run.design.broker;
    match part {
        Bottleneck::Cores => {
            let cores = SettingKey::broker("cores");
            let more = cores.to(broker.cores.saturating_mul(4));
            Remedy::about(&cores, format!("Raise {cores}.")).trying(vec![more])
        }
        Bottleneck::Worker(_) => {
            let layout = SettingKey::design("layout");
            let buckets = SettingKey::design("buckets");
            let text = format!(
                "A destination's dispatch is serial, so more cores will not help: spread the load \
                 with {} and {buckets}.",
                layout.with_text("split")
            );
            let pooled = vec![SettingKey::broker("threads").to("pooled")];
            Remedy::about(&layout, text)
                .and_about(&buckets)
                .trying_if(matches!(broker.threads, Threads::Fixed(_)), pooled)
                .trying(own_queues(run))
        }
        Bottleneck::Producer(index) => more_connections(&run.design.producers[index], run),
        Bottleneck::Consumer(index) => more_instances(run.consumer(index)),
}
}

fn more_instances(consumer: &Consumer) -> Remedy {
let key = SettingKey::instances(consumer);
Remedy::about(&key, format!("Spread them over more instances: {key}."))
    .trying(vec![times_the_instances(consumer, 4.0)])
}

/// A producer with `after` has one connection for each instance of its consumer.
fn more_connections(producer: &Producer, run: &DesignRun<'_>) -> Remedy {
    let follows = |consumer: &&Consumer| producer.after().is_some_and(|it| it.consumer == consumer.name);
    if let Some(consumer) = run.design.consumers.iter().find(follows) {
        return more_instances(consumer);
    }
    let connections = SettingKey::producer(producer, "connections");
    Remedy::about(&connections, format!("Send over more connections: {connections}."))
        .trying(vec![connections.to(producer.connections.saturating_mul(8))])
}

/// A producer that waits for each send, or for each commit.
struct WaitingSends<'a> {
    producer: &'a Producer,
    /// Zero where it waits for no write.
    write: Span,
    /// Who makes the copies of a fan-out, if each is waited for in turn.
    serial_copies: Option<Routing>,
}

impl<'a> WaitingSends<'a> {
    fn of(index: usize, run: &DesignRun<'a>) -> Self {
        let design = run.design;
        let producer = &design.producers[index];
        let is_transacted = producer.batch.is_some();
        let writes = producer.persistent || is_transacted || !design.broker.sends_wait;
        let is_serial = match design.routing {
            Routing::Producer => true,
            Routing::Broker => writes && design.broker.fan_out_writes == FanOutWrites::Each,
        };
        let has_serial_copies = design.fan_out && is_serial && !is_transacted;
        Self {
            producer,
            write: if writes { design.broker.disk_write } else { Span::ZERO },
            serial_copies: has_serial_copies.then_some(design.routing),
        }
    }

    fn describe(&self, run: &DesignRun<'_>) -> String {
        let mut waits = Vec::new();
        for (what, span) in [("the disk", self.write), ("a round trip", run.round_trip())] {
            if !span.is_zero() {
                waits.push(format!("{what} ({})", time(span)));
            }
        }
        let waits = listed(waits);
        let why = match self.serial_copies {
            Some(Routing::Producer) => format!("copy waits for {waits}"),
            Some(Routing::Broker) => format!("send waits for {waits}, with a write for every copy"),
            None if self.producer.batch.is_some() => format!("commit waits for {waits}"),
            None => format!("send waits for {waits}"),
        };
        format!("`{}` fell behind, as each {why}.", self.producer.name)
    }

    fn remedies(&self, run: &DesignRun<'_>) -> Vec<Remedy> {
        let producer = self.producer;
        let mut remedies = vec![more_connections(producer, run).tried_first()];
// A request cannot be sent in a transaction, and a consumer's sends have that of their message.
if producer.reply.is_none() && producer.after().is_none() {
            let batch = SettingKey::producer(producer, "batch");
            let larger = batch.to(producer.batch.unwrap_or(1).saturating_mul(10));
            let text = format!("Commit more messages at a time: {batch}.");
            remedies.push(Remedy::about(&batch, text).trying(vec![larger]));
        }
        if producer.batch.is_none() {
            remedies.push(send_without_waiting(producer));
        }
        if let Some(routing) = self.serial_copies {
            remedies.push(write_copies_once(routing, run).tried_first());
        }
        if self.write > run.round_trip() {
            remedies.push(Remedy::advice("Use a faster disk: `broker.disk_write`."));
        }
        remedies
    }
}

fn send_without_waiting(producer: &Producer) -> Remedy {
    let key = SettingKey::producer(producer, "async");
    let text =
        format!("Do not wait, if a crash may lose the last sends: {}.", key.with_value("true"));
    Remedy::about(&key, text).trying(vec![key.to(true)]).with_downside(Downside::UnconfirmedSends)
}

fn write_copies_once(copied_by: Routing, run: &DesignRun<'_>) -> Remedy {
    let writes = SettingKey::broker("fan_out_writes");
    let shared = writes.named_with_text("shared", run.vendor);
    if copied_by == Routing::Broker {
        return Remedy::about(&writes, format!("Write the copies together: {shared}."))
            .trying(vec![writes.to("shared")]);
    }
    let routing = SettingKey::design("routing");
    Remedy::about(
        &routing,
        format!("Send one copy: {}, with {shared}.", routing.with_text("broker")),
    )
    .and_about(&writes)
    .trying(vec![routing.to("broker"), writes.to("shared")])
}
