//! Result tables as vectors of plain structs, and back.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, ListArray, StringArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{Field, Float64Type, Int64Type};

/// One row of a result table.
pub trait Record: Sized {
    /// What ports and messages call the table.
    const KIND: &'static str;

    fn to_columns(records: &[Self]) -> Vec<(&'static str, ArrayRef)>;

    /// Fails with the name of a column that is absent or of another type.
    fn from_columns<'a>(rows: usize, column: impl Fn(&str) -> Option<&'a ArrayRef>) -> Result<Vec<Self>, &'static str>;
}

/// A value that a result table can hold.
pub trait Cell: Sized {
    fn to_array(cells: Vec<Option<&Self>>) -> ArrayRef;
    fn read(array: &dyn Array, row: usize) -> Option<Self>;
}

impl Cell for String {
    fn to_array(cells: Vec<Option<&Self>>) -> ArrayRef {
        Arc::new(StringArray::from_iter(cells))
    }
    fn read(array: &dyn Array, row: usize) -> Option<Self> {
        Some(array.as_string_opt::<i32>()?.value(row).to_owned())
    }
}

impl Cell for f64 {
    fn to_array(cells: Vec<Option<&Self>>) -> ArrayRef {
        Arc::new(Float64Array::from_iter(cells.into_iter().map(Option::<&f64>::copied)))
    }
    fn read(array: &dyn Array, row: usize) -> Option<Self> {
        Some(array.as_primitive_opt::<Float64Type>()?.value(row))
    }
}

impl Cell for usize {
    fn to_array(cells: Vec<Option<&Self>>) -> ArrayRef {
        Arc::new(Int64Array::from_iter(cells.into_iter().map(|cell| cell.map(|&count| count as i64))))
    }
    fn read(array: &dyn Array, row: usize) -> Option<Self> {
        array.as_primitive_opt::<Int64Type>()?.value(row).try_into().ok()
    }
}

impl Cell for bool {
    fn to_array(cells: Vec<Option<&Self>>) -> ArrayRef {
        Arc::new(BooleanArray::from_iter(cells.into_iter().map(Option::<&bool>::copied)))
    }
    fn read(array: &dyn Array, row: usize) -> Option<Self> {
        Some(array.as_boolean_opt()?.value(row))
    }
}

impl<T: Cell> Cell for Option<T> {
    fn to_array(cells: Vec<Option<&Self>>) -> ArrayRef {
        T::to_array(cells.into_iter().map(|cell| cell?.as_ref()).collect())
    }
    fn read(array: &dyn Array, row: usize) -> Option<Self> {
        if array.is_null(row) { Some(None) } else { T::read(array, row).map(Some) }
    }
}

impl<T: Cell> Cell for Vec<T> {
    fn to_array(cells: Vec<Option<&Self>>) -> ArrayRef {
        let offsets = OffsetBuffer::from_lengths(cells.iter().map(|cell| cell.map_or(0, Vec::len)));
        let items = T::to_array(cells.into_iter().flatten().flatten().map(Some).collect());
        let field = Field::new_list_field(items.data_type().clone(), true);
        Arc::new(ListArray::new(Arc::new(field), offsets, items, None))
    }
    fn read(array: &dyn Array, row: usize) -> Option<Self> {
        let items = array.as_list_opt::<i32>()?.value(row);
        (0..items.len()).map(|item| T::read(&items, item)).collect()
    }
}

/// Declares a struct whose fields are the columns of a result table.
macro_rules! record {
    ($(#[$about:meta])* $name:ident as $kind:literal { $($(#[$meaning:meta])* $field:ident: $type:ty,)+ }) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct $name { $($(#[$meaning])* pub $field: $type,)+ }

        impl $crate::Record for $name {
            const KIND: &'static str = $kind;

            fn to_columns(records: &[Self]) -> Vec<(&'static str, arrow::array::ArrayRef)> {
                vec![$((
                    stringify!($field),
                    <$type as $crate::Cell>::to_array(records.iter().map(|record| Some(&record.$field)).collect()),
                ),)+]
            }

            fn from_columns<'a>(
                rows: usize,
                column: impl Fn(&str) -> Option<&'a arrow::array::ArrayRef>,
            ) -> Result<Vec<Self>, &'static str> {
                $(let $field = column(stringify!($field)).ok_or(stringify!($field))?;)+
                (0..rows)
                    .map(|row| Ok(Self { $($field: $crate::Cell::read($field, row).ok_or(stringify!($field))?,)+ }))
                    .collect()
            }
        }
    };
}
pub(crate) use record;
