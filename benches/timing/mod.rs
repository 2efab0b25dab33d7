//! Times contestants side by side.

use std::time::{Duration, Instant};

/// A sample repeats its contestant until it lasts about this long.
const SAMPLE: Duration = Duration::from_millis(2);

/// The median seconds of one call of each contestant. They take turns, so that drift in the
/// machine's speed falls on all alike.
pub fn medians<const N: usize>(samples: usize, mut contestants: [&mut dyn FnMut(); N]) -> [f64; N] {
    let repeats = contestants.each_mut().map(|run| {
        run();
        (SAMPLE.as_secs_f64() / seconds(1, *run)).ceil() as usize
    });
    let mut times = [(); N].map(|()| Vec::new());
    for _ in 0..samples {
        for ((run, times), repeats) in contestants.iter_mut().zip(&mut times).zip(repeats) {
            times.push(seconds(repeats, *run));
        }
    }
    times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    })
}

fn seconds(repeats: usize, run: &mut dyn FnMut()) -> f64 {
    let start = Instant::now();
    (0..repeats).for_each(|_| run());
    start.elapsed().as_secs_f64() / repeats as f64
}
