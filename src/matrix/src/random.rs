//! Random numbers keyed by what they are for, so that no result depends on scheduling.

use rand::SeedableRng;

/// A generator whose output is fixed across releases.
pub type Generator = rand_xoshiro::Xoshiro256PlusPlus;

/// The generator of item `key` (a row, a restart) under `seed`.
#[inline]
pub fn stream(seed: u64, key: u64) -> Generator {
    // An odd multiplier spreads neighbouring keys; seeding then mixes them with SplitMix64.
    Generator::seed_from_u64(seed ^ key.wrapping_mul(0xD6E8_FEB8_6659_FD93).rotate_left(32))
}
