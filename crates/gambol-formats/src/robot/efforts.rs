//! The most torque that an MJCF file lets each of its joints give.

use mjcf_rs::Model;
use mjcf_rs::extras::{Actuator, ActuatorKind};
use roxmltree::{Document, Node};

use super::xml;

/// A joint's own `actuatorfrcrange`, or else what its actuators give together. The first outranks the second since files
/// that have it often leave their motors at a nominal range of 1.
pub(super) fn of_joint(model: &Model, whole: &Document, name: &str) -> Option<f64> {
    let is_named = |element: &Node| element.has_tag_name("joint") && element.attribute("name") == Some(name);
    let in_body = |element: &Node| element.ancestors().any(|above| above.has_tag_name("body"));
    let element = whole.descendants().filter(is_named).find(in_body)?;
    let is_limited = inherited(whole, element, "actuatorfrclimited") != Some("false");
    let own = inherited(whole, element, "actuatorfrcrange").filter(|_| is_limited).and_then(xml::numbers).map(most);
    let actuators = model.actuators.iter().filter(|actuator| actuator.joint.as_deref() == Some(name));
    let driven = || actuators.map(|actuator| of_actuator(model, actuator)).sum();
    own.filter(|&own| own > 0.0).or_else(driven)
}

/// Nothing if it has no limit.
fn of_actuator(model: &Model, actuator: &Actuator) -> Option<f64> {
    let automatic = model.compiler.autolimits;
    let force = actuator.force_range.filter(|_| actuator.force_limited.resolve(automatic, true));
    // A motor's control is its force, and a servo's is its target.
    let is_motor = matches!(actuator.kind, ActuatorKind::Motor);
    let control = actuator.ctrl_range.filter(|_| is_motor && actuator.ctrl_limited.resolve(automatic, true));
    let least = force.into_iter().chain(control).map(most).filter(|&limit| limit > 0.0).reduce(f64::min)?;
    Some(least * actuator.gear[0].abs())
}

fn most([low, high]: [f64; 2]) -> f64 {
    low.abs().max(high.abs())
}

/// An attribute of a joint that the library does not read: its own, or that of its default class or of one around that.
fn inherited<'a>(whole: &'a Document, joint: Node<'a, '_>, attribute: &str) -> Option<&'a str> {
    let from_bodies = || joint.ancestors().find_map(|body| body.attribute("childclass"));
    let class = joint.attribute("class").or_else(from_bodies).unwrap_or("main");
    let defaults = || whole.descendants().filter(|element| element.has_tag_name("default"));
    let of_class = |class: &'a str| defaults().filter(move |it| it.attribute("class").unwrap_or("main") == class);
    let classes = of_class(class).flat_map(|own| own.ancestors()).chain(of_class("main"));
    let mut settings = classes.filter(|it| it.has_tag_name("default")).flat_map(|it| it.children());
    let from_class = || settings.find_map(|it| it.attribute(attribute).filter(|_| it.has_tag_name("joint")));
    joint.attribute(attribute).or_else(from_class)
}
