//! Morph targets of colour, texture coordinates and tangents.
//!
//! The renderers morph only positions and normals. The other kinds are rare, so a mesh that has them is replaced, in
//! each frame where they have weight, by a copy with them applied.

use std::sync::Arc;

use gambol_render::Frame;
use gambol_scene::{Model, Morph, Part};
use glam::Vec4;

pub(super) fn apply(frame: &mut Frame) {
    for draw in &mut frame.draws {
        let weights = &frame.weights[draw.weights.clone()];
        if draw.model.parts().iter().any(|part| active(part, weights).next().is_some()) {
            let parts = draw.model.parts().iter().map(|part| morphed(part, weights)).collect();
            draw.model = Arc::new(Model::new(draw.model.name(), parts, draw.model.instances().to_vec()));
        }
    }
}

/// The targets that change how a part looks, with their weights. Tangents show only through a normal map.
fn active<'a>(part: &'a Part, weights: &'a [f32]) -> impl Iterator<Item = (&'a Morph, f32)> {
    let shows = |morph: &Morph| {
        let turns_tangents = part.material.normal_map.is_some() && !morph.tangents.is_empty();
        turns_tangents || !morph.colors.is_empty() || morph.uvs.iter().any(|set| !set.is_empty())
    };
    part.geometry
        .morphs
        .iter()
        .zip(weights.iter().copied())
        .filter(move |&(morph, weight)| weight != 0.0 && shows(morph))
}

fn morphed(part: &Part, weights: &[f32]) -> Part {
    let mut result = part.clone();
    for (morph, weight) in active(part, weights) {
        let geometry = Arc::make_mut(&mut result.geometry);
        for (color, &offset) in geometry.colors.iter_mut().zip(&morph.colors) {
            *color += offset * weight;
        }
        for (uv, &offset) in
            geometry.uvs.iter_mut().zip(&morph.uvs).flat_map(|(set, offsets)| set.iter_mut().zip(offsets))
        {
            *uv += offset * weight;
        }
        for (tangent, &offset) in geometry.tangents.iter_mut().zip(&morph.tangents) {
            *tangent += (offset * weight).extend(0.0);
        }
    }
    if let Some(geometry) = Arc::get_mut(&mut result.geometry) {
        geometry.colors.iter_mut().for_each(|color| *color = color.clamp(Vec4::ZERO, Vec4::ONE));
        geometry
            .tangents
            .iter_mut()
            .for_each(|tangent| *tangent = tangent.truncate().normalize_or_zero().extend(tangent.w));
    }
    result
}
