//! Textbook statistics that know nothing of biclusters.
//!
//! The summaries of a sample skip NaN, and give NaN if nothing else is there.

pub mod density;
pub mod factors;
pub mod linkage;
pub mod means;
pub mod spectrum;
pub mod splits;

use num_traits::Float;

/// The median distance of a normal value from its mean, in standard deviations.
const QUARTILE: f32 = 0.6745;
/// From about this many values, a radix sort is the faster.
const RADIX_SORTED: usize = 200;
/// The share of their variance below which what is left of rows is rounding error.
pub const ROUNDING: f32 = 0.02;

pub fn mean<T: Float>(values: impl IntoIterator<Item = T>) -> T {
    let numbers = values.into_iter().filter_map(|x| x.to_f64()).filter(|x| !x.is_nan());
    let (total, count) = numbers.fold((0.0, 0.0), |(total, count), x| (total + x, count + 1.0));
    T::from(total / count).unwrap_or(T::nan())
}

/// The mean squared distance from the mean.
pub fn variance(values: impl Iterator<Item = f32> + Clone) -> f32 {
    let centre = mean(values.clone());
    mean(values.map(|x| (x - centre).powi(2)))
}

pub fn median<T: Float>(values: impl IntoIterator<Item = T>) -> T {
    let mut numbers: Vec<T> = values.into_iter().collect();
    numbers.retain(|x| !x.is_nan());
    if numbers.is_empty() {
        return T::nan();
    }
    let (middle, even) = (numbers.len() / 2, numbers.len().is_multiple_of(2));
    let order = |a: &T, b: &T| a.partial_cmp(b).expect("there is no NaN");
    let (lower, &mut upper, _) = numbers.select_nth_unstable_by(middle, order);
    let below = lower.iter().copied().reduce(T::max).filter(|_| even).unwrap_or(upper);
    below + (upper - below) / (T::one() + T::one())
}

/// The standard deviation of normal values around zero, from their median size.
pub fn robust_spread(values: impl IntoIterator<Item = f32>) -> f32 {
    median(values.into_iter().map(f32::abs)) / QUARTILE
}

/// Estimates moved towards their mean by the share of their variance that is `error` (James-Stein).
pub fn shrunk(estimates: impl Iterator<Item = f32> + Clone, error: f32) -> Vec<f32> {
    let centre = mean(estimates.clone());
    let kept = (1.0 - error / variance(estimates.clone())).max(0.0);
    estimates.map(|x| centre + kept * (x - centre)).collect()
}

/// A value and its position in one integer that sorts by value, and faster than a float does.
pub fn sort_key((value, position): (f32, usize)) -> u64 {
    let bits = value.to_bits();
    let ordered = if value.is_sign_negative() { !bits } else { bits | 1 << 31 };
    u64::from(ordered) << 32 | position as u64
}

pub fn position_of(key: u64) -> usize {
    key as u32 as usize
}

/// The positions of `(value, position)` pairs, from the lowest value to the highest.
pub fn sorted_order(pairs: impl Iterator<Item = (f32, usize)>) -> Vec<usize> {
    let mut keys: Vec<u64> = pairs.filter(|pair| !pair.0.is_nan()).map(sort_key).collect();
    if keys.len() < RADIX_SORTED {
        keys.sort_unstable();
    } else {
        radsort::sort_by_key(&mut keys, |key| (key >> 32) as u32);
    }
    keys.into_iter().map(position_of).collect()
}

/// The values that are not NaN, from the lowest to the highest.
pub fn sorted(values: impl Iterator<Item = f32>) -> Vec<f32> {
    let mut sorted: Vec<f32> = values.collect();
    sorted.retain(|x| !x.is_nan());
    if sorted.len() < RADIX_SORTED {
        sorted.sort_unstable_by(f32::total_cmp);
    } else {
        radsort::sort(&mut sorted);
    }
    sorted
}

/// The commonest value, if it makes up at least `share` of the values and occurs `least` times.
pub fn commonest(values: &[f32], share: f32, least: usize) -> Option<f32> {
    let enough = least.max((share * values.len() as f32) as usize);
    let bits = values.iter().filter(|x| !x.is_nan()).map(|x| (x + 0.0).to_bits());
    // Only the values in a bucket that holds enough need sorting, and usually there are none.
    let bucket = |bits: u32| (bits.wrapping_mul(0x9E37_79B1) >> 24) as usize;
    let mut counts = [0; 256];
    bits.clone().for_each(|bits| counts[bucket(bits)] += 1);
    let mut bits: Vec<u32> = bits.filter(|&bits| counts[bucket(bits)] >= enough).collect();
    bits.sort_unstable();
    let longest = bits.chunk_by(|a, b| a == b).max_by_key(|run| run.len())?;
    (longest.len() >= enough).then(|| f32::from_bits(longest[0]))
}

/// Keeps the `count` items of highest worth, highest first.
pub fn keep_best<T>(items: &mut Vec<T>, count: usize, worth: impl Fn(&T) -> f32) {
    let order = |a: &T, b: &T| worth(b).total_cmp(&worth(a));
    if items.len() > count {
        items.select_nth_unstable_by(count, order);
        items.truncate(count);
    }
    items.sort_unstable_by(order);
}

/// The log of the number of ways to choose `count` of `length`.
pub fn choices(length: usize, count: usize) -> f32 {
    let log_factorial = |n: usize| libm::lgamma(n as f64 + 1.0);
    (log_factorial(length) - log_factorial(count) - log_factorial(length - count)) as f32
}

/// The cost of saying how many of `length` lines are members, and which.
pub fn naming_cost(length: usize, count: usize) -> f32 {
    choices(length, count) + (count as f32).ln_1p()
}
