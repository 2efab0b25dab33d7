//! x86_64 instructions on numbered values, before registers are chosen.

use iced_x86::Code;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::encode::Argument;
use super::frame::Element;
use super::table::Opcode;
use crate::choice::Isa;
use crate::lanes::Type;

/// The contents of a vector or mask register. Only a [`Carry`] is assigned more than once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Value(u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The kind of register that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Class {
    Vector,
    /// One of AVX-512's `k` registers, with a bit for each lane.
    Mask,
}

/// A stretch of straight-line code, as in a [`VectorLoop`](super::VectorLoop).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Setup,
    RowStart,
    Body,
    RowEnd,
}

impl Part {
    pub const ALL: [Part; 4] = [Part::Setup, Part::RowStart, Part::Body, Part::RowEnd];
}

/// Memory that holds a value, so that it needs no register until an instruction insists.
#[derive(Clone, Copy, Debug)]
pub(super) enum Home {
    /// At this offset among the constants.
    Pool(usize),
    /// At this offset among the spills.
    Slot(usize),
    /// In an array. That lasts until the body's first store, which may overwrite it.
    Stream(Element),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Definition {
    pub class: Class,
    /// How many bytes a move must keep, and the most that may be read from its home.
    pub bytes: usize,
    pub part: Part,
    /// Where it is from the start, if no instruction computes it.
    pub home: Option<Home>,
    /// Where in its part the instruction that computes it was added.
    pub instruction: Option<usize>,
}

/// An operand, in the order of the encoding. A size is the bytes that the instruction touches.
#[derive(Clone, Copy, Debug)]
pub(super) enum Operand {
    Result(Value),
    Register(Value, usize),
    /// In a register or in memory. At most one of an instruction's goes to memory.
    Either(Value, usize),
    /// The mask register that picks the lanes to write.
    Predicate {
        mask: Value,
        zeroing: bool,
    },
    Element(Element),
    /// A general register, an immediate, or memory that they address.
    Fixed(Argument),
}

impl Operand {
    pub fn byte(byte: u8) -> Operand {
        Operand::Fixed(Argument::Byte(byte))
    }

    /// The value that it reads.
    pub fn source(self) -> Option<Value> {
        match self {
            Operand::Register(value, _)
            | Operand::Either(value, _)
            | Operand::Predicate { mask: value, .. } => Some(value),
            Operand::Result(_) | Operand::Element(_) | Operand::Fixed(_) => None,
        }
    }
}

/// How the allocator may reorder an instruction's sources, to put the one in memory last.
#[derive(Clone, Copy, Debug)]
pub(super) enum Freedom {
    None,
    Commutes,
    /// Commutes, if this predicate replaces the immediate.
    Mirrors(u8),
    /// `a * b + c`, which overwrites one of them. These are the orders 132, 213 and 231.
    Fma([Code; 3]),
    /// Any function of three that has this truth table. It overwrites one of them.
    Table(u8),
}

#[derive(Clone, Debug)]
pub(super) struct Instruction {
    pub code: Code,
    pub operands: SmallVec<[Operand; 4]>,
    pub freedom: Freedom,
}

impl Instruction {
    pub fn result(&self) -> Option<Value> {
        match self.operands.first() {
            Some(&Operand::Result(value)) => Some(value),
            _ => None,
        }
    }

    pub fn sources(&self) -> impl Iterator<Item = Value> {
        self.operands.iter().filter_map(|operand| operand.source())
    }
}

/// `current` takes `initial` after the row's start, and `next` after each round of the body.
#[derive(Clone, Copy, Debug)]
pub(super) struct Carry {
    pub current: Value,
    pub initial: Value,
    /// Never another carry's `current`, so the assignments may come in any order.
    pub next: Value,
}

pub(super) struct Machine {
    pub isa: Isa,
    /// The part that is being written.
    pub part: Part,
    pub parts: [Vec<Instruction>; 4],
    pub definitions: Vec<Definition>,
    pub carries: Vec<Carry>,
    /// The constants, each the size of a register.
    pub pool: Vec<u8>,
    constants: FxHashMap<(Class, [u8; 64]), Value>,
}

impl Machine {
    pub fn new(isa: Isa, expected_steps: usize) -> Machine {
        Machine {
            isa,
            part: Part::Setup,
            parts: [vec![], vec![], Vec::with_capacity(expected_steps), vec![]],
            definitions: Vec::with_capacity(2 * expected_steps),
            carries: vec![],
            pool: vec![],
            constants: FxHashMap::default(),
        }
    }

    pub fn register_bytes(&self) -> usize {
        if self.isa == Isa::Avx512 { 64 } else { 32 }
    }

    /// Whichever encoding of an instruction with one size this machine takes.
    pub fn encoding(&self, vex: Code, evex: Code) -> Code {
        if self.isa == Isa::Avx512 { evex } else { vex }
    }

    pub fn values(&self) -> impl Iterator<Item = Value> + use<> {
        (0..self.definitions.len() as u32).map(Value)
    }

    /// A value of the current part that no instruction defines.
    pub fn declare(&mut self, class: Class, bytes: usize, home: Option<Home>) -> Value {
        self.add(Definition { class, bytes, part: self.part, home, instruction: None })
    }

    fn add(&mut self, definition: Definition) -> Value {
        self.definitions.push(definition);
        Value(self.definitions.len() as u32 - 1)
    }

    /// The constant with these bytes.
    pub fn constant(&mut self, class: Class, byte_at: impl Fn(usize) -> u8) -> Value {
        let bytes = self.register_bytes();
        let contents = std::array::from_fn(|index| byte_at(index % bytes));
        if let Some(&known) = self.constants.get(&(class, contents)) {
            return known;
        }
        let home = Some(Home::Pool(self.pool.len()));
        self.pool.extend(&contents[..bytes]);
        let value =
            self.add(Definition { class, bytes, part: Part::Setup, home, instruction: None });
        self.constants.insert((class, contents), value);
        value
    }

    /// The result of an instruction. It leaves the body if its sources do not change there.
    pub fn define(
        &mut self,
        class: Class,
        bytes: usize,
        code: Code,
        sources: &[Operand],
        freedom: Freedom,
    ) -> Value {
        let earliest = |operand: &Operand| match (operand.source(), operand) {
            (Some(value), _) => self[value].part,
            (None, Operand::Fixed(Argument::Byte(_))) => Part::Setup,
            (None, _) => Part::Body,
        };
        let part = match self.part {
            Part::Body => sources.iter().map(earliest).max().unwrap_or(Part::Body),
            part => part,
        };
        let instruction = Some(self.parts[part as usize].len());
        let value = self.add(Definition { class, bytes, part, home: None, instruction });
        let mut operands = SmallVec::from_slice(&[Operand::Result(value)]);
        operands.extend_from_slice(sources);
        self.parts[part as usize].push(Instruction { code, operands, freedom });
        value
    }

    /// The vector that an instruction computes from sources in a fixed order.
    pub fn vector(&mut self, bytes: usize, code: Code, sources: &[Operand]) -> Value {
        self.define(Class::Vector, bytes, code, sources, Freedom::None)
    }

    /// A whole register of one lane.
    pub fn broadcast(&mut self, ty: Type, lane: Operand) -> Value {
        let opcode = match ty.bits() {
            8 => Opcode::shared(self.isa, Code::VEX_Vpbroadcastb_xmm_xmmm8),
            16 => Opcode::shared(self.isa, Code::VEX_Vpbroadcastw_xmm_xmmm16),
            32 => Opcode::shared(self.isa, Code::VEX_Vpbroadcastd_xmm_xmmm32),
            _ => Opcode::either(
                self.isa,
                Code::VEX_Vpbroadcastq_xmm_xmmm64,
                Code::EVEX_Vpbroadcastq_xmm_k1z_xmmm64,
            ),
        };
        let bytes = self.register_bytes();
        self.vector(bytes, opcode.at(bytes), &[lane])
    }

    /// A whole register of the low bits of a general register or a word of memory.
    pub fn spread(&mut self, ty: Type, scalar: Argument) -> Value {
        let code = self.encoding(Code::VEX_Vmovq_xmm_rm64, Code::EVEX_Vmovq_xmm_rm64);
        let low = self.vector(16, code, &[Operand::Fixed(scalar)]);
        self.broadcast(ty, Operand::Either(low, ty.bytes()))
    }

    /// Adds an instruction that defines no value.
    pub fn effect(&mut self, code: Code, operands: &[Operand]) {
        let operands = SmallVec::from_slice(operands);
        self.parts[self.part as usize].push(Instruction { code, operands, freedom: Freedom::None });
    }

    /// Adds an instruction on general registers.
    pub fn scalar(&mut self, code: Code, arguments: &[Argument]) {
        let operands: SmallVec<[_; 4]> = arguments.iter().copied().map(Operand::Fixed).collect();
        self.effect(code, &operands);
    }

    /// The instruction that reads `bytes` bytes into a register, and no others.
    pub fn load_code(&self, class: Class, bytes: usize) -> Code {
        let shared = |first| Opcode::shared(self.isa, first).at(bytes);
        match (class, bytes) {
            (Class::Mask, _) => Code::VEX_Kmovq_kr_km64,
            (_, 1) => shared(Code::VEX_Vpbroadcastb_xmm_xmmm8),
            (_, 2) => shared(Code::VEX_Vpbroadcastw_xmm_xmmm16),
            (_, 4) => self.encoding(Code::VEX_Vmovd_xmm_rm32, Code::EVEX_Vmovd_xmm_rm32),
            (_, 8) => self.encoding(Code::VEX_Vmovq_xmm_xmmm64, Code::EVEX_Vmovq_xmm_xmmm64),
            _ => shared(Code::VEX_Vmovups_xmm_xmmm128),
        }
    }

    /// The instruction that writes a whole register to memory.
    pub fn store_code(&self, class: Class, bytes: usize) -> Code {
        match class {
            Class::Vector => Opcode::shared(self.isa, Code::VEX_Vmovups_xmmm128_xmm).at(bytes),
            Class::Mask => Code::VEX_Kmovq_m64_kr,
        }
    }

    /// The instruction that copies one vector register to another.
    pub fn move_code(&self, bytes: usize) -> Code {
        Opcode::shared(self.isa, Code::VEX_Vmovaps_xmm_xmmm128).at(bytes)
    }

    /// Drops the instructions whose results nothing reads. Selection leaves some behind
    /// whenever a later step finds a shorter way to the same lanes.
    pub fn remove_dead_code(&mut self) {
        let mut needed = vec![false; self.definitions.len()];
        for carry in &self.carries {
            needed[carry.initial.index()] = true;
            needed[carry.next.index()] = true;
        }
        let is_live = |instruction: &Instruction, needed: &[bool]| {
            instruction.result().is_none_or(|value| needed[value.index()])
        };
        for instructions in self.parts.iter_mut().rev() {
            for instruction in instructions.iter().rev() {
                if is_live(instruction, &needed) {
                    instruction.sources().for_each(|value| needed[value.index()] = true);
                }
            }
            instructions.retain(|instruction| is_live(instruction, &needed));
        }
    }

    /// What the carries are assigned after `part`: each carry, and its new value.
    pub fn assignments(&self, part: Part) -> impl DoubleEndedIterator<Item = (Value, Value)> {
        self.carries.iter().filter_map(move |carry| match part {
            Part::RowStart => Some((carry.current, carry.initial)),
            Part::Body => Some((carry.current, carry.next)),
            Part::Setup | Part::RowEnd => None,
        })
    }

    /// Each value that `part` reads, with the position of the reader, from last to first.
    pub fn reads(&self, part: Part) -> impl Iterator<Item = (Value, usize)> {
        let instructions = &self.parts[part as usize];
        let assigned = self.assignments(part).map(|(_, value)| (value, instructions.len()));
        assigned.chain(instructions.iter().enumerate().rev().flat_map(|(position, instruction)| {
            instruction.sources().map(move |value| (value, position))
        }))
    }
}

impl std::ops::Index<Value> for Machine {
    type Output = Definition;

    fn index(&self, value: Value) -> &Definition {
        &self.definitions[value.index()]
    }
}
