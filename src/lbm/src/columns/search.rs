//! The best clusters of columns for given clusters of rows, from the totals alone.

use std::sync::Arc;

use matrix::{Control, Result};

use super::{Columns, Pick};
use crate::engine::State;
use crate::family::Estimate;
use crate::model::Model;
use crate::rule::Rule;
use crate::sweep::Totals;

/// Rounds of labelling after each round of splits.
const LABELLINGS: usize = 4;

impl Model {
    /// Splits and merges column clusters, up to `most` a table, for as long as the ICL gains a nat.
    ///
    /// The result's rule says nothing: the rows keep whatever clusters the totals were taken in.
    pub fn cluster_columns(
        &self,
        totals: Totals,
        start: Vec<Vec<u32>>,
        most: usize,
        control: &Control,
    ) -> Result<State> {
        let mut best = self.state(Rule::default(), Arc::new(totals), start);
        let mut bounds = vec![(1, most); self.n_axes()];
        bounds[0] = (best.totals.sizes.len(), best.totals.sizes.len());
        loop {
            let mut state = self.split_columns(&best, &vec![most; self.tables.len()], 0);
            for _ in 0..LABELLINGS {
                let parameters = self.estimate(&state.blocks, Estimate::Mean);
                let (columns, _) = self.assign_columns(&state.totals, &parameters, || Pick::Best);
                let labels = columns.iter().map(Columns::labels).collect();
                state = self.state(state.rule, state.totals, labels);
            }
            let state = self.contract(&state, &bounds, control)?;
            let gains = state.icl > best.icl + 1.0;
            if !gains {
                return Ok(best);
            }
            best = state;
        }
    }
}
