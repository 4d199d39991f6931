//! Large allocations. Running out of memory is an error: a failed one would abort the process.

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

/// Asks Linux to back the capacity of a new vector with huge pages, as NumPy does. In small pages,
/// first touches of a wide table's sums take a third of its fit.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn prefer_huge_pages<T>(start: *const T, capacity: usize) {
    #[cfg(target_os = "linux")]
    {
        const PAGE: usize = 2 << 20;
        let first = start.addr().next_multiple_of(PAGE);
        let length = (start.addr() + capacity * size_of::<T>()).saturating_sub(first);
        if length >= 2 * PAGE {
            #[expect(unsafe_code, reason = "this advice changes no byte, at any address")]
            unsafe {
                libc::madvise(first as _, length / PAGE * PAGE, libc::MADV_HUGEPAGE);
            }
        }
    }
}
