//! One field as a number.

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
        let number = if self.decimal_comma {
            with_decimal_comma(field)
        } else {
            fast_float2::parse(field).ok()
        };
        number.filter(|x| x.is_finite()).or_else(|| self.word(field))
    }

    #[inline(never)]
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
