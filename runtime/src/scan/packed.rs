//! A column as bytes, for the cache, spill files and the network.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Arrays of one type, which serialise as an Arrow stream.
#[derive(Clone, Debug)]
pub struct Packed(pub Vec<ArrayRef>);

impl Packed {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let data_type = self.0.first().map_or(DataType::Null, |array| array.data_type().clone());
        let schema = Arc::new(Schema::new(vec![Field::new("", data_type, true)]));
        let mut writer = StreamWriter::try_new(Vec::new(), &schema)?;
        self.0
            .iter()
            .try_for_each(|array| writer.write(&RecordBatch::try_new(schema.clone(), vec![array.clone()])?))?;
        Ok(writer.into_inner()?)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        StreamReader::try_new(bytes, None)?.map(|batch| Ok(batch?.column(0).clone())).collect::<Result<_>>().map(Self)
    }
}

impl Serialize for Packed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.to_bytes().map_err(serde::ser::Error::custom)?)
    }
}

impl<'de> Deserialize<'de> for Packed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_bytes(<&[u8]>::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
