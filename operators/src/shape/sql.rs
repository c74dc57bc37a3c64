use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use anyhow::{Result, bail, ensure};
use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, TimeUnit};
use schemars::JsonSchema;
use sensift_runtime::{
    About, Context, Family, Mistakes, Operator, Port, QueryText, Replay, Run, Table, Value, nan_to_null,
};
use sensift_scan::{Answer, Lineage, MAIN_TABLE, Missing, Query, to_numbers};
use sensift_schemas::{Column, Metric, Ranking, Role, Schema, Selection, Split, quoted_list, unknown};
use serde::Deserialize;

use crate::segments::cut_at_gaps;
use crate::sources::arrange::{Origins, arrange};

/// Runs a read-only SQL query over its inputs, each a table under the name of its input.
///
/// A column that is passed through keeps its role, as does one computed from itself under its own name. Any other
/// computed column is a feature of the sensors that it came from, or a sensor itself if the query drops any of those.
/// One computed from the target is carried along but not modelled. Rows keep their order, unit, segment and split,
/// unless the query merges them with GROUP BY, DISTINCT or UNION. Names are case-sensitive.
///
/// The query is your own logic: nothing stops it from looking ahead, across units, or at test rows.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sql {
    /// One SELECT, in DataFusion's dialect. A `${param}` in it arrives as a value, never as SQL.
    query: QueryText,
    /// Values for `$name` in the query.
    #[serde(default)]
    params: BTreeMap<String, serde_json::Value>,
    /// The input's columns and the result's, from a check. A node is checked twice, and planning a wide query is slow.
    #[serde(skip)]
    checked: OnceLock<(Schema, Schema)>,
}

type Inputs<'a> = [(&'static str, &'a Schema)];

/// A sum depends on where batches end, so a query's have this many rows whatever the run's have.
const QUERY_BATCH_ROWS: usize = 1 << 13;

/// Without internal columns, and with null for a missing number, as SQL expects.
fn as_batches(table: &Table) -> Result<Vec<RecordBatch>> {
    let table = table.retain_columns(|column| column.role != Role::Internal);
    let schema = table.schema().to_arrow();
    if table.is_empty() {
        return Ok(vec![RecordBatch::new_empty(schema)]);
    }
    let batches = table.read_batches(0..table.len(), QUERY_BATCH_ROWS)?;
    batches
        .map(|batch| Ok(RecordBatch::try_new(schema.clone(), batch?.columns.iter().map(nan_to_null).collect())?))
        .collect()
}

/// In the types that operators use.
fn usable(array: &ArrayRef) -> Result<ArrayRef> {
    Ok(match array.data_type() {
        DataType::Timestamp(_, zone) => cast(array, &DataType::Timestamp(TimeUnit::Microsecond, zone.clone()))?,
        DataType::Date32 | DataType::Date64 => cast(array, &DataType::Timestamp(TimeUnit::Microsecond, None))?,
        found if found.is_numeric() || matches!(found, DataType::Boolean | DataType::Null | DataType::Duration(_)) => {
            to_numbers(array, &Missing::default())?
        }
        DataType::List(_) => array.clone(),
        _ => cast(array, &DataType::Utf8)?,
    })
}

/// The source whose role a column takes, if any.
fn ancestor<'a>(name: &str, lineage: &Lineage, sources: &[&'a Column]) -> Option<&'a Column> {
    let is_answer = |column: &&Column| matches!(column.role, Role::Target | Role::Label | Role::Uncapped);
    let own = sources.iter().copied().find(|source| source.name == name || lineage.is_plain)?;
    (is_answer(&own) || !sources.iter().any(is_answer)).then_some(own)
}

/// The columns of `answer`, with their roles.
fn columns(answer: &Answer, inputs: &Inputs) -> Result<(Schema, Vec<ArrayRef>)> {
    let known = inputs.iter().flat_map(|(port, schema)| schema.columns.iter().map(|it| ((*port, &it.name[..]), it)));
    let known: HashMap<(&str, &str), &Column> = known.collect();
    let find = |(table, name): &(String, String)| known.get(&(&table[..], &name[..])).copied();
    let sources = |lineage: &Lineage| -> Vec<&Column> { lineage.sources.iter().filter_map(find).collect() };
    let (mut schema, mut arrays, mut renamed) = (Schema::default(), Vec::new(), BTreeMap::new());
    // A role that only one column can have goes to the one that kept its name, if there is one.
    let keeps_name = |source: &Column| {
        answer.columns.iter().any(|(name, lineage, _)| *name == source.name && sources(lineage).contains(&source))
    };
    for (name, lineage, array) in &answer.columns {
        ensure!(
            schema.columns.iter().all(|column| column.name != *name),
            "two columns are named `{name}`; rename one with AS"
        );
        let (sources, mut array) = (sources(lineage), array.clone());
        let sole_key = Some(&sources[..]).filter(|_| answer.origins.is_none()).and_then(|sources| match sources {
            [only] if only.role == Role::Target || (only.role == Role::Time && array.data_type().is_temporal()) => {
                Some(*only)
            }
            _ => None,
        });
        let ancestor = ancestor(name, lineage, &sources).or(sole_key).filter(|source| {
            let is_single = !matches!(source.role, Role::Sensor | Role::Feature | Role::TargetLag | Role::Other);
            (source.name == *name || !keeps_name(source)) && !(is_single && schema.first(source.role).is_some())
        });
        if ancestor.is_none_or(|source| source.role != Role::Unit || !array.data_type().is_integer()) {
            array = usable(&array)?;
        }
        let is_number = *array.data_type() == DataType::Float64;
        let has_role = |roles: &[Role]| sources.iter().any(|source| roles.contains(&source.role));
        let mut column = match ancestor {
            Some(source) if is_number || matches!(source.role, Role::Unit | Role::Time) => {
                renamed.extend((source.role == Role::Sensor).then(|| (source.name.clone(), name.clone())));
                let kept = Column { name: name.clone(), data_type: array.data_type().clone(), ..source.clone() };
                if lineage.is_plain { kept } else { Column { lag: None, ..kept } }
            }
            _ if !is_number || has_role(&[Role::Target, Role::Label, Role::Uncapped]) => {
                Column::new(name, array.data_type().clone(), Role::Other)
            }
            _ if has_role(&[Role::LiveTarget, Role::TargetLag]) => Column::number(name, Role::TargetLag),
            _ => Column::number(name, Role::Feature),
        };
        column.sensors = sources.iter().flat_map(|source| source.sensors.clone()).collect();
        schema.columns.push(column);
        arrays.push(array);
    }
    for column in &mut schema.columns {
        let sensors: Option<Vec<String>> = column.sensors.iter().map(|sensor| renamed.get(sensor).cloned()).collect();
        match (column.role, sensors) {
            (Role::Sensor, _) | (Role::Feature, None) => *column = Column::number(&column.name, Role::Sensor),
            (Role::Feature | Role::TargetLag | Role::Event, Some(sensors)) => column.sensors = sensors,
            _ => column.sensors.clear(),
        }
        column.sensors.sort();
        column.sensors.dedup();
    }
    Ok((schema, arrays))
}

/// Gives the rows of `table` the numbers and runs of those at the rising `origins` in `data`.
fn relabel(table: &Table, origins: &[u64], data: &Table) -> Table {
    let (numbers, mut runs) = (data.row_numbers(), Vec::new());
    for run in data.runs() {
        let [start, end] =
            [run.rows.start, run.rows.end].map(|edge| origins.partition_point(|&origin| origin < edge as u64));
        Run { rows: start..end, ..run }.append_to(&mut runs);
    }
    table.with_row_numbers(origins.iter().map(|&origin| numbers[origin as usize]).collect()).with_runs(&runs)
}

impl Sql {
    fn query(&self, tables: Vec<(&'static str, Vec<RecordBatch>)>, memory: u64) -> Query<'_> {
        Query { text: &self.query.0, params: &self.params, tables, memory: memory.min(1 << 60) as usize }
    }

    /// The columns of the result, if it reads only a table whose columns are known.
    fn dry_run(&self, data: Option<&Schema>) -> Result<Option<Schema>> {
        let names = self.query(Vec::new(), u64::MAX).table_names()?;
        if let Some(name) = names.iter().find(|name| Self::INPUTS.iter().all(|port| port.name != *name)) {
            bail!(unknown("table", name, Self::INPUTS.iter().map(|port| port.name)));
        }
        let Some(data) = data.filter(|_| names == [MAIN_TABLE]) else { return Ok(None) };
        let empty = as_batches(&Table::new(data.clone(), Vec::new()))?;
        let answer = self.query(vec![(MAIN_TABLE, empty)], u64::MAX).run(&|| Ok(()))?;
        Ok(Some(columns(&answer, &[(MAIN_TABLE, data)])?.0))
    }
}

impl Operator for Sql {
    const ABOUT: About = About {
        name: "sql",
        family: Family::Shape,
        example: "{ op: sql, from: parts, with: { query: 'SELECT *, I3 * I5 AS power FROM data WHERE time > $start', params: { start: 2 } } }",
    };
    const INPUTS: &'static [Port] = &[
        Port::DATA.optional(),
        Port { name: "other", ..Port::DATA.optional() },
        Port::of::<Ranking>().optional(),
        Port::of::<Selection>().optional(),
        Port::results(sensift_schemas::predictions::KIND).optional(),
        Port::of::<Metric>().optional(),
    ];

    fn check(&self, data: Option<&Schema>, mistakes: &mut Mistakes) -> Option<Schema> {
        if let Some((_, result)) = self.checked.get().filter(|(input, _)| Some(input) == data) {
            return Some(result.clone());
        }
        let result = mistakes.take("query", self.dry_run(data))??;
        let _ = self.checked.set((data?.clone(), result.clone()));
        Some(result)
    }

    fn replay(&self) -> Replay {
        Replay::Again
    }

    fn run(&self, context: &Context) -> Result<Vec<Value>> {
        let (mut schemas, mut tables) = (Vec::new(), Vec::new());
        for (name, table) in Self::INPUTS.iter().filter_map(|port| Some((port.name, context.table(port.name).ok()?))) {
            schemas.push((name, table.schema()));
            tables.push((name, as_batches(table)?));
        }
        let answer = self.query(tables, context.memory()).run(&|| context.check_stop())?;
        let (schema, arrays) = columns(&answer, &schemas)?;
        let is_of_target = |lineage: &Lineage| {
            let mut targets = schemas
                .iter()
                .filter_map(|(table, schema)| Some((table.to_string(), schema.target().ok()?.name.clone())));
            targets.any(|target| lineage.sources.contains(&target))
        };
        let set_aside = schema
            .columns
            .iter()
            .zip(&answer.columns)
            .filter(|(column, (_, lineage, _))| column.role == Role::Other && is_of_target(lineage));
        let set_aside: Vec<&String> = set_aside.map(|(column, _)| &column.name).collect();
        if !set_aside.is_empty() {
            context.note(format!("Not modelled, for being computed from the target: {}.", quoted_list(&set_aside)));
        }
        let mut table = Table::from_columns(schema, &arrays, context.batch_rows());
        if let Some(origins) = &answer.origins {
            return Ok(vec![relabel(&table, origins, context.data()?).into()]);
        }
        if context.data().is_ok_and(|data| data.runs().iter().any(|run| run.split != Split::Train)) {
            context.note("A query merges rows, so they lose their split; split after it.");
        }
        table = arrange(table, None, &Origins::default(), context)?;
        if table.schema().first(Role::Time).is_some() {
            (table, _) = cut_at_gaps(&table, None, context)?;
        }
        Ok(vec![table.into()])
    }
}
