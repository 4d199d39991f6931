//! Modules: rows that follow one activity, `x[i, j] = level[i] + weight[i] * activity[j]`, with
//! weights of either sign. A module's columns are those where its activity stands apart.

use matrix::algebra::{add_scaled, combine, dot};
use matrix::parallel::try_map;
use matrix::{Control, Result};

use super::background::Background;
use super::score::{Agreement, Explained, SIGNIFICANT};
use super::{Candidate, Source};
use crate::state::constraints::Constraints;
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;
use crate::statistics::factors::{refit_sparse, varimax};
use crate::statistics::means::classes;
use crate::statistics::spectrum::Spectrum;
use crate::statistics::splits::{
    beyond_gap, both_tails, clear_of_zero, has_two_levels, likely_standings, standings,
    upper_class, upper_component,
};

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
    /// The modules whose activities are taken out of their rows before those are scored.
    pub given: &'a Explained<'a>,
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
            // A factor that every row follows is not sparse, and a rotation would only blur it.
            let is_universal = clear_of_zero(&self.correlations(&loadings[0])).is_some();
            varimax(&mut loadings[usize::from(is_universal)..], self.control);
            loadings
        })?;
        let mut seeds = Vec::new();
        for mut loadings in rotations {
            let left_out = all - loadings.len();
            let source = if left_out == 0 { Source::Factor } else { Source::Programme(left_out) };
            let mut activities = combine(&loadings, self.background.rows(), self.control)?;
            if source == Source::Factor {
                let (rows, standings) = (self.background.rows(), |l: &[f32]| self.on_factor(l));
                refit_sparse(rows, &mut loadings, &mut activities, standings, self.control)?;
            }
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
        let of_seed = |(seed, products): (_, &Vec<_>)| self.of_seed(seed, products);
        let found = try_map(seeds.iter().zip(&products), self.control, of_seed)?;
        let mut modules = found.concat();
        // Strong factors drown a weak one in the rows that they share, so a factor that gave no
        // module is scored again on what the others leave.
        let mut factors = Explained::new(self.background);
        for module in modules.iter().filter(|module| module.source == Source::Factor) {
            factors.add(&module.members[Axis::Rows]);
        }
        let on_rest = Modules { given: &factors, ..*self };
        let is_weak = |&at: &usize| seeds[at].source == Source::Factor && found[at].is_empty();
        let again = |at: usize| on_rest.of_seed(&seeds[at], &products[at]);
        modules.extend(try_map((0..seeds.len()).filter(is_weak), self.control, again)?.concat());
        let of_clusters = try_map(clusters, self.control, |rows| {
            let rows = Members::new(self.background.shape[Axis::Rows], rows);
            let score = Some(self.given.score(&rows)).filter(|&score| score > SIGNIFICANT)?;
            self.module(Source::Cluster, &activity(self.background, &rows), rows, score)
        })?;
        modules.extend(of_clusters.into_iter().flatten());
        modules.sort_by(|a, b| a.source.cmp(&b.source).then(b.score.total_cmp(&a.score)));
        Ok(modules)
    }

    /// The rows' correlations with an activity, up to a factor, from their products with it.
    fn correlations(&self, products: &[f32]) -> Vec<f32> {
        products.iter().zip(&self.background.lengths).map(|(a, b)| a / b).collect()
    }

    /// How far each row stands out on a factor. Nearly half of the rows are too many to stand out
    /// by their loadings, but a gap in the correlations still shows them. In a list of
    /// differential genes, that gap lies around zero.
    fn on_factor(&self, loadings: &[f32]) -> Vec<f32> {
        let (correlations, likely) = (self.correlations(loadings), likely_standings(loadings));
        let members = |standings: &[f32]| standings.iter().filter(|x| x.abs() >= 1.0).count();
        let by_gap = clear_of_zero(&correlations).or_else(|| beyond_gap(&correlations));
        by_gap.filter(|by_gap| members(by_gap) >= members(&likely)).unwrap_or(likely)
    }

    /// The rows that stand out on a seed: as one module, or as one for each sign.
    fn of_seed(&self, seed: &Seed, products: &[f32]) -> Vec<Candidate> {
        let loadings = seed.loadings.as_deref().unwrap_or(products);
        let (standings, bars) = match seed.source {
            Source::Factor => (self.on_factor(loadings), &BARS[..1]),
            _ => (standings(loadings), &BARS[..]),
        };
        let members = |signs: &[f32]| {
            bars.iter().find_map(|&bar| {
                let rows = (0..).zip(&standings).filter(|r| signs.iter().any(|s| s * r.1 >= bar));
                let signed = rows.map(|(row, &standing)| (row, standing < 0.0));
                let rows = Members::signed(standings.len(), signed);
                let score = self.given.score(&rows);
                (score > SIGNIFICANT).then_some((score, rows))
            })
        };
        // Where the rows themselves are clearly on or off, that gives the columns. A class may be
        // only a part of those, and a factor's activity is what the other factors leave of them.
        let with_columns = |(score, rows): (f32, Members)| {
            let own = activity(self.background, &rows);
            let activity = if has_two_levels(&own) { &own } else { &seed.activity };
            self.module(seed.source, activity, rows, score)
        };
        let side = |sign| {
            let (score, rows) = members(&[sign])?;
            let own = (seed.source != Source::Class).then(|| activity(self.background, &rows));
            self.module(seed.source, own.as_ref().unwrap_or(&seed.activity), rows, score)
        };
        let whole = members(&[1.0, -1.0]).and_then(with_columns);
        match whole {
            Some(whole) if self.constraints.inverted_rows && self.is_one(&whole) => vec![whole],
            _ => [1.0, -1.0].into_iter().filter_map(side).collect(),
        }
    }

    /// Whether the upright and the inverted rows are one module. They are two if they follow
    /// different activities, or if each group is raised in its own half of the columns.
    fn is_one(
        &self,
        Candidate { members: PerAxis([rows, columns]), score, .. }: &Candidate,
    ) -> bool {
        let [a, b] = [1.0, -1.0].map(|sign| {
            let side = rows.iter().filter(|&row| rows.sign(row) == sign);
            Agreement::new(side.map(|row| self.background.unit_row(row, sign)))
        });
        let between = dot(&a.total, &b.total) / (a.rows * b.rows);
        let is_mirrored = if b.rows >= self.constraints.min_size[Axis::Rows] as f32 {
            between > MIRRORED * (a.product * b.product).sqrt()
        } else {
            // So few inverted rows cannot show their own agreement. They must add to the score.
            let upright = rows.iter().filter(|&row| !rows.is_inverted(row));
            let upright = Members::new(self.background.shape[Axis::Rows], upright);
            *score >= self.given.score(&upright)
        };
        is_mirrored && (columns.count() as f32) < HALF * self.background.shape[Axis::Columns] as f32
    }

    /// The rows with the columns where they are active, if there are enough of both. A factor rests
    /// near zero and is then active to any degree; other activities have two classes alike.
    fn module(
        &self,
        source: Source,
        activity: &[f32],
        mut rows: Members,
        score: f32,
    ) -> Option<Candidate> {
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
