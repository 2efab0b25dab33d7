//! Arrays that are larger than the memory that the command is allowed.

use std::fs::File;
use std::io::{self, Read, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// A limit on the data segment counts allocations, and not maps of files.
const CAPPED: &str = "ulimit -d 24000; capped() { numfuse eval --threads 2 \"$@\"; }";
const BYTES: u64 = 32_000_000;

/// Writes a .npy file of 2,000 by 4,000 zeros.
fn zeros(mut file: impl Write, descriptor: &str, is_fortran: bool) {
    let order = if is_fortran { "True" } else { "False" };
    let header =
        format!("{{'descr': '{descriptor}', 'fortran_order': {order}, 'shape': (2000, 4000)}}\n");
    let prefix = [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes()].concat();
    io::copy(&mut prefix.chain(io::repeat(0).take(BYTES)), &mut file).unwrap();
}

#[test]
fn files_need_not_fit_in_memory() {
    let folder = folder!();
    zeros(File::create(folder.path("c.npy")).unwrap(), "<f4", false);
    zeros(File::create(folder.path("f.npy")).unwrap(), ">f4", true);
    for (script, first_line) in [
        ("capped 'x + 1' x=c.npy -o c.npy; capped 'sum(x)' x=c.npy", "8000000.0"),
        ("capped 'sum((a - 3*b)**2)' a=f.npy b=c.npy", "72000000.0"),
        ("capped 'x + 1, x + 2' x=f.npy -o f.npz; capped 'min(arr_0 + arr_1)' f.npz", "3.0"),
        (
            "capped 'e = exp(x - max(x, axis=1)[:, None]); e/sum(e, axis=1)[:, None]' x=c.npy \
             -o /dev/stdout | capped 'max(x)' x=/dev/stdin",
            "0.00025",
        ),
    ] {
        let output = folder.ok(&format!("{CAPPED}; {script}"));
        assert_eq!(output.lines().next(), Some(first_line), "{script}");
    }
    folder.fails(&format!("{CAPPED}; capped 'x + 1' x=c.npy"), 1, "cannot allocate");
}

#[test]
fn a_compressed_member_goes_to_the_temporary_folder_or_else_to_memory() {
    let folder = folder!();
    let mut archive = ZipWriter::new(File::create(folder.path("zeros.npz")).unwrap());
    archive.start_file("x.npy", SimpleFileOptions::default().compression_level(Some(1))).unwrap();
    zeros(&mut archive, "<i4", false);
    archive.finish().unwrap();

    let count = "'sum(x == 0)' zeros.npz";
    assert!(folder.ok(&format!("{CAPPED}; capped {count}")).starts_with("8000000\n"));
    for obstacle in ["export TMPDIR=absent", "ulimit -f 5000"] {
        assert!(folder.ok(&format!("{obstacle}; numfuse eval {count}")).starts_with("8000000\n"));
        folder.fails(&format!("{obstacle}; {CAPPED}; capped {count}"), 1, "neither in memory nor");
    }
}
