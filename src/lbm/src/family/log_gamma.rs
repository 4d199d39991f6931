//! The log-gamma function, where merging and greedy moves spend their time.

/// From here on, Stirling's series is exact to double precision and quicker than the library.
const LARGE: usize = 16;

#[inline]
pub fn lgamma(x: f64) -> f64 {
    if x < LARGE as f64 {
        return libm::lgamma(x);
    }
    let inverse = x.recip();
    let square = inverse * inverse;
    let series =
        1.0 / 12.0 - square * (1.0 / 360.0 - square * (1.0 / 1260.0 - square * (1.0 / 1680.0)));
    (x - 0.5) * x.ln() - x + 0.5 * std::f64::consts::TAU.ln() + inverse * series
}

/// A prior's shape parameter, with `ln Gamma(shape + count)` at hand for small whole counts.
pub struct Shape {
    pub value: f64,
    small: [f64; LARGE],
}

impl Shape {
    pub fn new(value: f64) -> Self {
        Self { value, small: std::array::from_fn(|count| lgamma(value + count as f64)) }
    }

    #[inline]
    pub fn lgamma_plus(&self, count: f64) -> f64 {
        let whole = count as u8;
        match self.small.get(usize::from(whole)) {
            Some(&known) if f64::from(whole) == count => known,
            _ => lgamma(self.value + count),
        }
    }
}
