//! The engine's fast paths against their definitions.

use std::collections::HashMap;
use std::sync::Arc;

use approx::assert_relative_eq;
use libm::lgamma;
use matrix::random::stream;
use matrix::{Control, Indices, Matrix, Sparse};
use ndarray::{Array1, Array2, Array3, ArrayView1, array, aview1, s};
use rand::RngExt;

use crate::columns::{Pick, Scores};
use crate::family::{Estimate, Settings, family};
use crate::{
    ByColumn, Cells, ColumnMaps, Coverage, Curves, Effort, Engine, Factors, Linear, Means, Model,
    Rule, Sampler, Shard, Source, Stage, State, Step, Table,
};

const FAMILIES: [&str; 5] = ["bernoulli", "poisson", "categorical", "gaussian", "ordinal"];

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
    let prior: &[f64] = match name {
        "bernoulli" => &[1.0, 1.0],
        "poisson" => &[1.0, 0.01],
        "gaussian" => &[0.5, 0.01, 1.0, 0.01],
        _ => &[2.0],
    };
    let settings = Settings::default().with("prior", prior).with("levels", &[0.0, 1.0, 2.0]);
    let numbers =
        [("margins", 1.0), ("dispersion", 1.0), ("centre", 0.0), ("blur", 0.0), ("scale", 0.5)];
    let settings = numbers.iter().fold(settings, |all, &(name, value)| all.with(name, &[value]));
    // Each column is shifted and blurred by its own amounts.
    let map = |(j, to, from): (usize, usize, usize)| {
        let shift = (j % 3) as f64 / 4.0;
        [[1.0, 0.0, 0.0], [shift, 1.0, 0.0], [shift * shift + 0.1, 2.0 * shift, 1.0]][to][from]
    };
    let effects = (0..shape.1).map(|j| (1 + j % 4) as f64 / (2.5 * shape.1 as f64));
    let table = Table {
        family: family(name, &settings).unwrap(),
        width: shape.1,
        coverage: if gaps { Coverage::Gaps } else { Coverage::Complete },
        column_effects: (name == "poisson").then(|| effects.collect()),
        column_maps: (name == "gaussian")
            .then(|| ColumnMaps(Array3::from_shape_fn((shape.1, 3, 3), map))),
    };
    (table, cells)
}

/// Each cell's statistics, by row, column and statistic.
fn cell_statistics(table: &Table, cells: &Array2<f64>) -> Array3<f64> {
    let shape = (cells.nrows(), table.width, table.n_statistics());
    let row_effect = |row: ArrayView1<'_, f64>| {
        let seen = || (0..table.width).filter(|&j| !row[j].is_nan());
        seen().map(|j| row[j]).sum::<f64>() / seen().map(|j| table.column_effect(j)).sum::<f64>()
    };
    let row_effects: Vec<_> = cells.outer_iter().map(row_effect).collect();
    let plain = Array3::from_shape_fn(shape, |(i, j, s)| match (s, &table.column_effects) {
        _ if cells[[i, j]].is_nan() => 0.0,
        (0, None) => 1.0,
        (0, Some(effects)) => effects[j] * row_effects[i],
        _ => table.family.feature(cells[[i, j]], s - 1),
    });
    let Some(maps) = &table.column_maps else { return plain };
    Array3::from_shape_fn(shape, |(i, j, s)| {
        maps.0.slice(s![j, s, ..]).dot(&plain.slice(s![i, j, ..]))
    })
}

fn random_linear(table: &Table, clusters: usize, size: f64) -> Arc<Linear> {
    let mut generator = stream(7, clusters as u64);
    let mut draw = || size * (generator.random::<f64>() - 0.5);
    let weights =
        Array3::from_shape_simple_fn((table.width, table.n_statistics(), clusters), &mut draw);
    Arc::new(Linear {
        weights: vec![ByColumn::from_weights(weights.view())],
        bias: Array1::from_shape_simple_fn(clusters, draw),
    })
}

/// Runs a check on the cells held densely and on the same cells held sparsely.
fn in_both_layouts(cells: &Array2<f64>, check: impl Fn(Matrix<'_>)) {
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
        cells.ncols(),
    );
    [Matrix::dense(cells.view()), Matrix::Sparse(sparse.unwrap())].into_iter().for_each(check);
}

#[test]
fn sweeps_match_their_definition() {
    let cases = [
        ((301, 5), 2, 1.0),
        ((53, 41), 9, 8.0),
        ((50, 1100), 6, 0.2),
        ((97, 30), 150, 20.0),
        ((51, 17_000), 3, 0.05),
    ];
    for (name, gaps) in FAMILIES.into_iter().flat_map(|name| [(name, false), (name, true)]) {
        for (shape, clusters, size) in cases {
            let (table, cells) = example(name, shape, gaps);
            let (linear, features) =
                (random_linear(&table, clusters, size), cell_statistics(&table, &cells));
            let features =
                features.into_shape_with_order((shape.0, shape.1 * table.n_statistics())).unwrap();
            let weights = linear.weights[0].to_weights();
            let weights = weights.to_shape((features.ncols(), clusters)).unwrap();
            let scores = features.dot(&weights) + &linear.bias;
            let soft = softmax(scores.clone());
            let best = |i: usize| {
                (0..clusters).max_by(|&a, &b| scores[[i, a]].total_cmp(&scores[[i, b]])).unwrap()
            };
            let hard = Array2::from_shape_fn(scores.dim(), |(i, k)| f64::from(k == best(i)));
            let halves = Array2::from_shape_fn((shape.0, 2 * clusters), |(i, half)| {
                f64::from(half == 2 * best(i) + usize::from(scores[[i, best(i)]] > 0.0))
            });
            let (tables, control) = ([table], Control::default());
            in_both_layouts(&cells, |matrix| {
                let matrices = [matrix.into()];
                let shard = Shard::new(&tables, &matrices, 0, None, &control).unwrap();
                let best = Rule::from(Stage::Best(linear.clone()));
                let exact = shard.audit(&best).unwrap();
                for (found, expected) in exact[0].totals.iter().zip(&features.t().dot(&hard)) {
                    assert_relative_eq!(found, expected, epsilon = 1e-10, max_relative = 1e-12);
                }
                let bisected = best.then(Stage::Bisect(linear.clone()));
                for (rule, shares) in [
                    (Stage::Soft(linear.clone()).into(), &soft),
                    (best, &hard),
                    (bisected, &halves),
                ] {
                    let totals = shard.sweep(&rule).unwrap();
                    for (found, expected) in
                        totals.tables[0].to_totals(&tables[0]).iter().zip(&features.t().dot(shares))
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
fn residuals_of_adjusted_cells_match_their_definition() {
    for (gaps, shape) in [(false, (70, 37)), (true, (3000, 29))] {
        let cells = example("poisson", shape, gaps).1;
        let line = |length: usize| (0..length).map(|at| 0.5 + (at % 7) as f64 / 3.0).collect();
        let factors = || Factors { rows: line(shape.0), columns: line(shape.1) };
        let means = Means {
            rows: (0..shape.0 as u32).map(|i| i % 3).collect(),
            columns: (0..shape.1 as u32).map(|j| j % 2).collect(),
            effects: factors(),
            blocks: array![[0.5, 2.0], [1.0, 0.1], [3.0, 1.0]],
        };
        let (steps, Factors { rows, columns }) =
            ([Step::Damp(factors(), 2.0), Step::Scale(factors())], factors());
        in_both_layouts(&cells, |matrix| {
            let absent_missing = gaps && matches!(matrix, Matrix::Sparse(_));
            let mut expected = [Array2::zeros((shape.0, 5)), Array2::zeros((shape.1, 5))];
            for ((i, j), &x) in
                cells.indexed_iter().filter(|(_, x)| **x >= f64::from(absent_missing))
            {
                let effect: f64 = rows[i] * columns[j];
                let damp = |x: f64| (x + effect).sqrt() - effect.sqrt();
                let (x, m) =
                    (2.0 * damp(x) / damp(2.0) * effect, effect * means.blocks[[i % 3, j % 2]]);
                for (sums, line) in expected.iter_mut().zip([i, j]) {
                    sums.row_mut(line)
                        .scaled_add(1.0, &array![1.0, m, m * m, x - m, (x - m).powi(2)]);
                }
            }
            let table = Cells::new(matrix, steps.iter().collect(), None).unwrap();
            let found = means.residuals(&table, absent_missing, &Control::default()).unwrap();
            for (found, expected) in found.iter().flatten().zip(expected.iter().flatten()) {
                assert_relative_eq!(found, expected, epsilon = 1e-3, max_relative = 1e-5);
            }
        });
    }
}

#[test]
fn curves_interpolate_and_are_flat_past_their_ends() {
    let places = array![[0.0, 0.0, 1.0, 5.0], [-2.0, 0.0, 2.0, 4.0]];
    let heights = array![[-1.0, -1.0, 0.0, 2.0], [0.0, 1.0, 2.0, 3.0]];
    let step =
        Step::Curves(Curves::new(&places, &heights, &Array2::from_elem((2, 4), 7.0)).unwrap());
    let cells = array![[0.0, 1.0], [0.5, f64::NAN], [3.0, -1.0], [7.0, 2.0]];
    let (table, mut copy) =
        (Cells::new(Matrix::dense(cells.view()), vec![&step], None).unwrap(), [0.0; 8]);
    let log_jacobian = table.copy_to(&mut copy, &Control::default()).unwrap();
    assert!(std::mem::take(&mut copy[3]).is_nan());
    assert_eq!(copy, [-1.0, 1.5, -0.5, 0.0, 1.0, 0.5, 2.0, 2.0]);
    let half = 0.5_f64.ln();
    assert_relative_eq!(log_jacobian[0], 7.0 + 4.0 * half, epsilon = 1e-12);
    assert_relative_eq!(log_jacobian[1], 7.0 + 2.0 * half, epsilon = 1e-12);
    assert_eq!(table.log_jacobian(&Control::default()).unwrap(), log_jacobian);
}

#[test]
fn shards_draw_what_the_whole_would() {
    let (table, cells) = example("poisson", (500, 30), true);
    let rule = Rule::from(Stage::Draw(random_linear(&table, 4, 0.5), 3)).then(Stage::Toss(5));
    let (tables, control) = ([table], Control::default());
    let labels = |from: usize, to: usize| {
        let matrices = [Matrix::dense(cells.slice(s![from..to, ..])).into()];
        Shard::new(&tables, &matrices, from, None, &control).unwrap().labels(&rule).unwrap()
    };
    assert_eq!([labels(0, 133), labels(133, 500)].concat(), labels(0, 500));
}

#[test]
fn columns_take_their_shares_by_the_definition() {
    for (name, gaps) in FAMILIES.into_iter().flat_map(|name| [(name, false), (name, true)]) {
        for (shape, clusters) in [((30, 700), 3), ((400, 300), 29)] {
            with_engine(vec![example(name, shape, gaps)], clusters, |engine, state| {
                let (model, table) = (engine.model, &engine.model.tables[0]);
                let parameters = model.estimate(&state.blocks, Estimate::Mean);
                let totals = state.totals.tables[0].to_totals(table);
                let totals = totals.to_shape((shape.1, totals.len() / shape.1)).unwrap();
                let scores = totals.dot(&parameters.natural[0]) + &parameters.log_proportions[1];
                let (columns, _) = model.assign_columns(&state.totals, &parameters, || Pick::Soft);
                let shares = columns[0].shares();
                assert_close(&shares, &softmax(scores), 1e-5);
                let pooled = columns[0].pool(&state.totals.tables[0]).permuted_axes([1, 2, 0]);
                assert_close(&pooled, &shares.t().dot(&totals), 1e-9);
                let linear = model.scores(&parameters, &columns, Scores::Any { centred: false });
                let weights = linear.weights[0].to_weights();
                assert_close(&weights, &shares.dot(&parameters.natural[0].t()), 1e-6);
                let [fitted, any] = [Scores::Fitted, Scores::Any { centred: true }]
                    .map(|kind| engine.source.scores(&model.scores(&parameters, &columns, kind)));
                assert_close(&fitted.unwrap().mapv(f64::from), &any.unwrap().mapv(f64::from), 1e-3);
            });
        }
    }
}

fn softmax(mut scores: Array2<f64>) -> Array2<f64> {
    for mut line in scores.outer_iter_mut() {
        let highest = line.fold(f64::MIN, |a, &b| a.max(b));
        line.mapv_inplace(|score| (score - highest).exp());
        line /= line.sum();
    }
    scores
}

fn assert_close<'a>(found: impl IntoIterator<Item = &'a f64>, expected: &Array2<f64>, within: f64) {
    let found = Vec::from_iter(found);
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.into_iter().zip(expected) {
        assert_relative_eq!(found, expected, epsilon = within, max_relative = within);
    }
}

#[test]
fn twin_columns_score_as_their_own_weights_do() {
    let (table, cells) = example("categorical", (20, 5000), false);
    let (model, control) = (Model::new(vec![table], 2.0).unwrap(), Control::default());
    in_both_layouts(&cells, |matrix| {
        let matrices = [matrix.into()];
        let source = Shard::new(&model.tables, &matrices, 0, None, &control).unwrap();
        let engine = Engine { model: &model, source: &source, control: &control };
        let (rule, columns) = (Stage::Given((0..20).collect()), (0..5000).map(|j| j % 7));
        let state = engine.state(rule.into(), vec![columns.collect()]).unwrap();
        let parameters = model.estimate(&state.blocks, Estimate::Mean);
        let mut linear = model.scores(&parameters, &model.memberships(&state), Scores::Fitted);
        let with_twins = source.scores(&linear).unwrap();
        linear.weights[0].twins.clear();
        assert_eq!(with_twins, source.scores(&linear).unwrap());
    });
}

/// Runs a check on an engine over these tables, from labels that know nothing of the data.
fn with_engine(
    examples: Vec<(Table, Array2<f64>)>,
    clusters: u32,
    check: impl FnOnce(&Engine<'_>, State),
) {
    let (tables, cells): (Vec<_>, Vec<_>) = examples.into_iter().unzip();
    let (model, control) = (Model::new(tables, 2.0).unwrap(), Control::default());
    let matrices: Vec<_> = cells.iter().map(|cells| Matrix::dense(cells.view()).into()).collect();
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
        let (mut icl, mut new) = (start.icl, vec![vec![0, 1, 2, 3]; 6]);
        for merge in engine.model.merges(&start.blocks, &[(1, 1); 6], engine.control).unwrap() {
            for (axis, a, b) in (0..96).map(|at| (at / 16, at / 4 % 4, at % 4)) {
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
        assert_eq!(new, vec![vec![0; 4]; 6]);
    });
}

#[test]
fn greedy_moves_end_where_no_single_move_gains() {
    with_engine(mixed_tables(30), 3, |engine, start| {
        let end = engine.move_greedily(&start, &[1; 6], 100, 0).unwrap();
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
        let size = |labels: &[u32], k| labels.iter().filter(|&&label| label == k).count() as f64;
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
