//! The product of a network's links with a vector, for the power iterations that split groups.

use matrix::{Matrix, Result, StoredRows, ensure, parallel};

use super::graph::{Label, ROWS_AT_ONCE};
use super::moves::pieces;

/// The links whose two nodes have one label, in windows of rows.
pub struct Adjacency {
    nodes: usize,
    windows: Vec<StoredRows>,
}

impl Adjacency {
    pub fn within(links: &Matrix<'_>, labels: &[u32]) -> Result<Self> {
        let nodes = labels.len();
        ensure!(
            matches!(links, Matrix::Sparse(_)) && links.shape() == (nodes, nodes),
            "expected sparse links, and a label for each node"
        );
        let labels = Vec::from_iter(labels.iter().map(|&label| label as Label));
        let windows = parallel::map(pieces(0..nodes, ROWS_AT_ONCE), |window| {
            let mut rows = StoredRows::default();
            links.read_stored(window.clone(), &mut rows);
            let (mut entry, mut kept) = (0, 0);
            for (node, end) in window.zip(rows.offsets.iter_mut().skip(1)) {
                // Every entry is copied down and only some are counted, to avoid a branch.
                while entry < *end {
                    let partner = rows.columns[entry];
                    (rows.columns[kept], rows.values[kept]) = (partner, rows.values[entry]);
                    kept += usize::from(labels[partner as usize] == labels[node]);
                    entry += 1;
                }
                *end = kept;
            }
            let (columns, values) = (rows.columns[..kept].into(), rows.values[..kept].into());
            StoredRows { columns, values, ..rows }
        });
        Ok(Self { nodes, windows })
    }

    /// The number of nodes and links.
    pub fn size(&self) -> usize {
        self.nodes + self.windows.iter().map(|rows| rows.values.len()).sum::<usize>()
    }

    pub fn times(&self, vector: &[f64]) -> Result<Vec<f64>> {
        ensure!(vector.len() == self.nodes, "expected a number for each node");
        let products = parallel::map(&self.windows, |rows| {
            let product = |row| rows.row(row).map(|(partner, x)| x * vector[partner]).sum::<f64>();
            Vec::from_iter((0..rows.offsets.len() - 1).map(product))
        });
        Ok(products.concat())
    }
}
