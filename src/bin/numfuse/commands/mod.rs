//! One module for each subcommand.

mod bench;
mod check;
mod eval;
mod explain;
mod features;

pub use bench::bench;
pub use check::check;
pub use eval::eval;
pub use explain::explain;
pub use features::features;
