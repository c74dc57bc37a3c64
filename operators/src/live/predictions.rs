//! A prediction for each row of a stream.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::ArrayRef;

use super::{Arrivals, Listener, Needs};
use crate::replay::{Features, Predictor};

pub struct Predictions {
    predictor: Arc<Predictor>,
    features: Features,
}

impl Predictions {
    pub fn new(predictor: Arc<Predictor>) -> Result<Self> {
        predictor.ensure_streamable()?;
        Ok(Self { features: Features::new(predictor.clone()), predictor })
    }
}

impl Listener for Predictions {
    fn needs(&self) -> Needs {
        let named =
            self.predictor.readings().iter().map(|name| (name.clone(), self.predictor.classes_of(name).to_vec()));
        Needs { named: named.collect(), takes_sensors: false }
    }

    fn header(&self, keys: &[&str]) -> Result<Vec<String>> {
        let answers = self.predictor.columns()?.into_iter().map(|column| column.name);
        Ok(keys.iter().map(|key| key.to_string()).chain(answers).collect())
    }

    fn take(&mut self, Arrivals { mut keys, rows, .. }: Arrivals) -> Result<Vec<Vec<ArrayRef>>> {
        keys.extend(self.predictor.answer(&self.features.prepare(rows)?)?);
        Ok(vec![keys])
    }

    fn identity(&self) -> String {
        self.predictor.identity.clone()
    }

    fn save(&self) -> Result<Vec<u8>> {
        Ok(rmp_serde::to_vec(&self.features.save()?)?)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        self.features.restore(rmp_serde::from_slice(saved)?)
    }
}
