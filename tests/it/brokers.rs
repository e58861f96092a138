//! Where the brokers differ from what one would assume. The inputs are in `tests/data/brokers`.

use std::fs;

use brokersim::ScenarioFile;
use serde_json::Value as Json;

use crate::support::{
    assert_counts, assert_near, brokersim, brokersim_in, design, figure, in_repository, named,
    simulate, stdout,
};

fn path(name: &str) -> String {
    in_repository(&format!("tests/data/brokers/{name}.toml")).display().to_string()
}

fn run(name: &str, changes: &[&str]) -> Json {
    simulate(ScenarioFile::open(path(name)).unwrap(), &[&["replications=1"], changes].concat())
}

/// All the files that `advise` writes for the broker and its clients.
fn deployment(name: &str, more: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    stdout(
        brokersim(&["advise", &path(name), "--cheapest"])
            .args(more)
            .arg("--out")
            .arg(folder.path()),
    );
    let files = ["policy.xml", "address-settings.xml", "broker-wide.xml", "selectors.txt"];
    files.iter().filter_map(|file| fs::read_to_string(folder.path().join(file)).ok()).collect()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in {text}"));
}

/// The counts are those of Artemis 2.57.0 and Classic 6.3.3.
#[test]
fn each_consumer_gets_as_many_as_on_the_real_broker() {
    let cases: [(&str, &str, &[u64]); 9] = [
        ("artemis-prefetch-1-on-receive", "on-receive", &[1, 5]),
        ("artemis-prefetch-1-on-receive", "container", &[1, 5]),
        ("artemis-prefetch-1-on-receive", "batch", &[1, 5]),
        ("artemis-ring-after-failure", "failure", &[1, 6, 4]),
        ("artemis-ring-after-failure", "no-failure", &[4, 4, 3]),
        ("artemis-ring-after-failure", "none-unwanted", &[2, 5, 5]),
        ("artemis-topic-failure-order", "queue", &[19]),
        ("classic-rollback-prefetch", "each", &[0, 3]),
        ("classic-rollback-prefetch", "batch", &[0, 3]),
    ];
    for (file, name, expected) in cases {
        let result = run(file, &[]);
        let consumers = named(&result, name)["consumers"].as_object().unwrap().values();
        let counts: Vec<_> =
            consumers.map(|consumer| figure(consumer, "consumed") as u64).collect();
        assert_eq!(counts, expected, "{name} of {file}");
    }
}

#[test]
fn artemis_retries_a_failed_copy_first() {
    let result = run("artemis-topic-failure-order", &[]);
    assert_counts(named(&result, "topic"), &[("messages.dead_lettered", 2)]);
    // Artemis 2.57.0 gave 4,323.
    assert_near(named(&result, "topic"), "latency_ms.mean", 4323.0, 200.0);
}

#[test]
fn a_ring_bounds_a_durable_subscription_and_a_queue() {
    for kind in ["design.t.kind=topic", "design.t.kind=queue"] {
        assert_counts(&run("artemis-ring-durable", &[kind])["designs"][0], &[("depth.end", 100)]);
    }
}

#[test]
fn a_container_shrinks_unless_told_not_to() {
    let invokers = "consumers.c.concurrency.end";
    assert_counts(&run("spring-never-shrinks", &[])["designs"][0], &[(invokers, 1)]);
    let old = run("spring-never-shrinks", &["consumer.c.idle_receives_per_task=unlimited"]);
    assert_counts(&old["designs"][0], &[(invokers, 10)]);
}

#[test]
fn mq_has_a_depth_limit_and_no_owner_for_a_group() {
    assert_counts(&run("mq-maxdepth", &[])["designs"][0], &[("depth.max", 5000)]);
    assert!(figure(&run("mq-groups", &[])["designs"][0], "messages.out_of_order") > 0.0);
}

#[test]
fn dead_letters_that_cannot_spool_block_the_producer() {
    let result = run("dead-letters-block", &[]);
    assert!(figure(&result["designs"][0], "producers.uploads.blocked_ms") > 600_000.0);
}

#[test]
fn a_stock_virtual_topic_copies_every_message_to_every_queue() {
    let result = run(
        "classic-virtual-topic",
        &["design.filtered-queues={ name = 'v', layout = 'virtual-topic' }"],
    );
    let (by_layout, by_hand) = (&result["designs"][0], &result["designs"][1]);
    let consumed = figure(by_hand, "messages.consumed");
    assert_near(by_layout, "messages.consumed", consumed, 0.0);
    assert!(consumed < 0.2 * figure(by_hand, "messages.produced"));
}

#[test]
fn a_consumer_that_is_away_misses_messages_only_where_the_topic_asks_its_selector() {
    let text = "duration = '10s'
        producer = [{ name = 'p', rate = '10/s', arrivals = 'constant', start = '50ms', properties.k.cycle = [1, 2] }]
        consumer = [{ name = 'c', selector = 'k = 1', offline = [['2s', '6s']] }]
        design = [{ name = 'd', layout = 'virtual-topic' }]";
    let shared = ["design.d.layout=single", "design.d.kind=topic", "consumer.c.shared=true"];
    let cases: [(&[&str], _); 3] = [
        (&[], [50, 0, 50]),
        (&["design.d.selector_aware=true"], [30, 20, 0]),
        (&shared, [50, 0, 0]),
    ];
    for (changes, [consumed, missed, zombies]) in cases {
        assert_counts(
            &design(text, changes),
            &[
                ("messages.consumed", consumed),
                ("messages.missed", missed),
                ("messages.zombies", zombies),
            ],
        );
    }
}

#[test]
fn anycast_queues_take_turns_among_those_with_a_consumer() {
    let text = "duration = '12s'
        broker.profile = 'artemis'
        producer = [{ name = 'p', rate = '10/s', arrivals = 'constant', start = '50ms' }]
        consumer = [{ name = 'a' }, { name = 'b' }, { name = 'c', start = '6s' }]
        design = [{ name = 'd', layout = 'per-consumer', routing = 'broker', take_turns = true }]";
    assert_counts(
        &design(text, &[]),
        &[("consumers.a.consumed", 50), ("consumers.b.consumed", 50), ("consumers.c.consumed", 20)],
    );
    // A limit for each queue takes diverts, which know nothing of consumers.
    let diverted = design(text, &["broker.memory_limit=1MiB"]);
    assert_counts(&diverted, &[("consumers.a.consumed", 40), ("consumers.c.consumed", 40)]);
}

#[test]
fn producers_route_where_artemis_would_have_to_block_behind_its_router() {
    let text = "duration = '1s'
        broker = { profile = 'artemis', memory_limit = '1MiB', when_full = 'block' }
        producer = [{ name = 'p', rate = '10/s', properties.k.cycle = [1, 2] }]
        consumer = [{ name = 'a', selector = 'k = 1' }, { name = 'b', selector = 'k = 2' }]
        design = [{ name = 'd', layout = 'per-consumer', routing = 'broker' }]";
    for (when_full, is_by_broker) in [("block", false), ("reject", true), ("spool", true)] {
        let file = ScenarioFile::from_toml(text, "s.toml").unwrap();
        let result = simulate(file, &[&format!("broker.when_full={when_full}")]);
        let evaluations = figure(&result["designs"][0], "broker.selector_evaluations");
        assert_eq!(evaluations > 0.0, is_by_broker, "{when_full}");
        assert_eq!(result["notes"].to_string().contains("the producers route"), !is_by_broker);
    }
}

#[test]
fn advice_can_start_from_queues_that_take_turns() {
    let folder = tempfile::tempdir().unwrap();
    let text = "duration = '10s'
        broker.profile = 'artemis'
        producer = [{ name = 'p', rate = '10/s', arrivals = 'constant', messages = 50 }]
        consumer = [{ name = 'a' }, { name = 'b' }, { name = 'c' }]
        design = [{ name = 'd', layout = 'per-consumer', routing = 'broker', take_turns = true }]";
    fs::write(folder.path().join("s.toml"), text).unwrap();
    let advice = stdout(brokersim(&["advise", "--cheapest"]).arg(folder.path().join("s.toml")));
    assert_has(&advice, &["3 instances"]);
}

#[test]
fn a_deployment_has_all_that_it_takes_to_get_what_was_simulated() {
    assert_has(&deployment("artemis-exclusive", &[]), &["<default-exclusive-queue>true<"]);
    assert_has(
        &deployment("classic-broker-redelivery", &[]),
        &["<redeliveryPlugin>", "schedulerSupport", "client: maximumRedeliveries=0"],
    );
    let shared =
        deployment("classic-shared", &["--set", "consumer.c.shared=true", "--design", "t"]);
    assert_has(
        &shared,
        &["queue Consumer.c.VirtualTopic.main", "send to: topic VirtualTopic.main"],
    );
    assert!(!shared.contains("client: shared"), "{shared}");
}

#[test]
fn a_test_broker_gets_the_limits_that_were_simulated() {
    let settings =
        |name, make| stdout(&mut brokersim(&["measure", &path(name), "--settings-for", make]));
    assert_has(
        &settings("artemis-max-depth-pages", "artemis"),
        &["policy>BLOCK<", "page-bytes>2147483647<", "<global-max-size>1125899906842624<"],
    );
    let classic = settings("classic-block-and-reject", "classic");
    let rejecting: Vec<_> =
        classic.lines().filter(|line| line.contains("sendFailIfNoSpace")).collect();
    assert!(matches!(rejecting[..], [line] if line.contains(".qb")), "{classic}");
}

#[test]
fn an_outage_under_a_selector_aware_topic_is_foretold_and_cured_without_taking_copies() {
    let scenario = r#"
        duration = "30s"
        producer = [{ name = "p", rate = "20/s", properties.n = { range = [1, 4] } }]
        consumer = [
            { name = "a", selector = "n < 4", service = "1ms", offline = [["5s", "15s"]] },
            { name = "b", selector = "n > 1", service = "1ms" },
        ]
        design = [{ name = "d", layout = "virtual-topic", selector_aware = true }]
    "#;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("s.toml"), scenario).unwrap();
    let output = |command| {
        let output = brokersim_in(folder.path(), &[command, "s.toml", "--json"]).output().unwrap();
        serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()
    };
    assert!(output("check").to_string().contains(r#""kind":"absent""#));
    let fix = &output("run")["designs"][0]["diagnoses"][0]["fixes"][0];
    assert!(fix["set"].to_string().contains("fan_out=true"), "{fix}");
}
