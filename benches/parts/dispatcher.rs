//! The dispatcher, through whole runs that each grow one thing and send the same number of messages.
//!
//! The broker is `ideal` and every time is constant, so that little else is left to time.

use brokersim::{Scenario, ScenarioFile};
use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};

/// Sent at 10,000 a second. `cargo test` runs each benchmark once, unoptimised, on fewer.
const MESSAGES: u64 = if cfg!(debug_assertions) { 20_000 } else { 200_000 };

/// The rest of the producer and the consumers, for a given size.
type Shape = fn(u64) -> String;

pub fn bench(criterion: &mut Criterion) {
    let cases: [(&str, Shape, [u64; 2]); 4] = [
        ("backlog", backlog, [10, MESSAGES / 2]),
        ("selectors", selectors, [10, 1_000]),
        ("groups", groups, [10, 10_000]),
        ("outstanding requests", requests, [10, 10_000]),
    ];
    let mut group = criterion.benchmark_group("dispatcher");
    group
        .sampling_mode(SamplingMode::Flat)
        .sample_size(10)
        .throughput(Throughput::Elements(MESSAGES));
    for (name, shape, sizes) in cases {
        for size in sizes {
            let scenario = scenario(&shape(size));
            group.bench_function(BenchmarkId::new(name, size), |bencher| {
                bencher.iter(|| brokersim::run(&scenario).expect(name));
            });
        }
    }
    group.finish();
}

fn scenario(shape: &str) -> Scenario {
    let seconds = MESSAGES / 10_000;
    let text = format!(
        r#"duration = "{seconds}s"
        replications = 1
        broker = {{ profile = "ideal" }}
        [[producer]]
        name = "in"
        rate = "10000/s"
        arrivals = "constant"
        {shape}"#
    );
    let scenario = ScenarioFile::from_toml(&text, "dispatcher.toml").and_then(|file| file.check());
    scenario.unwrap_or_else(|error| panic!("{error}"))
}

/// Every message is dispatched past `waiting` others that nobody wants.
fn backlog(waiting: u64) -> String {
    format!(
        r#"properties = {{ kind = "live" }}
        [[producer]]
        name = "stuck"
        rate = "1/h"
        backlog = {waiting}
        properties = {{ kind = "stuck" }}
        [[consumer]]
        name = "out"
        selector = "kind = 'live'"
        service = "50us""#
    )
}

fn selectors(tenants: u64) -> String {
    format!(
        r#"properties = {{ tenant = {{ range = [1, {tenants}] }} }}
        [[consumer]]
        name = "out"
        selector = "tenant = {{tenant}}"
        each = {{ tenant = {{ range = [1, {tenants}] }} }}
        service = "500us""#
    )
}

fn groups(groups: u64) -> String {
    format!(
        r#"properties = {{ JMSXGroupID = {{ range = [1, {groups}] }} }}
        [[consumer]]
        name = "out"
        count = 10
        service = "200us""#
    )
}

/// The consumer starts late and then only just keeps up, so `outstanding` requests always wait for
/// a reply, each with a selector of its own.
fn requests(outstanding: u64) -> String {
    let late_us = outstanding * 100;
    format!(
        r#"reply = {{ timeout = "1h" }}
        [[consumer]]
        name = "out"
        start = "{late_us}us"
        service = "100us""#
    )
}
