//! A message with the tree over its codeword.

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::Gf192;

use crate::code::{Encoder, Tree};
use crate::words::rows_of_columns;
use crate::{Code, Hash, Opened, Oracle};

pub(super) struct TreeOnCpu<'a> {
    backend: Backend,
    message: Message<'a>,
    code: Code,
    tree: Tree,
}

pub(super) enum Message<'a> {
    /// Column by column. The words past the end are zero.
    Words(&'a [u64]),
    /// Row by row.
    Elements(Vec<Gf192>),
}

impl Message<'_> {
    fn with_encoder<T>(&self, backend: Backend, code: Code, work: impl FnOnce(&Encoder<'_>) -> T) -> T {
        let stored = match self {
            Self::Words(words) => words.len().div_ceil(code.height).next_multiple_of(8),
            Self::Elements(_) => code.width,
        };
        let fill = |first: usize, rows: &mut [u64]| match self {
            Self::Words(words) => rows_of_columns(backend, words, [code.height, stored, first], rows),
            Self::Elements(elements) => {
                let elements = &elements[first * code.width / 3..];
                rows.as_chunks_mut().0.iter_mut().zip(elements).for_each(|(limbs, element)| *limbs = element.0);
            }
        };
        work(&Encoder { backend, code, fill: &fill, stored })
    }
}

impl<'a> TreeOnCpu<'a> {
    pub fn new(backend: Backend, message: Message<'a>, code: Code) -> Self {
        Self { tree: message.with_encoder(backend, code, |encoder| encoder.commit()), backend, message, code }
    }
}

impl Oracle for TreeOnCpu<'_> {
    fn root(&self) -> Hash {
        self.tree.root()
    }

    fn open(&self, rows: &[usize]) -> Vec<Opened> {
        self.message.with_encoder(self.backend, self.code, |encoder| self.tree.open(encoder, rows))
    }
}
