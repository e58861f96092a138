//! Checks the declared metrics against `docs/results.md`, and how replications are averaged.

use serde_json::Value as Json;

use super::*;
use crate::ScenarioFile;
use crate::testing::assert_documented;

const REFERENCE: &str = include_str!("../../docs/results.md");

/// A design with one item in every list and map of structs.
fn design() -> DesignResult {
    let producer = ProducerResult {
        replies: Some(ReplyResult::default()),
        repeated: Some(0.0),
        ..Default::default()
    };
    let consumer = ConsumerResult {
        worst: Some(Default::default()),
        waits: Some(Waits::default()),
        end_to_end_ms: Some(Latency::default()),
        stages_ms: Some(Default::default()),
        ..Default::default()
    };
    let diagnosis = Diagnosis {
        kind: DiagnosisKind::Zombies,
        since_ms: 0.0,
        summary: String::new(),
        remedies: Vec::new(),
        fixes: vec![Fix::default()],
        refuted: vec![Fix::default()],
        fixes_untried: 0,
        destination: None,
        consumer: None,
        figures: Default::default(),
    };
    DesignResult {
        producers: [("NAME".into(), producer)].into(),
        consumers: [("NAME".into(), consumer)].into(),
        destinations: [("NAME".into(), DestinationResult::default())].into(),
        resources: [("NAME".into(), ResourceResult::default())].into(),
        faults: vec![FaultResult {
            kind: FaultKind::Loss,
            summary: String::new(),
            full_after_ms: None,
        }],
        drains: vec![Drain::default()],
        incidents: vec![IncidentResult::default()],
        objectives: vec![ObjectiveResult {
            worst: Some(Default::default()),
            deadline: Some(DeadlineResult {
                from: Some(String::new()),
                per: Some(String::new()),
                condition: Some(String::new()),
                groups_pooled: Some(0),
                because_of: Some(Default::default()),
                missing: vec![Default::default()],
                ..Default::default()
            }),
            ..Default::default()
        }],
        diagnoses: vec![diagnosis],
        ..Default::default()
    }
}

/// The text in the reference that the table for the objects under `key` follows.
fn marker(key: &str) -> String {
    match key {
        "" => "## The JSON".into(),
        "designs" => "### A design".into(),
        "fixes" | "refuted" => "| field of `fixes` and `refuted` |".into(),
        "round_trip_ms" | "end_to_end_ms" => marker("latency_ms"),
        "producers" | "consumers" | "destinations" | "drains" | "objectives" | "diagnoses"
        | "faults" | "resources" => {
            format!("| field of `{key}` |")
        }
        _ => format!("### `{key}`"),
    }
}

fn assert_fields_documented(key: &str, json: &Json) {
    // These hold plain values, or have their fields described in their own row.
    if [
        "notes",
        "reasons",
        "remedies",
        "set",
        "intervals",
        "worst",
        "cost",
        "figures",
        "at_ms",
        "backlog",
        "age_ms",
        "stages_ms",
        "missing",
        "because_of",
    ]
    .contains(&key)
    {
        return;
    }
    let empty = || panic!("`{key}` needs an item in `design()`");
    match json {
        Json::Array(items) => assert_fields_documented(key, items.first().unwrap_or_else(empty)),
        Json::Object(fields) if fields.is_empty() => _ = empty(),
        Json::Object(named) if let Some(item) = named.get("NAME") => {
            assert_fields_documented(key, item)
        }
        Json::Object(fields) => {
            let names: Vec<_> = fields.keys().map(String::as_str).collect();
            assert_documented(REFERENCE, &marker(key), &names);
            fields.iter().for_each(|(key, value)| assert_fields_documented(key, value));
        }
        _ => {}
    }
}

#[test]
fn the_tables_of_the_reference_list_exactly_the_fields_of_a_result() {
    let result = RunResult { designs: vec![design()], ..Default::default() };
    assert_fields_documented("", &serde_json::to_value(result).unwrap());
}

#[test]
fn a_misspelt_latency_objective_is_corrected_to_any_statistic() {
    let Ok(Json::Object(statistics)) = serde_json::to_value(Latency::default()) else { panic!() };
    for name in statistics.keys() {
        let text = format!(
            "duration = '1s'\nproducer = [{{ name = 'in', rate = '1/s' }}]\n\
             objective = [{{ metric = 'latency.{name}', max = '1s' }}]"
        );
        let error = ScenarioFile::from_toml(&text, "a.toml").unwrap().check().unwrap_err();
        let hint = format!("`latency_ms.{name}`");
        assert!(error.to_string().contains(&hint), "`latency_like` does not know `{name}`");
    }
}

#[test]
fn figures_are_averaged_unless_they_are_marked() {
    let runs = [10.0, 20.0, 60.0].map(|figure| DesignResult {
        oldest_ms: figure,
        drains: vec![Drain { from_ms: figure, backlog: figure, ..Default::default() }],
        ..Default::default()
    });
    let DesignResult { oldest_ms, drains, .. } = summarize(runs.into());
    assert_eq!(
        [oldest_ms, drains[0].backlog, drains[0].from_ms].map(f64::round),
        [30.0, 30.0, 10.0]
    );
}
