//! Arithmetic written so that the compiler can vectorise it.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};
use std::ops::Add;

use crate::grid::LANES;

/// The sum of `term(x)`, in an order that is the same for every instruction set.
#[inline(always)]
pub fn sum<T: Copy, S: Copy + Default + Add<Output = S>>(values: &[T], term: impl Fn(T) -> S) -> S {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut totals = [S::default(); LANES];
    for chunk in chunks {
        for l in 0..LANES {
            totals[l] = totals[l] + term(chunk[l]);
        }
    }
    rest.iter().fold(total(totals), |total, &x| total + term(x))
}

#[inline(always)]
pub fn total<S: Copy + Add<Output = S>>(mut lanes: [S; LANES]) -> S {
    for half in [8, 4, 2, 1] {
        for l in 0..half {
            lanes[l] = lanes[l] + lanes[l + half];
        }
    }
    lanes[0]
}

/// An array whose every lane is `value(lane)`.
#[inline(always)]
pub fn lanes<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; LANES] {
    let mut lanes = [T::default(); LANES];
    for (l, lane) in lanes.iter_mut().enumerate() {
        *lane = value(l);
    }
    lanes
}

/// `x`, or zero where `cell` is missing.
#[inline(always)]
pub fn if_specified(cell: f32, x: f32) -> f32 {
    if cell.is_nan() { 0.0 } else { x }
}

/// The smaller of two numbers, or `b` if `a` is NaN: one instruction, unlike `f32::min`.
#[inline(always)]
pub fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
pub fn greater(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// Adding this leaves a small number's nearest integer in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// The nearest integer to `x`, from 0 to 2^22.
#[inline(always)]
pub fn nearest(x: f32) -> u32 {
    (x + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits())
}

/// `e^x` to five digits, with `x` held between -40 and 40.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let power = lesser(greater(x, -40.0), 40.0) * LOG2_E;
    let rounded = power + ROUNDER;
    let r = (power - (rounded - ROUNDER)) * LN_2;
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (0.167_9 + r * 0.041_9)));
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23))
}

/// The logarithm of a positive normal number, to within 1e-5.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    let power = (x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32) >> 23;
    let mantissa = f32::from_bits(x.to_bits().wrapping_sub((power << 23) as u32));
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    power as f32 * LN_2 + z * (2.0 + z * z * (2.0 / 3.0 + z * z * 0.4))
}

/// `ln(1 + e^x)`.
#[inline(always)]
pub fn softplus(x: f32) -> f32 {
    greater(x, 0.0) + ln(1.0 + exp(-x.abs()))
}

/// The sum of `term(a, b)` over two slices of one length.
#[inline(always)]
pub fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((chunks, rest), (other_chunks, other_rest)) =
        (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut totals = [0.0; LANES];
    for (a, b) in chunks.iter().zip(other_chunks) {
        totals = lanes(|l| totals[l] + term(a[l], b[l]));
    }
    rest.iter().zip(other_rest).fold(total(totals), |total, (&a, &b)| total + term(a, b))
}

#[inline(always)]
pub fn largest(values: &[f32]) -> f32 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut best =
        values.last_chunk().copied().unwrap_or_else(|| lanes(|l| rest[l.min(rest.len() - 1)]));
    for chunk in chunks {
        best = lanes(|l| greater(chunk[l], best[l]));
    }
    for half in [8, 4, 2, 1] {
        for l in 0..half {
            best[l] = greater(best[l], best[l + half]);
        }
    }
    best[0]
}
