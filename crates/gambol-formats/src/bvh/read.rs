//! Reads Biovision hierarchies. Rotations multiply in the order of their channels, and position
//! channels replace the joint's offset.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use gambol_scene::{Channel, Clip, Diagnostic, Keys, Node, NodeId, Scene, Track, Trs};
use glam::{DQuat, DVec3, Quat, Vec3};

use crate::{Files, files, limits, rate, text};

const CHANNELS: [(&str, Channel); 3] =
    [("position", Channel::Translation), ("rotation", Channel::Rotation), ("scale", Channel::Scale)];

/// One number of a frame.
struct Column {
    node: NodeId,
    channel: Channel,
    axis: usize,
}

pub(crate) fn read(bytes: &[u8], path: &Path, files: &mut Files) -> Result<Scene, Diagnostic> {
    let text = text::decode(bytes);
    let mut parser = Parser { text: &text, rest: &text, warnings: Vec::new() };
    let mut scene = Scene { axes_unknown: true, ..Scene::default() };
    let columns = parser.hierarchy(&mut scene)?;
    if let Some((frame_time, values)) = parser.motion(columns.len())? {
        scene.clips.push(Clip { name: files::stem(path), ..clip(&scene, &columns, frame_time, &values) });
    }
    parser.warnings.into_iter().for_each(|warning| files.report(warning.in_file(path)));
    Ok(scene)
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    warnings: Vec<Diagnostic>,
}

impl<'a> Parser<'a> {
    /// The next word, brace or colon; empty at the end. Comments, from `#` or `//`, are skipped.
    fn word(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();
        while is_comment(self.rest) {
            self.rest = self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..].trim_start();
        }
        let end = self.rest.find(|c: char| c.is_whitespace() || "{}:".contains(c));
        let word;
        (word, self.rest) = self.rest.split_at(end.map_or(self.rest.len(), |end| end.max(1)));
        word
    }

    /// Takes the next word if it is this one.
    fn accept(&mut self, keyword: &str) -> bool {
        let before = self.rest;
        let found = self.word().eq_ignore_ascii_case(keyword);
        if !found {
            self.rest = before;
        }
        found
    }

    fn expect(&mut self, keyword: &str) -> Result<(), Diagnostic> {
        let word = self.word();
        if word.eq_ignore_ascii_case(keyword) { Ok(()) } else { Err(self.unexpected(word, &format!("\"{keyword}\""))) }
    }

    fn fault(&self, at: &str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at_span(self.text, text::span_of(self.text, at))
    }

    fn warn(&mut self, at: &str, message: String) {
        self.warnings.push(Diagnostic::warning(message).at_span(self.text, text::span_of(self.text, at)));
    }

    fn unexpected(&self, word: &str, wanted: &str) -> Diagnostic {
        match word {
            "" => self.fault(word, format!("the file ends where {wanted} should be")),
            _ => self.fault(word, format!("expected {wanted}")),
        }
    }

    fn number(&mut self) -> Result<f64, Diagnostic> {
        let word = self.word();
        text::number(word).ok_or_else(|| self.unexpected(word, "a number"))
    }

    fn count(&mut self, wanted: &str) -> Result<(usize, &'a str), Diagnostic> {
        let word = self.word();
        word.parse().map(|count| (count, word)).map_err(|_| self.unexpected(word, wanted))
    }

    /// All up to the opening brace, which may hold spaces and colons.
    fn name(&mut self) -> Result<&'a str, Diagnostic> {
        self.rest = self.rest.trim_start();
        let name;
        (name, self.rest) = self.rest.split_at(self.rest.find(['{', '\n']).unwrap_or(self.rest.len()));
        self.expect("{")?;
        Ok(name.trim())
    }

    fn hierarchy(&mut self, scene: &mut Scene) -> Result<Vec<Column>, Diagnostic> {
        // A title may come first.
        let mut opening = self.text.lines().take_while(|line| !line.contains('{'));
        let start = opening.find(|line| line.trim().eq_ignore_ascii_case("HIERARCHY"));
        self.rest = &self.text[start.map_or(0, |line| text::span_of(self.text, line).start)..];
        self.expect("HIERARCHY")?;
        let mut columns = Vec::new();
        let mut open = Vec::new();
        let mut end_sites = Vec::new();
        loop {
            let word = self.word();
            match (word.to_ascii_uppercase().as_str(), open.last().copied()) {
                _ if scene.graph.len() > limits::NODES => {
                    return Err(self.fault(word, format!("there are more than the limit of {} joints", limits::NODES)));
                }
                ("ROOT" | "JOINT", parent) => {
                    open.push(scene.graph.add(parent, Node { is_joint: true, ..Node::named(self.name()?) }));
                }
                ("END" | "ENDSITE" | "END_SITE", Some(parent)) => {
                    self.name()?;
                    let site = scene.graph.add(Some(parent), Node { is_joint: true, ..Node::default() });
                    end_sites.push((site, parent));
                    open.push(site);
                }
                ("OFFSET", Some(node)) => {
                    let offset = DVec3::new(self.number()?, self.number()?, self.number()?);
                    scene.graph[node].local = Trs::from_translation(offset.as_vec3()).into();
                }
                ("CHANNELS", Some(node)) => {
                    for _ in 0..self.count("the number of channels")?.0 {
                        columns.push(self.column(node)?);
                    }
                }
                ("}", Some(_)) => drop(open.pop()),
                ("MOTION" | "", None) if !scene.graph.is_empty() => break,
                (_, Some(_)) => return Err(self.unexpected(word, "OFFSET, CHANNELS, JOINT, End Site or \"}\"")),
                (_, None) if scene.graph.is_empty() => return Err(self.unexpected(word, "ROOT")),
                (_, None) => return Err(self.unexpected(word, "ROOT or MOTION")),
            }
        }
        name_end_sites(scene, &end_sites);
        Ok(columns)
    }

    fn column(&mut self, node: NodeId) -> Result<Column, Diagnostic> {
        let word = self.word();
        let known = word.to_ascii_lowercase().split_at_checked(1).and_then(|(axis, kind)| {
            let channel = CHANNELS.iter().find(|(name, _)| *name == kind)?.1;
            Some(Column { node, channel, axis: "xyz".find(axis)? })
        });
        known.ok_or_else(|| self.unexpected(word, "a channel such as Xposition or Zrotation"))
    }

    /// The frame time and every frame's values; nothing for a bare skeleton.
    fn motion(&mut self, width: usize) -> Result<Option<(f64, Vec<f32>)>, Diagnostic> {
        if self.accept("") {
            self.warn(self.rest, "the file has a skeleton but no motion".to_owned());
            return Ok(None);
        }
        self.expect("Frames")?;
        self.accept(":");
        let (declared, declared_at) = self.count("the number of frames")?;
        if !self.accept("FrameTime") {
            self.expect("Frame")?;
            self.expect("Time")?;
        }
        self.accept(":");
        let time_at = self.rest.trim_start().lines().next().unwrap_or_default();
        let frame_time = self.number()?;
        let values = self.frames(declared, width)?;
        let frames = values.len().checked_div(width).unwrap_or(declared);
        if frames > 1 && !(frame_time >= 1e-6 && frame_time * frames as f64 <= limits::CLIP_SECONDS) {
            let limit = limits::CLIP_SECONDS;
            return Err(self.fault(time_at, format!("the frame time must be above 0, and the clip under {limit} s")));
        }
        if frames != declared {
            self.warn(declared_at, format!("the file declares {declared} frames but holds {frames}"));
        }
        Ok((!values.is_empty()).then_some((frame_time, values)))
    }

    /// One frame a line; or wrapped anyhow, as long as the total is what the header declares.
    fn frames(&mut self, declared: usize, width: usize) -> Result<Vec<f32>, Diagnostic> {
        let rows = self.rest.lines().map(str::trim).filter(|row| !row.is_empty() && !is_comment(row));
        let mut rows = rows.enumerate().peekable();
        let mut values = Vec::new();
        let mut first_odd = None;
        while let Some((frame, row)) = rows.next() {
            let start = values.len();
            let is_last = rows.peek().is_none();
            let mut words = row.split_whitespace().peekable();
            while let Some(word) = words.next() {
                match text::number(word) {
                    Some(value) => values.push(value as f32),
                    // A file that was cut short may end inside a number.
                    None if is_last && words.peek().is_none() && word.ends_with(['-', '+', 'e', 'E', '.']) => {}
                    None => {
                        return Err(self.fault(word, format!("frame {frame} has a value that is not a finite number")));
                    }
                }
            }
            if values.len() - start != width {
                first_odd.get_or_insert((frame, row, values.len() - start, is_last));
            }
        }
        match first_odd {
            None => {}
            Some((0, ..)) if Some(values.len()) == declared.checked_mul(width) => {}
            Some((frame @ 1.., row, found, true)) if found < width => {
                self.warn(row, format!("the last frame has only {found} of {width} values, and is left out"));
                values.truncate(frame * width);
            }
            Some((frame, row, found, _)) => {
                return Err(
                    self.fault(row, format!("frame {frame} has {found} values, but the joints have {width} channels"))
                );
            }
        }
        Ok(values)
    }
}

fn is_comment(text: &str) -> bool {
    text.starts_with('#') || text.starts_with("//")
}

/// Names each after its parent, as `Head_End`, with a number where that name is taken.
fn name_end_sites(scene: &mut Scene, sites: &[(NodeId, NodeId)]) {
    let mut taken: HashSet<String> = scene.graph.iter().map(|(_, node)| node.name.clone()).collect();
    let mut serial = 1;
    for &(site, parent) in sites {
        let mut name = format!("{}_End", scene.graph[parent].name);
        while !taken.insert(name.clone()) {
            serial += 1;
            name = format!("{}_End{serial}", scene.graph[parent].name);
        }
        scene.graph[site].name = name;
    }
}

fn clip(scene: &Scene, columns: &[Column], frame_time: f64, values: &[f32]) -> Clip {
    let frames = values.chunks_exact(columns.len());
    let times: Arc<[f32]> = (0..frames.len()).map(|frame| (frame as f64 * frame_time) as f32).collect();
    let mut order: Vec<usize> = (0..columns.len()).collect();
    let owner = |column: usize| (columns[column].node, columns[column].channel);
    order.sort_by_key(|&column| owner(column));
    let tracks = order.chunk_by(|&a, &b| owner(a) == owner(b)).map(|group| {
        let (node, channel) = owner(group[0]);
        let samples = frames.clone().map(|frame| group.iter().map(|&column| (columns[column].axis, frame[column])));
        let values = match channel {
            Channel::Rotation => rotations(samples),
            Channel::Translation => vectors(scene.graph[node].local.trs().translation, samples),
            _ => vectors(Vec3::ONE, samples),
        };
        Track { node, channel, keys: Keys::linear(times.clone(), values) }
    });
    Clip {
        name: String::new(),
        duration: (times.len() - 1) as f64 * frame_time,
        rate: (frame_time > 0.0).then(|| rate::from_frame_time(frame_time)),
        tracks: tracks.collect(),
    }
}

fn vectors(rest: Vec3, frames: impl Iterator<Item = impl Iterator<Item = (usize, f32)>>) -> Vec<f32> {
    let vectors = frames.flat_map(|components| {
        let mut vector = rest.to_array();
        components.for_each(|(axis, value)| vector[axis] = value);
        vector
    });
    vectors.collect()
}

/// Quaternions, each on the side of the one before.
fn rotations(frames: impl Iterator<Item = impl Iterator<Item = (usize, f32)>>) -> Vec<f32> {
    let mut previous = Quat::IDENTITY;
    let rotations = frames.flat_map(|turns| {
        let turns =
            turns.map(|(axis, degrees)| DQuat::from_axis_angle(DVec3::AXES[axis], f64::from(degrees).to_radians()));
        let rotation = turns.product::<DQuat>().as_quat();
        previous = if rotation.dot(previous) < 0.0 { -rotation } else { rotation };
        previous.to_array()
    });
    rotations.collect()
}
