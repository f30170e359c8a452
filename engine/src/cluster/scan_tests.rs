//! Apart from `scan.rs`, because a benchmark includes that file.

use fearless_simd::Level;
use rand::prelude::*;

use super::scan::{Columns, amounts};

/// Every instruction set that this processor has, and the portable path.
fn levels() -> Vec<Level> {
    let best = Level::new();
    let mut levels = vec![best, Level::baseline(), Level::fallback()];
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    levels.extend(best.as_avx2().map(Level::Avx2));
    levels.dedup_by_key(|level| std::mem::discriminant(level));
    levels
}

#[test]
fn every_instruction_set_agrees_with_a_plain_loop_and_misses_no_fit() {
    let rng = &mut StdRng::seed_from_u64(1);
    // Near 2^24 and 2^53, neighbours round to one f32.
    let values = [0, 1, 1000, (1 << 24) + 1, (1 << 24) + 2, (1 << 53) - 1, 1 << 53];
    let mut draw = || -> [i64; 4] { std::array::from_fn(|_| *values.choose(rng).unwrap()) };
    for _ in 0..2000 {
        let (need, rows) = (draw(), std::array::from_fn::<_, 60, _>(|_| draw()));
        let mut columns = Columns::EMPTY;
        rows.iter().enumerate().for_each(|(row, free)| columns.set(row, amounts(free)));
        let mask = |passes: &dyn Fn(i64, i64) -> bool| {
            let fits = |row: &usize| (0..4).all(|i| passes(rows[*row][i], need[i]));
            (0..rows.len()).filter(fits).fold(0_u64, |mask, row| mask | 1 << row)
        };
        let rounded = mask(&|free, need| free as f32 >= need as f32);
        assert_eq!(mask(&|free, need| free >= need) & !rounded, 0);
        for level in levels() {
            assert_eq!(columns.covering_at(level, &amounts(&need)), rounded, "{level:?}");
        }
    }
}
