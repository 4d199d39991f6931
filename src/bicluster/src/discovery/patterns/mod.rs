//! Coherent patterns: rows that share a profile on some columns, and have nothing in common on the
//! rest. They may lie at their usual level, where no correlation over all columns would show them.

mod contrast;
mod growth;
pub mod model;
mod offers;

use matrix::parallel::try_map;
use matrix::random::Generator;
use matrix::{Control, Result};

use super::background::density::Cells;
use super::score::{self, SIGNIFICANT};
use super::seeds::pairs::{MAX_SEEDS, Pair, pairs};
use super::{Candidate, Source};
use crate::state::grid::{Axis, Grid, PerAxis};
use crate::state::members::Members;
use crate::statistics::splits::upper_class;
use crate::statistics::{keep_best, mean};
use contrast::is_local;
use growth::Growth;
use model::{Feature, Pattern};

/// Seeds grown side by side; fixed, so that the result is the same on any number of threads.
const BATCH: usize = 8;
/// In a scan along the longer axis, each crossing meets at most twice this many others.
const PARTNERS: usize = 64;
/// The differences that a scan along the shorter axis may count. Only tiny matrices need one.
const SHORT_BUDGET: usize = 1 << 16;
/// A seed's window is taken to be this many standard deviations of its noise wide.
const WINDOW_SPREADS: f32 = 2.5;
/// Two finds that share this much of their cells are the same.
const SAME: f64 = 0.6;
/// A pattern with this many features must already beat a module, or it grows no more.
const TRIAL: usize = 12;

pub struct Find {
    pub candidate: Candidate,
    pattern: Pattern,
    is_local: bool,
}

pub struct Patterns<'a> {
    pub cells: &'a Cells,
    pub control: &'a Control,
    pub finds: Vec<Find>,
}

impl Patterns<'_> {
    /// Grows patterns from crowded windows along each axis, outside the cells of `modules`. It
    /// looks again if its finds' seeds crowded others out, or if it met only a sample of the pairs.
    pub fn search_pairs(&mut self, modules: &[Candidate], random: &mut Generator) -> Result<()> {
        let (shape, mut unclaimed) = (self.cells.shape(), self.cells.values.clone());
        let (long, short) = (shape.longer(), shape.longer().other());
        let patience = (shape.area().isqrt() / 2).clamp(3 * BATCH, MAX_SEEDS / 4);
        modules.iter().for_each(|module| unclaimed.fill(&module.members, f32::NAN));
        let sampled = shape[short] / 2 > PARTNERS;
        loop {
            let known =
                self.local().inspect(|find| unclaimed.fill(&find.members, f32::NAN)).count();
            self.scan(&unclaimed, long, patience, random)?;
            let taken = self.local().skip(known).map(|find| find.members[short].count().pow(2));
            if taken.sum::<usize>() <= if sampled { 0 } else { MAX_SEEDS } {
                return self.scan(&unclaimed, short, 3 * BATCH, random);
            }
        }
    }

    pub fn scan(
        &mut self,
        values: &Grid<f32>,
        axis: Axis,
        patience: usize,
        random: &mut Generator,
    ) -> Result<()> {
        let partners = if axis == values.shape.longer() {
            PARTNERS
        } else {
            SHORT_BUDGET / values.shape.area()
        };
        let seeds = pairs(values, axis, partners, random, self.control)?;
        self.grow_until_stale(&seeds, patience, |search, pair| {
            let profiles = pair.crossings.into_iter().zip([0.5, -0.5].map(|x| x * pair.difference));
            let features = profiles.map(|(index, profile)| Feature { index, profile }).collect();
            let noise = (pair.width / WINDOW_SPREADS).max(search.cells.min_noise).powi(2);
            let seed = || Pattern::new(search.cells, axis, features);
            let is_new =
                !search.finds.iter().any(|find| find.explains(pair) && !search.is_blend(find));
            is_new.then(|| Pattern { noise, members: pair.excess, ..seed() })
        })
    }

    /// Grows patterns from the rows of modules, on the columns where their signed mean is largest.
    pub fn search_modules(&mut self, modules: &[Candidate]) -> Result<()> {
        self.grow_until_stale(modules, 2 * BATCH, |Self { cells, .. }, module| {
            let rows = &module.members[Axis::Rows];
            let size = |j| mean(rows.iter().map(|i| rows.sign(i) * cells.values.get((i, j)))).abs();
            let sizes: Vec<f32> = (0..cells.shape()[Axis::Columns]).map(size).collect();
            let mut columns = upper_class(&sizes, 3)?;
            keep_best(&mut columns, TRIAL, |&j| sizes[j]);
            let members = PerAxis([rows.clone(), Members::new(sizes.len(), columns)]);
            Some(Pattern::of_members(cells, &members))
        })
    }

    /// Whether a find lies mostly within a stronger one, as the rows that two patterns share do.
    fn is_blend(&self, Find { candidate: this, .. }: &Find) -> bool {
        let mut stronger = self.local().filter(|other| other.score > this.score);
        stronger.any(|other| 2 * this.members.shared_cells(&other.members) > this.members.area())
    }

    /// The finds that a pattern describes better than a module would.
    pub fn local(&self) -> impl Iterator<Item = &Candidate> {
        self.finds.iter().filter(|find| find.is_local).map(|find| &find.candidate)
    }

    /// Grows seeds in order, until `patience` of them in a row bring nothing new. One that grows
    /// into a module shows that the rest will too, and counts for many.
    pub fn grow_until_stale<T>(
        &mut self,
        seeds: &[T],
        patience: usize,
        start: impl Fn(&Self, &T) -> Option<Pattern>,
    ) -> Result<()> {
        let (mut seeds, mut failures) = (seeds.iter(), 0);
        while failures < patience && seeds.len() > 0 && !self.control.out_of_time() {
            let starts = seeds.by_ref().filter_map(|seed| start(self, seed)).take(BATCH);
            let grown = try_map(starts, self.control, |start| self.grow(start))?;
            self.control.advance(grown.len() as u64);
            failures += grown.len();
            for find in grown.into_iter().flatten() {
                failures += if find.is_local { 0 } else { patience / BATCH };
                let Candidate { members, score, .. } = &find.candidate;
                let same = |other: &&mut Find| members.jaccard(&other.candidate.members) > SAME;
                match self.finds.iter_mut().find(same) {
                    Some(other) if *score > other.candidate.score => *other = find,
                    Some(_) => {}
                    None => {
                        failures = if find.is_local { 0 } else { failures };
                        self.finds.push(find);
                    }
                }
            }
        }
        Ok(())
    }

    /// Grows a pattern to its best: first as it is, and then along the rows with all its freedom.
    fn grow(&self, start: Pattern) -> Option<Find> {
        let (cells, shape, control) = (self.cells, self.cells.shape(), self.control);
        let mut growth = Growth::fit(start, cells, 1).grow(cells, TRIAL, control);
        growth.is_established().then_some(())?;
        let members = growth.pattern.likely_members(shape);
        growth = Growth::fit(Pattern::of_members(cells, &members), cells, 6);
        if members[Axis::Columns].count() < TRIAL {
            growth = growth.grow(cells, TRIAL, control);
        }
        if growth.pattern.features.len() >= TRIAL && self.judge(growth.pattern.clone()).is_local {
            growth = growth.grow(cells, usize::MAX, control);
        }
        let Growth { pattern, merit } = Growth::fit(growth.pattern, cells, 10);
        (merit > SIGNIFICANT).then(|| self.judge(pattern))
    }

    fn judge(&self, pattern: Pattern) -> Find {
        let members = pattern.likely_members(self.cells.shape());
        let score = score::pattern(&pattern, &members[Axis::Rows], self.cells);
        let is_local = score > SIGNIFICANT && is_local(&pattern, &members, self.cells);
        Find { candidate: Candidate { members, score, source: Source::Pattern }, pattern, is_local }
    }
}

impl Find {
    /// Whether a seed would only lead here again.
    fn explains(&self, pair: &Pair) -> bool {
        let Pattern { features, noise, .. } = &self.pattern;
        let at = |index| features.iter().find(|f| f.index == index).map_or(0.0, |f| f.profile);
        let gap = || (at(pair.crossings[0]) - at(pair.crossings[1])).abs() - pair.difference.abs();
        pair.crossings.iter().all(|&line| self.candidate.members[pair.axis.other()].contains(line))
            && (pair.axis == Axis::Columns || gap().abs() < 0.5 * pair.width + 2.0 * noise.sqrt())
    }
}
