//! Columns as CSV.

use std::io::Write;

use matrix::{Control, Result, parallel};

const PIECE_ROWS: usize = 1 << 14;

#[derive(Debug)]
pub enum Column<'a> {
    /// NaN is left empty.
    Floats(&'a [f64]),
    Integers(&'a [i64]),
    /// Positions in a list of names; any other position is left empty.
    Names(&'a [i64], &'a [String]),
}

impl Column<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Floats(values) => values.len(),
            Self::Integers(values) | Self::Names(values, _) => values.len(),
        }
    }

    fn field<'s>(&'s self, row: usize, buffer: &'s mut Vec<u8>) -> std::io::Result<&'s [u8]> {
        buffer.clear();
        match self {
            Self::Floats(values) if values[row].is_nan() => {}
            // The shortest text that reads back as the same number.
            Self::Floats(values) => {
                buffer.extend(ryu::Buffer::new().format(values[row]).as_bytes())
            }
            Self::Integers(values) => write!(buffer, "{}", values[row])?,
            Self::Names(codes, names) => {
                return Ok(names.get(codes[row] as usize).map_or(&[], String::as_bytes));
            }
        }
        Ok(buffer)
    }
}

/// The rows that all `columns` have, ended by CRLF as RFC 4180 asks.
pub fn write(columns: &[Column<'_>], control: &Control) -> Result<Vec<u8>> {
    let n_rows = columns.iter().map(Column::len).min().unwrap_or(0);
    let pieces = parallel::map((0..n_rows).step_by(PIECE_ROWS), |start| {
        control.check()?;
        let piece = write_rows(columns, start..n_rows.min(start + PIECE_ROWS));
        piece.map_err(|error| matrix::Error::Invalid(error.to_string()))
    });
    Ok(pieces.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

fn write_rows(columns: &[Column<'_>], rows: std::ops::Range<usize>) -> csv::Result<Vec<u8>> {
    let mut writer =
        csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(vec![]);
    let mut buffer = Vec::new();
    for row in rows {
        for column in columns {
            writer.write_field(column.field(row, &mut buffer)?)?;
        }
        writer.write_record(None::<&[u8]>)?;
    }
    Ok(writer.into_inner().map_err(|error| error.into_error())?)
}
