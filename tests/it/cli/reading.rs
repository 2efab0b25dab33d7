//! Values: files, archives and constants, and what is said when they are wrong.

use std::fs;

use numfuse::DType;

use super::TABLE;

#[test]
fn every_version_order_and_endianness_loads() {
    let folder = folder!();
    for name in ["version1", "version2", "version3", "fortran", "big_endian"] {
        assert_eq!(folder.ok(&format!("numfuse eval x x={name}.npy")), TABLE, "{name}");
    }
    for name in ["bfloat16", "void"] {
        let output = folder.ok(&format!("numfuse eval x x={name}.npy"));
        assert_eq!(output, TABLE.replace("float32", "bfloat16"), "{name}");
    }
    assert_eq!(folder.ok("numfuse eval x x=zero_d.npy"), "-7\ndtype: int16, shape: ()\n");
    assert_eq!(folder.ok("numfuse eval x x=empty.npy"), "[]\ndtype: float64, shape: (0, 3)\n");
    assert_eq!(folder.ok("cat fortran.npy | numfuse eval x x=/dev/stdin"), TABLE);
}

#[test]
fn every_dtype_loads() {
    let folder = folder!();
    for dtype in DType::ALL {
        let output = folder.ok(&format!("numfuse eval 'x[1]' x=dtypes.npz:{dtype}"));
        let row = match dtype {
            DType::Bool => "[True, True, True]",
            _ if dtype.is_float() => "[4.0, 5.0, 6.0]",
            _ if dtype.is_complex() => "[4.0+0.0j, 5.0+0.0j, 6.0+0.0j]",
            _ => "[4, 5, 6]",
        };
        assert_eq!(output, format!("{row}\ndtype: {dtype}, shape: (3,)\n"));
    }
}

#[test]
fn a_header_from_python_2_loads() {
    let folder = folder!();
    let header = b"{'descr': '<i2', 'fortran_order': False, 'shape': (2L,), }\n";
    let file = [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header, &[1, 0, 2, 0]].concat();
    fs::write(folder.path("old.npy"), file).unwrap();
    assert_eq!(folder.ok("numfuse eval x x=old.npy"), "[1, 2]\ndtype: int16, shape: (2,)\n");
}

#[test]
fn an_archive_binds_only_the_members_in_use() {
    let folder = folder!();
    for archive in ["stored.npz", "compressed.npz"] {
        let eval = |arguments| format!("numfuse eval {arguments} {archive}");
        assert!(folder.ok(&eval("'a[1]*b + pi'")).starts_with("[7.0, 13.0, 21.0]\n"));
        assert!(folder.ok(&eval("'a[1]*b' b=2")).starts_with("[8.0, 10.0, 12.0]\n"));
        folder.fails(&eval("notes"), 1, &format!("'notes' in '{archive}': it holds pickled"));
        folder.fails(&eval("'a + note'"), 1, "did you mean 'notes'?");
        folder.fails(&eval("c"), 1, "holds a, b, pi, notes");
    }
    folder.fails("numfuse eval a stored.npz compressed.npz", 2, "'a' is in both");
    folder.fails("numfuse eval x x=stored.npz", 2, "stored.npz:a");
    folder.fails("numfuse eval x x=stored.npz:z", 1, "no member 'z'");
}

#[test]
fn a_number_is_weak_and_any_other_constant_is_not() {
    let folder = folder!();
    let dtype_with = |value: &str, dtype: &str| {
        let output = folder.ok(&format!("numfuse eval 'x*k' x=version1.npy k='{value}'"));
        assert!(output.contains(&format!("dtype: {dtype},")), "{value}: {output}");
    };
    ["2", "-1/3", "2**70", "True", "pi"].into_iter().for_each(|it| dtype_with(it, "float32"));
    ["float64(2)", "[2]", "sqrt(2)"].into_iter().for_each(|it| dtype_with(it, "float64"));
    assert!(folder.ok("numfuse eval '2*pi + inf' pi=3 inf=1").starts_with("7\n"));
    assert!(folder.ok("numfuse eval '\u{b5} + 1' \u{b5}=1").starts_with("2\n"));
}

#[test]
fn a_bad_file_is_named_with_the_cause() {
    let folder = folder!();
    fs::create_dir(folder.path("folder.npy")).unwrap();
    fs::write(folder.path("nothing.npy"), "").unwrap();
    fs::write(folder.path("text.npy"), "1,2,3\n").unwrap();
    for (name, cause) in [
        ("absent", "No such file"),
        ("folder", "Is a directory"),
        ("nothing", "it is empty"),
        ("text", "it is not a .npy file"),
        ("pickle", "it is a pickle"),
        ("objects", "it holds pickled Python objects"),
        ("structured", "it holds a structured array"),
        ("complex", "it holds complex numbers of another width"),
        ("strings", "it holds strings"),
        ("dates", "it holds dates"),
    ] {
        let message = format!("cannot read '{name}.npy': {cause}");
        folder.fails(&format!("numfuse eval x x={name}.npy"), 1, &message);
    }
}

#[test]
fn a_truncated_or_damaged_file_is_refused() {
    let folder = folder!();
    for (name, value) in [("version2.npy", "a=cut.npy"), ("compressed.npz", "cut.npz")] {
        let (whole, cut) = (folder.read(name), folder.path(value.trim_start_matches("a=")));
        for length in [6, 7, 9, 11, 12, 60, 127, 128, whole.len() - 1] {
            fs::write(&cut, &whole[..length]).unwrap();
            folder.fails(&format!("numfuse eval a {value}"), 1, "truncated");
        }
    }
    let whole = folder.read("version1.npy");
    for (from, to, cause) in [
        ("\x01\0", "\x04\0", "version is 4.0"),
        ("(2, 3)", "(2,-3)", "no valid 'shape'"),
        ("False", "Maybe", "no valid 'fortran_order'"),
        ("3), }                  ", "9223372036854775807), }", "too large"),
    ] {
        let at = whole.windows(from.len()).position(|bytes| bytes == from.as_bytes()).unwrap();
        let damaged = [&whole[..at], to.as_bytes(), &whole[at + to.len()..]].concat();
        fs::write(folder.path("damaged.npy"), damaged).unwrap();
        folder.fails("numfuse eval a a=damaged.npy", 1, cause);
    }
}

#[test]
fn mistakes_in_binding_are_explained() {
    let folder = folder!();
    for (arguments, code, cause) in [
        ("'a + b + c' a=1", 1, "no value for 'b', 'c'"),
        ("speed sped=1", 1, "did you mean 'sped'?"),
        ("a a=1 a=2", 2, "'a' is given twice"),
        ("a a=", 2, "nothing follows 'a='"),
        ("a + b a=1 b=2", 2, "in quotes"),
        ("a fortran.npy", 2, "fortran=fortran.npy"),
        ("a a=fortran", 1, "did you mean 'fortran.npy'?"),
        ("a a=true", 1, "did you mean 'True'?"),
        ("a=fortran.npy", 2, "expected an expression"),
        ("'a + b' a=1,b=2", 1, "an argument of its own"),
        ("a a=float32", 2, "only a dtype"),
        ("a a=1,2", 1, "square brackets"),
        ("a a='[1, 2'", 1, "in the value of 'a'"),
        ("--thread 2 a a=1", 2, "unknown option '--thread'"),
    ] {
        folder.fails(&format!("numfuse eval {arguments}"), code, cause);
    }
    let (code, _, messages) = folder.run("numfuse eval a a=1 b=absent.npy");
    assert_eq!(code, Some(0));
    assert_eq!(messages, "warning: 'b' is given, but the expression does not use it\n");
}
