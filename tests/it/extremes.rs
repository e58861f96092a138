//! Absurd scenarios, which must run or be refused, and never panic or hang.

use brokersim::{ErrorKind, ScenarioFile};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::support::assert_accounted_for;

const SMALL: &str = r#"
duration = "1s"
replications = 1
[[producer]]
name = "p"
rate = "20/s"
properties = { kind = { cycle = ["a", "b", "c"] }, n = { range = [1, 3] } }
[[consumer]]
name = "a"
selector = "kind = 'a'"
service = "5ms"
[[consumer]]
name = "b"
selector = "kind = 'b' AND n > 1"
service = { exponential = "5ms" }
failure_rate = 0.2
[[design]]
name = "d"
"#;

/// Low enough for a run that reaches them to be short.
const LIMITS: &str =
    "limits={ messages = 2000, messages_held = 500, instances = 50, destinations = 50 }";

/// Keys, and values at the edge of what they take.
#[rustfmt::skip]
const EXTREMES: &[(&str, &str, &[&str])] = &[
    ("", "duration warmup", TIMES),
    ("producer.p.", "start stop ttl reply.timeout reply.ttl", TIMES),
    ("producer.p.", "outstanding messages backlog burst connections reply.clients", COUNTS),
    ("producer.p.", "rate", &["1e-300/s", "1/y", "1000/s", "1000M/s"]),
    ("producer.p.", "size", &["0B", "2GiB", "{ pareto = { min = '1GB', shape = 1e-300 } }"]),
    ("producer.p.", "persistent", &["true"]),
    ("producer.p.properties.", "n JMSXGroupID", &[
        "{ sequence = 4611686018427387903 }", "{ zipf = { n = 1000000000, exponent = 100 } }",
        "{ normal = { mean = 1e300, sd = 1e300 } }", "{ range = [0, 1], missing = 1 }",
        "{ range = [-9223372036854775808, 9223372036854775807] }",
    ]),
    ("consumer.b.", "count prefetch", COUNTS),
    ("consumer.b.", "service service.exponential start stop", TIMES),
    ("consumer.b.", "service", &[
        "{ from = 'n' }", "{ pareto = { min = '100y', shape = 1e-300 } }",
        "{ lognormal = { p50 = '1ns', p99 = '100y' } }",
    ]),
    ("consumer.b.", "offline failing", &["[['0s', '100y']]", "[['1ns', '2ns']]", "[['0.5s', '1s']]"]),
    ("consumer.b.", "failure_rate", &["1", "5e-324"]),
    ("consumer.b.", "exclusive durable shared", &["true"]),
    ("consumer.b.", "ack", &["on-receive"]),
    ("broker.", "cores threads base_threads threads_per_destination max_threads queue_prefetch \
        topic_prefetch page_size sweep_size max_groups max_redeliveries pending_limit", COUNTS),
    ("broker.", "thread_memory total_memory store_limit message_overhead consumer_window page_bytes \
        memory_limit", &["0B", "1B", "2GiB", "unlimited"]),
    ("broker.", "time_slice worker_wait cold_after disk_write network_delay expiry_period \
        redelivery_delay redelivery_backoff.max", TIMES),
    ("broker.", "cold_factor redelivery_backoff.factor spool_at", &["0.01", "1", "1000"]),
    ("broker.", "when_full", &["block", "reject"]),
    ("broker.cost.", "receive parse selector topic_selector dispatch ack context_switch persist \
        consumer destination", TIMES),
];
const TIMES: &[&str] = &["0s", "1ns", "1ms", "100y"];
const COUNTS: &[&str] = &["0", "1", "40", "2147483647"];

const PROFILES: &[&str] = &["activemq", "artemis", "ibm-mq", "ideal"];
const DESIGNS: &[&str] = &[
    "layout=single",
    "layout=per-consumer",
    "kind=topic",
    "replies=temporary",
    "replies=per-client",
];

/// The design's result, after `KEY=VALUE` changes to [`SMALL`].
fn attempt(changes: &[impl AsRef<str>]) -> brokersim::Result<serde_json::Value> {
    let mut file = ScenarioFile::from_toml(SMALL, "small.toml")?;
    for change in changes {
        let (key, value) = change.as_ref().split_once('=').unwrap();
        file.set(key, value)?;
    }
    Ok(serde_json::to_value(brokersim::run(&file.check()?)?).unwrap()["designs"][0].take())
}

fn extreme_change() -> impl Strategy<Value = String> {
    let changes = EXTREMES.iter().flat_map(|(table, keys, values)| {
        let keys = keys.split_whitespace();
        keys.flat_map(move |key| values.iter().map(move |value| format!("{table}{key}={value}")))
    });
    select(changes.collect::<Vec<_>>())
}

proptest! {
    #![proptest_config(Config {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn extreme_values_run_or_are_refused(
        profile in select(PROFILES),
        design in select(DESIGNS),
        extremes in prop::collection::vec(extreme_change(), 1..6),
    ) {
        let setting = [LIMITS.into(), format!("broker.profile={profile}"), format!("design.d.{design}")];
        match attempt(&[&setting[..], &extremes].concat()) {
            Ok(design) => assert_accounted_for(&design),
            Err(error) => prop_assert_eq!(error.kind(), ErrorKind::BadInput, "{}", error),
        }
    }
}

#[test]
fn a_limit_that_is_sure_to_be_passed_is_not_waited_for() {
    let cases = [
        ("duration=1y producer.p.rate=1/d broker.expiry_period=1ms", "lengthen `expiry_period`"),
        (
            "duration=10y producer.p.outstanding=1 producer.p.properties.kind=a",
            "the closed loop of",
        ),
        (
            "producer.p.outstanding=1 producer.p.messages=1e12 producer.p.properties.kind=a \
             consumer.a.service=0s broker.profile=ideal",
            "the closed loop of",
        ),
        (
            "consumer.b.failure_rate=1 consumer.b.service=0s broker.max_redeliveries=2e9 \
             broker.redelivery_delay=0s",
            "the redeliveries of one message to `b`",
        ),
    ];
    for (changes, expected) in cases {
        let error = attempt(&changes.split_whitespace().collect::<Vec<_>>()).unwrap_err();
        let said = error.to_string();
        assert!(said.contains(expected) && said.contains("raise `limits.messages`"), "{said}");
    }
}
