//! Choosing a bicluster's lines, given its crossings, its pattern and the prices of its constraints.

use matrix::vectorised;

use crate::state::bicluster::{Bicluster, least_cells};
use crate::state::constraints::Constraints;
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;
use crate::statistics::{position_of, sort_key};

/// The most picks that are made while the price of row variance settles, and how fast it moves.
const TRIES: usize = 2;
const PRICE_STEP: f64 = 0.7;
/// About the share of its area that a bicluster loses to make up each share of lacking variance.
const SHORTFALL_PENALTY: f64 = 3.0;

/// Another bicluster, and the price of a cell shared with it.
pub struct Rival<'a> {
    pub members: &'a PerAxis<Members>,
    pub indicator: &'a [u8],
    pub price: f64,
}

/// Prices are in units of a cell's allowance of residue.
pub struct Knapsack<'a> {
    pub constraints: &'a Constraints,
    pub axis: Axis,
    pub rivals: Vec<Rival<'a>>,
    pub variance_price: f64,
}

pub struct Pick {
    pub members: PerAxis<Members>,
    /// The area that the prices allow, to a fraction of a line; less than zero if the lines needed
    /// cost too much.
    pub worth: f64,
    pub variance_price: f64,
}

/// What each line takes of the residue, and lacks of the row variance, net of what it brings.
struct Needs {
    /// Infinite for lines that are too empty.
    residue: Vec<f32>,
    variance: Vec<f32>,
    inverted: Vec<bool>,
}

impl Knapsack<'_> {
    /// The most lines whose costs add up to no more than the priced capacities.
    pub fn pick(&self, bicluster: &Bicluster<'_>) -> Pick {
        let (crossings, guess) =
            (&bicluster.members()[self.axis.other()], bicluster.members()[self.axis].count());
        let (mut needs, width) = (self.needs(bicluster), crossings.count().max(1));
        let capacity = self.add_overlap_costs(crossings, &mut needs.residue);
        let (fewest, most) = self.constraints.lines_allowed(self.axis, width);
        let (mut price, mut tries) = (self.variance_price, TRIES);
        loop {
            let costs: Vec<_> = needs
                .residue
                .iter()
                .zip(&needs.variance)
                .map(|(cost, lack)| cost + price as f32 * lack)
                .collect();
            let lines = cheapest(&costs, capacity, guess, (fewest, most));
            let mean = |of: &[f32]| {
                lines.iter().map(|&line| f64::from(of[line])).sum::<f64>()
                    / (lines.len() * width) as f64
            };
            let (lack, earlier) = (mean(&needs.variance), price);
            price =
                (price * (PRICE_STEP * (lack + 0.003).clamp(-0.2, 0.2)).exp()).clamp(0.02, 10.0);
            tries -= 1;
            if tries == 0 || (price / earlier - 1.0).abs() < 0.02 {
                let area = (lines.len() * width) as f64;
                let slack = (capacity - mean(&costs) * area) / width as f64;
                let worth = match slack >= 0.0 && (fewest..=most).contains(&lines.len()) {
                    true => {
                        (area + slack / (1.0 + slack) * width as f64)
                            / (1.0 + SHORTFALL_PENALTY * lack.max(0.0))
                    }
                    false => {
                        -(slack / area).abs() - fewest.saturating_sub(most.min(lines.len())) as f64
                    }
                };
                let signed =
                    lines.iter().map(|&line| (line, needs.inverted.get(line) == Some(&true)));
                let members = PerAxis::along(
                    self.axis,
                    Members::signed(costs.len(), signed),
                    crossings.clone(),
                );
                return Pick { members, worth, variance_price: price };
            }
        }
    }

    fn needs(&self, bicluster: &Bicluster<'_>) -> Needs {
        let mut needs = self.needs_if(bicluster, false);
        if self.constraints.inverted_rows && self.axis == Axis::Rows {
            let mirrored = self.needs_if(bicluster, true).residue;
            for (line, (best, mirror)) in needs.residue.iter_mut().zip(mirrored).enumerate() {
                needs
                    .inverted
                    .push(mirror < *best || bicluster.members()[self.axis].is_inverted(line));
                *best = best.min(mirror);
            }
        }
        needs
    }

    /// The needs of members as they are, and of other lines if they joined `inverted` or not.
    fn needs_if(&self, bicluster: &Bicluster<'_>, inverted: bool) -> Needs {
        let (constraints, prices) = (self.constraints, bicluster.prices(inverted));
        let least =
            least_cells(constraints.min_occupancy, bicluster.measures().size[self.axis.other()]);
        // Moves out have the opposite sign of moves in.
        let beyond = |amount: f64, volume: f64| {
            ((amount - volume) * 1f64.copysign(volume)).clamp(-1e20, 1e20) as f32
        };
        let (mut residue, mut variance) =
            (vec![0.0; prices.volume.len()], vec![0.0; prices.volume.len()]);
        let (per_misfit, per_scatter) =
            (1.0 / constraints.max_residue, 1.0 / constraints.min_row_variance);
        vectorised!({
            for ((need, misfit), &volume) in
                residue.iter_mut().zip(&prices.misfit).zip(&prices.volume)
            {
                *need = if volume.abs() >= least {
                    beyond(misfit * per_misfit, volume)
                } else {
                    f32::INFINITY
                };
            }
            if per_scatter.is_finite() {
                for ((lack, scatter), &volume) in
                    variance.iter_mut().zip(&prices.scatter).zip(&prices.volume)
                {
                    *lack = -beyond(scatter * per_scatter, volume);
                }
            }
        });
        Needs { residue, variance, inverted: Vec::new() }
    }

    /// Adds what each line takes of the overlaps, and returns their capacity. Two biclusters may
    /// share `limit / (1 + limit)` of their two areas together.
    fn add_overlap_costs(&self, crossings: &Members, costs: &mut [f32]) -> f64 {
        let allowed = self.constraints.max_overlap / (1.0 + self.constraints.max_overlap);
        let (mut capacity, mut rebate) = (0.0, 0.0);
        vectorised!({
            for rival in &self.rivals {
                let toll = (rival.price
                    * crossings.shared_with(&rival.members[self.axis.other()]) as f64)
                    as f32;
                for (cost, &held) in costs.iter_mut().zip(rival.indicator) {
                    *cost += toll * f32::from(held);
                }
                capacity += rival.price * allowed * rival.members.area() as f64;
                rebate += rival.price * allowed * crossings.count() as f64;
            }
            costs.iter_mut().for_each(|cost| *cost -= rebate as f32);
        });
        capacity
    }
}

/// The longest run of lines, from the cheapest, whose total is within `capacity`; but as many as
/// are allowed, if there are that many of finite cost. Bisects from a `guess`, without sorting.
fn cheapest(
    costs: &[f32],
    capacity: f64,
    guess: usize,
    (fewest, most): (usize, usize),
) -> Vec<usize> {
    let mut order: Vec<_> = costs.iter().copied().zip(0..).map(sort_key).collect();
    let cost = |&key: &u64| f64::from(costs[position_of(key)]);
    let (mut low, mut high, mut left) = (0, order.len(), capacity);
    let mut step = guess + guess / 4;
    while low < high {
        let end = low + step.min((high - low) / 2) + 1;
        order[low..high].select_nth_unstable(end - low - 1);
        let spent: f64 = order[low..end].iter().map(cost).sum();
        if spent <= left || cost(&order[end - 1]) <= 0.0 {
            (low, left, step) = (end, left - spent, 2 * step + 1);
        } else {
            high = end - 1;
        }
    }
    let mut count = low;
    if !(fewest..=most).contains(&count) {
        count = count
            .min(most)
            .max(fewest)
            .min(costs.iter().filter(|cost| cost.is_finite()).count())
            .max(1);
        order.select_nth_unstable(count - 1);
    }
    order[..count].iter().map(|&key| position_of(key)).collect()
}
