//! Instructions on real registers, and their bytes.

use iced_x86::{Code, Encoder, Instruction, MemoryOperand, OpKind, Register};

use super::{Assembly, Unsupported};

/// An operand that is ready to encode.
#[derive(Clone, Copy, Debug)]
pub(super) enum Argument {
    Register(Register),
    /// Relative to `rip`, the displacement is an offset among the constants.
    Memory(MemoryOperand),
    Byte(u8),
    /// Sign-extended to 64 bits.
    Integer(i32),
    /// The offset of an instruction that is already encoded.
    Label(usize),
    /// The way out for a rare lane.
    Stop,
}

impl Argument {
    /// The memory at `base + index * scale + displacement`.
    pub fn indexed(base: Register, index: Register, scale: usize, displacement: isize) -> Argument {
        let size = u32::from(displacement != 0 || base == Register::RIP);
        let (scale, displacement) = (scale as u32, displacement as i64);
        let memory =
            MemoryOperand::with_base_index_scale_displ_size(base, index, scale, displacement, size);
        Argument::Memory(memory)
    }

    /// The memory at `base + displacement`.
    pub fn at(base: Register, displacement: isize) -> Argument {
        Argument::indexed(base, Register::None, 1, displacement)
    }
}

pub(super) fn instruction(code: Code, arguments: &[Argument]) -> Instruction {
    let mut instruction = Instruction::with(code);
    for (place, &argument) in (0..).zip(arguments) {
        let kind = match argument {
            Argument::Register(register) => {
                instruction.set_op_register(place, register);
                OpKind::Register
            }
            Argument::Memory(memory) => {
                instruction.set_memory_base(memory.base);
                instruction.set_memory_index(memory.index);
                instruction.set_memory_index_scale(memory.scale);
                instruction.set_memory_displ_size(memory.displ_size);
                instruction.set_memory_displacement64(memory.displacement as u64);
                OpKind::Memory
            }
            Argument::Byte(byte) => {
                instruction.set_immediate8(byte);
                OpKind::Immediate8
            }
            Argument::Integer(integer) => {
                instruction.set_immediate32to64(integer.into());
                OpKind::Immediate32to64
            }
            Argument::Label(offset) => {
                instruction.set_near_branch64(offset as u64);
                OpKind::NearBranch64
            }
            Argument::Stop => OpKind::NearBranch64,
        };
        instruction.set_op_kind(place, kind);
    }
    instruction
}

/// The recommended no-op of each length.
const NO_OPS: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

const BREAKPOINT: u8 = 0xcc;

/// Encodes in one pass. The constants and the stop come last, so a reference to either is
/// encoded as if it were at offset 0, and moved at the end.
pub(super) struct Writer {
    encoder: Encoder,
    length: usize,
    pool_references: Vec<usize>,
    stop_references: Vec<usize>,
    stop: usize,
    error: Option<Unsupported>,
}

impl Writer {
    pub fn new() -> Writer {
        Writer {
            encoder: Encoder::new(64),
            length: 0,
            pool_references: vec![],
            stop_references: vec![],
            stop: 0,
            error: None,
        }
    }

    pub fn label(&self) -> Argument {
        Argument::Label(self.length)
    }

    pub fn emit(&mut self, code: Code, arguments: &[Argument]) {
        self.extend(&[instruction(code, arguments)]);
    }

    pub fn extend(&mut self, instructions: &[Instruction]) {
        for instruction in instructions {
            let start = self.length;
            match self.encoder.encode(instruction, start as u64) {
                Ok(length) => self.length += length,
                Err(error) => {
                    let reason = format!("{:?} cannot be encoded: {error}", instruction.code());
                    self.error = Some(Unsupported(reason));
                }
            }
            if instruction.memory_base() == Register::RIP {
                let displacement = self.encoder.get_constant_offsets().displacement_offset();
                self.pool_references.push(start + displacement);
            }
            // No label is at offset 0, where the prologue is.
            if instruction.op0_kind() == OpKind::NearBranch64 && instruction.near_branch64() == 0 {
                self.stop_references.push(self.length - 4);
            }
        }
    }

    pub fn align(&mut self, boundary: usize) {
        let end = self.length.next_multiple_of(boundary);
        while self.length < end {
            let no_op = NO_OPS[(end - self.length).min(NO_OPS.len()) - 1];
            no_op.iter().for_each(|&byte| self.encoder.write_u8(byte));
            self.length += no_op.len();
        }
    }

    /// Puts [`Argument::Stop`] here, and tells whether anything jumps to it.
    pub fn place_stop(&mut self) -> bool {
        self.stop = self.length;
        !self.stop_references.is_empty()
    }

    pub fn finish(mut self, pool: &[u8]) -> Result<Assembly, Unsupported> {
        if let Some(error) = self.error {
            return Err(error);
        }
        let mut bytes = self.encoder.take_buffer();
        let pool_start = self.length.next_multiple_of(64);
        for (references, distance) in
            [(self.pool_references, pool_start), (self.stop_references, self.stop)]
        {
            for offset in references {
                let field = &mut bytes[offset..offset + 4];
                let moved = bytemuck::pod_read_unaligned::<i32>(field) + distance as i32;
                field.copy_from_slice(&moved.to_le_bytes());
            }
        }
        bytes.resize(pool_start, BREAKPOINT);
        bytes.extend(pool);
        Ok(Assembly { bytes, code_length: self.length })
    }
}
