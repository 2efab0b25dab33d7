//! The kernels that the process has compiled. It holds no arrays, sizes or scalar values.

use std::sync::Arc;

use lru::LruCache;
use once_cell::race::OnceBox;
use rustc_hash::FxBuildHasher;

use crate::codegen::{CompiledKernel, Machine};
use crate::fork::CacheLock;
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

impl Default for Cache {
    fn default() -> Cache {
        Cache { kernels: LruCache::unbounded_with_hasher(FxBuildHasher), terms: 0 }
    }
}

static CACHE: OnceBox<CacheLock<Cache>> = OnceBox::new();

/// The kernel for `formula` with streams that move like this. Eviction does not disturb a user.
pub(super) fn kernel(
    formula: Formula,
    streams: Vec<Access>,
    machine: Machine,
) -> Arc<CompiledKernel> {
    let lock = || CACHE.get_or_init(Box::default).lock();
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
