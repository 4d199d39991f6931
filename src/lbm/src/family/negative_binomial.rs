//! The negative binomial distribution, which scores overdispersed counts but is never searched.

use super::log_gamma::{ln, on_vectors, vector_lgamma};

/// The log-probabilities of counts whose variance is `mean * (1 + excess)`.
///
/// `cells` has a line of counts, one of their means and one of their excesses.
pub fn negative_binomial(cells: &[f64]) -> Vec<f64> {
    let mut out = vec![0.0; cells.len() / 3];
    on_vectors(
        &mut out,
        cells,
        #[inline(always)]
        |_, [count, mean, excess]| {
            let shape = mean / excess;
            let ways =
                vector_lgamma(count + shape) - vector_lgamma(shape) - vector_lgamma(count + 1.0);
            ways + count * ln(excess) - (count + shape) * ln(1.0 + excess)
        },
    );
    out
}
