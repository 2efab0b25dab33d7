//! Kernels that only copy or fill bytes. The C library does that without reading what it overwrites.

use std::ops::Range;

use crate::codegen::Cursor;
use crate::lanes::Access::{Dense, Paired};
use crate::lanes::Primitive::{Constant, Load};
use crate::lanes::Program;

/// On a shorter row, a compiled loop starts sooner.
const LEAST_ROW_BYTES: usize = 16 << 10;
/// On a longer one the library may bypass the caches, sooner than pays.
const MOST_ROW_BYTES: usize = 4 << 20;

pub(super) struct Idiom {
    source: Source,
    target: usize,
    size: usize,
}

enum Source {
    Stream(usize),
    Byte(u8),
}

impl Idiom {
    /// `None` if `program` does more, or if it does not pay for rows of `columns` elements.
    pub fn find(program: &Program, columns: usize) -> Option<Idiom> {
        let (&(target, value), others) = program.stores.split_first()?;
        let first = &program[value];
        let (source, parts) = match (first.primitive, program.streams[target], others) {
            _ if program.instructions.len() != program.stores.len() => return None,
            (Constant(bits), Dense, []) if bits == 0 || first.ty.bytes() == 1 => {
                (Source::Byte(bits as u8), 1)
            }
            (Load(from), Dense, []) if program.streams[from] == Dense => (Source::Stream(from), 1),
            (Load(from), Paired(second), &[(to, partner)])
                if let Paired(next) = program.streams[from]
                    && (to, program[partner].primitive) == (second, Load(next)) =>
            {
                (Source::Stream(from), 2)
            }
            _ => return None,
        };
        let size = parts * first.ty.bytes();
        (LEAST_ROW_BYTES..=MOST_ROW_BYTES).contains(&(columns * size)).then_some(Idiom {
            source,
            target,
            size,
        })
    }

    /// See [`Sweep::run`](super::sweep::Sweep::run) for safety.
    pub unsafe fn run(&self, cursors: &[Cursor], rows: Range<usize>, columns: Range<usize>) {
        for row in rows {
            let first = |stream: usize| cursors[stream].at(row, columns.start);
            let (target, bytes) = (first(self.target), columns.len() * self.size);
            // SAFETY: both streams have these elements, side by side.
            unsafe {
                match self.source {
                    Source::Stream(source) => target.copy_from(first(source), bytes),
                    Source::Byte(byte) => target.write_bytes(byte, bytes),
                }
            }
        }
    }
}
