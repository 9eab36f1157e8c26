//! Writes a scene as binary FBX, in centimetres with Y up: FBX's own defaults, so that Unity and Unreal import it at a
//! scale of 1. What FBX cannot hold is reported.
//!
//! A file is a flat list of objects and a list of connections between them.

mod binding;
mod material;
mod mesh;
mod nodes;
mod record;
mod takes;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use gambol_scene::{Diagnostic, Environment, Scene};
use glam::Quat;

use self::record::{Record, choice, integer, properties, record};
use crate::gltf::Encoded;

type Result<T> = std::result::Result<T, Diagnostic>;

/// Names an object. 0 is the scene's root.
type Id = i64;

const CREATOR: &str = concat!("gambol ", env!("CARGO_PKG_VERSION"));
/// The frame rates that have a `TimeMode` of their own; any other is custom.
const TIME_MODES: [(f64, i32); 7] = [(120.0, 1), (100.0, 2), (60.0, 3), (50.0, 4), (30.0, 6), (25.0, 10), (24.0, 11)];
const CUSTOM_TIME_MODE: i32 = 14;

/// `upright` turns the scene's up axis to Y.
pub fn encode(scene: &Scene, upright: Quat, metres_per_unit: f32) -> Result<Encoded> {
    // Importers keep one bind pose a bone, so the meshes on a rig must agree on it.
    let graph = crate::skins::shared(&scene.graph, |_| true);
    let mut writer = Writer { centimetres: 100.0 * metres_per_unit, ..Writer::default() };
    let placed = writer.tree(&graph, upright)?;
    // A file has one rate, and importers resample to it. So it is that of most clips, or the highest of those that tie.
    let rates = || scene.clips.iter().filter_map(|clip| clip.rate).filter(|rate| (10.0..=240.0).contains(rate));
    let votes = |rate: f64| rates().filter(|other| (other - rate).abs() < 0.01).count();
    let rate = rates().max_by(|&a, &b| votes(a).cmp(&votes(b)).then(a.total_cmp(&b))).unwrap_or(30.0);
    let takes = writer.takes(&graph, &scene.clips, &placed, rate)?;
    writer.note_losses(scene);
    let duration = scene.clips.first().map_or(0.0, |clip| clip.duration);
    let mut records = header(rate, duration);
    records.push(definitions(&writer.objects));
    records.push(record!("Objects").with(writer.objects));
    records.push(record!("Connections").with(writer.connections));
    records.push(record!("Takes").with([record!("Current", "")]).with(takes));
    let bytes =
        record::encode(&records).map_err(|cause| Diagnostic::error(format!("cannot encode the FBX file: {cause}")))?;
    Ok(Encoded { bytes, warnings: writer.losses.into_iter().map(Diagnostic::warning).collect() })
}

/// Shared things are written once, and known by their address: all outlive the writer.
#[derive(Default)]
struct Writer {
    /// In one unit of the scene.
    centimetres: f32,
    objects: Vec<Record>,
    connections: Vec<Record>,
    nodes: usize,
    /// By model, for those with no skin and no morph targets.
    geometries: HashMap<usize, Id>,
    materials: HashMap<usize, Id>,
    /// The object and the file name of each embedded picture, by its image and the colour that multiplies it.
    pictures: HashMap<(usize, [u32; 3], bool), (Id, String)>,
    losses: BTreeSet<String>,
}

impl Writer {
    /// Adds an object. `class` is the second half of its name, and `kind` its subclass.
    fn object(
        &mut self,
        list: &'static str,
        name: &str,
        class: &str,
        kind: &str,
        children: impl IntoIterator<Item = Record>,
    ) -> Id {
        // Some readers keep small ids for objects of their own.
        let id = 1_000_000 + self.objects.len() as Id;
        let name = format!("{}\0\x01{class}", name.replace(['\0', '\x01'], ""));
        self.objects.push(record!(list, id, name, kind).with(children));
        id
    }

    fn connect(&mut self, child: Id, parent: Id) {
        self.connections.push(record!("C", "OO", child, parent));
    }

    fn connect_to_property(&mut self, child: Id, parent: Id, property: &str) {
        self.connections.push(record!("C", "OP", child, parent, property));
    }

    fn lose(&mut self, what: &str) {
        self.losses.insert(what.to_owned());
    }

    fn note_losses(&mut self, scene: &Scene) {
        let Environment { background, ambient, fog, .. } = &scene.environment;
        if background.is_some() || ambient.is_some() || fog.is_some() {
            self.lose("FBX has no background, ambient light or fog, so they are left out");
        }
        for (file, kept) in crate::gltf::undrawn_contents(scene) {
            self.lose(&format!("FBX cannot hold this of {file}: {}", kept.join(", ")));
        }
    }
}

fn address<T>(shared: &T) -> usize {
    std::ptr::from_ref(shared).addr()
}

fn header(rate: f64, duration: f64) -> Vec<Record> {
    let stamp = [
        ("Version", 1000),
        ("Year", 1970),
        ("Month", 1),
        ("Day", 1),
        ("Hour", 10),
        ("Minute", 0),
        ("Second", 0),
        ("Millisecond", 0),
    ];
    let mode = TIME_MODES.iter().find(|mode| (mode.0 - rate).abs() < 0.01).map_or(CUSTOM_TIME_MODE, |mode| mode.1);
    // Y is up, a model faces +Z, and X is to its left.
    let axes = [
        ("UpAxis", 1),
        ("UpAxisSign", 1),
        ("FrontAxis", 2),
        ("FrontAxisSign", 1),
        ("CoordAxis", 0),
        ("CoordAxisSign", 1),
        ("OriginalUpAxis", 1),
        ("OriginalUpAxisSign", 1),
    ];
    let settings = properties(axes.map(|(name, value)| integer(name, value))).with([
        record!("P", "UnitScaleFactor", "double", "Number", "", 1.0_f64),
        record!("P", "OriginalUnitScaleFactor", "double", "Number", "", 1.0_f64),
        choice("TimeMode", mode),
        takes::time_property("TimeSpanStart", 0.0),
        takes::time_property("TimeSpanStop", duration),
        record!("P", "CustomFrameRate", "double", "Number", "", rate),
    ]);
    let document = record!("Document", 1_i64 << 40, "Scene", "Scene").with([
        properties([
            record!("P", "SourceObject", "object", "", ""),
            record!("P", "ActiveAnimStackName", "KString", "", "", ""),
        ]),
        record!("RootNode", 0_i64),
    ]);
    vec![
        record!("FBXHeaderExtension").with([
            record!("FBXHeaderVersion", 1003),
            record!("FBXVersion", 7400),
            record!("EncryptionType", 0),
            record!("CreationTimeStamp").with(stamp.map(|(name, value)| record!(name, value))),
            record!("Creator", CREATOR),
        ]),
        record!("FileId", record::FILE_ID.to_vec()),
        record!("CreationTime", record::CREATION_TIME),
        record!("Creator", CREATOR),
        record!("GlobalSettings").with([record!("Version", 1000), settings]),
        record!("Documents").with([record!("Count", 1), document]),
        record!("References"),
    ]
}

/// How many objects there are of each type.
fn definitions(objects: &[Record]) -> Record {
    let mut counts = BTreeMap::from([("GlobalSettings", 1)]);
    for object in objects {
        *counts.entry(object.name).or_default() += 1;
    }
    let total: i32 = counts.values().sum();
    let types = counts.into_iter().map(|(name, count)| record!("ObjectType", name).with([record!("Count", count)]));
    record!("Definitions").with([record!("Version", 100), record!("Count", total)]).with(types)
}
