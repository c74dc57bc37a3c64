//! Talks to `estimator.py`. Python takes a second or two to import its libraries, so its processes are used again.

use std::fmt;
use std::io::{BufWriter, Read, Write};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::program::Program;

const SCRIPT: &str = include_str!("estimator.py");
const MARK: &[u8; 8] = b"sensift:";
/// A fit counts as one thread of the run's budget.
const THREAD_COUNTS: [&str; 3] = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"];

/// A fitted estimator, in Base64. Only Python ever decodes it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pickle(Arc<str>);

impl fmt::Debug for Pickle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "a pickle of {} characters", self.0.len())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Interpreter {
    pub program: String,
    pub timeout: f64,
}

fn read_answer(stdout: &mut impl Read) -> Result<Vec<u8>> {
    let (mut mark, mut length, mut answer) = ([0; 8], [0; 8], Vec::new());
    stdout.read_exact(&mut mark).and_then(|()| stdout.read_exact(&mut length)).ok().context("ended with no answer")?;
    ensure!(mark == *MARK, "did not answer as Python would");
    let length = u64::from_le_bytes(length);
    ensure!(stdout.take(length).read_to_end(&mut answer)? as u64 == length, "ended in the middle of its answer");
    Ok(answer)
}

impl Interpreter {
    fn start(&self) -> Result<Program> {
        let mut command = Command::new(&self.program);
        command.args(["-c", SCRIPT]).envs(THREAD_COUNTS.map(|name| (name, "1")));
        Program::start(command)
    }

    fn ask(&self, mut request: Json, pickle: Option<&Pickle>, columns: &[&[f64]], rows: usize) -> Result<Vec<u8>> {
        let mut program = Program::parked(&self.program).map_or_else(|| self.start(), Ok)?;
        (request["columns"], request["rows"]) = (columns.len().into(), rows.into());
        let is_new = |text: &Arc<str>| program.holds.as_ref().is_none_or(|held| !Arc::ptr_eq(held, text));
        let pickle = pickle.map(|pickle| pickle.0.clone()).filter(is_new);
        program.holds = pickle.clone().or(program.holds.take());
        let numbers: Vec<u8> =
            columns.iter().flat_map(|column| &column[..rows]).flat_map(|x| x.to_ne_bytes()).collect();
        let write = move |stdin| {
            let mut stdin = BufWriter::new(stdin);
            writeln!(stdin, "{request}\n{}", pickle.as_deref().unwrap_or_default())?;
            stdin.write_all(&numbers)?;
            Ok(Some(stdin.into_inner().map_err(|error| error.into_error())?))
        };
        let answer = program.exchange(self.timeout, write, read_answer)?;
        program.park();
        Ok(answer)
    }

    /// `request` names the `estimator`, its `params`, the `seed` and the number of `classes`.
    pub fn fit(&self, request: Json, inputs: &[Vec<f64>], target: &[f64]) -> Result<Pickle> {
        let columns: Vec<&[f64]> = inputs.iter().map(Vec::as_slice).chain([target]).collect();
        Ok(Pickle(String::from_utf8(self.ask(request, None, &columns, target.len())?)?.into()))
    }

    /// The values as one list, or a list of probabilities for each of `classes`.
    pub fn predict(&self, pickle: &Pickle, inputs: &[&[f64]], rows: usize, classes: usize) -> Result<Vec<Vec<f64>>> {
        // Estimators refuse an empty matrix.
        if rows == 0 {
            return Ok(vec![Vec::new(); classes.max(1)]);
        }
        let answer = self.ask(json!({ "classes": classes }), Some(pickle), inputs, rows)?;
        let numbers = answer.as_chunks().0;
        ensure!(
            numbers.len() == rows * classes.max(1),
            "`{}` gave {} numbers for {rows} rows",
            self.program,
            numbers.len()
        );
        Ok(numbers.chunks(rows).map(|list| list.iter().copied().map(f64::from_ne_bytes).collect()).collect())
    }
}
