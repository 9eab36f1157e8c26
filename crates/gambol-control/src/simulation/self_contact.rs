//! Where a figure's parts touch each other. These contacts have no friction, so that limbs slide past and do not catch.

use gambol_physics::Twist;
use gambol_physics::solid::Solid;
use glam::DVec3;

use super::contacts::{Contacts, Touch, touches};
use crate::articulated::Kinematics;
use crate::figure::{Figure, Part};

/// Metres of overlap at the start beyond which two parts are taken to be modelled into each other.
const MODELLED_OVERLAP: f64 = 1e-3;

#[derive(Clone, Copy, Debug)]
pub(super) struct SelfContact {
    pub links: [usize; 2],
    pub point: DVec3,
    /// The way that the first link is pushed.
    pub normal: DVec3,
    pub gap: f64,
}

impl Figure {
    /// Makes its parts stop each other, except those on the two sides of a joint and those that start overlapping.
    pub fn enable_self_contact(&mut self) {
        let links = self.mechanism.links();
        // Links that are welded together count as one: the first of them.
        let body = |link: usize| {
            let mut upwards = std::iter::successors(Some(link), |&link| links[link].parent);
            upwards.find(|&link| !links[link].joint.axes().is_empty()).unwrap_or(0)
        };
        let carries = |a: usize, b: usize| links[b].parent.map(body) == Some(a);
        let at = self.at_start();
        let may_touch = |&[first, second]: &[usize; 2]| {
            let parts = [&self.parts[first], &self.parts[second]];
            let [a, b] = parts.map(|part| body(part.link));
            let mut is_clear = parts.iter().all(|part| part.collides) && a != b && !carries(a, b) && !carries(b, a);
            between(parts, &at, 0.0, &mut |contact| is_clear &= contact.gap > -MODELLED_OVERLAP);
            is_clear
        };
        let count = self.parts.len();
        self.self_contacts = (0..count).flat_map(|a| (a + 1..count).map(move |b| [a, b])).filter(may_touch).collect();
    }
}

/// Replaces `found` with the contacts that could close within `seconds`.
pub(super) fn find(figure: &Figure, at: &Kinematics, seconds: f64, found: &mut Vec<SelfContact>) {
    found.clear();
    for pair in &figure.self_contacts {
        let parts = pair.map(|part| &figure.parts[part]);
        let [a, b] = parts.map(|part| {
            let center = at.frames[part.link].point(part.link_from_shape.position);
            (center, at.velocity_at(part.link, center), at.velocities[part.link].angular)
        });
        let spin = Twist { linear: DVec3::ZERO, angular: b.2 }.top_speed(parts[1].reach);
        let speed = Twist { linear: a.1 - b.1, angular: a.2 }.top_speed(parts[0].reach) + spin;
        let margin = Contacts::MARGIN + 1.5 * seconds * speed;
        if a.0.distance(b.0) < parts[0].reach + parts[1].reach + margin {
            between(parts, at, margin, &mut |contact| found.push(contact));
        }
    }
}

/// Each part's features against the other's surface. Two round parts need only one of those ways.
fn between(parts: [&Part; 2], at: &Kinematics, margin: f64, found: &mut dyn FnMut(SelfContact)) {
    let ways = if parts.iter().all(|part| part.rounding > 0.0) { 1 } else { 2 };
    for [own, other] in [parts, [parts[1], parts[0]]].into_iter().take(ways) {
        let solid = Solid::fixed(other.shape.clone(), at.frames[other.link] * other.link_from_shape);
        touches(own, &at.frames[own.link], &solid, margin, |_, (point, normal, gap): Touch| {
            found(SelfContact { links: [own.link, other.link], point, normal, gap });
        });
    }
}
