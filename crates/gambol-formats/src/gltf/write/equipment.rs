//! Lights and cameras as glTF has them.

use std::f32::consts::{FRAC_PI_2, PI};

use gambol_scene::{Camera, Light, LightKind, Node};
use glam::Vec3;
use serde_json::{Value, json};

use super::{Writer, short, shorts};
use crate::gltf::references::{member, remove, remove_extension};
use crate::gltf::source::SourceNode;

const LIGHTS: &str = "KHR_lights_punctual";

impl Writer {
    /// Gives a node its camera and its light, unless it has them from its file.
    pub(super) fn equip(&mut self, index: usize, node: &Node) {
        let original = SourceNode::of(node).map(SourceNode::original);
        if node.camera.as_ref() != original.and_then(|original| original.camera.as_ref()) {
            remove(self.document.item("nodes", index), "camera");
            if let Some(lens) = node.camera.as_deref() {
                self.document.item("nodes", index)["camera"] = self.document.push("cameras", camera(lens)).into();
            }
        }
        if node.light.as_ref() != original.and_then(|original| original.light.as_ref()) {
            remove_extension(self.document.item("nodes", index), LIGHTS);
            if let Some(light) = node.light.as_deref() {
                let light = self.light(light);
                let light = self.document.push("lights", light);
                self.document.extension(LIGHTS);
                *member(self.document.item("nodes", index), &["extensions", LIGHTS, "light"]) = light.into();
            }
        }
    }

    fn light(&mut self, light: &Light) -> Value {
        /// Where a light with another falloff is matched by one with the inverse square.
        const DISTANCE: f32 = 3.0;
        let brightest = light.color.max_element().max(1.0);
        let mut intensity = light.intensity * brightest * PI;
        let mut json = json!({"type": "directional", "color": shorts::<3>(light.color.max(Vec3::ZERO) / brightest)});
        if light.kind != LightKind::Directional {
            let [constant, linear, square] = light.attenuation;
            if constant != 0.0 || linear != 0.0 {
                self.lose("glTF lights fade with the inverse square, so other falloffs are matched at a distance of 3");
            }
            intensity /= (constant / (DISTANCE * DISTANCE) + linear / DISTANCE + square).max(1e-6);
            json["type"] = "point".into();
            if light.range.is_normal() {
                json["range"] = short(light.range.abs());
            }
        }
        if let LightKind::Spot { inner, outer } = light.kind {
            let outer = outer.clamp(1e-3, FRAC_PI_2.next_down());
            let cone =
                json!({"innerConeAngle": short(inner.clamp(0.0, outer * 0.999)), "outerConeAngle": short(outer)});
            json["type"] = "spot".into();
            json["spot"] = cone;
        }
        json["intensity"] = short(intensity.max(0.0));
        json
    }
}

fn camera(lens: &Camera) -> Value {
    match *lens {
        Camera::Perspective { yfov, aspect, near, far } => {
            let mut lens = json!({"yfov": short(yfov), "znear": short(near.max(1e-6))});
            if let Some(aspect) = aspect {
                lens["aspectRatio"] = short(aspect);
            }
            if far.is_finite() {
                lens["zfar"] = short(far);
            }
            json!({"type": "perspective", "perspective": lens})
        }
        Camera::Orthographic { half_height, aspect, near, far } => json!({"type": "orthographic", "orthographic": {
            "xmag": short(half_height * aspect.unwrap_or(16.0 / 9.0)),
            "ymag": short(half_height),
            "znear": short(near.max(0.0)),
            "zfar": short(if far.is_finite() { far } else { near + 1e4 * half_height }),
        }}),
    }
}
