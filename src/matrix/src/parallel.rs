//! Parallel loops whose result is the same on any number of threads.
//!
//! They use the caller's thread pool and run in sequence outside one: rayon's global pool
//! would hang after `fork`.

use std::ops::Range;

use rayon::prelude::*;

use crate::{Control, Result};

fn in_pool() -> bool {
    rayon::current_thread_index().is_some()
}

/// Maps pieces of `range` and combines the results along a tree that `range` and `grain` fix.
///
/// Pieces hold at most `grain` items and are cut at multiples of it.
pub fn map_reduce<T: Send>(
    range: Range<usize>,
    grain: usize,
    map: &(impl Fn(Range<usize>) -> T + Sync),
    reduce: &(impl Fn(T, T) -> T + Sync),
) -> T {
    let (first, last) = (range.start / grain, range.end.div_ceil(grain));
    if last <= first + 1 {
        return map(range);
    }
    let middle = first.midpoint(last) * grain;
    let left = || map_reduce(range.start..middle, grain, map, reduce);
    let right = || map_reduce(middle..range.end, grain, map, reduce);
    let (left, right) = if in_pool() { rayon::join(left, right) } else { (left(), right()) };
    reduce(left, right)
}

/// Maps each item, keeping their order.
pub fn map<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    map: impl Fn(I) -> T + Sync + Send,
) -> Vec<T> {
    if in_pool() {
        items.into_iter().collect::<Vec<_>>().into_par_iter().map(map).collect()
    } else {
        items.into_iter().map(map).collect()
    }
}

/// [`map`], which stops at an interruption.
pub fn try_map<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    control: &Control,
    work: impl Fn(I) -> T + Sync + Send,
) -> Result<Vec<T>> {
    let mapped = map(items, |item| control.check().ok().map(|()| work(item)));
    control.check().map(|()| mapped.into_iter().flatten().collect())
}
