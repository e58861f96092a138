//! Each mechanism of the broker, against a value worked out independently.

use crate::support::{assert_counts, assert_near, design, figure};

/// A message every 10 ms for 10 s, to one consumer that takes 1 ms.
const STEADY: &str = r#"
duration = "10s"
broker.profile = "ideal"
producer = [{ name = "p", rate = "100/s", arrivals = "constant" }]
consumer = [{ name = "c", service = "1ms" }]
design = [{ name = "d" }]
"#;

#[test]
fn one_destination_dispatches_serially_and_several_use_the_cores() {
    let load = [
        "duration=1s",
        "producer.p.rate=8000/s",
        "producer.p.properties.k={ cycle = [1, 2, 3, 4, 5, 6, 7, 8] }",
        "consumer.c.service=0s",
        "consumer.c.prefetch=1000",
        "broker.cost.dispatch=1ms",
        "broker.cores=4",
    ];
    let split = ["design.d.layout=split", "design.d.by=['k']"];
    assert_near(&design(STEADY, &load), "throughput_per_s", 1000.0, 1.0);
    assert_near(&design(STEADY, &[&load[..], &split].concat()), "throughput_per_s", 4000.0, 4.0);
    assert_near(
        &design(STEADY, &[&load[..], &split, &["broker.threads=2"]].concat()),
        "throughput_per_s",
        2000.0,
        2.0,
    );
}

#[test]
fn a_lone_message_wakes_five_threads() {
    // The receiver, the worker, the sender, the ack reader, and the worker again.
    let result = design(STEADY, &["broker.cost.context_switch=10us"]);
    assert_counts(&result, &[("broker.context_switches", 5000)]);
    assert_near(&result, "latency_ms.mean", 1.03, 1e-9);
    assert_near(&result, "broker.cpu_utilization", 5000.0 * 10e-6 / 40.0, 1e-12);
}

#[test]
fn zombies_are_evaluated_again_on_every_pass() {
    let text = STEADY.replace(
        "}]\nconsumer",
        "}, { name = 'z', backlog = 50, properties = { dead = true } }]\nconsumer",
    );
    let result = design(&text, &["consumer.c.selector=dead IS NULL", "consumer.c.prefetch=10"]);
    // The backlog and the subscription owe 50 passes. Each message then owes five: its send, two
    // for the page-in that met older messages, and two for its acknowledgement.
    assert_counts(
        &result,
        &[("broker.selector_evaluations", 50 * 50 + 1000 * (5 * 50 + 1)), ("messages.zombies", 50)],
    );
}

#[test]
fn acknowledging_on_receipt_lets_one_more_wait_in_the_buffer() {
    let slow = ["consumer.c.service=1h", "consumer.c.prefetch=3"];
    assert_counts(&design(STEADY, &slow), &[("depth.in_flight", 3), ("depth.end", 1000)]);
    let early = design(STEADY, &[&slow[..], &["consumer.c.ack=on-receive"]].concat());
    assert_counts(
        &early,
        &[("depth.in_flight", 3), ("depth.end", 999), ("messages.remaining", 1000)],
    );
}

#[test]
fn a_backlog_drains_at_the_spare_capacity() {
    // 200 a second go and 100 come: 500 messages take 5 s, and the 200 of an outage take 2 s.
    let backlog = design(STEADY, &["consumer.c.service=5ms", "producer.p.backlog=500"]);
    assert_near(&backlog["drains"][0], "time_to_drain_ms", 5000.0, 20.0);
    let outage = design(STEADY, &["consumer.c.service=5ms", "consumer.c.offline=[['1s', '3s']]"]);
    assert_near(&outage["drains"][0], "time_to_drain_ms", 2000.0, 20.0);
}

#[test]
fn a_poison_message_holds_up_its_consumer_through_every_back_off() {
    let poison = [
        "producer.p.persistent=true",
        "producer.p.properties.n={ sequence = 0 }",
        "consumer.c.fails=n = 0",
        "broker.max_redeliveries=4",
        "broker.redelivery_delay=100ms",
        "broker.redelivery_backoff={ factor = 2, max = '500ms' }",
    ];
    let result = design(STEADY, &poison);
    assert_counts(
        &result,
        &[
            ("messages.dead_lettered", 1),
            ("messages.redelivered", 4),
            ("messages.consumed", 999),
            ("broker.dead_letter_depth", 1),
            ("broker.store_bytes", 1024),
        ],
    );
    // Five tries and delays of 100, 200, 400 and 500 ms. The next message came at 10 ms.
    assert_near(&result, "latency_ms.max", 5.0 + 1200.0 + 1.0 - 10.0, 1e-9);
}

#[test]
fn failures_by_chance_are_independent_from_try_to_try() {
    let result = design(
        STEADY,
        &["duration=100s", "consumer.c.failure_rate=0.5", "broker.max_redeliveries=2"],
    );
    assert_near(&result, "messages.dead_lettered", 10_000.0 / 8.0, 60.0);
    assert_near(&result, "messages.redelivered", 10_000.0 * 0.75, 150.0);
}

#[test]
fn every_delivery_fails_while_a_consumer_is_failing() {
    let result =
        design(STEADY, &["consumer.c.failing=[['2s', '3s']]", "broker.max_redeliveries=0"]);
    assert_counts(&result, &[("messages.dead_lettered", 100), ("messages.consumed", 900)]);
}

#[test]
fn persistent_sends_wait_for_the_disk_and_share_a_write() {
    let disk = [
        "producer.p.persistent=true",
        "producer.p.rate=2000/s",
        "consumer.c.service=0s",
        "broker.disk_write=10ms",
    ];
    assert_near(&design(STEADY, &disk), "throughput_per_s", 100.0, 0.2);
    // Each waits out the write in progress and then its own, so eight connections send eight in 20 ms.
    let shared = design(STEADY, &[&disk[..], &["producer.p.connections=8"]].concat());
    assert_near(&shared, "throughput_per_s", 400.0, 2.0);
}

const COPIES: &str = r#"
duration = "10s"
broker = { profile = "ideal", disk_write = "10ms" }
producer = [{ name = "p", rate = "2000/s", arrivals = "constant", persistent = true, properties.k = 1 }]
consumer = [{ name = "c", each = { n = [1, 2, 3, 4] }, selector = "k > 0 OR k = {n}" }]
design = [{ name = "d", layout = "per-consumer", fan_out = true }]
"#;

#[test]
fn a_producer_that_fans_out_waits_for_the_disk_once_for_each_copy() {
    // A write takes 10 ms, and carries one copy or all four.
    assert_near(&design(COPIES, &["design.d.routing=producer"]), "throughput_per_s", 100.0, 0.5);
    assert_near(&design(COPIES, &["design.d.routing=broker"]), "throughput_per_s", 400.0, 0.5);
}

#[test]
fn a_message_that_its_producer_cannot_route_costs_the_broker_nothing() {
    let unwanted = ["producer.p.properties.k=0", "broker.cost.context_switch=10us"];
    let unrouted = design(COPIES, &[&unwanted[..], &["design.d.routing=producer"]].concat());
    assert_counts(&unrouted, &[("messages.unrouted", 20_000), ("broker.context_switches", 0)]);
}

/// Two queues that nobody reads get 1 KiB every 10 ms each, beside one that is healthy.
const NEIGHBOURS: &str = r#"
duration = "10s"
broker = { profile = "ideal", when_full = "spool" }
producer = [
  { name = "idle", rate = "200/s", arrivals = "constant", properties = { k = { cycle = [1, 2] } } },
  { name = "live", rate = "100/s", arrivals = "constant", start = "2ms", properties = { k = 0 } },
]
consumer = [{ name = "c", selector = "k = 0", service = "1ms" }]
design = [{ name = "d", layout = "split", by = ["k"] }]
"#;

#[test]
fn backlogs_that_fill_the_shared_memory_block_every_producer() {
    // Neither reaches 70% alone. The 400th idle message is sent at 1.995 s.
    let shared = design(NEIGHBOURS, &["broker.total_memory=400KiB"]);
    assert_counts(&shared, &[("consumers.c.consumed", 200), ("depth.end", 400)]);
    assert_near(&shared, "producers.live.blocked_ms", 7998.0, 1e-6);
    let limited = design(NEIGHBOURS, &["broker.total_memory=400KiB", "broker.memory_limit=100KiB"]);
    assert_counts(&limited, &[("consumers.c.consumed", 1000), ("messages.unsent", 0)]);
    let paging = design(NEIGHBOURS, &["broker.total_memory=400KiB", "broker.matching=cursor"]);
    assert_counts(&paging, &[("consumers.c.consumed", 1000), ("messages.unsent", 0)]);
}

#[test]
fn expired_messages_fill_the_store_unless_they_are_discarded() {
    let store = [
        "broker.store_limit=600KiB",
        "producer.idle.persistent=true",
        "producer.live.persistent=true",
        "producer.idle.ttl=100ms",
    ];
    let kept = design(NEIGHBOURS, &[&store[..], &["broker.expired=dead-letter"]].concat());
    assert_counts(
        &kept,
        &[
            ("broker.dead_letter_depth", 600),
            ("broker.store_bytes", 600 * 1024),
            ("consumers.c.consumed", 300),
        ],
    );
    let discarded = design(NEIGHBOURS, &[&store[..], &["broker.expired=discard"]].concat());
    assert_counts(&discarded, &[("broker.dead_letter_depth", 0), ("consumers.c.consumed", 1000)]);
}

#[test]
fn destinations_beyond_max_threads_get_no_worker() {
    let result = design(
        STEADY,
        &[
            "producer.p.properties.k={ cycle = [1, 2, 3, 4] }",
            "design.d.layout=split",
            "design.d.by=['k']",
            "broker.threads=per-destination",
            "broker.base_threads=10",
            "broker.threads_per_destination=2",
            "broker.max_threads=17",
        ],
    );
    assert_counts(
        &result,
        &[("broker.threads_needed", 18), ("broker.threads", 17), ("messages.consumed", 750)],
    );
}

/// Requests every 10 ms, answered at once, but not before the consumer starts.
const REQUESTS: &str = r#"
duration = "20s"
producer = [{ name = "p", rate = "100/s", arrivals = "constant", messages = 1900, reply = { timeout = "505ms" } }]
consumer = [{ name = "c" }]
design = [{ name = "d" }]
broker = { profile = "ideal", page_size = 200 }
"#;

#[test]
fn a_page_of_late_replies_stops_the_prompt_ones() {
    // By 2.49 s the first 199 requests have timed out, and by 2.5 s the first 200.
    let below = design(REQUESTS, &["consumer.c.start=2.49s"]);
    assert_counts(
        &below,
        &[("producers.p.timed_out", 199), ("producers.p.replied", 1701), ("messages.zombies", 199)],
    );
    let at = design(REQUESTS, &["consumer.c.start=2.5s"]);
    assert_counts(
        &at,
        &[("producers.p.timed_out", 1900), ("producers.p.replied", 0), ("messages.zombies", 1900)],
    );
}

#[test]
fn late_replies_do_no_harm_if_they_expire_or_have_a_queue_of_their_own() {
    let swept = design(
        REQUESTS,
        &["consumer.c.start=2.5s", "producer.p.reply.ttl=1s", "broker.expiry_period=100ms"],
    );
    assert!(figure(&swept, "producers.p.replied") > 1500.0);
    assert_counts(&swept, &[("messages.zombies", 0)]);
    for replies in ["design.d.replies=per-client", "design.d.replies=temporary"] {
        let private = design(REQUESTS, &["consumer.c.start=2.5s", replies]);
        assert_counts(
            &private,
            &[
                ("producers.p.replied", 1700),
                ("messages.dropped", 200),
                ("messages.enqueued", 3800),
            ],
        );
    }
}

#[test]
fn a_round_trip_crosses_the_network_four_times_and_pays_for_its_mailbox() {
    let costs = [
        "broker.network_delay=1ms",
        "broker.cost.consumer=200us",
        "broker.cost.destination=500us",
        "consumer.c.service=2ms",
        "consumer.c.prefetch=9",
    ];
    for (replies, round_trip) in [("per-client", 6.0), ("selector", 6.2), ("temporary", 6.7)] {
        let result =
            design(REQUESTS, &[&costs[..], &[&format!("design.d.replies={replies}")]].concat());
        assert_near(&result, "producers.p.round_trip_ms.mean", round_trip, 1e-9);
    }
}

/// A thousand messages that nobody wants stand before a steady stream of wanted ones.
const FOREIGN: &str = r#"
duration = "10s"
broker = { profile = "ideal", page_size = 200 }
producer = [
  { name = "foreign", backlog = 1000, properties = { JMSCorrelationID = "other", k = 1 } },
  { name = "p", rate = "100/s", arrivals = "constant", start = "5ms", properties = { JMSCorrelationID = "mine", k = 0 } },
]
consumer = [{ name = "c", selector = "k = 0", service = "1ms" }]
"#;

#[test]
fn brokers_pay_differently_for_a_foreign_backlog() {
    assert_counts(&design(FOREIGN, &[]), &[("messages.consumed", 0)]);
    // A cursor passes each message once. A scan passes the backlog again for each receive.
    let cursor = design(FOREIGN, &["broker.matching=cursor"]);
    assert_counts(&cursor, &[("messages.consumed", 1000), ("broker.selector_evaluations", 2000)]);
    let scan = design(FOREIGN, &["broker.matching=scan"]);
    assert_counts(
        &scan,
        &[("messages.consumed", 1000), ("broker.selector_evaluations", 1000 + 1000 * 1001)],
    );
    let by_id =
        design(FOREIGN, &["broker.matching=scan", "consumer.c.selector=JMSCorrelationID = 'mine'"]);
    assert_counts(&by_id, &[("messages.consumed", 1000), ("broker.selector_evaluations", 0)]);
}

#[test]
fn a_cursor_starves_once_the_queue_is_paging_and_its_loaded_pages_are_foreign() {
    let paging = [
        "broker.matching=cursor",
        "broker.when_full=spool",
        "broker.spool_at=1.0",
        "broker.page_bytes=100KiB",
    ];
    let consumed =
        |limit| figure(&design(FOREIGN, &[&paging[..], &[limit]].concat()), "messages.consumed");
    assert_eq!(
        (consumed("broker.memory_limit=500KiB"), consumed("broker.memory_limit=2MiB")),
        (0.0, 1000.0)
    );
}

#[test]
fn a_consumer_window_counts_bytes() {
    let result = design(
        STEADY,
        &["consumer.c.service=1h", "consumer.c.prefetch=1000", "broker.consumer_window=16KiB"],
    );
    assert_counts(&result, &[("depth.in_flight", 16)]);
}

#[test]
fn instances_on_a_topic_share_a_subscription_or_each_get_a_copy() {
    let topic =
        ["design.d.kind=topic", "consumer.c.count=3", "consumer.c.offline=[['2.005s', '3.005s']]"];
    assert_counts(
        &design(STEADY, &topic),
        &[("messages.consumed", 2700), ("messages.missed", 300), ("messages.unmatched", 100)],
    );
    let shared = design(
        STEADY,
        &[&topic[..], &["consumer.c.shared=true", "consumer.c.durable=true"]].concat(),
    );
    assert_counts(
        &shared,
        &[("messages.consumed", 1000), ("messages.missed", 0), ("depth.max", 100)],
    );
}

#[test]
fn a_closed_loop_sends_one_for_each_that_finishes() {
    let text = STEADY.replace(r#"rate = "100/s", arrivals = "constant""#, "outstanding = 6");
    let result = design(&text, &["consumer.c.count=2", "consumer.c.service=10ms"]);
    assert_near(&result, "throughput_per_s", 200.0, 0.0);
    assert_near(&result, "latency_ms.p50", 30.0, 0.0);
}

#[test]
fn a_backlog_of_requests_does_not_widen_a_closed_loop() {
    let keys = "outstanding = 1, backlog = 20, reply = { timeout = '5s' }";
    let text = STEADY.replace(r#"rate = "100/s", arrivals = "constant""#, keys);
    assert_near(&design(&text, &["consumer.c.service=10ms"]), "latency_ms.p50", 10.0, 0.1);
}

#[test]
fn a_backlog_counts_in_the_processor_time_per_message() {
    let text = STEADY.replace(r#"rate = "100/s", arrivals = "constant""#, "backlog = 50");
    let result = design(&text, &["broker.cost.dispatch=100us"]);
    assert_near(&result, "broker.cpu_us_per_message", 100.0, 1e-6);
}

#[test]
fn a_closed_loop_never_has_more_in_the_broker_than_it_allows() {
    let text = STEADY.replace(r#"rate = "100/s", arrivals = "constant""#, "outstanding = 6");
    let slow_acks = [
        "consumer.c.service=0s",
        "consumer.c.prefetch=1000",
        "broker.cost.ack=10ms",
        "broker.network_delay=1ms",
    ];
    assert_counts(&design(&text, &slow_acks), &[("depth.max", 6)]);
}

#[test]
fn only_the_temporary_queues_that_exist_at_one_time_count() {
    let result = design(
        REQUESTS,
        &["design.d.replies=temporary", "producer.p.reply.clients=50", "consumer.c.service=1ms"],
    );
    assert_counts(&result, &[("broker.destinations", 2), ("producers.p.replied", 1900)]);
}

/// At this rate the four cores are full. One queue cannot keep up, and every count from two can.
#[test]
fn a_few_busy_queues_keep_up_where_fewer_and_more_do() {
    let text = "duration = '1s'\nwarmup = '500ms'\nreplications = 1
        producer = [{ name = 'p', rate = '44k/s', connections = 64, properties.n.range = [1, 1000] }]
        consumer = [{ name = 'c', selector = 'n = {n}', each.n.range = [1, 1000], service = '1ms' }]
        design = [{ name = 'd', layout = 'split', by = 'n' }]";
    for buckets in [2, 4, 8] {
        let p99 =
            figure(&design(text, &[&format!("design.d.buckets={buckets}")]), "latency_ms.p99");
        assert!(p99 < 30.0, "{buckets} queues: {p99} ms");
    }
}
