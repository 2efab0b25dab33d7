//! Random chains of integer operations with literals, where known bounds and peepholes compound.

use fastrand::Rng;
use numfuse::DType;

use super::reference::{edges, integer, scattered};
use super::{agree, column, integer_types};
use crate::support::EMULATED;

/// Ways to make a new `t`, with `K` and `L` for literals and `T` for the type that `t` has.
const STEPS: &[&str] = &[
    "t + K",
    "K - t",
    "t * K",
    "t // K",
    "t % K",
    "fmod(t, K)",
    "K // t",
    "t & K",
    "t | K",
    "t ^ K",
    "t << N",
    "t >> N",
    "K >> t",
    "~t",
    "-t",
    "abs(t)",
    "sign(t)",
    "t ** 3",
    "minimum(t, K)",
    "maximum(t, K)",
    "t + u",
    "t - u",
    "t * u",
    "t // u",
    "t % u",
    "t & ~u",
    "t ^ u",
    "t << u",
    "t >> u",
    "minimum(t, u)",
    "T(t < K)",
    "T(t >= K)",
    "T(t != u)",
    "t * (u <= K)",
    "where((t > K) | ~(u == K), t, 0)",
    "where((t <= u) ^ (t != K), K, t)",
    "T(K <= t < L)",
    "where((t > K) & (u > L) & (t <= L), t, u)",
    "(t | u) & K ^ (t << N)",
    "~(t & u) | (u > K) * t",
    "T(float32(t))",
    "T(float64(t))",
    "T(bfloat16(t))",
];

/// Statements in which `t` is the latest value, and `u` an earlier one.
fn chain(random: &mut Rng, mut dtype: DType) -> String {
    let mut text = String::from("t = a; u = b");
    for _ in 0..random.usize(3..9) {
        if random.u8(..4) == 0 {
            dtype = random.choice(integer_types().collect::<Vec<_>>()).unwrap();
            let mode = random.choice(["wrap", "saturate"]).unwrap();
            text += &format!(r#"; t = cast(t, {dtype}, overflow="{mode}"); u = {dtype}(u)"#);
        }
        let [literal, other] =
            [(); 2].map(|()| integer(random.choice(edges(dtype)).unwrap(), dtype));
        let step = (random.choice(STEPS).unwrap().replace('T', dtype.name()))
            .replace('N', &random.u32(..dtype.bits()).to_string())
            .replace('K', &format!("({literal})"))
            .replace('L', &format!("({other})"));
        text +=
            &if random.bool() { format!("; t = {step}") } else { format!("; t, u = {step}, t") };
    }
    text + "; t, u"
}

#[test]
fn agree_with_the_interpreter() {
    for seed in 0..if EMULATED { 50 } else { 300 } {
        let mut random = Rng::with_seed(seed);
        let dtype = random.choice(integer_types().collect::<Vec<_>>()).unwrap();
        let [a, b] = [(); 2].map(|()| {
            let mut elements = [edges(dtype), scattered(dtype, 450, random.u64(..))].concat();
            random.shuffle(&mut elements);
            column(dtype, elements.into_iter().cycle().take(600))
        });
        agree(&chain(&mut random, dtype), &[&a, &b]);
    }
}
