//! Reads arrays from .npy files and .npz archives, in place wherever they are not compressed.

use std::fs::File;
use std::io::{Cursor, Read};
use std::sync::Arc;

use memmap2::MmapOptions;
use numfuse::{ArrayView, Layout};
use unicode_normalization::UnicodeNormalization;
use zip::{CompressionMethod, ZipArchive};

use super::{npy, system};
use crate::failure::{Context, Failure, Result};

/// What a file turned out to hold. Its first bytes decide, and not its name.
pub enum Contents {
    Array(RawArray),
    Archive(Archive),
}

pub fn open(path: &str) -> Result<Contents> {
    let contents = Bytes::of_file(path).and_then(|bytes| match bytes.as_ref() {
        [] => Err(Failure::failed("it is empty")),
        [b'P', b'K', ..] => Archive::new(path, bytes).map(Contents::Archive),
        [0x80, 2..=5, ..] => Err(Failure::failed("it is a pickle, and not a .npy file")
            .help("write the array with np.save")),
        all => RawArray::parse(bytes.clone(), 0, all.len()).map(Contents::Array),
    });
    contents.context(format_args!("cannot read '{path}'"))
}

/// Mapped or allocated bytes, which the members of an archive share.
#[derive(Clone)]
struct Bytes(Arc<dyn AsRef<[u8]>>);

impl Bytes {
    fn of_file(path: &str) -> Result<Bytes> {
        let mut file = File::open(path)?;
        if file.metadata()?.is_file() {
            return Ok(Bytes(Arc::new(system::read_only(&file)?)));
        }
        // A pipe cannot be mapped. The first bytes tell if it is worth reading to its end.
        let mut bytes = Vec::new();
        file.by_ref().take(npy::MAGIC.len() as u64).read_to_end(&mut bytes)?;
        if bytes == npy::MAGIC || bytes.starts_with(b"PK") {
            file.read_to_end(&mut bytes)?;
        }
        Ok(Bytes(Arc::new(bytes)))
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

/// A dense array somewhere in a run of bytes.
pub struct RawArray {
    bytes: Bytes,
    offset: usize,
    layout: Layout,
}

impl RawArray {
    /// An array of zeros that takes no memory, however large it is.
    pub fn zeros(layout: Layout) -> Result<RawArray> {
        let length = npy::data_bytes(&layout);
        let zeros = MmapOptions::new().len(length).no_reserve_swap().map_anon();
        let zeros = zeros.context(format_args!("cannot reserve addresses for {length} bytes"))?;
        Ok(RawArray { bytes: Bytes(Arc::new(zeros)), offset: 0, layout })
    }

    /// The array in the .npy file that takes up `length` of `bytes`, from `start`.
    fn parse(bytes: Bytes, start: usize, length: usize) -> Result<RawArray> {
        let file = bytes.as_ref().get(start..).and_then(|rest| rest.get(..length));
        let (layout, offset) = npy::parse(file.ok_or(Failure::failed("it is truncated"))?)?;
        Ok(RawArray { bytes, offset: start + offset, layout })
    }

    pub fn view(&self) -> ArrayView<'_> {
        ArrayView::from_bytes(self.bytes.as_ref(), self.offset, self.layout.clone())
            .expect("the length was checked")
    }
}

/// A .npz archive, of which only the directory has been read.
pub struct Archive {
    pub path: String,
    /// The names of the members, without `.npy`, and in NFKC like those of variables.
    pub names: Vec<String>,
    bytes: Bytes,
    zip: ZipArchive<Cursor<Bytes>>,
}

impl Archive {
    fn new(path: &str, bytes: Bytes) -> Result<Archive> {
        let zip = ZipArchive::new(Cursor::new(bytes.clone()))
            .context("the archive is truncated or damaged")?;
        let name = |name: &[u8]| {
            String::from_utf8_lossy(name.strip_suffix(b".npy").unwrap_or(name)).nfkc().collect()
        };
        let names = zip.file_names_raw().map(name).collect();
        Ok(Archive { path: path.to_owned(), names, bytes, zip })
    }

    pub fn holds(&self, name: &str) -> bool {
        self.names.iter().any(|member| member == name)
    }

    /// Lists the members, for a message.
    pub fn summary(&self) -> String {
        const LISTED: usize = 20;
        let names = match self.names.len() {
            0 => "nothing".to_owned(),
            1..=LISTED => self.names.join(", "),
            count => format!("{} and {} more", self.names[..LISTED].join(", "), count - LISTED),
        };
        format!("'{}' holds {names}", self.path)
    }

    pub fn member(&self, name: &str) -> Result<RawArray> {
        let Some(index) = self.names.iter().position(|member| member == name) else {
            let message = format!("there is no member '{name}': {}", self.summary());
            return Err(Failure::failed(message));
        };
        self.read(index).context(format_args!("cannot read '{name}' in '{}'", self.path))
    }

    fn read(&self, index: usize) -> Result<RawArray> {
        let mut zip = self.zip.clone();
        let mut member = zip.by_index(index)?;
        let length = member.size() as usize;
        if let (CompressionMethod::Stored, Some(start)) =
            (member.compression(), member.data_start())
        {
            return RawArray::parse(self.bytes.clone(), start as usize, length);
        }
        let mut inflated = Vec::new();
        inflated
            .try_reserve_exact(length)
            .map_err(|_| Failure::failed(format!("its {length} bytes do not fit in memory")))?;
        member.read_to_end(&mut inflated).context("it is damaged")?;
        RawArray::parse(Bytes(Arc::new(inflated)), 0, length)
    }
}
