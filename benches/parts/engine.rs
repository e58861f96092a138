//! The event queue at a steady size: take the next event, and schedule another.

use brokersim::internals::Events;
use criterion::{BenchmarkId, Criterion};
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;
use rand_xoshiro::Xoshiro256PlusPlus;

const MEAN_DELAY_NS: u64 = 1_000_000;
/// Drawn beforehand, so that drawing is not timed; too many for a branch predictor to learn.
const DELAYS: usize = 1 << 16;

pub fn bench(criterion: &mut Criterion) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let draw = |_| (rng.sample::<f64, _>(Exp1) * MEAN_DELAY_NS as f64) as u64;
    let delays: Vec<u64> = (0..DELAYS).map(draw).collect();

    let mut group = criterion.benchmark_group("engine");
    for pending in [10, 1_000, 100_000] {
        let mut delays = delays.iter().copied().cycle();
        let mut random = holding(pending, move |events, event| {
            events.schedule(delays.next().expect("a cycle has no end"), event);
        });
        group.bench_function(BenchmarkId::new("random delay", pending), |it| it.iter(&mut random));

        let mut constant = holding(pending, |events, event| events.schedule(MEAN_DELAY_NS, event));
        group.bench_function(BenchmarkId::new("constant delay", pending), |it| {
            it.iter(&mut constant)
        });
    }
    group.finish();
}

/// One step of a queue that always holds `pending` events.
fn holding(pending: u64, mut schedule: impl FnMut(&mut Events, u64)) -> impl FnMut() -> u64 {
    let mut events = Events::default();
    (0..pending).for_each(|event| schedule(&mut events, event));
    move || {
        let event = events.advance().expect("each event taken is put back");
        schedule(&mut events, event);
        event
    }
}
