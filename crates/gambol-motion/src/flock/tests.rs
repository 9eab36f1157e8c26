use super::*;
use crate::{Obstacle, Random, Span};

const TICK: f32 = 1.0 / 60.0;

fn run(flock: &mut Flock, rules: &Rules, surroundings: &Surroundings, steps: usize) {
    (0..steps).for_each(|_| flock.step(rules, surroundings, TICK));
}

fn cloud(count: u32, size: Vec3) -> Vec<Member> {
    let mut random = Random::new(5);
    (0..count).map(|id| Member::new(id, random.in_cube() * size * 0.5, random.direction())).collect()
}

fn cube(side: f32) -> Aabb {
    Aabb { min: Vec3::splat(-side / 2.0), max: Vec3::splat(side / 2.0) }
}

fn led_to(position: Vec3) -> Surroundings {
    let leader = Leader { position, velocity: Vec3::ZERO, distance: 2.0, weight: 1.0 };
    Surroundings { leader: Some(leader), ..Surroundings::default() }
}

#[test]
fn neighbours_equal_brute_force() {
    let mut with_stragglers = cloud(600, Vec3::splat(9.0));
    with_stragglers[0].position = Vec3::new(3e6, -2e5, 1e7);
    with_stragglers[1].position = with_stragglers[0].position + Vec3::Y;
    let lattice = (0..512).map(|id| Member::new(id, glam::uvec3(id % 8, id / 8 % 8, id / 64).as_vec3(), Vec3::X));
    for (members, bounds) in [
        (cloud(900, Vec3::splat(12.0)), None),
        (cloud(500, Vec3::new(40.0, 0.0, 30.0)), None),
        (cloud(300, Vec3::splat(0.5)), None),
        (cloud(900, Vec3::splat(60.0)), None),
        (with_stragglers, None),
        (lattice.collect(), None),
        (cloud(700, Vec3::splat(10.0)), Some(Bounds::Periodic(cube(10.0)))),
        (cloud(100, Vec3::splat(3.0)), Some(Bounds::Periodic(cube(3.0)))),
    ] {
        let mut flock = Flock::of(members.clone());
        let (search, _) = flock.sort(&Rules { radius: 2.0, bounds, ..Rules::new(1.0, 0.8) });
        let Scratch { grid, points, .. } = &flock.scratch;
        let found = dispatch!(Level::new(), simd => search.over(simd, grid, points, 0..members.len()));
        for (member, found) in grid.order().iter().map(|&index| &members[index as usize]).zip(found) {
            let mut count = 0;
            let mut offsets = Vec3::ZERO;
            let mut velocities = Vec3::ZERO;
            for other in members.iter().filter(|other| other.id != member.id) {
                let offset = other.position - member.position;
                let offset = search.period.map_or(offset, |period| offset - (offset / period).round() * period);
                if offset.length_squared() < 4.0 {
                    (count, offsets, velocities) = (count + 1, offsets + offset, velocities + other.velocity);
                }
            }
            assert_eq!(found.count, count);
            assert!(found.offsets.distance(offsets) < 1e-3 && found.velocities.distance(velocities) < 1e-3);
        }
    }
}

#[test]
fn alignment_is_what_orders_a_flock() {
    let order = |alignment| {
        let rules =
            Rules { radius: 2.0, alignment, bounds: Some(Bounds::Periodic(cube(10.0))), ..Rules::new(4.0, 0.8) };
        let mut flock = Flock::of(cloud(200, Vec3::splat(10.0)));
        run(&mut flock, &rules, &Surroundings::default(), 600);
        flock.members().iter().map(|member| member.velocity.normalize()).sum::<Vec3>().length() / 200.0
    };
    let with = order(1.0);
    let without = order(0.0);
    assert!(with > 0.9 && without < 0.3, "{with} with alignment, {without} without");
}

#[test]
fn threads_and_simd_levels_change_nothing() {
    let rules = Rules { wander: 1.0, centering: 0.5, ..Rules::new(4.0, 0.8) };
    let after = |threads, level| {
        let mut flock = Flock::strewn(&rules, 5000, Vec3::ZERO, 10.0);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| (0..4).for_each(|_| flock.step_at(level, &rules, &led_to(Vec3::X * 20.0), TICK)));
        flock.members
    };
    let reference = after(1, Level::new());
    assert!(reference == after(2, Level::baseline()) && reference == after(5, Level::new()));
}

#[test]
fn coincident_members_separate() {
    for gait in [Gait::Fly, Gait::Walk, Gait::Hop(Span::exactly(0.2))] {
        let rules = Rules { gait, min_speed: 0.0, ..Rules::new(3.0, 1.0) };
        let mut flock = Flock::of((0..20).map(|id| Member::new(id, Vec3::ONE, Vec3::ZERO)).collect());
        run(&mut flock, &rules, &Surroundings::default(), 240);
        for (k, a) in flock.members().iter().enumerate() {
            assert!(a.placement(&rules, 0.5, TICK).rotation.is_finite());
            assert!(flock.members()[..k].iter().all(|b| a.position.distance(b.position) > 0.4), "{gait:?}");
        }
    }
}

#[test]
fn a_flock_comes_to_a_dead_stop_around_a_still_leader() {
    for gait in [Gait::Fly, Gait::Walk, Gait::Hop(Span::new(0.1, 0.3))] {
        let rules = Rules { gait, min_speed: 0.0, speed: Span::new(2.5, 3.5), ..Rules::new(3.0, 0.7) };
        let mut flock = Flock::strewn(&rules, 50, Vec3::ZERO, 3.0);
        let goal = Vec3::X * 12.0;
        run(&mut flock, &rules, &led_to(goal), 1200);
        let settled = flock.placements(&rules, 1.0, TICK);
        run(&mut flock, &rules, &led_to(goal), 120);
        assert!(settled == flock.placements(&rules, 1.0, TICK), "{gait:?}");
        assert!(settled.iter().all(|member| member.position.distance(goal) < 4.5), "{gait:?}");
    }
}

#[test]
fn limits_walls_and_obstacles_hold_at_every_step() {
    let rules = Rules { max_turn: 2.0, bounds: Some(Bounds::Walls(cube(24.0))), ..Rules::new(5.0, 1.0) };
    let surroundings = Surroundings { obstacles: vec![Obstacle::sphere(Vec3::ZERO, 3.0)], ..led_to(Vec3::X * 9.0) };
    let mut flock = Flock::strewn(&rules, 60, Vec3::X * -8.0, 3.0);
    for _ in 0..600 {
        flock.step(&rules, &surroundings, TICK);
        for member in flock.members() {
            assert!(member.velocity.length() < 5.0001 && member.position.abs().max_element() <= 12.0);
            assert!(member.heading.cross(member.heading_before).length() <= 2.001 * TICK);
            assert!(member.position.length() > 2.9999);
        }
    }
    assert!(flock.members().iter().all(|member| member.position.x > 0.0), "some never got past");
}

#[test]
fn a_flier_banks_as_a_coordinated_turn_needs() {
    let rules = Rules { min_speed: 5.0, max_turn: 1.0, ..Rules::new(5.0, 1.0) };
    let mut flock = Flock::of(vec![Member::new(0, Vec3::ZERO, Vec3::Z * 5.0)]);
    run(&mut flock, &rules, &led_to(Vec3::new(500.0, 0.0, -500.0)), 80);
    let placement = flock.placements(&rules, 1.0, TICK)[0];
    let up = placement.rotation * Vec3::Y;
    let left = Vec3::Y.cross(placement.rotation * Vec3::Z);
    approx::assert_relative_eq!(up.dot(left) / up.y, 5.0 * 1.0 / 9.81, max_relative = 0.01);
}

#[test]
fn each_member_hops_to_its_own_height() {
    let rules = Rules { gait: Gait::Hop(Span::new(0.2, 0.6)), ..Rules::new(3.0, 0.7) };
    let mut flock = Flock::strewn(&rules, 10, Vec3::Y, 3.0);
    let mut peaks = [0.0_f32; 10];
    for _ in 0..120 {
        flock.step(&rules, &Surroundings::default(), TICK);
        for (peak, member) in peaks.iter_mut().zip(flock.placements(&rules, 0.5, TICK)) {
            assert!(member.position.y >= 1.0);
            *peak = peak.max(member.position.y - 1.0);
        }
    }
    (0..).zip(peaks).for_each(|(id, peak)| approx::assert_relative_eq!(peak, rules.traits(id).1, max_relative = 0.01));
    assert!(peaks.iter().any(|peak| (peak - peaks[0]).abs() > 0.1));
}

#[test]
fn scattering_and_threats_drive_members_off() {
    let rules = Rules { gait: Gait::Walk, min_speed: 0.0, ..Rules::new(3.0, 0.7) };
    let threat = Threat { position: Vec3::ZERO, radius: 6.0, weight: 1.0 };
    for surroundings in [
        Surroundings { scattering: true, ..led_to(Vec3::ZERO) },
        Surroundings { threats: vec![threat], ..led_to(Vec3::ZERO) },
    ] {
        let mut flock = Flock::strewn(&rules, 30, Vec3::ZERO, 2.0);
        run(&mut flock, &rules, &surroundings, 150);
        assert!(flock.members().iter().all(|member| member.position.length() > 4.0));
    }
}
