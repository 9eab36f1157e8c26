//! Handing the GPU the emitters that have opted in to living there.

use gambol_view::{Look, Swarm};

use super::{ParticleSimulation, Style};
use crate::Player;

impl Player<'_> {
    /// There are none unless the player was made with a GPU in mind.
    pub(crate) fn swarms(&self) -> impl Iterator<Item = Swarm<'_>> {
        self.simulations::<ParticleSimulation>().filter_map(|(simulation, state)| {
            let own = &simulation.kinds[0].look;
            let seconds = simulation.tick_seconds as f32;
            let look = Look {
                adds_light: matches!(own.style, Style::Glow | Style::Streak),
                is_puff: own.style == Style::Puff,
                exposure: if own.style == Style::Streak { own.exposure } else { 0.0 },
                size: &own.size,
                color: &own.color,
                opacity: &own.opacity,
                palette: &own.palette,
                brightness: own.brightness,
                scale: own.scale,
                spin: own.spin,
            };
            let earlier = (1.0 - self.moment().blend) * seconds;
            Some(Swarm { emitter: &simulation.emitter, ledger: state.ledger.as_ref()?, look, seconds, earlier })
        })
    }
}
