//! A plan's kernels as passes, with the scratch memory between them.

use std::fmt::Write;
use std::time::Duration;

use smallvec::SmallVec;

use super::bands::Bands;
use super::pass::{Origins, Pass};
use super::tasks::{Crew, Monitor};
use super::{DefaultFloatMode, Report, host};
use crate::array::{ArrayView, ArrayViewMut, Buffer, Layout, format_shape};
use crate::error::Result;
use crate::ir::{Fault, Graph, Scalars, Shapes};
use crate::options::{Limits, Stage};
use crate::plan::{Check, Kernel, Place, Plan, Request, Reuse};
use crate::value::Value;

/// A shorter call is over before a monitor has anything to say, in nanoseconds.
const WORTH_MONITORING: f64 = 1e6;

/// How to compute a graph for inputs and outputs of given layouts. It holds no arrays.
pub(crate) struct Schedule {
    plan: Plan,
    passes: Vec<Pass>,
    bands: Option<Bands>,
    /// The last pass that uses each scratch array.
    last_uses: Vec<usize>,
    threads: Option<usize>,
    nanoseconds: f64,
}

/// The arrays of one call.
struct Places<'a> {
    inputs: &'a [Value<'a>],
    outputs: &'a [ArrayViewMut<'a>],
    scalars: &'a Scalars,
    counts: &'a [u64],
}

type Scratch = SmallVec<[Option<Buffer>; 4]>;

impl Schedule {
    pub fn new(request: Request<'_>) -> Result<Schedule> {
        let mut schedule = Schedule::with(request, Reuse::Recompute)?;
        if schedule.bands.is_some() {
            let keeping = Schedule::with(request, Reuse::Keep)?;
            schedule = if keeping.bands.is_some() { keeping } else { schedule };
        }
        schedule.check_limits(&request.options.limits, request.outputs.is_empty())?;
        Ok(schedule)
    }

    fn with(request: Request<'_>, reuse: Reuse) -> Result<Schedule> {
        let (options, plan) = (request.options, Plan::new(request, reuse)?);
        let machine = host::machine(options)?;
        let passes: Vec<Pass> = plan.kernels.iter().map(|it| Pass::new(it, machine)).collect();
        let mut last_uses = vec![0; plan.scratch.len()];
        for (pass, kernel) in plan.kernels.iter().enumerate() {
            scratch_of(kernel).for_each(|scratch| last_uses[scratch] = pass);
        }
        // A band's copy into an overlapping output would come before the next band's reads.
        let bands =
            (options.fuse && request.overlaps.is_empty()).then(|| Bands::find(&plan, &passes));
        let nanoseconds = passes.iter().map(|pass| pass.nanoseconds).sum();
        let (bands, threads) = (bands.flatten(), options.threads);
        Ok(Schedule { plan, passes, bands, last_uses, threads, nanoseconds })
    }

    fn check_limits(&self, limits: &Limits, allocates_results: bool) -> Result<()> {
        let results = self.results().iter().filter(|_| allocates_results).map(Layout::bytes);
        let scratch = (0..self.plan.scratch.len()).map(|index| self.scratch_bytes(index));
        let bytes: u128 = results.chain(scratch).map(|bytes| bytes as u128).sum();
        let elements =
            self.plan.kernels.iter().map(|it| it.shape.iter().product::<usize>() as u128);
        limits.check_call(bytes, elements.sum())
    }

    pub fn results(&self) -> &[Layout] {
        &self.plan.results
    }

    pub fn cost(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds as u64)
    }

    /// The size of a scratch array, or with bands, of each thread's part of it.
    fn scratch_bytes(&self, index: usize) -> usize {
        match &self.bands {
            Some(bands) => bands.rows * bands.row_bytes[index],
            None => self.plan.scratch[index].bytes(),
        }
    }

    /// # Safety
    ///
    /// The arguments are those that the schedule was requested for, or have the same layouts
    /// and overlap in the same way. The outputs have the layouts of [`Schedule::results`].
    pub unsafe fn run(
        &self,
        graph: &Graph,
        shapes: &Shapes,
        inputs: &[Value<'_>],
        scalars: &Scalars,
        outputs: &mut [ArrayViewMut<'_>],
        monitor: Option<Monitor<'_>>,
    ) -> Result<Report> {
        let _mode = DefaultFloatMode::enter();
        let places = Places { inputs, outputs, scalars, counts: &self.plan.counts };
        let mut crew = Crew {
            threads: self.threads.unwrap_or_else(host::num_threads),
            monitor: monitor.filter(|_| self.nanoseconds >= WORTH_MONITORING),
            total: self.nanoseconds,
            finished: 0.0,
            report: Report::default(),
        };
        if let Some(bands) = &self.bands {
            // SAFETY: passed on from the caller.
            return unsafe { self.run_bands(bands, &places, &mut crew) }.map(|()| crew.report);
        }

        let mut scratch: Scratch = self.plan.scratch.iter().map(|_| None).collect();
        let mut faults = Vec::new();
        for (index, (kernel, pass)) in self.plan.kernels.iter().zip(&self.passes).enumerate() {
            for array in scratch_of(kernel) {
                if scratch[array].is_none() {
                    scratch[array] = Some(Buffer::new(self.scratch_bytes(array))?);
                }
            }
            let address = |array: usize| scratch[array].as_ref().expect("it is in use").as_ptr();
            // SAFETY: passed on from the caller, and the scratch arrays have their full size.
            unsafe { pass.run(&places.origins(kernel, address), &mut crew)? };

            for check in self.plan.checks.iter().filter(|it| self.last_uses[it.scratch] == index) {
                // SAFETY: this pass was the search, and has written its outcome.
                faults.push(unsafe { self.fault(check, address) });
            }
            if faults.len() == self.plan.checks.len()
                && let Some(&fault) = faults.iter().flatten().min()
            {
                return Err(graph.fault_error(fault, shapes.of(fault.node)));
            }
            scratch_of(kernel)
                .filter(|&it| self.last_uses[it] == index)
                .for_each(|it| scratch[it] = None);
        }
        Ok(crew.report)
    }

    unsafe fn run_bands(
        &self,
        bands: &Bands,
        places: &Places<'_>,
        crew: &mut Crew<'_>,
    ) -> Result<()> {
        crew.run(bands.count(), self.nanoseconds, |tasks, report| {
            let allocate = |index| Buffer::new(self.scratch_bytes(index));
            let scratch = (0..self.plan.scratch.len()).map(allocate);
            let scratch = scratch.collect::<Result<SmallVec<[Buffer; 4]>>>()?;
            for rows in tasks.map(|task| bands.at(task)) {
                let address =
                    |it: usize| scratch[it].as_ptr().wrapping_sub(rows.start * bands.row_bytes[it]);
                for (kernel, pass) in self.plan.kernels.iter().zip(&self.passes) {
                    let mut block = pass.nest.whole();
                    block[0] = rows.clone();
                    // SAFETY: these rows reach only the part of each scratch array that is here.
                    unsafe { pass.run_block(&places.origins(kernel, address), &block, report)? };
                }
            }
            Ok(())
        })
    }

    /// What a search that has just run found.
    unsafe fn fault(&self, check: &Check, address: impl Fn(usize) -> *mut u8) -> Option<Fault> {
        let [position, bits] = [check.scratch, check.scratch + 1].map(|array| {
            // SAFETY: the caller promises that the array is there and written.
            unsafe { ArrayView::from_raw(address(array), self.plan.scratch[array].clone()) }
                .bits_at(0)
        });
        let fault = Fault { node: check.node, position: position as usize, bits };
        (position != i64::MAX as u64).then_some(fault)
    }

    /// Each kernel at one `stage` of its compilation.
    pub fn explain(&self, names: &[String], stage: Stage) -> Result<String> {
        let mut text = String::new();
        for (index, (kernel, Pass { sweep, .. })) in
            self.plan.kernels.iter().zip(&self.passes).enumerate()
        {
            text += &format!("kernel {index} ");
            kernel.describe(names, &mut text).expect("a string takes any text");
            text += &sweep.kernel.explain(sweep.lanes, sweep.flavor(), stage)?;
        }
        if stage == Stage::Plan {
            self.describe_memory(&mut text).expect("a string takes any text");
        }
        Ok(text)
    }

    fn describe_memory(&self, text: &mut String) -> std::fmt::Result {
        if let Some(bands) = &self.bands {
            writeln!(text, "the kernels take turns on bands of {} rows", bands.rows)?;
        }
        let whose = if self.bands.is_some() { " a thread" } else { "" };
        for (index, layout) in self.plan.scratch.iter().enumerate() {
            let (dtype, shape) = (layout.dtype(), format_shape(layout.shape()));
            writeln!(
                text,
                "scratch {index}: {dtype} {shape}, {} bytes{whose}",
                self.scratch_bytes(index)
            )?;
        }
        if self.plan.scratch.is_empty() {
            writeln!(text, "no scratch memory")?;
        }
        Ok(())
    }
}

impl Places<'_> {
    #[inline]
    fn origins(&self, kernel: &Kernel, scratch: impl Fn(usize) -> *mut u8) -> Origins {
        let first = |place| match place {
            Place::Input(input) => {
                self.inputs[input].as_array().expect("an array").as_ptr().cast_mut()
            }
            Place::Output(output) => self.outputs[output].as_view().as_ptr().cast_mut(),
            Place::Scratch(array) => scratch(array),
            Place::Scalars => self.scalars.values.as_ptr().cast_mut().cast(),
            Place::Counts => self.counts.as_ptr().cast_mut().cast(),
            Place::Counter => std::ptr::null_mut(),
        };
        Origins(
            kernel.streams.iter().map(|it| first(it.place).wrapping_offset(it.offset)).collect(),
        )
    }
}

fn scratch_of(kernel: &Kernel) -> impl Iterator<Item = usize> {
    kernel.streams.iter().filter_map(|stream| match stream.place {
        Place::Scratch(array) => Some(array),
        _ => None,
    })
}
