//! A sample's people, brought into metres with Y up, and an account of what was assumed.

use gambol_motion::mocap::smpl::Poses;
use gambol_motion::mocap::to_smpl::Parameters;
use gambol_motion::mocap::{Axes, BodyPaths, Floor, Form, JointData, Motion, Path, Up};
use gambol_scene::{Diagnostic, Severity};

use super::array::Reading;
use super::positions::{self, Picture};
use super::takes::{Source, Take};
use super::timeline::Timeline;
use super::{Outcome, Sample, Unfitted, poses, scene_of};

/// In metres. A leg outside this is a small child's, or else in a unit that only looks like a usual one.
const ADULT_LEG: std::ops::Range<f32> = 0.5..1.15;

/// One person, in the file's own space.
struct Person {
    joints: Vec<(String, Path)>,
    /// For rotations, which need no fitting.
    posed: Option<(Poses, Motion)>,
}

/// What is left to do for the people of a [`Sample`].
pub(super) struct Humans {
    /// For each person, their skeleton if it came with rotations.
    posed: Vec<Option<Motion>>,
    /// For each person, if all of them came with rotations.
    pub parameters: Vec<Parameters>,
    pub summary: String,
}

impl Humans {
    pub fn fit(self, joint_data: &[JointData], name: &str, remarks: &mut Vec<Diagnostic>) -> gambol_scene::Scene {
        let mut worst: Option<f32> = None;
        let mut fit = |data: &JointData| {
            let body = BodyPaths::in_turn([data.names.iter().zip(&data.paths)]);
            let (motion, residual) = body.fit(data.rate);
            worst = Some(residual.mean.max(worst.unwrap_or(0.0)));
            motion
        };
        let motions = self.posed.into_iter().zip(joint_data).map(|(posed, data)| posed.unwrap_or_else(|| fit(data)));
        let content = scene_of(motions.collect(), name);
        let error = worst.map(|error| format!("; the fitted joints are {:.1} mm off on average", error * 1e3));
        remarks.push(Diagnostic::note(self.summary + &error.unwrap_or_default()));
        content
    }
}

impl Reading<'_> {
    fn person(&self, take: &Take, timeline: &Timeline, rate: f64, remarks: &mut Vec<Diagnostic>) -> Outcome<Person> {
        let has_gaps = self.results.has_gaps;
        let Some(encoding) = take.source.identity.encoding else {
            return Ok(Person { joints: positions::paths(take, timeline, has_gaps, remarks)?, posed: None });
        };
        let poses = poses::poses(take, encoding, timeline, self.hints, has_gaps, remarks)?;
        remarks.extend(poses::check_speed(&poses, rate, is_in_camera(take.source)));
        let motion = poses::on_body(&poses, rate);
        let joints = motion.joints.iter().map(|joint| joint.name.clone()).zip(motion.world().0).collect();
        Ok(Person { joints, posed: Some((poses, motion)) })
    }

    pub fn humans(&self, takes: &[Take], timeline: &Timeline, mut remarks: Vec<Diagnostic>) -> Outcome<Sample> {
        let source = takes[0].source;
        let (rate, is_rate_stated) = self.rate(source)?;
        let people = takes.iter().map(|take| self.person(take, timeline, rate, &mut remarks));
        let people: Vec<Person> = people.collect::<Outcome<_>>()?;
        let everyone =
            BodyPaths::in_turn(people.iter().map(|person| person.joints.iter().map(|(name, path)| (name, path))));
        if everyone.leg_length() < 1e-6 {
            return Err(Diagnostic::error(
                "the hips, knees and ankles are all in one place, so there is no body to fit",
            ));
        }
        let picture = Picture::of(&everyone).filter(|_| source.identity.form() == Form::Positions);
        let doubts = takes.iter().filter_map(|take| take.source.identity.doubt.clone());
        for doubt in picture.iter().map(Picture::remark).chain(doubts) {
            if doubt.severity() == Severity::Error {
                return Err(doubt);
            }
            remarks.push(doubt);
        }
        remarks.extend(positions::check_pelvis(&everyone));
        let axes = self.axes(source, &everyone, picture.is_some(), &mut remarks)?;
        for Take { source, .. } in takes {
            remarks.extend(source.record.left_unread(
                &source.entry,
                source.identity.layout.time.length,
                !axes.is_centred,
            ));
        }
        let floor = match source.identity.form() {
            _ if axes.is_centred || picture.is_some() => Floor::Absent,
            _ if is_in_camera(source) => Floor::Absent,
            _ if source.record.maker().is_some_and(|maker| maker.lacks_floor) => Floor::Elsewhere,
            Form::Features(.., floor) => floor,
            _ => Floor::Unstated,
        };
        let mut summary = self.summary(source, &people, timeline.frames);
        let shown_rate = (rate * 1e3).round() / 1e3;
        let advice = if is_rate_stated { "" } else { " (--rate changes it)" };
        summary += &format!(" at {shown_rate} frames a second{advice}");
        summary += &match (&people[0].posed, axes.unit.unwrap_or("no usual unit")) {
            (Some(_), _) if self.hints.body_model.is_some() => format!(", with {} up", axes.up),
            (Some((poses, _)), _) if poses.betas.iter().any(|&beta| beta != 0.0) => format!(
                ", with {} up, on an average body, whose feet may be 10 cm from its own (--body-model gives its shape)",
                axes.up
            ),
            (Some(_), _) => format!(", with {} up, on an average body", axes.up),
            (None, unit) => {
                format!(", in {unit} with {} up{}", axes.up, if axes.left_handed { ", left-handed" } else { "" })
            }
        };
        let parameters = people.iter().zip(takes).map(|(person, take)| {
            let poses = person.posed.as_ref()?.0.clone();
            let gender = take.source.record.gender();
            Some(Parameters { rest: poses.model.rest_joints(), poses, up: axes.up, rate, gender })
        });
        let parameters = parameters.collect::<Option<_>>().unwrap_or_default();
        let mut posed = Vec::new();
        let mut joint_data = Vec::new();
        for mut person in people {
            let has_hands_on_wrists = person.stand_up(&axes, &mut remarks);
            let (poses, motion) = person.posed.unzip();
            // Fingers that are all at zero only fill the layout, and would outweigh the body in a mean over joints.
            if poses.as_ref().is_some_and(Poses::has_blank_fingers) {
                person.joints.retain(|(name, _)| !name.contains("Hand") || name.ends_with("Hand"));
            }
            let has_shape = poses.as_ref().is_some_and(|poses| poses.betas.iter().any(|&beta| beta != 0.0));
            let data = JointData {
                is_mirrored: axes.left_handed,
                lacks_shape: has_shape && self.hints.body_model.is_none(),
                has_hands_on_wrists,
                skipped: timeline.first,
                ..JointData::of_landmarks(person.joints, rate, floor)
            };
            if let Some(poses) = poses.filter(|_| axes.up == Up::Y && floor == Floor::Unstated) {
                remarks.extend(poses::check_anchor(&poses, &data));
            }
            posed.push(motion);
            joint_data.push(data);
        }
        Ok(Sample { joint_data, remarks, unfitted: Unfitted::Humans(Humans { posed, parameters, summary }) })
    }

    /// The space that all of a sample's people share.
    fn axes(
        &self,
        source: &Source,
        body: &BodyPaths,
        is_picture: bool,
        remarks: &mut Vec<Diagnostic>,
    ) -> Outcome<Axes> {
        let form = source.identity.form();
        let makers: Vec<Up> =
            source.record.maker().iter().flat_map(|maker| maker.ups).filter_map(|up| Up::parse(up)).collect();
        let usual =
            if makers.is_empty() { source.identity.preset.map_or(&[Up::Y][..], |rig| rig.ups) } else { &makers };
        let is_standard = self.sidecar.is_some_and(|sidecar| sidecar.standard_axes);
        let by_file = source.record.up().map(super::parse_up).transpose()?.or(is_standard.then_some(Up::Y));
        let by_definition = match (form, &makers[..]) {
            (Form::Features(..), _) => source.identity.preset.map(|rig| rig.ups[0]),
            _ if is_picture => Some(Up::NEG_Y),
            (_, &[only]) => Some(only),
            _ => None,
        };
        let mut axes = Axes::of(body, usual);
        let stated = by_file.or(by_definition);
        match (self.hints.up_axis()?.filter(|_| !self.hints.is_reference || stated.is_none()), stated) {
            (Some(up), _) => axes.up = up,
            (None, Some(up)) => {
                // People turn a program's results, and keep its keys.
                if axes.up != up && axes.rival.is_none() && !matches!(form, Form::Features(..)) {
                    remarks.push(up.doubt(axes.up));
                }
                axes.up = up;
            }
            (None, None) => remarks.extend(axes.rival.map(|rival| axes.up.doubt(rival))),
        }
        if axes.left_handed && source.identity.encoding.is_none() {
            let doubt = "took the space as left-handed and mirrored it, but the left and right joints could be swapped";
            remarks
                .push(Diagnostic::warning(doubt).with_help("if they are, the body now travels the other way along Z"));
        }
        let leg = body.leg_length();
        if let Some(metres) = source.record.metres_per_unit().filter(|_| source.identity.encoding.is_none()) {
            axes = axes.with_unit(metres);
        }
        if source.identity.encoding.is_some() {
            axes.left_handed = false;
        } else if is_picture {
            axes = axes.with_average_size(leg);
        } else if axes.unit.is_none() {
            remarks.push(Diagnostic::warning(format!(
                "legs {leg:.3} long are in no usual unit, so the body was scaled to an average one"
            )));
        } else if !ADULT_LEG.contains(&(leg * axes.metres_per_unit)) && form == Form::Positions {
            let leg = leg * axes.metres_per_unit;
            remarks.push(Diagnostic::warning(format!("the legs come out {leg:.2} m long, so the unit may be another")));
        }
        Ok(axes)
    }

    /// As in "took the array as 60 frames of SMPL (24 joints)".
    fn summary(&self, source: &Source, people: &[Person], frames: usize) -> String {
        let identity = &source.identity;
        let what = match (&people[0].posed, identity.encoding, identity.form()) {
            (Some((poses, _)), Some(encoding), _) => {
                format!("{} {encoding} poses{}", poses.model, if poses.has_fingers() { " with fingers" } else { "" })
            }
            (.., Form::Features(width, ..)) => format!("{} ({width} features, by their positions)", identity.title()),
            _ => format!("{} ({} joints)", identity.title(), identity.landmarks.len()),
        };
        let file = source
            .record
            .maker()
            .map_or("the array".to_owned(), |maker| format!("the file, in {}'s layout,", maker.title));
        let who = if people.len() > 1 { format!("{} people in ", people.len()) } else { String::new() };
        format!("took {file} as {who}{frames} frame{} of {what}", if frames == 1 { "" } else { "s" })
    }
}

fn is_in_camera(source: &Source) -> bool {
    source.record.maker().is_some_and(|maker| maker.ups == ["-y"])
}

impl Person {
    /// Returns whether the file has its hands on its wrists.
    fn stand_up(&mut self, axes: &Axes, remarks: &mut Vec<Diagnostic>) -> bool {
        /// Metres within which one joint is a copy of another.
        const SAME_PLACE: f32 = 0.002;
        if let Some((poses, motion)) = &mut self.posed {
            motion.stand_up(axes.up, !poses.translations.is_empty());
            self.joints.iter_mut().zip(motion.world().0).for_each(|(joint, path)| joint.1 = path);
            return false;
        }
        let ours_from_theirs = axes.ours_from_theirs();
        self.joints.iter_mut().flat_map(|(_, path)| path).for_each(|point| *point = ours_from_theirs * *point);
        let strays = gambol_motion::mocap::stray_details(&self.joints);
        let path = |name: String| self.joints.iter().find(|joint| joint.0 == name).map(|joint| &joint.1);
        let is_on_wrist = |side: &str| {
            let paths = path(format!("{side}HandMiddle1")).zip(path(format!("{side}Hand")));
            paths.is_some_and(|(hand, wrist)| hand.iter().zip(wrist).all(|(a, b)| a.distance(*b) < SAME_PLACE))
        };
        let has_hands_on_wrists = is_on_wrist("Left") && is_on_wrist("Right");
        if strays.iter().any(|name| name.contains("Hand") && name.ends_with('2')) {
            remarks.push(Diagnostic::warning("some fingers are not where a hand has them, and were left out"));
        } else if has_hands_on_wrists {
            remarks.push(Diagnostic::note("the two hand joints only repeat the wrists, and were left out"));
        }
        self.joints.retain(|(name, _)| !strays.contains(name));
        has_hands_on_wrists
    }
}
