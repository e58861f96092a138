//! Random streams keyed by name, so that one stream's use never moves another.

use std::convert::Infallible;

use rand::{SeedableRng, TryRng};
use rand_xoshiro::Xoshiro256PlusPlus;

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
    #[inline]
    pub fn draws(self) -> SplitMix64 {
        SplitMix64(self.0)
    }
}

/// Gives the numbers of `rand_xoshiro::SplitMix64`, whose constructor cannot be inlined from here
/// and would cost each message more than its draws.
pub(crate) struct SplitMix64(u64);

impl SplitMix64 {
    #[inline]
    fn step(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        self.0
    }
}

impl TryRng for SplitMix64 {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        let mut bits = self.step();
        bits = (bits ^ (bits >> 33)).wrapping_mul(0x62a9_d9ed_7997_05f5);
        bits = (bits ^ (bits >> 28)).wrapping_mul(0xcb24_d0a5_c88c_35b3);
        Ok((bits >> 32) as u32)
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(mix(self.step()))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        rand::rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}

/// The SplitMix64 finaliser: a bijection in which every input bit reaches every output bit.
#[inline]
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

#[cfg(test)]
mod tests {
    use rand::Rng as _;

    use super::*;

    #[test]
    fn a_messages_draws_are_those_of_the_reference_generator() {
        for seed in [0, 1, u64::MAX] {
            let mut ours = SplitMix64(seed);
            let mut reference = rand_xoshiro::SplitMix64::seed_from_u64(seed);
            for _ in 0..10 {
                assert_eq!(ours.next_u64(), reference.next_u64());
                assert_eq!(ours.next_u32(), reference.next_u32());
            }
        }
    }
}
