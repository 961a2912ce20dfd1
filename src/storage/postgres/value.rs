//! Parameters and rows, in a form that belongs to no driver.

use std::fmt::Write;

use bytes::Bytes;

use crate::storage::{StoreError, StoreErrorKind};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Value {
    /// As a parameter it counts as text, so a statement must cast it.
    #[default]
    Null,
    Integer(i64),
    Text(String),
    Bytes(Bytes),
    /// Only in a parameter. Its items are of one type or `Null`. One with no such type counts as integers.
    Array(Vec<Value>),
}

impl Value {
    /// About how many bytes it takes to send.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Null | Self::Integer(_) => 8,
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Array(items) => items.iter().map(Self::size).sum(),
        }
    }

    pub(super) fn as_integer(&self) -> Option<i64> {
        if let Self::Integer(integer) = self { Some(*integer) } else { None }
    }

    pub(super) fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub(super) fn as_bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    /// Writes other characters than ASCII as `\u` escapes, which every encoding can hold and which
    /// mean the same in JSON. Returns whether there were any.
    fn escape_non_ascii(&mut self) -> bool {
        let text = match self {
            Self::Text(text) => text,
            Self::Array(items) => return Self::escape_all(items),
            _ => return false,
        };
        let length = text.len();
        for unit in std::mem::take(text).encode_utf16() {
            match u8::try_from(unit) {
                Ok(byte) if byte.is_ascii() => text.push(byte.into()),
                _ => _ = write!(text, "\\u{unit:04x}"),
            }
        }
        text.len() != length
    }

    pub(super) fn escape_all<'a>(values: impl IntoIterator<Item = &'a mut Self>) -> bool {
        values.into_iter().fold(false, |has_changed, value| value.escape_non_ascii() | has_changed)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Integer(value)
    }
}

impl From<String> for Value {
    fn from(value: String) -> Self {
        Self::Text(value)
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Self {
        Self::Text(value.to_owned())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

/// A type that a column can be read as.
pub(crate) trait Column: Sized {
    fn of(value: Value) -> Option<Self>;
}

impl Column for i64 {
    fn of(value: Value) -> Option<Self> {
        value.as_integer()
    }
}

impl Column for bool {
    fn of(value: Value) -> Option<Self> {
        value.as_integer().map(|integer| integer != 0)
    }
}

impl Column for String {
    fn of(value: Value) -> Option<Self> {
        if let Value::Text(text) = value { Some(text) } else { None }
    }
}

impl Column for Bytes {
    fn of(value: Value) -> Option<Self> {
        if let Value::Bytes(bytes) = value { Some(bytes) } else { None }
    }
}

impl<T: Column> Column for Option<T> {
    fn of(value: Value) -> Option<Self> {
        if value == Value::Null { Some(None) } else { T::of(value).map(Some) }
    }
}

/// Its columns are read from left to right. A boolean is the integer 0 or 1, and a time is whole Unix
/// milliseconds.
#[derive(Clone)]
pub(crate) struct Row {
    columns: std::vec::IntoIter<Value>,
    /// Whether it is the result of another call with the same key, which was sent in this one's place.
    pub(crate) is_shared: bool,
}

impl Row {
    pub(crate) fn new(values: Vec<Value>) -> Self {
        Self { columns: values.into_iter(), is_shared: false }
    }

    /// Takes the next column.
    pub(super) fn value(&mut self) -> Value {
        self.columns.next().unwrap_or_default()
    }

    /// Takes the next column, which must have this type.
    pub(crate) fn get<T: Column>(&mut self) -> Result<T, StoreError> {
        self.columns.next().and_then(T::of).ok_or_else(|| {
            let message = format!(
                "PostgreSQL returned a row that lacks a column of type {}; check whether hookproof's \
                 tables were altered",
                std::any::type_name::<T>()
            );
            StoreError::of(StoreErrorKind::Corrupt, message)
        })
    }
}
