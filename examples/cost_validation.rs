//! Prints the cost table of `scenarios/costs/README.md`: `cargo run --release --example cost_validation`.
//!
//! Arguments such as `broker.cost.ack=5us` are set in every scenario, to try other constants.
//! With `broker.profile=artemis` it prints the table of that broker.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use brokersim::ScenarioFile;
use serde::Deserialize;

const SCENARIOS: [&str; 5] = ["load", "filters", "zombies", "copies", "queues"];

/// One pass of one experiment on the real broker.
#[derive(Deserialize)]
struct Pass {
    experiment: String,
    n: u32,
    cpu_us_per_message: f64,
    context_switches_per_message: f64,
    threads: Option<f64>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios/costs");
    let mut measured = BTreeMap::<String, Vec<Pass>>::new();
    let is_artemis = std::env::args().any(|it| it == "broker.profile=artemis");
    let passes = folder.join(if is_artemis { "measured-artemis.csv" } else { "measured.csv" });
    for pass in csv::Reader::from_path(passes)?.deserialize() {
        let pass: Pass = pass?;
        measured.entry(format!("{}-{}", pass.experiment, pass.n)).or_default().push(pass);
    }
    println!(
        "| experiment | µs measured | predicted | error | switches measured | predicted | threads measured | predicted | error |"
    );
    println!("| --- |{}", " ---: |".repeat(8));
    for name in SCENARIOS {
        let mut file = ScenarioFile::open(folder.join(name).with_extension("toml"))?;
        for argument in std::env::args().skip(1) {
            let (key, value) = argument.split_once('=').ok_or("arguments are KEY=VALUE")?;
            file.set(key, value)?;
        }
        for design in brokersim::run(&file.check()?)?.designs {
            let (Some(passes), broker) = (measured.get(&design.name), &design.broker) else {
                continue;
            };
            let mean = |figure: fn(&Pass) -> Option<f64>| {
                Some(passes.iter().map(figure).sum::<Option<f64>>()? / passes.len() as f64)
            };
            println!(
                "| {} | {} | {:.1} | {:.1} | {} |",
                design.name,
                compare(mean(|pass| Some(pass.cpu_us_per_message)), broker.cpu_us_per_message),
                mean(|pass| Some(pass.context_switches_per_message)).unwrap_or_default(),
                broker.context_switches / (design.messages.produced - design.messages.unsent),
                compare(mean(|pass| pass.threads), broker.threads),
            );
        }
    }
    Ok(())
}

fn compare(measured: Option<f64>, predicted: f64) -> String {
    measured.map_or(" | | ".into(), |measured| {
        format!("{measured:.0} | {predicted:.0} | {:+.0}%", (predicted / measured - 1.0) * 100.0)
    })
}
