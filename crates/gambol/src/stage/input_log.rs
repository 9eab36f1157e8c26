//! Live input as text: what was pressed or set, and on which tick, so that a run can be played again exactly.

use std::fmt;
use std::path::{Path, PathBuf};

use gambol_formats::Files;
use gambol_scene::Diagnostic;
use glam::DVec3;

use super::{Command, Player, Scene, Signal, Stage, key_press, settable};
use crate::Result;
use crate::error::Optionally;

const HEADER: &str = "gambol-input";
const VERSION: &str = "1";

#[derive(Clone, Debug, PartialEq)]
enum Input {
    Press(String),
    Set(String, f64),
    Reset,
    /// As [`Signal::Impulse`], with the path of its node.
    Impulse {
        path: String,
        point: DVec3,
        impulse: DVec3,
    },
    /// As [`Signal::Shove`], with the path of its node.
    Shove {
        path: String,
        force: DVec3,
        seconds: f64,
    },
}

/// What a [`Player`] was given while it played. It displays as the text that [`InputLog::open`] reads:
///
/// ```text
/// gambol-input 1
/// ticks 60
/// 120 press space
/// 185 set speed 2.5
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct InputLog {
    /// Ticks a second.
    rate: f64,
    /// Each with its tick and its line.
    entries: Vec<(u64, Input, usize)>,
    file: Option<PathBuf>,
}

impl InputLog {
    /// Reads a log from a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let log = Self::read(&Files::default().read_own_text(path)?).map_err(|fault| fault.in_file(path))?;
        Ok(Self { file: Some(path.to_owned()), ..log })
    }

    /// Writes it to a file, whole or not at all.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(gambol_formats::output::write(path.as_ref(), &[], self.to_string().as_bytes())?)
    }

    fn read(text: &str) -> std::result::Result<Self, Diagnostic> {
        let mut rate = None;
        let mut entries = Vec::new();
        let mut begun = false;
        let mut offset = 0;
        for (line, number) in text.split_inclusive('\n').zip(1..) {
            let span = offset..offset + line.trim_end().len();
            offset += line.len();
            let fault = |message: String| Diagnostic::error(message).at_span(text, span.clone());
            let finite = |word: &str| {
                gambol_formats::text::number(word).ok_or_else(|| fault(format!("\"{word}\" is not a number")))
            };
            let numbers_and_path = |name: &str, count: usize, words: &[&str]| {
                let path = words.get(count).ok_or_else(|| fault(format!("{name} takes {count} numbers and a path")))?;
                let numbers: std::result::Result<Vec<f64>, _> =
                    words[..count].iter().map(|word| finite(word)).collect();
                // A path may hold spaces, so it is all the rest of the line.
                let path = line[gambol_formats::text::span_of(line, path).start..].trim_end_matches(['\r', '\n']);
                numbers.map(|numbers| (numbers, path.to_owned()))
            };
            match (
                begun,
                rate,
                &line.split_whitespace().take_while(|word| !word.starts_with("//")).collect::<Vec<_>>()[..],
            ) {
                (_, _, []) => {}
                (false, _, [HEADER, VERSION]) => begun = true,
                (false, _, [HEADER, other]) => {
                    return Err(fault(format!("this log is of version {other}, and only {VERSION} can be read")));
                }
                (false, ..) => return Err(fault(format!("an input log starts with \"{HEADER} {VERSION}\""))),
                (_, None, ["ticks", ticks]) => rate = Some(finite(ticks)?),
                (_, None, _) => return Err(fault("expected the ticks a second, such as \"ticks 60\"".to_owned())),
                (_, _, [tick, words @ ..]) => {
                    let tick = tick.parse().ok().filter(|&tick: &u64| tick > 0);
                    let tick =
                        tick.ok_or_else(|| fault("a line starts with its tick, a whole number from 1".into()))?;
                    let input = match words {
                        ["press", key] => Input::Press((*key).to_owned()),
                        ["set", name, value] => Input::Set((*name).to_owned(), finite(value)?),
                        ["reset"] => Input::Reset,
                        ["impulse", rest @ ..] => {
                            let (numbers, path) = numbers_and_path("impulse", 6, rest)?;
                            let [point, impulse] = [&numbers[..3], &numbers[3..]].map(DVec3::from_slice);
                            Input::Impulse { path, point, impulse }
                        }
                        ["shove", rest @ ..] => {
                            let (numbers, path) = numbers_and_path("shove", 4, rest)?;
                            Input::Shove { path, force: DVec3::from_slice(&numbers), seconds: numbers[3] }
                        }
                        _ => {
                            return Err(fault(
                                "expected \"press KEY\", \"set NAME NUMBER\", \"reset\", an impulse or a shove".into(),
                            ));
                        }
                    };
                    entries.push((tick, input, number));
                }
            }
        }
        let missing = || Diagnostic::error(format!("an input log starts with \"{HEADER} {VERSION}\" and \"ticks N\""));
        entries.sort_by_key(|entry| entry.0);
        Ok(Self { rate: rate.ok_or_else(missing)?, entries, file: None })
    }

    /// What it asks of a stage, in order of tick.
    pub(crate) fn commands(&self, stage: &Stage) -> std::result::Result<Vec<(u64, Command)>, Diagnostic> {
        let in_file = |fault: Diagnostic| fault.maybe_in_file(self.file.as_ref());
        if self.rate != stage.tick_rate {
            let theirs = self.rate;
            let ours = stage.tick_rate;
            return Err(in_file(Diagnostic::error(format!(
                "the log has {theirs} ticks a second, and the scene {ours}"
            ))));
        }
        let entry = |(tick, input, line): &(u64, Input, usize)| {
            Ok((*tick, input.command(stage).map_err(|fault| in_file(fault.at(format!("line {line}"))))?))
        };
        self.entries.iter().map(entry).collect()
    }

    /// As much of it as an edited scene can still take, at the same times.
    #[cfg(feature = "view")]
    pub(crate) fn commands_that_fit(&self, stage: &Stage) -> Vec<(u64, Command)> {
        let retimed = |tick: u64| ((tick as f64 * stage.tick_rate / self.rate).round() as u64).max(1);
        self.entries.iter().filter_map(|(tick, input, _)| Some((retimed(*tick), input.command(stage).ok()?))).collect()
    }
}

impl Input {
    fn command(&self, stage: &Stage) -> std::result::Result<Command, Diagnostic> {
        let node = |path: &str| {
            let id = stage.paths().find(&stage.content.graph, path)?;
            Ok::<_, Diagnostic>(stage.hierarchy.index_of(id).expect("a stage's hierarchy holds all its nodes"))
        };
        Ok(match *self {
            Self::Press(ref key) => key_press(&stage.keys(), key)?,
            Self::Set(ref name, value) => Command::Set(settable(&stage.variables, name)?, value),
            Self::Reset => Command::Reset,
            Self::Impulse { ref path, point, impulse } => {
                Command::Signal(Signal::Impulse { node: node(path)?, point, impulse })
            }
            Self::Shove { ref path, force, seconds } => {
                Command::Signal(Signal::Shove { node: node(path)?, force, seconds })
            }
        })
    }
}

impl std::str::FromStr for InputLog {
    type Err = crate::Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self::read(text)?)
    }
}

impl fmt::Display for InputLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER} {VERSION}\nticks {}", self.rate)?;
        let words = |vector: DVec3| format!("{} {} {}", vector.x, vector.y, vector.z);
        self.entries.iter().try_for_each(|(tick, input, _)| match input {
            Input::Press(key) => writeln!(f, "{tick} press {key}"),
            Input::Set(name, value) => writeln!(f, "{tick} set {name} {value}"),
            Input::Reset => writeln!(f, "{tick} reset"),
            Input::Impulse { path, point, impulse } => {
                writeln!(f, "{tick} impulse {} {} {path}", words(*point), words(*impulse))
            }
            Input::Shove { path, force, seconds } => writeln!(f, "{tick} shove {} {seconds} {path}", words(*force)),
        })
    }
}

impl Player<'_> {
    /// The keys pressed, the variables set and the pushes given so far, with any that the scene replays.
    pub fn input_log(&self) -> InputLog {
        let input = |command: &Command| match command {
            Command::Set(slot, value) => Some(Input::Set(self.stage.variables[slot - 1].name.clone(), *value)),
            &Command::Signal(Signal::Impulse { node, point, impulse }) => {
                Some(Input::Impulse { path: self.stage.path(node), point, impulse })
            }
            &Command::Signal(Signal::Shove { node, force, seconds }) => {
                Some(Input::Shove { path: self.stage.path(node), force, seconds })
            }
            Command::Signal(Signal::Key(key)) => Some(Input::Press(key.clone())),
            // Only events send the others, and they send them again when the log is replayed.
            Command::Signal(_) => None,
            Command::Reset => Some(Input::Reset),
        };
        let inputs = self.log.iter().filter_map(|(tick, command)| Some((*tick, input(command)?)));
        let entries = inputs.zip(3..).map(|((tick, input), line)| (tick, input, line)).collect();
        InputLog { rate: self.stage.tick_rate, entries, file: None }
    }
}

impl Scene {
    /// Gives every player of this scene the logged input, on the same ticks. Compiling checks that it fits.
    pub fn replay(&mut self, log: InputLog) {
        self.inputs.extend(log.file.iter().filter_map(|file| file.canonicalize().ok()));
        self.script.replayed = Some(log);
    }
}
