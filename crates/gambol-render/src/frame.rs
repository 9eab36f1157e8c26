//! Everything that one picture shows. Meshes arrive undeformed, so that a back end deforms them its own way.

use std::ops::Range;
use std::sync::Arc;

use gambol_scene::deform::Deformation;
use gambol_scene::deformer::Warp;
use gambol_scene::{Camera, Environment, Light, Model, Skinning};
use glam::{Affine3A, Vec3, Vec4};

/// One placed model.
#[derive(Clone, Debug)]
pub struct Draw {
    pub model: Arc<Model>,
    pub world_from_model: Affine3A,
    /// Its morph weights, in [`Frame::weights`].
    pub weights: Range<usize>,
    /// Its joints, in [`Frame::palettes`]; empty without a skin.
    pub palette: Range<usize>,
    pub skinning: Skinning,
    /// Moves its vertices once they are in the world, perhaps out of the model's bounds. A model that
    /// has one holds no instances.
    pub warp: Option<Arc<Warp>>,
    /// Multiplies the colour and opacity of its materials.
    pub tint: Vec4,
    pub casts_shadow: bool,
}

impl Draw {
    pub fn rigid(model: Arc<Model>, world_from_model: Affine3A) -> Self {
        Self {
            model,
            world_from_model,
            weights: 0..0,
            palette: 0..0,
            skinning: Skinning::Linear,
            warp: None,
            tint: Vec4::ONE,
            casts_shadow: true,
        }
    }

    pub fn is_rigid(&self) -> bool {
        self.weights.is_empty() && self.palette.is_empty() && self.warp.is_none()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct PlacedLight {
    pub light: Light,
    pub world_from_light: Affine3A,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    pub camera: Camera,
    pub world_from_view: Affine3A,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpriteBlend {
    /// Covers what lies behind it, like smoke.
    Over,
    /// Adds its light, like a flame.
    Add,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpriteShape {
    /// A disc that fades smoothly to its rim.
    Soft,
    /// A ragged, billowing disc, shaded by the strongest light. The number picks one of many.
    Puff(u16),
}

/// A particle that faces the camera. It fades where it meets a surface, over its own radius.
#[derive(Clone, Copy, Debug)]
pub struct Sprite {
    pub position: Vec3,
    pub radius: f32,
    /// From the position to the end of a streak's tail; zero for a round sprite.
    pub tail: Vec3,
    /// Radians about the line of sight.
    pub spin: f32,
    /// Linear colour, which may pass 1, and opacity.
    pub color: Vec4,
    pub shape: SpriteShape,
    pub blend: SpriteBlend,
}

/// What shows where nothing is drawn, in place of the environment's background, which still lights the scene.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backdrop {
    Color(Vec3),
    Transparent,
}

/// An endless level floor that takes shadows and melts into the backdrop. It is not lit, so it looks
/// the same under any lights; over a transparent backdrop only its shadows show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Floor {
    /// A point of the floor, around which it shows most.
    pub center: Vec3,
    /// How far from the centre it has faded away.
    pub radius: f32,
    /// The side of its squares.
    pub cell: f32,
    pub colors: [Vec3; 2],
}

#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub draws: Vec<Draw>,
    pub palettes: Vec<Affine3A>,
    pub weights: Vec<f32>,
    pub lights: Vec<PlacedLight>,
    /// In any order.
    pub sprites: Vec<Sprite>,
    /// The scene's own camera, if it has one.
    pub view: Option<View>,
    pub environment: Environment,
    pub backdrop: Option<Backdrop>,
    pub floor: Option<Floor>,
}

impl Frame {
    /// Empties it, keeping its memory.
    pub fn clear(&mut self) {
        self.draws.clear();
        self.palettes.clear();
        self.weights.clear();
        self.lights.clear();
        self.sprites.clear();
        self.view = None;
        self.environment = Environment::default();
        self.backdrop = None;
        self.floor = None;
    }

    /// How the parts of a draw's own model reach the world.
    pub fn deformation<'a>(&'a self, draw: &'a Draw) -> Deformation<'a> {
        Deformation {
            world_from_mesh: draw.world_from_model,
            weights: &self.weights[draw.weights.clone()],
            palette: &self.palettes[draw.palette.clone()],
            skinning: draw.skinning,
            warp: draw.warp.as_deref(),
        }
    }

    /// Calls `visit` with the world position of every vertex of every draw.
    pub fn for_each_vertex(&self, mut visit: impl FnMut(Vec3)) {
        for draw in &self.draws {
            let deformation = self.deformation(draw);
            draw.model.parts().iter().for_each(|part| deformation.positions(&part.geometry).for_each(&mut visit));
            for instance in draw.model.instances() {
                instance.model.for_each_part(
                    &(draw.world_from_model * instance.parent_from_model),
                    &mut |part, world| {
                        part.geometry.positions.iter().for_each(|&position| visit(world.transform_point3(position)));
                    },
                );
            }
        }
    }
}
