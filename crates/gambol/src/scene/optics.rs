//! Lights and cameras. Both face along their node's -Z, and are checked when they are added to a scene.

use gambol_scene::Camera::{Orthographic, Perspective};
use gambol_scene::{Background, LightKind, Node};

use super::{Color, require};
use crate::{NodeId, Result, Scene};

/// A light. It starts white, with an intensity of 1: enough to make a white surface white, from a metre away.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Light(gambol_scene::Light);

impl Light {
    /// Parallel rays, like the sun's.
    pub fn directional() -> Self {
        Self(gambol_scene::Light::new(LightKind::Directional))
    }

    /// Shines every way, by the inverse-square law.
    pub fn point() -> Self {
        Self(gambol_scene::Light::new(LightKind::Point))
    }

    /// A beam that starts to fade `inner` degrees from its axis, and is gone at `outer`.
    pub fn spot(inner: f32, outer: f32) -> Self {
        Self(gambol_scene::Light::new(LightKind::Spot { inner: inner.to_radians(), outer: outer.to_radians() }))
    }

    /// Its colour.
    pub fn color(self, color: Color) -> Self {
        Self(gambol_scene::Light { color: color.to_linear().into(), ..self.0 })
    }

    /// Multiplies its colour.
    pub fn intensity(self, intensity: f32) -> Self {
        Self(gambol_scene::Light { intensity, ..self.0 })
    }

    /// The distance at which it has faded to nothing.
    pub fn range(self, range: f32) -> Self {
        Self(gambol_scene::Light { range, ..self.0 })
    }

    /// Divides it by `constant + linear * d + quadratic * d * d` at distance `d`.
    pub fn attenuation(self, constant: f32, linear: f32, quadratic: f32) -> Self {
        Self(gambol_scene::Light { attenuation: [constant, linear, quadratic], ..self.0 })
    }

    /// Whether it casts shadows. By default the strongest lights do.
    pub fn shadows(self, shadows: bool) -> Self {
        Self(gambol_scene::Light { shadows: Some(shadows), ..self.0 })
    }

    pub(super) fn checked(self) -> Result<gambol_scene::Light> {
        let gambol_scene::Light { kind, color, intensity, attenuation, range, .. } = self.0;
        let is_size = |value: &f32| (0.0..f32::MAX).contains(value);
        Color::linear(color.x, color.y, color.z).checked()?;
        require(is_size(&intensity), "a light's intensity must be finite and not negative")?;
        require(range > 0.0, "a light's range must be above 0")?;
        let falls = attenuation.iter().all(is_size) && attenuation != [0.0; 3];
        require(falls, "a light's attenuation must be finite, not negative, and not all 0")?;
        if let LightKind::Spot { inner, outer } = kind {
            let is_beam = 0.0 <= inner && inner < outer && outer <= 90.0_f32.to_radians();
            require(is_beam, "a spot light needs 0 <= inner < outer <= 90 degrees")?;
        }
        Ok(self.0)
    }
}

/// A lens. The picture's width follows from its shape when it is rendered.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Camera(gambol_scene::Camera);

impl Camera {
    /// A perspective lens with a vertical field of view in degrees.
    pub fn perspective(fov: f32) -> Self {
        Self(gambol_scene::Camera::perspective(fov.to_radians()))
    }

    /// A parallel projection that shows this much height.
    pub fn orthographic(height: f32) -> Self {
        Self(Orthographic { half_height: height / 2.0, aspect: None, near: 0.0, far: 1e4 })
    }

    /// The nearest and furthest distances that it shows. In perspective, `far` may be infinite.
    pub fn depth_range(mut self, near: f32, far: f32) -> Self {
        let (Perspective { near: from, far: to, .. } | Orthographic { near: from, far: to, .. }) = &mut self.0;
        (*from, *to) = (near, far);
        self
    }

    /// The width over the height that it was framed for. A narrower picture widens the view to keep all of it.
    pub fn aspect(mut self, ratio: f32) -> Self {
        let (Perspective { aspect, .. } | Orthographic { aspect, .. }) = &mut self.0;
        *aspect = Some(ratio);
        self
    }

    pub(super) fn checked(self) -> Result<gambol_scene::Camera> {
        let (Perspective { aspect, .. } | Orthographic { aspect, .. }) = self.0;
        require(aspect.is_none_or(|it| it > 0.0 && it.is_finite()), "a camera's aspect must be finite and above 0")?;
        match self.0 {
            Perspective { yfov, near, far, .. } => {
                require(
                    yfov > 0.0 && yfov < 180.0_f32.to_radians(),
                    "a field of view must be between 0 and 180 degrees",
                )?;
                require(0.0 < near && near < far, "a perspective camera needs 0 < near < far")?;
            }
            Orthographic { half_height, near, far, .. } => {
                require(half_height > 0.0 && half_height.is_finite(), "a camera's height must be finite and above 0")?;
                require(near < far && (far - near).is_finite(), "an orthographic camera needs a finite near < far")?;
            }
        }
        Ok(self.0)
    }
}

impl Scene {
    /// Adds a node that holds a light.
    pub fn add_light(&mut self, parent: impl Into<Option<NodeId>>, name: &str, light: Light) -> Result<NodeId> {
        self.add_node(parent.into(), Node { light: Some(Box::new(light.checked()?)), ..Node::named(name) })
    }

    /// Adds a node that holds a camera. The first is the one looked through, unless another is selected.
    pub fn add_camera(&mut self, parent: impl Into<Option<NodeId>>, name: &str, camera: Camera) -> Result<NodeId> {
        self.add_node(parent.into(), Node { camera: Some(Box::new(camera.checked()?)), ..Node::named(name) })
    }

    /// Sets a plain backdrop.
    pub fn set_background(&mut self, color: Color) -> Result<()> {
        self.content.environment.background = Some(Background::Color(color.checked()?));
        Ok(())
    }

    /// Sets the light that comes from all directions.
    pub fn set_ambient(&mut self, color: Color) -> Result<()> {
        self.content.environment.ambient = Some(color.checked()?);
        Ok(())
    }
}
