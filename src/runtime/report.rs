//! Which code did the work.

/// How many elements each kind of code computed, summed over a call's passes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// By a 256-bit or 512-bit loop.
    pub wide: u64,
    /// By a 128-bit Cranelift loop.
    pub cranelift: u64,
    /// One at a time, at the end of a row or in a very short one.
    pub single: u64,
    /// Of all those, the ones that met or followed a special value, such as a zero or a NaN in a
    /// logarithm, and so took a loop of the same width with a few more operations.
    pub careful: u64,
    /// Of all those, the ones done again by the slower loop for blocks that hold a rare lane,
    /// such as a huge angle.
    pub rare: u64,
    /// By `memmove` or `memset`, where a kernel does no more than that.
    pub copied: u64,
    /// By the interpreter.
    pub interpreted: u64,
}

impl std::ops::AddAssign for Report {
    fn add_assign(&mut self, other: Report) {
        self.wide += other.wide;
        self.cranelift += other.cranelift;
        self.single += other.single;
        self.careful += other.careful;
        self.rare += other.rare;
        self.copied += other.copied;
        self.interpreted += other.interpreted;
    }
}
