//! SEM-Gibbs and the Gibbs sampler.

use matrix::Result;
use matrix::random::stream;
use ndarray::Array3;
use rand::RngExt;

use crate::columns::{Columns, Pick};
use crate::engine::{Engine, State, Swept};
use crate::family::Estimate;
use crate::model::Blocks;

#[derive(Clone, Copy)]
pub enum Sampler {
    /// Draws labels, and takes the parameters of highest likelihood.
    Stochastic,
    /// Draws labels and parameters.
    Gibbs,
    /// Draws labels as if the cells' log-likelihood were divided by this temperature.
    Tempered(f64),
}

/// One link of a chain. Its clusters may be empty.
pub struct Draw {
    pub blocks: Blocks,
    /// For each table, the columns' labels.
    pub columns: Vec<Vec<u32>>,
    /// For each table, by row cluster, column cluster and parameter.
    pub parameters: Vec<Array3<f64>>,
}

impl Engine<'_> {
    /// Runs a chain from `start`, showing each draw to `visit`, and returns where it ends.
    pub fn sample(
        &self,
        start: &State,
        sampler: Sampler,
        sweeps: usize,
        seed: u64,
        mut visit: impl FnMut(Draw),
    ) -> Result<State> {
        let (mut seeds, mut generator) = (stream(seed, 0), stream(seed, 1));
        let mut fit = |blocks: &Blocks| match sampler {
            Sampler::Stochastic => self.model.estimate(blocks, Estimate::Likelihood),
            Sampler::Tempered(temperature) => {
                let mut parameters = self.model.estimate(blocks, Estimate::Mean);
                parameters.natural.iter_mut().for_each(|natural| *natural /= temperature);
                parameters
            }
            Sampler::Gibbs => self.model.draw(blocks, &mut generator),
        };
        let (mut parameters, mut columns) = (fit(&start.blocks), self.model.memberships(start));
        let mut last: Option<Swept> = None;
        for _ in (0..sweeps).take_while(|&sweep| sweep == 0 || !self.control.out_of_time()) {
            let step = self.step(&parameters, &columns, || Pick::Draw(seeds.random()), &mut fit)?;
            (parameters, columns) = (fit(&step.blocks), step.columns.clone());
            visit(Draw {
                blocks: step.blocks.clone(),
                columns: columns.iter().map(Columns::labels).collect(),
                parameters: parameters.blocks.clone(),
            });
            last = Some(step);
        }
        Ok(last.map_or_else(|| start.clone(), |step| self.finish(step)))
    }
}
