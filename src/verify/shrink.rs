//! Cuts a failing case down to a small one that still fails.

use std::collections::BTreeSet;

use super::program::Term;
use super::{Case, Sample};
use crate::choice::Backend;
use crate::error::Error;
use crate::expression::Expression;
use crate::options::Options;

/// A change that makes a case simpler, so that no series of them is endless.
type Step = Box<dyn Fn(&mut Case)>;

/// Bounds the time spent on a case that only fails when it is large.
const MOST_WORK: usize = 20_000_000;
/// What compiling a case costs, in input elements.
const WORK_PER_TRY: usize = 5000;

impl Case {
    /// A simpler case for which `fault` still finds something, with what it finds.
    /// `error` is what it finds in this one.
    pub fn shrink(&self, error: Error, fault: impl Fn(&Case) -> Option<Error>) -> (Case, Error) {
        let (mut best, mut work) = ((self.clone(), error), 0);
        'simpler: loop {
            for step in best.0.program_steps().into_iter().chain(best.0.input_steps()) {
                let mut case = best.0.clone();
                step(&mut case);
                case.prune();
                work +=
                    WORK_PER_TRY + case.arrays.values().map(|it| it.layout().len()).sum::<usize>();
                if work > MOST_WORK {
                    break;
                }
                if let Some(error) = fault(&case) {
                    best = (case, error);
                    continue 'simpler;
                }
            }
            return best;
        }
    }

    fn program_steps(&self) -> Vec<Step> {
        let (program, uses) = (&self.program, self.program.uses());
        let inner =
            (0..uses.len()).filter(|&it| uses[it] > 0 && !program.terms[it].operands.is_empty());
        let mut steps: Vec<Step> = Vec::new();
        for term in inner.clone().filter(|&term| program.results != [term]) {
            steps.push(Box::new(move |case| case.program.results = vec![term]));
        }
        for result in (0..program.results.len()).filter(|_| program.results.len() > 1) {
            steps.push(Box::new(move |case| _ = case.program.results.remove(result)));
        }
        for term in inner.rev() {
            steps.push(Box::new(move |case| case.bypass(term, None)));
            for &operand in &program.terms[term].operands {
                steps.push(Box::new(move |case| case.bypass(term, Some(operand))));
            }
        }
        steps
    }

    /// Makes `term` an earlier one, or else a new input that holds its value.
    fn bypass(&mut self, term: usize, earlier: Option<usize>) {
        let results = std::mem::replace(&mut self.program.results, vec![term]);
        let options = Options { backend: Backend::Interpreter, ..Default::default() };
        let value = earlier.is_none().then(|| self.with(&options, Expression::eval).ok());
        self.program.results = results;
        if let Some(value) = value.flatten() {
            let name = format!("v{term}");
            self.arrays.insert(name.clone(), Sample::dense(&value.view()));
            self.program.terms[term] = Term::leaf(name);
            return;
        }
        let earlier = earlier.unwrap_or(self.program.terms[term].operands[0]);
        let operands = self.program.terms.iter_mut().flat_map(|it| &mut it.operands);
        let mentions = operands.chain(&mut self.program.results);
        mentions.filter(|it| **it == term).for_each(|it| *it = earlier);
    }

    fn input_steps(&self) -> Vec<Step> {
        const MOST_ZEROED: usize = 64;
        let mut steps: Vec<Step> = Vec::new();
        // Axes of one length are cut together, so that they still broadcast.
        let extents = self.arrays.values().flat_map(|array| array.layout().shape().iter().copied());
        for extent in extents.filter(|&it| it > 1).collect::<BTreeSet<_>>().into_iter().rev() {
            let (half, eighth) = (extent / 2, extent.div_ceil(8));
            for range in [0..half, half..extent, 0..extent - eighth, eighth..extent] {
                steps.push(Box::new(move |case| {
                    for array in case.arrays.values_mut() {
                        while let Some(axis) =
                            array.layout().shape().iter().position(|&it| it == extent)
                        {
                            array.slice(axis, range.clone());
                        }
                    }
                }));
            }
        }
        for (name, array) in &self.arrays {
            let mut change = |change: Box<dyn Fn(&mut Sample)>| {
                let name = name.clone();
                steps.push(Box::new(move |case| {
                    case.arrays.get_mut(&name).into_iter().for_each(&change)
                }));
            };
            let view = array.view();
            if !array.is_plain() {
                change(Box::new(|array| *array = Sample::dense(&array.view())));
            }
            for axis in (0..view.shape().len()).filter(|&axis| view.shape()[axis] > 0) {
                change(Box::new(move |array| array.remove_axis(axis)));
            }
            let view = view.as_real();
            let positions = (0..view.len()).filter(|_| view.len() <= MOST_ZEROED);
            for position in positions.filter(|&position| view.bits_at(position) != 0) {
                change(Box::new(move |array| array.view_mut().as_real().set_bits_at(position, 0)));
            }
        }
        steps
    }
}
