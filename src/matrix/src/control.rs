use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// The link between a running computation and its caller: interruption, time limit and progress.
#[derive(Debug, Default)]
pub struct Control {
    deadline: Option<Instant>,
    interrupted: AtomicBool,
    timed_out: AtomicBool,
    steps: AtomicU64,
}

impl Control {
    /// A limit too large to represent is no limit.
    pub fn with_time_limit(seconds: Option<f64>) -> Self {
        let limit = seconds.and_then(|s| Duration::try_from_secs_f64(s.max(0.0)).ok());
        Self { deadline: limit.and_then(|l| Instant::now().checked_add(l)), ..Self::default() }
    }

    pub fn interrupt(&self) {
        self.interrupted.store(true, Relaxed);
    }

    /// Fails once the caller has interrupted. One atomic load, so call it often.
    pub fn check(&self) -> Result<()> {
        if self.interrupted.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Whether to stop improving and return the best result so far.
    pub fn out_of_time(&self) -> bool {
        let late = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        if late {
            self.timed_out.store(true, Relaxed);
        }
        late
    }

    /// Whether [`Self::out_of_time`] has cut any work short.
    pub fn timed_out(&self) -> bool {
        self.timed_out.load(Relaxed)
    }

    /// Counts finished steps, for the progress bar.
    pub fn advance(&self, steps: u64) {
        self.steps.fetch_add(steps, Relaxed);
    }

    pub fn steps(&self) -> u64 {
        self.steps.load(Relaxed)
    }
}
