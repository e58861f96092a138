//! Writes the trace that `workloads/trace.toml` replays.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;
use rand_xoshiro::Xoshiro256PlusPlus;

pub const ROWS_PER_S: f64 = 8_000.0;
const REGIONS: [&str; 4] = ["eu", "us", "apac", "latam"];

/// Orders that arrive as a Poisson stream, with two text and two numeric properties.
pub fn write(path: &Path, rows: u64) -> io::Result<()> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut out = BufWriter::new(File::create(path)?);
    writeln!(out, "time,status,region,customer,amount")?;
    let mut seconds = 0.0;
    for _ in 0..rows {
        seconds += rng.sample::<f64, _>(Exp1) / ROWS_PER_S;
        let status = match rng.random_range(0..100) {
            0..5 => "refund",
            5..35 => "unpaid",
            _ => "paid",
        };
        let region = REGIONS[rng.random_range(0..REGIONS.len())];
        let (customer, cents) = (rng.random_range(1..=50_000), rng.random_range(100..100_000));
        let (whole, fraction) = (cents / 100, cents % 100);
        writeln!(out, "{seconds:.6},{status},{region},{customer},{whole}.{fraction:02}")?;
    }
    // Otherwise the kernel would write it out while a run is being timed.
    out.into_inner()?.sync_all()
}
