//! `gambol bake`: a file that other programs play.

use std::path::{Path, PathBuf};

use gambol::{Bake, ClipEdit, RootMotion};

use crate::batch::Batch;
use crate::console::{self, Exit, Outcome};
use crate::input::Input;

const EXAMPLES: &str = "\
Examples:
  gambol bake hero.fbx -o hero.glb
  gambol bake hero.glb walk.bvh run.fbx -o out.glb
  gambol bake hero.glb Walk=02_01.bvh Run=run.fbx --trim Walk=0.5:1.6 --loop all --root-motion extract --compress -o game.glb
  gambol bake hero.glb walk.bvh --keep-clips -o hero.fbx
  gambol bake walk.bvh -o walk.vrma
  gambol bake markers.c3d -o take.bvh
  gambol bake walk.bvh --to-rig smpl22 -o walk.npy
  gambol bake robot.xml walk.bvh -o walk.csv
  gambol bake --each takes/*.bvh --on hero.glb -o out/{name}.glb";

/// Write a scene or a model, with its motion, for other programs to play
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The file to write: .glb, .gltf, .vrm, .fbx, .vrma, .bvh, .npy, .npz for SMPL parameters, or .csv for a robot's joints
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Frames a second to sample [default: the scene's own, or 30; a model's clips are copied]
    #[arg(long, value_name = "N", value_parser = crate::input::rate)]
    fps: Option<f64>,
    /// Keep every frame as computed: remove no keys and compress no deforming meshes
    #[arg(long)]
    exact: bool,
    /// Remove keys from every clip, so long as no vertex strays further than this, in scene units
    #[arg(long, value_name = "ERROR", conflicts_with = "exact")]
    tolerance: Option<f32>,
    /// Quantise meshes and keys, and pack them with meshopt
    #[arg(long)]
    compress: bool,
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
    clips: Clips,
    #[command(flatten)]
    pub input: Input,
}

/// The edits are made in the order of these flags.
#[derive(clap::Args)]
#[command(next_help_heading = "Clips")]
struct Clips {
    /// Keep the character's own clips beside the motions
    #[arg(long)]
    keep_clips: bool,
    /// Rename a clip, which is called after its file; or write a motion as NAME=FILE. May be repeated
    #[arg(long = "name", value_name = "CLIP=NAME", value_parser = renaming)]
    names: Vec<(String, String)>,
    /// Keep the part of a clip, or of all, between two times in seconds; may be repeated
    #[arg(long = "trim", value_name = "[CLIP=]FROM:TO", value_parser = trimming)]
    trims: Vec<(Option<String>, [f64; 2])>,
    /// Swap left and right in these clips, or in `all`
    #[arg(long = "mirror", value_name = "CLIP,...", value_delimiter = ',')]
    mirrors: Vec<String>,
    /// Make these clips, or `all`, end in the pose that they start in; a turn of over 20° is kept
    #[arg(long = "loop", value_name = "CLIP,...", value_delimiter = ',')]
    loops: Vec<String>,
    /// Keep the travel of a clip or of all, extract it to the root, or remove it; may be repeated
    #[arg(long = "root-motion", value_name = "[CLIP=]keep|extract|remove", value_parser = root_motion)]
    root_motions: Vec<(Option<String>, Option<RootMotion>)>,
}

impl Clips {
    fn apply(&self, mut bake: Bake) -> Bake {
        fn clip_or_all(word: &str) -> Option<&str> {
            (word != "all").then_some(word)
        }
        for (clip, name) in &self.names {
            bake = bake.rename_clip(clip, name);
        }
        for (clip, [from, to]) in &self.trims {
            bake = bake.edit_clip(clip.as_deref().and_then(clip_or_all), ClipEdit::new().trim(*from, *to));
        }
        for clip in &self.mirrors {
            bake = bake.edit_clip(clip_or_all(clip), ClipEdit::new().mirror());
        }
        for clip in &self.loops {
            bake = bake.edit_clip(clip_or_all(clip), ClipEdit::new().looped(1));
        }
        for (clip, what) in &self.root_motions {
            bake = bake.root_motion(clip.as_deref().and_then(clip_or_all), *what);
        }
        bake.keep_clips(self.keep_clips)
    }
}

/// Splits `CLIP=VALUE`, where the clip may be left out.
fn for_clip(text: &str) -> (Option<String>, &str) {
    text.rsplit_once('=').map_or((None, text), |(clip, value)| (Some(clip.to_owned()), value))
}

fn renaming(text: &str) -> Result<(String, String), String> {
    match for_clip(text) {
        (Some(clip), name) if !name.is_empty() => Ok((clip, name.to_owned())),
        _ => Err("write it as CLIP=NAME".to_owned()),
    }
}

fn trimming(text: &str) -> Result<(Option<String>, [f64; 2]), String> {
    let (clip, range) = for_clip(text);
    let (from, to) = range.split_once(':').ok_or("write it as CLIP=FROM:TO, such as walk=0.5:1.6")?;
    Ok((clip, [crate::input::seconds(from)?, crate::input::seconds(to)?]))
}

fn root_motion(text: &str) -> Result<(Option<String>, Option<RootMotion>), String> {
    match for_clip(text) {
        (clip, "keep") => Ok((clip, None)),
        (clip, "extract") => Ok((clip, Some(RootMotion::Extract))),
        (clip, "remove") => Ok((clip, Some(RootMotion::Remove))),
        _ => Err("give keep, extract or remove, as in walk=extract".to_owned()),
    }
}

/// The files of the inputs, and the clips to rename for the motions that are written as `NAME=FILE`.
fn named_motions(inputs: &[PathBuf]) -> (Vec<PathBuf>, Vec<(String, String)>) {
    let mut files = Vec::new();
    let mut names = Vec::new();
    let mut stems: Vec<String> = Vec::new();
    for input in inputs {
        // A file whose own name has `=` in it is taken as it is.
        let named =
            input.to_str().and_then(|text| text.split_once('=')).filter(|_| !files.is_empty() && !input.exists());
        let file = named.map_or(input.clone(), |(_, file)| file.into());
        if !files.is_empty() {
            // A motion's clip is called after its file, and numbered from 2 where that name is taken.
            let stem = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let count = 1 + stems.iter().filter(|&other| *other == stem).count();
            let clip = if count == 1 { stem.clone() } else { format!("{stem}-{count}") };
            names.extend(named.map(|(name, _)| (clip, name.to_owned())));
            stems.push(stem);
        }
        files.push(file);
    }
    (files, names)
}

pub fn run(args: &Args) -> Outcome {
    if args.each {
        let batch = Batch::new(args.input.items(), &args.output);
        return batch.run(|item, output| {
            console::check_destination(output)?;
            bake(args, args.input.read_item(args.on.as_deref(), item)?, &[], output)
        });
    }
    if args.on.is_some() {
        console::bad_usage("--on goes with --each; for one motion, write the character before it");
    }
    console::check_destination(&args.output)?;
    let (files, names) = named_motions(&args.input.paths);
    bake(args, args.input.options().open_all(files)?, &names, &args.output)
}

fn bake(args: &Args, mut scene: gambol::Scene, names: &[(String, String)], output: &Path) -> Outcome {
    console::report(scene.messages().iter().filter(|message| !Bake::keeps(message, output)));
    args.input.prepare_all_clips(&mut scene)?;
    let mut bake = args.clips.apply(Bake::new().exact(args.exact).compress(args.compress));
    for (clip, name) in names {
        bake = bake.rename_clip(clip, name);
    }
    if let Some(rig) = &args.to_rig {
        bake = bake.to_rig(rig);
    }
    if let Some(fps) = args.fps {
        bake = bake.fps(fps);
    }
    if let Some(tolerance) = args.tolerance {
        bake = bake.tolerance(tolerance);
    }
    if let Some(most) = args.max_particles {
        bake = bake.max_particles(most);
    }
    console::report(bake.write(&scene, output)?);
    Ok(Exit::Success)
}
