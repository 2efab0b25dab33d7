//! The blocks of a loop, and the translation of each step within them.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, Block, BlockArg, InstBuilder, MemFlagsData, Value, types};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

use super::REGISTER_BYTES;
use super::memory::Streams;
use crate::codegen::vector_loop::{Operation, Register, Step, Stop, VectorLoop, ramp_byte};
use crate::lanes::{Primitive, Type};

/// More constants than this would only be spilled, so they are loaded where they are used.
const MOST_HOISTED_CONSTANTS: usize = if cfg!(target_arch = "x86_64") { 8 } else { 20 };

pub(super) struct Translator<'a> {
    pub builder: FunctionBuilder<'a>,
    pub body: &'a VectorLoop,
    pub streams: Streams,
    pub has_avx: bool,
    values: Vec<Option<Value>>,
    /// Constants that the current section has loaded for itself.
    local_constants: Vec<Register>,
    stop: Block,
}

/// Has `fill` write the blocks of `function`, given its arguments.
pub(super) fn translate(
    body: &VectorLoop,
    function: &mut ir::Function,
    isa: &dyn TargetIsa,
    fill: impl FnOnce(&mut Translator<'_>, &[Value]),
) {
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(function, &mut context);
    let (entry, stop) = (builder.create_block(), builder.create_block());
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let arguments = builder.block_params(entry).to_vec();
    let streams = Streams::new(arguments.first().copied(), body.streams.len());
    let values = vec![None; body.steps.len()];
    let has_avx =
        isa.isa_flags().iter().any(|it| it.name == "has_avx" && it.as_bool() == Some(true));
    let mut translator =
        Translator { builder, body, streams, has_avx, values, local_constants: vec![], stop };
    fill(&mut translator, &arguments);
    translator.builder.seal_all_blocks();
    translator.builder.finalize(isa.frontend_config());
}

impl Translator<'_> {
    pub fn loops(&mut self, [_, first_row, end_row, first_column, end_column, stop]: [Value; 6]) {
        let body = self.body;
        let [each_row, each_column, row_end, exit] = [(); 4].map(|()| self.builder.create_block());
        let is_constant = |&it: &Register| {
            matches!(body[it].operation, Operation::Compute(Primitive::Constant(_)))
        };
        let hoists =
            body.setup.iter().filter(|it| is_constant(it)).count() <= MOST_HOISTED_CONSTANTS;
        self.section(body.setup.iter().copied().filter(|it| hoists || !is_constant(it)));
        let last_column = self.builder.ins().iadd_imm_s(end_column, -(body.lanes as i64));
        self.streams.first_column = Some(first_column);
        self.builder.ins().jump(each_row, &[first_row.into()]);

        self.builder.switch_to_block(each_row);
        let row = self.builder.append_block_param(each_row, types::I64);
        self.start_row(row);
        let initial = body.carries.iter().map(|carry| self.value(carry.initial));
        let initial = arguments(first_column, initial);
        self.section(body.row_start.iter().copied());
        self.builder.ins().jump(each_column, &initial);

        self.builder.switch_to_block(each_column);
        let column = self.builder.append_block_param(each_column, types::I64);
        for carry in &body.carries {
            let ty = vector_type(body[carry.current].ty);
            self.values[carry.current.index()] =
                Some(self.builder.append_block_param(each_column, ty));
        }
        self.streams.column = Some(column);
        self.section(body.body.iter().copied());
        let next_column = self.builder.ins().iadd_imm_u(column, body.lanes as i64);
        let next_column = self.builder.ins().umin(next_column, last_column);
        let next = arguments(next_column, body.carries.iter().map(|carry| self.value(carry.next)));
        let more = self.builder.ins().icmp(IntCC::UnsignedLessThan, column, last_column);
        self.builder.ins().brif(more, each_column, &next, row_end, &[]);

        self.builder.switch_to_block(row_end);
        self.section(body.row_end.iter().copied());
        let next_row = self.builder.ins().iadd_imm_u(row, 1);
        let more = self.builder.ins().icmp(IntCC::UnsignedLessThan, next_row, end_row);
        self.builder.ins().brif(more, each_row, &[next_row.into()], exit, &[]);

        self.builder.switch_to_block(exit);
        self.finish(true);

        if body.body.iter().any(|&it| body[it].operation == Operation::StopIfAny) {
            self.start_stop_block();
            let flags = MemFlagsData::trusted();
            self.builder.ins().store(flags, row, stop, std::mem::offset_of!(Stop, row) as i32);
            self.builder.ins().store(
                flags,
                column,
                stop,
                std::mem::offset_of!(Stop, column) as i32,
            );
            self.finish(false);
        }
    }

    pub fn start_stop_block(&mut self) {
        self.builder.switch_to_block(self.stop);
        self.builder.set_cold_block(self.stop);
    }

    fn finish(&mut self, complete: bool) {
        let complete = self.builder.ins().iconst(types::I8, i64::from(complete));
        self.builder.ins().return_(&[complete]);
    }

    fn section(&mut self, registers: impl Iterator<Item = Register>) {
        registers.for_each(|register| self.step(register));
        for constant in self.local_constants.drain(..) {
            self.values[constant.index()] = None;
        }
    }

    pub fn step(&mut self, register: Register) {
        let step @ &Step { operation, ty, lanes, .. } = &self.body[register];
        let operands: Vec<Value> = step.operands.iter().map(|&it| self.value(it)).collect();
        let value = match operation {
            Operation::Compute(primitive) => self.compute(primitive, step, &operands),
            Operation::Load { stream, offset } => self.load(stream, offset, ty, lanes),
            Operation::Position { stream, offset } => self.position(stream, offset, lanes),
            Operation::ColumnsPassed => self.columns_passed(ty),
            Operation::Ramp(first) => {
                let bytes = std::array::from_fn(|byte| ramp_byte(first, ty, byte));
                self.vector_constant(vector_type(ty), u128::from_le_bytes(bytes))
            }
            Operation::Slide(first) => {
                let source = |byte| (byte + first * ty.bytes()) % REGISTER_BYTES;
                self.shuffle([operands[0]; 2], ty, source)
            }
            Operation::Join => {
                let source = |byte| if byte < 8 { byte } else { byte + 8 };
                self.shuffle([operands[0], operands[1]], ty, source)
            }
            Operation::Store { stream, offset } => {
                return self.store(stream, offset, ty, lanes, &operands);
            }
            Operation::StopIfAny => return self.stop_if_any(operands[0], ty.bytes() * lanes),
            Operation::Carried => return,
        };
        self.define(register, value);
    }

    pub fn define(&mut self, register: Register, value: Value) {
        self.values[register.index()] = Some(value);
    }

    pub fn value(&mut self, register: Register) -> Value {
        if self.values[register.index()].is_none() {
            self.step(register);
            self.local_constants.push(register);
        }
        self.values[register.index()].expect("only constants wait for their first use")
    }

    pub fn stop_if_any(&mut self, mut mask: Value, bytes: usize) {
        if bytes < REGISTER_BYTES {
            let ty = self.builder.func.dfg.value_type(mask);
            let in_use = self.vector_constant(ty, (1 << (8 * bytes)) - 1);
            mask = self.builder.ins().band(mask, in_use);
        }
        let any = self.builder.ins().vany_true(mask);
        self.stop_if(any);
    }

    pub fn stop_if(&mut self, condition: Value) {
        let onward = self.builder.create_block();
        self.builder.ins().brif(condition, self.stop, &[], onward, &[]);
        self.builder.switch_to_block(onward);
    }

    pub fn vector_constant(&mut self, ty: ir::Type, bits: u128) -> Value {
        let constant = self.builder.func.dfg.constants.insert(bits.to_le_bytes().as_slice().into());
        self.builder.ins().vconst(ty, constant)
    }

    pub fn bitcast(&mut self, value: Value, ty: ir::Type) -> Value {
        if self.builder.func.dfg.value_type(value) == ty {
            return value;
        }
        self.builder.ins().bitcast(
            ty,
            MemFlagsData::new().with_endianness(ir::Endianness::Little),
            value,
        )
    }

    /// A register of `ty` whose every byte is the `source` byte of the pair.
    pub fn shuffle(
        &mut self,
        pair: [Value; 2],
        ty: Type,
        source: impl Fn(usize) -> usize,
    ) -> Value {
        let [a, b] = pair.map(|value| self.bitcast(value, types::I8X16));
        let mask: Vec<u8> = (0..REGISTER_BYTES).map(|byte| source(byte) as u8).collect();
        let mask = self.builder.func.dfg.immediates.push(mask.into());
        let shuffled = self.builder.ins().shuffle(a, b, mask);
        self.bitcast(shuffled, vector_type(ty))
    }
}

fn arguments(column: Value, carried: impl Iterator<Item = Value>) -> Vec<BlockArg> {
    std::iter::once(column).chain(carried).map(BlockArg::from).collect()
}

pub(super) fn vector_type(ty: Type) -> ir::Type {
    match ty {
        Type::Float(32) => types::F32X4,
        Type::Float(_) => types::F64X2,
        _ => match ty.bits() {
            8 => types::I8X16,
            16 => types::I16X8,
            32 => types::I32X4,
            _ => types::I64X2,
        },
    }
}
