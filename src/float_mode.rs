//! Keeps a host's flush-to-zero or rounding mode from changing any result.

use std::arch::asm;

/// While this lives, the thread rounds to nearest, keeps subnormals and does not trap. Workers
/// are started under it, and inherit the mode.
pub(crate) struct DefaultFloatMode {
    callers: Option<Mode>,
}

impl DefaultFloatMode {
    /// Whether the thread is in this mode already.
    #[inline]
    pub fn is_current() -> bool {
        read() & !STATUS_FLAGS == DEFAULT
    }

    #[inline]
    pub fn enter() -> DefaultFloatMode {
        let callers = Some(read()).filter(|mode| mode & !STATUS_FLAGS != DEFAULT);
        if callers.is_some() {
            write(DEFAULT);
        }
        DefaultFloatMode { callers }
    }
}

impl Drop for DefaultFloatMode {
    #[inline]
    fn drop(&mut self) {
        if let Some(mode) = self.callers {
            write(mode);
        }
    }
}

std::cfg_select! {
    target_arch = "x86_64" => {
        type Mode = u32;
        const DEFAULT: Mode = 0x1f80;
        const STATUS_FLAGS: Mode = 0x3f;

        #[inline]
        fn read() -> Mode {
            let mut mode = 0;
            // SAFETY: stores four bytes in `mode`.
            unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
            mode
        }

        fn write(mode: Mode) {
            // SAFETY: sets the mode that Rust assumes, or the one that the caller came with.
            unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
        }
    }
    target_arch = "aarch64" => {
        type Mode = u64;
        const DEFAULT: Mode = 0;
        const STATUS_FLAGS: Mode = 0;

        #[inline]
        fn read() -> Mode {
            let mode;
            // SAFETY: only reads a register.
            unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack, preserves_flags)) };
            mode
        }

        fn write(mode: Mode) {
            // SAFETY: sets the mode that Rust assumes, or the one that the caller came with.
            unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack)) };
        }
    }
}
