//! Row effects, for tables with margins.

use matrix::StoredRows;
use pulp::{Simd, WithSimd};

use super::layout::Layout;
use crate::table::Coverage;

/// Appends each row's total over the sum of its observed columns' effects.
pub struct Effects<'a> {
    pub layout: Layout<'a>,
    pub column_effects: &'a [f64],
    /// The sum of the column effects.
    pub all_columns: f64,
    pub cells: &'a StoredRows,
    pub out: &'a mut Vec<f64>,
}

impl WithSimd for Effects<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { layout, column_effects, all_columns, cells, out } = self;
        for (row, bounds) in cells.offsets.windows(2).enumerate() {
            let values = &cells.values[bounds[0]..bounds[1]];
            let columns = if layout.table.coverage == Coverage::Complete {
                all_columns
            } else if cells.columns.is_empty() && !layout.whole_rows {
                sum_where_observed(simd, column_effects, values)
            } else {
                let counted = cells.row(row).filter(|(_, x)| x.is_nan() == layout.whole_rows);
                let counted: f64 = counted.map(|(column, _)| column_effects[column]).sum();
                if layout.whole_rows { all_columns - counted } else { counted }
            };
            out.push(if columns > 0.0 {
                sum_where_observed(simd, values, values) / columns
            } else {
                0.0
            });
        }
    }
}

/// The sum of the `terms` whose `values` are not NaN.
#[inline(always)]
fn sum_where_observed<S: Simd>(simd: S, terms: &[f64], values: &[f64]) -> f64 {
    let ((terms, last_terms), (values, last_values)) =
        (S::as_simd_f64s(&terms[..values.len()]), S::as_simd_f64s(values));
    let (zero, last) = (simd.splat_f64s(0.0), simd.partial_load_f64s(last_values));
    let mut sum =
        simd.select_f64s(simd.equal_f64s(last, last), simd.partial_load_f64s(last_terms), zero);
    for (&terms, &values) in terms.iter().zip(values) {
        sum = simd.add_f64s(sum, simd.select_f64s(simd.equal_f64s(values, values), terms, zero));
    }
    simd.reduce_sum_f64s(sum)
}
