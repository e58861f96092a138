//! The files of `advise --out`, pasted into a real broker.

use std::fs;

use super::broker::Broker;
use super::json;
use crate::support::{assert_counts, brokersim_in, figure, stdout};

/// Every setting here differs from the broker's own default.
const SCENARIO: &str = "duration = '2s'
producer = [{ name = 'p', rate = '10/s', arrivals = 'constant', properties.n = 1 }]
consumer = [{ name = 'c', selector = 'n = 1' }]
[broker]
page_size = 'unlimited'
sweep_size = 5000
spool_at = 0.4
expiry_period = '200ms'
dead_letter_non_persistent = true
max_groups = 100000
memory_limit = '64MiB'
total_memory = '256MiB'";

#[test]
#[ignore = "needs ActiveMQ"]
fn a_broker_started_with_the_deployment_files_has_the_settings_that_were_simulated() {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("s.toml"), SCENARIO).unwrap();
    let advice =
        stdout(&mut brokersim_in(home.path(), &["advise", "s.toml", "--json", "--out", "out"]));
    let advice: serde_json::Value = serde_json::from_str(&advice).unwrap();
    let queue = advice["deployment"]["destinations"][0]["name"].as_str().unwrap();
    let read = |name| fs::read_to_string(home.path().join("out").join(name)).unwrap();
    let broker = Broker::start(&(read("policy.xml") + &read("broker-wide.xml")));

    let send =
        |queue: &str, headers: &str| format!("SEND\ndestination:/queue/{queue}\n{headers}\n\0");
    let subscribe = |queue: &str, headers: &str| {
        format!("SUBSCRIBE\nid:1\ndestination:/queue/{queue}\n{headers}\n\0")
    };
    // A queue that the policy does not name has the broker's defaults, and so shows the difference.
    for (queue, expected) in [("unnamed", 0), (queue, 1)] {
        let zombies = send(queue, "kind:zombie\n").repeat(600);
        let frames = zombies
            + &send(queue, "kind:wanted\n")
            + &subscribe(queue, "selector:kind = 'wanted'\n");
        assert_eq!(broker.converse("", &frames).len(), expected, "behind zombies on {queue}");
    }
    // Only a prompt sweep of more than 400 finds it, and only this policy keeps a message that is not persistent.
    let now = std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis();
    let expiring = |queue| send(queue, &format!("kind:late\nexpires:{}\n", now + 1000));
    broker.converse("", &(expiring("unnamed") + &expiring(queue)));
    let dead = broker.converse("", &subscribe("ActiveMQ.DLQ", ""));
    assert!(dead.len() == 1 && dead[0].contains(&format!("/queue/{queue}")), "{dead:?}");
}

const WORKLOAD: &str = "duration = '8s'
objective = [{ metric = 'latency_ms.p90', max = 2500 }]
consumer = [
  { name = 'a', selector = 'k <= 2', service = '300ms' },
  { name = 'b', selector = 'k > 2', service = '100ms' },
]
[[producer]]
name = 'p'
rate = '8/s'
arrivals = 'constant'
start = '0.5s'
messages = 40
persistent = true
properties = { k.cycle = [1, 2, 2, 3], n = { sequence = 1 } }
[[design]]
name = 'd'
";

/// The keys of a design, and a part of what `advise` then writes.
type Deployment = (&'static str, &'static str);

const ONE_QUEUE: Deployment =
    ("broker = { threads = 4, memory_limit = '64MiB', when_full = 'reject' }", "main");
const FIRST_MATCH: Deployment = (
    "layout = 'per-consumer'\nrouting = 'broker'
    consumer = { a = { exclusive = true, service = '100ms' }, b.exclusive = true }",
    "d.in",
);
const COPIES: Deployment = (
    "layout = 'per-consumer'\nrouting = 'broker'\nfan_out = true\nconsumer.b.selector = 'k >= 2'",
    "d.in",
);
const REDELIVERY: Deployment = (
    "broker = { redelivery = 'broker', redelivery_delay = '1s', max_redeliveries = 1 }
    consumer.b = { concurrency = '2-2', prefetch = 1, fails = 'n = 8' }",
    "edelivery",
);
const VIRTUAL_TOPIC: Deployment = (
    "kind = 'topic'\nbroker.threads = 'per-destination'\nconsumer.a.shared = true
    consumer.b = { shared = true, selector = 'k >= 2', offline = [['2.05s', '3.05s']] }",
    "<virtualTopic",
);
const DURABLE_TOPIC: Deployment = (
    "kind = 'topic'\nconsumer.a.service = '100ms'
    consumer.b = { durable = true, selector = 'k >= 2', offline = [['2.05s', '3.05s']] }",
    "main",
);

const DIVERTS: Deployment = (
    "routing = 'broker'\nfan_out = true\nconsumer.b.selector = 'k >= 2'
    destination = [
      { name = 'a', accepts = 'k <= 2', consumers = ['a'], memory_limit = '1MiB' },
      { name = 'b', accepts = 'k >= 2', consumers = ['b'], kind = 'topic' },
    ]",
    "<divert ",
);

/// Starts a broker from the files that `advise` writes, and measures on it. Returns its settings too.
fn deploy(kind: &str, scenario: &str) -> (String, serde_json::Value) {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("s.toml"), scenario).unwrap();
    stdout(&mut brokersim_in(home.path(), &["advise", "s.toml", "--cheapest", "--out", "out"]));
    let read = |name| fs::read_to_string(home.path().join("out").join(name)).unwrap_or_default();
    let settings = ["policy.xml", "address-settings.xml", "broker-wide.xml"].map(read).concat();
    let settings = settings.replace("<core>", "").replace("</core>", "");
    let broker = Broker::launch(Some(kind), "settings.xml", &settings);
    let (_folder, mut measure) = broker.command(&read("recommended.toml"));
    let result = json(measure.arg("--as-deployed"));
    (settings, result)
}

/// Holds the counts of each design on a real broker to the prediction.
fn deploy_and_measure(kind: &str, profile: &str, deployments: &[Deployment]) {
    for &(design, part) in deployments {
        let (settings, result) =
            deploy(kind, &format!("broker.profile = '{profile}'\n{WORKLOAD}{design}"));
        assert!(settings.contains(part), "no `{part}` in {settings}");
        for count in ["enqueued", "consumed", "dead_lettered", "redelivered"] {
            let [predicted, measured] = ["predicted", "measured"]
                .map(|side| figure(&result[side]["designs"][0]["messages"], count));
            assert_eq!(measured, predicted, "{count} with {design}");
        }
        assert!(!result["warnings"].to_string().contains("do not allow"), "{design}");
    }
}

#[test]
#[ignore = "needs Maven"]
fn classic_does_what_was_predicted_for_five_deployments() {
    deploy_and_measure(
        "classic6",
        "activemq",
        &[ONE_QUEUE, FIRST_MATCH, COPIES, REDELIVERY, VIRTUAL_TOPIC],
    );
}

/// The middle one of three queues is full after three messages.
const FULL_QUEUE: &str = "duration = '4s'
    consumer = [{ name = 'a' }, { name = 'b', hung = [['0s', '1h']], prefetch = 1 }, { name = 'c' }]
    producer = [{ name = 'p', rate = '10/s', arrivals = 'constant', start = '0.5s', messages = 12, size = '60KiB', persistent = true }]
    objective = [{ metric = 'messages.rejected', max = 12 }]
    [[design]]
    name = 'd'
    routing = 'broker'
    fan_out = true
    destination = [
      { name = 'before', consumers = ['a'] },
      { name = 'full', consumers = ['b'], memory_limit = '150KiB', when_full = 'reject' },
      { name = 'after', consumers = ['c'] },
    ]";

#[test]
#[ignore = "needs Maven"]
fn a_router_stops_at_the_first_destination_that_refuses_a_copy() {
    for (kind, profile) in [("classic6", "activemq"), ("artemis", "artemis")] {
        let (_, result) = deploy(kind, &format!("broker.profile = '{profile}'\n{FULL_QUEUE}"));
        for side in ["predicted", "measured"] {
            let expected = [("consumers.a.consumed", 12), ("consumers.c.consumed", 3)];
            assert_counts(&result[side]["designs"][0], &expected);
        }
    }
}

#[test]
#[ignore = "needs Maven"]
fn one_classic_queue_rejects_while_another_blocks() {
    let scenario = "duration = '4s'
        consumer = [{ name = 'c', hung = [['0s', '1h']], prefetch = 1 }]
        producer = [
          { name = 'p', rate = '10/s', arrivals = 'constant', messages = 20, size = '100KiB', persistent = true, properties.n = 1 },
          { name = 'q', rate = '10/s', arrivals = 'constant', messages = 20, size = '100KiB', persistent = true, properties.n = 2 },
          { name = 'r', rate = '10/s', arrivals = 'constant', messages = 20, size = '100KiB', properties.n = 3 },
        ]
        [[design]]
        name = 'd'
        destination = [
          { name = 'blocks', accepts = 'n = 1', consumers = ['c'], memory_limit = '1MiB', when_full = 'block' },
          { name = 'rejects-too', accepts = 'n = 3', consumers = ['c'], memory_limit = '1MiB', when_full = 'reject' },
          { name = 'rejects', consumers = ['c'], memory_limit = '1MiB', when_full = 'reject' },
        ]";
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("s.toml"), scenario).unwrap();
    let settings =
        stdout(&mut brokersim_in(home.path(), &["measure", "s.toml", "--settings-for", "classic"]));
    let broker = Broker::launch(Some("classic6"), "settings.xml", &settings);
    let (_folder, mut measure) = broker.command(scenario);
    let result = json(&mut measure);
    let measured = &result["measured"]["designs"][0];
    assert_eq!(figure(measured, "messages.rejected"), 18.0);
    assert!(figure(measured, "producers.p.unsent") >= 8.0, "{measured}");
}

#[test]
#[ignore = "needs Maven"]
fn artemis_does_what_was_predicted_for_six_deployments() {
    deploy_and_measure(
        "artemis",
        "artemis",
        &[ONE_QUEUE, FIRST_MATCH, COPIES, REDELIVERY, DURABLE_TOPIC, DIVERTS],
    );
}
