//! Rising, piecewise linear maps of a table's values: one for each column, or one for all.

use matrix::{Result, StoredRows, ensure, vectorised};
use ndarray::Array2;

pub struct Curves {
    /// Each curve's places in rising order, padded with infinity to whole vectors. They may repeat.
    places: Vec<[f64; 8]>,
    knots: Vec<Knot>,
    length: usize,
}

struct Knot {
    place: f64,
    height: f64,
    /// Of the segment that ends here.
    slope: f64,
    log_slope: f64,
    /// What stands for the log-derivative at the knot itself, where many cells may tie.
    log_slope_at: f64,
}

impl Curves {
    /// Each array has a line per curve. A `log_slopes_at` that is NaN is its segment's.
    pub fn new(
        places: &Array2<f64>,
        heights: &Array2<f64>,
        log_slopes_at: &Array2<f64>,
    ) -> Result<Self> {
        let length = places.ncols();
        let same_shape = places.dim() == heights.dim() && places.dim() == log_slopes_at.dim();
        ensure!(same_shape && length >= 2, "the curves are malformed");
        let knots = log_slopes_at.indexed_iter().map(|((curve, at), &tied)| {
            let ends = [at.max(1) - 1, at.max(1)].map(|end| (curve, end));
            let run = places[ends[1]] - places[ends[0]];
            let slope = if run > 0.0 { (heights[ends[1]] - heights[ends[0]]) / run } else { 0.0 };
            let log_slope = if slope > 0.0 { slope.ln() } else { tied };
            let log_slope_at = if tied.is_nan() { log_slope } else { tied };
            Knot {
                place: places[(curve, at)],
                height: heights[(curve, at)],
                slope,
                log_slope,
                log_slope_at,
            }
        });
        let vectors = (0..places.nrows()).flat_map(|curve| {
            let place = move |at| places.get((curve, at)).copied().unwrap_or(f64::INFINITY);
            (0..length).step_by(8).map(move |first| std::array::from_fn(|lane| place(first + lane)))
        });
        Ok(Self { places: vectors.collect(), knots: knots.collect(), length })
    }

    pub(crate) fn fit(&self, width: usize) -> bool {
        [1, width].contains(&(self.knots.len() / self.length))
    }

    /// The height and log-derivative at `x` of one curve.
    ///
    /// Past its ends a curve is flat, so that no outlier counts for more than the most extreme
    /// knot. The derivative is then that of a tail with density `1 / (1 + distance)^2`.
    #[inline(always)]
    fn at(&self, curve: usize, x: f64) -> (f64, f64) {
        let (vectors, mut next) = (self.length.div_ceil(8), 0);
        for places in &self.places[curve * vectors..][..vectors] {
            let below = places
                .iter()
                .enumerate()
                .fold(0_u8, |bits, (lane, &p)| bits | u8::from(p < x) << lane);
            next += below.count_ones() as usize;
        }
        let knot = &self.knots[curve * self.length + next.min(self.length - 1)];
        let short = knot.place - x;
        if short == 0.0 {
            (knot.height, knot.log_slope_at)
        } else if short > 0.0 && next > 0 {
            (knot.height - short * knot.slope, knot.log_slope)
        } else {
            let distance = short.abs() * knot.log_slope.exp();
            (knot.height, knot.log_slope - 2.0 * distance.ln_1p())
        }
    }

    /// Maps the cells, and shows `stretch` each one's row, column and log-derivative.
    pub(crate) fn apply(&self, cells: &mut StoredRows, mut stretch: impl FnMut(usize, usize, f64)) {
        let stride = usize::from(self.knots.len() > self.length);
        vectorised!(for (row, bounds) in cells.offsets.windows(2).enumerate() {
            let columns = cells.columns.get(bounds[0]..bounds[1]);
            for (at, x) in cells.values[bounds[0]..bounds[1]].iter_mut().enumerate() {
                if !x.is_nan() {
                    let column =
                        columns.map_or(cells.first_column + at, |columns| columns[at] as usize);
                    let (height, log_slope) = self.at(column * stride, *x);
                    *x = height;
                    stretch(row, column, log_slope);
                }
            }
        });
    }
}
