//! The bytes of an input, kept where the system can page them out.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::sync::Arc;

use memmap2::MmapOptions;

use super::system;

/// Mapped or allocated bytes, which the members of an archive share.
#[derive(Clone)]
pub struct Bytes(Arc<dyn AsRef<[u8]>>);

impl Bytes {
    pub fn mapped(file: &File) -> io::Result<Bytes> {
        Ok(Bytes(Arc::new(system::read_only(file)?)))
    }

    /// Zeros that take no memory, however many they are.
    pub fn zeros(length: usize) -> io::Result<Bytes> {
        Ok(Bytes(Arc::new(MmapOptions::new().len(length).no_reserve_swap().map_anon()?)))
    }

    /// All of a `source` that cannot be mapped. It goes to a file with no name in the temporary
    /// folder, or to memory if that folder cannot take it.
    pub fn spooled(mut source: impl Read) -> io::Result<Bytes> {
        const CHUNK: u64 = 1 << 20;
        let Ok(mut file) = tempfile::tempfile() else { return Bytes::allocated(source) };
        let (mut chunk, mut written) = (Vec::new(), 0);
        while source.by_ref().take(CHUNK).read_to_end(&mut chunk)? > 0 {
            if file.write_all(&chunk).is_err() {
                file.rewind()?;
                return Bytes::allocated(file.take(written).chain(&chunk[..]).chain(source));
            }
            written += chunk.len() as u64;
            chunk.clear();
        }
        Bytes::mapped(&file)
    }

    fn allocated(mut source: impl Read) -> io::Result<Bytes> {
        let mut bytes = Vec::new();
        match source.read_to_end(&mut bytes) {
            Ok(_) => Ok(Bytes(Arc::new(bytes))),
            Err(error) if error.kind() == io::ErrorKind::OutOfMemory => {
                let folder = tempfile::env::temp_dir();
                let message = format!("it fits neither in memory nor in '{}'", folder.display());
                Err(io::Error::new(error.kind(), message))
            }
            Err(error) => Err(error),
        }
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}
