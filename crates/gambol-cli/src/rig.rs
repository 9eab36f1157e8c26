//! `gambol rig`: a skeleton and a skin for a bare humanoid mesh.

use std::path::PathBuf;

use gambol::{Bake, OpenOptions, Rigging};

use crate::console::{self, Exit, Outcome};

const EXAMPLES: &str = "\
Examples:
  gambol rig mesh.glb -o hero.glb
  gambol rig mesh.obj --save-joints joints.kdl
  gambol rig mesh.obj --joints joints.kdl -o hero.fbx";

/// Find the joints of a humanoid mesh in a T- or an A-pose, and skin it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A model with no skeleton, in any orientation and unit
    #[arg(value_name = "MESH")]
    mesh: PathBuf,
    /// The character to write: .glb, .gltf or .fbx
    #[arg(short, long, value_name = "OUT", required_unless_present = "save_joints")]
    output: Option<PathBuf>,
    /// Take joints from this file, in place of those that are found
    #[arg(long, value_name = "FILE")]
    joints: Option<PathBuf>,
    /// Write the joints, to correct and pass to --joints; a first guess if the mesh is refused
    #[arg(long, value_name = "FILE")]
    save_joints: Option<PathBuf>,
    /// Refuse to read anything outside the folder of the mesh
    #[arg(long)]
    confine: bool,
}

pub fn run(args: &Args) -> Outcome {
    if let Some(output) = &args.output {
        if !["glb", "gltf", "fbx"].contains(&gambol_formats::files::extension(output).as_str()) {
            console::bad_usage("a rigged character is written as .glb, .gltf or .fbx");
        }
        if args.save_joints.as_ref() == Some(output) {
            console::bad_usage("--save-joints and --output name the same file");
        }
        console::check_destination(output)?;
    }
    let mut rigging = Rigging::new();
    if let Some(path) = &args.joints {
        rigging = rigging.joints(path);
    }
    if let Some(path) = &args.save_joints {
        console::check_destination(path)?;
        rigging = rigging.save_joints(path);
    }
    let mut scene = OpenOptions::new().confine(args.confine).open(&args.mesh)?;
    let rigged = scene.rig(&rigging);
    let is_kept = |message| args.output.as_ref().is_some_and(|output| Bake::keeps(message, output));
    console::report(scene.messages().iter().filter(|message| !is_kept(message)));
    rigged?;
    if let Some(output) = &args.output {
        console::report(Bake::new().write(&scene, output)?);
    }
    Ok(Exit::Success)
}
