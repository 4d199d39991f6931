//! A hard co-clustering with its statistics, and what the steps between two of them share.

use std::sync::Arc;

use matrix::{Control, Result};
use ndarray::{Array1, Array2, Array3, Axis};

use crate::columns::{self, Columns, Pick};
use crate::family::Estimate;
use crate::model::{Blocks, Model, Parameters, pooled};
use crate::rule::{Linear, Rule, Stage, count_clusters};
use crate::sweep::{Source, Totals};

/// A label for every row and column. No cluster is empty.
#[derive(Clone)]
pub struct State {
    pub rule: Rule,
    /// For each table.
    pub columns: Vec<Vec<u32>>,
    pub blocks: Blocks,
    /// As [`Model::icl`].
    pub icl: f64,
    pub(crate) totals: Arc<Totals>,
}

impl State {
    pub(crate) fn memberships(&self) -> Vec<Columns> {
        hard(&self.columns, &self.blocks)
    }

    /// Whether every axis has at least this many clusters.
    pub(crate) fn reaches(&self, counts: &[usize]) -> bool {
        self.blocks.counts().iter().zip(counts).all(|(has, needs)| has >= needs)
    }
}

fn hard(labels: &[Vec<u32>], blocks: &Blocks) -> Vec<Columns> {
    let tables = labels.iter().zip(&blocks.sizes[1..]);
    tables.map(|(labels, sizes)| Columns::Hard(labels.clone(), sizes.len())).collect()
}

/// Numbers the clusters that are in use from 0; the others get 0.
fn renumber(used: impl Iterator<Item = bool>) -> Vec<u32> {
    let (mut new, mut next) = (Vec::new(), 0);
    for used in used {
        new.push(if used { next } else { 0 });
        next += u32::from(used);
    }
    new
}

impl Totals {
    /// The totals after row cluster `k` becomes `new[k]`.
    fn relabelled(&self, new: &[u32]) -> Self {
        let tables = self.tables.iter().map(|totals| pooled(totals, Axis(2), new)).collect();
        Self { sizes: pooled(&self.sizes, Axis(0), new), entropy: 0.0, tables }
    }
}

impl Model {
    /// The state with these rows and columns, its empty clusters dropped.
    pub(crate) fn state(
        &self,
        mut rule: Rule,
        mut totals: Arc<Totals>,
        mut columns: Vec<Vec<u32>>,
    ) -> State {
        if totals.sizes.iter().any(|&size| size == 0.0) {
            let new = renumber(totals.sizes.iter().map(|&size| size > 0.0));
            totals = Arc::new(totals.relabelled(&new));
            rule = rule.then(Stage::Relabel(new.into()));
        }
        for (labels, known) in columns.iter_mut().zip(&self.known[1..]) {
            known.pin(labels);
            let mut used = vec![false; count_clusters(labels)];
            labels.iter().for_each(|&label| used[label as usize] = true);
            let new = renumber(used.into_iter());
            labels.iter_mut().for_each(|label| *label = new[*label as usize]);
        }
        let memberships =
            columns.iter().map(|labels| Columns::Hard(labels.clone(), count_clusters(labels)));
        let blocks = columns::blocks(&totals, &memberships.collect::<Vec<_>>());
        State { icl: self.icl(&blocks), rule, columns, blocks, totals }
    }

    /// The state after cluster `k` of each axis becomes `new[axis][k]`.
    pub(crate) fn relabel(&self, state: &State, new: &[Vec<u32>]) -> State {
        let columns = (state.columns.iter().zip(&new[1..]))
            .map(|(labels, new)| labels.iter().map(|&label| new[label as usize]).collect())
            .collect();
        if new[0].iter().copied().eq(0..new[0].len() as u32) {
            return self.state(state.rule.clone(), state.totals.clone(), columns);
        }
        let rule = state.rule.then(Stage::Relabel(new[0].as_slice().into()));
        self.state(rule, Arc::new(state.totals.relabelled(&new[0])), columns)
    }

    /// The scores `log p(row, cluster)` under the posterior means, less the row's base measure.
    /// `centred` scores give the same memberships more accurately, and nothing else.
    pub fn row_scores(&self, blocks: &Blocks, columns: &[Vec<u32>], centred: bool) -> Linear {
        columns::row_scores(&self.estimate(blocks, Estimate::Mean), &hard(columns, blocks), centred)
    }

    /// Scores that are a row's statistics: by table, then column cluster, then statistic.
    pub fn row_sums(&self, columns: &[Vec<u32>]) -> Linear {
        let tables = || self.tables.iter().zip(columns);
        let lengths: Vec<_> =
            tables().map(|(t, labels)| t.n_statistics() * count_clusters(labels)).collect();
        let length = lengths.iter().sum();
        let weights = tables().enumerate().map(|(at, (table, labels))| {
            let start: usize = lengths[..at].iter().sum();
            Array3::from_shape_fn((table.width, table.n_statistics(), length), |(j, s, output)| {
                f64::from(output == start + labels[j] as usize * table.n_statistics() + s)
            })
        });
        Linear { weights: weights.collect(), bias: Array1::zeros(length) }
    }

    /// For each table, the probability of each column's cluster given the rows' labels.
    pub fn column_probabilities(&self, state: &State) -> Vec<Array2<f64>> {
        let parameters = self.estimate(&state.blocks, Estimate::Mean);
        let tables = 0..self.tables.len();
        tables.map(|table| self.column_shares(&state.totals, &parameters, table).0).collect()
    }
}

/// A model with its data.
pub struct Engine<'a> {
    pub model: &'a Model,
    pub source: &'a dyn Source,
    pub control: &'a Control,
}

/// Where a sweep that gives each item one cluster leaves them. Clusters may be empty.
pub(crate) struct Labelled {
    pub rule: Rule,
    pub totals: Totals,
    pub columns: Vec<Vec<u32>>,
    pub blocks: Blocks,
}

impl Labelled {
    pub fn memberships(&self) -> Vec<Columns> {
        hard(&self.columns, &self.blocks)
    }
}

/// Where a sweep that gives each item shares of the clusters leaves them.
pub(crate) struct Shared {
    pub columns: Vec<Columns>,
    pub blocks: Blocks,
    pub entropy: f64,
}

impl Engine<'_> {
    /// The state in which `rule` labels the rows. The empty rule leaves even known rows together.
    pub fn state(&self, rule: Rule, columns: Vec<Vec<u32>>) -> Result<State> {
        let rule = if rule.0.is_empty() { rule } else { rule.pinning(&self.model.known[0]) };
        let totals = self.sweep(&rule)?;
        Ok(self.model.state(rule, Arc::new(totals), columns))
    }

    pub(crate) fn sweep(&self, rule: &Rule) -> Result<Totals> {
        self.control.advance(1);
        self.source.sweep(rule)
    }

    /// Labels the rows, `fit`s the parameters again, and labels the columns.
    pub(crate) fn label(
        &self,
        parameters: &Parameters,
        columns: &[Columns],
        mut pick: impl FnMut() -> Pick,
        mut fit: impl FnMut(&Blocks) -> Parameters,
    ) -> Result<Labelled> {
        let scores = Arc::new(columns::row_scores(parameters, columns, true));
        let rule = Rule::from(match pick() {
            Pick::Best => Stage::Best(scores),
            Pick::Draw(seed) => Stage::Draw(scores, seed),
        })
        .pinning(&self.model.known[0]);
        let totals = self.sweep(&rule)?;
        let before = columns::blocks(&totals, columns);
        let parameters = fit(&before);
        let tables = 0..columns.len();
        let columns: Vec<_> = tables
            .map(|table| self.model.column_labels(&totals, &parameters, table, pick()))
            .collect();
        Ok(Labelled {
            blocks: columns::blocks(&totals, &hard(&columns, &before)),
            rule,
            totals,
            columns,
        })
    }

    /// As [`Self::label`], with shares in place of labels: one step of a variational algorithm.
    pub(crate) fn share(
        &self,
        parameters: &Parameters,
        columns: &[Columns],
        fit: impl Fn(&Blocks) -> Parameters,
    ) -> Result<Shared> {
        let scores = Arc::new(columns::row_scores(parameters, columns, true));
        let totals = self.sweep(&Rule::from(Stage::Soft(scores)).pinning(&self.model.known[0]))?;
        let parameters = fit(&columns::blocks(&totals, columns));
        let (shares, entropies): (Vec<_>, Vec<f64>) = (0..columns.len())
            .map(|table| self.model.column_shares(&totals, &parameters, table))
            .unzip();
        let columns: Vec<_> = shares.into_iter().map(Columns::Soft).collect();
        let entropy = totals.entropy + entropies.iter().sum::<f64>();
        Ok(Shared { blocks: columns::blocks(&totals, &columns), columns, entropy })
    }

    pub(crate) fn finish(&self, sweep: Labelled) -> State {
        self.model.state(sweep.rule, Arc::new(sweep.totals), sweep.columns)
    }
}
