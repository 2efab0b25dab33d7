//! The general registers, the stack frame, and the loops around the vector code.
//!
//! | Register | Holds |
//! |---|---|
//! | `rdi` | The cursors |
//! | `rsi` | The row |
//! | `rcx` | The column less that of the last round, so that it counts up to zero |
//! | `rax`, `rdx` | Scratch within one step |
//! | `r11` | Scratch within one instruction |
//! | `r8` to `r10`, `rbx`, `r12` to `r15` | The first eight streams' pointers, and in any that are left, what moves them to the next row |
//!
//! Below `rbp` lie the other arguments, the saved registers and the other streams' pointers.
//! The spills run up from `rsp`, which is then aligned to 64 bytes.

use std::mem::offset_of;

use iced_x86::{Code, Instruction, Register};

use super::Unsupported;
use super::allocate::Allocation;
use super::encode::{Argument, Writer, instruction};
use crate::codegen::code::MAX_FRAME_BYTES;
use crate::codegen::vector_loop::{Cursor, Operation, Stop, VectorLoop};
use crate::lanes::Access;

pub(super) const RAX: Argument = Argument::Register(Register::RAX);
pub(super) const EAX: Argument = Argument::Register(Register::EAX);
pub(super) const RDX: Argument = Argument::Register(Register::RDX);
pub(super) const R11: Argument = Argument::Register(Register::R11);
const RSP: Argument = Argument::Register(Register::RSP);
const RBP: Argument = Argument::Register(Register::RBP);
const ROW: Argument = Argument::Register(Register::RSI);
pub(super) const INDEX: Argument = Argument::Register(Register::RCX);

/// The registers for pointers. All from [`FIRST_SAVED`] on are the caller's.
const POINTERS: [Register; 8] = {
    use Register::*;
    [R8, R9, R10, RBX, R12, R13, R14, R15]
};
const FIRST_SAVED: usize = 3;

/// The words at the top of the frame.
const END_ROW: usize = 0;
const LAST_COLUMN: usize = 1;
const STOP: usize = 2;
const FIRST_INDEX: usize = 3;
const ARGUMENT_WORDS: usize = 4;

/// Half a page, so that no rounding of `rsp` can step over a guard page.
const PROBE_BYTES: usize = 2048;

/// Memory this many bytes past a stream's element in the current column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Element {
    pub stream: usize,
    pub displacement: isize,
}

impl Element {
    pub fn after(self, bytes: usize) -> Element {
        Element { displacement: self.displacement + bytes as isize, ..self }
    }
}

/// How a stream's pointer follows the columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Walk {
    /// It stays at the last round's column, and the index is scaled by this size.
    Indexed(usize),
    /// It moves by this many bytes for each column.
    Stepping(isize),
    /// It moves by the cursor's stride.
    Strided,
}

#[derive(Clone, Copy, Debug)]
struct Pointer {
    walk: Walk,
    /// A register, or a word of the frame.
    place: Argument,
    /// A register, or the cursor's field.
    row_stride: Argument,
}

pub(super) struct Frame<'a> {
    body: &'a VectorLoop,
    /// For each stream that the loop walks along.
    pointers: Vec<Option<Pointer>>,
    /// The pointers and all else that took one of [`POINTERS`].
    pointer_count: usize,
    pub first_index: Argument,
}

fn word(index: usize) -> Argument {
    Argument::at(Register::RBP, -8 * (index as isize + 1))
}

/// The word that keeps the caller's register for this pointer, or else the pointer itself.
fn pointer_word(pointer: usize) -> Argument {
    word(ARGUMENT_WORDS + pointer - FIRST_SAVED)
}

fn cursor_field(stream: usize, offset: usize) -> Argument {
    Argument::at(Register::RDI, (stream * size_of::<Cursor>() + offset) as isize)
}

fn row_stride(stream: usize) -> Argument {
    cursor_field(stream, offset_of!(Cursor, row_stride))
}

pub(super) fn column_stride(stream: usize) -> Argument {
    cursor_field(stream, offset_of!(Cursor, column_stride))
}

/// Puts the address of column 0 of the current row in a register.
fn row_address(register: Argument, stream: usize) -> [Instruction; 3] {
    let address = cursor_field(stream, offset_of!(Cursor, address));
    [
        instruction(Code::Mov_r64_rm64, &[register, row_stride(stream)]),
        instruction(Code::Imul_r64_rm64, &[register, ROW]),
        instruction(Code::Add_r64_rm64, &[register, address]),
    ]
}

impl<'a> Frame<'a> {
    pub fn new(body: &'a VectorLoop) -> Frame<'a> {
        let mut frame = Frame {
            body,
            pointers: vec![None; body.streams.len()],
            pointer_count: 0,
            first_index: word(FIRST_INDEX),
        };
        for step in &body.steps {
            let (stream, access) = match step.operation {
                Operation::Load { stream, .. } | Operation::Store { stream, .. } => {
                    (body.leader(stream), body.streams[stream])
                }
                Operation::Position { stream, .. } => (stream, Access::Strided),
                _ => continue,
            };
            let walk = match access {
                Access::Fixed | Access::Row => continue,
                Access::Dense => Walk::Indexed(step.ty.bytes()),
                Access::Reversed => Walk::Stepping(-(step.ty.bytes() as isize)),
                Access::Alternate | Access::Paired(_) | Access::Second(_) => {
                    Walk::Stepping(2 * step.ty.bytes() as isize)
                }
                Access::Spaced(spacing) => Walk::Stepping((spacing * step.ty.bytes()) as isize),
                Access::Strided => Walk::Strided,
            };
            frame.pointers[stream].get_or_insert_with(|| {
                let number = frame.pointer_count;
                frame.pointer_count += 1;
                let register = POINTERS.get(number).copied().map(Argument::Register);
                Pointer {
                    walk,
                    place: register.unwrap_or_else(|| pointer_word(number)),
                    row_stride: row_stride(stream),
                }
            });
        }
        // Loads between two rows queue behind those of the first, and hold up those of the second.
        let strides = frame.pointers.iter_mut().flatten().map(|pointer| &mut pointer.row_stride);
        let spare = POINTERS.iter().skip(frame.pointer_count);
        for (place, &register) in std::iter::once(&mut frame.first_index).chain(strides).zip(spare)
        {
            *place = Argument::Register(register);
            frame.pointer_count += 1;
        }
        frame
    }

    /// What holds the address of a strided stream's element in the current column.
    pub fn pointer(&self, stream: usize) -> Argument {
        self.pointers[stream].expect("a strided stream has a pointer").place
    }

    /// The operand for an element. It holds for one instruction after those added to `code`.
    pub fn address(&self, element: Element, code: &mut Vec<Instruction>) -> Argument {
        let Element { stream, displacement } = element;
        let pointer = self.pointers[stream];
        let mut base = Register::R11;
        match pointer.map(|pointer| pointer.place) {
            Some(Argument::Register(register)) => base = register,
            Some(word) => code.push(instruction(Code::Mov_r64_rm64, &[R11, word])),
            None if self.body.streams[stream] == Access::Row => {
                code.extend(row_address(R11, stream));
            }
            None => {
                let address = cursor_field(stream, offset_of!(Cursor, address));
                code.push(instruction(Code::Mov_r64_rm64, &[R11, address]));
            }
        }
        match pointer.map(|pointer| pointer.walk) {
            Some(Walk::Indexed(size)) => Argument::indexed(base, Register::RCX, size, displacement),
            _ => Argument::at(base, displacement),
        }
    }

    fn walks(&self) -> impl Iterator<Item = (usize, Pointer)> {
        self.pointers.iter().enumerate().filter_map(|(stream, &pointer)| Some((stream, pointer?)))
    }

    fn saved_registers(&self) -> impl Iterator<Item = (Argument, Argument)> {
        (FIRST_SAVED..self.pointer_count.min(POINTERS.len()))
            .map(|pointer| (Argument::Register(POINTERS[pointer]), pointer_word(pointer)))
    }

    /// The whole function.
    pub fn surround(&self, allocation: &Allocation) -> Result<Writer, Unsupported> {
        let [setup, row_start, body, row_end] = &allocation.parts;
        let mut code = Writer::new();
        self.enter(&mut code, allocation.spill_bytes)?;
        code.extend(setup);

        let rows = code.label();
        code.extend(row_start);
        code.align(32);
        let columns = code.label();
        code.extend(body);
        self.next_columns(&mut code);
        code.emit(Code::Jle_rel32_64, &[columns]);
        self.back_to_last_round(&mut code);
        code.emit(Code::Jne_rel32_64, &[columns]);
        code.extend(row_end);
        self.next_row(&mut code);
        code.emit(Code::Cmp_r64_rm64, &[ROW, word(END_ROW)]);
        code.emit(Code::Jb_rel32_64, &[rows]);

        code.emit(Code::Mov_r8_imm8, &[Argument::Register(Register::AL), Argument::Byte(1)]);
        let exit = code.label();
        for (register, word) in self.saved_registers() {
            code.emit(Code::Mov_r64_rm64, &[register, word]);
        }
        code.emit(Code::VEX_Vzeroupper, &[]);
        code.emit(Code::Leaveq, &[]);
        code.emit(Code::Retnq, &[]);

        if code.place_stop() {
            let field = |offset| Argument::at(Register::RAX, offset as isize);
            code.emit(Code::Mov_r64_rm64, &[RAX, word(STOP)]);
            code.emit(Code::Add_r64_rm64, &[INDEX, word(LAST_COLUMN)]);
            code.emit(Code::Mov_rm64_r64, &[field(offset_of!(Stop, row)), ROW]);
            code.emit(Code::Mov_rm64_r64, &[field(offset_of!(Stop, column)), INDEX]);
            code.emit(Code::Xor_r32_rm32, &[EAX, EAX]);
            code.emit(Code::Jmp_rel32_64, &[exit]);
        }
        Ok(code)
    }

    /// Builds the frame, and aims the pointers at the first row.
    fn enter(&self, code: &mut Writer, spill_bytes: usize) -> Result<(), Unsupported> {
        let mut rest = spill_bytes + 8 * self.pointer_count.saturating_sub(POINTERS.len());
        if rest > MAX_FRAME_BYTES {
            let limit = MAX_FRAME_BYTES >> 10;
            return Err(Unsupported(format!("it needs more than {limit} KiB of stack")));
        }
        let [last_column, stop] = [Register::R8, Register::R9].map(Argument::Register);
        code.emit(Code::Push_r64, &[RBP]);
        code.emit(Code::Mov_r64_rm64, &[RBP, RSP]);
        code.emit(Code::Sub_rm64_imm32, &[last_column, Argument::Integer(self.body.lanes as i32)]);
        code.emit(Code::Sub_r64_rm64, &[INDEX, last_column]);
        let saved = self.saved_registers().map(|(register, _)| register);
        for register in [RDX, last_column, stop, INDEX].into_iter().chain(saved) {
            code.emit(Code::Push_r64, &[register]);
        }
        while rest > 0 {
            let bytes = rest.min(PROBE_BYTES);
            rest -= bytes;
            code.emit(Code::Sub_rm64_imm32, &[RSP, Argument::Integer(bytes as i32)]);
            if rest > 0 {
                code.emit(Code::Mov_rm64_r64, &[Argument::at(Register::RSP, 0), RAX]);
            }
        }
        if spill_bytes > 0 {
            code.emit(Code::And_rm64_imm32, &[RSP, Argument::Integer(-64)]);
        }

        code.emit(Code::Mov_r64_rm64, &[RDX, last_column]);
        for (stream, Pointer { walk, place, row_stride: stride }) in self.walks() {
            let sum =
                if let Argument::Register(register) = place { register } else { Register::RAX };
            let sum_register = Argument::Register(sum);
            code.extend(&row_address(sum_register, stream));
            if let Walk::Indexed(size) = walk {
                let end = Argument::indexed(sum, Register::RDX, size, 0);
                code.emit(Code::Lea_r64_m, &[sum_register, end]);
            } else {
                let first_column = Argument::indexed(Register::RDX, Register::RCX, 1, 0);
                code.emit(Code::Lea_r64_m, &[R11, first_column]);
                columns_to_bytes(code, stream, walk);
                code.emit(Code::Add_r64_rm64, &[sum_register, R11]);
            }
            if sum == Register::RAX {
                code.emit(Code::Mov_rm64_r64, &[place, RAX]);
            }
            if let Argument::Register(_) = stride {
                code.emit(Code::Mov_r64_rm64, &[stride, row_stride(stream)]);
            }
        }
        if let Argument::Register(_) = self.first_index {
            code.emit(Code::Mov_r64_rm64, &[self.first_index, INDEX]);
        }
        Ok(())
    }

    /// Moves on by one round, and sets the flags by the new index.
    fn next_columns(&self, code: &mut Writer) {
        let lanes = self.body.lanes;
        for (stream, Pointer { walk, place, .. }) in self.walks() {
            match walk {
                Walk::Indexed(_) => {}
                Walk::Stepping(stride) => {
                    let bytes = Argument::Integer((lanes as isize * stride) as i32);
                    code.emit(Code::Add_rm64_imm32, &[place, bytes]);
                }
                Walk::Strided => {
                    let lanes = Argument::Integer(lanes as i32);
                    code.emit(Code::Imul_r64_rm64_imm32, &[RAX, column_stride(stream), lanes]);
                    code.emit(Code::Add_rm64_r64, &[place, RAX]);
                }
            }
        }
        code.emit(Code::Add_rm64_imm32, &[INDEX, Argument::Integer(lanes as i32)]);
    }

    /// Where a part of a round is left, moves back to the last round and clears the zero flag.
    fn back_to_last_round(&self, code: &mut Writer) {
        code.emit(Code::And_rm64_imm32, &[INDEX, Argument::Integer(self.body.lanes as i32 - 1)]);
        for (stream, Pointer { walk, place, .. }) in self.walks() {
            if !matches!(walk, Walk::Indexed(_)) {
                code.emit(Code::Mov_r64_rm64, &[R11, INDEX]);
                columns_to_bytes(code, stream, walk);
                code.emit(Code::Sub_rm64_r64, &[place, R11]);
            }
        }
        code.emit(Code::Test_rm64_r64, &[INDEX, INDEX]);
        code.emit(Code::Mov_rm64_imm32, &[INDEX, Argument::Integer(0)]);
    }

    fn next_row(&self, code: &mut Writer) {
        code.emit(Code::Mov_r64_rm64, &[INDEX, self.first_index]);
        for (stream, Pointer { walk, place, row_stride }) in self.walks() {
            if !matches!(walk, Walk::Indexed(_)) {
                let back = Argument::at(Register::RCX, -(self.body.lanes as isize));
                code.emit(Code::Lea_r64_m, &[R11, back]);
                columns_to_bytes(code, stream, walk);
                code.emit(Code::Add_rm64_r64, &[place, R11]);
            }
            if let Argument::Register(_) = place {
                code.emit(Code::Add_r64_rm64, &[place, row_stride]);
            } else {
                code.emit(Code::Mov_r64_rm64, &[RAX, row_stride]);
                code.emit(Code::Add_rm64_r64, &[place, RAX]);
            }
        }
        code.emit(Code::Inc_rm64, &[ROW]);
    }
}

/// Turns the count of columns in `r11` into the distance that a moving pointer covers.
fn columns_to_bytes(code: &mut Writer, stream: usize, walk: Walk) {
    if let Walk::Stepping(stride) = walk {
        code.emit(Code::Imul_r64_rm64_imm32, &[R11, R11, Argument::Integer(stride as i32)]);
    } else {
        code.emit(Code::Imul_r64_rm64, &[R11, column_stride(stream)]);
    }
}
