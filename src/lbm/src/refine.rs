//! VEM and V-Bayes, and the classification sweeps that turn their result into labels.

use matrix::Result;

use crate::columns::{Columns, Pick};
use crate::engine::{Engine, State};
use crate::family::Estimate;
use crate::model::{Blocks, Parameters};

/// How long to refine a state.
pub struct Effort {
    /// [`Estimate::Likelihood`] for VEM, [`Estimate::Mode`] for V-Bayes.
    pub estimate: Estimate,
    pub variational_sweeps: usize,
    pub classification_sweeps: usize,
    /// The gain that earns another variational sweep. A tenth of it earns a classification sweep.
    pub tolerance: f64,
}

/// Where variational sweeps end, and the objective after each.
struct Soft {
    blocks: Blocks,
    columns: Vec<Columns>,
    path: Vec<f64>,
}

impl Engine<'_> {
    /// The best state by ICL that the sweeps reach with at least `floor` clusters on each axis,
    /// and the variational objective after each variational sweep.
    pub fn refine(
        &self,
        start: &State,
        effort: &Effort,
        floor: &[usize],
    ) -> Result<(State, Vec<f64>)> {
        let Soft { blocks, columns, path } =
            self.vary(start.blocks.clone(), self.model.memberships(start), effort)?;
        let improves = |state: &State| state.icl >= start.icl;
        let mut best = self.classify(&blocks, &columns, effort, floor)?.filter(improves);
        if best.is_none() && !path.is_empty() {
            // Shares can blur clusters that are worth having as labels.
            best = self
                .classify(&start.blocks, &self.model.memberships(start), effort, floor)?
                .filter(improves);
        }
        Ok((best.unwrap_or_else(|| start.clone()), path))
    }

    /// The variational fit with exactly `counts` clusters that `start` leads to, if its labels
    /// fill them, and the path of its objective.
    ///
    /// Spare clusters are merged as shares, by what the cells lose. As labels, two clusters that
    /// overlap would look worse than a useless split of a few outlying rows.
    pub fn fit_variationally(
        &self,
        start: &State,
        effort: &Effort,
        counts: &[usize],
    ) -> Result<(Option<State>, Vec<f64>)> {
        let (mut blocks, mut columns) = (start.blocks.clone(), self.model.memberships(start));
        if blocks.counts() != counts {
            let brief = Effort { variational_sweeps: effort.variational_sweeps / 3, ..*effort };
            let fine = self.vary(blocks, columns, &brief)?;
            let new = self.model.merge_shares(&fine.blocks, counts, self.control)?;
            blocks = fine.blocks.relabelled(&new);
            let tables = fine.columns.iter().zip(&new[1..]).zip(&self.model.tables);
            columns =
                tables.map(|((columns, new), table)| columns.relabelled(new, table)).collect();
        }
        let Soft { blocks, columns, path } = self.vary(blocks, columns, effort)?;
        Ok((self.classify(&blocks, &columns, effort, counts)?, path))
    }

    fn vary(&self, mut blocks: Blocks, mut columns: Vec<Columns>, effort: &Effort) -> Result<Soft> {
        let fit = |blocks: &Blocks| self.model.estimate(blocks, effort.estimate);
        let objective = |blocks: &Blocks, parameters: &Parameters| {
            let bayesian = effort.estimate == Estimate::Mode;
            let prior = if bayesian { self.model.log_prior(parameters) } else { 0.0 };
            self.model.log_likelihood(blocks, parameters) + prior
        };
        let (mut parameters, mut path) = (fit(&blocks), Vec::new());
        // Labels have no entropy. For shares this is too low, which costs one more sweep at most.
        let mut before = objective(&blocks, &parameters);
        while path.len() < effort.variational_sweeps && !self.control.out_of_time() {
            let step = self.step(&parameters, &columns, || Pick::Soft, fit)?;
            (blocks, columns) = (step.blocks, step.columns);
            parameters = fit(&blocks);
            let after = objective(&blocks, &parameters) + step.entropy;
            path.push(after);
            if after - std::mem::replace(&mut before, after) < effort.tolerance {
                break;
            }
        }
        Ok(Soft { blocks, columns, path })
    }

    /// Gives each row and column its most probable cluster, for as long as the ICL gains.
    fn classify(
        &self,
        blocks: &Blocks,
        columns: &[Columns],
        effort: &Effort,
        floor: &[usize],
    ) -> Result<Option<State>> {
        let fit = |blocks: &Blocks| self.model.estimate(blocks, Estimate::Mean);
        let sweep = |blocks: &Blocks, columns: &[Columns]| {
            let state = self.finish(self.step(&fit(blocks), columns, || Pick::Best, fit)?);
            Ok(state.reaches(floor).then_some(state))
        };
        let Some(mut best) = sweep(blocks, columns)? else { return Ok(None) };
        for _ in 1..effort.classification_sweeps {
            if self.control.out_of_time() {
                break;
            }
            let Some(next) = sweep(&best.blocks, &self.model.memberships(&best))? else { break };
            let gain = next.icl - best.icl;
            if gain >= 0.0 {
                best = next;
            }
            if gain <= effort.tolerance / 10.0 {
                break;
            }
        }
        Ok(Some(best))
    }

    /// The variational bound on the log-likelihood one sweep on from `state`, less the constant.
    pub fn bound(&self, state: &State) -> Result<f64> {
        let fit = |blocks: &Blocks| self.model.estimate(blocks, Estimate::Likelihood);
        let step =
            self.step(&fit(&state.blocks), &self.model.memberships(state), || Pick::Soft, fit)?;
        Ok(self.model.log_likelihood(&step.blocks, &fit(&step.blocks)) + step.entropy)
    }
}
