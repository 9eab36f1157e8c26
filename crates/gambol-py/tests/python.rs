//! Runs the Python tests against the module that cargo has just built, in a virtual environment of their own.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Completion, Trial};

fn run(command: &mut Command) {
    let status = command.status().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(status.success(), "{command:?} failed");
}

/// Makes it once, and again when the requirements change. Returns its interpreter.
fn environment(system: &str, folder: &Path, requirements: &Path) -> PathBuf {
    let python = folder.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    let installed = folder.join("requirements.txt");
    if fs::read(&installed).ok() != fs::read(requirements).ok() || !python.exists() {
        run(Command::new(system).args(["-m", "venv", "--clear"]).arg(folder));
        let install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r"];
        run(Command::new(&python).args(install).arg(requirements));
        fs::copy(requirements, installed).unwrap();
    }
    python
}

/// Lays the package out as a wheel would.
fn assemble(source: &Path, package: &Path) {
    let _ = fs::remove_dir_all(package);
    fs::create_dir_all(package).unwrap();
    for file in fs::read_dir(source).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
        fs::copy(&file, package.join(file.file_name().unwrap())).unwrap();
    }
    let built = std::env::current_exe().unwrap().with_file_name(format!("{DLL_PREFIX}gambol_native{DLL_SUFFIX}"));
    fs::copy(built, package.join(if cfg!(windows) { "_native.pyd" } else { "_native.abi3.so" })).unwrap();
}

fn is_fit(python: &str) -> bool {
    let probe = Command::new(python).args(["-c", "import ensurepip, sys; assert sys.version_info >= (3, 10)"]).output();
    probe.is_ok_and(|output| output.status.success())
}

/// The usual harness cannot ignore a test for a reason that is found only when it runs.
fn main() -> ExitCode {
    let system = ["python3", "python"].into_iter().find(|name| is_fit(name));
    let test = Trial::ignorable_test("the_python_package_passes_its_tests", move || {
        let Some(system) = system else {
            return Ok(Completion::ignored_with("needs Python 3.10 or later, with venv"));
        };
        run_pytest(system);
        Ok(Completion::Completed)
    });
    libtest_mimic::run(&Arguments::from_args(), vec![test]).exit_code()
}

fn run_pytest(system: &str) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let python = environment(system, &scratch.join("python-env"), &root.join("python/tests/requirements.txt"));
    let site = scratch.join("python-site");
    assemble(&root.join("python/gambol"), &site.join("gambol"));
    run(Command::new(python)
        .args(["-m", "pytest", "--quiet", "-p", "no:cacheprovider"])
        .env("PYTHONPATH", site)
        .env("PYTHONDONTWRITEBYTECODE", "1")
        .current_dir(root));
}
