//! Lenses. A camera looks along its node's -Z with +Y up; the view is the inverse of the node's world transform.

/// A lens. `aspect` is the width over height that it was framed for: a narrower picture widens the
/// vertical view so that nothing framed is cut off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Camera {
    /// `far` may be infinite.
    Perspective {
        yfov: f32,
        aspect: Option<f32>,
        near: f32,
        far: f32,
    },
    Orthographic {
        half_height: f32,
        aspect: Option<f32>,
        near: f32,
        far: f32,
    },
}

impl Camera {
    /// A perspective lens with a vertical field of view in radians.
    pub fn perspective(yfov: f32) -> Self {
        Self::Perspective { yfov, aspect: None, near: 0.05, far: f32::INFINITY }
    }

    /// Half the width and height of the view for a picture of this shape: at unit distance in
    /// perspective, and at any distance otherwise.
    pub fn half_extent(&self, picture_aspect: f32) -> glam::Vec2 {
        let (half_height, aspect) = match *self {
            Self::Perspective { yfov, aspect, .. } => (libm::tanf(yfov / 2.0), aspect),
            Self::Orthographic { half_height, aspect, .. } => (half_height, aspect),
        };
        let half_height = half_height * aspect.map_or(1.0, |framed| (framed / picture_aspect).max(1.0));
        glam::Vec2::new(half_height * picture_aspect, half_height)
    }

    /// Distances to the near and far planes.
    pub fn depth_range(&self) -> (f32, f32) {
        match *self {
            Self::Perspective { near, far, .. } | Self::Orthographic { near, far, .. } => (near, far),
        }
    }
}
