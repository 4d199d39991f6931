//! Sums over slices, written so that the compiler can vectorise them.

use std::ops::Add;

use super::LANES;

/// The sum of `term(x)`, in an order that is the same for every instruction set.
#[inline(always)]
pub fn sum<T: Copy + Default + Add<Output = T>>(values: &[T], term: impl Fn(T) -> T) -> T {
    sum_pairs(values, values, |x, _| term(x))
}

/// The sum of `term(a, b)` over two slices of one length.
#[inline(always)]
pub fn sum_pairs<T: Copy + Default + Add<Output = T>>(
    a: &[T],
    b: &[T],
    term: impl Fn(T, T) -> T,
) -> T {
    let ((chunks, rest), (other_chunks, other_rest)) =
        (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut totals = [T::default(); LANES];
    for (a, b) in chunks.iter().zip(other_chunks) {
        for l in 0..LANES {
            totals[l] = totals[l] + term(a[l], b[l]);
        }
    }
    rest.iter().zip(other_rest).fold(total(totals), |total, (&a, &b)| total + term(a, b))
}

/// Kept out of line: inlined, it leads the compiler to split the callers' vectors into pairs.
#[inline(never)]
pub fn total<T: Copy + Add<Output = T>>(mut lanes: [T; LANES]) -> T {
    for half in [8, 4, 2, 1] {
        for l in 0..half {
            lanes[l] = lanes[l] + lanes[l + half];
        }
    }
    lanes[0]
}

/// `x`, or zero where `cell` is missing.
#[inline(always)]
pub fn if_specified(cell: f32, x: f32) -> f32 {
    if cell.is_nan() { 0.0 } else { x }
}
