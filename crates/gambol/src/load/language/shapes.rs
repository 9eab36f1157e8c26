//! The shape statements. Each makes a node with a model, which equal shapes of equal material share.

use std::sync::Arc;

use gambol_scene::expr::Expr;
use gambol_scene::shapes::{self, DEFAULT_SEGMENTS};
use gambol_scene::{Diagnostic, Geometry, Material, Model, NodeId, Topology};
use glam::{Quat, Vec2, Vec3, Vec3Swizzles};

use super::context::Head;
use super::materials::Overrides;
use super::points::{CurveKind, Points, positions};
use super::{Arguments, Block, Context, Keyword, Lowered};
use crate::motion::Base;
use crate::scene::{Look, Timed};
use crate::syntax::Statement;

pub(super) const KEYWORDS: &[Keyword] = &[
    ("box", primitive),
    ("sphere", primitive),
    ("cylinder", primitive),
    ("cone", primitive),
    ("capsule", primitive),
    ("torus", primitive),
    ("plane", primitive),
    ("lines", from_points),
    ("curve", from_points),
    ("polygon", from_points),
    ("lathe", from_points),
    ("sweep", from_points),
    ("patch", from_points),
    ("surface", surface),
];

const MAX_STEPS: usize = 100_000;
/// The input slots of a surface's `u` and `v`, clear of every variable's.
const U: usize = 1 << 24;
const V: usize = U + 1;

/// A mesh, and whether its back can be seen.
pub(super) type Meshed = (Arc<Geometry>, bool);

pub(super) fn meshed(geometry: Geometry) -> Meshed {
    let open = geometry.topology == Topology::Triangles && !shapes::is_watertight(&geometry);
    (Arc::new(geometry), open)
}

/// A shape whose line has been read, and whose block has not.
pub(super) struct Shape {
    head: Head,
    overrides: Overrides,
}

impl Shape {
    /// Reads the keys that all shapes take, and refuses any that are left.
    pub(super) fn read(cx: &mut Context, mut a: Arguments<'_>) -> Lowered<Self> {
        let shape = Self { head: a.head(&a.statement.keyword)?, overrides: Overrides::read(cx, &mut a, "material")? };
        a.finish().map(|()| shape)
    }

    /// Makes the node, runs its block with `handler` collecting `data`, and then meshes that.
    pub(super) fn build<D>(
        self,
        cx: &mut Context,
        (block, s): (&mut Block, &Statement),
        mut data: D,
        handler: impl Fn(&mut D, &mut Context, &mut Block, &Statement) -> Lowered<bool>,
        mesh: impl FnOnce(&mut Context, D) -> Lowered<Timed<Meshed>>,
    ) -> Lowered<NodeId> {
        let (node, mut inner) = cx.open(block, self.head, s)?;
        let failures = cx.failures;
        inner.material = self.overrides.apply(cx, inner.material)?;
        // The shape takes the material in force at its first child, or else at the end of its block.
        let mut material = None;
        // Whatever acts on the node, such as a body or a deformer, runs once it has its model.
        let mut later = Vec::new();
        cx.run(&mut inner, &s.children, &mut |cx, block, child| {
            if handler(&mut data, cx, block, child)? {
                return Ok(true);
            }
            let placing = block.placing && (child.keyword == "material" || super::keywords::places(&child.keyword));
            if later.is_empty() && placing {
                return Ok(false);
            }
            material.get_or_insert_with(|| block.material.clone());
            later.push((block.clone(), child.clone()));
            Ok(!super::keywords::sets_context(&child.keyword) || later.pop().is_none())
        });
        cx.clean_since(failures)?;
        let model = mesh(cx, data)?;
        let model = cx.caches.model(model, material.unwrap_or_else(|| inner.material.clone()))?;
        cx.furnish(node, Look::Model(model), &s.origin);
        inner.idle = inner.idle.filter(|_| later.is_empty());
        for (mut block, child) in later {
            cx.run(&mut block, &[child], &mut |_, _, _| Ok(false));
        }
        cx.close(node, inner, Base::Parent);
        Ok(node)
    }
}

impl super::Caches {
    /// Meshes numbers, unless the same shape has been meshed before. `kind` holds all else that decides it.
    pub(super) fn mesh(
        &mut self,
        kind: String,
        numbers: Vec<Expr>,
        start: &[f64],
        build: impl Fn(&[f32]) -> Lowered<Meshed> + Send + Sync + 'static,
    ) -> Lowered<Timed<Meshed>> {
        let bits: Option<Vec<u64>> = numbers.iter().map(|number| number.as_constant().map(f64::to_bits)).collect();
        let key = bits.map(|bits| (kind, bits));
        if let Some(known) = key.as_ref().and_then(|key| self.meshes.get(key)) {
            return Ok(Timed::fixed(known.clone()));
        }
        let mesh = Timed::of(numbers, start, build)?;
        if let Some(key) = key {
            self.count_vertices(mesh.first.0.positions.len())?;
            self.meshes.insert(key, mesh.first.clone());
        }
        Ok(mesh)
    }

    fn model(&mut self, mesh: Timed<Meshed>, material: Timed<Arc<Material>>) -> Lowered<Timed<Arc<Model>>> {
        let join = |(geometry, open): Meshed, mut material: Arc<Material>| {
            if open && !material.double_sided {
                Arc::make_mut(&mut material).double_sided = true;
            }
            Ok(Arc::new(Model::single(geometry, material)))
        };
        if mesh.varies() {
            self.count_vertices(mesh.first.0.positions.len())?;
        }
        if mesh.varies() || material.varies() {
            return mesh.with(material, join);
        }
        let key = (Arc::as_ptr(&mesh.first.0).addr(), Arc::as_ptr(&material.first).addr());
        if let std::collections::hash_map::Entry::Vacant(slot) = self.models.entry(key) {
            slot.insert((join(mesh.first, material.first.clone())?, material.first));
        }
        Ok(Timed::fixed(self.models[&key].0.clone()))
    }
}

fn steps<'s>(a: &mut Arguments<'s>, key: &'s str, default: u32) -> Lowered<u32> {
    Ok(a.count(key, MAX_STEPS)?.map_or(default, |count| count as u32))
}

/// The sizes of a primitive, which meshes and implicit solids read alike.
pub(super) fn dimensions(a: &mut Arguments<'_>) -> Lowered<Vec<Expr>> {
    let keyword = a.statement.keyword.as_str();
    let mut sides = |count: usize| match a.positions() {
        0 | 1 => Ok(vec![a.expr_or(0, 1.0)?; count]),
        given if given == count => (0..count).map(|position| a.expr_or(position, 1.0)).collect(),
        given => Err(a.origin(0).error(format!("{keyword} takes 1 or {count} lengths, but is given {given}"))),
    };
    Ok(match keyword {
        "box" => [sides(3)?, vec![a.expr_or("round", 0.0)?]].concat(),
        "plane" => sides(2)?,
        "sphere" => vec![a.expr_or("radius", 0.5)?],
        "torus" => vec![a.expr_or("radius", 0.5)?, a.expr_or("tube", 0.1)?],
        "capsule" => vec![a.expr_or("radius", 0.25)?, a.expr_or("height", 1.0)?],
        _ => vec![a.expr_or("radius", 0.5)?, a.expr_or("height", 1.0)?],
    })
}

/// The turn that takes a shape's own axis, +Y, to the one given by `axis=`.
pub(super) fn upright(a: &mut Arguments<'_>) -> Lowered<Quat> {
    Ok(a.axis("axis")?.map_or(Quat::IDENTITY, |axis| Quat::from_rotation_arc(Vec3::Y, axis)))
}

fn turned(mut geometry: Geometry, turn: Quat) -> Geometry {
    if turn != Quat::IDENTITY {
        geometry.positions.iter_mut().chain(&mut geometry.normals).for_each(|vector| *vector = turn * *vector);
        geometry.tangents.iter_mut().for_each(|tangent| *tangent = (turn * tangent.truncate()).extend(tangent.w));
    }
    geometry
}

fn primitive(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let keyword = s.keyword.clone();
    let numbers = dimensions(&mut a)?;
    let (detail, turn) = match keyword.as_str() {
        "box" => (0, Quat::IDENTITY),
        "plane" => (steps(&mut a, "segments", 1)?, upright(&mut a)?),
        _ => (steps(&mut a, "segments", DEFAULT_SEGMENTS)?, upright(&mut a)?),
    };
    let kind = format!("{keyword} {detail} {:x?}", turn.to_array().map(f32::to_bits));
    let build = move |n: &[f32]| {
        let geometry = match keyword.as_str() {
            "box" => shapes::cuboid(Vec3::from_slice(n), n[3]),
            "plane" => shapes::plane(Vec2::from_slice(n), [detail; 2]),
            "sphere" => shapes::sphere(n[0], detail),
            "torus" => shapes::torus(n[0], n[1], detail),
            "capsule" => shapes::capsule(n[0], n[1], detail),
            "cone" => shapes::cone(n[0], n[1], detail),
            _ => shapes::cylinder(n[0], n[1], detail),
        };
        Ok((Arc::new(turned(geometry?, turn)), keyword == "plane"))
    };
    let mesh = |cx: &mut Context, ()| cx.caches.mesh(kind, numbers, &cx.start, build);
    Shape::read(cx, a)?.build(cx, (block, s), (), |(), _, _, _| Ok(false), mesh).map(drop)
}

/// A shape made from points, with the settings that do not vary.
#[derive(Clone, Copy, Debug)]
enum Form {
    Line { segments: u32, solid: bool },
    Polygon,
    Lathe { segments: u32, turn: Quat },
    Sweep,
    Patch,
}

/// The points of a shape, and those of a sweep's `profile`.
#[derive(Default)]
struct Outline {
    points: Points,
    profile: Option<(CurveKind, Points)>,
}

fn from_points(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let (form, size, usual) = match s.keyword.as_str() {
        "lines" | "curve" => {
            let radius = a.expr("radius")?;
            let form = Form::Line { segments: steps(&mut a, "segments", 16)?, solid: radius.is_some() };
            (form, radius, if s.keyword == "lines" { CurveKind::STRAIGHT } else { CurveKind::SPLINE })
        }
        "polygon" => (Form::Polygon, a.expr("depth")?, CurveKind { closed: true, ..CurveKind::STRAIGHT }),
        "lathe" => {
            let segments = steps(&mut a, "segments", DEFAULT_SEGMENTS)?;
            (Form::Lathe { segments, turn: upright(&mut a)? }, None, CurveKind::STRAIGHT)
        }
        "sweep" => (Form::Sweep, None, CurveKind::SPLINE),
        _ => (Form::Patch, None, CurveKind::STRAIGHT),
    };
    let is_patch = matches!(form, Form::Patch);
    let kind = if is_patch { usual } else { CurveKind::read(&mut a, usual)? };
    let steps = steps(&mut a, "steps", if is_patch { 24 } else { 96 })?;
    let handler = |outline: &mut Outline, cx: &mut Context, block: &mut Block, child: &Statement| {
        if child.keyword != "profile" || !matches!(form, Form::Sweep) {
            return outline.points.take(cx, block, child, 2);
        }
        let mut a = cx.arguments(block, child);
        let kind = CurveKind::read(&mut a, CurveKind { closed: true, ..CurveKind::STRAIGHT })?;
        outline.profile = Some((kind, Points::of_block(cx, block, child, 2)?));
        a.finish().map(|()| true)
    };
    let mesh = |cx: &mut Context, Outline { points, profile }| {
        let (section, profile) = profile.map_or((None, Points::default()), |(kind, points)| (Some(kind), points));
        let key = format!("{form:?} {kind:?} {section:?} {steps} {}", points.len());
        let split = 1 + points.0.len();
        let numbers = [vec![size.unwrap_or_else(|| 0.0.into())], points.0, profile.0].concat();
        cx.caches.mesh(key, numbers, &cx.start, move |n| {
            let profile = section.map(|section| section.outline(&positions(&n[split..]), 32)).transpose()?;
            form.mesh(kind, steps, n[0], &positions(&n[1..split]), profile).map(meshed)
        })
    };
    Shape::read(cx, a)?.build(cx, (block, s), Outline::default(), handler, mesh).map(drop)
}

impl Form {
    fn mesh(
        self,
        kind: CurveKind,
        steps: u32,
        size: f32,
        points: &[Vec3],
        profile: Option<Vec<Vec3>>,
    ) -> Lowered<Geometry> {
        let flat = |points: Vec<Vec3>| match points.iter().all(|point| point.z == 0.0) {
            true => Ok(points.iter().map(|point| point.xy()).collect::<Vec<_>>()),
            false => Err(Diagnostic::error("the points of a profile have 2 coordinates")),
        };
        let once_round = |mut points: Vec<Vec3>| {
            points.truncate(points.len() - usize::from(points.len() > 1 && points.first() == points.last()));
            points
        };
        match self {
            Self::Line { segments, solid: true } => shapes::tube(&kind.through(points)?, size, segments, steps),
            Self::Line { .. } => shapes::lines(&kind.outline(points, steps)?, false),
            Self::Polygon => shapes::polygon(&once_round(kind.outline(points, steps)?), size),
            Self::Lathe { segments, turn } => {
                shapes::lathe(&flat(kind.outline(points, steps)?)?, segments).map(|mesh| turned(mesh, turn))
            }
            Self::Sweep => {
                let profile =
                    profile.ok_or_else(|| Diagnostic::error("sweep needs a profile { point ... } to sweep"))?;
                shapes::sweep(&flat(once_round(profile))?, &kind.through(points)?, steps)
            }
            Self::Patch => {
                let wrong = |_| Diagnostic::error(format!("a patch has 16 points, but this has {}", points.len()));
                shapes::bezier_patch(points.try_into().map_err(wrong)?, steps)
            }
        }
    }
}

fn surface(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let mut parameter = |key, slot| -> Lowered<Expr> {
        let [from, to] = a.exprs(key)?.unwrap_or([0.0.into(), 1.0.into()]);
        if from == to {
            return Err(a.origin(key).error(format!("{key} needs two different ends, as in {key}=\"0 tau\"")));
        }
        Ok((to - from.clone()) * Expr::input(slot) + from)
    };
    let (u, v) = (parameter("u", U)?, parameter("v", V)?);
    let cells = [steps(&mut a, "columns", 48)?, steps(&mut a, "rows", 48)?];
    let mut inner = block.clone();
    inner.scope.bind("u", u);
    inner.scope.bind("v", v);
    let handler = |points: &mut Points, cx: &mut Context, block: &mut Block, child: &Statement| {
        let is_point = child.keyword == "point";
        if !is_point && child.keyword != "material" && !super::keywords::places(&child.keyword) {
            return Err(Diagnostic::error("a surface holds only its point, transforms and a material")
                .with_help("put the surface and the rest in a group"));
        }
        Ok(is_point && points.take(cx, block, child, 3)?)
    };
    let mesh = |cx: &mut Context, Points(formula)| {
        let wrong = |_| Diagnostic::error("a surface needs one point, whose coordinates are formulas of u and v");
        let formula: [Expr; 3] = formula.try_into().map_err(wrong)?;
        let key = format!("{formula:?} {cells:?}");
        let varies = formula.iter().flat_map(Expr::inputs).any(|slot| slot < U);
        let build = move |inputs: &[f64]| {
            let point = |u, v| {
                let input = |slot| inputs.get(slot).copied().unwrap_or(if slot == U { u } else { v });
                Vec3::from_array(formula.each_ref().map(|part| part.eval_with(input) as f32))
            };
            shapes::surface(cells, point).map(meshed)
        };
        if varies {
            Timed::new(true, &cx.start, build)
        } else {
            cx.caches.mesh(key, Vec::new(), &[], move |_| build(&[]))
        }
    };
    let shape = Shape::read(cx, a)?;
    block.seal();
    shape.build(cx, (&mut inner, s), Points::default(), handler, mesh).map(drop)
}
