//! Running core work off the GIL, on threads that last for one fit, within reach of Ctrl-C.

use std::sync::OnceLock;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use matrix::{Control, Error};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub fn translate(error: Error) -> PyErr {
    match error {
        Error::Invalid(message) => PyValueError::new_err(message),
        Error::OutOfMemory(_) => PyMemoryError::new_err(error.to_string()),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}

/// The threads, time limit and progress of one fit. Never kept: `fork` would lose its threads.
#[pyclass(frozen, module = "gingham._core")]
pub struct Runtime {
    threads: usize,
    pool: OnceLock<ThreadPool>,
    control: Control,
    on_progress: Option<Py<PyAny>>,
}

#[pymethods]
impl Runtime {
    #[new]
    #[pyo3(signature = (threads, max_time=None, on_progress=None))]
    fn new(threads: usize, max_time: Option<f64>, on_progress: Option<Py<PyAny>>) -> Self {
        let control = Control::with_time_limit(max_time);
        Self { threads, pool: OnceLock::new(), control, on_progress }
    }

    fn out_of_time(&self) -> bool {
        self.control.out_of_time()
    }

    #[getter]
    fn timed_out(&self) -> bool {
        self.control.timed_out()
    }
}

impl Runtime {
    /// Runs `work` in the thread pool while this thread watches for signals and shows progress.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Control) -> matrix::Result<T> + Send,
    ) -> PyResult<T> {
        let pool = self.pool()?;
        let outcome = py.detach(|| {
            let (sender, receiver) = channel();
            pool.in_place_scope(|scope| {
                scope.spawn(move |_| drop(sender.send(work(&self.control))));
                loop {
                    match receiver.recv_timeout(POLL_INTERVAL) {
                        Err(RecvTimeoutError::Timeout) => Python::attach(|py| self.poll(py))?,
                        // Only a panic disconnects, and the scope passes that on.
                        received => {
                            return PyResult::Ok(received.unwrap_or(Err(Error::Interrupted)));
                        }
                    }
                }
            })
        })?;
        self.poll(py)?;
        outcome.map_err(translate)
    }

    /// [`Self::run`], or [`Self::run_here`] if the job touches only a few `cells`.
    pub fn run_sized<T: Send>(
        &self,
        py: Python<'_>,
        cells: usize,
        work: impl FnOnce(&Control) -> matrix::Result<T> + Send,
    ) -> PyResult<T> {
        if cells < 40_000 { self.run_here(py, work) } else { self.run(py, work) }
    }

    /// Runs `work` on this thread alone: for jobs too brief to repay waking others.
    pub fn run_here<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Control) -> matrix::Result<T> + Send,
    ) -> PyResult<T> {
        let outcome = py.detach(|| work(&self.control));
        self.poll(py)?;
        outcome.map_err(translate)
    }

    fn pool(&self) -> PyResult<&ThreadPool> {
        if let Some(pool) = self.pool.get() {
            return Ok(pool);
        }
        let pool = ThreadPoolBuilder::new().num_threads(self.threads).build();
        let pool = pool.map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
        Ok(self.pool.get_or_init(|| pool))
    }

    fn poll(&self, py: Python<'_>) -> PyResult<()> {
        let report = |()| match &self.on_progress {
            Some(callback) => callback.call1(py, (self.control.steps(),)).map(drop),
            None => Ok(()),
        };
        py.check_signals().and_then(report).inspect_err(|_| self.control.interrupt())
    }
}
