//! Sums over strata for chosen pairs of a drug and an effect.

use matrix::{Control, Matrix, Result, StoredRows, ensure, parallel};

const PAIRS_PER_TASK: usize = 1 << 14;

/// The dot product of `left`'s row `rows[p]` and `right`'s row `columns[p]`, for each `p`.
///
/// Fastest where equal `rows` are adjacent: the cost is then that of reading `right`'s rows.
pub fn paired_products(
    left: &Matrix,
    right: &Matrix,
    rows: &[u32],
    columns: &[u32],
    control: &Control,
) -> Result<Vec<f64>> {
    let within =
        |indices: &[u32], of: &Matrix| indices.iter().all(|&i| (i as usize) < of.shape().0);
    ensure!(
        left.shape().1 == right.shape().1
            && rows.len() == columns.len()
            && within(rows, left)
            && within(columns, right),
        "the pairs do not match the matrices"
    );
    let mut stored = StoredRows::default();
    right.read_stored(0..right.shape().0, &mut stored);
    let tasks = rows.chunks(PAIRS_PER_TASK).zip(columns.chunks(PAIRS_PER_TASK));
    let products = parallel::map(tasks, |(rows, columns)| {
        control.check()?;
        let (mut dense, mut loaded) = (vec![0.0; left.shape().1], None);
        let product = |(&row, &column): (&u32, &u32)| {
            if loaded.replace(row) != Some(row) {
                left.read(row as usize..row as usize + 1, &mut dense);
            }
            stored.row(column as usize).map(|(at, x)| x * dense[at]).sum()
        };
        Ok(rows.iter().zip(columns).map(product).collect::<Vec<f64>>())
    });
    Ok(products.into_iter().collect::<Result<Vec<_>>>()?.concat())
}
