//! `implicit`: solids that are blended, cut and intersected as distance fields, and then meshed.

use std::sync::Arc;

use gambol_scene::expr::Expr;
use gambol_scene::shapes::{self, Combine, DEFAULT_RESOLUTION, Field};
use gambol_scene::{Diagnostic, Local};
use glam::{Affine3A, Quat, Vec3};

use super::shapes::{Shape, dimensions, upright};
use super::{Block, Context, Keyword, Lowered, keywords, prototype};
use crate::motion::{Step, compose};
use crate::scene::Timed;
use crate::syntax::Statement;

pub(super) const KEYWORDS: &[Keyword] = &[("implicit", implicit)];

const PRIMITIVES: [&str; 6] = ["box", "sphere", "cylinder", "cone", "capsule", "torus"];
const COMBINATIONS: [(&str, Combine); 4] = [
    ("union", Combine::Union),
    ("subtract", Combine::Subtract),
    ("intersect", Combine::Intersect),
    ("blobs", Combine::Blobs),
];
const MAX_SOLIDS: usize = 10_000;
/// Towards the scene's limit, a vertex counts as this many: it takes that much more time and memory to find.
const VERTEX_COST: usize = 8;

type Solids = Vec<Timed<Field>>;

fn implicit(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let blend = a.expr_or("blend", 0.0)?;
    let resolution = a.count("resolution", 512)?.map_or(DEFAULT_RESOLUTION, |cells| cells as u32);
    let mesh = |cx: &mut Context, solids| {
        let field = combined(cx, Combine::Union, solids, blend)?;
        let build = move |field: &Field| Ok((Arc::new(shapes::implicit(field, resolution)?), false));
        let known = cx.caches.meshes.len();
        let key = format!("{:?} {resolution}", field.first);
        let mesh = match field.varies() {
            true => field.map(move |field| build(&field))?,
            false => cx.caches.mesh(key, Vec::new(), &[], move |_| build(&field.first))?,
        };
        if mesh.varies() || cx.caches.meshes.len() > known {
            cx.caches.count_vertices((VERTEX_COST - 1) * mesh.first.0.positions.len())?;
        }
        Ok(mesh)
    };
    Shape::read(cx, a)?.build(cx, (block, s), Solids::new(), take, mesh).map(drop)
}

/// Takes a statement that makes a solid, and says whether it was one.
fn take(solids: &mut Solids, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<bool> {
    let how = COMBINATIONS.iter().find(|named| named.0 == s.keyword).map(|named| named.1);
    if s.keyword == "use" {
        block.seal();
        return prototype::inline(cx, block, s, &mut |cx, block, s| inside(solids, cx, block, s)).map(|()| true);
    }
    if how.is_none() && !PRIMITIVES.contains(&s.keyword.as_str()) {
        return Ok(false);
    }
    if solids.len() == MAX_SOLIDS {
        return cx.halt(Diagnostic::error(format!("an implicit surface is past the limit of {MAX_SOLIDS} solids")));
    }
    block.seal();
    let mut a = cx.arguments(block, s);
    let failures = cx.failures;
    let mut inner = block.inner(block.parent, false);
    let mut steps =
        [&block.prefix[..], &[Step::Translate([a.expr_or("x", 0.0)?, a.expr_or("y", 0.0)?, a.expr_or("z", 0.0)?])]]
            .concat();
    let mut parts = Solids::new();
    cx.run(&mut inner, &s.children, &mut |cx, block, s| inside(&mut parts, cx, block, s));
    cx.clean_since(failures)?;
    let solid = match how {
        Some(how) => {
            cx.check_idle(&mut inner);
            combined(cx, how, parts, a.expr_or("blend", if how == Combine::Blobs { 0.2 } else { 0.0 })?)?
        }
        None if parts.is_empty() => {
            steps.append(&mut inner.prefix);
            let numbers = dimensions(&mut a)?;
            let turn = upright(&mut a)?;
            let keyword = s.keyword.clone();
            Timed::of(numbers, &cx.start, move |sizes| primitive(&keyword, sizes, turn))?
        }
        None => return Err(Diagnostic::error("a solid holds only transforms").with_help("join solids with union")),
    };
    a.finish()?;
    let varies = steps.iter().any(Step::varies);
    let placement =
        Timed::new(varies, &cx.start, move |inputs| Ok(compose(Local::default(), &steps, inputs).matrix()))?;
    solids.push(solid.with(placement, |field, placement| field.transformed(&placement))?);
    Ok(true)
}

/// As [`take`], in a block that holds only solids and transforms.
fn inside(solids: &mut Solids, cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<bool> {
    if take(solids, cx, block, s)? || keywords::places(&s.keyword) {
        return Ok(!keywords::places(&s.keyword));
    }
    let known = PRIMITIVES.into_iter().chain(COMBINATIONS.map(|named| named.0));
    let listed = known.clone().collect::<Vec<_>>().join(", ");
    Err(Diagnostic::error(format!("expected a transform or one of {listed}")).suggesting(&s.keyword, known))
}

fn primitive(keyword: &str, sizes: &[f32], turn: Quat) -> Lowered<Field> {
    let field = match keyword {
        "box" => Field::cuboid(Vec3::from_slice(sizes), sizes[3]),
        "sphere" => Field::sphere(sizes[0]),
        "torus" => Field::torus(sizes[0], sizes[1]),
        "capsule" => Field::capsule(sizes[0], sizes[1]),
        "cone" => Field::cone(sizes[0], sizes[1]),
        _ => Field::cylinder(sizes[0], sizes[1]),
    }?;
    if turn == Quat::IDENTITY { Ok(field) } else { field.transformed(&Affine3A::from_quat(turn)) }
}

fn combined(cx: &Context, how: Combine, solids: Solids, blend: Expr) -> Lowered<Timed<Field>> {
    let varies = blend.as_constant().is_none() || solids.iter().any(Timed::varies);
    Timed::new(varies, &cx.start, move |inputs| {
        let fields = solids.iter().map(|solid| solid.at(inputs)).collect::<Lowered<_>>()?;
        Field::combine(how, fields, blend.eval(inputs) as f32)
    })
}
