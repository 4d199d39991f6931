//! The steps of a search, over rows in this process or behind a Python object.

use std::sync::Mutex;

use lbm::family::Estimate;
use lbm::{Effort, Linear, Sampler, Source, Split, Totals};
use matrix::Error;
use ndarray::{Array2, Ix2};
use pyo3::prelude::*;

use super::convert::{ByTable, Owned, Plain, PlainBlocks, PlainColumns, totals_from, wrap};
use super::model::Model;
use super::rule::Rule;
use super::shard::Shard;
use crate::runtime::{Runtime, translate};

#[pyclass(frozen, module = "gingham._core")]
pub struct State(lbm::State);

#[pymethods]
impl State {
    #[getter]
    fn icl(&self) -> f64 {
        self.0.icl
    }

    #[getter]
    fn n_clusters(&self) -> Vec<usize> {
        self.0.blocks.counts()
    }

    #[getter]
    fn rule(&self) -> Rule {
        Rule(self.0.rule.clone())
    }

    #[getter]
    fn columns(&self) -> PlainColumns {
        self.0.columns.clone().into_plain()
    }

    #[getter]
    fn blocks(&self) -> PlainBlocks {
        self.0.blocks.clone().into_plain()
    }
}

#[pyclass(frozen, module = "gingham._core")]
pub struct Engine {
    model: Py<Model>,
    /// A [`Shard`], or an object with the methods of a [`Source`].
    rows: Py<PyAny>,
    runtime: Py<Runtime>,
}

/// V-Bayes or not; the most variational and classification sweeps; the tolerance.
#[derive(FromPyObject)]
struct PlainEffort(bool, usize, usize, f64);

impl PlainEffort {
    fn build(self) -> Effort {
        let Self(bayesian, variational_sweeps, classification_sweeps, tolerance) = self;
        let estimate = if bayesian { Estimate::Mode } else { Estimate::Likelihood };
        Effort { estimate, variational_sweeps, classification_sweeps, tolerance }
    }
}

/// Blocks, column labels and parameters.
type PlainDraw = (PlainBlocks, PlainColumns, ByTable);

#[pymethods]
impl Engine {
    #[new]
    fn new(model: Py<Model>, rows: Py<PyAny>, runtime: Py<Runtime>) -> Self {
        Self { model, rows, runtime }
    }

    fn state(&self, py: Python<'_>, rule: &Rule, columns: PlainColumns) -> PyResult<State> {
        let columns: Vec<Vec<u32>> = Plain::from_plain(columns)?;
        self.model.get().0.check_columns(&columns, None).map_err(translate)?;
        self.run(py, |engine| engine.state(rule.0.clone(), columns)).map(State)
    }

    fn column_probabilities(
        &self,
        py: Python<'_>,
        state: &State,
    ) -> PyResult<Vec<Owned<f64, Ix2>>> {
        self.run(py, |engine| Ok(engine.model.column_probabilities(&state.0))).map(wrap)
    }

    fn refine(
        &self,
        py: Python<'_>,
        state: &State,
        floor: Vec<usize>,
        effort: PlainEffort,
    ) -> PyResult<(State, Vec<f64>)> {
        let (state, path) =
            self.run(py, |engine| engine.refine(&state.0, &effort.build(), &floor))?;
        Ok((State(state), path))
    }

    fn fit_variationally(
        &self,
        py: Python<'_>,
        state: &State,
        counts: Vec<usize>,
        effort: PlainEffort,
    ) -> PyResult<(Option<State>, Vec<f64>)> {
        let (state, path) =
            self.run(py, |engine| engine.fit_variationally(&state.0, &effort.build(), &counts))?;
        Ok((state.map(State), path))
    }

    fn bound(&self, py: Python<'_>, state: &State) -> PyResult<f64> {
        self.run(py, |engine| engine.bound(&state.0))
    }

    /// The chain's end and its last `kept` draws.
    fn sample(
        &self,
        py: Python<'_>,
        state: &State,
        bayesian: bool,
        sweeps: usize,
        kept: usize,
        seed: u64,
    ) -> PyResult<(State, Vec<PlainDraw>)> {
        let sampler = if bayesian { Sampler::Gibbs } else { Sampler::Stochastic };
        let mut draws = std::collections::VecDeque::new();
        let keep = |draw: lbm::Draw| {
            draws.push_back((
                draw.blocks.into_plain(),
                draw.columns.into_plain(),
                wrap(draw.parameters),
            ));
            draws.drain(..draws.len().saturating_sub(kept));
        };
        let end = self.run(py, |engine| engine.sample(&state.0, sampler, sweeps, seed, keep))?;
        Ok((State(end), draws.into()))
    }

    fn split_rows(
        &self,
        py: Python<'_>,
        state: &State,
        detail: f64,
        most: usize,
        iterations: usize,
        seed: u64,
    ) -> PyResult<State> {
        self.run(py, |engine| engine.split_rows(&state.0, Split { detail, iterations, seed, most }))
            .map(State)
    }

    fn split_columns(
        &self,
        py: Python<'_>,
        state: &State,
        most: Vec<usize>,
        seed: u64,
    ) -> PyResult<State> {
        self.run(py, |engine| Ok(engine.model.split_columns(&state.0, &most, seed))).map(State)
    }

    fn split_at_random(
        &self,
        py: Python<'_>,
        state: &State,
        axis: usize,
        cluster: u32,
        seed: u64,
    ) -> PyResult<State> {
        self.run(py, |engine| engine.split_at_random(&state.0, axis, cluster, seed)).map(State)
    }

    fn contract(
        &self,
        py: Python<'_>,
        state: &State,
        bounds: Vec<(usize, usize)>,
    ) -> PyResult<State> {
        self.run(py, |engine| engine.model.contract(&state.0, &bounds, engine.control)).map(State)
    }

    fn move_greedily(
        &self,
        py: Python<'_>,
        state: &State,
        floor: Vec<usize>,
        sweeps: usize,
        seed: u64,
    ) -> PyResult<State> {
        self.run(py, |engine| engine.move_greedily(&state.0, &floor, sweeps, seed)).map(State)
    }
}

impl Engine {
    fn run<T: Send>(
        &self,
        py: Python<'_>,
        step: impl FnOnce(&lbm::Engine<'_>) -> matrix::Result<T> + Send,
    ) -> PyResult<T> {
        let model = self.model.get();
        let step = |source: &dyn Source, control: &_| {
            step(&lbm::Engine { model: &model.0, source, control })
        };
        if let Ok(shard) = self.rows.bind(py).cast::<Shard>() {
            return shard.get().with_rows(py, model, |rows, control| step(rows, control));
        }
        // On this thread, so that Ctrl-C reaches the Python code that waits for other processes.
        let remote = Remote { model: &model.0, rows: &self.rows, failure: Mutex::new(None) };
        let outcome = self.runtime.get().run_here(py, |control| step(&remote, control));
        remote.failure.into_inner().ok().flatten().map_or(outcome, Err)
    }
}

struct Remote<'a> {
    model: &'a lbm::Model,
    rows: &'a Py<PyAny>,
    /// The exception that ended the step, to be raised as it was.
    failure: Mutex<Option<PyErr>>,
}

impl Remote<'_> {
    fn call<T>(&self, call: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> matrix::Result<T> {
        Python::attach(|py| call(self.rows.bind(py))).map_err(|error| {
            if let Ok(mut failure) = self.failure.lock() {
                *failure = Some(error);
            }
            Error::Interrupted
        })
    }
}

impl Source for Remote<'_> {
    fn sweep(&self, rule: &lbm::Rule) -> matrix::Result<Totals> {
        self.call(|rows| {
            totals_from(rows.call_method1("sweep", (Rule(rule.clone()),))?.extract()?, self.model)
        })
    }

    fn labels(&self, rule: &lbm::Rule) -> matrix::Result<Vec<u32>> {
        self.call(|rows| {
            Plain::from_plain(rows.call_method1("labels", (Rule(rule.clone()),))?.extract()?)
        })
    }

    fn scores(&self, linear: &Linear) -> matrix::Result<Array2<f32>> {
        self.call(|rows| {
            Ok(rows
                .call_method1("scores", (linear.clone().into_plain(),))?
                .extract::<Owned<f32, Ix2>>()?
                .0)
        })
    }
}
