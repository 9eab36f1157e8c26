//! Gives bytes to one reader, and then plays, draws and bakes whatever it accepts. Any error will do, but no panic.
//!
//! The fuzzer and the seeded test in `crates/gambol/tests/it/fuzzing.rs` share this file.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gambol::effects::InputLog;
use gambol::figures::{TrainOptions, Training};
use gambol::{Bake, OpenOptions, Render, Result, Scene};

const SKELETON: &[u8] = include_bytes!("seeds/bvh/human.bvh");
const POSITIONS: &[u8] = include_bytes!("../tests/compat/chain.npy");
const ROBOT: &[u8] = include_bytes!("seeds/xml/pendulum.xml");
const MESHED: &str =
    "<robot name='a'><link name='b'><visual><geometry><mesh filename='input.stl'/></geometry></visual></link></robot>";
const TEXTURED: &str = "gambol 1\nbox texture=\"input.png\"\npanorama \"input.png\"";
const SOUNDING: &str = "gambol 1\ntimeline seconds=0.1\ncamera z=2\nbox { sound file=\"input.wav\" loop=#true; }";
const PLAYABLE: &str = "gambol 1
let stiff=25
var speed=1
on key=a { set speed=2; }
box name=crate y=1 { body; }
figure worm x=2 y=0.05 stiffness=stiff {
    root planar
    box 0.1
    link tail x=-0.2 { hinge z; box 0.1; }
    train goal=com.x seconds=0.2 population=4 generations=3
}";

/// One reader, with a folder for its files.
pub struct Bench {
    reader: String,
    folder: PathBuf,
    training: OnceLock<Training>,
}

impl Bench {
    pub fn new(reader: &str, folder: &Path) -> Self {
        fs::create_dir_all(folder).unwrap();
        Self { reader: reader.to_owned(), folder: folder.to_owned(), training: OnceLock::new() }
    }

    pub fn accepts(&self, bytes: &[u8]) -> bool {
        // Printing an error cuts an excerpt from the text, which is as easy to get wrong as reading it.
        self.read(bytes).map_err(|error| assert!(!error.to_string().is_empty())).is_ok()
    }

    fn file(&self, name: &str, bytes: &[u8]) -> PathBuf {
        let path = self.folder.join(name);
        fs::write(&path, bytes).unwrap();
        path
    }

    fn read(&self, bytes: &[u8]) -> Result<()> {
        let options = OpenOptions::new().confine(true);
        let scene = match self.reader.as_str() {
            "obj" => {
                let split = bytes.iter().position(|&byte| byte == b'~').unwrap_or(bytes.len());
                self.file("input.mtl", bytes.get(split + 1..).unwrap_or_default());
                options.open(self.file("input.obj", &bytes[..split]))
            }
            "picture" => {
                self.file("input.png", bytes);
                options.open(self.file("textured.kdl", TEXTURED.as_bytes()))
            }
            "wav" => {
                self.file("input.wav", bytes);
                let stage = options.open(self.file("sounding.kdl", SOUNDING.as_bytes()))?.compile()?;
                return Render::new().write(&stage, self.folder.join("output.wav")).map(drop);
            }
            "frame-sound" => {
                return Render::new().join([self.file("input.png", bytes)], self.folder.join("output.wav"));
            }
            "stl" => {
                self.file("input.stl", bytes);
                options.open(self.file("meshed.urdf", MESHED.as_bytes()))
            }
            "joint-table" => options.open_all([self.file("robot.xml", ROBOT), self.file("input.csv", bytes)]),
            "sidecar" => {
                self.file("input.skeleton.json", bytes);
                options.open(self.file("input.npy", POSITIONS))
            }
            "asf" | "amc" => {
                self.file("input.asf", include_bytes!("seeds/asf/arm.asf"));
                let motion = self.file("input.amc", include_bytes!("seeds/amc/wave.amc"));
                self.file(&format!("input.{}", self.reader), bytes);
                options.open(motion)
            }
            "body-model" => options.body_model(self.file("model.pkl", bytes)).open(self.file("human.bvh", SKELETON)),
            "bone-map" => {
                let skeleton = self.file("human.bvh", SKELETON);
                options.bone_map(self.file("map.kdl", bytes)).open_all([&skeleton, &skeleton])
            }
            "input-log" => {
                let log = InputLog::open(self.file("input.txt", bytes))?;
                let mut scene = Scene::parse(PLAYABLE)?;
                scene.replay(log);
                return scene.compile()?.player()?.seek(0.2);
            }
            "tflite" => {
                let [_, outputs] = gambol_vision::network::signature(bytes)?;
                let mut network = gambol_vision::network::Network::read(bytes, &outputs)?;
                let input = vec![0.5; network.input().count()];
                assert_eq!(network.run(&input).len(), outputs.len());
                return Ok(());
            }
            "mp4" => {
                let footage = gambol_formats::footage::Footage::open_without_ffmpeg(&self.file("input.mp4", bytes))?;
                return Ok(footage.pictures.take(20).try_for_each(|picture| picture.map(drop))?);
            }
            "checkpoint" => {
                let start = || TrainOptions::new().start(&Scene::parse(PLAYABLE).unwrap()).unwrap();
                return self.training.get_or_init(start).clone().resume(&String::from_utf8_lossy(bytes));
            }
            extension => options.open(self.file(&format!("input.{extension}"), bytes)),
        }?;
        self.play(&scene)
    }

    fn play(&self, scene: &Scene) -> Result<()> {
        assert!(scene.messages().iter().all(|message| !message.to_string().is_empty()));
        let stage = scene.compile()?;
        let mut player = stage.player()?;
        player.seek(0.05)?;
        assert!(player.nodes().count() >= scene.summary().nodes);
        // Staging and baking play a scene to its end, which a valid one may take hours to reach.
        if stage.duration() <= 1.0 {
            Render::new().size(16, 16).film(&stage)?.picture(0.05)?;
            if self.reader == "kdl" {
                // A scene with no sound is refused here, which is no fault of its own.
                let _ = Render::new().write(&stage, self.folder.join("output.wav"));
            }
            let baked = self.folder.join("output.glb");
            Bake::new().write(scene, &baked)?;
            Scene::open(baked).expect("a bake opens");
        }
        Ok(())
    }
}
