//! The clock: playing, looping and stepping, and bringing the player to its time.

use std::time::{Duration, Instant};

use super::{Session, sets};
use crate::stage::Command;

/// A long seek in a simulation goes this many seconds at a time, so that the window still answers.
const SEEK_SLICE: f64 = 0.25;
const QUICK_RESTART: Duration = Duration::from_millis(100);

impl Session {
    pub fn time(&self) -> f64 {
        self.time
    }

    /// The end of the timeline, which live input can carry past the scene's own.
    pub fn end(&self) -> f64 {
        self.stage().duration().max(if self.runs_on() { self.reached } else { 0.0 }).max(self.time)
    }

    pub fn rate(&self) -> f64 {
        self.stage().fps().filter(|rate| (1.0..=1000.0).contains(rate)).unwrap_or(30.0)
    }

    /// Whether the player stands at the clock's time.
    pub fn has_arrived(&self) -> bool {
        !self.is_stale
    }

    /// Whether a changed scene would soon be simulated back to the present, so that it can follow a drag.
    pub fn restarts_quickly(&self) -> bool {
        self.stepping < QUICK_RESTART
    }

    pub fn go_to(&mut self, time: f64) {
        if time.is_finite() && time.max(0.0) != self.time {
            self.time = time.max(0.0);
            self.is_stale = true;
        }
    }

    /// Pauses, and goes so many whole frames on or back.
    pub fn step(&mut self, frames: i32) {
        let now = self.time * self.rate();
        let from = if frames > 0 { (now + 1e-4).floor() } else { (now - 1e-4).ceil() };
        self.is_playing = false;
        self.go_to((from + f64::from(frames)) / self.rate());
    }

    pub fn toggle_playing(&mut self) {
        self.is_playing = !self.is_playing;
        if self.is_playing && !self.runs_on() && self.time >= self.stage().duration() {
            self.rewind();
        }
    }

    /// Lets some seconds of real time pass.
    pub fn pass(&mut self, seconds: f64) {
        if !self.is_playing || self.is_stale {
            return;
        }
        let next = self.time + seconds * self.speed;
        let end = self.stage().duration();
        if next <= end || self.runs_on() {
            self.go_to(next);
        } else if self.loops && end > 0.0 {
            self.rewind();
            self.go_to(next % end);
        } else {
            self.is_playing = false;
            self.go_to(end);
        }
    }

    /// Goes to the start, from where what the sliders have set then holds.
    pub fn rewind(&mut self) {
        for (name, value) in self.tuned.clone() {
            let Some(slot) = self.version.scene.script.slot(&name) else { continue };
            if !self.player().log.contains(&(1, Command::Set(slot, value))) {
                self.with_player(|player| player.log.retain(|entry| !sets(&entry.1, slot)));
                self.send_at(1, Command::Set(slot, value));
            }
        }
        self.go_to(0.0);
    }

    /// Brings the player towards the clock's time, for about as long as `budget`.
    pub fn catch_up(&mut self, budget: Duration) {
        let start = Instant::now();
        while self.is_stale {
            let before = self.player().time();
            let is_simulated = self.stage().is_simulated();
            let slice_start = Instant::now();
            let next = if is_simulated { self.time.min(self.reached + SEEK_SLICE) } else { self.time };
            if let Err(fault) = self.with_player(|player| player.seek(next)) {
                self.time = before;
                self.is_playing = false;
                self.fault = Some(fault);
                // The scene has been at this time before.
                _ = self.with_player(|player| player.seek(before));
            }
            if is_simulated && next > self.reached {
                self.stepping += slice_start.elapsed();
            }
            self.reached = self.reached.max(self.player().time());
            self.is_stale = self.player().time() != self.time;
            self.revision += 1;
            if start.elapsed() > budget {
                break;
            }
        }
    }

    /// A scene that someone has pressed a key in or pushed plays on, and does not loop.
    fn runs_on(&self) -> bool {
        self.player().log.iter().any(|entry| !matches!(entry.1, Command::Set(..)))
    }
}
