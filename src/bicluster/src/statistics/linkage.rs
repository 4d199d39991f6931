//! Average linkage of unit vectors by their products. Only near neighbours are kept, never all pairs.

use std::collections::{BinaryHeap, HashSet};

use matrix::algebra::{add_scaled, bands, dot};
use matrix::random::stream;
use matrix::simd::{LANES, Lanes, with_simd};
use matrix::{Control, Result, parallel};
use ndarray::{Array2, s};
use rand::RngExt;

use super::keep_best;

const NEIGHBOURS: usize = 16;
/// Longer vectors are folded to this length to find the neighbours.
const COARSE: usize = 128;

/// A cluster: its rows, and the sum of their unit vectors.
#[derive(Default)]
struct Node {
    rows: Vec<usize>,
    sum: Vec<f32>,
}

/// The bits of a positive similarity, which are in its order, and the two clusters that have it.
type Link = (u32, usize, usize);

/// The memory that the linkage takes for a vector of this length, its own included.
pub fn bytes_per_vector(length: usize) -> usize {
    4 * (length + COARSE) + 64 * NEIGHBOURS
}

/// At each of `cuts` in turn, the positions of the vectors in each cluster of two or more.
pub fn average_linkage(
    vectors: Vec<Vec<f32>>,
    cuts: &[f32],
    control: &Control,
) -> Result<Vec<Vec<Vec<usize>>>> {
    let links = links(&vectors, cuts.iter().copied().fold(1.0, f32::min), control)?;
    let leaves = (0..).zip(vectors).map(|(row, sum)| Node { rows: vec![row], sum });
    merge(leaves, links, cuts, control)
}

/// Adds up the columns that are `length` apart, each with a random sign. That keeps the correlation
/// of two rows to within about `1 / sqrt(length)` (a count sketch).
pub fn folded<'a>(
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
