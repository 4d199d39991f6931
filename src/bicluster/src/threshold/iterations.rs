//! FLOC's iterations, as Yang, Wang, Wang and Yu (2005) give them.

use matrix::random::Generator;
use matrix::{Control, Result, parallel};
use rand::RngExt;
use rand::seq::index::sample;

use crate::state::bicluster::{Action, Bicluster};
use crate::state::biclustering::Biclustering;
use crate::state::constraints::{Constraints, excess};
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;
use crate::state::sums::Measures;

/// The order in which an iteration performs its actions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Order {
    Fixed,
    Random,
    #[default]
    Weighted,
}

/// `(r_c - r') r_c / r^2 + (v' - v_c) / v_c`, for threshold `r`.
#[inline(always)]
pub fn gain(now: &Measures, after: &Measures, max_residue: f64) -> f64 {
    let relative = now.residue() / max_residue;
    (relative - after.residue() / max_residue) * relative + after.volume / now.volume.max(1.0) - 1.0
}

/// A seed that holds each line with probability `share`, or with one drawn for it if `None`.
pub fn random_members(
    shape: PerAxis<usize>,
    constraints: &Constraints,
    share: Option<f64>,
    random: &mut Generator,
) -> PerAxis<Members> {
    let share = share.unwrap_or_else(|| random.random_range(0.05..0.5));
    PerAxis::from_fn(|axis| {
        let length = shape[axis];
        let count = (0..length).filter(|_| random.random_bool(share)).count();
        Members::new(length, sample(random, length, count.max(constraints.min_size[axis])))
    })
}

#[derive(Clone, Copy)]
struct Choice {
    gain: f64,
    at: usize,
    action: Action,
}

/// Where a state stands: nearer the threshold first, then larger, then of lower residue.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Standing {
    excess: f64,
    negated_volume: f64,
    residue: f64,
}

impl Standing {
    fn of(state: &Biclustering<'_>, max_residue: f64) -> Self {
        let mut standing = Self { excess: 0.0, negated_volume: 0.0, residue: 0.0 };
        for measures in state.biclusters().iter().map(Bicluster::measures) {
            standing.excess += excess(measures.residue(), max_residue * (1.0 - 2e-7));
            standing.negated_volume -= measures.volume;
            standing.residue += measures.residue();
        }
        standing
    }

    /// Lower residue breaks ties within an iteration, but is no reason for another.
    fn improves_on(&self, earlier: &Self) -> bool {
        self.excess < 0.999 * earlier.excess
            || (self.excess == 0.0 && self.negated_volume < earlier.negated_volume)
    }
}

/// Iterates until no state on the way through an iteration's actions beats the one before it.
///
/// Actions that would break a constraint are blocked, except that residues may pass the threshold
/// for a while.
pub fn iterate(
    state: &mut Biclustering<'_>,
    order: Order,
    random: &mut Generator,
    control: &Control,
) -> Result<()> {
    let constraints = state.constraints;
    state.constraints = constraints.of_shape();
    while !control.out_of_time() {
        let mut choices = Vec::new();
        for axis in Axis::BOTH {
            choices.extend(best_actions(state, axis, constraints.max_residue, control)?);
        }
        reorder(&mut choices, order, random);
        let keep = best_prefix(state.clone(), &choices, constraints.max_residue, control)?;
        for choice in &keep {
            control.check()?;
            state.perform(choice.at, choice.action);
        }
        control.advance(1);
        if keep.is_empty() {
            break;
        }
    }
    state.constraints = constraints;
    Ok(())
}

/// For each line, the action of highest gain among those that are not blocked.
fn best_actions(
    state: &mut Biclustering<'_>,
    axis: Axis,
    max_residue: f64,
    control: &Control,
) -> Result<Vec<Choice>> {
    state.face_all(axis);
    let state = &*state;
    let best_of = |group: std::ops::Range<usize>| {
        let mut best: Vec<Option<Choice>> = vec![None; state.table.shape[axis]];
        for at in group.take_while(|_| control.check().is_ok()) {
            let (bicluster, rivals) = (&state.biclusters()[at], state.rivals(at, axis));
            let (now, violation) = (bicluster.measures(), state.violation(at));
            bicluster.for_each_action(state.constraints.inverted_rows, |action, after| {
                let gain = gain(&now, &after, max_residue);
                if best[action.line].is_none_or(|best| gain > best.gain)
                    && state.violation_after(at, action, &after, &rivals) <= violation
                    && state.permits(at, action)
                {
                    best[action.line] = Some(Choice { gain, at, action });
                }
            });
        }
        best
    };
    let merge = |left: Vec<Option<Choice>>, right: Vec<Option<Choice>>| {
        let better = |(a, b): (Option<Choice>, Option<Choice>)| match (a, b) {
            (Some(a), Some(b)) if b.gain > a.gain => Some(b),
            _ => a.or(b),
        };
        left.into_iter().zip(right).map(better).collect()
    };
    let grain = state.count().div_ceil(8).max(1);
    let best = parallel::map_reduce(0..state.count(), grain, &best_of, &merge);
    control.check().map(|()| best.into_iter().flatten().collect())
}

/// Tries `2 (M + N)` swaps. Weighted, each is made with probability
/// `1/2 + (g_back - g_front) / (2 (g_max - g_min))`.
fn reorder(choices: &mut [Choice], order: Order, random: &mut Generator) {
    if order == Order::Fixed {
        return;
    }
    let gains = || choices.iter().map(|choice| choice.gain);
    let range = gains().fold(f64::MIN, f64::max) - gains().fold(f64::MAX, f64::min);
    for _ in 0..2 * choices.len() {
        let [a, b] = [(); 2].map(|()| random.random_range(0..choices.len()));
        let (front, back) = (a.min(b), a.max(b));
        let lead = (choices[back].gain - choices[front].gain) / range.max(f64::MIN_POSITIVE);
        if order == Order::Random || random.random::<f64>() < 0.5 + 0.5 * lead {
            choices.swap(front, back);
        }
    }
}

/// Performs the actions in turn, negative ones too, and returns those that led to the best state.
fn best_prefix(
    mut state: Biclustering<'_>,
    choices: &[Choice],
    max_residue: f64,
    control: &Control,
) -> Result<Vec<Choice>> {
    let start = Standing::of(&state, max_residue);
    let (mut performed, mut best, mut keep) = (Vec::new(), start, 0);
    for &choice in choices.iter().take_while(|_| !control.out_of_time()) {
        control.check()?;
        let violation = state.violation(choice.at);
        if state.attempt(choice.at, choice.action, |after| after <= violation) {
            performed.push(choice);
            let standing = Standing::of(&state, max_residue);
            if standing < best {
                (best, keep) = (standing, performed.len());
            }
        }
    }
    performed.truncate(if best.improves_on(&start) { keep } else { 0 });
    Ok(performed)
}
