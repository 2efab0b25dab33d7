//! The command, run as a user runs it, on files that NumPy wrote (`tests/data/npy/make.py`).

/// A fresh [`Folder`], or an early return where an emulator cannot start the binary.
macro_rules! folder {
    () => {
        match super::Folder::new() {
            Some(folder) => folder,
            None => return,
        }
    };
}

mod commands;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod large;
mod manual;
mod progress;
mod reading;
mod writing;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

use crate::support::EMULATED;

const BINARY: &str = env!("CARGO_BIN_EXE_numfuse");
/// What most of the fixtures hold.
const TABLE: &str = "[[1.0, 2.0, 3.0],\n [4.0, 5.0, 6.0]]\ndtype: float32, shape: (2, 3)\n";

/// A working directory with a copy of the fixtures.
struct Folder(TempDir);

impl Folder {
    fn new() -> Option<Folder> {
        let starts = || Command::new(BINARY).arg("-V").output().is_ok_and(|it| it.status.success());
        if EMULATED && !starts() {
            return None;
        }
        let folder = Folder(TempDir::new().unwrap());
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/npy");
        for entry in fs::read_dir(fixtures).unwrap().map(Result::unwrap) {
            if entry.path().is_file() {
                fs::copy(entry.path(), folder.path(entry.file_name())).unwrap();
            }
        }
        Some(folder)
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn listing(&self) -> Vec<PathBuf> {
        let mut paths: Vec<_> =
            fs::read_dir(&self.0).unwrap().map(|it| it.unwrap().path()).collect();
        paths.sort();
        paths
    }

    /// A shell script that finds `numfuse` on its path.
    fn script(&self, script: &str) -> Command {
        let binaries = Path::new(BINARY).parent().unwrap().display();
        let mut command = Command::new("sh");
        command.env("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap()));
        command.args(["-c", script]).current_dir(&self.0);
        command
    }

    /// The exit code, the output and the messages of `script`.
    fn run(&self, script: &str) -> (Option<i32>, String, String) {
        let Output { status, stdout, stderr } = self.script(script).output().unwrap();
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        (status.code(), text(stdout), text(stderr))
    }

    /// The output of a script that must succeed with no message.
    #[track_caller]
    fn ok(&self, script: &str) -> String {
        let (code, output, messages) = self.run(script);
        assert_eq!((code, messages.as_str()), (Some(0), ""), "{script}");
        output
    }

    /// Asserts that `script` exits with `code`, says `cause`, and leaves no file behind.
    #[track_caller]
    fn fails(&self, script: &str, code: i32, cause: &str) {
        let before = self.listing();
        let (actual, output, messages) = self.run(script);
        assert_eq!((actual, output.as_str()), (Some(code), ""), "{script}\n{messages}");
        assert!(messages.contains(cause), "{script} does not say {cause:?}:\n{messages}");
        assert_eq!(self.listing(), before, "{script}");
    }
}
