//! `eval -o`: the bytes that NumPy would write, whole or not at all.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use numfuse::DType;

use super::TABLE;

#[test]
fn a_saved_file_is_numpys_byte_for_byte() {
    let folder = folder!();
    for (input, expected) in [
        ("version3", "version1"),
        ("big_endian", "version1"),
        ("fortran", "fortran"),
        ("void", "bfloat16"),
        ("zero_d", "zero_d"),
        ("empty", "empty"),
    ] {
        assert_eq!(folder.ok(&format!("numfuse eval 'x*1' x={input}.npy -o out.npy")), "");
        assert_eq!(folder.read("out.npy"), folder.read(&format!("{expected}.npy")), "{input}");
    }
    let archive = folder.read("dtypes.npz");
    for dtype in DType::ALL {
        folder.ok(&format!("numfuse eval '{dtype}(x)' x=version1.npy -o out.npy"));
        let saved = folder.read("out.npy");
        assert!(archive.windows(saved.len()).any(|member| member == saved), "{dtype}");
    }
}

#[test]
fn a_result_in_neither_order_is_saved_in_c_order() {
    let folder = folder!();
    let eval = "numfuse eval 'x[None] + y[:, None, None]' x=fortran.npy y='[10, 20]'";
    folder.ok(&format!("{eval} -o out.npy"));
    assert_eq!(folder.ok("numfuse eval x x=out.npy"), folder.ok(eval));
}

#[test]
fn an_archive_names_its_members() {
    let folder = folder!();
    let eval = "numfuse eval 'twice = a + a; twice, a.T, twice' stored.npz";
    folder.ok(&format!("{eval} -o out.npz"));
    assert_eq!(folder.ok("numfuse eval '(twice + arr_2 - arr_1.T) / 3' out.npz"), TABLE);
    folder.ok(&format!("{eval} -o out.npz --names p,q,r"));
    assert_eq!(folder.ok("numfuse eval q.T out.npz"), TABLE);

    folder.fails(&format!("{eval} -o new.npy"), 2, "-o new.npz");
    folder.fails(&format!("{eval} -o new.csv"), 2, "must end in .npy or .npz");
    folder.fails(&format!("{eval} --names p,q"), 2, "3, not 2");
    folder.fails(&format!("{eval} --names p,q,p"), 2, "repeated");
}

#[test]
fn an_input_can_be_the_output() {
    let folder = folder!();
    folder.ok("numfuse eval '7 - x[::-1, ::-1]' x=version1.npy -o version1.npy");
    assert_eq!(folder.ok("numfuse eval x x=version1.npy"), TABLE);
    folder.ok("numfuse eval 'b, a' stored.npz -o stored.npz --names a,b");
    assert_eq!(folder.ok("numfuse eval b stored.npz"), TABLE);
}

#[test]
fn a_failure_leaves_the_old_file() {
    let folder = folder!();
    let large = "x='[[1.0]]' y=\"[$(seq -s, 100)]\"";
    for target in ["version1.npy", "stored.npz"] {
        let old = folder.read(target);
        let overflow = "numfuse eval 'cast(x*100, int8, overflow=\"error\")' x=version1.npy";
        folder.fails(&format!("{overflow} -o {target}"), 1, "200");
        let full = format!("ulimit -f 8; numfuse eval 'x*y*y[:, None]' {large} -o {target}");
        folder.fails(&full, 1, &format!("cannot write '{target}': it needs 80128 bytes"));
        assert_eq!(folder.read(target), old);
    }
    // Each member fits, and the archive does not.
    let members = "'a, a+1, a+2, a+3, a+4, a+5, a+6' stored.npz";
    folder.fails(&format!("ulimit -f 1; numfuse eval {members} -o new.npz"), 1, "File too large");
    folder.fails("numfuse eval 1 -o absent/new.npy", 1, "No such file or directory");
    folder.fails("numfuse eval 1 -o .", 1, "Is a directory");
    if cfg!(target_os = "linux") {
        folder.fails("numfuse eval 1 > /dev/full", 1, "No space left on device");
    }
}

#[test]
fn a_signal_leaves_nothing_unless_it_is_ignored() {
    let folder = folder!();
    let endless = "numfuse eval 'sum(sqrt(x[:, None, None] + x[:, None]*x))' \
                   x=\"[$(seq -s, 5000)]\" --threads 1 -o new.npy";
    let before = folder.listing();
    let mut child = folder.script(&format!("trap '' HUP; exec {endless}")).spawn().unwrap();
    let start = Instant::now();
    while folder.listing() == before && start.elapsed() < Duration::from_secs(60) {
        std::thread::sleep(Duration::from_millis(5));
    }
    let had_started = folder.listing() != before;
    folder.ok(&format!("kill -HUP {0}; sleep 0.1; kill -TERM {0}", child.id()));
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert!(had_started);
    assert_eq!(folder.listing(), before);
}

#[test]
fn permissions_and_links_are_kept() {
    let folder = folder!();
    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    folder.ok("umask 027; numfuse eval 1 -o new.npy");
    assert_eq!(mode("new.npy"), 0o640);
    folder.ok("chmod 664 new.npy; umask 077; numfuse eval 2 -o new.npy");
    assert_eq!(mode("new.npy"), 0o664);

    // The link dangles the first time.
    folder.ok("mkdir links; ln -s ../real.npy links/link.npy");
    for input in ["fortran.npy", "version1.npy"] {
        folder.ok(&format!("numfuse eval x x={input} -o links/link.npy"));
        assert!(folder.path("links/link.npy").is_symlink());
        assert_eq!(folder.read("real.npy"), folder.read(input));
    }
}

#[test]
fn a_pipe_is_written_through() {
    let folder = folder!();
    let (write, read) = ("numfuse eval a stored.npz -o", "numfuse eval x");
    assert_eq!(folder.ok(&format!("{write} /dev/stdout | {read} x=/dev/stdin")), TABLE);
    assert_eq!(folder.ok(&format!("mkfifo fifo.npy; {write} fifo.npy & {read} x=fifo.npy")), TABLE);
    assert!(!folder.path("fifo.npy").is_file());
}
