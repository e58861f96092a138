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
fn a_key_that_the_broker_has_no_use_for_gets_a_note() {
    let mq = "[[design]]\nname = 'd'\nbroker.profile = 'ibm-mq'\n";
    let listed = "[[design.destination]]\nname = 'q'\nconsumers = ['c']\n";
    let design = "[[design]]\nname = 'd'\n";
    let cases = [
        (format!("{design}broker.page_size = 5"), Some("`page_size` is ignored")),
        (format!("{design}broker.page_size = 'unlimited'"), None),
        (format!("{design}broker = {{ profile = 'activemq', page_size = 5 }}"), None),
        (format!("{design}broker.queue_prefetch = 5"), Some("`broker.consumer_window`")),
        ("prefetch = 2".to_owned(), Some("`broker.consumer_window`")),
        (format!("prefetch = 1\n{design}broker.queue_prefetch = 1"), None),
        (format!("prefetch = 2\n{mq}"), None),
        (format!("{mq}{listed}sweep_size = 5"), Some("`sweep_size` is ignored")),
        (format!("{mq}broker.max_groups = 5"), Some("`max_groups` is simulated, but IBM MQ")),
        (format!("{mq}producer.p.properties.JMSXGroupID = 'g'"), Some("`JMSXGroupID`")),
    ];
    for (more, expected) in cases {
        let (mut check, _folder) = command(&more, &["check"]);
        let told = check.assert().success().get_output().stderr.clone();
        let notes = json(&more, &["run"], 0)["notes"].to_string();
        for text in [String::from_utf8(told).unwrap(), notes] {
            assert!(expected.map_or(!text.contains('`'), |it| text.contains(it)), "{more}: {text}");
        }
    }
}
