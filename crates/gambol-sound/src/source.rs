//! One sound of a scene, with each time that it is played, as it leaves its speaker.

use crate::{BLOCK, BLOCK_SECONDS, CONTROL_RATE, Path, Stereo, Waveform};

/// Seconds over which a tone fades in, so that it does not click. A recording has its own start.
const ATTACK: f64 = 0.001;
/// Seconds over which a voice fades out when it ends or is stopped.
const RELEASE: f64 = 0.004;
/// How many voices of a source sound at once. One more takes the place of the oldest.
const POLYPHONY: usize = 32;
/// The natural logarithm of the fall in amplitude over a decay time, which is 60 dB.
const DECAY_NEPERS: f64 = 3.0 * std::f64::consts::LN_10;
/// After this many decay times a voice is 96 dB down, and under the least step of 16 bits.
const AUDIBLE_DECAYS: f64 = 1.6;

pub struct Source<'a> {
    pub waveform: Waveform<'a>,
    pub envelope: Envelope,
    pub levels: Levels,
    /// In the order that they start.
    pub voices: Vec<Voice>,
    /// Without one, it is heard as it is from anywhere.
    pub emitter: Option<Emitter>,
}

pub struct Emitter {
    pub path: Path,
    /// The distance in metres within which it is at its full volume.
    pub near: f64,
}

/// One playing of a source.
#[derive(Clone, Copy, Debug)]
pub struct Voice {
    pub start: f64,
    /// Infinite if nothing stops it.
    pub stop: f64,
    pub gain: f64,
}

/// How each voice dies away. Both are in seconds, and may be infinite.
#[derive(Clone, Copy, Debug)]
pub struct Envelope {
    pub length: f64,
    /// The time in which it falls by 60 dB.
    pub decay: f64,
}

/// The volume and the pitch at each knot. They go straight from one to the next, and hold after the last.
#[derive(Clone, Debug, Default)]
pub struct Levels(Vec<Level>);

#[derive(Clone, Copy, Debug)]
struct Level {
    volume: f32,
    pitch: f32,
    /// The integral of the pitch from time 0: the source's own time. Reading by it keeps the phase whole in a glide.
    clock: f64,
}

impl Levels {
    /// Adds the next knot. A source needs at least one.
    pub fn push(&mut self, volume: f32, pitch: f32) {
        let clock = self.0.last().map_or(0.0, |last| last.clock + f64::from(last.pitch.midpoint(pitch)) / CONTROL_RATE);
        self.0.push(Level { volume, pitch, clock });
    }

    /// The volume and the pitch at a knot.
    pub fn at_knot(&self, knot: usize) -> (f32, f32) {
        let level = self.0[knot.min(self.0.len() - 1)];
        (level.volume, level.pitch)
    }

    fn at(&self, time: f64) -> Level {
        let knots = time * CONTROL_RATE;
        let knot = (knots as usize).min(self.0.len() - 1);
        let past = knots - knot as f64;
        let before = self.0[knot];
        let (next_volume, next_pitch) = self.at_knot(knot + 1);
        let share = past.clamp(0.0, 1.0) as f32;
        let pitch = before.pitch + (next_pitch - before.pitch) * share;
        Level {
            volume: before.volume + (next_volume - before.volume) * share,
            pitch,
            clock: before.clock + f64::from(before.pitch.midpoint(pitch)) * past / CONTROL_RATE,
        }
    }
}

impl Source<'_> {
    /// Adds to a block what leaves the speaker between two times, under gains that go from one pair to another.
    pub(crate) fn play(&self, [from, to]: [f64; 2], gains: [Stereo; 2], block: &mut [Stereo; BLOCK]) {
        let started = self.voices.partition_point(|voice| voice.start < to);
        let sounding = self.voices.partition_point(|voice| voice.start < from - RELEASE).saturating_sub(POLYPHONY);
        let levels = [from, to].map(|time| self.levels.at(time));
        let speed = (levels[1].clock - levels[0].clock) / BLOCK_SECONDS;
        let Envelope { length, decay } = self.envelope;
        let fall_a_sample = libm::exp(-DECAY_NEPERS * (to - from) / BLOCK as f64 / decay);
        for (index, voice) in self.voices.iter().enumerate().take(started).skip(sounding) {
            let stolen = self.voices.get(index + POLYPHONY).map_or(f64::INFINITY, |newer| newer.start);
            let end = (voice.stop.min(stolen) + RELEASE).min(voice.start + length.min(AUDIBLE_DECAYS * decay));
            let first_position = levels[0].clock - self.levels.at(voice.start).clock;
            if end <= from || self.waveform.is_over(first_position) {
                continue;
            }
            let mut amplitude = voice.gain * libm::exp(-DECAY_NEPERS * (from - voice.start) / decay);
            for (sample, output) in block.iter_mut().enumerate() {
                let share = sample as f64 / BLOCK as f64;
                let time = from + (to - from) * share;
                let fade = self.fade_in(time - voice.start).min((end - time) / RELEASE);
                if fade > 0.0 {
                    let value = self.waveform.at(first_position + speed * BLOCK_SECONDS * share, speed);
                    // A speaker is a point, so it has one channel.
                    let value = if self.emitter.is_some() { [value[0].midpoint(value[1]); 2] } else { value };
                    for ear in 0..2 {
                        let [first, last] = [0, 1].map(|side| gains[side][ear] * levels[side].volume);
                        output[ear] += value[ear] * (amplitude * fade) as f32 * (first + (last - first) * share as f32);
                    }
                }
                amplitude *= fall_a_sample;
            }
        }
    }

    /// From 0 or less before a voice starts, up to 1.
    fn fade_in(&self, age: f64) -> f64 {
        /// Seconds by which rounding may put a recording's first sample before its start.
        const ROUNDING: f64 = 1e-8;
        match self.waveform {
            Waveform::Sine { .. } => (age / ATTACK).min(1.0),
            Waveform::Recording { .. } => f64::from(u8::from(age > -ROUNDING)),
        }
    }
}
