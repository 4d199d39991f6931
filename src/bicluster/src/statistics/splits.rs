//! Which values of a sample stand apart from the rest.

use matrix::algebra::dot;

use super::{QUARTILE, mean, median, sorted, sorted_order, variance};

/// Each class's variance is shrunk towards the pooled one, as if by this many more values.
const PRIOR_VALUES: f64 = 2.0;
/// A value stands out beyond this many standard deviations of all the values...
const OUTSTANDING: f32 = 4.0;
/// ...or, if such values are so many that they set that deviation, this many of the others'.
const CLEAR_OF_THE_REST: f32 = 3.0;
/// Two classes are apart if their means differ by this many times the sum of their deviations.
const GAP: f32 = 2.5;
/// The bulk is at rest if a tail lies this many of its deviations away, on average.
const AT_REST: f32 = 5.0;
/// A normal sample that is cut off at `BULK_REACH` deviations keeps `BULK_KEPT` of that deviation.
const BULK_REACH: f32 = 2.5;
const BULK_KEPT: f32 = 0.955;

/// The positions above the cut that leaves two classes of at least `least` values with the least
/// variance within them (Otsu 1979). `None` if there is no such cut.
pub fn upper_class(values: &[f32], least: usize) -> Option<Vec<usize>> {
    above_best_cut(values, least, within_classes)
}

fn within_classes([low, high]: [Class; 2]) -> f64 {
    low.scatter + high.scatter
}

/// The same for two normal classes with sizes and variances of their own, such as a narrow one at
/// rest and a wide one that is active (Kittler and Illingworth 1986). The sizes count half as
/// much as in their criterion, which would too readily cut off a lone outlier.
pub fn upper_component(values: &[f32], least: usize) -> Option<Vec<usize>> {
    above_best_cut(values, least, |classes| {
        let pooled = (classes[0].scatter + classes[1].scatter) / values.len() as f64;
        let variance =
            |class: &Class| (class.scatter + PRIOR_VALUES * pooled) / (class.count + PRIOR_VALUES);
        classes
            .iter()
            .map(|class| class.count * (variance(class).max(1e-30).ln() - class.count.ln()))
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
    let sorted: Vec<f32> = order.iter().map(|&at| values[at]).collect();
    best_cut(&sorted, least, cost).map(|below| order[below..].to_vec())
}

/// How many of the `sorted` values lie below the cut of least `cost`.
fn best_cut(sorted: &[f32], least: usize, cost: impl Fn([Class; 2]) -> f64) -> Option<usize> {
    let centre = f64::from(mean(sorted.iter().copied()));
    let centred = |rank: usize| f64::from(sorted[rank]) - centre;
    let all_squares: f64 = (0..sorted.len()).map(|rank| centred(rank).powi(2)).sum();
    let (mut total, mut squares, mut best) = (0.0, 0.0, (f64::INFINITY, None));
    for below in 1..sorted.len() {
        (total, squares) = (total + centred(below - 1), squares + centred(below - 1).powi(2));
        if below.min(sorted.len() - below) >= least && all_squares > 0.0 {
            let class = |count: usize, squares| Class {
                count: count as f64,
                scatter: squares - total * total / count as f64,
            };
            let cost =
                cost([class(below, squares), class(sorted.len() - below, all_squares - squares)]);
            if cost < best.0 {
                best = (cost, Some(below));
            }
        }
    }
    best.1
}

/// The positions far from the median on either side, if each side has a quarter of them and
/// stands clear of the rest.
pub fn both_tails(values: &[f32]) -> Option<Vec<usize>> {
    let centre = median(values.iter().copied());
    let sizes: Vec<f32> = values.iter().map(|x| (x - centre).abs()).collect();
    let tails = upper_component(&sizes, 2)?;
    let bulk = Distances::new(values).bulk;
    let is_clear = |above: bool| {
        let side = tails.iter().filter(|&&at| (values[at] > centre) == above).map(|&at| sizes[at]);
        4 * side.clone().count() >= tails.len() && mean(side) > AT_REST * bulk
    };
    (is_clear(true) && is_clear(false)).then_some(tails)
}

/// The values in units of the least size that lies above a clear gap in their sizes, if any.
pub fn beyond_gap(values: &[f32]) -> Option<Vec<f32>> {
    let sizes: Vec<f32> = values.iter().map(|x| x.abs()).collect();
    let least = above_gap(&sizes)?;
    Some(values.iter().map(|x| x / least).collect())
}

pub fn has_two_levels(values: &[f32]) -> bool {
    above_gap(values).is_some()
}

/// The least value of the upper class, if a clear gap parts it from the lower.
fn above_gap(values: &[f32]) -> Option<f32> {
    let sorted = sorted(values.iter().copied());
    let (low, high) = sorted.split_at(best_cut(&sorted, 1, within_classes)?);
    let centre = |class: &[f32]| mean(class.iter().copied());
    let spread = |class: &[f32]| variance(class.iter().copied()).sqrt();
    (centre(high) - centre(low) > GAP * (spread(high) + spread(low))).then_some(high[0])
}

/// The values in units of half their mean size, if a clear gap around zero parts the two signs.
pub fn clear_of_zero(values: &[f32]) -> Option<Vec<f32>> {
    let sizes = values.iter().map(|x| x.abs());
    let (size, spread) = (mean(sizes.clone()), variance(sizes).sqrt());
    (size > 2.0 * GAP * spread).then(|| values.iter().map(|x| 2.0 * x / size).collect())
}

/// Each value's distance from the median, in units of the distance at which it clearly stands out.
pub fn standings(values: &[f32]) -> Vec<f32> {
    let distances = Distances::new(values);
    distances.in_units(values, distances.clear_bar())
}

/// The same, in units of the distance at which it is likely to be one of those that stand out.
pub fn likely_standings(values: &[f32]) -> Vec<f32> {
    let distances = Distances::new(values);
    distances.in_units(values, distances.likely_bar())
}

/// The distances of a sample's values from their median.
struct Distances {
    centre: f32,
    sorted: Vec<f32>,
    /// The deviation of the sample's normal bulk.
    bulk: f32,
}

impl Distances {
    fn new(values: &[f32]) -> Self {
        let centre = median(values.iter().copied());
        let sorted = sorted(values.iter().map(|x| (x - centre).abs()));
        let refined = |spread: f32, _| {
            root_mean_square(&sorted[..sorted.partition_point(|&size| size <= BULK_REACH * spread)])
                / BULK_KEPT
        };
        let bulk = (0..4).fold(sorted.get(sorted.len() / 2).map_or(0.0, |x| x / QUARTILE), refined);
        Self { centre, sorted, bulk }
    }

    /// The distance at which a value clearly stands out.
    fn clear_bar(&self) -> f32 {
        let cut = best_cut(&self.sorted, 1, within_classes);
        let upper = cut.map_or(f32::INFINITY, |below| self.sorted[below]);
        (OUTSTANDING * root_mean_square(&self.sorted)).min(upper.max(CLEAR_OF_THE_REST * self.bulk))
    }

    /// The distance at which a value is likelier to be one of those that stand out than one of the
    /// bulk. Those beyond the clear bar stand for a second normal class, so the more they are, the
    /// lower this bar is. Going on to fit that class by EM gave worse biclusters on real data.
    fn likely_bar(&self) -> f32 {
        let (bulk, clear) = (self.bulk, self.clear_bar());
        let from = |least: f32| &self.sorted[self.sorted.partition_point(|&size| size < least)..];
        let (high, all) = (from(clear), self.sorted.len());
        let centre = mean(high.iter().copied());
        let spread = variance(high.iter().copied()).sqrt().max(bulk);
        // The distances fold the bulk in two, which doubles its density.
        let odds = 0.5 * high.len() as f32 / (all - high.len()) as f32 * bulk / spread;
        let is_likely =
            |&x: &f32| 2.0 * odds.ln() + (x / bulk).powi(2) > ((x - centre) / spread).powi(2);
        from(clear.min(BULK_REACH * bulk)).iter().copied().find(is_likely).unwrap_or(clear)
    }

    /// Each of the values' signed distance, in units of `bar`.
    fn in_units(&self, values: &[f32], bar: f32) -> Vec<f32> {
        values.iter().map(|x| (x - self.centre) / bar.max(f32::MIN_POSITIVE)).collect()
    }
}

fn root_mean_square(values: &[f32]) -> f32 {
    (dot(values, values) / values.len() as f32).sqrt()
}
