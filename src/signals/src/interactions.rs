//! Two drugs that bring on an effect more often together than their separate effects predict.
//!
//! The reports of either drug fall into three parts: both, the first alone, and the second alone.
//! Each part is expected to have the cases of its background and its other drugs.

use matrix::Result;

use crate::background::PRIOR_CASES;
use crate::comparison::Comparison;
use crate::selection::Selection;

/// Two drugs are examined if their joint cases have this score against the lower of the rates
/// that their reports would have without them.
const SCREEN: f64 = 4.0;
/// A drug acts alone if its part has this score.
const ACTS_ALONE: f64 = 1.5;
/// The share that stands for a part with no reports, so that ratios stay finite.
const NEXT_TO_NONE: f64 = 1e-6;

/// Two drugs, as columns of the table of reports, and the cases that name both.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interaction {
    pub drugs: [u32; 2],
    /// Against what is expected if neither drug does anything.
    pub against_neither: Comparison,
    /// Against what is expected from what each does alone.
    pub against_each: Comparison,
    /// The part of each drug without the other.
    pub alone: [Part; 2],
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Part {
    pub cases: f64,
    pub expected: f64,
    weight: f64,
}

impl Part {
    /// The evidence that the drug has an effect without the other.
    fn score(&self) -> f64 {
        Comparison::exact(self.cases, self.expected).score(1.0)
    }

    /// The ratio that the drug, acting as it does in this part, would give the `joint` part.
    ///
    /// It may multiply the expected cases or add to them; the greater is the safer to assume.
    fn ratio_in(&self, joint: Part) -> f64 {
        let added = (self.support() - self.expected) * joint.weight / self.weight;
        f64::max(self.support() / self.expected, 1.0 + added / joint.expected)
    }

    fn support(&self) -> f64 {
        self.cases.max(PRIOR_CASES)
    }
}

/// The pairs of drugs that pass the screen, strongest first.
pub fn collect(selection: &Selection) -> Result<Vec<Interaction>> {
    let cases = selection.fit.cases;
    let (positions, mut found) = (selection.fit.positions(), Vec::new());
    for suspect in 0..cases.n_suspects() {
        if cases.observed(suspect) >= selection.settings.min_cases {
            selection.control.check()?;
            let partners = screen(selection, suspect);
            if !partners.is_empty() {
                found.extend(examine(selection, &positions, suspect, &partners));
            }
        }
    }
    let score = |interaction: &Interaction| interaction.against_neither.score(1.0);
    found.sort_by(|a, b| score(b).total_cmp(&score(a)));
    discount_bystanders(selection, &mut found);
    Ok(found)
}

/// The companions that are worth examining with `suspect`, and their joint cases.
///
/// Each pair falls to the one with more cases, so one visit to a culprit's reports serves many.
fn screen(selection: &Selection, suspect: usize) -> Vec<(usize, f64)> {
    let Selection { fit, assessments, overlaps, settings, .. } = selection;
    let cases = fit.cases;
    let rate = |at: usize| (assessments[at].baseline + overlaps[at].cases) / cases.exposure(at);
    let mut partners = cases.companions(suspect);
    partners.retain(|&(other, joint)| {
        if joint < settings.min_cases
            || (cases.observed(other), other) > (cases.observed(suspect), suspect)
        {
            return false;
        }
        let weight = cases.exposures.joint_weight(cases.drugs[suspect], cases.drugs[other]);
        let expected = weight * rate(suspect).min(rate(other));
        Comparison::exact(joint, expected).score(settings.min_ratio) > SCREEN
    });
    partners
}

fn examine(
    selection: &Selection,
    positions: &[Option<u32>],
    suspect: usize,
    partners: &[(usize, f64)],
) -> Vec<Interaction> {
    let Selection { fit, assessments, overlaps, .. } = selection;
    let cases = fit.cases;
    let term = |suspect: usize, background: f64| {
        let position = positions.get(suspect).copied().flatten();
        position.map_or(0.0, |at| fit.culprits[at as usize].rate(background))
    };
    // The fitted cases of each partner's joint reports: all, this suspect's and the partner's.
    let mut fitted = vec![[0.0; 3]; partners.len()];
    cases.exposures.for_each_shared(cases.drugs[suspect], |pattern| {
        let background = fit.background.rates[fit.pools.pool_of[pattern.stratum] as usize];
        let suspects = pattern.drugs.iter().map(|&drug| cases.suspect_of[drug as usize] as usize);
        let all = background + suspects.clone().map(|other| term(other, background)).sum::<f64>();
        for other in suspects {
            if let Ok(at) = partners.binary_search_by_key(&other, |partner| partner.0) {
                let rates = [all, term(suspect, background), term(other, background)];
                fitted[at]
                    .iter_mut()
                    .zip(rates)
                    .for_each(|(sum, rate)| *sum += pattern.weight * rate);
            }
        }
    });

    let interaction =
        |(&(other, joint), [all, of_suspect, of_other]): (&(usize, f64), [f64; 3])| {
            let weight = cases.exposures.joint_weight(cases.drugs[suspect], cases.drugs[other]);
            let part = |suspect: usize, its_term: f64| {
                let expected =
                    assessments[suspect].baseline + overlaps[suspect].cases - (all - its_term);
                Part {
                    cases: cases.observed(suspect) - joint,
                    expected: expected.max(NEXT_TO_NONE * all),
                    weight: (cases.exposure(suspect) - weight).max(NEXT_TO_NONE * weight),
                }
            };
            let alone = [part(suspect, of_suspect), part(other, of_other)];
            let support =
                cases.strata.len() as f64 - joint - alone[0].cases - alone[1].cases + PRIOR_CASES;
            let expected = (all - of_suspect - of_other).max(NEXT_TO_NONE * all);
            let against_neither = Comparison { cases: joint, expected, support };
            let drugs = [suspect, other].map(|suspect| cases.drugs[suspect] as u32);
            Interaction {
                drugs,
                against_neither,
                against_each: against_each(
                    against_neither,
                    Part { cases: joint, expected, weight },
                    alone,
                ),
                alone,
            }
        };
    partners.iter().zip(fitted).map(interaction).collect()
}

/// The closest of the explanations that need no interaction: neither drug, either, or both.
fn against_each(neither: Comparison, joint: Part, alone: [Part; 2]) -> Comparison {
    let scaled = |ratio: f64, support: f64| Comparison {
        expected: neither.expected * ratio,
        support,
        ..neither
    };
    let [first, second] = alone.map(|part| scaled(part.ratio_in(joint), part.support()));
    let mut explanations = vec![neither, first, second];
    if alone.iter().all(|part| part.score() > ACTS_ALONE) {
        let [a, b] = alone.map(|part| part.ratio_in(joint));
        let support = 1.0 / (1.0 / first.support + 1.0 / second.support);
        explanations.push(scaled(a * b, support));
    }
    let closest = explanations.into_iter().min_by(|a, b| a.score(1.0).total_cmp(&b.score(1.0)));
    closest.unwrap_or(neither)
}

/// Adds to what is expected of each interaction the cases that stronger ones account for.
fn discount_bystanders(selection: &Selection, strongest_first: &mut [Interaction]) {
    let cases = selection.fit.cases;
    // For each case, the share of it that is put down to an interaction.
    let mut explained = vec![0.0_f64; cases.strata.len()];
    for Interaction { drugs, against_each: comparison, .. } in strongest_first {
        if comparison.score(1.0) <= 0.0 {
            continue;
        }
        let [first, second] = drugs.map(|drug| cases.suspect_of[drug as usize]);
        let has_first = |&case: &usize| cases.suspects.get(case).contains(&first);
        let members = cases.members.get(second as usize).iter().map(|&case| case as usize);
        let joint: Vec<usize> = members.filter(has_first).collect();
        comparison.expected += joint.iter().map(|&case| explained[case]).sum::<f64>();
        if comparison.score(selection.settings.min_ratio) > ACTS_ALONE {
            let share = 1.0 - comparison.expected / comparison.cases;
            joint.iter().for_each(|&case| explained[case] = explained[case].max(share));
        }
    }
}
