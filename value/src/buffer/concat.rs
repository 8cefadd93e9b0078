//! Concatenating buffers without holding everything twice.

use std::sync::Arc;

use super::{Buffer, Contents};
use crate::eval::Elements;
use crate::types::Type;

/// Why [`Buffer::concat`] did nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConcatError {
    /// A chunk has other fields than the first.
    #[error("chunk {chunk} has the fields {found:?}, but the first has {expected:?}")]
    Fields {
        /// The chunk's index.
        chunk: usize,
        /// The element types of the first chunk.
        expected: Vec<Type>,
        /// Those of this one.
        found: Vec<Type>,
    },
    /// The result cannot be allocated.
    #[error("there is no memory for the result")]
    Memory,
}

impl Buffer {
    /// Joins chunks, each of which has one buffer for each field, into one buffer for each field.
    ///
    /// It takes the chunks out of `chunks`, and drops each buffer as soon as it is copied, which
    /// frees it unless it has other handles. On an error, `chunks` is as it was.
    pub fn concat(chunks: &mut Vec<Vec<Self>>) -> Result<Vec<Self>, ConcatError> {
        let types = |chunk: &Vec<Self>| chunk.iter().map(Self::element_type).collect::<Vec<_>>();
        let Some(first) = chunks.first() else { return Ok(Vec::new()) };
        let expected = types(first);
        if let Some((chunk, found)) =
            chunks.iter().map(types).enumerate().find(|(_, found)| *found != expected)
        {
            return Err(ConcatError::Fields { chunk, expected, found });
        }
        let allocate = |(field, like): (usize, &Self)| {
            let length = chunks
                .iter()
                .try_fold(0_usize, |sum, chunk| sum.checked_add(chunk[field].len()))?;
            let mut text = String::new();
            match like.elements() {
                Some(like) => Elements::with_capacity(like.scalar(), length).map(Contents::Scalars),
                None => text.try_reserve_exact(length).ok().map(|()| Contents::Text(text)),
            }
        };
        let mut fields: Vec<Contents> = first
            .iter()
            .enumerate()
            .map(allocate)
            .collect::<Option<_>>()
            .ok_or(ConcatError::Memory)?;
        for chunk in chunks.drain(..) {
            for (field, part) in fields.iter_mut().zip(chunk) {
                match field {
                    Contents::Scalars(all) => {
                        if let Some(elements) = part.elements() {
                            all.extend(elements);
                        }
                    }
                    Contents::Text(all) => all.extend(part.as_str()),
                }
            }
        }
        Ok(fields.into_iter().map(|field| Self(Arc::new(field))).collect())
    }
}
