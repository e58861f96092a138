//! Files written for format 1 must open in every later release, and its commands, flags, JSON fields
//! and library must work. The lists of them were made by the first release of that format.
//!
//! Never edit or remove what is in `tests/data/format-1`; add to it.

use std::collections::BTreeSet;

use brokersim::result::*;
use brokersim::sweep_result::*;
use brokersim::{Dialect, Error, ErrorKind, Scenario, ScenarioFile, Selector, Truth};
use indexmap::IndexMap;
use serde_json::Value as Json;

use crate::live::Mock;
use crate::support::{assert_counts, brokersim, brokersim_in, in_repository, simulate, stdout};

/// Tables whose keys are the user's names.
const NAMED: [&str; 6] = ["producers", "consumers", "destinations", "intervals", "figures", "set"];

fn read(name: &str) -> String {
    std::fs::read_to_string(in_repository("tests/data/format-1").join(name)).unwrap()
}

fn saved(name: &str) -> Json {
    simulate(ScenarioFile::open(in_repository("tests/data/format-1").join(name)).unwrap(), &[])
}

fn collect_keys(json: &Json, path: &str, keys: &mut BTreeSet<String>) {
    match json {
        Json::Object(fields) => {
            let is_named = NAMED.iter().any(|table| path.rsplit('.').next() == Some(table));
            for (key, value) in fields {
                collect_keys(value, &format!("{path}.{}", if is_named { "*" } else { key }), keys);
            }
        }
        Json::Array(items) => {
            items.iter().for_each(|item| collect_keys(item, &format!("{path}[]"), keys))
        }
        _ => drop(keys.insert(path.trim_start_matches('.').to_owned())),
    }
}

#[test]
fn a_scenario_with_every_key_runs_and_its_result_has_every_field() {
    let mut keys = BTreeSet::new();
    collect_keys(&saved("every-key.toml"), "", &mut keys);
    let promised = read("result-keys.txt");
    let missing: Vec<_> = promised.lines().filter(|key| !keys.contains(*key)).collect();
    assert!(promised.lines().count() > 100 && missing.is_empty(), "{missing:?}");
}

#[test]
fn a_saved_profile_and_trace_keep_their_meaning() {
    // The profile's page of two fills with the two zombies, so the last row is never seen.
    let result = saved("replay.toml");
    assert_counts(
        &result["designs"][0],
        &[("messages.produced", 5), ("messages.consumed", 2), ("messages.zombies", 2)],
    );
}

#[test]
fn every_command_has_its_flags() {
    for line in read("flags.txt").lines() {
        let (command, flags) = line.split_once(' ').unwrap();
        let help = stdout(&mut brokersim(&[command, "--help"]));
        let offered = Vec::from_iter(help.split([' ', ',', '\n']));
        flags.split(' ').for_each(|flag| assert!(offered.contains(&flag), "{command} {flag}"));
    }
}

#[test]
fn every_command_prints_its_fields_and_writes_its_files() {
    let (folder, broker) = (tempfile::tempdir().unwrap(), Mock::plain());
    for file in std::fs::read_dir(in_repository("tests/data/format-1")).unwrap().flatten() {
        std::fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    for promise in serde_json::from_str::<Vec<Json>>(&read("commands.json")).unwrap() {
        let line = promise["command"].as_str().unwrap().replace("BROKER", &broker.url);
        let output = brokersim_in(folder.path(), &Vec::from_iter(line.split(' ')))
            .arg("--json")
            .output()
            .unwrap();
        assert!(matches!(output.status.code(), Some(0 | 1)), "{output:?}");
        let mut keys = BTreeSet::new();
        collect_keys(&serde_json::from_slice(&output.stdout).unwrap(), "", &mut keys);
        let list = |key| promise[key].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
        let fields = list("fields").filter(|it| !keys.contains(*it));
        let missing = Vec::from_iter(
            fields.chain(list("files").filter(|it| !folder.path().join(it).exists())),
        );
        assert!(missing.is_empty(), "{line}: {missing:?}");
    }
}

#[test]
fn the_library_answers_as_it_did() -> brokersim::Result<()> {
    let path = in_repository("tests/data/format-1/every-key.toml");
    let mut scenario = Scenario::load(&path)?;
    scenario.retain_designs(&["hashed"])?;
    let result: RunResult = brokersim::run(&scenario.clone())?;
    assert_eq!(result.designs.len(), 1);
    assert_eq!(result.any_meets_objectives(), result.designs[0].objectives.iter().all(|it| it.met));
    let mut file = ScenarioFile::open(&path)?;
    file.set("duration", "1s")?;
    assert_eq!(brokersim::sweep(&file)?.points.len(), 6);

    let selector = Selector::parse("a > 1", "activemq".parse()?)?;
    assert_eq!((selector.source(), selector.dialect()), ("a > 1", Dialect::ActiveMq));
    assert_eq!(format!("{selector} {}", Dialect::default()), "a > 1 jms");
    assert_eq!(selector.evaluate(r#"{"a": 2}"#)?, !Truth::from(false));
    let error: Error = ScenarioFile::from_toml("=", "a.toml").err().unwrap();
    assert!(error.kind() == ErrorKind::BadInput && error.to_string().contains(error.message()));
    Ok(())
}

/// Compiles only while each type has these fields.
macro_rules! released {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {
        $(const _: fn(&$name) = |it| {
            $(let _: &$type = &it.$field;)*
            let _ = (format!("{it:?}"), serde_json::to_value(it.clone()));
        };)*
    };
}

released! {
    RunResult { format: u32, scenario: String, seed: u64, replications: u32, duration_ms: f64,
        warmup_ms: f64, designs: Vec<DesignResult>, verdict: Verdict, notes: Vec<String> }
    DesignResult { name: String, messages: MessageCounts, throughput_per_s: f64,
        latency_ms: Latency, oldest_ms: f64, depth: Depth, broker: BrokerResult,
        producers: IndexMap<String, ProducerResult>, consumers: IndexMap<String, ConsumerResult>,
        destinations: IndexMap<String, DestinationResult>, intervals: IndexMap<String, [f64; 2]>,
        unstable: bool, drains: Vec<Drain>, objectives: Vec<ObjectiveResult>,
        diagnoses: Vec<Diagnosis> }
    MessageCounts { produced: f64, unrouted: f64, unmatched: f64, rejected: f64, unsent: f64,
        enqueued: f64, consumed: f64, expired: f64, dead_lettered: f64, dropped: f64,
        remaining: f64, zombies: f64, redelivered: f64, missed: f64 }
    Latency { mean: Option<f64>, p50: Option<f64>, p90: Option<f64>, p99: Option<f64>,
        p999: Option<f64>, max: Option<f64> }
    Depth { mean: f64, max: f64, end: f64, in_flight: f64, growth_per_s: f64 }
    BrokerResult { destinations: f64, threads: f64, threads_needed: f64, thread_memory_bytes: f64,
        connections: f64, cpu_utilization: f64, cpu_us_per_message: f64, cpu_ms: CpuByCause,
        selector_evaluations: f64, context_switches: f64, peak_memory_bytes: f64, store_bytes: f64,
        dead_letter_depth: f64 }
    CpuByCause { receive: f64, parse: f64, selector: f64, dispatch: f64, ack: f64,
        context_switch: f64, persist: f64, lifecycle: f64 }
    ProducerResult { produced: f64, unsent: f64, blocked_ms: f64, latency_ms: Latency,
        replies: Option<ReplyResult> }
    ReplyResult { replied: f64, timed_out: f64, round_trip_ms: Latency }
    ConsumerResult { instances: f64, consumed: f64, remaining: f64, oldest_ms: f64,
        throughput_per_s: f64, offered_per_s: f64, utilization: f64, latency_ms: Latency,
        depth: Depth }
    DestinationResult { enqueued: f64, consumed: f64, zombies: f64, oldest_ms: f64, depth: Depth }
    Drain { after: String, from_ms: f64, backlog: f64, time_to_drain_ms: Option<f64> }
    ObjectiveResult { metric: String, min: Option<f64>, max: Option<f64>, value: Option<f64>,
        met: bool, note: Option<String> }
    Diagnosis { kind: DiagnosisKind, since_ms: f64, summary: String, remedies: Vec<String>,
        destination: Option<String>, consumer: Option<String>, figures: IndexMap<String, f64> }
    Verdict { best: Option<String>, reasons: Vec<String> }
    SweepResult { format: u32, scenario: String, partial: bool, interrupted: bool,
        grid_points: usize, points: Vec<Point>, failed: Vec<Failure>, chosen_key: Option<String>,
        best: Vec<Choice>, notes: Vec<String> }
    Point { set: Settings, duration_ms: f64, designs: Vec<DesignResult>, verdict: Verdict }
    Failure { set: Settings, error: Error }
    Choice { set: Settings, winners: Vec<Winner>, complete: bool, reasons: Vec<String> }
    Winner { design: String, value: Option<serde_json::Value>, point: usize }
}

const _: [DiagnosisKind; 10] = {
    use DiagnosisKind::*;
    [
        WindowBlocked,
        Zombies,
        ConsumerOverloaded,
        PrefetchHogging,
        BrokerSaturated,
        ProducerBlocked,
        MessageLoss,
        ReplyTimeouts,
        Redelivery,
        ThreadLimit,
    ]
};
