//! The instruction for each primitive.

use iced_x86::Code::{self, *};

use crate::choice::Isa;
use crate::lanes::{Primitive, Rounding, Shift, Sign, Type};

/// One instruction at every register size.
///
/// `iced_x86` numbers the forms of an instruction in a row: VEX at 16 and 32 bytes, and then
/// EVEX at 16, 32 and 64. AVX-512 always takes the EVEX form, which reaches all 32 registers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Opcode {
    first: Code,
    skipped: usize,
}

impl Opcode {
    /// An instruction with one encoding, by its form at 16 bytes.
    pub fn only(first: Code) -> Opcode {
        Opcode { first, skipped: 0 }
    }

    /// An instruction whose EVEX forms follow its VEX forms.
    pub fn shared(isa: Isa, first: Code) -> Opcode {
        Opcode { first, skipped: if isa == Isa::Avx512 { 2 } else { 0 } }
    }

    /// An instruction whose two encodings lie apart.
    pub fn either(isa: Isa, vex: Code, evex: Code) -> Opcode {
        Opcode::only(if isa == Isa::Avx512 { evex } else { vex })
    }

    /// One of two instructions, for 32- and 64-bit lanes, whose VEX forms all come first.
    fn paired(isa: Isa, pair: [Code; 2], ty: Type) -> Opcode {
        let second = usize::from(ty.bits() == 64);
        Opcode { first: pair[second], skipped: if isa == Isa::Avx512 { 4 + second } else { 0 } }
    }

    /// The form for the smallest register that holds `bytes`.
    pub fn at(self, bytes: usize) -> Code {
        let number = self.first as usize + self.skipped + bytes / 32;
        let code = Code::try_from(number).unwrap_or(INVALID);
        debug_assert_eq!(code.mnemonic(), self.first.mnemonic());
        code
    }
}

/// How a primitive's operands meet an instruction's.
#[derive(Clone, Copy, Debug)]
pub(super) enum Recipe {
    /// Needs no instruction of its own: a constant, a load or an accumulator.
    Leaf,
    /// The operand as it is.
    Same,
    /// One source, which may be in memory, and perhaps an immediate.
    Unary(Opcode, Option<u8>),
    /// Likewise, but the source must be in a register.
    UnaryInRegister(Opcode, Option<u8>),
    Binary(Opcode),
    Commutative(Opcode),
    /// Takes its two operands the other way round.
    Flipped(Opcode),
    /// Has one predicate for the operands as they are, and one for them swapped.
    Compare(Opcode, [u8; 2]),
    /// The orders 132, 213 and 231.
    Fma([Opcode; 3]),
    Blend(Opcode),
    /// Takes its count from the low 64 bits of a register.
    ShiftWords(Opcode),
    /// Converts the exponent, and then scales by it.
    Scale {
        convert: Opcode,
        scale: Opcode,
    },
    /// Halves the lanes of two registers, within each group of 16 bytes.
    Pack(Opcode, Option<u8>),
    /// An instruction on two mask registers, which takes them the other way round.
    MaskLogic(Code),
    MaskSelect,
    /// Multiplies the even and the odd lanes apart, and gathers the upper halves.
    WholeProducts(Opcode),
    RoundToHalf,
    SwapBytes,
    ScalarDivide,
}

/// Rounds to nearest even, whatever the thread's mode.
pub(super) const NEAREST: u8 = 0;
/// Keeps a rounding from raising the inexact flag.
const QUIETLY: u8 = 8;
/// Has `vshufps` take lanes 0 and 2 of each source.
const EVEN_LANES: u8 = 0b10_00_10_00;

/// AVX-512's selections by a mask register, for each width.
pub(super) const BLENDS: [Code; 4] = [
    EVEX_Vpblendmb_xmm_k1z_xmm_xmmm128,
    EVEX_Vpblendmw_xmm_k1z_xmm_xmmm128,
    EVEX_Vpblendmd_xmm_k1z_xmm_xmmm128b32,
    EVEX_Vpblendmq_xmm_k1z_xmm_xmmm128b64,
];

/// How to compute `primitive`, whose first operand has the type `from`, if `isa` can.
pub(super) fn recipe(primitive: Primitive, from: Type, to: Type, isa: Isa) -> Option<Recipe> {
    use Primitive::*;
    match (primitive, from) {
        (Constant(_) | Load(_) | Accumulated(_) | OtherAccumulated(_), _) => Some(Recipe::Leaf),
        (Position(_) | FirstPosition(_) | Column, _) => Some(Recipe::Leaf),
        (Bitcast | And | Or | Xor | AndNot | Select, _) => bitwise(primitive, from, to, isa),
        (Extend(_) | Narrow | Saturate(_) | Convert | FromHalf | ToHalf, _) => {
            conversion(primitive, from, to, isa)
        }
        (ShiftBy(..) | ShiftAll(_) | ShiftEach(_), _) => shift(primitive, from, isa),
        (SwapBytes, _) => Some(Recipe::SwapBytes),
        (_, Type::Float(_)) => float(primitive, from, isa),
        (_, Type::Int(_)) => integer(primitive, from, isa),
        (_, Type::Mask(_)) => None,
    }
}

/// The entry for lanes of `ty` in a row that runs from 8 bits to 64.
pub(super) fn by_width<T: Copy>(ty: Type, row: [T; 4]) -> T {
    row[ty.bytes().ilog2() as usize]
}

#[rustfmt::skip]
fn bitwise(primitive: Primitive, from: Type, to: Type, isa: Isa) -> Option<Recipe> {
    use {Primitive::*, Recipe::*, Type::*};
    let avx512 = isa == Isa::Avx512;
    let logic = |float, vex, evex| match to {
        Float(_) => Opcode::shared(isa, float),
        Int(_) | Mask(_) => Opcode::either(isa, vex, evex),
    };
    let only = |row| Opcode::only(by_width(to, row));
    Some(match (primitive, from, to) {
        (Bitcast, Mask(_), Int(_) | Float(_)) if avx512 => UnaryInRegister(only([
            EVEX_Vpmovm2b_xmm_kr, EVEX_Vpmovm2w_xmm_kr, EVEX_Vpmovm2d_xmm_kr, EVEX_Vpmovm2q_xmm_kr,
        ]), None),
        (Bitcast, Int(_) | Float(_), Mask(_)) if avx512 => UnaryInRegister(only([
            EVEX_Vpmovb2m_kr_xmm, EVEX_Vpmovw2m_kr_xmm, EVEX_Vpmovd2m_kr_xmm, EVEX_Vpmovq2m_kr_xmm,
        ]), None),
        (Bitcast, ..) => Same,

        (And, _, Mask(_)) if avx512 => MaskLogic(VEX_Kandq_kr_kr_kr),
        (Or, _, Mask(_)) if avx512 => MaskLogic(VEX_Korq_kr_kr_kr),
        (Xor, _, Mask(_)) if avx512 => MaskLogic(VEX_Kxorq_kr_kr_kr),
        (AndNot, _, Mask(_)) if avx512 => MaskLogic(VEX_Kandnq_kr_kr_kr),
        (And, ..) => Commutative(logic(VEX_Vandps_xmm_xmm_xmmm128,
            VEX_Vpand_xmm_xmm_xmmm128, EVEX_Vpandd_xmm_k1z_xmm_xmmm128b32)),
        (Or, ..) => Commutative(logic(VEX_Vorps_xmm_xmm_xmmm128,
            VEX_Vpor_xmm_xmm_xmmm128, EVEX_Vpord_xmm_k1z_xmm_xmmm128b32)),
        (Xor, ..) => Commutative(logic(VEX_Vxorps_xmm_xmm_xmmm128,
            VEX_Vpxor_xmm_xmm_xmmm128, EVEX_Vpxord_xmm_k1z_xmm_xmmm128b32)),
        (AndNot, ..) => Flipped(logic(VEX_Vandnps_xmm_xmm_xmmm128,
            VEX_Vpandn_xmm_xmm_xmmm128, EVEX_Vpandnd_xmm_k1z_xmm_xmmm128b32)),

        (Select, _, Mask(_)) if avx512 => MaskSelect,
        (Select, _, Float(32)) => Blend(Opcode::either(isa,
            VEX_Vblendvps_xmm_xmm_xmmm128_xmm, EVEX_Vblendmps_xmm_k1z_xmm_xmmm128b32)),
        (Select, _, Float(_)) => Blend(Opcode::either(isa,
            VEX_Vblendvpd_xmm_xmm_xmmm128_xmm, EVEX_Vblendmpd_xmm_k1z_xmm_xmmm128b64)),
        (Select, ..) => Blend(Opcode::either(isa, VEX_Vpblendvb_xmm_xmm_xmmm128_xmm, by_width(to, BLENDS))),
        _ => return None,
    })
}

#[rustfmt::skip]
fn float(primitive: Primitive, ty: Type, isa: Isa) -> Option<Recipe> {
    use {Primitive::*, Recipe::{Binary, Commutative, Compare, Unary}};
    let pick = |single, double| if ty.bits() == 32 { single } else { double };
    let shared = |single, double| Opcode::shared(isa, pick(single, double));
    let compare = shared(VEX_Vcmpps_xmm_xmm_xmmm128_imm8, VEX_Vcmppd_xmm_xmm_xmmm128_imm8);
    let scale = Opcode::only(pick(
        EVEX_Vscalefps_xmm_k1z_xmm_xmmm128b32, EVEX_Vscalefpd_xmm_k1z_xmm_xmmm128b64));
    Some(match primitive {
        Add => Commutative(shared(VEX_Vaddps_xmm_xmm_xmmm128, VEX_Vaddpd_xmm_xmm_xmmm128)),
        Subtract => Binary(shared(VEX_Vsubps_xmm_xmm_xmmm128, VEX_Vsubpd_xmm_xmm_xmmm128)),
        Multiply => Commutative(shared(VEX_Vmulps_xmm_xmm_xmmm128, VEX_Vmulpd_xmm_xmm_xmmm128)),
        Divide => Binary(shared(VEX_Vdivps_xmm_xmm_xmmm128, VEX_Vdivpd_xmm_xmm_xmmm128)),
        Min(_) => Binary(shared(VEX_Vminps_xmm_xmm_xmmm128, VEX_Vminpd_xmm_xmm_xmmm128)),
        Max(_) => Binary(shared(VEX_Vmaxps_xmm_xmm_xmmm128, VEX_Vmaxpd_xmm_xmm_xmmm128)),
        Sqrt => Unary(shared(VEX_Vsqrtps_xmm_xmmm128, VEX_Vsqrtpd_xmm_xmmm128), None),

        Equal => Compare(compare, [0x00, 0x00]),
        NotEqual => Compare(compare, [0x04, 0x04]),
        Less(_) => Compare(compare, [0x11, 0x1e]),
        LessEqual => Compare(compare, [0x12, 0x1d]),

        Fma { negate_product, negate_addend } => {
            let orders = FMA[2 * usize::from(negate_product) + usize::from(negate_addend)];
            Recipe::Fma(orders.map(|pair| Opcode::paired(isa, pair, ty)))
        }
        Round(rounding) => {
            let mode = match rounding {
                Rounding::NearestEven => NEAREST,
                Rounding::Down => 1,
                Rounding::Up => 2,
                Rounding::TowardZero => 3,
            };
            let vex = pick(VEX_Vroundps_xmm_xmmm128_imm8, VEX_Vroundpd_xmm_xmmm128_imm8);
            let evex = pick(
                EVEX_Vrndscaleps_xmm_k1z_xmmm128b32_imm8, EVEX_Vrndscalepd_xmm_k1z_xmmm128b64_imm8);
            Unary(Opcode::either(isa, vex, evex), Some(mode | QUIETLY))
        }
        // An exponent that the conversion rounds is far past the range of the result.
        Scale if isa == Isa::Avx512 => Recipe::Scale {
            convert: Opcode::only(pick(
                EVEX_Vcvtdq2ps_xmm_k1z_xmmm128b32, EVEX_Vcvtqq2pd_xmm_k1z_xmmm128b64)),
            scale,
        },
        ScaleNearOne if isa == Isa::Avx512 => Binary(scale),
        RoundToHalf => Recipe::RoundToHalf,
        _ => return None,
    })
}

/// By the signs, then the order of the operands, then the width.
const FMA: [[[Code; 2]; 3]; 4] = [
    [
        [VEX_Vfmadd132ps_xmm_xmm_xmmm128, VEX_Vfmadd132pd_xmm_xmm_xmmm128],
        [VEX_Vfmadd213ps_xmm_xmm_xmmm128, VEX_Vfmadd213pd_xmm_xmm_xmmm128],
        [VEX_Vfmadd231ps_xmm_xmm_xmmm128, VEX_Vfmadd231pd_xmm_xmm_xmmm128],
    ],
    [
        [VEX_Vfmsub132ps_xmm_xmm_xmmm128, VEX_Vfmsub132pd_xmm_xmm_xmmm128],
        [VEX_Vfmsub213ps_xmm_xmm_xmmm128, VEX_Vfmsub213pd_xmm_xmm_xmmm128],
        [VEX_Vfmsub231ps_xmm_xmm_xmmm128, VEX_Vfmsub231pd_xmm_xmm_xmmm128],
    ],
    [
        [VEX_Vfnmadd132ps_xmm_xmm_xmmm128, VEX_Vfnmadd132pd_xmm_xmm_xmmm128],
        [VEX_Vfnmadd213ps_xmm_xmm_xmmm128, VEX_Vfnmadd213pd_xmm_xmm_xmmm128],
        [VEX_Vfnmadd231ps_xmm_xmm_xmmm128, VEX_Vfnmadd231pd_xmm_xmm_xmmm128],
    ],
    [
        [VEX_Vfnmsub132ps_xmm_xmm_xmmm128, VEX_Vfnmsub132pd_xmm_xmm_xmmm128],
        [VEX_Vfnmsub213ps_xmm_xmm_xmmm128, VEX_Vfnmsub213pd_xmm_xmm_xmmm128],
        [VEX_Vfnmsub231ps_xmm_xmm_xmmm128, VEX_Vfnmsub231pd_xmm_xmm_xmmm128],
    ],
];

#[rustfmt::skip]
fn integer(primitive: Primitive, ty: Type, isa: Isa) -> Option<Recipe> {
    use {Primitive::*, Recipe::*, Sign::*};
    let avx512 = isa == Isa::Avx512;
    let shared = |code| Opcode::shared(isa, code);
    let all = |row| shared(by_width(ty, row));
    let evex = |row| Opcode::only(by_width(ty, row));
    // For rows whose 64-bit instruction came with AVX-512.
    let most = |row| if ty.bits() < 64 { Some(all(row)) } else { avx512.then(|| evex(row)) };
    Some(match (primitive, ty.bits()) {
        (Add, _) => Commutative(all([
            VEX_Vpaddb_xmm_xmm_xmmm128, VEX_Vpaddw_xmm_xmm_xmmm128,
            VEX_Vpaddd_xmm_xmm_xmmm128, VEX_Vpaddq_xmm_xmm_xmmm128,
        ])),
        (Subtract, _) => Binary(all([
            VEX_Vpsubb_xmm_xmm_xmmm128, VEX_Vpsubw_xmm_xmm_xmmm128,
            VEX_Vpsubd_xmm_xmm_xmmm128, VEX_Vpsubq_xmm_xmm_xmmm128,
        ])),
        (Multiply, 16..) => Commutative(most([
            INVALID, VEX_Vpmullw_xmm_xmm_xmmm128,
            VEX_Vpmulld_xmm_xmm_xmmm128, EVEX_Vpmullq_xmm_k1z_xmm_xmmm128b64,
        ])?),
        (MultiplyHigh, 16) => Commutative(shared(VEX_Vpmulhuw_xmm_xmm_xmmm128)),
        (MultiplyHigh, 32) => WholeProducts(shared(VEX_Vpmuludq_xmm_xmm_xmmm128)),
        (MultiplyLowHalves, 64) => Commutative(shared(VEX_Vpmuludq_xmm_xmm_xmmm128)),
        (Divide, 64) => ScalarDivide,
        (Abs, _) => Unary(most([
            VEX_Vpabsb_xmm_xmmm128, VEX_Vpabsw_xmm_xmmm128,
            VEX_Vpabsd_xmm_xmmm128, EVEX_Vpabsq_xmm_k1z_xmmm128b64,
        ])?, None),

        (Min(Signed), _) => Commutative(most([
            VEX_Vpminsb_xmm_xmm_xmmm128, VEX_Vpminsw_xmm_xmm_xmmm128,
            VEX_Vpminsd_xmm_xmm_xmmm128, EVEX_Vpminsq_xmm_k1z_xmm_xmmm128b64,
        ])?),
        (Min(Unsigned), _) => Commutative(most([
            VEX_Vpminub_xmm_xmm_xmmm128, VEX_Vpminuw_xmm_xmm_xmmm128,
            VEX_Vpminud_xmm_xmm_xmmm128, EVEX_Vpminuq_xmm_k1z_xmm_xmmm128b64,
        ])?),
        (Max(Signed), _) => Commutative(most([
            VEX_Vpmaxsb_xmm_xmm_xmmm128, VEX_Vpmaxsw_xmm_xmm_xmmm128,
            VEX_Vpmaxsd_xmm_xmm_xmmm128, EVEX_Vpmaxsq_xmm_k1z_xmm_xmmm128b64,
        ])?),
        (Max(Unsigned), _) => Commutative(most([
            VEX_Vpmaxub_xmm_xmm_xmmm128, VEX_Vpmaxuw_xmm_xmm_xmmm128,
            VEX_Vpmaxud_xmm_xmm_xmmm128, EVEX_Vpmaxuq_xmm_k1z_xmm_xmmm128b64,
        ])?),

        (Equal, _) => Commutative(all([
            VEX_Vpcmpeqb_xmm_xmm_xmmm128, VEX_Vpcmpeqw_xmm_xmm_xmmm128,
            VEX_Vpcmpeqd_xmm_xmm_xmmm128, VEX_Vpcmpeqq_xmm_xmm_xmmm128,
        ])),
        (Less(Signed), _) if avx512 => Compare(evex([
            EVEX_Vpcmpb_kr_k1_xmm_xmmm128_imm8, EVEX_Vpcmpw_kr_k1_xmm_xmmm128_imm8,
            EVEX_Vpcmpd_kr_k1_xmm_xmmm128b32_imm8, EVEX_Vpcmpq_kr_k1_xmm_xmmm128b64_imm8,
        ]), [1, 6]),
        (Less(Unsigned), _) if avx512 => Compare(evex([
            EVEX_Vpcmpub_kr_k1_xmm_xmmm128_imm8, EVEX_Vpcmpuw_kr_k1_xmm_xmmm128_imm8,
            EVEX_Vpcmpud_kr_k1_xmm_xmmm128b32_imm8, EVEX_Vpcmpuq_kr_k1_xmm_xmmm128b64_imm8,
        ]), [1, 6]),
        (Less(Signed), _) => Flipped(all([
            VEX_Vpcmpgtb_xmm_xmm_xmmm128, VEX_Vpcmpgtw_xmm_xmm_xmmm128,
            VEX_Vpcmpgtd_xmm_xmm_xmmm128, VEX_Vpcmpgtq_xmm_xmm_xmmm128,
        ])),
        _ => return None,
    })
}

#[rustfmt::skip]
fn shift(primitive: Primitive, ty: Type, isa: Isa) -> Option<Recipe> {
    use {Primitive::*, Recipe::*, Shift::*, Sign::*};
    let avx512 = isa == Isa::Avx512;
    let shared = |code| Opcode::shared(isa, code);
    Some(match (primitive, ty.bits()) {
        (_, 8) => return None,
        (ShiftBy(Right(Signed), count), 64) if avx512 => {
            Unary(Opcode::only(EVEX_Vpsraq_xmm_k1z_xmmm128b64_imm8), Some(count))
        }
        (ShiftAll(Right(Signed)) | ShiftEach(Right(Signed)), 64) if avx512 => {
            Binary(Opcode::only(EVEX_Vpsravq_xmm_k1z_xmm_xmmm128b64))
        }
        (ShiftBy(Right(Signed), _) | ShiftAll(Right(Signed)) | ShiftEach(Right(Signed)), 64) => {
            return None;
        }
        (ShiftBy(shift, count), _) => {
            let opcode = shared(by_width(ty, match shift {
                Left => [INVALID,
                    VEX_Vpsllw_xmm_xmm_imm8, VEX_Vpslld_xmm_xmm_imm8, VEX_Vpsllq_xmm_xmm_imm8],
                Right(Unsigned) => [INVALID,
                    VEX_Vpsrlw_xmm_xmm_imm8, VEX_Vpsrld_xmm_xmm_imm8, VEX_Vpsrlq_xmm_xmm_imm8],
                Right(Signed) => [INVALID,
                    VEX_Vpsraw_xmm_xmm_imm8, VEX_Vpsrad_xmm_xmm_imm8, INVALID],
            }));
            if avx512 { Unary(opcode, Some(count)) } else { UnaryInRegister(opcode, Some(count)) }
        }
        (ShiftAll(shift) | ShiftEach(shift), 16) if avx512 => Binary(Opcode::only(match shift {
            Left => EVEX_Vpsllvw_xmm_k1z_xmm_xmmm128,
            Right(Unsigned) => EVEX_Vpsrlvw_xmm_k1z_xmm_xmmm128,
            Right(Signed) => EVEX_Vpsravw_xmm_k1z_xmm_xmmm128,
        })),
        (ShiftAll(shift), 16) => ShiftWords(shared(match shift {
            Left => VEX_Vpsllw_xmm_xmm_xmmm128,
            Right(Unsigned) => VEX_Vpsrlw_xmm_xmm_xmmm128,
            Right(Signed) => VEX_Vpsraw_xmm_xmm_xmmm128,
        })),
        (ShiftAll(shift) | ShiftEach(shift), 32..) => Binary(match shift {
            Left => Opcode::paired(isa,
                [VEX_Vpsllvd_xmm_xmm_xmmm128, VEX_Vpsllvq_xmm_xmm_xmmm128], ty),
            Right(Unsigned) => Opcode::paired(isa,
                [VEX_Vpsrlvd_xmm_xmm_xmmm128, VEX_Vpsrlvq_xmm_xmm_xmmm128], ty),
            Right(Signed) => shared(VEX_Vpsravd_xmm_xmm_xmmm128),
        }),
        _ => return None,
    })
}

#[rustfmt::skip]
fn conversion(primitive: Primitive, from: Type, to: Type, isa: Isa) -> Option<Recipe> {
    use {Primitive::*, Recipe::*, Sign::*, Type::*};
    let avx512 = isa == Isa::Avx512;
    let shared = |code| Opcode::shared(isa, code);
    let unary = |code| Unary(shared(code), None);
    let pack = |code| Pack(shared(code), None);
    Some(match (primitive, from, to) {
        (Extend(_), Mask(_), _) if avx512 => Same,
        (Extend(sign), ..) => {
            let [signed, unsigned] = match (from.bits(), to.bits()) {
                (8, 16) => [VEX_Vpmovsxbw_xmm_xmmm64, VEX_Vpmovzxbw_xmm_xmmm64],
                (8, 32) => [VEX_Vpmovsxbd_xmm_xmmm32, VEX_Vpmovzxbd_xmm_xmmm32],
                (8, 64) => [VEX_Vpmovsxbq_xmm_xmmm16, VEX_Vpmovzxbq_xmm_xmmm16],
                (16, 32) => [VEX_Vpmovsxwd_xmm_xmmm64, VEX_Vpmovzxwd_xmm_xmmm64],
                (16, 64) => [VEX_Vpmovsxwq_xmm_xmmm32, VEX_Vpmovzxwq_xmm_xmmm32],
                (32, 64) => [VEX_Vpmovsxdq_xmm_xmmm64, VEX_Vpmovzxdq_xmm_xmmm64],
                _ => return None,
            };
            unary(if sign == Signed { signed } else { unsigned })
        }

        (Narrow, Mask(_), _) if avx512 => MaskLogic(by_width(from, [
            INVALID, VEX_Kunpckdq_kr_kr_kr, VEX_Kunpckwd_kr_kr_kr, VEX_Kunpckbw_kr_kr_kr,
        ])),
        (Narrow, Int(64) | Mask(64), _) => {
            Pack(shared(VEX_Vshufps_xmm_xmm_xmmm128_imm8), Some(EVEN_LANES))
        }
        (Narrow, Mask(32), _) | (Saturate(Signed), Int(32), _) => pack(VEX_Vpackssdw_xmm_xmm_xmmm128),
        (Narrow, Mask(16), _) | (Saturate(Signed), Int(16), _) => pack(VEX_Vpacksswb_xmm_xmm_xmmm128),
        (Saturate(Unsigned), Int(32), _) => pack(VEX_Vpackusdw_xmm_xmm_xmmm128),
        (Saturate(Unsigned), Int(16), _) => pack(VEX_Vpackuswb_xmm_xmm_xmmm128),

        (Convert, Float(32), Float(64)) => unary(VEX_Vcvtps2pd_xmm_xmmm64),
        (Convert, Float(64), Float(32)) => unary(VEX_Vcvtpd2ps_xmm_xmmm128),
        (Convert, Int(32), Float(32)) => unary(VEX_Vcvtdq2ps_xmm_xmmm128),
        (Convert, Int(32), Float(64)) => unary(VEX_Vcvtdq2pd_xmm_xmmm64),
        (Convert, Float(32), Int(32)) => unary(VEX_Vcvttps2dq_xmm_xmmm128),
        (Convert, Float(64), Int(32)) => unary(VEX_Vcvttpd2dq_xmm_xmmm128),
        (Convert, Int(64), Float(64)) if avx512 => {
            Unary(Opcode::only(EVEX_Vcvtqq2pd_xmm_k1z_xmmm128b64), None)
        }
        (Convert, Float(64), Int(64)) if avx512 => {
            Unary(Opcode::only(EVEX_Vcvttpd2qq_xmm_k1z_xmmm128b64), None)
        }
        (FromHalf, ..) => unary(VEX_Vcvtph2ps_xmm_xmmm64),
        (ToHalf, ..) => UnaryInRegister(shared(VEX_Vcvtps2ph_xmmm64_xmm_imm8), Some(NEAREST)),
        _ => return None,
    })
}
