//! Through a broker's own JMS client. Those with a broker assert counts, never timings.

use std::net::TcpListener;

use super::broker::Broker;
use super::{assert_fails, brokersim, interrupt, measure, stderr};
use crate::support::{assert_counts, named};

/// Twelve messages early in the run, of which the last is poison to `a` where it `fails`.
const TWELVE: &str = "duration = '2s'
broker = { max_redeliveries = 2, redelivery_delay = '10ms' }
consumer = [{ name = 'a' }, { name = 'b', enabled = false }]
[[producer]]
name = 'p'
rate = '200/s'
arrivals = 'constant'
start = '200ms'
messages = 12
properties = { n = { sequence = 1 }, price.cycle = [0.5, 1.5], name = \"a=b+%\\t年\", JMSType = 't' }
";

/// A design's name, its keys, and what it must give on every broker.
type Case = (&'static str, &'static str, &'static [(&'static str, u64)]);

const CASES: [Case; 10] = [
    (
        "typed-selectors",
        "kind = 'topic'
        consumer.a.selector = \"n * 2 > 8 AND price > 1 AND name = 'a=b+%\\t年' AND JMSType = 't'\"
        consumer.b = { enabled = true, concurrency = '2-2' }",
        &[
            ("consumers.a.consumed", 4),
            ("consumers.b.consumed", 24),
            ("consumers.b.concurrency.end", 2),
        ],
    ),
    (
        "no-buffer",
        "consumer = { a = { prefetch = 0, hung = [['0s', '1h']] }, b.enabled = true }",
        &[("consumers.b.consumed", 11), ("depth.in_flight", 1)],
    ),
    (
        "buffer",
        "consumer.a = { priority = 5, hung = [['0s', '1h']] }\nconsumer.b.enabled = true",
        &[("messages.consumed", 0), ("depth.in_flight", 12)],
    ),
    (
        "exclusive",
        "consumer = { a.exclusive = true, b = { enabled = true, exclusive = true } }",
        &[("consumers.a.consumed", 12)],
    ),
    (
        "listener",
        "producer.p.persistent = true\nconsumer.a.fails = 'n = 12'",
        &[("messages.consumed", 11), ("messages.redelivered", 2), ("messages.dead_lettered", 1)],
    ),
    (
        "container",
        "consumer.a = { concurrency = 3, ack = 'transacted', fails = 'n = 12' }",
        &[("messages.consumed", 11), ("messages.redelivered", 2), ("messages.dead_lettered", 1)],
    ),
    (
        "batches",
        "producer.p = { batch = 5, messages = 13 }
        consumer.a = { ack = 'client', batch = 4, receive_timeout = 'unlimited' }",
        &[("messages.enqueued", 13), ("messages.consumed", 12), ("depth.in_flight", 1)],
    ),
    (
        "durable",
        "kind = 'topic'
        producer.p.start = '600ms'
        consumer.a = { durable = true, offline = [['1ms', '1s']] }
        consumer.b = { enabled = true, durable = true, stop = '1ms' }",
        &[("consumers.a.consumed", 12), ("consumers.b.remaining", 12)],
    ),
    (
        "replies",
        "replies = 'temporary'\nproducer.p = { reply.timeout = '1h', messages = 3 }",
        &[("producers.p.replied", 3)],
    ),
    ("delay", "producer.p.delay = '1h'", &[("messages.enqueued", 0), ("messages.scheduled", 12)]),
];

/// A long run whose messages stay in the broker.
fn stuck() -> String {
    TWELVE.replace("'2s'", "'2min'").replace("'a' }", "'a', service = '1h' }")
}

fn has_messages(classic: &Broker, login: &str) -> bool {
    let browse = "SUBSCRIBE\nid:1\ndestination:/queue/brokersim.*.*.main\nbrowser:true\n\n\0";
    classic.converse(login, browse).concat().contains("brokersim_id")
}

fn plays_every_kind_of_client(kind: &str, profile: &str, dead_letters: &str) -> Broker {
    let design = |(name, keys, _): Case| format!("[[design]]\nname = '{name}'\n{keys}\n");
    let scenario = TWELVE.replace("broker = {", &format!("broker = {{ profile = '{profile}',"))
        + &CASES.map(design).concat();
    let broker = Broker::for_scenario(kind, &scenario);
    broker.converse("", &format!("SEND\ndestination:{dead_letters}\n\ntheirs\0"));
    let result = broker.measure(&scenario);
    for (name, _, counts) in CASES {
        assert_counts(named(&result, name), counts);
    }
    let left = broker.converse("", &format!("SUBSCRIBE\nid:1\ndestination:{dead_letters}\n\n\0"));
    assert!(left.len() == 1 && left[0].ends_with("theirs"), "{left:?}");
    broker
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn classic_5_with_javax() {
    let broker = plays_every_kind_of_client("classic5", "activemq", "/queue/ActiveMQ.DLQ");

    let (_folder, mut command) = broker.command(&stuck());
    let child = command.spawn().unwrap();
    assert!((0..60).any(|_| has_messages(&broker, "")), "nothing was sent");
    interrupt(&child);
    assert_fails(&child.wait_with_output().unwrap(), 3, "interrupted");
    assert!(!has_messages(&broker, ""));
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn classic_6_with_jakarta() {
    let broker = plays_every_kind_of_client("classic6", "activemq", "/queue/ActiveMQ.DLQ");

    let jars = broker.classpath.as_ref().unwrap();
    let cases = [
        ("activemq-client", "has no JMS client"),
        ("jakarta.jms-api", "needs jakarta.jms."),
        ("spring-jms", "has no Spring JMS"),
    ];
    for (missing, cause) in cases {
        let rest: Vec<_> = jars.split(':').filter(|jar| !jar.contains(missing)).collect();
        let (_folder, mut command) = measure(TWELVE, &broker.url());
        command.args(["--set", "consumer.a.concurrency=2", "--classpath", &rest.join(":")]);
        assert_fails(&command.output().unwrap(), 2, cause);
    }
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn artemis_with_jakarta() {
    let broker = plays_every_kind_of_client("artemis", "artemis", "DLQ");

    let (_folder, mut command) = measure(TWELVE, &broker.url_with("stomp"));
    assert_fails(&command.output().unwrap(), 2, "is Artemis");
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn the_login_is_sent_and_never_shown_and_a_killed_broker_is_a_failure() {
    let logins = r#"<plugins><simpleAuthenticationPlugin><users>
        <authenticationUser username="alice" password="s3 =cret" groups="all"/>
        </users></simpleAuthenticationPlugin></plugins>"#;
    let mut broker = Broker::launch(Some("classic5"), "settings.xml", logins);
    let (_folder, mut command) = broker.command(&stuck());
    let refused =
        command.env("BROKERSIM_USER", "alice").env("BROKERSIM_PASSWORD", "wr0ng").output().unwrap();
    assert_fails(&refused, 3, "refused the connection");
    assert!(!stderr(&refused).contains("wr0ng") && !stderr(&refused).contains("alice"));

    let child = command.env("BROKERSIM_PASSWORD", "s3 =cret").spawn().unwrap();
    let login = "login:alice\npasscode:s3 =cret\n";
    assert!((0..60).any(|_| has_messages(&broker, login)), "nothing was sent");
    broker.process.kill().unwrap();
    assert_fails(&child.wait_with_output().unwrap(), 3, &broker.url());
}

#[test]
fn what_is_missing_is_named_with_what_to_do() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let open = format!("tcp://{}", listener.local_addr().unwrap());
    // The near end of a connection holds a port on which nothing listens.
    let holder = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let closed = format!("tcp://{}", holder.local_addr().unwrap());
    let cases = [
        (&*open, "--quiet", 2, "needs --classpath"),
        (&open, "--classpath no.jar", 2, "no.jar does not exist"),
        (&open, "--classpath .", 3, "install a JDK"),
        (&open, "--classpath . --max-messages 11", 2, "--max-messages"),
        (&open, "--classpath . --set consumer.a.selector=JMSTimestamp>0", 2, "cannot set"),
        (&open, "--classpath . --ca-file scenario.toml", 2, "ssl://"),
        (&closed, "--classpath .", 3, "start the broker"),
        (&format!("{open}?jms.password=x"), "--classpath .", 2, "takes no options"),
        (&open.replace("tcp", "stomp"), "--classpath .", 2, "STOMP needs none"),
    ];
    for (url, flags, status, cause) in cases {
        let (folder, mut command) = measure(TWELVE, url);
        command.env("JAVA_HOME", folder.path()).args(flags.split(' '));
        assert_fails(&command.output().unwrap(), status, cause);
    }
}

#[test]
fn a_test_broker_gets_the_settings_of_designs_that_agree() {
    let designs = "[[design]]
        name = 'own'
        destination = [{ name = 'a/b', consumers = ['a'], page_size = 7 }]
        consumer.a = { failure_rate = 0.5, redelivery = 'broker', max_redeliveries = 4, redelivery_delay = '1s' }
        [[design]]
        name = 'other'
        broker.page_size = 9";
    let (folder, _) = measure(&format!("{TWELVE}{designs}"), "");
    let settings = |flags: &str| {
        let mut command = brokersim(&folder);
        command.args(["measure", "scenario.toml", "--settings-for"]).args(flags.split(' '));
        command.output().unwrap()
    };
    let cases = [
        ("classic", r#"<policyEntry queue="brokersim.*.*.a_b" maxPageSize="7""#),
        ("classic", r#"<redeliveryPolicy queue="brokersim.*.*.a_b" maximumRedeliveries="4""#),
        ("artemis", "<max-read-page-messages>-1<"),
        ("artemis", "<max-delivery-attempts>5<"),
    ];
    for (kind, expected) in cases {
        let text = String::from_utf8(settings(&format!("{kind} --design own")).stdout).unwrap();
        assert!(text.contains(expected), "no {expected} in {text}");
    }
    assert_fails(&settings("classic"), 2, "--design");
}
