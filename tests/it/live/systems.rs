//! Whole systems: chains, resources, deployments, crashes and restarts. Those with a broker assert counts.

use super::broker::{Broker, with_restarts};
use super::{assert_fails, measure};
use crate::support::{assert_counts, figure, named};

/// Twelve orders early in the run. `first` sends each on to `second`.
const CHAIN: &str = "duration = '3s'
resource = [{ name = 'db', slots = 1 }]
[broker]
max_redeliveries = 2
redelivery_delay = '10ms'
[[producer]]
name = 'web'
rate = '200/s'
arrivals = 'constant'
start = '200ms'
messages = 12
persistent = true
properties = { n = { sequence = 1 }, stage = 1 }
[[producer]]
name = 'next'
after = 'first'
persistent = true
properties.stage = 2
[[producer]]
name = 'retry'
enabled = false
after = 'first'
on = 'failure'
at_most = 2
[[consumer]]
name = 'first'
selector = 'stage = 1'
ack = 'transacted'
[[consumer]]
name = 'second'
selector = 'stage = 2'
";

const ONE_HOP: &str = "duration = '3s'
producer = [{ name = 'p', rate = '10/s' }]
consumer = [{ name = 'a' }]
resource = [{ name = 'db', slots = 1 }]
design = [{ name = 'd' }]
";

/// A design's name, its keys, and what it must give on every broker.
type Case = (&'static str, &'static str, &'static [(&'static str, u64)]);

const CASES: [Case; 10] = [
    (
        "inherited",
        "producer.web.priority = 7
        producer.next = { when = 'n > 4', burst = 3, priority = 'inherit' }
        consumer.second.selector = 'stage = 2 AND n > 8 AND JMSPriority = 7'",
        &[("producers.next.produced", 24), ("consumers.second.consumed", 12)],
    ),
    (
        "rolled-back",
        "consumer.first = { concurrency = '2-2', fails = 'n = 12' }",
        &[("consumers.second.consumed", 11), ("producers.next.repeated", 0)],
    ),
    (
        "repeated",
        "consumer.first.fails = 'n = 12'\nproducer.next.in_transaction = false",
        &[("consumers.second.consumed", 14), ("producers.next.repeated", 2)],
    ),
    (
        "retried-by-hand",
        "consumer.first.fails = 'n = 12'\nproducer.retry.enabled = true",
        &[("producers.retry.produced", 2), ("messages.dead_lettered", 1)],
    ),
    (
        "batch-undone",
        "consumer.first = { batch = 12, fails = 'n = 12' }",
        &[("consumers.second.consumed", 0), ("messages.duplicates", 22)],
    ),
    (
        "one-slot",
        "consumer.first = { count = 3, uses = 'db', service = '1s' }",
        &[("consumers.first.consumed", 2)],
    ),
    (
        "slow-slot",
        "resource.db = { slots = 2, slow = [{ times = 10 }] }
        consumer.first = { count = 3, uses = 'db', service = '200ms' }",
        &[("consumers.first.consumed", 2)],
    ),
    (
        "rolling",
        "consumer.second = { count = 2, service = '100ms', rolling = { at = '400ms', each = '400ms' } }",
        &[("consumers.second.consumed", 12), ("messages.duplicates", 0)],
    ),
    (
        "crash",
        "consumer.second = { hung = [['0s', '1.2s']], crashes = [['1s', '1.5s']] }",
        &[("consumers.second.consumed", 12), ("messages.redelivered", 12)],
    ),
    (
        "crash-after-receipt",
        "[design.consumer.second]
        concurrency = '1-1'
        ack = 'on-receive'
        hung = [['0s', '1.2s']]
        crashes = [['1s', '1.5s']]",
        &[("consumers.second.consumed", 11), ("messages.dropped", 1)],
    ),
];

/// Its counts hang on each message's own draws.
const BY_CHANCE: &str = "[[design]]
name = 'by-chance'
producer.next = { share = 0.6, burst = 5, in_transaction = false }
consumer = { first.failure_rate = 0.3, second.failure_rate = 0.2 }
";

fn plays_whole_systems(kind: &str, profile: &str) {
    let design = |(name, keys, _): Case| format!("[[design]]\nname = '{name}'\n{keys}\n");
    let system = CHAIN.replace("[broker]", &format!("[broker]\nprofile = '{profile}'"));
    let scenario = system.clone() + &CASES.map(design).concat();
    let broker = Broker::for_scenario(kind, &scenario);
    let result = broker.measure(&scenario);
    for (name, _, counts) in CASES {
        assert_counts(named(&result, name), counts);
    }
    assert!(figure(named(&result, "one-slot"), "resources.db.wait_ms") > 500.0);

    let (_folder, mut command) = broker.command(&(system + BY_CHANCE));
    let result = super::json(&mut command);
    for count in ["producers.next.produced", "producers.next.repeated", "messages.redelivered"] {
        let side = |side: &str| figure(named(&result[side], "by-chance"), count);
        assert!(side("measured") > 0.0, "{count}");
        assert_eq!(side("measured"), side("predicted"), "{count}");
    }
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn whole_systems_on_classic() {
    plays_whole_systems("classic6", "activemq");
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn whole_systems_on_artemis() {
    plays_whole_systems("artemis", "artemis");
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn a_refused_send_fails_the_service_and_a_broker_that_stays_up_fails_the_run() {
    let scenario = format!(
        "{CHAIN}[[design]]
        name = 'full'
        producer.next = {{ size = '64KiB' }}
        consumer.second.hung = [['0s', '1h']]
        [[design.destination]]
        name = 'in'
        accepts = 'stage = 1'
        consumers = ['first']
        [[design.destination]]
        name = 'out'
        accepts = 'stage = 2'
        consumers = ['second']
        memory_limit = '230KiB'
        when_full = 'reject'"
    );
    let settings = r#"<destinationPolicy><policyMap><policyEntries>
        <policyEntry queue="brokersim.*.*.out" memoryLimit="235520">
        <pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy></policyEntry>
        </policyEntries></policyMap></destinationPolicy>
        <systemUsage><systemUsage sendFailIfNoSpace="true"/></systemUsage>"#;
    let broker = Broker::launch(Some("classic6"), "settings.xml", settings);
    let counts =
        [("consumers.first.consumed", 4), ("messages.rejected", 24), ("messages.dead_lettered", 8)];
    for in_transaction in [true, false] {
        let keys = format!("in_transaction = {in_transaction}, size =");
        assert_counts(named(&broker.measure(&scenario.replace("size =", &keys)), "full"), &counts);
    }

    let (_folder, mut command) = broker.command(ONE_HOP);
    command.args(["--set", "broker.down=[['1s', '2s']]", "--expect-restarts"]);
    assert_fails(&command.output().unwrap(), 3, "the broker was not stopped at 1 s");
}

#[test]
#[ignore = "needs a JDK, Maven and Python"]
fn a_restart_loses_what_is_transient_and_repeats_what_was_in_service() {
    let scenario = "duration = '30s'
        broker = { down = [['2s', '25s']], reconnect = '500ms' }
        producer = [
            { name = 'kept', backlog = 3, rate = '0/s', persistent = true, properties.n = 1 },
            { name = 'lost', backlog = 5, rate = '0/s', properties.n = 2 },
        ]
        consumer = [
            { name = 'a', selector = 'n = 1', hung = [['0s', '3s']] },
            { name = 'b', selector = 'n = 2', hung = [['0s', '3s']], ack = 'transacted' },
        ]
        design = [{ name = 'd' }]";
    let result = with_restarts("classic6", scenario);
    let counts =
        [("messages.consumed", 3), ("messages.duplicates", 1), ("messages.lost_in_restart", 5)];
    assert_counts(named(&result["measured"], "d"), &counts);
}

#[test]
fn what_cannot_be_played_is_refused_before_any_connection() {
    const DOWN: &str = "broker.down=[['1s','2s']]";
    const CRASH: &str = "consumer.a.crashes=[['1s','2s']]";
    let expected = |more: &str| format!("--expect-restarts --set {DOWN} --set {more}");
    let cases = [
        ("stomp", CHAIN, "--set consumer.first.ack=after".to_owned(), "STOMP cannot play `after`"),
        ("stomp", ONE_HOP, "--set consumer.a.uses=db".to_owned(), "STOMP cannot play `uses`"),
        ("stomp", ONE_HOP, format!("--set {CRASH}"), "STOMP cannot play `crashes`"),
        ("stomp", ONE_HOP, expected("seed=1"), "STOMP cannot play `down`"),
        ("tcp", ONE_HOP, format!("--set {DOWN}"), "never stops a broker"),
        ("tcp", ONE_HOP, expected("duration=1.5s"), "up as the run begins and ends"),
        ("tcp", ONE_HOP, expected("producer.p.batch=2"), "`batch` of producer `p` together"),
        ("tcp", ONE_HOP, expected("producer.p.reply.timeout=1s"), "`reply` of producer `p`"),
        ("tcp", ONE_HOP, format!("--set {CRASH} --set design.d.kind=topic"), "the topic of"),
        ("tcp", CHAIN, "--max-messages 23".to_owned(), "--max-messages"),
        ("tcp", CHAIN, "--set producer.next.size=1MiB --max-bytes 11MiB".to_owned(), "--max-bytes"),
    ];
    for (scheme, scenario, flags, cause) in cases {
        let (_folder, mut command) = measure(scenario, &format!("{scheme}://127.0.0.1:39559"));
        command.arg("--dry-run").args(flags.split(' '));
        if scheme == "tcp" {
            command.args(["--classpath", "."]);
        }
        assert_fails(&command.output().unwrap(), 2, cause);
    }
}

#[test]
fn the_messages_of_later_stages_are_announced() {
    let (_folder, mut command) = measure(CHAIN, "tcp://127.0.0.1:39559");
    command.args(["--classpath", ".", "--dry-run", "--set", "producer.next.burst=3"]);
    let announcement = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(announcement.contains("about 48 messages"), "{announcement}");
}
