//! Each trouble of a client is named, and what its diagnosis says to set cures it.

use serde_json::Value as Json;

use crate::diagnoses::diagnoses;
use crate::support::design;

/// 50 messages a second, of which four in five have `n = 1`, for one consumer that manages 100.
const SCENARIO: &str = r#"
duration = "30s"
replications = 1
producer = [{ name = "p", rate = "50/s", properties.n = { choice = [1, 2, 3], weights = [8, 1, 1] } }]
consumer = [{ name = "c", service = "10ms" }]
design = [{ name = "d" }]
"#;

/// `changes` are joined by `;`, and `c.`, `p.`, `d.` and `b.` stand for the tables.
fn run(changes: &str) -> Json {
    let expand = |change: &str| match change.split_once('.') {
        Some(("c", rest)) => format!("consumer.c.{rest}"),
        Some(("p", rest)) => format!("producer.p.{rest}"),
        Some(("d", rest)) => format!("design.d.{rest}"),
        Some(("b", rest)) => format!("broker.{rest}"),
        _ => panic!("{change}"),
    };
    let changes = Vec::from_iter(changes.split(';').map(expand));
    design(SCENARIO, &Vec::from_iter(changes.iter().map(String::as_str)))
}

/// The summaries and remedies of a design's diagnoses of one kind.
fn said(design: &Json, kind: &str) -> String {
    let mut text = String::new();
    for diagnosis in diagnoses(design) {
        if diagnosis["kind"] == kind {
            text += &format!("{} {}", diagnosis["summary"], diagnosis["remedies"]);
        }
    }
    text.replace('\\', "")
}

/// Each row is a trouble, what its diagnosis of this `kind` says, and changes that each cure it.
#[track_caller]
fn check(kind: &str, rows: &[(&str, &str, &[&str])]) {
    for (trouble, phrase, cures) in rows {
        let text = said(&run(trouble), kind);
        assert!(text.contains(phrase), "{trouble}: no `{phrase}` in: {text}");
        for cure in *cures {
            for change in cure.split(';') {
                let key = &change[2..change.find('=').unwrap()];
                assert!(text.contains(key), "{trouble}: `{key}` is not named in: {text}");
            }
            let cured = run(&format!("{trouble};{cure}"));
            assert_eq!(said(&cured, kind), "", "{trouble};{cure}");
            assert_eq!(cured["unstable"], false, "{trouble};{cure}");
        }
    }
}

#[test]
fn an_overload_is_cured_by_concurrency_or_by_fewer_round_trips() {
    let split = |rest| format!("d.layout=split;d.by=['n'];{rest}");
    check(
        "consumer_overloaded",
        &[
            // The work of five invokers needs seven at 80%, and that of ten needs thirteen.
            ("c.concurrency=2-3;c.service=100ms", r#"concurrency = "2-7""#, &["c.concurrency=2-7"]),
            ("c.concurrency=2;c.count=2;c.service=200ms", r#"= "1-7""#, &["c.concurrency=1-7"]),
            (
                &split("c.concurrency=1;c.service=400ms"),
                "at least 17 invokers",
                &["c.concurrency=1-21"],
            ),
            (
                &split("c.concurrency=3;c.service=100ms"),
                "separate invokers for each of 3 destinations",
                &["c.concurrency=6"],
            ),
            (
                "c.ack=transacted;b.network_delay=10ms",
                "about 20.1 ms",
                &["c.ack=client", "c.batch=5"],
            ),
            (
                "c.concurrency=1;c.ack=on-receive;c.cache=none;b.network_delay=5ms",
                "about 45 ms",
                &["c.cache=consumer"],
            ),
            ("c.service=30ms;c.hung=[['10s', '12s']]", "manages 33.3/s", &["c.count=2"]),
        ],
    );
}

#[test]
fn a_consumer_that_is_hung_slow_or_failing_does_not_lack_instances() {
    let (hung, slow) =
        ("c.hung=[['10s', '20s']]", "c.slow=[{ from = '10s', to = '20s', times = 20 }]");
    check(
        "consumer_slowed",
        &[(hung, "was hung", &["c.hung=[]"]), (slow, "was slow", &["c.slow=[]"])],
    );
    for trouble in [hung, slow, "c.hung=[['0s', '1h']]", "c.failing=[['10s', '15s']]"] {
        assert_eq!(said(&run(trouble), "consumer_overloaded"), "", "{trouble}");
    }
}

#[test]
fn work_that_waits_in_a_consumer_is_freed() {
    let backlog = "c.concurrency=8;c.service=50ms;c.start=1s;p.backlog=150;p.stop=500ms";
    check("prefetch_hogging", &[(backlog, "ran 2 of its 8", &["c.prefetch=1"])]);
    // Half a batch of 20, at 20 ms apart.
    let batches = "c.ack=client;c.batch=21;c.service=0s;p.arrivals=constant";
    check("batch_wait", &[(batches, "the 20 ms between", &["c.batch=5", "c.receive_timeout=5ms"])]);
    let wait = run(batches)["diagnoses"][0]["figures"]["wait_ms"].as_f64().unwrap();
    assert!((wait - 200.0).abs() < 20.0, "{wait}");
    let retries = ["c.redelivery=broker", "c.redelivery_delay=10ms"];
    check("redelivery", &[("c.failure_rate=0.005", "of its time waiting to retry", &retries)]);
    let found = &run("c.failure_rate=0.005")["diagnoses"][0];
    let share = found["figures"]["share_of_time"].as_f64().unwrap();
    assert!((share - 0.2).abs() < 0.005, "{share}");
}

#[test]
fn a_loss_is_put_down_to_its_cause() {
    let topic = |rest| format!("d.kind=topic;c.concurrency=8;{rest}");
    check(
        "message_loss",
        &[
            (
                "c.concurrency=1;c.ack=on-receive;c.failure_rate=0.002",
                "acknowledges on receive",
                &["c.ack=transacted"],
            ),
            (&topic("c.cache=session"), "subscribes anew", &["c.cache=consumer"]),
            (
                &topic("c.max_messages_per_task=2;c.receive_timeout=10ms"),
                "retires",
                &["c.max_messages_per_task=unlimited"],
            ),
            (
                "c.concurrency=1;c.ack=transacted;c.cache=session;c.failing=[['10s', '12s']]",
                "retries at once",
                &["c.cache=consumer"],
            ),
            (
                "c.ack=client;c.batch=10;c.failure_rate=0.002;c.max_redeliveries=0",
                "healthy ones with their failed batch",
                &["c.max_redeliveries=3"],
            ),
            (
                "b.profile=artemis;b.max_depth=100;b.when_full=reject;c.offline=[['5s', '10s']]",
                "reached its `max_depth`",
                &["b.max_depth=1000"],
            ),
        ],
    );
}

#[test]
fn a_producer_is_told_what_its_sends_wait_for() {
    let any = ["p.async=true", "p.batch=5", "p.connections=4"];
    let copies = "p.persistent=true;b.disk_write=8ms;c.each={ k = [1, 2, 3] };d.layout=per-consumer;d.fan_out=true";
    check(
        "broker_saturated",
        &[
            ("p.persistent=true;b.disk_write=25ms", "each send waits for the disk (25 ms)", &any),
            (
                "b.sends_wait=true;b.network_delay=15ms",
                "each send waits for a round trip (30 ms)",
                &any,
            ),
            ("p.batch=1;b.disk_write=25ms", "each commit waits", &any[1..]),
            (copies, "each copy waits", &["d.routing=broker;b.fan_out_writes=shared"]),
            (
                &format!("{copies};d.routing=broker"),
                "a write for every copy",
                &["b.fan_out_writes=shared"],
            ),
        ],
    );
}

#[test]
fn messages_that_are_scheduled_uncommitted_or_unacknowledged_are_no_trouble() {
    for changes in [
        "p.delay=25s;p.ttl=1s",
        "p.batch=400;c.service=1ms",
        "c.ack=optimized;p.burst=50;c.count=20",
    ] {
        let result = run(changes);
        assert_eq!(result["diagnoses"], Json::Array(Vec::new()), "{changes}");
        assert_eq!(result["unstable"], false, "{changes}");
    }
}

#[test]
fn a_backlog_that_grows_from_the_start_is_dated_so() {
    let slow_network = "c.prefetch=1;b.network_delay=25ms;c.service=5ms";
    for trouble in ["c.count=4;c.exclusive=true;c.service=30ms", slow_network] {
        let since_ms = run(trouble)["diagnoses"][0]["since_ms"].as_f64().unwrap();
        assert!(since_ms < 2000.0, "{trouble}: {since_ms}");
    }
}
