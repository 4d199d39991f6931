//! What a finished model says of each drug: its score, who explains it, who could stand in for it.

use matrix::Result;

use crate::lists::{Lists, Numbering};
use crate::selection::Selection;

/// Two drugs cannot be told apart if, given one, the other gains less log-likelihood than this.
const TIE: f64 = 2.0;

/// The evidence on one drug for one effect. Drugs are columns of the table of reports.
#[derive(Debug, Clone, PartialEq)]
pub struct Evidence {
    pub drug: u32,
    /// The reports that name both.
    pub observed: f64,
    /// The log-likelihood ratio for a hazard above the least that matters.
    pub score: f64,
    /// The cases put down to this drug.
    pub attributed: f64,
    /// The cases put down to other drugs, beyond chance. Zero for a pair that is not in excess.
    pub explained: f64,
    /// The drug that has most of those.
    pub explainer: Option<u32>,
    /// A drug that accounts for the same cases about as well.
    pub rival: Option<u32>,
}

pub fn collect(selection: &Selection) -> Result<Vec<Evidence>> {
    let cases = selection.cases;
    let n_reports: f64 = cases.design.sizes.iter().sum();
    let rate = cases.weights.iter().sum::<f64>() / n_reports;
    let describe = |drug: usize| {
        selection.control.check()?;
        let (test, observed) = (selection.tests[drug], cases.observed[drug]);
        let in_excess = observed > rate * cases.exposures[drug];
        let prevalence = cases.exposures[drug] / n_reports;
        let (explained, explainer) =
            if in_excess { explain(selection, drug, prevalence) } else { (0.0, None) };
        Ok(Evidence {
            drug: cases.column(drug),
            observed,
            score: test.score,
            attributed: observed * test.share,
            explained,
            explainer: explainer.map(|other| cases.column(other)),
            rival: None,
        })
    };
    let mut evidence = cases.drugs().map(describe).collect::<Result<Vec<_>>>()?;
    let first = cases.n_strata();
    for drug in cases.drugs().filter(|&drug| selection.holds(drug)) {
        let leader = evidence[drug - first].clone();
        for (rival, lead) in rivals(selection, drug)? {
            evidence[drug - first].rival.get_or_insert(cases.column(rival));
            let entry = &mut evidence[rival - first];
            if leader.score - lead > entry.score {
                entry.score = leader.score - lead;
                entry.attributed = entry.observed.min(leader.attributed);
                entry.rival = Some(leader.drug);
            }
        }
    }
    evidence.sort_unstable_by_key(|entry| entry.drug);
    Ok(evidence)
}

/// The sum of `amount(case, other)` over the cases of `drug`, for each other drug in `sources`.
fn sum_by_companion(
    selection: &Selection,
    sources: &Lists,
    drug: usize,
    amount: impl Fn(usize, usize) -> f64,
) -> impl Iterator<Item = (usize, f64)> {
    let (mut companions, mut sums) = (Numbering::default(), Vec::new());
    for case in selection.cases.members.get(drug).iter().map(|&case| case as usize) {
        for other in sources.get(case)[1..].iter().map(|&other| other as usize) {
            if other != drug {
                let slot = companions.number(other) as usize;
                sums.resize(companions.keys.len(), 0.0);
                sums[slot] += selection.cases.weights[case] * amount(case, other);
            }
        }
    }
    companions.keys.into_iter().zip(sums)
}

/// The cases of `drug` that its companions caused, beyond chance, and the one that caused most.
fn explain(selection: &Selection, drug: usize, prevalence: f64) -> (f64, Option<usize>) {
    let Selection { cases, fit, hazards, tests, .. } = selection;
    let caused = sum_by_companion(selection, &selection.active, drug, |case, other| {
        fit.rates[other] / hazards[case]
    });
    let (mut total, mut most, mut explainer) = (0.0, 0.0, None);
    for (other, caused) in caused {
        let surplus = caused - prevalence * tests[other].share * cases.observed[other];
        total += surplus.max(0.0);
        if surplus > most {
            (most, explainer) = (surplus, Some(other));
        }
    }
    (total, explainer)
}

/// The drugs outside the model that could stand in for `drug`, closest first, and its lead on each.
fn rivals(selection: &Selection, drug: usize) -> Result<Vec<(usize, f64)>> {
    let Selection { cases, fit, hazards, .. } = selection;
    let caused = selection.tests[drug].share * cases.observed[drug];
    let mut rivals = Vec::new();
    for (other, shared) in
        sum_by_companion(selection, &cases.sources, drug, |case, _| fit.rates[drug] / hazards[case])
    {
        // Spreading the same cases over more reports costs about this much log-likelihood.
        let dilution = caused * (cases.exposures[other] / cases.exposures[drug]).ln();
        let eligible =
            !selection.holds(other) && cases.observed[other] >= selection.settings.min_cases;
        if eligible && shared > caused / 2.0 && dilution < 5.0 * TIE {
            rivals.push((other, lead(selection, drug, other)?));
        }
    }
    rivals.retain(|&(_, lead)| lead < TIE);
    rivals.sort_by(|a, b| a.1.total_cmp(&b.1));
    Ok(rivals)
}

/// The log-likelihood that `drug` adds to a model that has `other` in its place.
fn lead(selection: &Selection, drug: usize, other: usize) -> Result<f64> {
    let Selection { cases, fit, .. } = selection;
    let mut members = [cases.members.get(drug), cases.members.get(other)].concat();
    members.sort_unstable();
    members.dedup();
    let problem = selection.problem(&members, &[drug, other]);
    let best_given = |own: f64, others: f64| {
        let mut start = problem.start.clone();
        start.rates[problem.tested(0)] = own;
        start.rates[problem.tested(1)] = others;
        problem.solve(start, None).map(|solved| problem.log_likelihood(&solved))
    };
    let both = best_given(fit.rates[drug], selection.tests[other].hazard)?;
    Ok((both - best_given(0.0, fit.events[drug] / cases.exposures[other])?).max(0.0))
}
