//! The `run` command.

use assert_cmd::Command;
use serde_json::Value as Json;

use crate::support::{brokersim, figure, in_repository};

fn run(scenario: &str, arguments: &[&str]) -> Command {
    let mut command = brokersim(&["run"]);
    command.arg(in_repository(scenario)).args(arguments);
    command
}

fn short_orders(arguments: &[&str]) -> Vec<u8> {
    let mut command = run("scenarios/orders.toml", &["--json", "--set", "duration=8s"]);
    command.args(arguments).assert().success().get_output().stdout.clone()
}

#[test]
fn the_same_seed_gives_the_same_bytes_whatever_the_jobs() {
    let alone = short_orders(&["--jobs", "1"]);
    assert!(alone == short_orders(&["--jobs", "3"]));
    assert!(alone != short_orders(&["--seed", "2"]));
}

#[test]
fn a_design_gives_the_same_figures_alone_and_beside_others() {
    let parse = |bytes: Vec<u8>| serde_json::from_slice::<Json>(&bytes).unwrap();
    let all = parse(short_orders(&[]));
    let one = parse(short_orders(&["--design", "queue-per-consumer"]));
    let design = &one["designs"][0];
    assert_eq!(&all["designs"][1], design);
    assert_eq!(all["designs"][0]["messages"]["produced"], design["messages"]["produced"]);
    let [low, high]: [f64; 2] =
        serde_json::from_value(design["intervals"]["latency_ms.p99"].clone()).unwrap();
    assert!(low < figure(design, "latency_ms.p99") && figure(design, "latency_ms.p99") < high);
}

#[test]
fn it_replays_a_trace_and_prints_the_designs_side_by_side() {
    let output = run("scenarios/trace-replay.toml", &[])
        .arg("--full")
        .assert()
        .success()
        .get_output()
        .clone();
    let text = String::from_utf8(output.stdout).unwrap();
    let trace = std::fs::read_to_string(in_repository("scenarios/tickets.csv")).unwrap();
    let rows = trace.lines().count() - 1;
    let produced = text.lines().find(|line| line.trim_start().starts_with("produced")).unwrap();
    assert_eq!(produced.replace(',', "").matches(&rows.to_string()).count(), 2, "{text}");
    assert!(
        !text.contains('\u{1b}') && output.stderr.is_empty(),
        "no colour or progress when piped"
    );
}

#[test]
fn a_run_that_would_never_end_is_refused_with_the_way_out() {
    let cases: [(&[&str], &str); 4] = [
        (&["duration=87600h"], "raise `messages` in [limits]"),
        (&["limits.messages_held=1000"], "limits.messages_held"),
        (
            &[
                "producer.shop.outstanding=1",
                "producer.shop.properties.status=none",
                "broker.profile=ideal",
                "design.selectors.layout=per-consumer",
            ],
            "never ends",
        ),
        (
            &[
                "producer.shop.properties.ms={ range = [1, 2], missing = 0.5 }",
                "consumer.refunds.service={ from = 'ms' }",
            ],
            "ms >= 0",
        ),
    ];
    for (sets, expected) in cases {
        let mut command =
            run("scenarios/orders.toml", &["--design", "selectors", "--set", "replications=1"]);
        for set in sets {
            command.args(["--set", set]);
        }
        let said = String::from_utf8(command.assert().code(2).get_output().stderr.clone()).unwrap();
        assert!(said.contains(expected), "{said}");
        assert!(said.contains("orders.toml") || said.contains("--set"), "{said}");
    }
}
