//! Causes that were planted, each of which has to be named and, where a setting can, cured. And healthy
//! systems, which have to raise no alarm.

use serde_json::Value as Json;

use crate::diagnoses::{diagnosis, kinds};
use crate::support::{brokersim, figure};

/// One consumer that is a fifth busy, and others that a row may turn on.
const SCENARIO: &str = r#"
duration = "20s"
replications = 1
producer = [
    { name = "p", rate = "40/s", properties = { k = "a", n = { sequence = 1 } } },
    { name = "q", rate = "40/s", properties.k = "b", enabled = false },
]
consumer = [
    { name = "c", selector = "k = 'a'", service = "5ms" },
    { name = "e", selector = "k = 'b'", service = "5ms", enabled = false },
]
design = [{ name = "d" }]
"#;

/// `changes` are joined by `; `. A letter stands for its table, `+e` turns one on, and `METRIC<MAX` is an objective.
fn run(changes: &str, more_sets: &[String], try_fixes: &str) -> Json {
    let mut text = SCENARIO.to_owned();
    let mut sets = Vec::new();
    for change in changes.split_terminator("; ") {
        if let Some(letter) = change.strip_prefix('+') {
            sets.push(format!("{}.enabled=true", table(letter)));
        } else if let Some((metric, max)) = change.split_once('<') {
            text += &format!("[[objective]]\nmetric = '{metric}'\nmax = {max}\n");
        } else {
            let (first, rest) = change.split_at(change.find(['.', '=']).unwrap());
            sets.push(table(first) + rest);
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("planted.toml");
    std::fs::write(&path, text).unwrap();
    let mut command =
        brokersim(&["run", "--json", "--quiet", "--design", "d", "--try-fixes", try_fixes]);
    command.arg(&path);
    for set in sets.iter().chain(more_sets) {
        command.arg(format!("--set={set}"));
    }
    let output = command.output().unwrap();
    let Ok(mut result) = serde_json::from_slice::<Json>(&output.stdout) else {
        panic!("{changes}: {}", String::from_utf8_lossy(&output.stderr));
    };
    result["designs"][0].take()
}

fn table(letter: &str) -> String {
    match letter {
        "c" | "e" => format!("consumer.{letter}"),
        "p" | "q" => format!("producer.{letter}"),
        "d" => "design.d".into(),
        "b" => "broker".into(),
        other => other.into(),
    }
}

const HUNG_SUBSCRIBER: &str = "d.kind=topic; +e; e.selector=k = 'a'; e.hung=[['2s', '1h']]; \
    e.prefetch=10; b.memory_limit=500KiB; b.when_full=block";

/// Each row is what was planted, the kinds that name it in order, and a key of a fix for the first.
#[rustfmt::skip]
const CAUSES: &[(&str, &str, Option<&str>)] = &[
    ("b.network_delay=15ms; c.prefetch=1", "round_trips", Some("prefetch")),
    ("b.profile=artemis; b.network_delay=15ms; b.consumer_window=0B", "round_trips", Some("consumer_window")),
    ("b.profile=ibm-mq; b.network_delay=15ms; p.async=true", "round_trips", Some("count")),
    ("c.offline=[['5s', '10s']]; c.service=18ms; latency_ms.p99<200", "consumer_offline", None),
    ("c.stop=10s", "consumer_offline", None),
    ("c.service={ exponential = '23ms' }; duration=60s; latency_ms.p99<200", "consumer_busy", Some("count")),
    ("c.service=60ms", "consumer_overloaded", Some("count")),
    ("b.profile=ibm-mq; c.service=60ms; p.ttl=80ms", "consumer_overloaded message_loss", Some("count")),
    ("c.service=60ms; b.memory_limit=10KiB; b.when_full=block", "consumer_overloaded producer_blocked", Some("count")),
    ("c.service=60ms; b.memory_limit=10KiB; b.when_full=reject", "consumer_overloaded message_loss", Some("count")),
    ("d.kind=topic; c.count=2; c.service=60ms", "consumer_overloaded", Some("shared")),
    ("c.concurrency=1; c.cache=none; b.network_delay=5ms", "consumer_overloaded", Some("cache")),
    ("c.ack=transacted; b.network_delay=20ms", "consumer_overloaded", Some("ack")),
    ("c.exclusive=true; c.count=4; c.service=50ms", "consumer_overloaded", Some("exclusive")),
    ("duration=30min; p.rate=1/s; +q; q.properties.k=a; q.rate=500/s; q.start=10min; q.messages=2000", "consumer_overloaded", Some("count")),
    ("p.properties.JMSXGroupID={ choice = { big = 8, a = 1, b = 1 } }; c.count=6; c.service=70ms", "consumer_overloaded", None),
    ("p.properties.JMSXGroupID={ choice = { big = 8, a = 1, b = 1 } }; c.count=6; c.service=70ms; c.prefetch=2; b.page_size=10", "window_blocked", None),
    ("b.profile=artemis; p.properties.JMSXGroupID={ choice = { big = 8, a = 1, b = 1 } }; c.count=6; c.service=70ms; b.consumer_window=8KiB", "consumer_overloaded", None),
    ("+q; +e; e.service=100ms; e.prefetch=1", "window_blocked consumer_overloaded", Some("layout")),
    ("+q; +e; e.offline=[['2s', '15s']]", "window_blocked consumer_offline", Some("layout")),
    ("duration=30min; p.rate=2/s; +q; +e; q.rate=1000/s; q.start=10min; q.stop=601s; e.service=30ms; e.prefetch=1", "window_blocked consumer_overloaded", Some("page_size")),
    ("+q", "window_blocked zombies", Some("layout")),
    ("b.profile=artemis; +q; +e; e.start=15s; b.memory_limit=100KiB; b.page_bytes=50KiB", "window_blocked consumer_offline", Some("layout")),
    ("+e; e.selector=k = 'a'; e.service=500ms", "prefetch_hogging", Some("prefetch")),
    ("b.profile=artemis; +e; e.selector=k = 'a'; e.service=500ms", "prefetch_hogging", Some("consumer_window")),
    ("+e; e.selector=k = 'a'; e.hung=[['5s', '15s']]", "consumer_slowed prefetch_hogging", Some("prefetch")),
    ("b.prioritized=true; p.backlog=900; c.service=20ms; p.rate=1/s; +q; q.properties.k=a; q.priority=9; q.rate=1/s", "priority_inversion", Some("prefetch")),
    ("c.fails=n = 100", "redelivery message_loss", Some("redelivery")),
    ("duration=5min; p.rate=2/s; c.count=4; c.prefetch=1; c.failing=[['30s', '100s']]; c.max_redeliveries=unlimited; c.redelivery_backoff={ factor = 2, max = '1h' }", "redelivery", Some("redelivery_backoff")),
    ("b.profile=artemis; c.failure_rate=0.05; b.redelivery_delay=2s; latency_ms.p99<500", "redelivery", Some("redelivery_delay")),
    ("c.slow=[{ from = '5s', to = '12s', times = 20 }]", "consumer_slowed", Some("count")),
    ("c.hung=[['10s', '10.3s']]", "consumer_slowed", None),
    (HUNG_SUBSCRIBER, "consumer_slowed producer_blocked", None),
    ("c.ack=client; c.batch=100", "batch_wait", Some("batch")),
    ("p.batch=50; latency_ms.p99<300", "producer_delay", Some("batch")),
    ("p.delay=2s; latency_ms.p99<500", "producer_delay", Some("delay")),
    ("p.persistent=true; b.disk_write=40ms", "broker_saturated", Some("connections")),
    ("b.cost.selector=15ms; b.cost.dispatch=15ms", "broker_saturated", Some("layout")),
    ("b.cores=1; b.cost.receive=12ms; b.cost.dispatch=12ms; b.cost.ack=12ms", "broker_saturated", Some("cores")),
    ("b.cost.receive=40ms", "broker_saturated", Some("connections")),
    ("b.network_delay=40ms; latency_ms.p99<50", "transit_time", None),
    ("c.count=20; c.prefetch=1; c.service={ exponential = '100ms' }; latency_ms.p99<200", "service_time", None),
    ("p.reply={ timeout = '12ms' }; c.service={ exponential = '10ms' }; b.page_size=20", "window_blocked zombies consumer_busy service_time reply_timeouts", Some("replies")),
    ("d.kind=topic; c.offline=[['5s', '10s']]", "message_loss", Some("durable")),
    ("c.concurrency=2; c.ack=on-receive; c.failure_rate=0.02", "message_loss", Some("ack")),
    ("b.threads=per-destination; c.each={ t = { range = [1, 20] } }; c.selector=t = {t}; p.properties.t={ range = [1, 20] }; d.layout=per-consumer; broker.threads<40", "design_limit", Some("threads")),
];

#[rustfmt::skip]
const HEALTHY: &[&str] = &[
    "",
    "b.profile=artemis; c.count=4; c.service={ exponential = '70ms' }",
    "b.profile=ibm-mq; c.count=2; c.service={ lognormal = { p50 = '10ms', p99 = '200ms' } }; p.persistent=true",
    "c.count=4; c.service={ lognormal = { p50 = '5ms', p99 = '150ms' } }; duration=5min",
    "c.service={ exponential = '20ms' }; duration=5min",
    "p.burst=20; c.count=2; c.service=20ms",
    "d.kind=topic; +q; +e; c.count=3; e.durable=true",
    "c.concurrency=2-8; c.ack=transacted; c.service={ exponential = '50ms' }",
    "p.reply={ timeout = '2s', clients = 4 }; c.count=2",
    "p.properties.JMSXGroupID={ range = [1, 50] }; c.count=4; c.service={ exponential = '40ms' }",
    "p.rate=1/20s; duration=2h; c.service={ exponential = '3s' }; c.count=2",
    "p.outstanding=50; c.service=20ms; c.count=2",
    "p.backlog=1000",
    "p.delay=5s; +q; +e; q.batch=50",
    "c.ack=client; c.batch=100; latency_ms.p99<10000",
    "c.offline=[['5s', '6s']]; latency_ms.max<5000",
    "+e; e.selector=k = 'a'; e.offline=[['5s', '15s']]",
    "b.profile=artemis; c.failure_rate=0.01; b.redelivery_delay=1s",
    "b.network_delay=60ms; c.count=2",
    "c.each={ t = { range = [1, 100] } }; c.selector=t = {t}; p.properties.t={ zipf = { n = 100 } }; d.layout=per-consumer",
];

fn sets(fix: &Json) -> Vec<String> {
    serde_json::from_value(fix["set"].clone()).unwrap()
}

#[test]
fn each_cause_is_named_and_its_fix_gives_the_figure_that_it_promises() {
    for &(planted, expected, key) in CAUSES {
        let design = run(planted, &[], "always");
        assert_eq!(kinds(&design).join(" "), expected, "{planted}");
        let fixes = design["diagnoses"][0]["fixes"].as_array().unwrap();
        let Some(key) = key else { continue };
        let fix = fixes.iter().find(|fix| sets(fix).iter().any(|set| set.contains(key)));
        let fix = fix.unwrap_or_else(|| panic!("{planted}: no `{key}` in {fixes:?}"));
        let metric = fix["metric"].as_str().unwrap();
        assert_eq!(figure(&design, metric), figure(fix, "before"), "{planted}");
        assert_eq!(
            figure(&run(planted, &sets(fix), "never"), metric),
            figure(fix, "after"),
            "{planted}"
        );
    }
}

#[test]
fn a_healthy_system_has_no_diagnosis_and_no_incident() {
    for healthy in HEALTHY {
        let design = run(healthy, &[], "auto");
        assert_eq!(kinds(&design), [""; 0], "{healthy}");
        assert_eq!(design["incidents"], Json::Array(Vec::new()), "{healthy}");
    }
}

#[test]
fn a_hung_subscriber_pays_for_freeing_its_producer_and_is_not_said_to_gain() {
    let design = run(HUNG_SUBSCRIBER, &[], "auto");
    let is_limit = |fix: &&Json| fix["set"].to_string().contains("pending_limit");
    let limit = |kind| diagnosis(&design, kind)["fixes"].as_array().unwrap().iter().find(is_limit);
    let fix = limit("producer_blocked").unwrap();
    assert_eq!(figure(fix, "after"), 0.0);
    assert!(fix["note"].as_str().unwrap().starts_with("`e` loses"), "{fix}");
    assert_eq!(limit("consumer_slowed"), None);
}

#[test]
fn a_change_that_helps_by_losing_messages_is_no_fix_and_no_remedy() {
    // Quick retries use up the tries while every delivery still fails.
    let failing = "c.failing=[['5s', '9.5s']]";
    let cases = [("auto", "refuted"), ("never", "remedies")];
    for (try_fixes, expected) in cases {
        let design = run(failing, &[], try_fixes);
        for list in ["fixes", "refuted", "remedies"] {
            let text = diagnosis(&design, "redelivery")[list].to_string();
            assert_eq!(text.contains("redelivery_delay"), list == expected, "{try_fixes}: {list}");
        }
    }
}

#[test]
fn zombies_that_expire_in_time_are_not_said_to_stall_the_queue() {
    let design = run("+q; q.rate=1/2s; q.arrivals=constant; q.ttl=2min", &[], "never");
    let summary = diagnosis(&design, "zombies")["summary"].as_str().unwrap();
    // One every 2 s, for 2 min and up to 30 s until the next sweep.
    assert!(summary.contains("about 75 wait at a time, too few to fill the window"), "{summary}");
}

#[test]
fn a_batch_sized_by_messages_and_a_burst_in_a_trace_are_timed_like_one_that_stops() {
    // 1,000 messages in 1 s leave 800, which take 4 s.
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("trace.csv");
    let times = (0..1000).map(|n| 2.0 + f64::from(n) / 1000.0).chain([15.0]);
    std::fs::write(
        &trace,
        times.fold("time,k\n0,a\n".to_owned(), |rows, at| format!("{rows}{at},a\n")),
    )
    .unwrap();
    let burst = "p.rate=1000/s; p.arrivals=constant; p.start=2s";
    let sources = [
        format!("{burst}; p.stop=3s"),
        format!("{burst}; p.messages=1000"),
        format!("p.trace='{}'; p.properties={{}}", trace.display()),
    ];
    for source in sources {
        let drain = &run(&source, &[], "never")["drains"][0];
        for (name, expected) in
            [("from_ms", 3000.0), ("backlog", 800.0), ("time_to_drain_ms", 4000.0)]
        {
            assert!((figure(drain, name) / expected - 1.0).abs() < 0.01, "{source}: {drain}");
        }
    }
}

#[test]
fn requests_that_time_out_get_the_cause_and_a_fix_for_the_timeouts() {
    let busy =
        "p.reply={ timeout = '100ms' }; d.replies=per-client; c.service={ exponential = '20ms' }";
    let design = run(busy, &[], "always");
    let fix = &diagnosis(&design, "consumer_busy")["fixes"][0];
    assert_eq!(fix["metric"], "producers.p.timed_out");
    assert!(figure(fix, "after") < figure(fix, "before") / 4.0, "{fix}");
}

#[test]
fn both_trips_over_the_network_count_as_transit() {
    let design = run("b.network_delay=40ms; c.count=4; latency_ms.p99<50", &[], "never");
    // 80 ms of 85.
    let share = figure(diagnosis(&design, "transit_time"), "figures.share_of_wait");
    assert!((0.92..0.95).contains(&share), "{share}");
}

#[test]
fn a_fix_says_what_it_gives_up() {
    let cases = [
        ("+q", "window_blocked", "go nowhere"),
        ("c.exclusive=true; c.count=4; c.service=50ms", "consumer_overloaded", "out of order"),
    ];
    for (planted, kind, downside) in cases {
        let fixes = diagnosis(&run(planted, &[], "always"), kind)["fixes"].to_string();
        assert!(fixes.contains(downside), "{fixes}");
    }
}
