//! Tight groups of rows, by average linkage on their correlations.
//!
//! The strongest factors would join everything, so they are first damped: what remains is what a
//! few rows share beyond the broad programmes. Only near neighbours are kept, never all pairs.

use std::collections::{BinaryHeap, HashSet};

use matrix::algebra::{add_scaled, bands, dot, normalise};
use matrix::random::stream;
use matrix::simd::{LANES, Lanes, with_simd};
use matrix::{Control, Result, memory, parallel};
use ndarray::{Array2, s};
use rand::RngExt;

use super::spectrum::Spectrum;
use crate::discovery::background::Background;
use crate::statistics::keep_best;

/// A factor keeps the share `(floor / eigenvalue)^DAMPING` of its variance.
const DAMPING: f32 = 0.6;
/// The mean correlations at which the tree is cut, beyond one standard error of chance.
const CUTS: [f32; 2] = [0.5, 0.35];
const NEIGHBOURS: usize = 16;
/// Only so many of the most variable rows take part, since every pair is compared.
const MAX_ROWS: usize = 30_000;
/// Longer rows are folded to these lengths: to measure correlations, and to find the neighbours.
const FINE: usize = 1024;
const COARSE: usize = 128;
/// Fewer rows than `FEWEST` that correlate beyond `TWINS` are one measurement, repeated.
const TWINS: f32 = 0.95;
const FEWEST: usize = 4;

pub struct Clusters {
    pub groups: Vec<Vec<usize>>,
    pub twins: Vec<Vec<usize>>,
}

/// A cluster: its rows, and the sum of their damped unit vectors.
#[derive(Default)]
struct Node {
    rows: Vec<usize>,
    sum: Vec<f32>,
}

/// The bits of a positive similarity, which are in its order, and the two clusters that have it.
type Link = (u32, usize, usize);

pub fn clusters(
    background: &Background,
    spectrum: &Spectrum,
    control: &Control,
) -> Result<Clusters> {
    let (lengths, freedom) = (&background.lengths, background.ranks.freedom);
    let mut rows: Vec<usize> = (0..lengths.len()).filter(|&row| lengths[row] > 0.0).collect();
    keep_best(&mut rows, MAX_ROWS, |&row| lengths[row]);
    let per_row = 4 * (FINE.min(background.rows().ncols()) + COARSE) + 64 * NEIGHBOURS;
    memory::ensure_room(per_row * rows.len())?;
    let vectors = damped(background, spectrum, &rows, control)?;
    // Two of all the rows reach a correlation r by chance if (1 - r^2)^(freedom / 2) rows^2 > 0.01.
    let by_chance = (1.0 - (10.0 * rows.len() as f32).powf(-4.0 / (freedom - 1.0))).sqrt();
    let [tight, loose] = CUTS.map(|cut| cut + freedom.sqrt().recip());
    let same = if by_chance > TWINS { by_chance.min(0.9999) } else { TWINS };
    let links = links(&vectors, loose.min(same), control)?;
    let leaves = rows.into_iter().zip(vectors).map(|(row, sum)| Node { rows: vec![row], sum });
    let mut cuts = merge(leaves, links, &[same, tight, loose], control)?;
    let mut twins = cuts.remove(0);
    twins.retain(|group| group.len() < FEWEST);
    let mut groups = cuts.concat();
    groups.retain(|group| group.len() >= FEWEST);
    groups.sort();
    groups.dedup();
    Ok(Clusters { groups, twins })
}

/// Adds up the columns that are `length` apart, each with a random sign. That keeps the correlation
/// of two rows to within about `1 / sqrt(length)` (a count sketch).
fn folded<'a>(
    rows: impl ExactSizeIterator<Item = &'a [f32]>,
    width: usize,
    length: usize,
) -> Array2<f32> {
    let mut random = stream(0, length as u64);
    let signs: Vec<f32> = (0..width).map(|_| if random.random() { 1.0 } else { -1.0 }).collect();
    let mut folded = Array2::zeros((rows.len(), length.min(width)));
    for (mut sums, row) in folded.rows_mut().into_iter().zip(rows) {
        for (cells, signs) in row.chunks(length).zip(signs.chunks(length)) {
            sums.iter_mut().zip(cells).zip(signs).for_each(|((sum, x), sign)| *sum += sign * x);
        }
    }
    folded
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

/// Each unit vector's nearest among those before it, if they correlate beyond `least`.
fn links(vectors: &[Vec<f32>], least: f32, control: &Control) -> Result<Vec<Link>> {
    let width = vectors.first().map_or(0, Vec::len);
    let coarse = folded(vectors.iter().map(Vec::as_slice), width, COARSE);
    let error = if width > COARSE { (COARSE as f32).sqrt().recip() } else { 0.0 };
    let links = parallel::try_map(bands(vectors.len()), control, |band| {
        let mut nearest = vec![(least - error, Vec::new()); band.len()];
        for others in bands(band.end).take_while(|_| !control.out_of_time()) {
            let [a, b] = [&band, &others].map(|lines| coarse.slice(s![lines.clone(), ..]));
            let products = a.dot(&b.t());
            for ((i, products), (bar, nearest)) in
                band.clone().zip(products.rows()).zip(&mut nearest)
            {
                let products = products.to_slice().expect("a product is in row order");
                let length = products.len().min(i.saturating_sub(others.start));
                with_simd!(simd => for first in (0..length).step_by(LANES) {
                    // Most panels have nothing to offer, which this finds in a few instructions.
                    if !Lanes::load_rest(simd, products, first).if_above(*bar, 1.0, 0.0).is_zero() {
                        let panel = (first..length.min(first + LANES)).filter(|&at| products[at] > *bar);
                        nearest.extend(panel.map(|at| (products[at], others.start + at)));
                    }
                });
                if nearest.len() > NEIGHBOURS {
                    keep_best(nearest, NEIGHBOURS, |near: &(f32, usize)| near.0);
                    *bar = nearest[NEIGHBOURS - 1].0;
                }
            }
        }
        let pairs = band
            .zip(nearest)
            .flat_map(|(i, (_, all))| all.into_iter().map(move |near| (i, near.1)));
        let measured = pairs.map(|(i, j)| (dot(&vectors[i], &vectors[j]), i, j));
        measured
            .filter(|link| link.0 > least)
            .map(|(r, i, j)| (r.to_bits(), i, j))
            .collect::<Vec<_>>()
    })?;
    Ok(links.concat())
}

/// Merges the most similar linked clusters first, and returns those that there are at each cut.
///
/// A link's key bounds its clusters' mean correlation, which is measured when its turn comes.
fn merge(
    leaves: impl Iterator<Item = Node>,
    links: Vec<Link>,
    cuts: &[f32],
    control: &Control,
) -> Result<Vec<Vec<Vec<usize>>>> {
    let mut nodes: Vec<Node> = leaves.collect();
    let mut parents: Vec<usize> = (0..nodes.len()).collect();
    let (mut heap, mut measured, mut found) = (BinaryHeap::from(links), HashSet::new(), Vec::new());
    for &cut in cuts {
        while let Some(&(key, first, second)) = heap.peek().filter(|link| link.0 >= cut.to_bits()) {
            control.check()?;
            heap.pop();
            let (a, b) = (root(&mut parents, first), root(&mut parents, second));
            if (a, b) == (first, second) {
                let [mut left, right] = [a, b].map(|at| std::mem::take(&mut nodes[at]));
                add_scaled(&mut left.sum, 1.0, &right.sum);
                left.rows.extend(right.rows);
                (parents[a], parents[b]) = (nodes.len(), nodes.len());
                parents.push(nodes.len());
                nodes.push(left);
            } else if a != b && measured.insert((a.min(b), a.max(b))) {
                let pairs = nodes[a].rows.len() * nodes[b].rows.len();
                let similarity = dot(&nodes[a].sum, &nodes[b].sum) / pairs as f32;
                heap.push((similarity.max(0.0).to_bits().min(key), a, b));
            }
        }
        let merged = nodes.iter().filter(|node| node.rows.len() > 1);
        found.push(merged.map(|node| node.rows.clone()).collect());
    }
    Ok(found)
}

fn root(parents: &mut [usize], mut at: usize) -> usize {
    while parents[at] != at {
        parents[at] = parents[parents[at]];
        at = parents[at];
    }
    at
}
