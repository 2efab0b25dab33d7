//! NumPy's .npy and .npz files, read and written through memory maps.

mod bytes;
mod load;
mod npy;
mod save;
mod staged;
mod system;

pub use load::{Archive, Contents, RawArray, open};
pub use save::Destination;
pub use staged::is_stream;
pub use system::survive_size_limit;

/// Whether `text` ends as the name of one of NumPy's files does.
pub fn has_extension(text: &str) -> bool {
    text.ends_with(".npy") || text.ends_with(".npz")
}
