//! The biclusters that are really there: those that explain their cells far better than the
//! background does, even after paying for the choice of their rows and columns.

mod background;
mod centring;
mod correlation;
mod effects;
mod growth;
mod histogram;
mod likelihood;
mod marginal;
mod offers;
mod pattern;
mod score;
mod seeds;
mod ties;

use matrix::random::Generator;
use matrix::{Control, Result, parallel};

use background::Background;
use growth::Candidate;
use pattern::Pattern;
use score::score;
use seeds::Seed;

use crate::state::bicluster::{Action, Bicluster, Kind};
use crate::state::biclustering::Biclustering;
use crate::state::constraints::Constraints;
use crate::state::grid::{Axis, PerAxis, Table};
use crate::state::members::Members;
use crate::state::repair::Means;
use crate::try_map;

/// The least score of a significant bicluster: odds of 20 to 1.
const SIGNIFICANT: f32 = 3.0;
/// Seeds grown side by side; fixed, so that the result is the same on any number of threads.
const BATCH: usize = 8;

/// Each line of the shorter axis is paired with at most twice this many others.
const PARTNERS: usize = 256;
/// This many finds may have crowded other seeds out.
const MANY: usize = 24;
const POLISHES: usize = 3;

/// Keeps the `count` items of highest worth, highest first.
fn keep_best<T>(items: &mut Vec<T>, count: usize, worth: impl Fn(&T) -> f32) {
    let order = |a: &T, b: &T| worth(b).total_cmp(&worth(a));
    if items.len() > count {
        items.select_nth_unstable_by(count, order);
        items.truncate(count);
    }
    items.sort_unstable_by(order);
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
        if candidate.is_established() && candidate.pattern.axis != shape.longer() {
            let turned = Pattern::of_members(background, &candidate.pattern.likely_members(shape));
            candidate = Candidate::fit(turned, background, 4).grow(background, control);
        }
        if !candidate.is_established() || candidate.pattern.features.is_empty() {
            return None;
        }
        let candidate = Candidate::fit(candidate.pattern, background, 10);
        let members = candidate.pattern.likely_members(shape);
        let score = score(background, &members) as f32;
        (score > SIGNIFICANT).then_some(Self { candidate, members, score })
    }

    fn share_of(&self, other: &PerAxis<Members>, axis: Axis) -> f32 {
        self.members[axis].shared_with(&other[axis]) as f32
            / self.members[axis].count().max(1) as f32
    }

    /// The cells in common, as a share of the larger of the two.
    fn likeness(&self, other: &Self) -> f32 {
        let within = |a: &Self, b: &Self| {
            Axis::BOTH.map(|axis| a.share_of(&b.members, axis)).iter().product::<f32>()
        };
        within(self, other).min(within(other, self))
    }

    fn lies_along(&self, other: &Self) -> bool {
        Axis::BOTH.iter().any(|&axis| self.share_of(&other.members, axis) > 0.4)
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
        let gap = if background.allows_signs(Axis::Rows) {
            difference.abs() - seed.difference.abs()
        } else {
            difference - seed.difference
        };
        seed.axis != pattern.axis || gap.abs() < 0.5 * seed.width + 2.0 * pattern.noise
    }
}

/// A search that fills a biclustering with significant biclusters.
pub struct Discovery<'a, 'b> {
    background: Background,
    state: Biclustering<'a>,
    scores: Vec<f64>,
    /// Every find that has claimed cells, whether or not it met the constraints.
    claimants: Vec<PerAxis<Members>>,
    control: &'b Control,
}

impl<'a, 'b> Discovery<'a, 'b> {
    /// Coverage is left to the caller.
    pub fn new(table: &'a Table, constraints: Constraints, control: &'b Control) -> Result<Self> {
        Ok(Self {
            background: Background::fit(table, constraints.inverted_rows, control)?,
            state: Biclustering::new(table, constraints.without_coverage()),
            scores: Vec::new(),
            claimants: Vec::new(),
            control,
        })
    }

    /// Searches in rounds, until there are `enough` biclusters or another round has nothing new to
    /// look at: no pairs untried, and much the same background.
    pub fn run(&mut self, enough: usize, random: &mut Generator) -> Result<()> {
        let shape = self.background.shape();
        let sampled = shape[shape.longer().other()] > 2 * PARTNERS;
        while self.state.count() < enough && !self.control.out_of_time() {
            let (before, finds) = (self.claimants.len(), self.explore(random, true)?);
            let (many, kept) = (finds.len() > MANY, self.state.count());
            self.settle(finds, enough)?;
            let claimed: usize = self.claimants[before..]
                .iter()
                .map(|members| members[Axis::Rows].count() * members[Axis::Columns].count())
                .sum();
            let dominant = claimed > shape.area() / 20;
            if !(dominant || (self.state.count() > kept && (sampled || many))) {
                break;
            }
        }
        Ok(())
    }

    /// The members of patterns that stand out, as they are first grown: starts for another search.
    pub fn leads(&self, random: &mut Generator) -> Result<Vec<PerAxis<Members>>> {
        let mut finds = self.explore(random, false)?;
        finds.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(finds.into_iter().map(|find| find.members).collect())
    }

    pub fn score(&self, bicluster: &Bicluster<'_>) -> f64 {
        score(&self.background, bicluster.members())
    }

    /// Starts from given biclusters alone.
    pub fn run_from(&mut self, starts: &[PerAxis<Members>]) -> Result<()> {
        let patterns =
            try_map(starts, self.control, |start| Pattern::of_members(&self.background, start))?;
        let finds = self.grow_all(patterns)?.into_iter().flatten().collect();
        self.settle(finds, starts.len())
    }

    /// Grows seeds along each axis, strongest first, until a long run of them brings nothing new.
    fn explore(&self, random: &mut Generator, thorough: bool) -> Result<Vec<Find>> {
        let (background, shape) = (&self.background, self.background.shape());
        let (long, mut finds) = (shape.longer(), Vec::<Find>::new());
        for axis in [long, long.other()].into_iter().take(1 + usize::from(thorough)) {
            let effort = (shape.area().isqrt() / 2).clamp(3 * BATCH, 512);
            let (partners, patience) = match axis == long {
                true => (PARTNERS, if thorough { effort } else { 3 * BATCH }),
                false => (((1 << 28) / shape.area()).clamp(8, PARTNERS / 4), effort.min(4 * BATCH)),
            };
            let mut seeds =
                seeds::find(background, axis, partners, random, self.control)?.into_iter();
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
                    match finds.iter_mut().find(|other| find.likeness(other) > 0.6) {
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
            let (mut leaders, mut waiting) = (Vec::<Find>::new(), Vec::new());
            for find in finds {
                if leaders.iter().any(|leader| find.lies_along(leader)) {
                    waiting.push(find.candidate.pattern);
                } else {
                    leaders.push(find);
                }
            }
            for find in self.polish(leaders)? {
                self.accept(find)?;
            }
            if self.control.out_of_time() {
                break;
            }
            finds = self.grow_all(waiting)?.into_iter().flatten().collect();
        }
        Ok(())
    }

    fn grow_all(&self, patterns: Vec<Pattern>) -> Result<Vec<Option<Find>>> {
        try_map(patterns, self.control, |pattern| {
            Find::grow(pattern, &self.background, self.control)
        })
    }

    /// Grows finds again, against a background that they no longer distort. Their scores can only
    /// fall, since that background favours them.
    fn polish(&mut self, mut finds: Vec<Find>) -> Result<Vec<Find>> {
        for _ in (0..POLISHES).take_while(|_| !self.control.out_of_time()) {
            let hidden = finds.iter().map(|find| &find.members).chain(&self.claimants);
            self.background.refit(&hidden.cloned().collect::<Vec<_>>(), self.control)?;
            let regrown =
                self.grow_all(finds.iter().map(|find| find.candidate.pattern.clone()).collect())?;
            let mut settled = true;
            for (find, regrown) in finds.iter_mut().zip(regrown) {
                if let Some(regrown) = regrown {
                    settled &= regrown.likeness(find) > 0.9;
                    *find = Find { score: regrown.score.min(find.score), ..regrown };
                }
            }
            if settled {
                break;
            }
        }
        Ok(finds)
    }

    /// Trims a find to the constraints, and keeps it if it is still significant.
    fn accept(&mut self, find: Find) -> Result<()> {
        let at = self.state.push(Bicluster::new(self.state.table, find.members.clone()));
        let valid = self.state.repair(at, Means::Removal, self.control)?;
        let score =
            score(&self.background, self.state.biclusters()[at].members()).min(find.score.into());
        if valid && score > SIGNIFICANT.into() {
            self.scores.push(score);
        } else {
            self.state.remove(at);
        }
        let cells =
            Pattern::of_members(&self.background, &find.members).surprises(&self.background.values);
        cells.into_iter().for_each(|(cell, surprise)| self.background.claim(cell, surprise));
        self.claimants.push(find.members);
        Ok(())
    }

    /// With all biclusters known, lets each take the lines that it passed over because another had
    /// claimed their cells, and drop the features that only a later one's distortion favoured.
    fn reconcile(&mut self) -> Result<()> {
        if self.state.count() < 2 || self.control.out_of_time() {
            return Ok(());
        }
        self.background.drop_claims(self.control)?;
        let background = &self.background;
        let wishes = try_map(self.state.biclusters(), self.control, |bicluster| {
            let pattern = Pattern::of_members(background, bicluster.members());
            Candidate::fit(pattern, background, 0)
                .prune(background)
                .pattern
                .likely_members(background.shape())
        })?;
        let long = self.background.shape().longer();
        for (at, wanted) in wishes.iter().enumerate() {
            let short = long.other();
            let held = self.state.biclusters()[at].members()[short].clone();
            let idle = held.iter().filter(|&line| !wanted[short].contains(line));
            let leaving = idle.map(|line| Action { axis: short, line, kind: Kind::Leave });
            let join = |line| Action {
                axis: long,
                line,
                kind: Kind::Join { inverted: wanted[long].is_inverted(line) },
            };
            for action in leaving.chain(wanted[long].iter().map(join)) {
                self.state.attempt(at, action, |violation| violation == 0.0);
            }
        }
        Ok(())
    }

    /// The biclusters and their scores, strongest first.
    pub fn finish(mut self) -> Result<Vec<(f64, Bicluster<'a>)>> {
        self.reconcile()?;
        let mut ranked: Vec<_> =
            self.scores.into_iter().zip(self.state.biclusters().iter().cloned()).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(ranked)
    }
}
