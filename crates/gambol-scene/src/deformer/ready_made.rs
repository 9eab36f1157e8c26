//! Waves, flags and seaweed, written as ordinary deformer formulas.

use std::f64::consts::TAU;

use super::{Formulas, TIME, identity};
use crate::expr::{Expr, Function, random};

const GRAVITY: f64 = 9.81;

fn sin(angle: &Expr) -> Expr {
    Expr::apply(Function::Sin, &[angle])
}

fn cos(angle: &Expr) -> Expr {
    Expr::apply(Function::Cos, &[angle])
}

fn at_least_zero(value: Expr) -> Expr {
    Expr::apply(Function::Max, &[&value, &0.0.into()])
}

/// One train of waves on the plane `y = 0`.
#[derive(Clone, Debug, PartialEq)]
pub struct Wave {
    /// From crest to crest.
    pub length: f64,
    /// Half the height from trough to crest.
    pub amplitude: Expr,
    /// The way it travels, in radians from +X about +Y.
    pub direction: f64,
    /// How far the water moves sideways for its rise: 0 is a sine wave, and 1 Gerstner's circles.
    pub steepness: f64,
    /// Radians.
    pub phase: f64,
    /// Without one, the speed of waves on deep water.
    pub speed: Option<f64>,
}

impl Wave {
    /// Crests loop over themselves once this, summed over all waves, passes 1.
    pub fn sharpness(&self, amplitude: f64) -> f64 {
        self.steepness * TAU / self.length * amplitude.abs()
    }
}

/// The sum of some waves.
pub fn waves(waves: &[Wave]) -> Formulas {
    let [x, _, z] = identity();
    waves.iter().fold(identity(), |[moved_x, moved_y, moved_z], wave| {
        let number = TAU / wave.length;
        let frequency = wave.speed.map_or((GRAVITY * number).sqrt(), |speed| speed * number);
        let along_x = libm::cos(wave.direction);
        let along_z = -libm::sin(wave.direction);
        let start = Expr::constant(wave.phase) - Expr::input(TIME) * frequency;
        let angle = x.clone() * (number * along_x) + z.clone() * (number * along_z) + start;
        let sideways = |along: f64| cos(&angle) * (wave.amplitude.clone() * (wave.steepness * along));
        [moved_x + sideways(along_x), moved_y + sin(&angle) * wave.amplitude.clone(), moved_z + sideways(along_z)]
    })
}

/// A swell, with ever shorter waves running across it.
#[derive(Clone, Debug, PartialEq)]
pub struct Sea {
    /// The longest wave, which the others are derived from.
    pub swell: Wave,
    pub count: u32,
    /// Radians to either side of the swell that the others may travel.
    pub spread: f64,
    pub seed: u32,
}

impl Sea {
    /// The ratio of each length to the last; far from any simple fraction, so that no pattern repeats.
    const SHORTENING: f64 = 0.737;

    /// All are equally steep, so each amplitude is in proportion to its length.
    pub fn waves(&self) -> Vec<Wave> {
        let wave = |k: u32| {
            let share = libm::pow(Self::SHORTENING, f64::from(k));
            let side = if k == 0 { 0.0 } else { 2.0 * (0.5 + 0.618_034 * f64::from(k)).fract() - 1.0 };
            Wave {
                length: self.swell.length * share,
                amplitude: self.swell.amplitude.clone() * share,
                direction: self.swell.direction + self.spread * side,
                phase: self.swell.phase + if k == 0 { 0.0 } else { TAU * f64::from(random(self.seed, [k])) },
                speed: self.swell.speed.map(|speed| speed * share.sqrt()),
                ..self.swell
            }
        };
        (0..self.count).map(wave).collect()
    }
}

/// Cloth in the plane `z = 0` that is held along its edge at `x = hoist`, and flies towards +X.
#[derive(Clone, Debug, PartialEq)]
pub struct Flag {
    pub hoist: f64,
    pub length: f64,
    /// How far the free end swings, as a share of the length.
    pub amplitude: Expr,
    /// Flaps a second.
    pub frequency: f64,
    /// How many ripples fit along it.
    pub ripples: f64,
}

impl Flag {
    pub fn formulas(&self) -> Formulas {
        let [x, y, z] = identity();
        let out = at_least_zero((x.clone() - self.hoist) / self.length);
        let beat = Expr::input(TIME) * (TAU * self.frequency) + own_phase();
        let angle = out.clone() * (TAU * self.ripples) + y.clone() * (2.5 / self.length) - beat;
        let flutter = sin(&(angle.clone() * 1.93 - y.clone() * (9.0 / self.length)));
        let swing = out.clone() * (self.amplitude.clone() * self.length);
        // Rippled cloth reaches less far, and the free end droops.
        let slack = self.amplitude.clone() * self.amplitude.clone() * (3.0 * self.ripples * self.ripples * self.length);
        [
            x - out.clone() * out.clone() * slack,
            y + swing.clone() * (cos(&angle) * 0.2 - out * 0.5),
            z + swing * (sin(&angle) + flutter * 0.3),
        ]
    }
}

/// A strand that is rooted at `y = root`, and sways more the higher it reaches.
#[derive(Clone, Debug, PartialEq)]
pub struct Seaweed {
    pub root: f64,
    pub height: f64,
    /// How far the tip sways, as a share of the height.
    pub amplitude: Expr,
    /// Sways a second.
    pub frequency: f64,
    /// How many bends fit along it.
    pub ripples: f64,
}

impl Seaweed {
    pub fn formulas(&self) -> Formulas {
        let [x, y, z] = identity();
        let up = at_least_zero((y.clone() - self.root) / self.height);
        let angle = Expr::input(TIME) * (TAU * self.frequency) + own_phase() - up.clone() * (TAU * self.ripples);
        let sway = up.clone() * (up + 1.0) * (self.amplitude.clone() * (0.5 * self.height));
        [x + sway.clone() * sin(&angle), y, z + sway * cos(&(angle + 0.7)) * 0.5]
    }
}

/// Radians by which an instance is ahead because of where it stands, as if a slow wave passed over them all.
fn own_phase() -> Expr {
    Expr::input(3) * 0.9 + Expr::input(5) * 1.3
}
