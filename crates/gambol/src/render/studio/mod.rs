//! Supplying what a file lacks for a good picture: an upright pose, a body for a bare skeleton, light,
//! a floor and a camera.
//!
//! Every choice is made once, from the whole clip, so a frame looks the same in any range of frames.

mod attribute_morphs;
mod framing;
mod lighting;
mod mannequin;
mod survey;

use gambol_motion::humanoid::Axes;
use gambol_motion::mocap;
use gambol_render::{Backdrop, Floor, Frame, View};
use gambol_scene::color::from_hex;
use gambol_scene::{Background as Surroundings, Diagnostic};
use glam::{Affine3A, Vec3};

pub(crate) use framing::Shot;
use lighting::Lighting;
use mannequin::Mannequin;
use survey::Survey;

use super::{Background, Framing};
use crate::{Player, Result, Stage};

const STUDIO_BACKDROP: u32 = 0x46_4f_60;
const PLAIN_BACKDROP: u32 = 0x33_33_33;
/// How far the meshes fade when their skeleton is shown.
const GHOST_OPACITY: f32 = 0.3;

/// What the user asked of staging.
#[derive(Clone, Debug, Default)]
pub(crate) struct StudioOptions {
    pub(crate) plain: bool,
    pub(crate) skeleton: bool,
    pub(crate) framing: Option<Framing>,
    pub(crate) background: Option<Background>,
}

pub(crate) struct Studio {
    figure: Figure,
    lighting: Lighting,
    /// `None` where the scene's own camera is used.
    pub(crate) shot: Option<Shot>,
    floor: Option<Floor>,
    backdrop: Option<Backdrop>,
    plain: bool,
    pub(crate) messages: Vec<Diagnostic>,
}

/// The part of staging that changes what is drawn, and so comes before the survey.
struct Figure {
    mannequin: Mannequin,
    ghosts_meshes: bool,
    upright_from_file: Option<Affine3A>,
}

impl Figure {
    fn fill(&self, player: &Player, frame: &mut Frame) {
        player.fill(frame);
        if self.ghosts_meshes {
            frame.draws.iter_mut().for_each(|draw| draw.tint.w *= GHOST_OPACITY);
        }
        self.mannequin.draw(&player.pose.worlds, &mut frame.draws);
        if let Some(upright) = self.upright_from_file {
            let draws = frame.draws.iter_mut().map(|draw| &mut draw.world_from_model);
            let lights = frame.lights.iter_mut().map(|light| &mut light.world_from_light);
            let view = frame.view.iter_mut().map(|view| &mut view.world_from_view);
            draws.chain(&mut frame.palettes).chain(lights).chain(view).for_each(|world| *world = upright * *world);
        }
    }
}

impl Studio {
    /// `aspect` is the picture's width over its height, and `seconds` how long it runs.
    pub(crate) fn new(player: &mut Player, studio_options: &StudioOptions, aspect: f32, seconds: f64) -> Result<Self> {
        let stage: &Stage = player.stage;
        let mut messages = Vec::new();
        player.seek(0.0)?;
        let has_joints = stage.content.graph.iter().any(|(_, node)| node.is_joint);
        let axes = (has_joints || stage.content.axes_unknown).then(|| Axes::of(&stage.content, stage.clip()));
        let upright = axes.filter(|_| stage.content.axes_unknown);
        if let Some(axes) = upright.filter(|axes| axes.up != Vec3::Y || axes.metres_per_unit != 1.0) {
            messages.push(Diagnostic::note(format!(
                "the file states no axes or unit; it is staged as {}",
                axes.describe()
            )));
        }
        let mannequin = Mannequin::new(player, studio_options.skeleton);
        if studio_options.skeleton && mannequin.is_empty() {
            messages.push(Diagnostic::warning("there is no skeleton to show"));
        }
        let ghosts_meshes = studio_options.skeleton && !mannequin.is_empty();
        // A body stays at its own height, so that the floor alone decides whether it floats.
        let upright_from_file = upright.map(|axes| Axes { floor: if has_joints { 0.0 } else { axes.floor }, ..axes });
        let figure = Figure {
            mannequin,
            ghosts_meshes,
            upright_from_file: upright_from_file.map(|axes| axes.upright_from_file()),
        };

        let mut first = Frame::default();
        figure.fill(player, &mut first);
        let needs_camera = studio_options.framing.is_some() || first.view.is_none();
        // Whoever chose a background has set their own stage.
        let wants_floor = !studio_options.plain && first.environment.background.is_none();
        let mut survey = Survey::new(player, &figure, needs_camera, wants_floor)?;
        let floor_height = wants_floor.then(|| place_floor(stage, axes, &mut survey, &mut messages)).flatten();
        let facing = match axes {
            Some(axes) if has_joints => axes.rotation() * axes.facing,
            Some(_) => survey.high_end(),
            None => Vec3::Z,
        };
        let shot = needs_camera.then(|| Shot::new(&survey, facing, studio_options.framing, aspect, seconds));

        let (backdrop, tone) = match (studio_options.background, &first.environment.background) {
            (Some(Background::Transparent), _) => (Some(Backdrop::Transparent), Vec3::ZERO),
            (Some(Background::Color(color)), _) => (Some(Backdrop::Color(color.checked()?)), color.checked()?),
            (None, &Some(Surroundings::Color(color))) => (Some(Backdrop::Color(color)), color),
            (None, Some(_)) => (None, Vec3::ZERO),
            (None, None) => {
                let color = from_hex(if studio_options.plain { PLAIN_BACKDROP } else { STUDIO_BACKDROP });
                (Some(Backdrop::Color(color)), color)
            }
        };
        let floor = floor_height.map(|height| floor(&survey, height, tone));
        let lighting = Lighting::new(&first, survey.bounds.center(), &mut messages);
        Ok(Self { figure, lighting, shot, floor, backdrop, plain: studio_options.plain, messages })
    }

    /// The turn and scale that stand the file upright.
    pub(crate) fn world_from_file(&self) -> Affine3A {
        self.figure.upright_from_file.unwrap_or_default()
    }

    /// Where the camera is at the player's moment, as [`Studio::fill`] has it.
    pub(crate) fn world_from_view(&self, player: &Player) -> Affine3A {
        match &self.shot {
            Some(shot) => shot.view(player.time()).world_from_view,
            None => self.world_from_file() * player.view().map(|view| view.world_from_view).unwrap_or_default(),
        }
    }

    /// As [`Studio::fill`], with no floor, and lit for a view of the caller's own.
    pub(crate) fn fill_for(&self, player: &Player, frame: &mut Frame, world_from_view: &Affine3A) {
        self.figure.fill(player, frame);
        attribute_morphs::apply(frame);
        self.lighting.apply(frame, world_from_view, self.plain);
        frame.backdrop = self.backdrop;
    }

    /// Replaces a frame's contents with the player's moment, staged, and returns the view to draw it from.
    pub(crate) fn fill(&self, player: &Player, frame: &mut Frame) -> View {
        self.figure.fill(player, frame);
        attribute_morphs::apply(frame);
        let (view, focus) = match (&self.shot, frame.view) {
            (Some(shot), _) => (shot.view(player.time()), Some(shot.target(player.time()))),
            (None, Some(view)) => (view, None),
            (None, None) => unreachable!("a scene with no camera of its own gets a shot"),
        };
        let key_view = self.shot.as_ref().map_or(self.lighting.first_view, |_| view.world_from_view);
        self.lighting.apply(frame, &key_view, self.plain);
        frame.backdrop = self.backdrop;
        frame.floor = self.floor.map(|floor| match focus {
            Some(focus) => Floor {
                center: focus.with_y(floor.center.y),
                radius: self.shot.as_ref().map_or(0.0, Shot::reach),
                ..floor
            },
            None => floor,
        });
        view
    }
}

/// The height to draw a floor at. A body in motion is shown over its data's own floor, if that has one, so that
/// floating and sinking show. Otherwise the floor goes under whatever is lowest.
fn place_floor(stage: &Stage, axes: Option<Axes>, survey: &mut Survey, messages: &mut Vec<Diagnostic>) -> Option<f32> {
    /// In metres. A floor that is nearer to zero than this has not been moved to speak of.
    const UNMOVED: f32 = 0.02;
    let lowest = survey.floor_height()?;
    let Some(axes) = axes.filter(|_| survey.shows_a_body() && stage.clip().is_some()) else { return Some(lowest) };
    let has_floor = match stage.joint_data.first().map(|body| body.floor) {
        Some(mocap::Floor::AtZero) => true,
        Some(mocap::Floor::Absent | mocap::Floor::Elsewhere) => false,
        _ => axes.floor_is_at_zero,
    };
    if has_floor {
        return Some(survey.stand_over_zero());
    } else if lowest.abs() <= UNMOVED {
        return Some(lowest);
    }
    // With no floor in the data, a low moment is no dip: a body whose hips are pinned is lowest just when it stands.
    let lowest = survey.floor_under_all_but(0.0)?;
    // Adding 0 drops the sign of a height that rounds to nothing.
    let shown = (100.0 * lowest).round() / 100.0 + 0.0;
    messages.push(Diagnostic::note(format!(
        "the motion has no floor at height 0, so one is drawn under the body where it is lowest, at {shown:.2} m"
    )));
    Some(lowest)
}

fn floor(survey: &Survey, height: f32, backdrop: Vec3) -> Floor {
    // The squares are a round size, 1, 2 or 5 times a power of ten, so that they measure the motion.
    let wanted = survey.subject_size() * 0.4;
    let power = libm::exp10f(libm::log10f(wanted).floor());
    let cell = power * [5.0, 2.0, 1.0].into_iter().find(|&step| step * power <= wanted).unwrap_or(1.0);
    let is_dark = backdrop.max_element() < 0.3;
    let light = if is_dark { backdrop * 2.6 + 0.03 } else { backdrop };
    Floor {
        center: survey.bounds.center().with_y(height),
        radius: 3.0 * survey.bounds.size().length(),
        cell,
        colors: [light, light * 0.86],
    }
}
