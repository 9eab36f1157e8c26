//! Reading video: against what was written, and against ffmpeg.

use std::fs;
use std::path::Path;
use std::process::Command;

use gambol_formats::footage::Footage;
use gambol_formats::video::{Format, Reel};
use gambol_scene::Image;

const RED: [u8; 4] = [220, 30, 40, 255];

fn read(path: &Path) -> (Option<Vec<f64>>, Vec<Image>) {
    let footage = Footage::open(path).unwrap();
    (footage.times, footage.pictures.map(Result::unwrap).collect())
}

fn refusal(path: &Path) -> String {
    let read = Footage::open(path).and_then(|footage| footage.pictures.collect::<Result<Vec<_>, _>>());
    read.expect_err("it was read").message().to_owned()
}

/// Twelve frames of rising grey, with a red block in the top left corner.
fn write(path: &Path) {
    let reel = Reel { width: 64, height: 32, rate: 24.0, frames: 0..12, is_transparent: false };
    let format = Format::of(path).unwrap();
    let mut sink = format.create(path, &[], &reel).unwrap();
    for grey in (0..12).map(|frame| 20 * frame) {
        let pixel = |k: usize| if k % 64 < 16 && k / 64 < 16 { RED } else { [grey, grey, grey, 255] };
        sink.push(format.pack(&reel, &(0..64 * 32).map(pixel).collect::<Vec<_>>())).unwrap();
    }
    sink.finish().unwrap();
}

fn is_near(a: [u8; 4], b: [u8; 4]) -> bool {
    a.into_iter().zip(b).all(|(a, b)| a.abs_diff(b) <= 4)
}

#[test]
fn a_video_and_a_folder_give_the_frames_that_were_written() {
    let scratch = tempfile::tempdir().unwrap();
    write(&scratch.path().join("take.mp4"));
    write(&scratch.path().join("frames/shot2_%d.png"));
    fs::write(scratch.path().join("frames/._shot2_0.png"), "a resource fork").unwrap();
    for name in ["take.mp4", "frames"] {
        let (times, pictures) = read(&scratch.path().join(name));
        assert_eq!(times, (name != "frames").then(|| (0..12).map(|frame| f64::from(frame) / 24.0).collect()));
        assert_eq!(pictures.len(), 12);
        for (picture, grey) in pictures.iter().zip((0..).step_by(20)) {
            assert!(is_near(picture.pixels[0], RED) && is_near(picture.pixels[64 * 32 - 1], [grey, grey, grey, 255]));
        }
    }
}

#[test]
fn a_video_that_is_cut_short_says_so() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("take.mp4");
    write(&path);
    let whole = fs::read(&path).unwrap();
    fs::write(&path, &whole[..whole.len() - 5]).unwrap();
    assert_eq!(refusal(&path), "the video is damaged: it is cut short at 0.5 s");
    fs::write(&path, &whole[..100]).unwrap();
    assert!(refusal(&path).contains("no index"));
}

fn run(folder: &Path, line: &str) -> Vec<u8> {
    let mut words = line.split_whitespace();
    let done =
        Command::new(words.next().unwrap()).args(["-v", "error"]).args(words).current_dir(folder).output().unwrap();
    assert!(done.status.success(), "{line}: {}", String::from_utf8_lossy(&done.stderr));
    done.stdout
}

#[test]
#[ignore = "needs ffmpeg"]
fn peer_ffmpeg_shows_the_same_pictures_at_the_same_times() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    run(
        folder,
        "ffmpeg -f lavfi -i testsrc2=size=162x94:duration=2 -f lavfi -i sine=duration=2 -vf gblur=sigma=3 -pix_fmt yuv420p plain.mp4",
    );
    let mut names = vec!["plain.mp4".to_owned()];
    for recipe in [
        "-i plain.mp4 -vf select=mod(n*n\\,7) -vsync vfr uneven.mp4",
        "-ss 0.7 -i plain.mp4 -c copy trimmed.mp4",
        "-i plain.mp4 -c:v copy -c:a pcm_s16le -timecode 01:00:00:00 quicktime.mov",
        "-i plain.mp4 -pix_fmt yuvj420p full-range.mp4",
        "-i plain.mp4 -vf scale=out_color_matrix=bt709 -colorspace bt709 -pix_fmt yuv422p10le deep.mov",
        "-i plain.mp4 -pix_fmt yuv444p whole-colour.mp4",
        "-i plain.mp4 -c copy -movflags frag_keyframe+empty_moov fragmented.mp4",
        "-i uneven.mp4 -vsync vfr -deadline realtime -an uneven.webm",
    ] {
        run(folder, &format!("ffmpeg {recipe}"));
        names.push(recipe.rsplit(' ').next().unwrap().to_owned());
    }
    let plain = fs::read(folder.join("plain.mp4")).unwrap();
    let matrix = plain.windows(4).rposition(|it| it == b"moov").unwrap();
    let matrix = matrix + plain[matrix..].windows(4).position(|it| it == b"tkhd").unwrap() + 44;
    for (number, signs) in [[0, 1, -1, 0], [-1, 0, 0, -1], [0, -1, 1, 0], [-1, 0, 0, 1]].into_iter().enumerate() {
        let mut turned = plain.clone();
        for (sign, word) in signs.into_iter().zip([0, 1, 3, 4]) {
            turned[matrix + 4 * word..][..4].copy_from_slice(&i32::to_be_bytes(sign << 16));
        }
        names.push(format!("turned-{number}.mp4"));
        fs::write(folder.join(&names[names.len() - 1]), turned).unwrap();
    }

    for name in names {
        let (times, pictures) = read(&folder.join(&name));
        let listed = run(
            folder,
            &format!("ffprobe -select_streams v -show_entries frame=pts_time -of default=nw=1:nk=1 {name}"),
        );
        let theirs: Vec<f64> = String::from_utf8(listed).unwrap().lines().map(|line| line.parse().unwrap()).collect();
        let times = times.unwrap();
        assert_eq!([times.len(), pictures.len()], [theirs.len(); 2], "{name}");
        assert!(times.iter().zip(&theirs).all(|(ours, time)| (ours - (time - theirs[0])).abs() < 1e-5), "{name}");
        let theirs = run(folder, &format!("ffmpeg -i {name} -vsync passthrough -f rawvideo -pix_fmt rgba -"));
        let ours = pictures.iter().flat_map(|picture| picture.pixels.as_flattened());
        let difference = ours.zip(&theirs).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / theirs.len() as f64;
        assert!(difference < 1.5, "{name}: {difference}");
    }
}
