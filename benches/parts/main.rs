//! Benchmarks of the parts: `cargo bench --bench parts [-- FILTER]`.

mod dispatcher;
mod engine;
#[path = "../common/selectors.rs"]
mod selectors;

use divan::Bencher;
use divan::counter::ItemsCount;
use selectors::Case;

/// Enough in one sample to hide the parsing of the selector.
const EVALUATIONS: u64 = 1_000_000;

fn main() {
    divan::main();
}

#[divan::bench(args = Case::ALL.map(Case::name))]
fn selector(bencher: Bencher, name: &str) {
    let case = Case::ALL.into_iter().find(|case| case.name() == name).expect("one of the cases");
    bencher.counter(ItemsCount::new(EVALUATIONS)).bench_local(|| case.time(EVALUATIONS));
}
