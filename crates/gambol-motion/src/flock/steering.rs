//! From what a member sees to where it goes.
//!
//! No rule normalises a small vector, so forces fade as the flock settles and nothing jitters at rest.

use glam::Vec3;

use super::neighbors::Neighborhood;
use super::{Bounds, Gait, Member, Rules, Surroundings};

const GRAVITY: f32 = 9.81;

/// How quickly a rule of weight 1 closes a difference in velocity, each second.
const RESPONSE: f32 = 2.0;

/// How far ahead members look for walls and obstacles, in seconds.
const FORESIGHT: f32 = 0.7;

/// Shares of the top speed above which a resting member sets off, and below which a moving one stops.
const SET_OFF: f32 = 0.2;
const STOP: f32 = 0.06;

/// Below this share of its top speed a member may step sideways or backwards.
const SIDESTEP: f32 = 0.3;

/// All that one step has in common for every member.
pub(super) struct Step<'a> {
    pub rules: &'a Rules,
    pub surroundings: &'a Surroundings,
    pub seconds: f32,
    /// Seconds since the flock began.
    pub age: f32,
    pub center: Vec3,
    pub natural_radius: f32,
    /// The tangent of the greatest turn in one step.
    pub turn: f32,
}

impl Step<'_> {
    #[inline(always)]
    pub fn advance(&self, member: &Member, near: &Neighborhood) -> Member {
        let Self { rules, seconds, .. } = *self;
        let (top_speed, hop_height) = rules.traits(member.id);
        let urge = self.social(member, near, top_speed) + self.purpose(member, top_speed);
        let urge = (urge * rules.axes()).clamp_length_max(rules.max_acceleration);
        let acceleration =
            (urge + self.caution(member, top_speed) * rules.axes()).clamp_length_max(rules.max_acceleration);
        let mut next = Member {
            velocity: self.limited(member, member.velocity + acceleration * seconds, top_speed),
            position_before: member.position,
            heading_before: member.heading,
            lean_before: member.lean,
            hop_before: member.hop,
            ..*member
        };
        let speed = next.velocity.length();
        let eager = rules.min_speed > 0.0 || speed > top_speed * if member.resting { SET_OFF } else { STOP };
        next.resting = !eager && member.hop == 0.0;
        if !next.resting {
            next.position += next.velocity * seconds;
            let effort = (speed / (SIDESTEP * top_speed)).min(1.0);
            let wanted = next.velocity.normalize_or(member.heading);
            next.heading = turned_towards(member.heading, wanted, self.turn * effort);
            if hop_height > 0.0 {
                next.hop += seconds / (8.0 * hop_height / GRAVITY).sqrt();
                if next.hop >= 1.0 {
                    next.hop = if speed > SET_OFF * top_speed { next.hop.fract() } else { 0.0 };
                    next.resting = next.hop == 0.0;
                }
            }
        }
        let leftwards = member.heading.cross(next.heading).y / seconds * speed;
        next.lean += ((rules.banking * leftwards / GRAVITY).clamp(-2.0, 2.0) - next.lean) * (6.0 * seconds).min(1.0);
        if next.lean.abs() < 1e-6 {
            next.lean = 0.0;
        }
        self.confine(&mut next);
        next.travelled += next.position.distance(next.position_before);
        next
    }

    /// Separation, alignment and cohesion.
    #[inline(always)]
    fn social(&self, member: &Member, near: &Neighborhood, top_speed: f32) -> Vec3 {
        let rules = self.rules;
        let mut push = near.push;
        if near.coincident {
            push += rules.random.of(member.id).of(self.age.to_bits()).direction() * 4.0;
        }
        let mut change = push * (1.5 * rules.separation * top_speed);
        if !self.surroundings.scattering {
            if near.count > 0 {
                let share = 1.0 / near.count as f32;
                change += (near.velocities * share - member.velocity) * rules.alignment;
                change += near.offsets * (0.5 * share * rules.cohesion * top_speed / rules.radius);
            }
            let inwards = (self.center - member.position) / (4.0 * self.natural_radius);
            change += inwards.clamp_length_max(1.0) * (rules.centering * top_speed);
        }
        change * RESPONSE
    }

    /// Following, scattering and wandering.
    #[inline(always)]
    fn purpose(&self, member: &Member, top_speed: f32) -> Vec3 {
        let Self { rules, surroundings, .. } = *self;
        let mut change = if surroundings.scattering {
            let outwards = ((member.position - self.center) * rules.axes()).normalize_or_zero();
            let own = rules.random.of(member.id).of(1_u32).direction() * rules.axes();
            ((outwards + own * 0.6).normalize_or_zero() * top_speed - member.velocity) * 3.0
        } else if let Some(leader) = &surroundings.leader {
            let (direction, distance) = ((leader.position - member.position) * rules.axes()).normalize_and_length();
            let urgency = ((distance - leader.distance) / (FORESIGHT * top_speed + rules.spacing)).clamp(0.0, 1.0);
            (leader.velocity + direction * (urgency * top_speed) - member.velocity) * leader.weight
        } else if rules.min_speed > 0.0 {
            (member.heading * top_speed - member.velocity) * 0.25
        } else {
            member.velocity * -0.5
        };
        if rules.wander > 0.0 {
            let mut own = rules.random.of(member.id).of(2_u32);
            let spell = (self.age + own.unit()) as u32;
            change += own.of(spell).direction() * (0.5 * rules.wander * top_speed);
        }
        if rules.gait == Gait::Fly {
            // Fliers would rather not climb or dive steeply.
            change.y -= member.velocity.y * (member.heading.y * member.heading.y);
        }
        change * RESPONSE
    }

    /// Keeping away from threats, obstacles and walls, which outweighs all else.
    #[inline(always)]
    fn caution(&self, member: &Member, top_speed: f32) -> Vec3 {
        let Self { rules, surroundings, .. } = *self;
        let mut away = Vec3::ZERO;
        for threat in &surroundings.threats {
            let (direction, distance) = (member.position - threat.position).normalize_and_length();
            away += direction * ((1.0 - distance / threat.radius).max(0.0) * 2.0 * threat.weight);
        }
        for obstacle in &surroundings.obstacles {
            let range = obstacle.reach() + rules.spacing + FORESIGHT * top_speed;
            if member.position.distance_squared(obstacle.center) < range * range {
                let (distance, outward) = obstacle.distance(member.position);
                let closing = (-member.velocity.dot(outward)).max(0.0);
                let alarm = (1.0 - distance / (0.5 * rules.spacing + FORESIGHT * closing)).clamp(0.0, 1.0);
                let aside = (member.velocity + outward * closing).normalize_or(perpendicular(outward));
                away += (outward + aside * (closing / top_speed)) * alarm;
            }
        }
        if let Some(Bounds::Walls(walls)) = rules.bounds {
            let ahead = member.position + member.velocity * FORESIGHT;
            away += (ahead.clamp(walls.min, walls.max) - ahead) / (FORESIGHT * top_speed);
        }
        away * (2.0 * rules.max_acceleration)
    }

    /// The nearest velocity to the one wanted that the limits on speed and turning allow.
    #[inline(always)]
    fn limited(&self, member: &Member, wanted: Vec3, top_speed: f32) -> Vec3 {
        let speed = wanted.length();
        let mut direction = if speed > 1e-6 * top_speed { wanted / speed } else { member.heading };
        let before = member.velocity.length();
        if before > SIDESTEP * top_speed || self.rules.min_speed > 0.0 && before > 0.0 {
            direction = turned_towards(member.velocity / before, direction, self.turn);
        }
        let speed = speed.max(self.rules.min_speed).min(top_speed);
        if speed > 1e-6 * top_speed { direction * speed } else { Vec3::ZERO }
    }

    /// Puts back a member that steering did not keep out of an obstacle or inside the bounds.
    #[inline(always)]
    fn confine(&self, member: &mut Member) {
        let axes = self.rules.axes();
        for obstacle in &self.surroundings.obstacles {
            let reach = obstacle.reach();
            if member.position.distance_squared(obstacle.center) < reach * reach {
                let (distance, outward) = obstacle.distance(member.position);
                if distance < 0.0 {
                    let out = (outward * axes).try_normalize();
                    let out = out.unwrap_or_else(|| ((member.position - obstacle.center) * axes).normalize_or(Vec3::X));
                    member.position -= out * distance;
                    member.velocity -= out * member.velocity.dot(out).min(0.0);
                }
            }
        }
        match self.rules.bounds {
            Some(Bounds::Walls(walls)) => {
                member.position += (member.position.clamp(walls.min, walls.max) - member.position) * axes;
            }
            Some(Bounds::Periodic(cell)) => {
                let laps = ((member.position - cell.min) / cell.size().max(Vec3::splat(1e-20))).floor();
                let shift = laps * cell.size() * axes;
                member.position -= shift;
                member.position_before -= shift;
            }
            None => {}
        }
    }
}

/// A unit vector across another, level if it can be.
#[inline(always)]
fn perpendicular(direction: Vec3) -> Vec3 {
    Vec3::Y.cross(direction).normalize_or(Vec3::X)
}

/// Turns one unit vector towards another, by an angle whose tangent is at most `limit`.
#[inline(always)]
fn turned_towards(from: Vec3, to: Vec3, limit: f32) -> Vec3 {
    let along = from.dot(to);
    let across = to - from * along;
    let width = across.length();
    if width <= along * limit {
        return to;
    }
    let side = if width > 1e-4 || along > 0.0 { across / width } else { perpendicular(from) };
    (from + side * limit).normalize_or(from)
}
