//! What holds for every scenario, tried on seeded random ones.

use std::fmt::Write;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

use super::Plan;
use super::checkers::{every_message_is_in_one_place, no_consumer_idles_beside_its_message};
use super::world::World;
use crate::data::TraceCache;
use crate::engine::Seed;
use crate::metrics::DesignResult;
use crate::{Scenario, ScenarioFile};

/// Each selector, and the kinds of message that it matches.
const SELECTORS: [(&str, &[usize]); 6] = [
    ("", &[0, 1, 2, 3]),
    ("kind = 0", &[0]),
    ("kind = 1", &[1]),
    ("kind < 2", &[0, 1]),
    ("kind = 1 OR kind = 2", &[1, 2]),
    ("kind BETWEEN 2 AND 3", &[2, 3]),
];

const PRODUCER: &[&[&str]] = &[
    &[
        "rate = '300/s'",
        "rate = '900/s'\nburst = 30",
        "outstanding = 5\nmessages = 300",
        "rate = '200/s'\narrivals = 'constant'",
    ],
    &["", "", "ttl = '150ms'"],
    &["", "", "backlog = 250"],
    &["", "", "persistent = true", "persistent = true\nconnections = 3"],
    &["", "priority = 8"],
    &["", "", "", "", "batch = 4", "async = true", "delay = '30ms'"],
    &[
        "",
        "",
        "",
        "reply = { timeout = '40ms', clients = 2 }",
        "reply = { timeout = '90ms', ttl = '5ms' }",
    ],
    &["", "", "properties.JMSXGroupID = { range = [1, 6], missing = 0.2 }"],
];
const CONSUMER: &[&[&str]] = &[
    &["", "count = 3"],
    &["", "prefetch = 0", "prefetch = 5"],
    &[
        "",
        "",
        "offline = [['200ms', '450ms'], ['600ms', '601ms']]",
        "start = '300ms'",
        "stop = '700ms'",
    ],
    &["", "", "", "failure_rate = 0.2", "fails = 'kind = 1'", "failing = [['100ms', '300ms']]"],
    &[
        "",
        "",
        "",
        "ack = 'on-receive'",
        "ack = 'optimized'",
        "ack = 'transacted'",
        "ack = 'transacted'\nbatch = 7\nreceive_timeout = '20ms'",
        "ack = 'client'\nbatch = 3",
        "concurrency = '1-3'",
        "concurrency = '2-4'\nack = 'transacted'\nreceive_timeout = '9ms'\nmax_messages_per_task = 2",
        "concurrency = '1-2'\nack = 'client'\ncache = 'session'\nreceive_timeout = '30ms'",
        "concurrency = '1-1'\nack = 'transacted'\ncache = 'none'",
    ],
    &["", "", "priority = 5"],
    &[
        "",
        "",
        "",
        "hung = [['300ms', '500ms']]",
        "slow = [{ from = '100ms', to = '400ms', times = 9 }]",
    ],
    &["", "", "", "", "exclusive = true"],
    &["", "durable = true"],
    &["", "shared = true"],
];
const DESIGN: &[&[&str]] = &[
    &["", "", "kind = 'topic'"],
    &[
        "",
        "layout = 'per-consumer'",
        "layout = 'per-consumer'\nfan_out = true",
        "layout = 'split'\nby = ['kind']",
        "layout = 'split'\nby = ['kind']\nbuckets = 2\nrouting = 'broker'",
    ],
    &["", "replies = 'per-client'", "replies = 'temporary'"],
];
const BROKER: &[&[&str]] = &[
    &[
        "profile = 'ideal'",
        "profile = 'activemq'",
        "profile = 'tests/data/classic-lacking-nothing.toml'",
        "profile = 'artemis'",
        "profile = 'ibm-mq'",
    ],
    &["", "cores = 1"],
    &["", "threads = 1", "threads = 'per-destination'"],
    &["", "page_size = 8"],
    &[
        "",
        "",
        "memory_limit = '40KiB'",
        "total_memory = '100KiB'",
        "store_limit = '60KiB'",
        "max_depth = 30",
    ],
    &["", "when_full = 'block'", "when_full = 'reject'", "when_full = 'spool'"],
    &["", "expiry_period = '100ms'"],
    &["", "prioritized = true"],
    &["", "pending_limit = 3"],
    &["", "max_groups = 2"],
    &["", "", "consumer_window = '5KiB'", "consumer_window = '0B'"],
    &["", "", "page_bytes = '20KiB'"],
    &["", "redelivery = 'broker'"],
    &["", "scheduler_tick = '50ms'"],
    &[
        "",
        "",
        "cost.dispatch = '900us'",
        "cost.ack = '1ms'",
        "cost.receive = '700us'",
        "network_delay = '20ms'",
        "network_delay = '0s'",
    ],
    &["redelivery_delay = '15ms'\nmax_redeliveries = 2"],
];

/// What a whole system adds to the broker, to each consumer, and as the producers that follow one.
const RESTARTS: &[&[&str]] = &[
    &["", "down = [['250ms', '300ms']]", "down = [['100ms', '101ms'], ['500ms', '2s']]"],
    &["reconnect = 'failover'", "reconnect = '30ms'\nconnect_retry = '0s'"],
    &["", "group_rebalance = true"],
];
const STAGE: &[&[&str]] = &[
    &["", "uses = 'db'"],
    &["", "", "crashes = [['150ms', '150.1ms'], ['280ms', '420ms']]"],
    &["", "", "rolling = { at = '200ms', each = '70ms' }"],
];
const FOLLOWER: &[&[&str]] = &[
    &["share = 0.3", "share = 0.1\nburst = 3", "on = 'failure'\nat_most = 1"],
    &["", "", "in_transaction = false"],
    &["", "persistent = true", "persistent = true\nasync = true"],
    &["", "", "", "delay = '20ms'", "ttl = '50ms'", "priority = 'inherit'", "messages = 40"],
];
const SYSTEM: &str = "[[resource]]\nname = 'db'\nslots = 2\nslow = [{ from = '400ms', to = '500ms', times = 5 }]\n\
                      [[objective]]\nfrom = 'p0'\nwithin = '50ms'\n";

fn pick(rng: &mut Rng, choices: &[&[&str]]) -> String {
    choices.iter().map(|lines| format!("{}\n", lines.choose(rng).unwrap())).collect()
}

/// A consumer takes its service time from a property that only the messages it wants have, so
/// any other that reached it would end the run with an error.
fn random_scenario(rng: &mut Rng, is_whole_system: bool) -> String {
    let mut text = format!("duration = '1s'\nreplications = 1\n[broker]\n{}", pick(rng, BROKER));
    if is_whole_system {
        text += &(pick(rng, RESTARTS) + SYSTEM);
    }
    let consumers: Vec<_> =
        (0..rng.random_range(1..5)).map(|_| SELECTORS.choose(rng).unwrap()).collect();
    for kind in 0..4 {
        write!(
            text,
            "[[producer]]\nname = 'p{kind}'\n{}properties.kind = {kind}\n",
            pick(rng, PRODUCER)
        )
        .unwrap();
        for (consumer, _) in
            consumers.iter().enumerate().filter(|(_, (_, kinds))| kinds.contains(&kind))
        {
            writeln!(text, "properties.work{consumer} = {{ uniform = [0.1, 6.0] }}").unwrap();
        }
    }
    for (n, (selector, _)) in consumers.iter().enumerate() {
        let keys = pick(rng, CONSUMER);
        write!(text, "[[consumer]]\nname = 'c{n}'\nselector = '{selector}'\nservice = {{ from = 'work{n}' }}\n{keys}").unwrap();
        if is_whole_system {
            text += &pick(rng, STAGE);
            for nth in 0..rng.random_range(0..3) {
                let keys = pick(rng, FOLLOWER);
                write!(text, "[[producer]]\nname = 'f{n}-{nth}'\nafter = 'c{n}'\n{keys}").unwrap();
            }
        }
    }
    text + "[[design]]\nname = 'd'\n" + &pick(rng, DESIGN)
}

/// Runs a design, with the checkers at the end of every bucket. Also gives what [`assert_littles_law`] does.
fn run_checked(scenario: &Scenario, plan: &Plan<'_>) -> (DesignResult, Option<f64>) {
    let mut world = World::new(plan, Seed::new(scenario.seed)).unwrap();
    for end in world.shared.recorder.bucket_ends() {
        world.run_bucket(end, &|| Ok(())).unwrap();
        for checker in [every_message_is_in_one_place, no_consumer_idles_beside_its_message] {
            checker(&world).unwrap_or_else(|fault| panic!("at {end:?}, {fault}"));
        }
    }
    let charged = world.shared.waits.totals();
    let result = world.finish().unwrap().result;
    let share_sampled = assert_littles_law(scenario, &result, &charged);
    (result, share_sampled)
}

/// The time charged to causes is the area under the consumer's depth, which the recorder keeps by itself.
/// A message that several want is charged only until one has it. For a sole consumer, it gives the one
/// over the other.
fn assert_littles_law(
    scenario: &Scenario,
    result: &DesignResult,
    charged: &[(u64, f64)],
) -> Option<f64> {
    const SAMPLING_ERROR: f64 = 0.1;
    let mut share_sampled = None;
    for ((name, consumer), &(backlog, time)) in result.consumers.iter().zip(charged) {
        let expected = consumer.depth.mean * scenario.duration.as_nanos() as f64;
        let message = format!("{name} is charged {time} of {expected}");
        assert!(time <= expected * (1.0 + SAMPLING_ERROR), "{message}");
        assert!(backlog as f64 <= consumer.depth.max);
        if result.consumers.len() == 1 && expected > 0.0 {
            assert!(time >= expected * (1.0 - SAMPLING_ERROR), "{message}");
            share_sampled = Some(time / expected);
        }
        let shares = serde_json::to_value(&consumer.waits).unwrap();
        let sum =
            shares.as_object().map(|it| it.values().filter_map(|it| it.as_f64()).sum::<f64>());
        assert!(sum.map_or(time == 0.0, |sum| (sum - 1.0).abs() < 1e-9), "{name} has {shares}");
    }
    share_sampled
}

/// Names the scenario that was running when an assertion failed.
struct ShowOnFailure<'a>(&'a str);

impl Drop for ShowOnFailure<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.0);
        }
    }
}

#[test]
fn every_message_is_accounted_for_and_reaches_only_a_consumer_that_wants_it() {
    assert_accounted_for(false, 1000);
}

#[test]
fn so_it_is_in_whole_systems() {
    assert_accounted_for(true, 300);
}

fn assert_accounted_for(is_whole_system: bool, tries: u64) {
    let mut valid = 0;
    let mut shares_sampled = Vec::new();
    for seed in 0..tries {
        let text = random_scenario(&mut Rng::seed_from_u64(seed), is_whole_system);
        let _context = ShowOnFailure(&text);
        let Ok(scenario) = ScenarioFile::from_toml(&text, "random.toml").unwrap().check() else {
            continue;
        };
        let Ok(plan) = Plan::new(&scenario, &scenario.designs[0], &TraceCache::default()) else {
            assert!(is_whole_system, "only a loop is refused so late");
            continue;
        };
        valid += 1;
        let (result, share_sampled) = run_checked(&scenario, &plan);
        shares_sampled.extend(share_sampled);
        let DesignResult { messages, depth, consumers, producers, .. } = result;
        let lost = messages.expired + messages.dead_lettered + messages.dropped;
        assert_eq!(messages.enqueued, messages.consumed + lost + messages.remaining);
        let processed: f64 = consumers.values().map(|it| it.consumed).sum();
        let replied: f64 =
            producers.values().filter_map(|it| Some(it.replies.as_ref()?.replied)).sum();
        assert_eq!(messages.consumed, processed + replied);
        assert!(messages.zombies <= messages.remaining);
        assert!(depth.in_flight <= depth.end);
        if !text.contains("ack = '") && !text.contains("concurrency") {
            assert_eq!(depth.end, messages.remaining);
        }
        if !["topic", "fan_out", "reply"].iter().any(|copies| text.contains(copies)) {
            // So no queue message was consumed twice, or vanished.
            let kept_out =
                messages.unsent + messages.rejected + messages.unrouted + messages.scheduled;
            assert_eq!(messages.produced, kept_out + messages.enqueued);
        }
    }
    assert!(valid > tries / 2, "only {valid} scenarios are valid");
    let mean = shares_sampled.iter().sum::<f64>() / shares_sampled.len() as f64;
    assert!((mean - 1.0).abs() < 0.003, "the samples add up to {mean} of the time");
}

#[test]
fn freed_memory_wakes_a_queue_that_has_spooled() {
    // The first queue spools, the other two then fill the shared memory, and at 8 s they free it.
    let text = r#"
        duration = "14s"
        broker = { total_memory = "6MiB" }
        producer = [
            { name = "a", rate = "400/s", arrivals = "constant", size = "10KiB", messages = 500, properties.k = 1 },
            { name = "b", rate = "400/s", arrivals = "constant", size = "10KiB", start = "3s", messages = 600, properties.k = { cycle = [2, 3] } },
        ]
        consumer = [
            { name = "first", selector = "k = 1", start = "6s", service = "1ms" },
            { name = "second", selector = "k > 1", start = "8s", service = "1ms" },
        ]
        design = [{ name = "d", layout = "split", by = ["k"] }]"#;
    let scenario = ScenarioFile::from_toml(text, "spooled.toml").unwrap().check().unwrap();
    let plan = Plan::new(&scenario, &scenario.designs[0], &TraceCache::default()).unwrap();
    assert_eq!(run_checked(&scenario, &plan).0.messages.consumed, 1100.0);
}
