//! Where numexpr's typing departs from NumPy's.

use super::{InputType, promote};
use crate::dtype::DType;
use crate::options::Dialect;

impl Dialect {
    /// The dtype that an input array is read as.
    pub(super) fn input(self, dtype: DType) -> DType {
        use DType::*;
        match (self, dtype) {
            (Dialect::Numexpr, Int8 | Int16 | UInt8 | UInt16) => Int32,
            (Dialect::Numexpr, UInt32) => Int64,
            (Dialect::Numexpr, Float16 | BFloat16) => Float32,
            _ => dtype,
        }
    }

    /// The dtype that the operands of an element-wise `function` are converted to before NumPy's
    /// rules see them. An operator goes by its symbol, and the condition of `where` is left out.
    pub(super) fn meeting(self, function: &str, operands: &[InputType]) -> Option<DType> {
        if self == Dialect::NumPy {
            return None;
        }
        let strong = |&operand: &InputType| match operand {
            InputType::Int => DType::Int32,
            other => promote::common(&[other]),
        };
        let dtypes: Vec<DType> = operands.iter().map(strong).collect();
        let common =
            promote::common(&dtypes.iter().copied().map(InputType::Array).collect::<Vec<_>>());
        let is_single = dtypes.contains(&DType::Float32)
            && dtypes.iter().all(|dtype| dtype.size() <= DType::Float32.size());
        (function != "ldexp").then_some(if is_single { DType::Float32 } else { common })
    }

    /// The dtype that `function` gives, where NumPy's gives `result` for this first `operand`.
    pub(super) fn result(self, function: &str, operand: InputType, result: DType) -> DType {
        match (self, function, operand) {
            (Dialect::Numexpr, "sum", InputType::Array(DType::Int32)) => DType::Int32,
            _ => result,
        }
    }
}
