//! Sixteen numbers at a time, on whichever vector registers the processor has.
//!
//! No operation is fused or reordered, so results are the same with every instruction set.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

use pulp::Simd;

use super::sums::total;

/// How many numbers a kernel handles at once.
pub const LANES: usize = 16;

/// Runs a block with `$simd` bound to the instruction set in use. What it calls must be
/// `#[inline(always)]`, closures included.
#[macro_export]
macro_rules! with_simd {
    ($simd:ident => $body:expr) => {
        match $crate::simd::arch() {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Arch::V4($simd) => $crate::simd::run(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Arch::V3($simd) => $crate::simd::run(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Arch::Neon($simd) => $crate::simd::run(
                $simd,
                #[inline(always)]
                || $body,
            ),
            _ => {
                let $simd = $crate::simd::Scalar;
                $body
            }
        }
    };
}

#[inline(always)]
pub fn run<T>(simd: impl Simd, body: impl FnOnce() -> T) -> T {
    simd.vectorize(body)
}

#[derive(Clone, Copy)]
pub struct Lanes<S> {
    pub simd: S,
    pub values: [f32; LANES],
}

/// A number stands for that number in every lane.
pub trait IntoLanes<S>: Copy {
    fn into_lanes(self, simd: S) -> Lanes<S>;
}

impl<S> IntoLanes<S> for f32 {
    #[inline(always)]
    fn into_lanes(self, simd: S) -> Lanes<S> {
        Lanes { simd, values: [self; LANES] }
    }
}

impl<S: Simd> IntoLanes<S> for Lanes<S> {
    #[inline(always)]
    fn into_lanes(self, _: S) -> Self {
        self
    }
}

/// Applies an expression to each register of the named operands, the first of which is `Lanes`.
macro_rules! each_register {
    ($first:ident $(, $other:ident)*; $simd:ident => $result:expr) => {{
        let ($simd, mut out) = ($first.simd, $first);
        $(let $other = $other.into_lanes($simd);)*
        for (at, register) in S::as_mut_simd_f32s(&mut out.values).0.iter_mut().enumerate() {
            let $first = S::as_simd_f32s(&$first.values).0[at];
            $(let $other = S::as_simd_f32s(&$other.values).0[at];)*
            *register = $result;
        }
        out
    }};
}

macro_rules! operators {
    ($($operator:ident $method:ident $instruction:ident),*) => {$(
        impl<S: Simd, T: IntoLanes<S>> $operator<T> for Lanes<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, b: T) -> Self {
                let a = self;
                each_register!(a, b; simd => simd.$instruction(a, b))
            }
        }

        impl<S: Simd> $operator<Lanes<S>> for f32 {
            type Output = Lanes<S>;

            #[inline(always)]
            fn $method(self, b: Lanes<S>) -> Lanes<S> {
                self.into_lanes(b.simd).$method(b)
            }
        }
    )*};
}

operators!(Add add add_f32s, Sub sub sub_f32s, Mul mul mul_f32s, Div div div_f32s);

impl<S: Simd, T: IntoLanes<S>> AddAssign<T> for Lanes<S> {
    #[inline(always)]
    fn add_assign(&mut self, other: T) {
        *self = *self + other;
    }
}

impl<S: Simd> Neg for Lanes<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        0.0 - self
    }
}

/// Adding this leaves a small number's nearest integer in the low bits.
pub const ROUNDER: f32 = 12_582_912.0;

/// `e^x` of one register, for `x` in `[-80, 80]`: `2^n e^r` with `|r| <= ln(2) / 2`.
///
/// The relative error is that of rounding `x` itself, plus a few units in the last place.
#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    // With the exponent's bias added, the low bits of `rounded` are the exponent field of `2^n`.
    let rounder = simd.splat_f32s(ROUNDER + 127.0);
    let rounded = simd.add_f32s(simd.mul_f32s(x, simd.splat_f32s(LOG2_E)), rounder);
    let n = simd.sub_f32s(rounded, rounder);
    let r = simd.sub_f32s(x, simd.mul_f32s(n, simd.splat_f32s(LN_2)));
    let mut series = simd.splat_f32s(1.0 / 720.0);
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = simd.add_f32s(simd.mul_f32s(series, r), simd.splat_f32s(coefficient));
    }
    let power = simd.wrapping_dyn_shl_u32s(simd.transmute_u32s_f32s(rounded), simd.splat_u32s(23));
    simd.mul_f32s(series, simd.transmute_f32s_u32s(power))
}

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    pub fn new(simd: S, values: [f32; LANES]) -> Self {
        Self { simd, values }
    }

    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        value.into_lanes(simd)
    }

    /// Other values, on the same registers.
    #[inline(always)]
    pub fn like(self, values: [f32; LANES]) -> Self {
        Self::new(self.simd, values)
    }

    #[inline(always)]
    pub fn is_zero(self) -> bool {
        self.values.iter().fold(0, |bits, x| bits | x.to_bits()) == 0
    }

    #[inline(always)]
    pub fn load(simd: S, values: &[f32], first: usize) -> Self {
        Self::new(simd, *values[first..first + LANES].as_chunks().0.first().expect("a whole chunk"))
    }

    /// The values from `first` on, then ones if they run out.
    #[inline(always)]
    pub fn load_rest(simd: S, values: &[f32], first: usize) -> Self {
        if first + LANES <= values.len() {
            return Self::load(simd, values, first);
        }
        let mut rest = [1.0; LANES];
        rest[..values.len() - first].copy_from_slice(&values[first..]);
        Self::new(simd, rest)
    }

    #[inline(always)]
    pub fn store(self, values: &mut [f32], first: usize) {
        values[first..first + LANES].copy_from_slice(&self.values);
    }

    #[inline(always)]
    pub fn total(self) -> f32 {
        total(self.values)
    }

    #[inline(always)]
    pub fn squared(self) -> Self {
        self * self
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        let a = self;
        each_register!(a; simd => simd.sqrt_f32s(a))
    }

    /// `yes` where this is above `limit`, and `no` elsewhere, as it is for NaN.
    #[inline(always)]
    pub fn if_above(
        self,
        limit: impl IntoLanes<S>,
        yes: impl IntoLanes<S>,
        no: impl IntoLanes<S>,
    ) -> Self {
        let a = self;
        each_register!(a, limit, yes, no; simd => simd.select_f32s(simd.greater_than_f32s(a, limit), yes, no))
    }

    /// `value` where this is a number, and zero where it is missing.
    #[inline(always)]
    pub fn if_specified(self, value: impl IntoLanes<S>) -> Self {
        let (a, zero) = (self, 0.0);
        each_register!(a, value, zero; simd => simd.select_f32s(simd.equal_f32s(a, a), value, zero))
    }

    /// Gives `limit` for NaN, as does [`Self::at_most`].
    #[inline(always)]
    pub fn at_least(self, limit: impl IntoLanes<S>) -> Self {
        self.if_above(limit, self, limit)
    }

    #[inline(always)]
    pub fn at_most(self, limit: impl IntoLanes<S>) -> Self {
        limit.into_lanes(self.simd).if_above(self, self, limit)
    }

    /// The integers, from 0 to 65,535, that adding [`ROUNDER`] left in the low bits.
    #[inline(always)]
    pub fn rounded(self) -> [u16; LANES] {
        let mut integers = [0; LANES];
        for (integer, x) in integers.iter_mut().zip(self.values) {
            *integer = x.to_bits() as u16;
        }
        integers
    }

    /// `e^x`, with `x` held between -40 and 40.
    #[inline(always)]
    pub fn exp(self) -> Self {
        let x = self.at_least(-40.0).at_most(40.0);
        each_register!(x; simd => exp(simd, x))
    }

    /// The logarithm of a positive normal number, to within 1e-5.
    #[inline(always)]
    pub fn ln(self) -> Self {
        // Split into 2^power and a mantissa between the square roots of a half and of two.
        let (a, pivot) = (self, FRAC_1_SQRT_2.to_bits());
        let shifted = each_register!(a; simd => {
            simd.transmute_f32s_u32s(simd.add_u32s(simd.transmute_u32s_f32s(a), simd.splat_u32s(1f32.to_bits() - pivot)))
        });
        let biased_power = each_register!(shifted; simd => {
            let exponent = simd.wrapping_dyn_shr_u32s(simd.transmute_u32s_f32s(shifted), simd.splat_u32s(23));
            simd.transmute_f32s_u32s(simd.add_u32s(exponent, simd.splat_u32s(ROUNDER.to_bits())))
        });
        let mantissa = each_register!(shifted; simd => {
            let fraction = simd.and_u32s(simd.transmute_u32s_f32s(shifted), simd.splat_u32s((1 << 23) - 1));
            simd.transmute_f32s_u32s(simd.add_u32s(fraction, simd.splat_u32s(pivot)))
        });
        let z = (mantissa - 1.0) / (mantissa + 1.0);
        (biased_power - (ROUNDER + 127.0)) * LN_2 + z * (2.0 + z * z * (2.0 / 3.0 + z * z * 0.4))
    }

    /// `ln(1 + e^x)`.
    #[inline(always)]
    pub fn softplus(self) -> Self {
        self.if_above(20.0, self, (1.0 + self.exp()).ln())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_ln_are_accurate_and_the_same_on_every_instruction_set() {
        for x in (-390..390).map(|tenths| tenths as f32 / 10.0) {
            let both = with_simd!(simd => [Lanes::splat(simd, x).exp().values[7], Lanes::splat(simd, x.exp()).ln().values[7]]);
            let scalar = |x| Lanes::splat(pulp::Scalar, x);
            assert_eq!(both, [scalar(x).exp().values[0], scalar(x.exp()).ln().values[0]]);
            assert!((both[0] / x.exp() - 1.0).abs() < 5e-6 && (both[1] - x).abs() < 1e-5, "{x}");
        }
    }
}
