//! What a table holds, from one pass before any model is chosen.

use matrix::{Control, Result, StoredRows, vectorised};

use crate::adjust::Cells;

/// Counts and extremes of the stored cells.
#[derive(Clone, Copy)]
pub struct Profile {
    pub missing: u64,
    pub non_zero: u64,
    pub negative: u64,
    pub fractional: u64,
    pub lowest: f64,
    pub highest: f64,
}

impl Profile {
    const EMPTY: Self = Self {
        missing: 0,
        non_zero: 0,
        negative: 0,
        fractional: 0,
        lowest: f64::INFINITY,
        highest: -f64::INFINITY,
    };

    pub fn of(table: &Cells<'_>, control: &Control) -> Result<Self> {
        let visit =
            |profile: &mut Self, values: &[f64]| *profile = profile.merged(Self::of_values(values));
        fold_values(table, control, &Self::EMPTY, visit, Self::merged)
    }

    fn of_values(values: &[f64]) -> Self {
        // Integers in the order of the floats, since only their extremes vectorise.
        let ordered = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
        let (none_lower, none_higher) =
            (ordered(f64::INFINITY.to_bits() as i64), ordered((-f64::INFINITY).to_bits() as i64));
        vectorised!({
            let (mut profile, mut lowest, mut highest) = (Self::EMPTY, none_lower, none_higher);
            for &x in values {
                profile.missing += u64::from(x.is_nan());
                profile.non_zero += u64::from(x.abs() > 0.0);
                profile.negative += u64::from(x < 0.0);
                profile.fractional += u64::from(x > x.floor());
                let rank = ordered(x.to_bits() as i64);
                lowest = lowest.min(if x.is_nan() { none_lower } else { rank });
                highest = highest.max(if x.is_nan() { none_higher } else { rank });
            }
            [profile.lowest, profile.highest] =
                [lowest, highest].map(|rank| f64::from_bits(ordered(rank) as u64));
            profile
        })
    }

    fn merged(self, other: Self) -> Self {
        Self {
            missing: self.missing + other.missing,
            non_zero: self.non_zero + other.non_zero,
            negative: self.negative + other.negative,
            fractional: self.fractional + other.fractional,
            lowest: self.lowest.min(other.lowest),
            highest: self.highest.max(other.highest),
        }
    }
}

/// The distinct stored values in no order, or more than `limit` of them if there are more.
pub fn levels(table: &Cells<'_>, limit: usize, control: &Control) -> Result<Vec<f64>> {
    let visit = |levels: &mut Vec<f64>, values: &[f64]| {
        vectorised!({
            // Counting the known levels is quick, and usually accounts for every value.
            let known: usize =
                levels.iter().map(|&level| values.iter().filter(|&&x| x == level).count()).sum();
            let unknown = if known < values.len() { values } else { &[] };
            for &x in unknown.iter().filter(|x| !x.is_nan()) {
                if levels.len() <= limit && !levels.contains(&x) {
                    levels.push(x);
                }
            }
        });
    };
    fold_values(table, control, &Vec::new(), visit, |mut levels, more| {
        visit(&mut levels, &more);
        levels
    })
}

fn fold_values<T: Clone + Send + Sync>(
    table: &Cells<'_>,
    control: &Control,
    start: &T,
    visit: impl Fn(&mut T, &[f64]) + Sync,
    merge: impl Fn(T, T) -> T + Sync,
) -> Result<T> {
    let read = |value: &mut T, rows, cells: &mut StoredRows| {
        table.read(rows, cells);
        visit(value, &cells.values);
    };
    table.fold(control, || start.clone(), read, merge)
}
