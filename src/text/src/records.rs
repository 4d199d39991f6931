//! Records with their line numbers.

use csv::{ByteRecord, Reader, ReaderBuilder, Terminator};
use matrix::{Result, ensure};

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub delimiter: u8,
    /// Whether `"` encloses fields, or is a character like any other.
    pub quoted: bool,
}

/// The records of `text` that are not blank.
pub struct Records<'a> {
    text: &'a [u8],
    reader: Reader<&'a [u8]>,
    record: ByteRecord,
}

impl<'a> Records<'a> {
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

    /// Moves to the next record, if there is one.
    pub fn advance(&mut self) -> bool {
        // Reading flexible records from memory cannot fail.
        while self.reader.read_byte_record(&mut self.record).unwrap_or(false) {
            if !self.record.as_slice().trim_ascii().is_empty() {
                return true;
            }
        }
        false
    }

    pub fn len(&self) -> usize {
        self.record.len()
    }

    #[inline]
    pub fn field(&self, position: usize) -> &[u8] {
        self.record[position].trim_ascii()
    }

    /// This record as it was written, without the line ends around it.
    pub fn text(&self) -> &[u8] {
        let start = self.record.position().map_or(0, |position| position.byte() as usize);
        let mut text = &self.text[start..self.end()];
        while let [b'\r' | b'\n', rest @ ..] | [rest @ .., b'\r' | b'\n'] = text {
            text = rest;
        }
        text
    }

    /// The offset just past this record.
    pub fn end(&self) -> usize {
        self.reader.position().byte() as usize
    }

    /// Whether the text ran out inside a quoted field.
    pub fn is_unclosed(&self) -> bool {
        self.end() == self.text.len()
            && self.record[self.len() - 1].ends_with(b"\n")
            && !self.text.trim_ascii_end().ends_with(b"\n\"")
    }

    /// The line on which this record starts, from 0.
    pub fn line(&self) -> u64 {
        let inner = memchr::memchr_iter(b'\n', self.record.as_slice()).count() as u64;
        let terminated = self.text[..self.end()].ends_with(b"\n") && !self.is_unclosed();
        (self.reader.position().line() - 1).saturating_sub(inner + u64::from(terminated))
    }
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
    let mut records = Records::new(text, dialect);
    let mut rows = Vec::new();
    while (rows.len() < ROWS.start || rows.len() < ROWS.end && records.end() < BYTES)
        && records.advance()
    {
        ensure!(records.len() <= MAX_FIELDS, "a line has more than {MAX_FIELDS} fields");
        let fields = (0..records.len()).map(|j| String::from_utf8_lossy(records.field(j)).into());
        rows.push(Row { line: records.line(), end: records.end(), fields: fields.collect() });
    }
    Ok(rows)
}
