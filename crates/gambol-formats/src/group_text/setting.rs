//! The camera, the lights and the background.

use gambol_scene::{Background, Camera, Diagnostic, Light, LightKind, Node, Panorama, Trs};
use glam::{Quat, Vec3};

use super::{Reader, Result};

/// The course's parallel camera sees behind itself too; this is how far, each way.
const PARALLEL_DEPTH: f32 = 1e3;
/// The course's names for the faces at +X, -X, +Y, -Y, -Z and +Z.
const CUBE_FACES: [&str; 6] = ["right", "left", "up", "down", "back", "front"];

impl<'a> Reader<'a> {
    pub(super) fn camera(&mut self, kind: &str) -> Result<()> {
        let is_perspective = kind == "PerspectiveCamera";
        let mut center = Vec3::ZERO;
        let mut direction = -Vec3::Z;
        let mut up = Vec3::Y;
        let mut extent = None;
        let extent_key = if is_perspective { "angle" } else { "size" };
        self.block(|reader, key| {
            let tokens = &mut reader.tokens;
            match key {
                "center" => center = tokens.vector()?,
                "direction" => direction = tokens.direction()?,
                "up" => up = tokens.direction()?,
                "angle" if is_perspective => {
                    extent =
                        Some(tokens.number_that("an angle between 0 and 180", |angle| angle > 0.0 && angle < 180.0)?);
                }
                "size" if !is_perspective => extent = Some(tokens.positive()?),
                _ => reader.skip_key(key, &["center", "direction", "up", extent_key])?,
            }
            Ok(())
        })?;
        let extent = extent.ok_or_else(|| self.tokens.error(kind, format!("the camera has no {extent_key}")))?;
        let right = Some(direction.cross(up)).filter(|right| right.length() > 1e-6);
        let right =
            right.ok_or_else(|| self.tokens.error(kind, "the camera's up is parallel to its direction"))?.normalize();
        let rotation = Quat::from_rotation_axes(right, right.cross(direction), -direction).normalize();
        let aspect = Some(1.0);
        let camera = match is_perspective {
            true => Camera::Perspective { yfov: extent.to_radians(), aspect, near: 0.01, far: f32::INFINITY },
            false => {
                Camera::Orthographic { half_height: extent / 2.0, aspect, near: -PARALLEL_DEPTH, far: PARALLEL_DEPTH }
            }
        };
        let local = Trs { translation: center, rotation, ..Trs::IDENTITY }.into();
        self.scene.graph.add(None, Node { local, camera: Some(Box::new(camera)), ..Node::named("camera") });
        Ok(())
    }

    pub(super) fn light(&mut self, word: &'a str) -> Result<()> {
        let (kind, known): (_, &[&str]) = match word {
            "DirectionalLight" => (LightKind::Directional, &["direction", "color"]),
            "PointLight" => (LightKind::Point, &["position", "color", "attenuation", "falloff"]),
            _ => return Err(self.tokens.unexpected(word, &["DirectionalLight", "PointLight", "numLights"])),
        };
        let mut light = Light { attenuation: [1.0, 0.0, 0.0], ..Light::new(kind) };
        let mut placement = Trs::IDENTITY;
        self.block(|reader, key| {
            let tokens = &mut reader.tokens;
            match key {
                _ if !known.contains(&key) => reader.skip_key(key, known)?,
                "direction" => placement.rotation = Quat::from_rotation_arc(-Vec3::Z, tokens.direction()?),
                "position" => placement.translation = tokens.vector()?,
                "color" => light.color = tokens.color()?,
                "falloff" => light.attenuation = [1.0, 0.0, tokens.not_negative()?],
                _ => light.attenuation = [tokens.not_negative()?, tokens.not_negative()?, tokens.not_negative()?],
            }
            Ok(())
        })?;
        if light.attenuation == [0.0; 3] {
            return Err(self.tokens.error(word, "the light's attenuation cannot be 0 0 0"));
        }
        self.scene
            .graph
            .add(None, Node { local: placement.into(), light: Some(Box::new(light)), ..Node::named("light") });
        Ok(())
    }

    pub(super) fn background(&mut self) -> Result<()> {
        let mut surroundings = None;
        self.block(|reader, key| {
            match key {
                "color" => reader.scene.environment.background = Some(Background::Color(reader.tokens.color()?)),
                "ambientLight" => reader.scene.environment.ambient = Some(reader.tokens.color()?),
                "cubeMap" => surroundings = reader.cube_map(),
                _ => reader.skip_key(key, &["color", "ambientLight", "cubeMap"])?,
            }
            Ok(())
        })?;
        if let Some(picture) = surroundings {
            let environment = &mut self.scene.environment;
            environment.background = Some(Background::Panorama { picture: picture.into(), intensity: 1.0, turn: 0.0 });
        }
        Ok(())
    }

    /// The six pictures in the folder that the next word names; nothing, with a warning, if one cannot be read.
    fn cube_map(&mut self) -> Option<Panorama> {
        let word = self.tokens.next();
        let folder = word.trim_matches('"');
        let faces = CUBE_FACES.iter().map(|face| {
            let named = |extension| self.files.resolve(self.path, &format!("{folder}/{face}.{extension}"));
            let path = named("png").or_else(|fault| named("bmp").or_else(|_| named("jpg")).or(Err(fault)))?;
            self.files.panorama(&path)
        });
        let faces = faces.collect::<Result<Vec<_>>>();
        match faces.and_then(|faces| Panorama::from_cube_faces(faces.as_array().expect("there are six"))) {
            Ok(picture) => Some(picture),
            Err(fault) => {
                self.report(Diagnostic::warning(format!("the cube map is left out: {}", fault.message())), word);
                None
            }
        }
    }
}
