"""Usage: sound.py GAMBOL SCENE. Checks sound against ffmpeg and against the Doppler formula.

It fails if a video's sound strays from the WAV file's, if a sound file is read otherwise than ffmpeg reads it, if a
damaged one is not refused, or if a passing tone has the wrong pitch.
SCENE is at 30 frames a second, and lasts over 100 frames."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float64]

RATE, FPS = 48000, 30
FRAME = RATE // FPS
SPEED_OF_SOUND = 343.0
#: The share of its pitch by which a passing tone may be off.
MOST_PITCH_ERROR = 0.005
#: Decibels by which a lossy track must stand above its error.
LEAST_CLARITY = 20.0
#: Rounding to 16 bits costs half a step, and another decoder's own rounding may cost as much again.
MOST_SAMPLE_ERROR = 1 / 32768
CODECS = ["u8", "s16le", "s24le", "s32le", "f32le", "f64le", "alaw", "mulaw"]
#: File names, and how ffmpeg is to save each.
SAVED = {
    **{f"{codec}.wav": f"-c:a pcm_{codec}" for codec in CODECS},
    "mono.wav": "-ac 1",
    "rf64.wav": "-rf64 always",
    "broadcast.wav": "-write_bext 1 -metadata title=odd",
    "adpcm.wav": "-c:a adpcm_ms",
    **{f"sound.{kind}": "-vn" for kind in ["mp3", "ogg", "opus", "flac", "aiff", "m4a"]},
}


def run(*words: object) -> bytes:
    return subprocess.run([str(word) for word in words], check=True, stdout=subprocess.PIPE).stdout


def probe(path: Path, stream: str, entry: str) -> float:
    """The first value that ffprobe gives."""
    listed = run("ffprobe", "-v", "error", "-select_streams", stream, "-show_entries", entry, "-of", "csv=p=0", path)
    return float(listed.split()[0].strip(b","))


def decode(path: Path) -> Samples:
    """Samples x 2, with one channel in both if the file has only one."""
    channels = int(probe(path, "a", "stream=channels"))
    raw = run("ffmpeg", "-v", "error", "-i", path, "-vn", "-f", "f32le", "-")
    return np.frombuffer(raw, np.float32).reshape(-1, channels) * np.ones(2)


def compare(video: Path, expected: Samples) -> bool:
    found = decode(video)
    size = 2 * max(len(found), len(expected))
    spectra = [np.fft.rfft(each.sum(axis=1), size) for each in (found, expected)]
    lag = (int(np.fft.irfft(spectra[0] * spectra[1].conj()).argmax()) + size // 2) % size - size // 2
    aligned = np.roll(found, -lag, axis=0)[: len(expected)]
    error = np.sum((aligned - expected[: len(aligned)]) ** 2)
    clarity = 10 * np.log10(np.sum(expected**2) / max(error, 1e-9))
    heard_at, seen_at = (probe(video, stream, "frame=best_effort_timestamp_time") for stream in "av")
    late = lag + round((heard_at - seen_at) * RATE)
    extra = len(found) - len(expected)
    print(f"{video.name}: {late} samples late, {extra} longer, {clarity:.1f} dB above its error")
    return bool(max(abs(late), abs(extra)) < FRAME and clarity > LEAST_CLARITY)


def check_videos(gambol: str, scene: str, folder: Path) -> list[bool]:
    def render(name: str, *flags: str) -> Path:
        run(gambol, "render", scene, "--size", "64x36", *flags, "-o", folder / name)
        return folder / name

    whole = decode(render("whole.wav"))
    passed = [compare(render(f"whole.{kind}"), whole) for kind in ["mp4", "webm", "mov", "mkv", "avi", "m4v", "ogv"]]
    passed.append(compare(render("range.mp4", "--frames", "37..100"), whole[37 * FRAME : 100 * FRAME]))
    for frames in ["0..37", f"37..{len(whole) // FRAME}"]:
        render("parts/%04d.png", "--frames", frames)
    run(gambol, "join", *sorted(folder.glob("parts/*.png")), "--fps", FPS, "-o", folder / "joined.mp4")
    return [*passed, compare(folder / "joined.mp4", whole)]


def heard(gambol: str, text: str, output: Path) -> Samples:
    scene = output.with_suffix(".kdl")
    scene.write_text(f"gambol 1\n{text}")
    run(gambol, "render", scene, "-o", output)
    return decode(output)


def check_reading(gambol: str, folder: Path, name: str) -> bool:
    run("ffmpeg", "-v", "error", "-i", folder / "whole.wav", *SAVED[name].split(), folder / name)
    expected = decode(folder / name)
    found = heard(gambol, f'sound file="{name}"', folder / "read.wav")
    error = np.abs(found[: len(expected)] - expected).max()
    print(f"{name}: read to within {error * 32768:.2f} steps of 16 bits")
    return bool(error <= MOST_SAMPLE_ERROR)


def check_damage(gambol: str, folder: Path, name: str, is_cut: bool) -> bool:
    """Cuts a saved file in half, or overwrites its middle."""
    whole = (folder / name).read_bytes()
    middle = len(whole) // 2
    (folder / f"bad-{name}").write_bytes(whole[:middle] + (b"" if is_cut else bytes(900) + whole[middle + 900 :]))
    (folder / "bad.kdl").write_text(f'gambol 1\nsound file="bad-{name}"')
    done = subprocess.run([gambol, "pose", folder / "bad.kdl"], capture_output=True, text=True)
    print(f"{name}, {'cut' if is_cut else 'damaged'}: {done.stderr.splitlines()[:1]}")
    return done.returncode == 1 and "bad.kdl:2" in done.stderr


def check_doppler(gambol: str, folder: Path) -> bool:
    """A tone passes at 30 m/s, 5 m off. Its pitch is the rate of the phase of the analytic signal, over each 10 ms."""
    text = 'timeline seconds=4; marker kind=microphone; box x="30 * (t - 2)" z=-5 { sound tone=440 near=4; }'
    passed = True
    heard(gambol, text, folder / "passing.wav")
    run(gambol, "render", folder / "passing.kdl", "--size", "64x36", "-o", folder / "passing.mp4")
    for name in ["passing.wav", "passing.mp4"]:
        spectrum = np.fft.fft(decode(folder / name).sum(axis=1))
        spectrum[len(spectrum) // 2 :] = 0
        phase = np.unwrap(np.angle(np.fft.ifft(spectrum)))
        emitted = np.arange(0.2, 3.5, 0.01)
        along = 30 * (emitted - 2)
        distance = np.hypot(along, 5)
        middle = np.round((emitted + distance / SPEED_OF_SOUND) * RATE).astype(int)
        half = RATE // 200
        pitch = (phase[middle + half] - phase[middle - half]) / (2 * np.pi) * RATE / (2 * half)
        error = np.abs(pitch / 440 * (1 + 30 * along / distance / SPEED_OF_SOUND) - 1).max()
        print(f"{name}: the pitch is within {error:.4%} of the closed form's")
        passed &= bool(error <= MOST_PITCH_ERROR)
    return passed


def main(gambol: str, scene: str) -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        passed = check_videos(gambol, scene, folder)
        passed += [check_reading(gambol, folder, name) for name in SAVED]
        passed += [check_damage(gambol, folder, f"sound.{kind}", True) for kind in ["ogg", "opus", "flac", "m4a"]]
        passed += [check_damage(gambol, folder, f"sound.{kind}", False) for kind in ["ogg", "flac", "mp3"]]
        passed.append(check_doppler(gambol, folder))
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2]))
