//! Live input. All of it goes into the player's log, so that scrubbing and replaying repeat it.

use super::{Session, sets};
use crate::stage::{Command, Signal};

impl Session {
    /// The first tick that is not before the clock's time.
    pub fn tick(&self) -> u64 {
        (self.time * self.stage().tick_rate - 1e-6).ceil() as u64
    }

    pub(super) fn send_at(&mut self, tick: u64, command: Command) {
        self.with_player(|player| player.send_at(tick, command));
        self.reached = self.reached.min(tick as f64 / self.stage().tick_rate);
        self.is_stale = true;
    }

    pub fn signal(&mut self, signal: Signal) {
        self.send_at(self.tick() + 1, Command::Signal(signal));
    }

    /// Presses a key of the scene's, and says whether it has that key.
    pub fn press(&mut self, key: &str) -> bool {
        let command = crate::stage::key_press(&self.stage().keys(), key);
        command.map(|command| self.send_at(self.tick() + 1, command)).is_ok()
    }

    pub fn tune(&mut self, name: &str, value: f64) {
        let Some(slot) = self.version.scene.script.slot(name).filter(|_| value.is_finite()) else { return };
        // While paused the change must show, so it goes on this tick and the clock stands on that.
        let tick = if self.is_playing { self.tick() + 1 } else { self.tick().max(1) };
        if !self.is_playing {
            self.go_to(tick as f64 / self.stage().tick_rate);
        }
        self.with_player(|player| player.log.retain(|entry| entry.0 < tick || !sets(&entry.1, slot)));
        self.send_at(tick, Command::Set(slot, value));
        self.tuned.insert(name.to_owned(), value);
        self.generation += 1;
    }

    /// What a slider has set a variable to since the last save.
    pub fn tuned(&self, name: &str) -> Option<f64> {
        self.tuned.get(name).copied()
    }

    pub fn clear_input(&mut self) {
        self.tuned.clear();
        self.with_player(|player| player.log.clear());
        self.time = self.time.min(self.stage().duration());
        self.show(self.version.clone(), false);
    }

    pub fn save_input(&mut self) {
        let path = self.source.free_name("input");
        if self.report(self.player().input_log().write(&path)).is_some() {
            self.notice = Some(format!("Saved {0}. Play it with: gambol render --replay {0}", path.display()));
        }
    }
}
