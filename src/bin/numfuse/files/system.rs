//! What mapping files asks of the operating system: the only `unsafe` in the command.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use memmap2::{Mmap, MmapMut};
use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::Errno;

pub fn read_only(file: &File) -> io::Result<Mmap> {
    // SAFETY: this process never writes to an input, since an output replaces the name and not
    // the bytes. That no other process does is a documented condition of the command.
    unsafe { Mmap::map(file) }
}

/// Grows an empty temporary file to `length` bytes, and maps it.
///
/// The blocks are reserved first. A full disk is then an error here, and not a `SIGBUS` at some
/// later store.
pub fn writable(mut file: &File, length: u64) -> io::Result<MmapMut> {
    match fallocate(file, FallocateFlags::empty(), 0, length) {
        // Some network file systems reserve a block only when it is written.
        Err(Errno::OPNOTSUPP) => _ = io::copy(&mut io::repeat(0).take(length), &mut file)?,
        reserved => reserved?,
    }
    // SAFETY: this process made the file, under a random name or none, and maps it once.
    unsafe { MmapMut::map_mut(file) }
}

/// Makes a write past `ulimit -f` fail, as on a full disk. The default is to die of a signal.
pub fn survive_size_limit() -> io::Result<()> {
    signal_hook::flag::register(libc::SIGXFSZ, Arc::new(AtomicBool::new(false))).map(drop)
}

/// Whether the process was started with `signal` ignored, as `nohup` starts it.
pub fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}
