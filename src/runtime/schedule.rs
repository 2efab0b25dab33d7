//! A plan's kernels as passes, with the scratch memory between them.

use std::fmt::Write;
use std::mem::MaybeUninit;
use std::time::Duration;

use super::bands::Bands;
use super::pass::{Origins, Pass};
use super::scratch::{Scratch, ScratchPlan};
use super::tasks::Crew;
use super::{Report, Resources, host};
use crate::array::{ArrayView, Layout, format_shape};
use crate::cancel::Monitor;
use crate::choice::Stage;
use crate::error::Result;
use crate::float_mode::DefaultFloatMode;
use crate::ir::{Fault, Graph, Scalars, Shapes};
use crate::limits::Limits;
use crate::plan::{Check, Place, Plan, Request, Reuse};

/// A shorter call is over before a monitor has anything to say, in nanoseconds.
const WORTH_MONITORING: f64 = 1e6;
/// A host may say "any number" with a huge one.
const MOST_THREADS: usize = 1024;

/// How to compute a graph for inputs and outputs of given layouts. It holds no arrays.
pub(crate) struct Schedule {
    plan: Plan,
    passes: Vec<Pass>,
    bands: Option<Bands>,
    scratch: ScratchPlan,
    threads: Option<usize>,
    nanoseconds: f64,
}

/// The memory of one call.
struct Places<'a> {
    inputs: &'a [*mut u8],
    outputs: &'a [*mut u8],
    scalars: &'a Scalars,
    counts: &'a [u64],
}

// SAFETY: these are only addresses. Threads that share them work on different elements.
unsafe impl Sync for Places<'_> {}

impl Schedule {
    pub fn new(request: Request<'_>, resources: Resources) -> Result<Schedule> {
        let mut schedule = Schedule::with(request, resources, Reuse::Recompute)?;
        if schedule.bands.is_some() {
            let keeping = Schedule::with(request, resources, Reuse::Keep)?;
            schedule = if keeping.bands.is_some() { keeping } else { schedule };
        }
        schedule.check_limits(request.limits, request.outputs.is_empty())?;
        Ok(schedule)
    }

    fn with(request: Request<'_>, resources: Resources, reuse: Reuse) -> Result<Schedule> {
        let (plan, machine) = (Plan::new(request, reuse)?, resources.machine()?);
        let passes: Vec<Pass> = plan.kernels.iter().map(|it| Pass::new(it, machine)).collect();
        // A band's copy into an overlapping output would come before the next band's reads.
        let bands =
            (request.fuse && request.overlaps.is_empty()).then(|| Bands::find(&plan, &passes));
        let nanoseconds = passes.iter().map(|pass| pass.nanoseconds).sum();
        let (bands, threads) = (bands.flatten(), resources.threads);
        let scratch = ScratchPlan::new(&plan, bands.as_ref());
        Ok(Schedule { plan, passes, bands, scratch, threads, nanoseconds })
    }

    fn check_limits(&self, limits: &Limits, allocates_results: bool) -> Result<()> {
        let results = self.results().iter().filter(|_| allocates_results).map(Layout::bytes);
        let scratch = (0..self.plan.scratch.len()).map(|index| self.scratch.bytes(index));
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

    /// Whether some element's value can be an error.
    pub fn has_checks(&self) -> bool {
        !self.plan.checks.is_empty()
    }

    /// # Safety
    ///
    /// `addresses` are those of the first element of each input and then each output. These
    /// arrays have the layouts that the schedule was requested for, or for new results those of
    /// [`Schedule::results`], and they overlap in the same way.
    pub unsafe fn run(
        &self,
        graph: &Graph,
        shapes: &Shapes,
        addresses: &[*mut u8],
        scalars: &Scalars,
        monitor: Option<Monitor<'_>>,
    ) -> Result<Report> {
        let _mode = DefaultFloatMode::enter();
        let (inputs, outputs) = addresses.split_at(addresses.len() - self.results().len());
        let places = Places { inputs, outputs, scalars, counts: &self.plan.counts };
        let mut crew = Crew {
            threads: self.threads.unwrap_or_else(host::num_threads).min(MOST_THREADS),
            monitor: monitor.filter(|_| self.nanoseconds >= WORTH_MONITORING),
            total: self.nanoseconds,
            finished: 0.0,
            report: Report::default(),
        };
        // SAFETY: passed on from the caller.
        let fault = unsafe {
            match &self.bands {
                Some(bands) => self.run_bands(bands, &places, &mut crew).map(|()| None)?,
                None => self.run_passes(&places, &mut crew)?,
            }
        };
        fault.map_or(Ok(crew.report), |it| Err(graph.fault_error(it, shapes.of(it.node))))
    }

    /// Runs each pass over all its elements, unless the searches, which come first, find a fault.
    #[inline]
    unsafe fn run_passes(&self, places: &Places<'_>, crew: &mut Crew<'_>) -> Result<Option<Fault>> {
        let mut stack = MaybeUninit::uninit();
        let mut origins = Origins::default();
        let mut scratch = Scratch::new(&self.scratch, &mut stack);
        let (mut first_fault, mut unchecked) = (None, self.plan.checks.iter().peekable());
        for (index, pass) in self.passes.iter().enumerate() {
            scratch.prepare(index)?;
            let address = |array| scratch.address(array);
            pass.aim(&mut origins, |place| places.first(place, address));
            // SAFETY: passed on from the caller, and the scratch arrays have their full size.
            unsafe { pass.run(&origins, crew)? };

            while let Some(check) = unchecked.next_if(|it| self.scratch.ends(it.scratch, index)) {
                // SAFETY: this pass was the search, and has written its outcome.
                first_fault =
                    first_fault.into_iter().chain(unsafe { self.fault(check, address) }).min();
            }
            if first_fault.is_some() && unchecked.peek().is_none() {
                break;
            }
        }
        Ok(first_fault)
    }

    unsafe fn run_bands(
        &self,
        bands: &Bands,
        places: &Places<'_>,
        crew: &mut Crew<'_>,
    ) -> Result<()> {
        crew.run(bands.count(), self.nanoseconds, |tasks, report| {
            let mut stack = MaybeUninit::uninit();
            let mut origins = Origins::default();
            let mut scratch = Scratch::new(&self.scratch, &mut stack);
            scratch.prepare(0)?;
            for rows in tasks.map(|task| bands.at(task)) {
                let address = |array| {
                    let passed = rows.start * bands.row_bytes[array];
                    scratch.address(array).wrapping_sub(passed)
                };
                for (pass, &axis) in self.passes.iter().zip(&bands.axes) {
                    let mut block = pass.nest.whole.clone();
                    block[axis] = rows.clone();
                    pass.aim(&mut origins, |place| places.first(place, address));
                    // SAFETY: these rows reach only the part of each scratch array that is here.
                    unsafe { pass.run_block(&origins, &block, report)? };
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
            if sweep.idiom.is_some() {
                text += "  runs memmove or memset, and no loop of its own\n";
                continue;
            }
            text += &sweep.kernel.explain(sweep.lanes, sweep.flavor(), stage)?;
        }
        if stage == Stage::Plan {
            self.describe_memory(&mut text).expect("a string takes any text");
        }
        Ok(text)
    }

    fn describe_memory(&self, text: &mut String) -> std::fmt::Result {
        if let Some(bands) = &self.bands {
            let what = if bands.axes.iter().all(|&axis| axis == 0) { "rows" } else { "columns" };
            writeln!(text, "the kernels take turns on bands of {} {what}", bands.rows)?;
        }
        let whose = if self.bands.is_some() { " a thread" } else { "" };
        for (index, layout) in self.plan.scratch.iter().enumerate() {
            let (dtype, shape) = (layout.dtype(), format_shape(layout.shape()));
            writeln!(
                text,
                "scratch {index}: {dtype} {shape}, {} bytes{whose}",
                self.scratch.bytes(index)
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
    fn first(&self, place: Place, scratch: impl Fn(usize) -> *mut u8) -> *mut u8 {
        match place {
            Place::Input(input) => self.inputs[input],
            Place::Output(output) => self.outputs[output],
            Place::Scratch(array) => scratch(array),
            Place::Scalars => self.scalars.values.as_ptr().cast_mut().cast(),
            Place::Counts => self.counts.as_ptr().cast_mut().cast(),
            Place::Counter => std::ptr::null_mut(),
        }
    }
}
