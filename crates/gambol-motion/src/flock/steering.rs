//! Reynolds's steering behaviours, summed by weight and limited to what a member can do: from what it sees to where it
//! goes.
//!
//! No rule normalises a small vector, so forces fade as the flock settles and nothing jitters at rest.

use glam::Vec3;

use super::neighbors::Neighborhood;
use super::{Bounds, Gait, Member, Rules, Surroundings};
use crate::obstacle::Obstacle;

const GRAVITY: f32 = 9.81;

/// How quickly a rule of weight 1 closes a difference in velocity, each second.
const RESPONSE: f32 = 2.0;

/// How far ahead members look for walls and obstacles, in seconds.
const FORESIGHT: f32 = 0.7;
/// The same for the members of other flocks, and the multiple of the least distance by which they aim to miss one.
const STRANGER_FORESIGHT: f32 = 1.5;
const STRANGER_MARGIN: f32 = 1.3;

/// Shares of the top speed above which a resting member sets off, and below which a moving one stops.
const SET_OFF: f32 = 0.2;
const STOP: f32 = 0.06;

/// Below this share of its top speed a member may step sideways or backwards.
const SIDESTEP: f32 = 0.3;
/// The change of velocity that separation asks for at weight 1, in top speeds for a unit of push.
const SEPARATION_GAIN: f32 = 1.5;
/// The push, in a random direction, that parts two members at the very same place.
const COINCIDENT_PUSH: f32 = 4.0;
/// The same for cohesion, in top speeds, when the neighbours' centre is a whole radius away.
const COHESION_GAIN: f32 = 0.5;
/// The same for centring, in top speeds, at the flock's natural radius. It grows with distance, up to one.
const CENTERING_GAIN: f32 = 0.25;
/// The weight with which scattering members make for their top speed.
const SCATTER_WEIGHT: f32 = 3.0;
/// How much of a random direction is added to the one straight outwards.
const SCATTER_SPREAD: f32 = 0.6;
/// The weight with which leaderless members that never rest make for their top speed.
const CRUISE_WEIGHT: f32 = 0.25;
/// The weight with which the others slow to a stop.
const BRAKE_WEIGHT: f32 = 0.5;
/// The change of velocity that wandering asks for at weight 1, in top speeds. Its direction changes each second.
const WANDER_GAIN: f32 = 0.5;
/// How quickly a member's lean follows its turning, each second.
const BANK_RATE: f32 = 6.0;
/// The tangent of the steepest lean, 63 degrees.
const STEEPEST_BANK: f32 = 2.0;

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
        let acceleration = |((member, near), &(top_speed, _))| {
            (self.flocking(member, near, top_speed) + self.seeking(member, top_speed)) * rules.axes()
        };
        let mut accelerations: Vec<Vec3> = members.iter().zip(neighborhoods).zip(&traits).map(acceleration).collect();
        accelerations
            .iter_mut()
            .for_each(|acceleration| *acceleration = at_most(*acceleration, rules.max_acceleration));
        let Surroundings { threats, obstacles, strangers, .. } = self.surroundings;
        if !threats.is_empty() || !obstacles.is_empty() || !strangers.is_empty() || rules.bounds.is_some() {
            for ((acceleration, member), &(top_speed, _)) in accelerations.iter_mut().zip(&*members).zip(&traits) {
                *acceleration =
                    at_most(*acceleration + self.avoidance(member, top_speed) * rules.axes(), rules.max_acceleration);
            }
        }
        for ((member, &acceleration), &(top_speed, _)) in members.iter_mut().zip(&accelerations).zip(&traits) {
            member.velocity = self.limited(member, member.velocity + acceleration * seconds, top_speed);
        }
        for (member, &(top_speed, hop_height)) in members.iter_mut().zip(&traits) {
            self.travel(member, top_speed, hop_height);
        }
        for member in members {
            self.confine(member);
            member.travelled += member.position.distance(member.position_before);
            let leftwards = member.heading_before.cross(member.heading).y * member.velocity.length();
            let wanted = (leftwards * (rules.banking / (GRAVITY * seconds))).clamp(-STEEPEST_BANK, STEEPEST_BANK);
            member.lean_before = member.lean;
            member.lean += (wanted - member.lean) * (BANK_RATE * seconds).min(1.0);
            member.lean = if member.lean.abs() < 1e-6 { 0.0 } else { member.lean };
        }
    }

    /// Moves, turns and hops a member that has its new velocity, unless it would rather rest.
    #[inline(always)]
    fn travel(&self, member: &mut Member, top_speed: f32, hop_height: f32) {
        member.position_before = member.position;
        member.heading_before = member.heading;
        member.hop_before = member.hop;
        let speed = member.velocity.length();
        let restless = self.rules.min_speed > 0.0;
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
            // A ballistic hop of height h lasts the root of 8 h / g.
            member.hop += self.seconds / (8.0 * hop_height / GRAVITY).sqrt();
            if member.hop >= 1.0 {
                member.resting = !restless && speed <= SET_OFF * top_speed;
                member.hop = if member.resting { 0.0 } else { member.hop.fract() };
            }
        }
    }

    /// Separation, alignment and cohesion.
    #[inline(always)]
    fn flocking(&self, member: &Member, near: &Neighborhood, top_speed: f32) -> Vec3 {
        let rules = self.rules;
        let mut push = near.push;
        if near.coincident {
            push += rules.random.of(member.id).of(self.age.to_bits()).direction() * COINCIDENT_PUSH;
        }
        let mut change = push * (SEPARATION_GAIN * rules.separation * top_speed);
        if !self.surroundings.scattering {
            if near.count > 0 {
                let share = 1.0 / near.count as f32;
                change += (near.velocities * share - member.velocity) * rules.alignment;
                change += near.offsets * (COHESION_GAIN * share * rules.cohesion * top_speed / rules.radius);
            }
            let inwards = (self.center - member.position) * (CENTERING_GAIN / self.natural_radius);
            change += at_most(inwards, 1.0) * (rules.centering * top_speed);
        }
        change * RESPONSE
    }

    /// Following, scattering and wandering.
    #[inline(always)]
    fn seeking(&self, member: &Member, top_speed: f32) -> Vec3 {
        let Self { rules, surroundings, .. } = *self;
        let mut change = if surroundings.scattering {
            let outwards = ((member.position - self.center) * rules.axes()).normalize_or_zero();
            let own = rules.random.of(member.id).of(1_u32).direction() * rules.axes();
            ((outwards + own * SCATTER_SPREAD).normalize_or_zero() * top_speed - member.velocity) * SCATTER_WEIGHT
        } else if let Some(leader) = &surroundings.leader {
            let (direction, distance) = ((leader.position - member.position) * rules.axes()).normalize_and_length();
            let urgency = ((distance - leader.distance) / (FORESIGHT * top_speed + rules.spacing)).clamp(0.0, 1.0);
            (leader.velocity + direction * (urgency * top_speed) - member.velocity) * leader.weight
        } else if rules.min_speed > 0.0 {
            (member.heading * top_speed - member.velocity) * CRUISE_WEIGHT
        } else {
            member.velocity * -BRAKE_WEIGHT
        };
        if rules.wander > 0.0 {
            let mut own = rules.random.of(member.id).of(2_u32);
            let second = (self.age + own.unit()) as u32;
            change += own.of(second).direction() * (WANDER_GAIN * rules.wander * top_speed);
        }
        if rules.gait == Gait::Fly {
            // Fliers would rather not climb or dive steeply.
            change.y -= member.velocity.y * (member.heading.y * member.heading.y);
        }
        change * RESPONSE
    }

    /// Keeping away from threats, obstacles and walls, which outweighs all else.
    #[inline(always)]
    fn avoidance(&self, member: &Member, top_speed: f32) -> Vec3 {
        let Self { rules, surroundings, .. } = *self;
        let mut away = Vec3::ZERO;
        for threat in &surroundings.threats {
            let (direction, distance) = (self.feet(member) - threat.position).normalize_and_length();
            away += direction * ((1.0 - distance / threat.radius).max(0.0) * 2.0 * threat.weight);
        }
        for obstacle in &surroundings.obstacles {
            let range = obstacle.reach() + rules.spacing + FORESIGHT * top_speed;
            let nearest = self.facing(member, obstacle);
            if nearest.distance_squared(obstacle.center) < range * range {
                let (distance, outward) = obstacle.distance(nearest);
                let closing = (-member.velocity.dot(outward)).max(0.0);
                let urgency = (1.0 - distance / (0.5 * rules.spacing + FORESIGHT * closing)).clamp(0.0, 1.0);
                let aside = (member.velocity + outward * closing).normalize_or(perpendicular(outward));
                away += (outward + aside * (closing / top_speed)) * urgency;
            }
        }
        // Reynolds's unaligned collision avoidance: step aside from where a stranger will be at its nearest. Backing away
        // from where it is now would bring two crowds to a halt, face to face.
        for stranger in &surroundings.strangers {
            let offset = (member.position - stranger.position) * rules.axes();
            let velocity = member.velocity - stranger.velocity;
            let time = -offset.dot(velocity) / velocity.length_squared();
            if (0.0..STRANGER_FORESIGHT).contains(&time) {
                let miss = offset + velocity * time;
                let urgency = (1.0 - miss.length() / (STRANGER_MARGIN * stranger.clearance)).max(0.0);
                away += miss.normalize_or(perpendicular(velocity)) * (urgency * (1.0 - time / STRANGER_FORESIGHT));
            }
        }
        if let Some(Bounds::Walls(walls)) = rules.bounds {
            let ahead = member.position + member.velocity * FORESIGHT;
            let back = (ahead.clamp(walls.min, walls.max) - ahead) * rules.axes() / (FORESIGHT * top_speed);
            away += back;
            // In a corner that is straight against its velocity, and so cannot turn one that may not slow down.
            let is_at_wall = member.position.cmple(walls.min) | member.position.cmpge(walls.max);
            if (is_at_wall & back.cmpne(Vec3::ZERO)).bitmask().count_ones() > 1 {
                away += perpendicular(member.velocity) * back.length();
            }
        }
        away * (2.0 * rules.max_acceleration)
    }

    /// Where a member is drawn, on its ground.
    #[inline(always)]
    fn feet(&self, member: &Member) -> Vec3 {
        self.surroundings
            .statures
            .get(member.id as usize)
            .map_or(member.position, |&[feet, _]| member.position + Vec3::Y * feet)
    }

    /// The point of a member that would meet an obstacle: its feet, or else as near to that thing's middle as it is tall.
    #[inline(always)]
    fn facing(&self, member: &Member, obstacle: &Obstacle) -> Vec3 {
        /// Metres over the feet within which an obstacle stands on their ground.
        const STANDING: f32 = 0.02;
        let feet = self.feet(member);
        match self.surroundings.statures.get(member.id as usize) {
            Some(&[_, head]) if obstacle.bottom() > feet.y + STANDING => {
                feet.with_y(obstacle.center.y.min(member.position.y + head))
            }
            _ => feet,
        }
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
            let nearest = self.facing(member, obstacle);
            if nearest.distance_squared(obstacle.center) < reach * reach {
                let (distance, outward) = obstacle.distance(nearest);
                if distance < 0.0 {
                    let out = (outward * axes).try_normalize();
                    let out = out.unwrap_or_else(|| ((member.position - obstacle.center) * axes).normalize_or(Vec3::X));
                    member.position -= out * distance;
                    member.velocity -= out * member.velocity.dot(out).min(0.0);
                }
            }
        }
        for stranger in &self.surroundings.strangers {
            let offset = (member.position - stranger.position - stranger.velocity * self.seconds) * axes;
            if offset.length_squared() < stranger.clearance * stranger.clearance {
                member.position += offset.normalize_or(Vec3::X) * stranger.clearance - offset;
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
