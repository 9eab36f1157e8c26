//! A compiled scene, and playing it.

use gambol_render::{Draw, Frame, PlacedLight, View};
use gambol_scene::deform::extend_palette;
use gambol_scene::{BoundClip, Hierarchy, Pose};

use crate::{Result, Scene};

/// A scene compiled for playing. It never changes, so any number of [`Player`]s can share it.
#[derive(Clone, Debug)]
pub struct Stage {
    pub(crate) content: gambol_scene::Scene,
    pub(crate) hierarchy: Hierarchy,
    rest: Pose,
    clip: BoundClip,
    duration: f64,
    rate: Option<f64>,
}

impl Scene {
    /// Resolves names and orders the work, once, so that frames are cheap.
    pub fn compile(&self) -> Result<Stage> {
        let hierarchy = Hierarchy::new(&self.content.graph);
        let clip = self.content.clips.get(self.chosen_clip.unwrap_or(0));
        Ok(Stage {
            content: self.content.clone(),
            rest: hierarchy.rest_pose(&self.content.graph),
            clip: clip.map(|clip| hierarchy.bind(clip)).unwrap_or_default(),
            duration: clip.map_or(0.0, |clip| clip.duration),
            rate: clip.and_then(|clip| clip.rate),
            hierarchy,
        })
    }
}

impl Stage {
    /// Its length in seconds; 0 for a still scene.
    pub fn duration(&self) -> f64 {
        self.duration
    }

    /// Frames a second, if the clip or the timeline has a rate of its own.
    pub fn rate(&self) -> Option<f64> {
        self.rate
    }

    /// A player, standing at time 0.
    pub fn player(&self) -> Result<Player<'_>> {
        let mut player = Player { stage: self, time: 0.0, pose: self.rest.clone() };
        player.seek(0.0)?;
        Ok(player)
    }
}

/// One moment of a [`Stage`].
#[derive(Clone, Debug)]
pub struct Player<'a> {
    pub(crate) stage: &'a Stage,
    time: f64,
    pub(crate) pose: Pose,
}

impl Player<'_> {
    /// Seconds from the start.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// Goes to a time in seconds. The result does not depend on where the player was before.
    pub fn seek(&mut self, time: f64) -> Result<()> {
        self.time = time;
        self.stage.clip.sample(time, &mut self.pose);
        self.stage.hierarchy.update(&mut self.pose);
        Ok(())
    }

    /// Replaces a frame's contents with all that there is to draw now.
    pub(crate) fn fill(&self, frame: &mut Frame) {
        let Stage { content, hierarchy, .. } = self.stage;
        frame.clear();
        frame.environment = content.environment.clone();
        frame.weights.extend_from_slice(&self.pose.weights);
        for (index, (&id, &world)) in hierarchy.ids().iter().zip(&self.pose.worlds).enumerate() {
            let node = &content.graph[id];
            if let Some(model) = &node.model {
                let mut draw = Draw { weights: hierarchy.weights(index), ..Draw::rigid(model.clone(), world) };
                if let Some(skin) = &node.skin {
                    let start = frame.palettes.len();
                    extend_palette(&mut frame.palettes, skin, hierarchy, &self.pose);
                    (draw.palette, draw.skinning) = (start..frame.palettes.len(), skin.method);
                }
                frame.draws.push(draw);
            }
            frame.lights.extend(node.light.as_deref().map(|&light| PlacedLight { light, world_from_light: world }));
            frame.view = frame.view.or(node.camera.as_deref().map(|&camera| View { camera, world_from_view: world }));
        }
    }
}
