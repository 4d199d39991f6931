//! Vector instructions: the choice of a set, made once at run time, and arithmetic on it.

mod lanes;
mod sums;

use std::sync::LazyLock;

pub use lanes::{IntoLanes, LANES, Lanes, ROUNDER, exp, run};
pub use pulp::{Arch, Scalar, Simd};
pub use sums::{if_specified, sum, sum_pairs};

pub use crate::with_simd;

static ARCH: LazyLock<Arch> = LazyLock::new(|| match std::env::var("GINGHAM_SIMD").as_deref() {
    Ok("baseline") => Arch::Scalar,
    #[cfg(target_arch = "x86_64")]
    Ok("avx2") => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
    _ => Arch::new(),
});

/// The widest instruction set of this processor, unless `GINGHAM_SIMD` is `avx2` or `baseline`.
#[inline]
pub fn arch() -> Arch {
    *ARCH
}

/// Calls `body` under [`arch`]. The bound makes a closure literal `FnOnce` alone: any other kind is
/// called through a shim, which is not inlined and so misses the wider instructions.
#[inline(always)]
pub fn dispatch<T>(body: impl FnOnce() -> T) -> T {
    arch().dispatch(body)
}

/// Runs a block compiled for [`arch`]. What it calls must be `#[inline(always)]` to benefit.
#[macro_export]
macro_rules! vectorised {
    ($body:expr) => {
        $crate::simd::dispatch(
            #[inline(always)]
            || $body,
        )
    };
}
