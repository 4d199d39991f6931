//! Many short lists of indices in one allocation.

use std::hint::black_box;
use std::iter::repeat_n;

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
    /// The columns of each row, each as often as its cell counts.
    pub fn from_counts(matrix: &Matrix, control: &Control) -> Result<Self> {
        const CHUNK: usize = 1024;
        let (mut lists, mut stored) = (Self::default(), StoredRows::default());
        for start in (0..matrix.shape().0).step_by(CHUNK) {
            control.check()?;
            let end = matrix.shape().0.min(start + CHUNK);
            matrix.read_stored(start..end, &mut stored);
            for row in 0..end - start {
                lists.push(
                    stored.row(row).flat_map(|(j, count)| repeat_n(j as u32, count as usize)),
                );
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

    /// All lists, end to end.
    pub fn items(&self) -> &[u32] {
        &self.items
    }

    pub fn renumber(&mut self, numbers: &[u32]) {
        self.items.iter_mut().for_each(|item| *item = numbers[*item as usize]);
    }

    /// Visits the lists at these positions.
    pub fn for_each_at(&self, positions: &[u32], mut visit: impl FnMut(&[u32])) {
        // Short loops with no other work let the processor overlap their cache misses.
        const BATCH: usize = 64;
        for batch in positions.chunks(BATCH) {
            let mut lists: [&[u32]; BATCH] = [&[]; BATCH];
            lists.iter_mut().zip(batch).for_each(|(list, &at)| *list = self.get(at as usize));
            let ends = lists.iter().filter_map(|list| Some(list.first()? ^ list.last()?));
            black_box(ends.fold(0, |all, end| all ^ end));
            lists[..batch.len()].iter().for_each(|list| visit(list));
        }
    }

    /// For each of `0..width`, the positions of the lists that hold it, from item `first` on.
    pub fn transpose_from(&self, first: usize, width: usize) -> Self {
        let mut offsets = vec![0; width + 1];
        for list in self.iter() {
            list[first..].iter().for_each(|&item| offsets[item as usize + 1] += 1);
        }
        (0..width).for_each(|item| offsets[item + 1] += offsets[item]);
        let (mut next, mut items) = (offsets.clone(), vec![0; offsets[width]]);
        for (position, list) in self.iter().enumerate() {
            for &item in &list[first..] {
                items[next[item as usize]] = position as u32;
                next[item as usize] += 1;
            }
        }
        Self { offsets, items }
    }

    /// The distinct lists, each led by the total weight of its copies, as the bits of an `f32`.
    pub fn tally<'a>(weighted: impl Iterator<Item = (&'a [u32], f32)>) -> Self {
        let (mut distinct, mut starts) = (Self::default(), FxHashMap::default());
        starts.reserve(weighted.size_hint().1.unwrap_or(0) / 2);
        for (list, weight) in weighted {
            let start = *starts.entry(list).or_insert_with(|| {
                distinct.push([0].iter().chain(list).copied());
                distinct.items.len() - list.len() - 1
            });
            distinct.items[start] = (f32::from_bits(distinct.items[start]) + weight).to_bits();
        }
        distinct
    }
}

/// The weight that [`Lists::tally`] put first, and the list itself.
pub fn split_weight(tallied: &[u32]) -> (f64, &[u32]) {
    (f64::from(f32::from_bits(tallied[0])), &tallied[1..])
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
