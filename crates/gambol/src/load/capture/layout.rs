//! Which axes of an array make up one frame of one body, which is time, and which count samples or people.

use gambol_formats::capture::Array;

/// An axis that is not part of a frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Axis {
    pub length: usize,
    /// The step along it, in numbers.
    stride: usize,
    /// The step along it in frames, as it is in an array of translations beside this one.
    pub frame_stride: usize,
}

/// One reading of a shape.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Layout {
    /// Where each number of a frame lies, from the frame's start.
    offsets: Vec<usize>,
    pub time: Axis,
    /// Those that count samples or people, the outer first. There are at most two.
    pub groups: Vec<Axis>,
    /// Whether a frame's axes are the last, as nearly everyone has them, or come just before time, as MDM has them.
    pub is_usual: bool,
}

/// Frames looked at to judge a reading.
const SAMPLES: usize = 48;
/// An axis of up to this length, beside a longer one, counts people or samples and not frames.
const FEW: usize = 8;
/// Samples, people and time, with joints × 3 × 3.
const MOST_AXES: usize = 6;

impl Layout {
    /// Every reading of an array in which a frame has these axes. Axes of length 1 do not count.
    pub fn all(array: &Array, frame_shape: &[usize]) -> Vec<Self> {
        let shape: Vec<usize> = array.shape.iter().copied().filter(|&length| length != 1).collect();
        if shape.len() > MOST_AXES || shape.len() > frame_shape.len() + 3 {
            return Vec::new();
        }
        let mut assignments = vec![Vec::new()];
        for &wanted in frame_shape {
            let extend = |taken: Vec<usize>| -> Vec<Vec<usize>> {
                let free = (0..shape.len()).rev().filter(|axis| shape[*axis] == wanted && !taken.contains(axis));
                free.map(|axis| [&taken[..], &[axis]].concat()).collect()
            };
            assignments = assignments.into_iter().flat_map(extend).collect();
        }
        // A matrix's rows come just before its columns; otherwise each would be found again as its transpose.
        assignments.retain(|axes| axes.len() < 3 || axes[2] == axes[1] + 1);
        let mut layouts: Vec<Self> = assignments.iter().map(|axes| Self::new(&array.values, &shape, axes)).collect();
        layouts.sort_by_key(|layout| !layout.is_usual);
        layouts
    }

    fn new(values: &[f32], shape: &[usize], frame_axes: &[usize]) -> Self {
        let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>();
        let mut offsets = vec![0];
        for &axis in frame_axes {
            let along = |start: usize| (0..shape[axis]).map(move |index| start + index * stride(axis));
            offsets = offsets.into_iter().flat_map(along).collect();
        }
        let others: Vec<usize> = (0..shape.len()).filter(|axis| !frame_axes.contains(axis)).collect();
        let describe = |(place, &axis): (usize, &usize)| Axis {
            length: shape[axis],
            stride: stride(axis),
            frame_stride: others[place + 1..].iter().map(|&inner| shape[inner]).product(),
        };
        let mut groups: Vec<Axis> = others.iter().enumerate().map(describe).collect();
        let time = match time_among(values, &offsets, &groups) {
            Some(index) => groups.remove(index),
            None => Axis { length: 1, stride: 0, frame_stride: 0 },
        };
        let are_together = frame_axes.windows(2).all(|pair| pair[1] == pair[0] + 1);
        let after = shape.len() - 1 - frame_axes[frame_axes.len() - 1];
        let is_usual = are_together && (after == 0 || (after == 1 && time.stride == 1 && frame_axes.len() > 1));
        Self { offsets, time, groups, is_usual }
    }

    /// With a frame's first numbers moved to its end.
    pub fn leading_last(mut self, count: usize) -> Self {
        self.offsets.rotate_left(count);
        self
    }

    /// How many numbers a frame has.
    pub fn width(&self) -> usize {
        self.offsets.len()
    }

    /// Whether a group's axis lies inside time's, so that each frame holds all its members.
    pub fn is_within_frames(&self, group: &Axis) -> bool {
        group.stride < self.time.stride
    }

    /// One frame of the body at these indices along the groups.
    pub fn frame<'a>(&'a self, array: &'a Array, body: &[usize], frame: usize) -> impl Iterator<Item = f32> + 'a {
        let start: usize = self.groups.iter().zip(body).map(|(axis, index)| axis.stride * index).sum();
        self.offsets.iter().map(move |offset| array.values[start + frame * self.time.stride + offset])
    }

    /// Some frames of the first body, one after another, leaving out any of zeros alone unless all are.
    pub fn some_frames(&self, array: &Array) -> Vec<f32> {
        let spread = (0..self.time.length).step_by(self.time.length.div_ceil(SAMPLES));
        let real = spread.filter(|&frame| self.frame(array, &[], frame).any(|value| value != 0.0));
        let rows: Vec<f32> = real.flat_map(|frame| self.frame(array, &[], frame)).collect();
        if rows.is_empty() { vec![0.0; self.width()] } else { rows }
    }
}

/// Time is the long axis along which the numbers change least from one step to the next.
fn time_among(values: &[f32], offsets: &[usize], axes: &[Axis]) -> Option<usize> {
    let longest = (0..axes.len()).max_by_key(|&index| axes[index].length)?;
    let long: Vec<usize> = (0..axes.len()).filter(|&index| axes[index].length > FEW).collect();
    if long.len() < 2 {
        return Some(longest);
    }
    let change = |index: usize| {
        let Axis { length, stride, .. } = axes[index];
        let steps = length.min(SAMPLES) - 1;
        let starts = (0..steps).flat_map(|step| offsets.iter().map(move |offset| offset + step * stride));
        let changes = starts.map(|at| (values[at + stride] - values[at]).abs());
        // The median, as the step into padding is a large one.
        let mut changes: Vec<f32> = changes.filter(|&change| change > 0.0).collect();
        changes.sort_by(f32::total_cmp);
        // Copies of one motion do not change at all.
        changes.get(changes.len() / 2).copied().unwrap_or(f32::INFINITY)
    };
    let changes = long.into_iter().rev().map(|index| (index, change(index)));
    changes.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
}
