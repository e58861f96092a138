//! Over STOMP, against a real ActiveMQ Classic. They assert counts and order, never timings.

use std::time::Duration;

use serde_json::Value as Json;

use super::broker::Broker;
use super::{assert_fails, brokersim, json, measure};
use crate::support::{assert_counts, figure, named};

#[test]
#[ignore = "needs ActiveMQ"]
fn two_hundred_zombies_stop_a_queue_and_one_fewer_block_nothing() {
    let result = Broker::start("").measure(
        "duration = '4s'
        producer = [
            { name = 'zombies', rate = '1/s', messages = 0, backlog = 199, properties.n = 0 },
            { name = 'orders', rate = '100/s', start = '1s', messages = 20, properties.n = 1 },
        ]
        consumer = [{ name = 'c', selector = 'n = 1' }]
        design = [{ name = '199' }, { name = '200', producer.zombies.backlog = 200 }]",
    );
    assert_counts(
        named(&result, "199"),
        &[("messages.consumed", 20), ("messages.zombies", 199), ("depth.end", 199)],
    );
    assert_counts(
        named(&result, "200"),
        &[("messages.consumed", 0), ("consumers.c.remaining", 20), ("depth.end", 220)],
    );
    assert_eq!(result["verdict"]["best"], "199");
}

#[test]
#[ignore = "needs ActiveMQ"]
fn late_replies_jam_a_shared_reply_queue_and_no_other() {
    let result = Broker::start("").measure(
        "duration = '9s'
        producer = [
            { name = 'hasty', rate = '200/s', arrivals = 'constant', messages = 200, reply.timeout = '1ms', properties.work = 500 },
            { name = 'patient', rate = '100/s', start = '6s', messages = 10, reply.timeout = '2s', properties.work = 1 },
        ]
        consumer = [{ name = 'c', count = 100, service.from = 'work' }]
        design = [
            { name = 'shared' },
            { name = 'shared-199', producer.hasty.messages = 199 },
            { name = 'own', replies = 'per-client' },
            { name = 'temporary', replies = 'temporary' },
        ]",
    );
    let cases = [
        ("shared", 0, 210, 0),
        ("shared-199", 10, 199, 0),
        ("own", 10, 0, 200),
        ("temporary", 10, 0, 200),
    ];
    for (design, replied, zombies, dropped) in cases {
        let counts = [
            ("producers.patient.replied", replied),
            ("messages.zombies", zombies),
            ("messages.dropped", dropped),
        ];
        assert_counts(named(&result, design), &counts);
    }
}

#[test]
#[ignore = "needs ActiveMQ"]
fn selectors_take_on_the_broker_what_they_take_in_the_scenario() {
    let selectors = [
        ("n > 2", 2),
        ("price > 100", 3),
        ("price BETWEEN 100 AND 300", 2),
        ("big > 5", 4),
        ("n * 2 = 4", 1),
        ("vip", 2),
        ("vip = FALSE", 2),
        ("type = 'a:b'", 1),
        ("type LIKE '年%'", 1),
        ("type IN ('x\\y', 'it''s')", 2),
        ("JMSPriority > 5 AND JMSType = 't'", 4),
        ("JMSDeliveryMode = 'PERSISTENT'", 0),
        ("absent IS NULL", 4),
    ];
    let consumer =
        |(nth, (selector, _))| format!("[[consumer]]\nname = 'c{nth}'\nselector = {selector:?}\n");
    let result = Broker::start("").measure(&format!(
        r#"duration = '3s'
        design = [{{ name = 'd', kind = 'topic' }}]
        [[producer]]
        name = 'p'
        rate = '100/s'
        messages = 4
        priority = 7
        properties.n.cycle = [1, 2, 3, 4]
        properties.price.cycle = [99.5, 100.5, 250.25, 1e12]
        properties.big = 5000000000
        properties.vip.cycle = [true, false]
        properties.type.cycle = ['a:b', '年份', 'x\y', "it's"]
        properties.JMSType = 't'
        {}"#,
        selectors.into_iter().enumerate().map(consumer).collect::<String>()
    ));
    for (nth, (selector, count)) in selectors.into_iter().enumerate() {
        assert_eq!(
            figure(&result["designs"][0], &format!("consumers.c{nth}.consumed")),
            f64::from(count),
            "{selector}"
        );
    }
}

#[test]
#[ignore = "needs ActiveMQ"]
fn prefetch_exclusivity_groups_priority_and_durability_reach_the_broker() {
    let policy = r#"<destinationPolicy><policyMap><policyEntries>
        <policyEntry queue="brokersim.*.*.urgent" prioritizedMessages="true"/>
        </policyEntries></policyMap></destinationPolicy>"#;
    let result = Broker::start(policy).measure(
        "duration = '3s'
        producer = [{ name = 'p', rate = '100/s', arrivals = 'constant', messages = 12 }]
        consumer = [{ name = 'a' }, { name = 'b' }]
        [[design]]
        name = 'in-turn'
        [[design]]
        name = 'prefetch'
        consumer.a = { prefetch = 2, service = '1h' }
        [[design]]
        name = 'exclusive'
        consumer.b.exclusive = true
        [[design]]
        name = 'groups'
        producer.p.properties.JMSXGroupID.cycle = ['x', 'x', 'y']
        [[design]]
        name = 'priority'
        destination = [{ name = 'urgent', consumers = ['a', 'b'], prioritized = true }]
        producer.p.properties.JMSPriority.cycle = [1, 1, 1, 9]
        producer.p.properties.work.cycle = [1e7, 1e7, 1e7, 1]
        consumer = { a = { start = '1500ms', prefetch = 1, service.from = 'work' }, b.start = '1h' }
        [[design]]
        name = 'durable'
        kind = 'topic'
        producer.p.start = '1s'
        consumer = { a = { durable = true, offline = [['500ms', '2s']] }, b.offline = [['500ms', '2s']] }",
    );
    let cases = [
        ("in-turn", 6, 6),
        ("prefetch", 0, 10),
        ("exclusive", 0, 12),
        ("groups", 8, 4),
        ("priority", 3, 0),
        ("durable", 12, 0),
    ];
    for (design, a, b) in cases {
        let consumed = ["a", "b"]
            .map(|name| figure(named(&result, design), &format!("consumers.{name}.consumed")));
        assert_eq!(consumed, [a, b].map(f64::from), "{design}");
    }
}

#[test]
#[ignore = "needs ActiveMQ"]
fn nothing_is_left_behind_and_nothing_else_is_touched() {
    let broker = Broker::start("");
    broker.converse("", "SEND\ndestination:/queue/ActiveMQ.DLQ\n\ntheirs\0SEND\ndestination:/queue/main\n\ntheirs\0");
    let (_folder, mut command) = measure(
        "duration = '2s'
        producer = [{ name = 'p', rate = '1/s', messages = 0, backlog = 10, persistent = true }]
        consumer = [{ name = 'c', service = '1h', prefetch = 2 }]
        design = [
            { name = 'durable', kind = 'topic', consumer.c = { durable = true, stop = '1s' } },
            { name = 'waiting' },
            { name = 'expired', producer.p.ttl = '500ms', consumer.c.start = '1h' },
        ]",
        &broker.url(),
    );
    let output = command.args(["--json", "--timeout", "30s"]).output().unwrap();
    let result = &serde_json::from_slice::<Json>(&output.stdout).unwrap()["measured"];
    assert_counts(named(result, "waiting"), &[("messages.remaining", 10), ("depth.in_flight", 2)]);
    assert_counts(named(result, "expired"), &[("messages.expired", 10)]);
    assert_eq!(named(result, "expired")["depth"]["mean"], Json::Null);

    let left = broker.converse("", "SUBSCRIBE\nid:1\ndestination:/queue/>\n\n\0");
    assert!(left.len() == 2 && left.iter().all(|message| message.ends_with("theirs")), "{left:?}");
    let told = super::stderr(&output);
    let id =
        format!("{}-0", told.split("under brokersim.").nth(1).unwrap().lines().next().unwrap());
    let removal = format!("UNSUBSCRIBE\nid:1\nactivemq.subscriptionName:{id}\nreceipt:1\n\n\0");
    let answers = broker.converse(&format!("client-id:{id}\n"), &removal);
    assert!(answers[0].contains("No durable subscription exists"), "{answers:?}");
}

#[test]
#[ignore = "needs ActiveMQ"]
fn a_full_queue_blocks_or_refuses_and_is_drained_all_the_same() {
    let policy = r#"<destinationPolicy><policyMap><policyEntries>
        <policyEntry queue=">" memoryLimit="1000kb"><pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy></policyEntry>
        </policyEntries></policyMap></destinationPolicy>"#;
    let refusing = r#"<systemUsage><systemUsage sendFailIfNoSpace="true"/></systemUsage>"#;
    for (when_full, settings, outcome) in
        [("block", "", "messages.unsent"), ("reject", refusing, "messages.rejected")]
    {
        let result = Broker::start(&format!("{policy}{settings}")).measure(&format!(
            "duration = '4s'
            broker = {{ memory_limit = '1000KiB', when_full = '{when_full}' }}
            producer = [{{ name = 'p', rate = '100/s', messages = 25, size = '100KiB' }}]
            consumer = [{{ name = 'c', start = '1h' }}]"
        ));
        assert_counts(&result["designs"][0], &[("messages.enqueued", 10), (outcome, 15)]);
    }
}

#[test]
#[ignore = "needs ActiveMQ"]
fn calibrate_writes_a_profile_that_a_scenario_loads_and_a_killed_broker_is_a_failure() {
    let mut broker = Broker::start("");
    let scenario = "duration = '1min'\nbroker.profile = 'my-broker.toml'\nproducer = [{ name = 'p', rate = '9/s' }]\nconsumer = [{ name = 'c' }]";
    let (folder, mut command) = measure(scenario, &broker.url());
    let quick = [
        "calibrate",
        "--rounds",
        "1",
        "--duration",
        "1s",
        "--timeout",
        "30s",
        "--broker",
        &broker.url(),
    ];
    let calibration = json(brokersim(&folder).args(quick));
    let is_fitted = |key: &str| {
        calibration["costs"]
            .as_array()
            .unwrap()
            .iter()
            .any(|cost| cost["key"] == key && cost["fitted"] == true)
    };
    assert!(is_fitted("cost.persist") && !is_fitted("cost.parse"), "{calibration}");
    let result = json(brokersim(&folder).args(["run", "scenario.toml"]));
    assert!(result["notes"].to_string().contains("fitted to ActiveMQ/"), "{}", result["notes"]);

    let child = command.spawn().unwrap();
    std::thread::sleep(Duration::from_secs(2));
    broker.process.kill().unwrap();
    assert_fails(&child.wait_with_output().unwrap(), 3, &broker.url());
}
