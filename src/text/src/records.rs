//! Records with their line numbers.

use csv::{ByteRecord, Reader, ReaderBuilder, Terminator};
use matrix::{Result, ensure};

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub delimiter: u8,
    /// Whether `"` encloses fields, or is a character like any other.
    pub quoted: bool,
}

/// A cursor over the records of a text that are not blank.
pub trait Records {
    /// Moves to the next record, if there is one.
    fn advance(&mut self) -> bool;
    fn n_fields(&self) -> usize;
    /// A field without the white space around it.
    fn field(&self, position: usize) -> &[u8];
    /// This record as it was written, without the line ends around it.
    fn text(&self) -> &[u8];
    /// Whether the text ran out inside a quoted field.
    fn is_unclosed(&self) -> bool;
    /// The line on which this record starts, from 0.
    fn line(&self) -> u64;
}

/// Any records, as `csv` splits them.
pub struct CsvRecords<'a> {
    text: &'a [u8],
    reader: Reader<&'a [u8]>,
    record: ByteRecord,
}

impl<'a> CsvRecords<'a> {
    pub fn new(text: &'a [u8], dialect: Dialect) -> Self {
        let reader = ReaderBuilder::new()
            .delimiter(dialect.delimiter)
            .quoting(dialect.quoted)
            // The CR of a CRLF is trimmed with the other white space.
            .terminator(Terminator::Any(b'\n'))
            .has_headers(false)
            .flexible(true)
            .from_reader(text);
        Self { text, reader, record: ByteRecord::new() }
    }

    /// The offset just past this record.
    fn end(&self) -> usize {
        self.reader.position().byte() as usize
    }
}

impl Records for CsvRecords<'_> {
    fn advance(&mut self) -> bool {
        // Reading flexible records from memory cannot fail.
        while self.reader.read_byte_record(&mut self.record).unwrap_or(false) {
            if !self.record.as_slice().trim_ascii().is_empty() {
                return true;
            }
        }
        false
    }

    fn n_fields(&self) -> usize {
        self.record.len()
    }

    #[inline]
    fn field(&self, position: usize) -> &[u8] {
        self.record[position].trim_ascii()
    }

    fn text(&self) -> &[u8] {
        let start = self.record.position().map_or(0, |position| position.byte() as usize);
        without_line_ends(&self.text[start..self.end()])
    }

    fn is_unclosed(&self) -> bool {
        self.end() == self.text.len()
            && self.record[self.n_fields() - 1].ends_with(b"\n")
            && !self.text.trim_ascii_end().ends_with(b"\n\"")
    }

    fn line(&self) -> u64 {
        let inner = memchr::memchr_iter(b'\n', self.record.as_slice()).count() as u64;
        let terminated = self.text[..self.end()].ends_with(b"\n") && !self.is_unclosed();
        (self.reader.position().line() - 1).saturating_sub(inner + u64::from(terminated))
    }
}

/// Records without quoting, each a line. Their fields are read in place, which is twice as fast.
pub struct Lines<'a> {
    rest: &'a [u8],
    delimiter: u8,
    line: &'a [u8],
    n_lines: u64,
    /// Field `j` is `line[starts[j]..starts[j + 1] - 1]`.
    starts: Vec<usize>,
    n_fields: usize,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a [u8], delimiter: u8) -> Self {
        Self { rest: text, delimiter, line: &[], n_lines: 0, starts: vec![0; 2], n_fields: 1 }
    }

    /// Every byte writes a start and only a delimiter keeps it, so there is no branch to miss.
    fn split(&mut self) {
        const CHUNK: usize = 1 << 10;
        let mut field = 1;
        for (chunk, bytes) in self.line.chunks(CHUNK).enumerate() {
            self.starts.resize(self.starts.len().max(field + CHUNK + 1), 0);
            let starts = self.starts.as_mut_slice();
            for (offset, &byte) in bytes.iter().enumerate() {
                starts[field] = chunk * CHUNK + offset + 1;
                field += usize::from(byte == self.delimiter);
            }
        }
        self.starts[field] = self.line.len() + 1;
        self.n_fields = field;
    }
}

impl Records for Lines<'_> {
    fn advance(&mut self) -> bool {
        while !self.rest.is_empty() {
            let end = memchr::memchr(b'\n', self.rest).unwrap_or(self.rest.len());
            self.line = &self.rest[..end];
            self.rest = self.rest.get(end + 1..).unwrap_or_default();
            self.n_lines += 1;
            if self.line.iter().any(|&byte| byte != self.delimiter && !byte.is_ascii_whitespace()) {
                self.split();
                return true;
            }
        }
        false
    }

    fn n_fields(&self) -> usize {
        self.n_fields
    }

    #[inline]
    fn field(&self, position: usize) -> &[u8] {
        self.line[self.starts[position]..self.starts[position + 1] - 1].trim_ascii()
    }

    fn text(&self) -> &[u8] {
        without_line_ends(self.line)
    }

    fn is_unclosed(&self) -> bool {
        false
    }

    fn line(&self) -> u64 {
        self.n_lines - 1
    }
}

fn without_line_ends(mut text: &[u8]) -> &[u8] {
    while let [b'\r' | b'\n', rest @ ..] | [rest @ .., b'\r' | b'\n'] = text {
        text = rest;
    }
    text
}

#[derive(Debug, PartialEq)]
pub struct Row {
    pub line: u64,
    pub end: usize,
    pub fields: Vec<String>,
}

/// The first records, enough to judge the layout by: fewer where they are long.
pub fn head(text: &[u8], dialect: Dialect) -> Result<Vec<Row>> {
    const MAX_FIELDS: usize = 2_000_000;
    const ROWS: std::ops::Range<usize> = 5..200;
    const BYTES: usize = 1 << 17;
    let mut records = CsvRecords::new(text, dialect);
    let mut rows = Vec::new();
    while (rows.len() < ROWS.start || rows.len() < ROWS.end && records.end() < BYTES)
        && records.advance()
    {
        ensure!(records.n_fields() <= MAX_FIELDS, "a line has more than {MAX_FIELDS} fields");
        let fields =
            (0..records.n_fields()).map(|j| String::from_utf8_lossy(records.field(j)).into());
        rows.push(Row { line: records.line(), end: records.end(), fields: fields.collect() });
    }
    Ok(rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(mut records: impl Records) -> Vec<(u64, Vec<u8>, Vec<Vec<u8>>)> {
        let mut found = Vec::new();
        while records.advance() {
            let fields = (0..records.n_fields()).map(|j| records.field(j).to_vec()).collect();
            found.push((records.line(), records.text().to_vec(), fields));
        }
        found
    }

    #[test]
    fn lines_split_as_csv_does_on_every_short_text() {
        const BYTES: &[u8] = b"a, \r\n";
        const LENGTH: u32 = 5;
        for number in 0..BYTES.len().pow(LENGTH) {
            let digit = |place| BYTES[number / BYTES.len().pow(place) % BYTES.len()];
            let text: Vec<u8> = (0..LENGTH).map(digit).collect();
            let csv = CsvRecords::new(&text, Dialect { delimiter: b',', quoted: true });
            assert_eq!(describe(Lines::new(&text, b',')), describe(csv), "{text:?}");
        }
    }
}
