//! Installs the library, and builds and runs C programs against it as a user would.

#![cfg(target_os = "linux")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");
const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"];

fn source(path: &str) -> PathBuf {
    Path::new(PACKAGE).join(path)
}

/// What a command that must succeed prints.
#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} ended with {}\n{errors}", output.status);
    String::from_utf8(output.stdout).unwrap()
}

struct Installation(TempDir);

impl Installation {
    fn new() -> Installation {
        let prefix = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let test = env::current_exe().unwrap();
        let mut install = Command::new(source("install"));
        output(install.arg(prefix.path()).arg(test.parent().unwrap()).env_remove("DESTDIR"));
        Installation(prefix)
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn flags(&self, query: &[&str]) -> Vec<String> {
        let mut command = Command::new("pkg-config");
        command.env("PKG_CONFIG_PATH", self.path("lib/pkgconfig")).args(query).arg("numfuse");
        output(&mut command).split_whitespace().map(str::to_owned).collect()
    }

    fn build(&self, path: &str) -> &Installation {
        let version = format!("-DEXPECTED_VERSION=\"{}\"", self.flags(&["--modversion"])[0]);
        let mut compiler = Command::new("cc");
        compiler.args(STRICT).args(["-std=c99", "-pthread", &version]).arg(source(path));
        compiler.args(self.flags(&["--cflags", "--libs", "--static"]));
        output(compiler.arg("-o").arg(self.path("program")));
        self
    }

    fn run(&self, arguments: &[&str]) -> String {
        let mut program = Command::new(self.path("program"));
        output(program.args(arguments).env("LD_LIBRARY_PATH", self.path("lib")))
    }

    fn run_under_valgrind(&self) -> String {
        let mut valgrind = Command::new("valgrind");
        // The kernel cache and the threads last as long as the process, so some memory is kept.
        valgrind.args(["--quiet", "--error-exitcode=99", "--leak-check=full"]);
        valgrind.args(["--show-leak-kinds=definite", "--errors-for-leak-kinds=definite"]);
        valgrind.arg(format!("--suppressions={PACKAGE}/tests/programs/valgrind.supp"));
        output(valgrind.arg(self.path("program")).env("LD_LIBRARY_PATH", self.path("lib")))
    }
}

#[test]
fn the_example_runs_shared_and_static_and_is_the_one_in_the_manual() {
    let (installation, printed) = (Installation::new(), "new: -3\nin place: 3\n");
    assert_eq!(installation.build("examples/formula.c").run(&[]), printed);
    assert_eq!(installation.run_under_valgrind(), printed);

    for entry in fs::read_dir(installation.path("lib")).unwrap().map(Result::unwrap) {
        if entry.file_name().to_string_lossy().contains(".so") {
            fs::remove_file(entry.path()).unwrap();
        }
    }
    assert_eq!(installation.build("examples/formula.c").run(&[]), printed);

    let [example, manual] =
        ["examples/formula.c", "../../docs/c.md"].map(|it| fs::read_to_string(source(it)).unwrap());
    assert!(manual.contains(&format!("```c\n{example}```")), "the manual's example is stale");
}

#[test]
fn each_function_works() {
    let installation = Installation::new();
    installation.build("tests/programs/usage.c").run(&[]);
    installation.run_under_valgrind();
}

#[test]
fn mistakes_are_errors() {
    Installation::new().build("tests/programs/mistakes.c").run_under_valgrind();
}

#[test]
fn sizes_and_bounds_have_64_bits() {
    Installation::new().build("tests/programs/large.c").run(&[]);
}

#[test]
fn the_benchmark_runs() {
    let printed = Installation::new().build("examples/benchmark.c").run(&["1000", "3"]);
    assert_eq!(printed.matches("median").count(), 2, "{printed}");
}

#[test]
fn the_header_coexists_with_dlpack_in_c_and_cpp() {
    // It stands in for the real header: the same guard and type names, and one more device.
    const DLPACK: &str = "#ifndef DLPACK_DLPACK_H_\n#define DLPACK_DLPACK_H_\n\
        typedef enum { kDLCPU = 1, kDLCUDA = 2 } DLDeviceType;\n\
        typedef struct { int code; } DLDataType;\n\
        typedef struct { void *data; } DLTensor;\n\
        typedef struct DLManagedTensor { DLTensor dl_tensor; } DLManagedTensor;\n#endif\n";
    for (place, includes) in [
        ("dlpack/dlpack.h", ["numfuse.h", "dlpack/dlpack.h"]),
        ("dlpack.h", ["numfuse.h", "dlpack.h"]),
        ("vendor/tensors.h", ["vendor/tensors.h", "numfuse.h"]),
    ] {
        let folder = TempDir::new().unwrap();
        let (header, program) = (folder.path().join(place), folder.path().join("program"));
        fs::create_dir_all(header.parent().unwrap()).unwrap();
        fs::write(header, DLPACK).unwrap();
        let includes = includes.map(|name| format!("#include <{name}>\n")).concat();
        fs::write(&program, includes + "int device = kDLCUDA;\n").unwrap();
        for (compiler, language) in [("cc", "-xc"), ("c++", "-xc++")] {
            let mut compiler = Command::new(compiler);
            compiler.args(STRICT).args(["-fsyntax-only", language]).arg(&program);
            output(compiler.arg("-I").arg(source("include")).arg("-I").arg(folder.path()));
        }
    }
}

#[test]
fn the_header_is_current() {
    let config = cbindgen::Config::from_file(source("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(source("src/lib.rs"));
    let (mut generated, path) = (Vec::new(), source("include/numfuse.h"));
    builder.generate().unwrap().write(&mut generated);
    if env::var_os("UPDATE_HEADER").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    let is_current = fs::read(path).unwrap() == generated;
    assert!(is_current, "run `UPDATE_HEADER=1 cargo test -p numfuse-c header_is_current`");
}
