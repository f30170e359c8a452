//! The vector kernel: which of 64 rows have enough of four resources.
//!
//! Amounts are stored as `f32`. Rounding never reverses an order, so a row that fits is never
//! missed; the few that pass wrongly are caught by the exact fit function.

use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};

pub(super) const LANES: usize = 64;

/// An amount of each inline resource.
pub(super) type Amounts = [f32; 4];

/// A row that no request passes, not even one for nothing.
pub(super) const NO_ROW: Amounts = [-1.0; 4];

/// The best instruction set of this processor: AVX-512, AVX2, SSE or NEON.
static LEVEL: LazyLock<Level> = LazyLock::new(Level::new);

#[inline]
pub(super) fn amounts(exact: &[i64; 4]) -> Amounts {
    exact.map(|amount| amount as f32)
}

#[derive(Clone)]
#[repr(align(64))]
pub(super) struct Columns([[f32; LANES]; 4]);

impl Columns {
    pub const EMPTY: Self = Self([[-1.0; LANES]; 4]);

    #[inline]
    pub fn get(&self, row: usize) -> Amounts {
        std::array::from_fn(|resource| self.0[resource][row])
    }

    #[inline]
    pub fn set(&mut self, row: usize, amounts: Amounts) {
        (0..4).for_each(|resource| self.0[resource][row] = amounts[resource]);
    }

    /// Makes a row no less than `amounts`.
    #[inline]
    pub fn raise(&mut self, row: usize, amounts: Amounts) {
        for (column, amount) in self.0.iter_mut().zip(amounts) {
            if amount > column[row] {
                column[row] = amount;
            }
        }
    }

    /// Bit `i` is set if row `i` has at least `need` of everything.
    #[inline]
    pub fn covering(&self, need: &Amounts) -> u64 {
        self.covering_at(*LEVEL, need)
    }

    #[inline]
    pub fn covering_at(&self, level: Level, need: &Amounts) -> u64 {
        dispatch!(level, simd => self.covering_with(simd, need))
    }

    #[inline(always)]
    fn covering_with<S: Simd>(&self, simd: S, need: &Amounts) -> u64 {
        let mut rows = 0;
        for start in (0..LANES).step_by(16) {
            let mut enough = self.enough(simd, 0, start, need);
            for resource in 1..4 {
                enough &= self.enough(simd, resource, start, need);
            }
            rows |= enough.to_bitmask() << start;
        }
        rows
    }

    #[inline(always)]
    fn enough<S: Simd>(
        &self,
        simd: S,
        resource: usize,
        start: usize,
        need: &Amounts,
    ) -> fearless_simd::mask32x16<S> {
        let free = f32x16::from_slice(simd, &self.0[resource][start..start + 16]);
        free.simd_ge(f32x16::splat(simd, need[resource]))
    }
}
