//! The list of threads stays short, however they come and go.

use crate::sync::Registry;

#[test]
fn records_are_reused_and_never_shared() {
    let (registry, mut rng, mut numbers) = (Registry::new(), fastrand::Rng::with_seed(1), 0..);
    let mut register = || registry.register(|| numbers.next());
    let mut alive: Vec<_> = (0..1_000).map(|_| register()).collect();
    for _ in 0..50_000 {
        drop(alive.swap_remove(rng.usize(..1_000)));
        alive.push(register());
    }
    let distinct: std::collections::BTreeSet<_> = alive.iter().map(|record| **record).collect();
    assert_eq!(distinct.len(), 1_000);
    assert!(registry.iter().count() <= 1_150, "{}", registry.iter().count());
}
