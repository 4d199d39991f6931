//! Classes of points at every scale: k-means for each k in turn, from the classes before with one
//! of them halved. Nothing is random, and the order of the points does not matter.

use matrix::algebra::bands;
use matrix::{Control, Result, parallel};
use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use super::splits::upper_class;

/// The most steps of Lloyd's algorithm, and of the power method.
const STEPS: usize = 20;

/// The points, which are rows, of both halves of each of at most `splits` splits.
pub fn classes(points: &Array2<f32>, splits: usize, control: &Control) -> Result<Vec<Vec<usize>>> {
    let (mut classes, mut found) = (vec![(0..points.nrows()).collect::<Vec<_>>()], Vec::new());
    for _ in (0..splits).take_while(|_| !control.out_of_time()) {
        let halves = parallel::try_map(&classes, control, |class| halve(points, class))?;
        let splits = halves.into_iter().enumerate().filter_map(|(at, split)| Some((at, split?)));
        let Some((at, (_, halves))) = splits.max_by(|a, b| a.1.0.total_cmp(&b.1.0)) else { break };
        classes.remove(at);
        classes = lloyd(points, [classes, halves].concat());
        found.extend_from_slice(&classes[classes.len() - 2..]);
        classes.retain(|class| !class.is_empty());
    }
    Ok(found)
}

fn centre(points: &Array2<f32>, class: &[usize]) -> Array1<f32> {
    let total = class.iter().fold(Array1::zeros(points.ncols()), |total, &j| total + points.row(j));
    total / class.len().max(1) as f32
}

/// A class cut across its main axis, and by how much that lowers the sum of squares.
fn halve(points: &Array2<f32>, class: &[usize]) -> Option<(f32, Vec<Vec<usize>>)> {
    let middle = centre(points, class);
    let offsets = points.select(Axis(0), class) - &middle;
    let farthest = offsets.outer_iter().max_by(|a, b| a.dot(a).total_cmp(&b.dot(b)))?;
    let scatter = offsets.t().dot(&offsets);
    let axis = (0..STEPS).fold(farthest.to_owned(), |axis, _| {
        let image = scatter.dot(&axis);
        &image / image.dot(&image).sqrt().max(f32::MIN_POSITIVE)
    });
    let mut is_upper = vec![false; class.len()];
    upper_class(&offsets.dot(&axis).to_vec(), 1)?.into_iter().for_each(|at| is_upper[at] = true);
    let half = |side| class.iter().zip(&is_upper).filter(|c| *c.1 == side).map(|c| *c.0).collect();
    let halves: Vec<Vec<usize>> = vec![half(false), half(true)];
    let gain =
        |half: &Vec<usize>| half.len() as f32 * (centre(points, half) - &middle).pow2().sum();
    Some((halves.iter().map(gain).sum(), halves))
}

/// Moves each point to the class with the nearest centre, until none moves.
fn lloyd(points: &Array2<f32>, mut classes: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    for _ in 0..STEPS {
        let mut centres = Array2::zeros((classes.len(), points.ncols()));
        centres
            .outer_iter_mut()
            .zip(&classes)
            .for_each(|(mut at, class)| at.assign(&centre(points, class)));
        let squares = centres.pow2().sum_axis(Axis(1));
        let homes = parallel::map(bands(points.nrows()), |band| {
            let distances = points.slice(s![band, ..]).dot(&centres.t()) * -2.0 + &squares;
            let nearest = |row: ArrayView1<f32>| {
                (1..row.len()).fold(0, |a, b| if row[b] < row[a] { b } else { a })
            };
            distances.outer_iter().map(nearest).collect::<Vec<_>>()
        });
        let mut moved = vec![Vec::new(); classes.len()];
        homes.concat().into_iter().zip(0..).for_each(|(home, j)| moved[home].push(j));
        if std::mem::replace(&mut classes, moved) == classes {
            break;
        }
    }
    classes
}
