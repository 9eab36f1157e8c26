//! Reads an ASF skeleton or an AMC motion, with what the user says of it.

use std::path::Path;

use gambol_formats::{Files, acclaim, files};

use super::{Fitted, Hints, upright};

impl Hints {
    pub(super) fn read_acclaim(&self, files: &mut Files, path: &Path, bytes: &[u8]) -> Fitted {
        self.chosen_people(vec![()])?;
        let mut scene = match files::extension(path).as_str() {
            "asf" => acclaim::read_skeleton(files, path, bytes)?,
            _ => acclaim::read_motion(files, path, bytes, self.rate_or(None)?)?,
        };
        let remark = upright::settle(&mut scene, self.up_axis()?);
        Ok((scene, Vec::from_iter(remark)))
    }
}
