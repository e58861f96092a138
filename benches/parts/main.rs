//! Criterion benchmarks of the parts: `cargo bench --bench parts [-- FILTER]`.

mod dispatcher;
mod engine;
#[path = "../common/selectors.rs"]
mod selectors;

use criterion::Criterion;

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    engine::bench(&mut criterion);
    dispatcher::bench(&mut criterion);
    evaluations(&mut criterion);
    criterion.final_summary();
}

fn evaluations(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("selector");
    for case in selectors::Case::ALL {
        group.bench_function(case.name(), |bencher| bencher.iter_custom(|count| case.time(count)));
    }
    group.finish();
}
