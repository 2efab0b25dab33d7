//! The progress bar, on a terminal of the test's own.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::fd::FromRawFd;
use std::process::{Child, Stdio};
use std::ptr::null_mut;

use super::Folder;

/// Starts `numfuse` with its messages on a terminal, and gives the lines that are drawn there.
fn on_terminal(folder: &Folder, arguments: &str) -> (Child, impl Iterator<Item = String> + use<>) {
    let (mut screen, mut terminal) = (0, 0);
    // SAFETY: the last three arguments may be null, and nothing else owns the two descriptors.
    let (screen, terminal) = unsafe {
        assert_eq!(
            libc::openpty(&mut screen, &mut terminal, null_mut(), null_mut(), null_mut()),
            0
        );
        (File::from_raw_fd(screen), File::from_raw_fd(terminal))
    };
    let mut script = folder.script(&format!("exec numfuse {arguments}"));
    let child = script.env("TERM", "xterm").stdout(Stdio::null()).stderr(terminal).spawn().unwrap();
    // Reading fails once the command has ended.
    let lines = BufReader::new(screen).split(b'\r').map_while(Result::ok);
    (child, lines.map(|line| String::from_utf8_lossy(&line).into_owned()))
}

#[test]
fn a_long_run_shows_a_bar_that_advances() {
    let folder = folder!();
    let sum =
        "eval 'sum(sin(x[:, None, None] + x[:, None]*x))' x=\"[$(seq -s, 2500)]\" --threads 1";
    let (mut child, lines) = on_terminal(&folder, sum);
    let mut percentages = lines.filter_map(|line| {
        let (_, figures) = line.split_once("evaluating [")?.1.split_once(']')?;
        figures.split_once('%')?.0.trim().parse::<u32>().ok()
    });
    let first = percentages.next();
    let later = percentages.find(|&later| Some(later) != first);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(first.is_some() && first < later && later <= Some(100), "{first:?}, then {later:?}");
}

#[test]
fn a_short_run_shows_nothing() {
    let folder = folder!();
    let (mut child, lines) = on_terminal(&folder, "eval 1 --backend interpreter");
    assert_eq!(lines.collect::<String>(), "");
    assert!(child.wait().unwrap().success());
}
