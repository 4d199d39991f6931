//! The engine's fast paths against their definitions.

use std::collections::HashMap;
use std::sync::Arc;

use approx::assert_relative_eq;
use libm::lgamma;
use matrix::random::stream;
use matrix::{Control, Indices, Matrix, Sparse};
use ndarray::{Array1, Array2, Array3, array, aview1, s};
use rand::RngExt;

use crate::family::{Estimate, family};
use crate::{
    Coverage, Effort, Engine, Linear, Model, Rule, Sampler, Shard, Source, Stage, State, Table,
};

const FAMILIES: [&str; 4] = ["bernoulli", "poisson", "categorical", "gaussian"];

/// A table with faint blocks, so that memberships stay uncertain.
fn example(name: &str, shape: (usize, usize), gaps: bool) -> (Table, Array2<f64>) {
    let mut generator = stream(shape.0 as u64, shape.1 as u64);
    let cells = Array2::from_shape_fn(shape, |(i, j)| {
        let level = generator.random::<f64>() + 0.15 * ((i % 3) * (j % 2)) as f64;
        match name {
            _ if gaps && generator.random_bool(0.2) => f64::NAN,
            "bernoulli" => f64::from(level > 0.6),
            "gaussian" => level,
            _ => (3.0 * level).floor().min(2.0),
        }
    });
    let (prior, settings): (&[f64], &[f64]) = match name {
        "bernoulli" => (&[1.0, 1.0], &[]),
        "poisson" => (&[1.0, 0.01], &[1.0, 1.0]),
        "categorical" => (&[2.0], &[0.0, 1.0, 2.0]),
        _ => (&[0.5, 0.01, 1.0, 0.01], &[0.0, 0.0, 0.5]),
    };
    let effects = (0..shape.1).map(|j| (1 + j % 4) as f64 / (2.5 * shape.1 as f64));
    let table = Table {
        family: family(name, prior, settings).unwrap(),
        width: shape.1,
        coverage: if gaps { Coverage::Gaps } else { Coverage::Complete },
        column_effects: (name == "poisson").then(|| effects.collect()),
    };
    (table, cells)
}

/// Each cell's statistics, by row, column and statistic.
fn cell_statistics(table: &Table, cells: &Array2<f64>) -> Array3<f64> {
    Array3::from_shape_fn((cells.nrows(), table.width, table.n_statistics()), |(i, j, s)| {
        let seen = || (0..table.width).filter(|&j| !cells[[i, j]].is_nan());
        match (s, &table.column_effects) {
            _ if cells[[i, j]].is_nan() => 0.0,
            (0, None) => 1.0,
            (0, Some(effects)) => {
                effects[j] * seen().map(|j| cells[[i, j]]).sum::<f64>()
                    / seen().map(|j| effects[j]).sum::<f64>()
            }
            _ => table.family.feature(cells[[i, j]], s - 1),
        }
    })
}

fn random_linear(table: &Table, clusters: usize, size: f64) -> Arc<Linear> {
    let mut generator = stream(7, clusters as u64);
    let mut draw = || size * (generator.random::<f64>() - 0.5);
    let weights =
        Array3::from_shape_simple_fn((table.width, table.n_statistics(), clusters), &mut draw);
    Arc::new(Linear { weights: vec![weights], bias: Array1::from_shape_simple_fn(clusters, draw) })
}

/// Runs a check on the cells held densely and on the same cells held sparsely.
fn in_both_layouts(table: Table, cells: &Array2<f64>, check: impl Fn(&Table, &Shard<'_>)) {
    let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in cells.outer_iter() {
        for (j, &x) in row.iter().enumerate().filter(|(_, x)| **x != 0.0) {
            columns.push(j as i64);
            values.push(x);
        }
        offsets.push(values.len() as i32);
    }
    let sparse = Sparse::new(
        Indices::Narrow(&offsets),
        Indices::Wide(&columns),
        aview1(&values),
        table.width,
    );
    let (tables, control) = ([table], Control::default());
    for matrix in [Matrix::dense(cells.view()), Matrix::Sparse(sparse.unwrap())] {
        check(&tables[0], &Shard::new(&tables, &[matrix], 0, None, &control).unwrap());
    }
}

#[test]
fn sweeps_match_their_definition() {
    let cases =
        [((301, 5), 2, 1.0), ((53, 41), 9, 8.0), ((50, 1100), 6, 0.2), ((97, 30), 150, 20.0)];
    for (name, gaps) in FAMILIES.into_iter().flat_map(|name| [(name, false), (name, true)]) {
        for (shape, clusters, size) in cases {
            let (table, cells) = example(name, shape, gaps);
            let (linear, features) =
                (random_linear(&table, clusters, size), cell_statistics(&table, &cells));
            let features =
                features.into_shape_with_order((shape.0, shape.1 * table.n_statistics())).unwrap();
            let weights = linear.weights[0].to_shape((features.ncols(), clusters)).unwrap();
            let scores = features.dot(&weights) + &linear.bias;
            let mut soft = scores.clone();
            for mut row in soft.outer_iter_mut() {
                let highest = row.fold(f64::MIN, |a, &b| a.max(b));
                row.mapv_inplace(|score| (score - highest).exp());
                row /= row.sum();
            }
            let best = |i: usize| {
                (0..clusters).max_by(|&a, &b| scores[[i, a]].total_cmp(&scores[[i, b]])).unwrap()
            };
            let hard = Array2::from_shape_fn(scores.dim(), |(i, k)| f64::from(k == best(i)));
            let halves = Array2::from_shape_fn((shape.0, 2 * clusters), |(i, half)| {
                f64::from(half == 2 * best(i) + usize::from(scores[[i, best(i)]] > 0.0))
            });
            in_both_layouts(table, &cells, |_, shard| {
                let best = Rule::from(Stage::Best(linear.clone()));
                let bisected = best.then(Stage::Bisect(linear.clone()));
                for (rule, shares) in [
                    (Stage::Soft(linear.clone()).into(), &soft),
                    (best, &hard),
                    (bisected, &halves),
                ] {
                    let totals = shard.sweep(&rule).unwrap();
                    for (found, expected) in totals.tables[0].iter().zip(&features.t().dot(shares))
                    {
                        assert_relative_eq!(found, expected, epsilon = 2e-3, max_relative = 1e-4);
                    }
                    let entropy =
                        -shares.iter().filter(|&&p| p > 0.0).map(|p| p * p.ln()).sum::<f64>();
                    assert_relative_eq!(
                        totals.entropy,
                        entropy,
                        epsilon = 1e-3,
                        max_relative = 1e-4
                    );
                }
            });
        }
    }
}

#[test]
fn shards_draw_what_the_whole_would() {
    let (table, cells) = example("poisson", (500, 30), true);
    let rule = Rule::from(Stage::Draw(random_linear(&table, 4, 0.5), 3)).then(Stage::Toss(5));
    let (tables, control) = ([table], Control::default());
    let labels = |from: usize, to: usize| {
        let matrices = [Matrix::dense(cells.slice(s![from..to, ..]))];
        Shard::new(&tables, &matrices, from, None, &control).unwrap().labels(&rule).unwrap()
    };
    assert_eq!([labels(0, 133), labels(133, 500)].concat(), labels(0, 500));
}

/// Runs a check on an engine over these tables, from labels that know nothing of the data.
fn with_engine(
    examples: Vec<(Table, Array2<f64>)>,
    clusters: u32,
    check: impl FnOnce(&Engine<'_>, State),
) {
    let (tables, cells): (Vec<_>, Vec<_>) = examples.into_iter().unzip();
    let (model, control) = (Model::new(tables, 2.0).unwrap(), Control::default());
    let matrices: Vec<_> = cells.iter().map(|cells| Matrix::dense(cells.view())).collect();
    let source = Shard::new(&model.tables, &matrices, 0, None, &control).unwrap();
    let engine = Engine { model: &model, source: &source, control: &control };
    let labels = |items: usize| {
        (0..items).map(|at| (at * clusters as usize / items) as u32).collect::<Vec<_>>()
    };
    let columns = cells.iter().map(|cells| labels(cells.ncols())).collect();
    check(
        &engine,
        engine.state(Stage::Given(labels(cells[0].nrows()).into()).into(), columns).unwrap(),
    );
}

fn mixed_tables(rows: usize) -> Vec<(Table, Array2<f64>)> {
    FAMILIES
        .iter()
        .enumerate()
        .map(|(at, name)| example(name, (rows, 18 + 3 * at), at % 2 == 1))
        .collect()
}

#[test]
fn the_variational_objective_never_falls() {
    let alone = FAMILIES.map(|name| vec![example(name, (90, 40), true)]);
    for tables in alone.into_iter().chain([mixed_tables(90)]) {
        with_engine(tables, 3, |engine, start| {
            for estimate in [Estimate::Likelihood, Estimate::Mode] {
                let effort = Effort {
                    estimate,
                    variational_sweeps: 40,
                    classification_sweeps: 1,
                    tolerance: f64::MIN,
                };
                let path = engine.refine(&start, &effort, &[]).unwrap().1;
                assert!(path[39] > path[0]);
                assert!(
                    path.windows(2).all(|pair| pair[1] >= pair[0] - 1e-6 * pair[0].abs()),
                    "{path:?}"
                );
            }
        });
    }
}

#[test]
fn each_merge_is_the_best_and_gains_what_the_icl_does() {
    with_engine(mixed_tables(40), 4, |engine, start| {
        let merged = |new: &[Vec<u32>], axis: usize, first: u32, second: u32| {
            let mut new = new.to_vec();
            new[axis].iter_mut().filter(|k| **k == second).for_each(|k| *k = first);
            (engine.model.relabel(&start, &new).icl, new)
        };
        let (mut icl, mut new) = (start.icl, vec![vec![0, 1, 2, 3]; 5]);
        for merge in engine.model.merges(&start.blocks, &[(1, 1); 5], engine.control).unwrap() {
            for (axis, a, b) in (0..80).map(|at| (at / 16, at / 4 % 4, at % 4)) {
                if new[axis][a] < new[axis][b] {
                    assert!(
                        merged(&new, axis, new[axis][a], new[axis][b]).0 <= icl + merge.gain + 1e-8
                    );
                }
            }
            let before = icl;
            (icl, new) = merged(&new, merge.axis, merge.first as u32, merge.second as u32);
            assert_relative_eq!(icl - before, merge.gain, epsilon = 1e-8);
        }
        assert_eq!(new, vec![vec![0; 4]; 5]);
    });
}

#[test]
fn greedy_moves_end_where_no_single_move_gains() {
    with_engine(mixed_tables(30), 3, |engine, start| {
        let end = engine.move_greedily(&start, &[1; 5], 100, 0).unwrap();
        assert!(end.icl > start.icl);
        let labels = [vec![engine.source.labels(&end.rule).unwrap()], end.columns.clone()].concat();
        for (axis, count) in end.blocks.counts().into_iter().enumerate() {
            for (item, cluster) in
                (0..labels[axis].len() * count).map(|at| (at / count, at % count))
            {
                let mut moved = labels.clone();
                moved[axis][item] = cluster as u32;
                let state = engine
                    .state(Stage::Given(moved[0].as_slice().into()).into(), moved[1..].to_vec());
                assert!(state.unwrap().icl <= end.icl + 1e-3);
            }
        }
    });
}

#[test]
fn gibbs_frequencies_match_the_enumerated_posterior() {
    let cells = array![[1.0, 1.0, 0.0], [1.0, 1.0, f64::NAN], [0.0, 0.0, 1.0], [0.0, 1.0, 1.0]];
    // An outcome is the columns' labels, and the rows and the ones in the first cluster and block.
    let mut exact: HashMap<_, f64> = HashMap::new();
    for bits in 0..128_u32 {
        let (z, w) = ([0, 1, 2, 3].map(|i| bits >> i & 1), [4, 5, 6].map(|j| bits >> j & 1));
        let count = |k, l, x| {
            cells.indexed_iter().filter(|&((i, j), &c)| (z[i], w[j], c) == (k, l, x)).count() as f64
        };
        let size = |labels: &[u32], k| labels.iter().filter(|&&own| own == k).count() as f64;
        let blocks = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(k, l)| {
            let (ones, zeros) = (count(k, l, 1.0), count(k, l, 0.0));
            lgamma(1.0 + ones) + lgamma(1.0 + zeros) - lgamma(2.0 + ones + zeros)
        });
        let sizes = [0, 1].map(|k| lgamma(size(&z, k) + 2.0) + lgamma(size(&w, k) + 2.0));
        let weight = blocks.iter().chain(&sizes).sum::<f64>().exp();
        *exact.entry((w.to_vec(), size(&z, 0) as u32, count(0, 0, 1.0) as u32)).or_default() +=
            weight;
    }
    let (total, sweeps) = (exact.values().sum::<f64>(), 150_000);
    with_engine(vec![(example("bernoulli", (4, 3), true).0, cells)], 2, |engine, start| {
        let visit = |draw: crate::Draw| {
            let (rows, ones) = (draw.blocks.sizes[0][0], draw.blocks.statistics[0][[0, 0, 1]]);
            *exact.get_mut(&(draw.columns[0].clone(), rows as u32, ones as u32)).unwrap() -=
                total / sweeps as f64;
        };
        engine.sample(&start, Sampler::Gibbs, sweeps, 0, visit).unwrap();
    });
    let distance = exact.values().map(|miss| miss.abs()).sum::<f64>() / total / 2.0;
    assert!(distance < 0.015, "total variation distance {distance}");
}
