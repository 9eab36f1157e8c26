//! Opening a file for its joints' paths alone.

use std::path::Path;

use gambol_formats::{Files, files};

use crate::inspect::{Take, are_landmarks, are_people};
use crate::{Message, OpenOptions, Result, Trajectories};

impl OpenOptions {
    /// Reads the paths of the joints in every clip of a file. Those of a joint array are read as they are, for every
    /// sample of a batch, which is far quicker than opening it as a scene.
    pub fn open_trajectories(&self, path: impl AsRef<Path>) -> Result<Trajectories> {
        let path = path.as_ref();
        if let Some(trajectories) = self.unfitted(path)? {
            return Ok(trajectories);
        }
        let scene = self.open(path)?;
        let mut trajectories = Trajectories::of(&scene)?;
        trajectories.messages.splice(..0, scene.messages);
        Ok(Trajectories { file: Some(path.to_owned()), ..trajectories })
    }

    /// The joints of an array whose axes are known; `None` for any other file, and where a body model gives them.
    fn unfitted(&self, path: &Path) -> Result<Option<Trajectories>> {
        if self.capture.body_model.is_some() {
            return Ok(None);
        }
        let mut files = if self.confine { Files::confined_to([path]) } else { Files::default() };
        let Some(samples) = self.capture.samples(&mut files, path)? else { return Ok(None) };
        let is_batch = samples.len() > 1;
        let mut takes = Vec::new();
        let mut messages: Vec<Message> = files.take_messages().into_iter().map(Message).collect();
        for (index, sample) in samples.into_iter().enumerate() {
            let sample = sample.map_err(|fault| fault.in_file(path))?;
            if !are_people(&sample.joint_data) || !are_landmarks(&sample.joint_data) {
                return Ok(None);
            }
            let summary = sample.summary().filter(|_| index == 0);
            for message in sample.remarks.into_iter().chain(summary).map(|remark| Message(remark.in_file(path))) {
                if !messages.contains(&message) {
                    messages.push(message);
                }
            }
            takes.extend(Take::of_people(&files::stem(path), is_batch.then_some(index), sample.joint_data));
        }
        Ok(Some(Trajectories { takes, file: Some(path.to_owned()), inputs: files.inputs().to_vec(), messages }))
    }
}
