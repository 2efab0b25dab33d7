//! Chooses registers, one part of the loop at a time.
//!
//! Between parts a value is in its pinned register or in memory. Within a part it is loaded
//! when an instruction cannot read it from memory, and when the registers run out, the value
//! that is read furthest ahead leaves.

use iced_x86::Register;
use smallvec::SmallVec;

use super::encode::{Argument, instruction};
use super::frame::Frame;
use super::logic::reordered;
use super::machine::{Class, Freedom, Home, Instruction, Machine, Operand, Part, Value};
use super::pin::{FIRST_MASK, Pins, pin};

pub(super) struct Allocation {
    pub parts: [Vec<iced_x86::Instruction>; 4],
    pub spill_bytes: usize,
}

/// Where a value is now. It may be in both places.
#[derive(Clone, Default)]
struct State {
    register: Option<u8>,
    home: Option<Home>,
    /// It keeps its register through every part.
    pinned: bool,
    /// It keeps its slot through every part.
    lasting: bool,
    /// The positions in this part that have yet to read it, with the nearest last.
    reads: SmallVec<[u32; 4]>,
}

struct Allocator<'a> {
    machine: &'a Machine,
    frame: &'a Frame<'a>,
    pins: Pins,
    states: Vec<State>,
    holders: [Option<Value>; FIRST_MASK as usize + 8],
    /// A bit for each register with a holder.
    occupied: u64,
    free_slots: Vec<usize>,
    spill_bytes: usize,
    code: Vec<iced_x86::Instruction>,
}

pub(super) fn allocate(machine: &Machine, frame: &Frame) -> Allocation {
    let pins = pin(machine);
    let states = machine.values().map(|value| State {
        home: machine[value].home,
        lasting: pins.escapes[value.index()],
        ..State::default()
    });
    let mut allocator = Allocator {
        machine,
        frame,
        states: states.collect(),
        pins,
        holders: [None; _],
        occupied: 0,
        free_slots: vec![],
        spill_bytes: 0,
        code: vec![],
    };
    allocator.place_lasting_values();
    let parts = Part::ALL.map(|part| allocator.part(part));
    Allocation { parts, spill_bytes: allocator.spill_bytes }
}

/// The register of this number, at the smallest size that holds `bytes`.
fn physical(number: u8, bytes: usize) -> Register {
    match number.checked_sub(FIRST_MASK) {
        Some(mask) => Register::K0 + u32::from(mask),
        None => [Register::XMM0, Register::YMM0, Register::ZMM0][bytes / 32] + u32::from(number),
    }
}

fn argument(number: u8, bytes: usize) -> Argument {
    Argument::Register(physical(number, bytes))
}

/// The numbers of the bits that are set.
fn members(mut set: u64) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as u8)?;
        set &= set - 1;
        Some(lowest)
    })
}

impl Allocator<'_> {
    fn state(&self, value: Value) -> &State {
        &self.states[value.index()]
    }

    fn state_mut(&mut self, value: Value) -> &mut State {
        &mut self.states[value.index()]
    }

    fn place_lasting_values(&mut self) {
        for (value, register) in std::mem::take(&mut self.pins.invariants) {
            self.state_mut(value).pinned = true;
            if self.state(value).home.is_some() {
                self.load(value, register);
                self.hold(value, register);
            }
        }
        for carry in &self.machine.carries {
            self.state_mut(carry.current).lasting = true;
            if self.pins.wanted[carry.current.index()].is_none() {
                self.state_mut(carry.current).home = Some(self.new_slot());
            }
        }
    }

    fn part(&mut self, part: Part) -> Vec<iced_x86::Instruction> {
        let machine = self.machine;
        for (value, position) in machine.reads(part) {
            self.state_mut(value).reads.push(position as u32);
        }
        for carry in machine.carries.iter().filter(|_| part >= Part::Body) {
            if let Some(register) = self.pins.wanted[carry.current.index()]
                && !self.state(carry.current).reads.is_empty()
            {
                self.hold(carry.current, register);
            }
        }

        let instructions = &machine.parts[part as usize];
        self.code.reserve(2 * instructions.len());
        instructions.iter().for_each(|instruction| self.translate(instruction));
        for (carry, value) in machine.assignments(part) {
            self.assign(carry, value);
        }
        std::mem::take(&mut self.code)
    }

    fn translate(&mut self, original: &Instruction) {
        original.sources().for_each(|value| _ = self.state_mut(value).reads.pop());
        let folded = self.choose_memory_operand(original);
        let in_registers = || {
            let operands = original.operands.iter().enumerate();
            operands.filter(|&(place, _)| Some(place) != folded).filter_map(|(_, it)| it.source())
        };
        let present = in_registers().filter_map(|value| self.state(value).register);
        let mut locked = present.fold(0, |set, register| set | 1 << register);
        for value in in_registers() {
            locked |= 1 << self.fetch(value, locked);
        }
        let sources: SmallVec<[_; 4]> =
            original.operands.iter().map(|it| self.state(it.source()?).register).collect();

        // The result may take the register of a source, but not yet its slot.
        original.sources().for_each(|value| self.release_register(value));
        let result = original.result().map(|value| (value, self.destination(value, locked)));
        self.emit(original, &sources, result, folded);
        original.sources().for_each(|value| self.release_slot(value));

        if let Some((value, register)) = result {
            self.hold(value, register);
            if self.state(value).lasting && !self.state(value).pinned {
                self.save(value, register);
                self.release_register(value);
            }
        }
    }

    /// The place of the source that is best read straight from memory, if any is.
    fn choose_memory_operand(&self, instruction: &Instruction) -> Option<usize> {
        let candidates = instruction.operands.iter().enumerate().rev().filter_map(|(place, it)| {
            let &Operand::Either(value, bytes) = it else { return None };
            let State { register, home, reads, .. } = self.state(value);
            let possible = register.is_none()
                && bytes <= self.machine[value].bytes
                && instruction.sources().filter(|&source| source == value).count() == 1;
            // An array may be unaligned, which makes each further read of it dearer.
            let worth_loading = reads.len() >= if let Some(Home::Stream(_)) = home { 1 } else { 2 };
            let has_room = || self.vacancies(Class::Vector).count_ones() > 1;
            (possible && !(worth_loading && has_room())).then_some((reads.len(), place))
        });
        candidates.min_by_key(|&(later_reads, _)| later_reads).map(|(_, place)| place)
    }

    /// Adds an instruction, given the register of each source that is in one.
    fn emit(
        &mut self,
        original: &Instruction,
        sources: &[Option<u8>],
        result: Option<(Value, u8)>,
        folded: Option<usize>,
    ) {
        let destination =
            result.map(|(value, register)| argument(register, self.machine[value].bytes));
        let mut predicate = None;
        let mut arguments = SmallVec::<[Argument; 4]>::new();
        for (&operand, &register) in original.operands.iter().zip(sources) {
            arguments.extend(match (operand, register) {
                (Operand::Result(_), _) => destination,
                (Operand::Register(_, bytes) | Operand::Either(_, bytes), Some(register)) => {
                    Some(argument(register, bytes))
                }
                (Operand::Register(value, _) | Operand::Either(value, _), None) => {
                    Some(self.home_address(value))
                }
                (Operand::Predicate { zeroing, .. }, _) => {
                    predicate = register.map(|register| (physical(register, 0), zeroing));
                    None
                }
                (Operand::Element(element), _) => Some(self.frame.address(element, &mut self.code)),
                (Operand::Fixed(argument), _) => Some(argument),
            });
        }

        let mut code = original.code;
        match (original.freedom, result) {
            (Freedom::Commutes, _) if folded == Some(1) => arguments.swap(1, 2),
            (Freedom::Mirrors(mirrored), _) if folded == Some(1) => {
                arguments.swap(1, 2);
                arguments[3] = Argument::Byte(mirrored);
            }
            (Freedom::Fma(_) | Freedom::Table(_), Some((value, register))) => {
                let overwritten = sources.iter().position(|&source| source == Some(register));
                let overwritten = overwritten.unwrap_or_else(|| {
                    let place = if folded == Some(1) { 2 } else { 1 };
                    let copy = self.machine.move_code(self.machine[value].bytes);
                    self.code.push(instruction(copy, &[arguments[0], arguments[place]]));
                    place
                });
                let (order, rest) = fma_order(overwritten, folded);
                arguments = SmallVec::from_slice(&[0, rest[0], rest[1]].map(|it| arguments[it]));
                match original.freedom {
                    Freedom::Fma(orders) => code = orders[order],
                    Freedom::Table(table) => {
                        let places = [overwritten, rest[0], rest[1]].map(|place| place - 1);
                        arguments.push(Argument::Byte(reordered(table, places)));
                    }
                    _ => unreachable!("no other overwrites a source"),
                }
            }
            _ => {}
        }
        let mut finished = instruction(code, &arguments);
        if let Some((mask, zeroing)) = predicate {
            finished.set_op_mask(mask);
            finished.set_zeroing_masking(zeroing);
        }
        self.code.push(finished);
    }

    /// Gives a carry its next value.
    fn assign(&mut self, carry: Value, value: Value) {
        self.state_mut(value).reads.pop();
        let bytes = self.machine[carry].bytes;
        match (self.pins.wanted[carry.index()], self.state(value).register) {
            (Some(to), Some(from)) if to == from => {}
            (Some(to), Some(from)) => {
                let arguments = [argument(to, bytes), argument(from, bytes)];
                self.code.push(instruction(self.machine.move_code(bytes), &arguments));
            }
            (Some(to), None) => self.load(value, to),
            (None, _) => {
                let from = self.fetch(value, 0);
                self.store(carry, from);
            }
        }
        self.release_register(value);
        self.release_slot(value);
    }

    /// The register for a result. One that a source has just left saves an FMA a move.
    fn destination(&mut self, value: Value, source_registers: u64) -> u8 {
        let class = self.machine[value].class;
        let wanted = self.pins.wanted[value.index()];
        let vacated = || members(self.vacancies(class) & source_registers).next();
        let chosen = wanted.filter(|&it| self.holders[usize::from(it)].is_none()).or_else(vacated);
        chosen.unwrap_or_else(|| self.vacate(class, 0))
    }

    /// The register that holds a value, once it is loaded.
    fn fetch(&mut self, value: Value, locked: u64) -> u8 {
        self.state(value).register.unwrap_or_else(|| {
            let register = self.vacate(self.machine[value].class, locked);
            self.load(value, register);
            self.hold(value, register);
            register
        })
    }

    fn shared(&self, class: Class) -> u64 {
        let vectors = (1 << FIRST_MASK) - 1;
        self.pins.shared & if class == Class::Vector { vectors } else { !vectors }
    }

    fn vacancies(&self, class: Class) -> u64 {
        self.shared(class) & !self.occupied
    }

    /// An empty register outside `locked`. A value that is already in memory is the first to
    /// make room, since most instructions can read it there.
    fn vacate(&mut self, class: Class, locked: u64) -> u8 {
        if let Some(register) = members(self.vacancies(class)).next() {
            return register;
        }
        let held = members(self.shared(class) & !locked)
            .filter_map(|register| Some((register, self.holders[usize::from(register)]?)));
        let (register, value) = held
            .max_by_key(|&(_, it)| (self.state(it).home.is_some(), self.state(it).reads.last()))
            .expect("pinning leaves more registers than an instruction has sources");
        if self.state(value).home.is_none() {
            self.save(value, register);
        }
        self.give_up(value);
        register
    }

    fn hold(&mut self, value: Value, register: u8) {
        self.state_mut(value).register = Some(register);
        self.holders[usize::from(register)] = Some(value);
        self.occupied |= 1 << register;
    }

    fn give_up(&mut self, value: Value) {
        if let Some(register) = self.state_mut(value).register.take() {
            self.holders[usize::from(register)] = None;
            self.occupied &= !(1 << register);
        }
    }

    fn release_register(&mut self, value: Value) {
        if self.state(value).reads.is_empty() && !self.state(value).pinned {
            self.give_up(value);
        }
    }

    fn release_slot(&mut self, value: Value) {
        let State { home, lasting, reads, .. } = self.state_mut(value);
        if let Some(Home::Slot(slot)) = *home
            && reads.is_empty()
            && !*lasting
        {
            *home = None;
            self.free_slots.push(slot);
        }
    }

    fn new_slot(&mut self) -> Home {
        Home::Slot(self.free_slots.pop().unwrap_or_else(|| {
            let slot = self.spill_bytes;
            self.spill_bytes += self.machine.register_bytes();
            slot
        }))
    }

    fn home_address(&mut self, value: Value) -> Argument {
        match self.state(value).home.expect("a live value is in a register or in memory") {
            Home::Pool(offset) => Argument::at(Register::RIP, offset as isize),
            Home::Slot(offset) => Argument::at(Register::RSP, offset as isize),
            Home::Stream(element) => self.frame.address(element, &mut self.code),
        }
    }

    fn load(&mut self, value: Value, register: u8) {
        let definition = self.machine[value];
        let code = self.machine.load_code(definition.class, definition.bytes);
        let arguments = [argument(register, definition.bytes), self.home_address(value)];
        self.code.push(instruction(code, &arguments));
    }

    /// Writes a register to a value's slot.
    fn store(&mut self, value: Value, register: u8) {
        let definition = self.machine[value];
        let code = self.machine.store_code(definition.class, definition.bytes);
        let arguments = [self.home_address(value), argument(register, definition.bytes)];
        self.code.push(instruction(code, &arguments));
    }

    fn save(&mut self, value: Value, register: u8) {
        self.state_mut(value).home = Some(self.new_slot());
        self.store(value, register);
    }
}

/// For `a * b + c` at places 1 to 3: which of the orders 132, 213 and 231 overwrites one place
/// and can read another from memory, and the places of its two other operands.
fn fma_order(overwritten: usize, folded: Option<usize>) -> (usize, [usize; 2]) {
    match (overwritten, folded) {
        (3, Some(1)) => (2, [2, 1]),
        (3, _) => (2, [1, 2]),
        (factor, Some(3)) => (1, [3 - factor, 3]),
        (factor, _) => (0, [3, 3 - factor]),
    }
}
