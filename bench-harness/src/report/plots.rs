use super::table::Column;
use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use serde::Serialize;
use std::ops::Range;
use std::path::Path;

/// One line of a plot.
#[derive(Clone, Debug, Serialize)]
pub struct Series {
    /// Whose line it is.
    pub column: Column,
    /// `(x, y)`.
    pub points: Vec<(f64, f64)>,
}

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

const FONT: &str = "sans-serif";

/// From a palette that stays distinct for colour-blind readers.
fn colour(column: Column) -> RGBColor {
    match column {
        Column::Shardwheel | Column::Unpinned | Column::FixedPool => RGBColor(0, 114, 178),
        Column::Spinning
        | Column::Pinned
        | Column::Sleep
        | Column::FreeFunctions
        | Column::Mimalloc => RGBColor(86, 180, 233),
        Column::Heap | Column::BTreeMap => RGBColor(213, 94, 0),
        Column::Tokio | Column::TokioAlt | Column::DelayQueue => RGBColor(0, 158, 115),
        Column::Executor => RGBColor(230, 159, 0),
        Column::ForkJoin => RGBColor(204, 121, 167),
        Column::SlackOnlyHeap => RGBColor(240, 190, 160),
        Column::Netty | Column::Nexus => RGBColor(90, 90, 90),
    }
}

fn canvas(path: &Path, width: u32) -> Result<Area<'_>> {
    let area = SVGBackend::new(path, (width, 420)).into_drawing_area();
    area.fill(&WHITE)?;
    Ok(area)
}

fn extent(series: &[Series], pick: impl Fn(&(f64, f64)) -> f64) -> Range<f64> {
    let values = series.iter().flat_map(|line| line.points.iter().map(&pick));
    values.fold(f64::MAX..f64::MIN, |range, value| range.start.min(value)..range.end.max(value))
}

/// A group of bars for each number of producers.
pub(super) fn throughput(path: &Path, series: &[Series]) -> Result<()> {
    let area = canvas(path, 860)?;
    let groups: Vec<f64> = series.iter().take(1).flat_map(|s| &s.points).map(|p| p.0).collect();
    let rate = |nanos: f64| 1e3 / nanos;
    let top = 1.3 * rate(extent(series, |point| point.1).start);
    let mut chart = ChartBuilder::on(&area)
        .caption("Cancel + schedule with 1,000,000 timers live (higher is better)", (FONT, 22))
        .margin(14)
        .margin_right(150)
        .x_label_area_size(44)
        .y_label_area_size(56)
        .build_cartesian_2d(-0.5..groups.len() as f64 - 0.5, 0.0..top)?;
    let group_name = |x: &f64| match groups.get(x.round() as usize) {
        Some(producers) if x.fract() == 0.0 => producers.to_string(),
        _ => String::new(),
    };
    let mut mesh = chart.configure_mesh();
    mesh.disable_x_mesh().max_light_lines(0).label_style((FONT, 15)).x_labels(groups.len() + 1);
    mesh.x_label_formatter(&group_name).y_label_formatter(&|y| format!("{y:.0}"));
    mesh.x_desc("producer threads").y_desc("million pairs per CPU second").draw()?;

    let width = 0.86 / series.len() as f64;
    for (index, line) in series.iter().enumerate() {
        for (group, &(_, nanos)) in line.points.iter().enumerate() {
            let (left, height) = (group as f64 - 0.43 + index as f64 * width, rate(nanos));
            let corners = [(left, 0.0), (left + 0.92 * width, height)];
            let label = Text::new(format!("{height:.1}"), (2, -14), (FONT, 14));
            chart.plotting_area().draw(&Rectangle::new(corners, colour(line.column).filled()))?;
            chart.plotting_area().draw(&(EmptyElement::at((left, height)) + label))?;
        }
    }
    legend(&area, series)
}

/// Lateness against the percentile, with the tail stretched out.
pub(super) fn lateness(path: &Path, series: &[Series]) -> Result<()> {
    let stretch = |line: &Series| Series {
        points: line.points.iter().map(|&(p, late)| (100.0 / (100.0 - p), late)).collect(),
        ..*line
    };
    let area = canvas(path, 860)?;
    let axes = Axes {
        caption: "Lateness at 1,000 timers/s (lower is better)",
        x: "percentile",
        y: "µs after the deadline",
        x_label: |x| format!("{:.1}", 100.0 - 100.0 / x),
    };
    lines(&area.margin(0, 0, 0, 150), &axes, &series.iter().map(stretch).collect::<Vec<_>>())?;
    legend(&area, series)
}

pub(super) fn scaling(path: &Path, live: &[Series], producers: &[Series]) -> Result<()> {
    let area = canvas(path, 1150)?;
    let (left, right) = area.margin(0, 0, 0, 150).split_horizontally(520);
    let x_label = |x: f64| match x {
        1e6.. => format!("{:.0}M", x / 1e6),
        1e3.. => format!("{:.0}k", x / 1e3),
        _ => format!("{x:.0}"),
    };
    let (x, y) = ("live timers", "ns per pair");
    lines(&left, &Axes { caption: "One producer (lower is better)", x, y, x_label }, live)?;
    let (x, y) = ("producer threads", "million pairs per second");
    lines(&right, &Axes { caption: "1,000 live (higher is better)", x, y, x_label }, producers)?;
    legend(&area, live)
}

struct Axes {
    caption: &'static str,
    x: &'static str,
    y: &'static str,
    x_label: fn(f64) -> String,
}

/// Both axes are logarithmic, and x has a mark at each measured point.
fn lines(area: &Area<'_>, axes: &Axes, series: &[Series]) -> Result<()> {
    let (x, y) = (extent(series, |point| point.0), extent(series, |point| point.1));
    let marks = series.iter().take(1).flat_map(|line| &line.points).map(|point| point.0).collect();
    let x = (x.start / 1.1..x.end * 1.1).log_scale().with_key_points(marks);
    let y = y.start / 1.5..y.end * 1.5;
    let round = (-1..5).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)));
    let y = y.clone().log_scale().with_key_points(round.filter(|mark| y.contains(mark)).collect());
    let mut chart = ChartBuilder::on(area)
        .caption(axes.caption, (FONT, 22))
        .margin(14)
        .x_label_area_size(44)
        .y_label_area_size(62)
        .build_cartesian_2d(x, y)?;
    let x_label = |x: &f64| (axes.x_label)(*x);
    let y_label = |y: &f64| format!("{}", (y * 10.0).round() / 10.0);
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).label_style((FONT, 15)).x_desc(axes.x).y_desc(axes.y);
    mesh.x_label_formatter(&x_label).y_label_formatter(&y_label).draw()?;
    for line in series {
        // Netty's lateness lies right on top of tokio's.
        let width = if line.column == Column::Netty { 1 } else { 3 };
        let style = colour(line.column).filled().stroke_width(width);
        chart.draw_series(LineSeries::new(line.points.iter().copied(), style).point_size(3))?;
    }
    Ok(())
}

/// Draws the legend in the right margin, and finishes the file.
fn legend(area: &Area<'_>, series: &[Series]) -> Result<()> {
    let left = area.dim_in_pixel().0 as i32 - 142;
    for (line, top) in series.iter().zip((60..).step_by(24)) {
        let swatch = [(left, top), (left + 13, top + 13)];
        area.draw(&Rectangle::new(swatch, colour(line.column).filled()))?;
        area.draw(&Text::new(line.column.to_string(), (left + 20, top + 1), (FONT, 16)))?;
    }
    Ok(area.present()?)
}
