use std::process::ExitCode;

// The system allocator hands each large column back to the kernel, and faulting those pages in again is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    sensift::main(&sensift_operators::registry())
}
