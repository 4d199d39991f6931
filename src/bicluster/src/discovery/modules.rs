//! Modules: rows that follow one activity, `x[i, j] = level[i] + weight[i] * activity[j]`, with
//! weights of either sign. A module's columns are those where its activity stands apart.

use matrix::algebra::{add_scaled, combine, dot};
use matrix::parallel::try_map;
use matrix::{Control, Result};

use super::background::Background;
use super::score::{Agreement, SIGNIFICANT};
use super::seeds::spectrum::Spectrum;
use super::{Candidate, Source, score};
use crate::state::constraints::Constraints;
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;
use crate::statistics::factors::varimax;
use crate::statistics::means::classes;
use crate::statistics::splits::{beyond_gap, both_tails, standings, upper_class, upper_component};

/// The splits of the columns that give classes.
const SPLITS: usize = 12;
/// The numbers of leading factors that are also rotated on their own.
const PROGRAMMES: [usize; 4] = [2, 4, 8, 16];
/// With few columns a broad seed needs many rows to be significant, so its bar falls in steps.
const BARS: [f32; 4] = [1.0, 0.7, 0.5, 0.35];
/// A module with this share of the columns splits them in half.
const HALF: f32 = 0.4;
/// Rows that are high in a larger share of the columns are lowered in the rest.
const MOST: f32 = 0.53;
/// Rows of opposite signs follow one activity if their activities correlate this well.
const MIRRORED: f32 = 0.6;

pub struct Modules<'a> {
    pub background: &'a Background,
    pub constraints: &'a Constraints,
    pub control: &'a Control,
}

/// An activity, and the rows' loadings on it unless those are just their products with it.
pub struct Seed {
    pub source: Source,
    pub activity: Vec<f32>,
    pub loadings: Option<Vec<f32>>,
}

impl Modules<'_> {
    /// The rotated factors: all of them, and a few leading ones, in which related
    /// factors stay together as one programme. Then classes of columns, such as subtypes.
    pub fn seeds(&self, spectrum: &Spectrum) -> Result<Vec<Seed>> {
        let (all, width) = (spectrum.loadings.len(), self.background.shape[Axis::Columns]);
        let counts = (1..=all).rev().filter(|&n| n == all || PROGRAMMES.contains(&n));
        let rotations = try_map(counts, self.control, |count| {
            let mut loadings = spectrum.loadings[..count].to_vec();
            varimax(&mut loadings, self.control);
            loadings
        })?;
        let mut seeds = Vec::new();
        for loadings in rotations {
            let left_out = all - loadings.len();
            let source = if left_out == 0 { Source::Factor } else { Source::Programme(left_out) };
            let activities = combine(&loadings, self.background.rows(), self.control)?;
            let seed = |(activity, loadings)| Seed { source, activity, loadings: Some(loadings) };
            seeds.extend(activities.into_iter().zip(loadings).map(seed));
        }
        for class in classes(&spectrum.column_points(), SPLITS, self.control)? {
            if (self.constraints.min_size[Axis::Columns]..=width / 2).contains(&class.len()) {
                let mut activity = vec![0.0; width];
                class.into_iter().for_each(|column| activity[column] = 1.0);
                seeds.push(Seed { source: Source::Class, activity, loadings: None });
            }
        }
        Ok(seeds)
    }

    /// The modules of seeds and of clusters of rows, in order of claim.
    pub fn grow(&self, seeds: Vec<Seed>, clusters: Vec<Vec<usize>>) -> Result<Vec<Candidate>> {
        let activities: Vec<_> = seeds.iter().map(|seed| &seed.activity[..]).collect();
        let products = combine(&activities, self.background.rows().t(), self.control)?;
        let of_seed = |(seed, products): (_, Vec<_>)| self.of_seed(seed, &products);
        let mut modules = try_map(seeds.iter().zip(products), self.control, of_seed)?.concat();
        let of_clusters = try_map(clusters, self.control, |rows| {
            let rows = Members::new(self.background.shape[Axis::Rows], rows);
            self.module(Source::Cluster, &activity(self.background, &rows), rows)
        })?;
        modules
            .extend(of_clusters.into_iter().flatten().filter(|module| module.score > SIGNIFICANT));
        modules.sort_by(|a, b| a.source.cmp(&b.source).then(b.score.total_cmp(&a.score)));
        Ok(modules)
    }

    /// The rows that stand out on a seed: as one module, or as one for each sign.
    fn of_seed(&self, seed: &Seed, products: &[f32]) -> Vec<Candidate> {
        let correlations = products.iter().zip(&self.background.lengths).map(|(a, b)| a / b);
        let by_loadings = || standings(seed.loadings.as_deref().unwrap_or(products));
        let standings = beyond_gap(correlations.collect()).unwrap_or_else(by_loadings);
        let bars = if seed.source == Source::Factor { &BARS[..1] } else { &BARS };
        let members = |signs: &[f32]| {
            let beyond = |bar| {
                let rows = (0..).zip(&standings).filter(|r| signs.iter().any(|s| s * r.1 >= bar));
                Members::signed(standings.len(), rows.map(|(row, &standing)| (row, standing < 0.0)))
            };
            let holds = |rows: &Members| score::module(self.background, rows) > SIGNIFICANT;
            bars.iter().copied().map(beyond).find(holds)
        };
        let side = |sign| {
            let rows = members(&[sign])?;
            let of_rows = (seed.source != Source::Class).then(|| activity(self.background, &rows));
            self.module(seed.source, of_rows.as_ref().unwrap_or(&seed.activity), rows)
        };
        match members(&[1.0, -1.0]).and_then(|rows| self.module(seed.source, &seed.activity, rows))
        {
            Some(whole) if self.constraints.inverted_rows && self.is_one(&whole) => vec![whole],
            _ => [1.0, -1.0].into_iter().filter_map(side).collect(),
        }
    }

    /// Whether the upright and the inverted rows are one module. They are two if they follow
    /// different activities, or if each group is raised in its own half of the columns.
    fn is_one(&self, Candidate { members: PerAxis([rows, columns]), .. }: &Candidate) -> bool {
        let [a, b] = [1.0, -1.0].map(|sign| {
            let side = rows.iter().filter(|&row| rows.sign(row) == sign);
            Agreement::new(side.map(|row| self.background.unit_row(row, sign)))
        });
        let between = dot(&a.total, &b.total) / (a.rows * b.rows);
        let too_few = b.rows < self.constraints.min_size[Axis::Rows] as f32;
        (columns.count() as f32) < HALF * self.background.shape[Axis::Columns] as f32
            && (too_few || between > MIRRORED * (a.product * b.product).sqrt())
    }

    /// The rows with the columns where they are active, if there are enough of both. A factor rests
    /// near zero and is then active to any degree; other activities have two classes alike.
    fn module(&self, source: Source, activity: &[f32], mut rows: Members) -> Option<Candidate> {
        let (width, PerAxis([min_rows, min_columns])) = (activity.len(), self.constraints.min_size);
        let split = if source == Source::Factor { upper_component } else { upper_class };
        let tails = if source == Source::Factor { both_tails(activity) } else { None };
        let high = Members::new(width, split(activity, min_columns.min(width / 2))?);
        let low = Members::new(width, (0..width).filter(|&column| !high.contains(column)));
        let mut sides = if rows.prefer_upright() { [low, high] } else { [high, low] };
        if sides[0].count() as f32 > MOST * width as f32 {
            sides.reverse();
        }
        let mut choices = tails.map(|tails| Members::new(width, tails)).into_iter().chain(sides);
        let columns = choices.find(|columns| columns.count() >= min_columns)?;
        let score = score::module(self.background, &rows);
        (rows.count() >= min_rows).then_some(Candidate {
            members: PerAxis([rows, columns]),
            score,
            source,
        })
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
