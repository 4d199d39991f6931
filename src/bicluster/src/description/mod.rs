//! What a bicluster looks like, whichever search found it: its kind, the weights of its rows, their
//! [`stability`], and its place in the [`order`] of the list.

pub mod order;
mod stability;

use matrix::algebra::dot;
use matrix::random::Generator;
use matrix::simd::sum_pairs;
use matrix::{Matrix, parallel, vectorised};

use crate::discovery::background::Background;
use crate::discovery::modules::activity;
use crate::state::grid::{Axis, PerAxis};
use crate::state::members::Members;
use crate::statistics::{mean, variance};
use stability::stability;

/// Rows that lie this many of their standard deviations from their level elsewhere are shifted.
const SHIFTED: f32 = 0.75;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Character {
    Raised,
    Lowered,
    Coherent,
}

impl Character {
    /// Which way an upright row moves, as the sign of its weight.
    fn sign(self) -> f32 {
        if self == Self::Lowered { -1.0 } else { 1.0 }
    }
}

/// A bicluster's kind, and the mean of its signed rows. If it is coherent, that is centred on its
/// columns and zero on the others.
pub struct Shape {
    kind: Character,
    profile: Vec<f32>,
}

pub struct Description {
    pub kind: Character,
    /// Each member's slope on the members' mean, in the data's units. It is negative for a row that
    /// falls on the bicluster's columns or, in a coherent one, is inverted.
    pub weights: Vec<(usize, f64)>,
    pub stability: f64,
}

impl Shape {
    /// As it looks once the background's corrections are made.
    pub fn new(background: &Background, members: &PerAxis<Members>, is_module: bool) -> Self {
        let PerAxis([rows, columns]) = members;
        let profile = activity(background, rows);
        match kind_of(&profile, columns, is_module) {
            Character::Coherent => Self::coherent(&profile, columns),
            kind => Self { kind, profile },
        }
    }

    fn coherent(profile: &[f32], columns: &Members) -> Self {
        let level = mean(columns.iter().map(|j| profile[j]));
        let inside = |j| if columns.contains(j) { profile[j] - level } else { 0.0 };
        Self { kind: Character::Coherent, profile: (0..profile.len()).map(inside).collect() }
    }
}

/// A bicluster is raised or lowered only if the user's own numbers bear that out in every row.
pub fn describe(
    matrix: &Matrix<'_>,
    background: &Background,
    members: &PerAxis<Members>,
    is_module: bool,
    random: &mut Generator,
) -> Description {
    let mut shape = Shape::new(background, members, is_module);
    if !contrary_rows(matrix, background, members, shape.kind).is_empty() {
        shape = Shape::coherent(&shape.profile, &members[Axis::Columns]);
    }
    let stability = stability(background, members, &shape, random);
    Description {
        weights: weights(background, &members[Axis::Rows], &shape),
        kind: shape.kind,
        stability,
    }
}

/// A module without the few rows that only the background's corrections made it take in. If most
/// rows are contrary, the columns' levels hide the module, and it stays whole.
pub fn without_contrary_rows(
    matrix: &Matrix<'_>,
    background: &Background,
    mut members: PerAxis<Members>,
) -> PerAxis<Members> {
    let kind = Shape::new(background, &members, true).kind;
    let contrary = contrary_rows(matrix, background, &members, kind);
    if 2 * contrary.len() < members[Axis::Rows].count() {
        contrary.into_iter().for_each(|row| members[Axis::Rows].remove(row));
    }
    members
}

/// A module's columns were chosen by their level, so it is raised or lowered by any margin, unless
/// its activity goes both ways.
fn kind_of(profile: &[f32], columns: &Members, is_module: bool) -> Character {
    let inside = columns.iter().map(|j| profile[j]).collect::<Vec<_>>().into_iter();
    let outside = (0..profile.len()).filter(|&j| !columns.contains(j)).map(|j| profile[j]);
    let shift = mean(inside.clone()) - mean(outside);
    let least = match is_module {
        true => 0.5 * variance(inside).sqrt(),
        false => SHIFTED / (profile.len() as f32).sqrt(),
    };
    match shift {
        _ if shift > least => Character::Raised,
        _ if shift < -least => Character::Lowered,
        _ => Character::Coherent,
    }
}

/// The rows that, uncorrected and within batches, do not move the way that `kind` says.
fn contrary_rows(
    matrix: &Matrix<'_>,
    background: &Background,
    PerAxis([rows, columns]): &PerAxis<Members>,
    kind: Character,
) -> Vec<usize> {
    if kind == Character::Coherent {
        return Vec::new();
    }
    // Without gaps, the rise within batches is the product of a row with this contrast.
    let mut contrast = vec![0.0; matrix.shape().1];
    for batch in background.batches() {
        let inside = |&j: &usize| f64::from(columns.contains(j));
        let share = mean(batch.iter().map(inside));
        batch.iter().for_each(|j| contrast[*j] = inside(j) - share);
    }
    let rise_with_gaps = |cells: &[f64], batch: &[usize]| {
        let level = mean(batch.iter().map(|&j| cells[j]));
        let inside = batch.iter().filter(|&&j| columns.contains(j)).map(|&j| cells[j] - level);
        inside.filter(|rise| !rise.is_nan()).sum::<f64>()
    };
    let all: Vec<usize> = rows.iter().collect();
    let contrary = parallel::map(all.chunks(16), |band| {
        let mut cells = vec![0.0; contrast.len()];
        let is_contrary = |&row: &usize| {
            matrix.read(row..row + 1, &mut cells);
            // Measured from its first cell, a constant row rises by exactly nothing.
            let first = cells[0];
            let mut rise = vectorised!(sum_pairs(&cells, &contrast, |x, c| (x - first) * c));
            if rise.is_nan() {
                rise = background.batches().map(|batch| rise_with_gaps(&cells, batch)).sum();
            }
            rise * f64::from(kind.sign() * rows.sign(row)) <= 0.0
        };
        band.iter().copied().filter(is_contrary).collect::<Vec<_>>()
    });
    contrary.concat()
}

fn weights(
    background: &Background,
    rows: &Members,
    Shape { kind, profile }: &Shape,
) -> Vec<(usize, f64)> {
    let energy = dot(profile, profile).max(f32::MIN_POSITIVE);
    let slope = |row| dot(background.row(row), profile) * background.lengths[row] / energy;
    let slopes: Vec<f32> = rows.iter().map(|row| rows.sign(row) * slope(row)).collect();
    // Membership fixes the sign, and no member's weight is zero.
    let least = 1e-3 * mean(slopes.iter().map(|slope| slope.abs())).max(1e-6);
    let size = |slope: f32| f64::from(kind.sign() * slope.max(least)) * background.unit;
    rows.iter()
        .zip(slopes)
        .map(|(row, slope)| (row, f64::from(rows.sign(row)) * size(slope)))
        .collect()
}
