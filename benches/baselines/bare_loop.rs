//! The model of `workloads/mmc.toml` and nothing else: the yardstick for the simulator's speed.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use hdrhistogram::Histogram;
use rand::SeedableRng;
use rand_distr::{Distribution, Exp1};
use rand_xoshiro::Xoshiro256PlusPlus;

const SERVERS: usize = 10;
const MEAN_GAP_NS: f64 = 1e9 / 8_000.0;
const MEAN_SERVICE_NS: f64 = 1e6;
const LONGEST_LATENCY_NS: u64 = 60_000_000_000;

/// The latencies, in nanoseconds, of the messages that finish within `seconds`.
pub fn simulate(seconds: f64) -> Histogram<u64> {
    let end = (seconds * 1e9) as u64;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut draw = |mean_ns: f64| {
        let unit: f64 = Exp1.sample(&mut rng);
        (unit * mean_ns) as u64
    };
    let mut latencies = Histogram::new_with_max(LONGEST_LATENCY_NS, 3).expect("valid bounds");
    // Each message in service, as when it finishes and when it was sent.
    let mut serving = BinaryHeap::with_capacity(SERVERS);
    let mut waiting = VecDeque::new();
    // There is only ever one next arrival, so it needs no place in the heap.
    let mut arrival = draw(MEAN_GAP_NS);
    loop {
        match serving.peek() {
            Some(&Reverse((now, sent))) if now <= arrival.min(end) => {
                serving.pop();
                latencies.saturating_record(now - sent);
                if let Some(sent) = waiting.pop_front() {
                    serving.push(Reverse((now + draw(MEAN_SERVICE_NS), sent)));
                }
            }
            _ if arrival > end => return latencies,
            _ => {
                if serving.len() < SERVERS {
                    serving.push(Reverse((arrival + draw(MEAN_SERVICE_NS), arrival)));
                } else {
                    waiting.push_back(arrival);
                }
                arrival += draw(MEAN_GAP_NS);
            }
        }
    }
}

/// The model's exact mean latency, by Erlang's C formula.
pub fn erlang_c_latency_ms() -> f64 {
    let (servers, load) = (SERVERS as f64, MEAN_SERVICE_NS / MEAN_GAP_NS);
    let erlang_b = (1..=SERVERS).fold(1.0, |b, k| load * b / (k as f64 + load * b));
    let share_waiting = erlang_b / (1.0 - load / servers * (1.0 - erlang_b));
    MEAN_SERVICE_NS * (1.0 + share_waiting / (servers - load)) / 1e6
}
