//! `gambol bake`: a file that other programs play.

use std::path::{Path, PathBuf};

use gambol::Bake;

use crate::batch::Batch;
use crate::console::{self, Exit, Outcome};
use crate::input::Input;

const EXAMPLES: &str = "\
Examples:
  gambol bake hero.fbx -o hero.glb
  gambol bake hero.glb walk.bvh run.fbx -o out.glb
  gambol bake markers.c3d -o take.bvh
  gambol bake walk.bvh --to-rig smpl22 -o walk.npy
  gambol bake robot.xml walk.bvh -o walk.csv
  gambol bake --each takes/*.bvh --on hero.glb -o out/{name}.glb";

/// Write a scene or a model, with its motion, for other programs to play
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The file to write: .glb, .gltf, .bvh, .npy, .npz for SMPL parameters, or .csv for a robot's joints
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Frames a second to sample [default: the scene's own, or 30; a model's clips are copied]
    #[arg(long, value_name = "N", value_parser = crate::input::rate)]
    fps: Option<f64>,
    /// Keep every frame as computed: remove no keys and compress no deforming meshes
    #[arg(long)]
    exact: bool,
    /// How far a reduced track may stray, in scene units and radians [default: 0.0005]
    #[arg(long, value_name = "ERROR", conflicts_with = "exact")]
    tolerance: Option<f32>,
    /// The most nodes to pool particles into; past it they are thinned evenly [default: 2000]
    #[arg(long, value_name = "N")]
    max_particles: Option<usize>,
    /// The order of the joints in an .npy: smpl22, smpl24, h36m or coco [default: the skeleton's own];
    /// or the model of an .npz: smpl, smplh or smplx [default: the input's, or smplh]
    #[arg(long, value_name = "NAME")]
    to_rig: Option<String>,
    /// Bake each input on its own, to the output with {name} replaced; go on past a bad file
    #[arg(long)]
    each: bool,
    /// With --each, put each input's motion on this character
    #[arg(long, value_name = "CHARACTER")]
    on: Option<PathBuf>,
    #[command(flatten)]
    pub input: Input,
}

pub fn run(args: &Args) -> Outcome {
    if args.each {
        let batch = Batch::new(args.input.items(), &args.output);
        return batch.run(|item, output| {
            console::check_destination(output)?;
            bake(args, &args.input.open_item(args.on.as_deref(), item)?, output)
        });
    }
    if args.on.is_some() {
        console::bad_usage("--on goes with --each; for one motion, write the character before it");
    }
    console::check_destination(&args.output)?;
    bake(args, &args.input.open()?, &args.output)
}

fn bake(args: &Args, scene: &gambol::Scene, output: &Path) -> Outcome {
    let mut bake = Bake::new().exact(args.exact);
    bake = args.to_rig.iter().fold(bake, Bake::to_rig);
    if let Some(fps) = args.fps {
        bake = bake.fps(fps);
    }
    if let Some(tolerance) = args.tolerance {
        bake = bake.tolerance(tolerance);
    }
    if let Some(most) = args.max_particles {
        bake = bake.max_particles(most);
    }
    console::report(bake.write(scene, output)?);
    Ok(Exit::Success)
}
