use serde_json::Value as Json;

use super::advice::{Advice, Choice, CostCheck, Note, Obstacle};
use super::{Aim, advise};
use crate::analysis::Progress;
use crate::analysis::troubles::StressKind;
use crate::render::answer::Answer;
use crate::testing::{erlang_c_latency, file, simulate};

const USUAL: Aim = Aim { headroom: 1.25, isolation: true };

fn advised(text: &str) -> Advice {
    advised_for(text, Aim::CHEAPEST)
}

fn advised_for(text: &str, aim: Aim) -> Advice {
    advise(&file(text), None, aim, &Progress::default()).unwrap_or_else(|error| panic!("{error}"))
}

fn json(advice: &Advice) -> Json {
    serde_json::to_value(advice.json()).unwrap()
}

#[track_caller]
fn recommended(advice: &Advice) -> &Choice {
    advice.recommended().unwrap_or_else(|| panic!("{}", advice.text()))
}

fn m_m_c(rate: u32, objective: &str) -> String {
    format!(
        "duration = '60s'\nwarmup = '2s'\nreplications = 3\n[broker]\nprofile = 'ideal'\n\
         [[producer]]\nname = 'p'\nrate = '{rate}/s'\n\
         [[consumer]]\nname = 'c'\nservice = {{ exponential = '50ms' }}\n{objective}"
    )
}

#[test]
fn it_finds_the_fewest_servers_that_erlang_c_allows() {
    for (rate, limit_ms) in [(50, 54.0), (100, 72.0)] {
        let load = f64::from(rate) * 0.05;
        let servers = (1..).find(|&servers| 50.0 * erlang_c_latency(servers, load) <= limit_ms);
        let advice = advised(&m_m_c(
            rate,
            &format!("[[objective]]\nmetric = 'latency_ms.mean'\nmax = {limit_ms}"),
        ));
        let choice = recommended(&advice);
        assert_eq!(Some(choice.counts["c"]), servers, "{rate}/s");
        let holds =
            |times: f64| 50.0 * erlang_c_latency(choice.counts["c"], load * times) <= limit_ms;
        let times = choice.headroom.as_ref().unwrap().times;
        assert!(holds(times * 0.94) && !holds(times * 1.1), "{rate}/s: {times}");
    }
}

#[test]
fn without_objectives_it_asks_for_stability_and_says_so() {
    let advice = advised(&m_m_c(40, ""));
    assert_eq!(recommended(&advice).instances, 3, "two would be busy all the time");
    let json = json(&advice);
    assert_eq!(json["objectives_assumed"], true);
    assert!(json["requirements"][0].as_str().unwrap().contains("nothing grows without end"));
}

#[test]
fn a_container_is_sized_by_its_concurrency_on_each_destination() {
    // The work of two invokers needs three on one queue, and two on each of two.
    let text =
        m_m_c(40, "concurrency = '5-10'\n[[design]]\nname = 'two'\nlayout = 'split'\nby = ['n']")
            .replace("[[consumer]]", "properties.n = { choice = [1, 2] }\n[[consumer]]");
    let advice = advised(&text);
    let best = recommended(&advice);
    let two = advice.runners_up.iter().find(|choice| choice.name == "two").unwrap();
    assert_eq!((best.instances, best.counts["c"]), (3, 3));
    assert_eq!((two.instances, two.counts["c"]), (4, 2));
    let subscription = &advice.deployment().unwrap().destinations[0].subscriptions[0];
    assert_eq!(subscription.concurrency.as_deref(), Some("3-3"));
}

#[test]
fn where_nothing_works_it_names_the_bottleneck() {
    let unwanted = m_m_c(10, "selector = 'n > 1'")
        .replace("[[consumer]]", "properties.n = { cycle = [1, 2] }\n[[consumer]]");
    let cases = [
        (m_m_c(10, "[[objective]]\nmetric = 'latency_ms.p99'\nmax = 20"), "`service`"),
        (m_m_c(30, "exclusive = true"), "`exclusive`"),
        (
            m_m_c(10, "concurrency = 2\nack = 'on-receive'\nfailure_rate = 0.1"),
            "acknowledges on receive",
        ),
        (unwanted, "no selector wants"),
    ];
    for (text, cause) in cases {
        let advice = json(&advised(&text));
        assert!(advice["recommended"].is_null() && advice["deployment"].is_null(), "{text}");
        let bottleneck = advice["bottleneck"].as_str().unwrap();
        assert!(bottleneck.contains(cause), "{bottleneck}");
    }
}

/// A burst of slow messages, which fills a small page and holds up the fast ones.
fn burst(objective: &str) -> String {
    format!(
        "duration = '12s'\n[broker]\npage_size = 10\n\
         [[producer]]\nname = 'steady'\nrate = '40/s'\narrivals = 'constant'\n\
         properties.kind = {{ cycle = ['fast', 'fast', 'fast', 'slow'] }}\n\
         [[producer]]\nname = 'burst'\nrate = '50/s'\narrivals = 'constant'\nstart = '2s'\nstop = '3s'\n\
         properties.kind = 'slow'\n\
         [[consumer]]\nname = 'fast'\nselector = \"kind = 'fast'\"\nservice = '28ms'\nprefetch = 1\n\
         [[consumer]]\nname = 'slow'\nselector = \"kind = 'slow'\"\nservice = '110ms'\nprefetch = 1\n\
         [[objective]]\n{objective}"
    )
}

#[test]
fn it_costs_no_more_than_the_best_of_an_exhaustive_search() {
    let objectives = [
        "metric = 'consumers.fast.latency_ms.p99'\nmax = 80",
        "metric = 'latency_ms.mean'\nmax = 150",
    ];
    let mut text = burst(&objectives.join("\n[[objective]]\n"));
    let mut costs = Vec::new();
    for point in 0..2 * 2 * 2 * 2 * 2 * 5 {
        let [split, fast, page, fast_prefetch, slow_prefetch] =
            [1, 2, 4, 8, 16].map(|digit| point / digit % 2);
        let slow = 2 + point / 32;
        text += &format!(
            "\n[[design]]\nname = '{point}'\nlayout = '{}'\nbroker.page_size = {}\n\
                 consumer.fast = {{ count = {}, prefetch = {} }}\nconsumer.slow = {{ count = {slow}, prefetch = {} }}",
            ["single", "per-consumer"][split],
            [10, 1000][page],
            1 + fast,
            [1, 1000][fast_prefetch],
            [1, 1000][slow_prefetch],
        );
        costs.push((1 + fast + slow, 1 + split, page + fast_prefetch + slow_prefetch));
    }
    let designs = simulate(&text).designs;
    for (index, objective) in objectives.into_iter().enumerate() {
        let passing = designs
            .iter()
            .zip(&costs)
            .filter(|(design, _)| !design.unstable && design.objectives[index].met);
        let advice = advised(&burst(objective));
        let choice = recommended(&advice);
        let cost = (choice.instances as usize, choice.destinations, choice.changed_settings.len());
        assert_eq!(Some(&cost), passing.map(|(_, cost)| cost).min(), "{objective}");

        let rerun = simulate(&advice.deployment().unwrap().toml);
        assert_eq!(rerun.designs[0].figures(), choice.result.as_ref().unwrap().figures());
    }
}

/// Both consumers want the messages whose `n` is 2.
fn overlapping(design: &str) -> String {
    format!(
        "duration = '500ms'\n[[producer]]\nname = 'p'\nrate = '60/s'\narrivals = 'constant'\nproperties.n = {{ cycle = [1, 2, 3] }}\n\
         [[consumer]]\nname = 'low'\nselector = 'n <= 2'\ncount = 3\nservice = '1ms'\n\
         [[consumer]]\nname = 'high'\nselector = 'n >= 2'\nservice = '1ms'\n\
         [[design]]\nname = 'first'\n{design}\n[[design]]\nname = 'plain'"
    )
}

#[test]
fn every_layout_delivers_the_copies_that_the_first_design_does() {
    for (design, copies) in
        [("kind = 'topic'", 80.0), ("layout = 'per-consumer'\nfan_out = true", 40.0), ("", 30.0)]
    {
        let advice = advised(&overlapping(design));
        let choices = advice.runners_up.iter().chain([recommended(&advice)]);
        for result in choices.filter_map(|choice| choice.result.as_ref()) {
            assert_eq!(result.messages.enqueued, copies, "{design}: {}", result.name);
        }
        assert_eq!(
            advice
                .notes
                .iter()
                .any(|note| matches!(note, Note::LeftOut { design, .. } if design == "plain")),
            !design.is_empty()
        );
    }
}

#[test]
fn a_choice_that_needs_a_fast_broker_does_not_survive_doubling_its_costs() {
    let text = |cost| {
        format!(
            "duration = '5s'\n[broker]\nprofile = 'ideal'\ncost.receive = '{cost}'\n\
             [[producer]]\nname = 'p'\nrate = '100/s'\narrivals = 'constant'\n[[consumer]]\nname = 'c'"
        )
    };
    for (cost, expected) in [("1ms", [true, true]), ("8ms", [true, false])] {
        let advice = advised(&text(cost));
        let checks = &advice.recommendation().unwrap().cost_checks;
        let survives = Vec::from_iter(checks.iter().map(CostCheck::survives));
        assert_eq!(survives, expected, "{cost}");
    }
}

#[test]
fn a_later_design_is_the_start_where_nothing_works_from_the_first() {
    let text = "duration = '1s'\n[broker]\nprofile = 'ideal'\n\
        [[producer]]\nname = 'p'\nrate = '10/s'\narrivals = 'constant'\nproperties.n = { cycle = [1, 2] }\n\
        [[consumer]]\nname = 'c'\nselector = 'n = 1'\n[[consumer]]\nname = 'rest'\nenabled = false\n\
        [[design]]\nname = 'gap'\n[[design]]\nname = 'whole'\nconsumer.rest.enabled = true";
    assert_eq!(recommended(&advised(text)).name, "whole");
    assert!(
        advise(&file(text), Some("gap"), Aim::CHEAPEST, &Progress::default())
            .unwrap()
            .outcome
            .is_err()
    );
}

#[test]
fn the_idle_time_after_a_trace_does_not_dilute_its_load() {
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("t.csv");
    let rows = String::from_iter((0..=100).map(|n| format!("{},1\n", f64::from(n) / 20.0)));
    std::fs::write(&trace, format!("time,n\n{rows}")).unwrap();
    let trace = crate::text::toml_string(trace.to_str().unwrap());
    // Each keeps 2.5 instances busy for 5 s.
    for (second_start, instances) in [("20s", 3), ("0s", 6)] {
        let advice = advised(&format!(
            "duration = '60s'\n[broker]\nprofile = 'ideal'\n\
             [[producer]]\nname = 'a'\ntrace = {trace}\n\
             [[producer]]\nname = 'b'\ntrace = {trace}\nstart = '{second_start}'\n\
             [[consumer]]\nname = 'c'\nservice = '125ms'"
        ));
        assert_eq!(recommended(&advice).instances, instances, "{second_start}");
    }
}

/// Three consumers, of which `rare` has too few messages to fill a page while it is away.
const THREE: &str = "duration = '4s'
    stress.length = '2s'
    broker.page_size = 20
    producer = [{ name = 'p', rate = '50/s', arrivals = 'constant', properties.n.cycle = [1, 2, 1, 2, 1, 2, 1, 2, 1, 3] }]
    consumer = [
        { name = 'one', selector = 'n = 1', service = '35ms' },
        { name = 'two', selector = 'n = 2', service = '1ms' },
        { name = 'rare', selector = 'n = 3', service = '1ms' },
    ]
    objective = [{ within = '200ms' }]";

#[test]
fn it_buys_headroom_and_isolation_only_when_asked() {
    let cheapest = advised(THREE);
    assert_eq!((recommended(&cheapest).instances, recommended(&cheapest).destinations), (3, 1));
    let advice = advised_for(THREE, USUAL);
    let best = recommended(&advice);
    assert_eq!((best.counts["one"], best.destinations), (2, 3));
    assert!(best.headroom.as_ref().unwrap().times >= 1.25);
    let frontier = json(&advice)["frontier"].take();
    for (instances, destinations, breaks_objective) in [(3, 3, false), (4, 1, true), (4, 3, false)]
    {
        let is_expected = |point: &Json| {
            point["instances"] == instances
                && point["destinations"] == destinations
                && point["breaks_objective"] == breaks_objective
        };
        assert!(frontier.as_array().unwrap().iter().any(is_expected), "{frontier}");
    }
}

#[test]
fn consumers_share_a_queue_where_their_objectives_bear_an_outage() {
    assert_eq!(recommended(&advised_for(&THREE.replace("200ms", "5s"), USUAL)).destinations, 1);
}

#[test]
fn where_no_layout_isolates_it_says_which_trouble_spreads() {
    let advice = advised_for(
        &format!("broker.total_memory = '40KiB'\nbroker.when_full = 'block'\n{THREE}"),
        USUAL,
    );
    let Err(Obstacle::Breach { breach, .. }) = &advice.outcome else { panic!("{}", advice.text()) };
    assert!(breach.trouble.kind == StressKind::Offline && breach.trouble.subject == "one");
    assert!(json(&advice)["frontier"][0].is_object());
}

#[test]
fn allowing_one_kind_of_loss_allows_no_other_and_an_allowed_loss_is_told() {
    let text = |kind: &str| {
        format!(
            "duration = '4s'
            producer = [{{ name = 'p', rate = '100/s', arrivals = 'constant', ttl = '200ms' }}]
            consumer = [{{ name = 'c', prefetch = 1, service = '35ms' }}]
            objective = [{{ metric = 'messages.{kind}', max = 100 }}]"
        )
    };
    assert_eq!(recommended(&advised(&text("rejected"))).instances, 4);
    let advice = advised(&text("expired"));
    assert_eq!(recommended(&advice).instances, 3);
    let reasons = json(&advice)["reasons"].to_string();
    assert!(reasons.contains("expired"), "{reasons}");
}

#[test]
fn a_run_that_is_too_short_is_lengthened() {
    // With four the p99 is 23.6 s in the long run, and about 6 s in the first minute.
    let advice = advised(
        "duration = '60s'
        broker.profile = 'ideal'
        producer = [{ name = 'p', rate = '3.8/s' }]
        consumer = [{ name = 'c', prefetch = 1, service.exponential = '1s' }]
        objective = [{ metric = 'latency_ms.p99', max = '12s' }]",
    );
    assert_eq!(recommended(&advice).instances, 5);
}

#[test]
fn it_finds_a_prefetch_between_one_and_ten() {
    // Prefetch 1 idles for a round trip, and a long buffer leaves messages behind a slow one.
    let advice = advised(
        "duration = '30s'
        broker.network_delay = '5ms'
        producer = [{ name = 'p', rate = '400/s' }]
        consumer = [{ name = 'c', service.lognormal = { mean = '10ms', sd = '15ms' } }]
        objective = [{ metric = 'latency_ms.p99', max = 135 }]",
    );
    let best = recommended(&advice);
    assert_eq!((best.instances, best.changed_settings[0].value.as_str()), (6, "2"));
}

#[test]
fn the_progress_ends_at_what_it_announced() {
    let progress = Progress::default();
    advise(&file(THREE), None, USUAL, &progress).unwrap();
    let (done, expected) = progress.steps();
    assert!(done > 0 && done == expected, "{done} of {expected}");
}
