//! The numbers that a family is built from.

use std::collections::HashMap;

use matrix::{Error, Result};

/// A family's numbers by name: its `prior`, and whatever else describes the table.
#[derive(Default)]
pub struct Settings(pub HashMap<String, Vec<f64>>);

impl Settings {
    #[must_use]
    pub fn with(mut self, name: &str, values: &[f64]) -> Self {
        self.0.insert(name.to_owned(), values.to_vec());
        self
    }

    pub fn list(&self, name: &str) -> &[f64] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn number(&self, name: &str) -> Result<f64> {
        Ok(self.numbers::<1>(name, 1, &format!("a number as the {name}"))?[0])
    }

    pub fn positive(&self, name: &str) -> Result<f64> {
        Ok(self.numbers::<1>(name, 0, &format!("a positive {name}"))?[0])
    }

    /// The prior's `N` numbers, of which those from `positive_from` on are positive.
    pub fn prior<const N: usize>(&self, positive_from: usize, expected: &str) -> Result<[f64; N]> {
        self.numbers("prior", positive_from, expected)
    }

    fn numbers<const N: usize>(
        &self,
        name: &str,
        positive_from: usize,
        expected: &str,
    ) -> Result<[f64; N]> {
        let values = self.list(name);
        let valid = |(at, x): (usize, &f64)| x.is_finite() && (at < positive_from || *x > 0.0);
        let numbers = values.try_into().ok().filter(|_| values.iter().enumerate().all(valid));
        numbers.ok_or_else(|| Error::Invalid(format!("expected {expected}, got {values:?}")))
    }
}
