//! Many short lists of indices in one allocation.

use matrix::{Control, Matrix, Result, StoredRows};
use rustc_hash::FxHashMap;

pub struct Lists {
    offsets: Vec<usize>,
    items: Vec<u32>,
}

impl Default for Lists {
    fn default() -> Self {
        Self { offsets: vec![0], items: Vec::new() }
    }
}

impl Lists {
    /// The columns that are not zero in each row.
    pub fn non_zero(matrix: &Matrix, control: &Control) -> Result<Self> {
        const CHUNK: usize = 1024;
        let (mut lists, mut stored) = (Self::default(), StoredRows::default());
        for start in (0..matrix.shape().0).step_by(CHUNK) {
            control.check()?;
            let end = matrix.shape().0.min(start + CHUNK);
            matrix.read_stored(start..end, &mut stored);
            for row in 0..end - start {
                lists.push(stored.row(row).filter(|&(_, x)| x != 0.0).map(|(j, _)| j as u32));
            }
        }
        Ok(lists)
    }

    pub fn push(&mut self, list: impl IntoIterator<Item = u32>) {
        self.items.extend(list);
        self.offsets.push(self.items.len());
    }

    pub fn get(&self, position: usize) -> &[u32] {
        &self.items[self.offsets[position]..self.offsets[position + 1]]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        self.offsets.windows(2).map(|ends| &self.items[ends[0]..ends[1]])
    }

    /// The lists at these positions.
    pub fn select(&self, positions: &[u32]) -> Self {
        let lists: Vec<&[u32]> = positions.iter().map(|&at| self.get(at as usize)).collect();
        let mut selected = Self::default();
        lists.iter().for_each(|list| selected.push(list.iter().copied()));
        selected
    }

    /// How often each of `0..width` occurs.
    pub fn counts(&self, width: usize) -> Vec<usize> {
        let mut counts = vec![0; width];
        self.items.iter().for_each(|&item| counts[item as usize] += 1);
        counts
    }

    /// For each of `0..width`, the positions of the lists that hold it.
    pub fn transpose(&self, width: usize) -> Self {
        let mut offsets = vec![0];
        for count in self.counts(width) {
            offsets.push(offsets[offsets.len() - 1] + count);
        }
        let (mut next, mut items) = (offsets.clone(), vec![0; self.items.len()]);
        for (position, list) in self.iter().enumerate() {
            for &item in list {
                items[next[item as usize]] = position as u32;
                next[item as usize] += 1;
            }
        }
        Self { offsets, items }
    }

    /// The distinct lists, each with the total weight of its copies.
    pub fn merge(&self, weights: impl IntoIterator<Item = f64>) -> (Self, Vec<f64>) {
        let (mut distinct, mut totals) = (Self::default(), Vec::new());
        let mut positions = FxHashMap::default();
        positions.reserve(self.iter().len());
        for (list, weight) in self.iter().zip(weights) {
            let position = *positions.entry(list).or_insert_with(|| {
                distinct.push(list.iter().copied());
                totals.push(0.0);
                totals.len() - 1
            });
            totals[position] += weight;
        }
        (distinct, totals)
    }
}

/// Numbers keys from zero, in order of first sight.
#[derive(Default)]
pub struct Numbering<Key> {
    pub keys: Vec<Key>,
    numbers: FxHashMap<Key, u32>,
}

impl<Key: Copy + Eq + std::hash::Hash> Numbering<Key> {
    pub fn number(&mut self, key: Key) -> u32 {
        *self.numbers.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.keys.len() as u32 - 1
        })
    }
}
