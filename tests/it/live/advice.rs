//! The files of `advise --out`, pasted into a real broker.

use std::fs;

use super::broker::Broker;
use crate::support::{brokersim_in, stdout};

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
