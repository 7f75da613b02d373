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
    let heaviest = steps.last().map_or(1.0, |step| load(step));

    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (800, 480)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .margin(20)
        .x_label_area_size(45)
        .y_label_area_size(65)
        .build_cartesian_2d(0.0..1.05 * heaviest, (fastest.max(0.01) / 2.0..2.0 * slowest.max(0.01)).log_scale())?;
    let axis = if steps.iter().any(|step| step.rate.is_some()) { "calls sent a second" } else { "clients" };
    let plain = &|value: &f64| format!("{}", (value * 100.0).round() / 100.0);
    let mut mesh = chart.configure_mesh();
    mesh.x_desc(axis).y_desc("latency, ms").x_label_formatter(plain).y_label_formatter(plain);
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
