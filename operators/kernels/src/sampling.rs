//! Seeded choices that depend on nothing but their arguments.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

/// One of many independent generators for a seed.
pub fn generator(seed: u64, stream: u64) -> ChaCha8Rng {
    let mut generator = ChaCha8Rng::seed_from_u64(seed);
    generator.set_stream(stream);
    generator
}

pub fn shuffled<T>(mut items: Vec<T>, seed: u64, stream: u64) -> Vec<T> {
    items.shuffle(&mut generator(seed, stream));
    items
}

/// One position from every `stride` in `range`, at a scattered offset so that no periodic signal can alias with it.
/// Neighbouring ranges together give the positions of their union.
pub fn thinned(range: std::ops::Range<usize>, stride: usize) -> impl Iterator<Item = usize> {
    const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
    let offset =
        move |cell: usize| ((u128::from((cell as u64).wrapping_mul(GOLDEN_RATIO)) * stride as u128) >> 64) as usize;
    let cells = range.start / stride..range.end.div_ceil(stride);
    cells.map(move |cell| cell * stride + offset(cell)).filter(move |position| range.contains(position))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_ignores_block_edges_and_meets_every_phase() {
        let whole: Vec<usize> = thinned(0..600, 6).collect();
        assert_eq!(whole, thinned(0..245, 6).chain(thinned(245..600, 6)).collect::<Vec<_>>());
        assert_eq!(whole.len(), 100);
        assert!((0..6).all(|phase| whole.iter().filter(|&position| position % 6 == phase).count() >= 15));
    }
}
