//! Closed forms of queueing networks.

use crate::support::{assert_near, design};

const TANDEM: &str =
    "duration = '5000s'\nwarmup = '50s'\nreplications = 2\nbroker.profile = 'ideal'
    design = [{ name = 'd', layout = 'per-consumer' }]
    producer = [
      { name = 'web', rate = '50/s', properties.stage = 1 },
      { name = 'onward', after = 'first', properties.stage = 2 },
      { name = 'back', after = 'second', share = 0.25, properties.stage = 1, enabled = false },
    ]
    consumer = [
      { name = 'first', selector = 'stage = 1', service.exponential = '10ms' },
      { name = 'second', selector = 'stage = 2', service.exponential = '5ms' },
    ]";

#[track_caller]
fn assert_within_5_percent(found: &serde_json::Value, expected: &[(&str, f64)]) {
    for &(path, value) in expected {
        assert_near(found, path, value, 0.05 * value);
    }
}

/// By Burke's theorem each stage is an M/M/1 queue, in which a message spends 1 / (mu - lambda).
#[test]
fn stages_in_tandem() {
    let (first_ms, second_ms) = (1e3 / (100.0 - 50.0), 1e3 / (200.0 - 50.0));
    let expected = [
        ("consumers.second.stages_ms.first", first_ms),
        ("consumers.second.stages_ms.second", second_ms),
        ("consumers.second.end_to_end_ms.mean", first_ms + second_ms),
    ];
    assert_within_5_percent(&design(TANDEM, &[]), &expected);
}

/// In a Jackson network each stage is an M/M/1 queue too, at the rate lambda / (1 - share).
#[test]
fn feedback() {
    let per_s = 50.0 / 0.75;
    let (first_ms, second_ms) = (1e3 / (100.0 - per_s), 1e3 / (200.0 - per_s));
    let expected = [
        ("consumers.first.throughput_per_s", per_s),
        ("consumers.first.load", per_s / 100.0),
        ("consumers.first.latency_ms.mean", first_ms),
        ("consumers.second.latency_ms.mean", second_ms),
    ];
    assert_within_5_percent(&design(TANDEM, &["producer.back.enabled=true"]), &expected);
}

/// With three slots and an offered load of two, Erlang's C is 4/9, and the mean wait C / (c mu - lambda).
#[test]
fn a_resource_is_an_m_m_c_queue() {
    let toml = "duration = '3000s'\nreplications = 2\nbroker.profile = 'ideal'
        resource = [{ name = 'db', slots = 3 }]
        producer = [{ name = 'p', rate = '100/s', properties.n.choice = [1, 2] }]
        consumer = [
          { name = 'a', selector = 'n = 1', count = 100, uses = 'db', service.exponential = '20ms' },
          { name = 'b', selector = 'n = 2', count = 100, uses = 'db', service.exponential = '20ms' },
        ]";
    let wait_ms = 1e3 * (4.0 / 9.0) / (150.0 - 100.0);
    let expected = [
        ("resources.db.utilization", 2.0 / 3.0),
        ("resources.db.load", 2.0 / 3.0),
        ("resources.db.wait_ms", wait_ms),
        ("latency_ms.mean", wait_ms + 20.0),
        ("consumers.a.waits.resource", wait_ms / (wait_ms + 20.0)),
    ];
    assert_within_5_percent(&design(toml, &[]), &expected);
}
