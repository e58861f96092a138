//! The event queue at a steady size: take the next event, and schedule another.

use brokersim::internals::Events;
use divan::Bencher;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;
use rand_xoshiro::Xoshiro256PlusPlus;

const MEAN_DELAY_NS: u64 = 1_000_000;
/// Drawn beforehand, so that drawing is not timed; too many for a branch predictor to learn.
const DELAYS: usize = 1 << 16;
const PENDING: [u64; 3] = [10, 1_000, 100_000];

#[divan::bench(args = PENDING, sample_size = 100_000)]
fn random_delay(bencher: Bencher, pending: u64) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let draw = |_| (rng.sample::<f64, _>(Exp1) * MEAN_DELAY_NS as f64) as u64;
    let delays: Vec<u64> = (0..DELAYS).map(draw).collect();
    let mut delays = delays.iter().copied().cycle();
    bencher.bench_local(holding(pending, move |events, event| {
        events.schedule(delays.next().expect("a cycle has no end"), event);
    }));
}

#[divan::bench(args = PENDING, sample_size = 100_000)]
fn constant_delay(bencher: Bencher, pending: u64) {
    bencher.bench_local(holding(pending, |events, event| events.schedule(MEAN_DELAY_NS, event)));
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
