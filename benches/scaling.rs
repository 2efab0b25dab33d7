//! How time and memory grow with a program's size, and how quickly one past a limit is refused.
//!
//! Each measurement has a process of its own, and counts its CPU time and peak memory from
//! parsing to the end of a first call. An argument keeps the families whose names contain it.

#[path = "../tests/it/untrusted/programs.rs"]
mod programs;

use std::env;
use std::process::Command;

use numfuse::Options;
use programs::{FAMILIES, Family, evaluate};

/// A measurement is abandoned after this much CPU time or memory.
const MOST_SECONDS: u64 = 30;
const MOST_BYTES: u64 = 4 << 30;

#[derive(Clone, Copy)]
struct Usage {
    seconds: f64,
    mebibytes: f64,
}

fn main() {
    let arguments: Vec<String> = env::args().skip(1).filter(|it| it != "--bench").collect();
    if let [name, size] = &arguments[..] {
        let family = FAMILIES.iter().find(|family| family.name == name).expect("a family's name");
        return measure(family, size.parse().expect("a size"));
    }
    println!("| Program | Largest size | A tenth of it | The largest | Growth | Refusal |");
    println!("|---|--:|--:|--:|--:|--:|");
    for family in FAMILIES.iter().filter(|it| arguments.iter().all(|part| it.name.contains(part))) {
        let sizes = [family.most / 10, family.most, family.most + 1];
        let usages = sizes.map(|size| in_child(family, size));
        let growth = usages[0].zip(usages[1]).map_or(String::new(), |(small, large)| {
            let memory = large.mebibytes / small.mebibytes;
            format!("{:.1}x, {memory:.1}x", large.seconds / small.seconds)
        });
        let [small, large, refusal] = usages.map(|usage| match usage {
            Some(it) => format!("{:.1} ms, {:.1} MiB", 1e3 * it.seconds, it.mebibytes),
            None => "failed".to_owned(),
        });
        let Family { name, most, .. } = family;
        println!("| {name} | {most} | {small} | {large} | {growth} | {refusal} |");
    }
}

fn in_child(family: &Family, size: usize) -> Option<Usage> {
    let mut child = Command::new(env::current_exe().unwrap());
    let output = child.args([family.name, &size.to_string()]).output().unwrap();
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        eprintln!("{} of size {size}: {}\n{errors}", family.name, output.status);
    }
    let (seconds, mebibytes) = str::from_utf8(&output.stdout).ok()?.split_once(' ')?;
    Some(Usage { seconds: seconds.parse().ok()?, mebibytes: mebibytes.parse().ok()? })
}

fn measure(family: &Family, size: usize) {
    for (resource, most) in [(libc::RLIMIT_CPU, MOST_SECONDS), (libc::RLIMIT_DATA, MOST_BYTES)] {
        let limit = libc::rlimit { rlim_cur: most, rlim_max: most };
        // SAFETY: it only reads `limit`.
        assert_eq!(unsafe { libc::setrlimit(resource, &limit) }, 0);
    }
    let mut options = Options::default();
    // Workers spin while they wait, which would count as CPU time.
    options.threads = Some(1);
    let (text, before) = ((family.text)(size), usage());
    let outcome = evaluate(&text, &options);
    let after = usage();
    match outcome {
        Ok(_) => assert!(size <= family.most, "it was not refused"),
        Err(error) => {
            assert!(size > family.most && error.message().contains(family.limit), "{error}")
        }
    }
    print!("{} {}", after.seconds - before.seconds, after.mebibytes - before.mebibytes);
}

fn usage() -> Usage {
    // SAFETY: zeros are a valid `rusage`, and the call only writes to it.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + 1e-6 * time.tv_usec as f64;
    let mebibytes = usage.ru_maxrss as f64 / 1024.0;
    Usage { seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime), mebibytes }
}
