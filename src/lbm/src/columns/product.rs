//! Products of small matrices, whose operands are already in cache and need no packing.

use matrix::simd;
use pulp::{Simd, WithSimd};

/// The lines of the right operand, and of the result, are padded to a multiple of this.
pub const PADDING: usize = 8;

/// A matrix whose cell `(i, k)` is `values[i * steps[0] + k * steps[1]]`.
#[derive(Clone, Copy)]
pub struct Strided<'a> {
    pub values: &'a [f64],
    pub steps: [usize; 2],
}

/// `out += left * right`, where `right` and `out` have lines of this `length`.
pub fn add_product(left: Strided<'_>, right: &[f64], length: usize, out: &mut [f64]) {
    if !right.is_empty() {
        simd::arch().dispatch(Product { left, right, length, out });
    }
}

struct Product<'a> {
    left: Strided<'a>,
    right: &'a [f64],
    length: usize,
    out: &'a mut [f64],
}

/// The rows of a tile. With three vectors each, it fills sixteen registers.
const ROWS: usize = 4;

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (vectors, mut at) = (self.length / S::F64_LANES, 0);
        while at < vectors {
            at += match vectors - at {
                1 => self.strip::<S, 1>(simd, at),
                2 | 4 => self.strip::<S, 2>(simd, at),
                _ => self.strip::<S, 3>(simd, at),
            };
        }
    }
}

impl Product<'_> {
    #[inline(always)]
    fn strip<S: Simd, const N: usize>(&mut self, simd: S, at: usize) -> usize {
        let (Strided { values, steps }, vectors) = (self.left, self.length / S::F64_LANES);
        let (right, rows) = (S::as_simd_f64s(self.right).0, self.out.len() / self.length);
        let reach = (right.len() / vectors - 1) * steps[1] + 1;
        for (tile, out) in S::as_mut_simd_f64s(self.out).0.chunks_mut(ROWS * vectors).enumerate() {
            // A tile that overhangs repeats the last row, and drops the result.
            let mut left: [&[f64]; ROWS] = [&[]; ROWS];
            for (i, left) in left.iter_mut().enumerate() {
                *left = &values[(tile * ROWS + i).min(rows - 1) * steps[0]..][..reach];
            }
            let mut totals = [[simd.splat_f64s(0.0); N]; ROWS];
            for (k, line) in right.chunks_exact(vectors).enumerate() {
                for (totals, left) in totals.iter_mut().zip(left) {
                    let factor = simd.splat_f64s(left[k * steps[1]]);
                    for (total, &term) in totals.iter_mut().zip(&line[at..][..N]) {
                        *total = simd.mul_add_e_f64s(factor, term, *total);
                    }
                }
            }
            for (out, totals) in out.chunks_exact_mut(vectors).zip(totals) {
                for (out, total) in out[at..][..N].iter_mut().zip(totals) {
                    *out = simd.add_f64s(*out, total);
                }
            }
        }
        N
    }
}
