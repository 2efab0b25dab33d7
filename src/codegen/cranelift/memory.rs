//! Loads and stores of streams. None reaches past its lanes, or assumes alignment.

use std::mem::offset_of;

use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, Value, types};

use super::REGISTER_BYTES;
use super::skeleton::{Translator, vector_type};
use crate::codegen::vector_loop::Cursor;
use crate::lanes::{Access, Type};

const UNALIGNED: MemFlagsData = MemFlagsData::new().with_notrap();

/// Addresses that the current row and round have computed.
pub(super) struct Streams {
    cursors: Option<Value>,
    pub first_column: Option<Value>,
    /// The current column, from the body on.
    pub column: Option<Value>,
    /// Where each stream's row starts.
    rows: Vec<Option<Value>>,
    /// The addresses of a strided stream's first lanes, as far as they are needed.
    elements: Vec<Vec<Value>>,
}

impl Streams {
    pub fn new(cursors: Option<Value>, count: usize) -> Streams {
        Streams {
            cursors,
            first_column: None,
            column: None,
            rows: vec![None; count],
            elements: vec![vec![]; count],
        }
    }
}

impl Translator<'_> {
    fn cursor_field(&mut self, stream: usize, field: usize) -> Value {
        let offset = (stream * size_of::<Cursor>() + field) as i32;
        let cursors = self.streams.cursors.expect("only a loop has streams in memory");
        self.builder.ins().load(types::I64, MemFlagsData::trusted(), cursors, offset)
    }

    pub fn start_row(&mut self, row: Value) {
        for (stream, &access) in self.body.streams.iter().enumerate() {
            if access != Access::Fixed {
                let first = self.cursor_field(stream, offset_of!(Cursor, address));
                let stride = self.cursor_field(stream, offset_of!(Cursor, row_stride));
                let distance = self.builder.ins().imul(row, stride);
                self.streams.rows[stream] = Some(self.builder.ins().iadd(first, distance));
            }
        }
    }

    fn row_address(&mut self, stream: usize) -> Value {
        let row = self.streams.rows[stream];
        row.unwrap_or_else(|| self.cursor_field(stream, offset_of!(Cursor, address)))
    }

    fn column(&self) -> Value {
        self.streams.column.or(self.streams.first_column).expect("only a loop has columns")
    }

    fn strided_address(&mut self, stream: usize, lane: usize) -> Value {
        let known = self.streams.elements[stream].len();
        let stride = self.cursor_field(stream, offset_of!(Cursor, column_stride));
        for _ in known..=lane {
            let (from, distance) = match self.streams.elements[stream].last() {
                Some(&previous) => (previous, stride),
                None => {
                    let column = self.column();
                    (self.row_address(stream), self.builder.ins().imul(column, stride))
                }
            };
            self.streams.elements[stream].push(self.builder.ins().iadd(from, distance));
        }
        self.streams.elements[stream][lane]
    }

    /// The lowest address of adjacent elements, as a base and a displacement.
    fn block_address(
        &mut self,
        stream: usize,
        offset: usize,
        ty: Type,
        lanes: usize,
    ) -> (Value, i32) {
        let (row, column) = (self.row_address(stream), self.column());
        let spacing = match self.body.streams[stream] {
            Access::Alternate | Access::Paired(_) => 2 * ty.bytes(),
            _ => ty.bytes(),
        };
        let distance = self.builder.ins().ishl_imm_u(column, i64::from(spacing.ilog2()));
        if self.body.streams[stream] == Access::Reversed {
            (self.builder.ins().isub(row, distance), -(((offset + lanes - 1) * ty.bytes()) as i32))
        } else {
            (self.builder.ins().iadd(row, distance), (offset * spacing) as i32)
        }
    }

    /// Between the order of the lanes and that of their addresses.
    fn orient(&mut self, stream: usize, value: Value, ty: Type, lanes: usize) -> Value {
        if self.body.streams[stream] != Access::Reversed || lanes == 1 {
            return value;
        }
        self.shuffle([value; 2], ty, |byte| byte ^ ((lanes - 1) * ty.bytes()))
    }

    pub fn load(&mut self, stream: usize, offset: usize, ty: Type, lanes: usize) -> Value {
        let vector = vector_type(ty);
        match self.body.streams[stream] {
            Access::Fixed | Access::Row => {
                let address = self.row_address(stream);
                let element = self.builder.ins().load(vector.lane_type(), UNALIGNED, address, 0);
                self.builder.ins().splat(vector, element)
            }
            Access::Dense | Access::Reversed => {
                let (base, displacement) = self.block_address(stream, offset, ty, lanes);
                let value = self.load_block(base, displacement, ty, lanes);
                self.orient(stream, value, ty, lanes)
            }
            Access::Alternate | Access::Paired(_) | Access::Second(_) if lanes > 1 => {
                let (base, first) = self.block_address(self.body.leader(stream), offset, ty, lanes);
                let (distance, parities) = self.body.alternation(stream, lanes);
                let second = first + (distance * ty.bytes()) as i32;
                let blocks = [first, second].map(|it| self.load_block(base, it, ty, lanes));
                self.shuffle(blocks, ty, |byte| {
                    let lane = byte / ty.bytes() % lanes;
                    let (block, place) = (2 * lane / lanes, 2 * lane % lanes);
                    block * REGISTER_BYTES
                        + (place + parities[block]) * ty.bytes()
                        + byte % ty.bytes()
                })
            }
            _ => {
                self.strided_address(stream, offset + lanes - 1);
                self.build_vector(vector, lanes, |this, lane| {
                    let address = this.streams.elements[stream][offset + usize::from(lane)];
                    this.builder.ins().load(vector.lane_type(), UNALIGNED, address, 0)
                })
            }
        }
    }

    fn load_block(&mut self, base: Value, displacement: i32, ty: Type, lanes: usize) -> Value {
        let vector = vector_type(ty);
        // Cranelift would fold a float load into SSE's `cmpps`, which traps if unaligned.
        let block = block_type(if self.has_avx { ty } else { Type::Int(ty.bits()) }, lanes);
        let mut value = self.builder.ins().load(block, UNALIGNED, base, displacement);
        if !block.is_vector() {
            value = self.first_lane(value, vector);
        }
        self.bitcast(value, vector)
    }

    pub fn columns_passed(&mut self, ty: Type) -> Value {
        let (column, vector) = (self.column(), vector_type(ty));
        let first = self.streams.first_column.expect("only a loop has columns");
        let mut passed = self.builder.ins().isub(column, first);
        if ty.bits() < 64 {
            passed = self.builder.ins().ireduce(vector.lane_type(), passed);
        }
        self.builder.ins().splat(vector, passed)
    }

    pub fn position(&mut self, stream: usize, offset: usize, lanes: usize) -> Value {
        self.strided_address(stream, offset + lanes - 1);
        self.build_vector(types::I64X2, lanes, |this, lane| {
            this.streams.elements[stream][offset + usize::from(lane)]
        })
    }

    pub fn store(
        &mut self,
        stream: usize,
        offset: usize,
        ty: Type,
        lanes: usize,
        values: &[Value],
    ) {
        let value = values[0];
        match self.body.streams[stream] {
            Access::Fixed | Access::Row => {
                let address = self.row_address(stream);
                self.store_lane(value, 0, address, 0);
            }
            Access::Dense | Access::Reversed => {
                let value = self.orient(stream, value, ty, lanes);
                let (base, displacement) = self.block_address(stream, offset, ty, lanes);
                self.store_block(value, base, displacement, ty, lanes);
            }
            Access::Paired(_) => {
                let (base, first) = self.block_address(stream, offset, ty, lanes);
                let each = (2 * lanes).min(REGISTER_BYTES / ty.bytes());
                for start in (0..2 * lanes).step_by(each) {
                    let merged = self.shuffle([value, values[1]], ty, |byte| {
                        let place = start + byte / ty.bytes();
                        place % 2 * REGISTER_BYTES + place / 2 * ty.bytes() + byte % ty.bytes()
                    });
                    self.store_block(merged, base, first + (start * ty.bytes()) as i32, ty, each);
                }
            }
            _ => {
                self.strided_address(stream, offset + lanes - 1);
                for lane in 0..lanes {
                    self.store_lane(
                        value,
                        lane as u8,
                        self.streams.elements[stream][offset + lane],
                        0,
                    );
                }
            }
        }
    }

    fn store_block(
        &mut self,
        value: Value,
        base: Value,
        displacement: i32,
        ty: Type,
        lanes: usize,
    ) {
        let block = block_type(ty, lanes);
        if block.is_vector() {
            self.builder.ins().store(UNALIGNED, value, base, displacement);
        } else {
            let value = self.bitcast(value, filled_with(block));
            self.store_lane(value, 0, base, displacement);
        }
    }

    fn store_lane(&mut self, value: Value, lane: u8, base: Value, displacement: i32) {
        let element = self.builder.ins().extractlane(value, lane);
        self.builder.ins().store(UNALIGNED, element, base, displacement);
    }

    /// A vector of `ty` that starts with the bytes of `scalar`.
    pub fn first_lane(&mut self, mut scalar: Value, ty: ir::Type) -> Value {
        let mut lane = self.builder.func.dfg.value_type(scalar);
        // x86_64 has no move of anything narrower into a vector.
        if lane.bits() < 32 {
            (scalar, lane) = (self.builder.ins().uextend(types::I32, scalar), types::I32);
        }
        let vector = lane.by(REGISTER_BYTES as u32 / lane.bytes()).expect("a power of two");
        let vector = self.builder.ins().scalar_to_vector(vector, scalar);
        self.bitcast(vector, ty)
    }

    /// A vector whose first `lanes` lanes are scalars computed one by one.
    pub fn build_vector(
        &mut self,
        ty: ir::Type,
        lanes: usize,
        mut scalar: impl FnMut(&mut Self, u8) -> Value,
    ) -> Value {
        let first = scalar(self, 0);
        let first = self.first_lane(first, ty);
        (1..lanes as u8).fold(first, |vector, lane| {
            let element = scalar(self, lane);
            self.builder.ins().insertlane(vector, element, lane)
        })
    }
}

/// The type that moves `lanes` adjacent elements at once: a vector, or an integer for fewer.
fn block_type(ty: Type, lanes: usize) -> ir::Type {
    match lanes * ty.bytes() {
        REGISTER_BYTES => vector_type(ty),
        bytes => ir::Type::int_with_byte_size(bytes as u16).expect("a power of two"),
    }
}

fn filled_with(integer: ir::Type) -> ir::Type {
    vector_type(Type::Int(integer.bits() as u8))
}
