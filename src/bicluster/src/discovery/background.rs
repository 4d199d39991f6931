//! What the matrix would look like with no bicluster in it.

use std::f32::consts::TAU;

use matrix::{Control, Result, vectorised};

use super::centring::Centring;
use super::effects::{Effects, MIN_SPREAD};
use super::marginal::Marginal;
use super::ties::Ties;
use crate::state::grid::{Axis, Grid, LANES, PerAxis, Table};
use crate::state::members::Members;
use crate::try_map;
use matrix::simd::{Lanes, Simd, with_simd};
use matrix::simd::{if_specified, sum, sum_pairs};

/// The least noise that a bicluster is credited with, as a share of the background's.
const MIN_NOISE: f32 = 1e-3;
/// The most cells from which the marginal distribution is estimated.
const MARGINAL_SAMPLE: usize = 200_000;

pub struct Background {
    /// The data, centred and in units of its usual spread. Constant lines count as missing.
    pub values: Grid<f32>,
    /// The cells that the background is fitted to: those of no bicluster, with ties dithered.
    pub ordinary: Grid<f32>,
    /// Minus the log density of each cell under the best explanation so far; 0 if it is missing.
    surprise: Grid<f32>,
    /// For each line of the shorter axis, the normal scores of its residuals, padded with zeros.
    pub normal_scores: Vec<Vec<f32>>,
    pub effects: Effects,
    /// A normal distribution for each line's values, less the levels of its crossings.
    plain: PerAxis<Vec<Normal>>,
    ties: Option<Ties>,
    inverted_rows: bool,
    /// The cells that biclusters have claimed, each with its surprise under that explanation.
    claims: Vec<((usize, usize), f32)>,
}

fn dithered(values: &Grid<f32>, ties: Option<&Ties>, control: &Control) -> Result<Grid<f32>> {
    let Some(ties) = ties else { return Ok(values.clone()) };
    Grid::from_rows(values.shape, control, |row, out| {
        out.copy_from_slice(values.line(Axis::Rows, row));
        ties.dither(row, out);
    })
}

#[derive(Clone, Copy)]
struct Normal {
    mean: f32,
    curvature: f32,
    /// Minus the log density at the mean.
    surprise: f32,
}

impl Normal {
    fn new(mean: f32, variance: f32) -> Self {
        Self { mean, curvature: 0.5 / variance, surprise: 0.5 * (TAU * variance).ln() }
    }

    /// Fitted to `cells - levels`, if there are enough.
    #[inline(always)]
    fn fit(cells: &[f32], levels: &[f32]) -> Option<Self> {
        let count = sum(cells, |x| if_specified(x, 1.0));
        let mean = sum_pairs(cells, levels, |x, level| if_specified(x, x - level)) / count;
        let scatter =
            sum_pairs(cells, levels, |x, level| if_specified(x, (x - level - mean).powi(2)));
        (count > 3.0).then(|| Self::new(mean, (scatter / (count - 1.0)).max(MIN_SPREAD.powi(2))))
    }
}

impl Background {
    pub fn fit(table: &Table, inverted_rows: bool, control: &Control) -> Result<Self> {
        matrix::memory::ensure_room(56 * table.shape.area())?;
        let mut centring = Centring::new(table);
        let ties = Ties::find(table, centring.unit, control)?;
        let mut effects = Effects::neutral(table.shape);
        effects
            .fit(&dithered(&centring.apply(table, control)?, ties.as_ref(), control)?, control)?;
        centring.absorb(&effects.level);
        std::mem::swap(&mut effects.level, &mut effects.absorbed);
        if inverted_rows {
            // A mirrored row mirrors the column effects too, so these must stay in the values.
            effects.level[Axis::Columns] = centring.release_columns();
            effects.absorbed[Axis::Columns].fill(0.0);
        }
        let values = centring.apply(table, control)?;
        let mut background = Self {
            ordinary: dithered(&values, ties.as_ref(), control)?,
            surprise: Grid::default(),
            values,
            normal_scores: Vec::new(),
            effects,
            plain: PerAxis::from_fn(|axis| vec![Normal::new(0.0, 1.0); table.shape[axis]]),
            ties,
            inverted_rows,
            claims: Vec::new(),
        };
        background.measure(control)?;
        Ok(background)
    }

    /// Fits the background again, without the cells of biclusters, which distort it.
    pub fn refit(&mut self, biclusters: &[PerAxis<Members>], control: &Control) -> Result<()> {
        self.ordinary = dithered(&self.values, self.ties.as_ref(), control)?;
        for members in biclusters {
            control.check()?;
            self.ordinary.fill(members, f32::NAN);
        }
        self.effects.fit(&self.ordinary, control)?;
        self.measure(control)
    }

    #[inline(always)]
    pub fn shape(&self) -> PerAxis<usize> {
        self.values.shape
    }

    /// Whether the lines of an axis may be inverted.
    #[inline(always)]
    pub fn allows_signs(&self, axis: Axis) -> bool {
        self.inverted_rows && axis == Axis::Rows
    }

    /// The least noise of a bicluster: on a lattice, no value may have a probability above one.
    pub fn min_noise(&self) -> f32 {
        self.ties.as_ref().map_or(0.0, |ties| 0.4 * ties.resolution).max(MIN_NOISE)
    }

    /// Credits a cell to a bicluster, under which it has this surprise.
    pub fn claim(&mut self, cell: (usize, usize), surprise: f32) {
        let (line, crossing) = self.shape().longer().cell(cell.0, cell.1);
        self.normal_scores[crossing][line] = 0.0;
        self.surprise.set(cell, self.surprise.get(cell).min(surprise));
        self.claims.push((cell, surprise));
    }

    pub fn drop_claims(&mut self, control: &Control) -> Result<()> {
        self.claims.clear();
        self.measure(control)
    }

    /// Brings all that follows from the effects up to date.
    fn measure(&mut self, control: &Control) -> Result<()> {
        let (shape, effects) = (self.shape(), &self.effects);
        let (long, short) = (shape.longer(), shape.longer().other());
        let residuals = |values: &Grid<f32>, axis: Axis, line| {
            let mut residuals = vec![0.0; shape[axis.other()]];
            vectorised!(effects.standardise(axis, line, values.line(axis, line), &mut residuals));
            residuals
        };
        let sampled = (0..shape[long]).step_by(shape.area().div_ceil(MARGINAL_SAMPLE));
        let mut sample =
            sampled.map(|line| residuals(&self.ordinary, long, line)).collect::<Vec<_>>().concat();
        sample.retain(|z| !z.is_nan());
        let marginal = Marginal::fit(&sample);

        self.surprise = Grid::from_rows(shape, control, |row, out: &mut [f32]| {
            let spread = effects.spread[Axis::Rows][row];
            with_simd!(simd => {
                effects.standardise(Axis::Rows, row, self.values.line(Axis::Rows, row), out);
                for (first, out) in (0..).step_by(LANES).zip(out.chunks_mut(LANES)) {
                    let z = Lanes::load_rest(simd, out, 0);
                    let spread = Lanes::load_rest(simd, &effects.spread[Axis::Columns], first) * spread;
                    out.copy_from_slice(&z.if_specified(marginal.surprise(z, spread)).values[..out.len()]);
                }
            });
        })?;
        self.normal_scores = try_map(0..shape[short], control, |line| {
            let mut scores = residuals(&self.values, short, line);
            scores.resize(scores.len().next_multiple_of(LANES), f32::NAN);
            with_simd!(simd => for first in (0..scores.len()).step_by(LANES) {
                let z = Lanes::load(simd, &scores, first);
                z.if_specified(marginal.normal_score(z)).store(&mut scores, first);
            });
            scores
        })?;
        for axis in Axis::BOTH {
            let (levels, earlier) = (&effects.level[axis.other()], &self.plain[axis]);
            self.plain[axis] = try_map(0..shape[axis], control, |line| {
                vectorised!(Normal::fit(self.ordinary.line(axis, line), levels))
                    .unwrap_or(earlier[line])
            })?;
        }
        std::mem::take(&mut self.claims)
            .into_iter()
            .for_each(|(cell, surprise)| self.claim(cell, surprise));
        Ok(())
    }

    /// The surprise of a cell if each line of `axis` were normal, with its own mean and variance.
    pub fn plain_surprise(&self, axis: Axis, cell: (usize, usize)) -> f32 {
        let (line, crossing) = axis.cell(cell.0, cell.1);
        let Normal { mean, curvature, surprise } = self.plain[axis][line];
        let residual = self.values.get(cell) - self.effects.level[axis.other()][crossing] - mean;
        surprise + curvature * residual * residual
    }

    /// The evidence of cells that a bicluster predicts exactly, with log density `peak`.
    #[inline(always)]
    pub fn best_evidence<S: Simd>(
        &self,
        simd: S,
        axis: Axis,
        first: usize,
        crossing: usize,
        peak: f32,
    ) -> Lanes<S> {
        let evidence = Lanes::new(simd, self.surprise.lanes(axis, first, crossing)) + peak;
        match &self.ties {
            None => evidence,
            Some(ties) => {
                evidence.at_most(Lanes::new(simd, ties.ceiling.lanes(axis, first, crossing)))
            }
        }
    }
}
