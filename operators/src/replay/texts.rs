//! The trees of a run's models, as files that LightGBM itself opens.

use sensift_runtime::{Document, Finished, Plan};

use crate::models::Models;

const LONGEST_PART: usize = 40;

/// A selector may be called anything.
fn file_safe(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' }).take(LONGEST_PART).collect()
}

/// Each is named `NODE.MODEL.SELECTOR.txt`.
pub fn lightgbm_texts(plan: &Plan, finished: &Finished) -> Vec<Document> {
    let mut documents: Vec<Document> = Vec::new();
    for (node, record) in plan.nodes.iter().zip(&finished.nodes).filter(|(node, _)| node.gives_models()) {
        // A plug-in's node may save something else.
        let Some(Ok(Models { models, .. })) = record.learned.as_deref().map(serde_json::from_str) else { continue };
        for (model, text) in models.iter().filter_map(|model| Some((model, model.lightgbm_text()?))) {
            let mut stem = format!("{}.{}.{}", node.file_stem(), file_safe(&model.name), file_safe(&model.selector));
            while documents.iter().any(|other| other.name.eq_ignore_ascii_case(&format!("{stem}.txt"))) {
                stem.push('_');
            }
            documents.push(Document { name: format!("{stem}.txt"), text });
        }
    }
    documents
}
