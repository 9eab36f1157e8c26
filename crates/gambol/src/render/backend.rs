//! The choice between the CPU renderer and the GPU one, which only the `view` feature builds.

use gambol_render::{Frame, Renderer, View};
use gambol_scene::Diagnostic;

use super::{Picture, Quality};
use crate::Player;

/// What draws the pictures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// The processor. It needs no driver, and gives the same pixels on every machine.
    #[default]
    Cpu,
    /// A graphics card, through Vulkan, Metal or Direct3D 12. It needs the `view` feature.
    Gpu,
}

pub(super) enum FrameRenderer {
    Cpu(Box<Renderer>),
    #[cfg(feature = "view")]
    Gpu(Box<gambol_view::Gpu>),
}

impl FrameRenderer {
    pub(super) fn new(backend: Backend, quality: Quality) -> Result<Self, Diagnostic> {
        let cpu = |quality| Ok(Self::Cpu(Box::new(Renderer::new(quality))));
        match (backend, quality) {
            (Backend::Cpu, Quality::Standard) => cpu(gambol_render::Quality::Standard),
            (Backend::Cpu, Quality::High) => cpu(gambol_render::Quality::High),
            (Backend::Gpu, Quality::High) => Err(Diagnostic::error("the GPU back end does not trace rays")
                .with_help("leave out --quality high, or use --backend cpu")),
            #[cfg(feature = "view")]
            (Backend::Gpu, Quality::Standard) => Ok(Self::Gpu(Box::new(gambol_view::Gpu::headless()?))),
            #[cfg(not(feature = "view"))]
            (Backend::Gpu, Quality::Standard) => Err(Diagnostic::error("this build has no GPU back end").with_help(
                "install it with `cargo install --locked --path crates/gambol-cli --features view`, or use --backend cpu",
            )),
        }
    }

    /// For pictures that are kept as assets, where every pixel counts for more than time.
    pub(super) fn with_whole_meshes() -> Self {
        let mut renderer = Renderer::new(gambol_render::Quality::Standard);
        renderer.simplifies = false;
        Self::Cpu(Box::new(renderer))
    }

    /// What the user should know about it.
    pub(super) fn note(&self) -> Option<Diagnostic> {
        match self {
            Self::Cpu(_) => None,
            #[cfg(feature = "view")]
            Self::Gpu(gpu) => gpu.software_name().map(|name| {
                Diagnostic::note(format!("the only GPU adapter is a software one, {name}"))
                    .with_help("--backend cpu is faster here")
            }),
        }
    }

    /// Draws a frame that came from `player`. Returns whether any mesh or sprite shows.
    #[cfg_attr(not(feature = "view"), expect(unused_variables))]
    pub(super) fn draw(
        &mut self,
        player: &Player,
        frame: &Frame,
        view: &View,
        picture: &mut Picture,
    ) -> Result<bool, Diagnostic> {
        match self {
            Self::Cpu(renderer) => Ok(renderer.draw(frame, view, picture.width, &mut picture.pixels)),
            #[cfg(feature = "view")]
            Self::Gpu(gpu) => {
                gpu.follow(player.swarms())?;
                gpu.draw(frame, view, [picture.width(), picture.height()])?;
                gpu.read(&mut picture.pixels)?;
                Ok(gpu.shows_something())
            }
        }
    }
}
