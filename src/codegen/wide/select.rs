//! Turns the steps of a loop into instructions, by the recipes in the table.

use iced_x86::{Code, Register as General};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::encode::Argument;
use super::frame::{Element, Frame, R11, RAX};
use super::machine::Operand::{Either, Fixed, Predicate};
use super::machine::{Carry, Class, Freedom, Home, Machine, Operand, Part, Value};
use super::table::{self, Opcode, Recipe};
use super::{Tuning, Unsupported};
use crate::choice::Isa;
use crate::codegen::vector_loop::{Operation, Register, Step, VectorLoop, ramp_byte};
use crate::lanes::{Access, Primitive, Type};

pub(super) struct Selector<'a> {
    pub body: &'a VectorLoop,
    pub frame: &'a Frame<'a>,
    pub tuning: Tuning,
    pub machine: Machine,
    /// The value of each step so far.
    values: Vec<Option<Value>>,
    /// How many steps and carries read each step.
    pub readers: Vec<u32>,
    /// The groups of 16 bytes that this part has moved to the low end of a register.
    pub groups: FxHashMap<(Value, usize), Value>,
    /// The pointer of each stream that this part has put in every lane.
    pub pointers: FxHashMap<usize, Value>,
    /// For a packed value: the pack's own output, and how many bytes stay together in it.
    pub unsorted: FxHashMap<Value, (Value, usize)>,
    /// The blocks of paired streams that the body has loaded, by their size.
    pub blocks: FxHashMap<(Element, usize), Value>,
    /// Whether lanes stay in the order that parting a pair deals them, which pairing undoes.
    pub stays_dealt: bool,
}

pub(super) fn select<'a>(
    body: &'a VectorLoop,
    frame: &'a Frame,
    isa: Isa,
    tuning: Tuning,
) -> Result<Machine, Unsupported> {
    let mut selector = Selector {
        body,
        frame,
        tuning,
        machine: Machine::new(isa, body.steps.len()),
        values: vec![None; body.steps.len()],
        readers: readers(body),
        groups: FxHashMap::default(),
        pointers: FxHashMap::default(),
        unsorted: FxHashMap::default(),
        blocks: FxHashMap::default(),
        stays_dealt: moves_only_like_pairs(body),
    };
    let parts = [&body.setup, &body.row_start, &body.body, &body.row_end];
    for (part, steps) in Part::ALL.into_iter().zip(parts) {
        selector.machine.part = part;
        selector.groups.clear();
        selector.pointers.clear();
        match part {
            Part::Body => selector.loop_body()?,
            _ => steps.iter().try_for_each(|&register| selector.step(register))?,
        }
    }
    selector.machine.remove_dead_code();
    Ok(selector.machine)
}

fn readers(body: &VectorLoop) -> Vec<u32> {
    let mut readers = vec![0; body.steps.len()];
    let operands = body.steps.iter().flat_map(|step| &step.operands);
    operands.chain(body.carries.iter().map(|it| &it.next)).for_each(|it| readers[it.index()] += 1);
    readers
}

/// Whether all that differs from lane to lane is loaded and stored in pairs, in pieces of one shape.
fn moves_only_like_pairs(body: &VectorLoop) -> bool {
    let mut shapes = body.body.iter().filter_map(|&register| {
        let Step { operation, ty, lanes, .. } = body[register];
        let (Operation::Load { stream, .. }
        | Operation::Store { stream, .. }
        | Operation::Position { stream, .. }) = operation
        else {
            return None;
        };
        let is_pair = matches!(body.streams[stream], Access::Paired(_) | Access::Second(_));
        Some(is_pair.then_some((ty.bytes(), lanes)))
    });
    let first = shapes.next().flatten();
    body.carries.is_empty() && first.is_some() && shapes.all(|shape| shape == first)
}

/// The bytes of the smallest register that holds `lanes` lanes.
pub(super) fn register_size(ty: Type, lanes: usize) -> usize {
    (lanes * ty.bytes()).max(16)
}

impl Selector<'_> {
    pub fn value(&self, register: Register) -> Value {
        self.values[register.index()].expect("a step comes after its operands")
    }

    pub fn class(&self, ty: Type) -> Class {
        match (ty, self.machine.isa) {
            (Type::Mask(_), Isa::Avx512) => Class::Mask,
            _ => Class::Vector,
        }
    }

    /// A load is put off until its lanes are needed, and an output may be an input too. So the
    /// stores go last, after everything that they or the carries need has been read.
    fn loop_body(&mut self) -> Result<(), Unsupported> {
        let body = self.body;
        self.prefetch();
        let mut tests = self.plan_tests();
        let mut stores = vec![];
        for &register in &body.body {
            match body[register].operation {
                Operation::Store { .. } => stores.push(register),
                Operation::StopIfAny => self.merge_test(&body[register], &mut tests),
                _ => self.step(register)?,
            }
        }

        let carried: FxHashSet<_> = body.carries.iter().map(|it| self.value(it.current)).collect();
        for carry in &body.carries {
            let mut next = self.settle(carry.next);
            if carried.contains(&next) {
                next = self.copy(next);
            }
            let (current, initial) = (self.value(carry.current), self.value(carry.initial));
            self.machine.carries.push(Carry { current, initial, next });
        }
        stores.iter().flat_map(|&store| &body[store].operands).for_each(|&it| _ = self.settle(it));
        stores.iter().try_for_each(|&store| self.step(store))?;
        for (carry, assigned) in body.carries.iter().zip(&self.machine.carries) {
            self.values[carry.next.index()] = Some(assigned.current);
        }
        Ok(())
    }

    /// The value of a step, which from now on does not depend on what an array holds.
    fn settle(&mut self, register: Register) -> Value {
        if let Some(Home::Stream(_)) = self.machine[self.value(register)].home {
            self.values[register.index()] = Some(self.copy(self.value(register)));
        }
        self.value(register)
    }

    fn copy(&mut self, value: Value) -> Value {
        let bytes = self.machine[value].bytes.max(16);
        let code = self.machine.load_code(Class::Vector, bytes);
        self.machine.vector(bytes, code, &[Either(value, bytes)])
    }

    fn step(&mut self, register: Register) -> Result<(), Unsupported> {
        let step = &self.body[register];
        let &Step { ty, lanes, .. } = step;
        let operands: SmallVec<[_; 3]> = step.operands.iter().map(|&it| self.value(it)).collect();
        let value = match step.operation {
            Operation::Compute(Primitive::Constant(bits)) => {
                let lane = bits.to_le_bytes();
                self.machine.constant(self.class(ty), |index| lane[index & (ty.bytes() - 1)])
            }
            Operation::ColumnsPassed => self.columns_passed(ty),
            Operation::Ramp(first) => {
                self.machine.constant(Class::Vector, |byte| ramp_byte(first, ty, byte))
            }
            Operation::Compute(primitive) => self.compute(primitive, step, &operands)?,
            Operation::Load { stream, offset } => self.load(stream, offset, ty, lanes),
            Operation::Position { stream, offset } => self.position(stream, offset, lanes),
            Operation::Slide(first) if self.class(ty) == Class::Mask => {
                let sources = [Operand::Register(operands[0], 0), Operand::byte(first as u8)];
                self.mask(Code::VEX_Kshiftrq_kr_kr_imm8, &sources)
            }
            Operation::Slide(first) => {
                self.slide(operands[0], first * ty.bytes(), lanes * ty.bytes())
            }
            Operation::Join => self.join(&operands, lanes * ty.bytes()),
            Operation::Carried => {
                self.machine.declare(Class::Vector, register_size(ty, lanes), None)
            }
            Operation::Store { stream, offset } => {
                self.store(stream, offset, ty, lanes, &operands);
                return Ok(());
            }
            Operation::StopIfAny => {
                return Err(Unsupported("it tests for rare lanes outside its loop".into()));
            }
        };
        self.values[register.index()] = Some(value);
        Ok(())
    }

    fn compute(
        &mut self,
        primitive: Primitive,
        step: &Step,
        operands: &[Value],
    ) -> Result<Value, Unsupported> {
        let &Step { ty, lanes, .. } = step;
        let from = step.operands.first().map_or(ty, |&operand| self.body[operand].ty);
        let isa = self.machine.isa;
        let recipe = match (table::recipe(primitive, from, ty, isa), primitive) {
            (_, Primitive::Call(routine)) => {
                return Err(Unsupported(format!("it calls {}", routine.name)));
            }
            (_, Primitive::Callback(_)) => return Err(Unsupported("it calls the host".into())),
            (Some(Recipe::Leaf) | None, _) => {
                return Err(Unsupported(format!("{isa} has no {primitive:?} from {from} to {ty}")));
            }
            (Some(recipe), _) => recipe,
        };
        let (class, bytes) = (self.class(ty), register_size(ty, lanes));
        let predicated = match (primitive, class) {
            (Primitive::And | Primitive::Or | Primitive::AndNot, Class::Vector) => {
                self.masked_move(primitive, step)
            }
            (Primitive::And, Class::Mask) => self.masked_comparison(operands[0], operands[1]),
            _ => None,
        };
        if let Some(value) = predicated.or_else(|| self.ternary(step)) {
            return Ok(value);
        }

        let either = |place: usize| Either(operands[place], bytes);
        let register = |place: usize| Operand::Register(operands[place], bytes);
        let mut define = |opcode: Opcode, sources: &[Operand], freedom| {
            self.machine.define(class, bytes, opcode.at(bytes), sources, freedom)
        };
        Ok(match recipe {
            Recipe::Leaf | Recipe::Same => operands[0],
            Recipe::Binary(opcode) => define(opcode, &[register(0), either(1)], Freedom::None),
            Recipe::Flipped(opcode) => define(opcode, &[register(1), either(0)], Freedom::None),
            Recipe::Commutative(opcode) => {
                define(opcode, &[either(0), either(1)], Freedom::Commutes)
            }
            Recipe::Compare(opcode, [predicate, mirrored]) => {
                let sources = [either(0), either(1), Operand::byte(predicate)];
                define(opcode, &sources, Freedom::Mirrors(mirrored))
            }
            Recipe::Fma(orders) => {
                let freedom = Freedom::Fma(orders.map(|opcode| opcode.at(bytes)));
                define(orders[0], &[either(0), either(1), either(2)], freedom)
            }
            Recipe::Blend(opcode) => {
                let predicate = Predicate { mask: operands[0], zeroing: false };
                let mask = if isa == Isa::Avx512 { predicate } else { register(0) };
                define(opcode, &[register(2), either(1), mask], Freedom::None)
            }
            Recipe::Scale { convert, scale } => {
                let exponent = define(convert, &[either(1)], Freedom::None);
                define(scale, &[register(0), Either(exponent, bytes)], Freedom::None)
            }
            Recipe::ShiftWords(opcode) => {
                let widen = Code::VEX_Vpmovzxwq_xmm_xmmm32;
                let count = self.machine.vector(16, widen, &[Either(operands[1], 4)]);
                self.machine.vector(bytes, opcode.at(bytes), &[register(0), Either(count, 16)])
            }
            Recipe::Unary(opcode, immediate) => {
                self.unary(opcode, Either, operands[0], immediate, [from, ty], lanes)
            }
            Recipe::UnaryInRegister(opcode, immediate) => {
                self.unary(opcode, Operand::Register, operands[0], immediate, [from, ty], lanes)
            }
            Recipe::WholeProducts(opcode) => {
                let even = [operands[0], operands[1]];
                let odd = even.map(|value| self.odd_words(value, bytes));
                let products = [even, odd].map(|factors| {
                    let sources = factors.map(|factor| Either(factor, bytes));
                    self.machine.define(class, bytes, opcode.at(bytes), &sources, Freedom::Commutes)
                });
                self.interleave_odd_words(products, bytes)
            }
            Recipe::RoundToHalf => {
                let [single, half] = [Type::Float(32), Type::Int(16)];
                let narrow = Opcode::shared(isa, Code::VEX_Vcvtps2ph_xmmm64_xmm_imm8);
                let widen = Opcode::shared(isa, Code::VEX_Vcvtph2ps_xmm_xmmm64);
                let mode = Some(table::NEAREST);
                let bits =
                    self.unary(narrow, Operand::Register, operands[0], mode, [single, half], lanes);
                self.unary(widen, Either, bits, None, [half, single], lanes)
            }
            Recipe::Pack(opcode, immediate) => {
                self.pack(opcode, immediate, operands, lanes * ty.bytes())
            }
            // The first operand of a narrowing may already have every lane.
            Recipe::MaskLogic(_) if from != ty && lanes * from.bytes() <= 64 => operands[0],
            Recipe::MaskLogic(code) => self.mask(code, &[register(1), register(0)]),
            Recipe::MaskSelect => {
                let set = self.mask(Code::VEX_Kandq_kr_kr_kr, &[register(0), register(1)]);
                let clear = self.mask(Code::VEX_Kandnq_kr_kr_kr, &[register(0), register(2)]);
                self.mask(Code::VEX_Korq_kr_kr_kr, &[set, clear].map(|it| Operand::Register(it, 0)))
            }
            Recipe::SwapBytes => self.permute(operands[0], bytes, |byte| byte ^ (ty.bytes() - 1)),
            Recipe::ScalarDivide => self.divide(operands[0], operands[1], lanes),
        })
    }

    /// An instruction with one source. The wider of the two types sets its size.
    fn unary(
        &mut self,
        opcode: Opcode,
        source: fn(Value, usize) -> Operand,
        operand: Value,
        immediate: Option<u8>,
        [from, to]: [Type; 2],
        lanes: usize,
    ) -> Value {
        let widest = from.bytes().max(to.bytes());
        let lanes = lanes.max(16 / widest);
        let mut sources = SmallVec::<[_; 2]>::from_slice(&[source(operand, lanes * from.bytes())]);
        sources.extend(immediate.map(Operand::byte));
        let (class, code) = (self.class(to), opcode.at(lanes * widest));
        self.machine.define(class, register_size(to, lanes), code, &sources, Freedom::None)
    }

    fn divide(&mut self, dividends: Value, divisors: Value, lanes: usize) -> Value {
        let edx = Argument::Register(General::EDX);
        self.assemble_lanes(Type::Int(64), lanes, |selector, lane| {
            // Reloading a vector may overwrite `r11`, so the divisor comes last.
            selector.extract_lane(dividends, Type::Int(64), lane, Fixed(RAX));
            selector.extract_lane(divisors, Type::Int(64), lane, Fixed(R11));
            let machine = &mut selector.machine;
            // A zero becomes a one, so that nothing traps even in a lane that is discarded.
            machine.scalar(Code::Cmp_rm64_imm32, &[R11, Argument::Integer(1)]);
            machine.scalar(Code::Adc_rm64_imm32, &[R11, Argument::Integer(0)]);
            machine.scalar(Code::Xor_r32_rm32, &[edx, edx]);
            machine.scalar(Code::Div_rm64, &[R11]);
            RAX
        })
    }
}
