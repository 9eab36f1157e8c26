//! How a particle looks as its life goes by.

use std::f32::consts::TAU;
use std::ops::{Add, Mul};

use gambol_motion::particles::Particle;
use gambol_motion::{Random, Span};
use gambol_render::{Sprite, SpriteBlend, SpriteShape};
use glam::{Affine3A, Quat, Vec3, Vec4};

use super::Style;
use crate::population::MemberPose;

/// Each curve has at least one value, and its values are spread evenly from birth to death.
#[derive(Clone, Debug)]
pub(crate) struct Look {
    pub(crate) style: Style,
    /// A sprite's diameter in metres, or a mesh's scale.
    pub(crate) size: Vec<f32>,
    pub(crate) color: Vec<Vec3>,
    pub(crate) opacity: Vec<f32>,
    /// Each family of particles takes one of these, which multiplies the colour.
    pub(crate) palette: Vec<Vec3>,
    pub(crate) brightness: f32,
    /// Multiplies the size.
    pub(crate) scale: Span,
    /// Radians a second.
    pub(crate) spin: Span,
    /// A streak is as long as the particle moves in this many seconds.
    pub(crate) exposure: f32,
}

impl Default for Look {
    fn default() -> Self {
        Self {
            style: Style::Soft,
            size: Vec::new(),
            color: vec![Vec3::ONE],
            opacity: vec![1.0],
            palette: Vec::new(),
            brightness: 1.0,
            scale: Span::exactly(1.0),
            spin: Span::exactly(0.0),
            exposure: 0.05,
        }
    }
}

impl Look {
    /// Which of the palette's colours a particle has. `shades` must be the same for all its relatives.
    pub(crate) fn shade(&self, particle: &Particle, shades: Random) -> usize {
        // Neighbouring families never match, which pure chance would not ensure.
        (shades.of(0_u32).bits() as usize + particle.family as usize) % self.palette.len().max(1)
    }

    /// The colour and opacity at a share of the life.
    pub(crate) fn color_at(&self, share: f32, shade: usize) -> Vec4 {
        let tint = self.palette.get(shade).copied().unwrap_or(Vec3::ONE) * self.brightness;
        (along(&self.color, share) * tint).extend(along(&self.opacity, share))
    }

    pub(crate) fn sprite(&self, particle: &Particle, own: Random, shades: Random) -> Sprite {
        let share = particle.age / particle.life;
        let mut random = own.of(particle.id).of(2_u32);
        let exposure = if self.style == Style::Streak { self.exposure.min(particle.age) } else { 0.0 };
        Sprite {
            position: particle.position,
            radius: 0.5 * along(&self.size, share) * random.within(self.scale),
            tail: particle.velocity * -exposure,
            spin: random.within(self.spin) * particle.age + random.unit() * TAU,
            color: self.color_at(share, self.shade(particle, shades)),
            shape: if self.style == Style::Puff { SpriteShape::Puff(random.bits() as u16) } else { SpriteShape::Soft },
            blend: if matches!(self.style, Style::Glow | Style::Streak) { SpriteBlend::Add } else { SpriteBlend::Over },
        }
    }

    /// A mesh tumbles about an axis of its own if it spins, and otherwise faces the way it goes.
    pub(crate) fn member_pose(&self, particle: &Particle, own: Random, shades: Random) -> MemberPose {
        let sprite = self.sprite(particle, own, shades);
        let rotation = if self.spin == Span::exactly(0.0) {
            let ahead = particle.velocity.normalize_or(Vec3::Z);
            let left = Vec3::Y.cross(ahead).normalize_or(Vec3::X);
            Quat::from_rotation_axes(left, ahead.cross(left), ahead)
        } else {
            Quat::from_axis_angle(own.of(particle.id).of(3_u32).direction(), sprite.spin)
        };
        let scale = Vec3::splat(2.0 * sprite.radius);
        MemberPose {
            world_from_member: Affine3A::from_scale_rotation_translation(scale, rotation, particle.position),
            tint: sprite.color,
            time: particle.age.into(),
            own: [particle.id as f32, particle.velocity.length(), 0.0],
            phase: 0.0,
        }
    }
}

fn along<T: Copy + Add<Output = T> + Mul<f32, Output = T>>(curve: &[T], share: f32) -> T {
    let place = share * (curve.len() - 1) as f32;
    let [before, after] = [0, 1].map(|next| curve[(place as usize + next).min(curve.len() - 1)]);
    before * (1.0 - place.fract()) + after * place.fract()
}
