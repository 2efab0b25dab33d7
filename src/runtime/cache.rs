//! The kernels that the process has compiled. It holds no arrays, sizes or scalar values.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use lru::LruCache;
use rustc_hash::FxBuildHasher;

use crate::codegen::{CompiledKernel, Machine};
use crate::lanes::{Access, Program};
use crate::plan::Formula;

/// The cache is bounded by the terms of its formulas, and each counts as at least `LEAST_TERMS`.
const MOST_TERMS: usize = 1 << 17;
const LEAST_TERMS: usize = 1 << 8;

type Key = (Formula, Vec<Access>, Machine);

struct Cache {
    kernels: LruCache<Key, Arc<CompiledKernel>, FxBuildHasher>,
    terms: usize,
}

static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(|| {
    Mutex::new(Cache { kernels: LruCache::unbounded_with_hasher(FxBuildHasher), terms: 0 })
});

/// The kernel for `formula` with streams that move like this. Eviction does not disturb a user.
pub(super) fn kernel(
    formula: Formula,
    streams: Vec<Access>,
    machine: Machine,
) -> Arc<CompiledKernel> {
    let lock = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    let weight = |(formula, ..): &Key| formula.terms.len().max(LEAST_TERMS);
    let key = (formula, streams, machine);
    if let Some(kernel) = lock().kernels.get(&key) {
        return kernel.clone();
    }
    let kernel = Arc::new(CompiledKernel::new(Program::new(&key.0, &key.1), machine));
    let mut cache = lock();
    cache.terms += weight(&key);
    if let Some((raced, _)) = cache.kernels.push(key, kernel.clone()) {
        cache.terms -= weight(&raced);
    }
    while cache.terms > MOST_TERMS
        && let Some((oldest, _)) = cache.kernels.pop_lru()
    {
        cache.terms -= weight(&oldest);
    }
    kernel
}
