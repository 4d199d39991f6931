//! The reports that name one effect.

use rustc_hash::FxHashMap;

use crate::exposure::Exposures;
use crate::lists::Lists;

/// An effect's cases. The drugs that occur in them are numbered from zero, as *suspects*.
pub struct Cases<'a> {
    pub exposures: &'a Exposures<'a>,
    pub strata: Vec<u32>,
    /// The suspects of each case.
    pub suspects: Lists,
    /// The cases of each suspect.
    pub members: Lists,
    /// Each suspect's column in the table of drugs, rising.
    pub drugs: Vec<usize>,
    /// The suspect for each drug, or else the number of suspects.
    pub suspect_of: Vec<u32>,
    /// Each suspect's reports that name the effect but are left out.
    pub left_out: Vec<u32>,
}

impl<'a> Cases<'a> {
    pub fn gather(exposures: &'a Exposures<'a>, reports: &[u32]) -> Self {
        let (counted, uncounted): (Vec<u32>, Vec<u32>) =
            reports.iter().partition(|&&report| exposures.reports.weights[report as usize] > 0.0);
        let (mut strata, mut suspects, mut extra) = (Vec::new(), Lists::default(), Vec::new());
        exposures.records.for_each_at(&counted, |record| {
            strata.push(record[0]);
            suspects.push(record[1..].iter().copied());
        });
        exposures.records.for_each_at(&uncounted, |record| extra.extend(&record[1..]));

        let mut occurs = vec![false; exposures.totals.len()];
        suspects.items().iter().chain(&extra).for_each(|&drug| occurs[drug as usize] = true);
        let drugs: Vec<usize> = (0..occurs.len()).filter(|&drug| occurs[drug]).collect();
        let mut suspect_of = vec![drugs.len() as u32; occurs.len()];
        drugs.iter().zip(0..).for_each(|(&drug, suspect)| suspect_of[drug] = suspect);

        suspects.renumber(&suspect_of);
        let mut left_out = vec![0; drugs.len()];
        extra.iter().for_each(|&drug| left_out[suspect_of[drug as usize] as usize] += 1);
        let members = suspects.transpose_from(0, drugs.len());
        Self { exposures, strata, suspects, members, drugs, suspect_of, left_out }
    }

    pub fn n_suspects(&self) -> usize {
        self.drugs.len()
    }

    pub fn observed(&self, suspect: usize) -> f64 {
        self.members.get(suspect).len() as f64
    }

    /// The weight of all the suspect's reports, cases or not.
    pub fn exposure(&self, suspect: usize) -> f64 {
        self.exposures.totals[self.drugs[suspect]]
    }

    /// The other suspects in the cases of this one, in order, each with the number that they share.
    pub fn companions(&self, suspect: usize) -> Vec<(usize, f64)> {
        let mut shared: FxHashMap<u32, f64> = FxHashMap::default();
        self.suspects.for_each_at(self.members.get(suspect), |others| {
            others.iter().for_each(|&other| *shared.entry(other).or_default() += 1.0);
        });
        shared.remove(&(suspect as u32));
        let mut companions =
            Vec::from_iter(shared.into_iter().map(|(other, n)| (other as usize, n)));
        companions.sort_unstable_by_key(|companion| companion.0);
        companions
    }
}
