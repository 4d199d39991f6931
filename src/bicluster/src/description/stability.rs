//! Whether a list of rows would be found again in other columns.
//!
//! The columns are split in halves at random, and each half alone chooses the rows that fit best,
//! as many as there are members. A list that rests on a few columns, or on chance, fails in one of
//! the two. So the stability is the Jaccard index with the members in the worse half.

use matrix::algebra::{add_scaled, dot};
use matrix::random::Generator;
use ndarray::Array2;
use rand::seq::SliceRandom;

use super::{Character, Shape};
use crate::discovery::background::Background;
use crate::state::grid::PerAxis;
use crate::state::members::{Members, jaccard};
use crate::statistics::{keep_best, mean};

/// The stability is a mean over this many splits. This and the limits below only bound the work.
const SPLITS: usize = 8;
/// The most columns inside a bicluster, and outside it, that take part.
const MAX_COLUMNS: usize = 256;
/// The rows that compete for a place are those that fit best: this many for each member.
const RIVALS: usize = 4;
/// Rivals are sought among about this many cells' worth of rows.
const MAX_CELLS: usize = 1 << 22;

pub fn stability(
    background: &Background,
    PerAxis([rows, columns]): &PerAxis<Members>,
    shape: &Shape,
    random: &mut Generator,
) -> f64 {
    let thinned = |all: Vec<usize>| {
        let step = all.len().div_ceil(MAX_COLUMNS).max(1);
        all.into_iter().step_by(step)
    };
    let (inside, outside) = (0..shape.profile.len()).partition(|&j| columns.contains(j));
    let outside = if shape.kind == Character::Coherent { Vec::new() } else { outside };
    let telling: Vec<usize> = thinned(inside).chain(thinned(outside)).collect();
    let halves = halves(telling.len(), random);
    let contenders: Vec<usize> = rows.iter().chain(rivals(background, rows, shape)).collect();
    let of_band = |band| misfits(background, rows, shape, band, &telling, &halves);
    let misfits: Vec<_> = contenders.chunks(64).flat_map(of_band).collect();
    let recovered = |half: usize| {
        let mut places: Vec<usize> = (0..misfits.len()).collect();
        keep_best(&mut places, rows.count(), |&at| -misfits[at][half]);
        jaccard(places.iter().filter(|&&at| at < rows.count()).count(), 2 * rows.count())
    };
    mean((0..SPLITS).map(|split| recovered(2 * split).min(recovered(2 * split + 1))))
}

/// For each half of each split, the weights that give a mean over its columns.
fn halves(width: usize, random: &mut Generator) -> Array2<f32> {
    let (mut weights, mut order) = (Array2::zeros((width, 2 * SPLITS)), Vec::from_iter(0..width));
    for split in 0..SPLITS {
        order.shuffle(random);
        for (side, half) in <[_; 2]>::from(order.split_at(width / 2)).into_iter().enumerate() {
            half.iter().for_each(|&j| weights[(j, 2 * split + side)] = 1.0 / half.len() as f32);
        }
    }
    weights
}

/// The other rows that correlate best with the members' profile.
fn rivals(background: &Background, rows: &Members, shape: &Shape) -> Vec<usize> {
    let (lengths, step) = (&background.lengths, background.shape.area().div_ceil(MAX_CELLS));
    let others =
        (0..lengths.len()).step_by(step).filter(|&i| !rows.contains(i) && lengths[i] > 0.0);
    let fit = |row| (dot(background.row(row), &shape.profile).abs() / lengths[row], row);
    let mut others: Vec<(f32, usize)> = others.map(fit).collect();
    keep_best(&mut others, RIVALS * rows.count(), |other| other.0);
    others.into_iter().map(|other| other.1).collect()
}

/// For each row of a band and each half, the share of the row's variance that is left by a
/// regression on the mean of the other members.
fn misfits(
    background: &Background,
    members: &Members,
    shape: &Shape,
    band: &[usize],
    columns: &[usize],
    halves: &Array2<f32>,
) -> Vec<[f32; 2 * SPLITS]> {
    let shared: Vec<f32> = columns.iter().map(|&j| shape.profile[j]).collect();
    let mut terms = Vec::with_capacity(5 * band.len() * columns.len());
    for &row in band {
        let (cells, length) = (background.row(row), background.lengths[row].max(f32::MIN_POSITIVE));
        let x: Vec<f32> = columns.iter().map(|&j| cells[j] / length).collect();
        let mut y = shared.clone();
        if members.contains(row) {
            add_scaled(&mut y, -members.sign(row) / members.count() as f32, &x);
        }
        for (a, b) in [(&x, &x), (&y, &y), (&x, &y)] {
            terms.extend(a.iter().zip(b).map(|(a, b)| a * b));
        }
        terms.extend_from_slice(&x);
        terms.extend_from_slice(&y);
    }
    let terms = Array2::from_shape_vec((5 * band.len(), columns.len()), terms);
    let means = terms.expect("there are five terms a row").dot(halves);
    let misfit = |at: usize, half| {
        let [xx, yy, xy, x, y] = std::array::from_fn(|term| means[(5 * at + term, half)]);
        let variance = xx - x * x;
        let left = variance - ((xy - x * y).powi(2) / (yy - y * y)).max(0.0);
        // A coherent bicluster may be flat, so its rows are judged by their whole variance, of one.
        if shape.kind == Character::Coherent { left } else { (left / variance).min(1.0) }
    };
    (0..band.len()).map(|at| std::array::from_fn(|half| misfit(at, half))).collect()
}
