//! The reports that name one effect.

use std::iter::{once, repeat};

use crate::background::{Design, Strata};
use crate::lists::{Lists, Numbering};

/// The drugs and the stratum of every report.
pub struct Reports<'a> {
    drugs: Lists,
    exposures: Vec<usize>,
    stratum_of: &'a [u32],
}

impl<'a> Reports<'a> {
    pub fn new(drugs: Lists, n_drugs: usize, stratum_of: &'a [u32]) -> Self {
        Self { exposures: drugs.counts(n_drugs), drugs, stratum_of }
    }
}

/// An effect's cases, with alike ones merged.
///
/// A *source* of hazard is a stratum or a drug. Strata are numbered first, then the drugs that
/// occur here.
pub struct Cases {
    pub design: Design,
    /// Each case's stratum, then its drugs.
    pub sources: Lists,
    pub weights: Vec<f64>,
    /// The cases of each source.
    pub members: Lists,
    /// The cases of each source, weighted.
    pub observed: Vec<f64>,
    /// The reports of each source, cases or not.
    pub exposures: Vec<f64>,
    columns: Vec<u32>,
}

impl Cases {
    pub fn gather(reports: &Reports, members: &[u32], strata: &Strata) -> Self {
        // Short loops with no other work let the processor overlap their cache misses.
        let strata_of: Vec<u32> = members.iter().map(|&i| reports.stratum_of[i as usize]).collect();
        let drugs = reports.drugs.select(members);

        let mut by_stratum = vec![0.0; strata.len()];
        strata_of.iter().for_each(|&stratum| by_stratum[stratum as usize] += 1.0);
        let mut design = Design::choose(strata, &by_stratum);
        let pool_of = design.pool();

        let (mut sources, mut columns) = (Lists::default(), Numbering::default());
        for (&stratum, drugs) in strata_of.iter().zip(drugs.iter()) {
            let drugs = drugs.iter().map(|&j| design.sizes.len() as u32 + columns.number(j));
            sources.push(once(pool_of[stratum as usize]).chain(drugs));
        }
        let (sources, weights) = sources.merge(repeat(1.0));

        let mut exposures = design.sizes.clone();
        exposures.extend(columns.keys.iter().map(|&j| reports.exposures[j as usize] as f64));
        let members = sources.transpose(exposures.len());
        let weigh = |cases: &[u32]| cases.iter().map(|&case| weights[case as usize]).sum();
        let observed = members.iter().map(weigh).collect();
        Self { design, sources, weights, members, observed, exposures, columns: columns.keys }
    }

    pub fn n_strata(&self) -> usize {
        self.design.sizes.len()
    }

    pub fn stratum(&self, case: usize) -> usize {
        self.sources.get(case)[0] as usize
    }

    /// The sources that are drugs.
    pub fn drugs(&self) -> std::ops::Range<usize> {
        self.n_strata()..self.exposures.len()
    }

    /// A drug's column in the table of all reports.
    pub fn column(&self, drug: usize) -> u32 {
        self.columns[drug - self.n_strata()]
    }
}
