//! Working memory that a thread keeps between calls, so that a repeated call allocates nothing.

use std::cell::RefCell;

use crate::array::Buffer;
use crate::error::Result;

const MOST_BLOCKS: usize = 64;
const MOST_BYTES: usize = 2 << 20;
/// A larger buffer goes back to the pool of large results, which also serves it again.
const LARGEST_KEPT: usize = (1 << 20) - 1;

thread_local! {
    /// Oldest first.
    #[allow(clippy::vec_box, reason = "a loan takes the box with it")]
    static SHELF: RefCell<Vec<Box<Block>>> = const { RefCell::new(Vec::new()) };
}

struct Block {
    bytes: usize,
    buffer: Option<Buffer>,
}

/// A [`Buffer`] that returns to its thread's shelf. It is one word, so that many fit on the stack.
pub(super) struct Loan(Option<Box<Block>>);

impl Loan {
    pub fn new(bytes: usize) -> Result<Loan> {
        let shelved = SHELF.try_with(|shelf| {
            let mut shelf = shelf.borrow_mut();
            let index = shelf.iter().rposition(|block| block.bytes == bytes)?;
            Some(shelf.remove(index))
        });
        let mut block =
            shelved.ok().flatten().unwrap_or_else(|| Box::new(Block { bytes, buffer: None }));
        if block.buffer.is_none() {
            block.buffer = Some(Buffer::new(bytes)?);
        }
        Ok(Loan(Some(block)))
    }

    #[inline]
    pub fn as_ptr(&self) -> *mut u8 {
        self.0.as_ref().and_then(|block| block.buffer.as_ref()).expect("it is on loan").as_ptr()
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let Some(mut block) = self.0.take() else { return };
        if block.bytes > LARGEST_KEPT {
            block.buffer = None;
        }
        // A thread that is ending has no shelf, and frees the block.
        let _ = SHELF.try_with(|shelf| {
            let mut shelf = shelf.borrow_mut();
            shelf.push(block);
            let held = |shelf: &[Box<Block>]| -> usize {
                shelf.iter().filter(|it| it.buffer.is_some()).map(|it| it.bytes).sum()
            };
            while shelf.len() > MOST_BLOCKS || held(&shelf) > MOST_BYTES {
                shelf.remove(0);
            }
        });
    }
}
