//! Executable memory, and the stack that native code runs on.

use std::mem::ManuallyDrop;
use std::sync::Mutex;

use corosensei::stack::{DefaultStack, Stack};
use cranelift_codegen::Context;
use cranelift_codegen::ir::Signature;
use cranelift_jit::{ArenaMemoryProvider, JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, ModuleReloc, default_libcall_names};
use inlayer_ir::Memory;
use inlayer_ir::eval::Fault;

use super::{native_error, target};
use crate::CompileError;
use crate::runtime::{Pair, Ref, Run};

/// The stack that is left for host functions, however deep a run is: a main thread's usual size.
const HOST_STACK: usize = 8 << 20;
/// A run that uses more stack than this gives it back when it ends.
const KEPT_STACK: usize = 128 << 10;
const MAX_STACK: usize = 1 << 30;
/// A multiple of every function's alignment.
const ALIGNMENT: usize = 64;
const PAGE: usize = 4096;
const RECORD: usize = 256;

/// One function's machine code, before it has an address.
pub(super) struct Blob {
    signature: Signature,
    bytes: Vec<u8>,
    relocations: Vec<ModuleReloc>,
    frame_bytes: usize,
}

impl Blob {
    pub(super) fn new(context: &Context) -> Result<Self, CompileError> {
        let (function, buffer) = (
            &context.func,
            &context.compiled_code().ok_or_else(|| native_error("there is no code"))?.buffer,
        );
        // The id only serves relocations within the function, and its labels need none.
        let relocations = buffer.relocs().iter().map(|relocation| {
            ModuleReloc::from_mach_reloc(relocation, function, FuncId::from_u32(0))
        });
        // Above the frame pointer lie the return address, and the arguments that no register took.
        let frame_bytes =
            buffer.frame_layout().map_or(0, |frame| frame.frame_to_fp_offset as usize)
                + 16 * (2 + function.signature.params.len());
        Ok(Self {
            signature: function.signature.clone(),
            bytes: buffer.data().into(),
            relocations: relocations.collect(),
            frame_bytes,
        })
    }
}

/// Frees the code, which dropping a `JITModule` does not.
struct Mapping(ManuallyDrop<JITModule>);

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: a run borrows the `NativeCode` that owns this, so none is in progress.
        unsafe { ManuallyDrop::take(&mut self.0).free_memory() };
    }
}

/// A whole program.
pub(crate) struct NativeCode {
    /// The address of each function. Indirect calls read this.
    addresses: Vec<usize>,
    largest_frame: usize,
    pub(crate) mapped_bytes: usize,
    /// About what Cranelift keeps for its own records.
    record_bytes: usize,
    /// Only dropped. The lock makes it `Sync`.
    _mapping: Mutex<Mapping>,
}

type Adapter =
    unsafe extern "C" fn(run: &mut Run<'_>, depth: u64, args: u64, result: &mut Pair) -> bool;

impl NativeCode {
    /// `addresses` is the table that the code refers to.
    pub(super) fn link(blobs: &[Blob], mut addresses: Vec<usize>) -> Result<Self, CompileError> {
        // One arena keeps every function within reach of a relative call.
        let sizes = blobs.iter().map(|blob| {
            (blob.bytes.len() + 16 * blob.relocations.len()).next_multiple_of(ALIGNMENT)
        });
        let mapped_bytes = sizes.sum::<usize>().max(1).next_multiple_of(PAGE);
        let mut builder =
            JITBuilder::with_isa(target::optimizing()?.clone(), default_libcall_names());
        // The arena grows by whole pages for each function that does not fit. What it does not use
        // is only reserved.
        builder.memory_provider(Box::new(
            ArenaMemoryProvider::new_with_size(2 * mapped_bytes + (128 << 10))
                .map_err(native_error)?,
        ));
        let mut mapping = Mapping(ManuallyDrop::new(JITModule::new(builder)));
        let module = &mut *mapping.0;
        let ids = blobs
            .iter()
            .map(|blob| module.declare_anonymous_function(&blob.signature).map_err(native_error))
            .collect::<Result<Vec<_>, _>>()?;
        for (&id, blob) in ids.iter().zip(blobs) {
            module
                .define_function_bytes(id, ALIGNMENT as u64, &blob.bytes, &blob.relocations)
                .map_err(native_error)?;
        }
        module.finalize_definitions().map_err(native_error)?;
        addresses.iter_mut().zip(ids).for_each(|(address, id)| {
            *address = module.get_finalized_function(id).expose_provenance()
        });
        let largest_frame = blobs.iter().map(|blob| blob.frame_bytes).max().unwrap_or(0);
        let records = |blob: &Blob| {
            RECORD
                + size_of_val(&blob.relocations[..])
                + size_of_val(&blob.signature.params[..])
                + size_of_val(&blob.signature.returns[..])
        };
        let record_bytes = 2 * RECORD + blobs.iter().map(records).sum::<usize>();
        Ok(Self {
            addresses,
            largest_frame,
            mapped_bytes,
            record_bytes,
            _mapping: Mutex::new(mapping),
        })
    }

    pub(super) fn address(&self, function: usize) -> usize {
        self.addresses[function]
    }

    pub(crate) fn committed_memory(&self) -> Memory {
        Memory::exactly(size_of::<Self>() + self.mapped_bytes + self.record_bytes)
            + Memory::of_vec(&self.addresses)
    }

    /// Runs an adapter. If the run stops, `run` has the cause and the frames.
    #[inline]
    pub(crate) fn execute(
        &self,
        run: &mut Run<'_>,
        stack: &mut NativeStack,
        adapter: u32,
        args: Ref,
    ) -> Option<Pair> {
        let for_calls = (run.depth as usize)
            .saturating_mul(self.largest_frame)
            .min(run.store.limit)
            .min(MAX_STACK);
        // The adapter's frame comes before any check, and a callee's frame after the last.
        let Some(memory) = stack.reserve(for_calls + 2 * self.largest_frame + HOST_STACK) else {
            run.stop(Fault::Memory);
            return None;
        };
        run.native.stack_floor = memory.base().get() - for_calls - self.largest_frame;
        run.native.stack_limit = run.native.stack_floor.max(memory.base().get() - KEPT_STACK);
        let (mut result, first_limit) = (Pair::default(), run.native.stack_limit);
        // SAFETY: the address is that of an adapter, which has this signature and checks its
        // arguments.
        let succeeded = corosensei::on_stack(memory, || unsafe {
            let adapter: Adapter = std::mem::transmute(std::ptr::with_exposed_provenance::<u8>(
                self.address(adapter as usize),
            ));
            adapter(run, run.depth, args.word(), &mut result)
        });
        stack.0.take_if(|_| run.native.stack_limit != first_limit);
        succeeded.then_some(result)
    }
}

/// A worker's own stack, so that the depth of calls does not depend on the calling thread's.
#[derive(Default)]
pub(crate) struct NativeStack(Option<(DefaultStack, usize)>);

impl NativeStack {
    #[inline]
    fn reserve(&mut self, bytes: usize) -> Option<&mut DefaultStack> {
        if self.0.as_ref().is_none_or(|(_, size)| *size < bytes) {
            self.0 = DefaultStack::new(bytes).ok().map(|memory| (memory, bytes));
        }
        self.0.as_mut().map(|(memory, _)| memory)
    }
}
