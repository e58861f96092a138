//! Made-up results of any size, for the tests of the renderers.

use crate::engine::Span;
use crate::metrics::*;

const BUCKETS: usize = 60;

/// Every name starts with `name`. The first design is unstable, and later consumers are slower.
pub(crate) fn result(name: &str, designs: usize, consumers: usize) -> RunResult {
    RunResult {
        format: 1,
        scenario: name.to_owned(),
        seed: 1,
        replications: 5,
        duration_ms: 60e3,
        warmup_ms: 5e3,
        designs: (0..designs).map(|index| design(name, index, consumers)).collect(),
        verdict: Verdict { best: None, reasons: vec![format!("{name} wins."), name.to_owned()] },
        notes: vec![name.to_owned()],
    }
}

fn design(name: &str, index: usize, consumers: usize) -> DesignResult {
    let ramp = |top: f64| (0..BUCKETS).map(|n| top * n as f64 / BUCKETS as f64).collect::<Vec<_>>();
    let mut design = DesignResult { name: format!("{name}-{index}"), ..Default::default() };
    design.unstable = index == 0;
    design.settled = true;
    design.messages.produced = 1_200_000.0;
    design.messages.consumed = 1_000_000.0;
    design.messages.remaining = 200_000.0;
    design.broker.cpu_ms.selector = 900.0;
    design.broker.cpu_utilization = 0.25;
    design.detail.trends.bucket_ms = 1e3;
    design.detail.series = Series {
        depth_mean: ramp(200_000.0),
        depth_peak: ramp(210_000.0),
        offered_per_s: vec![20_000.0; BUCKETS],
        consumed_per_s: ramp(19_000.0),
        cpu_utilization: ramp(0.5),
        threads: vec![30.0; BUCKETS],
        ..Series::default()
    };
    for n in 0..consumers {
        let scaled = |ms: f64| Some(ms * (n + 1) as f64);
        let latency_ms = Latency {
            mean: scaled(10.5),
            p50: scaled(10.0),
            p99: scaled(20.0),
            ..Latency::default()
        };
        let waits = Some(Waits { window: 0.75, service: 0.25, ..Waits::default() });
        let consumer = ConsumerResult { instances: 1.0, latency_ms, waits, ..Default::default() };
        let key = format!("{name}-consumer-{n}");
        design.consumers.insert(key.clone(), consumer);
        design.destinations.insert(key, DestinationResult::default());
        design.detail.trends.consumer_depth.push(vec![n as f32; BUCKETS]);
        let bucket = BucketLatency { count: 20.0, sum: 210.0 * (n + 1) as f64, max: 20.0 };
        design.detail.trends.consumer_latency_ms.push(vec![bucket; BUCKETS]);
        design.detail.series.destination_depth.push(vec![n as f32; BUCKETS]);
    }
    for ms in 1..=20 {
        design.detail.latencies.record(Span::from_millis(ms));
    }
    if let Some(first) = design.consumers.keys().next() {
        design.detail.consumer_latencies.insert(first.clone(), design.detail.latencies.clone());
    }
    design.latency_ms = design.detail.latencies.summary();
    design.intervals.insert("latency_ms.p99".to_owned(), [10.0, 20.0]);
    explain(&mut design, name);
    design
}

fn explain(design: &mut DesignResult, name: &str) {
    let producer = ProducerResult { replies: Some(ReplyResult::default()), ..Default::default() };
    design.producers.insert(name.to_owned(), producer);
    design.drains.push(Drain { after: name.to_owned(), ..Drain::default() });
    design.incidents.push(IncidentResult {
        consumer: name.to_owned(),
        until_ms: 2e3,
        series: IncidentSeries {
            at_ms: vec![0.0, 2e3],
            backlog: vec![0.0, 9.0],
            age_ms: vec![0.0, 2e3],
        },
        ..IncidentResult::default()
    });
    design.objectives.push(ObjectiveResult {
        metric: format!("consumers.{name}.latency_ms.p99"),
        max: Some(100.0),
        note: Some(name.to_owned()),
        ..ObjectiveResult::default()
    });
    design.diagnoses.push(Diagnosis {
        kind: DiagnosisKind::WindowBlocked,
        fixes: Vec::new(),
        refuted: Vec::new(),
        fixes_untried: 0,
        since_ms: 1500.0,
        summary: format!("{name} waits."),
        remedies: vec![format!("Give {name} a queue of its own.")],
        destination: None,
        consumer: None,
        figures: Default::default(),
    });
}
