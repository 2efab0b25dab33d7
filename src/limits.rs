//! How much an expression may ask for.

use crate::error::{Error, ErrorKind};

/// Bounds on an expression and its evaluation. Past one, the error is
/// [`ErrorKind::Limit`].
///
/// ```
/// let mut options = numfuse::Options::default();
/// options.limits.nesting = 2;
/// assert!(numfuse::Expression::with_options("((((x))))", options).is_err());
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes of source text.
    pub source_bytes: usize,
    /// Levels of nesting. A chain such as `a + b + c` is not nesting.
    pub nesting: usize,
    /// Nodes of the expression.
    pub nodes: usize,
    /// Variables.
    pub inputs: usize,
    /// Dimensions of any value. More than 64 are never accepted.
    pub dimensions: usize,
    /// Bits of a weak integer.
    pub integer_bits: u64,
    /// Bytes that one call allocates for results and scratch arrays.
    pub allocated_bytes: usize,
    /// Elements that one call visits, summed over its passes.
    pub visited_elements: u64,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            source_bytes: 1 << 20,
            nesting: 500,
            nodes: 100_000,
            inputs: 1024,
            dimensions: 64,
            integer_bits: 4096,
            allocated_bytes: usize::MAX,
            visited_elements: u64::MAX,
        }
    }
}

impl Limits {
    /// Refuses a call that would allocate too many `bytes` or visit too many `elements`.
    pub(crate) fn check_call(&self, bytes: u128, elements: u128) -> Result<(), Error> {
        let demands = [
            ("allocate", "bytes", bytes, self.allocated_bytes as u128),
            ("visit", "elements", elements, self.visited_elements.into()),
        ];
        // The greatest value, which is the default, stands for no limit.
        let mut limited = demands.into_iter().filter(|&(.., limit)| limit < u64::MAX.into());
        let Some((verb, unit, amount, limit)) = limited.find(|&(.., amount, limit)| amount > limit)
        else {
            return Ok(());
        };
        let message = format!("the call would {verb} {amount} {unit}, and the limit is {limit}");
        Err(Error::new(ErrorKind::Limit, message))
    }
}
