//! Runs loops that are laid out by hand, to reach every form of every instruction.
//!
//! The integration tests check what the instructions compute. These check that the number of
//! lanes, the walk of a stream and the tuning change nothing.

use memmap2::MmapMut;

use super::{Tuning, assemble, target};
use crate::choice::Isa;
use crate::codegen::vector_loop::{
    Carry, Cursor, Entry, Operation, Register, Step, Stop, VectorLoop,
};
use crate::lanes::{Access, Primitive, Rounding, Shift, Sign, Type};

const ROWS: usize = 3;
const COLUMNS: usize = 256;
/// Room for three times a row of the widest lanes.
const ROW_BYTES: usize = 3 * 8 * COLUMNS;
const INTS: [Type; 4] = [Type::Int(8), Type::Int(16), Type::Int(32), Type::Int(64)];

/// Each level that the host has, and the bytes in its registers.
fn levels() -> Vec<(Isa, usize)> {
    let avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    let avx512 = is_x86_feature_detected!("avx512vl") && is_x86_feature_detected!("avx512bw");
    [avx2.then_some((Isa::Avx2, 32)), avx512.then_some((Isa::Avx512, 64))]
        .into_iter()
        .flatten()
        .collect()
}

fn powers_of_two(most: usize) -> impl Iterator<Item = usize> {
    (0..=most.ilog2()).map(|power| 1 << power)
}

/// The memory behind a stream.
struct Stream {
    memory: MmapMut,
    access: Access,
    size: usize,
}

impl Stream {
    fn new(access: Access, ty: Type, element: impl Fn(usize) -> u64) -> Stream {
        let memory = MmapMut::map_anon(ROWS * ROW_BYTES).unwrap();
        let mut stream = Stream { memory, access, size: ty.bytes() };
        for index in 0..ROWS * COLUMNS {
            let start = stream.offset(index);
            stream.memory[start..][..ty.bytes()]
                .copy_from_slice(&element(index).to_le_bytes()[..ty.bytes()]);
        }
        stream
    }

    fn offset(&self, index: usize) -> usize {
        let column = match self.access {
            Access::Fixed | Access::Row => 0,
            Access::Dense => index % COLUMNS,
            Access::Reversed => COLUMNS - 1 - index % COLUMNS,
            Access::Alternate | Access::Paired(_) | Access::Second(_) => index % COLUMNS * 2,
            Access::Spaced(spacing) => index % COLUMNS * spacing,
            Access::Strided => index % COLUMNS * 3,
        };
        index / COLUMNS * ROW_BYTES + column * self.size
    }

    fn cursor(&mut self) -> Cursor {
        let column_stride = self.offset(1) as isize - self.offset(0) as isize;
        let start = self.offset(0);
        let address = self.memory.as_mut_ptr().wrapping_add(start);
        Cursor { address, row_stride: ROW_BYTES as isize, column_stride }
    }
}

struct Sketch {
    body: VectorLoop,
    streams: Vec<Stream>,
}

impl Sketch {
    fn new(lanes: usize) -> Sketch {
        let [setup, row_start, body, row_end] = Default::default();
        let (streams, steps, carries) = Default::default();
        let body = VectorLoop { lanes, streams, steps, setup, row_start, body, row_end, carries };
        Sketch { body, streams: vec![] }
    }

    fn stream(&mut self, access: Access, ty: Type, element: impl Fn(usize) -> u64) -> usize {
        self.body.streams.push(access);
        self.streams.push(Stream::new(access, ty, element));
        self.streams.len() - 1
    }

    fn step(
        &mut self,
        operation: Operation,
        ty: Type,
        lanes: usize,
        operands: &[Register],
    ) -> Register {
        let register = Register(self.body.steps.len() as u32);
        self.body.steps.push(Step { operation, ty, lanes, operands: operands.into() });
        match operation {
            Operation::Compute(Primitive::Constant(_)) => self.body.setup.push(register),
            _ => self.body.body.push(register),
        }
        register
    }

    fn compute(
        &mut self,
        primitive: Primitive,
        ty: Type,
        lanes: usize,
        operands: &[Register],
    ) -> Register {
        self.step(Operation::Compute(primitive), ty, lanes, operands)
    }

    /// Masks live in memory as integers.
    fn load(&mut self, stream: usize, offset: usize, ty: Type, lanes: usize) -> Register {
        let bits = self.step(Operation::Load { stream, offset }, Type::Int(ty.bits()), lanes, &[]);
        self.compute(Primitive::Bitcast, ty, lanes, &[bits])
    }

    fn store(&mut self, stream: usize, offset: usize, lanes: usize, value: Register) {
        let ty = Type::Int(self.body[value].ty.bits());
        let bits = self.compute(Primitive::Bitcast, ty, lanes, &[value]);
        self.step(Operation::Store { stream, offset }, ty, lanes, &[bits]);
    }

    /// Runs over all rows and columns, in four calls. Gives the row and column of any stop.
    fn run(&mut self, isa: Isa, tuning: Tuning) -> Option<(usize, usize)> {
        let assembly = assemble(&self.body, isa, tuning).unwrap();
        let mut code = MmapMut::map_anon(assembly.bytes.len()).unwrap();
        code.copy_from_slice(&assembly.bytes);
        let code = code.make_exec().unwrap();
        // SAFETY: the mapping starts with an `Entry`, and outlives the calls.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(code.as_ptr()) };
        let cursors: Vec<_> = self.streams.iter_mut().map(Stream::cursor).collect();
        let mut stop = Stop::default();
        for rows in [0..1, 1..ROWS] {
            for columns in [0..COLUMNS / 2, COLUMNS / 2..COLUMNS] {
                // SAFETY: the host has `isa`, and each stream covers all rows and columns.
                if !unsafe {
                    entry(
                        cursors.as_ptr(),
                        rows.start,
                        rows.end,
                        columns.start,
                        columns.end,
                        &mut stop,
                    )
                } {
                    return Some((stop.row, stop.column));
                }
            }
        }
        None
    }

    /// Whether a stream holds these elements, and zeros between them.
    fn holds(&self, stream: usize, element: impl Fn(usize) -> u64) -> bool {
        let Stream { memory, access, size } = &self.streams[stream];
        **memory == *Stream::new(*access, Type::Int(8 * *size as u8), element).memory
    }
}

fn noise(index: usize) -> u64 {
    fastrand::Rng::with_seed(index as u64).u64(..)
}

/// Elements that every primitive accepts as this operand, and that give no NaN.
fn operand(primitive: Primitive, ty: Type, place: usize, index: usize) -> u64 {
    let bits = noise(index * 4 + place);
    let number = (bits % 64 + 1) as f32 * 1.37;
    match (primitive, ty, place) {
        (Primitive::ShiftAll(_), _, 1) => 5,
        (Primitive::ShiftEach(_) | Primitive::Scale, _, 1) => bits % 16,
        (_, Type::Mask(_), _) | (Primitive::Bitcast, ..) => (bits & 1).wrapping_neg(),
        (_, Type::Float(32), _) => number.to_bits().into(),
        (_, Type::Float(_), _) => f64::from(number).to_bits(),
        (_, Type::Int(_), _) => ((bits as i64) >> (bits % 64)) as u64 | 1,
    }
}

/// Every primitive that computes, with the types of its operands and of its result.
fn signatures() -> Vec<(Primitive, Vec<Type>, Type)> {
    use {Primitive::*, Sign::*};
    let [half, single, double] = [Type::Int(16), Type::Float(32), Type::Float(64)];
    let mut all = vec![
        (FromHalf, vec![half], single),
        (ToHalf, vec![single], half),
        (RoundToHalf, vec![single], single),
    ];
    let mut add = |primitives: &[Primitive], operands: &[Type], result| {
        all.extend(primitives.iter().map(|&primitive| (primitive, operands.to_vec(), result)));
    };
    for (a, b) in [(single, double), (INTS[2], single), (INTS[2], double), (INTS[3], double)] {
        add(&[Convert], &[a], b);
        add(&[Convert], &[b], a);
    }
    for int in INTS {
        let (bits, mask) = (int.bits(), Type::Mask(int.bits()));
        let float = (bits >= 32).then_some(Type::Float(bits));
        for ty in [int, mask].into_iter().chain(float) {
            add(&[And, Or, Xor, AndNot], &[ty, ty], ty);
            add(&[Select], &[mask, ty, ty], ty);
        }
        for ty in [int].into_iter().chain(float) {
            add(&[Add, Subtract, Multiply, Divide, Min(Signed), Max(Signed)], &[ty, ty], ty);
            add(&[Equal, Less(Signed)], &[ty, ty], mask);
        }
        add(&[Min(Unsigned), Max(Unsigned), MultiplyHigh, MultiplyLowHalves], &[int, int], int);
        add(&[Less(Unsigned)], &[int, int], mask);
        add(&[Abs, SwapBytes], &[int], int);
        for shift in [Shift::Left, Shift::Right(Signed), Shift::Right(Unsigned)] {
            add(&[ShiftBy(shift, 3)], &[int], int);
            add(&[ShiftAll(shift), ShiftEach(shift)], &[int, int], int);
        }
        for wider in INTS.into_iter().filter(|wider| wider.bits() > bits) {
            add(&[Extend(Signed), Extend(Unsigned)], &[int], wider);
            add(&[Extend(Signed)], &[mask], Type::Mask(wider.bits()));
        }
        if bits > 8 {
            add(&[Narrow, Saturate(Signed), Saturate(Unsigned)], &[int], Type::Int(bits / 2));
            add(&[Narrow], &[mask], Type::Mask(bits / 2));
        }
        let Some(float) = float else { continue };
        add(&[Sqrt, Round(Rounding::Down)], &[float], float);
        add(&[NotEqual, LessEqual], &[float, float], mask);
        add(&[Scale], &[float, int], float);
        add(&[ScaleNearOne], &[float, float], float);
        for signs in 0..4 {
            let fma = Fma { negate_product: signs & 1 == 1, negate_addend: signs > 1 };
            add(&[fma], &[float; 3], float);
        }
    }
    all
}

#[test]
fn a_primitive_gives_the_same_bits_on_any_number_of_lanes_and_at_any_level() {
    for (primitive, types, result) in signatures() {
        let mut expected = None;
        let takes_two = matches!(primitive, Primitive::Narrow | Primitive::Saturate(_));
        for (isa, bytes) in levels() {
            if !target(isa)(primitive, types[0], result) {
                continue;
            }
            let fitting = bytes / types[0].bytes().max(result.bytes());
            for lanes in powers_of_two(fitting << usize::from(takes_two)) {
                let mut sketch = Sketch::new(lanes);
                let mut operands = vec![];
                for (place, &ty) in types.iter().enumerate() {
                    let stream =
                        sketch.stream(Access::Dense, ty, |it| operand(primitive, ty, place, it));
                    for offset in (0..lanes).step_by(fitting) {
                        operands.push(sketch.load(stream, offset, ty, lanes.min(fitting)));
                    }
                }
                let value = sketch.compute(primitive, result, lanes, &operands);
                let output = sketch.stream(Access::Dense, result, |_| 0);
                sketch.store(output, 0, lanes, value);
                sketch.run(isa, Tuning::default());
                let actual = sketch.streams[output].memory.to_vec();
                let agrees = *expected.get_or_insert_with(|| actual.clone()) == actual;
                assert!(agrees, "{primitive:?} of {types:?} on {lanes} lanes at {isa}");
            }
        }
    }
}

#[test]
fn a_copy_in_pieces_suits_every_walk_and_tuning() {
    let walks = [Access::Dense, Access::Reversed, Access::Alternate, Access::Strided];
    let tunings = [Tuning::default(), Tuning { streaming: true, prefetch: Some(512) }];
    for ((isa, bytes), ty) in levels().into_iter().flat_map(|level| INTS.map(|ty| (level, ty))) {
        for (from, to) in walks.into_iter().flat_map(|from| walks.map(|to| (from, to))) {
            let whole = bytes / ty.bytes();
            let splits = powers_of_two(whole).flat_map(|it| [(it, it), (whole, it)]);
            for ((loaded, stored), tuning) in
                splits.flat_map(|it| tunings.map(|tuning| (it, tuning)))
            {
                let mut sketch = Sketch::new(2 * loaded);
                let (input, output) =
                    (sketch.stream(from, ty, noise), sketch.stream(to, ty, |_| 0));
                for offset in [0, loaded] {
                    let value = sketch.load(input, offset, ty, loaded);
                    for first in (0..loaded).step_by(stored) {
                        let piece = sketch.step(Operation::Slide(first), ty, stored, &[value]);
                        sketch.store(output, offset + first, stored, piece);
                    }
                }
                sketch.run(isa, tuning);
                let context = format!("{loaded} {ty} {from:?} to {stored} {to:?} at {isa}");
                assert!(sketch.holds(output, noise), "{context}, {tuning:?}");
            }
        }
    }
}

#[test]
fn two_arrays_can_trade_places() {
    for (isa, _) in levels() {
        let mut sketch = Sketch::new(4);
        let other = |index| !noise(index);
        let ty = Type::Int(64);
        let streams =
            [sketch.stream(Access::Dense, ty, noise), sketch.stream(Access::Dense, ty, other)];
        let [first, second] = streams.map(|stream| sketch.load(stream, 0, ty, 4));
        sketch.store(streams[0], 0, 4, second);
        sketch.store(streams[1], 0, 4, first);
        sketch.run(isa, Tuning::default());
        assert!(sketch.holds(streams[0], other) && sketch.holds(streams[1], noise), "{isa}");
    }
}

#[test]
fn a_loop_stops_at_the_round_with_a_rare_lane_and_stores_none_of_it() {
    for ((isa, bytes), ty) in levels().into_iter().flat_map(|level| INTS.map(|ty| (level, ty))) {
        for (lanes, rare) in powers_of_two(bytes / ty.bytes()).flat_map(|it| [(it, 400), (it, 767)])
        {
            let mut sketch = Sketch::new(2 * lanes);
            let input = sketch.stream(Access::Dense, ty, |index| u64::from(index != rare));
            let output = sketch.stream(Access::Dense, ty, |_| 0);
            // A partial load leaves zeros above its lanes, and those must not count.
            let zero = sketch.compute(Primitive::Constant(0), ty, lanes, &[]);
            let values = [0, lanes].map(|offset| sketch.load(input, offset, ty, lanes));
            for value in values {
                let mask =
                    sketch.compute(Primitive::Equal, Type::Mask(ty.bits()), lanes, &[value, zero]);
                sketch.step(Operation::StopIfAny, Type::Mask(ty.bits()), lanes, &[mask]);
            }
            sketch.store(output, 0, lanes, values[0]);
            sketch.store(output, lanes, lanes, values[1]);

            let round = rare - rare % (2 * lanes);
            let stop = sketch.run(isa, Tuning::default());
            assert_eq!(stop, Some((round / COLUMNS, round % COLUMNS)), "{lanes} {ty} at {isa}");
            // The calls cover the left halves of the last two rows before their right halves.
            let is_stored = |index| index < round || index % COLUMNS < COLUMNS / 2;
            assert!(sketch.holds(output, |index| is_stored(index).into()), "{lanes} {ty} at {isa}");
        }
    }
}

#[test]
fn carries_may_outnumber_the_registers_and_read_each_other() {
    let ty = Type::Int(64);
    for ((isa, _), count) in levels().into_iter().flat_map(|it| [(it, 1), (it, 5), (it, 50)]) {
        let mut sketch = Sketch::new(1);
        let input = sketch.stream(Access::Dense, ty, noise);
        let currents: Vec<_> =
            (0..count).map(|_| sketch.step(Operation::Carried, ty, 1, &[])).collect();
        // A ring: each carry takes its neighbour's value, and the first adds an element to it.
        let element = sketch.load(input, 0, ty, 1);
        let sum = sketch.compute(Primitive::Add, ty, 1, &[currents[count - 1], element]);
        let rounds = sketch.body.body.len();
        for (place, &current) in currents.iter().enumerate() {
            let initial = sketch.compute(Primitive::Constant(place as u64), ty, 1, &[]);
            let next = if place == 0 { sum } else { currents[place - 1] };
            sketch.body.carries.push(Carry { current, initial, next });
            let output = sketch.stream(Access::Row, ty, |_| 0);
            sketch.store(output, 0, 1, next);
        }
        sketch.body.row_end = sketch.body.body.split_off(rounds);
        sketch.run(isa, Tuning::default());

        let rings = [0, 1, 2].map(|row| {
            let mut ring: Vec<_> = (0..count as u64).collect();
            for column in COLUMNS / 2..COLUMNS {
                ring.rotate_right(1);
                ring[0] = ring[0].wrapping_add(noise(row * COLUMNS + column));
            }
            ring
        });
        for (place, output) in (1..=count).enumerate() {
            assert!(
                sketch.holds(output, |index| rings[index / COLUMNS][place]),
                "{count} at {isa}"
            );
        }
    }
}
