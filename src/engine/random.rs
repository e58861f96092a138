//! Random streams keyed by name, so that one stream's use never moves another.

use rand::SeedableRng;
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

/// The generator behind every stream. It gives the same numbers on every platform.
pub(crate) type Rng = Xoshiro256PlusPlus;

/// A node in a tree of seeds: `Seed::new(1).nth(replication).named("shop").named("status")`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Seed(u64);

impl Seed {
    pub fn new(seed: u64) -> Self {
        Self(mix(seed))
    }

    pub fn named(self, name: &str) -> Self {
        name.bytes().fold(self.nth(name.len() as u64), |seed, byte| seed.nth(byte.into()))
    }

    pub fn nth(self, index: u64) -> Self {
        Self(mix(self.0 ^ index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)))
    }

    /// The seed as a number, to key other seeds by.
    pub fn bits(self) -> u64 {
        self.0
    }

    /// A generator for a long stream.
    pub fn stream(self) -> Rng {
        Rng::seed_from_u64(self.0)
    }

    /// A generator that costs nothing to start, for the few draws that belong to one message.
    pub fn draws(self) -> SplitMix64 {
        SplitMix64::seed_from_u64(self.0)
    }
}

/// The SplitMix64 finaliser: a bijection in which every input bit reaches every output bit.
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
