//! Room on the stack. The renderer runs on its caller's threads, and recurses as deep as models nest and rays bounce.

/// Enough to get from one call of [`with_room`] to the next. Without optimisation every inlined temporary has its own
/// place, and shading alone takes megabytes.
const ROOM: usize = if cfg!(unoptimised) { 24 << 20 } else { 512 << 10 };

/// Does the work on this thread, moving to a new stack if this one is nearly used up.
#[inline(always)]
pub fn with_room<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(ROOM, 4 * ROOM, work)
}
