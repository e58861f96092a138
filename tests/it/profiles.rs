//! What the commands say under the profiles of other brokers than ActiveMQ Classic.

use std::fs;

use assert_cmd::Command;
use serde_json::Value as Json;
use tempfile::TempDir;

use crate::support::{brokersim_in, design, figure, printed};

const SCENARIO: &str = r#"
duration = "2s"
broker.profile = "artemis"

[[producer]]
name = "p"
rate = "100/s"
arrivals = "constant"
properties = { "app.tier" = "gold", ship-to = { cycle = ["eu", "us"] }, age = "20", n = 7 }

[[consumer]]
name = "c"
"#;

/// A command on `SCENARIO` and `more`, with the folder that it runs in.
fn command(more: &str, arguments: &[&str]) -> (Command, TempDir) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("s.toml"), format!("{SCENARIO}{more}")).unwrap();
    let mut command = brokersim_in(folder.path(), arguments);
    command.args(["s.toml", "--json"]);
    (command, folder)
}

fn json(more: &str, arguments: &[&str], status: i32) -> Json {
    printed(&mut command(more, arguments).0, status)
}

#[test]
fn artemis_has_its_own_language_and_headers() {
    let cases = [
        (r#""app.tier" = 'gold'"#, 200.0),
        ("hyphenated_props:ship-to = 'eu'", 100.0),
        ("convert_string_expressions:age > 18", 200.0),
        ("n / 2 = 3.5 AND n % 2 = 1", 200.0),
        ("NOT age = '5'", 0.0),
        ("AMQPriority = 4 AND AMQDurable = 'NON_DURABLE' AND AMQAddress = 'main'", 200.0),
        ("JMSExpiration = 0 AND JMSXDeliveryCount IS NULL AND JMSDestination IS NULL", 200.0),
    ];
    for (selector, consumed) in cases {
        let result = design(&format!("{SCENARIO}selector = {selector:?}"), &[]);
        assert_eq!(figure(&result, "messages.consumed"), consumed, "{selector}");
    }
}

#[test]
fn a_remedy_quotes_the_names_that_need_it() {
    let found = json(r#"selector = "hyphenated_props:ship-to = 'eu'""#, &["check"], 1);
    let remedy = r#""ship-to" = 'us' OR "ship-to" IS NULL"#;
    assert_eq!(found["findings"][0]["remedy_selector"], remedy);
}

#[test]
fn a_difference_from_jms_is_laid_to_artemis() {
    let found = json("selector = 'n / 2 > 3'", &["check"], 0);
    assert_eq!(found["findings"][0]["difference"]["selected_only_by"], "artemis");
}

#[test]
fn a_key_that_the_broker_lacks_gets_a_warning() {
    let mq = "[[design]]\nname = 'd'\nbroker.profile = 'ibm-mq'\n";
    let listed = "[[design.destination]]\nname = 'q'\nconsumers = ['c']\n";
    let design = "[[design]]\nname = 'd'\n";
    let cases = [
        (format!("{design}broker.page_size = 5"), Some("no such setting: `broker.page_size`")),
        (format!("{design}broker.page_size = 'unlimited'"), None),
        (format!("{design}broker = {{ profile = 'activemq', page_size = 5 }}"), None),
        (format!("{design}broker.queue_prefetch = 5"), Some("no prefetch above 1")),
        ("prefetch = 2".to_owned(), Some("no prefetch above 1")),
        (format!("prefetch = 1\n{design}broker.queue_prefetch = 1"), None),
        (format!("prefetch = 2\n{mq}"), Some("`ibm-mq` has no such setting: `prefetch`")),
        (format!("{mq}{listed}sweep_size = 5"), Some("`sweep_size` of destination `q`")),
        (format!("{mq}broker.max_groups = 5"), Some("no such setting: `broker.max_groups`")),
    ];
    for (more, expected) in cases {
        let (mut check, _folder) = command(&more, &["check"]);
        let told = check.assert().success().get_output().stderr.clone();
        let text = String::from_utf8(told).unwrap();
        assert!(expected.map_or(!text.contains('`'), |it| text.contains(it)), "{more}: {text}");
    }
}

#[test]
fn advice_is_in_the_settings_of_the_designs_broker() {
    let more = "[[design]]\nname = 'd'\n[[design.destination]]\nname = 'ship-to'\nconsumers = ['c']\n\
                max_depth = 900\nmax_redeliveries = 2\npage_size = 77";
    let cases: [(&str, &str, &[&str]); 3] = [
        ("activemq", "policy.xml", &[r#"queue="ship-to" maxPageSize="77""#]),
        (
            "artemis",
            "address-settings.xml",
            &[r#"match="ship-to""#, "<max-size-messages>900<", "attempts>3<", "page-messages>-1<"],
        ),
        ("ibm-mq", "queues.mqsc", &["QLOCAL('ship_to')", "MAXDEPTH(900)", "BOTHRESH(3)"]),
    ];
    for (profile, file, parts) in cases {
        let profile = format!("broker.profile={profile}");
        let (mut advise, folder) = command(more, &["advise", "--out", "out", "--set", &profile]);
        advise.assert().success();
        let read = |name: &str| fs::read_to_string(folder.path().join("out").join(name));
        let text = read(file).unwrap();
        parts.iter().for_each(|part| assert!(text.contains(part), "{part} in {text}"));
        assert_eq!(roxmltree::Document::parse(&text).is_ok(), file.ends_with(".xml"), "{text}");
        assert_eq!(read("policy.xml").is_ok(), file == "policy.xml");
        assert_eq!(read("summary.md").unwrap().contains("activemq.xml"), file == "policy.xml");
    }
}

#[test]
fn ibm_mq_routes_by_a_topic_with_a_subscription_for_each_queue() {
    let scenario = r#"
        duration = "20s"
        broker.profile = "ibm-mq"
        producer = [{ name = "p", rate = "20/s", properties.kind = { cycle = ["a", "b"] } }]
        consumer = [
            { name = "a", selector = "kind = 'a'", service = "1ms" },
            { name = "b", selector = "kind = 'b'", service = "1ms" },
        ]
        design = [{ name = "d", layout = "per-consumer", routing = "broker", fan_out = true }]
    "#;
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("s.toml"), scenario).unwrap();
    brokersim_in(folder.path(), &["advise", "s.toml", "--out", "out"]).assert().success();
    let text = fs::read_to_string(folder.path().join("out/queues.mqsc")).unwrap();
    for part in ["DEFINE TOPIC('d.in')", "TOPICOBJ('d.in') DEST('b')", "SELECTOR('kind = ''b''"] {
        assert!(text.contains(part), "{part} in {text}");
    }
}

#[test]
fn advice_tunes_no_prefetch_that_the_broker_lacks() {
    // One instance keeps up only if it need not wait for each message to cross the network.
    let more = "prefetch = 1\nservice = '5ms'\n[[design]]\nname = 'd'\nbroker.network_delay = '10ms'\n\
                [[objective]]\nmetric = 'latency_ms.p99'\nmax = 100";
    for (profile, is_tuned) in [("activemq", true), ("artemis", false)] {
        let advice = json(more, &["advise", "--set", &format!("broker.profile={profile}")], 0);
        let changed = advice["recommended"]["changed_settings"].to_string();
        assert_eq!(changed.contains("prefetch"), is_tuned, "{profile}: {changed}");
    }
}

#[test]
fn a_catch_all_is_offered_only_where_consumers_have_priorities() {
    for (profile, is_offered) in [("artemis", true), ("ibm-mq", false)] {
        let (_, folder) = command("selector = 'n = 1'", &[]);
        let profile = format!("broker.profile={profile}");
        let mut check = brokersim_in(folder.path(), &["check", "s.toml", "--set", &profile]);
        let text = String::from_utf8(check.output().unwrap().stdout).unwrap();
        assert!(text.contains("Add a consumer"), "{text}");
        assert_eq!(
            [text.contains("catch-all"), text.contains("consumer-priority")],
            [is_offered; 2]
        );
    }
}

#[test]
fn a_design_that_artemis_routes_is_deployed_as_filtered_queues_that_do_not_overlap() {
    // Nobody wants the rest, so only a queue for each consumer stays shallow.
    let more = "selector = 'JMSPriority > 4'\n\
                [[consumer]]\nname = 'small'\nselector = 'n < 9'\n\
                [[design]]\nname = 'd'\nrouting = 'broker'\nlayout = 'per-consumer'\n\
                [[objective]]\nmetric = 'messages.unrouted'\nmax = 9999";
    let (mut advise, folder) = command(more, &["advise", "--out", "out"]);
    let varied = ["n={cycle=[1,2,20]}", "JMSPriority={cycle=[7,4]}"];
    advise.args(varied.map(|it| format!("--set=producer.p.properties.{it}"))).assert().success();
    let text = fs::read_to_string(folder.path().join("out/address-settings.xml")).unwrap();
    let document = roxmltree::Document::parse(&text).unwrap();
    let filters: Vec<_> = document.descendants().filter_map(|it| it.attribute("string")).collect();
    assert_eq!(
        filters,
        ["AMQPriority > 4", "(n < 9) AND (AMQPriority <= 4 OR AMQPriority IS NULL)", "FALSE"],
        "{text}"
    );
}
