//! The limit on the size of all messages to one run or loop, such as those of `loope tell`. Every later
//! prompt has all of them in it.

use super::bytes_text;

/// In bytes.
pub const LARGEST_MESSAGE: usize = 64 << 10;
/// The bytes of all the messages to one run or loop.
pub(crate) const LARGEST_TOGETHER: usize = 128 << 10;

/// Why a message of `size` bytes is refused, when `left` are left of the `limit` for all of them.
pub(crate) fn no_room(size: usize, left: usize, limit: usize) -> String {
    let [size, left, limit] = [size, left, limit].map(|bytes| bytes_text(bytes as u64));
    format!("takes {limit} of messages in all; {left} of that is left, and this one needs {size}")
}
