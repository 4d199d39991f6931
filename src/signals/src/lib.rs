//! Evidence that a drug brings on an effect, given the other drugs in each report.
//!
//! Each effect has a model of its own. A report names the effect with probability
//! `1 - exp(-hazard)`, where the hazard is the background of the report's stratum plus a
//! non-negative term for each of its drugs. The likelihood needs only the *cases*, the reports
//! that name the effect, and the number of reports of each drug and stratum.

mod background;
mod cases;
mod evidence;
mod hazard;
mod lists;
mod problem;
mod products;
mod selection;

use matrix::{Control, Matrix, Result, ensure, parallel};

pub use background::Strata;
pub use evidence::Evidence;
pub use products::paired_products;

use cases::{Cases, Reports};
use lists::Lists;
use selection::Selection;

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    /// A score measures the evidence that a drug multiplies the hazard by more than this.
    pub min_ratio: f64,
    /// A drug with fewer cases never enters a model.
    pub min_cases: f64,
}

/// For each effect, the evidence on every drug reported with it, in order of drug.
///
/// `drugs` and `effects` have a row per report; `stratum_of` gives each report's stratum.
pub fn weigh(
    drugs: &Matrix,
    effects: &Matrix,
    stratum_of: &[u32],
    strata: &Strata,
    settings: Settings,
    control: &Control,
) -> Result<Vec<Vec<Evidence>>> {
    let (n_reports, n_effects) = effects.shape();
    ensure!(u32::try_from(n_reports).is_ok(), "there can be at most 2^32 - 1 reports");
    ensure!(
        drugs.shape().0 == n_reports && stratum_of.len() == n_reports,
        "drugs, effects and strata must cover the same reports"
    );
    ensure!(
        stratum_of.iter().all(|&stratum| (stratum as usize) < strata.len()),
        "a report's stratum is out of range"
    );
    let reports = Reports::new(Lists::non_zero(drugs, control)?, drugs.shape().1, stratum_of);
    let cases_by_effect = Lists::non_zero(effects, control)?.transpose(n_effects);
    let weigh_effect = |members| {
        control.check()?;
        let cases = Cases::gather(&reports, members, strata);
        let evidence = evidence::collect(&Selection::search(&cases, settings, control)?);
        control.advance(1);
        evidence
    };
    parallel::map(cases_by_effect.iter(), weigh_effect).into_iter().collect()
}
