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
    /// Moves members on by one step. Each stage is a loop of its own, short enough for the processor
    /// to overlap one member's square roots with the next one's.
    pub fn advance(&self, members: &mut [Member], neighborhoods: &[Neighborhood]) {
        let Self { rules, seconds, .. } = *self;
        let traits: Vec<(f32, f32)> = members.iter().map(|member| rules.traits(member.id)).collect();
        let urge = |((member, near), &(top_speed, _))| {
            (self.social(member, near, top_speed) + self.purpose(member, top_speed)) * rules.axes()
        };
        let mut urges: Vec<Vec3> = members.iter().zip(neighborhoods).zip(&traits).map(urge).collect();
        urges.iter_mut().for_each(|urge| *urge = at_most(*urge, rules.max_acceleration));
        let Surroundings { threats, obstacles, .. } = self.surroundings;
        if !threats.is_empty() || !obstacles.is_empty() || rules.bounds.is_some() {
            for ((urge, member), &(top_speed, _)) in urges.iter_mut().zip(&*members).zip(&traits) {
                *urge = at_most(*urge + self.caution(member, top_speed) * rules.axes(), rules.max_acceleration);
            }
        }
        for ((member, &urge), &(top_speed, _)) in members.iter_mut().zip(&urges).zip(&traits) {
            member.velocity = self.limited(member, member.velocity + urge * seconds, top_speed);
        }
        for (member, &(top_speed, hop_height)) in members.iter_mut().zip(&traits) {
            self.travel(member, top_speed, hop_height);
        }
        for member in members {
            self.confine(member);
            member.travelled += member.position.distance(member.position_before);
            let leftwards = member.heading_before.cross(member.heading).y * member.velocity.length();
            let wanted = (leftwards * (rules.banking / (GRAVITY * seconds))).clamp(-2.0, 2.0);
            member.lean_before = member.lean;
            member.lean += (wanted - member.lean) * (6.0 * seconds).min(1.0);
            member.lean = if member.lean.abs() < 1e-6 { 0.0 } else { member.lean };
        }
    }

    /// Moves, turns and hops a member that has its new velocity, unless it would rather rest.
    #[inline(always)]
    fn travel(&self, member: &mut Member, top_speed: f32, hop_height: f32) {
        (member.position_before, member.heading_before) = (member.position, member.heading);
        member.hop_before = member.hop;
        let (speed, restless) = (member.velocity.length(), self.rules.min_speed > 0.0);
        let eager = restless || speed > top_speed * if member.resting { SET_OFF } else { STOP };
        member.resting = !eager && member.hop == 0.0;
        if member.resting {
            return;
        }
        member.position += member.velocity * self.seconds;
        if speed > 0.0 {
            let effort = (speed / (SIDESTEP * top_speed)).min(1.0);
            member.heading = turned_towards(member.heading, member.velocity * speed.recip(), self.turn * effort);
        }
        if hop_height > 0.0 {
            member.hop += self.seconds / (8.0 * hop_height / GRAVITY).sqrt();
            if member.hop >= 1.0 {
                member.resting = !restless && speed <= SET_OFF * top_speed;
                member.hop = if member.resting { 0.0 } else { member.hop.fract() };
            }
        }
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
            let inwards = (self.center - member.position) * (0.25 / self.natural_radius);
            change += at_most(inwards, 1.0) * (rules.centering * top_speed);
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
        let mut direction = if speed > 1e-6 * top_speed { wanted * speed.recip() } else { member.heading };
        let before = member.velocity.length();
        if before > SIDESTEP * top_speed || self.rules.min_speed > 0.0 && before > 0.0 {
            direction = turned_towards(member.velocity * before.recip(), direction, self.turn);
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

/// Shortens a vector to a limit above 0, without a branch to mispredict.
#[inline(always)]
fn at_most(vector: Vec3, limit: f32) -> Vec3 {
    vector * (limit / vector.length().max(limit))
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
    let squared = across.length_squared();
    if along > 0.0 && squared <= along * along * limit * limit {
        return to;
    }
    let side =
        if squared > 1e-8 || along > 0.0 { across * (limit / squared.sqrt()) } else { perpendicular(from) * limit };
    (from + side).normalize_or(from)
}
