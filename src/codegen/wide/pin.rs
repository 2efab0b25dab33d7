//! Gives carries, constants and invariants the registers that the body can spare.

use std::cmp::Reverse;

use super::machine::{Class, Freedom, Home, Machine, Operand, Part, Value};
use crate::choice::Isa;

/// The number of `k0`. The vector registers come before it.
pub(super) const FIRST_MASK: u8 = 32;

/// Enough registers for the sources and the result of any one instruction.
const MINIMUM_SHARED: usize = 4;

pub(super) struct Pins {
    /// A bit for each register that values take turns in.
    pub shared: u64,
    /// The values that own a register in every part, and those registers.
    pub invariants: Vec<(Value, u8)>,
    /// For each value, a register outside `shared` that it should be computed into if it can.
    pub wanted: Vec<Option<u8>>,
    /// Whether each value is read in a part other than its own.
    pub escapes: Vec<bool>,
}

/// How the body reads one value.
#[derive(Clone, Copy, Default)]
struct Reads {
    count: usize,
    first: usize,
    last: usize,
    /// What it costs to leave the value in memory. A load of its own counts double.
    cost: usize,
}

pub(super) fn pin(machine: &Machine) -> Pins {
    let count = machine.definitions.len();
    let mut pins = Pins {
        shared: 0,
        invariants: vec![],
        wanted: vec![None; count],
        escapes: vec![false; count],
    };
    for part in Part::ALL {
        for (value, _) in machine.reads(part) {
            pins.escapes[value.index()] |= machine[value].part != part;
        }
    }

    let reads = body_reads(machine);
    let vectors = if machine.isa == Isa::Avx512 { 0..32 } else { 0..16 };
    // `k0` cannot be a predicate.
    let masks = FIRST_MASK + 1..FIRST_MASK + 8;
    for (class, mut registers) in [(Class::Vector, vectors), (Class::Mask, masks)] {
        let needed = pressure(machine, class, &reads).max(MINIMUM_SHARED);
        if class == Class::Vector {
            // A carry in memory lengthens the chain from round to round, so it outranks a local.
            let room = registers.len().saturating_sub(needed).max(registers.len() / 2);
            for carry in machine.carries.iter().take(room) {
                let register = registers.next_back();
                pins.wanted[carry.current.index()] = register;
                if machine[carry.next].part == Part::Body {
                    pins.wanted[carry.next.index()] = register;
                }
            }
        }
        let is_candidate = |&value: &Value| {
            let definition = machine[value];
            definition.class == class
                && definition.part < Part::Body
                && reads[value.index()].cost > 0
        };
        let mut candidates: Vec<_> = machine.values().filter(is_candidate).collect();
        let room = registers.len().saturating_sub(needed);
        if (1..candidates.len()).contains(&room) {
            candidates.select_nth_unstable_by_key(room, |value| {
                (Reverse(reads[value.index()].cost), value.index())
            });
        }
        for (&value, register) in candidates.iter().take(room).zip(registers.by_ref().rev()) {
            pins.wanted[value.index()] = Some(register);
            pins.invariants.push((value, register));
        }
        registers.for_each(|register| pins.shared |= 1 << register);
    }

    // An FMA overwrites its addend, so a chain of them must stay in its carry's register.
    for instruction in machine.parts[Part::Body as usize].iter().rev() {
        if let (Freedom::Fma(_), &[Operand::Result(sum), _, _, Operand::Either(addend, _)]) =
            (instruction.freedom, instruction.operands.as_slice())
            && reads[addend.index()].count == 1
            && machine[addend].part == Part::Body
            && machine[addend].instruction.is_some()
        {
            pins.wanted[addend.index()] = pins.wanted[sum.index()];
        }
    }
    pins
}

fn body_reads(machine: &Machine) -> Vec<Reads> {
    let mut all = vec![Reads::default(); machine.definitions.len()];
    for (value, position) in machine.reads(Part::Body) {
        let reads = &mut all[value.index()];
        reads.count += 1;
        reads.first = position;
        reads.last = reads.last.max(position);
    }
    for operand in machine.parts[Part::Body as usize].iter().flat_map(|it| &it.operands) {
        if let Some(value) = operand.source() {
            all[value.index()].cost += if let Operand::Either(..) = operand { 1 } else { 2 };
        }
    }
    all
}

/// The registers of a class that the body's own values fill at once, and one for a passing load.
fn pressure(machine: &Machine, class: Class, reads: &[Reads]) -> usize {
    let body = &machine.parts[Part::Body as usize];
    let mut births = vec![None; machine.definitions.len()];
    for value in machine.values() {
        if let Some(Home::Stream(_)) = machine[value].home {
            births[value.index()] = Some(reads[value.index()].first);
        }
    }
    for (position, instruction) in body.iter().enumerate() {
        if let Some(value) = instruction.result() {
            births[value.index()] = Some(position);
        }
    }
    for carry in &machine.carries {
        // It takes over the carry's register.
        births[carry.next.index()].take_if(|birth| reads[carry.current.index()].last <= *birth);
    }

    let mut changes = vec![0isize; body.len() + 1];
    for value in machine.values().filter(|&value| machine[value].class == class) {
        if let Some(birth) = births[value.index()] {
            changes[birth] += 1;
            changes[reads[value.index()].last] -= 1;
        }
    }
    let live = changes.iter().scan(0, |live, change| {
        *live += change;
        Some(*live as usize)
    });
    live.max().unwrap_or(0) + 1
}
