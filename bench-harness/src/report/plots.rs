use super::{Column, Point, Report};
use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

/// One line of a plot.
struct Series {
    name: String,
    colour: RGBColor,
    points: Vec<(f64, f64)>,
}

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

const FONT: &str = "sans-serif";

/// Draws each plot that `report` has rows for.
pub(super) fn draw_all(folder: &Path, report: &Report) -> Result<()> {
    let pair_cpu = by_column(report, |point, nanos| match *point {
        Point::PairCpu(producers) => Some((producers as f64, nanos)),
        _ => None,
    });
    // The tail is stretched out.
    let late = by_column(report, |point, micros| match *point {
        Point::Lateness(percentile) => Some((100.0 / (100.0 - percentile), micros)),
        _ => None,
    });
    let live = by_column(report, |point, nanos| match *point {
        Point::Live(live) => Some((live as f64, nanos)),
        _ => None,
    });
    let producers = by_column(report, |point, nanos| match *point {
        Point::Producers(producers) => Some((producers as f64, 1e3 / nanos)),
        _ => None,
    });
    if !pair_cpu.is_empty() {
        throughput(&folder.join("throughput.svg"), &pair_cpu)?;
    }
    if !late.is_empty() {
        lateness(&folder.join("lateness.svg"), &late)?;
    }
    if !live.is_empty() && !producers.is_empty() {
        scaling(&folder.join("scaling.svg"), &live, &producers)?;
    }
    sweep(&folder.join("sweep.svg"), report)
}

/// A line for each column of the rows that `place` finds a place for.
fn by_column(report: &Report, place: fn(&Point, f64) -> Option<(f64, f64)>) -> Vec<Series> {
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    for row in report.rows() {
        for (column, value) in row.values() {
            if let Some(point) = row.point.as_ref().and_then(|point| place(point, value)) {
                lines.entry(column).or_default().push(point);
            }
        }
    }
    let series =
        |(column, points)| Series { name: format!("{column}"), colour: colour(column), points };
    lines.into_iter().map(series).collect()
}

// From a palette that stays distinct for colour-blind readers.
const DARK_BLUE: RGBColor = RGBColor(0, 114, 178);
const VERMILION: RGBColor = RGBColor(213, 94, 0);
const SEA_GREEN: RGBColor = RGBColor(0, 158, 115);
const GREY: RGBColor = RGBColor(90, 90, 90);

fn colour(column: Column) -> RGBColor {
    match column {
        Column::Shardwheel => DARK_BLUE,
        Column::Sleep => RGBColor(0, 50, 100),
        Column::Spinning => RGBColor(86, 180, 233),
        Column::Heap => VERMILION,
        Column::Tokio => SEA_GREEN,
        Column::Executor => RGBColor(230, 159, 0),
        Column::ForkJoin => RGBColor(204, 121, 167),
        _ => GREY,
    }
}

fn canvas(path: &Path, size: (u32, u32)) -> Result<Area<'_>> {
    let area = SVGBackend::new(path, size).into_drawing_area();
    area.fill(&WHITE)?;
    Ok(area)
}

fn extent(series: &[Series], pick: impl Fn(&(f64, f64)) -> f64) -> Range<f64> {
    let values = series.iter().flat_map(|line| line.points.iter().map(&pick));
    values.fold(f64::MAX..f64::MIN, |range, value| range.start.min(value)..range.end.max(value))
}

/// A group of bars for each number of producers.
fn throughput(path: &Path, series: &[Series]) -> Result<()> {
    let area = canvas(path, (860, 420))?;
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
            chart.plotting_area().draw(&Rectangle::new(corners, line.colour.filled()))?;
            chart.plotting_area().draw(&(EmptyElement::at((left, height)) + label))?;
        }
    }
    legend(&area, series)
}

fn lateness(path: &Path, series: &[Series]) -> Result<()> {
    let area = canvas(path, (860, 420))?;
    let axes = Axes {
        caption: "Lateness at 1,000 timers/s (lower is better)",
        x: "percentile",
        y: "µs after the deadline",
        x_label: |x| format!("{:.1}", 100.0 - 100.0 / x),
    };
    lines(&area.margin(0, 0, 0, 150), &axes, series)?;
    legend(&area, series)
}

fn scaling(path: &Path, live: &[Series], producers: &[Series]) -> Result<()> {
    let area = canvas(path, (1150, 420))?;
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

/// A panel for each sort of task, with a line for each load: our median lateness over the heap's.
fn sweep(path: &Path, report: &Report) -> Result<()> {
    let mut panels = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for row in report.rows() {
        let (ours, heap) = (row.value(Column::Shardwheel), row.value(Column::Heap));
        if let (Some(Point::Sweep { panel, percent, micros }), Some(ours), Some(heap)) =
            (&row.point, ours, heap)
        {
            let line = panels.entry(panel).or_default().entry(percent).or_default();
            line.push((*micros as f64, ours / heap));
        }
    }
    if panels.is_empty() {
        return Ok(());
    }
    let rows = panels.len().div_ceil(2);
    let area = canvas(path, (1250, 40 + 300 * rows as u32))?;
    let title = "Median lateness over the locked heap's (above 1, shardwheel is later)";
    let grid = area.titled(title, (FONT, 24))?.margin(0, 0, 0, 150).split_evenly((rows, 2));
    let mut series = Vec::new();
    for ((caption, loads), cell) in panels.into_iter().zip(grid) {
        let line = |((percent, points), colour)| Series {
            name: format!("{percent}% load"),
            colour,
            points,
        };
        series = loads
            .into_iter()
            .zip([SEA_GREEN, DARK_BLUE, VERMILION].into_iter().cycle())
            .map(line)
            .collect();
        let points = series[0].points.iter().map(|&(micros, _)| (micros, 1.0)).collect();
        series.push(Series { name: Column::Heap.to_string(), colour: GREY, points });
        let x_label = |micros| format!("{:?}", Duration::from_micros(micros as u64));
        let axes = Axes { caption, x: "length of a task", y: "times the heap's", x_label };
        lines(&cell, &axes, &series)?;
    }
    legend(&area, &series)
}

struct Axes<'a> {
    caption: &'a str,
    x: &'static str,
    y: &'static str,
    x_label: fn(f64) -> String,
}

/// Both axes are logarithmic, and x has a mark at each measured point.
fn lines(area: &Area<'_>, axes: &Axes<'_>, series: &[Series]) -> Result<()> {
    let (x, y) = (extent(series, |point| point.0), extent(series, |point| point.1));
    let marks = series.iter().take(1).flat_map(|line| &line.points).map(|point| point.0).collect();
    let x = (x.start / 1.1..x.end * 1.1).log_scale().with_key_points(marks);
    let y = y.start / 1.5..y.end * 1.5;
    let digits: &[f64] = if y.end / y.start > 1e4 { &[1.0] } else { &[1.0, 2.0, 5.0] };
    let round = (-5..7).flat_map(|power| digits.iter().map(move |digit| digit * 10f64.powi(power)));
    let y = y.clone().log_scale().with_key_points(round.filter(|mark| y.contains(mark)).collect());
    let mut chart = ChartBuilder::on(area)
        .caption(axes.caption, (FONT, 22))
        .margin(14)
        .x_label_area_size(44)
        .y_label_area_size(62)
        .build_cartesian_2d(x, y)?;
    let x_label = |x: &f64| (axes.x_label)(*x);
    let y_label = |y: &f64| format!("{}", (y * 1e5).round() / 1e5);
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).label_style((FONT, 15)).x_desc(axes.x).y_desc(axes.y);
    mesh.x_label_formatter(&x_label).y_label_formatter(&y_label).draw()?;
    for line in series {
        // A grey line lies on top of others, as Netty's lateness does on tokio's.
        let width = if line.colour == GREY { 1 } else { 3 };
        let style = line.colour.filled().stroke_width(width);
        chart.draw_series(LineSeries::new(line.points.iter().copied(), style).point_size(3))?;
    }
    Ok(())
}

/// Draws the legend in the right margin, and finishes the file.
fn legend(area: &Area<'_>, series: &[Series]) -> Result<()> {
    let left = area.dim_in_pixel().0 as i32 - 142;
    for (line, top) in series.iter().zip((60..).step_by(24)) {
        let swatch = [(left, top), (left + 13, top + 13)];
        area.draw(&Rectangle::new(swatch, line.colour.filled()))?;
        area.draw(&Text::new(line.name.as_str(), (left + 18, top + 1), (FONT, 14)))?;
    }
    Ok(area.present()?)
}
