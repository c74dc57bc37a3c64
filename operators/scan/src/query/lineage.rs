//! Which columns of its inputs each column of a query is computed from.

use std::collections::BTreeSet;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Distinct, Expr, LogicalPlan};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lineage {
    /// Each as its table and column.
    pub sources: BTreeSet<(String, String)>,
    /// Whether it is one source's values, unchanged.
    pub is_plain: bool,
}

fn computed(parts: impl IntoIterator<Item = Lineage>) -> Lineage {
    Lineage { sources: parts.into_iter().flat_map(|part| part.sources).collect(), is_plain: false }
}

fn of_expression(expression: &Expr, input: &LogicalPlan, known: &[Lineage]) -> Lineage {
    let of_column = |column| input.schema().maybe_index_of_column(column).and_then(|at| known.get(at)).cloned();
    let mut parts = Vec::new();
    match expression {
        Expr::Alias(alias) => return of_expression(&alias.expr, input, known),
        Expr::Column(column) => return of_column(column).unwrap_or_default(),
        _ => parts.extend(expression.column_refs().into_iter().filter_map(of_column)),
    }
    let _ = expression.apply(|inner| {
        if let Expr::ScalarSubquery(inner) = inner {
            parts.extend(of(&inner.subquery));
        }
        Ok(TreeNodeRecursion::Continue)
    });
    computed(parts)
}

/// One for each column of `plan`.
pub(super) fn of(plan: &LogicalPlan) -> Vec<Lineage> {
    let inputs: Vec<Vec<Lineage>> = plan.inputs().into_iter().map(of).collect();
    let each = |expressions: &[Expr]| -> Vec<Lineage> {
        expressions.iter().map(|expression| of_expression(expression, plan.inputs()[0], &inputs[0])).collect()
    };
    let fields = plan.schema().fields();
    let found = match plan {
        LogicalPlan::TableScan(scan) => {
            let source = |name: &String| BTreeSet::from([(scan.table_name.table().to_owned(), name.clone())]);
            fields.iter().map(|field| Lineage { sources: source(field.name()), is_plain: true }).collect()
        }
        LogicalPlan::Projection(projection) => each(&projection.expr),
        LogicalPlan::Distinct(Distinct::On(distinct)) => each(&distinct.select_expr),
        LogicalPlan::Aggregate(aggregate) => [each(&aggregate.group_expr), each(&aggregate.aggr_expr)].concat(),
        LogicalPlan::Window(window) => [inputs[0].clone(), each(&window.window_expr)].concat(),
        LogicalPlan::Union(_) => {
            let column = |at: usize| {
                let parts = || inputs.iter().filter_map(|input| input.get(at).cloned());
                let merged = computed(parts());
                Lineage { is_plain: merged.sources.len() == 1 && parts().all(|part| part.is_plain), ..merged }
            };
            (0..fields.len()).map(column).collect()
        }
        // A semi or anti join gives the columns of one side.
        LogicalPlan::Join(_) => {
            let sides = || plan.inputs().into_iter().zip(&inputs);
            let find = |column| {
                sides().find_map(|(side, known)| known.get(side.schema().maybe_index_of_column(&column)?).cloned())
            };
            plan.schema().columns().into_iter().filter_map(find).collect()
        }
        _ => inputs.concat(),
    };
    // Where the plan is of a kind not known here, any column may come from any other.
    if found.len() == fields.len() { found } else { vec![computed(inputs.concat()); fields.len()] }
}
