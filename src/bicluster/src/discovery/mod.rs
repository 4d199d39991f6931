//! The biclusters that are really there: those that explain their cells far better than the
//! background does, even after paying for the choice of their rows and columns.

mod background;
mod correlation;
mod effects;
mod growth;
mod marginal;
mod pattern;
mod seeds;
mod ties;

use matrix::random::Generator;
use matrix::{Control, Result, parallel};

pub use background::Background;
use growth::Candidate;
use pattern::Pattern;
use seeds::Seed;

use crate::biclustering::Biclustering;
use crate::grid::{Axis, PerAxis};
use crate::members::Members;
use crate::repair::Means;
use crate::state::Bicluster;

/// The least score of a significant bicluster: odds of 20 to 1.
const SIGNIFICANT: f32 = 3.0;
/// Seeds grown side by side; fixed, so that the result is the same on any number of threads.
const BATCH: usize = 8;

/// The log Bayes factor of a bicluster against the background.
pub fn score(background: &Background, members: &PerAxis<Members>) -> f64 {
    Pattern::of_members(background, members).score(background).into()
}

/// A grown pattern along the longer axis.
struct Find {
    candidate: Candidate,
    members: PerAxis<Members>,
    score: f32,
}

impl Find {
    /// Grows a pattern to its best; `None` unless that is significant.
    fn grow(pattern: Pattern, background: &Background, control: &Control) -> Option<Self> {
        let shape = background.shape();
        let mut candidate = Candidate::fit(pattern, background, 1).grow(background, control);
        if candidate.merit > 0.0 && candidate.pattern.axis != shape.longer() {
            let turned = Pattern::of_members(background, &candidate.pattern.members(shape));
            candidate = Candidate::fit(turned, background, 4).grow(background, control);
        }
        if candidate.merit <= 0.0 || candidate.pattern.features.is_empty() {
            return None;
        }
        let candidate = Candidate::fit(candidate.pattern, background, 10);
        let members = candidate.pattern.members(shape);
        let score = score(background, &members) as f32;
        (score > SIGNIFICANT).then_some(Self { candidate, members, score })
    }

    fn share_of(&self, other: &PerAxis<Members>, axis: Axis) -> f32 {
        self.members[axis].shared_with(&other[axis]) as f32
            / self.members[axis].count().max(1) as f32
    }

    fn repeats(&self, other: &Self) -> bool {
        let within = |a: &Self, b: &Self| {
            a.share_of(&b.members, Axis::Rows) * a.share_of(&b.members, Axis::Columns)
        };
        within(self, other).min(within(other, self)) > 0.6
    }

    /// Whether a seed would only lead here again.
    fn explains(&self, seed: &Seed, background: &Background) -> bool {
        let (pattern, across) = (&self.candidate.pattern, seed.axis.other());
        if !seed.pair.iter().all(|&crossing| self.members[across].contains(crossing)) {
            return false;
        }
        let departure = |index: usize| {
            let feature = pattern.features.iter().find(|feature| feature.index == index);
            feature.map_or(0.0, |f| f.sign * f.offset - background.effects.level[across][index])
        };
        let difference = departure(seed.pair[0]) - departure(seed.pair[1]);
        let gap = if background.inverted_rows {
            difference.abs() - seed.difference.abs()
        } else {
            difference - seed.difference
        };
        seed.axis != pattern.axis || gap.abs() < 0.5 * seed.width + 2.0 * pattern.noise
    }
}

/// A search that fills a biclustering with significant biclusters.
pub struct Discovery<'a, 'b> {
    pub background: Background,
    pub state: Biclustering<'a>,
    pub scores: Vec<f64>,
    pub control: &'b Control,
}

impl Discovery<'_, '_> {
    /// Searches in rounds until one finds nothing, or there are `enough` biclusters.
    pub fn run(&mut self, enough: usize, random: &mut Generator) -> Result<()> {
        while self.state.count() < enough && !self.control.out_of_time() {
            let (before, finds) = (self.state.count(), self.explore(random)?);
            self.settle(finds, enough)?;
            if self.state.count() == before {
                break;
            }
        }
        Ok(())
    }

    /// Starts from given biclusters alone.
    pub fn run_from(&mut self, starts: &[PerAxis<Members>]) -> Result<()> {
        let grow = |start| {
            Find::grow(Pattern::of_members(&self.background, start), &self.background, self.control)
        };
        let finds = parallel::map(starts, grow).into_iter().flatten().collect();
        self.settle(finds, starts.len())
    }

    /// Grows seeds along each axis, strongest first, until a long run of them brings nothing new.
    fn explore(&self, random: &mut Generator) -> Result<Vec<Find>> {
        let (background, shape) = (&self.background, self.background.shape());
        let (long, mut finds) = (shape.longer(), Vec::<Find>::new());
        for axis in [long, long.other()] {
            let crossings = shape[axis.other()];
            let (partners, patience) = if axis == long { (256, 128) } else { (32, 32) };
            let patience =
                patience.min(BATCH * (shape.area() as f64).sqrt() as usize / 16).max(3 * BATCH);
            let mut seeds =
                seeds::find(background, axis, partners * crossings, random, self.control)?
                    .into_iter();
            let mut failures = 0;
            while failures < patience && seeds.len() > 0 && !self.control.out_of_time() {
                let fresh = seeds
                    .by_ref()
                    .filter(|seed| !finds.iter().any(|find| find.explains(seed, background)));
                let grown = parallel::map(fresh.take(BATCH), |seed| {
                    Find::grow(seed.pattern(background), background, self.control)
                });
                self.control.check()?;
                self.control.advance(grown.len() as u64);
                failures += BATCH;
                for find in grown.into_iter().flatten() {
                    match finds.iter_mut().find(|other| find.repeats(other)) {
                        Some(other) if find.score > other.score => *other = find,
                        Some(_) => {}
                        None => {
                            failures = 0;
                            finds.push(find);
                        }
                    }
                }
            }
        }
        Ok(finds)
    }

    /// Accepts finds, best first. Those that lie along one just accepted may be artefacts of the
    /// background that it distorted, so they wait until that has been fitted again.
    fn settle(&mut self, mut finds: Vec<Find>, enough: usize) -> Result<()> {
        while !finds.is_empty() && self.state.count() < enough {
            finds.sort_by(|a, b| b.score.total_cmp(&a.score));
            let (mut accepted, mut waiting) = (Vec::<PerAxis<Members>>::new(), Vec::new());
            for find in finds {
                let along = |other| {
                    find.share_of(other, Axis::Rows).max(find.share_of(other, Axis::Columns)) > 0.4
                };
                if accepted.iter().any(along) {
                    waiting.push(find.candidate.pattern);
                } else {
                    self.accept(&find)?;
                    accepted.push(find.members);
                }
            }
            if self.control.out_of_time() {
                break;
            }
            self.background.refit(self.control)?;
            let regrow = |pattern| Find::grow(pattern, &self.background, self.control);
            finds = parallel::map(waiting, regrow).into_iter().flatten().collect();
        }
        self.control.check()
    }

    /// Trims a find to the constraints, and keeps it if it is still significant.
    fn accept(&mut self, find: &Find) -> Result<()> {
        let at = self.state.push(Bicluster::new(self.state.table, find.members.clone()));
        let valid = self.state.repair(at, Means::Removal, self.control)?;
        let score = score(&self.background, self.state.biclusters()[at].members());
        if valid && score > SIGNIFICANT.into() {
            self.scores.push(score);
        } else {
            self.state.remove(at);
        }
        Pattern::of_members(&self.background, &find.members).claim(&mut self.background);
        Ok(())
    }
}
