//! `gambol completions`: a script that lets a shell complete commands, flags and their values.

use clap::CommandFactory;
use clap_complete::{Generator, Shell};

use crate::console::{self, Exit, Outcome};

const EXAMPLES: &str = "\
Examples:
  source <(gambol completions bash)
  gambol completions fish > ~/.config/fish/completions/gambol.fish";

/// Print a script of completions for a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: &Args) -> Outcome {
    let mut command = crate::Cli::command();
    command.build();
    console::write(|out| args.shell.try_generate(&command, out))?;
    Ok(Exit::Success)
}
