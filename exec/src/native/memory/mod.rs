//! Executable memory. No address is ever both writable and executable.
//!
//! On Linux, functions share the chunks of a [pool](pool), since mapping pages for each would take
//! longer than compiling a small one, and a process may have only so many mappings. Elsewhere, and
//! where the system allows no pool, each has pages of its own.

#[cfg(target_os = "linux")]
mod pool;

use std::io;

use memmap2::{Mmap, MmapMut};

/// One function's code, which is freed with this.
pub(super) enum CodeBlock {
    #[cfg(target_os = "linux")]
    Pooled(pool::Block),
    Own(Mmap),
}

impl CodeBlock {
    pub(super) fn new(code: &[u8]) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        let block =
            pool::Block::new(code).map(Self::Pooled).or_else(|_| Self::on_own_pages(code))?;
        #[cfg(not(target_os = "linux"))]
        let block = Self::on_own_pages(code)?;
        // x86 keeps its instruction caches in step by itself.
        #[cfg(not(target_arch = "x86_64"))]
        {
            use wasmtime_internal_jit_icache_coherence::{clear_cache, pipeline_flush_mt};
            // SAFETY: the block has this many bytes, and no thread runs them yet.
            unsafe { clear_cache(block.address().cast(), code.len()) }.map_err(io::Error::other)?;
            pipeline_flush_mt().map_err(io::Error::other)?;
        }
        Ok(block)
    }

    fn on_own_pages(code: &[u8]) -> io::Result<Self> {
        let mut pages = MmapMut::map_anon(code.len())?;
        pages.copy_from_slice(code);
        pages.make_exec().map(Self::Own)
    }

    #[inline]
    pub(super) fn address(&self) -> *const () {
        match self {
            #[cfg(target_os = "linux")]
            Self::Pooled(block) => std::ptr::with_exposed_provenance(block.addresses.start),
            Self::Own(pages) => pages.as_ptr().cast(),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        /// The smallest that any system has.
        const PAGE: usize = 4096;
        match self {
            #[cfg(target_os = "linux")]
            Self::Pooled(block) => block.addresses.len(),
            Self::Own(pages) => pages.len().next_multiple_of(PAGE),
        }
    }
}
