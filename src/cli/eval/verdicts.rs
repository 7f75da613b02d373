//! The measures of the FEVER paper.

use itertools::Itertools;
use tonic::Status;

use super::{Report, examinee::Examinee};
use crate::{
    api::Verdict,
    tasks::{
        metrics::Calibration,
        verify::training::{Example, Line},
    },
};

pub async fn measure(server: &mut Examinee, examples: &[Example]) -> Result<Report, Status> {
    let (mut report, mut by_label, mut calibration) = (Report::default(), Report::default(), Calibration::default());
    for Example { claim, label, evidence: sets, passages } in examples {
        let (reply, label) = (server.verify(claim, passages).await?, Verdict::from(*label));
        let mut given = Vec::new();
        for evidence in reply.evidence.iter().filter(|evidence| !evidence.document.is_empty()) {
            let (text, start) =
                (server.text(&evidence.document).await?, evidence.sentence.as_ref().map_or(0, |span| span.start));
            let line = text.bytes().take(start as usize).filter(|&byte| byte == b'\n').count();
            given.push(Line { document: evidence.document.clone(), line });
        }
        let is_right = reply.verdict() == label;
        let has_whole_set = sets.is_empty() || sets.iter().any(|set| set.iter().all(|line| given.contains(line)));
        report.add("FEVER score", is_right && has_whole_set);
        report.add("label accuracy", is_right);
        by_label.add(&format!("label accuracy: {}", label.as_str_name()), is_right);
        calibration.add(reply.probability, is_right);
        if !sets.is_empty() {
            let given = given.iter().unique().collect_vec();
            let useful = given.iter().filter(|line| sets.iter().any(|set| set.contains(line))).count();
            report.add("evidence precision", if given.is_empty() { 1.0 } else { useful as f64 / given.len() as f64 });
            report.add("evidence recall", has_whole_set);
        }
    }
    report.0.extend((!examples.is_empty()).then(|| ("calibration error".into(), calibration.error())));
    report.0.append(&mut by_label.0);
    Ok(report)
}
