//! Incidents in which messages are lost or fail, and those for which the usual advice does harm.

use serde_json::{Value as Json, json};

use super::{BOTH, causes, dumps, init, inspect, made_up, named, queue_of, save, save_both};
use crate::support::{brokersim_in, figure, printed};

fn causes_of_findings(destination: &Json) -> Vec<&str> {
    let findings = destination["findings"].as_array().unwrap();
    findings.iter().map(|finding| finding["cause"].as_str().unwrap()).collect()
}

#[test]
fn recorded_incidents_get_their_causes_and_awkward_systems_no_alarm() {
    let cases = [
        ("artemis-replies", "quote.reply=late_replies"),
        (
            "artemis-hot-group",
            "payments.auth=consumer_stuck audit.single=consumer_stuck kyc.check=consumer_stuck \
             trades.grouped=hot_group",
        ),
        (
            "artemis-paging",
            "paging.mixed=zombies paging.import=consumer_overloaded video.encode=prefetch_hogging",
        ),
        ("classic-hot-group", "audit.single=consumer_stuck trades.grouped=hot_group"),
        (
            "classic-poison",
            "Consumer.refunds.VirtualTopic.events=zombies \
             Consumer.archive.VirtualTopic.events=consumer_absent billing.poison=consumer_stuck \
             ActiveMQ.DLQ=dead_lettering Consumer.fraud.VirtualTopic.events=consumer_overloaded \
             refunds.in=consumer_overloaded",
        ),
        (
            "classic-replies",
            "quote.reply=late_replies alerts=consumer_absent ticks=consumer_overloaded \
             offers.ttl=consumer_overloaded",
        ),
    ];
    for (case, expected) in cases {
        assert_eq!(causes(&inspect(&dumps(case, BOTH))), expected, "{case}");
    }
}

#[test]
fn what_classic_cannot_show_is_named_as_the_other_cause() {
    let result = inspect(&dumps("classic-poison", BOTH));
    for (name, other) in [
        ("billing.poison", "poison_message"),
        ("refunds.in", "poison_message"),
        ("invoices.in", "dead_lettering"),
    ] {
        assert_eq!(named(&result, name)["could_be"], json!([other]), "{name}");
    }
}

#[test]
fn a_browse_of_the_dead_letters_tells_whose_they_are() {
    // The dead-letter queue went from 112 messages to 164.
    let mut letters = vec![json!({ "OriginalDestination": "queue://invoices.in" }); 160];
    letters.extend(vec![json!({ "OriginalDestination": "queue://refunds.in" }); 4]);
    let request = json!({ "mbean": "d:destinationName=ActiveMQ.DLQ", "operation": "browse()" });
    let folder = tempfile::tempdir().unwrap();
    let mut sources = dumps("classic-poison", BOTH);
    sources.push(save(
        folder.path(),
        "browse",
        json!({ "status": 200, "request": request, "value": letters }),
    ));

    let result = inspect(&sources);
    let invoices = named(&result, "invoices.in");
    assert_eq!(causes_of_findings(invoices), ["dead_lettering"]);
    assert_eq!([&invoices["account"]["done"], &invoices["account"]["dead_lettered"]], [67, 48]);
    assert_eq!(named(&result, "refunds.in")["cause"], "poison_message");
    assert!(named(&result, "ActiveMQ.DLQ")["cause"].is_null());
}

#[test]
fn losses_and_a_full_broker_are_not_ok() {
    let cases = [
        ("artemis-full-drop.json", "orders=messages_dropped"),
        ("artemis-full-block-control.json", "orders=producer_blocked"),
        ("artemis-global-full.json", "bills=producer_blocked orders=producer_blocked"),
        ("artemis-disk-full.json", "orders=producer_blocked"),
        ("artemis-killed.json", "orders=dead_lettering"),
        ("artemis-ring.json", "orders=messages_dropped"),
    ];
    for (file, expected) in cases {
        assert_eq!(causes(&inspect(&dumps("written", file))), expected, "{file}");
    }
    let result = inspect(&dumps("written", "artemis-ring.json"));
    let account = json!({
        "arrived": 1000, "done": 100, "waiting": 0, "held": 0, "expired": 0, "dead_lettered": null, "dropped": 900,
    });
    assert_eq!(named(&result, "orders")["account"], account);
}

#[test]
fn losses_that_a_real_artemis_does_not_count_are_found_by_what_is_missing() {
    // The address was just under its limit in both samples, and a ring has no count of its own.
    let result = inspect(&dumps("artemis-losses", BOTH));
    assert_eq!(
        causes(&result),
        "poisondelay=poison_message drop=messages_dropped ring=messages_dropped"
    );
    assert_eq!(named(&result, "drop")["account"]["dropped"], 29);
}

#[test]
fn a_burst_that_comes_while_the_broker_is_read_is_no_redelivery() {
    let mut sources = dumps("artemis-losses", BOTH);
    let mut after: Json =
        serde_json::from_str(&std::fs::read_to_string(&sources[1]).unwrap()).unwrap();
    let mut list: Json = serde_json::from_str(after[1]["value"].as_str().unwrap()).unwrap();
    let consumers = list["data"].as_array_mut().unwrap();
    let consumer = consumers.iter_mut().find(|consumer| consumer["queue"] == "ring").unwrap();
    for key in ["messagesInTransit", "messagesDelivered"] {
        consumer[key] = json!(consumer[key].as_str().unwrap().parse::<u64>().unwrap() + 100);
    }
    after[1]["value"] = list.to_string().into();
    let folder = tempfile::tempdir().unwrap();
    sources[1] = save(folder.path(), "after", after);
    assert!(!causes_of_findings(named(&inspect(&sources), "ring")).contains(&"poison_message"));
}

#[test]
fn what_an_operator_removes_is_no_dead_letter() {
    let result = inspect(&dumps("artemis-losses", "before-removal.json after-removal.json"));
    let replies = named(&result, "late");
    assert!(replies["cause"].is_null(), "{replies}");
    assert_eq!([&replies["account"]["dead_lettered"], &replies["account"]["dropped"]], [0, 740]);
}

#[test]
fn a_destination_has_all_its_findings_with_the_cause_first() {
    let result = inspect(&dumps("classic-replies", BOTH));
    for name in ["offers.ttl", "ticks"] {
        assert_eq!(
            causes_of_findings(named(&result, name)),
            ["consumer_overloaded", "messages_dropped"]
        );
    }
    let ticks = named(&result, "ticks");
    assert!(ticks["findings"][1]["subscription"].is_string());
    // Two subscribers finish 53 and 5 a second. The 47 that are discarded are not done.
    assert!((55.0..60.0).contains(&figure(ticks, "dequeue_per_s")), "{ticks}");

    let hung = ("a = 1", 1000, [(50, 9), (90, 9)]);
    let slow = ("a = 2", 1000, [(200, 0), (260, 50)]);
    let folder = tempfile::tempdir().unwrap();
    let result = inspect(&save_both(folder.path(), made_up("q", [0, 0], &[hung, slow])));
    assert_eq!(causes_of_findings(named(&result, "q")), ["consumer_stuck", "consumer_overloaded"]);
}

#[test]
fn no_advice_takes_replies_that_someone_waits_for() {
    for case in ["artemis-replies", "classic-replies"] {
        let result = inspect(&dumps(case, BOTH));
        let replies = named(&result, "quote.reply");
        assert!(replies["gap"].is_null() && !replies["remedies"].to_string().contains("consumer"));
        assert!(replies["remedies"][0].as_str().unwrap().contains("Timestamp < T"), "{replies}");
    }
}

#[test]
fn a_consumer_is_stuck_only_if_no_open_batch_explains_it() {
    let cases = [
        ("a batch that is filling", [(10, 5000), (50, 5000)], [0, 0], ""),
        ("more than a minute's messages", [(300, 5000), (340, 5000)], [0, 0], "q=consumer_stuck"),
        ("more than it ever acknowledged", [(10, 20), (50, 20)], [0, 0], "q=consumer_stuck"),
        ("it takes none of those that wait", [(1000, 5000); 2], [10, 50], "q=consumer_stuck"),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (case, counts, waiting, expected) in cases {
        let result =
            inspect(&save_both(folder.path(), made_up("q", waiting, &[("", 1000, counts)])));
        assert_eq!(causes(&result), expected, "{case}");
        assert!(named(&result, "q")["could_be"].to_string().contains("poison_message"), "{case}");
    }
}

#[test]
fn expiry_is_a_loss_unless_nobody_wants_the_messages() {
    for (selector, expected) in [("", "q=messages_dropped"), ("a = 1", "")] {
        let mut replies = made_up("q", [0, 0], &[(selector, 1000, [(0, 100), (0, 200)])]);
        let queue = queue_of(&mut replies[1]);
        for (key, count) in [("EnqueueCount", 250), ("DequeueCount", 250), ("ExpiredCount", 50)] {
            queue[key] = json!(count);
        }
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(causes(&inspect(&save_both(folder.path(), replies))), expected);
    }
}

/// The designs of the scenario that `init` makes of a destination, as `run` finds them.
fn simulated(sources: &[String], destination: &str) -> Json {
    let folder = tempfile::tempdir().unwrap();
    init(folder.path(), sources, &["--destination", destination]);
    let run = ["run", "s.toml", "--json", "--set", "replications=1"];
    printed(&mut brokersim_in(folder.path(), &run), 0)["designs"].clone()
}

#[test]
fn the_scenario_has_the_groups_the_replies_and_the_failures() {
    for case in ["artemis-hot-group", "classic-hot-group"] {
        let designs = simulated(&dumps(case, BOTH), "trades.grouped");
        // More instances do not help a busy group.
        assert_eq!([&designs[0]["works"], &designs[1]["works"]], [false, false], "{case}");
    }

    let designs = simulated(&dumps("artemis-replies", BOTH), "quote.reply");
    let timed_out = figure(&designs[0], "producers.requests.timed_out")
        / figure(&designs[0], "producers.requests.produced");
    // 14 of 146 replies stayed between the samples.
    assert!((0.07..0.13).contains(&timed_out), "{timed_out}");

    let designs = simulated(&dumps("written", "artemis-killed.json"), "orders");
    let failed =
        figure(&designs[0], "messages.dead_lettered") / figure(&designs[0], "messages.produced");
    assert!((0.9..0.97).contains(&failed), "{failed}");
}
