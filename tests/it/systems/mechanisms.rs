//! One rule at a time, on runs that are short enough to follow.

use brokersim::ScenarioFile;

use super::diagnosis;
use crate::support::{assert_counts, assert_near, design};

/// Ten messages, one each second, pass two stages of 100 ms.
const TWO_STAGES: &str = "duration = '60s'\nbroker.profile = 'ideal'
    design = [{ name = 'd', layout = 'per-consumer' }]
    [[producer]]\nname = 'web'\nrate = '1/s'\narrivals = 'constant'\nmessages = 10\npersistent = true
    properties = { stage = 1, n.sequence = 1 }
    [[producer]]\nname = 'onward'\nafter = 'first'\npersistent = true\nproperties.stage = 2
    [[consumer]]\nname = 'first'\nselector = 'stage = 1'\nservice = '100ms'\nack = 'transacted'
    max_redeliveries = 2\nredelivery_delay = '10ms'
    [[consumer]]\nname = 'second'\nselector = 'stage = 2'\nservice = '100ms'";

#[test]
fn when_and_burst_decide_how_much_is_sent() {
    let found = design(TWO_STAGES, &["producer.onward.when=n > 7", "producer.onward.burst=2"]);
    assert_counts(&found, &[("consumers.second.consumed", 6)]);
    assert_near(&found, "consumers.second.end_to_end_ms.mean", 250.0, 1.0);
}

#[test]
fn a_when_on_a_property_that_nobody_sets_is_refused() {
    let mut file = ScenarioFile::from_toml(TWO_STAGES, "a.toml").unwrap();
    file.set("producer.onward.when", "stge = 1").unwrap();
    let error = file.check().unwrap_err().to_string();
    assert!(error.contains("`stge`") && error.contains("did you mean `stage`"), "{error}");
}

#[test]
fn a_rollback_undoes_only_a_send_in_its_transaction() {
    let poison = "consumer.first.fails=n = 3";
    let inside = design(TWO_STAGES, &[poison]);
    assert_counts(&inside, &[("consumers.second.consumed", 9), ("producers.onward.repeated", 0)]);
    let outside = design(TWO_STAGES, &[poison, "producer.onward.in_transaction=false"]);
    assert_counts(&outside, &[("consumers.second.consumed", 12), ("producers.onward.repeated", 2)]);
    diagnosis(&outside, "repeated_sends");
}

#[test]
fn a_retry_by_hand_ends_with_the_brokers_own() {
    let retry = "\n[[producer]]\nname = 'retry'\nafter = 'first'\non = 'failure'\nat_most = 4";
    let found = design(&(TWO_STAGES.to_owned() + retry), &["consumer.first.fails=n = 3"]);
    let expected = [("messages.dead_lettered", 1), ("consumers.first.consumed", 9 + 4)];
    assert_counts(&found, &expected);
}

#[test]
fn a_chain_that_is_lost_on_the_way_misses_its_deadline() {
    let deadline = "objective=[{ from = 'web', consumer = 'second', within = '1s' }]";
    assert_eq!(design(TWO_STAGES, &[deadline])["objectives"][0]["value"], 1.0);
    let lossy = design(TWO_STAGES, &[deadline, "consumer.first.fails=n = 3"]);
    assert_eq!(lossy["objectives"][0]["value"], 0.9);
}

#[test]
fn a_loop_without_end_is_refused_and_shown() {
    let back = "\n[[producer]]\nname = 'back'\nafter = 'second'\nproperties.stage = 1";
    let file = ScenarioFile::from_toml(&(TWO_STAGES.to_owned() + back), "a.toml").unwrap();
    let error =
        file.check().and_then(|scenario| brokersim::run(&scenario)).unwrap_err().to_string();
    for part in ["without end", "`first`", "`onward`", "`second`", "`back`"] {
        assert!(error.contains(part), "{error}");
    }
}

#[test]
fn a_stage_that_sends_into_its_own_full_queue_is_deadlocked() {
    let full = ["design.d.layout=single", "broker.max_depth=3", "broker.when_full=block"];
    let found = design(TWO_STAGES, &[&full[..], &["producer.web.rate=1000/s"]].concat());
    assert_counts(&found, &[("messages.consumed", 0)]);
    assert_eq!(diagnosis(&found, "deadlock")["destination"], "main");
    assert_eq!(found["works"], false);
}

#[test]
fn a_crash_cuts_off_the_work_in_hand() {
    let crash = "consumer.second.crashes=[['2.15s', '4s']]";
    let again = design(TWO_STAGES, &[crash]);
    let expected =
        [("messages.redelivered", 1), ("messages.duplicates", 0), ("messages.dropped", 0)];
    assert_counts(&again, &expected);
    let gone = design(TWO_STAGES, &[crash, "consumer.second.ack=on-receive"]);
    assert_counts(&gone, &[("messages.dropped", 1), ("consumers.second.consumed", 9)]);
}

#[test]
fn a_restart_repeats_what_was_in_service_and_says_how_long_clients_were_away() {
    let found = design(TWO_STAGES, &["broker.down=[['2.15s', '8s']]"]);
    assert_counts(&found, &[("messages.duplicates", 1), ("messages.lost_in_restart", 0)]);
    assert_eq!(diagnosis(&found, "broker_restart")["figures"]["away_ms"], 10_000.0);
}
