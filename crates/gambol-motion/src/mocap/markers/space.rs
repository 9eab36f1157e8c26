//! Finds a recording's unit and up axis, and brings its markers to metres with Y up.
//!
//! A C3D file's only word on its axes is which one to draw upwards. Libraries write +Y there whatever the data, and
//! Qualisys writes the opposite sign, so it is believed where it is not Y and the markers do not contradict it.

use gambol_scene::{Aabb, Diagnostic};
use glam::{Mat3, Vec3};

use super::Subject;
use crate::mocap::Up;
use crate::mocap::axes::unit_of;
use crate::mocap::path::{centre, distance, mean, quantile, zip};

/// A plane is the floor if the lowest marker stays within this share of the body's size of it...
const FLOOR_BAND: f32 = 0.12;
/// ...in this share of the frames.
const MOSTLY: f32 = 0.8;
/// Without labels, an axis with a floor is up unless the markers spread this many times further along another.
const FLOOR_WEIGHT: f32 = 3.0;
/// The metres from the pelvis to the feet that a person may have.
const HUMAN_LEG: std::ops::Range<f32> = 0.15..2.0;

/// What is said of a recording's space.
pub(super) struct Stated {
    pub by_user: Option<Up>,
    pub screen_up: Option<Up>,
    pub metres_per_unit: Option<f32>,
}

/// A box around a subject in each frame that shows most of its markers.
fn boxes(subject: &Subject) -> Vec<Aabb> {
    let frames = 0..subject.paths.first().map_or(0, Vec::len);
    let cloud = |frame: usize| subject.paths.iter().map(move |path| path[frame]).filter(|point| point.is_finite());
    let most = frames.clone().map(|frame| cloud(frame).count()).max().unwrap_or(0);
    frames.filter(|&frame| most >= 3 && 2 * cloud(frame).count() > most).map(|frame| Aabb::of(cloud(frame))).collect()
}

/// From a subject's feet to its pelvis: the mean vector, and the usual distance.
fn stance(subject: &Subject) -> Option<(Vec3, f32)> {
    let middle = |places: &[&str]| {
        let first_seen = |side: &str| {
            let paths = subject.paths_where(|it| it.side == side && places.contains(&it.place));
            paths.into_iter().max_by_key(|path| path.iter().filter(|point| point.is_finite()).count())
        };
        centre(&[first_seen("Left")?, first_seen("Right")?])
    };
    let (top, bottom) = (middle(&["asis", "hip", "trochanter"])?, middle(&["ankle", "ankle centre", "heel"])?);
    Some((mean(zip(&top, &bottom, |top, bottom| top - bottom))?, distance(&top, &bottom)))
}

/// Whether the toes point clearly against the way that the left hip and the right one say is forwards.
fn is_mirrored(subject: &Subject) -> bool {
    let at = |side: &str, places: &[&str]| {
        subject.paths_where(|it| it.side == side && places.contains(&it.place)).into_iter().next()
    };
    let agreement = || {
        let [left, right] = ["Left", "Right"].map(|side| at(side, &["asis", "hip", "trochanter"]));
        let (left, right) = left.zip(right)?;
        let (heel, toe) = at("Left", &["heel"]).zip(at("Left", &["toe"]))?;
        let cosine =
            |f: usize| (left[f] - right[f]).cross(left[f] - heel[f]).normalize().dot((toe[f] - heel[f]).normalize());
        quantile((0..left.len()).map(cosine).filter(|cosine| cosine.is_finite()), MOSTLY)
    };
    agreement().is_some_and(|cosine| cosine < -0.5)
}

pub(super) fn stand_up(
    subjects: &mut [Subject],
    stated: Stated,
    remarks: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let boxes: Vec<Aabb> = subjects.iter().flat_map(boxes).collect();
    let size = mean(boxes.iter().map(|aabb| aabb.size())).ok_or_else(|| {
        Diagnostic::error("no frame shows three markers, which is the least that a rigid segment needs")
    })?;
    let stances: Vec<(Vec3, f32)> = subjects.iter().filter_map(stance).collect();
    let up = match stated.by_user {
        Some(up) => up,
        None => {
            let (up, rival) = up_axis(&boxes, size, mean(stances.iter().map(|it| it.0)), stated.screen_up);
            if let Some(rival) = rival {
                let doubt = Diagnostic::warning(format!("took {up} as up, but it could be {rival}"));
                remarks.push(doubt.with_help(format!("if it is, give --up {}", rival.to_string().to_lowercase())));
            }
            up
        }
    };
    let leg = stances.first().map(|it| it.1);
    let (unit, guess) = leg.and_then(unit_of).or(unit_of(0.5 * size.max_element())).unwrap_or(("metres", 1.0));
    let metres_per_unit = stated.metres_per_unit.unwrap_or(guess);
    if let Some(leg) = leg.map(|leg| leg * metres_per_unit).filter(|leg| !HUMAN_LEG.contains(leg)) {
        let doubt = Diagnostic::warning(format!("in the file's unit the legs are {leg:.4} m long"));
        remarks.push(doubt.with_help(format!("if the numbers are in {unit}, correct the unit in the file")));
    }
    let mut ours_from_theirs = up.to_y() * metres_per_unit;
    if subjects.iter().all(is_mirrored) {
        ours_from_theirs = Mat3::from_diagonal(Vec3::new(1.0, 1.0, -1.0)) * ours_from_theirs;
        let mirrored = Diagnostic::warning(
            "the left markers are on the right of the feet's direction, so the axes were taken as left-handed",
        );
        remarks.push(mirrored.with_help("if they are not, the labels have left and right exchanged"));
    }
    for point in subjects.iter_mut().flat_map(|subject| &mut subject.paths).flatten() {
        *point = ours_from_theirs * *point;
    }
    let unit = if stated.metres_per_unit.is_some() { String::new() } else { format!(" and the unit as {unit}") };
    remarks.push(Diagnostic::note(format!("took {up} as up{unit}; the skeleton is in metres with Y up")));
    Ok(())
}

/// The up axis, and any close rival.
fn up_axis(boxes: &[Aabb], size: Vec3, stance: Option<Vec3>, screen_up: Option<Up>) -> (Up, Option<Up>) {
    let has_floor = |axis: usize| {
        quantile(boxes.iter().map(|aabb| aabb.min[axis].abs()), MOSTLY) < Some(FLOOR_BAND * size.max_element())
    };
    let along = |axis: usize| Up::nearest(Vec3::AXES[axis]);
    let screen =
        (0..3).find(|&axis| screen_up.is_some_and(|up| up == along(axis) || up == Up::nearest(-Vec3::AXES[axis])));
    let screen = screen.filter(|&axis| axis != 1);
    let Some(stance) = stance else {
        let weighed =
            Vec3::from_array([0, 1, 2].map(|axis| size[axis] * if has_floor(axis) { FLOOR_WEIGHT } else { 1.0 }));
        let axis = screen.unwrap_or(weighed.max_position());
        // A recording centred on its body is taken to be the right way up.
        let above = mean(boxes.iter().map(|aabb| aabb.center())).map_or(1.0, |centre| centre[axis] + 0.25 * size[axis]);
        let up = Up::nearest(Vec3::AXES[axis] * above.signum());
        // It may as well hang under its origin, as an arm does from its shoulder.
        // A file's screen axes are often a library's default, so markers that stand twice as tall on another floor cast doubt.
        let tallest = size.max_position();
        let is_taller = has_floor(tallest) && size[tallest] > 2.0 * size[axis];
        return (up, (above < 0.0).then_some(along(axis)).or(is_taller.then_some(along(tallest))));
    };
    let standing = stance.abs().max_position();
    // Nobody takes X as up, so a body along it lies on whatever floor there is.
    let lying_on = [2, 1].into_iter().find(|&axis| axis != standing && has_floor(axis));
    match (screen.filter(|&axis| axis != standing), lying_on) {
        (Some(axis), _) if has_floor(axis) => (along(axis), has_floor(standing).then_some(Up::nearest(stance))),
        (Some(axis), _) => (Up::nearest(stance), Some(along(axis))),
        (None, Some(axis)) if standing == 0 => (along(axis), has_floor(standing).then_some(Up::nearest(stance))),
        (None, floor) => (Up::nearest(stance), floor.filter(|_| !has_floor(standing)).map(along)),
    }
}
