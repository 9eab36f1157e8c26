//! Carries morph weights to the targets of the same name, whichever mesh has them and in whatever order.
//!
//! A VRM animation's expressions go to the morph targets that a VRM avatar binds them to. Targets without names go by
//! their place, between meshes of the same name that have as many.

use std::ops::Range;
use std::sync::Arc;

use gambol_scene::{Channel, Clip, Interpolation, Keys, Role, Track};

use crate::Rig;
use crate::humanoid::names::without_namespace;

/// One number of a track.
struct Curve<'a> {
    name: &'a str,
    node: usize,
    keys: &'a Keys,
    component: usize,
    is_expression: bool,
    is_used: bool,
}

/// The result of carrying a clip's morph weights.
#[derive(Debug, Default)]
pub struct Morphs {
    pub tracks: Vec<Track>,
    /// The names of those that are ever above 0, and that the character lacks.
    pub left_out: Vec<String>,
}

/// Whether a track is on morph weights or on an expression, and so moves no joint.
pub fn is_facial(rig: &Rig, track: &Track) -> bool {
    let role = rig.hierarchy.index_of(track.node).and_then(|node| rig.role(node));
    track.channel == Channel::Weights || matches!(role, Some(Role::Expression(_)))
}

/// From the meshes among `their_nodes` of a motion's rig, to those among `our_nodes` of a character's.
pub fn carry_morphs(
    ours: &Rig,
    our_nodes: Range<usize>,
    theirs: &Rig,
    their_nodes: Range<usize>,
    clip: &Clip,
) -> Morphs {
    let mut curves = curves(theirs, their_nodes, clip);
    let mut morphs = Morphs::default();
    for node in our_nodes.filter(|&node| !ours.hierarchy.weights(node).is_empty()) {
        let rest = &ours.rest.weights[ours.hierarchy.weights(node)];
        let is_namesake =
            |curve: &Curve| without_namespace(theirs.name(curve.node)) == without_namespace(ours.name(node));
        // For each curve that drives this mesh: its index, the target, and the factor.
        let mut links: Vec<(usize, usize, f32)> = Vec::new();
        let binds = if let Some(Role::Face(binds)) = ours.role(node) { &binds[..] } else { &[] };
        for bind in binds.iter().filter(|bind| bind.morph < rest.len()) {
            let curve = curves.iter().position(|curve| curve.is_expression && curve.name == bind.expression);
            links.extend(curve.map(|curve| (curve, bind.morph, bind.weight)));
        }
        for target in 0..rest.len() {
            let name = target_name(ours, node, target);
            let fits = |curve: &Curve| match name.is_empty() || curve.name.is_empty() {
                true => {
                    !curve.is_expression
                        && is_namesake(curve)
                        && (curve.keys.width(), curve.component) == (rest.len(), target)
                }
                false => own_part(name).eq_ignore_ascii_case(own_part(curve.name)),
            };
            // Several meshes may have a target of one name. The best match drives it, and the others count as kept.
            let matches: Vec<usize> = (0..curves.len()).filter(|&curve| fits(&curves[curve])).collect();
            let rank = |&&k: &&usize| (curves[k].name != name, !is_namesake(&curves[k]), curves[k].component != target);
            if let Some(&best) = matches.iter().min_by_key(rank).filter(|_| links.iter().all(|link| link.1 != target)) {
                links.push((best, target, 1.0));
            }
            matches.into_iter().for_each(|curve| curves[curve].is_used = true);
        }
        links.iter().for_each(|link| curves[link.0].is_used = true);
        if !links.is_empty() {
            morphs.tracks.push(Track {
                node: ours.hierarchy.ids()[node],
                channel: Channel::Weights,
                keys: mixed(&curves, &links, rest),
            });
        }
    }
    for curve in curves.iter().filter(|curve| !curve.is_used) {
        let name = match curve.name {
            "" => format!("target {} of {}", curve.component, theirs.name(curve.node)),
            name => name.to_owned(),
        };
        let is_active =
            curve.keys.values.iter().skip(curve.component).step_by(curve.keys.width()).any(|&value| value != 0.0);
        if is_active && !morphs.left_out.contains(&name) {
            morphs.left_out.push(name);
        }
    }
    morphs
}

fn curves<'a>(rig: &Rig<'a>, nodes: Range<usize>, clip: &'a Clip) -> Vec<Curve<'a>> {
    let mut curves = Vec::new();
    for track in &clip.tracks {
        let Some(node) = rig.hierarchy.index_of(track.node).filter(|node| nodes.contains(node)) else { continue };
        let curve = |name, component, is_expression| Curve {
            name,
            node,
            keys: &track.keys,
            component,
            is_expression,
            is_used: false,
        };
        match (track.channel, rig.role(node)) {
            (Channel::Weights, _) => {
                curves.extend((0..track.keys.width()).map(|k| curve(target_name(rig, node, k), k, false)))
            }
            (Channel::Translation, Some(Role::Expression(name))) => curves.push(curve(name, 0, true)),
            _ => {}
        }
    }
    curves
}

fn target_name<'a>(rig: &Rig<'a>, node: usize, target: usize) -> &'a str {
    let parts = rig.graph[rig.hierarchy.ids()[node]].model.iter().flat_map(|model| model.parts());
    parts.filter_map(|part| part.geometry.morphs.get(target)).map(|morph| morph.name.as_str()).next().unwrap_or("")
}

/// A target's name without its deformer's, as in `blendShape1.smile`. Blender's `smile.L` and `smile.001` stay whole.
fn own_part(name: &str) -> &str {
    let name = without_namespace(name);
    match name.split_once('.') {
        Some((_, own))
            if own.len() > 3
                && own.starts_with(char::is_alphabetic)
                && !["left", "right"].contains(&&*own.to_lowercase()) =>
        {
            own
        }
        _ => name,
    }
}

/// The keys of one mesh. Curves that share their times keep their keys and tangents; others are sampled at all of them.
fn mixed(curves: &[Curve], links: &[(usize, usize, f32)], rest: &[f32]) -> Keys {
    let first = curves[links[0].0].keys;
    let all_keys = || links.iter().map(|link| curves[link.0].keys);
    let is_shared = all_keys().all(|keys| keys.interpolation == first.interpolation && keys.times == first.times);
    let (interpolation, times) = if is_shared {
        (first.interpolation, first.times.clone())
    } else {
        // A key just before each step keeps it sharp.
        let steps =
            all_keys().filter(|keys| keys.interpolation == Interpolation::Step).flat_map(|keys| &keys.times[1..]);
        let mut times: Vec<f32> = all_keys().flat_map(|keys| keys.times.iter().copied()).collect();
        times.extend(steps.map(|time| time.next_down()));
        times.sort_by(f32::total_cmp);
        times.dedup();
        (Interpolation::Linear, Arc::from(times))
    };
    let rows_a_key = if interpolation == Interpolation::Cubic { 3 } else { 1 };
    let mut values = Vec::new();
    let mut sample = Vec::new();
    for row in 0..times.len() * rows_a_key {
        let start = values.len();
        let is_tangent = rows_a_key == 3 && row % 3 != 1;
        values.extend(rest.iter().map(|&weight| if is_tangent { 0.0 } else { weight }));
        links.iter().for_each(|link| values[start + link.1] = 0.0);
        for &(curve, target, factor) in links {
            let Curve { keys, component, .. } = curves[curve];
            values[start + target] += factor
                * if is_shared {
                    keys.values[row * keys.width() + component]
                } else {
                    sample.resize(component + 1, 0.0);
                    keys.sample(times[row], &mut sample);
                    sample[component]
                };
        }
    }
    Keys { interpolation, times, values: values.into() }
}
