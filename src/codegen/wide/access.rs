//! Reads and writes the streams. No instruction reaches past the lanes that matter.

use iced_x86::Code::*;
use iced_x86::Register as General;

use super::encode::Argument;
use super::frame::{Element, INDEX, RAX, RDX, column_stride};
use super::machine::Operand::{Either, Fixed, Register};
use super::machine::{Class, Freedom, Home, Operand, Part, Value};
use super::select::{Selector, register_size};
use super::shuffle::GROUP;
use super::table::Opcode;
use crate::array::CACHE_LINE;
use crate::codegen::vector_loop::Operation;
use crate::lanes::{Access, Type};

/// The lowest address of `lanes` adjacent elements, from `offset` columns past the current one.
fn span(stream: usize, access: Access, offset: usize, ty: Type, lanes: usize) -> Element {
    let elements = match access {
        Access::Dense => offset as isize,
        Access::Alternate | Access::Paired(_) | Access::Second(_) => 2 * offset as isize,
        Access::Spaced(spacing) => (spacing * offset) as isize,
        Access::Reversed => 1 - (offset + lanes) as isize,
        Access::Fixed | Access::Row | Access::Strided => 0,
    };
    Element { stream, displacement: elements * ty.bytes() as isize }
}

impl Selector<'_> {
    pub fn load(&mut self, stream: usize, offset: usize, ty: Type, lanes: usize) -> Value {
        let access = self.body.streams[stream];
        let element = span(self.body.leader(stream), access, offset, ty, lanes);
        match access {
            Access::Fixed | Access::Row => self.machine.broadcast(ty, Operand::Element(element)),
            Access::Dense => self.load_bytes(element, lanes * ty.bytes()),
            Access::Reversed => {
                let value = self.load_bytes(element, lanes * ty.bytes());
                self.reverse(value, ty, lanes)
            }
            Access::Spaced(spacing) if ((lanes - 1) * spacing + 1) * ty.bytes() >= GROUP => {
                self.pick_spaced(element, spacing, ty, lanes)
            }
            Access::Spaced(_) | Access::Strided => {
                self.start_striding(stream, offset);
                self.assemble_lanes(ty, lanes, Selector::strided_lane)
            }
            _ if lanes * ty.bytes() >= 16 => {
                let (distance, parities) = self.body.alternation(stream, lanes);
                let blocks = [element, element.after(distance * ty.bytes())];
                let blocks = blocks.map(|block| self.shared_block(block, lanes * ty.bytes()));
                self.every_other(blocks, parities, ty, lanes * ty.bytes())
            }
            _ => {
                let ahead = usize::from(element.stream != stream);
                self.start_striding(element.stream, offset);
                self.assemble_lanes(ty, lanes, |_, lane| {
                    Argument::at(General::RAX, ((2 * lane + ahead) * ty.bytes()) as isize)
                })
            }
        }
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
        let access = self.body.streams[stream];
        let element = span(stream, access, offset, ty, lanes);
        let bytes = lanes * ty.bytes();
        match access {
            Access::Fixed | Access::Row => self.store_bytes(element, ty.bytes(), value),
            Access::Dense => self.store_block(element, bytes, value),
            Access::Paired(_) => {
                let [low, high] = self.interleave([value, values[1]], ty, bytes.max(16));
                self.store_block(element, (2 * bytes).min(bytes.max(16)), low);
                if bytes >= 16 {
                    self.store_block(element.after(bytes), bytes, high);
                }
            }
            Access::Reversed => {
                let reversed = self.reverse(value, ty, lanes);
                self.store_bytes(element, bytes, reversed);
            }
            _ => {
                self.start_striding(stream, offset);
                for lane in 0..lanes {
                    let address = self.strided_lane(lane);
                    self.extract_lane(value, ty, lane, Fixed(address));
                }
            }
        }
    }

    /// The pointer in every lane, plus distances that the setup works out.
    pub fn position(&mut self, stream: usize, offset: usize, lanes: usize) -> Value {
        let ty = Type::Int(64);
        let part = std::mem::replace(&mut self.machine.part, Part::Setup);
        let distances = self.assemble_lanes(ty, lanes, |selector, lane| {
            let columns = Argument::Integer((offset + lane) as i32);
            selector.machine.scalar(Imul_r64_rm64_imm32, &[RAX, column_stride(stream), columns]);
            RAX
        });
        self.machine.part = part;

        let bytes = register_size(ty, lanes);
        let spread = || self.machine.spread(ty, self.frame.pointer(stream));
        let pointer = *self.pointers.entry(stream).or_insert_with(spread);
        let add = Opcode::shared(self.machine.isa, VEX_Vpaddq_xmm_xmm_xmmm128).at(bytes);
        let sources = [Either(pointer, bytes), Either(distances, bytes)];
        self.machine.define(Class::Vector, bytes, add, &sources, Freedom::Commutes)
    }

    pub fn columns_passed(&mut self, ty: Type) -> Value {
        self.machine.scalar(Mov_r64_rm64, &[RAX, INDEX]);
        self.machine.scalar(Sub_r64_rm64, &[RAX, self.frame.first_index]);
        self.machine.spread(ty, RAX)
    }

    /// Asks for each cache line that a later round will load densely.
    pub fn prefetch(&mut self) {
        let Some(distance) = self.tuning.prefetch else { return };
        let body = self.body;
        let mut done = vec![false; body.streams.len()];
        // A stream that is also written holds states, which stay in cache.
        for step in &body.steps {
            if let Operation::Store { stream, .. } = step.operation {
                done[stream] = true;
            }
        }
        for step in body.body.iter().map(|&register| &body[register]) {
            if let Operation::Load { stream, .. } = step.operation
                && let stream = body.leader(stream)
                && let access @ (Access::Dense
                | Access::Alternate
                | Access::Paired(_)
                | Access::Spaced(_)) = body.streams[stream]
                && !std::mem::replace(&mut done[stream], true)
            {
                let round = span(stream, access, body.lanes, step.ty, 1).displacement as usize;
                for line in (0..round).step_by(CACHE_LINE) {
                    let element = Element { stream, displacement: (distance + line) as isize };
                    self.machine.effect(Prefetcht0_m8, &[Operand::Element(element)]);
                }
            }
        }
    }

    /// In the body, this leaves the load to whichever instruction needs it.
    fn load_bytes(&mut self, element: Element, bytes: usize) -> Value {
        if self.machine.part == Part::Body {
            return self.machine.declare(Class::Vector, bytes, Some(Home::Stream(element)));
        }
        let code = self.machine.load_code(Class::Vector, bytes);
        self.machine.vector(bytes.max(16), code, &[Operand::Element(element)])
    }

    /// Every `spacing`th element from `first` on. Each group of the result draws on a few groups
    /// of memory, the last of which is moved back to end with the last element.
    fn pick_spaced(&mut self, first: Element, spacing: usize, ty: Type, lanes: usize) -> Value {
        const ZERO: u8 = 0x80;
        let (size, bytes) = (ty.bytes(), register_size(ty, lanes));
        let reach = spacing * (GROUP.min(lanes * size) - size) + size;
        let [shuffle, or] = [VEX_Vpshufb_xmm_xmm_xmmm128, VEX_Vorps_xmm_xmm_xmmm128]
            .map(|code| Opcode::shared(self.machine.isa, code).at(bytes));
        let mut picked = None;
        for start in (0..reach).step_by(GROUP).map(|start| start.min(reach - GROUP)) {
            let groups =
                (0..bytes).step_by(GROUP).map(|group| first.after(spacing * group + start));
            let groups = groups.map(|group| self.shared_block(group, GROUP)).collect();
            let block = self.assemble_groups(groups);
            let pattern = self.machine.constant(Class::Vector, |byte| {
                let source = byte % GROUP / size * spacing * size + byte % size;
                source.checked_sub(start).filter(|&it| it < GROUP).map_or(ZERO, |it| it as u8)
            });
            let part = self.machine.vector(
                bytes,
                shuffle,
                &[Register(block, bytes), Either(pattern, bytes)],
            );
            let join = |earlier| {
                self.machine.vector(bytes, or, &[Register(earlier, bytes), Either(part, bytes)])
            };
            picked = Some(picked.map_or(part, join));
        }
        picked.expect("it reaches over a group")
    }

    /// A block that both streams of a pair may ask for.
    fn shared_block(&mut self, element: Element, bytes: usize) -> Value {
        if let Some(&value) = self.blocks.get(&(element, bytes)) {
            return value;
        }
        let value = self.load_bytes(element, bytes);
        self.blocks.insert((element, bytes), value);
        value
    }

    fn store_block(&mut self, element: Element, bytes: usize, value: Value) {
        if !self.tuning.streaming || bytes < 16 {
            return self.store_bytes(element, bytes, value);
        }
        let code = Opcode::shared(self.machine.isa, VEX_Vmovntps_m128_xmm).at(bytes);
        self.machine.effect(code, &[Operand::Element(element), Register(value, bytes)]);
    }

    fn store_bytes(&mut self, element: Element, bytes: usize, value: Value) {
        let destination = Operand::Element(element);
        if bytes < 16 {
            self.extract_lane(value, Type::Int(8 * bytes as u8), 0, destination);
        } else {
            let code = self.machine.store_code(Class::Vector, bytes);
            self.machine.effect(code, &[destination, Register(value, bytes)]);
        }
    }

    /// Puts the stride in `rdx`, and the address `offset` columns ahead in `rax`.
    fn start_striding(&mut self, stream: usize, offset: usize) {
        let (machine, pointer) = (&mut self.machine, self.frame.pointer(stream));
        machine.scalar(Mov_r64_rm64, &[RDX, column_stride(stream)]);
        if offset == 0 {
            machine.scalar(Mov_r64_rm64, &[RAX, pointer]);
        } else {
            machine.scalar(Imul_r64_rm64_imm32, &[RAX, RDX, Argument::Integer(offset as i32)]);
            machine.scalar(Add_r64_rm64, &[RAX, pointer]);
        }
    }

    /// The address of each lane in turn. Scaling the stride reaches three from one `rax`.
    fn strided_lane(&mut self, lane: usize) -> Argument {
        let ahead = |strides| Argument::indexed(General::RAX, General::RDX, strides, 0);
        match lane {
            0 => Argument::at(General::RAX, 0),
            _ if lane.is_multiple_of(2) => ahead(2),
            _ => {
                if lane > 1 {
                    self.machine.scalar(Lea_r64_m, &[RAX, ahead(2)]);
                }
                ahead(1)
            }
        }
    }
}
