//! How often the verdict and the intervals are right, over many seeds.
//!
//! `cargo run --release --example verdict_rates [SEEDS] [ROW]`

use brokersim::ScenarioFile;
use brokersim::result::RunResult;

const EQUAL: &str = include_str!("../tests/data/verdict/equal-designs.toml");
/// M/M/4 with a mean service time of a second, on a broker that costs nothing.
const QUEUE: &str = include_str!("../tests/data/verdict/too-short.toml");

type Test = Box<dyn Fn(&RunResult) -> bool>;
/// What a row is about, its scenario and changes, and what it counts.
type Row = (String, &'static str, Vec<String>, Vec<(&'static str, Test)>);

fn main() -> brokersim::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let seeds = arguments.next().map_or(100, |it| it.parse().expect("SEEDS is a number"));
    let only = arguments.next().unwrap_or_default();
    for (name, scenario, changes, tests) in rows().into_iter().filter(|row| row.0.contains(&only)) {
        let mut counts = vec![0; tests.len()];
        for seed in 1..=seeds {
            let mut file = ScenarioFile::from_toml(scenario, "scenario.toml")?;
            for change in changes.iter().chain([&format!("seed={seed}")]) {
                let (key, value) = change.split_once('=').expect("a change has a value");
                file.set(key, value)?;
            }
            let result = brokersim::run(&file.check()?)?;
            counts
                .iter_mut()
                .zip(&tests)
                .for_each(|(count, test)| *count += u32::from(test.1(&result)));
        }
        let found = tests.iter().zip(counts).map(|((what, _), count)| format!("{what} {count}"));
        println!("| {name} | of {seeds}: {} |", Vec::from_iter(found).join(", "));
    }
    Ok(())
}

fn rows() -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::new();
    for replications in [1, 2, 5, 20] {
        let has_winner: Test = Box::new(|it| it.verdict.best.is_some());
        let changes = vec![format!("replications={replications}")];
        rows.push((
            format!("equal designs, {replications} replications"),
            EQUAL,
            changes,
            vec![("a winner", has_winner)],
        ));
    }
    // A service time of 37 ms in place of 35 makes the mean latency about 20% longer.
    for (whom, consumer) in [("all ten consumers", "*"), ("one consumer of ten", "c1")] {
        let slower = format!("design.by-b.consumer.{consumer}.service={{ exponential = '37ms' }}");
        let is_right: Test = Box::new(|it| it.verdict.best.as_deref() == Some("by-a"));
        rows.push((
            format!("20% slower for {whom}"),
            EQUAL,
            vec![slower],
            vec![("the right winner", is_right)],
        ));
    }
    for load in [0.5, 0.95, 1.05] {
        let tests: Vec<(_, Test)> = vec![
            ("unstable", Box::new(|it| it.designs[0].unstable)),
            ("settled", Box::new(|it| it.designs[0].settled)),
        ];
        rows.push((
            format!("a minute at load {load}"),
            QUEUE,
            vec![format!("producer.p.rate={}/s", 4.0 * load)],
            tests,
        ));
    }
    for load in [0.5, 0.8, 0.9, 0.95] {
        let covers = |path: &'static str, exact_s: f64| -> Test {
            Box::new(move |it| {
                let [low, high] = it.designs[0].intervals[path];
                (low..=high).contains(&(exact_s * 1e3))
            })
        };
        let (mean, p99) = closed_forms(load);
        let tests = vec![
            ("the mean covered", covers("latency_ms.mean", mean)),
            ("the p99 covered", covers("latency_ms.p99", p99)),
        ];
        let changes = [
            "duration=auto".into(),
            "objective=[]".into(),
            format!("producer.p.rate={}/s", 4.0 * load),
        ];
        rows.push((format!("auto at load {load}"), QUEUE, changes.into(), tests));
    }
    rows
}

/// The mean and the p99 of the time in an M/M/4 queue, in mean service times.
fn closed_forms(load: f64) -> (f64, f64) {
    let blocking =
        (1..=4).fold(1.0, |it, servers| 4.0 * load * it / (f64::from(servers) + 4.0 * load * it));
    let (waits, spare) = (blocking / (1.0 - load + load * blocking), 4.0 * (1.0 - load));
    let longer_than =
        |time: f64| (-time).exp() + waits * ((-spare * time).exp() - (-time).exp()) / (1.0 - spare);
    let (p99, _) = (0..60).fold((0.0, 1e3), |(low, high), _| {
        let middle = f64::midpoint(low, high);
        if longer_than(middle) > 0.01 { (middle, high) } else { (low, middle) }
    });
    (1.0 + waits / spare, p99)
}
