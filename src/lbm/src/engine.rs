//! A hard co-clustering with its statistics, and what the steps between two of them share.

use std::sync::Arc;

use matrix::{Control, Result};
use ndarray::{Array1, Array2, Axis};

use crate::by_column::ByColumn;
use crate::columns::{self, Columns, Pick, Scores};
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
    /// Whether every axis has at least this many clusters.
    pub(crate) fn reaches(&self, counts: &[usize]) -> bool {
        self.blocks.counts().iter().zip(counts).all(|(has, needs)| has >= needs)
    }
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
        let clusters = count_clusters(new);
        let tables = self.tables.iter().map(|totals| totals.relabelled(new, clusters)).collect();
        Self { sizes: pooled(&self.sizes, Axis(0), new), entropy: 0.0, tables }
    }
}

impl Model {
    pub(crate) fn memberships(&self, state: &State) -> Vec<Columns> {
        self.labelled(&state.columns, &state.blocks.counts()[1..])
    }

    fn labelled(&self, labels: &[Vec<u32>], counts: &[usize]) -> Vec<Columns> {
        let tables = labels.iter().zip(counts).zip(&self.tables);
        tables.map(|((labels, &count), table)| Columns::labelled(labels, count, table)).collect()
    }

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
        let counts: Vec<_> = columns.iter().map(|labels| count_clusters(labels)).collect();
        let blocks = columns::blocks(&totals, &self.labelled(&columns, &counts));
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
        let columns = self.labelled(columns, &blocks.counts()[1..]);
        self.scores(&self.estimate(blocks, Estimate::Mean), &columns, Scores::Any { centred })
    }

    /// Scores that are a row's statistics: by table, then column cluster, then statistic.
    pub fn row_sums(&self, columns: &[Vec<u32>]) -> Linear {
        let tables = || self.tables.iter().zip(columns);
        let lengths: Vec<_> =
            tables().map(|(t, labels)| t.n_statistics() * count_clusters(labels)).collect();
        let length = lengths.iter().sum();
        let weights = tables().enumerate().map(|(at, (table, labels))| {
            let start: usize = lengths[..at].iter().sum();
            let shape = (table.width, table.n_statistics(), length);
            let mut weights = ByColumn::zeros(shape, false);
            let line = weights.line;
            weights.change(|mut group| {
                for (j, s) in group.columns.clone().flat_map(|j| (0..shape.1).map(move |s| (j, s)))
                {
                    group.column(j)[s * line + start + labels[j] as usize * shape.1 + s] = 1.0;
                }
            });
            weights
        });
        Linear { weights: weights.collect(), bias: Array1::zeros(length) }
    }

    /// For each table, the probability of each column's cluster given the rows' labels.
    pub fn column_probabilities(&self, state: &State) -> Vec<Array2<f64>> {
        let parameters = self.estimate(&state.blocks, Estimate::Mean);
        self.assign_columns(&state.totals, &parameters, || Pick::Soft)
            .0
            .iter()
            .map(Columns::shares)
            .collect()
    }
}

/// A model with its data.
pub struct Engine<'a> {
    pub model: &'a Model,
    pub source: &'a dyn Source,
    pub control: &'a Control,
}

/// Where a sweep leaves the rows and columns. Clusters may be empty.
pub(crate) struct Swept {
    pub rule: Rule,
    pub totals: Totals,
    pub columns: Vec<Columns>,
    pub blocks: Blocks,
    /// Of all the memberships.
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

    /// Assigns the rows, `fit`s the parameters again, and assigns the columns.
    pub(crate) fn step(
        &self,
        parameters: &Parameters,
        columns: &[Columns],
        mut pick: impl FnMut() -> Pick,
        mut fit: impl FnMut(&Blocks) -> Parameters,
    ) -> Result<Swept> {
        let scores = Arc::new(self.model.scores(parameters, columns, Scores::Fitted));
        let rule = Rule::from(match pick() {
            Pick::Best => Stage::Best(scores),
            Pick::Draw(seed) => Stage::Draw(scores, seed),
            Pick::Soft => Stage::Soft(scores),
        })
        .pinning(&self.model.known[0]);
        let totals = self.sweep(&rule)?;
        let parameters = fit(&columns::blocks(&totals, columns));
        let (columns, entropy) = self.model.assign_columns(&totals, &parameters, pick);
        let (blocks, entropy) = (columns::blocks(&totals, &columns), totals.entropy + entropy);
        Ok(Swept { rule, totals, columns, blocks, entropy })
    }

    /// The state after a step that gave each item one cluster.
    pub(crate) fn finish(&self, step: Swept) -> State {
        let labels = step.columns.iter().map(Columns::labels).collect();
        self.model.state(step.rule, Arc::new(step.totals), labels)
    }
}
