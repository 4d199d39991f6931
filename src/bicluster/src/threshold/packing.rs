//! The default search under a residue threshold: many large biclusters that overlap little.
//!
//! Given a bicluster's columns and pattern, choosing its rows is a knapsack problem in which the
//! residue, the row variance and each overlap are capacities. Every capacity gets a price, which
//! rises while it is exceeded and falls while it is not. Biclusters take turns to pick the rows that
//! are cheapest at those prices, and to try other columns. The two in an overlap share its price,
//! so those that come first do not keep all the best rows.

use matrix::random::{Generator, stream};
use matrix::{Control, Result, vectorised};
use rand::RngExt;
use rand::seq::index::sample;

use crate::state::bicluster::Bicluster;
use crate::state::constraints::Constraints;
use crate::state::grid::{Axis, PerAxis, Values};
use crate::state::members::Members;
use crate::state::repair::rank;
use crate::threshold::knapsack::{Knapsack, Pick, Rival};
use matrix::parallel::try_map;

/// The most biclusters that take their turn at once: a number that threads do not change.
const MAX_BATCH: usize = 10;
/// The turns that all biclusters get together, within limits for each.
const TURNS: usize = 1000;
const SWEEPS: (usize, usize) = (20, 50);

/// The shares of the sweeps in which a bicluster tries new starts, and other crossings.
const RESTARTING: f64 = 0.3;
const EXPLORING: f64 = 0.7;
/// An overlap's price moves by about this share of itself for each unit of relative excess.
const PRICE_STEP: f64 = 0.7;
/// Prices aim at this share of the overlap limit, so that little is left to repair.
const AIM: f64 = 0.96;

struct Contender<'a> {
    bicluster: Bicluster<'a>,
    /// 1 at its lines of the longer axis, and 0 elsewhere.
    indicator: Vec<u8>,
    variance_price: f64,
}

struct Packing<'a> {
    table: &'a Values,
    constraints: Constraints,
    axis: Axis,
    contenders: Vec<Contender<'a>>,
    overlap_prices: Vec<Vec<f64>>,
}

/// `count` biclusters that nearly meet the constraints, or fewer if time runs out.
///
/// `leads` are known biclusters that are worth a try as starts.
pub fn pack<'a>(
    table: &'a Values,
    constraints: Constraints,
    count: usize,
    leads: &[PerAxis<Members>],
    seed: u64,
    control: &Control,
) -> Result<Vec<Bicluster<'a>>> {
    let (axis, overlap_prices) = (table.shape.longer(), vec![vec![0.0; count]; count]);
    let mut packing = Packing { table, constraints, axis, contenders: Vec::new(), overlap_prices };
    let (sweeps, batch) =
        ((TURNS / count).clamp(SWEEPS.0, SWEEPS.1), count.div_ceil(5).min(MAX_BATCH));
    for sweep in 0..sweeps {
        let progress = sweep as f64 / sweeps as f64;
        for first in (0..count).step_by(batch) {
            if control.out_of_time() && !packing.contenders.is_empty() {
                break;
            }
            let turn = |at: usize| {
                let mut random = stream(seed, (2 + sweep * count + at) as u64);
                packing.turn(at, leads.get(at).filter(|_| sweep == 0), progress, &mut random)
            };
            let turns = try_map(first..count.min(first + batch), control, turn)?;
            (first..).zip(turns).for_each(|(at, contender)| packing.record(at, contender));
        }
        control.advance(1);
    }
    Ok(packing.contenders.into_iter().map(|contender| contender.bicluster).collect())
}

impl<'a> Packing<'a> {
    /// The best of a bicluster's lines picked afresh, of a variant and, early on, of a new start.
    fn turn(
        &self,
        at: usize,
        lead: Option<&PerAxis<Members>>,
        progress: f64,
        random: &mut Generator,
    ) -> Contender<'a> {
        let current = self.contenders.get(at);
        let priced =
            self.contenders.iter().zip(&self.overlap_prices[at]).filter(|(_, price)| **price > 0.0);
        let rivals = priced.map(|(other, &price)| Rival {
            members: other.bicluster.members(),
            indicator: &other.indicator,
            price,
        });
        let knapsack = Knapsack {
            constraints: &self.constraints,
            axis: self.axis,
            rivals: rivals.collect(),
            variance_price: current.map_or(0.8, |contender| contender.variance_price),
        };
        let mut picks: Vec<Pick> = Vec::new();
        if let Some(Contender { bicluster, .. }) = current {
            picks.push(knapsack.pick(bicluster));
            if progress < EXPLORING {
                picks.push(
                    knapsack.pick(&Bicluster::new(self.table, self.variant(bicluster, random))),
                );
            }
        }
        let areas = self.contenders.iter().map(|other| other.bicluster.measures().volume);
        let behind =
            picks.iter().all(|pick| 2.0 * pick.worth * (areas.len() as f64) < areas.clone().sum());
        if current.is_none() || behind || random.random::<f64>() < RESTARTING - progress {
            let starts = [Some(self.fresh_start(random)), lead.cloned()];
            for start in starts.into_iter().flatten() {
                let first = knapsack.pick(&Bicluster::new(self.table, start));
                picks.push(knapsack.pick(&Bicluster::new(self.table, first.members)));
            }
        }
        let best = picks.into_iter().reduce(|a, b| if b.worth > a.worth { b } else { a });
        let Pick { members, variance_price, .. } = best.expect("there is a bicluster or a start");
        let mut indicator = vec![0; self.table.shape[self.axis]];
        members[self.axis].iter().for_each(|line| indicator[line] = 1);
        Contender { bicluster: Bicluster::new(self.table, members), indicator, variance_price }
    }

    /// A few random crossings, with the pattern of one random line.
    fn fresh_start(&self, random: &mut Generator) -> PerAxis<Members> {
        let (shape, across) = (self.table.shape, self.axis.other());
        let fewest = self.constraints.min_size[across];
        let width = fewest as f64
            * (shape[across] as f64 / fewest as f64).powf(random.random::<f64>().powi(3));
        let crossings = Members::new(
            shape[across],
            sample(random, shape[across], (width.round() as usize).min(shape[across])),
        );
        let line = Members::new(shape[self.axis], [random.random_range(0..shape[self.axis])]);
        PerAxis::along(self.axis, line, crossings)
    }

    /// The same lines with crossings added, dropped or exchanged: those that fit best or worst.
    fn variant(&self, bicluster: &Bicluster<'a>, random: &mut Generator) -> PerAxis<Members> {
        let (across, mut members) = (self.axis.other(), bicluster.members().clone());
        let width = members[across].count();
        let mut ranked: [Vec<_>; 2] = Default::default();
        let mut turned = bicluster.clone();
        turned.face(across);
        let now = turned.measures();
        turned.for_each_action(self.constraints.inverted_rows, |action, after| {
            let misfit = (after.misfit - now.misfit) / (after.volume - now.volume).abs();
            if action.step() != 0 && misfit.is_finite() {
                ranked[usize::from(action.step() > 0)].push((misfit, action));
            }
        });
        let count = random.random_range(1..=width.div_ceil(12).max(1));
        let [mut dropped, added] =
            [[count, count], [count, 0], [0, count]][random.random_range(0..3)];
        let added = if width < self.constraints.min_size[across] + dropped { count } else { added }
            .min(ranked[1].len());
        dropped = dropped.min((width + added).saturating_sub(self.constraints.min_size[across]));
        for (mut actions, count) in ranked.into_iter().zip([dropped, added]) {
            rank(&mut actions);
            actions.iter().take(count).for_each(|(_, action)| action.apply(&mut members));
        }
        members
    }

    /// Stores a contender, and moves the price of each of its overlaps by how far it is from the limit.
    fn record(&mut self, at: usize, contender: Contender<'a>) {
        let limit = self.constraints.max_overlap;
        let (members, area) =
            (contender.bicluster.members(), contender.bicluster.measures().size.area());
        let floor = 1.0 / self.overlap_prices.len() as f64;
        vectorised!(for (other, rival) in self.contenders.iter().enumerate() {
            if other != at && limit < 1.0 {
                let shared = members.shared_cells(rival.bicluster.members());
                let areas = area + rival.bicluster.measures().size.area();
                let allowed = limit / (1.0 + limit) * AIM;
                let excess = (shared as f64 / areas.max(1) as f64 - allowed) / allowed.max(0.02);
                let price = self.overlap_prices[at][other];
                let price = (price + (PRICE_STEP * excess).clamp(-0.5, 1.0) * (price + floor))
                    .clamp(0.0, 1e3);
                (self.overlap_prices[at][other], self.overlap_prices[other][at]) = (price, price);
            }
        });
        match self.contenders.get_mut(at) {
            Some(place) => *place = contender,
            None => self.contenders.push(contender),
        }
    }
}
