//! Modules: rows that follow one activity, `x[i, j] = level[i] + weight[i] * activity[j]`, with
//! weights of either sign. A module's columns are those where its activity stands apart.

use matrix::algebra::{add_scaled, combine, dot};
use matrix::parallel::try_map;
use matrix::{Control, Result};

use super::background::Background;
use super::score::{Agreement, SIGNIFICANT};
use super::seeds::classes::classes;
use super::seeds::spectrum::{Spectrum, varimax};
use super::{Candidate, Source, score};
use crate::state::constraints::Constraints;
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;
use crate::statistics::{mean, median, robust_spread, upper_class, variance};

/// Members have loadings beyond this many standard deviations of all the loadings...
const OUTSTANDING: f32 = 4.0;
/// ...or, if they are so many that they set that deviation, this many of the others'.
const CLEAR_OF_THE_REST: f32 = 3.0;

/// Two classes are apart if their means differ by this many times the sum of their deviations.
const GAP: f32 = 2.5;
/// With few columns it takes many rows to be significant, so that limit is lowered in these steps.
const REACHES: [f32; 4] = [1.0, 0.7, 0.5, 0.35];
/// A module with this share of the columns splits them in half.
const HALF: f32 = 0.4;
/// Rows of opposite signs follow one activity if their activities correlate this well.
const MIRRORED: f32 = 0.6;
/// Fewer inverted rows cannot be a module of their own.
const FEWEST_APART: usize = 3;

pub struct Modules<'a> {
    pub background: &'a Background,
    pub constraints: &'a Constraints,
    pub control: &'a Control,
}

impl Modules<'_> {
    /// The modules of rotated factors: all of them, and the leading 2, 4, 8 and so on, in which
    /// related factors stay together as one programme.
    pub fn of_factors(&self, spectrum: &Spectrum) -> Result<Vec<Candidate>> {
        let all = spectrum.loadings.len();
        let counts = std::iter::once(all)
            .chain((1..usize::BITS).rev().map(|power| 1 << power).filter(|&count| count < all));
        let rotations = try_map(counts, self.control, |count| {
            let mut loadings = spectrum.loadings[..count].to_vec();
            varimax(&mut loadings, self.control);
            loadings
        })?;
        let sources = rotations.iter().flat_map(|loadings| {
            let count = loadings.len();
            vec![if count == all { Source::Factor } else { Source::Programme(all - count) }; count]
        });
        let loadings = rotations.concat();
        let activities = combine(&loadings, self.background.rows(), self.control)?;
        self.of_seeds(sources.collect(), Some(loadings), activities)
    }

    /// The rows that mark each class of columns.
    pub fn of_classes(&self, spectrum: &Spectrum) -> Result<Vec<Candidate>> {
        let width = self.background.shape[Axis::Columns];
        let mut classes = classes(spectrum, self.control)?;
        classes.retain(|class| {
            (self.constraints.min_size[Axis::Columns]..=width / 2).contains(&class.len())
        });
        let indicator = |class: Vec<usize>| {
            let mut indicator = vec![0.0; width];
            class.into_iter().for_each(|column| indicator[column] = 1.0);
            indicator
        };
        self.of_seeds(
            vec![Source::Class; classes.len()],
            None,
            classes.into_iter().map(indicator).collect(),
        )
    }

    pub fn of_clusters(&self, clusters: Vec<Vec<usize>>) -> Result<Vec<Candidate>> {
        let modules = try_map(clusters, self.control, |rows| {
            let rows = Members::new(self.background.shape[Axis::Rows], rows);
            let activity = activity(self.background, &rows);
            self.module(Source::Cluster, rows, &activity)
        })?;
        Ok(modules.into_iter().flatten().collect())
    }

    /// The modules of activities. Unless they are given, loadings are the rows' products with them.
    pub fn of_seeds(
        &self,
        sources: Vec<Source>,
        loadings: Option<Vec<Vec<f32>>>,
        activities: Vec<Vec<f32>>,
    ) -> Result<Vec<Candidate>> {
        let products = combine(&activities, self.background.rows().t(), self.control)?;
        let modules = try_map(
            sources.into_iter().zip(activities).enumerate(),
            self.control,
            |(at, (source, activity))| {
                let correlations: Vec<f32> = products[at]
                    .iter()
                    .zip(&self.background.lengths)
                    .map(|(product, length)| product / length)
                    .collect();
                let standings = beyond_gap(&correlations)
                    .unwrap_or_else(|| standings(&loadings.as_ref().unwrap_or(&products)[at]));
                let whole = self
                    .members(&standings, &[1.0, -1.0])
                    .and_then(|rows| self.module(source, rows, &activity));
                if let Some(whole) =
                    whole.filter(|whole| self.constraints.inverted_rows && self.is_one(whole))
                {
                    return vec![whole];
                }
                let side = |sign| {
                    let rows = self.members(&standings, &[sign])?;
                    let of_rows = self::activity(self.background, &rows);
                    self.module(
                        source,
                        rows,
                        if source == Source::Class { &activity } else { &of_rows },
                    )
                };
                [1.0, -1.0].into_iter().filter_map(side).collect()
            },
        )?;
        Ok(modules.into_iter().flatten().collect())
    }

    /// The rows of these signs that stand out, or as many more as it takes to be significant.
    fn members(&self, standings: &[f32], signs: &[f32]) -> Option<Members> {
        let beyond = |least: f32| {
            let rows = (0..standings.len())
                .filter(|&row| signs.iter().any(|sign| sign * standings[row] >= least));
            Members::signed(standings.len(), rows.map(|row| (row, standings[row] < 0.0)))
        };
        REACHES
            .into_iter()
            .map(beyond)
            .find(|rows| score::module(self.background, rows) > SIGNIFICANT)
    }

    /// Whether the upright and the inverted rows are one module. They are two if they follow
    /// different activities, or if each group is raised in its own half of the columns.
    fn is_one(&self, module: &Candidate) -> bool {
        let PerAxis([rows, columns]) = &module.members;
        let [a, b] = [1.0, -1.0].map(|sign| {
            let side = rows.iter().filter(|&row| rows.sign(row) == sign);
            Agreement::new(side.map(|row| self.background.ranks.row(row, sign)))
        });
        let between = || dot(&a.total, &b.total) / (a.rows * b.rows) as f32;
        let halves = columns.count() as f32 >= HALF * self.background.shape[Axis::Columns] as f32;
        !halves
            && (b.rows < FEWEST_APART
                || between() > MIRRORED * (a.covariance() * b.covariance()).sqrt())
    }

    /// The rows with the smaller of the two classes of their activity, if there are enough of both.
    fn module(&self, source: Source, mut rows: Members, activity: &[f32]) -> Option<Candidate> {
        let (width, least) = (activity.len(), self.constraints.min_size);
        (rows.count() >= least[Axis::Rows]).then_some(())?;
        let fewest = least[Axis::Columns].min(width / 2);
        let high = if source == Source::Factor {
            crate::statistics::upper_component(activity, fewest)
        } else {
            upper_class(activity, fewest)
        };
        let high = Members::new(width, high?);
        let low = Members::new(width, (0..width).filter(|&column| !high.contains(column)));
        let mostly_inverted = rows.prefer_upright();
        let [raised, lowered] = if mostly_inverted { [low, high] } else { [high, low] };
        let is_usual = raised.count() as f32 > 0.53 * width as f32;
        let fits = |side: &Members| side.count() >= least[Axis::Columns];
        let columns =
            if is_usual { [lowered, raised] } else { [raised, lowered] }.into_iter().find(fits)?;
        let score = score::module(self.background, &rows);
        Some(Candidate { members: PerAxis([rows, columns]), score, source })
    }
}

/// The mean of the signed rows, each at unit length.
pub fn activity(background: &Background, rows: &Members) -> Vec<f32> {
    let mut activity = vec![0.0; background.shape[Axis::Columns]];
    for row in rows.iter().filter(|&row| background.lengths[row] > 0.0) {
        let weight = rows.sign(row) / (background.lengths[row] * rows.count() as f32);
        add_scaled(&mut activity, weight, background.row(row));
    }
    activity
}

/// Each correlation in units of the least that lies above a clear gap, if there is one. That finds
/// a module of any size, where the rest are too few to set a standard.
fn beyond_gap(correlations: &[f32]) -> Option<Vec<f32>> {
    let sizes: Vec<f32> = correlations.iter().map(|r| r.abs()).collect();
    let least = sizes[upper_class(&sizes, 1)?[0]];
    let [high, low] = [true, false].map(|side| {
        sizes.iter().copied().filter(move |&size| !size.is_nan() && (size >= least) == side)
    });
    let spreads = variance(high.clone()).sqrt() + variance(low.clone()).sqrt();
    (mean(high) - mean(low) > GAP * spreads)
        .then(|| correlations.iter().map(|r| r / least).collect())
}

/// Each loading's distance from the usual one, in units of the distance at which it stands out.
pub fn standings(loadings: &[f32]) -> Vec<f32> {
    let centre = median(loadings.iter().copied());
    let sizes: Vec<f32> = loadings.iter().map(|loading| (loading - centre).abs()).collect();
    let spread_below = |limit: f32| {
        mean(sizes.iter().filter(|&&size| size <= limit).map(|size| size * size)).sqrt()
    };
    // A normal sample cut off at 2.5 standard deviations keeps 0.955 of that deviation.
    let rest = (0..4)
        .fold(robust_spread(sizes.iter().copied()), |rest, _| spread_below(2.5 * rest) / 0.955);
    let upper = upper_class(&sizes, 1).map_or(f32::INFINITY, |upper| sizes[upper[0]]);
    let limit =
        (OUTSTANDING * spread_below(f32::INFINITY)).min(upper.max(CLEAR_OF_THE_REST * rest));
    loadings.iter().map(|loading| (loading - centre) / limit.max(f32::MIN_POSITIVE)).collect()
}
