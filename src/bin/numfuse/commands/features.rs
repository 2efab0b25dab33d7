//! `numfuse features`: what this machine offers.

use std::io::Write;

use numfuse::{Backend, DType, Isa};
use serde_json::json;

use crate::failure::Result;

pub fn features(json: bool, out: &mut impl Write) -> Result<()> {
    let features = numfuse::features()?;
    let isa = features.isa.map(Isa::name);
    let backends: Vec<&str> = Backend::ALL.iter().map(|backend| backend.name()).collect();
    let dtypes: Vec<&str> = DType::ALL.iter().map(|dtype| dtype.name()).collect();
    if json {
        let report = json!({
            "version": env!("CARGO_PKG_VERSION"),
            "architecture": features.architecture,
            "isa": isa,
            "vector_bits": features.vector_bits,
            "fma": features.fma,
            "fastest_loop": features.fastest_loop,
            "threads": numfuse::num_threads(),
            "interpreter_only": features.interpreter_only,
            "backends": backends,
            "dtypes": dtypes,
        });
        return Ok(writeln!(out, "{report:#}")?);
    }
    let fma = if features.fma { "yes" } else { "no: math functions give the same bits, slowly" };
    let rows = [
        ("version", env!("CARGO_PKG_VERSION")),
        ("architecture", features.architecture),
        ("instruction set", isa.unwrap_or("baseline")),
        ("vector bits", &features.vector_bits.to_string()),
        ("fused multiply-add", fma),
        ("fastest loop", &features.fastest_loop),
        ("threads", &numfuse::num_threads().to_string()),
        ("backends", &backends.join(" ")),
        ("dtypes", &dtypes.join(" ")),
    ];
    Ok(rows.iter().try_for_each(|(name, value)| writeln!(out, "{name:20}{value}"))?)
}
