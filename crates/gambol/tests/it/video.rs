//! The solve of a capture, on landmarks that a known camera sees of a known walk. No network is needed.

use gambol::OpenOptions;
use gambol_motion::mocap::Motion;
use gambol_scene::Image;
use gambol_scene::numerics::Random;
use gambol_vision::landmarks::{
    ANKLE, COUNT, EAR, ELBOW, HEEL, HIP, INDEX, KNEE, Landmark, NOSE, PINKY, SHOULDER, Sighting, TOE, WRIST,
};
use gambol_vision::{Background, Crop, Frame, Take, solve};
use glam::{Quat, Vec2, Vec3};

use crate::corpus::repository;

const RATE: f64 = 30.0;
const SIZE: Vec2 = Vec2::new(1280.0, 720.0);
const FOCAL: f32 = 0.8;
const STATURE: f64 = 1.765;
const LIMBS: [(usize, &str); 6] =
    [(SHOULDER, "Arm"), (ELBOW, "ForeArm"), (WRIST, "Hand"), (HIP, "UpLeg"), (KNEE, "Leg"), (ANKLE, "Foot")];

/// The athlete's landmarks as it walks along +Z.
fn walk(times: &[f64]) -> Vec<[Vec3; COUNT]> {
    let text = "gambol 1\ntimeline seconds=30\nimport \"athlete.glb\" { clip walk file=\"walk.bvh\"; play walk; }";
    let scene = OpenOptions::new().folder(repository().join("examples/people")).parse(text).unwrap();
    let stage = scene.compile().unwrap();
    let mut player = stage.player().unwrap();
    let mut frames = Vec::new();
    for &time in times {
        player.seek(time).unwrap();
        let on = |name: &str, offset: Vec3| {
            let node = player.nodes().find(|node| node.name() == name).unwrap();
            let at = node.transform() * gambol::Point::new(offset.x, offset.y, offset.z);
            Vec3::new(at.x, at.y, at.z)
        };
        let mut points = [on("Head", Vec3::ZERO); COUNT];
        points[NOSE] = on("Head", Vec3::new(0.0, 0.0, 0.11));
        for (side, (name, sign)) in [("Left", 1.0), ("Right", -1.0)].into_iter().enumerate() {
            points[EAR + side] = on("Head", Vec3::X * 0.075 * sign);
            let ends = [
                (INDEX, "Hand", Vec3::new(0.09 * sign, 0.0, 0.025)),
                (PINKY, "Hand", Vec3::new(0.08 * sign, 0.0, -0.03)),
                (HEEL, "Foot", Vec3::new(0.0, -0.04, -0.045)),
                (TOE, "Foot", Vec3::new(0.0, -0.05, 0.155)),
            ];
            for (index, part, offset) in LIMBS.map(|(index, part)| (index, part, Vec3::ZERO)).into_iter().chain(ends) {
                points[index + side] = on(&format!("{name}{part}"), offset);
            }
        }
        frames.push(points);
    }
    frames
}

/// What the network would say, with its usual noise: 1.5 cm in the picture, and 5 cm in depth. The camera is 2.2 m up and
/// looks at the middle of the walk, from 50° round. Also gives the turn from the solved space to the walk's.
fn filmed(times: &[f64], walk: &[[Vec3; COUNT]]) -> (Take, Quat) {
    let travel = walk[walk.len() - 1][HIP].z;
    let heading = Quat::from_rotation_y(50_f32.to_radians());
    let distance = 4.0 + travel;
    let eye = heading * Vec3::new(0.0, 2.2, distance) + Vec3::Z * travel / 2.0;
    let camera_from_world = (heading * Quat::from_rotation_x(-(1.3 / distance).atan())).inverse();
    let mut random = Random::new(1);
    let mut frame = |(&time, points): (&f64, &[Vec3; COUNT])| {
        let points = points.map(|point| camera_from_world * (point - eye));
        let hips = points[HIP].midpoint(points[HIP + 1]);
        let network_from_camera = Quat::from_rotation_arc(hips.normalize(), Vec3::NEG_Z);
        let points = points.map(|point| {
            let noisy = point + Vec3::from_array([0.015, 0.015, 0.05].map(|size| size * random.normal() as f32));
            let pixel = SIZE / 2.0 + Vec2::new(noisy.x, -noisy.y) * FOCAL * SIZE.x / -point.z;
            Landmark {
                pixel,
                place: network_from_camera * (noisy - hips) * Vec3::new(1.0, -1.0, -1.0),
                visibility: 1.0,
                sharpness: 0.85,
            }
        });
        Frame { time, sighting: Some(Sighting { points, crop: Crop::upright(SIZE / 2.0, 300.0) }), shift: Vec2::ZERO }
    };
    (Take { size: SIZE, frames: times.iter().zip(walk).map(&mut frame).collect(), focal: FOCAL.into() }, heading)
}

fn even(frames: u32) -> Vec<f64> {
    (0..frames).map(|frame| f64::from(frame) / RATE).collect()
}

/// Films a walk at some times, spoils the take, and solves it. Gives the motion, the worst mean error of a frame's joints
/// about the hips, and the travel over the true one.
fn solved(times: &[f64], spoil: impl FnOnce(&mut Take)) -> (Motion, f32, f32) {
    let (mut take, heading) = filmed(times, &walk(times));
    spoil(&mut take);
    let truth = walk(&even((times[times.len() - 1] * RATE) as u32));
    let motion = solve(&take).motion(STATURE, RATE, truth.len());
    let paths = motion.world().0;
    let at = |frame: usize, side: usize, part: &str| {
        heading * paths[motion.index_of(&format!("{}{part}", ["Left", "Right"][side])).unwrap()][frame]
    };
    let hips = |frame: usize| at(frame, 0, "UpLeg").midpoint(at(frame, 1, "UpLeg"));
    let error = |(frame, points): (usize, &[Vec3; COUNT])| {
        // Heights are left as they are, so that the floor is judged too.
        let shift = (points[HIP].midpoint(points[HIP + 1]) - hips(frame)).with_y(0.0);
        let miss =
            |side: usize| LIMBS.map(|(index, part)| (at(frame, side, part) + shift).distance(points[index + side]));
        [miss(0), miss(1)].as_flattened().iter().sum::<f32>() / 12.0
    };
    let worst = truth.iter().enumerate().map(error).fold(0.0, f32::max);
    let travel = (hips(truth.len() - 1) - hips(0)).z / (truth[truth.len() - 1][HIP] - truth[0][HIP]).z;
    (motion, worst, travel)
}

#[test]
fn a_walk_comes_out_on_a_level_floor_with_its_travel_and_planted_feet() {
    // Long enough to be solved in two stretches.
    let (motion, worst, travel) = solved(&even(330), |_| {});
    assert!(worst < 0.06 && (travel - 1.0).abs() < 0.03, "{worst} {travel}");
    let array: Vec<f32> = {
        let paths = motion.world().0;
        let order =
            "Hips *UpLeg Spine *Leg Spine1 *Foot Spine2 *ToeBase Neck *Shoulder Head *Arm *ForeArm *Hand".split(' ');
        let sides = |name: &str| {
            name.strip_prefix('*').map_or(vec![name.to_owned()], |it| vec![format!("Left{it}"), format!("Right{it}")])
        };
        let joints: Vec<usize> = order.flat_map(sides).map(|name| motion.index_of(&name).unwrap()).collect();
        (0..motion.frame_count())
            .flat_map(|frame| joints.iter().map(move |&joint| (joint, frame)))
            .flat_map(|(joint, frame)| paths[joint][frame].to_array())
            .collect()
    };
    let scene = OpenOptions::new().rate(RATE).rig("smpl22").open_array(&array, &[motion.frame_count(), 22, 3]).unwrap();
    let report = gambol::Check::new().run(&scene).unwrap();
    assert!(report.faults().is_empty(), "{:?}", report.faults());
}

#[test]
fn legs_that_the_network_swaps_are_swapped_back() {
    let times = even(90);
    let stride =
        |frame: usize| walk(&times[frame..=frame]).iter().map(|it| it[ANKLE].distance(it[ANKLE + 1])).sum::<f32>();
    let widest = (30..60).max_by(|&a, &b| stride(a).total_cmp(&stride(b))).unwrap();
    let (_, worst, _) = solved(&times, |take| {
        for seen in take.frames[widest - 2..widest + 3].iter_mut().flat_map(|frame| &mut frame.sighting) {
            [KNEE, ANKLE, HEEL, TOE].into_iter().for_each(|left| seen.points.swap(left, left + 1));
        }
    });
    assert!(worst < 0.06, "{worst}");
}

#[test]
fn legs_that_leap_about_and_landmarks_that_are_vague_are_not_trusted() {
    let times = even(90);
    let (mut take, _) = filmed(&times, &walk(&times));
    for seen in take.frames[20..40].iter_mut().step_by(2).flat_map(|frame| &mut frame.sighting) {
        seen.points[ANKLE].pixel = seen.points[KNEE + 1].pixel;
    }
    for seen in take.frames[60..70].iter_mut().flat_map(|frame| &mut frame.sighting) {
        seen.points.iter_mut().for_each(|point| point.sharpness = 0.3);
    }
    let agreement = solve(&take).agreement;
    assert_eq!([10, 30, 50, 65, 80].map(|frame| agreement[frame] > 0.7), [true, false, true, false, true]);
}

#[test]
fn a_hand_that_is_held_as_low_as_the_feet_is_on_the_floor() {
    // Bent double at the hips, and with arms that hang.
    let times = even(45);
    let mut pose = walk(&[0.0])[0];
    let hips = pose[HIP].midpoint(pose[HIP + 1]);
    pose[..HIP].iter_mut().for_each(|point| *point = hips + Quat::from_rotation_x(2.2) * (*point - hips));
    for side in 0..2 {
        let shoulder = pose[SHOULDER + side];
        pose[WRIST + side] = shoulder.with_y(0.05);
        pose[ELBOW + side] = shoulder.midpoint(pose[WRIST + side]);
        [pose[INDEX + side], pose[PINKY + side]] = [pose[WRIST + side] + Vec3::new(0.0, -0.02, 0.09); 2];
    }
    let (mut take, _) = filmed(&times, &vec![pose; times.len()]);
    // The network takes such arms to reach towards the camera.
    for seen in take.frames.iter_mut().flat_map(|frame| &mut frame.sighting) {
        seen.points[ELBOW..WRIST].iter_mut().for_each(|point| point.place.z -= 0.2);
        seen.points[WRIST..HIP].iter_mut().for_each(|point| point.place.z -= 0.4);
    }
    let motion = solve(&take).motion(STATURE, RATE, times.len());
    let wrist = motion.world().0[motion.index_of("LeftHand").unwrap()][22];
    assert!(wrist.y < 0.13, "{wrist}");
}

#[test]
fn uneven_frames_a_brief_hiding_and_a_shaking_camera_leave_the_walk_as_it_is() {
    let times: Vec<f64> =
        even(120).into_iter().enumerate().filter(|(frame, _)| frame < &50 || frame % 3 != 0).map(|it| it.1).collect();
    let (_, worst, travel) = solved(&times, |take| {
        take.frames[20..25].iter_mut().for_each(|frame| frame.sighting = None);
        for frame in &mut take.frames {
            frame.shift = Vec2::from_angle(5.0 * frame.time as f32) * 15.0;
            frame.sighting.iter_mut().flat_map(|seen| &mut seen.points).for_each(|point| point.pixel += frame.shift);
        }
    });
    assert!(worst < 0.06 && (travel - 1.0).abs() < 0.05, "{worst} {travel}");
}

#[test]
fn a_jump_down_from_a_ledge_keeps_its_height() {
    const LEDGE: f32 = 1.2;
    // The walk stops while the body falls, from 2 s on.
    let flight = (2.0 * f64::from(LEDGE) / 9.81).sqrt();
    let times = even(120);
    let fallen = |time: f64| (time - 2.0).clamp(0.0, flight);
    let mut points = walk(&times.iter().map(|&time| time - fallen(time)).collect::<Vec<_>>());
    for (points, &time) in points.iter_mut().zip(&times) {
        let offset = Vec3::new(0.0, LEDGE - (4.905 * fallen(time) * fallen(time)) as f32, 1.2 * fallen(time) as f32);
        points.iter_mut().for_each(|point| *point += offset);
    }
    let motion = solve(&filmed(&times, &points).0).motion(STATURE, RATE, times.len());
    let hips = &motion.world().0[motion.index_of("LeftUpLeg").unwrap()];
    for frame in [10, 50, 90, 115] {
        assert!((hips[frame].y - points[frame][HIP].y).abs() < 0.15, "{frame}: {}", hips[frame].y);
    }
}

/// The shift that is measured over a second, in a room whose only marks are upright stripes and perhaps a patterned
/// rug. Someone in a patterned coat walks by at 3 pixels a frame.
fn shift_in_a_bare_room(has_rug: bool, pan: f32) -> Vec2 {
    let pattern = |x: f32, y: f32| 0.3 * (x / 7.0).sin() * (y / 7.0).sin();
    let mut background = Background::default();
    let shifts = (0..=30).map(|frame| {
        let pixel = |k: u32| {
            let (x, y) = ((k % 384) as f32 - pan * frame as f32, (k / 384) as f32);
            let across_coat = x - 40.0 - 3.0 * frame as f32;
            let grey = match () {
                () if (0.0..60.0).contains(&across_coat) && y < 150.0 => pattern(across_coat, y),
                () if has_rug && y > 120.0 => pattern(x, y),
                () => 0.05 * (x / 9.0).sin(),
            };
            [(255.0 * (0.5 + grey)) as u8; 4]
        };
        let pixels = (0..384 * 216).map(pixel).collect();
        let picture = Image { name: String::new(), width: 384, height: 216, pixels, encoded: None };
        background.shift(&picture, f64::from(frame) / RATE, None)
    });
    shifts.collect::<Vec<_>>()[30]
}

#[test]
fn a_passer_by_is_not_taken_for_a_moving_camera() {
    assert_eq!(shift_in_a_bare_room(false, 0.0), Vec2::ZERO);
    let panned = shift_in_a_bare_room(true, -1.0);
    assert!(panned.distance(Vec2::new(-30.0, 0.0)) < 1.0, "{panned}");
}
