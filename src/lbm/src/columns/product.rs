//! Products of small matrices, whose operands are already in cache and need no packing.

use matrix::simd;
use pulp::bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

/// A precision in which to multiply.
pub trait Real: Pod + Default {
    /// The lines of the right operand, and of the result, are padded to a multiple of this.
    const PADDING: usize = 64 / size_of::<Self>();

    type Vector<S: Simd>: Pod;

    /// `total + factor * term`.
    fn mul_add<S: Simd>(
        simd: S,
        factor: Self,
        term: Of<Self, S>,
        total: Of<Self, S>,
    ) -> Of<Self, S>;
}

type Of<T, S> = <T as Real>::Vector<S>;

impl Real for f32 {
    type Vector<S: Simd> = S::f32s;

    #[inline(always)]
    fn mul_add<S: Simd>(simd: S, factor: f32, term: S::f32s, total: S::f32s) -> S::f32s {
        simd.mul_add_e_f32s(simd.splat_f32s(factor), term, total)
    }
}

impl Real for f64 {
    type Vector<S: Simd> = S::f64s;

    #[inline(always)]
    fn mul_add<S: Simd>(simd: S, factor: f64, term: S::f64s, total: S::f64s) -> S::f64s {
        simd.mul_add_e_f64s(simd.splat_f64s(factor), term, total)
    }
}

/// A matrix whose cell `(i, k)` is `values[i * steps[0] + k * steps[1]]`.
#[derive(Clone, Copy)]
pub struct Strided<'a, T> {
    pub values: &'a [T],
    pub steps: [usize; 2],
}

/// `out += left * right`, where `right` and `out` have lines of this `length`.
pub fn add_product<T: Real>(left: Strided<'_, T>, right: &[T], length: usize, out: &mut [T]) {
    if !right.is_empty() {
        simd::arch().dispatch(Product { left, right, length, out });
    }
}

struct Product<'a, T> {
    left: Strided<'a, T>,
    right: &'a [T],
    length: usize,
    out: &'a mut [T],
}

impl<T: Real> WithSimd for Product<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (vectors, mut at) = (self.length * size_of::<T>() / size_of::<Of<T, S>>(), 0);
        while at < vectors {
            // A tile has sums enough to hide the wait for each, and fits sixteen registers.
            at += match vectors - at {
                1 => self.strip::<S, 8, 1>(simd, vectors, at),
                2 | 4 => self.strip::<S, 6, 2>(simd, vectors, at),
                _ => self.strip::<S, 4, 3>(simd, vectors, at),
            };
        }
    }
}

impl<T: Real> Product<'_, T> {
    #[inline(always)]
    fn strip<S: Simd, const ROWS: usize, const N: usize>(
        &mut self,
        simd: S,
        vectors: usize,
        at: usize,
    ) -> usize {
        let Strided { values, steps } = self.left;
        let right: &[Of<T, S>] = cast_slice(self.right);
        let reach = (right.len() / vectors - 1) * steps[1] + 1;
        for (tile, out) in cast_slice_mut(self.out).chunks_mut(ROWS * vectors).enumerate() {
            // A tile that overhangs repeats the last row, and drops the result.
            let last = out.len() / vectors - 1;
            let mut left: [&[T]; ROWS] = [&[]; ROWS];
            let mut totals: [[Of<T, S>; N]; ROWS] = [[Zeroable::zeroed(); N]; ROWS];
            for (i, (left, totals)) in left.iter_mut().zip(&mut totals).enumerate() {
                *left = &values[(tile * ROWS + i.min(last)) * steps[0]..][..reach];
                totals.copy_from_slice(&out[i.min(last) * vectors + at..][..N]);
            }
            for (k, line) in right.chunks_exact(vectors).enumerate() {
                for (totals, left) in totals.iter_mut().zip(left) {
                    for (total, &term) in totals.iter_mut().zip(&line[at..][..N]) {
                        *total = T::mul_add(simd, left[k * steps[1]], term, *total);
                    }
                }
            }
            for (out, totals) in out.chunks_exact_mut(vectors).zip(totals) {
                out[at..][..N].copy_from_slice(&totals);
            }
        }
        N
    }
}
