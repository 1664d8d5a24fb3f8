//! A loop's score by tick.

use loope_invoke::loops::LoopRecord;
use maud::{Markup, html};

/// The chart's own units, and the margins around its plot.
const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 240.0;
const MARGIN: f64 = 24.0;
/// The width of a digit in the largest size that labels have.
const DIGIT: f64 = 13.0;
/// Up to here no score has been thinned out, so a gap is a tick without one.
const ALL_KEPT: u64 = 499;

/// With the fewest digits that show how far apart the `scores` are.
fn labels(scores: [f64; 3]) -> [String; 3] {
    let [low, _, high] = scores;
    let is_plain = scores.iter().all(|it| *it == 0.0 || (1e-6..1e12).contains(&it.abs()));
    let with = |digits: usize| {
        scores.map(|it| if is_plain { format!("{it:.digits$}") } else { format!("{it:.digits$e}") })
    };
    let is_near = |(label, score): (&String, &f64)| {
        label
            .parse::<f64>()
            .is_ok_and(|shown| (shown - score).abs() <= (high / 2.0 - low / 2.0) / 100.0)
    };
    (0..17)
        .map(with)
        .find(|labels| labels.iter().zip(&scores).all(is_near))
        .unwrap_or_else(|| with(17))
}

pub(super) fn chart(record: &LoopRecord) -> Markup {
    let (points, last) = (&record.scores, record.iteration_count);
    if points.is_empty() {
        return html! { p.muted.padded { "No tick has been scored yet." } };
    }
    let scores = || points.iter().map(|point| point.score);
    let (low, high) = (scores().fold(f64::MAX, f64::min), scores().fold(f64::MIN, f64::max));
    let lines = [low, low.midpoint(high), high];
    let labels = labels(lines);
    let left = MARGIN + DIGIT * labels.iter().map(String::len).max().unwrap_or(0) as f64;
    let share = |value: f64, from: f64, to: f64| {
        Some((value - from) / (to - from)).filter(|share| share.is_finite()).unwrap_or(0.5)
    };
    let x =
        |tick: u64| (left + share(tick as f64, 0.0, last as f64) * (WIDTH - left - MARGIN)).round();
    let y = |score: f64| {
        (HEIGHT - 2.5 * MARGIN - share(score, low, high) * (HEIGHT - 3.5 * MARGIN)).round()
    };
    let steps =
        points.iter().filter(|point| point.kept).enumerate().map(|(nth, point)| match nth {
            0 => format!("M{} {}", x(point.tick), y(point.score)),
            _ => format!("H{}V{}", x(point.tick), y(point.score)),
        });
    let mut best: String = steps.collect();
    if !best.is_empty() {
        best += &format!("H{}", x(last));
    }
    let first_known =
        if last <= ALL_KEPT { 1 } else { record.history.first().map_or(last, |it| it.tick) };
    let unscored =
        (first_known..=last).filter(|tick| points.iter().all(|point| point.tick != *tick));
    let radius = if points.len() > 120 { 2 } else { 4 };
    html! {
        svg.chart viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label="Score by tick" {
            @for (score, label) in lines.iter().zip(&labels).take(if low == high { 1 } else { 3 }) {
                line.grid x1=(left) x2=(WIDTH - MARGIN) y1=(y(*score)) y2=(y(*score)) {}
                text.score x=(left - 12.0) y=(y(*score) + 4.0) text-anchor="end" { (label) }
            }
            @for tick in (0..=last).step_by(last as usize / 12 + 1) {
                text x=(x(tick)) y=(HEIGHT - 8.0) text-anchor="middle" { @if tick == 0 { "base" } @else { (tick) } }
            }
            path.best d=(best) {}
            @for point in points {
                @let outcome = if point.kept { "kept" } else { "reverted" };
                circle.(outcome) cx=(x(point.tick)) cy=(y(point.score)) r=(radius) {
                    title { "Tick " (point.tick) ": " (point.score) ", " (outcome) }
                }
            }
            @for tick in unscored {
                path.unscored d={ "M" (x(tick) - 4.0) " " (HEIGHT - 2.0 * MARGIN) "l8 8m0 -8l-8 8" } { title { "Tick " (tick) ": no score" } }
            }
        }
    }
}

#[test]
fn labels_differ_where_their_scores_do() {
    for (low, high, wanted) in [
        (12_300_001.0, 12_300_005.0, "12300001 12300003 12300005"),
        (0.001_21, 0.001_23, "0.00121 0.00122 0.00123"),
        (3204.1875, 3204.1875, "3204.1875 3204.1875 3204.1875"),
        (1e20, 3e20, "1e20 2e20 3e20"),
    ] {
        assert_eq!(labels([low, f64::midpoint(low, high), high]).join(" "), wanted);
    }
}
