//! The lines of one axis that belong to a bicluster.

use super::grid::{Axis, PerAxis};

/// A set of lines, some of them inverted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Members {
    present: Vec<u64>,
    inverted: Vec<u64>,
    count: usize,
}

#[inline(always)]
fn bit(words: &[u64], at: usize) -> bool {
    words[at / 64] >> (at % 64) & 1 == 1
}

impl Members {
    /// The given lines, none inverted, of an axis of `length`.
    pub fn new(length: usize, lines: impl IntoIterator<Item = usize>) -> Self {
        Self::signed(length, lines.into_iter().map(|line| (line, false)))
    }

    /// From `(line, inverted)` pairs. The first mention of a line holds.
    pub fn signed(length: usize, lines: impl IntoIterator<Item = (usize, bool)>) -> Self {
        let words = vec![0; length.div_ceil(64)];
        let mut members = Self { present: words.clone(), inverted: words, count: 0 };
        lines.into_iter().for_each(|(line, inverted)| members.insert(line, inverted));
        members
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline(always)]
    pub fn contains(&self, line: usize) -> bool {
        bit(&self.present, line)
    }

    #[inline(always)]
    pub fn is_inverted(&self, line: usize) -> bool {
        bit(&self.inverted, line)
    }

    pub fn sign(&self, line: usize) -> f32 {
        if self.is_inverted(line) { -1.0 } else { 1.0 }
    }

    /// Whether each of the `N` lines from `first`, a multiple of `N`, is present and is inverted.
    #[inline(always)]
    pub fn flags<const N: usize>(&self, first: usize) -> [[bool; N]; 2] {
        let mut flags = [[false; N]; 2];
        for (flags, words) in flags.iter_mut().zip([&self.present, &self.inverted]) {
            let word = words[first / 64] >> (first % 64);
            for (lane, flag) in flags.iter_mut().enumerate() {
                *flag = word & (1 << lane) != 0;
            }
        }
        flags
    }

    pub fn insert(&mut self, line: usize, inverted: bool) {
        if !self.contains(line) {
            self.present[line / 64] |= 1 << (line % 64);
            self.inverted[line / 64] |= u64::from(inverted) << (line % 64);
            self.count += 1;
        }
    }

    pub fn remove(&mut self, line: usize) {
        self.count -= usize::from(self.contains(line));
        self.present[line / 64] &= !(1 << (line % 64));
        self.inverted[line / 64] &= !(1 << (line % 64));
    }

    /// Inverts every line if most are inverted: a bicluster and its mirror image are the same.
    /// Returns whether it did.
    pub fn prefer_upright(&mut self) -> bool {
        let mostly_inverted =
            2 * self.iter().filter(|&line| self.is_inverted(line)).count() > self.count;
        if mostly_inverted {
            self.inverted.iter_mut().zip(&self.present).for_each(|(word, all)| *word ^= all);
        }
        mostly_inverted
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        self.present.iter().enumerate().flat_map(|(at, &word)| {
            let mut rest = word;
            (0..word.count_ones()).map(move |_| {
                let lowest = rest.trailing_zeros() as usize;
                rest &= rest - 1;
                at * 64 + lowest
            })
        })
    }

    #[inline(always)]
    pub fn shared_with(&self, other: &Self) -> usize {
        self.present.iter().zip(&other.present).map(|(a, b)| (a & b).count_ones() as usize).sum()
    }
}

impl PerAxis<Members> {
    pub fn area(&self) -> usize {
        self[Axis::Rows].count * self[Axis::Columns].count
    }

    #[inline(always)]
    pub fn shared_cells(&self, other: &Self) -> usize {
        self.0[0].shared_with(&other.0[0]) * self.0[1].shared_with(&other.0[1])
    }

    /// The Jaccard index between the cells of two biclusters.
    pub fn jaccard(&self, other: &Self) -> f64 {
        jaccard(self.shared_cells(other), self.area() + other.area())
    }
}

/// The Jaccard index of two sets, from the size of their intersection and the sum of their sizes.
#[inline(always)]
pub fn jaccard(shared: usize, sizes: usize) -> f64 {
    shared as f64 / (sizes - shared).max(1) as f64
}
