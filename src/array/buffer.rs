//! Memory for results and scratch arrays.
//!
//! On a large result, page faults cost as much as the arithmetic. So large buffers are mapped
//! on huge pages, and a few freed ones wait in a pool. All but the newest are marked for the
//! system to take back whenever it needs the memory.

use std::alloc;
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::MmapMut;
use once_cell::race::OnceBox;

use crate::error::{Error, ErrorKind, Result};

pub(crate) const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;
/// Smaller buffers come from the global allocator, which recycles them well.
const SMALLEST_MAPPED: usize = 1 << 20;
const MOST_POOLED: usize = 8;
/// Offering a buffer to the system costs about as much as filling it from cache, so this many
/// bytes of the newest are simply kept: room for a result of 32 MiB, which `malloc` would keep too.
const MOST_KEPT: usize = (32 << 20) + HUGE_PAGE;
const DEFAULT_POOL_MIB: usize = 512;

/// Freed mappings, oldest first. Nobody waits for this lock, so a `fork` cannot leave it stuck.
static POOL: Mutex<Vec<Freed>> = Mutex::new(Vec::new());

struct Freed {
    mapping: MmapMut,
    /// Whether the system may take its pages.
    is_offered: bool,
}

fn limit() -> &'static AtomicUsize {
    static LIMIT: OnceBox<AtomicUsize> = OnceBox::new();
    LIMIT.get_or_init(|| {
        let mebibytes = std::env::var("NUMFUSE_POOL_MIB").ok().and_then(|text| text.parse().ok());
        Box::new(AtomicUsize::new(mebibytes.unwrap_or(DEFAULT_POOL_MIB).saturating_mul(1 << 20)))
    })
}

/// The most bytes of freed results that are kept for reuse: 512 MiB, or `NUMFUSE_POOL_MIB`.
pub fn pool_limit() -> usize {
    limit().load(Ordering::Relaxed)
}

/// Sets [`pool_limit`], and releases what no longer fits. Zero turns the pool off.
pub fn set_pool_limit(bytes: usize) {
    limit().store(bytes, Ordering::Relaxed);
    if let Ok(mut pool) = POOL.try_lock() {
        trim(&mut pool);
    }
}

/// Uninitialized bytes that start on a cache line.
pub(crate) struct Buffer {
    start: NonNull<u8>,
    owner: Owner,
}

enum Owner {
    Heap(NonNull<u8>, alloc::Layout),
    Mapping(Option<MmapMut>),
}

// SAFETY: a buffer owns its bytes and never touches them itself.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    pub fn new(bytes: usize) -> Result<Buffer> {
        let buffer =
            if bytes < SMALLEST_MAPPED { Buffer::on_heap(bytes) } else { Buffer::mapped(bytes) };
        buffer
            .ok_or_else(|| Error::new(ErrorKind::Memory, format!("cannot allocate {bytes} bytes")))
    }

    /// Aligns by hand, since an over-aligned request takes the allocator's slow path.
    fn on_heap(bytes: usize) -> Option<Buffer> {
        let layout = alloc::Layout::array::<u8>(bytes + CACHE_LINE).ok()?;
        // SAFETY: the size is not zero.
        let block = NonNull::new(unsafe { alloc::alloc(layout) })?;
        Some(Buffer { start: align(block, CACHE_LINE)?, owner: Owner::Heap(block, layout) })
    }

    fn mapped(bytes: usize) -> Option<Buffer> {
        // The extra page leaves room to start on a huge page boundary.
        let length = bytes.checked_next_multiple_of(HUGE_PAGE)?.checked_add(HUGE_PAGE)?;
        let mut mapping = take_from_pool(length).or_else(|| {
            let mapping = MmapMut::map_anon(length).ok()?;
            // A huge page that is only partly used would be resident in full.
            #[cfg(target_os = "linux")]
            {
                let skipped = mapping.as_ptr().align_offset(HUGE_PAGE);
                let whole = bytes - bytes % HUGE_PAGE;
                mapping.advise_range(memmap2::Advice::HugePage, skipped, whole).ok();
            }
            Some(mapping)
        })?;
        let start = align(NonNull::new(mapping.as_mut_ptr())?, HUGE_PAGE)?;
        Some(Buffer { start, owner: Owner::Mapping(Some(mapping)) })
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.start.as_ptr()
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        match &mut self.owner {
            // SAFETY: the block came from `alloc` with this layout.
            Owner::Heap(block, layout) => unsafe { alloc::dealloc(block.as_ptr(), *layout) },
            Owner::Mapping(mapping) => mapping.take().into_iter().for_each(return_to_pool),
        }
    }
}

fn align(address: NonNull<u8>, alignment: usize) -> Option<NonNull<u8>> {
    NonNull::new(address.as_ptr().map_addr(|address| address.next_multiple_of(alignment)))
}

/// The newest pooled mapping that holds `length` bytes and wastes at most a quarter more.
fn take_from_pool(length: usize) -> Option<MmapMut> {
    let mut pool = POOL.try_lock().ok()?;
    let fitting = length..=length.saturating_add(length / 4);
    let index = pool.iter().rposition(|freed| fitting.contains(&freed.mapping.len()))?;
    Some(pool.remove(index).mapping)
}

fn return_to_pool(mapping: MmapMut) {
    if mapping.len() <= pool_limit()
        && let Ok(mut pool) = POOL.try_lock()
    {
        pool.push(Freed { mapping, is_offered: false });
        trim(&mut pool);
    }
}

fn trim(pool: &mut Vec<Freed>) {
    let bytes = |pool: &[Freed]| pool.iter().map(|it| it.mapping.len()).sum::<usize>();
    while pool.len() > MOST_POOLED || bytes(pool) > pool_limit() {
        pool.remove(0);
    }
    let mut kept = 0;
    for Freed { mapping, is_offered } in pool.iter_mut().rev().filter(|it| !it.is_offered) {
        kept += mapping.len();
        *is_offered = kept > MOST_KEPT;
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        if *is_offered {
            // SAFETY: nothing reads the contents again before writing them.
            unsafe { mapping.unchecked_advise(memmap2::UncheckedAdvice::Free) }.ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pool_reuses_buffers_within_its_limits() {
        // No other test in this binary has a buffer this large.
        const BYTES: usize = 100 << 20;
        let pooled = || POOL.lock().unwrap().iter().filter(|it| it.mapping.len() > BYTES).count();
        let first = Buffer::new(BYTES).unwrap().as_ptr();
        assert_eq!(Buffer::new(BYTES - 1000).unwrap().as_ptr(), first);

        drop([(); 7].map(|()| Buffer::new(BYTES).unwrap()));
        assert_eq!(pooled(), 5);
        assert!(POOL.lock().unwrap().iter().all(|it| it.is_offered));
        set_pool_limit(0);
        drop(Buffer::new(BYTES));
        assert_eq!(pooled(), 0);
    }
}
