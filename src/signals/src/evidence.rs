//! What a finished model says of each drug: its excess, who explains it, who could stand in for it.

use matrix::Result;

use crate::comparison::Comparison;
use crate::expectation::{Shared, shared_reports};
use crate::fit::Culprit;
use crate::selection::Selection;

/// Two drugs cannot be told apart if one fits the cases by less log-likelihood than this better.
const TIE: f64 = 2.0;

/// The evidence on one drug for one effect. Drugs are columns of the table of reports.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Evidence {
    pub drug: u32,
    /// The reports that name both and have weight.
    pub cases: u32,
    /// Of all those cases, or of those without a companion that would drown them.
    pub comparison: Comparison,
    /// The reports that name both but have no weight.
    pub left_out: u32,
    /// The drug that adds most to the expected cases, if other drugs add more than the strata do.
    pub explainer: Option<u32>,
    /// A drug that accounts for the same cases about as well.
    pub rival: Option<u32>,
}

pub fn collect(selection: &Selection) -> Result<Vec<Evidence>> {
    let Selection { fit, assessments, overlaps, .. } = selection;
    let (cases, total_weight) = (fit.cases, fit.cases.exposures.pools(0).sizes[0]);
    let caused: f64 = fit.culprits.iter().map(|culprit| culprit.caused).sum();
    let uncaused = cases.strata.len() as f64 - caused;
    let describe = |suspect: usize| {
        let (share, overlap) = (cases.exposure(suspect) / total_weight, overlaps[suspect]);
        let by_strata = assessments[suspect].baseline - share * uncaused;
        let explainer = overlap.greatest.filter(|_| overlap.cases - share * caused > by_strata);
        Evidence {
            drug: cases.drugs[suspect] as u32,
            cases: cases.observed(suspect) as u32,
            comparison: assessments[suspect].comparison,
            left_out: cases.left_out[suspect],
            explainer: explainer.map(|other| cases.drugs[other.suspect] as u32),
            rival: None,
        }
    };
    let mut evidence: Vec<Evidence> = (0..cases.n_suspects()).map(describe).collect();
    let positions = fit.positions();
    for culprit in &fit.culprits {
        selection.control.check()?;
        let leader = cases.drugs[culprit.suspect] as u32;
        for (rival, comparison) in rivals(selection, culprit, &positions) {
            evidence[culprit.suspect].rival.get_or_insert(cases.drugs[rival] as u32);
            if comparison.score(1.0) > evidence[rival].comparison.score(1.0) {
                evidence[rival] = Evidence { comparison, rival: Some(leader), ..evidence[rival] };
            }
        }
    }
    Ok(evidence)
}

/// The suspects that could stand in for a culprit, best first, as they would compare in its place.
fn rivals(
    selection: &Selection,
    culprit: &Culprit,
    positions: &[Option<u32>],
) -> Vec<(usize, Comparison)> {
    let Selection { fit, assessments, overlaps, settings, .. } = selection;
    let (cases, leader) = (fit.cases, assessments[culprit.suspect].comparison);
    if leader.cases < cases.observed(culprit.suspect) {
        return Vec::new();
    }
    let mut candidates = cases.companions(culprit.suspect);
    candidates.retain(|&(other, shared)| {
        let eligible = positions[other].is_none() && cases.observed(other) >= settings.min_cases;
        eligible && shared > leader.cases / 2.0
    });
    if candidates.is_empty() {
        return Vec::new();
    }
    // The usual drugs of the leader's strata apply to its stand-in too.
    let modelled = |suspect: usize| assessments[suspect].baseline + overlaps[suspect].cases;
    let markup = leader.expected / modelled(culprit.suspect);
    let in_its_place = |(other, shared): (usize, Shared)| {
        candidates.binary_search_by_key(&other, |candidate| candidate.0).ok()?;
        let added = culprit.multiple * shared.baseline + culprit.constant * shared.weight;
        let expected = (modelled(other) - added).max(assessments[other].baseline) * markup;
        let comparison = Comparison { cases: cases.observed(other), expected, ..leader };
        // With the background held, the two fits differ only in the reports that they do not share.
        let gain = |of: Comparison| Comparison::exact(of.cases, of.expected).score(1.0);
        (gain(leader) - gain(comparison) < TIE).then_some((other, comparison))
    };
    let mut rivals: Vec<_> =
        shared_reports(fit, culprit.suspect).filter_map(in_its_place).collect();
    rivals.sort_by(|a, b| b.1.score(1.0).total_cmp(&a.1.score(1.0)));
    rivals
}
