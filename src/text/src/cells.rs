//! One field as a number or as a name.

use indexmap::IndexSet;
use smallvec::SmallVec;

/// How a file writes its numbers.
#[derive(Debug, Default)]
pub struct Spelling {
    pub decimal_comma: bool,
    /// The words for a missing value, in any case.
    pub missing: Vec<String>,
}

impl Spelling {
    /// A finite number, 0 or 1 for a truth value, NaN for a missing value, or `None`.
    #[inline]
    pub fn number(&self, field: &[u8]) -> Option<f64> {
        let number = match field {
            [digit @ b'0'..=b'9'] => Some(f64::from(digit - b'0')),
            _ if self.decimal_comma => with_decimal_comma(field),
            _ => fast_float2::parse(field).ok(),
        };
        number.filter(|x| x.is_finite()).or_else(|| self.word(field))
    }

    fn word(&self, field: &[u8]) -> Option<f64> {
        let is = |word: &str| word.as_bytes().eq_ignore_ascii_case(field);
        if field.is_empty() || self.missing.iter().any(|word| is(word)) {
            Some(f64::NAN)
        } else {
            ["false", "true"].into_iter().position(is).map(|truth| truth as f64)
        }
    }
}

fn with_decimal_comma(field: &[u8]) -> Option<f64> {
    let mut buffer = [0; 64];
    let swapped = buffer.get_mut(..field.len())?;
    for (to, &from) in swapped.iter_mut().zip(field) {
        *to = match from {
            b',' => b'.',
            b'.' => b',',
            other => other,
        };
    }
    fast_float2::parse(swapped).ok()
}

/// A column of text: its distinct names in order of appearance, and a code for each row.
#[derive(Debug, Default)]
pub struct Names {
    pub distinct: IndexSet<SmallVec<[u8; 16]>, foldhash::fast::RandomState>,
    pub codes: Vec<i32>,
}

impl Names {
    pub fn push(&mut self, name: &[u8]) {
        let code = match self.codes.last() {
            // Long tables repeat an identifier on consecutive lines.
            Some(&last) if *self.distinct[last as usize] == *name => last as usize,
            _ => {
                let known = self.distinct.get_index_of(name);
                known.unwrap_or_else(|| self.distinct.insert_full(SmallVec::from_slice(name)).0)
            }
        };
        self.codes.push(code as i32);
    }

    pub fn append(&mut self, other: Self) {
        let recode = |name| self.distinct.insert_full(name).0 as i32;
        let recoded: Vec<i32> = other.distinct.into_iter().map(recode).collect();
        self.codes.extend(other.codes.iter().map(|&code| recoded[code as usize]));
    }
}
