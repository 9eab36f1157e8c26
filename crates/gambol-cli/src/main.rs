//! The `gambol` program.

fn main() -> std::process::ExitCode {
    gambol_cli::run(std::env::args_os()).into()
}
