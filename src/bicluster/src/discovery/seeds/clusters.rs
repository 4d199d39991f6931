//! Tight groups of rows, by average linkage on their correlations.
//!
//! The strongest factors would join everything, so they are first damped: what remains is what a
//! few rows share beyond the broad programmes.

use matrix::algebra::{bands, normalise};
use matrix::{Control, Result, memory, parallel};
use ndarray::Array2;

use crate::discovery::background::Background;
use crate::statistics::keep_best;
use crate::statistics::linkage::{average_linkage, bytes_per_vector, folded};
use crate::statistics::spectrum::Spectrum;

/// A factor keeps the share `(floor / eigenvalue)^DAMPING` of its variance.
const DAMPING: f32 = 0.6;
/// The mean correlations at which the tree is cut, beyond one standard error of chance.
const CUTS: [f32; 2] = [0.5, 0.35];
/// Only so many of the most variable rows take part, since every pair is compared.
const MAX_ROWS: usize = 30_000;
/// Longer rows are folded to this length.
const FINE: usize = 1024;
/// Fewer rows than `FEWEST` that correlate beyond `TWINS` are one measurement, repeated.
const TWINS: f32 = 0.95;
const FEWEST: usize = 4;

pub struct Clusters {
    pub groups: Vec<Vec<usize>>,
    pub twins: Vec<Vec<usize>>,
}

pub fn clusters(
    background: &Background,
    spectrum: &Spectrum,
    control: &Control,
) -> Result<Clusters> {
    let (lengths, freedom) = (&background.lengths, background.ranks.freedom);
    let mut rows: Vec<usize> = (0..lengths.len()).filter(|&row| lengths[row] > 0.0).collect();
    keep_best(&mut rows, MAX_ROWS, |&row| lengths[row]);
    memory::ensure_room(rows.len() * bytes_per_vector(FINE.min(background.rows().ncols())))?;
    let vectors = damped(background, spectrum, &rows, control)?;
    // Two of all the rows reach a correlation r by chance if (1 - r^2)^(freedom / 2) rows^2 > 0.01.
    let by_chance = (1.0 - (10.0 * rows.len() as f32).powf(-4.0 / (freedom - 1.0))).sqrt();
    let [tight, loose] = CUTS.map(|cut| cut + freedom.sqrt().recip());
    let same = if by_chance > TWINS { by_chance.min(0.9999) } else { TWINS };
    let mut cuts = average_linkage(vectors, &[same, tight, loose], control)?;
    cuts.iter_mut().flatten().flatten().for_each(|at| *at = rows[*at]);
    let mut twins = cuts.remove(0);
    twins.retain(|group| group.len() < FEWEST);
    let mut groups = cuts.concat();
    groups.retain(|group| group.len() >= FEWEST);
    groups.sort();
    groups.dedup();
    Ok(Clusters { groups, twins })
}

/// The rows without the part of each factor that damping takes, at unit length.
fn damped(
    background: &Background,
    spectrum: &Spectrum,
    rows: &[usize],
    control: &Control,
) -> Result<Vec<Vec<f32>>> {
    let width = background.rows().ncols();
    let factors = folded(spectrum.activities.iter().map(Vec::as_slice), width, FINE);
    let lost = |value: &f32| value.sqrt() * (1.0 - (spectrum.floor / value).powf(0.5 * DAMPING));
    let lost: Vec<f32> = spectrum.values.iter().map(lost).collect();
    let bands = parallel::try_map(bands(rows.len()), control, |band| {
        let rows = &rows[band];
        let part = |(at, k): (usize, usize)| lost[k] * spectrum.loadings[k][rows[at]];
        let parts = Array2::from_shape_fn((rows.len(), lost.len()), part);
        let rest =
            folded(rows.iter().map(|&row| background.row(row)), width, FINE) - parts.dot(&factors);
        let mut vectors: Vec<_> = rest.outer_iter().map(|row| row.to_vec()).collect();
        vectors.iter_mut().for_each(|vector| _ = normalise(vector));
        vectors
    })?;
    Ok(bands.into_iter().flatten().collect())
}
