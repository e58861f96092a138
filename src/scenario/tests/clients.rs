//! The keys that describe a client: containers, batches, troubles and redelivery.

use super::{SMALLEST, loaded};
use crate::engine::{SimTime, Span};
use crate::scenario::*;

/// The design, after `sets` that each change its consumer.
fn design(broker: &str, sets: &[&str]) -> Design {
    let sets: Vec<_> = sets.iter().map(|set| format!("consumer.out.{set}")).collect();
    let sets: Vec<_> = sets.iter().map(String::as_str).collect();
    loaded(&format!("{SMALLEST}[broker]\n{broker}"), &sets).designs.remove(0)
}

fn consumer(sets: &[&str]) -> Consumer {
    design("", sets).consumers.remove(0)
}

#[test]
fn concurrency_reads_as_in_spring() {
    let cases = [("3-10", 3, 10), ("'8'", 1, 8), ("8", 1, 8), ("2 - 2", 2, 2)];
    for (text, min, max) in cases {
        let consumer = consumer(&[&format!("concurrency={text}")]);
        let expected = Container {
            min,
            max,
            cache: Cache::Consumer,
            max_messages_per_task: None,
            idle_receives_per_task: Some(10),
        };
        assert_eq!((consumer.container, consumer.ack), (Some(expected), Ack::Transacted), "{text}");
    }
    let connection = consumer(&["concurrency=1", "cache=connection"]).container;
    assert_eq!(connection.map(|container| container.cache), Some(Cache::Session));
}

#[test]
fn a_sweep_of_batch_can_include_one() {
    let consumer = consumer(&["ack=client", "receive_timeout=5ms", "batch=1"]);
    assert_eq!((consumer.batch, consumer.receive_timeout), (1, Span::from_millis(5)));
}

#[test]
fn troubles_come_in_order_of_time() {
    let at = |seconds: u64| SimTime::START + Span::from_millis(1000 * seconds);
    let consumer = consumer(&[
        "slow=[{ from = '2s', times = 5 }, { to = '2s', times = 3 }]",
        "hung=[['7s', '8s'], ['2s', '4s'], ['1s', '3s']]",
    ]);
    let found = consumer
        .troubles
        .all()
        .iter()
        .map(|trouble| (trouble.kind, trouble.during.clone(), trouble.times));
    let expected = [
        (TroubleKind::Hung, at(1)..at(4), 1.0),
        (TroubleKind::Hung, at(7)..at(8), 1.0),
        (TroubleKind::Slow, at(0)..at(2), 3.0),
        (TroubleKind::Slow, at(2)..SimTime::NEVER, 5.0),
    ];
    assert_eq!(Vec::from_iter(found), expected);
}

#[test]
fn own_redelivery_settings_win_key_by_key() {
    let broker = "max_redeliveries = 3\nredelivery_delay = '100ms'\n\
                  redelivery_backoff = { factor = 2, max = '300ms' }";
    // The delays in milliseconds before the first five redeliveries.
    let cases: [(&str, Redelivery, &[u64]); 6] = [
        // Classic's broker holds a message for a second at least.
        ("redelivery=broker", Redelivery::Broker, &[1000, 1000, 1000]),
        ("max_redeliveries=0", Redelivery::Client, &[]),
        ("max_redeliveries=unlimited", Redelivery::Client, &[100, 200, 300, 300, 300]),
        ("redelivery_delay=10ms", Redelivery::Client, &[10, 20, 40]),
        ("redelivery_backoff.factor=10", Redelivery::Client, &[100, 300, 300]),
        ("redelivery_backoff.max=unlimited", Redelivery::Client, &[100, 200, 400]),
    ];
    for (set, by, delays) in cases {
        let design = design(broker, &[set]);
        let policy = design.consumers[0].redelivery_policy(&design.broker.destination);
        let found: Vec<_> = (0..5).filter_map(|tries| policy.delay_before(tries)).collect();
        let delays: Vec<_> = delays.iter().copied().map(Span::from_millis).collect();
        assert_eq!((policy.by, found), (by, delays), "{set}");
    }
}
