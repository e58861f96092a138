//! Each shipped scenario shows the trouble that it is meant to teach, and its remedy does not.

use brokersim::ScenarioFile;
use serde_json::Value as Json;

use crate::support::{assert_near, design, in_repository, named, shipped, simulate};

pub fn diagnoses(design: &Json) -> &[Json] {
    design["diagnoses"].as_array().unwrap()
}

/// The kinds of a design's diagnoses, in order and each once.
pub fn kinds(design: &Json) -> Vec<&str> {
    let mut kinds = Vec::new();
    for diagnosis in diagnoses(design) {
        kinds.push(diagnosis["kind"].as_str().unwrap());
    }
    kinds.dedup();
    kinds
}

/// The first diagnosis of one kind.
pub fn diagnosis<'a>(design: &'a Json, kind: &str) -> &'a Json {
    diagnoses(design).iter().find(|diagnosis| diagnosis["kind"] == kind).expect(kind)
}

/// Runs a shipped scenario, and checks the kinds of the diagnoses of each design that is named.
fn check(scenario: &str, expected: &[(&str, &[&str])]) -> Json {
    let result = shipped(scenario);
    for (name, expected) in expected {
        assert_eq!(kinds(named(&result, name)), *expected, "{scenario}: {name}");
    }
    result
}

#[test]
fn refunds_block_the_shared_window() {
    let result = check(
        "orders",
        &[
            ("selectors", &["window_blocked", "consumer_overloaded"]),
            ("queue-per-consumer", &["consumer_overloaded"]),
        ],
    );
    assert_eq!(result["verdict"]["best"], "queue-per-consumer");
    let blocked = diagnosis(named(&result, "selectors"), "window_blocked");
    assert!(blocked["summary"].as_str().unwrap().contains("messages for `refunds`"), "{blocked}");
    assert!(blocked["remedies"].to_string().contains("maxPageSize"), "{blocked}");
    // From 15 s refunds gain 92 - 33 a second, and fill 40 prefetch slots and the window of 200.
    assert_near(blocked, "since_ms", 15_000.0 + 240.0 / 59.0 * 1e3, 1200.0);
}

#[test]
fn the_examples_of_spring_and_the_hybrid_have_their_winners() {
    check("spring", &[("defaults", &["prefetch_hogging"])]);
    // One replication loses too few messages to tell the designs apart.
    let spring = ScenarioFile::open(in_repository("scenarios/spring.toml")).unwrap();
    assert_eq!(simulate(spring, &[])["verdict"]["best"], "prefetch-1");
    let orders = check(
        "order-types",
        &[
            ("one-queue", &["window_blocked", "consumer_offline"]),
            ("type-and-status", &["consumer_offline", "design_limit"]),
        ],
    );
    assert_eq!(orders["verdict"]["best"], "hybrid");
    // Two invokers for each queue that each of the four applications reads.
    for (name, instances) in [("one-queue", 8.0), ("type-and-status", 30.0), ("hybrid", 12.0)] {
        assert_near(named(&orders, name), "broker.instances", instances, 0.0);
    }
}

#[test]
fn zombies_stall_a_queue() {
    check(
        "zombies",
        &[
            ("no-remedy", &["window_blocked", "zombies"]),
            ("time-to-live", &["zombies", "message_loss"]),
            ("complement", &[]),
            ("two-queues", &["message_loss"]),
        ],
    );
}

#[test]
fn late_replies_jam_only_a_shared_queue() {
    check(
        "late-replies",
        &[
            ("shared-queue", &["window_blocked", "zombies", "consumer_offline", "reply_timeouts"]),
            ("queue-per-client", &["consumer_offline", "reply_timeouts", "message_loss"]),
        ],
    );
}

#[test]
fn shared_limits_block_producers() {
    check(
        "shared-memory",
        &[
            ("no-queue-limits", &["consumer_offline", "producer_blocked"]),
            ("limit-per-queue", &["consumer_offline"]),
        ],
    );
    let store = shipped("store-full");
    let blocked = diagnosis(named(&store, "dead-letter-expired"), "producer_blocked");
    assert!(
        blocked["summary"].as_str().unwrap().contains("held by the dead-letter queue"),
        "{blocked}"
    );
    assert!(!kinds(named(&store, "discard-expired")).contains(&"producer_blocked"));
}

#[test]
fn the_other_incidents_are_named() {
    check(
        "persistent-sends",
        &[("one-connection", &["broker_saturated"]), ("eight-connections", &[])],
    );
    check("thread-limit", &[("thread-per-queue", &["thread_limit"]), ("pooled", &[])]);
    check(
        "poison",
        &[("prefetch-1", &["redelivery", "message_loss"]), ("quick-retries", &["message_loss"])],
    );
    check(
        "three-brokers",
        &[
            ("activemq", &["window_blocked", "consumer_offline"]),
            ("artemis", &["consumer_offline"]),
            ("artemis-paging", &["window_blocked", "consumer_offline"]),
            ("ibm-mq", &["consumer_offline"]),
        ],
    );
    let topics = check(
        "topic-fan-out",
        &[
            ("topic", &["message_loss"]),
            ("durable-topic", &["consumer_offline"]),
            ("queue-per-service", &["consumer_offline"]),
        ],
    );
    assert_ne!(topics["verdict"]["best"], "topic");
}

const POOL: &str = r#"
duration = "30s"
replications = 2
producer = [{ name = "p", rate = "250/s" }]
consumer = [{ name = "c", count = 4, prefetch = 1, service = { exponential = "10ms" } }]
"#;

#[test]
fn a_healthy_run_has_none_even_when_busy() {
    for changes in [
        &[][..],
        &["producer.p.rate=350/s"],
        &["consumer.c.prefetch=1000"],
        &["producer.p.burst=50"],
    ] {
        assert_eq!(kinds(&design(POOL, changes)), [""; 0], "{changes:?}");
    }
}

#[test]
fn an_overloaded_consumer_is_told_how_many_instances_it_needs() {
    // 650 a second at 10 ms each is the work of 6.5 instances, whatever becomes of the excess.
    let excess = [
        &[][..],
        &["producer.p.ttl=1s"],
        &["broker.memory_limit=100KiB", "broker.when_full=block"],
    ];
    for changes in excess {
        let result = design(
            POOL,
            &[changes, &["producer.p.rate=650/s", "broker.network_delay=0s"]].concat(),
        );
        assert_near(
            diagnosis(&result, "consumer_overloaded"),
            "figures.instances_needed",
            7.0,
            0.0,
        );
    }
}

#[test]
fn a_slow_instance_hogs_a_large_prefetch() {
    let text = POOL.replace("consumer = [", "consumer = [{ name = 'slow', service = '200ms' }, ");
    assert_eq!(diagnosis(&design(&text, &[]), "prefetch_hogging")["consumer"], "slow");
    assert_eq!(kinds(&design(&text, &["consumer.slow.prefetch=1"])), [""; 0]);
}

#[test]
fn saturation_says_where_the_time_goes_and_owed_passes_are_not_saturation() {
    let result =
        design(POOL, &["consumer.c.selector=JMSPriority = 4", "broker.cost.selector=10ms"]);
    let summary = diagnosis(&result, "broker_saturated")["summary"].as_str().unwrap();
    assert_eq!(diagnosis(&result, "broker_saturated")["destination"], "main");
    assert!(summary.contains("went on selector evaluations"), "{summary}");
    // A pass over the zombies takes 1.2 ms, and each message owes four: more than one core has.
    let text =
        POOL.replace("producer = [", "producer = [{ name = 'z', backlog = 100, priority = 0 }, ");
    let rescanning = design(
        &text,
        &[
            "consumer.c.selector=JMSPriority = 4",
            "broker.cost.selector=3us",
            "consumer.c.prefetch=5",
        ],
    );
    assert_near(&rescanning, "broker.cpu_utilization", 0.25, 0.02);
    assert_eq!(kinds(&rescanning), ["zombies"]);
}

#[test]
fn a_starting_backlog_is_not_put_down_to_an_outage() {
    let text = "duration = '60s'\nproducer = [{ name = 'p', rate = '50/s', backlog = 2000 }]\n\
                consumer = [{ name = 'c', count = 2, prefetch = 1, service = '20ms' }]";
    let result = design(text, &["objective=[{ within = '1s' }]"]);
    assert_eq!(kinds(&result), ["consumer_busy"]);
}

#[test]
fn many_small_groups_with_one_owner_are_not_blamed_on_the_busiest() {
    let run = |changes| {
        let file = ScenarioFile::open(in_repository("scenarios/order-types.toml")).unwrap();
        named(&simulate(file, changes), "hybrid").clone()
    };
    let summary = diagnosis(&run(&[]), "consumer_overloaded")["summary"].to_string();
    assert!(summary.contains("more than its share of the message groups"), "{summary}");
    assert!(!kinds(&run(&["consumer.appliances.prefetch=10"])).contains(&"consumer_overloaded"));
}

#[test]
fn zombies_that_expire_are_dated_from_the_first_expiry() {
    let result = shipped("zombies");
    assert_near(diagnosis(named(&result, "time-to-live"), "zombies"), "since_ms", 7500.0, 2600.0);
}
