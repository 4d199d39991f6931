//! A column of text as its distinct names and a code for each row.
//!
//! A hash table of a million names would miss the processor's cache at every step. So each piece
//! of the file lists the names that it does not recall, and one sort finds the remaining repeats.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

/// Names end to end in one buffer.
#[derive(Debug, Default)]
pub struct List {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl List {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.ends.len()).map(|at| self.get(at))
    }

    fn get(&self, at: usize) -> &[u8] {
        let start = at.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.bytes[start..self.ends[at]]
    }

    fn push(&mut self, name: &[u8]) {
        self.bytes.extend_from_slice(name);
        self.ends.push(self.bytes.len());
    }

    fn append(&mut self, other: Self) {
        self.ends.extend(other.ends.iter().map(|end| self.bytes.len() + end));
        self.bytes.extend(other.bytes);
    }
}

/// The names in one piece of a column. Some may be listed twice.
#[derive(Debug)]
pub struct PieceOfNames<'a> {
    hasher: &'a RandomState,
    listed: List,
    hashes: Vec<u32>,
    /// By the lowest bits of a hash, the position of the last name listed with them.
    recalled: Vec<u32>,
    /// Each row's position in `listed`.
    positions: Vec<u32>,
}

impl<'a> PieceOfNames<'a> {
    /// The pieces of a column share their `hasher`.
    pub fn new(hasher: &'a RandomState, n_rows: usize) -> Self {
        let recalled = vec![0; n_rows.next_power_of_two().min(1 << 16)];
        let positions = Vec::with_capacity(n_rows);
        Self { hasher, listed: List::default(), hashes: Vec::new(), recalled, positions }
    }

    pub fn push(&mut self, name: &[u8]) {
        let hash = self.hasher.hash_one(name) as u32;
        let slot = hash as usize & (self.recalled.len() - 1);
        let at = self.recalled[slot] as usize;
        if self.hashes.get(at) != Some(&hash) || self.listed.get(at) != name {
            self.recalled[slot] = self.hashes.len() as u32;
            self.hashes.push(hash);
            self.listed.push(name);
        }
        self.positions.push(self.recalled[slot]);
    }
}

#[derive(Debug)]
pub struct Names {
    /// In order of appearance.
    pub distinct: List,
    pub codes: Vec<i32>,
}

impl Names {
    pub fn joined(pieces: Vec<PieceOfNames<'_>>) -> Self {
        let (mut listed, mut keys, mut codes) = (List::default(), Vec::new(), Vec::new());
        for piece in pieces {
            let start = keys.len() as u32;
            codes.extend(piece.positions.iter().map(|at| (start + at) as i32));
            let key = |(&hash, at)| u64::from(hash) << 32 | u64::from(at);
            keys.extend(piece.hashes.iter().zip(start..).map(key));
            listed.append(piece.listed);
        }
        let repeats = repeats(&listed, keys);
        if repeats.is_empty() {
            return Self { distinct: listed, codes };
        }
        // Each position's first appearance, and then its code.
        let mut recoded: Vec<usize> = (0..listed.ends.len()).collect();
        repeats.into_iter().for_each(|(at, first)| recoded[at] = first);
        let mut distinct = List::default();
        for (at, name) in listed.iter().enumerate() {
            if recoded[at] == at {
                recoded[at] = distinct.ends.len();
                distinct.push(name);
            } else {
                recoded[at] = recoded[recoded[at]];
            }
        }
        codes.iter_mut().for_each(|code| *code = recoded[*code as usize] as i32);
        Self { distinct, codes }
    }
}

/// The position of each name that was listed before, and of its first appearance.
///
/// A key has a name's hash in its upper half, and the position in its lower.
fn repeats(listed: &List, mut keys: Vec<u64>) -> Vec<(usize, usize)> {
    keys.sort_unstable();
    let mut found = Vec::new();
    for run in keys.chunk_by(|a, b| a >> 32 == b >> 32) {
        let positions = run.iter().map(|&key| key as u32 as usize);
        for (count, at) in positions.clone().enumerate().skip(1) {
            let is_same = |&earlier: &usize| listed.get(earlier) == listed.get(at);
            found.extend(positions.clone().take(count).find(is_same).map(|first| (at, first)));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn codes_number_the_names_in_order_of_appearance() {
        // So many names that some share a hash.
        let texts: Vec<_> = (0..400_000_u64).map(|i| (i * i % 600_011).to_string()).collect();
        let hasher = RandomState::default();
        let pieces = texts.chunks(50_000).map(|texts| {
            let mut piece = PieceOfNames::new(&hasher, texts.len());
            texts.iter().for_each(|text| piece.push(text.as_bytes()));
            piece
        });
        let (names, mut seen) = (Names::joined(pieces.collect()), HashMap::new());
        for (text, &code) in texts.iter().zip(&names.codes) {
            let next = seen.len() as i32;
            assert_eq!(code, *seen.entry(text).or_insert(next));
            assert_eq!(names.distinct.get(code as usize), text.as_bytes());
        }
        assert_eq!(names.distinct.iter().len(), seen.len());
    }
}
