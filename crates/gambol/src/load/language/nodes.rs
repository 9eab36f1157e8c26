//! Groups, markers, lights and cameras, and the light and colour that surround them.

use gambol_scene::{Background, Camera, Diagnostic, Light, LightKind};
use glam::Vec3;

use super::{Block, Context, Keyword, Lowered};
use crate::motion::Base;
use crate::scene::{Look, Timed};
use crate::stage::Cut;
use crate::syntax::Statement;

pub(super) const SHAREABLE: &[Keyword] = &[("group", group)];
pub(super) const KEYWORDS: &[Keyword] = &[
    ("joint", group),
    ("marker", marker),
    ("light", light),
    ("camera", camera),
    ("cut", cut),
    ("background", surround),
    ("ambient", surround),
];

fn group(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let head = a.named_head()?;
    a.finish().unwrap_or_else(|fault| cx.report(fault));
    let (node, mut inner) = cx.open(block, head, s)?;
    cx.scene.content.graph[node].is_joint = s.keyword == "joint";
    cx.run(&mut inner, &s.children, &mut |_, _, _| Ok(false));
    if let Some(last) = s.children.last().filter(|last| last.keyword == "material") {
        cx.warn(
            &last.origin,
            "nothing uses this material",
            "a material applies to what follows it in its block: move it up",
        );
    }
    cx.close(node, inner, Base::Parent);
    Ok(())
}

fn marker(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let head = a.named_head()?;
    let kind = a.text("kind")?;
    a.finish()?;
    let node = cx.add_node(block, head, s, |_, _, _| Ok(false))?;
    cx.scene.script.markers.insert(node, kind.unwrap_or_default());
    Ok(())
}

/// Adds a node that holds a light or a lens before its block runs, so that the block knows its front.
fn holder(
    cx: &mut Context,
    block: &mut Block,
    s: &Statement,
    head: super::Head,
    look: Look,
) -> Lowered<gambol_scene::NodeId> {
    let (node, mut inner) = cx.open(block, head, s)?;
    cx.furnish(node, look, &s.origin);
    cx.run(&mut inner, &s.children, &mut |_, _, _| Ok(false));
    cx.close(node, inner, Base::Parent);
    Ok(node)
}

fn light(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let spot = LightKind::Spot { inner: 0.0, outer: 0.0 };
    let kind = a.choice(0, &[("directional", LightKind::Directional), ("point", LightKind::Point), ("spot", spot)])?;
    let kind = a.need(kind, "a kind: directional, point or spot")?;
    let color = a.color_exprs("color")?.unwrap_or_else(|| [1.0; 3].map(Into::into));
    let mut numbers = [&color[..], &[a.expr_or("intensity", 1.0)?]].concat();
    if kind != LightKind::Directional {
        numbers.extend(a.exprs("attenuation")?.unwrap_or_else(|| [0.0, 0.0, 1.0].map(Into::into)));
        numbers.push(a.expr_or("range", f32::MAX.into())?);
    }
    if kind == spot {
        numbers.extend([a.expr_or("angle", 30.0)?, a.expr_or("soft", 0.25)?]);
    }
    a.non_negative("intensity").or_else(|fault| numbers[3].as_constant().map_or(Ok(None), |_| Err(fault)))?;
    let shadows = a.flag("shadows")?;
    let head = a.head("light")?;
    a.finish()?;
    let light = Timed::of(numbers, &cx.start, move |n| {
        let mut light = Light { color: Vec3::from_slice(n), intensity: n[3].max(0.0), shadows, ..Light::new(kind) };
        if let [constant, linear, square, range, ..] = n[4..] {
            if constant.min(linear).min(square) < 0.0 || constant + linear + square == 0.0 || range <= 0.0 {
                return Err(Diagnostic::error("a light's range and attenuation must be more than 0"));
            }
            light.attenuation = [constant, linear, square];
            light.range = if range < f32::MAX { range } else { f32::INFINITY };
        }
        if let Some(&[angle, soft]) = n.get(8..) {
            if angle <= 0.0 || angle > 90.0 || !(0.0..=1.0).contains(&soft) {
                return Err(Diagnostic::error("a spot's angle must be over 0 and at most 90, and soft from 0 to 1"));
            }
            light.kind =
                LightKind::Spot { inner: (angle * (1.0 - soft.max(1e-3))).to_radians(), outer: angle.to_radians() };
        }
        Ok(light)
    })?;
    holder(cx, block, s, head, Look::Light(light)).map(drop)
}

fn camera(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let head = a.named_head()?;
    let fov = a.expr("fov")?;
    let height = a.expr("height")?;
    let flat = height.is_some();
    if flat && fov.is_some() {
        return Err(a.origin("height").error("a camera has fov, for perspective, or height, for none, but not both"));
    }
    let size = height.or(fov).unwrap_or_else(|| 40.0.into());
    let numbers = vec![size, a.expr_or("near", 0.05)?, a.expr_or("far", if flat { 1e4 } else { f32::MAX.into() })?];
    let aspect = a.positive("aspect")?.map(|aspect| aspect as f32);
    a.finish()?;
    let lens = Timed::of(numbers, &cx.start, move |n| {
        let size = n[0];
        let near = n[1];
        let far = if n[2] < f32::MAX { n[2] } else { f32::INFINITY };
        match flat {
            _ if near <= 0.0 || far <= near => {
                Err(Diagnostic::error("near must be more than 0, and far more than near"))
            }
            true if size > 0.0 => Ok(Camera::Orthographic { half_height: size / 2.0, aspect, near, far }),
            true => Err(Diagnostic::error(format!("height must be more than 0, but is {size}"))),
            false if size > 0.0 && size < 180.0 => {
                Ok(Camera::Perspective { yfov: size.to_radians(), aspect, near, far })
            }
            false => Err(Diagnostic::error(format!("fov must be between 0 and 180 degrees, but is {size}"))),
        }
    })?;
    let node = holder(cx, block, s, head, Look::Camera(lens))?;
    // The first camera written outranks any that came with an imported model.
    if !cx.scene.script.cuts.iter().any(|cut| cut.time == f64::NEG_INFINITY) && !cx.imports.is_empty() {
        cx.scene.script.cuts.push(Cut { time: f64::NEG_INFINITY, camera: node.into(), origin: s.origin.clone() });
    }
    Ok(())
}

fn cut(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let camera = a.node(0)?;
    let time = a.non_negative("at")?;
    let cut = Cut {
        camera: a.need(camera, "a camera")?,
        time: a.need(time, "a time, as in at=2")?,
        origin: a.origin(0).clone(),
    };
    cx.scene.script.cuts.push(cut);
    a.finish_leaf()
}

fn surround(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let color = a.color(0)?;
    let color = a.need(color, "a colour")?;
    let environment = &mut cx.scene.content.environment;
    match s.keyword.as_str() {
        "ambient" => environment.ambient = Some(color * a.non_negative("intensity")?.unwrap_or(1.0) as f32),
        _ => environment.background = Some(Background::Color(color)),
    }
    a.finish_leaf()
}
