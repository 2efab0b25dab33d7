//! Times several pieces of work side by side.

use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use crate::failure::Result;

pub type Contestant<'a> = Box<dyn FnMut() -> Result<()> + 'a>;

const ROUNDS: usize = 15;
/// A turn is long enough for the clock, and to win the cache back from the last contestant.
const TURN: Duration = Duration::from_millis(10);
/// A contestant that has had this long sits out the remaining rounds.
const ALLOWANCE: Duration = Duration::from_secs(1);

/// The median seconds of one run of each. They take turns, so that noise falls on all alike.
pub fn medians(contestants: &mut [Contestant]) -> Result<Vec<f64>> {
    let mut records = vec![(Vec::new(), Duration::ZERO); contestants.len()];
    for _ in 0..ROUNDS {
        for (run, (samples, spent)) in contestants.iter_mut().zip(&mut records) {
            if *spent < ALLOWANCE {
                let (runs, elapsed) = turn(run)?;
                samples.push(elapsed.as_secs_f64() / runs as f64);
                *spent += elapsed;
            }
        }
    }
    let median = |(mut samples, _): (Vec<f64>, _)| {
        samples.sort_by(f64::total_cmp);
        samples[samples.len() / 2]
    };
    Ok(records.into_iter().map(median).collect())
}

/// Runs batches of doubling size until one is long enough, so that the others serve as a warm-up.
fn turn(run: &mut Contestant) -> Result<(u64, Duration)> {
    let mut runs = 1;
    loop {
        let start = Instant::now();
        (0..runs).try_for_each(|_| run())?;
        let elapsed = start.elapsed();
        if elapsed >= TURN / 2 {
            return Ok((runs, elapsed));
        }
        runs *= 2;
    }
}

/// Copies `bytes` from one buffer to another, in equal shares on `threads`.
pub fn copy(bytes: u64, threads: usize) -> Contestant<'static> {
    // Filling both makes their pages real.
    let (source, mut target) = (vec![1u8; bytes as usize], vec![2u8; bytes as usize]);
    let share = source.len().div_ceil(threads).max(1);
    Box::new(move || {
        if threads == 1 {
            black_box(&mut target).copy_from_slice(&source);
            return Ok(());
        }
        let mut shares = target.chunks_mut(share).zip(source.chunks(share));
        let copy = |(to, from): (&mut [u8], &[u8])| black_box(to).copy_from_slice(from);
        let own = shares.next();
        thread::scope(|scope| {
            shares.for_each(|share| _ = scope.spawn(move || copy(share)));
            own.map(copy);
        });
        Ok(())
    })
}
