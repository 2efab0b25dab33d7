//! The value of a variable.

use numfuse::{BigInt, Complex, Declared, Scalar, Value};

use crate::dlpack::DLTensor;
use crate::pointer::borrow;
use crate::status::{Failure, Result};

/// The `kind` of a value that is a tensor.
pub const NUMFUSE_TENSOR: i32 = 1;
/// The `kind` of a weak boolean, which is true unless `integer` is zero.
pub const NUMFUSE_BOOL: i32 = 2;
/// The `kind` of a weak integer, in `integer`.
pub const NUMFUSE_INT: i32 = 3;
/// The `kind` of a weak integer, in `natural`.
pub const NUMFUSE_UINT: i32 = 4;
/// The `kind` of a weak float, in `real`.
pub const NUMFUSE_FLOAT: i32 = 5;
/// The `kind` of a weak complex number, with its real and imaginary `parts`.
pub const NUMFUSE_COMPLEX: i32 = 6;

/// What a numfuse_value holds.
#[derive(Clone, Copy)]
#[repr(C)]
pub union Payload {
    tensor: *const DLTensor,
    integer: i64,
    natural: u64,
    real: f64,
    parts: [f64; 2],
}

/// A tensor, or a weak scalar: a number that takes the dtype of the array that it meets, as a
/// literal does. Make one with numfuse_tensor, numfuse_float and the like.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Argument {
    kind: i32,
    payload: Payload,
}

impl Argument {
    /// The tensor, unless this is a weak scalar.
    pub unsafe fn tensor(&self) -> Result<Option<&DLTensor>> {
        // SAFETY: the kind says which field is set, and the pointer is null or valid.
        let tensor = || unsafe { borrow(self.payload.tensor, "tensor") };
        (self.kind == NUMFUSE_TENSOR).then(tensor).transpose()
    }

    pub unsafe fn value(&self) -> Result<Value<'_>> {
        // SAFETY: the caller's contract is the same.
        unsafe {
            Ok(match self.tensor()? {
                Some(tensor) => tensor.view()?.into(),
                None => self.scalar()?.into(),
            })
        }
    }

    pub unsafe fn declared(&self) -> Result<Declared> {
        Ok(match self.kind.wrapping_neg() {
            NUMFUSE_BOOL => Declared::Bool,
            NUMFUSE_INT | NUMFUSE_UINT => Declared::Int,
            NUMFUSE_FLOAT => Declared::Float,
            NUMFUSE_COMPLEX => Declared::Known(Scalar::Complex(Complex::I)),
            // SAFETY: the caller's contract is the same.
            _ => unsafe {
                match self.tensor()? {
                    Some(tensor) => Declared::Array(tensor.dtype.try_into()?),
                    None => Declared::Known(self.scalar()?),
                }
            },
        })
    }

    pub unsafe fn scalar(&self) -> Result<Scalar> {
        // SAFETY: the kind says which field is set.
        unsafe {
            Ok(match self.kind {
                NUMFUSE_BOOL => Scalar::Bool(self.payload.integer != 0),
                NUMFUSE_INT => Scalar::Int(self.payload.integer),
                NUMFUSE_UINT => BigInt::from(self.payload.natural).into(),
                NUMFUSE_FLOAT => Scalar::Float(self.payload.real),
                NUMFUSE_COMPLEX => {
                    let [real, imaginary] = self.payload.parts;
                    Scalar::Complex(Complex::new(real, imaginary))
                }
                NUMFUSE_TENSOR => Err(Failure::argument("a tensor is not a weak scalar"))?,
                kind => Err(Failure::argument(format_args!("the kind {kind} has no value")))?,
            })
        }
    }
}

/// A value that borrows `tensor`. A tensor of no dimensions still has a dtype of its own.
#[unsafe(no_mangle)]
pub extern "C" fn numfuse_tensor(tensor: *const DLTensor) -> Argument {
    Argument { kind: NUMFUSE_TENSOR, payload: Payload { tensor } }
}

/// A weak boolean.
#[unsafe(no_mangle)]
pub extern "C" fn numfuse_bool(truth: bool) -> Argument {
    Argument { kind: NUMFUSE_BOOL, payload: Payload { integer: truth.into() } }
}

/// A weak integer.
#[unsafe(no_mangle)]
pub extern "C" fn numfuse_int(integer: i64) -> Argument {
    Argument { kind: NUMFUSE_INT, payload: Payload { integer } }
}

/// A weak integer that may be above INT64_MAX.
#[unsafe(no_mangle)]
pub extern "C" fn numfuse_uint(natural: u64) -> Argument {
    Argument { kind: NUMFUSE_UINT, payload: Payload { natural } }
}

/// A weak float.
#[unsafe(no_mangle)]
pub extern "C" fn numfuse_float(real: f64) -> Argument {
    Argument { kind: NUMFUSE_FLOAT, payload: Payload { real } }
}

/// A weak complex number.
#[unsafe(no_mangle)]
pub extern "C" fn numfuse_complex(real: f64, imaginary: f64) -> Argument {
    Argument { kind: NUMFUSE_COMPLEX, payload: Payload { parts: [real, imaginary] } }
}

/// A weak scalar of this `kind` whose value is not known yet, for numfuse_result_dtypes and
/// numfuse_result_shapes. It is taken to be small and not negative.
#[unsafe(no_mangle)]
pub extern "C" fn numfuse_unknown(kind: i32) -> Argument {
    Argument { kind: -kind.max(0), payload: Payload { integer: 0 } }
}
