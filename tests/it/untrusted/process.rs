//! Tests that need a process to themselves, and what they can see of it.

use std::process::Command;
use std::{env, fs, thread};

/// Runs `body` in a child process that runs the current test and no other.
pub fn alone(body: impl FnOnce()) {
    const MARK: &str = "NUMFUSE_TEST_ALONE";
    if env::var_os(MARK).is_some() {
        return body();
    }
    let mut words: Vec<String> = emulator().split_whitespace().map(str::to_owned).collect();
    words.push(env::current_exe().unwrap().to_str().unwrap().to_owned());
    let mut child = Command::new(&words[0]);
    child.args(&words[1..]).arg(thread::current().name().expect("a thread named for its test"));
    let output = child.args(["--exact", "--include-ignored", "--nocapture"]).env(MARK, "").output();
    let output = output.unwrap();
    let [printed, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    print!("{errors}");
    assert!(
        output.status.success() && printed.contains("1 passed"),
        "{}\n{printed}",
        output.status
    );
}

/// The command that cargo runs the tests under, or nothing.
pub fn emulator() -> String {
    let architecture = env::consts::ARCH.to_uppercase();
    env::var(format!("CARGO_TARGET_{architecture}_UNKNOWN_LINUX_GNU_RUNNER")).unwrap_or_default()
}

pub struct Mapping {
    pub bytes: usize,
    /// Such as `r-xp`.
    pub permissions: String,
}

pub fn mappings() -> Vec<Mapping> {
    let parse = |line: &str| {
        let fields: Vec<&str> = line.splitn(3, ' ').collect();
        let (start, end) = fields[0].split_once('-').unwrap();
        let [start, end] = [start, end].map(|address| usize::from_str_radix(address, 16).unwrap());
        Mapping { bytes: end - start, permissions: fields[1].to_owned() }
    };
    fs::read_to_string("/proc/self/maps").unwrap().lines().map(parse).collect()
}

/// The size of the mappings that have this `permission`. With `w`, that bounds the heap.
pub fn mapped_bytes(permission: char) -> usize {
    mappings().iter().filter(|it| it.permissions.contains(permission)).map(|it| it.bytes).sum()
}

/// From now on, an allocation fails if the process would have grown by more than `bytes`.
pub fn cap_memory(bytes: usize) {
    let most = (mapped_bytes('w') + bytes) as libc::rlim_t;
    let limit = libc::rlimit { rlim_cur: most, rlim_max: most };
    // SAFETY: it only reads `limit`.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_DATA, &limit) }, 0);
}
