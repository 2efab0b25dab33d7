//! Rough measures of a lane program: how far to unroll it, and how long it takes.

use crate::lanes::{Access, Instruction, Primitive, Program, Variance};

/// A longer body no longer gains from interleaving, and compiles slowly.
const LONGEST_UNROLLED: usize = 896;
/// From this length on, a body waits for its own chain of results more than for anything else.
const SHORTEST_CHAINED: usize = 52;

fn varying(program: &Program) -> impl Iterator<Item = &Instruction> {
    let computes = |it: &&Instruction| it.primitive != Primitive::Bitcast;
    program.instructions.iter().filter(|it| it.variance == Variance::Lane).filter(computes)
}

/// The bytes in a lane of the widest value that the loop itself computes or stores.
pub(super) fn widest(program: &Program) -> usize {
    let stored = program.stores.iter().map(|&(_, value)| &program[value]);
    varying(program).chain(stored).map(|it| it.ty.bytes()).max().unwrap_or(8)
}

/// The lanes for one round: as many registers side by side as hide the latency of a chain,
/// unless the values would no longer fit in `registers`.
pub(super) fn lanes(program: &Program, register_bytes: usize, registers: usize) -> usize {
    let (widest, length) = (widest(program), varying(program).count());
    let live = most_live_bytes(program).div_ceil(widest);
    // The next round of a long body is too far ahead to overlap, so there latency outweighs spills.
    let most_spilling = if length < SHORTEST_CHAINED { 0 } else { (register_bytes / 8).max(4) };
    let fits = |&factor: &usize| {
        factor * length <= LONGEST_UNROLLED
            && (factor <= most_spilling || factor <= 4 && factor * live <= 2 * registers)
    };
    [8, 4, 2].into_iter().find(fits).unwrap_or(1) * register_bytes / widest
}

fn most_live_bytes(program: &Program) -> usize {
    let mut is_live = vec![false; program.instructions.len()];
    let (mut live, mut most) = (0, 0);
    for value in program.values().collect::<Vec<_>>().into_iter().rev() {
        let instruction = &program[value];
        live -= if is_live[value.index()] { instruction.ty.bytes() } else { 0 };
        for &operand in &instruction.operands {
            let varies = program[operand].variance == Variance::Lane;
            if varies && !std::mem::replace(&mut is_live[operand.index()], true) {
                live += program[operand].ty.bytes();
            }
        }
        most = most.max(live);
    }
    most
}

/// The nanoseconds that one element takes when it is in cache.
pub(super) fn nanoseconds(program: &Program, register_bytes: usize) -> f64 {
    const PER_OPERATION: f64 = 0.1;
    const PER_BYTE_MOVED: f64 = 0.004;
    const PER_STRIDED_ELEMENT: f64 = 0.25;
    const PER_CALLBACK: f64 = 10.0;
    let moving = |stream: usize, bytes: f64| match program.streams[stream] {
        Access::Strided => PER_STRIDED_ELEMENT,
        _ => PER_BYTE_MOVED * bytes,
    };
    let computing = |instruction: &Instruction| {
        let bytes = instruction.ty.bytes() as f64;
        let operation = PER_OPERATION * bytes / register_bytes as f64;
        match instruction.primitive {
            Primitive::Load(stream) => moving(stream, bytes),
            Primitive::Divide | Primitive::Sqrt => 10.0 * operation,
            Primitive::Callback(_) => PER_CALLBACK,
            _ => operation,
        }
    };
    let stores = program.stores.iter().map(|&(to, it)| moving(to, program[it].ty.bytes() as f64));
    varying(program).map(computing).chain(stores).sum()
}
