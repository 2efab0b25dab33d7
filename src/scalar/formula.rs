//! Joins the kernels of a plan for 0-d arrays into one formula over registers.

use super::registers::register_types;
use crate::call::{Call, Prepared};
use crate::codegen::{Interface, Port, ScalarCode};
use crate::dtype::DType;
use crate::error::{ErrorKind, Result};
use crate::lanes::{Access, Program, Type};
use crate::plan::{Formula, Kernel, Place, Plan, Request, Reuse, Stream, StreamFormat};
use crate::plan::{TermId, TermKind};

/// How many arguments go in float registers, on both architectures.
const FLOAT_REGISTERS: usize = 8;

/// The code for `call`, whose inputs are these `sources` among the `parameters`.
/// `None` if it is interpreted, or needs memory.
pub(super) fn compile(
    call: &Call<'_>,
    sources: &[usize],
    parameters: &[DType],
    result: DType,
) -> Result<Option<ScalarCode>> {
    let Prepared { graph, shapes, schedule, inputs, results, .. } = &*call.prepared;
    if schedule.is_none() || graph.reads_bounds() {
        return Ok(None);
    }
    let options = call.expression.options();
    let (limits, fuse) = (&options.limits, options.fuse);
    let request = Request { graph, shapes, inputs, outputs: results, overlaps: &[], limits, fuse };
    let plan = Plan::new(request, Reuse::Recompute)?;

    let registers = |dtypes: &[DType]| -> Vec<_> {
        dtypes.iter().flat_map(|&dtype| register_types(dtype)).copied().collect()
    };
    // Past the registers, a complex number would not be passed as two floats are.
    if registers(parameters).iter().filter(|it| matches!(it, Type::Float(_))).count()
        > FLOAT_REGISTERS
    {
        return Ok(None);
    }
    let mut joiner = Joiner {
        plan: &plan,
        scalars: &call.scalars.values,
        first_registers: sources.iter().map(|&it| registers(&parameters[..it]).len()).collect(),
        formula: Formula::default(),
        ports: Vec::new(),
    };
    if plan.kernels.iter().try_for_each(|kernel| joiner.add(kernel)).is_none() {
        return Ok(None);
    }
    let Joiner { formula, ports, .. } = joiner;
    let program = Program::new(&formula, &vec![Access::Dense; ports.len()]);
    let (parameters, results) = (registers(parameters), registers(&[result]));
    let interface = Interface { parameters, results, ports };
    match ScalarCode::new(&program, &interface, options.resources().machine()?) {
        // The array path knows whether the interpreter may stand in.
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(None),
        code => code.map(Some),
    }
}

struct Joiner<'a> {
    plan: &'a Plan,
    scalars: &'a [u64],
    /// For each input.
    first_registers: Vec<usize>,
    formula: Formula,
    /// For each stream of the formula.
    ports: Vec<Port>,
}

impl Joiner<'_> {
    /// `None` if the kernel has a loop, or passes a value through memory.
    fn add(&mut self, kernel: &Kernel) -> Option<()> {
        if kernel.shape.iter().any(|&extent| extent != 1) {
            return None;
        }
        let earlier = self.formula.terms.len() as u32;
        let moved = |term: &TermId| TermId(term.0 + earlier);
        for term in &kernel.formula.terms {
            let kind = match &term.kind {
                &TermKind::Load(stream) => self.load(&kernel.streams[stream], term.dtype)?,
                TermKind::Position(_) => TermKind::Constant(0),
                &TermKind::Constant(bits) => TermKind::Constant(bits),
                TermKind::Apply(op, operands) => {
                    TermKind::Apply(*op, operands.iter().map(moved).collect())
                }
                TermKind::Cast(operand, overflow) => TermKind::Cast(moved(operand), *overflow),
                TermKind::Overflows(operand, to) => TermKind::Overflows(moved(operand), *to),
            };
            self.formula.push(kind, term.dtype);
        }
        for (stream, term) in &kernel.formula.stores {
            let Stream { place: Place::Output(_), offset, .. } = kernel.streams[*stream] else {
                return None;
            };
            let register = offset as usize / kernel.formula[*term].dtype.size();
            self.store(Port::Result(register), moved(term));
        }
        for fold in &kernel.formula.folds {
            let place = kernel.streams[fold.state].place;
            let check =
                self.plan.checks.iter().position(|it| place == Place::Scratch(it.scratch))?;
            self.store(Port::Fault(check), moved(&fold.parts[0]));
        }
        Some(())
    }

    fn load(&mut self, stream: &Stream, dtype: DType) -> Option<TermKind> {
        let offset = stream.offset as usize;
        Some(match stream.place {
            Place::Input(input) => {
                let register = self.first_registers[input] + offset / dtype.size();
                TermKind::Load(self.stream(Port::Argument(register), dtype))
            }
            Place::Scalars => TermKind::Constant(self.scalars[offset / size_of::<u64>()]),
            Place::Counts => TermKind::Constant(self.plan.counts[offset / size_of::<u64>()]),
            _ => return None,
        })
    }

    fn store(&mut self, port: Port, term: TermId) {
        let stream = self.stream(port, self.formula[term].dtype);
        self.formula.stores.push((stream, term));
    }

    /// Kernels share the stream of a port, so what they both compute is computed once.
    fn stream(&mut self, port: Port, dtype: DType) -> usize {
        self.ports.iter().position(|&known| known == port).unwrap_or_else(|| {
            self.ports.push(port);
            self.formula.streams.push(StreamFormat { dtype, swapped: false });
            self.ports.len() - 1
        })
    }
}
