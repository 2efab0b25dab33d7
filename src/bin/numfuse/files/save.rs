//! Evaluates an expression straight into a mapped file, so that a result need not fit in memory.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use memmap2::MmapMut;
use numfuse::{ArrayViewMut, Expression, Layout, Value};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::staged::{Staged, is_stream};
use super::{npy, system};
use crate::failure::{Context, Failure, Result};
use crate::progress::Progress;

/// Where the results go, and in which format.
pub struct Destination<'a> {
    path: &'a Path,
    is_archive: bool,
}

impl<'a> Destination<'a> {
    /// Chooses the format by the extension. A pipe or a device needs none.
    pub fn new(path: &'a Path, results: usize) -> Result<Destination<'a>> {
        let extension = path.extension().map(|extension| extension.to_ascii_lowercase());
        let is_archive = match extension.as_ref().and_then(|extension| extension.to_str()) {
            Some("npz") => true,
            Some("npy") if results == 1 => false,
            Some("npy") => {
                let message =
                    format!("a .npy file holds one array, and there are {results} results");
                let help = format!("write an archive: -o {}", path.with_extension("npz").display());
                return Err(Failure::usage(message).help(help));
            }
            _ if is_stream(path) => results > 1,
            _ => {
                let message = format!("the output '{}' must end in .npy or .npz", path.display());
                return Err(Failure::usage(message));
            }
        };
        Ok(Destination { path, is_archive })
    }

    /// Evaluates and saves. An archive's members get these `names`.
    pub fn save(&self, expression: &Expression, inputs: &[Value], names: &[String]) -> Result<()> {
        let cannot_write = &format!("cannot write '{}'", self.path.display());
        let call = expression.prepare(inputs, &[])?;
        let layouts = call.results().iter().map(storable).collect::<Result<Vec<_>>>()?;

        // A member's checksum comes before its bytes, so an archive takes a second pass.
        let staged = Staged::new(self.path).context(cannot_write)?;
        let mut images = (layouts.iter())
            .map(|layout| match self.is_archive {
                true => Image::new(&staged.scratch()?, layout),
                false => Image::new(&staged.file, layout),
            })
            .collect::<Result<Vec<_>>>()
            .context(cannot_write)?;

        let mut outputs = images.iter_mut().map(Image::elements).collect::<Result<Vec<_>>>()?;
        let call =
            if layouts == call.results() { call } else { expression.prepare(inputs, &outputs)? };
        Progress::watch("evaluating", |monitor| call.run_into(&mut outputs, monitor))?;
        drop(outputs);

        if self.is_archive {
            write_archive(&staged.file, names, images).context(cannot_write)?;
        }
        staged.publish().context(cannot_write)
    }
}

/// The result's own layout if a .npy header can describe it, and C order if not.
fn storable(result: &Layout) -> Result<Layout> {
    if result.is_row_major() || result.is_column_major() {
        return Ok(result.clone());
    }
    Ok(Layout::row_major(result.dtype(), result.shape())?)
}

/// A whole .npy file, mapped.
struct Image<'a> {
    bytes: MmapMut,
    offset: usize,
    layout: &'a Layout,
}

impl<'a> Image<'a> {
    fn new(file: &File, layout: &'a Layout) -> Result<Image<'a>> {
        let header = npy::header(layout);
        let length = (header.len() + npy::data_bytes(layout)) as u64;
        let mut bytes =
            system::writable(file, length).context(format_args!("it needs {length} bytes"))?;
        bytes[..header.len()].copy_from_slice(&header);
        Ok(Image { bytes, offset: header.len(), layout })
    }

    fn elements(&mut self) -> Result<ArrayViewMut<'_>> {
        Ok(ArrayViewMut::from_bytes(&mut self.bytes, self.offset, self.layout.clone())?)
    }
}

/// Stores the members uncompressed and aligned, so that they can be mapped in their turn.
fn write_archive(file: &File, names: &[String], images: Vec<Image>) -> Result<()> {
    /// Small enough to stay in cache from the checksum to the copy.
    const CHUNK: usize = 1 << 19;
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Stored)
        .with_alignment(npy::ALIGNMENT as u16)
        .large_file(true);
    let progress = Progress::new("archiving", images.iter().map(|it| it.bytes.len() as u64).sum());
    let mut archive = ZipWriter::new(BufWriter::new(file));
    for (name, image) in names.iter().zip(images) {
        archive.start_file(format!("{name}.npy"), options)?;
        for chunk in image.bytes.chunks(CHUNK) {
            archive.write_all(chunk)?;
            progress.advance(chunk.len() as u64);
        }
    }
    Ok(archive.finish()?.flush()?)
}
