//! Choosing the culprits, stepwise.
//!
//! Fitting all drugs at once fails: their terms soak up the background.

use matrix::{Control, Result};

use crate::Settings;
use crate::cases::Cases;
use crate::expectation::{Assessment, Expectations, Overlap};
use crate::fit::Fit;

/// A drug is in the model if it has this score.
const LEAST_SCORE: f64 = 3.5;
/// Ends any cycle of entering and leaving.
const MAX_MOVES: u8 = 4;

/// An effect's finished model.
pub struct Selection<'a> {
    pub fit: Fit<'a>,
    /// These two are by suspect.
    pub assessments: Vec<Assessment>,
    pub overlaps: Vec<Overlap>,
    pub settings: Settings,
    pub control: &'a Control,
}

/// A suspect that should enter the model or leave it.
struct Move {
    suspect: usize,
    enters: bool,
    score: f64,
}

impl<'a> Selection<'a> {
    /// Starts with no culprit, then assesses all suspects and moves some, until none should move.
    pub fn search(cases: &'a Cases<'a>, settings: Settings, control: &'a Control) -> Result<Self> {
        let (mut fit, mut moves_made) = (Fit::new(cases), vec![0; cases.n_suspects()]);
        loop {
            let expectations = Expectations::new(&fit);
            let assess = |suspect| expectations.assess(suspect);
            let assessments: Vec<Assessment> = (0..cases.n_suspects()).map(assess).collect();
            let mut moves = wanted_moves(&expectations, &assessments, settings);
            moves.retain(|wanted| moves_made[wanted.suspect] < MAX_MOVES);
            if moves.is_empty() {
                let overlaps = expectations.overlaps;
                return Ok(Self { fit, assessments, overlaps, settings, control });
            }
            for Move { suspect, enters, .. } in compatible(moves, cases) {
                moves_made[suspect] += 1;
                if enters {
                    let comparison = assessments[suspect].comparison;
                    fit.add(suspect, comparison.cases - comparison.expected);
                } else {
                    fit.culprits.retain(|culprit| culprit.suspect != suspect);
                }
            }
            fit.solve(control)?;
        }
    }
}

/// The weakest culprits first, then the strongest of the other suspects.
fn wanted_moves(
    expectations: &Expectations,
    assessments: &[Assessment],
    settings: Settings,
) -> Vec<Move> {
    let wanted = |(suspect, Assessment { comparison, .. }): (usize, &Assessment)| {
        let enters = expectations.culprit(suspect).is_none();
        if enters && comparison.cases < settings.min_cases.max(comparison.expected) {
            return None;
        }
        let score = comparison.score(settings.min_ratio);
        (enters == (score > LEAST_SCORE)).then_some(Move { suspect, enters, score })
    };
    let mut moves: Vec<Move> = assessments.iter().enumerate().filter_map(wanted).collect();
    let urgency = |wanted: &Move| if wanted.enters { -wanted.score } else { wanted.score };
    moves.sort_by(|a, b| a.enters.cmp(&b.enters).then(urgency(a).total_cmp(&urgency(b))));
    moves
}

/// A suspect that shares a third of its cases with earlier movers waits to be assessed again.
fn compatible(mut moves: Vec<Move>, cases: &Cases) -> Vec<Move> {
    let mut touched = vec![false; cases.strata.len()];
    moves.retain(|wanted| {
        let members = cases.members.get(wanted.suspect);
        let shared = members.iter().filter(|&&case| touched[case as usize]).count();
        let is_free = 3 * shared <= members.len();
        if is_free {
            members.iter().for_each(|&case| touched[case as usize] = true);
        }
        is_free
    });
    moves
}
