//! From settings to valid biclusters: which search runs, and what is reported of its result.

use matrix::parallel::try_map;
use matrix::random::stream;
use matrix::{Control, Matrix, Result};

use crate::description::order::most_telling_first;
use crate::description::{Description, Shape, describe, without_contrary_rows};
use crate::discovery::background::Background;
use crate::discovery::background::density::Cells;
use crate::discovery::patterns::Patterns;
use crate::discovery::patterns::model::Pattern;
use crate::discovery::score::{self, SIGNIFICANT};
use crate::discovery::selection::Selection;
use crate::discovery::{Candidate, Source, candidates};
use crate::state::bicluster::Bicluster;
use crate::state::biclustering::Biclustering;
use crate::state::constraints::Constraints;
use crate::state::grid::{Axis, PerAxis, Values};
use crate::state::members::Members;
use crate::state::repair::Means;
use crate::state::sums::Measures;
use crate::threshold::iterations::{Order, random_members};
use crate::threshold::{cheng_church, largest};

const MAX_COUNT: usize = 1000;

/// How many random seeds a search for significant biclusters grows.
const RANDOM_STARTS: usize = 100;

/// The fruitless seeds after which the search for leads under a threshold ends.
const LEADS_PATIENCE: usize = 24;

/// The share of the matrix's own occupancy that a bicluster's lines need by default.
const USUAL_OCCUPANCY: f64 = 2.0 / 3.0;

#[derive(Default)]
pub enum Start {
    #[default]
    Auto,
    /// The paper's seeds, holding this share of the lines; `None` mixes sizes.
    Random(Option<f64>),
    Given(Vec<PerAxis<Members>>),
}

#[derive(Default)]
pub struct Settings {
    pub count: Option<usize>,
    /// An infinite `max_residue` asks for the significant biclusters.
    pub constraints: Constraints,
    /// Replaces that of `constraints`; `None` is [`USUAL_OCCUPANCY`].
    pub min_occupancy: Option<f64>,
    pub start: Start,
    pub order: Order,
    /// Each column's batch, numbered from zero.
    pub batch: Option<Vec<usize>>,
    pub seed: u64,
}

/// A bicluster as it is reported.
pub struct Found {
    pub members: PerAxis<Members>,
    pub measures: Measures,
    /// The evidence against the background, less the cost of naming the bicluster, in nats.
    pub score: f64,
    pub description: Description,
}

pub struct Outcome {
    pub found: Vec<Found>,
    /// How many candidates were significant, before the constraints were applied.
    pub significant: usize,
}

/// A bicluster that meets the constraints, before it is described.
#[derive(Clone)]
struct Valid {
    candidate: Candidate,
    measures: Measures,
}

impl Valid {
    fn new(table: &Values, mut members: PerAxis<Members>, score: f32, source: Source) -> Self {
        members[Axis::Rows].prefer_upright();
        let measures = Bicluster::new(table, members.clone()).measures();
        Self { candidate: Candidate { members, score, source }, measures }
    }
}

/// Runs FLOC. Each bicluster adds most to those before it or, under a threshold, the largest
/// comes first.
pub fn floc(matrix: &Matrix<'_>, settings: &Settings, control: &Control) -> Result<Outcome> {
    let mut background = Background::fit(matrix, settings.batch.as_deref(), control)?;
    let constraints = with_occupancy(settings.constraints, settings.min_occupancy, &background);
    constraints.check(background.shape)?;
    let (valid, significant) = if constraints.max_residue.is_infinite() {
        significant(matrix, &mut background, constraints, settings, control)?
    } else {
        let valid = within_threshold(matrix, &background, constraints, settings, control)?;
        let significant = valid.iter().filter(|valid| valid.candidate.score > SIGNIFICANT).count();
        (valid, significant)
    };
    let mut found = report(matrix, valid, &background, settings.seed, control)?;
    if constraints.max_residue.is_infinite() {
        // A list of rows recurs only if it is significant again.
        for Found { score, description, .. } in &mut found {
            description.stability *= f64::from(score::recurrence(*score as f32));
        }
    }
    Ok(Outcome { found, significant })
}

/// The volume, residue and row variance of a bicluster of the matrix.
pub fn measure(
    matrix: &Matrix<'_>,
    members: &PerAxis<Members>,
    control: &Control,
) -> Result<Measures> {
    let (table, whole) = cut_out(matrix, members, control)?;
    Ok(Bicluster::new(&table, whole).measures())
}

/// Measures and describes biclusters that were chosen elsewhere, as modules. They get no score.
pub fn given(
    matrix: &Matrix<'_>,
    biclusters: Vec<PerAxis<Members>>,
    batch: Option<&[usize]>,
    seed: u64,
    control: &Control,
) -> Result<Vec<Found>> {
    let background = Background::fit(matrix, batch, control)?;
    let measured = |members: PerAxis<Members>| {
        let measures = measure(matrix, &members, control)?;
        Ok(Valid {
            candidate: Candidate { members, score: f32::NAN, source: Source::Class },
            measures,
        })
    };
    let valid = biclusters.into_iter().map(measured).collect::<Result<_>>()?;
    report(matrix, valid, &background, seed, control)
}

/// Runs Cheng and Church's search, and returns the threshold that it used too.
pub fn cheng_church(
    matrix: &Matrix<'_>,
    count: usize,
    max_residue: Option<f64>,
    inverted_rows: bool,
    seed: u64,
    control: &Control,
) -> Result<(Vec<Found>, f64)> {
    let (table, background) =
        (Values::read(matrix, control)?, Background::fit(matrix, None, control)?);
    let max_residue = max_residue.unwrap_or_else(|| cheng_church::usual_max_residue(&table));
    let constraints = Constraints { max_residue, inverted_rows, ..Default::default() };
    let found = cheng_church::search(
        &table,
        count,
        with_occupancy(constraints, None, &background),
        seed,
        control,
    )?;
    let valid =
        try_map(found, control, |members| Valid::new(&table, members, f32::NAN, Source::Pattern))?;
    Ok((report(matrix, valid, &background, seed, control)?, max_residue))
}

fn with_occupancy(
    constraints: Constraints,
    given: Option<f64>,
    background: &Background,
) -> Constraints {
    let min_occupancy =
        given.unwrap_or_else(|| USUAL_OCCUPANCY * background.ranks.specified_share());
    Constraints { min_occupancy, ..constraints }
}

fn report(
    matrix: &Matrix<'_>,
    valid: Vec<Valid>,
    background: &Background,
    seed: u64,
    control: &Control,
) -> Result<Vec<Found>> {
    try_map(valid.into_iter().zip(0..), control, |(Valid { candidate, measures }, at)| {
        let Candidate { members, score, source } = candidate;
        let description = describe(
            matrix,
            background,
            &members,
            source != Source::Pattern,
            &mut stream(seed, at),
        );
        Found { members, measures, score: score.into(), description }
    })
}

/// The paper's task, started from the patterns that stand out, among others.
fn within_threshold(
    matrix: &Matrix<'_>,
    background: &Background,
    constraints: Constraints,
    settings: &Settings,
    control: &Control,
) -> Result<Vec<Valid>> {
    let table = Values::read(matrix, control)?;
    let cells = Cells::new(background, constraints.inverted_rows, control)?;
    let leads = || {
        let mut search = Patterns { cells: &cells, control, finds: Vec::new() };
        let mut random = stream(settings.seed, 1);
        search.scan(&cells.values, table.shape.longer(), LEADS_PATIENCE, &mut random)?;
        search.finds.retain(|find| find.candidate.score > SIGNIFICANT);
        search.finds.sort_by(|a, b| b.candidate.score.total_cmp(&a.candidate.score));
        Ok(search.finds.into_iter().map(|find| find.candidate.members).collect())
    };
    let state = largest(&table, leads, constraints, settings, control)?;
    let mut valid = try_map(state.biclusters(), control, |bicluster| {
        let members = bicluster.members();
        let pattern = Pattern::of_members(&cells, members);
        Valid::new(
            &table,
            members.clone(),
            score::pattern(&pattern, &members[Axis::Rows], &cells),
            Source::Pattern,
        )
    })?;
    valid.sort_by(|a, b| b.measures.volume.total_cmp(&a.measures.volume));
    Ok(valid)
}

/// The biclusters that stand out from the background, and how many candidates did.
fn significant(
    matrix: &Matrix<'_>,
    background: &mut Background,
    constraints: Constraints,
    settings: &Settings,
    control: &Control,
) -> Result<(Vec<Valid>, usize)> {
    let starts = match &settings.start {
        Start::Auto => None,
        Start::Given(starts) => Some(starts.clone()),
        Start::Random(share) => {
            let mut random = stream(settings.seed, 0);
            let start = |_| random_members(background.shape, &constraints, *share, &mut random);
            Some((0..RANDOM_STARTS.max(settings.count.unwrap_or(0))).map(start).collect())
        }
    };
    let candidates =
        candidates(background, &constraints, starts.as_deref(), settings.seed, control)?;
    let (mut selection, mut kept) =
        (Selection::new(background, constraints.max_overlap), Vec::new());
    for candidate in &candidates {
        control.check()?;
        if selection.wants(candidate)
            && let Some(valid) = trim(matrix, background, candidate, constraints, control)?
            && !selection.overlaps(&valid.candidate.members)
        {
            selection.keep(&valid.candidate);
            kept.push(valid);
        }
    }
    kept.sort_by(|a, b| b.candidate.score.total_cmp(&a.candidate.score));
    kept.truncate(MAX_COUNT);
    let shapes = try_map(
        &kept,
        control,
        |Valid { candidate: Candidate { members, source, score }, .. }| {
            (members, Shape::new(background, members, *source != Source::Pattern), *score)
        },
    )?;
    let order = most_telling_first(background, &shapes, control)?.into_iter();
    let mut kept: Vec<Valid> =
        order.take(settings.count.unwrap_or(MAX_COUNT)).map(|at| kept[at].clone()).collect();
    if constraints.min_coverage != PerAxis::default() {
        let table = Values::read(matrix, control)?;
        let mut state = Biclustering::new(&table, constraints);
        kept.iter().for_each(|valid| {
            _ = state.push(Bicluster::new(&table, valid.candidate.members.clone()))
        });
        state.cover(control)?;
        for (valid, covering) in kept.iter_mut().zip(state.biclusters()) {
            *valid = Valid::new(
                &table,
                covering.members().clone(),
                valid.candidate.score,
                valid.candidate.source,
            );
        }
    }
    Ok((kept, candidates.len()))
}

/// A bicluster's cells, and the same bicluster as the whole of that table.
fn cut_out(
    matrix: &Matrix<'_>,
    members: &PerAxis<Members>,
    control: &Control,
) -> Result<(Values, PerAxis<Members>)> {
    let lines = PerAxis::from_fn(|axis| members[axis].iter().collect::<Vec<_>>());
    let signed = |axis| lines[axis].iter().map(move |&line| members[axis].is_inverted(line));
    let whole =
        PerAxis::from_fn(|axis| Members::signed(lines[axis].len(), (0..).zip(signed(axis))));
    Ok((Values::read_part(matrix, &lines, control)?, whole))
}

/// A candidate less the lines that contradict it or break a constraint, if it is then valid and
/// significant.
fn trim(
    matrix: &Matrix<'_>,
    background: &Background,
    candidate: &Candidate,
    constraints: Constraints,
    control: &Control,
) -> Result<Option<Valid>> {
    let members = match candidate.source {
        Source::Pattern => candidate.members.clone(),
        _ => without_contrary_rows(matrix, background, candidate.members.clone()),
    };
    let lines = PerAxis::from_fn(|axis| members[axis].iter().collect::<Vec<_>>());
    let (table, whole) = cut_out(matrix, &members, control)?;
    let mut state = Biclustering::new(&table, constraints.without_coverage());
    let at = state.push(Bicluster::new(&table, whole));
    if state.violation(at) > 0.0 && !state.repair(at, Means::Removal, control)? {
        return Ok(None);
    }
    // A repair ends by taking the sums afresh, and no measure depends on which rows are upright.
    let (mut part, measures) =
        (state.biclusters()[at].members().clone(), state.biclusters()[at].measures());
    part[Axis::Rows].prefer_upright();
    let members = PerAxis::from_fn(|axis| {
        let kept = part[axis].iter().map(|at| (lines[axis][at], part[axis].is_inverted(at)));
        Members::signed(background.shape[axis], kept)
    });
    // Evidence is about proportional to the cells, and the cost of naming them falls no faster.
    let score = candidate.score * measures.size.area() as f32 / candidate.members.area() as f32;
    Ok((score > SIGNIFICANT).then_some(Valid {
        candidate: Candidate { members, score, source: candidate.source },
        measures,
    }))
}
