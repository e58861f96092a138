//! `inspect` and `init --from`, on dumps of real brokers with planted incidents, and on made-up ones.

mod incidents;
mod pasted;

use std::path::Path;

use serde_json::{Value as Json, json};

use crate::support::{brokersim, brokersim_in, figure, in_repository, printed};

fn dumps(case: &str, files: &str) -> Vec<String> {
    let path =
        |file| in_repository(&format!("tests/data/inspect/{case}/{file}")).display().to_string();
    files.split(' ').map(path).collect()
}

const BOTH: &str = "before.json after.json";

fn inspect(sources: &[String]) -> Json {
    let output = brokersim(&["inspect", "--json"]).args(sources).output().unwrap();
    let result: Json =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert_eq!(output.status.code(), Some((!causes(&result).is_empty()).into()));
    result
}

/// `name=cause` for each destination that has one, the worst first.
pub fn causes(result: &Json) -> String {
    let mut causes = Vec::new();
    for destination in result["destinations"].as_array().unwrap() {
        if let Some(cause) = destination["cause"].as_str() {
            causes.push(format!("{}={cause}", destination["name"].as_str().unwrap()));
        }
    }
    causes.join(" ")
}

fn named<'a>(result: &'a Json, name: &str) -> &'a Json {
    let destinations = result["destinations"].as_array().unwrap();
    destinations.iter().find(|destination| destination["name"] == name).expect(name)
}

/// Saves two replies as files in `folder`, and gives their paths.
fn save_both(folder: &Path, [before, after]: [Json; 2]) -> [String; 2] {
    [save(folder, "1", before), save(folder, "2", after)]
}

fn save(folder: &Path, name: &str, text: impl ToString) -> String {
    std::fs::write(folder.join(name), text.to_string()).unwrap();
    folder.join(name).display().to_string()
}

#[test]
fn planted_incidents_get_their_causes_and_the_rest_no_alarm() {
    let cases = [
        ("selector-gap", "orders.incoming=zombies"),
        // A selector's only consumer had left before the first sample, which looks like a gap.
        ("class-gone", "payments.process=zombies refunds.issue=consumer_absent"),
        ("slow-selector", "documents.render=window_blocked"),
        ("hog-and-hung", "stock.reserve=consumer_stuck labels.print=prefetch_hogging"),
        ("overload-and-memory", "video.ingest=producer_blocked images.resize=consumer_overloaded"),
        ("topics", "trades.booked=consumer_absent prices.tick=consumer_overloaded"),
        ("healthy-draining", ""),
        (
            "artemis",
            "gap=zombies trades=consumer_absent absent=consumer_absent hung=consumer_stuck \
             blocked=producer_blocked prices=consumer_overloaded slow.class=consumer_overloaded \
             overload.buffered=consumer_overloaded overload=consumer_overloaded",
        ),
    ];
    for (case, expected) in cases {
        assert_eq!(causes(&inspect(&dumps(case, BOTH))), expected, "{case}");
    }
}

#[test]
fn a_destination_has_its_figures_its_consumers_and_the_gap_between_them() {
    let result = inspect(&dumps("selector-gap", "after.json before.json browse.json"));
    let queue = named(&result, "orders.incoming");
    assert_eq!((&queue["depth"], figure(queue, "dequeue_per_s")), (&json!(1545), 0.0));
    assert!((figure(queue, "enqueue_per_s") - 50.0).abs() < 1.0);
    let consumers = json!([
        { "selector": "region = 'EU'", "count": 2, "prefetch": 1000 },
        { "selector": "region = 'US'", "count": 3, "prefetch": 1000 },
    ]);
    assert_eq!(
        (&queue["consumers"], &queue["could_be"]),
        (&consumers, &json!(["consumer_absent"]))
    );
    assert!(queue["gap"]["remedy_selector"].as_str().unwrap().contains("region IS NULL"));
    assert!(queue["evidence"].to_string().contains("with `region = 'APAC'`"), "{queue}");
    assert!(!result.to_string().contains("secret-body"));
}

#[test]
fn one_sample_says_what_it_cannot_tell_apart() {
    let cases = [
        (
            "healthy-draining",
            "after.json",
            "statements.generate",
            json!(null),
            "consumer_overloaded",
        ),
        ("overload-and-memory", "after.json", "images.resize", json!(null), "consumer_overloaded"),
        ("hog-and-hung", "after.json", "labels.print", json!("prefetch_hogging"), "consumer_stuck"),
        (
            "hog-and-hung",
            "after.json",
            "stock.reserve",
            json!("consumer_stuck"),
            "prefetch_hogging",
        ),
        ("selector-gap", "dstat.txt", "orders.incoming", json!(null), "consumer_overloaded"),
        (
            "selector-gap",
            "dstat.txt query.txt browse.txt",
            "orders.incoming",
            json!("zombies"),
            "consumer_absent",
        ),
    ];
    for (case, files, name, cause, other) in cases {
        let result = inspect(&dumps(case, files));
        let destination = named(&result, name);
        assert_eq!(destination["cause"], cause, "{case} {files}");
        assert_eq!(destination["could_be"][0], other, "{case} {files}");
        assert!(destination["enqueue_per_s"].is_null());
    }
}

/// A consumer's selector and prefetch, and in each sample what it holds and has consumed.
type Consumer = (&'static str, u64, [(u64, u64); 2]);

/// A Classic broker's two replies, 10 s apart, about one queue on which `waiting` messages are not in flight.
pub fn made_up(name: &str, waiting: [u64; 2], consumers: &[Consumer]) -> [Json; 2] {
    [0, 1].map(|at| {
        let broker = "org.apache.activemq:type=Broker,brokerName=b";
        let queue = format!("{broker},destinationType=Queue,destinationName=q");
        let mut held = 0;
        let mut consumed = 0;
        for (_, _, counts) in consumers {
            let (its_held, its_consumed) = counts[at];
            held += its_held;
            consumed += its_consumed;
        }
        let mut beans = json!({
            broker: { "UptimeMillis": 60_000 + 10_000 * at },
            &queue: {
                "Name": name, "QueueSize": waiting[at] + held, "InFlightCount": held, "MaxPageSize": 200,
                "EnqueueCount": waiting[at] + held + consumed, "DequeueCount": consumed, "ConsumerCount": consumers.len(),
            },
        });
        for (id, (selector, prefetch, counts)) in consumers.iter().enumerate() {
            let (held, consumed) = counts[at];
            beans[format!("{queue},endpoint=Consumer,clientId=c,consumerId={id}")] = json!({
                "Selector": selector, "PrefetchSize": prefetch,
                "DispatchedQueueSize": held, "DequeueCounter": consumed,
            });
        }
        json!({ "value": beans, "status": 200, "timestamp": 1000 + 10 * at })
    })
}

#[test]
fn movement_decides_whatever_the_depth_and_the_rate() {
    let idle = |selector| (selector, 1000, [(0, 100), (1, 200)]);
    let cases: [(&str, [u64; 2], &[Consumer], &str); 14] = [
        ("a million that drain", [1_000_000, 999_900], &[("", 10, [(10, 0), (10, 200)])], ""),
        (
            "a slow queue that grows",
            [20, 30],
            &[("", 1, [(1, 50), (1, 60)])],
            "q=consumer_overloaded",
        ),
        ("a selector that drains", [5000, 3000], &[("a = 1", 10, [(3, 0), (4, 2200)])], ""),
        (
            "selectors that pull and drain",
            [2000, 1700],
            &[("a = 1", 0, [(0, 200), (0, 300)]), ("a = 2", 0, [(0, 200), (0, 400)])],
            "",
        ),
        (
            "buffers that ebb and flow while it drains",
            [5000, 3000],
            &[("a = 1", 10, [(7, 0), (4, 1000)]), ("a = 2", 10, [(5, 0), (8, 1200)])],
            "",
        ),
        ("a fast queue's ripple", [20, 90], &[("", 10, [(10, 0), (10, 50_000)])], ""),
        ("a burst", [0, 3000], &[("", 10, [(0, 0), (10, 200)])], ""),
        (
            "overload within the prefetch",
            [0, 0],
            &[("", 1000, [(200, 0), (260, 50)]); 2],
            "q=consumer_overloaded",
        ),
        ("one long job", [0, 0], &[("", 1, [(1, 5), (1, 5)])], ""),
        (
            "long jobs side by side",
            [50, 49],
            &[("", 1, [(1, 5), (1, 5)]), ("", 1, [(1, 5), (1, 6)])],
            "",
        ),
        (
            "hung on one message",
            [0, 0],
            &[("", 1, [(1, 5), (1, 5)]), ("", 1, [(0, 5), (0, 99)])],
            "q=consumer_stuck",
        ),
        ("zombies before the stall", [40, 60], &[idle("a = 1"), idle("a = 2")], "q=zombies"),
        ("a few old zombies", [40, 40], &[idle("a = 1"), idle("a = 2")], ""),
        (
            "a slow selector before the stall",
            [60, 90],
            &[idle("a = 1"), ("a = 2", 5, [(5, 0), (5, 20)])],
            "q=consumer_overloaded",
        ),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (case, waiting, consumers, expected) in cases {
        let files = save_both(folder.path(), made_up("q", waiting, consumers));
        assert_eq!(causes(&inspect(&files)), expected, "{case}");
    }
}

#[test]
fn overload_behind_a_full_window_may_starve_a_consumer_that_has_had_no_message() {
    let consumers = [("a = 1", 10, [(0, 0), (0, 0)]), ("a = 2", 1, [(1, 5), (1, 10)])];
    let folder = tempfile::tempdir().unwrap();
    for (waiting, could_be) in [([800, 900], json!(["window_blocked"])), ([50, 150], json!([]))] {
        let files = save_both(folder.path(), made_up("q", waiting, &consumers));
        let result = inspect(&files);
        assert_eq!(causes(&result), "q=consumer_overloaded");
        assert_eq!(named(&result, "q")["could_be"], could_be);
    }
}

#[test]
fn a_scenario_has_messages_for_a_consumer_that_a_full_window_may_starve() {
    let consumers = [("a = 1", 10, [(0, 0), (0, 0)]), ("a = 2", 1, [(1, 5), (1, 10)])];
    let folder = tempfile::tempdir().unwrap();
    let files = save_both(folder.path(), made_up("q", [800, 900], &consumers));
    let scenario = init(folder.path(), &files, &[]);
    assert!(scenario.contains("choice"), "{scenario}");
}

#[test]
fn a_blocked_window_that_drains_says_when_it_is_empty() {
    let consumers = [("a = 1", 10, [(0, 50), (0, 60)]), ("a = 2", 1, [(1, 5), (1, 105)])];
    let folder = tempfile::tempdir().unwrap();
    let files = save_both(folder.path(), made_up("q", [1099, 999], &consumers));
    let result = inspect(&files);
    assert_eq!(causes(&result), "q=window_blocked");
    assert!(named(&result, "q").to_string().contains("at this pace is gone in 100 s"));
}

#[test]
fn the_selector_for_the_rest_can_be_pasted_into_a_stomp_client() {
    let consumer = ("convert_string_expressions:a = 'x'", 10, [(0, 5), (0, 5)]);
    let folder = tempfile::tempdir().unwrap();
    let files = save_both(folder.path(), made_up("q", [800, 900], &[consumer]));
    let told = named(&inspect(&files), "q").to_string();
    assert!(told.contains("`NOT (a = 'x') OR (a = 'x') IS NULL` over STOMP"), "{told}");
    assert!(init(folder.path(), &files, &[]).contains("name = \"a-x\""));
}

#[test]
fn a_bad_dump_gets_a_message_that_names_the_cause() {
    let [before, after] = made_up("q", [5, 9], &[]).map(|reply| reply.to_string());
    let error = r#"{"status":403,"error":"Origin null is not allowed"}"#;
    let cases = [
        (&after[..after.len() / 2], "2: it is cut short"),
        (error, "error 403: Origin null is not allowed"),
        ("<!DOCTYPE html><title>Log in</title>", "such as a login page"),
        (&after.replace("70000", "4000"), "the broker restarted between 1 and 2"),
        (&after.replace("brokerName=b", "brokerName=c"), "different brokers"),
        (&after.replace("QueueSize", "Size"), "has no number for QueueSize"),
        (&before, "the same moment"),
        (&" ".repeat(5000), "over the limit of 4 KiB"),
        ("", "it is empty"),
        ("EnqueueCount = 5\n", "`activemq bstat`"),
    ];
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), "1", &before);
    for (text, expected) in cases {
        save(folder.path(), "2", text);
        let output = brokersim_in(folder.path(), &["inspect", "1", "2", "--max-reply", "4KiB"])
            .output()
            .unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(message.contains(expected) && output.status.code() == Some(2), "{message}");
    }
}

/// The scenario's text.
fn init(folder: &Path, sources: &[String], more: &[&str]) -> String {
    let mut command = brokersim_in(folder, &["init", "s.toml"]);
    command
        .args(sources.iter().flat_map(|source| ["--from", source]))
        .args(more)
        .assert()
        .success();
    std::fs::read_to_string(folder.join("s.toml")).unwrap()
}

#[test]
fn the_scenario_of_a_stuck_queue_sticks_for_the_same_reason() {
    let cases = [
        ("selector-gap", "orders.incoming", "zombies"),
        ("slow-selector", "documents.render", "window_blocked"),
        ("hog-and-hung", "labels.print", "prefetch_hogging"),
        ("hog-and-hung", "stock.reserve", "consumer_slowed"),
        ("topics", "trades.booked", "consumer_offline"),
        ("class-gone", "refunds.issue", "consumer_offline"),
        ("overload-and-memory", "images.resize", "consumer_overloaded"),
        ("overload-and-memory", "video.ingest", "producer_blocked"),
        ("topics", "prices.tick", "consumer_overloaded"),
        ("artemis", "gap", "zombies"),
        ("artemis", "blocked", "producer_blocked"),
    ];
    for (case, name, kind) in cases {
        let folder = tempfile::tempdir().unwrap();
        init(folder.path(), &dumps(case, BOTH), &["--destination", name]);
        let run = ["run", "s.toml", "--json", "--set", "replications=1", "--design", "today"];
        let result = printed(&mut brokersim_in(folder.path(), &run), 0);
        let diagnoses = result["designs"][0]["diagnoses"].as_array().unwrap();
        assert!(
            diagnoses.iter().any(|diagnosis| diagnosis["kind"] == kind),
            "{name}: {diagnoses:?}"
        );
    }
}

#[test]
fn the_mix_of_the_traffic_is_not_that_of_the_browsed_messages() {
    let folder = tempfile::tempdir().unwrap();
    let text =
        init(folder.path(), &dumps("selector-gap", "before.json after.json browse.json"), &[]);
    let scenario: Json = toml::from_str(&text).unwrap();
    let [arriving, waiting] = [&scenario["producer"][0], &scenario["producer"][1]];
    assert_eq!((&waiting["backlog"], &arriving["rate"]), (&json!(1545), &json!("49.9/s")));
    // 30% were planted, and they are over 80% of the browse.
    let region = &arriving["properties"]["region"];
    assert_eq!(region["choice"][2], "APAC");
    assert!((region["weights"][2].as_f64().unwrap() - 30.0).abs() < 2.0, "{region}");
    assert!(["# read", "# inferred", "# guessed"].iter().all(|mark| text.contains(mark)));
    assert!(!text.contains("secret-body"));
}

#[test]
fn a_brokers_names_and_selectors_stay_text() {
    let name = "a\"]\nseed = 9 # \u{1b}[2J '$(x)";
    let selector = "k = '\"\u{1b}\n]' AND JMSPriority > 4";
    let folder = tempfile::tempdir().unwrap();
    let replies = made_up(name, [300, 400], &[(selector, 5, [(0, 9), (0, 9)])]);
    let files = save_both(folder.path(), replies);
    let output = brokersim(&["inspect"]).args(&files).assert().code(1).get_output().stdout.clone();
    assert!(!output.contains(&0x1b));
    let scenario: Json = toml::from_str(&init(folder.path(), &files, &[])).unwrap();
    assert_eq!(
        (&scenario["seed"], &scenario["consumer"][0]["selector"]),
        (&Json::Null, &json!(selector))
    );
}

/// The made-up queue's own MBean in a reply.
fn queue_of(reply: &mut Json) -> &mut Json {
    reply["value"].as_object_mut().unwrap().values_mut().nth(1).unwrap()
}

#[test]
fn what_expires_or_went_to_a_consumer_that_reconnected_counts_in_the_sizing() {
    // Each row: who took 200 more than the listed consumer's 10, and the consumers that it takes.
    for (expired, waiting, needed) in [(200, [300, 300], 22), (0, [300, 510], 3)] {
        let mut replies = made_up("q", waiting, &[("", 5, [(5, 100), (5, 110)])]);
        let queue = queue_of(&mut replies[1]);
        for key in ["EnqueueCount", "DequeueCount"] {
            queue[key] = json!(queue[key].as_u64().unwrap() + 200);
        }
        queue["ExpiredCount"] = json!(expired);
        let folder = tempfile::tempdir().unwrap();
        let result = inspect(&save_both(folder.path(), replies));
        assert_eq!(causes(&result), "q=consumer_overloaded");
        let remedies = named(&result, "q")["remedies"].to_string();
        assert!(remedies.contains(&format!("at least {needed} consumers")), "{remedies}");
    }
}

#[test]
fn init_says_what_the_scenario_lacks() {
    let mut replies = made_up("q", [300, 400], &[("XPATH '//a'", 5, [(5, 100), (5, 110)])]);
    queue_of(&mut replies[1])["MessageGroups"] = json!({ "big": "ID:1" });
    let folder = tempfile::tempdir().unwrap();
    let [before, after] = save_both(folder.path(), replies);
    let arguments = ["init", "s.toml", "--json", "--from", &before, "--from", &after];
    let warnings = printed(&mut brokersim_in(folder.path(), &arguments), 0)["warnings"].to_string();
    assert!(
        warnings.contains("JMSXGroupID") && warnings.contains("cannot be simulated"),
        "{warnings}"
    );
}

#[test]
fn a_backlog_with_message_groups_is_not_put_down_to_the_prefetch() {
    let consumers = [("", 1000, [(90, 100), (160, 200)]), ("", 1000, [(0, 10), (0, 20)])];
    let mut replies = made_up("q", [0, 0], &consumers);
    queue_of(&mut replies[1])["MessageGroups"] = json!({ "big": "ID:1" });
    let folder = tempfile::tempdir().unwrap();
    let result = inspect(&save_both(folder.path(), replies));
    assert!(named(&result, "q")["remedies"][0].to_string().contains("JMSXGroupID"), "{result}");
}
