//! inlayer's intermediate representation: the SSA graph with its order, types, ops, text format and
//! verifier. Most users want the `inlayer` crate, which re-exports this one.

#![forbid(unsafe_code)]

mod buffer_table;
mod buffers;
mod builder;
mod context;
mod declarations;
mod diagnostic;
mod fingerprint;
mod graph;
mod graphs;
mod link;
mod location;
mod module;
mod op_id;
pub mod ops;
mod source;
mod stamp;
mod suggest;
mod text;
mod verify;

pub use inlayer_value::eval;
use inlayer_value::{attr, buffer, limits, memory, symbol, syntax, types};

pub use attr::{Attr, Attrs, NamedAttr, WideInt, find_attr};
pub use buffer::{Buffer, BufferRegistry, ConcatError, Registration};
pub use builder::{BuildError, Builder, Built, OpName, Operand, Variable};
pub use context::{Callee, Context};
pub use declarations::Function;
pub use diagnostic::render_frames;
pub use fingerprint::Fingerprint;
pub use graph::{
    At, Block, BlockMap, BlockRef, Carried, Control, Copier, Def, EditError, Extent, Graph, IfRef,
    InlineHint, Inlining, Linkage, LoopLayout, LoopRef, NewNode, Node, NodeMap, NodeRef, ScopeRef,
    Step, Treatment, UseRef, User, Value, ValueMap, ValueRef, Walk,
};
pub use graphs::Graphs;
pub use limits::{LimitError, Limits};
pub use link::LinkError;
pub use location::{Chain, Frame, Location, Place, Span};
pub use memory::Memory;
pub use module::{Module, NameError};
pub use op_id::{DefinedOp, Op};
pub use ops::{Effects, OpDef, Operands, Registry, Traits};
pub use source::SourceLine;
pub use suggest::{did_you_mean, most_similar};
pub use symbol::{Name, Symbol};
pub use text::{ParseError, Parser, TextRules, Unverified};
pub use types::{AnnotationRule, Contents, SubtypeRule, Type, TypeKind, Types};
pub use verify::VerifyError;
