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
        let stratum = |report: u32| reports.stratum_of[report as usize] as usize;
        let mut by_stratum = vec![0.0; strata.len()];
        members.iter().for_each(|&report| by_stratum[stratum(report)] += 1.0);
        let mut design = Design::choose(strata, &by_stratum);
        let pool_of = design.pool();

        let (mut sources, mut columns) = (Lists::default(), Numbering::default());
        for &report in members {
            let drugs = reports.drugs.get(report as usize).iter();
            let drugs = drugs.map(|&column| design.sizes.len() as u32 + columns.number(column));
            sources.push(once(pool_of[stratum(report)]).chain(drugs));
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

    /// The sources that are drugs.
    pub fn drugs(&self) -> std::ops::Range<usize> {
        self.n_strata()..self.exposures.len()
    }

    /// A drug's column in the table of all reports.
    pub fn column(&self, drug: usize) -> u32 {
        self.columns[drug - self.n_strata()]
    }
}
