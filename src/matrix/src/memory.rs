//! Running out of memory as an error: a failed allocation would abort the whole process.

use std::hint::black_box;

use crate::{Error, Result};

/// Room for the small allocations that go with any step.
const HEADROOM: usize = 32 << 20;

/// Fails unless `bytes` more could be allocated. Call it before a step, with that step's peak.
///
/// The trial allocation is never touched, so it costs a pair of system calls at any size.
pub fn ensure_room(bytes: usize) -> Result<()> {
    let (bytes, mut trial) = (bytes.saturating_add(HEADROOM), Vec::<u8>::new());
    trial.try_reserve_exact(bytes).map_err(|_| Error::OutOfMemory(bytes))?;
    black_box(&trial);
    Ok(())
}
