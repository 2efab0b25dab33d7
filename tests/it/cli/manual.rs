//! The examples of the README, the pages in docs/ and `--help`.

use std::fs;
use std::path::Path;

use super::Folder;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A command, and its output if that is shown.
type Example = (String, Option<String>);

/// The commands in the `sh` and `console` blocks of a page that run `numfuse`.
fn examples(page: &str) -> Vec<Example> {
    let page = page.replace("cargo run --features cli --", "numfuse");
    let mut examples = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        if let Some(script) = block.strip_prefix("sh") {
            examples.extend(commands(script));
        } else if let Some(session) = block.trim_end().strip_prefix("console") {
            for exchange in session.split("\n$ ").skip(1) {
                let (command, output) = exchange.split_once('\n').unwrap_or((exchange, ""));
                examples.push((command.to_owned(), Some(output.to_owned())));
            }
        }
    }
    examples
}

fn commands(text: &str) -> impl Iterator<Item = Example> {
    let commands = text.lines().map(str::trim).filter(|line| line.starts_with("numfuse "));
    commands.filter(|line| !line.contains("[OPTIONS]")).map(|line| (line.to_owned(), None))
}

/// Runs each example once, beside the files that they take for granted.
fn run(folder: &Folder, mut examples: Vec<Example>) {
    std::os::unix::fs::symlink(Path::new(ROOT).join("examples"), folder.path("examples")).unwrap();
    folder
        .ok("cp examples/data/*.npy .; numfuse eval 'x = a; a, b, x' a=a.npy b=b.npy -o data.npz");
    examples.sort();
    examples.dedup();
    for (command, shown) in examples {
        let output = folder.ok(&command);
        assert!(shown.is_none_or(|shown| shown == output.trim_end()), "{command}\n{output}");
    }
}

#[test]
fn every_example_runs_and_prints_what_is_shown() {
    let folder = folder!();
    let pages = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|it| it.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|it| it == "md"));
    let mut all = Vec::new();
    for page in pages.chain([Path::new(ROOT).join("README.md")]) {
        all.extend(examples(&fs::read_to_string(page).unwrap()));
    }
    assert!(all.len() > 10 && all.iter().any(|(_, shown)| shown.is_some()), "{all:?}");
    for subcommand in ["", "eval", "explain", "check", "bench"] {
        all.extend(commands(&folder.ok(&format!("numfuse {subcommand} --help"))));
    }
    run(&folder, all);
}
