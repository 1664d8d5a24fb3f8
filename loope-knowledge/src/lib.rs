//! Project memory.
