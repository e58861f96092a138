//! Where ActiveMQ Classic 5.17.2 does other than one would first think, and how other brokers differ.

use crate::support::{assert_counts, assert_near, design, figure};

#[test]
fn persistent_backlogs_block_nobody_until_a_sweep_pages_them_in() {
    let text = r#"
        duration = "12s"
        broker.total_memory = "8MiB"
        producer = [
            { name = "batch", rate = "300/s", arrivals = "constant", messages = 1200, size = "16KiB", persistent = true, properties.q = { cycle = ["a", "b", "c"] } },
            { name = "live", rate = "20/s", arrivals = "constant", messages = 120, persistent = true, properties.q = "live" },
        ]
        consumer = [{ name = "live", selector = "q = 'live'", prefetch = 1 }]
        design = [{ name = "queues", layout = "split", by = ["q"] }]"#;
    assert_counts(&design(text, &[]), &[("messages.unsent", 0), ("messages.consumed", 120)]);
    // The broker stopped the live producer after 157 or 158 sends, at its first sweep.
    let swept = design(text, &["broker.expiry_period=8s", "producer.live.messages=240"]);
    assert_near(&swept, "messages.consumed", 158.0, 3.0);
    let blocked = design(text, &["producer.batch.persistent=false"]);
    assert_counts(&blocked, &[("producers.batch.unsent", 1200 - 482)]);
}

#[test]
fn a_virtual_topic_writes_its_copies_one_after_another() {
    let text = r#"
        duration = "1s"
        broker = { profile = "ideal", disk_write = "1ms" }
        producer = [{ name = "p", outstanding = 1, persistent = true }]
        consumer = [{ name = "c", selector = "{n} = {n}", each.n = { range = [1, 10] } }]
        design = [{ name = "d", layout = "per-consumer", routing = "broker", fan_out = true }]"#;
    for (writes, sends) in
        [("broker.fan_out_writes=each", 100.0), ("broker.fan_out_writes=shared", 1000.0)]
    {
        assert_near(&design(text, &[writes]), "messages.produced", sends, 2.0);
    }
}

#[test]
fn persistent_copies_beyond_the_pending_limit_are_dead_lettered() {
    let text = r#"
        duration = "6s"
        broker.pending_limit = 1000
        producer = [{ name = "p", rate = "300/s", arrivals = "constant", persistent = true }]
        consumer = [{ name = "slow", service = "100ms", prefetch = 10 }]
        design = [{ name = "topic", kind = "topic" }]"#;
    // Artemis's client holds only the message in service, and so nine fewer.
    let artemis = ["broker.profile=artemis", "consumer.slow.prefetch=1"];
    let cases: [(&[&str], _, _); 3] =
        [(&[], 731, 731), (&["producer.p.persistent=false"], 731, 0), (&artemis, 740, 0)];
    for (changes, dropped, dead) in cases {
        assert_counts(
            &design(text, changes),
            &[("messages.dropped", dropped), ("broker.dead_letter_depth", dead)],
        );
    }
}

#[test]
fn an_unlimited_sweep_is_still_the_same_sweep() {
    let text = r#"
        duration = "20s"
        broker.expiry_period = "1s"
        producer = [{ name = "p", rate = "100/s", arrivals = "constant", ttl = "1s" }]
        consumer = [{ name = "c", durable = true, stop = "1s" }]
        design = [{ name = "t", kind = "topic" }]"#;
    for (change, expired) in [
        ("broker.sweep_size=400", 0),
        ("broker.sweep_size=unlimited", 0),
        ("broker.sweep=complete", 1700),
    ] {
        assert_counts(&design(text, &[change]), &[("messages.expired", expired)]);
    }
}

#[test]
fn an_mq_put_waits_a_round_trip_unless_it_is_asynchronous() {
    let text = r#"
        duration = "5s"
        broker = { profile = "ibm-mq", network_delay = "1ms" }
        producer = [{ name = "p", rate = "2000/s", arrivals = "constant" }]
        consumer = [{ name = "w", count = 20 }]"#;
    assert_near(&design(text, &[]), "messages.enqueued", 2500.0, 50.0);
    assert_counts(&design(text, &["producer.p.async=true"]), &[("messages.enqueued", 10_000)]);
}

#[test]
fn a_backlog_that_went_to_disk_is_counted_and_paid_for() {
    let text = r#"
        duration = "2s"
        broker = { profile = "ideal", when_full = "spool", cost.read_back = "1ms" }
        producer = [{ name = "p", backlog = 500, size = "1KiB" }]
        consumer = [{ name = "c" }]"#;
    for (limit, spooled) in [("broker.memory_limit=1GiB", 0), ("broker.memory_limit=100KiB", 500)] {
        let result = design(text, &[limit]);
        assert_counts(
            &result,
            &[("destinations.main.spooled", spooled), ("broker.cpu_ms.persist", spooled)],
        );
    }
}

#[test]
fn a_longer_selector_costs_more_for_each_evaluation() {
    let text = r#"
        duration = "1s"
        producer = [{ name = "p", rate = "1000/s", arrivals = "constant", properties.kind = "Ev1" }]
        consumer = [{ name = "c", selector = "kind = 'Ev{n}'", each.n = { range = [1, 9] } }]
        design = [{ name = "d", kind = "topic" }]"#;
    let like =
        "consumer.c.selector=kind LIKE '%Ev{n}%' OR kind LIKE '%Old{n}%' OR kind LIKE '%Alt{n}%'";
    let [equality, like] =
        [&[][..], &[like]].map(|it| figure(&design(text, it), "broker.cpu_ms.selector"));
    assert!((equality - 9000.0 * 80e-6).abs() < 1e-9, "{equality}");
    assert!(like > 5.0 * equality, "{like}");
}
