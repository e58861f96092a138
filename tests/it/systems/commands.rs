//! What each command says of a whole system.

use serde_json::Value as Json;

use super::diagnosis;
use crate::support::{brokersim_in, figure, printed, stdout};

/// `second` gets 20 messages a second, and the database can do 25.
const SYSTEM: &str = "duration = '60s'\nreplications = 2\nbroker.profile = 'ideal'\nstress.length = '5s'
    design = [{ name = 'd', layout = 'per-consumer' }]
    resource = [{ name = 'db', slots = 2 }]
    producer = [
      { name = 'web', rate = '10/s', arrivals = 'constant', properties = { stage = 1, n.cycle = [1, 2] } },
      { name = 'onward', after = 'first', burst = 2, properties.stage = 2 },
    ]
    consumer = [
      { name = 'first', selector = 'stage = 1', count = 4, service = '10ms' },
      { name = 'second', selector = 'stage = 2', count = 8, service = '80ms', uses = 'db' },
    ]
    objective = [{ from = 'web', consumer = 'second', within = '2s' }]";

fn ask(arguments: &[&str], status: i32) -> Json {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.toml"), SYSTEM).unwrap();
    printed(brokersim_in(folder.path(), arguments).args(["a.toml", "--json"]), status)
}

#[test]
fn check_proves_a_gap_in_a_later_stage() {
    assert_eq!(ask(&["check"], 0)["findings"], serde_json::json!([]));
    let wide = "producer.web.properties.n={ range = [1, 1000000000] }";
    let gap = "consumer.second.selector=stage = 2 AND n <> 123456789";
    let found = ask(&["check", "--set", wide, "--set", gap, "--set", "design.d.layout=single"], 1);
    assert_eq!(
        found["findings"][0]["example"],
        serde_json::json!({ "stage": 2, "n": 123_456_789 })
    );
}

#[test]
fn check_tells_of_a_stage_that_sends_nothing() {
    let found = ask(&["check", "--set", "producer.onward.when=n = 3"], 0);
    assert_eq!(found["findings"][0]["kind"], "silent", "{found}");
}

#[test]
fn a_fix_for_a_late_chain_is_judged_by_the_whole_of_it() {
    let outage = ["run", "--set", "consumer.first.offline=[['10s', '14s']]"];
    let design = &ask(&outage, 1)["designs"][0];
    let found = diagnosis(design, "resource_limit");
    let tried = found["fixes"].get(0).unwrap_or(&found["refuted"][0]);
    assert_eq!(tried["metric"], "consumers.second.end_to_end_ms.p99", "{found}");
}

#[test]
fn run_never_proposes_instances_against_a_full_resource() {
    let found = ask(&["run", "--set", "traffic=1.5"], 1);
    let design = &found["designs"][0];
    let fix = &diagnosis(design, "resource_limit")["fixes"][0];
    assert!(fix["set"].to_string().contains("resource.db.slots") && fix["works"] == true, "{fix}");
    assert!(!design["diagnoses"].to_string().contains("second.count"), "{}", design["diagnoses"]);
}

#[test]
fn capacity_names_the_resource_or_the_stage() {
    let design = &ask(&["capacity"], 0)["designs"][0];
    assert!((1.22..=1.25).contains(&figure(design, "times")), "{design}");
    assert!(design["bottleneck"].as_str().unwrap().contains("the resource `db`"), "{design}");
    let design = &ask(&["capacity", "--set", "resource.db.slots=50"], 0)["designs"][0];
    assert!(design["bottleneck"].as_str().unwrap().contains("instances of `second`"), "{design}");
}

#[test]
fn stress_restarts_deploys_and_slows_a_resource() {
    let found = ask(
        &["stress", "--set", "stress.start=10.05s", "--set", "consumer.second.ack=transacted"],
        0,
    );
    let trials = found["designs"][0]["trials"].as_array().unwrap();
    let trial = |kind: &str, subject: &str| {
        trials.iter().find(|it| it["kind"] == kind && it["subject"] == subject).expect(kind)
    };
    assert_eq!(trial("restart", "broker")["lost_in_restart"], 2.0);
    assert_eq!(trial("deploy", "second")["groups_hurt"], 0);
    assert_eq!(trial("slow", "db")["hurt"], serde_json::json!(["second"]));
    assert_eq!(trial("offline", "first")["consumers"][1]["harm"], "own");
}

#[test]
fn advise_sizes_each_stage_by_what_reaches_it() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.toml"), SYSTEM).unwrap();
    let arguments = ["advise", "a.toml", "--set", "resource.db.slots=9", "--headroom", "2"];
    let text = stdout(&mut brokersim_in(folder.path(), &arguments));
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    assert!(text.contains("(`first` 1, `second` 4)"), "{text}");
}
