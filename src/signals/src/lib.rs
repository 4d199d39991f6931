//! Evidence that a drug brings on an effect, given the other drugs in each report.
//!
//! Each effect has a model of its own. A report of weight `w` in stratum `s` is expected to name it
//!
//! `w * (background[s] + sum over its drugs of (multiple * background[s] + constant))`
//!
//! times, so a drug may multiply the background, add to it, or both. Few drugs, the *culprits*,
//! have such a term. The model is linear in them, so its Poisson likelihood needs only the *cases*,
//! the reports that name the effect, and each drug's weight in each stratum.

mod background;
mod cases;
mod comparison;
mod evidence;
mod expectation;
mod exposure;
mod fit;
mod interactions;
mod lists;
mod matching;
mod products;
mod selection;
mod strata;
mod usual;

use matrix::{Control, Matrix, Result, ensure, parallel};

pub use comparison::Comparison;
pub use evidence::Evidence;
pub use exposure::Reports;
pub use interactions::{Interaction, Part};
pub use products::paired_products;
pub use strata::Strata;

use cases::Cases;
use exposure::Exposures;
use lists::Lists;
use selection::Selection;

/// Threads keep the memory that they free, so their results are collected batch by batch.
const EFFECTS_PER_BATCH: usize = 512;

/// What was found, effect after effect.
#[derive(Debug, PartialEq)]
pub struct Lines<T> {
    pub lines: Vec<T>,
    pub per_effect: Vec<usize>,
}

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    /// A score measures the evidence that a drug multiplies the cases by more than this.
    pub min_ratio: f64,
    /// A drug with fewer cases is never a culprit.
    pub min_cases: f64,
}

/// For each effect, the evidence on every drug reported with it, in order of drug.
///
/// `effects` has a row per report, and counts how often it names each.
pub fn weigh(
    reports: &Reports,
    effects: &Matrix,
    settings: Settings,
    control: &Control,
) -> Result<Lines<Evidence>> {
    for_each_effect(reports, effects, settings, control, evidence::collect)
}

/// For each effect, the pairs of drugs that have an excess of it together.
pub fn interactions(
    reports: &Reports,
    effects: &Matrix,
    settings: Settings,
    control: &Control,
) -> Result<Lines<Interaction>> {
    for_each_effect(reports, effects, settings, control, interactions::collect)
}

/// Fits the model of each effect, and keeps what `describe` makes of it.
fn for_each_effect<T: Send>(
    reports: &Reports,
    effects: &Matrix,
    settings: Settings,
    control: &Control,
    describe: impl Fn(&Selection) -> Result<Vec<T>> + Sync,
) -> Result<Lines<T>> {
    let (n_reports, n_effects) = effects.shape();
    ensure!(reports.drugs.shape().0 == n_reports, "drugs and effects must cover the same reports");
    let exposures = Exposures::new(reports, control)?;
    let reports_by_effect = Lists::from_counts(effects, control)?.transpose_from(0, n_effects);
    let model_effect = |members| {
        control.check()?;
        let cases = Cases::gather(&exposures, members);
        let description = describe(&Selection::search(&cases, settings, control)?);
        control.advance(1);
        description
    };
    let mut found = Lines { lines: Vec::new(), per_effect: Vec::new() };
    for batch in Vec::from_iter(reports_by_effect.iter()).chunks(EFFECTS_PER_BATCH) {
        for lines in parallel::map(batch.iter().copied(), model_effect) {
            let mut lines = lines?;
            found.per_effect.push(lines.len());
            found.lines.append(&mut lines);
        }
    }
    Ok(found)
}
