//! Arithmetic written so that the compiler can vectorise it.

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
