//! The body of a table, cut at line ends and read in pieces.

use std::collections::BTreeMap;

use foldhash::fast::RandomState;
use matrix::{Control, Error, Result, memory, parallel};

use crate::cells::Spelling;
use crate::names::{Names, PieceOfNames};
use crate::records::{CsvRecords, Dialect, Lines, Records};

const PIECE_BYTES: usize = 1 << 21;

/// What to take from each record. Positions are below `width`.
#[derive(Debug)]
pub struct Layout {
    pub dialect: Dialect,
    pub spelling: Spelling,
    /// Fields in a record; further ones must be empty.
    pub width: usize,
    pub numbers: Vec<usize>,
    pub names: Vec<usize>,
    /// Whether a record of another shape is set aside in `Body::broken`, or is an error.
    pub keep_broken: bool,
}

/// The fields of a column of numbers that were something else.
#[derive(Debug, PartialEq)]
pub struct Words {
    pub count: usize,
    /// The line and text of the first.
    pub first: (u64, String),
}

#[derive(Debug, Default)]
pub struct Body {
    /// The line of each row.
    pub lines: Vec<u64>,
    /// Row by row, with NaN for missing values and for words.
    pub numbers: Vec<f64>,
    /// By position in the record.
    pub words: BTreeMap<usize, Words>,
    pub names: Vec<Names>,
    /// The line and text of each record that was set aside.
    pub broken: Vec<(u64, String)>,
}

/// Reads `text`, which starts on line `first_line` of its file.
pub fn read(text: &[u8], first_line: u64, layout: &Layout, control: &Control) -> Result<Body> {
    let outcome = read_pieces(cut(text, PIECE_BYTES), first_line, layout, control);
    // A cut may have fallen inside a quoted field, so only one whole pass can find fault.
    if matches!(outcome, Err(Error::Invalid(_))) && text.len() > PIECE_BYTES {
        return read_pieces(vec![text], first_line, layout, control);
    }
    outcome
}

fn cut(mut text: &[u8], size: usize) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    while let Some(end) = text.get(size..).and_then(|rest| memchr::memchr(b'\n', rest)) {
        let (piece, rest) = text.split_at(size + end + 1);
        pieces.push(piece);
        text = rest;
    }
    pieces.push(text);
    pieces
}

/// Each piece writes its numbers straight into its share of one array.
fn read_pieces(
    pieces: Vec<&[u8]>,
    first_line: u64,
    layout: &Layout,
    control: &Control,
) -> Result<Body> {
    let n_numbers = layout.numbers.len();
    let line_ends = parallel::map(&pieces, |piece| memchr::memchr_iter(b'\n', piece).count());
    // A row takes a line and at least a byte a field.
    let most_rows = |(piece, ends): (&&[u8], &usize)| {
        (ends + usize::from(!piece.ends_with(b"\n"))).min((piece.len() + 1) / layout.width)
    };
    let shares: Vec<usize> = pieces.iter().zip(&line_ends).map(most_rows).collect();
    let mut numbers =
        bytemuck::try_zeroed_vec(shares.iter().sum::<usize>() * n_numbers).map_err(|()| {
            Error::Invalid(format!("line {first_line}: the table does not fit in memory"))
        })?;
    memory::prefer_huge_pages(numbers.as_ptr(), numbers.len());

    let (mut rest, mut line) = (numbers.as_mut_slice(), first_line);
    let (mut jobs, n_pieces, hasher) = (Vec::new(), pieces.len(), RandomState::default());
    for ((text, &ends), &n_rows) in pieces.into_iter().zip(&line_ends).zip(&shares) {
        let (cells, later) = rest.split_at_mut(n_rows * n_numbers);
        jobs.push(Piece {
            text,
            first_line: line,
            n_rows,
            is_last: jobs.len() + 1 == n_pieces,
            cells,
        });
        (rest, line) = (later, line + ends as u64);
    }
    let parts = parallel::map(jobs, |piece| {
        let (text, dialect) = (piece.text, layout.dialect);
        let mut names: Vec<_> =
            layout.names.iter().map(|_| PieceOfNames::new(&hasher, piece.n_rows)).collect();
        let part = if dialect.quoted && memchr::memchr(b'"', text).is_some() {
            read_piece(CsvRecords::new(text, dialect), piece, &mut names, layout, control)
        } else {
            read_piece(Lines::new(text, dialect.delimiter), piece, &mut names, layout, control)
        };
        part.map(|part| (part, names))
    });

    let mut table = Body::default();
    let mut columns: Vec<Vec<PieceOfNames>> = layout.names.iter().map(|_| Vec::new()).collect();
    let mut start = 0;
    for (part, share) in parts.into_iter().zip(shares) {
        let (part, names) = part?;
        let filled = table.lines.len() * n_numbers;
        if filled < start {
            numbers.copy_within(start..start + part.lines.len() * n_numbers, filled);
        }
        start += share * n_numbers;
        table.append(part);
        columns.iter_mut().zip(names).for_each(|(column, piece)| column.push(piece));
    }
    numbers.truncate(table.lines.len() * n_numbers);
    Ok(Body { numbers, names: parallel::map(columns, Names::joined), ..table })
}

struct Piece<'a> {
    text: &'a [u8],
    first_line: u64,
    /// At most.
    n_rows: usize,
    is_last: bool,
    cells: &'a mut [f64],
}

fn read_piece(
    mut records: impl Records,
    Piece { first_line, n_rows, is_last, cells, .. }: Piece<'_>,
    columns: &mut [PieceOfNames<'_>],
    layout: &Layout,
    control: &Control,
) -> Result<Body> {
    let mut table = Body { lines: Vec::with_capacity(n_rows), ..Body::default() };
    while records.advance() {
        control.check()?;
        let line = first_line + records.line();
        if let Err(error) = check_shape(&records, line, layout.width) {
            // An open quotation mark at the end of an earlier piece may only mean a bad cut.
            if !layout.keep_broken || (records.is_unclosed() && !is_last) {
                return Err(error);
            }
            table.broken.push((line, String::from_utf8_lossy(records.text()).into()));
            continue;
        }
        let row = &mut cells[table.lines.len() * layout.numbers.len()..];
        for (cell, &position) in row.iter_mut().zip(&layout.numbers) {
            let field = records.field(position);
            *cell = layout
                .spelling
                .number(field)
                .unwrap_or_else(|| table.add_word(position, line, field));
        }
        for (names, &position) in columns.iter_mut().zip(&layout.names) {
            names.push(records.field(position));
        }
        table.lines.push(line);
    }
    Ok(table)
}

fn check_shape(records: &impl Records, line: u64, width: usize) -> Result<()> {
    let found = records.n_fields();
    let cause = if records.is_unclosed() {
        "a quotation mark is never closed".into()
    } else if found < width || (width..found).any(|j| !records.field(j).is_empty()) {
        format!("expected {width} fields, as in the rest of the table, but found {found}")
    } else {
        return Ok(());
    };
    Err(Error::Invalid(format!("line {line}: {cause}")))
}

impl Body {
    #[cold]
    fn add_word(&mut self, position: usize, line: u64, field: &[u8]) -> f64 {
        let first = || Words { count: 0, first: (line, String::from_utf8_lossy(field).into()) };
        self.words.entry(position).or_insert_with(first).count += 1;
        f64::NAN
    }

    fn append(&mut self, other: Self) {
        self.lines.extend(other.lines);
        self.broken.extend(other.broken);
        for (position, Words { count, first }) in other.words {
            self.words.entry(position).or_insert(Words { count: 0, first }).count += count;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout() -> Layout {
        Layout {
            dialect: Dialect { delimiter: b',', quoted: true },
            spelling: Spelling { decimal_comma: false, missing: vec!["NA".into()] },
            width: 3,
            numbers: vec![1, 2],
            names: vec![0],
            keep_broken: false,
        }
    }

    #[test]
    fn any_cut_gives_the_same_table() {
        let text = b"a,1,2.5\r\n\r\n,,\nb, 3 ,na,\n\"a\",x,-4e1\n\nc,y,0";
        for size in 0..text.len() {
            let table = read_pieces(cut(text, size), 1, &layout(), &Control::default()).unwrap();
            assert_eq!(table.lines, [1, 4, 5, 7]);
            assert_eq!(
                format!("{:?}", table.numbers),
                "[1.0, 2.5, 3.0, NaN, NaN, -40.0, NaN, 0.0]"
            );
            assert_eq!(table.names[0].codes, [0, 1, 0, 2]);
            assert_eq!(table.words[&1], Words { count: 2, first: (5, "x".into()) });
        }
    }

    #[test]
    fn broken_records_are_set_aside_at_any_cut() {
        let text = b"a,1,2\n\nb,1\r\nc,3,4\nd,1,2,3\n\"e,5";
        let layout = Layout { keep_broken: true, ..layout() };
        for size in 0..text.len() {
            let table = read_pieces(cut(text, size), 1, &layout, &Control::default()).unwrap();
            assert_eq!(table.numbers, [1.0, 2.0, 3.0, 4.0]);
            let broken: Vec<_> = table.broken.iter().map(|(at, text)| (*at, &**text)).collect();
            assert_eq!(broken, [(3, "b,1"), (5, "d,1,2,3"), (6, "\"e,5")]);
        }
    }

    #[test]
    fn quoted_line_ends_survive_the_cuts() {
        let rows = PIECE_BYTES / 4;
        let text = "\"a,1,2\nb,1,2\nc\",3,4\n".repeat(rows);
        for keep_broken in [false, true] {
            let layout = Layout { keep_broken, ..layout() };
            let table = read(text.as_bytes(), 1, &layout, &Control::default()).unwrap();
            assert_eq!(table.lines.last(), Some(&(3 * rows as u64 - 2)));
            assert_eq!(table.numbers, [3.0, 4.0].repeat(rows));
        }
    }
}
