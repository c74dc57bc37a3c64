//! Whether a pipeline or a saved run may start other programs.

use anyhow::Result;
use sensift_operators::{Permit, allow_programs};
use sensift_runtime::{Plan, Stop};

use super::WrongUsage;
use crate::arguments::AllowExternal;

/// What a plan would start, each with its node.
pub fn of_plan(plan: &Plan) -> Vec<String> {
    let mut programs = Vec::new();
    for (node, program) in plan.nodes.iter().flat_map(|node| node.programs.iter().map(move |program| (node, program))) {
        let line = format!("node `{}`: {program}", node.base);
        programs.extend((!programs.contains(&line)).then_some(line));
    }
    programs
}

/// A line for each, in which no control character can hide a part.
fn listed(programs: &[String]) -> String {
    programs.iter().map(|program| format!("\n  {}", program.replace(char::is_control, " "))).collect()
}

/// Fails if there are `programs` and they are not allowed. They can start for as long as the permit is held.
pub fn permit(programs: &[String], flag: &AllowExternal, stop: &Stop) -> Result<Option<Permit>> {
    if !flag.allow_external && !programs.is_empty() {
        let advice = "They can do whatever you can. If you trust them, add --allow-external.";
        return Err(WrongUsage::from(format!("this would start other programs:{}\n{advice}", listed(programs))));
    }
    Ok(flag.allow_external.then(|| allow_programs(stop.clone())))
}

/// What `check` says of a plan.
pub fn verdict(plan: &Plan) -> String {
    let programs = of_plan(plan);
    let needs =
        if programs.is_empty() { "" } else { "\nIt starts other programs, so running it needs --allow-external:" };
    format!("No mistakes found in {} nodes.{needs}{}\n", plan.nodes.len(), listed(&programs))
}
