//! Summaries of a sample. All skip NaN, and give NaN if nothing else is there.

use num_traits::Float;

/// The median distance of a normal value from its mean, in standard deviations.
const QUARTILE: f32 = 0.6745;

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

/// The positions of `(value, position)` pairs, from the lowest value to the highest.
pub fn sorted_order(pairs: impl Iterator<Item = (f32, usize)>) -> Vec<usize> {
    // Integers sort faster: with these bits flipped, they are in the order of the floats.
    let key = |(value, position): (f32, usize)| {
        let bits = value.to_bits();
        let ordered = if value.is_sign_negative() { !bits } else { bits | 1 << 31 };
        u64::from(ordered) << 32 | position as u64
    };
    let mut keys: Vec<u64> = pairs.filter(|pair| !pair.0.is_nan()).map(key).collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| key as u32 as usize).collect()
}

/// The commonest value, if it makes up at least `share` of the values and occurs `least` times.
pub fn commonest(values: &[f32], share: f32, least: usize) -> Option<f32> {
    let mut bits: Vec<u32> =
        values.iter().filter(|x| !x.is_nan()).map(|x| (x + 0.0).to_bits()).collect();
    bits.sort_unstable();
    let longest = bits.chunk_by(|a, b| a == b).max_by_key(|run| run.len())?;
    let enough = least.max((share * values.len() as f32) as usize);
    (longest.len() >= enough).then(|| f32::from_bits(longest[0]))
}

/// The positions above the cut that leaves two classes of at least `least` values with the least
/// variance within them (Otsu 1979). `None` if there is no such cut.
pub fn upper_class(values: &[f32], least: usize) -> Option<Vec<usize>> {
    above_best_cut(values, least, |[low, high]| low.scatter + high.scatter)
}

/// The same for two normal classes with sizes and variances of their own, such as a narrow one at
/// rest and a wide one that is active (Kittler and Illingworth 1986).
pub fn upper_component(values: &[f32], least: usize) -> Option<Vec<usize>> {
    // Each variance is shrunk towards the pooled one, as if by this many more values.
    let prior = f64::from(2.0);
    let pw = f64::from(0.5);
    above_best_cut(values, least, |classes| {
        let pooled = (classes[0].scatter + classes[1].scatter) / values.len() as f64;
        let variance = |class: &Class| (class.scatter + prior * pooled) / (class.count + prior);
        classes
            .iter()
            .map(|class| {
                class.count * (variance(class).max(1e-30).ln() - 2.0 * pw * class.count.ln())
            })
            .sum()
    })
}

struct Class {
    count: f64,
    scatter: f64,
}

fn above_best_cut(
    values: &[f32],
    least: usize,
    cost: impl Fn([Class; 2]) -> f64,
) -> Option<Vec<usize>> {
    let order = sorted_order(values.iter().copied().zip(0..));
    let centre = f64::from(mean(values.iter().copied()));
    let centred = |rank: usize| f64::from(values[order[rank]]) - centre;
    let all_squares: f64 = (0..order.len()).map(|rank| centred(rank).powi(2)).sum();
    let (mut total, mut squares, mut best) = (0.0, 0.0, (f64::INFINITY, None));
    for below in 1..order.len() {
        (total, squares) = (total + centred(below - 1), squares + centred(below - 1).powi(2));
        if below.min(order.len() - below) >= least && all_squares > 0.0 {
            let class = |count: usize, squares| Class {
                count: count as f64,
                scatter: squares - total * total / count as f64,
            };
            let cost =
                cost([class(below, squares), class(order.len() - below, all_squares - squares)]);
            if cost < best.0 {
                best = (cost, Some(below));
            }
        }
    }
    best.1.map(|below| order[below..].to_vec())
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
