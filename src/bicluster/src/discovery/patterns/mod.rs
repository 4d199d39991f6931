//! Coherent patterns: rows that share a profile on some columns, and have nothing in common on the
//! rest. They may lie at their usual level, where no correlation over all columns would show them.

mod growth;
pub mod model;
mod offers;

use matrix::parallel::try_map;
use matrix::random::{Generator, stream};
use matrix::{Control, Result};

use super::background::density::Cells;
use super::score::{self, SIGNIFICANT};
use super::seeds::pairs::{MAX_SEEDS, Pair, pairs};
use super::{Candidate, Source};
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;
use crate::statistics::{keep_best, mean};
use growth::Growth;
use model::{Feature, Freedom, Pattern};

/// Seeds grown side by side; fixed, so that the result is the same on any number of threads.
const BATCH: usize = 8;
/// Each line of the shorter axis is paired with at most twice this many others.
const PARTNERS: usize = 256;
/// Two finds that share this much of their cells are the same.
const SAME: f64 = 0.6;

pub struct Find {
    pub candidate: Candidate,
    pattern: Pattern,
    /// Whether a pattern describes it better than a module would.
    pub is_local: bool,
}

pub struct Patterns<'a> {
    cells: &'a Cells,
    freedom: Freedom,
    control: &'a Control,
    pub finds: Vec<Find>,
}

impl<'a> Patterns<'a> {
    pub fn new(cells: &'a Cells, inverted_rows: bool, control: &'a Control) -> Self {
        Self { cells, freedom: Freedom::new(inverted_rows), control, finds: Vec::new() }
    }

    /// The members of the patterns that a brief search finds, strongest first: starts for another.
    pub fn leads(
        cells: &'a Cells,
        inverted_rows: bool,
        seed: u64,
        control: &'a Control,
    ) -> Result<Vec<PerAxis<Members>>> {
        let mut search = Self::new(cells, inverted_rows, control);
        let seeds =
            pairs(&cells.values, cells.shape().longer(), PARTNERS, &mut stream(seed, 1), control)?;
        search.grow_until_stale(&seeds, 3 * BATCH, Self::of_pair)?;
        search.finds.sort_by(|a, b| b.candidate.score.total_cmp(&a.candidate.score));
        Ok(search.finds.into_iter().map(|find| find.candidate.members).collect())
    }

    /// Grows patterns from crowded windows along each axis. It looks again without the cells that
    /// it found, if their seeds crowded others out or if it has met only a sample of the pairs.
    pub fn search_pairs(&mut self, random: &mut Generator) -> Result<()> {
        let shape = self.cells.shape();
        let (long, patience) =
            (shape.longer(), (shape.area().isqrt() / 2).clamp(3 * BATCH, MAX_SEEDS / 2));
        let few_partners = ((1 << 26) / shape.area()).clamp(2, PARTNERS / 4);
        for (axis, partners, patience) in
            [(long, PARTNERS, patience), (long.other(), few_partners, 4 * BATCH)]
        {
            let mut unclaimed = std::borrow::Cow::Borrowed(&self.cells.values);
            loop {
                let (seeds, known) = (
                    pairs(&unclaimed, axis, partners, random, self.control)?,
                    self.local().count(),
                );
                self.grow_until_stale(&seeds, patience, Self::of_pair)?;
                let taken: usize =
                    self.local().map(|find| find.members[axis.other()].count().pow(2) / 2).sum();
                let sampled = shape[long.other()] > 2 * partners;
                if self.local().count() == known
                    || axis != long
                    || !(2 * taken > MAX_SEEDS || sampled)
                {
                    break;
                }
                self.local().for_each(|find| unclaimed.to_mut().fill(&find.members, f32::NAN));
            }
        }
        Ok(())
    }

    /// Grows patterns from the rows of modules, on the columns where their signed mean is largest.
    pub fn search_modules(&mut self, modules: &[Candidate]) -> Result<()> {
        let start = |search: &Self, module: &Candidate| {
            let (rows, cells) = (&module.members[Axis::Rows], search.cells);
            let size = |j| mean(rows.iter().map(|i| rows.sign(i) * cells.values.get((i, j)))).abs();
            let sizes: Vec<f32> = (0..cells.shape()[Axis::Columns]).map(size).collect();
            let mut columns = crate::statistics::upper_class(&sizes, 3)?;
            keep_best(&mut columns, 12, |&j| sizes[j]);
            let members = PerAxis([rows.clone(), Members::new(sizes.len(), columns)]);
            Some(Pattern::of_members(cells, &members, search.freedom))
        };
        self.grow_until_stale(modules, 2 * BATCH, start)
    }

    pub fn search_starts(&mut self, starts: &[PerAxis<Members>]) -> Result<()> {
        let start = |search: &Self, members: &_| {
            Some(Pattern::of_members(search.cells, members, search.freedom))
        };
        self.grow_until_stale(starts, usize::MAX, start)
    }

    pub fn local(&self) -> impl Iterator<Item = &Candidate> {
        self.finds.iter().filter(|find| find.is_local).map(|find| &find.candidate)
    }

    fn of_pair(&self, pair: &Pair) -> Option<Pattern> {
        let feature = |at: usize, half: f32| Feature {
            index: pair.crossings[at],
            profile: half * pair.difference,
        };
        let features = vec![feature(0, 0.5), feature(1, -0.5)];
        let is_new = !self.finds.iter().any(|find| find.explains(pair));
        is_new.then(|| {
            Pattern::new(self.cells, pair.axis, features, (pair.width / 4.0).powi(2), pair.excess)
        })
    }

    /// Grows seeds in order, until `patience` of them in a row bring nothing new. Returns whether
    /// the seeds ran out first. One that grows into a module shows that the rest will, and counts for many.
    fn grow_until_stale<T>(
        &mut self,
        seeds: &[T],
        patience: usize,
        start: impl Fn(&Self, &T) -> Option<Pattern>,
    ) -> Result<()> {
        let (mut seeds, mut failures) = (seeds.iter(), 0);
        while failures < patience && !self.control.out_of_time() {
            let starts: Vec<_> =
                seeds.by_ref().filter_map(|seed| start(self, seed)).take(BATCH).collect();
            if starts.is_empty() {
                break;
            }
            self.control.advance(starts.len() as u64);
            failures += starts.len();
            for find in
                try_map(starts, self.control, |start| self.grow(start))?.into_iter().flatten()
            {
                let (members, score) = (&find.candidate.members, find.candidate.score);
                let same = self
                    .finds
                    .iter_mut()
                    .find(|other| members.jaccard(&other.candidate.members) > SAME);
                match same {
                    Some(other) if score > other.candidate.score => *other = find,
                    Some(_) => {}
                    None => {
                        failures = if find.is_local { 0 } else { failures + patience / BATCH };
                        self.finds.push(find);
                    }
                }
            }
        }
        Ok(())
    }

    /// Grows a pattern to its best, first as it is and then along the rows with all its freedom.
    fn grow(&self, start: Pattern) -> Option<Find> {
        let (cells, shape) = (self.cells, self.cells.shape());
        let mut growth = Growth::fit(start, cells, 1).grow(cells, self.control);
        if growth.is_established() && growth.pattern.freedom != self.freedom {
            let freed =
                Pattern::of_members(cells, &growth.pattern.likely_members(shape), self.freedom);
            growth = Growth::fit(freed, cells, 6).grow(cells, self.control);
        }
        growth.is_established().then_some(())?;
        let Growth { pattern, .. } = Growth::fit(growth.pattern, cells, 10);
        let members = pattern.likely_members(shape);
        let score = score::pattern(&pattern, &members, cells);
        let is_local = score > SIGNIFICANT && score::is_local(&pattern, &members, cells);
        let candidate = Candidate { members, score, source: Source::Pattern };
        (score > SIGNIFICANT).then_some(Find { candidate, pattern, is_local })
    }
}

impl Find {
    /// Whether a seed would only lead here again.
    fn explains(&self, pair: &Pair) -> bool {
        let crossings = &self.candidate.members[pair.axis.other()];
        let profile = |index| {
            self.pattern.features.iter().find(|f| f.index == index).map_or(0.0, |f| f.profile)
        };
        let gap = || {
            (profile(pair.crossings[0]) - profile(pair.crossings[1])).abs() - pair.difference.abs()
        };
        pair.crossings.iter().all(|&crossing| crossings.contains(crossing))
            && (pair.axis == Axis::Columns
                || gap().abs() < 0.5 * pair.width + 2.0 * self.pattern.noise.sqrt())
    }
}
