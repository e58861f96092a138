//! Rules of Artemis that its recordings do not isolate, with values worked out independently.

use crate::support::{assert_counts, assert_near, design, figure};

const ONE_CONSUMER: &str = r#"
duration = "10s"
broker.profile = "artemis"
producer = [{ name = "p", rate = "10/s", arrivals = "constant" }]
consumer = [{ name = "c" }]
design = [{ name = "d" }]
"#;

#[test]
fn a_persistent_message_is_dispatched_only_after_its_write() {
    for (profile, latency) in [("artemis", 30.0), ("activemq", 0.0)] {
        let profile = format!("broker.profile={profile}");
        let changes = [&profile, "broker.disk_write=30ms", "producer.p.persistent=true"];
        let result = design(ONE_CONSUMER, &changes);
        assert_counts(&result, &[("messages.consumed", 100)]);
        assert_near(&result, "latency_ms.mean", latency, 2.0);
    }
}

#[test]
fn a_subscribers_buffer_counts_towards_the_memory_of_its_topic() {
    let changes = [
        "design.d.kind=topic",
        "consumer.c.service=1min",
        "producer.p.size=9000B",
        "broker.message_overhead=1000B",
        "broker.memory_limit=200kB",
        "broker.when_full=reject",
    ];
    assert_counts(&design(ONE_CONSUMER, &changes), &[("messages.rejected", 80)]);
    let classic = design(ONE_CONSUMER, &[&changes[..], &["broker.profile=activemq"]].concat());
    assert_counts(&classic, &[("messages.rejected", 0)]);
}

#[test]
fn a_topic_pages_until_its_pages_are_consumed() {
    // Memory is free again from about 3 s, but the subscriber never catches up.
    let changes = [
        "design.d.kind=topic",
        "consumer.c.service=100ms",
        "consumer.c.hung=[['0s', '1.95s']]",
        "producer.p.size=9000B",
        "broker.message_overhead=1000B",
        "broker.memory_limit=100kB",
    ];
    assert_eq!(figure(&design(ONE_CONSUMER, &changes), "destinations.main.spooled"), 90.0);
}
