//! Files that appear whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use tempfile::TempPath;

use super::system;

/// The name of the file being written. Whoever takes it renames or removes the file.
static UNFINISHED: Mutex<Option<TempPath>> = Mutex::new(None);

/// A temporary file that becomes the target when it is complete, and is removed otherwise.
pub struct Staged {
    pub file: File,
    target: Target,
}

enum Target {
    /// A regular file, or none yet, which a rename replaces in one step.
    Path(PathBuf),
    /// A pipe or a device, which must stay what it is, and so gets a copy.
    Stream(File),
}

impl Staged {
    pub fn new(path: &Path) -> io::Result<Staged> {
        if is_stream(path) {
            let target = Target::Stream(File::options().append(true).open(path)?);
            return Ok(Staged { file: tempfile::tempfile()?, target });
        }
        // Opening it refuses a protected file, which a rename would replace regardless.
        let permissions = match File::options().write(true).open(path) {
            Ok(old) => Some(old.metadata()?.permissions()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let path = follow_links(path);
        let file = create_unfinished(directory_of(&path), permissions.as_ref())?;
        let staged = Staged { file, target: Target::Path(path) };
        // Creation took the umask's bits away.
        permissions.map_or(Ok(()), |permissions| staged.file.set_permissions(permissions))?;
        Ok(staged)
    }

    /// A file with no name, on the same disk.
    pub fn scratch(&self) -> io::Result<File> {
        match &self.target {
            Target::Path(path) => tempfile::tempfile_in(directory_of(path)),
            Target::Stream(_) => tempfile::tempfile(),
        }
    }

    pub fn publish(mut self) -> io::Result<()> {
        match &mut self.target {
            Target::Path(path) => with_unfinished(|name| {
                let name = name.take().expect("the file is published once");
                name.persist(path).map_err(|failure| failure.error)
            }),
            Target::Stream(stream) => {
                self.file.rewind()?;
                io::copy(&mut self.file, stream).map(drop)
            }
        }
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        with_unfinished(|name| *name = None);
    }
}

/// Whether `path` is there and is not a regular file, or stands for one that is already open.
pub fn is_stream(path: &Path) -> bool {
    let descriptors = ["/dev/stdin", "/dev/stdout", "/dev/fd", "/proc/self/fd"];
    descriptors.iter().any(|prefix| path.starts_with(prefix)) || path.exists() && !path.is_file()
}

fn with_unfinished<T>(action: impl FnOnce(&mut Option<TempPath>) -> T) -> T {
    action(&mut UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Creates the file that [`UNFINISHED`] names, and has it removed if a signal ends the process.
fn create_unfinished(directory: &Path, permissions: Option<&Permissions>) -> io::Result<File> {
    let fatal = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter();
    let mut signals = Signals::new(fatal.filter(|&signal| !system::is_ignored(signal)))?;
    std::thread::Builder::new().spawn(move || {
        for signal in &mut signals {
            with_unfinished(|name| {
                *name = None;
                signal_hook::low_level::emulate_default_handler(signal).ok();
            });
        }
    })?;
    with_unfinished(|name| {
        let temporary = tempfile::Builder::new()
            .prefix(".numfuse-")
            .permissions(permissions.cloned().unwrap_or(Permissions::from_mode(0o666)))
            .tempfile_in(directory)?;
        let (file, path) = temporary.into_parts();
        *name = Some(path);
        Ok(file)
    })
}

/// Where `path` leads. Unlike `canonicalize`, this accepts a link to a file that is yet to be.
fn follow_links(path: &Path) -> PathBuf {
    // A cycle has already failed to open, so the bound only guards against a race.
    const MOST_LINKS: usize = 64;
    let follow = |link: &PathBuf| Some(directory_of(link).join(fs::read_link(link).ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), follow);
    chain.take(MOST_LINKS).last().expect("the chain starts with the path")
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
