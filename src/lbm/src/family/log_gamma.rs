//! The logarithm and the log-gamma function, where merging and greedy moves spend their time.
//!
//! Each has a form that is plain arithmetic, so that loops over it vectorise. They take positive numbers.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use matrix::vectorised;

/// `ln(2 pi) / 2`.
pub const HALF_LN_TAU: f64 = 0.918_938_533_204_672_8;

#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut sum = coefficients[N - 1];
    for at in (0..N - 1).rev() {
        sum = sum * x + coefficients[at];
    }
    sum
}

/// `x = 2^e m` with `m` within a factor of `sqrt(2)` of 1, and `ln m = 2 atanh((m - 1) / (m + 1))`.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    // The number whose last 52 bits are its integer part.
    const WHOLE: f64 = (1u64 << 52) as f64;
    const ATANH: [f64; 10] = {
        let (mut terms, mut at) = ([0.0; 10], 0);
        while at < 10 {
            terms[at] = 2.0 / (2 * at + 1) as f64;
            at += 1;
        }
        terms
    };
    let pivot = FRAC_1_SQRT_2.to_bits();
    let shifted = x.to_bits().wrapping_add(1f64.to_bits() - pivot);
    let power = f64::from_bits(WHOLE.to_bits() | shifted >> 52) - (WHOLE + 1023.0);
    let mantissa = f64::from_bits((shifted & ((1 << 52) - 1)) + pivot);
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    power * LN_2 + z * polynomial(z * z, ATANH)
}

/// Exact to double precision from 8 on.
#[inline(always)]
fn stirling(x: f64) -> f64 {
    const TERMS: [f64; 6] =
        [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0, 1.0 / 1188.0, -691.0 / 360_360.0];
    let inverse = x.recip();
    (x - 0.5) * ln(x) - x + HALF_LN_TAU + inverse * polynomial(inverse * inverse, TERMS)
}

#[inline]
pub fn lgamma(x: f64) -> f64 {
    if x < 16.0 { libm::lgamma(x) } else { stirling(x) }
}

/// A form of [`lgamma`] that vectorises, and whose error on small numbers is up to 3e-14.
#[inline(always)]
pub fn vector_lgamma(x: f64) -> f64 {
    // Gamma(x) = Gamma(x + 8) / (x (x + 1) ... (x + 7)), and (x + i) (x + 7 - i) = ends + i (7 - i).
    let ends = x * (x + 7.0);
    let steps = ln(ends * (ends + 6.0) * ((ends + 10.0) * (ends + 12.0)));
    let (x, steps) = if x < 8.0 { (x + 8.0, steps) } else { (x, 0.0) };
    stirling(x) - steps
}

/// `totals += sign * ln Gamma(shape + counts)`.
pub fn add_lgammas(totals: &mut [f64], sign: f64, shape: f64, counts: &[f64]) {
    on_vectors(
        totals,
        counts,
        #[inline(always)]
        |total, [count]| total + sign * vector_lgamma(shape + count),
    );
}

/// Maps each of `totals`, with its number in each of `N` such `lines`, a whole vector at a time.
#[inline(always)]
pub fn on_vectors<const N: usize>(
    totals: &mut [f64],
    lines: &[f64],
    map: impl Fn(f64, [f64; N]) -> f64,
) {
    const LANES: usize = 8;
    let padded = |values: &[f64]| match values.first_chunk() {
        Some(&whole) => whole,
        None => std::array::from_fn(|lane| values.get(lane).copied().unwrap_or(0.0)),
    };
    vectorised!(for first in (0..totals.len()).step_by(LANES) {
        let lines: [[f64; LANES]; N] =
            std::array::from_fn(|at| padded(&lines[at * totals.len() + first..]));
        let (mut mapped, rest) = (padded(&totals[first..]), &mut totals[first..]);
        for (lane, total) in mapped.iter_mut().enumerate() {
            let mut numbers = [0.0; N];
            numbers.iter_mut().zip(&lines).for_each(|(to, line)| *to = line[lane]);
            *total = map(*total, numbers);
        }
        match rest.first_chunk_mut() {
            Some(whole) => *whole = mapped,
            None => rest.copy_from_slice(&mapped[..rest.len()]),
        }
    });
}

#[test]
fn the_vector_forms_match_the_library() {
    for x in (-2000..2000).map(|step| 1.03f64.powi(step)).chain([1e-300, 1.0, 2.0, 8.0, 1e300]) {
        approx::assert_relative_eq!(ln(x), x.ln(), max_relative = 1e-15);
        approx::assert_relative_eq!(
            vector_lgamma(x),
            libm::lgamma(x),
            epsilon = 3e-14,
            max_relative = 3e-15
        );
    }
}
