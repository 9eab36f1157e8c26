//! `sky`, `panorama` and `fog`.

use gambol_scene::Background;
use glam::Vec3;

use super::{Block, Context, Keyword, Lowered};
use crate::scene::{Panorama, Sky};
use crate::syntax::Statement;

pub(super) const KEYWORDS: &[Keyword] = &[("sky", sky), ("panorama", panorama), ("fog", fog)];

fn sky(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let presets = [("day", Sky::day()), ("dusk", Sky::dusk()), ("night", Sky::night())];
    let mut sky = a.choice(0, &presets)?.unwrap_or_else(Sky::day);
    for (key, color) in [
        ("zenith", &mut sky.zenith),
        ("horizon", &mut sky.horizon),
        ("ground", &mut sky.ground),
        ("sun-color", &mut sky.sun_color),
    ] {
        *color = a.color(key)?.unwrap_or(*color);
    }
    for (key, setting) in
        [("elevation", &mut sky.elevation), ("azimuth", &mut sky.azimuth), ("sunlight", &mut sky.sunlight)]
    {
        a.update(key, setting)?;
    }
    a.finish_leaf()?;
    cx.scene.put_sky(sky)
}

fn panorama(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let mut paths = Vec::new();
    for position in 0..a.positions() {
        let reference = a.text(position)?.unwrap_or_default();
        paths.push(cx.resolve(a.origin(position), &reference)?);
    }
    let intensity = a.single("intensity")?.unwrap_or(1.0);
    let turn = a.single("turn")?.unwrap_or(0.0);
    a.finish_leaf()?;
    cx.scene.put_panorama(&Panorama::read(cx.files, &paths)?, intensity, turn)
}

fn fog(cx: &mut Context, block: &mut Block, s: &Statement) -> Lowered<()> {
    let mut a = cx.arguments(block, s);
    let color = a.color("color")?.unwrap_or(match cx.scene.content.environment.background {
        Some(Background::Sky(sky)) => sky.horizon,
        Some(Background::Color(color)) => color,
        _ => Vec3::splat(0.6),
    });
    let distance = a.positive("distance")?.unwrap_or(50.0);
    let start = a.non_negative("start")?.unwrap_or(0.0);
    a.finish_leaf()?;
    cx.scene.put_fog(color, distance as f32, start as f32)
}
