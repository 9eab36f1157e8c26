//! Descriptions of vertex deformers, and of floating on them. `warping` plays them.

mod live_mesh;
mod terrain;
mod warping;
mod water;

use gambol_scene::deformer::{self, Formulas, Sea, Wave};
use gambol_scene::expr::{Expr, Scope, Type};
use gambol_scene::{Aabb, Diagnostic};

pub(crate) use live_mesh::{LiveMesh, LiveMeshes};
pub(crate) use terrain::{PlacedTerrain, Terrain, TerrainState};
pub(crate) use warping::{Deformers, Floating};
pub(crate) use water::Water;

use crate::stage::range::{bounded, not_negative, positive, within};
use crate::stage::{Compiler, Expression, Target};
use crate::syntax::Origin;
use crate::{NodeId, Result, Scene};

/// While a formula is parsed, the slot of the first of [`deformer::INPUT_NAMES`]: past any variable's.
pub(crate) const FIRST_LOCAL: usize = 1 << 24;

/// Trains of waves on one node.
pub(crate) const MAX_WAVES: usize = 64;

/// Waves on the plane `y = 0` of a node: a swell, and ever shorter waves that run across it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Waves {
    pub(crate) length: f32,
    pub(crate) height: Expression,
    pub(crate) direction: f32,
    pub(crate) steepness: f32,
    pub(crate) count: u32,
    pub(crate) spread: f32,
    pub(crate) phase: f32,
    pub(crate) speed: Option<f32>,
    pub(crate) collide: bool,
}

impl Waves {
    /// One train, so long from crest to crest, and so high from trough to crest: a number or an expression.
    pub fn new(length: f32, height: impl Into<crate::Formula>) -> Self {
        let height = Expression::Text(height.into().text());
        Self {
            length,
            height,
            direction: 0.0,
            steepness: 1.0,
            count: 1,
            spread: 60.0,
            phase: 0.0,
            speed: None,
            collide: true,
        }
    }

    /// Whether they are water that bodies and figures float on, as they are by default.
    pub fn collide(self, collide: bool) -> Self {
        Self { collide, ..self }
    }

    /// The way that the swell travels, in degrees from +X about +Y.
    pub fn direction(self, direction: f32) -> Self {
        Self { direction, ..self }
    }

    /// From 0, for sine waves, to 1, the default, for Gerstner's sharp crests.
    pub fn steepness(self, steepness: f32) -> Self {
        Self { steepness, ..self }
    }

    /// How many trains there are, each about three quarters as long and high as the last.
    pub fn count(self, count: u32) -> Self {
        Self { count, ..self }
    }

    /// How many degrees to either side of the swell the others may travel; 60 by default.
    pub fn spread(self, spread: f32) -> Self {
        Self { spread, ..self }
    }

    /// Shifts the swell, in degrees of its cycle.
    pub fn phase(self, phase: f32) -> Self {
        Self { phase, ..self }
    }

    /// The speed of the swell. By default it is that of deep water.
    pub fn speed(self, speed: f32) -> Self {
        Self { speed: Some(speed), ..self }
    }

    fn trains(&self, compiler: &Compiler<'_>, seed: u32) -> std::result::Result<Vec<Wave>, Diagnostic> {
        within("the count of waves", self.count as f32, 1.0, MAX_WAVES as f32)?;
        let radians = |name, degrees| bounded(name, degrees).map(|degrees| f64::from(degrees).to_radians());
        let swell = Wave {
            length: positive("length", self.length)?.into(),
            amplitude: lowered(&self.height, compiler)? * 0.5,
            direction: radians("direction", self.direction)?,
            steepness: within("steepness", self.steepness, 0.0, 1.0)?.into(),
            phase: radians("phase", self.phase)?,
            speed: self.speed.map(|speed| bounded("speed", speed).map(f64::from)).transpose()?,
        };
        Ok(Sea { swell, count: self.count, spread: radians("spread", self.spread)?, seed }.waves())
    }
}

/// How a flag flaps, or seaweed sways.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Sway {
    pub(crate) amplitude: Option<Expression>,
    pub(crate) frequency: Option<f32>,
    pub(crate) ripples: Option<f32>,
}

impl Sway {
    /// A natural motion.
    pub fn new() -> Self {
        Self::default()
    }

    /// How far the free end swings, as a share of the length: a number or an expression.
    pub fn amplitude(self, amplitude: impl Into<crate::Formula>) -> Self {
        Self { amplitude: Some(Expression::Text(amplitude.into().text())), ..self }
    }

    /// Swings a second.
    pub fn frequency(self, frequency: f32) -> Self {
        Self { frequency: Some(frequency), ..self }
    }

    /// How many bends fit along it.
    pub fn ripples(self, ripples: f32) -> Self {
        Self { ripples: Some(ripples), ..self }
    }

    fn or(&self, natural: [f32; 3], compiler: &Compiler<'_>) -> std::result::Result<(Expr, f64, f64), Diagnostic> {
        Ok((
            self.amplitude.as_ref().map_or(Ok(f64::from(natural[0]).into()), |given| lowered(given, compiler))?,
            not_negative("frequency", self.frequency.unwrap_or(natural[1]))?.into(),
            not_negative("ripples", self.ripples.unwrap_or(natural[2]))?.into(),
        ))
    }
}

/// Moves the vertices of all the shapes at and below a node, in that node's space, after any skinning.
#[derive(Clone, Debug)]
pub struct Deformer(pub(crate) Shape);

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Formulas([Expression; 3]),
    Waves(Waves),
    Flag(Sway),
    Seaweed(Sway),
}

impl Deformer {
    /// Where each vertex goes, as expressions of `x`, `y`, `z`, `t`, the variables, and the node's own
    /// place in the world: `origin.x`, `origin.y` and `origin.z`.
    pub fn new(x: impl Into<crate::Formula>, y: impl Into<crate::Formula>, z: impl Into<crate::Formula>) -> Self {
        Self(Shape::Formulas([x.into(), y.into(), z.into()].map(|part| Expression::Text(part.text()))))
    }

    /// Waves. Those of one node add up.
    pub fn waves(waves: Waves) -> Self {
        Self(Shape::Waves(waves))
    }

    /// Cloth that is held along its edge of least X, and flaps along Z.
    pub fn flag(sway: Sway) -> Self {
        Self(Shape::Flag(sway))
    }

    /// A strand whose lowest point stays fixed, and whose phase depends on where it stands.
    pub fn seaweed(sway: Sway) -> Self {
        Self(Shape::Seaweed(sway))
    }
}

impl Scene {
    /// Deforms a node. Several deformers act in the order that they were added.
    pub fn deform(&mut self, node: NodeId, deformer: Deformer) -> Result<()> {
        let node = node.resolve(&self.content.graph)?;
        self.script.shared::<Deformers>().shapes.push((node, deformer.0, Origin::default()));
        Ok(())
    }

    /// Makes a node ride on the plane `y = 0` of a deformed one, rising and tilting with a patch `size` across.
    pub fn float(&mut self, node: NodeId, surface: NodeId, size: f32) -> Result<()> {
        let node = node.resolve(&self.content.graph)?;
        let floating = Floating { node, surface: Target::Id(surface), size, origin: Origin::default() };
        self.script.shared::<Deformers>().floating.push(floating);
        Ok(())
    }
}

/// The scene's names, and a deformer's own.
struct WithLocals<'a>(&'a dyn Scope);

impl Scope for WithLocals<'_> {
    fn lookup(&self, name: &str) -> Option<Expr> {
        let local = deformer::INPUT_NAMES.iter().position(|&local| local == name);
        local.map(|k| Expr::input(FIRST_LOCAL + k)).or_else(|| self.0.lookup(name))
    }

    fn names(&self) -> Vec<String> {
        deformer::INPUT_NAMES.map(str::to_owned).into_iter().chain(self.0.names()).collect()
    }

    fn seed(&self) -> u32 {
        self.0.seed()
    }
}

/// A formula with its inputs where a deformer expects them: its own first, and then the scene's.
fn lowered(formula: &Expression, compiler: &Compiler<'_>) -> std::result::Result<Expr, Diagnostic> {
    let expr = match formula {
        Expression::Text(text) => Expr::parse_as(text, &WithLocals(&compiler.scene.script), Some(Type::Number))
            .map_err(|fault| fault.in_text(text, 0))?,
        Expression::Parsed(expr) => expr.clone(),
    };
    Ok(expr.substitute(|slot| Some(Expr::input(slot.checked_sub(FIRST_LOCAL).unwrap_or(slot + deformer::TIME)))))
}

impl Shape {
    /// `extent` is that of what it deforms. `trains` are the waves that a run of waves adds up.
    fn formulas(
        &self,
        extent: Aabb,
        trains: &[Wave],
        compiler: &Compiler<'_>,
    ) -> std::result::Result<Formulas, Diagnostic> {
        Ok(match self {
            Self::Formulas([x, y, z]) => [lowered(x, compiler)?, lowered(y, compiler)?, lowered(z, compiler)?],
            Self::Waves(_) => {
                within("the count of waves on one node", trains.len() as f32, 1.0, MAX_WAVES as f32)?;
                let sharpness: f64 =
                    trains.iter().filter_map(|it| Some(it.sharpness(it.amplitude.as_constant()?))).sum();
                if sharpness > 1.0 {
                    let fault = Diagnostic::error("the waves are so steep that their crests would loop over");
                    let limit = (100.0 / sharpness).floor() / 100.0;
                    return Err(fault.with_help(format!("multiply the height or the steepness by {limit} or less")));
                }
                deformer::waves(trains)
            }
            Self::Flag(sway) => {
                let (amplitude, frequency, ripples) = sway.or([0.1, 1.3, 1.4], compiler)?;
                let length = positive("the flag's length along X", extent.size().x)?.into();
                deformer::Flag { hoist: extent.min.x.into(), length, amplitude, frequency, ripples }.formulas()
            }
            Self::Seaweed(sway) => {
                let (amplitude, frequency, ripples) = sway.or([0.15, 0.3, 0.8], compiler)?;
                let height = positive("the seaweed's height", extent.size().y)?.into();
                deformer::Seaweed { root: extent.min.y.into(), height, amplitude, frequency, ripples }.formulas()
            }
        })
    }
}
