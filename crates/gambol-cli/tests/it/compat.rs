//! The command lines of `tests/compat`, on the files that are stored there.

use std::path::Path;

use crate::inspecting::gambol;

#[test]
fn stored_command_lines_and_files_still_work() {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/compat");
    let folder = tempfile::tempdir().unwrap();
    for entry in stored.read_dir().unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
        std::fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
    }
    let script = std::fs::read_to_string(stored.join("commands.txt")).unwrap();
    for case in script.split("\n$ gambol ").skip(1) {
        let mut lines = case.lines().filter(|line| !line.is_empty());
        let command = lines.next().unwrap();
        let (code, results, messages) = gambol(folder.path(), command);
        let said = format!("exit {code}\n{results}{messages}");
        lines.for_each(|wanted| assert!(said.contains(wanted), "{command}: no {wanted:?} in\n{said:.2000}"));
    }
}
