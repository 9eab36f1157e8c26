//! Frame rates, which files state only to a few digits or not at all.

use gambol_scene::Track;

/// The rate of a frame time: the nearest whole or NTSC rate if that is within 0.15%, and else as it is.
pub fn from_frame_time(seconds: f64) -> f64 {
    let rate = 1.0 / seconds;
    let usual = [rate.round(), 24_000.0 / 1001.0, 30_000.0 / 1001.0, 60_000.0 / 1001.0, 120_000.0 / 1001.0];
    let nearest = usual.into_iter().min_by(|a, b| (a - rate).abs().total_cmp(&(b - rate).abs()));
    nearest.filter(|nearest| (nearest - rate).abs() < 0.0015 * rate).unwrap_or(rate)
}

/// The rate at which a clip was sampled, if the keys of its densest track lie on the frames of a
/// plausible one. Sparse keys set by hand show none.
pub(crate) fn from_keys(tracks: &[Track]) -> Option<f64> {
    let times = &tracks.iter().max_by_key(|track| track.keys.times.len())?.keys.times;
    let gaps = times.windows(2).map(|pair| f64::from(pair[1] - pair[0]));
    // The last gap is often cut short by the clip's end.
    let shortest = gaps.take(times.len().checked_sub(2)?).min_by(f64::total_cmp)?;
    let elapsed = |time: f32| f64::from(time - times[0]);
    let on_frames = &times[..times.len() - 1];
    let span = elapsed(*on_frames.last()?);
    let rate = from_frame_time(span / (span / shortest).round());
    let fits = on_frames.iter().all(|&time| (elapsed(time) * rate - (elapsed(time) * rate).round()).abs() < 0.1);
    (fits && (12.0..=1000.0).contains(&rate)).then_some(rate)
}

#[cfg(test)]
mod tests {
    use gambol_scene::{Channel, Graph, Keys, Node};

    use super::*;

    #[test]
    fn rounded_frame_times_give_the_rate_that_was_meant() {
        assert_eq!([0.0333, 0.008_333, 0.041_667, 0.4].map(from_frame_time), [30.0, 120.0, 24.0, 2.5]);
        assert_eq!(from_frame_time(0.033_367), 30_000.0 / 1001.0);
    }

    #[test]
    fn keys_show_a_rate_only_when_they_lie_on_frames() {
        let rate = |times: &[f32]| {
            let node = Graph::default().add(None, Node::default());
            from_keys(&[Track { node, channel: Channel::Weights, keys: Keys::linear(times, times) }])
        };
        assert_eq!(rate(&[0.0, 1.0, 2.0, 5.0, 9.0, 9.3].map(|frame| frame / 24.0)), Some(24.0));
        assert_eq!(rate(&[0.0, 1.0, 2.0, 3.0]), None);
        assert_eq!(rate(&[0.0, 0.02, 0.05, 0.083, 0.2]), None);
        assert_eq!(rate(&[0.0]), None);
    }
}
