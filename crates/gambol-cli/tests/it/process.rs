//! Signals and a full disk: the process ends, and leaves what was there.

use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use crate::inspecting::{HOP, folder_with};
use crate::scripting::listing;

/// It would take minutes to simulate.
const FLOCK: &str = "gambol 1\ntimeline seconds=8000 fps=1\nflock count=1000 { sphere radius=0.1 segments=4; }";
const BOX: &str = "gambol 1\ntimeline seconds=1\ncamera z=5\nbox { rotate y=\"9 * t\"; }";
/// Its first frames come at once, and its last much later.
const LONG_RENDER: &str = "render long.kdl --plain --size 128x128 --frames 0..50000 -o";

/// A run of the command, which is killed if its test fails.
struct Job(Child);

impl Job {
    /// `setup` is for the shell that it then replaces.
    fn start(folder: &Path, setup: &str, line: &str) -> Self {
        let script = format!("{setup}\nexec \"$0\" --threads 1 {line}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_gambol")]).current_dir(folder).stderr(Stdio::piped());
        Self(shell.spawn().unwrap())
    }

    fn send(&self, signal: &str) {
        assert!(
            Command::new("sh").args(["-c", &format!("kill -{signal} {}", self.0.id())]).status().unwrap().success()
        );
    }

    fn end(&mut self) -> (ExitStatus, String) {
        wait_until("the end", || self.0.try_wait().unwrap().is_some());
        let mut messages = String::new();
        self.0.stderr.take().unwrap().read_to_string(&mut messages).unwrap();
        (self.0.wait().unwrap(), messages)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The limit only keeps a failure from hanging.
fn wait_until(what: &str, mut is_there: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if is_there() {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("{what} never came");
}

/// Until a temporary file has bytes, which the one that only tries the folder never has.
fn wait_for_writing(folder: &Path) {
    let has_bytes = |name: &String| name.starts_with('.') && folder.join(name).metadata().is_ok_and(|it| it.len() > 0);
    wait_until("a temporary file", || listing(folder).iter().any(has_bytes));
}

#[test]
fn one_signal_stops_a_simulation() {
    let folder = folder_with("flock.kdl", FLOCK);
    fs::write(folder.path().join("hop.bvh"), HOP).unwrap();
    for (command, extension, ending) in
        [("render --size 16x16", "gif", (Some(130), None)), ("bake", "glb", (None, Some(libc::SIGINT)))]
    {
        let output = folder.path().join(extension);
        let line = format!("{command} --each hop.bvh flock.kdl -o {extension}/{{name}}.{extension}");
        let mut job = Job::start(folder.path(), "", &line);
        let first = format!("hop.{extension}");
        wait_until("the first output", || output.join(&first).exists());
        std::thread::sleep(Duration::from_millis(200));
        job.send("INT");
        let (status, messages) = job.end();
        assert_eq!((status.code(), status.signal()), ending, "{messages}");
        assert_eq!(listing(&output), [first]);
    }
}

#[test]
fn signals_leave_the_earlier_file_and_no_temporary_one() {
    let folder = folder_with("long.kdl", BOX);
    fs::write(folder.path().join("0.png"), "earlier").unwrap();
    for (signals, output) in [(&["INT"][..], "a.gif"), (&["TERM", "TERM"], "%d.png"), (&["HUP", "HUP"], "%d.png")] {
        let mut job = Job::start(folder.path(), "", &format!("{LONG_RENDER} {output}"));
        wait_for_writing(folder.path());
        signals.iter().for_each(|signal| job.send(signal));
        // Where the tests themselves run under nohup, a hang-up is rightly ignored.
        job.send("TERM");
        assert!(!job.end().0.success());
        assert_eq!(listing(folder.path()), ["0.png", "long.kdl"]);
        assert_eq!(fs::read(folder.path().join("0.png")).unwrap(), b"earlier");
    }
}

#[test]
fn a_hang_up_that_is_ignored_stays_so() {
    let folder = folder_with("long.kdl", BOX);
    let mut job = Job::start(folder.path(), "trap '' HUP", &format!("{LONG_RENDER} %d.png"));
    wait_for_writing(folder.path());
    job.send("HUP");
    std::thread::sleep(Duration::from_millis(200));
    let frames = listing(folder.path()).len();
    wait_until("another frame", || listing(folder.path()).len() > frames);
    job.send("TERM");
    assert_eq!(job.end().0.code(), Some(130));
}

#[test]
fn an_encoder_is_stopped_too() {
    let folder = folder_with("long.kdl", BOX);
    // A stand-in for ffmpeg that never reads a frame, and makes its file again whenever that is gone.
    let encoder = "#!/bin/sh\n[ $1 = -version ] && exit\nfor last; do :; done\n\
        while [ -e long.kdl ]; do echo $$ > \"${last#file:}\"; sleep 0.02; done";
    fs::write(folder.path().join("encoder"), encoder).unwrap();
    fs::set_permissions(folder.path().join("encoder"), fs::Permissions::from_mode(0o755)).unwrap();
    // The shell makes the copy that runs, which no other test's fork can then hold open for writing.
    let setup = "cp encoder ffmpeg; PATH=$PWD:$PATH";
    let mut job = Job::start(folder.path(), setup, &format!("{LONG_RENDER} a.webm"));
    wait_for_writing(folder.path());
    job.send("TERM");
    assert_eq!(job.end().0.code(), Some(130));
    std::thread::sleep(Duration::from_millis(200));
    assert_eq!(listing(folder.path()), ["encoder", "ffmpeg", "long.kdl"]);
}

#[test]
fn running_out_of_space_is_an_error_that_leaves_nothing() {
    let folder = folder_with("hop.bvh", HOP);
    for line in [
        "bake hop.bvh -o a.glb",
        "bake hop.bvh -o a.bvh",
        "bake hop.bvh -o a.npy",
        "render hop.bvh --size 16x16 -o a.mp4",
        "render hop.bvh --size 16x16 -o %d.png",
        "example car",
    ] {
        let (status, messages) = Job::start(folder.path(), "ulimit -f 0", line).end();
        assert!(status.code() == Some(1) && messages.contains("cannot write"), "{line}: {status}: {messages}");
        assert_eq!(listing(folder.path()), ["hop.bvh"], "{line}");
    }
}
