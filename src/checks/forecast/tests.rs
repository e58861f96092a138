//! Holds the times that `check` gives to those of the simulation.

use crate::analysis::plan_designs;
use crate::checks::finding::Forecast;
use crate::checks::{check_planned, coming_stalls};
use crate::data::TraceCache;
use crate::testing::{file, simulate};

/// Of 100 messages a second, `c` wants nine in ten. The others are zombies, unless `z` is there.
fn scenario(seconds: f64, producer: &str, rest: &str) -> String {
    let rate = if producer.contains("schedule") { "" } else { "rate = '100/s'" };
    let rest = rest.replace("[z]", "[[consumer]]\nname = 'z'\nselector = 'n = 0'");
    let rest = rest.replace("[y]", "[[consumer]]\nname = 'y'\nselector = 'n = 0'");
    let text = format!(
        "duration = '{seconds:.3}s'; replications = 1
        [[producer]]; name = 'p'; {rate}; arrivals = 'constant'; {producer}
        properties.n.cycle = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
        [[consumer]]; name = 'c'; selector = 'n > 0'; {rest}"
    );
    text.replace(';', "\n")
}

/// Whether, in a run of that many seconds, `c` is held up, and whether a send is.
fn troubles(seconds: f64, producer: &str, rest: &str) -> [bool; 2] {
    let result = simulate(&scenario(seconds, producer, rest));
    let design = &result.designs[0];
    let blocked = design.producers["p"].blocked_ms > 0.0 || design.messages.rejected > 0.0;
    [design.consumers["c"].depth.max > 10.0 && !blocked, blocked]
}

fn forecasts(producer: &str, rest: &str) -> Vec<Forecast> {
    let scenario = file(&scenario(RUN_S, producer, rest)).check().unwrap();
    let plans = plan_designs(&scenario, &TraceCache::default()).unwrap();
    let findings = check_planned(&scenario, &plans).unwrap();
    findings.iter().filter_map(|finding| finding.forecast).collect()
}

const RUN_S: f64 = 70.0;
const NO: f64 = f64::INFINITY;

#[test]
fn a_queue_stalls_and_a_producer_blocks_when_a_run_has_them_do_so() {
    let rush = "schedule = [{ at = '0s', rate = '10/s' }, { at = '10s', rate = '380/s' }]";
    let (split, unread) = (
        "[[design]]; name = 'd'; layout = 'per-consumer'",
        "[[design]]; name = 'd'; layout = 'split'; by = 'n'",
    );
    let second =
        "[[producer]]; name = 'q'; rate = '10/s'; arrivals = 'constant'; properties.n = -1";
    const ANY: &str = "profile = 'tests/data/classic-lacking-nothing.toml'";
    // The producer's keys, the rest, and the seconds until a stall and until the queue is full.
    let cases: &[(&str, &str, [f64; 2])] = &[
        ("", "", [20.0, NO]),
        ("", "[broker]; page_size = 50", [5.0, NO]),
        ("start = '5s'", "", [25.0, NO]),
        (rush, "", [15.0, NO]),
        ("messages = 1900", "", [NO, NO]),
        ("stop = '19s'", "", [NO, NO]),
        ("", second, [10.0, NO]),
        ("stop = '2s'", second, [NO, NO]),
        ("start = '40s'", &format!("{second}; stop = '25s'"), [40.0, NO]),
        // Expiry.
        ("ttl = '1s'", "", [20.0, NO]),
        ("ttl = '1s'", "[broker]; expiry_period = '10s'", [NO, NO]),
        ("ttl = '12s'", "[broker]; expiry_period = '9s'", [26.0, NO]),
        ("ttl = '8s'", "[broker]; expiry_period = '15s'", [27.0, NO]),
        ("ttl = '1s'; start = '15s'", "", [49.0, NO]),
        // Consumers that are away.
        ("", "[z]", [NO, NO]),
        ("", "[z]; stop = '10s'", [30.0, NO]),
        ("", "[z]; start = '15s'", [NO, NO]),
        ("", "[z]; start = '25s'", [20.0, NO]),
        ("", "[z]; offline = [['5s', '20s'], ['22s', '50s']]", [42.0, NO]),
        ("", "[z]; offline = [['5s', '40s']]; [y]; offline = [['15s', '60s']]", [35.0, NO]),
        ("", "[z]; stop = '10s'; [y]; start = '20s'", [NO, NO]),
        ("ttl = '1s'", "[z]; stop = '5s'; [broker]; expiry_period = '10s'", [NO, NO]),
        ("", "[z]; hung = [['5s', '60s']]; prefetch = 100", [35.0, NO]),
        ("", "[z]; hung = [['5s', '60s']]; prefetch = 50; count = 3", [40.0, NO]),
        ("", "[z]; hung = [['5s', '60s']]", [NO, NO]),
        ("", "[z]; hung = [['5s', '60s']]; prefetch = 1; [y]", [NO, NO]),
        ("", &format!("[z]; stop = '10s'; {split}"), [NO, NO]),
        ("", "exclusive = true; [z]", [20.0, NO]),
        // Limits. A message takes 2 KiB.
        ("", "[broker]; memory_limit = '200KiB'; when_full = 'block'", [NO, 10.0]),
        ("", "[broker]; memory_limit = '2400KiB'; when_full = 'reject'", [20.0, 30.0]),
        ("", &format!("[broker]; {ANY}; max_depth = 50"), [NO, 5.0]),
        ("ttl = '45s'", &format!("[broker]; {ANY}; max_depth = 700"), [20.0, 25.0]),
        ("", "[broker]; total_memory = '300KiB'; when_full = 'block'", [NO, 15.0]),
        ("", "[broker]; memory_limit = '200KiB'", [20.0, NO]),
        ("persistent = true", "[broker]; memory_limit = '200KiB'", [7.0, NO]),
        ("persistent = true", "[broker]; store_limit = '200KiB'", [NO, 10.0]),
        (
            "ttl = '1s'",
            &format!("[broker]; {ANY}; max_depth = 120; expiry_period = '10s'"),
            [NO, NO],
        ),
        ("", &format!("[z]; stop = '10s'; [broker]; {ANY}; max_depth = 50; {split}"), [NO, 15.0]),
        ("", &format!("[z]; hung = [['5s', '60s']]; [broker]; {ANY}; max_depth = 300"), [NO, 35.0]),
        ("", "[broker]; total_memory = '300KiB'", [NO, 15.0]),
        ("", &format!("[broker]; total_memory = '400KiB'; sweep = 'complete'; {unread}"), [NO, NO]),
        ("", &format!("{second}; [broker]; total_memory = '400KiB'; {unread}"), [NO, 10.0]),
        // The other profiles.
        ("", "[broker]; profile = 'ideal'", [NO, NO]),
        ("", "[broker]; profile = 'ideal'; max_depth = 100", [NO, 10.0]),
        ("", "[broker]; profile = 'ibm-mq'", [NO, NO]),
        ("", "[broker]; profile = 'ibm-mq'; max_depth = 300", [NO, 30.0]),
        ("", "[broker]; profile = 'artemis'; memory_limit = '200KiB'", [NO, NO]),
        ("", &artemis("memory_limit = '202400B'; page_bytes = '404800B'"), [20.0, NO]),
        ("", &artemis("total_memory = '404800B'; page_bytes = '202400B'"), [20.0, NO]),
        ("", &artemis("memory_limit = '202400B'; when_full = 'block'"), [NO, 10.0]),
    ];
    let mut wrong = Vec::new();
    for &(producer, rest, expected) in cases {
        let forecasts = forecasts(producer, rest);
        let stalls = forecasts.iter().filter_map(|forecast| Some(forecast.stall?.after_ms));
        let fills = forecasts.iter().filter_map(|forecast| forecast.full_after_ms);
        let foreseen = [stalls.fold(NO, f64::min), fills.fold(NO, f64::min)].map(|ms| ms / 1e3);
        for (kind, (foreseen, expected)) in foreseen.into_iter().zip(expected).enumerate() {
            let happens_in = |seconds| troubles(seconds, producer, rest)[kind];
            let agrees = match expected {
                NO => foreseen > RUN_S && !happens_in(RUN_S),
                _ => {
                    (foreseen - expected).abs() < 0.05
                        && !happens_in(expected - 0.5)
                        && happens_in(expected + 0.5)
                }
            };
            if !agrees {
                wrong.push((producer, rest, ["stall", "full"][kind], foreseen));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn artemis(keys: &str) -> String {
    format!("[broker]; profile = 'artemis'; {keys}")
}

#[test]
fn only_messages_that_wait_for_good_make_a_coming_stall() {
    let cases = [
        ("", "[broker]; page_size = 10000", vec![(0, 1e6)]),
        ("", "[z]; stop = '10s'; [broker]; page_size = 1000", vec![(0, 110e3)]),
        ("ttl = '2min'", "[broker]; page_size = 2000", vec![]),
        ("", "[z]; offline = [['5s', '50s']]", vec![]),
        ("", "[z]; stop = '70s'", vec![]),
    ];
    for (producer, rest, expected) in cases {
        let scenario = file(&scenario(RUN_S, producer, rest)).check().unwrap();
        let stalls = coming_stalls(&plan_designs(&scenario, &TraceCache::default()).unwrap()[0]);
        let to_the_second = stalls.iter().map(|&(queue, ms)| (queue, (ms / 1e3).round() * 1e3));
        assert_eq!(to_the_second.collect::<Vec<_>>(), expected, "{rest}");
    }
}
