//! Latency against load, as SVG.

use itertools::Itertools;
use plotters::prelude::*;

use super::report::{Latency, Report, Step};

const COLOURS: [RGBColor; 5] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
];

/// Each call has a strong line for its median, and a faint one for its 99th percentile.
pub fn draw(report: &Report) -> Result<String, DrawingAreaErrorKind<std::io::Error>> {
    let load = |step: &Step| step.rate.unwrap_or(step.clients.unwrap_or_default() as f64);
    let steps = report.steps.iter().sorted_by(|a, b| load(a).total_cmp(&load(b))).collect_vec();
    let latencies = steps.iter().flat_map(|step| step.calls.values()).filter_map(|calls| calls.latency);
    let (fastest, slowest) = latencies.flat_map(drawn).minmax().into_option().unwrap_or((1.0, 1.0));
    let decades = 10_f64.powf(fastest.max(0.01).log10().floor())..10_f64.powf(slowest.max(0.01).log10().floor() + 1.0);
    let heaviest = steps.last().map_or(1.0, |step| load(step));

    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (800, 480)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .margin(20)
        .x_label_area_size(45)
        .y_label_area_size(65)
        .build_cartesian_2d(0.0..1.05 * heaviest, decades.log_scale())?;
    let axis = if steps.iter().any(|step| step.rate.is_some()) { "calls sent a second" } else { "clients" };
    let plain = &|value: &f64| format!("{}", (value * 100.0).round() / 100.0);
    let ticks = if axis == "clients" { (heaviest as usize + 1).min(10) } else { 10 };
    let mut mesh = chart.configure_mesh();
    mesh.x_labels(ticks).x_desc(axis).y_desc("latency, ms").x_label_formatter(plain).y_label_formatter(plain);
    mesh.label_style(("sans-serif", 15)).light_line_style(TRANSPARENT).draw()?;

    let names = steps.iter().flat_map(|step| step.calls.keys()).unique();
    for (name, colour) in names.zip(COLOURS.iter().cycle()) {
        for (line, (percentile, strength)) in [("p50", 1.0), ("p99", 0.35)].into_iter().enumerate() {
            let style = colour.mix(strength).filled().stroke_width(2);
            let points =
                steps.iter().filter_map(|step| Some((load(step), drawn(step.calls.get(name)?.latency?)[line])));
            let series = chart.draw_series(LineSeries::new(points, style).point_size(3))?;
            series
                .label(format!("{name} {percentile}"))
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
    }
    let failing = steps.iter().flat_map(|step| {
        let failing = step.calls.values().filter(|calls| !calls.errors.is_empty());
        failing.filter_map(|calls| Some((load(step), calls.latency?.p99_ms)))
    });
    let (failing, cross) = (failing.collect_vec(), BLACK.stroke_width(2));
    if !failing.is_empty() {
        let series = chart.draw_series(failing.into_iter().map(|point| Cross::new(point, 6, cross)))?;
        series.label("some calls failed").legend(move |(x, y)| Cross::new((x + 10, y), 6, cross));
    }
    let mut legend = chart.configure_series_labels();
    legend
        .position(SeriesLabelPosition::UpperLeft)
        .label_font(("sans-serif", 15))
        .background_style(WHITE.mix(0.8))
        .draw()?;
    area.present()?;
    drop((chart, area));
    Ok(svg)
}

fn drawn(latency: Latency) -> [f64; 2] {
    [latency.p50_ms, latency.p99_ms]
}
