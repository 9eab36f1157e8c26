//! The learning curve: each generation's median and best score, and the best so far.

const LEFT: f64 = 70.0;
const TOP: f64 = 60.0;
const WIDTH: f64 = 620.0;
const HEIGHT: f64 = 290.0;

/// Round values within a range, about five of them.
fn marks(low: f64, high: f64) -> impl Iterator<Item = f64> {
    let power = libm::pow(10.0, libm::log10((high - low) / 5.0).floor());
    let step = [1.0, 2.0, 5.0].into_iter().find(|step| (high - low) / (step * power) <= 7.0).unwrap_or(10.0) * power;
    (0..9).map(move |k| ((low / step).ceil() + f64::from(k)) * step).take_while(move |mark| *mark <= high)
}

pub(super) fn svg(history: &[Vec<f64>], title: &str) -> String {
    let mut medians = Vec::new();
    let mut bests = Vec::new();
    let mut records = Vec::<f64>::new();
    for scores in history {
        let mut sorted = scores.clone();
        sorted.sort_by(f64::total_cmp);
        let best = sorted[sorted.len() - 1];
        medians.push(sorted[sorted.len() / 2]);
        bests.push(best);
        records.push(records.last().map_or(best, |record| record.max(best)));
    }
    let finite = medians.iter().chain(&bests).copied().filter(|score| score.is_finite());
    let (low, high) = finite.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), it| (low.min(it), high.max(it)));
    let (low, high) = if low < high {
        (low, high)
    } else if low == high {
        (low - 1.0, high + 1.0)
    } else {
        (0.0, 1.0)
    };
    let last = history.len().max(6) as f64;
    let x = |generation: f64| LEFT + WIDTH * (generation - 1.0) / (last - 1.0);
    let y = |score: f64| TOP + HEIGHT * (high - score) / (high - low);
    let label = |x: f64, y: f64, anchor: &str, text: &str| {
        format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{text}</text>"#)
    };
    let mut lines = vec![
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 400" font-family="sans-serif" font-size="13">"#
            .into(),
        r#"<rect width="720" height="400" fill="white"/>"#.into(),
        label(LEFT, 22.0, "start", &title.replace('&', "&amp;").replace('<', "&lt;")),
        label(LEFT + WIDTH / 2.0, TOP + HEIGHT + 40.0, "middle", "generation"),
        label(LEFT - 8.0, TOP - 15.0, "end", "score"),
    ];
    for mark in marks(low, high) {
        lines.push(format!(r##"<path d="M{LEFT} {:.1}h{WIDTH}" stroke="#e3e3e3"/>"##, y(mark)));
        lines.push(label(LEFT - 8.0, y(mark) + 4.0, "end", &(mark as f32 + 0.0).to_string()));
    }
    lines.extend(marks(1.0, last).map(|mark| label(x(mark), TOP + HEIGHT + 20.0, "middle", &format!("{mark:.0}"))));
    let series =
        [("median", "#9aa5b1", &medians), ("best of each", "#3b82c4", &bests), ("best so far", "#d9480f", &records)];
    for ((name, color, scores), place) in series.into_iter().zip([0.0, 110.0, 250.0]) {
        let points = scores.iter().zip(1..).filter(|(score, _)| score.is_finite());
        let points: Vec<String> = points.map(|(&score, k)| format!("{:.1},{:.1}", x(f64::from(k)), y(score))).collect();
        lines.push(format!(
            r#"<polyline points="{}" fill="none" stroke="{color}" stroke-width="2"/>"#,
            points.join(" ")
        ));
        lines.push(format!(r#"<path d="M{} 41h22" stroke="{color}" stroke-width="3"/>"#, LEFT + place));
        lines.push(label(LEFT + place + 28.0, 45.0, "start", name));
    }
    lines.join("\n") + "\n</svg>\n"
}
