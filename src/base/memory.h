#pragma once

namespace rea {

// Hands freed memory back to the system, between stages that would not reuse one another's.
void release_free_memory();

}  // namespace rea
