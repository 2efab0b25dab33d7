//! How numbers travel to and from the code of a scalar function.

use half::{bf16, f16};
use num_complex::Complex;

use crate::codegen::DECLINED;
use crate::dtype::{DType, Element};
use crate::lanes::Type;

/// A type that a [`ScalarFunction`](crate::ScalarFunction) can take or give: any [`Element`].
pub trait Number: Element + InRegister {}

pub trait InRegister: Copy {
    /// What the calling convention sees. [`register_types`] must agree.
    type Register: Register;

    fn to_register(self) -> Self::Register;
    fn from_register(register: Self::Register) -> Self;
}

pub trait Register: Copy + Default {
    const DECLINED: Self;

    /// The result, unless the code declined to give one.
    fn accepted(self) -> Option<Self>;
}

/// The registers that an element of `dtype` takes.
pub(super) fn register_types(dtype: DType) -> &'static [Type] {
    match dtype {
        DType::Float32 => &[Type::Float(32)],
        DType::Float64 => &[Type::Float(64)],
        DType::Complex64 | DType::Complex128 => &[Type::Float(64); 2],
        _ => &[Type::Int(64)],
    }
}

macro_rules! numbers {
    ($($number:ty as $register:ty: $to:expr, $from:expr;)*) => {$(
        impl Number for $number {}

        impl InRegister for $number {
            type Register = $register;

            #[inline(always)]
            fn to_register(self) -> $register {
                $to(self)
            }

            #[inline(always)]
            fn from_register(register: $register) -> $number {
                $from(register)
            }
        }
    )*};
    ($($integer:ty),*) => {
        numbers! { $($integer as u64: |it| it as u64, |it| it as $integer;)* }
    };
}

numbers!(i8, i16, i32, i64, u8, u16, u32, u64);

numbers! {
    bool as u64: u64::from, |it| it != 0;
    f16 as u64: |it| f16::to_bits(it).into(), |it| f16::from_bits(it as u16);
    bf16 as u64: |it| bf16::to_bits(it).into(), |it| bf16::from_bits(it as u16);
    f32 as f32: f32::from, f32::from;
    f64 as f64: f64::from, f64::from;
    Complex<f64> as Complex<f64>: Complex::from, Complex::from;
    // Two `f32`s would share a register on x86_64 and not on aarch64.
    Complex<f32> as Complex<f64>:
        |it| each_part(it, |part: f32| f64::from_bits(part.to_bits().into())),
        |it| each_part(it, |part: f64| f32::from_bits(part.to_bits() as u32));
}

#[inline(always)]
fn each_part<T, U>(number: Complex<T>, convert: impl Fn(T) -> U) -> Complex<U> {
    Complex::new(convert(number.re), convert(number.im))
}

impl Register for u64 {
    const DECLINED: u64 = DECLINED;

    #[inline(always)]
    fn accepted(self) -> Option<u64> {
        (self != DECLINED).then_some(self)
    }
}

impl Register for f32 {
    const DECLINED: f32 = f32::from_bits(DECLINED as u32);

    #[inline(always)]
    fn accepted(self) -> Option<f32> {
        (self.to_bits() != DECLINED as u32).then_some(self)
    }
}

impl Register for f64 {
    const DECLINED: f64 = f64::from_bits(DECLINED);

    #[inline(always)]
    fn accepted(self) -> Option<f64> {
        (self.to_bits() != DECLINED).then_some(self)
    }
}

impl Register for Complex<f64> {
    const DECLINED: Complex<f64> = Complex::new(f64::DECLINED, 0.0);

    #[inline(always)]
    fn accepted(self) -> Option<Complex<f64>> {
        self.re.accepted().map(|_| self)
    }
}
