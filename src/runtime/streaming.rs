//! Prefetching, and stores that bypass the caches, for data too large to stay in them.

use rustc_hash::FxHashMap;

use crate::array::CACHE_LINE;
use crate::codegen::{Cursor, Machine, Traffic};
use crate::lanes::{Access, Primitive, Program};
use crate::plan::Kernel;

/// With more bytes than this in play, some come from memory, and the CPU asks for them too late.
const LEAST_PREFETCHED: usize = 28 << 20;
/// With more bytes than this in play, a result has left the cache before anyone reads it.
const LEAST_STREAMED: usize = 40 << 20;
/// Streaming pays only where whole cache lines far outnumber the ends of rows.
const LEAST_ROW_BYTES: usize = 4096;

/// The stores of a kernel that streams them all.
pub(super) struct Streaming {
    stores: Vec<usize>,
    /// The columns that fill whole cache lines of each.
    pub line_lanes: usize,
}

impl Streaming {
    /// `None` where it does not pay, for rows of `columns` elements.
    pub fn new(
        kernel: &Kernel,
        program: &Program,
        columns: usize,
        machine: Machine,
    ) -> Option<Streaming> {
        let accesses = &program.streams;
        let mut stores: Vec<usize> = kernel.formula.stores.iter().map(|it| it.0).collect();
        stores.retain(|&stream| !matches!(accesses[stream], Access::Second(_)));
        let narrowest = stores.iter().map(|&it| kernel.formula.streams[it].dtype.size()).min()?;
        let pays = machine.is_wide()
            && !kernel.in_place
            && kernel.formula.folds.is_empty()
            && !accesses.contains(&Access::Strided)
            && stores.iter().all(|&it| matches!(accesses[it], Access::Dense | Access::Paired(_)))
            && columns >= LEAST_ROW_BYTES / narrowest
            && bytes_in_play(kernel, program) > LEAST_STREAMED;
        pays.then_some(Streaming { stores, line_lanes: CACHE_LINE / narrowest })
    }

    /// The first column from `start` on at which every store begins a cache line, if any does.
    pub fn first_aligned(&self, cursors: &[Cursor], row: usize, start: usize) -> Option<usize> {
        (start..start + self.line_lanes).find(|&column| {
            self.stores
                .iter()
                .all(|&it| cursors[it].at(row, column).addr().is_multiple_of(CACHE_LINE))
        })
    }

    /// Fetches the lines that an ordinary store is going to need. The streaming stores behind it
    /// would otherwise wait for them.
    pub fn announce(&self, cursors: &[Cursor], row: usize, column: usize) {
        self.stores.iter().for_each(|&stream| prefetch(cursors[stream].at(row, column)));
    }
}

/// How a kernel's main loop treats the caches where it does not stream.
pub(super) fn traffic(kernel: &Kernel, program: &Program, machine: Machine) -> Traffic {
    let accesses = &program.streams;
    let interleaves = |access: &Access| matches!(access, Access::Alternate | Access::Paired(_));
    let only_parts = accesses.iter().any(interleaves)
        && !kernel.formula.stores.iter().any(|store| interleaves(&accesses[store.0]));
    // A loop that takes pairs apart runs less far ahead by itself, and gains sooner.
    let least = if only_parts { LEAST_PREFETCHED / 2 } else { LEAST_PREFETCHED };
    let pays = machine.is_wide() && bytes_in_play(kernel, program) > least;
    if pays { Traffic::Prefetching } else { Traffic::Plain }
}

/// The streams of one array, as in a stencil, count once.
fn bytes_in_play(kernel: &Kernel, program: &Program) -> usize {
    let loaded = program.instructions.iter().filter_map(|it| match it.primitive {
        Primitive::Load(stream) => Some(stream),
        _ => None,
    });
    let mut places = FxHashMap::default();
    for index in loaded.chain(program.stores.iter().map(|store| store.0)) {
        let (stream, format) = (&kernel.streams[index], kernel.formula.streams[index]);
        let moving = kernel.shape.iter().zip(&stream.strides).filter(|it| *it.1 != 0);
        // Small gaps between elements come into the caches with them.
        let closest =
            stream.strides.iter().filter(|&&it| it != 0).map(|it| it.unsigned_abs()).min();
        let element = closest.unwrap_or(0).clamp(format.dtype.size(), CACHE_LINE);
        let bytes = moving.fold(element, |bytes, it| bytes.saturating_mul(*it.0));
        let most = places.entry(stream.place).or_insert(bytes);
        *most = bytes.max(*most);
    }
    places.into_values().fold(0, usize::saturating_add)
}

std::cfg_select! {
    target_arch = "x86_64" => {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch, _mm_sfence};

        /// Shows this thread's streaming stores to the others.
        #[inline]
        pub(super) fn fence() {
            // SAFETY: every x86_64 CPU has SSE.
            unsafe { _mm_sfence() }
        }

        fn prefetch(address: *const u8) {
            // SAFETY: as above, and a prefetch never faults.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
        }
    }
    _ => {
        pub(super) fn fence() {}

        fn prefetch(_: *const u8) {}
    }
}
