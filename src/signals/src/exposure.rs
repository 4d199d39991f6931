//! Who took what: everything about the reports that is the same for all effects.

use std::sync::OnceLock;

use matrix::{Control, Matrix, Result, ensure};
use rustc_hash::FxHashMap;

use crate::lists::{Lists, split_weight};
use crate::strata::{Pools, Strata, Variables};

/// How many products of a dense row are summed side by side.
const LANES: usize = 16;
/// A dense row is read this many times as fast, by cell, as a sparse one.
const DENSE_ADVANTAGE: usize = 6;

/// The reports, but for their effects.
pub struct Reports<'a> {
    /// A row per report.
    pub drugs: &'a Matrix<'a>,
    pub strata: &'a Strata,
    pub stratum_of: &'a [u32],
    /// Each report's chance to name any effect, relative to others'. Zero leaves it out.
    pub weights: &'a [f32],
}

/// Reports that agree in stratum and drugs.
#[derive(Clone, Copy)]
pub struct Pattern<'a> {
    pub weight: f64,
    pub stratum: usize,
    pub drugs: &'a [u32],
}

/// The weight of each drug's reports in each pool that it occurs in.
pub struct Usage {
    offsets: Vec<usize>,
    entries: Vec<(u32, f32)>,
    /// The same weights for every pool, for the drugs that occur in many; otherwise empty.
    dense: Vec<Vec<f32>>,
    /// The share of its pool that each drug has, averaged over its reports.
    pub dominance: Vec<f64>,
}

/// A rate for each pool, padded to match a dense row.
pub struct Rates(Vec<f32>);

impl Rates {
    pub fn new(rates: &[f64]) -> Self {
        let mut padded: Vec<f32> = rates.iter().map(|&rate| rate as f32).collect();
        padded.resize(rates.len().next_multiple_of(LANES), 0.0);
        Self(padded)
    }
}

/// For each other drug, the `(stratum, weight)` of the reports that one drug shares with it.
type JointUsage = FxHashMap<u32, Vec<(u32, f32)>>;

pub struct Exposures<'a> {
    pub reports: &'a Reports<'a>,
    /// Each report's stratum, then its drugs.
    pub records: Lists,
    /// The weight of each drug's reports.
    pub totals: Vec<f64>,
    /// Each distinct record that has several drugs: its weight, its stratum, then its drugs.
    patterns: Lists,
    patterns_by_drug: Lists,
    pub stratum_sizes: Vec<f64>,
    pub usage_by_stratum: Usage,
    /// These two are made on demand, by set of variables.
    pools: Vec<OnceLock<Pools>>,
    usages: Vec<OnceLock<Usage>>,
    /// For each drug, on demand, the weight that it shares with each other.
    joint_weights: Vec<OnceLock<FxHashMap<u32, f32>>>,
    /// The same by stratum, which takes more room and so is for few drugs.
    joint_usages: Vec<OnceLock<JointUsage>>,
}

impl<'a> Exposures<'a> {
    pub fn new(reports: &'a Reports<'a>, control: &Control) -> Result<Self> {
        let Reports { drugs, strata, stratum_of, weights } = *reports;
        let (n_reports, n_drugs) = drugs.shape();
        ensure!(
            stratum_of.len() == n_reports
                && weights.len() == n_reports
                && stratum_of.iter().all(|&stratum| (stratum as usize) < strata.len()),
            "the strata and weights do not match the reports"
        );
        ensure!(u32::try_from(n_reports).is_ok(), "there can be at most 2^32 - 1 reports");

        let (mut records, mut stratum_sizes) = (Lists::default(), vec![0.0; strata.len()]);
        for (report, drugs) in Lists::from_counts(drugs, control)?.iter().enumerate() {
            records.push([stratum_of[report]].iter().chain(drugs).copied());
            stratum_sizes[stratum_of[report] as usize] += f64::from(weights[report]);
        }
        let counted = || records.iter().zip(weights.iter().copied()).filter(|entry| entry.1 > 0.0);
        let usage_by_stratum = Usage::by_stratum(&records, weights, n_drugs, &stratum_sizes);
        control.check()?;
        let patterns = Lists::tally(counted().filter(|(record, _)| record.len() > 2));
        let patterns_by_drug = patterns.transpose_from(2, n_drugs);
        let total = |drug| usage_by_stratum.row(drug).map(|(_, weight)| weight).sum();
        let sets = || 0..1 << strata.n_variables();
        Ok(Self {
            reports,
            totals: (0..n_drugs).map(total).collect(),
            records,
            patterns,
            patterns_by_drug,
            stratum_sizes,
            usage_by_stratum,
            pools: sets().map(|_| OnceLock::new()).collect(),
            usages: sets().map(|_| OnceLock::new()).collect(),
            joint_weights: (0..n_drugs).map(|_| OnceLock::new()).collect(),
            joint_usages: (0..n_drugs).map(|_| OnceLock::new()).collect(),
        })
    }

    pub fn pools(&self, variables: Variables) -> &Pools {
        let pool = || self.reports.strata.pool(variables, &self.stratum_sizes);
        self.pools[variables].get_or_init(pool)
    }

    pub fn usage(&self, variables: Variables) -> &Usage {
        self.usages[variables].get_or_init(|| self.usage_by_stratum.pool(self.pools(variables)))
    }

    /// The weight of the reports that name both drugs.
    pub fn joint_weight(&self, drug: usize, other: usize) -> f64 {
        let weights = self.joint_weights[drug].get_or_init(|| {
            let mut weights = FxHashMap::default();
            self.for_each_shared(drug, |pattern| {
                for &other in pattern.drugs {
                    *weights.entry(other).or_default() += pattern.weight as f32;
                }
            });
            weights
        });
        weights.get(&(other as u32)).map_or(0.0, |&weight| f64::from(weight))
    }

    /// The `(stratum, weight)` pairs of the reports that name both drugs.
    pub fn joint_usage(&self, drug: usize, other: usize) -> impl Iterator<Item = (usize, f64)> {
        let usage = self.joint_usages[drug].get_or_init(|| {
            let mut weights = FxHashMap::default();
            self.for_each_shared(drug, |pattern| {
                for &other in pattern.drugs {
                    *weights.entry((other, pattern.stratum as u32)).or_default() +=
                        pattern.weight as f32;
                }
            });
            let mut usage = JointUsage::default();
            for ((other, stratum), weight) in weights {
                usage.entry(other).or_default().push((stratum, weight));
            }
            usage
        });
        let entries = usage.get(&(other as u32)).into_iter().flatten();
        entries.map(|&(stratum, weight)| (stratum as usize, f64::from(weight)))
    }

    /// Visits the reports that name `drug` with at least one other.
    pub fn for_each_shared(&self, drug: usize, mut visit: impl FnMut(Pattern)) {
        self.patterns.for_each_at(self.patterns_by_drug.get(drug), |pattern| {
            let (weight, record) = split_weight(pattern);
            visit(Pattern { weight, stratum: record[0] as usize, drugs: &record[1..] });
        });
    }
}

impl Usage {
    /// The `(pool, weight)` pairs of one drug.
    pub fn row(&self, drug: usize) -> impl Iterator<Item = (usize, f64)> {
        let entries = &self.entries[self.offsets[drug]..self.offsets[drug + 1]];
        entries.iter().map(|&(pool, weight)| (pool as usize, f64::from(weight)))
    }

    /// The cases that a drug's reports would have at these rates.
    pub fn cases_at(&self, drug: usize, Rates(rates): &Rates) -> f64 {
        if self.dense[drug].is_empty() {
            return self.row(drug).map(|(pool, weight)| weight * f64::from(rates[pool])).sum();
        }
        let (weights, rates) =
            (self.dense[drug].as_chunks::<LANES>().0, rates.as_chunks::<LANES>().0);
        let mut sums = [0.0; LANES];
        for (weights, rates) in weights.iter().zip(rates) {
            (0..LANES).for_each(|lane| sums[lane] += weights[lane] * rates[lane]);
        }
        sums.iter().sum::<f32>().into()
    }

    fn by_stratum(records: &Lists, weights: &[f32], n_drugs: usize, sizes: &[f64]) -> Self {
        let reports_by_drug = records.transpose_from(1, n_drugs);
        let strata: Vec<(u32, f32)> =
            records.iter().zip(weights).map(|(record, &weight)| (record[0], weight)).collect();
        let entry = |&report: &u32| {
            let (stratum, weight) = strata[report as usize];
            (stratum as usize, f64::from(weight))
        };
        Self::sum(reports_by_drug.iter().map(|reports| reports.iter().map(entry)), sizes)
    }

    fn pool(&self, pools: &Pools) -> Self {
        let pooled = |(stratum, weight): (usize, f64)| (pools.pool_of[stratum] as usize, weight);
        Self::sum((0..self.dominance.len()).map(|drug| self.row(drug).map(pooled)), &pools.sizes)
    }

    /// From each drug's `(pool, weight)` pairs, in which a pool may recur.
    fn sum(rows: impl Iterator<Item = impl Iterator<Item = (usize, f64)>>, sizes: &[f64]) -> Self {
        let mut usage = Self {
            offsets: vec![0],
            entries: Vec::new(),
            dense: Vec::new(),
            dominance: Vec::new(),
        };
        let (mut sums, mut used) = (vec![0.0; sizes.len()], Vec::new());
        for row in rows {
            for (pool, weight) in row.filter(|&(_, weight)| weight > 0.0) {
                if sums[pool] == 0.0 {
                    used.push(pool);
                }
                sums[pool] += weight;
            }
            used.sort_unstable();
            let (mut total, mut dominated) = (f64::MIN_POSITIVE, 0.0);
            for pool in used.drain(..) {
                let weight = std::mem::take(&mut sums[pool]);
                usage.entries.push((pool as u32, weight as f32));
                total += weight;
                dominated += weight * weight / sizes[pool];
            }
            let entries = &usage.entries[usage.offsets[usage.dense.len()]..];
            let mut dense = Vec::new();
            if DENSE_ADVANTAGE * entries.len() > sizes.len() + LANES * DENSE_ADVANTAGE {
                dense.resize(sizes.len().next_multiple_of(LANES), 0.0);
                entries.iter().for_each(|&(pool, weight)| dense[pool as usize] = weight);
            }
            usage.dense.push(dense);
            usage.offsets.push(usage.entries.len());
            usage.dominance.push(dominated / total);
        }
        usage
    }
}
