//! Systems after public reports of trouble, with figures that were worked out independently.

use std::ops::Range;

use brokersim::ScenarioFile;
use serde_json::Value as Json;

use super::diagnosis;
use crate::support::{assert_counts, figure, in_repository, named, simulate};

fn run(name: &str) -> Json {
    let path = in_repository(&format!("tests/data/systems/{name}.toml"));
    simulate(ScenarioFile::open(path).unwrap(), &[])
}

#[track_caller]
fn assert_in(design: &Json, path: &str, range: Range<f64>) {
    assert!(range.contains(&figure(design, path)), "{path} is {}", figure(design, path));
}

/// Ten slots finish 9.9 imports a second. Of 16 listeners six always wait, and a page waits behind them.
#[test]
fn a_burst_takes_the_whole_pool() {
    let result = run("burst-takes-the-whole-pool");
    for (name, page_ms) in [("sixteen", 350.0..1400.0), ("thirty-two", 1500.0..4000.0)] {
        let design = named(&result, name);
        assert_in(design, "consumers.imports.throughput_per_s", 8.9..10.9);
        assert_in(design, "consumers.pages.latency_ms.mean", page_ms);
        assert_in(design, "consumers.pages.waits.resource", 0.8..1.0);
        diagnosis(design, "resource_limit");
    }
    assert_in(named(&result, "three"), "resources.db.utilization", 0.26..0.36);
    assert_in(named(&result, "three"), "consumers.pages.latency_ms.p99", 20.0..100.0);
}

/// The queue holds ten of the 40, so most are refused at least once. A refused send leaves nothing behind.
#[test]
fn a_refused_send_is_tried_again() {
    let design = &run("refused-send-is-tried-again")["designs"][0];
    let expected = [("consumers.sender.consumed", 40), ("messages.dead_lettered", 0)];
    assert_counts(design, &expected);
    assert_in(design, "messages.redelivered", 20.0..1000.0);
    assert_in(design, "destinations.batches.depth.max", 9.0..13.0);
    assert_eq!(design["works"], true, "{}", design["faults"]);
}

/// At the stop 30 of the 200 are done, one is in service and 169 wait.
#[test]
fn a_restart_loses_a_backlog_that_is_not_persistent() {
    let result = run("restart-loses-transient-backlog");
    let [transient, persistent] = ["transient", "persistent"].map(|name| named(&result, name));
    assert_in(transient, "messages.lost_in_restart", 169.0..171.0);
    assert_counts(persistent, &[("messages.lost_in_restart", 0), ("messages.duplicates", 1)]);
    assert_eq!([&transient["works"], &persistent["works"]], [false, true]);
}

/// The route cannot commit without sending, and cannot send until a commit frees memory.
#[test]
fn a_route_freezes_at_a_shared_limit() {
    let result = run("route-freezes-at-shared-limit");
    let frozen = named(&result, "shared-limit");
    assert_in(frozen, "producers.burst.unsent", 4000.0..20_000.0);
    assert_eq!(diagnosis(frozen, "deadlock")["consumer"], "route");
    assert_eq!(frozen["works"], false);
    assert_counts(named(&result, "limit-per-queue"), &[("consumers.writer.consumed", 20_000)]);
}
