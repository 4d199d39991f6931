//! Groups of alike reports, and the coarser groups that are left when variables are ignored.

use matrix::{Result, ensure};

use crate::lists::Numbering;

/// The most variables, such as age band or year. There is a pooling for each set of them.
const MAX_VARIABLES: usize = 10;

/// A set of variables, a bit for each.
pub type Variables = usize;

/// One variable, or several crossed, as a source of variation in the background.
pub struct Factor {
    pub variables: Variables,
    pub n_levels: usize,
    level_of: Vec<u32>,
}

pub struct Strata {
    n_strata: usize,
    variables: Vec<Vec<u32>>,
    /// Each variable alone, in order, and then the crossings.
    pub(crate) factors: Vec<Factor>,
    /// The variables on which a drug's reports are matched with others.
    pub(crate) matched: Variables,
}

/// Strata merged wherever they agree on some variables.
pub struct Pools {
    pub pool_of: Vec<u32>,
    /// A stratum of each pool.
    pub examples: Vec<u32>,
    /// The weight of the reports in each pool.
    pub sizes: Vec<f64>,
    /// For each factor, the level of each pool. Empty if the pools do not determine it.
    pub levels: Vec<Vec<u32>>,
}

impl Pools {
    /// How many of these strata, which may recur, lie in each pool.
    pub fn count(&self, strata: &[u32]) -> Vec<f64> {
        let mut counts = vec![0.0; self.sizes.len()];
        strata.iter().for_each(|&stratum| counts[self.pool_of[stratum as usize] as usize] += 1.0);
        counts
    }
}

impl Strata {
    /// Each variable gives the level of every stratum.
    ///
    /// The first `n_matched` may act together, in twos or all at once; any others act alone.
    pub fn new(n_strata: usize, variables: Vec<Vec<u32>>, n_matched: usize) -> Result<Self> {
        ensure!(variables.len() <= MAX_VARIABLES, "there are too many variables");
        ensure!(
            variables.iter().all(|levels| levels.len() == n_strata) && n_matched <= variables.len(),
            "a variable does not match the strata"
        );
        let alone = (0..variables.len()).map(|variable| 1 << variable);
        let twos = (0..n_matched).flat_map(|a| (0..a).map(move |b| 1 << a | 1 << b));
        let matched = (1 << n_matched) - 1;
        let mut strata = Self { n_strata, variables, factors: Vec::new(), matched };
        for variables in alone.chain(twos).chain((n_matched > 2).then_some(matched)) {
            let (level_of, n_levels) = strata.cross(variables);
            strata.factors.push(Factor { variables, n_levels, level_of });
        }
        Ok(strata)
    }

    pub(crate) fn len(&self) -> usize {
        self.n_strata
    }

    pub(crate) fn n_variables(&self) -> usize {
        self.variables.len()
    }

    /// The pools that `variables` tell apart, given the `sizes` of the strata.
    pub(crate) fn pool(&self, variables: Variables, sizes: &[f64]) -> Pools {
        let (pool_of, n_pools) = self.cross(variables);
        let (mut pooled, mut examples) = (vec![0.0; n_pools], vec![0; n_pools]);
        for (stratum, &pool) in pool_of.iter().enumerate() {
            pooled[pool as usize] += sizes[stratum];
            examples[pool as usize] = stratum as u32;
        }
        let levels_of = |factor: &Factor| {
            if factor.variables & !variables != 0 {
                return Vec::new();
            }
            examples.iter().map(|&stratum| factor.level_of[stratum as usize]).collect()
        };
        let levels = self.factors.iter().map(levels_of).collect();
        Pools { pool_of, examples, sizes: pooled, levels }
    }

    /// Numbers the combinations of these variables: each stratum's, and how many there are.
    fn cross(&self, variables: Variables) -> (Vec<u32>, usize) {
        let (mut combination_of, mut count) = (vec![0; self.n_strata], 1);
        for (position, levels) in self.variables.iter().enumerate() {
            if variables & 1 << position != 0 {
                let mut combinations = Numbering::default();
                for (combination, &level) in combination_of.iter_mut().zip(levels) {
                    *combination = combinations.number((*combination, level));
                }
                count = combinations.keys.len();
            }
        }
        (combination_of, count)
    }
}
