//! Where a consumer's time went, and its incidents, against values worked out independently.

use serde_json::Value as Json;

use crate::support::{assert_near, design, figure};

const SCENARIO: &str = r#"
duration = "60s"
replications = 1
broker = { profile = "ideal" }
producer = [{ name = "p", rate = "50/s", arrivals = "constant", properties = { k = 1, n = { sequence = 1 } } }]
consumer = [{ name = "c", selector = "k = 1", service = "2ms" }]
"#;

/// What `docs/results.md` allows a share of one replication. A wait that lasts is sampled far better.
const SAMPLING_ERROR: f64 = 0.02;

#[track_caller]
fn assert_shares(changes: &[&str], expected: &[(&str, f64)], tolerance: f64) {
    let result = design(SCENARIO, changes);
    for (name, share) in expected {
        assert_near(&result, &format!("consumers.c.waits.{name}"), *share, tolerance);
    }
}

#[test]
fn the_busy_share_of_an_m_m_c_queue_is_erlangs() {
    // With two servers at a load of 0.5, the mean wait is a third of the mean service time.
    let changes = [
        "duration=400s",
        "producer.p.arrivals=poisson",
        "consumer.c.count=2",
        "consumer.c.service={ exponential = '20ms' }",
    ];
    assert_shares(&changes, &[("busy", 0.25), ("service", 0.75)], 0.02);
}

#[test]
fn an_outage_is_offline_time_and_then_busy_time() {
    // 1,000 messages wait 10 s on average. They drain at 450 a second, and 3,000 take 2 ms each.
    let (offline, busy, service) = (10_000.0, 1000.0 * (1000.0 / 450.0) / 2.0, 6.0);
    let all = offline + busy + service;
    let expected = [("offline", offline / all), ("busy", busy / all)];
    assert_shares(&["consumer.c.offline=[['10s', '30s']]"], &expected, 0.002);
}

#[test]
fn with_a_prefetch_of_one_the_backlog_waits_for_the_round_trip() {
    // Of each 22 ms the instance works for 2.
    let changes = ["broker.network_delay=10ms", "producer.p.rate=100/s"];
    assert_shares(&changes, &[("prefetch", 20.0 / 22.0), ("busy", 2.0 / 22.0)], SAMPLING_ERROR);
    // With room in the prefetch, only the way in and the way out are left.
    let changes = ["broker.network_delay=10ms", "consumer.c.prefetch=10"];
    assert_shares(&changes, &[("broker", 20.0 / 22.0), ("service", 2.0 / 22.0)], SAMPLING_ERROR);
}

#[test]
fn messages_that_never_finish_or_that_expire_wait_behind_the_window() {
    let text = SCENARIO.replace("producer = [", "producer = [{ name = 'z', backlog = 10 }, ");
    let blocked = ["broker.page_size=10", "broker.matching=window"];
    for changes in
        [&blocked[..], &[blocked[0], blocked[1], "producer.p.ttl=1s", "broker.expiry_period=1s"]]
    {
        assert_near(&design(&text, changes), "consumers.c.waits.window", 1.0, 1e-9);
    }
}

#[test]
fn a_retry_holds_up_the_messages_behind_it_only_if_the_client_serves_the_delay() {
    let poison = [
        "consumer.c.fails=n = 100",
        "consumer.c.max_redeliveries=1",
        "consumer.c.redelivery_delay=2s",
    ];
    let by = |who| [&poison[..], &[who]].concat();
    assert_shares(
        &by("consumer.c.redelivery=broker"),
        &[("redelivery", 2.0 / 8.002)],
        SAMPLING_ERROR,
    );
    // 100 more arrive meanwhile and wait 1 s on average, and then drain at 450 a second.
    let expected = [("redelivery", 101.0 / (101.0 + 100.0 * (100.0 / 450.0) / 2.0 + 6.0))];
    assert_shares(&by("consumer.c.redelivery=client"), &expected, 0.01);
}

#[test]
fn messages_that_a_producer_holds_count_although_they_never_reach_the_broker() {
    // Of 3,000 messages that wait 30 s on average, the first 100 enter, and wait 59 s.
    let blocked = ["consumer.c.start=1h", "broker.max_depth=100", "broker.when_full=block"];
    let offline = 100.0 * 59.0 / 90_000.0;
    assert_shares(&blocked, &[("offline", offline), ("producer", 1.0 - offline)], 0.001);
    assert_shares(&["producer.p.delay=8ms"], &[("producer", 0.8)], SAMPLING_ERROR);
    // The first of each pair waits 20 ms for the commit, and the second 2 ms for the first.
    assert_shares(
        &["producer.p.batch=2"],
        &[("producer", 20.0 / 26.0), ("busy", 2.0 / 26.0)],
        SAMPLING_ERROR,
    );
}

#[test]
fn a_buffer_is_to_blame_only_while_another_instance_is_idle() {
    let backlog = ["producer.p.backlog=100", "producer.p.messages=1", "consumer.c.prefetch=1000"];
    assert_shares(&backlog, &[("prefetch", 0.0), ("busy", 50.0 / 51.0)], 0.001);
    // The first to subscribe takes them all.
    let late = ["consumer.c.count=2", "consumer.c.start=1ms", "broker.subscribe_gap=1us"];
    assert_shares(
        &[&backlog[..], &late].concat(),
        &[("prefetch", 100.0 / 103.0), ("busy", 0.0)],
        0.001,
    );
}

fn only_incident(result: &Json) -> &Json {
    let [incident] = &result["incidents"].as_array().unwrap()[..] else {
        panic!("{}", result["incidents"])
    };
    incident
}

#[test]
fn a_stall_of_200_ms_is_found_in_a_minute() {
    let result =
        design(SCENARIO, &["producer.p.rate=200/s", "consumer.c.offline=[['31s', '31.2s']]"]);
    let incident = only_incident(&result);
    assert_near(incident, "from_ms", 31_000.0, 5.0);
    assert_near(incident, "worst_latency_ms", 202.0, 5.0);
    assert_near(incident, "peak_backlog", 40.0, 6.0);
    // It then drains at 300 a second.
    assert_near(incident, "waits.offline", 0.2 / (0.2 + 40.0 / 300.0), 0.1);
    assert!((31_200.0..31_340.0).contains(&figure(incident, "until_ms")), "{incident}");
}

#[test]
fn a_stall_of_400_ms_gets_its_cause_in_two_hours() {
    let changes = ["duration=2h", "consumer.c.offline=[['1h', '3600400ms']]"];
    let result = design(SCENARIO, &changes);
    // 20 messages wait 200 ms on average, and drain at 450 a second.
    assert_near(only_incident(&result), "waits.offline", 0.4 / (0.4 + 20.0 / 450.0), 0.1);
    assert_eq!(result["diagnoses"][0]["kind"], "consumer_offline");
}

#[test]
fn each_of_many_quiet_consumers_is_sampled() {
    let mut text = SCENARIO.replace("k = 1, n", "k = { range = [1, 200] }, n");
    let consumers =
        (2..=200).map(|k| format!("{{ name = 'c{k}', selector = 'k = {k}', service = '2ms' }},"));
    text = text.replace("consumer = [", &format!("consumer = [{}", consumers.collect::<String>()));
    let result = design(&text, &["producer.p.delay=2ms"]);
    for consumer in result["consumers"].as_object().unwrap().values() {
        assert_near(consumer, "waits.service", 0.5, SAMPLING_ERROR);
    }
}

#[test]
fn a_stall_of_seven_minutes_is_found_in_a_day_at_any_rate() {
    for rate in ["producer.p.rate=1/5s", "producer.p.rate=1/3min"] {
        let result =
            design(SCENARIO, &["duration=24h", rate, "consumer.c.offline=[['18h', '1087min']]"]);
        let incident = only_incident(&result);
        assert_near(incident, "from_ms", 18.0 * 3.6e6, 1.0);
        assert_near(incident, "until_ms", 1087.0 * 6e4, 200.0);
        assert_near(incident, "worst_latency_ms", 420_002.0, 1.0);
        assert_near(incident, "waits.offline", 1.0, 0.001);
        let ages = incident["series"]["age_ms"].as_array().unwrap();
        assert!(
            ages[0].as_f64().unwrap() < 3.0 && ages[ages.len() - 1].as_f64().unwrap() < 3.0,
            "{incident}"
        );
    }
}
