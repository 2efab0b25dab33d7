//! Reads arrays from .npy files and .npz archives, in place wherever they are not compressed.

use std::fs::File;
use std::io::{self, Cursor, Read};

use numfuse::{ArrayView, Layout};
use unicode_normalization::UnicodeNormalization;
use zip::{CompressionMethod, ZipArchive};

use super::bytes::Bytes;
use super::npy;
use crate::failure::{Context, Failure, Result};

/// What a file turned out to hold. Its first bytes decide, and not its name.
pub enum Contents {
    Array(RawArray),
    Archive(Archive),
}

pub fn open(path: &str) -> Result<Contents> {
    let contents = bytes_of(path).and_then(|bytes| match bytes.as_ref() {
        [] => Err(Failure::failed("it is empty")),
        [b'P', b'K', ..] => Archive::new(path, bytes).map(Contents::Archive),
        [0x80, 2..=5, ..] => Err(Failure::failed("it is a pickle, and not a .npy file")
            .help("write the array with np.save")),
        all => RawArray::parse(bytes.clone(), 0, all.len()).map(Contents::Array),
    });
    contents.context(format_args!("cannot read '{path}'"))
}

fn bytes_of(path: &str) -> Result<Bytes> {
    let mut file = File::open(path)?;
    if file.metadata()?.is_file() {
        return Ok(Bytes::mapped(&file)?);
    }
    // The first bytes of a pipe tell if it is worth reading to its end.
    let mut start = Vec::new();
    file.by_ref().take(npy::MAGIC.len() as u64).read_to_end(&mut start)?;
    let rest = if start == npy::MAGIC || start.starts_with(b"PK") { u64::MAX } else { 0 };
    Ok(Bytes::spooled(start.chain(file.take(rest)))?)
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
        let bytes = Bytes::zeros(length);
        let bytes = bytes.context(format_args!("cannot reserve addresses for {length} bytes"))?;
        Ok(RawArray { bytes, offset: 0, layout })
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
        let member = zip.by_index(index)?;
        let length = member.size() as usize;
        if let (CompressionMethod::Stored, Some(start)) =
            (member.compression(), member.data_start())
        {
            return RawArray::parse(self.bytes.clone(), start as usize, length);
        }
        match Bytes::spooled(member) {
            Ok(inflated) => RawArray::parse(inflated, 0, length),
            Err(error) if error.kind() == io::ErrorKind::OutOfMemory => Err(error.into()),
            Err(error) => Err(error).context("it is damaged"),
        }
    }
}
