//! What clients do beyond the recorded cases, against values worked out independently.

use crate::support::{assert_counts, assert_near, design};

/// A message every 10 ms for 10 s, to one consumer that takes 1 ms.
const STEADY: &str = r#"
duration = "10s"
broker.profile = "ideal"
producer = [{ name = "p", rate = "100/s", arrivals = "constant" }]
consumer = [{ name = "c", service = "1ms" }]
design = [{ name = "d" }]
"#;

const ONE: &str = "producer.p.messages=1";
const SPLIT: [&str; 3] =
    ["producer.p.properties.k={ cycle = [1, 2, 3] }", "design.d.layout=split", "design.d.by=['k']"];

#[test]
fn service_goes_slower_or_stands_still_for_the_part_that_falls_in_a_span() {
    let cases: [(&[&str], f64); 4] = [
        (&["consumer.c.slow=[{ times = 20 }]"], 20.0),
        (&["consumer.c.slow=[{ from = '500us', to = '2500us', times = 8 }]"], 2.75),
        (&["consumer.c.hung=[['500us', '3s']]"], 3000.5),
        (&["consumer.c.hung=[['0s', '3s']]", "consumer.c.service=0s"], 3000.0),
    ];
    for (changes, latency) in cases {
        assert_near(
            &design(STEADY, &[&[ONE], changes].concat()),
            "latency_ms.max",
            latency,
            latency / 500.0,
        );
    }
}

#[test]
fn a_hung_consumer_keeps_its_buffer() {
    let result = design(STEADY, &["consumer.c.hung=[['0s', '1min']]", "consumer.c.prefetch=50"]);
    assert_counts(
        &result,
        &[("messages.consumed", 0), ("depth.in_flight", 50), ("depth.end", 1000)],
    );
}

#[test]
fn a_consumer_goes_on_while_the_broker_serves_the_redelivery_delay() {
    let poison = [
        "producer.p.properties.n={ sequence = 1 }",
        "consumer.c.fails=n = 1",
        "consumer.c.max_redeliveries=2",
        "consumer.c.redelivery_delay=1003ms",
    ];
    for (by, worst) in
        [("consumer.c.redelivery=client", 2000.0), ("consumer.c.redelivery=broker", 1.0)]
    {
        let result = design(STEADY, &[&poison[..], &[by]].concat());
        assert_counts(&result, &[("messages.dead_lettered", 1), ("messages.redelivered", 2)]);
        assert_near(&result, "latency_ms.max", worst, worst / 500.0);
    }
}

#[test]
fn a_container_or_a_batch_needs_sessions_for_each_destination() {
    let cases: [(&[&str], [u64; 3]); 3] = [
        (&["consumer.c.count=2"], [2, 6, 3]),
        (&["consumer.c.count=2", "consumer.c.concurrency='4-4'"], [24, 24, 7]),
        (&["consumer.c.ack=client", "consumer.c.batch=2"], [3, 3, 4]),
    ];
    for (changes, [instances, subscriptions, connections]) in cases {
        assert_counts(
            &design(STEADY, &[&SPLIT, changes].concat()),
            &[
                ("broker.instances", instances),
                ("broker.subscriptions", subscriptions),
                ("broker.connections", connections),
            ],
        );
    }
}

#[test]
fn the_first_instance_to_connect_takes_the_backlog() {
    let backlog = [
        "producer.p.messages=0",
        "producer.p.backlog=100",
        "consumer.c.count=10",
        "consumer.c.prefetch=1000",
    ];
    let cases = [("1s", "0s", 1010.0), ("1s", "1ms", 1100.0), ("0s", "1ms", 10.0)];
    for (start, gap, latency) in cases {
        let (start, gap) =
            (format!("consumer.c.start={start}"), format!("broker.subscribe_gap={gap}"));
        assert_near(
            &design(STEADY, &[&backlog[..], &[&start, &gap]].concat()),
            "latency_ms.max",
            latency,
            1.0,
        );
    }
}

#[test]
fn a_producer_commits_a_short_batch_only_after_the_last_message_it_will_ever_send() {
    let cases = [
        ("producer.p.messages=950", 950, 0),
        ("producer.p.stop=9.5s", 950, 0),
        ("duration=9.5s", 900, 50),
    ];
    for (change, enqueued, unsent) in cases {
        let result = design(STEADY, &["producer.p.batch=100", change]);
        assert_counts(&result, &[("messages.enqueued", enqueued), ("messages.unsent", unsent)]);
    }
}

#[test]
fn a_closed_loop_does_not_wait_for_an_optimized_acknowledgement() {
    let text = STEADY
        .replace(r#"rate = "100/s", arrivals = "constant""#, "outstanding = 1, messages = 50");
    let result = design(&text, &["consumer.c.ack=optimized", "consumer.c.prefetch=1000"]);
    assert_counts(
        &result,
        &[("messages.consumed", 50), ("messages.remaining", 0), ("depth.in_flight", 50)],
    );
}

#[test]
fn max_depth_blocks_or_rejects_by_count() {
    let full = ["broker.max_depth=30", "consumer.c.start=1min"];
    for (when_full, kept_out) in [
        ("broker.when_full=block", "messages.unsent"),
        ("broker.when_full=reject", "messages.rejected"),
    ] {
        assert_counts(
            &design(STEADY, &[&full[..], &[when_full]].concat()),
            &[("depth.end", 30), (kept_out, 970)],
        );
    }
}

#[test]
fn a_group_loses_its_order_across_queues_but_not_across_copies() {
    // Every other message takes 15 ms, so on a queue of its own the next one overtakes it.
    let grouped = [
        "producer.p.properties={ JMSXGroupID = 'g', ms = { cycle = [15, 1] } }",
        "consumer.c.service={ from = 'ms' }",
        "consumer.c.count=2",
    ];
    let split = [
        "design.d.layout=split",
        "design.d.by=['ms']",
        "consumer.c.count=1",
        "consumer.c.concurrency=1",
    ];
    let cases: [(&[&str], u64); 3] = [(&[], 0), (&["design.d.kind=topic"], 0), (&split, 500)];
    for (changes, out_of_order) in cases {
        assert_counts(
            &design(STEADY, &[&grouped, changes].concat()),
            &[("messages.out_of_order", out_of_order)],
        );
    }
}

#[test]
fn an_invoker_that_is_not_running_misses_nothing_on_a_topic() {
    let changes = [
        "design.d.kind=topic",
        "producer.p.rate=1/s",
        "consumer.c.concurrency='1-3'",
        "consumer.c.receive_timeout=100ms",
        "consumer.c.max_messages_per_task=2",
    ];
    assert_counts(
        &design(STEADY, &changes),
        &[("messages.missed", 0), ("consumers.c.concurrency.end", 1)],
    );
}

#[test]
fn a_batch_that_holds_up_a_topic_lets_its_blocked_producer_go_on() {
    let changes = [
        "design.d.kind=topic",
        "broker.memory_limit=10KiB",
        "consumer.c.ack=client",
        "consumer.c.batch=50",
        "consumer.c.receive_timeout=unlimited",
        "consumer.c.service=19ms",
    ];
    assert_counts(&design(STEADY, &changes), &[("messages.consumed", 500)]);
}

#[test]
fn a_delayed_message_is_rejected_once_and_not_released_as_the_run_ends() {
    let delayed = ["producer.p.delay=1s", "broker.scheduler_tick=1s"];
    assert_counts(
        &design(STEADY, &delayed),
        &[("messages.scheduled", 200), ("messages.remaining", 0)],
    );
    let text = STEADY.replace(
        r#"{ name = "c", service = "1ms" }"#,
        "{ name = 'a', start = '1h' }, { name = 'b', start = '1h' }",
    );
    let full = [
        "design.d.layout=per-consumer",
        "design.d.fan_out=true",
        "broker.max_depth=10",
        "broker.when_full=reject",
    ];
    assert_counts(&design(&text, &[&delayed[..], &full].concat()), &[("messages.rejected", 790)]);
}
