//! What surrounds a scene: the built-in sky, pictures of the surroundings, and fog.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gambol_formats::Files;
use gambol_scene::{Background, Diagnostic, Fog, Light, LightKind, Node, Trs, color};
use glam::{EulerRot, Quat, Vec3};

use crate::stage::range::{bounded, not_negative, positive, vector, within};
use crate::{Color, Result, Scene};

/// The built-in sky: a backdrop that lights the scene and shows in reflections, with a sun that casts shadows.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Sky {
    pub(crate) zenith: Vec3,
    pub(crate) horizon: Vec3,
    pub(crate) ground: Vec3,
    pub(crate) sun_color: Vec3,
    pub(crate) elevation: f32,
    pub(crate) azimuth: f32,
    pub(crate) sunlight: f32,
}

impl Sky {
    fn of(colors: [u32; 4], elevation: f32, azimuth: f32, sunlight: f32) -> Self {
        let [zenith, horizon, ground, sun_color] = colors.map(color::from_hex);
        Self { zenith, horizon, ground, sun_color, elevation, azimuth, sunlight }
    }

    /// A clear afternoon.
    pub fn day() -> Self {
        Self::of([0x3f7fd6, 0xc4dcf0, 0x6b6a60, 0xfff3dc], 45.0, -140.0, 0.9)
    }

    /// A low, orange sun.
    pub fn dusk() -> Self {
        Self::of([0x2b3f7a, 0xf2a674, 0x3a3038, 0xffc088], 10.0, -30.0, 0.8)
    }

    /// Moonlight.
    pub fn night() -> Self {
        Self::of([0x060a1c, 0x1b2747, 0x07080d, 0x9fb4e8], 35.0, -130.0, 0.15)
    }

    /// The colours overhead, at the horizon, and below it.
    pub fn colors(self, zenith: Color, horizon: Color, ground: Color) -> Self {
        let [zenith, horizon, ground] = [zenith, horizon, ground].map(|color| color.to_linear().into());
        Self { zenith, horizon, ground, ..self }
    }

    /// Where the sun stands: degrees above the horizon, and degrees from -Z towards +X.
    pub fn sun(self, elevation: f32, azimuth: f32) -> Self {
        Self { elevation, azimuth, ..self }
    }

    /// The sun's colour, and the intensity of its light; at 0 there is no sun.
    pub fn sunlight(self, color: Color, intensity: f32) -> Self {
        Self { sun_color: color.to_linear().into(), sunlight: intensity, ..self }
    }
}

/// A picture of all the surroundings, in any format that textures take, or Radiance HDR.
#[derive(Clone, Debug)]
pub struct Panorama {
    picture: Arc<gambol_scene::Panorama>,
    files: Vec<PathBuf>,
}

impl Panorama {
    /// Reads one picture: equirectangular (2:1), or a cube map as a row, a column or a cross (4:3).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::read(&mut Files::default(), &[path.as_ref().to_owned()])?)
    }

    /// Reads the faces of a cube map: right (+X), left, up, down, front (-Z) and back.
    pub fn open_cube(faces: [impl AsRef<Path>; 6]) -> Result<Self> {
        Ok(Self::read(&mut Files::default(), &faces.map(|face| face.as_ref().to_owned()))?)
    }

    pub(crate) fn read(files: &mut Files, paths: &[PathBuf]) -> std::result::Result<Self, Diagnostic> {
        let picture = match paths {
            [path] => match files.panorama(path)? {
                picture if picture.width.abs_diff(2 * picture.height) <= 1 + picture.width / 100 => picture,
                picture => gambol_scene::Panorama::from_cube_sheet(&picture).map_err(|fault| fault.in_file(path))?,
            },
            [_, _, _, _, _, _] => {
                let faces = paths.iter().map(|path| files.panorama(path));
                let faces = faces.collect::<std::result::Result<Vec<_>, _>>()?;
                gambol_scene::Panorama::from_cube_faces(faces.as_array().expect("there are six"))?
            }
            _ => return Err(Diagnostic::error(format!("a panorama is one picture or six, not {}", paths.len()))),
        };
        Ok(Self { picture: Arc::new(picture), files: paths.iter().filter_map(|it| it.canonicalize().ok()).collect() })
    }
}

impl Scene {
    /// Surrounds the scene with a sky, and adds its sun as a root node, `sun`.
    pub fn set_sky(&mut self, sky: Sky) -> Result<()> {
        Ok(self.put_sky(sky)?)
    }

    pub(crate) fn put_sky(&mut self, sky: Sky) -> std::result::Result<(), Diagnostic> {
        let Sky { zenith, horizon, ground, sun_color, .. } = sky;
        for color in [zenith, horizon, ground, sun_color] {
            vector("a colour of the sky", color, not_negative)?;
        }
        let elevation = within("elevation", sky.elevation, -90.0, 90.0)?;
        let azimuth = bounded("azimuth", sky.azimuth)?;
        let rotation = Quat::from_euler(EulerRot::YXZ, (180.0 - azimuth).to_radians(), -elevation.to_radians(), 0.0);
        let shines = not_negative("sunlight", sky.sunlight)? > 0.0;
        let graph = &mut self.content.graph;
        if matches!(self.content.environment.background, Some(Background::Sky(old)) if old.sun_color != Vec3::ZERO) {
            let old = graph.roots().filter(|&id| graph[id].name == "sun" && graph[id].light.is_some()).last();
            old.map(|old| graph.remove(old));
        }
        if shines {
            let light = Light { color: sun_color, intensity: sky.sunlight, ..Light::new(LightKind::Directional) };
            let local = Trs { rotation, ..Trs::IDENTITY }.into();
            graph.add(None, Node { light: Some(Box::new(light)), local, ..Node::named("sun") });
        }
        let sun_direction = rotation * Vec3::Z;
        let sun_color = if shines { sun_color } else { Vec3::ZERO };
        let sky = gambol_scene::Sky { zenith, horizon, ground, sun_direction, sun_color };
        self.content.environment.background = Some(Background::Sky(sky));
        Ok(())
    }

    /// Surrounds and lights the scene with a picture, brightened by `intensity` and turned by degrees about +Y.
    pub fn set_panorama(&mut self, panorama: &Panorama, intensity: f32, turn: f32) -> Result<()> {
        self.inputs.extend_from_slice(&panorama.files);
        Ok(self.put_panorama(panorama, intensity, turn)?)
    }

    pub(crate) fn put_panorama(
        &mut self,
        panorama: &Panorama,
        intensity: f32,
        turn: f32,
    ) -> std::result::Result<(), Diagnostic> {
        let intensity = not_negative("intensity", intensity)?;
        let turn = bounded("turn", turn)?.to_radians();
        let picture = panorama.picture.clone();
        self.content.environment.background = Some(Background::Panorama { picture, intensity, turn });
        Ok(())
    }

    /// Fills the air with fog, which begins at `start` from the camera and hides half of what is `distance` beyond.
    pub fn set_fog(&mut self, color: Color, distance: f32, start: f32) -> Result<()> {
        Ok(self.put_fog(color.checked()?, distance, start)?)
    }

    pub(crate) fn put_fog(&mut self, color: Vec3, distance: f32, start: f32) -> std::result::Result<(), Diagnostic> {
        let density = std::f32::consts::LN_2 / positive("distance", distance)?;
        self.content.environment.fog = Some(Fog { color, density, start: not_negative("start", start)? });
        Ok(())
    }
}
