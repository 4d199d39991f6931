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
        let mark = if self.decimal_comma { b',' } else { b'.' };
        short_decimal(field, mark).or_else(|| self.any_number(field))
    }

    #[inline(never)]
    fn any_number(&self, field: &[u8]) -> Option<f64> {
        let number = if self.decimal_comma {
            with_decimal_comma(field)
        } else {
            fast_float2::parse(field).ok()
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

/// A number of up to eight characters after its sign, such as `-12.5`, read as one machine word.
///
/// Its digits and its power of ten are both exact as floats, so their quotient is rightly rounded.
#[inline]
fn short_decimal(field: &[u8], mark: u8) -> Option<f64> {
    const EACH_BYTE: u64 = u64::MAX / 0xff;
    const POWERS: [f64; 8] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];
    let is_negative = usize::from(*field.first()? == b'-');
    let text = &field[is_negative..];
    // A digit's value in each byte, with the last in the highest and zeros before the first.
    let mut digits = (as_word(text)? ^ (EACH_BYTE * u64::from(b'0'))) << (64 - 8 * text.len());
    let above_nine = (digits.wrapping_add(EACH_BYTE * (0x80 - 10)) | digits) & (EACH_BYTE * 0x80);
    let mut n_decimals = 0;
    if above_nine != 0 {
        let place = above_nine.trailing_zeros() as usize / 8;
        let is_mark = (digits >> (8 * place)) as u8 == mark ^ b'0';
        if !is_mark || !above_nine.is_power_of_two() || text.len() == 1 {
            return None;
        }
        // The digits before the mark move up over it.
        let before = (1 << (8 * place)) - 1;
        digits = (digits & before) << 8 | (digits & !before << 8);
        n_decimals = 7 - place;
    }
    // Neighbours are joined into numbers of two digits, then four, then eight.
    digits = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    digits = (digits * 100 + (digits >> 16)) & 0x0000_ffff_0000_ffff;
    let whole = digits as u32 * 10_000 + (digits >> 32) as u32;
    Some([1.0, -1.0][is_negative] * f64::from(whole) / POWERS[n_decimals])
}

/// One to eight bytes, the first lowest. Loads that overlap need no loop over the length.
#[inline]
fn as_word(text: &[u8]) -> Option<u64> {
    let length = text.len();
    let four = |bytes: &[u8; 4]| u64::from(u32::from_le_bytes(*bytes));
    let one = |at: usize| u64::from(text[at]) << (8 * at);
    match length {
        1..4 => Some(one(0) | one(length / 2) | one(length - 1)),
        4..=8 => Some(four(text.first_chunk()?) | four(text.last_chunk()?) << (8 * (length - 4))),
        _ => None,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_decimals_are_what_the_general_parser_gives() {
        const BYTES: &[u8] = b"09:/.-e\xff";
        let texts = (1..=6).flat_map(|length| {
            (0..BYTES.len().pow(length)).map(move |number| {
                (0..length).map(|at| BYTES[number / BYTES.len().pow(at) % BYTES.len()]).collect()
            })
        });
        let long = ["99999999", "-12345678", ".1234567", "-1234567.", "123.4567", "0.1234567"];
        let spelling = Spelling::default();
        for text in texts.chain(long.map(Vec::from)) {
            let bits = [spelling.number(&text), spelling.any_number(&text)];
            assert_eq!(bits[0].map(f64::to_bits), bits[1].map(f64::to_bits), "{text:?}");
        }
    }
}
