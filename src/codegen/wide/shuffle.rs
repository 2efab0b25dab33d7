//! Moves lanes within and between registers.
//!
//! Most shuffles work within each *group* of 16 bytes, and only a few cross from one to another.

use iced_x86::Code::{self, *};
use smallvec::SmallVec;

use super::encode::Argument;
use super::frame::Element;
use super::machine::Operand::{Either, Fixed, Register};
use super::machine::{Class, Home, Operand, Value};
use super::select::Selector;
use super::table::{Opcode, by_width};
use crate::lanes::Type;

pub(super) const GROUP: usize = 16;

impl Selector<'_> {
    /// The `bytes` bytes of a value from `start` on, which is a multiple of them.
    pub fn slide(&mut self, value: Value, start: usize, bytes: usize) -> Value {
        match self.machine[value].home {
            // A step's constant is the same in every lane.
            Some(Home::Pool(_)) => value,
            Some(Home::Stream(Element { stream, displacement }))
                if start + bytes <= self.machine[value].bytes =>
            {
                let element = Element { stream, displacement: displacement + start as isize };
                self.machine.declare(Class::Vector, bytes, Some(Home::Stream(element)))
            }
            _ if start == 0 => value,
            _ if bytes == 32 => {
                let sources = [Register(value, 64), Operand::byte(1)];
                self.machine.vector(32, EVEX_Vextracti64x4_ymmm256_k1z_zmm_imm8, &sources)
            }
            _ if start.is_multiple_of(GROUP) => self.group(value, start / GROUP),
            _ => {
                let group = self.group(value, start / GROUP);
                let code = Opcode::shared(self.machine.isa, VEX_Vpsrldq_xmm_xmm_imm8).at(GROUP);
                let sources = [Register(group, GROUP), Operand::byte((start % GROUP) as u8)];
                self.machine.vector(GROUP, code, &sources)
            }
        }
    }

    /// One group of a value, at the low end of a register.
    fn group(&mut self, value: Value, index: usize) -> Value {
        let machine = &mut self.machine;
        let (code, bytes) = match index {
            0 => return value,
            1 => {
                let vex = VEX_Vextracti128_xmmm128_ymm_imm8;
                (machine.encoding(vex, EVEX_Vextracti32x4_xmmm128_k1z_ymm_imm8), 32)
            }
            _ => (EVEX_Vextracti32x4_xmmm128_k1z_zmm_imm8, 64),
        };
        *self.groups.entry((value, index)).or_insert_with(|| {
            machine.vector(GROUP, code, &[Register(value, bytes), Operand::byte(index as u8)])
        })
    }

    /// The first `bytes` bytes of the low halves of two registers.
    pub fn join(&mut self, halves: &[Value], bytes: usize) -> Value {
        if bytes < self.machine.register_bytes() {
            return halves[0];
        }
        self.concatenate(halves[0], halves[1], bytes)
    }

    /// A register of 32 or 64 bytes, from its halves.
    fn concatenate(&mut self, low: Value, high: Value, bytes: usize) -> Value {
        let code = match bytes {
            32 => self.machine.encoding(
                VEX_Vinserti128_ymm_ymm_xmmm128_imm8,
                EVEX_Vinserti32x4_ymm_k1z_ymm_xmmm128_imm8,
            ),
            _ => EVEX_Vinserti64x4_zmm_k1z_zmm_ymmm256_imm8,
        };
        let sources = [Register(low, bytes), Either(high, bytes / 2), Operand::byte(1)];
        self.machine.vector(bytes, code, &sources)
    }

    /// The first `bytes` bytes of two registers with their lanes halved.
    ///
    /// A pack deals its output round the groups in pieces, and a permute sorts them. Packing
    /// two such outputs only halves the pieces, so a whole tree of packs needs one permute.
    pub fn pack(
        &mut self,
        opcode: Opcode,
        immediate: Option<u8>,
        operands: &[Value],
        bytes: usize,
    ) -> Value {
        let (low, high, piece) = if bytes == self.machine.register_bytes() {
            match [operands[0], operands[1]].map(|value| self.unsorted.get(&value)) {
                [Some(&(low, piece)), Some(&(high, other))] if piece == other => (low, high, piece),
                _ => (operands[0], operands[1], GROUP),
            }
        } else if bytes >= GROUP {
            (operands[0], self.slide(operands[0], bytes, bytes), GROUP)
        } else {
            (operands[0], operands[0], GROUP)
        };
        let (bytes, piece) = (bytes.max(GROUP), piece / 2);
        let mut sources =
            SmallVec::<[_; 3]>::from_slice(&[Register(low, bytes), Either(high, bytes)]);
        sources.extend(immediate.map(Operand::byte));
        let packed = self.machine.vector(bytes, opcode.at(bytes), &sources);

        let sorted = self.sort_pieces(packed, bytes, piece);
        if bytes == self.machine.register_bytes() {
            self.unsorted.insert(sorted, (packed, piece));
        }
        sorted
    }

    /// Gathers the pieces that were dealt round the groups.
    fn sort_pieces(&mut self, value: Value, bytes: usize, piece: usize) -> Value {
        let groups = bytes / GROUP;
        self.permute(value, bytes, |byte| {
            let index = byte / piece;
            index % groups * GROUP + index / groups * piece + byte % piece
        })
    }

    /// The even or the odd lanes of one register of `bytes`, and then likewise those of another.
    pub fn every_other(
        &mut self,
        values: [Value; 2],
        parities: [usize; 2],
        ty: Type,
        bytes: usize,
    ) -> Value {
        let (machine, [low, high]) = (&mut self.machine, parities.map(|parity| parity as u8));
        let isa = machine.isa;
        let at = |code| Opcode::shared(isa, code).at(bytes);
        let (code, [first, second], immediate) = match ty.bits() {
            64 => {
                (VEX_Vshufpd_xmm_xmm_xmmm128_imm8, values, Some((low + 2 * high) * 0b01_01_01_01))
            }
            32 => (
                VEX_Vshufps_xmm_xmm_xmmm128_imm8,
                values,
                Some(0b10_00_10_00 + low * 0b01_01 + high * 0b01_01_00_00),
            ),
            bits => {
                let [shift, pack] = match bits {
                    8 => [VEX_Vpsrlw_xmm_xmm_imm8, VEX_Vpackuswb_xmm_xmm_xmmm128],
                    _ => [VEX_Vpsrld_xmm_xmm_imm8, VEX_Vpackusdw_xmm_xmm_xmmm128],
                };
                let evens = machine
                    .constant(Class::Vector, |byte| if byte & ty.bytes() == 0 { !0 } else { 0 });
                let widened = [0, 1].map(|it| match parities[it] {
                    0 => machine.vector(
                        bytes,
                        at(VEX_Vandps_xmm_xmm_xmmm128),
                        &[Register(evens, bytes), Either(values[it], bytes)],
                    ),
                    _ => machine.vector(
                        bytes,
                        at(shift),
                        &[Register(values[it], bytes), Operand::byte(bits)],
                    ),
                });
                (pack, widened, None)
            }
        };
        let mut sources =
            SmallVec::<[_; 3]>::from_slice(&[Register(first, bytes), Either(second, bytes)]);
        sources.extend(immediate.map(Operand::byte));
        let dealt = machine.vector(bytes, at(code), &sources);
        if self.stays_dealt { dealt } else { self.sort_pieces(dealt, bytes, GROUP / 2) }
    }

    /// The lanes of two registers of `bytes` in turn, as two such registers.
    pub fn interleave(&mut self, values: [Value; 2], ty: Type, bytes: usize) -> [Value; 2] {
        // Unpacking works within groups, so each first gets a piece of either half.
        let piece = GROUP / 2;
        let source =
            |byte: usize| byte / piece % 2 * bytes / 2 + byte / GROUP * piece + byte % piece;
        let [first, second] = values
            .map(|value| if self.stays_dealt { value } else { self.permute(value, bytes, source) });
        let unpacks = by_width(
            ty,
            [
                [VEX_Vpunpcklbw_xmm_xmm_xmmm128, VEX_Vpunpckhbw_xmm_xmm_xmmm128],
                [VEX_Vpunpcklwd_xmm_xmm_xmmm128, VEX_Vpunpckhwd_xmm_xmm_xmmm128],
                [VEX_Vpunpckldq_xmm_xmm_xmmm128, VEX_Vpunpckhdq_xmm_xmm_xmmm128],
                [VEX_Vpunpcklqdq_xmm_xmm_xmmm128, VEX_Vpunpckhqdq_xmm_xmm_xmmm128],
            ],
        );
        unpacks.map(|code| {
            let code = Opcode::shared(self.machine.isa, code).at(bytes);
            self.machine.vector(bytes, code, &[Register(first, bytes), Either(second, bytes)])
        })
    }

    /// Each odd 32-bit word of a value, in the place of the even one below it.
    pub fn odd_words(&mut self, value: Value, bytes: usize) -> Value {
        if let Some(Home::Pool(_)) = self.machine[value].home {
            return value;
        }
        let code = Opcode::shared(self.machine.isa, VEX_Vpsrlq_xmm_xmm_imm8).at(bytes);
        self.machine.vector(bytes, code, &[Register(value, bytes), Operand::byte(32)])
    }

    /// The odd 32-bit words of two values, in turn.
    pub fn interleave_odd_words(&mut self, [first, second]: [Value; 2], bytes: usize) -> Value {
        let [gather, arrange] = [VEX_Vshufps_xmm_xmm_xmmm128_imm8, VEX_Vpshufd_xmm_xmmm128_imm8]
            .map(|code| Opcode::shared(self.machine.isa, code).at(bytes));
        let sources = [Register(first, bytes), Either(second, bytes), Operand::byte(0b11_01_11_01)];
        let pairs = self.machine.vector(bytes, gather, &sources);
        self.machine.vector(bytes, arrange, &[Either(pairs, bytes), Operand::byte(0b11_01_10_00)])
    }

    /// The first `lanes` lanes of a value, from last to first.
    pub fn reverse(&mut self, value: Value, ty: Type, lanes: usize) -> Value {
        self.permute(value, (lanes * ty.bytes()).max(GROUP), |byte| {
            byte ^ ((lanes - 1) * ty.bytes())
        })
    }

    /// The register whose every byte is the byte of `value` that `source` names. Each group
    /// must draw on exactly four 32-bit words: one permute fetches those, and one shuffle
    /// arranges their bytes.
    pub fn permute(
        &mut self,
        value: Value,
        bytes: usize,
        source: impl Fn(usize) -> usize,
    ) -> Value {
        let mut sources = [0; 64];
        (0..bytes).for_each(|byte| sources[byte] = source(byte) as u8);
        let is_whole = |word: &[u8]| (0..4).all(|byte| word[byte] == (word[0] & !3) + byte as u8);
        let whole_words = bytes > GROUP && sources[..bytes].chunks(4).all(is_whole);

        let (mut words, mut shuffle) = ([0; 16], [0; 64]);
        for (group, sources) in sources[..bytes].chunks(GROUP).enumerate() {
            let mut fetched: SmallVec<[u8; GROUP]> = sources.iter().map(|byte| byte / 4).collect();
            if !whole_words {
                fetched.sort_unstable();
            }
            fetched.dedup();
            words[4 * group..][..4].copy_from_slice(&fetched);
            for (byte, source) in sources.iter().enumerate() {
                let word = fetched.iter().take_while(|&&word| word != source / 4).count();
                shuffle[GROUP * group + byte] = 4 * word as u8 + source % 4;
            }
        }

        let value = self.permute_words(value, &words[..bytes / 4]);
        if (0..bytes).all(|byte| usize::from(shuffle[byte]) == byte % GROUP) {
            return value;
        }
        let pattern = self.machine.constant(Class::Vector, |byte| shuffle[byte]);
        let code = Opcode::shared(self.machine.isa, VEX_Vpshufb_xmm_xmm_xmmm128).at(bytes);
        self.machine.vector(bytes, code, &[Register(value, bytes), Either(pattern, bytes)])
    }

    fn permute_words(&mut self, value: Value, words: &[u8]) -> Value {
        let (machine, bytes) = (&mut self.machine, 4 * words.len());
        if (0..).zip(words).all(|(place, &word)| word == place) {
            return value;
        }
        if bytes == 32 && words.chunks(2).all(|pair| pair[0] % 2 == 0 && pair[1] == pair[0] + 1) {
            let order = words.chunks(2).rev().fold(0, |order, pair| order << 2 | pair[0] >> 1);
            let code =
                machine.encoding(VEX_Vpermq_ymm_ymmm256_imm8, EVEX_Vpermq_ymm_k1z_ymmm256b64_imm8);
            return machine.vector(bytes, code, &[Either(value, bytes), Operand::byte(order)]);
        }
        let code = match bytes {
            32 => machine.encoding(VEX_Vpermd_ymm_ymm_ymmm256, EVEX_Vpermd_ymm_k1z_ymm_ymmm256b32),
            _ => EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32,
        };
        let index = |byte: usize| if byte.is_multiple_of(4) { words[byte % bytes / 4] } else { 0 };
        let indices = machine.constant(Class::Vector, index);
        machine.vector(bytes, code, &[Register(indices, bytes), Either(value, bytes)])
    }

    /// Builds a register lane by lane. `scalar` readies each lane in turn, and says where it is:
    /// in memory, or for 64 bits in a general register.
    pub fn assemble_lanes(
        &mut self,
        ty: Type,
        lanes: usize,
        mut scalar: impl FnMut(&mut Self, usize) -> Argument,
    ) -> Value {
        let inserts = [
            (VEX_Vpinsrb_xmm_xmm_r32m8_imm8, EVEX_Vpinsrb_xmm_xmm_r32m8_imm8),
            (VEX_Vpinsrw_xmm_xmm_r32m16_imm8, EVEX_Vpinsrw_xmm_xmm_r32m16_imm8),
            (VEX_Vpinsrd_xmm_xmm_rm32_imm8, EVEX_Vpinsrd_xmm_xmm_rm32_imm8),
            (VEX_Vpinsrq_xmm_xmm_rm64_imm8, EVEX_Vpinsrq_xmm_xmm_rm64_imm8),
        ];
        let insert = self.lane_code(ty, inserts);
        let start = match ty.bits() {
            64 => self.machine.encoding(VEX_Vmovq_xmm_rm64, EVEX_Vmovq_xmm_rm64),
            _ => self.machine.load_code(Class::Vector, ty.bytes()),
        };
        let mut pieces = SmallVec::<[Value; 4]>::new();
        for lane in 0..lanes {
            let scalar = Fixed(scalar(self, lane));
            let place = lane % (GROUP / ty.bytes());
            match pieces.last_mut() {
                Some(group) if place > 0 => {
                    let sources = [Register(*group, GROUP), scalar, Operand::byte(place as u8)];
                    *group = self.machine.vector(GROUP, insert, &sources);
                }
                _ => pieces.push(self.machine.vector(GROUP, start, &[scalar])),
            }
        }
        self.assemble_groups(pieces)
    }

    /// One register from one, two or four groups.
    pub fn assemble_groups(&mut self, mut pieces: SmallVec<[Value; 4]>) -> Value {
        let mut bytes = GROUP;
        while pieces.len() > 1 {
            bytes *= 2;
            pieces =
                pieces.chunks(2).map(|pair| self.concatenate(pair[0], pair[1], bytes)).collect();
        }
        pieces[0]
    }

    /// Writes one lane to memory, or for 64 bits to a general register.
    pub fn extract_lane(&mut self, value: Value, ty: Type, lane: usize, destination: Operand) {
        let per_group = GROUP / ty.bytes();
        let group = Register(self.group(value, lane / per_group), GROUP);
        let moves = [
            (INVALID, INVALID),
            (INVALID, INVALID),
            (VEX_Vmovd_rm32_xmm, EVEX_Vmovd_rm32_xmm),
            (VEX_Vmovq_rm64_xmm, EVEX_Vmovq_rm64_xmm),
        ];
        let extracts = [
            (VEX_Vpextrb_r32m8_xmm_imm8, EVEX_Vpextrb_r32m8_xmm_imm8),
            (VEX_Vpextrw_r32m16_xmm_imm8, EVEX_Vpextrw_r32m16_xmm_imm8),
            (VEX_Vpextrd_rm32_xmm_imm8, EVEX_Vpextrd_rm32_xmm_imm8),
            (VEX_Vpextrq_rm64_xmm_imm8, EVEX_Vpextrq_rm64_xmm_imm8),
        ];
        match lane % per_group {
            0 if ty.bits() >= 32 => {
                self.machine.effect(self.lane_code(ty, moves), &[destination, group])
            }
            place => {
                let operands = [destination, group, Operand::byte(place as u8)];
                self.machine.effect(self.lane_code(ty, extracts), &operands);
            }
        }
    }

    fn lane_code(&self, ty: Type, row: [(Code, Code); 4]) -> Code {
        let (vex, evex) = by_width(ty, row);
        self.machine.encoding(vex, evex)
    }
}
