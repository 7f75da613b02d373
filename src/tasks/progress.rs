//! Shows how far a long step of training has got.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// It is drawn only on a terminal.
pub fn progress(step: &'static str, parts: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {eta}").expect("the template is valid");
    ProgressBar::new(parts as u64).with_style(style).with_message(step).with_finish(ProgressFinish::AndClear)
}
