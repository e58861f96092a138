//! The dispatcher, through whole runs that each grow one thing and send the same number of messages.
//!
//! The broker is `ideal` and every time is constant, so that little else is left to time.

use brokersim::{Scenario, ScenarioFile};
use divan::Bencher;
use divan::counter::ItemsCount;

/// Sent at 10,000 a second. `cargo test` runs each benchmark once, unoptimised, on fewer.
const MESSAGES: u64 = if cfg!(debug_assertions) { 20_000 } else { 200_000 };

/// `shape` is the rest of the producer, and the consumers.
fn run(bencher: Bencher, shape: &str) {
    let scenario = scenario(shape);
    (bencher.counter(ItemsCount::new(MESSAGES)))
        .bench_local(|| brokersim::run(&scenario).expect("the scenario runs"));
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
#[divan::bench(args = [10, MESSAGES / 2], sample_count = 10)]
fn backlog(bencher: Bencher, waiting: u64) {
    let shape = format!(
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
    );
    run(bencher, &shape);
}

#[divan::bench(args = [10, 1_000], sample_count = 10)]
fn selectors(bencher: Bencher, tenants: u64) {
    let shape = format!(
        r#"properties = {{ tenant = {{ range = [1, {tenants}] }} }}
        [[consumer]]
        name = "out"
        selector = "tenant = {{tenant}}"
        each = {{ tenant = {{ range = [1, {tenants}] }} }}
        service = "500us""#
    );
    run(bencher, &shape);
}

#[divan::bench(args = [10, 10_000], sample_count = 10)]
fn groups(bencher: Bencher, groups: u64) {
    let shape = format!(
        r#"properties = {{ JMSXGroupID = {{ range = [1, {groups}] }} }}
        [[consumer]]
        name = "out"
        count = 10
        service = "200us""#
    );
    run(bencher, &shape);
}

/// The consumer starts late and then only just keeps up, so `outstanding` requests always wait for
/// a reply, each with a selector of its own.
#[divan::bench(args = [10, 10_000], sample_count = 10)]
fn requests(bencher: Bencher, outstanding: u64) {
    let late_us = outstanding * 100;
    let shape = format!(
        r#"reply = {{ timeout = "1h" }}
        [[consumer]]
        name = "out"
        start = "{late_us}us"
        service = "100us""#
    );
    run(bencher, &shape);
}
