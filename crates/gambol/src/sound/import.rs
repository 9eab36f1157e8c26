//! The sounds of a scene that is imported into another.
//!
//! An import leaves variables and events behind, so what they do to each sound is recorded, as the motion is.

use gambol_scene::{Diagnostic, NodeId};
use glam::Affine3A;

use super::speakers::{Imported, PlacedSound, SoundsRecipe, members_have_sound, scene_has_sound, speakers};
use super::{Performance, Sound};
use crate::{Result, Scene};

/// The sounds of a scene, on that scene's nodes.
#[derive(Default)]
pub(crate) struct ImportedSounds(Vec<PlacedSound>);

impl ImportedSounds {
    /// `name` is what the import is called.
    pub(crate) fn record(scene: &Scene, name: &str, messages: &mut Vec<Diagnostic>) -> Result<Self> {
        if !scene_has_sound(scene) {
            return Ok(Self::default());
        }
        let stage = &scene.compile()?;
        if members_have_sound(stage) {
            messages.push(Diagnostic::warning(format!("the flocks of \"{name}\" are imported without their sounds")));
        }
        let count = speakers(stage).len();
        let seconds = stage.duration();
        let unheard = Affine3A::IDENTITY;
        let performance = Performance::record(&mut stage.player()?, seconds, unheard, |_| unheard)?;
        let sounds = performance.parts.into_iter().take(count).map(|part| {
            let own = &part.speaker.placed;
            // One that owes nothing to its scene is as if it had been written in the other, for however long that is.
            if part.speaker.has_constant_levels() && part.speaker.start.is_some() && !part.take.has_cues() {
                return own.clone();
            }
            PlacedSound {
                sound: Sound { volume: 1.0.into(), pitch: 1.0.into(), ..own.sound.clone() },
                imported: Some(Imported { take: part.take.into(), seconds, waits: part.speaker.start.is_none() }),
                ..own.clone()
            }
        });
        Ok(Self(sounds.collect()))
    }

    /// Puts each on the copy of its node. One that had no node goes on `top`, so that it is removed with the import.
    pub(crate) fn add_to(self, scene: &mut Scene, top: NodeId, copy_of: impl Fn(NodeId) -> Option<NodeId>) {
        for mut placed in self.0 {
            if placed.node.is_none() {
                placed.sound.is_spatial = Some(false);
            }
            placed.node = Some(placed.node.and_then(&copy_of).unwrap_or(top));
            scene.script.shared::<SoundsRecipe>().0.push(placed);
        }
    }
}
