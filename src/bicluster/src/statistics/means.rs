//! Classes of points at every scale: k-means for each k in turn, from the classes before with one
//! of them halved. Nothing is random, and the order of the points does not matter.

use matrix::algebra::{add_scaled, dot, normalise};
use matrix::{Control, Result, parallel};

use super::splits::upper_class;

/// The most steps of Lloyd's algorithm, and of the power method.
const STEPS: usize = 20;

/// The points of both halves of each of at most `splits` splits.
pub fn classes(points: &[Vec<f32>], splits: usize, control: &Control) -> Result<Vec<Vec<usize>>> {
    let (mut classes, mut found) = (vec![(0..points.len()).collect::<Vec<_>>()], Vec::new());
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

fn centre(points: &[Vec<f32>], class: &[usize]) -> Vec<f32> {
    let mut centre = vec![0.0; points[0].len()];
    class.iter().for_each(|&j| add_scaled(&mut centre, 1.0 / class.len() as f32, &points[j]));
    centre
}

/// A class cut across its main axis, and by how much that lowers the sum of squares.
fn halve(points: &[Vec<f32>], class: &[usize]) -> Option<(f32, Vec<Vec<usize>>)> {
    let middle = centre(points, class.get(1).map(|_| class)?);
    let from_middle = |point: &[f32]| point.iter().zip(&middle).map(|(x, m)| x - m).collect();
    let offsets: Vec<Vec<f32>> = class.iter().map(|&j| from_middle(&points[j])).collect();
    let mut axis = offsets.iter().max_by(|a, b| dot(a, a).total_cmp(&dot(b, b)))?.clone();
    for _ in 0..STEPS {
        let mut image = vec![0.0; axis.len()];
        offsets.iter().for_each(|offset| add_scaled(&mut image, dot(offset, &axis), offset));
        normalise(&mut image);
        axis = image;
    }
    let positions: Vec<f32> = offsets.iter().map(|offset| dot(offset, &axis)).collect();
    let mut is_upper = vec![false; class.len()];
    upper_class(&positions, 1)?.into_iter().for_each(|at| is_upper[at] = true);
    let half = |side| class.iter().zip(&is_upper).filter(|c| *c.1 == side).map(|c| *c.0).collect();
    let halves = lloyd(points, vec![half(false), half(true)]);
    let gain = |half: &Vec<usize>| {
        let offset: Vec<f32> = from_middle(&centre(points, half));
        half.len() as f32 * dot(&offset, &offset)
    };
    Some((halves.iter().map(gain).sum(), halves))
}

/// Moves each point to the class with the nearest centre, until none moves.
fn lloyd(points: &[Vec<f32>], mut classes: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    let mut all = classes.concat();
    all.sort_unstable();
    for _ in 0..STEPS {
        let centres: Vec<_> = classes.iter().map(|class| centre(points, class)).collect();
        let squares: Vec<_> = centres.iter().map(|centre| dot(centre, centre)).collect();
        let nearest = |&j: &usize| {
            let distances = centres.iter().zip(&squares).map(|(c, s)| s - 2.0 * dot(c, &points[j]));
            distances.zip(0..).min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |nearest| nearest.1)
        };
        let homes =
            parallel::map(all.chunks(1024), |js| js.iter().map(nearest).collect::<Vec<_>>());
        let mut moved = vec![Vec::new(); classes.len()];
        all.iter().zip(homes.concat()).for_each(|(&j, home)| moved[home].push(j));
        if std::mem::replace(&mut classes, moved) == classes {
            break;
        }
    }
    classes
}
