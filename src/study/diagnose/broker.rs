//! Troubles of the broker itself: processor time, memory, the store and threads.

use super::{Case, listed};
use crate::engine::SimTime;
use crate::format;
use crate::metrics::{Diagnosis, DiagnosisKind};
use crate::order::Order;
use crate::sim::{Bottleneck, Shortage, Sightings, Stall};

/// Saturation for less of the run than this is a passing burst.
const LEAST_SHARE: f64 = 0.05;

pub(super) fn saturated(case: &Case<'_>) -> Vec<Diagnosis> {
    let bottlenecks = case.typical(|evidence| {
        let lasting =
            evidence.saturation.iter().filter(|(_, seen)| seen.share_of_run() >= LEAST_SHARE);
        lasting.map(|(&bottleneck, &seen)| (bottleneck, seen.since, seen))
    });
    // A connection that is flat out on a persistent send is the disk's trouble, told once.
    let waits_for_disk =
        |producer| bottlenecks.iter().any(|&(other, ..)| other == Bottleneck::Disk(producer));
    let distinct = bottlenecks.iter().filter(|(bottleneck, ..)| !matches!(*bottleneck, Bottleneck::Producer(producer) if waits_for_disk(producer)));
    distinct.map(|&(bottleneck, _, seen)| saturation(case, bottleneck, seen)).collect()
}

fn saturation(case: &Case<'_>, bottleneck: Bottleneck, seen: Sightings) -> Diagnosis {
    let design = case.plan.design;
    let connections =
        |producer: usize| Case::key("producer", &design.producers[producer].name, "connections");
    let (what, remedy) = match bottleneck {
        Bottleneck::Cores => (format!("The broker's {} had no time to spare", format::counted(design.broker.cores as usize, "core")), "Raise `broker.cores`.".into()),
        Bottleneck::Worker(destination) => (
            format!("The one worker of `{}` never rested", case.destination(destination)),
            "A destination's dispatch is serial, so more cores will not help: spread the load with `layout = \"split\"` and `buckets`.".into(),
        ),
        Bottleneck::Producer(producer) => (
            format!("The thread that receives from `{}` never rested", design.producers[producer].name),
            format!("Send over more connections: `{}`.", connections(producer)),
        ),
        Bottleneck::Disk(producer) => (
            format!("`{}` fell behind, as each persistent send waits for the disk,", design.producers[producer].name),
            format!("Send over more connections, which share each write: `{}`. Or use a faster disk: `broker.disk_write`.", connections(producer)),
        ),
        Bottleneck::Consumer(consumer) => (
            format!("The thread that reads acknowledgements from `{}` never rested", design.consumers[consumer].name),
            format!("Spread them over more instances: `{}`.", Case::key("consumer", &design.consumers[consumer].name, "count")),
        ),
    };
    let causes = causes(case);
    let shares = listed(
        causes
            .iter()
            .take(3)
            .map(|cause| format!("{} ({})", cause.name, format::percent(cause.share))),
    );
    let spending = if causes.is_empty() {
        String::new()
    } else {
        format!(" Processor time went on {shares}.")
    };
    let summary =
        format!("{what} for {} of the run.{spending}", format::percent(seen.share_of_run()));
    let mut diagnosis = Diagnosis::new(DiagnosisKind::BrokerSaturated, seen.since, summary)
        .figure("share_of_run", seen.share_of_run())
        .figure("cpu_utilization", case.result.broker.cpu_utilization)
        .remedies([remedy])
        .remedies(causes.first().and_then(|cause| cause.remedy));
    if let Bottleneck::Worker(destination) = bottleneck {
        diagnosis = diagnosis.on(case.destination(destination));
    }
    diagnosis
}

struct Cause {
    name: &'static str,
    share: f64,
    remedy: Option<&'static str>,
}

/// Largest first.
fn causes(case: &Case<'_>) -> Vec<Cause> {
    let cpu = &case.result.broker.cpu_ms;
    let all = [
        (
            "selector evaluations",
            cpu.selector,
            Some(
                "Route instead of selecting (`layout = \"split\"` or `\"per-consumer\"`), or scan less with a smaller `broker.page_size` (maxPageSize).",
            ),
        ),
        (
            "context switches",
            cpu.context_switch,
            Some(
                "Wake fewer threads: fewer destinations (`buckets`), a fixed pool (`broker.threads`), or a larger `prefetch`.",
            ),
        ),
        ("receiving", cpu.receive, None),
        ("unpacking properties", cpu.parse, None),
        ("dispatching", cpu.dispatch, None),
        ("acknowledgements", cpu.ack, None),
        ("persistence", cpu.persist, None),
        (
            "opening and closing consumers",
            cpu.lifecycle,
            Some("Keep one reply consumer open for each client: `replies = \"per-client\"`."),
        ),
    ];
    let total: f64 = all.iter().map(|&(_, time, _)| time).sum();
    let spent = all.into_iter().filter(|&(_, time, _)| time > 0.0);
    let mut causes: Vec<_> =
        spent.map(|(name, time, remedy)| Cause { name, share: time / total, remedy }).collect();
    causes.order_by(|a, b| b.share.total_cmp(&a.share));
    causes
}

pub(super) fn producer_blocked(case: &Case<'_>) -> Vec<Diagnosis> {
    let stalls = case.typical(|evidence| {
        evidence.stalls.iter().map(|(&producer, stall)| (producer, stall.since, stall))
    });
    let diagnose = |(producer, since, stall): (usize, SimTime, &Stall)| {
        let (name, figures) = case
            .result
            .producers
            .get_index(producer)
            .filter(|(_, figures)| figures.blocked_ms > 0.0)?;
        let unsent = if figures.unsent > 0.0 {
            format!(", and ends with {} messages unsent", format::count(figures.unsent))
        } else {
            String::new()
        };
        let summary = format!(
            "`{name}` was blocked for {}{unsent}: {}.",
            format::millis(figures.blocked_ms),
            shortage(case, stall)
        );
        let diagnosis = Diagnosis::new(DiagnosisKind::ProducerBlocked, since, summary)
            .on(case.destination(stall.destination));
        Some(
            diagnosis
                .figure("blocked_ms", figures.blocked_ms)
                .figure("unsent", figures.unsent)
                .remedies(remedies_for(stall)),
        )
    };
    stalls.into_iter().filter_map(diagnose).collect()
}

pub(super) fn shortage(case: &Case<'_>, stall: &Stall) -> String {
    let holder = |&(holder, bytes): &(Option<usize>, u64)| {
        let name = holder.map_or("the dead-letter queue".into(), |index| {
            format!("`{}`", case.destination(index))
        });
        format!("{name} ({})", format::bytes(bytes as f64))
    };
    let holders = listed(stall.holders.iter().map(holder));
    match stall.shortage {
        Shortage::MemoryLimit => {
            format!("`{}` reached its memory limit", case.destination(stall.destination))
        }
        Shortage::TotalMemory => {
            format!("the memory that all destinations share was full, held by {holders}")
        }
        Shortage::StoreLimit => {
            format!("the store that all destinations share was full, held by {holders}")
        }
    }
}

pub(super) fn remedies_for(stall: &Stall) -> Vec<&'static str> {
    let dead_letters = stall.holders.iter().any(|(holder, _)| holder.is_none());
    let discard = "Keep expired messages out of the dead-letter queue: `broker.expired = \"discard\"` (processExpired=\"false\"); and read what is in it.";
    let mut remedies = match stall.shortage {
        Shortage::MemoryLimit => vec![
            "Spool the backlog to disk: `broker.when_full = \"spool\"` (the default cursor), or raise `broker.memory_limit` (memoryLimit).",
            "Either only buys time, unless the consumers keep up.",
        ],
        Shortage::TotalMemory => vec![
            "Give each destination a `broker.memory_limit` (memoryLimit), so that together they stay under the total.",
            "Raise `broker.total_memory` (memoryUsage).",
        ],
        Shortage::StoreLimit => vec![
            "Raise `broker.store_limit` (storeUsage), or keep the backlogs that fill it smaller.",
        ],
    };
    if dead_letters && stall.shortage != Shortage::MemoryLimit {
        remedies.insert(0, discard);
    }
    remedies
}

pub(super) fn thread_limit(case: &Case<'_>) -> Vec<Diagnosis> {
    let (broker, without_worker) = (&case.result.broker, case.evidence[0].without_worker as f64);
    if broker.threads_needed <= broker.threads {
        return Vec::new();
    }
    let effect = if without_worker > 0.0 {
        format!(
            ", so {} destinations get no worker and never dispatch",
            format::count(without_worker)
        )
    } else {
        String::new()
    };
    let summary = format!(
        "The design needs {} threads and the broker can have {}{effect}.",
        format::count(broker.threads_needed),
        format::count(broker.threads)
    );
    let diagnosis = Diagnosis::new(DiagnosisKind::ThreadLimit, SimTime::START, summary)
        .figure("threads_needed", broker.threads_needed);
    vec![diagnosis.figure("without_worker", without_worker).remedies([
        "Share a pool: `broker.threads = \"pooled\"` (dedicatedTaskRunner=\"false\").",
        "Use fewer destinations (`buckets`), or raise `broker.max_threads` (the limit of the container or of `ulimit -u`).",
    ])]
}
