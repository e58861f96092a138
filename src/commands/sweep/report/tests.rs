use super::*;
use crate::analysis::{Lab, Progress};
use crate::commands::sweep::grid::{Grid, Request};
use crate::commands::sweep::{Shard, Sweep};
use crate::scenario::ScenarioFile;

/// Each instance takes 100 messages a second.
const WORKERS: &str = "duration = '5s'\nbroker.profile = 'ideal'\n\
    [[producer]]\nname = 'p'\nrate = '50/s'\narrivals = 'constant'\nproperties.n = { cycle = [1, 2, 3, 4] }\n\
    [[consumer]]\nname = 'c'\nservice = '10ms'\n";
const TWO_DESIGNS: &str =
    "[[design]]\nname = 'small'\n[[design]]\nname = 'large'\nconsumer.c.count = 3\n";

/// The terminal's text on one line, and the names of the page's charts.
fn report(rest: &str) -> (String, Vec<String>) {
    let file = ScenarioFile::from_toml(&format!("{WORKERS}{rest}"), "a.toml").unwrap();
    let grid = Grid::new(file, Request::default()).unwrap();
    let progress = Progress::default();
    let lab = Lab::new(&progress);
    let sweep = Sweep::check(&grid, &lab.traces).unwrap();
    let result = sweep.run(&lab, Shard::WHOLE, None).result;
    let view = View::new(&grid, &sweep.scenario, &result);
    let mut charts = Vec::new();
    for chart in view.page().charts() {
        assert!(!chart.svg().contains("NaN"), "{}", chart.name);
        charts.push(chart.name.clone());
    }
    (Vec::from_iter(view.text().split_whitespace()).join(" "), charts)
}

#[test]
fn the_crossover_is_put_in_words() {
    let cases = [
        (
            format!("{TWO_DESIGNS}[sweep]\n'producer.p.rate' = ['200/s', '50/s', '800/s']"),
            "- At 50/s, use `small`. - At 200/s, use `large`. \
             - At 800/s, nothing that was tried keeps up: `c` is overloaded.",
        ),
        (
            "[sweep]\n'producer.p.rate' = ['50/s', '250/s']\n'consumer.c.count' = [1, 2, 3, 4]".to_owned(),
            "At 50/s, use count = 1. At 250/s, use count = 3.",
        ),
        (
            "[sweep]\n'consumer.c.service' = ['10ms', '30ms']".to_owned(),
            "With `service` at 10ms, `single` works. With `service` at 30ms, `single` is unstable: `c` is overloaded.",
        ),
        (
            "[[design]]\nname = 'd'\nlayout = 'split'\nby = 'n'\n[sweep]\n'design.d.buckets' = [1, 2, 4]".to_owned(),
            "Use 1 to 4 queues.",
        ),
    ];
    for (rest, expected) in cases {
        let (text, _) = report(&rest);
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn an_unstable_point_has_no_latency() {
    let (text, charts) = report("[sweep]\n'producer.p.rate' = ['50/s', '500/s']");
    assert!(text.contains("50/s 10 ms 500/s unstable"), "{text}");
    assert!(!charts.iter().any(|name| name.ends_with("-map") || name.ends_with("-density")));
}

#[test]
fn one_unstable_consumer_is_named_and_hides_no_other() {
    let (text, charts) = report(
        "selector = 'n > 1'\n[[consumer]]\nname = 'slow'\nselector = 'n = 1'\nservice = '1s'\n\
         [sweep]\n'producer.p.rate' = ['40/s', '80/s']",
    );
    for phrase in [
        "40/s unstable: slow",
        "p99 latency of c ─",
        "40/s 10 ms 80/s 10 ms",
        "`slow` is overloaded",
    ] {
        assert!(text.contains(phrase), "{phrase}: {text}");
    }
    assert_eq!(charts[0], "latency-of-consumer-1");
}

#[test]
fn further_axes_become_panels_and_a_failed_point_a_gap() {
    let axes = "[sweep]\n'design.d.buckets' = [1, 4, 0]\n'producer.p.rate' = ['50/s', '80/s']\nseed = [1, 2]";
    let (text, charts) =
        report(&format!("[[design]]\nname = 'd'\nlayout = 'split'\nby = 'n'\n{axes}"));
    for phrase in
        ["Partial: 8 of 12 points", "seed = 2 0 no result", "Failed at design.d.buckets=0"]
    {
        assert!(text.contains(phrase), "{phrase}: {text}");
    }
    for name in ["winners", "latency-map", "threads-by-density"] {
        assert!(charts.iter().any(|chart| chart == name), "{name}");
    }
}

#[test]
fn an_axis_that_does_not_do_what_it_seems_to_is_named() {
    let rates = "[sweep]\n'producer.p.rate' = ['10/s', '200/s']";
    let fixed = "[[design]]\nname = 'fixed'\nproducer.p.rate = '5/s'\n";
    let rush = "[[producer]]\nname = 'q'\nschedule = [{ at = '0s', rate = '1/s' }, { at = '1s', rate = '9/s' }]\n";
    let cases = [
        (format!("{fixed}{rates}"), "─ Varying `producer.p.rate` changed nothing. - Every"),
        (
            format!("{TWO_DESIGNS}{fixed}{rates}"),
            "─ Varying `producer.p.rate` changed nothing in `fixed`.",
        ),
        (
            "[sweep]\n'broker.max_depth' = [500, 900]".to_owned(),
            "`broker.max_depth` changed nothing.",
        ),
        (
            format!("{rush}[sweep]\n'producer.q.rate' = ['1/s', '2/s']"),
            "or closed loop of `q` with a steady rate.",
        ),
    ];
    for (rest, expected) in cases {
        let (text, _) = report(&rest);
        assert!(text.contains(expected), "{text}");
    }
    for rest in [
        format!("{rush}{rates}"),
        format!("{TWO_DESIGNS}[sweep]\n'design.small.consumer.c.count' = [1, 2]"),
    ] {
        let (text, _) = report(&rest);
        assert!(!text.contains("changed nothing") && !text.contains("steady"), "{text}");
    }
}

#[test]
fn a_winner_that_loses_messages_is_said_to() {
    let (text, _) = report(
        "selector = 'n < 4'\n[[design]]\nname = 'own'\nlayout = 'per-consumer'\n\
         [sweep]\n'producer.p.rate' = ['20/s', '40/s']",
    );
    assert!(text.contains("In 2 of 2 comparisons, even the best loses messages."), "{text}");
}
