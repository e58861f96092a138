//! The forms in which people paste what a broker says.

use serde_json::{Value as Json, json};

use super::{causes, dumps, inspect, made_up, named, save, save_both};

fn inspect_text(text: &str) -> Json {
    let folder = tempfile::tempdir().unwrap();
    inspect(&[save(folder.path(), "dump", text)])
}

#[test]
fn each_form_gives_its_depths_and_says_what_it_cannot_know() {
    let cases = [
        ("queue-stat.txt", "labels", 7300, "`queue stat` has no selectors"),
        ("metrics.txt", "labels", 7300, "These metrics have no selectors"),
        ("one-mbean.json", "invoices", 8400, "may be partial"),
        ("jolokia-no-request.json", "orders", 5500, "may be partial"),
    ];
    for (file, name, depth, note) in cases {
        let result = inspect(&dumps("written", file));
        assert_eq!(named(&result, name)["depth"], depth, "{file}");
        assert!(result["notes"].to_string().contains(note), "{file}: {}", result["notes"]);
    }
}

#[test]
fn one_mbean_is_known_by_its_attributes_where_the_request_is_left_out() {
    let text = std::fs::read_to_string(&dumps("written", "one-mbean.json")[0]).unwrap();
    let mut reply: Json = serde_json::from_str(&text).unwrap();
    reply.as_object_mut().unwrap().remove("request");
    assert_eq!(causes(&inspect_text(&reply.to_string())), "invoices=consumer_absent");
}

#[test]
fn a_table_may_wrap_its_headings_and_names_and_be_cut_off() {
    let result = inspect_text(
        "|NAME      |ADDRESS   |CONSUMER|MESSAGE|MESSAGES|DELIVERING|MESSAGES|SCHEDULED|ROUTING|INTERNAL|
         |          |          | COUNT  | COUNT | ADDED  |  COUNT   | ACKED  |  COUNT  | TYPE  |        |
         |orders.inc|orders.inc|   1    |   7   |   90   |    1     |   83   |    2    |ANYCAST| false  |
         |  oming   |  oming   |        |       |        |          |        |         |       |        |
         WARNING: the displayed queues are 1/4, set maxRows to display more queues.",
    );
    assert_eq!(named(&result, "orders.incoming")["depth"], 5);
    assert!(result["notes"][0].as_str().unwrap().contains("partial: the broker has 3 more queues"));
}

#[test]
fn the_metrics_of_classic_are_read_too() {
    let mut text = String::new();
    let figures =
        [("queue_size", 40), ("enqueue_count", 90), ("dequeue_count", 50), ("consumer_count", 0)];
    for (name, value) in figures {
        text += &format!("activemq_queue_{name}{{destination=\"a,b\",}} {value}.0 1750000000\n");
    }
    assert_eq!(causes(&inspect_text(&text)), "a,b=consumer_absent");
}

#[test]
fn a_queue_that_the_agent_cut_off_is_missed() {
    let mut replies = made_up("q", [0, 0], &[]);
    replies[1]["value"]["org.apache.activemq:type=Broker,brokerName=b"]["Queues"] = json!([{}, {}]);
    let folder = tempfile::tempdir().unwrap();
    let result = inspect(&save_both(folder.path(), replies));
    assert!(result["notes"][0].as_str().unwrap().contains("partial: the broker has 1 more queue."));
}

#[test]
fn a_failed_list_of_consumers_leaves_the_rest_of_the_dump() {
    let result = inspect(&dumps("artemis-replies", "listconsumers-500.json"));
    assert!(result["notes"].to_string().contains("`listConsumers` failed"), "{}", result["notes"]);
    assert_eq!(named(&result, "export.job")["depth"], 1);
}
