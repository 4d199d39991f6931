//! Tight groups of rows, by average linkage on their correlations.
//!
//! The strongest factors would join everything, so they are first damped: what remains is what a
//! few rows share beyond the broad programmes. Only near neighbours are kept, never all pairs.

use std::collections::{BinaryHeap, HashSet};

use matrix::algebra::{add_scaled, bands, dot};
use matrix::{Control, Result, memory, parallel};
use ndarray::{Array2, Axis as Dimension, s};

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
/// Fewer rows than `FEWEST` that correlate beyond `TWINS` are one measurement, repeated.
const TWINS: f32 = 0.95;
const FEWEST: usize = 4;

pub struct Clusters {
    pub groups: Vec<Vec<usize>>,
    pub twins: Vec<Vec<usize>>,
}

/// Rows in a space where `damped(a, b) = a . b - excess(a) . excess(b)`.
struct Space<'a> {
    background: &'a Background,
    rows: Vec<usize>,
    excess: Array2<f32>,
    /// What brings each row to unit length there.
    gains: Vec<f32>,
}

/// A cluster: its rows, and the sums of their unit vectors and of those vectors' excess.
struct Node {
    rows: Vec<usize>,
    sum: Vec<f32>,
    excess: Vec<f32>,
}

pub fn clusters(
    background: &Background,
    spectrum: &Spectrum,
    control: &Control,
) -> Result<Clusters> {
    let (space, freedom) = (Space::new(background, spectrum), background.ranks.freedom);
    // Two of all the rows reach a correlation r by chance if (1 - r^2)^(freedom / 2) rows^2 > 0.01.
    let by_chance = (1.0 - (10.0 * space.rows.len() as f32).powf(-4.0 / (freedom - 1.0))).sqrt();
    let [tight, loose] = CUTS.map(|cut| cut + freedom.sqrt().recip());
    let same = if by_chance > TWINS { by_chance.min(0.9999) } else { TWINS };
    let mut cuts = space.link(
        space.links(spectrum, loose.min(same), control)?,
        &[same, tight, loose],
        control,
    )?;
    let mut twins = cuts.remove(0);
    twins.retain(|group| group.len() < FEWEST);
    let mut groups = cuts.concat();
    groups.retain(|group| group.len() >= FEWEST);
    groups.sort();
    groups.dedup();
    Ok(Clusters { groups, twins })
}

impl<'a> Space<'a> {
    fn new(background: &'a Background, spectrum: &Spectrum) -> Self {
        let lengths = &background.lengths;
        let mut rows: Vec<usize> = (0..lengths.len()).filter(|&row| lengths[row] > 0.0).collect();
        keep_best(&mut rows, MAX_ROWS, |&row| lengths[row]);
        let damping = DAMPING;
        let lost = |&value: &f32| (value * (1.0 - (spectrum.floor / value).powf(damping))).sqrt();
        let lost: Vec<f32> = spectrum.values.iter().map(lost).collect();
        let excess = Array2::from_shape_fn((rows.len(), lost.len()), |(at, k)| {
            lost[k] * spectrum.loadings[k][rows[at]]
        });
        let gain = |(at, &row): (usize, &usize)| {
            let square = lengths[row].powi(2);
            (square - excess.row(at).dot(&excess.row(at))).max(1e-4 * square).sqrt().recip()
        };
        Self { background, gains: rows.iter().enumerate().map(gain).collect(), rows, excess }
    }

    /// Each row's nearest among the more variable rows, if they correlate beyond `least`.
    fn links(&self, spectrum: &Spectrum, least: f32, control: &Control) -> Result<Vec<Link>> {
        let (count, all) = (self.rows.len(), self.background.rows());
        let copied = if spectrum.row_products.is_some() { 0 } else { count };
        memory::ensure_room(4 * copied * all.ncols() + 64 * NEIGHBOURS * count)?;
        let rows = all.select(Dimension(0), &self.rows[..copied]);
        let links = parallel::try_map(bands(count), control, |band| {
            let mut nearest = vec![(least, Vec::new()); band.len()];
            for others in bands(band.end).take_while(|_| !control.out_of_time()) {
                let (a, b) = (s![band.clone(), ..], s![others.clone(), ..]);
                let mut products = match &spectrum.row_products {
                    Some(products) => {
                        Array2::from_shape_fn((band.len(), others.len()), |(i, j)| {
                            products[(self.rows[band.start + i], self.rows[others.start + j])]
                        })
                    }
                    None => rows.slice(a).dot(&rows.slice(b).t()),
                };
                let (left, right) = (self.excess.slice(a), self.excess.slice(b));
                ndarray::linalg::general_mat_mul(-1.0, &left, &right.t(), 1.0, &mut products);
                for ((i, products), (bar, nearest)) in
                    band.clone().zip(products.rows()).zip(&mut nearest)
                {
                    let products = products.to_slice().expect("a product is in row order");
                    for ((j, product), gain) in
                        (others.start..i).zip(products).zip(&self.gains[others.start..])
                    {
                        let similarity = product * gain * self.gains[i];
                        if similarity > *bar {
                            nearest.push((similarity.to_bits(), i, j));
                        }
                    }
                    if nearest.len() > NEIGHBOURS {
                        keep_best(nearest, NEIGHBOURS, |link: &Link| f32::from_bits(link.0));
                        *bar = f32::from_bits(nearest[NEIGHBOURS - 1].0);
                    }
                }
            }
            nearest.into_iter().flat_map(|(_, links)| links).collect::<Vec<_>>()
        })?;
        Ok(links.concat())
    }

    fn leaf(&self, at: usize) -> Node {
        let scaled = |x: &f32| x * self.gains[at];
        let sum = self.background.row(self.rows[at]).iter().map(scaled).collect();
        Node {
            rows: vec![self.rows[at]],
            sum,
            excess: self.excess.row(at).iter().map(scaled).collect(),
        }
    }

    /// Merges the most similar linked clusters first, and returns those that there are at each cut.
    ///
    /// A link's key bounds its clusters' mean correlation, which is measured when its turn comes.
    fn link(
        &self,
        links: Vec<Link>,
        cuts: &[f32],
        control: &Control,
    ) -> Result<Vec<Vec<Vec<usize>>>> {
        let leaves = self.rows.len();
        let mut parents: Vec<usize> = (0..leaves).collect();
        let mut nodes: Vec<Option<Node>> = (0..leaves).map(|_| None).collect();
        let (mut heap, mut measured, mut found) =
            (BinaryHeap::from(links), HashSet::new(), Vec::new());
        for &cut in cuts {
            while let Some(&(key, first, second)) =
                heap.peek().filter(|link| link.0 >= cut.to_bits())
            {
                control.check()?;
                heap.pop();
                let (a, b) = (root(&mut parents, first), root(&mut parents, second));
                let is_current = (a, b) == (first, second);
                if a == b || (!is_current && !measured.insert((a.min(b), a.max(b)))) {
                    continue;
                }
                let [mut left, right] =
                    [a, b].map(|at| nodes[at].take().unwrap_or_else(|| self.leaf(at)));
                if is_current {
                    add_scaled(&mut left.sum, 1.0, &right.sum);
                    add_scaled(&mut left.excess, 1.0, &right.excess);
                    left.rows.extend(right.rows);
                    (parents[a], parents[b]) = (nodes.len(), nodes.len());
                    parents.push(nodes.len());
                    nodes.push(Some(left));
                } else {
                    let total = dot(&left.sum, &right.sum) - dot(&left.excess, &right.excess);
                    let similarity = total / (left.rows.len() * right.rows.len()) as f32;
                    heap.push((similarity.max(0.0).to_bits().min(key), a, b));
                    (nodes[a], nodes[b]) =
                        ((a >= leaves).then_some(left), (b >= leaves).then_some(right));
                }
            }
            found.push(nodes.iter().flatten().map(|node| node.rows.clone()).collect());
        }
        Ok(found)
    }
}

/// The bits of a positive similarity, which are in its order, and the two clusters that have it.
type Link = (u32, usize, usize);

fn root(parents: &mut [usize], mut at: usize) -> usize {
    while parents[at] != at {
        parents[at] = parents[parents[at]];
        at = parents[at];
    }
    at
}
