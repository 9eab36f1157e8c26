//! Whether picture files are one whole run of frames, by the numbers in their names and the stamps that rendering left.
//!
//! What the files prove to be wrong is an error. What may be meant, such as every second frame, is a warning.

use std::path::{Path, PathBuf};

use gambol_formats::video::Stamp;
use gambol_scene::Diagnostic;

const AS_GIVEN: &str = "to join exactly these in this order, use --as-given";

/// A file with a number in its name.
struct Frame<'a> {
    path: &'a Path,
    number: u64,
    digits: usize,
}

/// The files in the order of their numbers, and any warnings.
pub(super) fn arrange(paths: &[PathBuf]) -> Result<(Vec<PathBuf>, Vec<Diagnostic>), Diagnostic> {
    let mut warnings = Vec::new();
    let (places, mut frames): (Vec<usize>, Vec<Frame>) = numbered(paths).into_iter().unzip();
    if frames.len() < 2 {
        return Ok((paths.to_vec(), warnings));
    }
    if let Some(stray) = (0..paths.len()).find(|place| places.binary_search(place).is_err()) {
        let text = "this has no frame number, unlike the others, and is joined where it was given";
        warnings.push(Diagnostic::warning(text).in_file(&paths[stray]));
    }
    if is_sorted_as_text(&frames) {
        frames.sort_by_key(|frame| frame.number);
    }
    let mut arranged = paths.to_vec();
    for (&place, frame) in places.iter().zip(&frames) {
        arranged[place] = frame.path.to_owned();
    }

    // No wildcard names a file twice, so that is a frame held on purpose.
    frames.dedup_by_key(|frame| frame.path);
    let step = constant_step(&frames)?;
    let count = check_one_render(&frames, &mut warnings)?;
    if step > 1 {
        warnings.push(Diagnostic::warning(format!("the frames are {step} apart, and those between them are left out")));
    } else {
        check_ends(&frames, count, &mut warnings)?;
    }
    Ok((arranged, warnings))
}

/// The files that have numbers, each with its place among all. The number is the one part in which all paths differ,
/// as in `0007_cam2.png` or `0007/color.png`, or else the last digits of each.
fn numbered(paths: &[PathBuf]) -> Vec<(usize, Frame<'_>)> {
    let is_digit = |c: char| c.is_ascii_digit();
    let stems: Vec<String> = paths.iter().map(|path| path.with_extension("").to_string_lossy().into_owned()).collect();
    let mut ending = stems.first().map_or("", String::as_str);
    for stem in &stems {
        while !stem.ends_with(ending) {
            ending = &ending[ending.ceil_char_boundary(1)..];
        }
    }
    // Digits that all the numbers end in belong to them.
    let ending = ending.trim_start_matches(is_digit);
    let mut frames = Vec::new();
    for (place, (path, stem)) in paths.iter().zip(&stems).enumerate() {
        let head = &stem[..stem.len() - ending.len()];
        let digits = &head[head.trim_end_matches(is_digit).len()..];
        if let Ok(number) = digits.parse() {
            frames.push((place, Frame { path, number, digits: digits.len() }));
        }
    }
    frames
}

/// A shell puts 10 before 2. In any locale it keeps numbers of one length in order, which a reversal does not.
fn is_sorted_as_text(frames: &[Frame]) -> bool {
    let mut by_length: Vec<&Frame> = frames.iter().collect();
    by_length.sort_by_key(|frame| frame.digits);
    by_length.windows(2).all(|pair| pair[0].digits < pair[1].digits || pair[0].number <= pair[1].number)
}

/// How far apart the numbers are, forwards or backwards.
fn constant_step(frames: &[Frame]) -> Result<u64, Diagnostic> {
    let step = |pair: &[Frame]| i128::from(pair[1].number) - i128::from(pair[0].number);
    // The least step is the usual one. Two frames alone show no stride, only a gap.
    let least = frames.windows(2).map(step).filter(|&step| step != 0).min_by_key(|step| step.abs()).unwrap_or(1);
    let usual = if frames.len() > 2 { least } else { least.signum() };
    let Some(pair) = frames.windows(2).find(|pair| step(pair) != usual) else { return Ok(usual.unsigned_abs() as u64) };
    let (before, after) = (pair[0].number, pair[1].number);
    let is_listed_twice = |frame: &Frame| frames.iter().filter(|other| other.number == frame.number).count() > 1;
    let is_gap = after > before && !frames.iter().any(|frame| frame.number == before + 1);
    let help = if is_listed_twice(&pair[1]) {
        format!("there is more than one frame {after}: remove those of the earlier render")
    } else if is_gap {
        let next = frames.iter().map(|frame| frame.number).filter(|&number| number > before).min().unwrap_or(after);
        format!("render what is missing, with --frames {}..{next}", before + 1)
    } else {
        "give the frames in the order of their numbers".to_owned()
    };
    Err(Diagnostic::error(format!("frame {after} comes after frame {before}"))
        .in_file(pair[1].path)
        .with_help(format!("{help}; {AS_GIVEN}")))
}

/// Refuses frames of several renders. Returns how many frames the scene has, if the files say.
fn check_one_render(frames: &[Frame], warnings: &mut Vec<Diagnostic>) -> Result<Option<u64>, Diagnostic> {
    // A file that has been renumbered was put there on purpose.
    let stamp_of = |frame: &Frame| Stamp::read(frame.path).filter(|stamp| stamp.frame == frame.number);
    let stamps: Vec<Option<Stamp>> = frames.iter().map(stamp_of).collect();
    let stamped = || frames.iter().zip(&stamps).filter_map(|(frame, stamp)| Some((frame, (*stamp)?)));
    let Some((first_frame, first)) = stamped().next() else { return Ok(None) };
    let others: Vec<&Frame> = stamped().filter(|(_, stamp)| stamp.render != first.render).map(|it| it.0).collect();
    if let Some(other) = others.first() {
        let text = format!(
            "{} of the {} frames, this among them, are from another render than frame {}, with other inputs or settings",
            others.len(),
            frames.len(),
            first_frame.number
        );
        let help = format!("remove the stale frames, or render them again; {AS_GIVEN}");
        return Err(Diagnostic::error(text).in_file(other.path).with_help(help));
    }
    if let Some(place) = stamps.iter().position(Option::is_none) {
        let text = format!("unlike frame {}, this does not say which render it is from", first_frame.number);
        warnings.push(Diagnostic::warning(text).in_file(frames[place].path).with_help("it may be a stale frame"));
    }
    Ok(Some(first.count))
}

/// Looks for a first or a last part that was never rendered.
fn check_ends(frames: &[Frame], count: Option<u64>, warnings: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
    let numbers = || frames.iter().map(|frame| frame.number);
    let first = numbers().min().unwrap_or(0);
    let last = numbers().max().unwrap_or(0);
    // Many programs and people count from 1.
    if first > 1 {
        let text = format!("the first frame is number {first}");
        if count.is_some() {
            let help = format!("render what is missing, with --frames 0..{first}; {AS_GIVEN}");
            return Err(Diagnostic::error(text).with_help(help));
        }
        warnings.push(Diagnostic::warning(text).with_help("are the frames before it missing?"));
    }
    if let Some(count) = count.filter(|&count| first > 0 || last.saturating_add(1) < count) {
        warnings.push(Diagnostic::warning(format!(
            "these are frames {first} to {last}, and the scene has frames 0 to {}",
            count.saturating_sub(1)
        )));
    }
    Ok(())
}
